"""`plot`: the report's charts as matplotlib Axes."""

from typing import TYPE_CHECKING, Any

import numpy as np

from rbridge_metrics._core import digits
from rbridge_metrics._core.estimates import distinct
from rbridge_metrics._drawing import GUIDE, Series
from rbridge_metrics._errors import InputError
from rbridge_metrics._phrases import listed, quoted, suggestion
from rbridge_metrics._report import parts, tables, trend
from rbridge_metrics._report.grid import Forest, Matrix
from rbridge_metrics._report.selection import Selection, charts_of, drawing_of
from rbridge_metrics._report.view import RECONCILIATION_CHARTS
from rbridge_metrics._results.evaluation import Evaluation, EvaluationRecord
from rbridge_metrics._results.reconciliation import Reconciliation
from rbridge_metrics._results.records import record_of
from rbridge_metrics._results.selecting import choose, computed
from rbridge_metrics._tasks.registry import TASKS

if TYPE_CHECKING:
    from matplotlib.axes import Axes


# The arguments that each takes.
_BY_MEASURE = {
    "trend": ("model", "group", "measure"),
    "comparisons": ("measure",),
    "splits": ("model", "group", "measure"),
    "groups": ("model", "split", "measure"),
    "folds": ("model", "split", "measure"),
}


def plot(
    result: Evaluation | Reconciliation,
    chart: str | None = None,
    *,
    model: str | None = None,
    split: Any = None,
    group: Any = None,
    measure: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw a chart of the report with matplotlib, and return the Axes.

    Args:
        result: The result of `evaluate`, `load` or `reconcile`.
        chart: For an evaluation, any of these that its input allows: `roc`, `precision_recall`,
            `gains`, `lift`, `calibration`, `decision_curve`, `score_distribution`, `confusion`,
            `predicted_observed`, `residuals`, `qq`, `tenths`, `risk_curves`, `comparisons`,
            `splits`, `trend`, `groups` or `folds`. For a reconciliation, `agreement` or
            `differences`. The default is the first chart on the report's page one.
        model: The one model to draw. By default all are drawn.
        split: The split to draw. The default is the report's main split.
        group: A subgroup within that split.
        measure: What `comparisons`, `splits`, `trend`, `groups` and `folds` show. By default it is
            the measure that decides which model is best.
        ax: The Axes to draw on. By default a new figure is made.

    Example:
        >>> ev = rm.evaluate(truth=[0, 1, 0, 1], score=[0.1, 0.8, 0.6, 0.4], bootstrap=0)
        >>> rm.plot(ev, "roc").get_ylabel()
        'Sensitivity'
    """
    is_evaluation = isinstance(result, Evaluation)
    if chart is None:
        chart = (
            _main_chart(record_of(result), model, split)
            if isinstance(result, Evaluation)
            else "agreement"
        )
    declared = dict.fromkeys(name for task in TASKS.values() for name in task.charts)
    names = [*declared, "confusion", *_BY_MEASURE] if is_evaluation else list(RECONCILIATION_CHARTS)
    if chart not in names:
        raise InputError(f"There is no chart {quoted(chart)}. {suggestion(chart, names)}")
    takes = _BY_MEASURE.get(chart, ("model", "split", "group")) if is_evaluation else ()
    given = {"model": model, "split": split, "group": group, "measure": measure}
    for key, value in given.items():
        if value is not None and key not in takes:
            raise InputError(f"The chart {quoted(chart)} is not about one {key}. Leave {key} out.")
    if isinstance(result, Reconciliation):
        RECONCILIATION_CHARTS[chart](ax := ax or _new_axes(), record_of(result))
        return ax
    at = {
        key: choose(key, given[key], distinct(record_of(result).figures, key))
        for key in ("split", "group")
        if given[key] is not None
    }
    view = Selection(record_of(result), at)
    models = _models(view, chart, model)
    if chart == "confusion" and (matrix := view.matrix(models[0])):
        return _heat_map(ax or _new_axes(), matrix)
    name = (view.setup.lead_measure if measure is None else computed(view.setup, measure)) or ""
    if chart in _BY_MEASURE and (forest := _forest_of(view, chart, models, name)):
        return _forest(ax or _new_axes(), forest)
    found = (
        trend.drawing(view, name, models) if chart == "trend" else drawing_of(view, chart, models)
    )
    if found:
        ax = ax or _new_axes()
        return _with_legend(ax, found.draw(ax))
    extra = "".join(f" for the {key} {quoted(v)}" for key, v in given.items() if v is not None)
    raise InputError(f"This evaluation's input does not support the chart {quoted(chart)}{extra}.")


def _models(view: Selection, chart: str, model: str | None) -> list[str]:
    if model is not None:
        return [choose("model", model, view.setup.models)]
    declared = charts_of(view).get(chart)
    if len(view.setup.models) > 1 and (chart == "confusion" or (declared and declared.by_class)):
        raise InputError(f"This chart shows one model. Say which: {listed(view.setup.models)}.")
    return view.setup.models


def _main_chart(evaluation: EvaluationRecord, model: str | None, split: Any) -> str:
    """Of several models, one that shows them all."""
    view = Selection(evaluation)
    if view.has_periods and split is None:
        return "trend"
    is_one, charts = model is not None or len(view.setup.models) == 1, charts_of(view)
    if is_one and view.setup.positive is None and view.matrix(view.setup.models[0]):
        return "confusion"
    for name in (each for each in (*view.audience.charts, *charts) if each in charts):
        if (is_one or not charts[name].by_class) and drawing_of(view, name, view.setup.models):
            return name
    return "confusion" if is_one else "comparisons"


def _forest_of(view: Selection, chart: str, models: list[str], name: str) -> Forest | None:
    if chart == "trend":
        return None
    if chart == "comparisons":
        return tables.comparison_forest(view, name)
    key = chart.removesuffix("s")
    return parts.forest(view, key, view.labels(key), models, name)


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
    ax.set(xlabel=forest.axis or forest.title, ylim=(len(names) - 0.5, -0.5))
    return _with_legend(ax, list(dict.fromkeys(line.series for line in forest.lines)))
