"""Finds where a grade has lost every row, so that a count of failing grades would lack it."""

import numpy as np
import pandas as pd

from rbridge_metrics._core.arrays import Flags
from rbridge_metrics._data.roster import GivenRows, Listing
from rbridge_metrics._data.splits import HELD_OUT, Place


def places_that_lost_a_grade(rows: GivenRows, listing: Listing) -> frozenset[Place]:
    """Return each split and group in which some grade has rows as given, but none to evaluate."""
    columns = [model.grade for model in rows.columns.models.values() if model.grade is not None]
    if not columns or rows.is_usable.all():
        return frozenset()
    is_pending = rows.pending(listing)
    is_due = np.ones(len(rows), dtype=np.bool_) if is_pending is None else ~is_pending

    splits: dict[str | None, Flags] = {None: is_due}
    if rows.split is not None:
        splits |= {label: is_due & rows.split.is_in([label]) for label in listing.splits.labels}
        if listing.splits.pooled:
            splits[HELD_OUT] = is_due & rows.split.is_in(listing.splits.pooled)

    places: set[Place] = set()
    for column in columns:
        grades = column.factorized[0]
        for split, in_split in splits.items():
            is_usable = pd.Series(rows.is_usable[in_split])
            if not is_usable.groupby(grades[in_split]).any().all():
                places.add((split, None))
            for key in rows.groups.values():
                is_left = is_usable.groupby([key.codes[in_split], grades[in_split]]).any()
                places |= {(split, key.labels[code]) for code, _ in is_left.index[~is_left]}
    return frozenset(places)
