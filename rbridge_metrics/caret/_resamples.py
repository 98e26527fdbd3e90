"""caret's `resamples`, and the paired differences between its models."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from rbridge_metrics._core.arrays import Floats, ratio
from rbridge_metrics._errors import InputError
from rbridge_metrics._io.drop_ins import drop_in, labels, numbers, warn
from rbridge_metrics._io.frames import as_pandas
from rbridge_metrics._io.r_models import SavedModel
from rbridge_metrics._phrases import listed, quoted, suggestion
from rbridge_metrics.caret import _inputs, _resample
from rbridge_metrics.caret._printing import tables_out
from rbridge_metrics.caret._resample import ResampleFrame, postResample

_QUARTILES = {"Min.": 0, "1st Qu.": 0.25, "Median": 0.5, "3rd Qu.": 0.75, "Max.": 1}


def _step_up(scaled: Floats) -> Floats:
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
        """The estimates, and the p-values after adjustment."""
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
    names = known if given is None else list(dict.fromkeys(labels(given)))
    for name in names or [""]:
        if name not in known:
            raise InputError(f"{argument} cannot be {quoted(name)}. {suggestion(name, known)}")
    return names


def paired_tests(
    figures: dict[str, pd.DataFrame], level: float, adjustment: str
) -> PairedDifferences:
    """`figures` has, for each metric, a column for each model."""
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
        metric: {str(p): _t_test(table[p].dropna(), level, f"{metric} of {p}") for p in table}
        for metric, table in difs.items()
    }
    return PairedDifferences(difs, tests, level, adjustment, models, list(figures))


def _t_test(differences: "pd.Series[float]", level: float, what: str) -> TTest:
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
    return TTest(mean, error, t, freedom, p_value, (mean - reach, mean + reach))


def _adjusted(p_values: list[float], method: str) -> Floats:
    """As in R's `p.adjust`, an undefined p-value is not counted."""
    p = np.array(p_values)
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    p[order] = np.minimum(_ADJUSTMENTS[method](p[order], np.arange(len(order)) + 1, len(order)), 1)
    return p


@dataclass(frozen=True, eq=False, repr=False)
class ResamplesSummary:
    """For each metric, a table with a row for each model."""

    statistics: dict[str, pd.DataFrame]

    def __repr__(self) -> str:
        return tables_out(self.statistics, digits=7)


@drop_in
def diff(
    x: "Resamples",
    models: Any = None,
    metric: Any = None,
    *,
    confLevel: float = 0.95,
    adjustment: str = "bonferroni",
) -> PairedDifferences:
    """Compare each pair of models by a paired t-test over the resamples.

    The test ignores that resamples share training rows, so its p-values tend to be too small.

    Args:
        x: The result of `resamples`. Its method `diff` is this function.
        models: The models to compare. The default is all of them.
        metric: The metrics to compare them on. The default is all of them.
        confLevel: The confidence level of the intervals.
        adjustment: How p-values are adjusted for multiple comparisons: `"bonferroni"`, `"holm"`,
            `"hochberg"`, `"BH"`, `"fdr"`, `"BY"` or `"none"`.

    Returns:
        An object with `difs`, `statistics` and `confLevel`. Its `summary().table` has the
        differences above the diagonal and the adjusted p-values below it.

    Example:
        >>> a = {"Resample": ["1", "2", "3"], "RMSE": [3.0, 4.0, 5.0]}
        >>> b = {"Resample": ["1", "2", "3"], "RMSE": [3.0, 5.0, 7.0]}
        >>> caret.diff(caret.resamples({"a": a, "b": b})).statistics["RMSE"]["a.diff.b"].estimate
        -1.0
    """
    names = chosen(models, "models", _checked(x).models)
    figures = {name: _of(x, name)[names] for name in chosen(metric, "metric", x.metrics)}
    return paired_tests(figures, _inputs.one_share(confLevel, "confLevel"), adjustment)


@dataclass(frozen=True, eq=False, repr=False)
class Resamples:
    """`values` has the column `Resample`, and one called `model~metric` for each pair."""

    values: pd.DataFrame
    models: list[str]
    metrics: list[str]

    diff = diff

    def summary(self, metric: Any = None) -> ResamplesSummary:
        """The quartiles, mean and count of missing values of each `metric`; by default, of all."""

        def described(figures: pd.DataFrame) -> pd.DataFrame:
            table = pd.DataFrame({name: figures.quantile(q) for name, q in _QUARTILES.items()})
            table.insert(3, "Mean", figures.mean())
            return table.assign(**{"NA's": figures.isna().sum()})

        names = chosen(metric, "metric", self.metrics)
        return ResamplesSummary({name: described(_of(self, name)) for name in names})

    def __repr__(self) -> str:
        return (
            f"Models: {', '.join(self.models)}\nNumber of resamples: {len(self.values)}\n"
            f"Performance metrics: {', '.join(self.metrics)}"
        )


@drop_in
def resamples(x: Any, modelNames: Any = None) -> Resamples:
    """Collect the figures that several models reached on the same resamples.

    Args:
        x: The path of an .rds or .RData file of caret `train` objects or tidymodels results, or a
            list or mapping with an item for each model. An item is such a path; or a table like
            `fit$resample`, with `Resample` and a column for each metric; or a table like
            `fit$pred`, with `Resample`, `obs` and `pred`.
        modelNames: Names to use in place of the models' own.

    Returns:
        An object with `values`, `models` and `metrics`. Its `summary(metric=None).statistics` has
        a table of quartiles and means for each metric.

    Example:
        >>> a = {"Resample": ["1", "2", "3"], "RMSE": [3.0, 4.0, 5.0]}
        >>> b = {"Resample": ["1", "2", "3"], "RMSE": [3.0, 5.0, 7.0]}
        >>> caret.resamples({"a": a, "b": b}).summary().statistics["RMSE"]["Mean"].to_dict()
        {'a': 4.0, 'b': 5.0}
    """
    found = _collected(x)
    names = [name for name, _ in found] if modelNames is None else labels(modelNames)
    if len(set(names)) != len(found) or len(names) != len(found):
        raise InputError(f"Give each of the {len(found)} models its own name, not {listed(names)}.")
    tables = dict(zip(names, (_figures(name, each) for name, each in found), strict=True))
    first = tables[names[0]]
    for name, table in tables.items():
        if set(table.index) != set(first.index) or table.index.has_duplicates:
            raise InputError(
                f"Each model needs one row for each of the same resamples, but {quoted(names[0])} "
                f"has {listed(list(first.index))} and {quoted(name)} {listed(list(table.index))}."
            )
    metrics = [str(metric) for metric in first if all(metric in t for t in tables.values())]
    if not metrics:
        raise InputError("The models have no metric in common. Give them one summaryFunction.")
    if others := sorted({str(m) for table in tables.values() for m in table} - set(metrics)):
        warn(f"Not every model has {listed(others)}, so they are left out.", UserWarning)
    _warn_of_different_rows([each for _, each in found if isinstance(each, SavedModel)])
    values = pd.DataFrame({f"{n}~{m}": t[m] for n, t in tables.items() for m in metrics})
    return Resamples(values.sort_index().reset_index(names="Resample"), names, metrics)


@drop_in
def modelCor(x: Resamples, metric: str | None = None) -> pd.DataFrame:
    """The correlation between models' figures over the resamples.

    Args:
        x: The result of `resamples`.
        metric: The metric to correlate. The default is the first.

    Example:
        >>> a = {"Resample": ["1", "2", "3"], "RMSE": [3.0, 4.0, 5.0]}
        >>> b = {"Resample": ["1", "2", "3"], "RMSE": [3.0, 5.0, 7.0]}
        >>> print(caret.modelCor(caret.resamples({"a": a, "b": b})).loc["a", "b"])
        1.0
    """
    name, *others = chosen(
        _checked(x).metrics[0] if metric is None else metric, "metric", _checked(x).metrics
    )
    if others:
        raise InputError("metric must be one name.")
    figures = _of(x, name)
    # As in R, a missing figure leaves its model's correlations undefined.
    matrix = figures.corr(min_periods=len(figures))
    return matrix.mask(np.eye(len(matrix), dtype=bool) & (len(figures) > 1), 1.0)


def _checked(x: Any) -> Resamples:
    if not isinstance(x, Resamples):
        raise InputError(f"x must be the result of resamples(), not a {type(x).__name__}.")
    return x


def _of(x: Resamples, metric: str) -> pd.DataFrame:
    return pd.DataFrame({model: x.values[f"{model}~{metric}"] for model in x.models})


def _collected(x: Any) -> list[tuple[str, Any]]:
    """Each model's name, and its SavedModel or its table."""
    if _resample.is_path(x):
        return [(model.name, model) for model in _resample.saved_models(x)]
    x = as_pandas(x)
    if not isinstance(x, Mapping | Sequence) or not x:
        raise InputError("x must be the path of saved models, or a list or mapping of models.")
    numbered = (f"Model{place + 1:0{len(str(len(x)))}}" for place in range(len(x)))
    items = x.items() if isinstance(x, Mapping) else zip(numbered, x, strict=True)
    found: list[tuple[str, Any]] = []
    for name, item in items:
        inner = _collected(item) if _resample.is_path(item) else [("", item)]
        found += [(f"{name}_{own}" if inner[1:] else str(name), each) for own, each in inner]
    return found


def _figures(name: str, model: Any) -> pd.DataFrame:
    """A row for each resample and a column for each metric."""
    if isinstance(model, SavedModel):
        if model.by_fold.empty:
            raise InputError(
                f"Model {quoted(name)} has no figures by resample. Train it with a method such as "
                'trainControl(method = "cv", returnResamp = "final"); leave-one-out gives none.'
            )
        return model.by_fold
    frame = ResampleFrame(model)
    resample = labels(frame["Resample"])
    if "obs" in frame:
        obs, pred = frame["obs"], frame["pred"]
        folds = _resample.folds(frame).items()
        return pd.DataFrame({k: postResample(pred.iloc[at], obs.iloc[at]) for k, at in folds}).T
    metrics = {
        m: numbers(v, f"Column {quoted(m)}") for m, v in frame.vectors.items() if m != "Resample"
    }
    return pd.DataFrame(metrics, index=resample)


def _warn_of_different_rows(models: list[SavedModel]) -> None:
    known = [model for model in models if model.held_out]
    if other := next((each for each in known if each.held_out != known[0].held_out), None):
        warn(
            f"{quoted(known[0].name)} and {quoted(other.name)} were resampled on different rows. "
            "As in caret, they are paired by the resamples' names regardless, so diff and "
            "modelCor mislead. Train them with one trainControl(index = ...)."
        )
