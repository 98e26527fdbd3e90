"""Other definitions of the measures of one score: areas, calibration and bins."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
from scipy import special

from rbridge_metrics._compare.convention import ANOTHER_MEASURE, Definition, Variant
from rbridge_metrics._core.arrays import Floats, ratio, sum_by
from rbridge_metrics._core.counts import Ranking
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._core.summary import (
    SCORES,
    Baseline,
    Summaries,
    present,
    summary,
)
from rbridge_metrics._tasks.bands import TENTHS
from rbridge_metrics._tasks.binary.at_threshold import logits, ranking
from rbridge_metrics._tasks.binary.calibration import band_counts, lowess_gaps
from rbridge_metrics._tasks.binary.decisions import trapezoid_pr_area
from rbridge_metrics._tasks.binary.ranking import auc, band_shift
from rbridge_metrics._tasks.classes.summaries import events
from rbridge_metrics.rocr._formulas import Run, break_even, pr_area, roc_area

ROCR = "ROCR::performance(ROCR::prediction({score}, as.numeric({event})), %s)@y.values[[1]]"
LEFT_OUT = (
    "pr_area_caret",
    "the PR area leaves out the part before the first cutoff, as in MLmetrics and caret",
)
STRAIGHT = "pr_area_yardstick", "the PR area joins its points by straight lines, as in yardstick"
_USUAL_STOPS, _ROUND_STOPS = (0.1, 0.2), (0.01, 0.02, 0.025, *(k / 20 for k in range(1, 20)))
_MOST_VISITS = 10**7  # ROCR's area visits every positive, and counts can stand for 1e15

_MOST_ROWS = 100_000  # for lowess, which every search would try

_R_GAPS = "abs({score} - approx(lowess({score}, {event}, iter = 0), xout = {score}, ties = mean)$y)"
_OF_GAPS: dict[str, tuple[Callable[[Floats], np.floating], str]] = {
    "ici": (np.mean, "mean(%s)"),
    "e50": (np.median, "median(%s)"),
    "e90": (lambda gaps: np.quantile(gaps, 0.9), "quantile(%s, 0.9)"),
    "emax": (np.max, "max(%s)"),
}

Rule = Callable[[Floats], Floats]  # from scores to the inner edges
_RULES: list[tuple[str, str, Rule, str]] = [  # each with its code, its words and its Python
    ("deciles", "at their deciles", lambda x: np.quantile(x, TENTHS), "np.quantile(x, %s)"),
    ("equal_bins", "in ten equal steps from 0 to 1", lambda _: TENTHS, "%s"),
    (
        "equal_bins_of_range",
        "in ten equal steps over their range",
        lambda x: x.min() + np.ptp(x) * TENTHS,
        "x.min() + np.ptp(x) * (%s)",
    ),
]
_MEANS = "(lambda x: (lambda k: np.bincount(k, x)[k] / np.bincount(k)[k])(%s))({score})"


area_definition = partial(Definition, holds=lambda variant: variant.has_every_class)


@summary(SCORES)
def _in_rocr(of: Summaries) -> Run:
    return Run(of.rows.score, events(of.rows), ("0", "1"), tabulated=of[ranking])


def roc_areas(is_named: bool) -> Iterator[Definition]:
    yield area_definition(
        "direction_from_data",
        "the direction is picked from the data, as in pROC",
        _auc_by_medians,
        "as.numeric(pROC::auc(as.numeric({event}), {score}))",
    )
    for stop in _ROUND_STOPS if is_named else _USUAL_STOPS:
        words = f"it is the partial area up to a false positive rate of {stop}"
        part = partial(area_definition, is_far_fetched=stop not in _USUAL_STOPS)
        yield part(
            f"partial_auc_{stop}",
            f"{words}, not rescaled, as in ROCR",
            partial(_partial_area, stop),
            ROCR % f'"auc", fpr.stop = {stop}',
        )
        yield part(
            f"partial_auc_{stop}_rescaled",
            f"{words}, rescaled as in scikit-learn",
            partial(_mcclish, stop),
            python=f"metrics.roc_auc_score({{event}}, {{score}}, max_fpr={stop}{{w}})",
        )


def precision_recall_areas() -> Iterator[Definition]:
    yield area_definition(
        "pr_area_rocr",
        "the PR area is ROCR's aucpr, which keeps the best precision at each recall",
        lambda variant: pr_area(variant.summaries[_in_rocr]),
        ROCR % '"aucpr"',
        holds=_suits_rocr,
    )
    yield area_definition(
        *STRAIGHT,
        lambda variant: from_full_precision(variant.summaries[ranking]),
        "yardstick::pr_auc_vec({truth}, {score}, event_level = {level}{w})",
        "metrics.auc(*metrics.precision_recall_curve({event}, {score}{w})[1::-1])",
    )
    yield area_definition(
        *LEFT_OUT,
        lambda variant: float(trapezoid_pr_area(variant.summaries[ranking])),
        "MLmetrics::PRAUC({score}, as.numeric({event}))",
    )


def from_full_precision(scores: Ranking) -> float:
    """From precision 1 at recall 0."""
    hits, misses = scores.positive[0], scores.negative[0]
    first = hits / scores.positives * (1 + hits / (hits + misses)) / 2
    return float(first + trapezoid_pr_area(scores))


def _suits_rocr(variant: Variant) -> bool:
    return variant.has_every_class and bool(variant.summaries[ranking].positives <= _MOST_VISITS)


def break_even_point() -> Definition:
    def holds(variant: Variant) -> bool:
        return (
            variant.model.score is not None
            and variant.has_every_class
            and len(variant.summaries[ranking].scores) > 1
            and len(break_even(variant.summaries[_in_rocr])[1]) > 0
        )

    return Definition(
        "break_even_point",
        "it is ROCR's prbe: where precision meets recall or, between cutoffs, their gap",
        lambda variant: float(break_even(variant.summaries[_in_rocr])[1][-1]),
        "tail(" + ROCR % '"prbe"' + ", 1)",
        aspect=ANOTHER_MEASURE,
        holds=holds,
    )


def _auc_by_medians(variant: Variant) -> float:
    """pROC turns the curve over when the controls' median is above the cases'."""
    scores = variant.summaries[ranking]
    cases, controls = (
        sum(scores.scores[np.searchsorted(sums, sums[-1] / 2, side)] for side in ("left", "right"))
        for sums in (scores.tp, scores.fp)
    )
    as_given = float(variant.figures(auc)[0])
    return 1 - as_given if controls > cases else as_given


def _partial_area(stop: float, variant: Variant) -> float:
    return roc_area(variant.summaries[_in_rocr], stop)


def _mcclish(stop: float, variant: Variant) -> float:
    chance = stop**2 / 2
    return (1 + (_partial_area(stop, variant) - chance) / (stop - chance)) / 2


def calibration_definitions(measure: Measure) -> Iterator[Definition]:
    if measure.name == "calibration_intercept":
        yield Definition(
            "intercept_with_slope",
            "the intercept is fitted together with the slope, as in rms::val.prob",
            lambda variant: float(variant.summaries[logits].slope.coefficients[0]),
            "coef(glm(({event}) ~ qlogis({score}), binomial, epsilon = 1e-14))[[1]]",
            holds=lambda variant: bool(variant.summaries[logits].classes_overlap),
        )
    yield from of_bands(measure)
    if measure.name in _OF_GAPS:
        statistic, call = _OF_GAPS[measure.name]
        yield Definition(
            "lowess_curve",
            "the calibration curve is a lowess smooth, as in rms::val.prob",
            lambda variant: float(statistic(variant.summaries[lowess_gaps])),
            call % _R_GAPS,
            holds=_can_smooth,
        )


def of_bands(measure: Measure) -> Iterator[Definition]:
    if measure.name == "hosmer_lemeshow_p_value":
        words = "it has two fewer degrees of freedom, as for the rows that the model was fitted to"
        yield Definition("two_fewer_degrees", words, _on_fewer_degrees)


def _on_fewer_degrees(variant: Variant) -> float:
    counts = variant.summaries[band_counts]
    return float(special.chdtrc(counts.degrees - 2, counts.statistic))


def _can_smooth(variant: Variant) -> bool:
    return variant.sample.n <= _MOST_ROWS and bool(np.ptp(variant.rows.score) > 0)


def binned_definitions(ours: Definition, measure: Measure) -> Iterator[Definition]:
    """Each score becomes the mean of its bin. The PSI takes its bins from the baseline."""
    makes_own_bands = measure.summary in (band_shift, band_counts)  # which no call can set
    for (code, words, rule, edges), is_lower in product(_RULES, (True, False)):
        side, within = ("left", "below") if is_lower else ("right", "above")
        bins = f"np.searchsorted({edges % 'np.arange(1, 10) / 10'}, x, {side!r})"
        call = ours.by_evaluate.replace(", weights={weights}", "").replace("{score}", _MEANS % bins)
        binned = f"the scores are binned {words}, with an edge in the bin {within} it"
        yield Definition(
            "_".join(filter(None, [code, ours.code])),
            ", and ".join(filter(None, [binned, ours.words])),
            partial(_on_bins, ours, rule, is_lower, measure.summary is band_shift),
            python="" if makes_own_bands else call,
            is_far_fetched=True,
            holds=lambda variant: variant.sample.counts is None and variant.has_every_class,
        )


def _on_bins(
    ours: Definition, rule: Rule, is_lower: bool, against_baseline: bool, variant: Variant
) -> float:
    model, score = variant.model, variant.rows.score
    reference = present(present(model.baseline).scores) if against_baseline else score
    edges = np.unique(rule(reference))
    edges = edges if is_lower else np.nextafter(edges, -np.inf)
    size, codes = len(edges) + 1, np.searchsorted(edges, score)
    before = Baseline(sum_by(np.searchsorted(edges, reference), None, size), len(reference))
    if not against_baseline:
        means = ratio(sum_by(codes, score, size), sum_by(codes, None, size))
        model = replace(model, score=means[codes])
    model = replace(model, grade=None, grades=None, edges=edges, baseline=before)
    return ours.compute(variant.with_model(model))
