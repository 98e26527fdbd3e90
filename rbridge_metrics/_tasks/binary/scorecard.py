"""The measures by which credit scorecards are judged."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from rbridge_metrics._core.arrays import Bounds, Floats, ratio, sum_by, total
from rbridge_metrics._core.digits import figure
from rbridge_metrics._core.measure import (
    NON_NEGATIVE,
    SIGNED_UNIT,
    UNIT,
    Analytic,
    InR,
    Measure,
    PairedTest,
    measure,
)
from rbridge_metrics._core.ranking import Ranking
from rbridge_metrics._core.summary import Need, Summaries, summary
from rbridge_metrics._intervals.paired import Test
from rbridge_metrics._tasks.bands.means import Bands
from rbridge_metrics._tasks.binary import ranking
from rbridge_metrics._tasks.binary.summaries import ranking as by_score

_IN_AN_EMPTY_BAND = 0.5  # rows; with none, the logarithm would be infinite


def _stretched(form: Analytic) -> Analytic:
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
    assert isinstance(concordance.interval, Analytic)
    assert concordance.paired is not None
    call, plain = concordance.r.call, concordance.r.plain
    return replace(
        concordance,
        compute=lambda summary: 2 * concordance(summary) - 1,
        range=SIGNED_UNIT,
        aliases=(),
        default=False,
        interval=_stretched(concordance.interval),
        paired=_doubled(concordance.paired),
        r=InR(call and f"2 * {call} - 1", f"2 * {plain} - 1"),
        **record,
    )


gini = somers_d(
    ranking.auc,
    name="gini",
    title="Gini",
    formula="2 AUC − 1",
    meaning="Also called the accuracy ratio or Somers' D; 0 is chance and 1 a perfect order.",
)


@measure(
    title="KS",
    family="ranking",
    summary=by_score,
    formula="maximum over cutoffs of |sensitivity + specificity − 1|",
    meaning="The Kolmogorov-Smirnov distance between the scores of the two classes. It is blind "
    "to their direction, and above 0 even for a useless score.",
    range=UNIT,
    better="higher",
    undefined=ranking.auc.undefined,
    default=False,
    beats=ranking.auc.beats,
    r=InR(
        'largest_gap(performance(prediction({score}, {event}), "tpr", "fpr"))',
        "with(steps({score}, {event}), max(abs(tp / sum(pos) - fp / sum(neg))))",
    ),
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
    Need(("baseline",), "a {score}, and a {split} with development rows or periods"),
    by_engine="counts",
    of_event=True,
)
def band_shift(of: Summaries) -> Shift:
    """The bands are the baseline's tenths, unless the model has grades of its own."""
    model, baseline = of.rows.model, of.rows.model["baseline"]
    codes = np.searchsorted(model["edges"], model["score"]) if "edges" in model else model["grade"]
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
    meaning="The population stability index: how far the scores have moved from those of the "
    "baseline. By convention, below 0.1 is stable and above 0.25 a large shift.",
    range=NON_NEGATIVE,
    better=None,
    default=False,
    caveat=_by_chance,
    interval=Analytic(
        "noncentral chi-squared",
        _noncentral,
        "psi_limits(in_psi_bands(), in_psi_bands(baseline()))",
        is_for_any_design=True,  # resampling adds noise, and noise only ever raises a PSI
        short_name="noncentral",
    ),
    r=InR(None, "psi(in_psi_bands()$weight, in_psi_bands(baseline())$weight)"),
)
def psi(shift: Shift) -> Floats:
    is_used = shift.now + shift.baseline > 0
    filled = (np.where(is_used & (each == 0), _IN_AN_EMPTY_BAND, each) for each in shift[:2])
    now, before = (each / total(each)[..., None] for each in filled)
    return total(np.where(is_used, (now - before) * np.log(ratio(now, before)), 0.0))
