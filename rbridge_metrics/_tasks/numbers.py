"""What tells amounts from classes."""

import numpy as np

from rbridge_metrics._data.column import Column

GLANCE = 1000  # rows that usually settle the question


def has_fractions(column: Column) -> bool:
    if not column.is_numeric or column.dtype.kind in "iu":
        return False
    values = column.numbers()
    return any(bool((part != np.trunc(part)).any()) for part in (values[:GLANCE], values))
