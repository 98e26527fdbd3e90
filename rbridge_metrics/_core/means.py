"""The delta method for any figure that is a function of means, such as the RMSE or R².

For f(m₁, ..., m_k), where m_j is the mean of a term t_j, a row's influence is
Σ_j ∂f/∂m_j × (t_j − m_j) / n. A measure gives only f and its terms.
"""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, reduce
from types import CodeType
from typing import Any, NamedTuple

import numpy as np

from rbridge_metrics._core.arrays import Floats, dot, over_blocks, total
from rbridge_metrics._core.measure import DeltaMethod, InfluenceInBlocks, Measure
from rbridge_metrics._core.predictions import Rows
from rbridge_metrics._core.scales import ScaleName
from rbridge_metrics._core.summary import Summaries

# How R puts a formula onto a scale, and how it takes the limits back.
_SCALES_IN_R: dict[ScaleName, tuple[str, str]] = {
    "identity": ("({})", "{}"),
    "log": ("log({})", "exp({})"),
    "square": ("({})^2", "sqrt({})"),
    "log complement": ("-log(1 - ({}))", "1 - exp(-{})"),
}


class Term(NamedTuple):
    """A number for each row, such as its squared error, and the R code that gives the same."""

    of: Callable[[Rows], Any]
    r: str
    total: Callable[[Summaries], Floats] | None = None  # its weighted sum, if a summary has that

    def weighted_sum(self, summaries: Summaries) -> float:
        if self.total is not None:
            return float(self.total(summaries))
        rows, weights = summaries.rows, summaries.weights

        def of_block(block: slice) -> Floats:
            values = self.of(rows.block(block))
            return total(values) if weights is None else dot(weights[block], values)

        return float(sum(over_blocks(of_block, len(rows.truth))))


@dataclass(frozen=True)
class FunctionOfMeans:
    """A figure as a formula of the means of some terms, and of the total weight `n`.

    The formula is arithmetic that R and Python read alike, so each differentiates it for itself.
    """

    formula: str
    terms: Mapping[str, Term]

    @np.errstate(all="ignore")
    def with_gradient(self, means: Floats, n: float) -> tuple[Floats, Floats]:
        """Return the figure, and its derivative by each mean. Terms are along the first axis.

        The derivatives are by the complex step, f′(x) = Im f(x + ih) / h (Squire and Trapp 1998).
        Nothing is subtracted, so h can be tiny and every digit is right.
        """
        steps = 1e-20 * np.where(means == 0, 1.0, np.abs(means))
        # In copy j of the means, mean j alone takes its step.
        directions = np.eye(len(means)).reshape(len(means), -1, *[1] * (means.ndim - 1))
        stepped = means[:, None] + 1j * steps[:, None] * directions
        variables = dict(zip(self.terms, stepped, strict=True))
        figures = eval(_compiled(self.formula), {"sqrt": np.sqrt, "n": n}, variables)
        return figures.real[0], figures.imag / steps

    def influence(self, _: Measure, summaries: Summaries) -> InfluenceInBlocks:
        """Return each row's influence on the figure."""
        rows, weights = summaries.rows, summaries.weights
        n = len(rows.truth) if weights is None else float(weights.sum())
        means = np.array([term.weighted_sum(summaries) for term in self.terms.values()]) / n
        _figure, gradient = self.with_gradient(means, n)

        def of_block(block: slice) -> Floats:
            some = rows.block(block)
            parts = []
            for term, mean, derivative in zip(self.terms.values(), means, gradient, strict=True):
                deviations = term.of(some) - mean
                deviations *= derivative / n
                parts.append(deviations)
            return np.asarray(reduce(operator.iadd, parts))

        return InfluenceInBlocks(len(rows.truth), of_block)


@cache
def _compiled(formula: str) -> CodeType:
    return compile(formula, "<formula>", "eval")


def names_in(formula: str) -> tuple[str, ...]:
    """Return the variables and functions that a formula uses."""
    return _compiled(formula).co_names


def of_means(formula: str, scale: ScaleName = "identity", **terms: Term) -> DeltaMethod:
    """Declare the delta method of a figure that is this formula of the means of these terms."""
    function = FunctionOfMeans(formula, terms)
    formula_in_r = formula.replace("**", "^")
    terms_in_r = ", ".join(f"{name} = {term.r}" for name, term in terms.items())

    by_survey = ""
    if scale in _SCALES_IN_R and "n" not in names_in(formula):
        onto, back = _SCALES_IN_R[scale]
        design = f"survey::svydesign(~1, weights = ~w, data = data.frame(w, {terms_in_r}))"
        means = f"survey::svymean(~{' + '.join(terms)}, {design})"
        contrast = f"survey::svycontrast({means}, quote({onto.format(formula_in_r)}))"
        by_survey = back.format(f"confint({contrast}, level = level)")

    return DeltaMethod(
        function.influence,
        r=f"of_means({formula_in_r}, {terms_in_r})",
        scale=scale,
        source="survey",
        usual_r=by_survey,
        basis=function,
    )
