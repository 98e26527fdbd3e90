"""How paired predictions differ."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._core.arrays import Flags, Floats
from rbridge_metrics._data.labels import Finder, is_logical, likeness, text_of
from rbridge_metrics._errors import InputError
from rbridge_metrics._findings import Note
from rbridge_metrics._phrases import listed, option, quoted
from rbridge_metrics._reconcile import causes

ROUNDING = 1e-6  # the default tolerance, for numbers that are as large as probabilities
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


def default_tolerance(a: Floats) -> float:
    """Return `ROUNDING`, or a ten-thousandth of the median size of the values if that is less."""
    sizes = np.abs(a[np.isfinite(a) & (a != 0)])
    if not sizes.size:
        return 0.0
    return float(f"{min(ROUNDING, 1e-4 * np.median(sizes)):.1g}")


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
        sides = causes.Sides(a[complete], b[complete], allowed[complete])
        findings += filter(None, [causes.numeric_cause(sides)])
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
        findings += filter(None, [causes.class_cause(a[complete], b[complete])])
        findings += similar_labels(a, b)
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
