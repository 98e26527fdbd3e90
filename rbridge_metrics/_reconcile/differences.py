"""How paired predictions differ."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._core.arrays import Flags, Floats
from rbridge_metrics._errors import InputError, counted
from rbridge_metrics._reconcile.causes import class_causes, numeric_causes
from rbridge_metrics._reconcile.labels import similar_labels
from rbridge_metrics._results.setup import Finding

LISTED = 20
POINTS = 1000


@dataclass(frozen=True)
class Differences:
    summary: dict[str, float]
    worst: pd.DataFrame
    findings: list[Finding]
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


def _tally(
    differs: Flags, on_neither: Flags, on_one: Flags
) -> tuple[dict[str, float], list[Finding]]:
    """A row that neither side predicts is no evidence that they agree."""
    if on_neither.all():
        raise InputError(
            "Nothing was compared: every prediction is missing on both sides. Check the column, "
            "and the step that made the predictions."
        )
    gaps = (
        ("missing_on_one_side", on_one, "A prediction is missing on one side only in {}."),
        ("missing_on_both_sides", on_neither, "Left out, with no prediction on either side: {}."),
    )
    findings = [
        Finding(code, message.format(counted(int(flags.sum()), "row")))
        for code, flags, message in gaps
        if flags.any()
    ]
    counts = {"rows_compared": int((~on_neither).sum()), "rows_differing": int(differs.sum())}
    return dict(counts), findings
