"""The delta method for any figure of a confusion matrix, such as kappa, F1 or a net benefit.

A row's influence is the derivative of the figure by the weight of its cell. That is found
numerically, from the measure's own formula, so a measure needs to declare nothing more.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rbridge_metrics._core.arrays import Codes, Floats, total
from rbridge_metrics._core.estimates import values_of
from rbridge_metrics._core.influence import unit_weights
from rbridge_metrics._core.measure import DeltaMethod, Influence, Measure
from rbridge_metrics._core.predictions import Rows
from rbridge_metrics._core.summary import Summaries, Summary
from rbridge_metrics._tasks.classes.outputs import CLASSES, ClassPredictions

MOST_TABLE_CLASSES = 30  # beyond, a table has too many cells to treat one by one
_FEWEST_IN_A_CELL = 5
_STEP = 1e-3  # as a share of the cell
# The five-point stencil: f′(x) × h ≈ Σ coefficient × f(x + multiple × h), with an error of order
# h⁴.
_STENCIL = {2: -1 / 12, 1: 8 / 12, -1: -8 / 12, -2: 1 / 12}
_ROUNDING = 1e-11


@dataclass(frozen=True, eq=False)
class FunctionOfTable:
    """Figures of the square table of true classes against calls, whose cells go row by row."""

    cells: Callable[[Summaries], Floats]
    calls: Callable[[Rows], Codes]  # gives the class that each row is called
    r_draws: str  # the name under which R is given the random numbers of its Dirichlet draws

    def summaries(self, rows: Rows, tables: Floats) -> Summaries:
        """Return the summaries of many tables at once. Each cell is a row, and each table a
        weighting.
        """
        classes = len(rows.task.levels)
        truth, calls = np.divmod(np.arange(classes**2), classes)
        model = ClassPredictions.of(rows.model).calling(calls, rows.task)
        return Summaries(Rows(rows.task, truth, model), tables)

    @cached_property
    def _stepped(self) -> Summary[Summaries]:
        """The tables in which one filled cell has taken one step of the stencil."""

        def stepped(summaries: Summaries) -> Summaries:
            cells = self.cells(summaries)
            steps = np.diag(_STEP * cells)[cells > 0]
            tables = np.concatenate([cells + multiple * steps for multiple in _STENCIL])
            return self.summaries(summaries.rows, tables)

        return Summary(stepped, CLASSES)

    def influence(self, measure: Measure, summaries: Summaries) -> Influence:
        """Return the influence of a row in each cell, on each of the measure's figures."""
        cells = self.cells(summaries)
        is_filled = cells > 0
        figures = values_of(measure, summaries[self._stepped]).T
        by_step_and_cell = figures.reshape(len(figures), len(_STENCIL), -1)
        changes = np.array([*_STENCIL.values()]) @ by_step_and_cell
        # A figure that does not depend on a cell must have no influence there, and not dust.
        changes[np.abs(changes) < _ROUNDING * _STEP * np.abs(figures[:, :1])] = 0.0
        derivatives = np.zeros((len(figures), len(cells)))
        derivatives[:, is_filled] = changes / (_STEP * cells[is_filled])

        def cell_of_each_row() -> Codes:
            rows = summaries.rows
            return rows.truth.astype(np.intp) * len(rows.task.levels) + self.calls(rows)

        return Influence(derivatives, weight=cells, kinds=cell_of_each_row)

    def is_well_filled(self, summaries: Summaries) -> bool:
        """Return whether each observed class has enough hits, misses and false alarms."""
        return summaries[self._fewest_of_a_kind] >= _FEWEST_IN_A_CELL - _ROUNDING

    @cached_property
    def _fewest_of_a_kind(self) -> Summary[float]:
        """The least of the observed classes' hits, misses and false alarms.

        Weights and subjects count by their effective number, so ten errors of one subject are one.
        """

        def fewest(summaries: Summaries) -> float:
            rows, design = summaries.rows, summaries.design
            classes = len(rows.task.levels)
            table = self.cells(summaries).reshape(classes, classes)
            hits = table.diagonal()
            misses = total(table) - hits
            false_alarms = total(table.T) - hits
            counts = np.array([hits, misses, false_alarms])
            if design is not None and not design.is_independent:
                truth, calls = rows.truth.astype(np.intp), self.calls(rows).astype(np.intp)
                if_wrong = classes * (truth != calls)
                by_truth = unit_weights(design, truth + if_wrong, 2 * classes)
                by_call = unit_weights(design, calls + if_wrong, 2 * classes)
                counts = counts / np.append(by_truth, by_call[classes:]).reshape(counts.shape)
            return float(counts[:, total(table) > 0].min(initial=np.inf))

        return Summary(fewest, CLASSES)

    def delta(self, r: str) -> DeltaMethod:
        """Declare the delta method of a figure of this table. `r` is the same in R."""
        return DeltaMethod(
            self.influence,
            r,
            source="survey",
            basis=self,
            holds=self.is_well_filled,
            unless="thin_table",
            exists=lambda rows: len(rows.task.levels) <= MOST_TABLE_CLASSES,
        )
