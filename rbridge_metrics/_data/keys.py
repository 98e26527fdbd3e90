"""The columns that part the rows, as codes whose labels are in the order in which tables list them.

No figure depends on this order. What does depend on an order of time is in `splits.py`.
"""

from functools import reduce

import numpy as np
from dateutil.parser import parserinfo

from rbridge_metrics._data.coding import Coded, code_key, declared_order, is_ordered_factor
from rbridge_metrics._data.columns import Column
from rbridge_metrics._data.labels import BLANK, is_number, naturally
from rbridge_metrics._data.order import by_date
from rbridge_metrics._data.roles import Roles
from rbridge_metrics._errors import InputError
from rbridge_metrics._phrases import option

MOST_TABLES = 10_000  # models x splits x groups x folds
_MONTHS = parserinfo()  # in English alone, since it is asked about the labels of every group


def code_splits(column: Column) -> Coded:
    """Return the splits in the order of a factor, or else of the numbers in their labels."""
    return _sorted_naturally(column)


def code_groups(columns: Roles[Column]) -> dict[str, Coded]:
    """Return the groups of each `by` column. Of several columns, they are labelled like `sex=F`."""
    if "by" in columns.keys:
        return {columns.keys["by"].name or "group": _groups_of(columns.keys["by"])}
    groups = {}
    for column in columns.several.get("by", ()):
        coded = _groups_of(column)
        labels = tuple(f"{column.name}={label}" for label in coded.labels)
        groups[str(column.name)] = Coded(coded.codes, labels)
    return groups


def code_folds(columns: Roles[Column]) -> Coded | None:
    """Return the folds. Those of several columns are crossed."""
    given = [columns.keys["fold"]] if "fold" in columns.keys else columns.several.get("fold")
    return reduce(_crossed, map(_sorted_naturally, given)) if given else None


def _sorted_naturally(column: Column) -> Coded:
    coded = code_key(column, MOST_TABLES)
    named = [label for label in coded.labels if label != BLANK]
    if declared_order(column) or all(map(is_number, named)):
        return coded
    return coded.in_order_of(naturally(named))


def _groups_of(column: Column) -> Coded:
    """Return one column's groups. Dates and months are listed in the order of time."""
    coded = _sorted_naturally(column)
    named = [label for label in coded.labels if label != BLANK]
    if is_ordered_factor(column) or all(map(is_number, named)):
        return coded
    if dated := by_date({label: label for label in named}):
        return coded.in_order_of(dated)
    months = {label: _MONTHS.month(label) or 0 for label in named}
    if all(months.values()) and not declared_order(column):
        return coded.in_order_of(sorted(named, key=months.__getitem__))
    return coded


def _crossed(outer: Coded, inner: Coded) -> Coded:
    """Return a fold for each pair of labels that occurs, such as a repeat and a fold."""
    pairs, codes = np.unique(
        outer.codes.astype(np.intp) * len(inner.labels) + inner.codes, return_inverse=True
    )
    if len(pairs) > MOST_TABLES:
        raise InputError(
            f"The columns of {option('fold')} make {len(pairs):,} folds, and the limit is "
            f"{MOST_TABLES:,}. Is one of them an id?"
        )
    both = zip(*np.divmod(pairs, len(inner.labels)), strict=True)
    return Coded(codes, tuple(f"{outer.labels[i]} / {inner.labels[j]}" for i, j in both))
