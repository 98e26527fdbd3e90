"""The summaries of observed and predicted amounts."""

import numpy as np

from rbridge_metrics._core.arrays import Codes, Floats
from rbridge_metrics._core.moments import AbsoluteErrors, Moments
from rbridge_metrics._core.rows import Rows, once_for_rows
from rbridge_metrics._core.summary import Need, Summaries, summary

AMOUNTS = Need(("predicted",), "{predicted} amounts")


@once_for_rows
def error_sizes(rows: Rows) -> Floats:
    return np.asarray(np.abs(rows.model["predicted"] - rows.truth))


@once_for_rows
def _error_order(rows: Rows) -> Codes:
    return np.argsort(error_sizes(rows))


@summary(AMOUNTS, by_engine="sums")
def moments(of: Summaries) -> Moments:
    model = of.rows.model
    if "moments" not in model:
        return Moments.of(of.rows.truth, model["predicted"], of.weights)
    merged: Moments = model["moments"].merged(of.weights)
    return merged


@summary(AMOUNTS)
def absolute_errors(of: Summaries) -> AbsoluteErrors:
    if of.weights is None:
        return AbsoluteErrors(error_sizes(of.rows), None)
    order = _error_order(of.rows)
    return AbsoluteErrors(error_sizes(of.rows)[order], of.weights[..., order])
