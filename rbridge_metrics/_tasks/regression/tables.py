"""The tables of a regression: its largest errors, the points of its charts, and its tenths."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import special

from rbridge_metrics._core.arrays import Codes, Floats, ratio
from rbridge_metrics._core.summary import Summaries
from rbridge_metrics._tasks.bands import Bands, edges_of
from rbridge_metrics._tasks.base import Sample, TablePart
from rbridge_metrics._tasks.regression.summaries import error_sizes, errors_of

SCATTER_POINTS = 600
LISTED = 10


def error_tables(sample: Sample, summaries: Summaries, seed: int) -> Iterator[TablePart]:
    """Yield the largest errors, a random few of the rows with those, and the Q-Q plot's points."""
    rows = summaries.rows
    errors, sizes = errors_of(rows), error_sizes(rows)

    def columns_of(some: Codes) -> dict[str, Any]:
        return {"truth": rows.truth[some], "predicted": rows.predicted[some], "error": errors[some]}

    worst = np.argpartition(sizes, max(len(sizes) - LISTED, 0))[-LISTED:]
    worst = worst[np.lexsort([worst, -sizes[worst]])]  # equal errors go in the order of the rows
    row_numbers = list(map(sample.where, worst))
    if not rows.model.is_subsample:  # those of a sample are not the largest
        names = row_numbers if sample.ids is None else list(map(str, sample.ids[worst]))
        yield "largest_errors", {"row": names, **columns_of(worst)}
    if sample.ids is not None:  # a document that withholds the ids shows these in their place
        yield "largest_error_rows", {"row": row_numbers}

    count = min(len(errors), SCATTER_POINTS)
    at_random = np.random.default_rng(seed).choice(len(errors), count, replace=False)
    yield "points", columns_of(np.union1d(at_random, worst))
    normal, rising = _normal_quantiles(errors, sample.row_weights, SCATTER_POINTS // 3)
    yield "qq", {"normal": normal, "error": rising}


def tenths_table(sample: Sample, predicted: Floats, level: float) -> dict[str, Any]:
    """Return the mean outcome in each tenth of the predictions, with its t interval.

    Amounts that are never negative get their limits on the log scale.
    """
    edges = edges_of(predicted, sample.row_weights)
    bands = Bands(sample, np.searchsorted(edges, predicted), len(edges) + 1)
    observed, units = bands.mean(sample.truth), bands.units
    standard_error = np.sqrt(bands.variance_of_mean(sample.truth) * ratio(units, units - 1))
    margin = special.stdtrit(units - 1, (1 + level) / 2) * standard_error
    # Equal values are no evidence of precision.
    margins = np.outer([-1, 1], np.where(margin > 1e-12 * np.abs(observed), margin, np.nan))
    if sample.truth.min() >= 0:
        low, high = observed * np.exp(ratio(margins, observed))
    else:
        low, high = observed + margins
    return {
        "tenth": np.arange(bands.size) + 1,
        "n": bands.n,
        "weight": bands.weight / bands.weight.sum(),
        "predicted": bands.mean(predicted),
        "observed": observed,
        "low": low,
        "high": high,
    }


def _normal_quantiles(values: Floats, weights: Floats | None, most: int) -> tuple[Floats, Floats]:
    """Return the points of a normal Q-Q plot. Of more than `most`, evenly spaced ones are kept."""
    if weights is None:
        rising, weights = np.sort(values), np.ones(len(values))
    else:
        order = np.argsort(values)
        rising, weights = values[order], weights[order]
    shares = (np.cumsum(weights) - weights / 2) / weights.sum()
    if len(values) <= most:
        return special.ndtri(shares), rising
    # Evenly on the normal scale, which keeps the tails.
    even = special.ndtr(np.linspace(special.ndtri(shares[0]), special.ndtri(shares[-1]), most))
    kept = np.union1d(np.searchsorted(shares[:-1], even), [0])
    return special.ndtri(shares[kept]), rising[kept]
