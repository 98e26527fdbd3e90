"""caret's measures of numeric predictions."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rbridge_metrics._core.measure import Measure
from rbridge_metrics._core.moments import Moments, error_sums_of
from rbridge_metrics._data.columns import GLANCE
from rbridge_metrics._errors import InputError
from rbridge_metrics._io.drop_ins import drop_in, warn
from rbridge_metrics._phrases import quoted, suggestion
from rbridge_metrics._tasks.regression import measures as regression
from rbridge_metrics.caret import _inputs
from rbridge_metrics.caret._misleading import NOTICEABLE, warn_if_misleading, warn_of_dropped_rows

FORMULAS = ("corr", "traditional")


@drop_in
def RMSE(pred: Any, obs: Any, na_rm: bool = False) -> float:
    """Return the root mean squared error.

    Args:
        pred: The predicted values.
        obs: The observed values.
        na_rm: Whether to leave out incomplete rows. Otherwise a missing value gives NaN.

    Example:
        >>> caret.RMSE([1, 2, 3, 7], [1, 2, 3, 4])
        1.5
    """
    return _of_errors(regression.rmse, *_inputs.number_pair(pred, obs), na_rm)


@drop_in
def MAE(pred: Any, obs: Any, na_rm: bool = False) -> float:
    """Return the mean absolute error.

    Args:
        pred: The predicted values.
        obs: The observed values.
        na_rm: Whether to leave out incomplete rows. Otherwise a missing value gives NaN.

    Example:
        >>> caret.MAE([1, 2, 3, 7], [1, 2, 3, 4])
        0.75
    """
    return _of_errors(regression.mae, *_inputs.number_pair(pred, obs), na_rm)


@drop_in
def R2(pred: Any, obs: Any, formula: str = "corr", na_rm: bool = False) -> float:
    """Return r², which in caret is the squared correlation unless you ask otherwise.

    Args:
        pred: The predicted values.
        obs: The observed values.
        formula: `"corr"` for the squared correlation, or `"traditional"` for 1 - SSE/SST, which
            is scikit-learn's `r2_score`.
        na_rm: Whether to leave out incomplete rows. Otherwise a missing value gives NaN.

    Example:
        >>> caret.R2([1, 2, 3, 5], [1, 2, 3, 4], formula="traditional")
        0.8
    """
    if formula not in FORMULAS:
        raise InputError(f"There is no formula {quoted(formula)}. {suggestion(formula, FORMULAS)}")
    pred, obs = _inputs.number_pair(pred, obs)
    complete = _Complete.of(pred, obs)
    if not na_rm and len(complete.pred) < len(pred):
        return math.nan
    if formula == "traditional":
        return _traditional(pred, obs, complete)
    if na_rm and not len(complete.pred):
        raise InputError("No row has both a prediction and an observation.")
    return _squared_correlation("R2", complete)


def regression_summary(pred: np.ndarray, obs: np.ndarray) -> "pd.Series[float]":
    """Return `postResample` of numbers.

    caret drops a row for a missing prediction, but not for a missing observation.
    """
    complete = _Complete.of(pred, obs)
    rmse, mae = complete.measured(regression.rmse), complete.measured(regression.mae)
    if len(complete.pred) < len(pred):
        unpredicted = int(np.isnan(pred).sum())
        warn_of_dropped_rows(unpredicted, len(pred))
        if len(complete.pred) < len(pred) - unpredicted:
            warn_if_misleading(
                "RMSE",
                math.nan,
                "a missing observation makes RMSE and MAE NA, though Rsquared leaves its row out",
                right=rmse,
                measure='rmse with missing="drop"',
            )
            rmse = mae = math.nan
    if not math.isnan(mae) and _are_0_or_1(complete) and complete.obs.any():
        warn(
            "As in caret, numbers mean regression, even when all are 0 or 1; pass factors for "
            f"Accuracy and Kappa. rbridge_metrics.evaluate gives {1 - mae:.4g} as accuracy."
        )
    rsquared = _squared_correlation("Rsquared", complete)
    return pd.Series({"RMSE": rmse, "Rsquared": rsquared, "MAE": mae})


class _Complete(NamedTuple):
    """The rows that have both values, with their moments if there are any such rows."""

    pred: np.ndarray
    obs: np.ndarray
    sums: Moments | None

    @classmethod
    def of(cls, pred: np.ndarray, obs: np.ndarray) -> "_Complete":
        """Sum all the rows first. Only a NaN in the sums calls for a search for missing values."""
        sums = _moments(pred, obs)
        if sums is None or not np.isnan(sums.squared_error):
            return cls(pred, obs, sums)
        kept = ~(np.isnan(pred) | np.isnan(obs))
        return cls(pred[kept], obs[kept], _moments(pred[kept], obs[kept]))

    @np.errstate(all="ignore")
    def measured(self, measure: Measure) -> float:
        return math.nan if self.sums is None else float(measure(self.sums))


@np.errstate(all="ignore")
def _moments(pred: np.ndarray, obs: np.ndarray) -> Moments | None:
    return Moments.of(obs, pred) if len(obs) else None


def _are_0_or_1(rows: _Complete) -> bool:
    parts = (side[:size] for size in (GLANCE, None) for side in (rows.pred, rows.obs))
    return all(((values == 0) | (values == 1)).all() for values in parts)


@np.errstate(all="ignore")
def _of_errors(measure: Measure, pred: np.ndarray, obs: np.ndarray, na_rm: bool) -> float:
    kept = ~np.isnan(pred - obs) if na_rm else slice(None)
    pred, obs = pred[kept], obs[kept]
    return float(measure(error_sums_of(obs, pred))) if len(obs) else math.nan


def _near_one(values: np.ndarray) -> np.ndarray:
    """Rescale exactly. R correlates in extended precision, where 1e200 can be squared."""
    _, exponent = math.frexp(np.abs(values).max(initial=0))
    return np.asarray(np.ldexp(values, -exponent))


def _squared_correlation(name: str, rows: _Complete) -> float:
    scaled = rows
    squares = [rows.sums.squares_truth, rows.sums.squares_predicted] if rows.sums else []
    if not all(1e-200 < square < 1e200 for square in squares):
        scaled = _Complete.of(_near_one(rows.pred), _near_one(rows.obs))
    value = scaled.measured(regression.r2_correlation)
    warn_if_misleading(
        name,
        value,
        "it is the squared correlation, which ignores bias, scale and sign",
        right=rows.measured(regression.r2),
        measure="r2",
        beyond=NOTICEABLE,
    )
    return value


def _traditional(pred: np.ndarray, obs: np.ndarray, complete: _Complete) -> float:
    """Return 1 - SSE / SST, where caret takes SST from the variance of all known observations."""
    if len(obs) == len(complete.obs) and complete.sums and 0 < complete.sums.squares_truth < np.inf:
        return complete.measured(regression.r2)
    known = obs[~np.isnan(obs)]
    if len(known) < 2:
        return math.nan
    variance = Moments.of(known, known).squares_truth / (len(known) - 1)
    predicted = np.count_nonzero(~np.isnan(pred))
    with np.errstate(all="ignore"):
        value = float(1 - np.nansum((pred - obs) ** 2) / (variance * (predicted - 1)))
    warn_if_misleading(
        "R2",
        value,
        "rows with a missing value are left out of the errors but not of the total variation",
        right=complete.measured(regression.r2),
        measure='r2 with missing="drop"',
    )
    return value
