"""Paired t-tests between models over their resamples, as caret's `diff` makes them."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from rbridge_metrics._core.arrays import Floats, ratio
from rbridge_metrics._errors import InputError
from rbridge_metrics._io.drop_ins import labels
from rbridge_metrics._phrases import quoted, suggestion
from rbridge_metrics.caret._printing import tables_out


def _step_up(scaled: Floats) -> Floats:
    """Return for each value the least of it and all later ones."""
    return np.minimum.accumulate(scaled[::-1])[::-1]


# Each takes the p-values in rising order, their ranks from 1, and their number.
_ADJUSTMENTS: dict[str, Callable[[Floats, Any, int], Floats]] = {
    "bonferroni": lambda p, rank, n: p * n,
    "holm": lambda p, rank, n: np.maximum.accumulate(p * (n + 1 - rank)),
    "hochberg": lambda p, rank, n: _step_up(p * (n + 1 - rank)),
    "BH": lambda p, rank, n: _step_up(p * n / rank),
    "fdr": lambda p, rank, n: _step_up(p * n / rank),
    "BY": lambda p, rank, n: _step_up(p * n / rank) * (1 / rank).sum(),
    "none": lambda p, rank, n: p,
}


@dataclass(frozen=True)
class TTest:
    """R's `t.test` of the differences. `parameter` is the degrees of freedom."""

    estimate: float
    stderr: float
    statistic: float
    parameter: int
    p_value: float
    conf_int: tuple[float, float]


@dataclass(frozen=True, eq=False, repr=False)
class DifferencesSummary:
    """For each metric, the differences above the diagonal and the adjusted p-values below it."""

    table: dict[str, pd.DataFrame]
    adjustment: str

    def __repr__(self) -> str:
        return (
            "Above the diagonal: the row's model minus the column's\n"
            f"Below the diagonal: p-values, with the adjustment {self.adjustment}\n\n"
        ) + tables_out(self.table, digits=4)


@dataclass(frozen=True, eq=False, repr=False)
class PairedDifferences:
    """`difs` and `statistics` are by metric, and then by a pair's name, such as `glm.diff.knn`."""

    difs: dict[str, pd.DataFrame]
    statistics: dict[str, dict[str, TTest]]
    confLevel: float
    adjustment: str
    models: list[str]
    metric: list[str]

    def summary(self) -> DifferencesSummary:
        """Return the estimates, and the p-values after adjustment."""
        tables, pairs = {}, np.triu_indices(len(self.models), 1)
        for metric, tests in self.statistics.items():
            cells = np.full((len(self.models),) * 2, np.nan)
            cells[pairs] = [test.estimate for test in tests.values()]
            cells.T[pairs] = _adjusted([test.p_value for test in tests.values()], self.adjustment)
            tables[metric] = pd.DataFrame(cells, self.models, self.models)
        return DifferencesSummary(tables, self.adjustment)

    def __repr__(self) -> str:
        return repr(self.summary())


def chosen(given: Any, argument: str, known: list[str]) -> list[str]:
    """Return the names that an argument gives, which must be known. The default is all."""
    names = known if given is None else list(dict.fromkeys(labels(given)))
    for name in names or [""]:
        if name not in known:
            raise InputError(f"{argument} cannot be {quoted(name)}. {suggestion(name, known)}")
    return names


def paired_tests(
    figures: dict[str, pd.DataFrame], level: float, adjustment: str
) -> PairedDifferences:
    """Return the tests of every pair. `figures` has, for each metric, a column for each model."""
    chosen(adjustment, "adjustment", list(_ADJUSTMENTS))
    models = list(map(str, next(iter(figures.values()))))
    pairs = list(combinations(models, 2))
    if not pairs:
        raise InputError("A difference needs at least two models.")
    if adjustment == "bonferroni":
        level = 1 - (1 - level) / len(pairs)
    difs = {
        metric: pd.DataFrame({f"{a}.diff.{b}": table[a] - table[b] for a, b in pairs})
        for metric, table in figures.items()
    }
    tests = {
        metric: {
            str(pair): _t_test(table[pair].dropna(), level, f"{metric} of {pair}") for pair in table
        }
        for metric, table in difs.items()
    }
    return PairedDifferences(
        difs=difs,
        statistics=tests,
        confLevel=level,
        adjustment=adjustment,
        models=models,
        metric=list(figures),
    )


def _t_test(differences: "pd.Series[float]", level: float, what: str) -> TTest:
    """Return the two-sided t-test that the mean difference is 0."""
    freedom, mean = len(differences) - 1, float(differences.mean())
    error = float(np.std(differences, ddof=1) / np.sqrt(freedom + 1)) if freedom > 0 else np.nan
    if not error >= 10 * np.finfo(float).eps * abs(mean):
        raise InputError(
            f"The {what} cannot be tested: it does not vary between resamples, or is known for "
            "fewer than two. Leave it out with metric= or models=."
        )
    t = float(ratio(mean, error))
    reach = float(special.stdtrit(freedom, (1 + level) / 2)) * error if error else np.nan
    p_value = float(2 * special.stdtr(freedom, -abs(t)))
    return TTest(
        estimate=mean,
        stderr=error,
        statistic=t,
        parameter=freedom,
        p_value=p_value,
        conf_int=(mean - reach, mean + reach),
    )


def _adjusted(p_values: list[float], method: str) -> Floats:
    """Return R's `p.adjust`, which does not count an undefined p-value."""
    p = np.array(p_values)
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    p[order] = np.minimum(_ADJUSTMENTS[method](p[order], np.arange(len(order)) + 1, len(order)), 1)
    return p
