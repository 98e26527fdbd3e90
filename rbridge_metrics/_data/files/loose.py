"""Columns of worksheets and JSON Lines, where each cell has a type of its own."""

from collections.abc import Sequence
from datetime import datetime, time

import numpy as np
import pyarrow as pa

from rbridge_metrics._data.files.records import Cells


def as_text(value: object) -> str:
    """A cell as a spreadsheet shows it, with every digit."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return str(value)


def mixed_cells(values: Sequence[object]) -> Cells:
    """All cells as text, and beside it the numbers, which no decimal mark can change."""
    text = pa.array([as_text(value) for value in values], pa.string())
    stored = np.array([value if type(value) is float else np.nan for value in values], np.float64)
    return Cells(text, None if np.isnan(stored).all() else stored)
