"""The findings on splits that have so few events that their outcomes may not be in yet.

An extract often has 0 for an outcome that is not known, and the rows cannot tell.
"""

from collections.abc import Iterator
from typing import Any

from scipy import special

from rbridge_metrics._core.estimates import distinct, where
from rbridge_metrics._core.strength import FEW_ROWS
from rbridge_metrics._data.roster import NOT_BY_CHANCE
from rbridge_metrics._data.splits import Splits
from rbridge_metrics._findings import Note
from rbridge_metrics._results.evaluation import EvaluationRecord
from rbridge_metrics._results.frames import named_rows

_SHARE_NOT_IN_YET = 0.2  # of the events that the earlier periods' rate would give


def about_missing_events(evaluation: EvaluationRecord) -> Iterator[Note]:
    """Yield the findings on splits without events, and on a latest period with hardly any."""
    splits = evaluation.setup.splits
    if not splits.labels or "sizes" not in evaluation.details:
        return
    sizes = named_rows(evaluation.whole_table("sizes"))
    wholes = [size for size in where(sizes, group=None) if size.split in splits.labels]
    yield from _without_events(wholes, splits)
    yield from _latest_with_few(wholes, splits)


def _rate(sizes: list[Any]) -> float:
    return float(sum(size.events for size in sizes) / sum(size.n for size in sizes))


def _without_events(sizes: list[Any], splits: Splits) -> Iterator[Note]:
    """Yield a finding on splits whose lack of events is no chance."""
    with_events = [size for size in sizes if size.events > 0]
    if not with_events:
        return
    rate = _rate(with_events)
    without = [
        size
        for size in where(sizes, events=0)
        if size.n >= FEW_ROWS and size.split not in splits.pending
        if (1 - rate) ** size.n < NOT_BY_CHANCE
    ]
    if without:
        expected = rate * sum(size.n for size in without)
        yield Note("no_events_in_split", splits=distinct(without, "split"), expected=expected)


def _latest_with_few(sizes: list[Any], splits: Splits) -> Iterator[Note]:
    """Yield a finding if the latest period has a fraction of the earlier periods' rate.

    Development rows have no say, since their events are often oversampled.
    """
    by_split = {
        size.split: size for size in sizes if size.split in splits.held_out and size.events > 0
    }
    latest = by_split.pop(splits.latest, None)
    if latest is None or not by_split:
        return
    expected = latest.n * _rate(list(by_split.values()))
    is_a_fraction = latest.events < _SHARE_NOT_IN_YET * expected
    if is_a_fraction and special.pdtr(latest.events, expected) < NOT_BY_CHANCE:
        yield Note(
            "few_events_in_latest", splits=[latest.split], events=latest.events, expected=expected
        )
