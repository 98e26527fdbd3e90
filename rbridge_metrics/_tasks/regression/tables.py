"""The tables of a regression: its largest errors, the points of its charts, and its tenths."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import special

from rbridge_metrics._core.arrays import Codes, Floats, edges_below
from rbridge_metrics._tasks.bands import Bands, edges_of
from rbridge_metrics._tasks.base import TablePart, TableRequest
from rbridge_metrics._tasks.regression.pools import mean_with_limits
from rbridge_metrics._tasks.regression.summaries import error_sizes, errors_of

SCATTER_POINTS = 600
LISTED = 10


def error_tables(request: TableRequest) -> Iterator[TablePart]:
    """Yield the largest errors, a random few of the rows with those, and the Q-Q plot's points."""
    sample, rows = request.sample, request.summaries.rows
    errors, sizes = errors_of(rows), error_sizes(rows)

    def columns_of(some: Codes) -> dict[str, Any]:
        return {"truth": rows.truth[some], "predicted": rows.predicted[some], "error": errors[some]}

    worst = np.argpartition(sizes, max(len(sizes) - LISTED, 0))[-LISTED:]
    worst = worst[np.lexsort([worst, -sizes[worst]])]  # equal errors go in the order of the rows
    row_numbers = list(map(sample.where, worst))
    # Those of a sample are not the largest, and an imputed subject has no one error.
    if not rows.model.is_subsample and request.copies == 1:
        names = row_numbers if sample.ids is None else list(map(str, sample.ids[worst]))
        yield "largest_errors", {"row": names, **columns_of(worst)}
    if sample.ids is not None:  # a document that withholds the ids shows these in their place
        yield "largest_error_rows", {"row": row_numbers}

    count = min(len(errors), SCATTER_POINTS)
    at_random = np.random.default_rng(request.seed).choice(len(errors), count, replace=False)
    yield "points", columns_of(np.union1d(at_random, worst))
    normal, rising = _normal_quantiles(errors, sample.row_weights, SCATTER_POINTS // 3)
    yield "qq", {"normal": normal, "error": rising}


def tenths_table(request: TableRequest) -> dict[str, Any]:
    """Return the mean outcome in each tenth of the predictions, with its t interval."""
    sample, predicted = request.sample, request.summaries.rows.predicted
    together = request.together or request.summaries
    edges = edges_of(together.rows.predicted, together.weights)
    bands = Bands(sample, edges_below(predicted, edges), len(edges) + 1)
    return {
        "tenth": np.arange(bands.size) + 1,
        "n": bands.n,
        "weight": bands.weight / bands.weight.sum(),
        "predicted": bands.mean(predicted),
        **mean_with_limits(bands, sample.truth, request.level),
    }


def _normal_quantiles(values: Floats, weights: Floats | None, most: int) -> tuple[Floats, Floats]:
    """Return the points of a normal Q-Q plot. Of more than `most`, evenly spaced ones are kept."""
    if weights is None:
        rising, shares = np.sort(values), np.arange(0.5, len(values))
        shares /= len(values)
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
