"""Check the intervals of one model in one cell."""

from collections.abc import Iterator

import numpy as np

from rbridge_metrics._core.figures import Figure, slots
from rbridge_metrics._data.r_calls import RCalls
from rbridge_metrics._intervals.bootstrap import Wanted, is_resampled
from rbridge_metrics._parity.figures import slot_of, why_not_asked
from rbridge_metrics._parity.judging import Claim
from rbridge_metrics._parity.replicates import NOT_REDRAWN, Redraw
from rbridge_metrics._results.parity import RANDOM_DRAWS

_TAKE_WEIGHTS = (
    "{tally}",
    "steps(",
    "logistic(",
    "curve_gaps(",
    "sum(w",
    "psi_",
)  # R code that reads `w`
_LIMITS = "bootstrap_limits(replicates, estimate, centre, range, units, means)"


def interval_claims(calls: RCalls, figures: list[Figure], redraw: Redraw | None) -> Iterator[Claim]:
    task, resampled = calls.sample.task, {}
    for figure in figures:
        measure = task.measures[figure.measure]
        if figure.method is None or why_not_asked(measure, calls):
            continue
        claim = Claim(figure[:8], "interval", [figure.low, figure.high])
        slot = slot_of(figure, calls.sample)
        if not is_resampled(figure.method):
            (code,) = (form.r for form in measure.closed_forms if form.method == figure.method)
            if calls.weighted and not any(each in code for each in _TAKE_WEIGHTS):
                claim.note = "R's interval needs the rows, and there are too many."
            else:
                claim.code = calls.figure(code, measure, slot)
        elif redraw is None:
            claim.note, claim.reason = NOT_REDRAWN, RANDOM_DRAWS
        else:
            wanted = Wanted(calls.name, measure, slots(measure, task).index(slot))
            resampled[wanted] = claim, figure.estimate
            continue
        yield claim
    if redraw is not None:
        redraw.recompute(resampled)
        yield from (_limits(redraw, wanted, *each) for wanted, each in resampled.items())


def _limits(redraw: Redraw, figure: Wanted, claim: Claim, estimate: float) -> Claim:
    bootstrap = redraw.bootstrap
    (drawn,) = bootstrap.of([figure])
    claim.code = f"c(range[1], {_LIMITS}[2])" if figure.measure.is_inflated else _LIMITS
    claim.scale = redraw.scale(figure)
    claim.variables = {
        "replicates": drawn.values,
        "estimate": estimate,
        "centre": drawn.centre,
        "range": np.array(figure.measure.range),
        "units": bootstrap.interval_units,
        "means": bootstrap.means(figure),
    }
    return redraw.settled(claim, figure)
