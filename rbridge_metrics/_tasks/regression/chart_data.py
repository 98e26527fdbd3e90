"""The errors that a report draws and lists."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import special

from rbridge_metrics._core.arrays import Floats, ratio
from rbridge_metrics._core.summary import Summaries
from rbridge_metrics._data.sample import Sample
from rbridge_metrics._data.task import Table
from rbridge_metrics._tasks.bands.means import Bands, edges_of
from rbridge_metrics._tasks.regression.summaries import error_sizes

SCATTER_POINTS = 600
LISTED = 10


def errors(sample: Sample, summaries: Summaries, seed: int) -> Iterator[Table]:
    truth, predicted = sample.truth, summaries.rows.model["predicted"]
    error, sizes = predicted - truth, error_sizes(summaries.rows)

    def at(rows: Any) -> dict[str, Any]:
        return {"truth": truth[rows], "predicted": predicted[rows], "error": error[rows]}

    worst = np.argpartition(sizes, max(len(sizes) - LISTED, 0))[-LISTED:]
    worst = worst[np.lexsort([worst, -sizes[worst]])]
    places = [f"{sample.places.name} {place}" for place in sample.places[worst]]
    names = places if sample.ids is None else [str(each) for each in sample.ids[worst]]
    if "sampled" not in summaries.rows.model:  # those of a sample are not the largest
        yield "largest_errors", {"row": names, **at(worst)}
    if sample.ids is not None:
        yield "largest_error_rows", {"row": places}
    shown = np.random.default_rng(seed).choice(len(error), min(len(error), SCATTER_POINTS), False)
    yield "points", at(np.union1d(shown, worst))
    normal, ordered = _normal_quantiles(error, sample.row_weights, SCATTER_POINTS // 3)
    yield "qq", {"normal": normal, "error": ordered}


def tenths(sample: Sample, predicted: Floats, level: float) -> dict[str, Any]:
    """Actual against expected. Amounts that are never negative get limits on the log scale."""
    edges = edges_of(predicted, sample.row_weights)
    bands = Bands(sample, np.searchsorted(edges, predicted), len(edges) + 1)
    observed, units = bands.mean(sample.truth), bands.units
    error = np.sqrt(bands.variance_of_mean(sample.truth) * ratio(units, units - 1))
    margin = special.stdtrit(units - 1, (1 + level) / 2) * error
    # Equal values are no evidence of precision.
    margins = np.outer([-1, 1], np.where(margin > 1e-12 * np.abs(observed), margin, np.nan))
    is_positive = sample.truth.min() >= 0
    low, high = observed * np.exp(ratio(margins, observed)) if is_positive else observed + margins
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
    """The points of a normal Q-Q plot, spaced to keep the tails."""
    if weights is None:
        rising, weights = np.sort(values), np.ones(len(values))
    else:
        rising, weights = values[order := np.argsort(values)], weights[order]
    shares = (np.cumsum(weights) - weights / 2) / weights.sum()
    kept = np.arange(min(len(values), most))
    if len(values) > most:
        even = special.ndtr(np.linspace(special.ndtri(shares[0]), special.ndtri(shares[-1]), most))
        kept = np.union1d(np.searchsorted(shares[:-1], even), [0])
    return special.ndtri(shares[kept]), rising[kept]
