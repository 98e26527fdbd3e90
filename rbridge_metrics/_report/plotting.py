"""`plot`: the report's charts as matplotlib Axes."""

from typing import TYPE_CHECKING

import numpy as np

from rbridge_metrics._core import digits
from rbridge_metrics._drawing import GUIDE, Series
from rbridge_metrics._errors import InputError, listed, quoted, suggestion
from rbridge_metrics._report.forest import Forest
from rbridge_metrics._report.matrix import Matrix
from rbridge_metrics._report.reconciliation_view import RECONCILIATION_CHARTS
from rbridge_metrics._report.view import EvaluationView
from rbridge_metrics._results.evaluation import Evaluation
from rbridge_metrics._results.lookup import choose
from rbridge_metrics._results.reconciliation import Reconciliation
from rbridge_metrics._tasks import TASKS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FORESTS = ("comparisons", "groups", "folds")


def plot(
    result: Evaluation | Reconciliation,
    chart: str,
    *,
    model: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw a chart of the report, on `ax` or on a new figure, and return the Axes.

    An evaluation has `roc`, `precision_recall`, `gains`, `lift`, `calibration`, `decision_curve`,
    `score_distribution`, `confusion`, `predicted_observed`, `residuals`, `qq`, `comparisons`,
    `groups` and `folds`, as far as its input supports them. A reconciliation has `agreement` and
    `differences`.
    """
    is_evaluation = isinstance(result, Evaluation)
    declared = dict.fromkeys(name for task in TASKS.values() for name in task.charts)
    names = [*declared, "confusion", *_FORESTS] if is_evaluation else list(RECONCILIATION_CHARTS)
    if chart not in names:
        raise InputError(f"There is no chart {quoted(chart)}. {suggestion(chart, names)}")
    if model is not None and (chart == "comparisons" or not is_evaluation):
        raise InputError(f"The chart {quoted(chart)} is not about one model. Leave model out.")
    if isinstance(result, Reconciliation):
        RECONCILIATION_CHARTS[chart](ax := ax or _new_axes(), result)
        return ax
    view = EvaluationView(result)
    models = _models(view, chart, model)
    if chart == "confusion" and (matrix := view.matrix(models[0])):
        return _heat_map(ax or _new_axes(), matrix)
    if chart in _FORESTS and (forest := _forest_of(view, chart, models)):
        return _forest(ax or _new_axes(), forest)
    if draw := view.drawing(chart, models):
        ax = ax or _new_axes()
        return _with_legend(ax, draw(ax))
    raise InputError(f"This evaluation's input does not support the chart {quoted(chart)}.")


def _models(view: EvaluationView, chart: str, model: str | None) -> list[str]:
    if model is not None:
        return [choose("model", model, view.setup.models)]
    by_class = chart in view.charts and view.charts[chart].by_class
    if len(view.setup.models) > 1 and (by_class or chart == "confusion"):
        raise InputError(f"This chart shows one model. Say which: {listed(view.setup.models)}.")
    return view.setup.models


def _forest_of(view: EvaluationView, chart: str, models: list[str]) -> Forest | None:
    if chart == "comparisons":
        return view.comparison_forest(view.setup.lead_measure or "")
    return view.forest(chart.removesuffix("s"), models)


def _new_axes() -> "Axes":
    from matplotlib import pyplot

    return pyplot.subplots(figsize=(5, 4), layout="constrained")[1]


def _with_legend(ax: "Axes", legend: list[Series]) -> "Axes":
    from matplotlib.lines import Line2D

    if len(legend) > 1:
        # Names go in afterwards: matplotlib hides those that begin with _ and parses $...$.
        box = ax.legend([Line2D([], [], **each.line) for each in legend], ["name"] * len(legend))
        for text, series in zip(box.get_texts(), legend, strict=True):
            text.set(text=series.name, parse_math=False)
    return ax


def _heat_map(ax: "Axes", matrix: Matrix) -> "Axes":
    shares, places = matrix.shares, range(len(matrix.labels))
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(matrix.counts):
        colour = "white" if shares[row, column] > 0.6 else "black"
        ax.text(column, row, digits.amount(count), ha="center", va="center", color=colour)
    ax.set_xticks(places, matrix.labels, parse_math=False, rotation=90 * matrix.is_numbered)
    ax.set_yticks(places, matrix.labels, parse_math=False)
    ax.set(xlabel="Truth", ylabel="Predicted")
    return ax


def _forest(ax: "Axes", forest: Forest) -> "Axes":
    for place, line in enumerate(forest.lines):
        ax.plot([line.row.low, line.row.high], [place, place], color=line.series.colour)
        ax.plot(line.estimate, place, "o", color=line.series.colour)
    if np.isfinite(forest.reference):
        ax.axvline(forest.reference, **GUIDE)
    names = [line.name for line in forest.lines]
    ax.set_yticks(range(len(names)), names, parse_math=False)
    ax.set(xlabel=forest.title, ylim=(len(names) - 0.5, -0.5))
    return _with_legend(ax, list(dict.fromkeys(line.series for line in forest.lines)))
