"""Makes a task's tables of imputed copies into those of one set of subjects.

A table without limits, such as a ROC curve or a decision curve, is made from the rows of all copies
together. At each threshold that is the mean of the copies' curves, which is Rubin's estimate. A
table with limits is made for each copy, and those are combined. `pooling.R` does the same in R.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._core.pooling import by_rubins_rules_on_limits
from rbridge_metrics._core.tables import TEXT, WHOLE, Columns
from rbridge_metrics._tasks.base import HowCombined, TablePart, TableRequest

MakeTables = Callable[[TableRequest], Iterator[TablePart]]


def tables_of(
    make: MakeTables, together: TableRequest, apart: list[TableRequest]
) -> Iterator[TablePart]:
    """Yield the tables that `make` gives, as those of one copy."""
    task = together.sample.task
    if together.copies == 1:
        yield from make(together)
        return

    for name, columns in make(together):
        if name in task.counts_in_tables:
            heading = task.counts_in_tables[name]
            yield name, columns | {heading: np.divide(columns[heading], together.copies)}
        elif name not in task.tables_by_copy:
            yield name, columns

    # A table may come in several parts, such as one for each class.
    of_copies: dict[tuple[str, str | None], list[dict[str, Any]]] = defaultdict(list)
    for request in apart:
        for name, columns in make(request):
            if name in task.tables_by_copy:
                of_copies[name, columns.get("label")].append(columns)
    for (name, _), parts in of_copies.items():
        if len(parts) == together.copies:  # a curve that some copy cannot fit has no mean
            how = task.tables_by_copy[name]
            yield name, _combined(parts, task.tables[name], how, together.level)


def _combined(
    parts: list[dict[str, Any]], types: Columns, how: HowCombined, level: float
) -> dict[str, Any]:
    """Return one table from those of the copies, which all have the same rows.

    What is observed follows Rubin's rules, a p-value is the copies' median, and any other number
    is their mean.
    """

    def of_copies(heading: str) -> Floats:
        return np.array([part[heading] for part in parts], dtype=np.float64)

    columns = dict(parts[0])
    for heading in columns:
        if types[heading] == TEXT:
            continue
        values = of_copies(heading)
        if heading.startswith("p_"):
            columns[heading] = np.median(values, axis=0)
        elif types[heading] == WHOLE:
            columns[heading] = np.round(values.sum(axis=0) / len(parts))
        else:  # the first is taken off, so that a grid which all copies share stays exact
            columns[heading] = values[0] + (values - values[0]).mean(axis=0)

    if "observed" in columns:
        observed = by_rubins_rules_on_limits(
            of_copies("observed"), of_copies("low"), of_copies("high"), how.scale, level
        )
        columns["observed"] = observed.estimate
        columns["low"], columns["high"] = np.clip([observed.low, observed.high], *how.range)
    return columns
