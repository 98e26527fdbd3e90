"""The delta method: a figure's standard error, from how it moves with the weight of each row.

One mechanism serves independent rows, sampling weights, subjects and paired differences.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from rbridge_metrics._core.arrays import Bounds, Codes, Floats, dot, ratio, sum_by, total
from rbridge_metrics._core.closed_forms import normal_interval
from rbridge_metrics._core.estimates import values_of
from rbridge_metrics._core.measure import DeltaMethod, Influence, Measure
from rbridge_metrics._core.summary import CLASSES, Design, Rows, Summaries, Summary, present

MOST_TABLE_CLASSES = 30  # beyond, a table has too many cells to treat one by one
_FEWEST_IN_A_CELL = 5
_STEP = 1e-3
_STENCIL = {2: -1 / 12, 1: 8 / 12, -1: -8 / 12, -2: 1 / 12}  # a derivative from four steps
_ROUNDING = 1e-11


class Scale(NamedTuple):
    """One on which a figure's limits lie evenly about it."""

    onto: Callable[[Any], Any]
    slope: Callable[[Any], Any]
    back: Callable[[Any], Any]

    @np.errstate(all="ignore")
    def limits(self, estimate: Any, error: Any, quantiles: Bounds) -> Bounds:
        low, high = (self.onto(estimate) + q * error * self.slope(estimate) for q in quantiles)
        return self.back(low), self.back(high)


SCALES = {
    "identity": Scale(np.asarray, np.ones_like, np.asarray),
    "log": Scale(np.log, np.reciprocal, np.exp),
    "logit": Scale(special.logit, lambda x: 1 / (x * (1 - x)), special.expit),
    "square": Scale(np.square, lambda x: 2 * x, lambda y: np.sqrt(np.maximum(y, 0))),
    "Fisher": Scale(np.arctanh, lambda x: 1 / (1 - x * x), np.tanh),
    "Fisher of root": Scale(
        lambda x: np.arctanh(np.sqrt(x)),
        lambda x: 0.5 / np.sqrt(x) / (1 - x),
        lambda y: np.tanh(np.maximum(y, 0)) ** 2,
    ),
    "log complement": Scale(
        lambda x: -np.log1p(-x), lambda x: 1 / (1 - x), lambda y: -np.expm1(-y)
    ),
}
_IN_R = {  # onto a scale, and back
    "identity": ("(%s)", "%s"),
    "log": ("log(%s)", "exp(%s)"),
    "square": ("(%s)^2", "sqrt(%s)"),
    "log complement": ("-log(1 - (%s))", "1 - exp(-%s)"),
}


@cache
def normal_quantiles(level: float) -> Bounds:
    return normal_interval(0.0, 1.0, level)


def unit_totals(values: Floats, design: Design) -> Floats:
    """The weighted sum in each subject or row, scaled so that its square counts a row's repeats."""
    weighted = values if design.row_weights is None else values * design.row_weights
    if design.subjects is not None:
        return sum_by(design.subjects, weighted, design.units)
    return weighted if design.counts is None else weighted / np.sqrt(design.counts)


def standard_errors(influence: Influence, design: Design, is_corrected: bool = True) -> Floats:
    """Corrected by n / (n − 1), they are those of R's `survey` and `riskRegression`."""
    if influence.weight is not None and design.is_independent:
        variance = np.einsum("ki,ki,i->k", influence.values, influence.values, influence.weight)
    else:
        variance = dot(totals := unit_totals(influence.of_rows(), design), totals)
    return np.asarray(np.sqrt(variance * ratio(design.units, design.units - is_corrected)))


def unit_weights(design: Design, codes: Codes, size: int) -> Floats:
    """What a typical row or subject weighs in each class: its weight over Kish's effective size."""
    if design.is_independent:
        return np.ones(size)
    weights = np.ones(len(codes)) if design.row_weights is None else design.row_weights
    if design.subjects is None:
        squares = sum_by(codes, weights * present(design.weights), size)
    else:
        pairs, pair = np.unique(design.subjects * size + codes, return_inverse=True)
        squares = sum_by(pairs % size, sum_by(pair, weights, len(pairs)) ** 2, size)
    return np.nan_to_num(ratio(squares, sum_by(codes, weights, size)), nan=1.0)


def with_averages(each: list[Influence], values: Floats, of: Summaries) -> Influence:
    """From that on each class's figure, also that on their macro and weighted averages."""
    truth, rows = of.rows.truth, np.concatenate([one.of_rows() for one in each])
    support = sum_by(truth, of.weights, len(each))
    shares, is_seen = support / support.sum(), support > 0
    weighted = shares[is_seen] @ rows[is_seen] + (values[truth] - values[-1]) / support.sum()
    return Influence(np.vstack([rows, rows.mean(axis=0), weighted]))


class Term(NamedTuple):
    """A number for each row, and the same in R."""

    of: Callable[[Rows], Any]
    r: str


@dataclass(frozen=True)
class Means:
    """A figure as a function of the means of some terms, and of the total weight `n`.

    The formula is arithmetic that R and Python read alike, so each differentiates it for itself.
    """

    formula: str
    terms: Mapping[str, Term]

    @cached_property
    def _code(self) -> Any:
        return compile(self.formula, "<formula>", "eval")

    @np.errstate(all="ignore")
    def with_gradient(self, means: Floats, n: float) -> tuple[Floats, Floats]:
        """Terms are along the first axis. A tiny imaginary step gives derivatives to all digits."""
        steps = 1e-20 * np.where(means == 0, 1.0, np.abs(means))
        directions = np.eye(len(means)).reshape(len(means), -1, *[1] * (means.ndim - 1))
        named = dict(
            zip(self.terms, means[:, None] + 1j * steps[:, None] * directions, strict=True)
        )
        moved = eval(self._code, {"sqrt": np.sqrt, "n": n}, named)
        return moved.real[0], moved.imag / steps

    def influence(self, _: Measure, of: Summaries) -> Influence:
        n = len(of.rows.truth) if of.weights is None else float(of.weights.sum())
        values, terms = np.zeros(len(of.rows.truth)), self.terms.values()
        sums = total if of.weights is None else partial(dot, of.weights)
        means = np.array([sums(term.of(of.rows)) for term in terms]) / n
        # Each term is made again, since keeping them all would take more memory than the rows do.
        for term, mean, slope in zip(terms, means, self.with_gradient(means, n)[1], strict=True):
            part = term.of(of.rows) - mean
            values += np.multiply(part, slope / n, out=part)
        return Influence(values[None])


def of_means(formula: str, scale: str = "identity", **terms: Term) -> DeltaMethod:
    means, listed = Means(formula, terms), ", ".join(f"{k} = {each.r}" for k, each in terms.items())
    formula, (onto, back) = formula.replace("**", "^"), _IN_R.get(scale, ("%s", "%s"))
    design = f"survey::svydesign(~1, weights = ~w, data = data.frame(w, {listed}))"
    found = f"survey::svymean(~{' + '.join(terms)}, {design})"
    usual = back % f"confint(survey::svycontrast({found}, quote({onto % formula})), level = level)"
    usual *= scale in _IN_R and not re.search(r"\bn\b", formula)
    r = f"of_means({formula}, {listed})"
    return DeltaMethod(means.influence, r, scale=scale, source="survey", usual_r=usual, basis=means)


@dataclass(frozen=True, eq=False)
class Table:
    """Figures of the square table of true classes against calls, whose cells go row by row."""

    cells: Callable[[Summaries], Floats]
    calls: Callable[[Rows], Codes]

    def summaries(self, rows: Rows, tables: Floats) -> Summaries:
        """Of a row for each cell, under the weights of many tables."""
        model, classes = rows.model, len(rows.task.levels)
        truth, calls = np.divmod(np.arange(classes**2), classes)
        score = None
        if model.threshold is not None:
            below = np.nextafter(model.threshold, -np.inf)
            score = np.where(calls == rows.task.positive, model.threshold, below)
        model = replace(model.take(slice(0)), predicted=calls, score=score)
        return Summaries(Rows(rows.task, truth, model), tables)

    @cached_property
    def _nudged(self) -> Summary[Summaries]:
        def nudged(of: Summaries) -> Summaries:
            cells = self.cells(of)
            steps = np.diag(_STEP * cells)[cells > 0]
            return self.summaries(of.rows, np.concatenate([cells + k * steps for k in _STENCIL]))

        return Summary(nudged, CLASSES)

    def influence(self, measure: Measure, of: Summaries) -> Influence:
        cells, found = self.cells(of), values_of(measure, of[self._nudged]).T
        changes = np.array([*_STENCIL.values()]) @ found.reshape(len(found), len(_STENCIL), -1)
        changes[np.abs(changes) < _ROUNDING * _STEP * np.abs(found[:, :1])] = 0.0
        values = np.zeros((len(found), len(cells)))
        values[:, cells > 0] = changes / (_STEP * cells[cells > 0])
        classes = len(of.rows.task.levels)
        return Influence(
            values, cells, lambda: of.rows.truth.astype(np.intp) * classes + self.calls(of.rows)
        )

    def is_well_filled(self, of: Summaries) -> bool:
        """Whether each observed class has enough hits, misses and false alarms."""
        table = self.cells(of).reshape(classes := len(of.rows.task.levels), classes)
        if of.design is not None:
            table = table / unit_weights(of.design, of.rows.truth, classes)[:, None]
        hits = table.diagonal()
        counts = np.array([hits, total(table) - hits, total(table.T) - hits])
        return bool((counts[:, total(table) > 0] >= _FEWEST_IN_A_CELL).all())

    def delta(self, r: str, scale: str = "identity") -> DeltaMethod:
        return DeltaMethod(
            self.influence,
            r,
            scale=scale,
            source="survey",
            basis=self,
            holds=self.is_well_filled,
            exists=lambda rows: len(rows.task.levels) <= MOST_TABLE_CLASSES,
        )
