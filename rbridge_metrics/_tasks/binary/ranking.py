"""Measures of how well a score ranks the rows, and of how far the scores have moved."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from rbridge_metrics._core import closed_forms
from rbridge_metrics._core.arrays import Bounds, Codes, Floats, blocks, dot, ratio, sum_by, total
from rbridge_metrics._core.closed_forms import Test, student_test
from rbridge_metrics._core.counts import Ranking
from rbridge_metrics._core.digits import figure
from rbridge_metrics._core.measure import (
    NON_NEGATIVE,
    SIGNED_UNIT,
    UNIT,
    ClosedForm,
    DeltaMethod,
    Influence,
    InR,
    Measure,
    PairedTest,
    measure,
)
from rbridge_metrics._core.summary import Need, Summaries, present, summary
from rbridge_metrics._tasks.bands import Bands
from rbridge_metrics._tasks.binary.at_threshold import ranking, sorted_scores
from rbridge_metrics._tasks.binary.at_threshold import ranking as by_score
from rbridge_metrics._tasks.classes.summaries import events

_TINY = np.finfo(np.float64).tiny  # stands in for a zero divisor whose term is zero anyway
# DeLong's interval needs this many rows in the rarer class, and that many times min(AUC, 1 − AUC).
_FEWEST_FOR_DELONG, _FEWEST_OUT_OF_ORDER = 30, 6
_ROC_TEST = (
    'roc.test({roc}, roc(event, baseline$score, levels = 0:1, direction = "<"), conf.level = level)'
)

_IN_AN_EMPTY_BAND = 0.5  # rows; with none, the logarithm would be infinite


def _delong_holds(ranking: Ranking) -> bool:
    rarer, area = float(min(ranking.positives, ranking.negatives)), float(auc(ranking))
    return rarer >= _FEWEST_FOR_DELONG and rarer * min(area, 1 - area) >= _FEWEST_OUT_OF_ORDER


def _delong(ranking: Ranking, level: float) -> Bounds:
    area = float(auc(ranking))
    error = np.sqrt(closed_forms.delong_variance(ranking, area))
    low, high = closed_forms.normal_interval(area, error if error > 1e-15 else np.nan, level)
    return np.maximum(low, 0.0), np.minimum(high, 1.0)


def _with_few_events(ranking: Ranking, level: float) -> Bounds:
    area, sizes = float(auc(ranking)), (float(ranking.positives), float(ranking.negatives))
    variance = closed_forms.delong_variance(ranking, area)
    return closed_forms.few_events_auc(area, variance, *sizes, level)


_AUC_INTERVAL = ClosedForm(
    "DeLong",
    _delong,
    "ci.auc({roc}, conf.level = level)[c(1, 3)]",
    source="pROC",
    holds=_delong_holds,
    kind="auc",
    otherwise=ClosedForm(
        "Newcombe and logit DeLong",
        _with_few_events,
        "few_events_auc(steps({score}, {event}))",
        kind="auc",
        is_for_small_samples=True,
        short_name="newcombe",
    ),
)


@np.errstate(invalid="ignore", divide="ignore")
def _placements(summaries: Summaries) -> Floats:
    ranked, step = summaries[ranking], sorted_scores(summaries.rows).step
    return np.where(events(summaries.rows), ranked.share_below(step), ranked.share_above(step))


def _paired_delong(model: Summaries, baseline: Summaries, difference: float, level: float) -> Test:
    gap, event = _placements(model) - _placements(baseline), events(model.rows)
    counts = np.ones(len(gap)) if model.weights is None else model.weights
    classes = ([(gap[of], counts[of])] for of in (event, ~event))
    variance = sum(closed_forms.variance_of_mean(each, difference) for each in classes)
    return student_test(difference, float(np.sqrt(variance)), np.inf, level)


def _by_steps(
    influence: Callable[[Ranking], tuple[Codes, Floats]], r: str, **how: Any
) -> DeltaMethod:
    """`influence` gives some steps, in order, and that of a negative and of a positive at each.

    The rows of any other step have the influence of those of the next one that is given.
    """

    def of_steps(_: Measure, of: Summaries) -> Influence:
        ranked = of[ranking]
        steps, values = influence(ranked)
        weight = np.empty_like(values)
        for line, reached in zip(weight, (ranked.fp, ranked.tp), strict=True):
            line[:] = reached[steps]
            line[1:] -= line[:-1]

        def kinds() -> Codes:
            places = np.searchsorted(steps, sorted_scores(of.rows).step)
            return places + len(steps) * events(of.rows)

        return Influence(values.reshape(1, -1), weight.ravel(), kinds)

    return DeltaMethod(of_steps, r, **how)


def _of_auc(r: Ranking) -> tuple[Codes, Floats]:
    placements = np.array([r.share_above(slice(None)), r.share_below(slice(None))])
    return np.arange(len(r.scores)), (placements - auc(r)) / [[r.negatives], [r.positives]]


def _of_precision(
    area: Callable[[Ranking], Floats],
    slopes: Callable[[Floats, Floats, Floats, Floats], list[Floats]],
    r: str,
) -> DeltaMethod:
    """For a sum over the steps with positives, per positive.

    `slopes` takes the positives and negatives above a step and at it, and gives the derivatives of
    the step's part by each.
    """

    def influence(ranked: Ranking) -> tuple[Codes, Floats]:
        has_positives = np.r_[False, ranked.positive > 0, True]
        steps = np.flatnonzero(has_positives[1:-1] | has_positives[2:]).astype(np.int32)
        negative, positive = values = np.zeros((2, len(steps)))
        later_positive = later_negative = 0.0
        for part in reversed(blocks(len(steps))):
            at = steps[part]
            gained, lost = ranked.positive[at], ranked.negative[at]
            found = slopes(ranked.tp[at] - gained, ranked.fp[at] - lost, gained, lost + _TINY)
            by_tp, by_fp = (np.cumsum(each[::-1])[::-1] for each in found[:2])
            positive[part] = found[2] + later_positive + by_tp - found[0]
            negative[part] = found[3] + later_negative + by_fp - found[1]
            later_positive, later_negative = later_positive + by_tp[0], later_negative + by_fp[0]
        positive -= area(ranked)
        values /= ranked.positives
        return steps, values

    def holds(of: Summaries) -> bool:
        return bool(of[ranking].positives * (1 - area(of[ranking])) >= _FEWEST_OUT_OF_ORDER)

    found = _by_steps(influence, f"of_steps({r}, {{score}}, {{event}})", scale="logit", holds=holds)
    return replace(found, fewest_to_compare=100)  # a few rows at the top decide a difference


def _as_binomial(area: Callable[[Ranking], Floats], r: str) -> ClosedForm:
    """Boyd, Eng and Page (2013) take a precision-recall area for a share of the positives."""
    return ClosedForm(
        "binomial, over the events",
        lambda of, level: closed_forms.exact_binomial(area(of) * of.positives, of.positives, level),
        f"as_binomial({r}, sum(w * {{event}}))",
        is_for_small_samples=True,
        short_name="binomial",
    )


@measure(
    title="AUC",
    also_called="ROC, auroc, AUC ROC, C (ROC), c statistic, c index, concordance, area under "
    "the ROC curve, area under the curve, roc_aunu, roc_aunp, mauc_aunu, mauc_aunp, "
    "roc_auc_ovr, roc_auc_survival",
    aliases=("roc_auc",),
    family="ranking",
    summary=ranking,
    formula="P(a positive scores above a negative), ties counting half",
    meaning="The area under the ROC curve; 0.5 is chance and 1 perfect.",
    range=UNIT,
    better="higher",
    undefined="it needs rows both in and outside the class",
    interval=_AUC_INTERVAL,
    beats="discriminates better",
    paired=PairedTest(
        "DeLong",
        _paired_delong,
        _ROC_TEST + "$conf.int",
        _ROC_TEST + "$p.value",
        sources=("pROC", "pROC"),
        holds=lambda of: _delong_holds(of[ranking]),
    ),
    r=InR(
        'performance(prediction({score}, {event}), "auc")@y.values[[1]]',
        "with(steps({score}, {event}), sum(neg * (tp - pos / 2)) / sum(pos) / sum(neg))",
        source="ROCR",
    ),
    delta=_by_steps(
        _of_auc,
        "of_steps(neg * (tp + pos / 2), {score}, {event}, per_pair = TRUE)",
        holds=lambda of: _delong_holds(of[ranking]),
    ),
    by_chance=0.5,
)
def auc(r: Ranking) -> Floats:
    ordered_pairs = dot(r.negative, r.tp) - dot(r.negative, r.positive) / 2
    return np.clip(ratio(ordered_pairs, r.positives * r.negatives), 0.0, 1.0)


def _per_positive(area: Floats, r: Ranking) -> Floats:
    return np.minimum(ratio(area, np.where(r.negatives > 0, r.positives, 0.0)), 1.0)


_R_STEP_AREA = "with(steps({score}, {event}), per_positive(sum(pos * tp / (tp + fp)), pos, neg))"
_R_INTERPOLATED = "davis_goadrich(steps({score}, {event}))"


def _step_area(r: Ranking) -> Floats:
    parts = (
        dot(r.positive[..., at], r.tp[..., at] / (r.tp[..., at] + r.fp[..., at] + _TINY))
        for at in blocks(len(r.scores))
    )
    return _per_positive(np.sum([*parts], axis=0), r)


def _step_slopes(tp: Floats, fp: Floats, gained: Floats, lost: Floats) -> list[Floats]:
    precision = (tp + gained) / (called := tp + fp + gained + lost)
    by_tp, by_fp = gained * (1 - precision) / called, -gained * precision / called
    return [by_tp, by_fp, precision + by_tp, by_fp]


def _interpolated_area(r: Ranking) -> Floats:
    """Across one step precision is (tp + gained u) / (called + width u) for u from 0 to 1."""
    area, gaining = np.zeros(r.positives.shape), np.asarray(np.atleast_2d(r.positive).any(axis=0))
    for part in blocks(len(r.scores)):
        at = part.start + np.flatnonzero(gaining[part])
        gained, lost = r.positive[..., at], r.negative[..., at]
        tp = r.tp[..., at] - gained
        called = tp + (r.fp[..., at] - lost)
        share = gained / (gained + lost + _TINY)
        growth = np.log1p((gained + lost) / np.where(called > 0, called, np.inf))
        area += dot(share, gained + (tp - called * share) * growth)
    return _per_positive(area, r)


def _interpolated_slopes(tp: Floats, fp: Floats, gained: Floats, lost: Floats) -> list[Floats]:
    called, width = np.where(tp + fp > 0, tp + fp, np.inf), gained + lost
    share, growth = gained / width, np.log1p(width / called)
    excess = tp - (tp + fp) * share
    by_width = share * excess / (tp + fp + width)
    by_called = -share * share * growth - by_width * width / called
    by_share = (gained + (excess - (tp + fp) * share) * growth) / width
    by_lost = by_width - by_share * share
    return [share * growth + by_called, by_called, share + by_share + by_lost, by_lost]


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
    delta=_of_precision(_step_area, _step_slopes, "pos * (tp + pos) / (tp + fp + pos + neg)"),
)
def average_precision(r: Ranking) -> Floats:
    return _step_area(r)


@measure(
    title="PR area",
    also_called="aucpr, auprc, precision recall auc, area under the precision/recall curve",
    family="ranking",
    summary=ranking,
    formula="∫ precision d(sensitivity), with TP and FP linear between cutoffs",
    meaning="The area under the precision-recall curve, interpolated as Davis and Goadrich do.",
    range=UNIT,
    better="higher",
    undefined="it needs rows both in and outside the class",
    r=InR(
        'performance(prediction({score}, {event}), "aucpr")@y.values[[1]]',
        _R_INTERPOLATED,
        source="ROCR",
        most_rows=50_000,
    ),
    interval=_as_binomial(_interpolated_area, _R_INTERPOLATED),
    delta=_of_precision(
        _interpolated_area,
        _interpolated_slopes,
        "pos / (pos + neg) * "
        "(pos + (tp - (tp + fp) * pos / (pos + neg)) * log1p((pos + neg) / (tp + fp)))",
    ),
)
def pr_auc(r: Ranking) -> Floats:
    return _interpolated_area(r)


def _stretched(form: ClosedForm) -> ClosedForm:
    """An interval of C as one of 2 C − 1."""

    def bounds(ranked: Any, level: float) -> Bounds:
        low, high = form.bounds(ranked, level)
        return 2 * low - 1, 2 * high - 1

    otherwise = form.otherwise and _stretched(form.otherwise)
    return replace(form, bounds=bounds, r=f"2 * {form.r} - 1", otherwise=otherwise)


def _doubled(test: PairedTest) -> PairedTest:
    def run(model: Summaries, baseline: Summaries, gap: float, level: float) -> Test:
        low, high, p_value = test.run(model, baseline, gap / 2, level)
        return 2 * low, 2 * high, p_value

    return replace(test, run=run, r_interval=f"2 * {test.r_interval}")


def somers_d(concordance: Measure, **record: Any) -> Measure:
    """The optional measure 2 C − 1, with the intervals and the test of C."""
    delta = present(concordance.delta)

    def doubled(_: Measure, of: Summaries) -> Influence:
        found = delta.influence(concordance, of)
        return found._replace(values=2 * found.values)

    call, plain = concordance.r.call, concordance.r.plain
    return replace(
        concordance,
        compute=lambda summary: 2 * concordance(summary) - 1,
        range=SIGNED_UNIT,
        by_chance=0.0,
        aliases=(),
        default=False,
        interval=_stretched(present(concordance.interval)),
        delta=replace(delta, influence=doubled, r=f"stretched({delta.r})"),
        paired=concordance.paired and _doubled(concordance.paired),
        r=replace(concordance.r, call=call and f"2 * {call} - 1", plain=f"2 * {plain} - 1"),
        **record,
    )


gini = somers_d(
    auc,
    name="gini",
    title="Gini",
    also_called="Dxy, Somers' D, gain_capture, accuracy ratio, Gini coefficient, Gini index",
    formula="2 AUC − 1",
    meaning="How well the scores rank the risks; 0 is chance and 1 perfect. It is also called the "
    "accuracy ratio or Somers' D.",
)


def _of_ks(r: Ranking) -> tuple[Codes, Floats]:
    """That of sensitivity + specificity at the first cutoff that reaches it."""
    gaps = r.tp / r.positives - r.fp / r.negatives
    best = int(np.argmax(np.abs(gaps) >= np.abs(gaps).max() - 1e-12))
    is_called, sign = np.array([1.0, 0.0]), np.sign(gaps[best])
    positive = sign * (is_called - r.tp[best] / r.positives) / r.positives
    negative = sign * (r.fp[best] / r.negatives - is_called) / r.negatives
    return np.array([best, len(gaps) - 1]), np.array([negative, positive])


def _by_kolmogorovs_band(ranking: Ranking, level: float) -> Bounds:
    """The KS is the largest of many gaps, so it flatters the score, and the delta method with it.

    No gap's standard error exceeds √(1/m + 1/n) / 2, which gives the upper limit. The lower one
    allows for the largest error at any cutoff: √(ln(2 / alpha) / 2) × √(1/m + 1/n), as in the
    two-sample Kolmogorov-Smirnov test.
    """
    gap, alpha = ks(ranking), 1 - level
    scale = np.sqrt(ratio(1.0, ranking.positives) + ratio(1.0, ranking.negatives))
    _, high = closed_forms.normal_interval(gap, scale / 2, level)
    low = gap - np.sqrt(np.log(2 / alpha) / 2) * scale
    return np.maximum(low, 0.0), np.minimum(high, 1.0)


def _is_flattered(of: Summaries) -> str:
    if of.design is None or of.design.is_independent:
        return ""
    return "The KS is the largest of many gaps, so its lower limit may be too high."


@measure(
    title="KS",
    also_called="Kolmogorov-Smirnov, KS statistic",
    family="ranking",
    summary=by_score,
    formula="maximum over cutoffs of |sensitivity + specificity − 1|",
    meaning="The Kolmogorov-Smirnov distance between the scores of the two classes. It is blind "
    "to their direction, and above 0 even for a useless score.",
    range=UNIT,
    better="higher",
    undefined=auc.undefined,
    default=False,
    beats=auc.beats,
    r=InR(
        'largest_gap(performance(prediction({score}, {event}), "tpr", "fpr"))',
        "with(steps({score}, {event}), max(abs(tp / sum(pos) - fp / sum(neg))))",
        source="ROCR",
    ),
    interval=ClosedForm(
        "Kolmogorov band",
        _by_kolmogorovs_band,
        "kolmogorov_band(steps({score}, {event}))",
        short_name="kolmogorov",
    ),
    delta=_by_steps(_of_ks, "of_largest_gap({score}, {event})"),
    interval_warning=_is_flattered,
)
def ks(r: Ranking) -> Floats:
    gaps = ratio(r.tp, r.tp[..., -1:]) - ratio(r.fp, r.fp[..., -1:])
    return np.asarray(np.abs(gaps).max(axis=-1))


class Shift(NamedTuple):
    """The weight in each band, and the effective sizes of both sets of rows."""

    now: Floats
    baseline: Floats
    sizes: tuple[float, float]

    @property
    def degrees(self) -> int:
        return int(np.count_nonzero(self.now + self.baseline)) - 1

    @property
    def unit(self) -> float:
        """With no change, the PSI is this times a chi-squared (Yurdakul and Naranjo)."""
        return 1 / self.sizes[0] + 1 / self.sizes[1]


@summary(
    Need(
        lambda m: m.baseline is not None,
        "a {score}, and a {split} with development rows or periods",
    ),
    by_engine="counts",
    of_event=True,
)
def band_shift(of: Summaries) -> Shift:
    """The bands are the baseline's tenths, unless the model has grades of its own."""
    model, baseline = of.rows.model, present(of.rows.model.baseline)
    codes = (
        present(model.grade) if model.edges is None else np.searchsorted(model.edges, of.rows.score)
    )
    size = Bands(of.design, codes, len(baseline.weight)).effective_size if of.design else np.nan
    now = sum_by(codes, of.weights, len(baseline.weight))
    return Shift(now, baseline.weight, (size, baseline.effective_size))


def _by_chance(of: Summaries) -> str:
    shift = of[band_shift]
    empty = np.count_nonzero((shift.now == 0) != (shift.baseline == 0))
    return (
        f"Chance alone gives about {figure(shift.degrees * shift.unit)} with so many rows."
        + f" An empty band counts as half a row ({empty} here)." * bool(empty)
    )


def _noncentral(shift: Shift, level: float) -> Bounds:
    """Inverts Patnaik's approximation to the noncentral chi-squared distribution of PSI / unit."""
    degrees, found = shift.degrees, float(psi(shift)) / shift.unit
    if not degrees:
        return np.asarray(np.nan), np.asarray(np.nan)
    # A PSI below its mean under no change is luck, and must not narrow the interval.
    statistic, share = np.array([found, max(found, degrees)]), (1 + np.array([level, -level])) / 2
    inside, outside = np.zeros(2), (np.sqrt(statistic) + 20) ** 2
    for _ in range(64):
        middle = (inside + outside) / 2
        scale = (degrees + 2 * middle) / (degrees + middle)
        is_short = special.chdtr((degrees + middle) / scale, statistic / scale) > share
        inside, outside = np.where(is_short, middle, inside), np.where(is_short, outside, middle)
    return inside[0] * shift.unit, np.maximum(inside[1], found) * shift.unit


@measure(
    title="PSI",
    family="stability",
    summary=band_shift,
    formula="Σ (share − baseline share) × ln(share / baseline share) over the bands",
    meaning="The population stability index, or how far the scores have moved from those of the "
    "baseline. By convention, below 0.1 is stable and above 0.25 a large shift.",
    range=NON_NEGATIVE,
    better=None,
    default=False,
    undefined="all the rows are in one band",
    estimate_note=_by_chance,
    interval=ClosedForm(
        "noncentral chi-squared",
        _noncentral,
        "psi_limits(in_psi_bands(), in_psi_bands(baseline()))",
        is_for_any_design=True,
        short_name="noncentral",
    ),
    r=InR(None, "psi(in_psi_bands()$weight, in_psi_bands(baseline())$weight)"),
    is_resampled=False,  # that adds noise, and noise only ever raises a PSI
)
def psi(shift: Shift) -> Floats:
    is_used = shift.now + shift.baseline > 0
    filled = (np.where(is_used & (each == 0), _IN_AN_EMPTY_BAND, each) for each in shift[:2])
    now, before = (each / total(each)[..., None] for each in filled)
    index = total(np.where(is_used, (now - before) * np.log(ratio(now, before)), 0.0))
    return np.where(is_used.sum(axis=-1) > 1, index, np.nan)
