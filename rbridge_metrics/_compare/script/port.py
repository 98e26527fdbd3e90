"""The port's rows, and how they pair with those of a set of R's predictions."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._compare.model_rows import ModelRows
from rbridge_metrics._compare.script import relations
from rbridge_metrics._compare.script.predictions import Prediction
from rbridge_metrics._compare.script.rows import PREFIX, Rows
from rbridge_metrics._core.arrays import Codes, Floats
from rbridge_metrics._core.predictions import SOLE_MODEL, Predictions
from rbridge_metrics._data.columns import Finder
from rbridge_metrics._reconcile.differences import ROUNDING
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
    rows: Rows  # with the scores as they were given
    threshold: float | None  # if its classes come from one that the user gave
    low_is_positive: bool
    folds: Codes | None

    @property
    def name(self) -> str:
        return PortVerdict(self.model, self.split).name


@dataclass(frozen=True, eq=False)
class Match:
    """How the port's rows lie in one of R's predictions."""

    prediction: Prediction
    port: Rows  # with R's names for the classes
    complete: Codes  # R's rows that have a prediction
    places: Codes  # the port's row for each of those, or -1
    ids: tuple[Any, Any] | None
    other_outcomes: int

    @property
    def has_same_rows(self) -> bool:
        return len(self.places) == len(self.port) and bool((self.places >= 0).all())

    @property
    def paired(self) -> tuple[Rows, Rows]:
        """R's rows and the port's, side by side."""
        is_paired = self.places >= 0
        theirs = self.prediction.rows.take(self.complete[is_paired])
        return theirs, self.port.take(self.places[is_paired])

    def shared_with(self, other: "Match") -> tuple[Rows, Rows]:
        """Return the rows of both predictions that are paired with the same rows of the port."""
        shared, here, there = np.intersect1d(self.places, other.places, return_indices=True)
        own = self.prediction.rows.take(self.complete[here[shared >= 0]])
        return own, other.prediction.rows.take(other.complete[there[shared >= 0]])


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
            threshold = outputs.threshold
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


def _rows(sample: Sample, model: Predictions) -> Rows:
    """Return a model's rows in the form of R's, with its score as the user gave it."""
    nothing = Rows(pd.DataFrame())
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


def match_of(port: Rows, prediction: Prediction, tolerance: float) -> Match | None:
    """Return None unless they predict the same kind of thing, and have rows in common."""
    r = prediction.rows
    if not _are_of_one_kind(r, port):
        return None
    needed = [*r.outputs, "truth"] if r.has_truth else r.outputs
    complete = np.flatnonzero(r.frame[needed].notna().all(axis=1))
    key, ids = next((name for name in ("id", "row") if name in r), None), None
    if "id" in port and key:
        ids = _numbered(r.keys(key)[complete], port.keys("id"))
        is_first = ~ids[1].duplicated()
        places = np.append(np.flatnonzero(is_first), -1)[ids[1][is_first].get_indexer(ids[0])]
    else:
        places = np.arange(len(port)) if len(port) == len(complete) else np.array([-1])
    if not (is_paired := places >= 0).any():
        return None
    theirs = r.take(complete[is_paired])
    if (renamed := _with_labels_of(theirs, port, places[is_paired])) is None:
        return None
    ours = renamed.take(places[is_paired])
    unlike = [
        _other_outcomes(theirs.with_columns(truth=outcome[complete[is_paired]]), ours, tolerance)
        for outcome in (prediction.outcomes[:1] if r.levels else prediction.outcomes)
    ]
    # An amount that was rescaled, or multiplied by another, has left its model's outcome behind.
    is_a_new_amount = bool(prediction.parents) and not r.levels and "time" not in r
    if (
        is_a_new_amount
        and unlike
        and np.isin(np.unique(ours["truth"]), theirs["truth"]).mean() < 0.5
    ):
        unlike = []
    return Match(prediction, renamed, complete, places, ids, min(unlike, default=0))


def _are_of_one_kind(r: Rows, port: Rows) -> bool:
    if r.has_truth and (bool(r.levels), "time" in r) != (bool(port.levels), "time" in port):
        return False
    if r.numeric_outputs:
        return bool(port.levels) or not r.probabilities
    # Bands and grades have labels of their own, which no row has as its outcome.
    known = r["truth"].dropna() if r.has_truth else port["truth"]
    strangers = set(r["predicted"].dropna()) - {*known, *port.levels}
    return bool(port.levels) and len(strangers) <= max(1, 0 if r.has_truth else len(port.levels))


def _numbered(in_r: "pd.Index[str]", in_port: "pd.Index[str]") -> tuple[Any, Any]:
    """A row that R held out several times is paired with the port's in their order."""
    if in_r.is_unique:
        return in_r, in_port
    sides = (pd.Series(keys) for keys in (in_r, in_port))
    one, other = (keys + " #" + (keys.groupby(keys).cumcount() + 1).astype(str) for keys in sides)
    return pd.Index(one), pd.Index(other)


def _with_labels_of(r: Rows, port: Rows, places: Codes) -> Rows | None:
    """Classes that are spelled otherwise, such as 1 for Yes, are told by their rows."""
    if not (r.levels and port.levels):
        return port
    find = Finder(r.levels)
    labels = {each: r.levels[at] for each in port.levels if (at := find(each)) is not None}
    if len(labels) < len(port.levels) and r.has_truth:
        table = pd.crosstab(port["truth"][places], r["truth"])
        labels = {str(label): str(row.idxmax()) for label, row in table.iterrows()} | labels
    if len(set(labels.values())) < len(port.levels):
        return None
    classes = [name for name in ("truth", "predicted") if name in port]
    renamed = {n: port[n].rename_categories(labels).set_categories(r.levels) for n in classes}
    frame = port.frame.assign(**renamed).rename(
        columns={PREFIX + k: PREFIX + v for k, v in labels.items()}
    )
    rows = Rows(frame, labels.get(port.event or ""))
    # The probability of one class is that of the other. Any other score is taken as it is.
    are_risks = all("value" in s and relations.is_probability(s["value"]) for s in (r, rows))
    return rows.rising_with(r.event) if r.event and rows.event and are_risks else rows


def _other_outcomes(r: Rows, port: Rows, tolerance: float) -> int:
    if r.levels:
        return int((r["truth"].codes != port["truth"].codes).sum())
    name = "time" if "time" in r else "truth"
    unlike = ~np.isclose(r[name], port[name], rtol=ROUNDING, atol=tolerance)
    if "time" in r:
        unlike |= (r["truth"] > 0) != (port["truth"] > 0)
    return int(unlike.sum())


def in_place(match: Match) -> Rows:
    """Return R's rows with the port's predictions, and its classes if R's follow from scores."""
    r, port = match.prediction.rows, match.port
    places = np.full(len(r), -1)
    places[match.complete] = match.places
    columns = {
        name: port.frame[name].reindex(places).array if name in port else None for name in r.outputs
    }
    ported = r.with_columns(**columns)
    if "predicted" in r and "predicted" not in port:
        from_scores = (
            r.with_columns(predicted=None).classes() if r.numeric_outputs else r["predicted"]
        )
        if from_scores is not None and from_scores.equals(r["predicted"]):
            classes = pd.Series(port.classes()).reindex(places).array
            ported = ported.with_columns(predicted=classes)
    return ported
