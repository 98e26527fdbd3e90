"""The figures that are compared across splits and groups."""

from collections import defaultdict

import numpy as np

from rbridge_metrics._core.figures import Figure, where
from rbridge_metrics._results.setup import Setup


def compared_across(figures: list[Figure], setup: Setup) -> list[Figure]:
    """The main figures of the measures that a report shows for each split and group."""
    names = {setup.lead_measure, *setup.shown["headlines"], *setup.shown.get("groups", ())}
    return [
        row
        for row in figures
        if row.measure in names and row.scope == "pooled" and row.is_main(setup.positive)
        if not row.about.is_p_value
    ]


def groups_compared(figures: list[Figure], setup: Setup) -> dict[tuple[str, ...], list[Figure]]:
    """By model, column and measure: the groups that have an interval to be compared by."""
    column = {label: name for name, labels in setup.groups.items() for label in labels}
    found: dict[tuple[str, ...], list[Figure]] = defaultdict(list)
    for row in where(compared_across(figures, setup), split=setup.splits.main):
        if row.group is not None and 0 < row.high - row.low < np.inf and not row.caution:
            found[row.model, column[row.group], row.measure].append(row)
    return {key: rows for key, rows in found.items() if len(rows) > 1}
