"""Figures under keys that a logger such as MLflow accepts."""

import math
import re
from collections.abc import Iterable

from rbridge_metrics._core.figures import Figure
from rbridge_metrics._results.overview import all_rows
from rbridge_metrics._results.setup import Setup

_LONGEST = 80  # of a name; a key has two, and MLflow allows it 250 characters


def flattened(figures: list[Figure], setup: Setup) -> dict[str, float]:
    models, classes, flat = safe_names(setup.models), safe_names(setup.levels), {}
    for row in all_rows(figures, setup):
        key = f"{models[row.model]}/{row.measure}" if len(models) > 1 else row.measure
        if row.average or row.label not in (None, setup.positive):
            key += f".{row.average}" if row.label is None else f".class_{classes[row.label]}"
        flat[key] = row.estimate
        if not math.isnan(row.low):
            flat |= {f"{key}.low": row.low, f"{key}.high": row.high}
    return flat


def safe_names(names: Iterable[str]) -> dict[str, str]:
    """Letters, digits, `_` and `-`, with a number where two names would be alike."""
    safe: dict[str, str] = {}
    taken = set()
    for name in names:
        text = stem = re.sub(r"[^\w-]", "_", name)[:_LONGEST]
        count = 1
        while text in taken:
            text = f"{stem}_{(count := count + 1)}"
        taken.add(text)
        safe[name] = text
    return safe
