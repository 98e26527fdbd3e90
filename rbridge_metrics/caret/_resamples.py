"""caret's `resamples`, with its `summary`, `diff` and `modelCor`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._errors import InputError
from rbridge_metrics._io.drop_ins import drop_in, labels, numbers, warn
from rbridge_metrics._io.frames import as_pandas
from rbridge_metrics._io.r_models import SavedModel
from rbridge_metrics._phrases import listed, quoted
from rbridge_metrics.caret import _inputs, _resample
from rbridge_metrics.caret._paired_tests import PairedDifferences, chosen, paired_tests
from rbridge_metrics.caret._printing import tables_out
from rbridge_metrics.caret._resample import ResampleFrame, postResample

_QUARTILES = {"Min.": 0, "1st Qu.": 0.25, "Median": 0.5, "3rd Qu.": 0.75, "Max.": 1}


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
        """Return the quartiles, mean and count of missing values of each `metric`; by default, of
        all.
        """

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
    models = _collected(x)
    names = [name for name, _ in models] if modelNames is None else labels(modelNames)
    if len(set(names)) != len(models) or len(names) != len(models):
        raise InputError(
            f"Give each of the {len(models)} models its own name, not {listed(names)}."
        )
    tables = dict(zip(names, (_figures(name, model) for name, model in models), strict=True))
    first = tables[names[0]]
    for name, table in tables.items():
        if set(table.index) != set(first.index) or table.index.has_duplicates:
            raise InputError(
                f"Each model needs one row for each of the same resamples, but {quoted(names[0])} "
                f"has {listed(list(first.index))} and {quoted(name)} {listed(list(table.index))}."
            )
    metrics = [str(metric) for metric in first if all(metric in table for table in tables.values())]
    if not metrics:
        raise InputError("The models have no metric in common. Give them one summaryFunction.")
    others = sorted({str(metric) for table in tables.values() for metric in table} - set(metrics))
    if others:
        warn(f"Not every model has {listed(others)}, so they are left out.", UserWarning)
    _warn_of_different_rows([model for _, model in models if isinstance(model, SavedModel)])
    values = pd.DataFrame(
        {f"{name}~{metric}": tables[name][metric] for name in names for metric in metrics}
    )
    return Resamples(values.sort_index().reset_index(names="Resample"), names, metrics)


@drop_in
def modelCor(x: Resamples, metric: str | None = None) -> pd.DataFrame:
    """Return the correlation between models' figures over the resamples.

    Args:
        x: The result of `resamples`.
        metric: The metric to correlate. The default is the first.

    Example:
        >>> a = {"Resample": ["1", "2", "3"], "RMSE": [3.0, 4.0, 5.0]}
        >>> b = {"Resample": ["1", "2", "3"], "RMSE": [3.0, 5.0, 7.0]}
        >>> print(caret.modelCor(caret.resamples({"a": a, "b": b})).loc["a", "b"])
        1.0
    """
    known = _checked(x).metrics
    name, *others = chosen(known[0] if metric is None else metric, "metric", known)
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
    """Return each model's name, and its SavedModel or its table."""
    if _resample.is_path(x):
        return [(model.name, model) for model in _resample.saved_models(x)]
    x = as_pandas(x)
    if not isinstance(x, Mapping | Sequence) or not x:
        raise InputError("x must be the path of saved models, or a list or mapping of models.")
    if not isinstance(x, Mapping):
        width = len(str(len(x)))
        x = {f"Model{number:0{width}}": item for number, item in enumerate(x, start=1)}
    models: list[tuple[str, Any]] = []
    for name, item in x.items():
        in_item = _collected(item) if _resample.is_path(item) else [("", item)]
        for own_name, model in in_item:
            models.append((f"{name}_{own_name}" if len(in_item) > 1 else str(name), model))
    return models


def _figures(name: str, model: Any) -> pd.DataFrame:
    """Return a row for each resample and a column for each metric."""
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
        return pd.DataFrame(
            {fold: postResample(pred.iloc[rows], obs.iloc[rows]) for fold, rows in folds}
        ).T
    metrics = {
        metric: numbers(values, f"Column {quoted(metric)}")
        for metric, values in frame.vectors.items()
        if metric != "Resample"
    }
    return pd.DataFrame(metrics, index=resample)


def _warn_of_different_rows(models: list[SavedModel]) -> None:
    known = [model for model in models if model.held_out]
    if other := next((model for model in known if model.held_out != known[0].held_out), None):
        warn(
            f"{quoted(known[0].name)} and {quoted(other.name)} were resampled on different rows. "
            "As in caret, they are paired by the resamples' names regardless, so diff and "
            "modelCor mislead. Train them with one trainControl(index = ...)."
        )
