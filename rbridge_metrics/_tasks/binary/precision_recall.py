"""The two areas under the precision-recall curve: in steps, and interpolated.

Each is a sum over the steps of the ranking, divided by the weight of the positives. A step's
part of that sum depends on the positives and negatives above it (`tp`, `fp`) and at it
(`gained`, `lost`).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rbridge_metrics._core.arrays import Bounds, Floats, blocks, dot, ratio, trapezoid
from rbridge_metrics._core.closed_forms import exact_binomial
from rbridge_metrics._core.measure import UNIT, ClosedForm, DeltaMethod, InR, measure
from rbridge_metrics._core.ranking import Ranking
from rbridge_metrics._core.summary import Summaries, once_for_summary
from rbridge_metrics._tasks.binary.auc import FEWEST_OUT_OF_ORDER
from rbridge_metrics._tasks.binary.steps import StepInfluence, by_steps
from rbridge_metrics._tasks.binary.summaries import ranking
from rbridge_metrics._tasks.classes import per_class

_TINY = np.finfo(np.float64).tiny  # stands in for a zero divisor whose term is zero anyway
_FEWEST_TO_COMPARE = 100  # events; with fewer, a few rows at the top decide a difference

_R_STEP_AREA = "with(steps({score}, {event}), per_positive(sum(pos * tp / (tp + fp)), pos, neg))"
_R_INTERPOLATED_AREA = "davis_goadrich(steps({score}, {event}))"

Area = Callable[[Ranking], Floats]


class Derivatives(NamedTuple):
    """The derivatives of a step's part of an area, by each of the four weights that it rests on."""

    by_tp: Floats
    by_fp: Floats
    by_gained: Floats
    by_lost: Floats


def _per_positive(summed: Floats, ranked: Ranking) -> Floats:
    """Return a sum over the steps as an area. Without negatives there is no curve."""
    return np.minimum(ratio(summed, np.where(ranked.negatives > 0, ranked.positives, 0.0)), 1.0)


@once_for_summary
def _step_area(ranked: Ranking) -> Floats:
    """Return the area whose part at each step is gained × the precision after that step."""
    parts = []
    for steps in blocks(len(ranked.scores)):
        tp, fp = ranked.tp[..., steps], ranked.fp[..., steps]
        parts.append(dot(ranked.positive[..., steps], tp / (tp + fp + _TINY)))
    return _per_positive(np.sum(parts, axis=0), ranked)


def _step_derivatives(tp: Floats, fp: Floats, gained: Floats, lost: Floats) -> Derivatives:
    """Return the derivatives of gained × (tp + gained) / (tp + fp + gained + lost)."""
    called = tp + fp + gained + lost
    precision = (tp + gained) / called
    by_tp = gained * (1 - precision) / called
    by_fp = -gained * precision / called
    return Derivatives(by_tp=by_tp, by_fp=by_fp, by_gained=precision + by_tp, by_lost=by_fp)


@once_for_summary
def _interpolated_area(ranked: Ranking) -> Floats:
    """Return the area when TP and FP rise together across each step (Davis and Goadrich 2006).

    With called = tp + fp and width = gained + lost, the precision across a step is (tp + gained
    u) / (called + width u) for u from 0 to 1. With share = gained / width, its integral times
    `gained` is share × (gained + (tp − called × share) × ln(1 + width / called)).
    """
    area = np.zeros(ranked.positives.shape)
    has_positives = np.asarray(np.atleast_2d(ranked.positive).any(axis=0))
    for block in blocks(len(ranked.scores)):
        steps = block.start + np.flatnonzero(has_positives[block])
        gained, lost = ranked.positive[..., steps], ranked.negative[..., steps]
        tp = ranked.tp[..., steps] - gained
        called = tp + (ranked.fp[..., steps] - lost)
        share = gained / (gained + lost + _TINY)
        growth = np.log1p((gained + lost) / np.where(called > 0, called, np.inf))
        area += dot(share, gained + (tp - called * share) * growth)
    return _per_positive(area, ranked)


def _interpolated_derivatives(tp: Floats, fp: Floats, gained: Floats, lost: Floats) -> Derivatives:
    """Return the derivatives of a step's part of `_interpolated_area`, by the chain rule."""
    called = tp + fp
    divisor = np.where(called > 0, called, np.inf)  # at the first step, the logarithm's term is 0
    width = gained + lost
    share = gained / width
    growth = np.log1p(width / divisor)
    excess = tp - called * share
    by_width = share * excess / (called + width)
    by_called = -share * share * growth - by_width * width / divisor
    by_share_per_width = (gained + (excess - called * share) * growth) / width
    by_lost = by_width - by_share_per_width * share
    return Derivatives(
        by_tp=share * growth + by_called,
        by_fp=by_called,
        by_gained=share + by_share_per_width + by_lost,
        by_lost=by_lost,
    )


def _delta_method(
    area: Area, derivatives: Callable[[Floats, Floats, Floats, Floats], Derivatives], r_part: str
) -> DeltaMethod:
    """Declare the delta method of an area, from the derivatives and the R code of a step's part."""

    def influence(ranked: Ranking) -> StepInfluence:
        # A row changes its own step's part, and is among those above every later step. Only steps
        # with positives have a part, so it is enough to list them, the ones before them and the
        # last.
        has_positives = ranked.positive > 0
        is_listed = has_positives | np.append(has_positives[1:], True)
        steps = np.flatnonzero(is_listed).astype(np.int32)
        values = np.zeros((2, len(steps)))
        of_negative, of_positive = values
        by_tp_of_later_blocks = by_fp_of_later_blocks = 0.0
        for block in reversed(blocks(len(steps))):
            at = steps[block].astype(np.intp)
            gained, lost = ranked.positive[at], ranked.negative[at]
            own = derivatives(ranked.tp[at] - gained, ranked.fp[at] - lost, gained, lost + _TINY)
            by_tp_onwards = np.cumsum(own.by_tp[::-1])[::-1]
            by_fp_onwards = np.cumsum(own.by_fp[::-1])[::-1]
            of_positive[block] = own.by_gained + by_tp_of_later_blocks + by_tp_onwards - own.by_tp
            of_negative[block] = own.by_lost + by_fp_of_later_blocks + by_fp_onwards - own.by_fp
            by_tp_of_later_blocks += by_tp_onwards[0]
            by_fp_of_later_blocks += by_fp_onwards[0]
        of_positive -= area(ranked)  # a positive also adds to the divisor
        values /= ranked.positives
        return StepInfluence(steps, values)

    def holds(summaries: Summaries) -> bool:
        ranked = summaries[ranking]
        return bool(ranked.positives * (1 - area(ranked)) >= FEWEST_OUT_OF_ORDER)

    return DeltaMethod(
        by_steps(influence),
        r=f"of_steps({r_part}, {{score}}, {{event}})",
        scale="logit",
        holds=holds,
        fewest_to_compare=_FEWEST_TO_COMPARE,
    )


def _as_binomial(area: Area, r: str) -> ClosedForm:
    """Declare the interval of an area as a share of the positives (Boyd, Eng and Page 2013)."""

    def bounds(ranked: Ranking, level: float) -> Bounds:
        return exact_binomial(area(ranked) * ranked.positives, ranked.positives, level)

    return ClosedForm(
        "binomial, over the events",
        bounds,
        r=f"as_binomial({r}, sum(w * {{event}}))",
        is_for_small_samples=True,
        short_name="binomial",
        r_takes_counts=True,
    )


@measure(
    title="Average precision",
    family="ranking",
    summary=ranking,
    formula="Σ (gain in sensitivity × precision) over cutoffs",
    meaning="The precision-recall area in steps, as scikit-learn has it; chance is the prevalence.",
    range=UNIT,
    better="higher",
    undefined="it needs rows both in and outside the class",
    r=InR(
        'step_area(performance(prediction({score}, {event}), "prec", "rec"))',
        _R_STEP_AREA,
        source="ROCR",
    ),
    interval=_as_binomial(_step_area, _R_STEP_AREA),
    delta=_delta_method(_step_area, _step_derivatives, "pos * (tp + pos) / (tp + fp + pos + neg)"),
)
def average_precision(ranked: Ranking) -> Floats:
    return _step_area(ranked)


@measure(
    title="PR area",
    also_called=("aucpr", "auprc", "precision recall auc", "area under the precision/recall curve"),
    family="ranking",
    summary=ranking,
    formula="∫ precision d(sensitivity), with TP and FP linear between cutoffs",
    meaning="The area under the precision-recall curve, interpolated as Davis and Goadrich do.",
    range=UNIT,
    better="higher",
    undefined="it needs rows both in and outside the class",
    r=InR(
        'performance(prediction({score}, {event}), "aucpr")@y.values[[1]]',
        _R_INTERPOLATED_AREA,
        source="ROCR",
        most_rows=50_000,
    ),
    interval=_as_binomial(_interpolated_area, _R_INTERPOLATED_AREA),
    delta=_delta_method(
        _interpolated_area,
        _interpolated_derivatives,
        "pos / (pos + neg) * "
        "(pos + (tp - (tp + fp) * pos / (pos + neg)) * log1p((pos + neg) / (tp + fp)))",
    ),
)
def pr_auc(ranked: Ranking) -> Floats:
    return _interpolated_area(ranked)


def trapezoid_pr_area(ranked: Ranking) -> Floats:
    """Return MLmetrics' area, by trapezoids from the first cutoff on. We do not report it."""
    counts = ranked.counts()
    return trapezoid(per_class.precision(counts), per_class.sensitivity(counts))
