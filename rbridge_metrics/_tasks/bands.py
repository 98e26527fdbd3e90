"""Means within bands of a score, with variances that allow for weights and repeated subjects.

They give the table of grades, the tenths of a regression and the PSI. `bands.R` has the same in R.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from rbridge_metrics._core.arrays import (
    Codes,
    Flags,
    Floats,
    over_blocks,
    quantile_positions,
    ratio,
    sum_by,
)
from rbridge_metrics._core.paired_tests import holm
from rbridge_metrics._core.summary import SamplingDesign
from rbridge_metrics._core.tables import NUMBER, TEXT, WHOLE, Columns

TENTHS = np.arange(1, 10) / 10


def tenth_edges(rising: Floats, weights: Floats, more: Floats | None = None) -> Floats:
    """Return the largest value of each tenth but the last. Equal values stay together."""
    edges = np.unique(rising[quantile_positions(weights, TENTHS, more)])
    return np.asarray(edges[edges < rising[-1]])


def edges_of(values: Floats, weights: Floats | None) -> Floats:
    """Return the `tenth_edges` of values in any order."""
    if weights is None:
        return tenth_edges(np.sort(values), np.broadcast_to(1.0, len(values)))
    order = np.argsort(values)
    return tenth_edges(values[order], weights[order])


def share_method(sample: SamplingDesign) -> str:
    """Return the name of the method by which a band's share gets its interval."""
    return "exact binomial" if sample.is_independent else "Korn-Graubard"


@dataclass(frozen=True)
class Bands:
    """Row i of the sample lies in band `codes[i]`, of `size` bands."""

    sample: SamplingDesign
    codes: Codes
    size: int

    @cached_property
    def n(self) -> Floats:
        """The number of observations in each band."""
        return sum_by(self.codes, self.sample.counts, self.size)

    @cached_property
    def weight(self) -> Floats:
        """The weight of each band."""
        if self.sample.weights is None:
            return self.n
        return sum_by(self.codes, self.sample.row_weights, self.size)

    @cached_property
    def units(self) -> Floats:
        """How many independent rows or subjects each band has."""
        if self.sample.subjects is None:
            return self.n
        _, band_of_pair = self._subjects_in_bands
        return sum_by(band_of_pair, None, self.size)

    def mean(self, values: Floats | Flags) -> Floats:
        """Return each band's weighted mean."""
        return ratio(self._sums(lambda rows: self._weighted(values[rows], rows)), self.weight)

    def variance_of_mean(self, values: Floats | Flags) -> Floats:
        """Return the variance of each band's mean, by the delta method and without n / (n − 1)."""
        return self._sum_of_squares(values, about=self.mean(values))

    def trials(self, hits: Flags, level: float) -> Floats:
        """Return how many independent rows would give each band's share of hits as precisely.

        This is Korn and Graubard's (1998) effective size, p (1 − p) / var(p), for an exact
        binomial interval. It is at most the number of rows, and where the subjects are fewer
        than the rows it is multiplied by (t of the rows / t of the subjects)².
        """
        if self.sample.is_independent:
            return self.n
        share = self.mean(hits)
        with np.errstate(all="ignore"):
            size = share * (1 - share) / self.variance_of_mean(hits)
        # Where no row differs, a subject's rows are taken to tell no more than one.
        by_weights_alone = ratio(1, self._sum_of_squares(np.ones(len(hits))))
        size = np.where(np.isnan(size), by_weights_alone, size)
        t_of_rows, t_of_units = special.stdtrit([self.n - 1, self.units - 1], (1 + level) / 2)
        for_few_units = np.where(self.units < self.n, t_of_rows / t_of_units, 1.0) ** 2
        return np.asarray(np.minimum(size, self.n) * for_few_units)

    @property
    def effective_size(self) -> float:
        """How many independent rows would give the shares of the bands as precisely.

        This is Rao and Scott's (1981) first-order correction. For k bands with shares p, it is
        (k − 1) / Σ var(p) / p.
        """
        if self.sample.is_independent:
            return float(self.n.sum())
        ones = np.ones(len(self.codes))
        as_one_band = Bands(self.sample, np.zeros_like(self.codes), 1)
        of_all = as_one_band._sum_of_squares(ones)[0]  # 1 / Kish's effective size
        shares = self.weight / self.weight.sum()
        relative_variances = shares @ self._sum_of_squares(ones) - of_all
        if relative_variances > 1e-9 * of_all:
            return float((np.count_nonzero(self.weight) - 1) / relative_variances)
        # All subjects spread alike over the bands, so each is taken to tell as much as one row.
        return float(1 / of_all)

    def _weighted(self, values: Floats | Flags, rows: slice = slice(None)) -> Floats:
        weights = self.sample.row_weights
        return np.asarray(values if weights is None else values * weights[rows], dtype=np.float64)

    def _sums(self, of_rows: Callable[[slice], Floats]) -> Floats:
        """Return each band's sum of the values that this gives for any block of the rows."""
        of_blocks = over_blocks(
            lambda rows: sum_by(self.codes[rows], of_rows(rows), self.size), len(self.codes)
        )
        return np.asarray(np.sum(of_blocks, axis=0))

    @cached_property
    def _subjects_in_bands(self) -> tuple[Codes, Codes]:
        """Each row's pair of subject and band, and each pair's band."""
        pair_of_row, pairs = pd.factorize(np.asarray(self.sample.subjects) * self.size + self.codes)
        return pair_of_row, pairs % self.size

    def _sum_of_squares(self, terms: Floats | Flags, about: Floats | None = None) -> Floats:
        """Return, for each band, the sum of squares of what each unit adds to the mean of these
        terms. With `about`, each term is first less its band's value of that.
        """
        band_weights = self.weight

        def added_by(rows: slice) -> Floats:
            bands = self.codes[rows].astype(np.intp)
            own = terms[rows] if about is None else terms[rows] - about.take(bands)
            return np.asarray(self._weighted(own, rows) / band_weights.take(bands))

        if self.sample.subjects is not None:
            pair_of_row, band_of_pair = self._subjects_in_bands
            added_by_subject = sum_by(pair_of_row, added_by(slice(None)), len(band_of_pair))
            return sum_by(band_of_pair, added_by_subject**2, self.size)
        counts = self.sample.counts  # a row that occurs c times is c units, as in `unit_totals`
        return self._sums(
            lambda rows: added_by(rows) ** 2 / (1 if counts is None else counts[rows])
        )


GRADE_COLUMNS: Columns = {
    "split": TEXT,
    "grade": TEXT,
    "n": WHOLE,
    "events": WHOLE,
    "predicted": NUMBER,
    "observed": NUMBER,
    "low": NUMBER,
    "high": NUMBER,
    "p_value": NUMBER,
    "method": TEXT,
    "persons": NUMBER,
    "share": NUMBER,
    "p_too_low": NUMBER,  # one-sided, that the prediction is too low
    "p_adjusted": NUMBER,  # the same, after Holm's adjustment for the number of grades
}
MOST_GRADES = 100


def count_too_low(p_too_low: Floats, level: float) -> Floats:
    """Return in how many bands the prediction is too low, after Holm's adjustment."""
    if np.isnan(p_too_low).all():
        return np.asarray(np.nan)
    return np.asarray(np.count_nonzero(holm(p_too_low) < 1 - level), dtype=np.float64)
