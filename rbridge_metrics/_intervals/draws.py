"""Replicates of the Bayesian bootstrap, as vectors of row weights."""

from dataclasses import dataclass

import numpy as np

from rbridge_metrics._core.arrays import Codes, Floats


@dataclass(frozen=True)
class Design:
    """The units that are weighted at random: rows, cells of a table, or whole subjects."""

    multiplicity: Floats  # how many observations each unit stands for
    unit_of_row: Codes | None = None
    row_weights: Floats | None = None

    def draw(self, generator: np.random.Generator, replicates: int) -> Floats:
        """An exponential weight for each observation, and so a gamma for several together."""
        shape = (replicates, len(self.multiplicity))
        if (self.multiplicity == 1).all():
            return generator.standard_exponential(shape)
        return generator.standard_gamma(self.multiplicity, shape)

    def of_rows(self, of_units: Floats) -> Floats:
        weights = of_units if self.unit_of_row is None else of_units[..., self.unit_of_row]
        return weights if self.row_weights is None else weights * self.row_weights

    @property
    def expected(self) -> Floats:
        """The mean of the replicates' weights."""
        return self.of_rows(self.multiplicity)


@dataclass(frozen=True)
class Additions:
    """Sets of rows that follow the observed ones. A replicate takes the rows of one set."""

    weights: Floats  # with a line for each set
    chances: Floats

    def draw(self, generator: np.random.Generator, replicates: int) -> Floats:
        """The weights of all added rows, of which most are 0."""
        drawn = np.zeros((replicates, *self.weights.shape))
        taken = np.searchsorted(self.chances.cumsum()[:-1], generator.random(replicates))
        sizes = generator.standard_exponential((replicates, self.weights.shape[1]))
        drawn[np.arange(replicates), taken] = sizes * self.weights[taken]
        return drawn.reshape(replicates, self.weights.size)

    @property
    def expected(self) -> Floats:
        return (self.chances[:, None] * self.weights).ravel()
