"""The only numbers that a report works out itself. Each restates figures that R can check."""

from typing import NamedTuple

import numpy as np

from rbridge_metrics._core import digits
from rbridge_metrics._core.estimates import where
from rbridge_metrics._report.lookup import Lookup


def mean_predicted_risk(view: Lookup, model: str) -> float | None:
    """Return the observed risk over the O:E ratio, or None if the ratio is 0 or undefined."""
    observed_over_expected = view.estimate(model, "oe_ratio")
    if not observed_over_expected > 0:
        return None
    return view.estimate(model, "prevalence") / observed_over_expected


def per_hundred(net_benefit: float) -> str:
    """Return a net benefit as true positives per 100 rows, with two digits if it is small."""
    count = 100 * net_benefit
    return digits.fixed(count, 1) if abs(count) >= 1 else f"{count:.2g}".replace("-", "−")


def means_of(view: Lookup, model: str) -> tuple[float, float] | None:
    """Return a regression's mean observed and mean predicted value, from those of its tenths."""
    tenths = view.rows("tenths", model, split=view.split)
    if not tenths:
        return None
    values = [(tenth.observed, tenth.predicted) for tenth in tenths]
    observed, predicted = np.average(values, axis=0, weights=[tenth.weight for tenth in tenths])
    return None if np.isnan(observed + predicted) else (float(observed), float(predicted))


class Spread(NamedTuple):
    deviation: float
    lowest: float
    highest: float
    folds: int  # that define the figure


def spread_of_folds(view: Lookup, model: str, measure: str) -> Spread | None:
    """Return the SD and the range of a figure over the folds that define it."""
    figures = where(
        view.main, model=model, measure=measure, split=view.split, scope="fold", group=None
    )
    values = [figure.estimate for figure in figures if np.isfinite(figure.estimate)]
    if len(values) < 2 or any(figure.is_withheld for figure in figures):
        return None
    return Spread(float(np.std(values, ddof=1)), min(values), max(values), len(values))
