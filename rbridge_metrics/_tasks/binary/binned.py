"""Calibration band by band: the expected calibration error, and tests within the bands."""

from typing import NamedTuple

import numpy as np
from scipy import special

from rbridge_metrics._core.arrays import (
    Flags,
    Floats,
    edges_below,
    over_blocks,
    ratio,
    sum_by,
    total,
)
from rbridge_metrics._core.measure import NON_NEGATIVE, UNIT, InR, measure
from rbridge_metrics._core.predictions import present
from rbridge_metrics._core.summary import Summaries, summary
from rbridge_metrics._sentences import say
from rbridge_metrics._tasks.bands import TENTHS, Bands, count_too_low
from rbridge_metrics._tasks.binary.grades import grading, jeffreys_p_values
from rbridge_metrics._tasks.binary.outputs import score_of
from rbridge_metrics._tasks.classes.outputs import PROBABILITIES
from rbridge_metrics._tasks.classes.summaries import events

_FEWEST_EXPECTED = 5  # in a cell, for the chi-squared approximation


R_BINNED_GAP = (
    "sum(abs(rowsum(w * ({came_true} - {risk}), findInterval({risk}, 1:9 / 10, left.open = TRUE))))"
    " / sum(w)"
)


def binned_gap(risk: Floats, came_true: Flags, weights: Floats | None) -> Floats:
    """Return the expected calibration error of Naeini and others (2015).

    ECE = Σ (n_b / n) × |observed − predicted| over the bins (0, 0.1], ..., (0.9, 1].
    """
    weights = np.ones(len(risk)) if weights is None else weights
    gaps = sum_by(edges_below(risk, TENTHS), weights * (came_true - risk), len(TENTHS) + 1)
    return ratio(total(np.abs(gaps)), total(weights))


@summary(PROBABILITIES, by_engine="counts", of_event=True)
def _gap_in_bins(summaries: Summaries) -> Floats:
    """Return the expected calibration error of the risks."""
    return binned_gap(score_of(summaries.rows), events(summaries.rows), summaries.weights)


@measure(
    title="ECE",
    also_called=("expected calibration error",),
    family="probability",
    summary=_gap_in_bins,
    formula="mean of |observed − predicted| in ten bins of equal width, weighted by their {rows}; "
    "with three or more classes, the highest probability is what is predicted, and the accuracy "
    "what is observed",
    meaning="The expected calibration error: how far the probabilities lie from the observed "
    "shares, on average.",
    range=UNIT,
    better="lower",
    is_of_calibration=True,
    default=False,
    why_no_interval="chance alone keeps it above 0, by more in a smaller sample",
    r=InR(None, R_BINNED_GAP.format(risk="score", came_true="event")),
)
def ece(gap: Floats) -> Floats:
    return gap


class BandCounts(NamedTuple):
    """The observed and expected rows: a line for the events and one for the others, by band."""

    observed: Floats
    expected: Floats

    @property
    def degrees(self) -> int:
        """The number of bands, without those whose risks are all 0 or all 1."""
        return int(self.expected.all(axis=0).sum())

    @property
    def statistic(self) -> float:
        """Hosmer and Lemeshow's (1980) statistic, which is Pearson's over both classes."""
        with np.errstate(all="ignore"):
            return float(np.nansum((self.observed - self.expected) ** 2 / self.expected))


@summary(PROBABILITIES, by_engine="counts", of_event=True)
def band_counts(summaries: Summaries) -> BandCounts:
    """Return the observed and expected rows in the grades or the tenths."""
    band, bands = summaries[grading].codes, summaries[grading].size
    risk, is_event = score_of(summaries.rows), events(summaries.rows)

    def of_block(rows: slice) -> list[Floats]:
        own_band = band[rows].astype(np.intp)
        weights = 1.0 if summaries.weights is None else summaries.weights[rows]
        terms = (is_event[rows], ~is_event[rows], risk[rows], 1 - risk[rows])
        return [sum_by(own_band, np.multiply(weights, term, dtype=float), bands) for term in terms]

    observed, expected = np.sum(over_blocks(of_block, len(band)), axis=0).reshape(2, 2, bands)
    return BandCounts(observed, expected)


def _weak_test(summaries: Summaries) -> str:
    """Return the note on what the test cannot show, and on bands that are too thin for it."""
    counts = summaries[band_counts]
    is_left_to_chance = counts.expected.all(axis=0)
    is_sparse = (counts.expected < _FEWEST_EXPECTED).any(axis=0) & is_left_to_chance
    return say(
        "note.hosmer_lemeshow",
        degrees=counts.degrees,
        sparse=int(is_sparse.sum()),
        fewest=_FEWEST_EXPECTED,
    )


@measure(
    title="p (Hosmer-Lemeshow)",
    also_called=("Hosmer-Lemeshow p",),
    family="probability",
    summary=band_counts,
    formula="P(χ² ≥ Σ (observed − expected)² / expected), over both classes in each band",
    meaning="A small value says that observed and {predicted risks} differ by more than chance. A "
    "large one does not show that they agree.",
    range=UNIT,
    better=None,
    undefined="it needs independent rows without sampling weights, and risks between 0 and 1",
    is_p_value=True,
    why_no_interval="a p-value is not an estimate",
    independent_rows_only=True,
    estimate_note=_weak_test,
    r=InR(None, "hosmer_lemeshow(band())"),
)
def hosmer_lemeshow_p_value(counts: BandCounts) -> Floats:
    degrees = counts.degrees
    return np.asarray(special.chdtrc(degrees, counts.statistic) if degrees else np.nan)


@summary(PROBABILITIES, by_engine="counts", of_event=True)
def bands_too_low(summaries: Summaries) -> Floats:
    """Return the number of grades or tenths whose predicted risk is too low."""
    graded, level = summaries[grading], summaries.rows.model.level
    bands = Bands(present(summaries.design), graded.codes, graded.size)
    return count_too_low(jeffreys_p_values(bands, summaries.rows, level), level)


@measure(
    title="Grades too low",
    family="probability",
    summary=bands_too_low,
    formula="the number of {bands} whose one-sided Jeffreys test is significant after Holm's "
    "adjustment",
    meaning="How many grades, or else tenths of the score, have clearly more {events} than were "
    "predicted. Ideally none.",
    range=NON_NEGATIVE,
    better="lower",
    is_of_calibration=True,
    default=False,
    why_no_interval="it is a count of tests",
    is_a_count=True,
    r=InR(None, "count_too_low(jeffreys(band()))", source="stats"),
)
def grades_too_low(count: Floats) -> Floats:
    return count
