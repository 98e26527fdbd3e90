"""How paired predictions differ."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._core.arrays import Flags, Floats
from rbridge_metrics._core.summaries import present
from rbridge_metrics._data.labels import Finder
from rbridge_metrics._errors import counted
from rbridge_metrics._reconcile.slips import class_slips, numeric_slips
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
    a: Floats, b: Floats, names: Any, tolerance: float, threshold: float | None
) -> Differences:
    """With a column per class; a row is as far off as its furthest column."""
    gaps = np.where(np.isnan(a) & np.isnan(b), 0.0, np.abs(b - a))
    gaps[np.isnan(gaps)] = np.inf
    column, rows = gaps.argmax(axis=1), np.arange(len(a))
    size, complete = gaps[rows, column], ~np.isnan((a + b).sum(axis=1))
    # The slack lets 0.31 and 0.30 agree to 0.01, which their doubles miss by a hair.
    differs = size > tolerance * (1 + 1e-9)
    summary: dict[str, float] = {"rows_differing": int(differs.sum())}
    for name, reduce in (("largest", np.max), ("median", np.median), ("mean", np.mean)):
        summary[f"{name}_difference"] = float(reduce(size[complete])) if complete.any() else np.nan
    table = pd.DataFrame({"id": names, "a": a[rows, column], "b": b[rows, column]})
    table["difference"] = table["b"] - table["a"]
    if a.shape[1] > 1 or threshold is not None:
        first, second = (_classes(side, threshold) for side in (a, b))
        table["changes_class"] = (first != second) & complete
        summary["rows_changing_class"] = int(table["changes_class"].sum())
    worst = np.argsort(-size, kind="stable")[: min(LISTED, np.count_nonzero(size))]
    shown = np.union1d(np.random.default_rng(0).choice(len(a), min(len(a), POINTS), False), worst)
    findings = _one_sided(np.isinf(size))
    if differs[complete].any():
        with np.errstate(all="ignore"):
            findings += numeric_slips(a[complete], b[complete], tolerance, threshold is not None)
    worst_rows = table.iloc[worst].reset_index(drop=True)
    return Differences(summary, worst_rows, findings, complete, table.iloc[shown].dropna())


def _classes(values: Floats, threshold: float | None) -> Any:
    return values.argmax(axis=1) if values.shape[1] > 1 else values[:, 0] >= present(threshold)


def of_classes(a: Any, b: Any, names: Any) -> Differences:
    """Labels as text, with "" for a missing one."""
    known = list(pd.unique(a))
    find = Finder(known)
    codes, distinct = pd.factorize(b)
    spelled = [text if (place := find(text)) is None else known[place] for text in distinct]
    b = np.array(spelled, dtype=object)[codes]
    differs, complete = a != b, (a != "") & (b != "")
    count = int(differs.sum())
    table = pd.DataFrame({"id": names, "a": a, "b": b})[differs][:LISTED].reset_index(drop=True)
    findings = _one_sided(differs & ~complete)
    if differs[complete].any():
        findings += class_slips(a[complete], b[complete])
    summary: dict[str, float] = {"rows_differing": count, "rows_changing_class": count}
    return Differences(summary, table, findings, complete)


def _one_sided(flags: Flags) -> list[Finding]:
    message = f"A prediction is missing on one side only in {counted(int(flags.sum()), 'row')}."
    return [Finding("missing_on_one_side", message)] if flags.any() else []
