"""Check the intervals of one model in one cell."""

from collections.abc import Iterator

from rbridge_metrics._core.figures import Figure
from rbridge_metrics._core.measure import Analytic
from rbridge_metrics._data.r_calls import RCalls
from rbridge_metrics._parity.figures import slot_of, why_not_asked
from rbridge_metrics._parity.judging import Claim
from rbridge_metrics._results.parity import RANDOM_DRAWS

DRAWS_NOTE = "A bootstrap depends on its random draws."


def interval_claims(calls: RCalls, figures: list[Figure]) -> Iterator[Claim]:
    for figure in figures:
        measure = calls.sample.task.measures[figure.measure]
        if figure.method is None or why_not_asked(measure, calls):
            continue
        claim = Claim(figure[:8], "interval", [figure.low, figure.high])
        closed = isinstance(measure.interval, Analytic) and figure.method == measure.interval.method
        if not closed or measure.r.interval is None:
            claim.note, claim.reason = DRAWS_NOTE, RANDOM_DRAWS
        elif calls.weighted and "{tally}" not in measure.r.interval:
            claim.note = "R's interval needs the rows, and there are too many."
        else:
            claim.code = calls.figure(measure.r.interval, measure, slot_of(figure, calls.sample))
        yield claim
