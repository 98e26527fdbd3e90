"""Measures how paired predictions differ, and picks the rows that a report lists and plots."""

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
LISTED = 20  # of the rows that differ most
POINTS = 1000  # random rows for a chart


def spelled_alike(a: Any, b: Any, levels: Sequence[Any] | None) -> tuple[Any, Any]:
    """Return both sides' labels, with one spelling for each class and "" for a missing one.

    As in `evaluate`, `levels` says which spellings are one class. Without it only true and false
    have several, since `us` and `US`, or `01` and `1`, may well be different things.
    """
    codes, distinct = pd.factorize(np.concatenate([a, b]))
    classes = _merge_logical(list(distinct)) if levels is None else _as_levels(distinct, levels)
    labels = np.array(classes, dtype=object)[codes]
    return labels[: len(a)], labels[len(a) :]


def _merge_logical(texts: list[str]) -> list[str]:
    """Return the labels with the first spelling of true for all of them, and likewise of false."""
    logical = {likeness(text) for text in texts if is_logical(text)}  # "1" for true, "0" for false
    first_spelling: dict[str, str] = {}
    merged = []
    for text in texts:
        if is_logical(text) or text in logical:
            merged.append(first_spelling.setdefault(likeness(text), text))
        else:
            merged.append(text)
    return merged


def _as_levels(texts: Any, given: Sequence[Any]) -> list[str]:
    """Return each label as it is spelled among the given levels."""
    levels = [text_of(level) for level in given]
    code_of = Finder(levels)
    spelled = {"": ""}
    for text in filter(None, texts):
        code = code_of(text)
        if code is None:
            raise InputError(
                f"The label {quoted(text)} is not among the classes {listed(levels)}. Correct "
                f"the label, or add it to {option('levels')}."
            )
        spelled[text] = levels[code]
    return [spelled[text] for text in texts]


def similar_labels(a: Any, b: Any) -> Iterator[Note]:
    """Yield a finding if labels that differ between the sides look like one class."""
    pairs = pd.DataFrame({"a": a, "b": b})[a != b].drop_duplicates().to_numpy()
    if alike := [(x, y) for x, y in pairs if likeness(x) == likeness(y)]:
        yield Note("similar_labels", "between_sides", pairs=alike)


def default_tolerance(a: Floats) -> float:
    """Return `ROUNDING`, or a ten-thousandth of the median size of the values if that is less."""
    sizes = np.abs(a[np.isfinite(a) & (a != 0)])
    if not sizes.size:
        return 0.0
    return float(f"{min(ROUNDING, 1e-4 * np.median(sizes)):.1g}")


@dataclass(frozen=True, kw_only=True)
class Differences:
    summary: dict[str, float]
    worst: pd.DataFrame
    findings: list[Note]
    complete: Flags  # rows with a prediction on both sides
    points: pd.DataFrame = field(default_factory=pd.DataFrame)


def of_numbers(
    a: Floats, b: Floats, *, change: Floats, allowed: Floats, names: Any, threshold: float | None
) -> Differences:
    """Return how numbers differ. With a column for each class, a row is as far off as its worst.

    `change` is B minus A, and `allowed` is the largest size of it that counts as none.
    """
    # A value that both sides lack is no gap, and one that a single side lacks is an infinite one.
    both_lack = np.isnan(a) & np.isnan(b)
    gaps = np.where(both_lack, 0.0, np.nan_to_num(np.abs(change), nan=np.inf))
    # The slack lets 0.31 and 0.30 agree to 0.01, which their doubles miss by a hair.
    is_beyond = gaps > allowed * (1 + 1e-9)
    differs = np.asarray(is_beyond.any(axis=1))
    complete = ~np.isnan(change.sum(axis=1))
    largest_gap = gaps.max(axis=1)

    summary, findings = _tally(
        differs, on_neither=np.asarray(both_lack.all(axis=1)), on_one=np.isinf(largest_gap)
    )
    for name, reduce in (("largest", np.max), ("median", np.median), ("mean", np.mean)):
        size = float(reduce(largest_gap[complete])) if complete.any() else np.nan
        summary[f"{name}_difference"] = size
    if differs[complete].any():
        cause = causes.numeric_cause(causes.Sides(a[complete], b[complete], allowed[complete]))
        if cause:
            findings.append(cause)

    # A row is shown by its widest gap: of a row that differs, the widest that is not allowed.
    column = np.where(is_beyond == differs[:, None], gaps, -1).argmax(axis=1)
    cell = (np.arange(len(a)), column)
    table = pd.DataFrame({"id": names, "a": a[cell], "b": b[cell], "difference": change[cell]})
    fails = differs
    if a.shape[1] > 1 or threshold is not None:
        changes_class = (_classes(a, threshold) != _classes(b, threshold)) & complete
        table["changes_class"] = changes_class
        summary["rows_changing_class"] = int(changes_class.sum())
        fails = differs | changes_class

    failing_and_widest_first = np.lexsort((-gaps[cell], ~fails))
    worst = failing_and_widest_first[: min(LISTED, np.count_nonzero(largest_gap))]
    sampled = np.random.default_rng(0).choice(len(a), size=min(len(a), POINTS), replace=False)
    return Differences(
        summary=summary,
        worst=table.iloc[worst].reset_index(drop=True),
        findings=findings,
        complete=complete,
        points=table.iloc[np.union1d(sampled, worst)].dropna(),
    )


def _classes(values: Floats, threshold: float | None) -> Any:
    """Return each row's class: the most probable one, or its side of the threshold."""
    return values.argmax(axis=1) if values.shape[1] > 1 else values[:, 0] >= (threshold or 0.0)


def of_classes(a: Any, b: Any, names: Any) -> Differences:
    """Return how labels differ. They are text, with "" for a missing one."""
    differs = a != b
    complete = (a != "") & (b != "")
    summary, findings = _tally(differs, on_neither=~differs & ~complete, on_one=differs & ~complete)
    summary["rows_changing_class"] = summary["rows_differing"]
    if differs[complete].any():
        cause = causes.class_cause(a[complete], b[complete])
        if cause:
            findings.append(cause)
        findings += similar_labels(a, b)
    worst = pd.DataFrame({"id": names, "a": a, "b": b})[differs][:LISTED].reset_index(drop=True)
    return Differences(summary=summary, worst=worst, findings=findings, complete=complete)


def _tally(differs: Flags, on_neither: Flags, on_one: Flags) -> tuple[dict[str, float], list[Note]]:
    """Return the counts of rows, and findings on those that one side or both do not predict.

    A row that neither side predicts is no evidence that they agree, and does not count as compared.
    """
    if on_neither.all():
        raise InputError(
            "Nothing was compared: every prediction is missing on both sides. Check the column, "
            "and the step that made the predictions."
        )
    gaps = {"missing_on_one_side": on_one, "missing_on_both_sides": on_neither}
    findings = [Note(code, rows=int(flags.sum())) for code, flags in gaps.items() if flags.any()]
    counts = {"rows_compared": int((~on_neither).sum()), "rows_differing": int(differs.sum())}
    return dict(counts), findings
