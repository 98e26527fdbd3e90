"""How paired predictions differ, and the causes that would explain it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from rbridge_metrics._core.arrays import Flags, Floats
from rbridge_metrics._core.digits import figure
from rbridge_metrics._data.columns import Finder, is_logical, likeness, text_of
from rbridge_metrics._errors import InputError, listed, option, quoted
from rbridge_metrics._findings import Note

Undo = Callable[[Floats, Floats], tuple[Floats, Floats]]
_MOSTLY = 0.1  # a cause counts when undoing it leaves less than this share of the difference
_MOST_DECIMALS = 8
_LEAST_SHRINKAGE = 0.005

LISTED = 20
POINTS = 1000


def spelled_alike(a: Any, b: Any, levels: Sequence[Any] | None) -> tuple[Any, Any]:
    """Both sides' labels, with one spelling for each class and "" for a missing one.

    As in `evaluate`, `levels` says which spellings are one class. Without it only true and false
    have several, since `us` and `US`, or `01` and `1`, may well be different things.
    """
    codes, distinct = pd.factorize(np.concatenate([a, b]))
    classes = _merge_logical(list(distinct)) if levels is None else _as_levels(distinct, levels)
    labels = np.array(classes, dtype=object)[codes]
    return labels[: len(a)], labels[len(a) :]


def _merge_logical(texts: list[str]) -> list[str]:
    logical = {likeness(text) for text in texts if is_logical(text)}
    first: dict[str, str] = {}
    return [
        first.setdefault(likeness(text), text)
        if is_logical(text) or text in logical  # true is also 1, and false 0
        else text
        for text in texts
    ]


def _as_levels(texts: Any, given: Sequence[Any]) -> list[str]:
    levels = [text_of(level) for level in given]
    find = Finder(levels)
    places = {text: find(text) for text in texts if text}
    if unknown := [text for text, place in places.items() if place is None]:
        raise InputError(
            f"The label {quoted(unknown[0])} is not among the classes {listed(levels)}. Correct "
            f"the label, or add it to {option('levels')}."
        )
    return ["" if (place := places.get(text)) is None else levels[place] for text in texts]


def similar_labels(a: Any, b: Any) -> Iterator[Note]:
    pairs = pd.DataFrame({"a": a, "b": b})[a != b].drop_duplicates().to_numpy()
    if alike := [(x, y) for x, y in pairs if likeness(x) == likeness(y)]:
        yield Note("similar_labels", "between_sides", pairs=alike)


def _probabilities(logits: Floats) -> Floats:
    return special.expit(logits) if logits.shape[1] == 1 else special.softmax(logits, axis=1)


def _unless_unit(values: Floats, change: Callable[[Floats], Floats]) -> Floats:
    return values if values.min() >= 0 and values.max() <= 1 else change(values)


_UNDOINGS: list[tuple[str, str, Undo]] = [  # a finding's code, and the side that it names first
    ("complement", "B", lambda a, b: (a, 1 - b)),
    ("sign", "B", lambda a, b: (a, -b)),
    ("percent", "B", lambda a, b: (a, b / 100)),
    ("percent", "A", lambda a, b: (a / 100, b)),
    ("logit", "B", lambda a, b: (a, _unless_unit(b, _probabilities))),
    ("logit", "A", lambda a, b: (_unless_unit(a, _probabilities), b)),
    ("logarithm", "B", lambda a, b: (a, np.exp(b))),
    ("logarithm", "A", lambda a, b: (np.exp(a), b)),
]


def numeric_causes(a: Floats, b: Floats, allowed: Floats, are_scores: bool) -> Iterator[Note]:
    """`a` and `b` have a column per class and no missing value, and differ."""
    if np.array_equal(a, b):  # only in digits that a double lacks
        return
    rounding = list(_rounding(a, b))
    if rounding:
        yield rounding[0]
        return
    undoings = _UNDOINGS + ([("column_order", "B", _reorder)] if a.shape[1] > 1 else [])
    left = [_relative_gap(*undo(a, b)) for *_, undo in undoings]
    best = int(np.argmin(np.nan_to_num(left, nan=np.inf)))
    if left[best] < _MOSTLY * _relative_gap(a, b) and left[best] < 2 * _MOSTLY:
        code, side, undo = undoings[best]
        rest = np.abs(np.subtract(*undo(a, b)))
        after = (
            "agree" if (rest <= allowed).all() else f"still differ by up to {figure(rest.max())}"
        )
        yield Note(
            code,
            side=side,
            other="A" if side == "B" else "B",
            undone=f"With that undone, they {after}.",
        )
    elif np.abs(np.sort(a, axis=0) - np.sort(b, axis=0)).max() <= _slack(a, b, allowed.min()):
        yield Note("shuffled")
    elif (a.shape[1] == 1 and are_scores) or a.shape[1] == 2:
        yield from _recalibration(a[:, -1], b[:, -1])


def _relative_gap(a: Floats, b: Floats) -> float:
    """Against the spread of the values, so that a change of scale alone gains nothing."""
    return float(np.abs(a - b).mean() / min(a.std() or 1.0, b.std() or 1.0))


def _reorder(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    nearest = [np.abs(b - column[:, None]).sum(axis=0).argmin() for column in a.T]
    return a, b[:, nearest] if len(set(nearest)) == len(nearest) else b


def _decimals(values: Floats) -> int | None:
    for places in range(_MOST_DECIMALS + 1):
        if np.allclose(values, values.round(places), rtol=1e-15, atol=0):
            return places
    return None


def _slack(a: Floats, b: Floats, tolerance: float) -> float:
    places = [each for each in (_decimals(a), _decimals(b)) if each is not None]
    unit = 10.0 ** -min(places) if places else 0.0
    return max(tolerance, unit / 2 if _keeps_detail(unit, a) else 0.0)


def _keeps_detail(unit: float, values: Floats) -> bool:
    """Rounding that leaves hardly any distinct values explains nothing."""
    return bool(unit < np.ptp(values) / 2)


def _rounding(a: Floats, b: Floats) -> Iterator[Note]:
    for name, rounded, exact in (("B", b, a), ("A", a, b)):
        places = _decimals(rounded)
        unit = np.nan if places is None else 10.0**-places
        if np.abs(rounded - exact).max() <= 0.500001 * unit and _keeps_detail(unit, exact):
            yield Note("rounded", side=name, decimals=places, unit=unit)
        elif np.array_equal(rounded, exact.astype(np.float32)):
            yield Note("rounded", "single", side=name)


def _recalibration(a: Floats, b: Floats) -> Iterator[Note]:
    """Where B's logits are a straight line in A's: is it raised, or tilted, or both?"""
    inside = (np.minimum(a, b) > 0) & (np.maximum(a, b) < 1)
    if inside.sum() < max(10, 0.9 * len(a)):
        return
    x, y = special.logit(a[inside]), special.logit(b[inside])
    if not np.corrcoef(x, y)[0, 1] > 0.98:
        return
    slope = y.std() / x.std()
    # Shrinking pivots on 0 or, if the intercept is spared, near the mean risk. A shift is what
    # no pivot between the two accounts for.
    pivots = np.array([0, special.logit(a[inside].mean())])
    offsets = y.mean() + slope * (pivots - x.mean()) - pivots
    shift, tilt = abs(np.median([0, *offsets])), abs(slope - 1) * x.std()
    if shift > (y - x).std() / 2:
        yield Note("shifted", change=(y - x).mean())
    if abs(slope - 1) > _LEAST_SHRINKAGE and tilt > shift / 4:
        name, factor = ("B", slope) if slope < 1 else ("A", 1 / slope)
        yield Note("shrunk", side=name, less=1 - factor)


def class_causes(a: Any, b: Any) -> Iterator[Note]:
    """`a` and `b` are labels that differ somewhere."""
    pairs = pd.DataFrame({"a": a, "b": b}).drop_duplicates()
    if pairs["a"].is_unique and pairs["b"].is_unique and len(pairs) < len(a):
        yield Note("relabelled", pairs=pairs[pairs["a"] != pairs["b"]].to_numpy().tolist())
    elif sorted(a) == sorted(b) and np.mean(a != b) > 0.2:
        yield Note("shuffled")


@dataclass(frozen=True)
class Differences:
    summary: dict[str, float]
    worst: pd.DataFrame
    findings: list[Note]
    complete: Flags  # rows with a prediction on both sides
    points: pd.DataFrame = field(default_factory=pd.DataFrame)


def of_numbers(
    a: Floats, b: Floats, change: Floats, allowed: Floats, names: Any, threshold: float | None
) -> Differences:
    """With a column per class; a row is as far off as its furthest column.

    `change` is B minus A, and `allowed` the largest size of it that counts as none.
    """
    absent = np.isnan(a) & np.isnan(b)
    gaps = np.where(absent, 0.0, np.nan_to_num(np.abs(change), nan=np.inf))
    # The slack lets 0.31 and 0.30 agree to 0.01, which their doubles miss by a hair.
    beyond = gaps > allowed * (1 + 1e-9)
    differs, complete = np.asarray(beyond.any(axis=1)), ~np.isnan(change.sum(axis=1))
    column, rows = np.where(beyond == differs[:, None], gaps, -1).argmax(axis=1), np.arange(len(a))
    size = gaps.max(axis=1)
    summary, findings = _tally(differs, np.asarray(absent.all(axis=1)), np.isinf(size))
    for name, reduce in (("largest", np.max), ("median", np.median), ("mean", np.mean)):
        summary[f"{name}_difference"] = float(reduce(size[complete])) if complete.any() else np.nan
    table = pd.DataFrame({"id": names, "a": a[rows, column], "b": b[rows, column]})
    table["difference"] = change[rows, column]
    if a.shape[1] > 1 or threshold is not None:
        first, second = (_classes(side, threshold) for side in (a, b))
        table["changes_class"] = (first != second) & complete
        summary["rows_changing_class"] = int(table["changes_class"].sum())
    fails = differs | np.asarray(table.get("changes_class", False))
    worst = np.lexsort((-gaps[rows, column], ~fails))[: min(LISTED, np.count_nonzero(size))]
    shown = np.union1d(np.random.default_rng(0).choice(len(a), min(len(a), POINTS), False), worst)
    if differs[complete].any():
        with np.errstate(all="ignore"):
            findings += numeric_causes(
                a[complete], b[complete], allowed[complete], threshold is not None
            )
    worst_rows = table.iloc[worst].reset_index(drop=True)
    return Differences(summary, worst_rows, findings, complete, table.iloc[shown].dropna())


def _classes(values: Floats, threshold: float | None) -> Any:
    return values.argmax(axis=1) if values.shape[1] > 1 else values[:, 0] >= (threshold or 0.0)


def of_classes(a: Any, b: Any, names: Any) -> Differences:
    """Labels as text, with "" for a missing one."""
    differs, complete = a != b, (a != "") & (b != "")
    table = pd.DataFrame({"id": names, "a": a, "b": b})[differs][:LISTED].reset_index(drop=True)
    summary, findings = _tally(differs, ~differs & ~complete, differs & ~complete)
    if differs[complete].any():
        findings += [*class_causes(a[complete], b[complete]), *similar_labels(a, b)]
    summary["rows_changing_class"] = summary["rows_differing"]
    return Differences(summary, table, findings, complete)


def _tally(differs: Flags, on_neither: Flags, on_one: Flags) -> tuple[dict[str, float], list[Note]]:
    """A row that neither side predicts is no evidence that they agree."""
    if on_neither.all():
        raise InputError(
            "Nothing was compared: every prediction is missing on both sides. Check the column, "
            "and the step that made the predictions."
        )
    gaps = {"missing_on_one_side": on_one, "missing_on_both_sides": on_neither}
    findings = [Note(code, rows=int(flags.sum())) for code, flags in gaps.items() if flags.any()]
    counts = {"rows_compared": int((~on_neither).sum()), "rows_differing": int(differs.sum())}
    return dict(counts), findings
