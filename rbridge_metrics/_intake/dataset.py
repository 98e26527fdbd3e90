"""`Dataset`: the validated rows that an evaluation works on, and what is known about them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rbridge_metrics._core.predictions import Predictions
from rbridge_metrics._data.roster import Listing
from rbridge_metrics._data.splits import Place, Splits
from rbridge_metrics._findings import Note
from rbridge_metrics._intake.gather import Origin
from rbridge_metrics._tasks.base import Sample, Task


@dataclass(frozen=True)
class Reduction:
    """Says that an engine summarised the rows, and draws a sample of them on demand."""

    engine: str
    raw_sample: "Callable[[], Dataset]"
    reduced_sample: "Callable[[], Dataset]"  # the same rows, summarised as all rows were
    in_memory: "Callable[[], Dataset | None]"  # all rows, if they are a file that can be read so


@dataclass(frozen=True)
class Dataset:
    """All that was read: one Sample, or one per model when the models' rows cannot be paired."""

    samples: list[Sample]
    origin: Origin
    columns: dict[str, Any]  # the names of the columns, by argument
    listing: Listing
    rows_used: int
    rows_dropped: int = 0
    notes: tuple[Note, ...] = ()
    positive_because: str | None = None  # where the input's kind says it, and not the task
    # The same with the rows that lack only an outcome, which have a placeholder for it.
    scored: "Dataset | None" = None
    reduction: Reduction | None = None
    lost_a_grade: frozenset[Place] = (
        frozenset()
    )  # the splits and groups in which one has no row left
    horizon: float | None = None  # at which these rows are judged
    horizons: tuple[float, ...] = ()  # all of them, if there are several

    @property
    def task(self) -> Task:
        return self.samples[0].task

    @property
    def splits(self) -> Splits:
        return self.listing.splits

    @property
    def models(self) -> dict[str, Predictions]:
        return {name: model for sample in self.samples for name, model in sample.models.items()}

    def may_lack_a_grade(self, place: Place) -> bool:
        """Return whether a grade lost all its rows there. An engine does not tell which it lost."""
        has_grades = any("grade" in model for model in self.columns["models"].values())
        is_unknown = self.reduction is not None and has_grades and self.rows_dropped > 0
        return is_unknown or place in self.lost_a_grade

    @property
    def imputations(self) -> int | None:
        """The number of imputed copies, if the rows are such."""
        key = self.samples[0].keys.get("imputation")
        return None if key is None else len(key.labels)

    @cached_property
    def stability_measures(self) -> set[str]:
        """The measures that set a split's scores against the baseline's, and need no outcomes."""
        return set(self.task.shown(self.models).get("held_out", ()))
