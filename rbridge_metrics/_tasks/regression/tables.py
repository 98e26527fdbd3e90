"""The errors that a report lists, and their charts."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from rbridge_metrics._core.arrays import Floats, ratio
from rbridge_metrics._core.summary import Summaries
from rbridge_metrics._drawing import GUIDE, Chart, ChartData, key_lines, short_numbers
from rbridge_metrics._tasks.bands import Bands, edges_of
from rbridge_metrics._tasks.base import Sample, Table
from rbridge_metrics._tasks.regression.measures import error_sizes

if TYPE_CHECKING:
    from matplotlib.axes import Axes


SCATTER_POINTS = 600
LISTED = 10


def error_tables(sample: Sample, summaries: Summaries, seed: int) -> Iterator[Table]:
    truth, predicted = sample.truth, summaries.rows.predicted
    error, sizes = predicted - truth, error_sizes(summaries.rows)

    def at(rows: Any) -> dict[str, Any]:
        return {"truth": truth[rows], "predicted": predicted[rows], "error": error[rows]}

    worst = np.argpartition(sizes, max(len(sizes) - LISTED, 0))[-LISTED:]
    worst = worst[np.lexsort([worst, -sizes[worst]])]
    places = list(map(sample.where, worst))
    names = places if sample.ids is None else [str(each) for each in sample.ids[worst]]
    if not summaries.rows.model.is_subsample:  # those of a sample are not the largest
        yield "largest_errors", {"row": names, **at(worst)}
    if sample.ids is not None:
        yield "largest_error_rows", {"row": places}
    shown = np.random.default_rng(seed).choice(len(error), min(len(error), SCATTER_POINTS), False)
    yield "points", at(np.union1d(shown, worst))
    normal, ordered = _normal_quantiles(error, sample.row_weights, SCATTER_POINTS // 3)
    yield "qq", {"normal": normal, "error": ordered}


def tenths_table(sample: Sample, predicted: Floats, level: float) -> dict[str, Any]:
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


def _scatter(ax: "Axes", of: ChartData, x: str, y: str) -> None:
    for series, rows in of.series():
        ax.plot(rows[x], rows[y], **series.dots)
    for model in of.models if x != "normal" else ():  # so that models are drawn to one scale
        ax.update_datalim([(getattr(r, x), getattr(r, y)) for r in of.other_table("points", model)])
    ax.autoscale_view()
    _shorten_ticks(ax, of, x, y)


def _shorten_ticks(ax: "Axes", of: ChartData, x: str, y: str) -> None:
    for axis, column in ((ax.xaxis, x), (ax.yaxis, y)):
        values = of.table[column]
        # Far from zero, matplotlib's own offset notation is the shorter one.
        if 1000 < values.abs().max() < 50 * (values.max() - values.min()):
            axis.set_major_formatter(short_numbers)


def _diagonal(ax: "Axes", of: ChartData, *columns: str) -> None:
    values = of.table[list(columns)]
    ends = [values.min().min(), values.max().max()]
    key_lines(ax, "upper left", {"Equal": ax.plot(ends, ends, **GUIDE)[0]})


def predicted_observed(ax: "Axes", of: ChartData) -> None:
    _diagonal(ax, of, "truth", "predicted")
    ax.set(xlabel="Observed", ylabel="Predicted")
    _scatter(ax, of, "truth", "predicted")


def residuals(ax: "Axes", of: ChartData) -> None:
    ax.axhline(0, **GUIDE)
    ax.set(xlabel="Predicted", ylabel="Predicted − observed")
    _scatter(ax, of, "predicted", "error")


def qq(ax: "Axes", of: ChartData) -> None:
    for _, rows in of.series():
        quartiles = np.interp([-0.6745, 0.6745], rows["normal"], rows["error"])
        ax.axline((-0.6745, quartiles[0]), (0.6745, quartiles[1]), **GUIDE)
    ax.set(xlabel="Normal quantile", ylabel="Predicted − observed")
    _scatter(ax, of, "normal", "error")


def draw_tenths(ax: "Axes", of: ChartData) -> None:
    _diagonal(ax, of, "predicted", "low", "high", "observed")
    for series, rows in of.series():
        series.whiskers(ax, list(rows.itertuples()))
    ax.set(xlabel="Mean predicted", ylabel="Mean observed")
    _shorten_ticks(ax, of, "predicted", "observed")


CHARTS = {
    "predicted_observed": Chart(
        "points", predicted_observed, title="Predicted against observed", apart=True
    ),
    "tenths": Chart(
        "tenths",
        draw_tenths,
        title="Actual against expected",
        caption="By tenth of the prediction, with intervals. Points below the line are predicted "
        "too high.",
    ),
    "residuals": Chart("points", residuals, title="Residuals", apart=True),
    "qq": Chart("qq", qq, title="Normal Q-Q plot", apart=True),
}
