"""The verdict on each recorded call, and the findings on where a script misleads."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._compare.judging import NEAR_ZERO, RELATIVE
from rbridge_metrics._compare.meaning import measures_in
from rbridge_metrics._compare.script.calls import Figures, NotJudged, figure
from rbridge_metrics._compare.script.predictions import Call, Prediction, Trail
from rbridge_metrics._compare.script.recording import Record, Recording
from rbridge_metrics._compare.script.rows import Rows, first
from rbridge_metrics._core import digits
from rbridge_metrics._errors import InputError, counted, in_words
from rbridge_metrics._findings import Note
from rbridge_metrics._results.verification import (
    FigureVerdict,
    Folds,
    PortVerdict,
    PredictionSummary,
)

_Pitfall = tuple[str, int, dict[str, Any]]  # a finding's code, its line and its values
_OF_THE_EVENT = {
    *("sensitivity", "specificity", "precision", "npv", "f1", "pr_auc", "average_precision"),
}


def of_call(
    call: Call, ported: Mapping[Prediction, Rows], tolerance: float
) -> Iterator[FigureVerdict]:
    record, source = call.record, call.source
    here = FigureVerdict("", math.nan, "", "not_compared", line=record.line, call=record.function)
    here = here._replace(rows=len(source.part) if source else None)
    if source:
        here = here._replace(title=f"of {source.part.label}", about=(source.part.whole.label,))
    lead = (
        "" if "train" in call.taken or "name" not in call.taken else f"{call.taken['name'][0]} / "
    )
    ours: Figures = {}
    in_port: Figures = {}
    why = "Python does not recompute this figure."
    try:
        ours = call.computed(call.rows) if call.theirs or "failed" in call.taken else {}
        if source and source.part.whole in ported:
            remade = source.remake(ported[source.part.whole])
            in_port = {} if remade is None else call.computed(remade)
    except NotJudged as reason:
        why = str(reason)
    if not call.theirs:
        yield here._replace(name="its result", note=why, ok=True)
    for name, theirs in call.theirs.items():
        verdict = _compared(here._replace(name=lead + name), theirs, ours.get(name), why)
        if name in in_port and np.size(in_port[name]) == theirs.size == 1:
            verdict = verdict.with_port(float(np.ravel(in_port[name])[0]), tolerance)
        yield verdict
    for name, theirs in dict(call.taken.get("others") or {}).items():
        yield _compared(here._replace(name=name), theirs, None, "It is of another tuning setting.")


def summed_up(verdicts: list[FigureVerdict]) -> Iterator[FigureVerdict]:
    """Many figures of one call that are not judged, for one reason, take one row."""
    alike = defaultdict[object, list[FigureVerdict]](list)
    for each in verdicts:
        if each.status == "not_compared":
            alike[each.line, each.call, each.note].append(each)
        else:
            yield each
    for found in alike.values():
        name = f"{len(found):,} figures, from {found[0].name}"
        yield from (
            found
            if len(found) <= 3
            else [found[0]._replace(name=name, theirs=math.nan, printed="")]
        )


def _compared(verdict: FigureVerdict, theirs: Any, ours: Any, why: str) -> FigureVerdict:
    """A curve is shown by the point at which the two are furthest apart."""
    measure = min(measures_in(verdict.name.rpartition(" / ")[2])[0], default=None)
    if theirs.size > 1:
        verdict = verdict._replace(name=f"{verdict.name} ({theirs.size:,} points)")
    if ours is None:
        shown = (theirs[0], digits.exact(theirs[0])) if theirs.size == 1 else (math.nan, "")
        return verdict._replace(theirs=shown[0], printed=shown[1], note=why, ok=True)
    ours = np.ravel(ours).astype(float)
    if ours.size != theirs.size:
        return verdict._replace(status="unexplained", note=f"Ours has {ours.size:,} points.")
    is_equal = _are_equal(theirs, ours, 1e-14 if verdict.is_p_value else NEAR_ZERO)
    with np.errstate(invalid="ignore"):
        gaps = np.nan_to_num(np.abs(theirs - ours), posinf=0)
    at = int(np.argmin(is_equal)) if not is_equal.all() else int(gaps.argmax()) or theirs.size // 2
    verdict = verdict._replace(
        theirs=float(theirs[at]), printed=digits.exact(theirs[at]), ours=ours[at], measure=measure
    )
    if is_equal.all():
        return verdict._replace(status="match", ok=True)
    note = f"From the same inputs, {verdict.call}'s definition gives another figure in Python."
    return verdict._replace(status="unexplained", note=note)


def _are_equal(one: Any, other: Any, near_zero: float = NEAR_ZERO) -> Any:
    """R's Inf for x / 0 is our undefined."""
    undefined = (np.isnan(one) & ~np.isfinite(other)) | (np.isnan(other) & ~np.isfinite(one))
    return np.isclose(one, other, rtol=RELATIVE, atol=near_zero) | undefined


def pitfalls(trail: Trail, verdicts: list[FigureVerdict]) -> Iterator[Note]:
    """What is said of several lines is said once."""
    lines = defaultdict[tuple[str, tuple[tuple[str, Any], ...]], set[int]](set)
    for code, line, values in (*_of_calls(trail), *_of_figures(trail, verdicts), *_unseeded(trail)):
        lines[code, tuple(values.items())].add(line)
    for (code, said), found_at in sorted(lines.items(), key=lambda each: min(each[1])):
        yield Note(code, lines=sorted(found_at), **dict(said))


def _of_calls(trail: Trail) -> Iterator[_Pitfall]:
    for call in trail.calls:
        line, rows = call.record.line, call.rows
        if call.source and call.source.is_swapped and _changes_when_exchanged(call):
            yield "arguments_swapped", line, {"call": call.record.function}
        if call.flag("is_direction_chosen"):
            yield "direction_chosen", line, {"event": rows.event, "falls": call.flag("falls")}
        if _takes_first_level(call):
            yield "first_level_event", line, {"levels": tuple(rows.levels)}


def _of_figures(trail: Trail, verdicts: list[FigureVerdict]) -> Iterator[_Pitfall]:
    by_label = {each.label: each for each in trail.predictions}
    for each in verdicts:
        for prediction in filter(None, map(by_label.get, each.about)):
            line, rows = each.line or 0, prediction.rows
            if prediction.is_training:
                yield "training_rows", line, {"model": prediction.model}
            is_other_event = "other_class_positive" in each.accept
            if is_other_event and rows.levels[0] not in (rows.event, rows.evident_event):
                yield "first_level_event", line, {"levels": tuple(rows.levels)}


def _unseeded(trail: Trail) -> Iterator[_Pitfall]:
    """Only the draws that a prediction or an evaluation depends on."""
    recording = trail.recording
    seeded = min((each.statement for each in recording.of_kind("seed")), default=math.inf)
    used = {each.statement for each in recording.of_kind("call", "predictions", "fit")}
    for at in frozenset[int]().union(*map(recording.sources, used)) & recording.statements.keys():
        if at < seeded and recording.statements[at].draws:
            yield "no_seed", recording.statements[at].line, {}


def _changes_when_exchanged(call: Call) -> bool:
    """An RMSE or an accuracy is the same either way."""
    with suppress(NotJudged):
        right = call.computed(call.rows.exchanged() or call.rows)
        shared = right.keys() & call.theirs.keys()
        return not all(_are_equal(call.theirs[name], right[name]).all() for name in shared)
    return True


def _takes_first_level(call: Call) -> bool:
    """Unless that level is plainly the event, or no figure depends on which is."""
    rows = call.rows
    if not call.flag("is_event_by_default") or len(levels := rows.levels) != 2:
        return False
    if (rows.event or levels[0]) != levels[0] or rows.evident_event == levels[0]:
        return False
    with suppress(InputError, NotJudged):
        if "value" in rows and figure(rows, "auc") < 0.5:  # the score is the other level's
            return True
    return any(_OF_THE_EVENT & measures_in(name)[0] for name in call.theirs)


def predictions_table(predictions: list[Prediction]) -> pd.DataFrame:
    """In long form. A model that predicted several sets of rows has its line in its name."""
    names, parts = [each.model for each in predictions], []
    for each in predictions:
        rows, model = each.rows, each.model if names.count(each.model) == 1 else each.label
        is_score = bool(rows.levels) or "time" in rows
        frame = rows.frame.rename(columns={"value": "score" if is_score else "predicted"})
        if "row" not in frame:
            frame = frame.assign(row=np.arange(1, len(frame) + 1))
        about = {"event": rows.event if "score" in frame else None, "horizon": rows.horizon}
        parts.append(
            frame.assign(
                line=each.line, model=model, **{k: v for k, v in about.items() if v is not None}
            )
        )
    leading = ["line", "model", "row", "truth"]
    table = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
    return table.reindex(columns=leading + [name for name in table if name not in leading])


def summary_of(prediction: Prediction) -> PredictionSummary:
    rows = prediction.rows
    kinds = {
        "predicted": "classes",
        "value": "scores" if rows.levels or "time" in rows else "values",
    }
    outputs = dict.fromkeys(kinds.get(name, "probabilities") for name in rows.outputs)
    folds = rows.frame["fold"].nunique() if "fold" in rows else 0
    about = prediction.model, prediction.line, len(rows), in_words(list(outputs)), folds
    return PredictionSummary(*about, rows.has_truth, prediction.is_training, prediction.label)


def resampling(trail: Trail, ports: list[PortVerdict]) -> tuple[Folds, list[str]]:
    """Those of the model that the port is of, or else the first; and a note if there are more."""
    records = [(each.line, each.taken) for each in trail.recording.of_kind("folds")]
    records += [(each.record.line, each.taken) for each in trail.calls if "train" in each.taken]
    ported = {each.line for each in trail.predictions if each.label in {p.against for p in ports}}
    found: dict[object, tuple[int, Folds]] = {}
    for line, taken in sorted(records, key=lambda each: (each[0] not in ported, each[0])):
        if "failed" not in taken:
            sides = (_values(taken[side]) for side in ("train", "test"))
            # R counts rows from 1, and Python from 0.
            folds = [(a.astype(int) - 1, b.astype(int) - 1) for a, b in zip(*sides, strict=True)]
            found.setdefault(tuple(np.sort(test).tobytes() for _, test in folds), (line, folds))
    line, folds = next(iter(found.values()), (0, []))
    note = f"The script resamples in {len(found)} ways. The folds given are those of line {line}."
    return folds, [note] * (len(found) > 1)


def _values(items: Any) -> list[Any]:
    return list(items.values() if isinstance(items, dict) else items)


def seeds(trail: Trail) -> list[str]:
    """The first at each line."""
    found = {
        each.line: first(each.taken.get("seed")) for each in trail.recording.of_kind("seed")[::-1]
    }
    texts = {
        line: "NULL" if seed is None else str(seed).removesuffix(".0")
        for line, seed in found.items()
    }
    return [f"set.seed({text}) at line {line}" for line, text in sorted(texts.items())]


def gaps(recording: Recording) -> Iterator[str]:
    """What was not recorded."""
    failed = (each for each in recording.records if each.kind != "call" and "failed" in each.taken)
    for line, cause in {each.line: first(each.taken["failed"]) for each in failed}.items():
        yield f"At line {line}, a value could not be recorded: {cause}."
    for (_, line, name), count in recording.unrecorded.items():
        function = Record("call", name, line, 0, None).function
        yield f"At line {line}, {counted(count, 'further call')} of {function} went unrecorded."
