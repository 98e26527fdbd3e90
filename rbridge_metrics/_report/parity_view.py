"""The parity table, condensed to a line per measure."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from rbridge_metrics._results.parity import KNOWN_DIFFERENCE, MISMATCH, NO_COUNTERPART
from rbridge_metrics._results.setup import Setup
from rbridge_metrics._results.tables import records
from rbridge_metrics._tasks import REGISTRY

_TITLES = {
    "caret": "caret drop-in",
    "rocr": "ROCR drop-in",
    "confusion": "Confusion matrix",
    "calibration": "Calibration curve",
}


@dataclass(frozen=True)
class ParityLine:
    title: str
    example: Any
    checks: int
    known: int
    reasons: list[str]


def title_of(measure: str) -> str:
    if measure in REGISTRY:
        return REGISTRY[measure].title
    return _TITLES.get(measure, measure.replace("_", " ").capitalize())


def parity_lines(table: pd.DataFrame, setup: Setup) -> Iterator[ParityLine]:
    """Each line shows a mismatch if there is one, and else the most prominent figure."""
    asked = table[table["status"] != NO_COUNTERPART]
    obscurity = (
        8 * ~asked["part"].isin(["estimate", "table", "drop_in"])
        + 4 * (asked["group"].notna() | (asked["scope"] != "pooled"))
        + 2 * (asked["split"].fillna("") != (setup.test_split or ""))
        + 1 * (asked["label"].notna() & (asked["label"] != setup.positive))
    )
    for measure, rows in asked.groupby("measure", sort=False):
        prominence = obscurity[rows.index] + 16 * (rows["status"] != MISMATCH)
        example = records(rows.iloc[[int(prominence.argmin())]])[0]
        known = rows["note"][rows["status"] == KNOWN_DIFFERENCE]
        yield ParityLine(
            title_of(str(measure)), example, len(rows), len(known), list(known.unique())
        )
