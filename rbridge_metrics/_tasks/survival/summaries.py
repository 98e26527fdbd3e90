"""Shares of rows at the horizon, with intervals that allow for the estimated censoring."""

from dataclasses import dataclass, replace

import numpy as np

from rbridge_metrics._core.arrays import Bounds, Codes, Floats, dot, ratio, sum_by
from rbridge_metrics._core.closed_forms import exact_binomial
from rbridge_metrics._core.counts import Counts
from rbridge_metrics._core.influence import standard_errors
from rbridge_metrics._core.measure import Influence
from rbridge_metrics._core.summary import HORIZON, Need, Rows, Summaries, once_for_rows, summary
from rbridge_metrics._tasks.base import Sample
from rbridge_metrics._tasks.binary.task import Binary
from rbridge_metrics._tasks.survival.censoring import CoxFit, FollowUp, Lineup, Pairs, Timeline

CENSORED, EVENT = 0, 1  # the truth's first codes; any others are competing events
BY_THE_HORIZON = Binary(("no event", "event"), 1)
TIMES = Need(lambda model: model.time is not None, "a {time}")

SOLE_EVENT = Need(
    lambda model: model.is_probability and len(model.statuses) == 2,
    "a {horizon}, a {score} from 0 to 1, and no competing events",
)
SHARE_METHOD = "exact binomial on the effective size"
AT_THRESHOLD = Need(lambda model: model.threshold is not None, "a {horizon} and a {threshold}")
AT_A_THRESHOLD = ("sensitivity", "specificity", "precision", "npv")


@once_for_rows
def timeline(rows: Rows) -> Timeline:
    return Timeline.of(rows.time, rows.truth == EVENT, rows.truth == CENSORED)


@summary(TIMES)
def follow_up(of: Summaries) -> FollowUp:
    weights = np.broadcast_to(1.0, len(of.rows.truth)) if of.weights is None else of.weights
    return FollowUp(timeline(of.rows), weights)


def has_competing(rows: Rows) -> bool:
    return bool((rows.truth > EVENT).any())


@once_for_rows
def _lineup(rows: Rows) -> Lineup:
    """A row leaves at its own time, whatever its status."""
    return Lineup.of(timeline(rows), rows.score, rows.horizon)


@once_for_rows
def _lineup_with_controls(rows: Rows) -> Lineup:
    """A row with a competing event will never have the event, so it outlasts every case."""
    line = timeline(rows)
    step = np.where(rows.truth > EVENT, len(line.times) - 1, line.step)
    return Lineup.of(replace(line, step=step), rows.score, rows.horizon)


@once_for_rows
def _lineup_backwards(rows: Rows) -> Lineup:
    """With time turned round, a case is paired with the rows that left strictly before it."""
    line = timeline(rows)
    is_case = line.is_case(rows.horizon)
    turned = Timeline.of(-1.0 * line.step - ~is_case, is_case, ~is_case)
    return Lineup.of(turned, rows.score, np.inf)


def _pairs(of: Summaries, lineup: Lineup) -> Pairs:
    weights = of[follow_up].weights
    return Pairs.of(lineup, weights if of.weights is None else weights[..., lineup.rows])


@summary(TIMES)
def cause_specific_pairs(of: Summaries) -> Pairs:
    return _pairs(of, _lineup(of.rows))


@summary(TIMES)
def equal_pairs(of: Summaries) -> Pairs:
    if has_competing(of.rows):
        return _pairs(of, _lineup_with_controls(of.rows))
    return of[cause_specific_pairs]


@summary(TIMES)
def inflated_pairs(of: Summaries) -> Pairs:
    """A pair is seen only if both its rows escape censoring, so it stands for 1 / G² of them.

    An earlier competing event had to escape it only until its own time (Wolbers and others, 2014).
    """
    pairs, uncensored = of[cause_specific_pairs], of[follow_up].uncensored
    inflation = np.nan_to_num(ratio(1, uncensored))[..., timeline(of.rows).step]
    own = inflation[..., pairs.lineup.rows]
    pairs = replace(pairs, emphasis=own**2 * pairs.emphasis)
    if not has_competing(of.rows):
        return pairs
    lineup = _lineup_backwards(of.rows)
    weights, own = of[follow_up].weights[..., lineup.rows], inflation[..., lineup.rows]
    earlier = Pairs.of(lineup, weights, own * (of.rows.truth[lineup.rows] > EVENT))
    return replace(pairs, more=replace(earlier, emphasis=own * earlier.emphasis))


@dataclass(frozen=True)
class AtHorizon:
    """`binary` summarises the `known` rows, weighted to stand for the censored ones too."""

    rows: Rows
    follow_up: FollowUp
    known: Codes
    binary: Summaries


@once_for_rows
def _known(rows: Rows) -> tuple[Codes, Rows]:
    line, horizon = timeline(rows), rows.horizon
    # If none is known, one row without weight makes every figure undefined.
    known = np.flatnonzero(line.is_known(horizon)).astype(np.int32)
    known = known if len(known) else np.zeros(1, dtype=np.int32)
    score, threshold = rows.score[known], rows.model.threshold
    predicted = None if threshold is None else (score >= threshold).view(np.int8)
    model = replace(rows.model, grade=None, time=None, observations=None)
    # The chosen thresholds have a table of their own here.
    model = replace(model, score=score, predicted=predicted, thresholds=())
    return known, Rows(BY_THE_HORIZON, line.is_case(horizon)[known].view(np.int8), model)


@summary(HORIZON)
def at_horizon(of: Summaries) -> AtHorizon:
    known, rows = _known(of.rows)
    weights: Floats = of[follow_up].weights * of[follow_up].inflation(of.rows.horizon)
    design = _as_binary(of.design, of) if isinstance(of.design, Sample) else None
    return AtHorizon(of.rows, of[follow_up], known, Summaries(rows, weights[..., known], design))


def _as_binary(sample: Sample, of: Summaries) -> Sample:
    """The known rows as a binary task would have them, with the inflation as sampling weights."""
    known, rows = _known(of.rows)
    some = replace(sample, models={}).take(known)
    inflation = of[follow_up].inflation(of.rows.horizon)[known]
    weights = inflation if some.weights is None else inflation * some.weights
    models = dict.fromkeys(sample.models, rows.model)
    return replace(some, task=BY_THE_HORIZON, truth=rows.truth, models=models, weights=weights)


def with_censoring(at: AtHorizon, of_known: Floats, as_in_score: bool = False) -> Influence:
    """From a figure's influence among the known rows, under their weights, to that among all."""
    direct = np.zeros(len(at.rows.truth))
    direct[at.known] = of_known
    direct *= at.follow_up.inflation(at.rows.horizon)
    return Influence(at.follow_up.influence(direct, at.rows.horizon, as_in_score)[None])


def cases(at: AtHorizon) -> Floats:
    return at.follow_up.timeline.is_case(at.rows.horizon).astype(np.float64)


def each_row(at: AtHorizon, threshold: float) -> Counts:
    """A table for each row. Of that, a proportion is 1 for a hit, 0 for a miss and else NaN."""
    case, called = cases(at), at.rows.score >= threshold
    return Counts(case * called, (1 - case) * called, case * ~called, (1 - case) * ~called)


def share_with_limits(
    at: AtHorizon, is_hit: Floats, level: float, sample: Sample | None = None
) -> tuple[float, Bounds]:
    """With Korn and Graubard's interval: the binomial one of as many rows as would be as precise.

    Without the `sample`, the rows are independent and their weights are counts.
    """
    rows, horizon, is_trial = at.follow_up, at.rows.horizon, ~np.isnan(is_hit)
    weights = rows.weights * rows.inflation(horizon) * is_trial
    if not (whole := weights.sum()):
        return np.nan, (np.asarray(np.nan), np.asarray(np.nan))
    found, rest = (float(weights.sum(where=is_hit == each) / whole) for each in (1, 0))
    if found > 0 and rest > 0:
        spread, influence = (
            found * rest,
            rows.influence(np.nan_to_num(is_hit - found) * rows.inflation(horizon), horizon),
        )
    else:  # nothing varies, so the weights alone say how many rows these are worth
        spread, influence = 1.0, rows.inflation(horizon) * is_trial
    size = ratio(spread * whole**2, _variance(rows.weights, influence, sample))
    size = np.where(size <= 1e20, size, 1.0)  # no subject differs from another, as when it is alone
    return found, exact_binomial(size * found / (found + rest), size, level)


def _variance(weights: Floats, influence: Floats, sample: Sample | None) -> Floats:
    if sample is not None and sample.subjects is not None:
        totals = sum_by(sample.subjects, weights * influence, int(sample.subjects.max()) + 1)
        return dot(totals, totals)
    sampled = 1.0 if sample is None or sample.weights is None else sample.weights
    return dot(weights * sampled, influence**2)


def _log_hazards(rows: Rows) -> tuple[Codes, Floats, Timeline]:
    """The rows whose risk is neither 0 nor 1, its complementary log-log, and their follow-up."""
    kept = np.flatnonzero((rows.score > 0) & (rows.score < 1))
    kept = kept[np.argsort(timeline(rows).step[kept])].astype(np.int32)  # by time, for speed
    x, is_case = np.log(-np.log1p(-rows.score[kept])), timeline(rows).is_case(rows.horizon)[kept]
    line = Timeline.of(np.minimum(rows.time[kept], rows.horizon), is_case, ~is_case)
    return kept, x - x[:1].sum(), line


@summary(SOLE_EVENT)
def cox_fit(of: Summaries) -> tuple[float, float]:
    """The slope and its standard error, which with weights or subjects is the robust one."""
    kept, x, line = _log_hazards(of.rows)
    weights, repeats = of[follow_up].weights[kept], of.rows.model.observations
    fit = CoxFit.of(FollowUp(line, weights), x, weights if repeats is None else repeats[kept])
    if fit is None or of.design is None or of.design.is_independent:
        return (np.nan, np.nan) if fit is None else (fit.slope, fit.information**-0.5)
    moves = np.zeros((1, len(of.rows.truth)))
    moves[0, kept] = fit.residuals() / fit.information
    return fit.slope, standard_errors(Influence(moves), of.design, is_corrected=False)[0]
