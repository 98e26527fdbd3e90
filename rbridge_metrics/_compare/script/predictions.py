"""The sets of predictions that a script made, and the evaluation calls that took them."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rbridge_metrics._compare.script.calls import RECORDED, Figures, NotJudged
from rbridge_metrics._compare.script.recording import Record, Recording
from rbridge_metrics._compare.script.rows import COLUMNS, Remake, Rows, derivation, first
from rbridge_metrics._core.arrays import Codes
from rbridge_metrics._data.columns import text_of

_MOST_FOLDS = 100  # that are also taken one by one
_MOST_POINTS = 12
_NO_SETTINGS = {
    *(*COLUMNS, "probabilities", "counts", "classes", "event", "horizon", "figures", "others"),
    *("name", "train", "test", "is_null", "is_event_by_default", "is_direction_chosen"),
}


@dataclass(eq=False)
class Prediction:
    """What one model predicted for some rows or, with a `fold` column, one model in each fold."""

    model: str
    line: int
    statements: set[int]
    rows: Rows
    fit: float | None = None  # tells one fitted model from another
    is_training: bool = False
    is_held_by_model: bool = False  # such as fitted values, which the script may never look at
    groups: dict[str, Any] = field(default_factory=dict)  # the new data's columns of few values

    @property
    def label(self) -> str:
        return f"{self.model}{', as fitted' * self.is_held_by_model} (line {self.line})"

    @cached_property
    def parts(self) -> "list[Part]":
        folds = self.rows.frame.groupby("fold").indices if "fold" in self.rows else {}
        few = folds if 1 < len(folds) <= _MOST_FOLDS else {}
        return [Part(self), *(Part(self, str(fold), np.asarray(at)) for fold, at in few.items())]


@dataclass(frozen=True, eq=False)
class Part:
    """All the rows of a prediction, or those of a fold or a group."""

    whole: Prediction
    name: str = ""
    positions: Codes | None = None

    def of(self, rows: Rows) -> Rows:
        return rows.take(self.positions).with_columns(fold=None) if self.name else rows

    def __len__(self) -> int:
        return len(self.whole.rows if self.positions is None else self.positions)

    @property
    def label(self) -> str:
        return ", ".join(filter(None, [self.whole.label, self.name]))


class Source(NamedTuple):
    part: Part
    remake: Remake  # from the rows of the whole prediction
    is_swapped: bool  # the call took the predictions as the truth


@dataclass(eq=False)
class Call:
    record: Record
    taken: dict[str, Any]
    rows: Rows
    source: Source | None = None

    @property
    def theirs(self) -> dict[str, Any]:
        figures = dict(self.taken.get("figures") or {})
        return _one_by_one({name: each for name, each in figures.items() if _is_numeric(each)})

    def flag(self, name: str) -> bool:
        return bool(first(self.taken.get(name)))

    def computed(self, rows: Rows) -> Figures:
        """By the function's own definition. Raises NotJudged."""
        if "failed" in self.taken:
            raise NotJudged(f"Its inputs could not be recorded: {first(self.taken['failed'])}.")
        if (compute := RECORDED[self.record.name].compute) is None:
            raise NotJudged(f"Python has no definition of {self.record.function}.")
        given = {k: _plain(v) for k, v in self.taken.items() if k not in _NO_SETTINGS}
        try:
            with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
                return _one_by_one(
                    compute(rows, **{k: v for k, v in given.items() if v is not None})
                )
        except (TypeError, ValueError, LookupError) as error:  # R takes almost anything
            raise NotJudged(f"Python does not take its inputs: {error}") from None


def _one_by_one(figures: Figures) -> dict[str, Any]:
    """A few values under one name are figures of their own. More are a curve."""
    found: dict[str, Any] = {}
    for name, values in ((name, np.ravel(each)) for name, each in figures.items()):
        is_few = 1 < len(values) <= _MOST_POINTS
        found |= (
            {f"[{k}] / {name}": v for k, v in enumerate(values[:, None], 1)}
            if is_few
            else {name: values}
        )
    return found


def _is_numeric(values: Any) -> bool:
    return isinstance(values, np.ndarray) and values.dtype.kind in "fi" and values.size > 0


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _plain(each) for name, each in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    return value if value is None else first(value) if len(value) == 1 else list(value)


def _items(record: Record) -> list[dict[str, Any]]:
    """One call may evaluate several models, runs or times."""
    return [record.taken] if isinstance(record.taken, dict) else [*filter(None, record.taken)]


@dataclass
class Trail:
    """Follows each evaluation call back to the predictions that it took."""

    recording: Recording
    predictions: list[Prediction] = field(init=False)
    calls: list[Call] = field(init=False)

    def __post_init__(self) -> None:
        self.predictions = _in_folds(_predicted(self.recording))
        self.calls = [_call(r, each) for r in self.recording.of_kind("call") for each in _items(r)]
        self._find_outcomes()
        predicted, taking = len(self.predictions), [c for c in self.calls if c.rows.outputs]
        # Scores first, since classes may be cut from them.
        for call in sorted(taking, key=lambda each: not each.rows.numeric_outputs):
            call.source = self.source_of(call.rows, call.record.statement)
            if call.source is None and not call.flag("is_null"):
                self.predictions.append(self._of_inputs(call))
        self.predictions[predicted:] = _in_folds(self.predictions[predicted:])
        for call in taking:
            if call.source is None or call.source.part.whole not in self.predictions:
                call.source = self.source_of(call.rows, call.record.statement)
            if call.source:
                call.source.part.whole.statements.add(call.record.statement)
        self.predictions.sort(key=lambda each: min(each.statements))
        repeats, seen = Counter(each.label for each in self.predictions), Counter[str]()
        for each in (each for each in self.predictions if repeats[each.label] > 1):
            seen[each.label] += 1
            each.model += f" #{seen[each.label]}"

    def behind(self, statement: int) -> list[Prediction]:
        """The predictions that a statement may have used, the likeliest first."""
        sources = self.recording.sources(statement)
        found = [each for each in self.predictions[::-1] if each.statements & sources]
        return sorted(found, key=lambda p: (p.is_held_by_model, -max(p.statements & sources)))

    def cuts(self, statement: int, rows: Rows) -> list[float]:
        """The thresholds behind a statement that divide these scores, the latest first."""
        sources, records = self.recording.sources(statement), self.recording.of_kind("cut")
        made = [each.taken["cut"] for each in records[::-1] if each.statement in sources]
        if not made or rows.score_range is None:
            return []
        low, high = rows.score_range
        cuts = (float(np.nextafter(cut, np.inf) if is_strict else cut) for cut, is_strict in made)
        return [cut for cut in dict.fromkeys(cuts) if min(low, 0) < cut <= max(high, 1)]

    def source_of(self, given: Rows, statement: int) -> Source | None:
        behind, turned = self.behind(statement), given.exchanged()
        others = [each for each in self.predictions if each not in behind]
        # First all the rows of any prediction, and only then a selection of a likely one's.
        for in_part, among in ((False, behind + others), (True, behind)):
            for part in (part for each in among for part in each.parts[: 1 if in_part else None]):
                if not (in_part or len(given) <= len(part) <= 2 * len(given)):
                    continue
                rows = part.of(part.whole.rows)
                cuts = self.cuts(statement, rows) if "predicted" in given else []
                if remake := derivation(given, rows, cuts, in_part):
                    return _source(part, remake, is_swapped=False)
                if turned and (remake := derivation(turned, rows, cuts, in_part)):
                    return _source(part, remake, is_swapped=True)
        return None

    def _of_inputs(self, call: Call) -> Prediction:
        record, rows = call.record, call.rows.with_columns(weights=None).tidied()
        if call.flag("falls") and len(rows.levels) == 2:
            rows = replace(rows, event=rows.levels[0])
        name = first(call.taken.get("name")) or f"input of {record.function.partition('::')[2]}"
        if "train" in call.taken and (variable := self.recording.variable(record.statement)):
            name = f"{variable}, resampled"
        return Prediction(name, record.line, {record.statement}, rows)

    def _find_outcomes(self) -> None:
        """Where a model's new data lack the outcome, the script sets the predictions against it."""
        pairs = [
            (c.record, c.rows) for c in self.calls if c.rows.outputs and "counts" not in c.taken
        ]
        pairs += [(each, rows) for each in self.recording.of_kind("pair") for rows in _paired(each)]
        for record, given in pairs:
            for each in self.behind(record.statement):
                if each.rows.has_truth or len(each.rows) != len(given) or not given.has_truth:
                    continue
                cuts, known = self.cuts(record.statement, each.rows), set(each.rows.levels)
                observed = Rows(given.frame[[name for name in ("truth", "time") if name in given]])
                is_alike = not known or set(observed.tidied().levels) <= known
                if is_alike and derivation(given, each.rows, cuts, in_part=False):
                    each.rows = each.rows.with_columns(**dict(observed.frame.items())).tidied()  # type: ignore[arg-type]


def _paired(record: Record) -> Iterator[Rows]:
    """Either of two vectors may be the predictions, and 0 and 1 may be classes or numbers."""
    sides = [record.taken.get(name) for name in ("one", "other")]
    for output, truth in (sides, sides[::-1]) if all(np.ndim(each) == 1 for each in sides) else ():
        is_amount = isinstance(truth, np.ndarray) and truth.dtype.kind in "fi"
        if isinstance(output, np.ndarray) and output.dtype.kind == "f":
            yield Rows(
                pd.DataFrame({"truth": truth if is_amount else _classes(truth), "value": output})
            )
        if len(pd.unique(output)) <= _MOST_FOLDS:
            yield Rows(pd.DataFrame({"truth": _classes(truth), "predicted": _classes(output)}))


def _classes(values: Any) -> Any:
    return pd.Categorical(values).rename_categories(text_of)


def _source(part: Part, remake: Remake, is_swapped: bool) -> Source:
    def from_whole(rows: Rows) -> Rows | None:
        made = remake(part.of(rows))
        return made.exchanged() if made is not None and is_swapped else made

    return Source(part, from_whole, is_swapped)


def _call(record: Record, taken: dict[str, Any]) -> Call:
    try:
        return Call(record, taken, Rows.of(taken))
    except ValueError as error:  # R recycles columns of unequal length
        return Call(record, taken | {"failed": [str(error)]}, Rows(pd.DataFrame()))


def _predicted(recording: Recording) -> list[Prediction]:
    """A model's classes and probabilities for the same rows are one prediction."""
    by_fit = defaultdict[float, list[Prediction]](list)
    for record in recording.of_kind("predictions", "fit"):
        for new in _predictions_in(record):
            same = next((each for each in by_fit[new.fit or 0][-9:] if _agree(each, new)), None)
            if same is None:
                by_fit[new.fit or 0].append(new)
                continue
            added = {name: new.rows[name] for name in new.rows.outputs if name not in same.rows}
            same.rows = same.rows.with_columns(**added)
            same.statements |= new.statements
            if same.is_held_by_model and not new.is_held_by_model:
                same.line, same.is_held_by_model = new.line, False
    return [replace(each, rows=each.rows.tidied()) for found in by_fit.values() for each in found]


def _predictions_in(record: Record) -> Iterator[Prediction]:
    for taken in (each for each in _items(record) if "failed" not in each):
        rows = _call(record, taken).rows
        if rows.outputs and len(rows):
            yield Prediction(
                first(taken["name"]),
                record.line,
                {record.statement},
                rows,
                first(taken["fit"]),
                bool(first(taken.get("is_training"))),
                record.kind == "fit",
                dict(taken.get("groups") or {}),
            )


def _agree(one: Prediction, other: Prediction) -> bool:
    """A forest's out-of-bag predictions are not those that it gives for its training rows."""
    a, b = one.rows, other.rows
    shared = [name for name in a.frame if name in b.frame]
    is_alike = (len(a), a.horizon, one.is_training) == (len(b), b.horizon, other.is_training)
    return is_alike and a.frame[shared].equals(b.frame[shared])


def _in_folds(predictions: list[Prediction]) -> list[Prediction]:
    """A line that is run for other fits and other rows each time is a resampling by hand."""
    by_line = defaultdict[object, list[Prediction]](list)
    for each in predictions:
        kind = tuple(each.rows.frame), tuple(each.rows.levels), each.rows.horizon
        by_line[min(each.statements), each.line, kind, (each.fit or 0) < 0].append(each)
    return [each for found in by_line.values() for each in _pooled(found)]


def _pooled(folds: list[Prediction]) -> list[Prediction]:
    key = [name for name in ("row", "id", "truth") if name in folds[0].rows]
    if len(folds) < 2 or not key or "fold" in folds[0].rows:
        return folds
    rows = {pd.util.hash_pandas_object(each.rows.frame[key]).sum() for each in folds}
    if min(len(rows), len({each.fit or id(each) for each in folds})) < len(folds):
        return folds
    frame = pd.concat(each.rows.frame.assign(fold=f"Fold{k}") for k, each in enumerate(folds, 1))
    if "row" in frame and frame["row"].is_unique and frame["row"].dtype.kind == "i":
        frame = frame.sort_values("row")
    pooled = replace(folds[0].rows, frame=frame.reset_index(drop=True))
    statements = set().union(*(each.statements for each in folds))
    return [replace(folds[0], rows=pooled, statements=statements, groups={})]
