"""The pools of a regression, such as those of loss given default: their means and their tests."""

from typing import Any

import numpy as np
from scipy import special

from rbridge_metrics._core.arrays import Floats, ratio
from rbridge_metrics._core.measure import NON_NEGATIVE, InR, measure
from rbridge_metrics._core.paired_tests import holm
from rbridge_metrics._core.predictions import Rows, present
from rbridge_metrics._core.summary import Summaries, summary
from rbridge_metrics._tasks.bands import Bands, count_too_low
from rbridge_metrics._tasks.regression.outputs import POOLS, AmountPredictions


def mean_with_limits(bands: Bands, values: Floats, level: float) -> dict[str, Floats]:
    """Return the columns of each band's mean outcome, with its t interval.

    Amounts that are never negative get their limits on the log scale.
    """
    observed = bands.mean(values)
    margin = special.stdtrit(bands.units - 1, (1 + level) / 2) * _error_of_mean(bands, values)
    margins = np.outer([-1, 1], margin)
    if values.min() >= 0:
        low, high = observed * np.exp(ratio(margins, observed))
    else:
        low, high = observed + margins
    return {"observed": observed, "low": low, "high": high}


def _error_of_mean(bands: Bands, values: Floats) -> Floats:
    """Return the standard error of each band's mean. Equal values are no evidence of precision."""
    error = np.sqrt(bands.variance_of_mean(values) * ratio(bands.units, bands.units - 1))
    return np.where(error > 1e-12 * np.abs(bands.mean(values)), error, np.nan)


def _pools_of(summaries: Summaries) -> Bands:
    model = AmountPredictions.of(summaries.rows.model)
    return Bands(present(summaries.design), present(model.grade), len(model.pools))


def _p_too_low(pools: Bands, rows: Rows) -> Floats:
    """Return each pool's one-sided p-value against "its prediction is not too low".

    It is the paired t test of the observed against the predicted values (ECB 2019). If every row
    exceeds its prediction by the same amount, t is infinite.
    """
    excess = rows.truth - rows.predicted
    mean, error = pools.mean(excess), np.nan_to_num(_error_of_mean(pools, excess))
    with np.errstate(all="ignore"):
        return np.asarray(special.stdtr(pools.units - 1, -mean / error))


def pool_table(summaries: Summaries, level: float) -> dict[str, Any]:
    """Return the columns of the table `grades`: each pool's mean outcome against its prediction."""
    rows, pools = summaries.rows, _pools_of(summaries)
    p_too_low = _p_too_low(pools, rows)
    return {
        "grade": np.array(AmountPredictions.of(rows.model).pools, dtype=object),
        "n": pools.n,
        "share": pools.weight / pools.weight.sum(),
        "persons": pools.units,
        "predicted": pools.mean(rows.predicted),
        **mean_with_limits(pools, rows.truth, level),
        "p_too_low": p_too_low,
        "p_adjusted": holm(p_too_low),
        "method": "t",
    }


@summary(POOLS)
def _count_too_low(summaries: Summaries) -> Floats:
    """Return the number of pools whose prediction is too low."""
    p_values = _p_too_low(_pools_of(summaries), summaries.rows)
    return count_too_low(p_values, summaries.rows.model.level)


@measure(
    title="Pools too low",
    family="regression",
    summary=_count_too_low,
    formula="the number of pools whose one-sided paired t test is significant after Holm's "
    "adjustment",
    meaning="How many pools have a clearly higher mean than was predicted. Ideally none.",
    range=NON_NEGATIVE,
    better="lower",
    is_of_calibration=True,
    undefined="no pool has two rows",
    default=False,
    why_no_interval="it is a count of tests",
    is_a_count=True,
    r=InR(None, "count_too_low(t_too_low(pool()))", source="stats"),
)
def grades_too_low(count: Floats) -> Floats:
    return count
