"""Finds the rows that lack a value, and refuses them unless the user said to drop them."""

import math

import numpy as np
import pandas as pd

from rbridge_metrics._core.arrays import Flags
from rbridge_metrics._data.columns import Column
from rbridge_metrics._data.roles import Roles
from rbridge_metrics._data.roster import MAY_BE_BLANK, OUTCOME_COLUMNS
from rbridge_metrics._errors import InputError
from rbridge_metrics._phrases import counted, option, quoted


def complete_rows(
    columns: Roles[Column], missing: str, is_pending: Flags | None = None, copies: int = 1
) -> tuple[Flags | None, dict[str, int]]:
    """Return the rows without gaps, or None for all, and which columns had how many gaps.

    An outcome that is not in yet is no gap, and neither is a blank group or grade. The gaps of
    imputed `copies` are counted as those of one.
    """
    gaps = []
    for argument, column in columns:
        flags = None if argument in MAY_BE_BLANK else column.missing()
        if flags is not None and is_pending is not None and argument in OUTCOME_COLUMNS:
            flags = flags & ~is_pending
        if flags is not None and flags.any():
            gaps.append((column, flags))
    if not gaps:
        return None, {}
    if missing == "raise":
        column, flags = gaps[0]
        message = (
            f"{column} has {counted(int(flags.sum()), 'missing value')} (first at "
            f"{column.where(flags)}). Pass {option('missing', 'drop')} to leave those rows out."
        )
        if _is_a_whole_split(columns, column):
            message += (
                " If they are the last periods, whose outcomes are not in yet, pass "
                f"{option('split_order')}."
            )
        raise InputError(message)
    keep = ~np.logical_or.reduce([flags for _, flags in gaps])
    by_column = {
        str(column.name or column.argument): math.ceil(flags.sum() / copies)
        for column, flags in gaps[:6]
    }
    if not keep.any():
        causes = ", ".join(f"{rows:,} in {quoted(name)}" for name, rows in by_column.items())
        raise InputError(f"Every row has a missing value ({causes}), so none is left to evaluate.")
    return keep, by_column


def _is_a_whole_split(columns: Roles[Column], column: Column) -> bool:
    """Return whether this is the truth, and some split has none of it."""
    if column is not columns.truth or "split" not in columns.keys:
        return False
    is_missing = pd.Series(column.missing())
    return bool(is_missing.groupby(columns.keys["split"].factorized[0]).all().any())
