"""Pair each of the port's models with what R predicted for the same rows, and compare them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rbridge_metrics._compare.reading import ModelRows
from rbridge_metrics._compare.script.predictions import Prediction, Trail
from rbridge_metrics._compare.script.rows import PREFIX, Rows
from rbridge_metrics._core.arrays import Codes
from rbridge_metrics._core.summary import SOLE_MODEL
from rbridge_metrics._data.columns import Finder, text_of
from rbridge_metrics._errors import InputError, counted, in_words, listed, option, quoted
from rbridge_metrics._reconcile import reconcile
from rbridge_metrics._reconcile.differences import ROUNDING
from rbridge_metrics._results.reconciliation import ReconciliationRecord
from rbridge_metrics._results.records import record_of
from rbridge_metrics._results.verification import PortVerdict
from rbridge_metrics._tasks.base import Sample

_MOST_LISTED = 8


@dataclass(frozen=True)
class Port:
    """One model of the port, in one split."""

    model: str  # empty for a port's only model
    split: str
    rows: Rows
    threshold: float | None  # if its classes come from one that the user gave

    @property
    def name(self) -> str:
        return PortVerdict(self.model, self.split).name


class Match(NamedTuple):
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
    def rank(self) -> tuple[bool, bool, bool]:
        is_asked_for = not self.prediction.is_held_by_model
        return self.has_same_rows, not self.other_outcomes, is_asked_for


def compare_port(
    models: list[ModelRows], trail: Trail, against: list[str], tolerance: float
) -> tuple[list[PortVerdict], dict[Prediction, Rows]]:
    """The verdicts, and R's predictions with the port's in their place."""
    if against and len(against) != len(models):
        raise InputError(
            f"Give {option('against')} once for each of the port's models, in their order: "
            f"{listed([each.name for each in models])}."
        )
    verdicts, ported = [], {}
    for model, chosen in zip(models, against or [""] * len(models), strict=True):
        among = _named(chosen, trail.predictions) if chosen else trail.predictions
        for port in _ports(model):
            matches = [found for each in among if (found := _match(port.rows, each, tolerance))]
            if not matches:
                problem = _no_partner(port.rows, among)
                verdicts.append(PortVerdict(port.model, port.split, problem=problem))
                continue
            match = _only(matches, port, model.name)
            verdicts.append(_compared(port, match, trail, tolerance))
            if match.has_same_rows:
                ported[match.prediction] = _in_place(match)
    return verdicts, ported


def _named(chosen: str, predictions: list[Prediction]) -> list[Prediction]:
    found = [each for each in predictions if chosen in (*_names(each), str(each.line), each.label)]
    if not found:
        raise InputError(
            f"{option('against')} is {quoted(chosen)}, which is neither the name nor the line of "
            f"any predictions. R made those of {_choices(predictions)}."
        )
    return found


def _names(prediction: Prediction) -> tuple[str, ...]:
    return prediction.model, prediction.model.removesuffix(", resampled")


def _choices(predictions: list[Prediction]) -> str:
    shown = [f"{each.label} for {counted(len(each.rows), 'row')}" for each in predictions]
    more = [f"{len(shown) - _MOST_LISTED:,} more"] * (len(shown) > _MOST_LISTED)
    return in_words(shown[:_MOST_LISTED] + more)


def _ports(model: ModelRows) -> Iterator[Port]:
    parts = replace(model.sample, pooled=()).parts("split")
    splits = {name: part for name, part in parts if name is not None}
    for split, sample in (splits or {"": model.sample}).items():
        name = "" if model.name == SOLE_MODEL else model.name
        outputs = sample.models[model.name]
        is_cut = bool(outputs.thresholds) and outputs.classes_from == "threshold"
        threshold = outputs.threshold if is_cut else None
        yield Port(name, split, _rows(sample, model.name, is_cut), threshold)


def _rows(sample: Sample, name: str, is_cut: bool) -> Rows:
    model, levels = sample.models[name], pd.Index(sample.task.levels)
    columns: dict[str, Any] = {"id": sample.ids, "truth": sample.truth, "time": model.time}
    if model.time is not None or not len(levels):
        columns["value"] = model.predicted if model.score is None else model.score
        return Rows(pd.DataFrame()).with_columns(**columns)
    columns |= {"truth": pd.Categorical.from_codes(sample.truth, levels), "value": model.score}
    if model.predicted is not None and (is_cut or model.classes_from == "predicted"):
        columns["predicted"] = pd.Categorical.from_codes(model.predicted, levels)
    if model.score is None and model.probabilities is not None:
        columns |= dict(zip(PREFIX + levels, model.probabilities.T, strict=True))
    return Rows(pd.DataFrame(), sample.task.positive_label).with_columns(**columns)


def _match(port: Rows, prediction: Prediction, tolerance: float) -> Match | None:
    """None unless they predict the same kind of thing, and have rows in common."""
    r = prediction.rows
    has_classes = "predicted" in port and r.classes() is not None
    is_of_kind = not r.has_truth or (bool(r.levels), "time" in r) == (
        bool(port.levels),
        "time" in port,
    )
    shares_numbers = bool(r.numeric_outputs) and len(r.numeric_outputs) == len(port.numeric_outputs)
    if not is_of_kind or not (has_classes or shares_numbers or ("predicted" in r and port.levels)):
        return None
    needed = [*r.outputs, *["truth"] * r.has_truth]
    complete = np.flatnonzero(r.frame[needed].notna().all(axis=1))
    key, ids = next((name for name in ("id", "row") if name in r), None), None
    if "id" in port and key:
        ids = _keys(r.frame[key].iloc[complete], port.frame["id"])
        is_first = ~ids[1].duplicated()
        places = np.append(np.flatnonzero(is_first), -1)[ids[1][is_first].get_indexer(ids[0])]
    else:
        places = np.arange(len(port)) if len(port) == len(complete) else np.array([-1])
    if not (paired := places >= 0).any():
        return None
    theirs = r.take(complete[paired])
    if (renamed := _with_labels_of(theirs, port, places[paired])) is None:
        return None
    unlike = _other_outcomes(theirs, renamed.take(places[paired]), tolerance) if r.has_truth else 0
    return Match(prediction, renamed, complete, places, ids, unlike)


def _keys(in_r: "pd.Series[Any]", in_port: "pd.Series[Any]") -> tuple[Any, Any]:
    """A row that R held out several times is paired with the port's in their order."""
    texts = [
        each.astype("category").cat.rename_categories(text_of).astype(str)
        for each in (in_r, in_port)
    ]
    if not in_r.is_unique:
        texts = [each + " #" + (each.groupby(each).cumcount() + 1).astype(str) for each in texts]
    return pd.Index(texts[0]), pd.Index(texts[1])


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
    return rows.rising_with(r.event) if r.event and rows.event else rows


def _other_outcomes(r: Rows, port: Rows, tolerance: float) -> int:
    if r.levels:
        return int((r["truth"].codes != port["truth"].codes).sum())
    name = "time" if "time" in r else "truth"
    unlike = ~np.isclose(r[name], port[name], rtol=ROUNDING, atol=tolerance)
    if "time" in r:
        unlike |= (r["truth"] > 0) != (port["truth"] > 0)
    return int(unlike.sum())


def _only(matches: list[Match], port: Port, model: str) -> Match:
    """The port is never paired with whichever predictions happen to suit it."""
    best = max(each.rank for each in matches)
    alike = [each for each in matches if each.rank == best]
    alike = [each for each in alike if model in _names(each.prediction)] or alike
    distinct = {
        pd.util.hash_pandas_object(rows.frame[rows.outputs]).sum(): each
        for each in alike[::-1]
        for rows in [each.prediction.rows]
    }
    if len(distinct) > 1:
        found = [each.prediction for each in distinct.values()][::-1]
        example = option("against", found[0].model)
        raise InputError(
            f"Which predictions must {quoted(port.name) if port.name else 'the port'} equal? "
            f"R made those of {_choices(found)}. Name the model or its line, as in {example}."
        )
    return alike[0]


def _no_partner(port: Rows, predictions: list[Prediction]) -> str:
    said = f"R predicted nothing of this kind for its {counted(len(port), 'row')}. "
    said += f"It made the predictions of {_choices(predictions)}. "
    if "id" in port:
        return said + f"{option('id')} must be a column of R's new data, or hold its row names."
    return said + f"Rows are paired by position unless {option('id')} names them."


def _compared(port: Port, match: Match, trail: Trail, tolerance: float) -> PortVerdict:
    prediction, ours = match.prediction, match.port
    r = prediction.rows.take(match.complete)
    ids = [{} if match.ids is None else {"id": match.ids[side]} for side in (0, 1)]
    cuts = [cut for at in trail.recording.statements for cut in _cuts_of(prediction, at, trail)]
    found: list[ReconciliationRecord] = []

    def compare(theirs: dict[str, Any], mine: dict[str, Any], **what: Any) -> None:
        a, b = (pd.DataFrame(each) for each in (theirs | ids[0], mine | ids[1]))
        key = "id" if match.ids else None
        found.append(record_of(reconcile(a, b, id=key, tolerance=max(tolerance, ROUNDING), **what)))

    if (names := r.numeric_outputs) and set(names) == set(ours.numeric_outputs):
        what: dict[str, Any] = {"score": "value"}
        if len(names) > 1:
            what = {"probabilities": names}
        elif not ours.levels and "time" not in ours:
            what = {"predicted": "value", "task": "regression"}
        compare({name: r[name] for name in names}, {name: ours[name] for name in names}, **what)
    if "predicted" in ours or ("predicted" in r and not found):
        # Of the thresholds that the script used, the port may have chosen any.
        nearest = min(cuts, key=lambda cut: abs(cut - (port.threshold or 0.5)), default=None)
        r = r if r.levels else replace(r.with_classes(ours.levels), event=ours.event)
        classes = r.classes(nearest if port.threshold or "predicted" not in r else None)
        compare({"class": classes}, {"class": ours.classes()}, predicted="class", task="multiclass")
    problem = f"The observed outcome differs in {counted(match.other_outcomes, 'row')}."
    problem = problem if match.other_outcomes else ""
    return PortVerdict(port.model, port.split, prediction.label, found, problem)


def _cuts_of(prediction: Prediction, statement: int, trail: Trail) -> list[float]:
    is_behind = prediction.statements & trail.recording.sources(statement)
    return trail.cuts(statement, prediction.rows) if is_behind else []


def _in_place(match: Match) -> Rows:
    """R's rows with the port's predictions, and with its classes if R's follow from its scores."""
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
