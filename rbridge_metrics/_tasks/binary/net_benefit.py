"""Net benefit: what acting on the risks at a threshold is worth (Vickers and Elkin 2006).

To act at a risk of t is to say that one true positive is worth (1 − t) / t false ones.
"""

from typing import NamedTuple

import numpy as np

from rbridge_metrics._core.arrays import Codes, Floats, ratio
from rbridge_metrics._core.counts import Confusion, Counts
from rbridge_metrics._core.measure import ANY, UP_TO_ONE, DeltaMethod, InR, measure
from rbridge_metrics._core.predictions import Rows
from rbridge_metrics._core.summary import Summaries, summary
from rbridge_metrics._tasks.binary.at_threshold import at_prevalence
from rbridge_metrics._tasks.binary.outputs import PREVALENCE, THRESHOLD, score_of, threshold_of
from rbridge_metrics._tasks.classes.outputs import PROBABILITIES
from rbridge_metrics._tasks.classes.table_influence import FunctionOfTable


def benefit(counts: Counts, threshold: float | Floats) -> Floats:
    """Return the true positives per row, less the false ones times the threshold's odds."""
    return ratio(counts.tp - counts.fp * ratio(threshold, 1 - threshold), counts.n)


class Decision(NamedTuple):
    """What acting on scores at or above the threshold gives, whatever classes were predicted."""

    table: Confusion
    counts: Counts
    threshold: float


def _calls(rows: Rows) -> Codes:
    """Return each row's class when those at or above the threshold are called positive."""
    is_called_positive = score_of(rows) >= threshold_of(rows)
    is_second_class = is_called_positive == bool(rows.task.positive)
    return np.asarray(is_second_class).view(np.int8)


@summary(PROBABILITIES, by_engine="counts", of_event=True)
def decision(summaries: Summaries) -> Decision:
    """Return the table of the risks at the threshold."""
    rows = summaries.rows
    table = Confusion.of(rows.truth, _calls(rows), 2, summaries.weights)
    counts = table.counts.map(lambda cell: cell[..., rows.task.positive])
    return Decision(table, counts, threshold_of(rows))


def _delta_method(r_counts: str, r_divisor: str = "n") -> DeltaMethod:
    """Declare the delta method of a net benefit, from the R code of its table and its divisor."""
    in_r = f"with({r_counts}, (tp - fp * threshold / (1 - threshold)) / {r_divisor})"
    return _ACTED_ON.delta(f"of_table({in_r}, acted_on())")


_ACTED_ON = FunctionOfTable(
    cells=lambda summaries: summaries[decision].table.table().ravel(),
    calls=_calls,
    r_draws="uniform_of_calls",
)


@measure(
    title="Net benefit",
    family="probability",
    summary=decision,
    parameter=THRESHOLD,
    formula="(TP − FP × t / (1 − t)) / all {rows}, at {threshold} t",
    meaning="True positives per {row}, less false positives times the odds of the {threshold}.",
    range=UP_TO_ONE,
    better="higher",
    undefined="the threshold is 1",
    r=InR(None, "net_benefit(threshold)"),
    delta=_delta_method("tally(positive)"),
)
def net_benefit(decided: Decision, threshold: float) -> Floats:
    return benefit(decided.counts, threshold)


@measure(
    title="Standardised net benefit",
    also_called=("standardized net benefit", "snb"),
    family="probability",
    summary=decision,
    parameter=THRESHOLD,
    formula="net benefit / prevalence",
    meaning="The net benefit as a share of that of a perfect model.",
    range=UP_TO_ONE,
    better="higher",
    undefined="the threshold is 1, or there is no event",
    default=False,
    r=InR(None, "net_benefit(threshold) / weighted.mean(event, w)"),
    delta=_delta_method("tally(positive)", "(tp + fn)"),
    tested_as=net_benefit,
)
def standardised_net_benefit(decided: Decision, threshold: float) -> Floats:
    return ratio(benefit(decided.counts, threshold) * decided.counts.n, decided.counts.positives)


_R_GAIN = "with(tally(positive), (tn * threshold / (1 - threshold) - fn) / n)"


@measure(
    title="Gain over treating all",
    family="probability",
    summary=decision,
    parameter=THRESHOLD,
    formula="(TN × t / (1 − t) − FN) / all {rows}, at {threshold} t",
    meaning="The net benefit of the model minus that of calling every {row} positive.",
    range=ANY,
    better="higher",
    undefined="the threshold is 1",
    default=False,
    r=InR(None, "net_benefit(threshold) - (weighted.mean(event, w) - threshold) / (1 - threshold)"),
    delta=_ACTED_ON.delta(f"of_table({_R_GAIN}, acted_on())"),
    tested_as=net_benefit,
)
def net_benefit_gain(decided: Decision, threshold: float) -> Floats:
    # The two strategies differ only in the rows that the model calls negative.
    counts = decided.counts
    return ratio(counts.tn * ratio(threshold, 1 - threshold) - counts.fn, counts.n)


@measure(
    title="Net benefit at stated prevalence",
    family="probability",
    summary=decision,
    parameter=PREVALENCE,
    formula="sens × prev − (1 − spec) × (1 − prev) × t / (1 − t), at {threshold} t",
    meaning="The net benefit where the {event} has the stated prevalence, as when cases and "
    "controls were sampled apart.",
    range=UP_TO_ONE,
    better="higher",
    undefined="the threshold is 1, or only one class is observed",
    r=InR(None, "benefit_at_prevalence(threshold)"),
    delta=_delta_method("at_prevalence(tally(positive))", "1"),
)
def net_benefit_at_prevalence(decided: Decision, stated: float) -> Floats:
    return benefit(at_prevalence(decided.counts, stated), decided.threshold)
