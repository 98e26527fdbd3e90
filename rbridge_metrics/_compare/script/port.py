"""The port's rows, in the same form as those that were recorded from R."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from rbridge_metrics._compare.model_rows import ModelRows
from rbridge_metrics._compare.script.rows import PREFIX, RecordedRows
from rbridge_metrics._core.arrays import Codes, Floats
from rbridge_metrics._core.predictions import SOLE_MODEL, Predictions, present
from rbridge_metrics._results.verdicts import PortVerdict
from rbridge_metrics._tasks.base import Sample
from rbridge_metrics._tasks.binary.outputs import BinaryPredictions, has_score
from rbridge_metrics._tasks.classes.outputs import ClassPredictions
from rbridge_metrics._tasks.survival.outputs import SurvivalPredictions


@dataclass(frozen=True)
class Port:
    """One model of the port, in one split."""

    model: str  # empty for a port's only model
    split: str
    rows: RecordedRows  # with the scores as they were given
    threshold: float | None  # on the scale of those scores, if its classes come from the user's
    low_is_positive: bool
    folds: Codes | None

    @property
    def name(self) -> str:
        return PortVerdict(self.model, self.split).name


def ports_of(model: ModelRows, by_split: bool = True) -> Iterator[Port]:
    """Yield one model of the port in each of its splits, or else as a whole."""
    samples = {"": model.sample}
    if by_split:
        parts = replace(model.sample, pooled=()).parts("split")
        samples = {split: part for split, part in parts if split is not None} or samples
    for split, sample in samples.items():
        outputs = sample.models[model.name]
        threshold = None
        is_binary = isinstance(outputs, BinaryPredictions)
        if isinstance(outputs, BinaryPredictions) and _is_cut_by_user(outputs):
            threshold = present(outputs.threshold)
            if outputs.low_is_positive:
                threshold = -threshold
        yield Port(
            model="" if model.name == SOLE_MODEL else model.name,
            split=split,
            rows=_rows(sample, outputs),
            threshold=threshold,
            low_is_positive=is_binary and BinaryPredictions.of(outputs).low_is_positive,
            folds=sample.keys["fold"].codes if "fold" in sample.keys else None,
        )


def _is_cut_by_user(model: BinaryPredictions) -> bool:
    return bool(model.thresholds) and model.classes_from == "threshold"


def _rows(sample: Sample, model: Predictions) -> RecordedRows:
    """Return a model's rows in the form of R's, with its score as the user gave it."""
    nothing = RecordedRows(pd.DataFrame())
    if isinstance(model, SurvivalPredictions):
        return replace(nothing, horizon=model.horizon).with_columns(
            id=sample.ids, truth=sample.truth, time=model.time, value=_score_as_given(model)
        )
    if not isinstance(model, ClassPredictions):
        return nothing.with_columns(id=sample.ids, truth=sample.truth, value=model.predicted)

    levels = pd.Index(sample.task.levels)
    event = sample.task.positive_label
    columns: dict[str, Any] = {
        "id": sample.ids,
        "truth": pd.Categorical.from_codes(sample.truth, levels),
    }
    has_own_classes = model.classes_from == "predicted"
    if isinstance(model, BinaryPredictions):
        columns["value"] = _score_as_given(model)
        has_own_classes |= _is_cut_by_user(model)
        if model.low_is_positive:
            event = next(level for level in levels if level != event)
    if model.predicted is not None and has_own_classes:
        columns["predicted"] = pd.Categorical.from_codes(model.predicted, levels)
    if not has_score(model) and model.probabilities is not None:
        columns |= dict(zip(PREFIX + levels, model.probabilities.T, strict=True))
    return replace(nothing, event=event).with_columns(**columns)


def _score_as_given(model: BinaryPredictions) -> Floats | None:
    return -model.score if model.score is not None and model.low_is_positive else model.score
