"""Harrell's and Uno's C, which differ in the pairs that they compare and how they weigh them."""

from dataclasses import replace
from functools import partial

import numpy as np

from rbridge_metrics._core.arrays import Bounds, Floats, ratio
from rbridge_metrics._core.measure import UNIT, ClosedForm, DeltaMethod, Influence, InR, measure
from rbridge_metrics._core.predictions import Rows, once_for_rows
from rbridge_metrics._core.scales import SCALES, ScaleName, normal_quantiles
from rbridge_metrics._core.summary import Summaries, Summary, summary
from rbridge_metrics._sentences import say
from rbridge_metrics._tasks.binary.outputs import score_of
from rbridge_metrics._tasks.binary.somers import somers_d
from rbridge_metrics._tasks.survival.censoring import Timeline, follow_up, timeline_of
from rbridge_metrics._tasks.survival.horizon import statuses_of_units
from rbridge_metrics._tasks.survival.outputs import EVENT, TIMES, has_competing_events, horizon_of
from rbridge_metrics._tasks.survival.pairs import ComparablePairs, ScoreOrder

_FEWEST_EVENTS = 10

_JACKKNIFE = "infinitesimal jackknife"
_R_USUAL = (
    "with(survival::concordance(survival::Surv(ifelse(truth > 2, max(time), time), truth == 2) ~ "
    "score, reverse = TRUE, ymax = horizon), "
    "concordance + qnorm((1 + c(-1, 1) * level) / 2) * sqrt(var))"
)


@once_for_rows
def _order(rows: Rows) -> ScoreOrder:
    """Return the order in which every row leaves at its own time, whatever its status."""
    return ScoreOrder.of(timeline_of(rows), score_of(rows), horizon_of(rows))


@once_for_rows
def _order_with_competing_as_controls(rows: Rows) -> ScoreOrder:
    """Return the order in which a competing event outlasts every case, as it rules
    the event out.
    """
    timeline = timeline_of(rows)
    step = np.where(rows.truth > EVENT, len(timeline.times) - 1, timeline.step)
    return ScoreOrder.of(replace(timeline, step=step), score_of(rows), horizon_of(rows))


@once_for_rows
def _order_backwards_in_time(rows: Rows) -> ScoreOrder:
    """Return the order in which a case is paired with the rows that left strictly before it."""
    timeline = timeline_of(rows)
    is_case = timeline.is_case(horizon_of(rows))
    # A row that is no case goes one step further back, so that a case at its own time misses it.
    backwards = Timeline.of(-1.0 * timeline.step - ~is_case, is_case, ~is_case)
    return ScoreOrder.of(backwards, score_of(rows), np.inf)


def _pairs(summaries: Summaries, order: ScoreOrder) -> ComparablePairs:
    weights = summaries[follow_up].weights
    if summaries.weights is not None:  # or else they are all 1, in any order
        weights = weights[..., order.rows]
    return ComparablePairs.of(order, weights)


@summary(TIMES)
def cause_specific_pairs(summaries: Summaries) -> ComparablePairs:
    """Return the pairs in which a competing event counts as censoring."""
    return _pairs(summaries, _order(summaries.rows))


@summary(TIMES)
def equal_pairs(summaries: Summaries) -> ComparablePairs:
    """Return the pairs of Harrell's C, in which a competing event is a control to the end."""
    if has_competing_events(summaries.rows):
        return _pairs(summaries, _order_with_competing_as_controls(summaries.rows))
    return summaries[cause_specific_pairs]


@summary(TIMES)
def ipcw_pairs(summaries: Summaries) -> ComparablePairs:
    """Return the pairs of Uno's C, each weighted by the inverse of its chance of being seen.

    Both rows must escape censoring until the case's time T, so the pair stands for 1 / G(T)²
    pairs (Uno and others 2011). A control with a competing event at an earlier time S had to
    escape it only until then, so that pair stands for 1 / (G(T) G(S)) (Wolbers and others 2014).
    """
    rows, followed = summaries.rows, summaries[follow_up]
    inverse_of_g = np.nan_to_num(ratio(1, followed.uncensored))[..., timeline_of(rows).step]
    pairs = summaries[cause_specific_pairs]
    pairs = replace(pairs, as_case=inverse_of_g[..., pairs.order.rows] ** 2 * pairs.as_case)
    if not has_competing_events(rows):
        return pairs

    order = _order_backwards_in_time(rows)
    inverse_of_g = inverse_of_g[..., order.rows]
    has_competed = rows.truth[order.rows] > EVENT
    with_earlier = ComparablePairs.of(
        order, followed.weights[..., order.rows], as_control=inverse_of_g * has_competed
    )
    with_earlier = replace(with_earlier, as_case=inverse_of_g * with_earlier.as_case)
    return replace(pairs, more=with_earlier)


def _varies(pairs: ComparablePairs) -> bool:
    """Return whether the standard error is more than rounding, as it is not for a perfect order."""
    return pairs.error(pairs.influence) > 1e-12


def _few_events(summaries: Summaries) -> str:
    """Return a caution if the jackknife has too few events to see how much they vary."""
    statuses, _ = statuses_of_units(summaries)
    has_few = statuses.events < _FEWEST_EVENTS
    return say("caution.few_of_a_class", are_events=True, are_dependent=False) if has_few else ""


def _jackknife_interval(scale: ScaleName, pairs: ComparablePairs, level: float) -> Bounds:
    """Return Wald's interval on a scale, with the standard error of `survival::concordance`."""
    error = pairs.error(pairs.influence)
    low, high = SCALES[scale].limits(pairs.concordance, error, normal_quantiles(level))
    return np.maximum(low, 0.0), np.minimum(high, 1.0)


def _concordance(
    *,
    title: str,
    formula: str,
    meaning: str,
    pairs: Summary[ComparablePairs],
    r: str,
    usual_r: str = "",
    aliases: tuple[str, ...] = (),
    also_called: tuple[str, ...] = (),
    default: bool = True,
) -> measure:
    """Declare the concordance of some pairs. `r` gives it in R, with its influence."""
    wald = ClosedForm(
        _JACKKNIFE,
        partial(_jackknife_interval, "identity"),
        r=f"wald({r}, ends = 0:1)",
        holds=_varies,
        short_name="wald",
        source="survival",
        usual_r=usual_r,
    )
    on_the_logit = ClosedForm(
        f"{_JACKKNIFE}, logit",
        partial(_jackknife_interval, "logit"),
        r=f'wald({r}, "logit")',
        holds=_varies,
        otherwise=wald,
        is_for_small_samples=True,
        short_name="logit",
        source="survival",
    )
    return measure(
        title=title,
        aliases=aliases,
        also_called=also_called,
        family="ranking",
        summary=pairs,
        formula=formula,
        meaning=meaning,
        range=UNIT,
        better="higher",
        beats="discriminates better",
        by_chance=0.5,
        undefined="no row has the event while another is still followed",
        default=default,
        interval=on_the_logit,
        interval_warning=_few_events,
        delta=DeltaMethod(
            lambda _, summaries: Influence(summaries[pairs].influence[None]),
            r,
            source="survival",
            is_corrected=False,
            method=_JACKKNIFE,
        ),
        r=InR(None, f"{r}$estimate", source="survival", most_replicates=500),
    )


@_concordance(
    title="Harrell's C",
    aliases=("concordance",),
    also_called=(
        "concordance",
        "concordance index",
        "concordance_survival",
        "Harrell's C",
        "c statistic",
    ),
    formula="P(the {row} with the earlier event scores higher), ties counting half, over the pairs "
    "whose order is seen by the horizon; any competing events count as never having the event",
    meaning="The chance that the {row} with the earlier event has the higher {predicted risk}; "
    "0.5 is chance and 1 perfect.",
    pairs=equal_pairs,
    r="concordance_of(with_controls())",
    usual_r=_R_USUAL,
)
def c_index(pairs: ComparablePairs) -> Floats:
    return pairs.concordance


@_concordance(
    title="Uno's C",
    also_called=("Uno's C",),
    formula="Harrell's C with each pair weighted by 1 / G², where G is the chance of being "
    "uncensored just before its event; if the control had a competing event earlier, one G is "
    "taken at that time",
    meaning="What Harrell's C would be if no {row} were censored.",
    pairs=ipcw_pairs,
    r="uno_c()",
)
def c_index_uno(pairs: ComparablePairs) -> Floats:
    return pairs.concordance


@_concordance(
    title="Cause-specific C",
    formula="Harrell's C with competing events counted as censoring",
    meaning="How well the scores order the hazard of the event among the {rows} still at risk.",
    pairs=cause_specific_pairs,
    r="concordance_of(outcome())",
    default=False,
)
def c_index_cause_specific(pairs: ComparablePairs) -> Floats:
    return pairs.concordance


dxy = somers_d(
    c_index,
    name="dxy",
    title="Somers' Dxy",
    also_called=("Somers' D",),
    formula="2 × Harrell's C − 1",
    meaning="The concordance as rms reports it; 0 is chance and 1 a perfect order.",
)
