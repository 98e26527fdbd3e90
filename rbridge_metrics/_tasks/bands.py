"""Means within bands of a score, with intervals that allow for weights and repeated subjects."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from rbridge_metrics._core.arrays import Codes, Flags, Floats, quantile_places, ratio, sum_by
from rbridge_metrics._core.summary import Design
from rbridge_metrics._tasks.base import RCalls

TENTHS = np.arange(1, 10) / 10


def tenth_edges(rising: Floats, weights: Floats) -> Floats:
    """The largest value of each band but the last. Equal values stay together."""
    edges = np.unique(rising[quantile_places(weights, TENTHS)])
    return np.asarray(edges[edges < rising[-1]])


def edges_of(values: Floats, weights: Floats | None) -> Floats:
    if weights is None:
        return tenth_edges(np.sort(values), np.ones(len(values)))
    order = np.argsort(values)
    return tenth_edges(values[order], weights[order])


def share_method(sample: Design) -> str:
    return "exact binomial" if sample.is_independent else "Korn-Graubard"


@dataclass(frozen=True)
class Bands:
    """Row i of the sample lies in band `codes[i]`, of `size` bands."""

    sample: Design
    codes: Codes
    size: int

    @cached_property
    def n(self) -> Floats:
        return sum_by(self.codes, self.sample.counts, self.size)

    @cached_property
    def weight(self) -> Floats:
        if self.sample.weights is None:
            return self.n
        return sum_by(self.codes, self.sample.row_weights, self.size)

    @cached_property
    def units(self) -> Floats:
        """How many independent rows or subjects each band has."""
        if self.sample.subjects is None:
            return self.n
        return sum_by(self._visits[1], None, self.size)

    def mean(self, values: Floats | Flags) -> Floats:
        return ratio(sum_by(self.codes, self._weighted(values), self.size), self.weight)

    def variance_of_mean(self, values: Floats | Flags) -> Floats:
        """By linearisation, with no correction for small samples."""
        return self._sum_of_squares(values - self.mean(values)[self.codes])

    def trials(self, hits: Flags, level: float) -> Floats:
        """How many independent rows would give each band's share as precisely (Korn-Graubard)."""
        if self.sample.is_independent:
            return self.n
        share = self.mean(hits)
        with np.errstate(all="ignore"):
            worth = share * (1 - share) / self.variance_of_mean(hits)
        # Where no row differs, a subject's rows are taken to tell no more than one.
        worth = np.where(np.isnan(worth), ratio(1, self._sum_of_squares(np.ones(len(hits)))), worth)
        rows, units = special.stdtrit([self.n - 1, self.units - 1], (1 + level) / 2)
        for_few_units = np.where(self.units < self.n, rows / units, 1.0) ** 2
        return np.asarray(np.minimum(worth, self.n) * for_few_units)

    @property
    def effective_size(self) -> float:
        """How many independent rows would give the bands' shares as precisely (Rao and Scott)."""
        is_used, ones = self.weight > 0, np.ones(len(self.codes))
        if self.sample.is_independent:
            return float(self.n.sum())
        of_all = Bands(self.sample, np.zeros_like(self.codes), 1)._sum_of_squares(ones)[0]
        spread = (self.weight / self.weight.sum()) @ self._sum_of_squares(ones) - of_all
        # Where all subjects spread alike over the bands, each is taken to tell as much as one row.
        return float((is_used.sum() - 1) / spread if spread > 1e-9 * of_all else 1 / of_all)

    def _weighted(self, values: Floats | Flags) -> Floats:
        weights = self.sample.row_weights
        return np.asarray(values if weights is None else values * weights, dtype=np.float64)

    @cached_property
    def _visits(self) -> tuple[Codes, Codes]:
        """Each row's pair of subject and band, and each pair's band."""
        pair, pairs = pd.factorize(np.asarray(self.sample.subjects) * self.size + self.codes)
        return pair, pairs % self.size

    def _sum_of_squares(self, terms: Floats) -> Floats:
        """Of what each unit adds to the band's mean of these terms."""
        added, band = self._weighted(terms) / self.weight[self.codes], self.codes
        if self.sample.subjects is not None:
            pair, band = self._visits
            added = sum_by(pair, added, len(band))
        elif self.sample.counts is not None:
            added = added / np.sqrt(self.sample.counts)
        return sum_by(band, added**2, self.size)


@dataclass(frozen=True)
class BandCalls(RCalls):
    @cached_property
    def design(self) -> dict[str, Any]:
        """The variable that says how often each of R's rows occurs, and whose it is."""
        sample, counts = self.sample, self.sample.counts
        design: dict[str, Any] = {"independent": sample.is_independent, "times": 1.0}
        if counts is not None and not self.is_expanded:
            design["times"] = counts
        if sample.subjects is not None:
            repeats = counts.astype(np.intp) if counts is not None and self.is_expanded else 1
            design["subject"] = np.repeat(sample.subjects, repeats)
        return {"design": design}
