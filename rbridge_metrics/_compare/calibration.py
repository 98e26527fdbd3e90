"""Other programs' measures of calibration, and their ways to put scores into bins."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import special

from rbridge_metrics._compare.convention import Definition
from rbridge_metrics._compare.variant import Variant
from rbridge_metrics._core.arrays import Floats, ratio, sum_by
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._core.predictions import present
from rbridge_metrics._tasks.bands import TENTHS
from rbridge_metrics._tasks.binary.binned import band_counts, bands_too_low
from rbridge_metrics._tasks.binary.lowess import lowess_gaps
from rbridge_metrics._tasks.binary.outputs import BaselineBands, BinaryPredictions, score_of
from rbridge_metrics._tasks.binary.psi import band_shift
from rbridge_metrics._tasks.binary.summaries import logits

_MOST_ROWS = 100_000  # for lowess, which every search would try
_R_GAPS = "abs({score} - approx(lowess({score}, {event}, iter = 0), xout = {score}, ties = mean)$y)"
# Each is a statistic of the gaps between the risks and their calibration curve, and the same in R.
_OF_GAPS: dict[str, tuple[Callable[[Floats], np.floating], str]] = {
    "ici": (np.mean, f"mean({_R_GAPS})"),
    "e50": (np.median, f"median({_R_GAPS})"),
    "e90": (lambda gaps: np.quantile(gaps, 0.9), f"quantile({_R_GAPS}, 0.9)"),
    "emax": (np.max, f"max({_R_GAPS})"),
}


class _Binning(NamedTuple):
    """A rule that makes ten bins."""

    code: str
    words: str
    edges: Callable[[Floats], Floats]  # from the scores to the inner edges
    python: str  # the same, of the scores `x`


_BINNINGS = (
    _Binning(
        code="deciles",
        words="at their deciles",
        edges=lambda scores: np.quantile(scores, TENTHS),
        python="np.quantile(x, np.arange(1, 10) / 10)",
    ),
    _Binning(
        code="equal_bins",
        words="in ten equal steps from 0 to 1",
        edges=lambda _: TENTHS,
        python="np.arange(1, 10) / 10",
    ),
    _Binning(
        code="equal_bins_of_range",
        words="in ten equal steps over their range",
        edges=lambda scores: scores.min() + np.ptp(scores) * TENTHS,
        python="x.min() + np.ptp(x) * (np.arange(1, 10) / 10)",
    ),
)


def calibration_definitions(measure: Measure) -> Iterator[Definition]:
    """Yield the other definitions of a measure of calibration, if it is one."""
    if measure.name == "calibration_intercept":
        yield Definition(
            "intercept_with_slope",
            "the intercept is fitted together with the slope, as in rms::val.prob",
            lambda variant: float(variant.summaries[logits].slope.coefficients[0]),
            r="coef(glm(({event}) ~ qlogis({score}), binomial, epsilon = 1e-14))[[1]]",
            holds=lambda variant: bool(variant.summaries[logits].classes_overlap),
        )
    yield from definitions_on_bands(measure)
    if measure.name in _OF_GAPS:
        statistic, call = _OF_GAPS[measure.name]
        yield Definition(
            "lowess_curve",
            "the calibration curve is a lowess smooth, as in rms::val.prob",
            lambda variant: float(statistic(variant.summaries[lowess_gaps])),
            r=call,
            holds=_can_smooth,
        )


def definitions_on_bands(measure: Measure) -> Iterator[Definition]:
    """Yield the other definitions that can be combined with other bins."""
    if measure.name == "hosmer_lemeshow_p_value":
        words = "it has two fewer degrees of freedom, as for the rows that the model was fitted to"
        yield Definition("two_fewer_degrees", words, _on_fewer_degrees)


def _on_fewer_degrees(variant: Variant) -> float:
    counts = variant.summaries[band_counts]
    return float(special.chdtrc(counts.degrees - 2, counts.statistic))


def _can_smooth(variant: Variant) -> bool:
    return variant.sample.n <= _MOST_ROWS and bool(np.ptp(score_of(variant.rows)) > 0)


def binned_definitions(unbinned: Definition, measure: Measure) -> Iterator[Definition]:
    """Yield a definition on each kind of bins, with an edge in the bin below it and above it."""
    # No call can set the bands of these.
    makes_own_bands = measure.summary in (band_shift, band_counts, bands_too_low)
    for binning, edge_is_below in product(_BINNINGS, (True, False)):
        code = binning.code
        side = "below" if edge_is_below else "above"
        words = f"the scores are binned {binning.words}, with an edge in the bin {side} it"
        if unbinned.code:
            code = f"{code}_{unbinned.code}"
            words = f"{words}, and {unbinned.words}"
        yield Definition(
            code,
            words,
            partial(
                _on_bins,
                unbinned=unbinned,
                binning=binning,
                edge_is_below=edge_is_below,
                is_against_baseline=measure.summary is band_shift,
            ),
            python="" if makes_own_bands else _call_on_bins(unbinned, binning, edge_is_below),
            is_far_fetched=True,
            holds=lambda variant: variant.sample.counts is None and variant.has_every_class,
        )


def _call_on_bins(unbinned: Definition, binning: _Binning, edge_is_below: bool) -> str:
    """Return the template of our own call, with each score replaced by the mean of its bin."""
    side = "left" if edge_is_below else "right"
    bins = f"np.searchsorted({binning.python}, x, {side!r})"
    means = f"(lambda x: (lambda k: np.bincount(k, x)[k] / np.bincount(k)[k])({bins}))({{score}})"
    return unbinned.by_evaluate.replace(", weights={weights}", "").replace("{score}", means)


def _on_bins(
    variant: Variant,
    *,
    unbinned: Definition,
    binning: _Binning,
    edge_is_below: bool,
    is_against_baseline: bool,
) -> float:
    """Return the figure when each score is the mean of its bin, or the PSI on the
    baseline's bins.
    """
    model = BinaryPredictions.of(variant.model)
    score = score_of(variant.rows)
    reference = present(present(model.baseline).scores) if is_against_baseline else score
    edges = np.unique(binning.edges(reference))
    if not edge_is_below:
        edges = np.nextafter(edges, -np.inf)
    bins = len(edges) + 1

    if not is_against_baseline:
        bin_of_row = np.searchsorted(edges, score)
        means = ratio(sum_by(bin_of_row, score, bins), sum_by(bin_of_row, None, bins))
        model = replace(model, score=means[bin_of_row])
    rows_in_bins = sum_by(np.searchsorted(edges, reference), None, bins)
    baseline = BaselineBands(weight=rows_in_bins, effective_size=len(reference))
    model = replace(model, grade=None, grades=None, edges=edges, baseline=baseline)
    return unbinned.compute(variant.with_model(model))
