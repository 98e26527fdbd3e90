"""The population stability index: how far a split's scores have moved from the baseline's.

It needs no outcomes, so a period has one before its outcomes are in.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from rbridge_metrics._core.arrays import Bounds, Floats, no_bounds, ratio, sum_by, total
from rbridge_metrics._core.measure import NON_NEGATIVE, ClosedForm, InR, measure
from rbridge_metrics._core.predictions import present
from rbridge_metrics._core.summary import Need, Summaries, summary
from rbridge_metrics._sentences import say
from rbridge_metrics._tasks.bands import Bands
from rbridge_metrics._tasks.binary.outputs import BinaryPredictions

_IN_AN_EMPTY_BAND = 0.5  # rows; with none, the logarithm would be infinite
_HALVINGS = 64

BASELINE = Need(
    lambda model: isinstance(model, BinaryPredictions) and model.baseline is not None,
    "a {score}, and a {split} with development rows or periods",
)


class BandShift(NamedTuple):
    """The weight in each band, and the effective number of rows, now and in the baseline."""

    now: Floats
    baseline: Floats
    size_now: float
    size_of_baseline: float

    @property
    def degrees(self) -> int:
        """The degrees of freedom: the bands that have rows on either side, less one."""
        return int(np.count_nonzero(self.now + self.baseline)) - 1

    @property
    def unit(self) -> float:
        """The factor by which a chi-squared gives the PSI of no change (Yurdakul and
        Naranjo 2020).
        """
        return 1 / self.size_now + 1 / self.size_of_baseline


@summary(BASELINE, by_engine="counts", of_event=True)
def band_shift(summaries: Summaries) -> BandShift:
    """Return the shift over the baseline's tenths, or over the model's own grades if
    it has them.
    """
    model = BinaryPredictions.of(summaries.rows.model)
    baseline = present(model.baseline)
    bands = len(baseline.weight)
    if model.edges is None:
        band = present(model.grade)
    else:
        band = np.searchsorted(model.edges, present(model.score))
    design = summaries.design
    return BandShift(
        now=sum_by(band, summaries.weights, bands),
        baseline=baseline.weight,
        size_now=Bands(design, band, bands).effective_size if design else np.nan,
        size_of_baseline=baseline.effective_size,
    )


def _what_chance_gives(summaries: Summaries) -> str:
    """Return a note with the mean PSI of rows that have not changed at all."""
    shift = summaries[band_shift]
    empty = np.count_nonzero((shift.now == 0) != (shift.baseline == 0))
    has_subjects = summaries.design is not None and summaries.design.subjects is not None
    expected = shift.degrees * shift.unit
    return say("note.psi_by_chance", expected=expected, empty=empty, has_subjects=has_subjects)


def _noncentral_interval(shift: BandShift, level: float) -> Bounds:
    """Return the true shifts under which this PSI would not be surprising.

    PSI / unit is noncentral chi-squared on k degrees, with a noncentrality of λ = true PSI / unit.
    Patnaik (1949) takes that as c × χ² on (k + λ) / c degrees, where c = (k + 2λ) / (k + λ). Each
    limit is the λ that puts the statistic at the edge of one tail, and is found by bisection.
    """
    degrees = shift.degrees
    if not degrees:
        return no_bounds()
    statistic = float(psi(shift)) / shift.unit
    # The two limits are sought side by side. A PSI below its mean under no change is luck, and
    # must not lower the upper one.
    statistics = np.array([statistic, max(statistic, degrees)])
    shares_below = (1 + np.array([level, -level])) / 2
    too_small = np.zeros(2)
    too_large = (np.sqrt(statistics) + 20) ** 2
    for _ in range(_HALVINGS):
        middle = (too_small + too_large) / 2
        scale = (degrees + 2 * middle) / (degrees + middle)
        is_too_small = special.chdtr((degrees + middle) / scale, statistics / scale) > shares_below
        too_small = np.where(is_too_small, middle, too_small)
        too_large = np.where(is_too_small, too_large, middle)
    low, high = too_small
    return np.asarray(low * shift.unit), np.maximum(high, statistic) * shift.unit


@measure(
    title="PSI",
    family="stability",
    summary=band_shift,
    formula="Σ (share − baseline share) × ln(share / baseline share) over the bands",
    meaning="The population stability index, or how far the shares in each grade, or else in "
    "each tenth of the score, have moved from those of the baseline {split}. By "
    "convention, below 0.1 is stable and above 0.25 a large shift.",
    range=NON_NEGATIVE,
    better=None,
    is_a_fraction=True,
    default=False,
    undefined="all the rows are in one band",
    estimate_note=_what_chance_gives,
    interval=ClosedForm(
        "noncentral chi-squared",
        _noncentral_interval,
        r="psi_limits(in_psi_bands(), in_psi_bands(baseline()))",
        is_for_any_design=True,
        short_name="noncentral",
        r_takes_counts=True,
    ),
    r=InR(None, "psi(in_psi_bands()$weight, in_psi_bands(baseline())$weight)"),
    is_resampled=False,  # that adds noise, and noise only ever raises a PSI
)
def psi(shift: BandShift) -> Floats:
    is_used = shift.now + shift.baseline > 0

    def shares(weight: Floats) -> Floats:
        filled = np.where(is_used & (weight == 0), _IN_AN_EMPTY_BAND, weight)
        return filled / total(filled)[..., None]

    now, before = shares(shift.now), shares(shift.baseline)
    index = total(np.where(is_used, (now - before) * np.log(ratio(now, before)), 0.0))
    return np.where(is_used.sum(axis=-1) > 1, index, np.nan)
