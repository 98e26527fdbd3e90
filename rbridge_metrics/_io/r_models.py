"""A resampled model that R saved. `caret_train.py` and `tidymodels.py` read one each."""

from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd

from rbridge_metrics._errors import InputError
from rbridge_metrics._findings import Note
from rbridge_metrics._phrases import quoted

SAVE_PREDICTIONS = {
    "caret": 'Train it with trainControl(method = "cv", savePredictions = "final"), and add '
    "classProbs = TRUE for ROC curves.",
    "tidymodels": "Run it again with control = control_resamples(save_pred = TRUE), or "
    "control_grid(save_pred = TRUE) when tuning.",
}


def probability_column(level: str) -> str:
    return f".pred_{level}"


@dataclass(frozen=True)
class SavedModel:
    """A model with one choice of tuning parameters.

    Attributes:
        levels: the classes in R's order. Empty for regression.
        event: the class that R's own figures take as the event, when there are two and it is known.
        rows: `fold` and `obs`, and those that were saved of `id` (the row of the training data),
            `pred`, `count` and each class's `probability_column`. Confusion tables come as counts
            without an id. Empty when nothing was saved.
        by_fold: R's own figures, with a row for each resample.
        results: R's own means of the folds, where those are what it prints.
        has_own_summary: whether the user's function made those figures.
        held_out: the rows of the training data that each resample held out, where that is known.
        known_differences: why some of the `results` are not the true figures.
    """

    name: str
    package: Literal["caret", "tidymodels"]
    levels: tuple[str, ...]
    event: str | None
    tuning: dict[str, Any]
    rows: pd.DataFrame
    by_fold: pd.DataFrame
    results: dict[str, float]
    has_own_summary: bool = False
    notes: tuple[Note, ...] = ()
    held_out: tuple[tuple[int, ...], ...] = ()
    known_differences: dict[str, str] = field(default_factory=dict)

    def scored_rows(self) -> pd.DataFrame:
        """Return the rows, which must have the probabilities of two classes."""
        if len(self.levels) != 2:
            raise InputError(f"Model {quoted(self.name)} does not predict two classes.")
        if probability_column(self.levels[0]) not in self.rows:
            raise InputError(
                f"Model {quoted(self.name)} holds no held-out probabilities. "
                + SAVE_PREDICTIONS[self.package]
            )
        return self.rows
