"""`plot`: the report's charts as matplotlib Axes."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from rbridge_metrics._core import digits
from rbridge_metrics._core.estimates import distinct
from rbridge_metrics._drawing import GUIDE, Legend
from rbridge_metrics._errors import InputError
from rbridge_metrics._phrases import listed, quoted, suggestion
from rbridge_metrics._report import comparison_tables, part_tables, trend
from rbridge_metrics._report.drawings import Drawing, drawing_of
from rbridge_metrics._report.forest import Forest
from rbridge_metrics._report.matrix import Matrix
from rbridge_metrics._report.pictures import add_legend
from rbridge_metrics._report.reconciliation_view import RECONCILIATION_CHARTS
from rbridge_metrics._report.relabelling import Relabelling, checked_labels
from rbridge_metrics._report.selection import Selection
from rbridge_metrics._results.evaluation import Evaluation, EvaluationRecord
from rbridge_metrics._results.reconciliation import Reconciliation
from rbridge_metrics._results.records import record_of
from rbridge_metrics._results.selecting import choose, computed, horizon_meant
from rbridge_metrics._tasks.registry import TASKS

if TYPE_CHECKING:
    from matplotlib.axes import Axes


_LETTERS_ACROSS = 40  # below a confusion matrix

# The charts that show a measure of the user's choice, with the arguments that each takes.
_BY_MEASURE = {
    "trend": ("model", "group", "horizon", "measure"),
    "over_time": ("model", "split", "group", "measure"),
    "comparisons": ("horizon", "measure"),
    "splits": ("model", "group", "horizon", "measure"),
    "groups": ("model", "split", "horizon", "measure"),
    "folds": ("model", "split", "horizon", "measure"),
}


def plot(
    result: Evaluation | Reconciliation,
    chart: str | None = None,
    *,
    model: str | None = None,
    split: Any = None,
    group: Any = None,
    horizon: float | None = None,
    measure: str | None = None,
    ax: "Axes | None" = None,
    labels: Mapping[str, str] | None = None,
) -> "Axes":
    """Draw a chart of the report with matplotlib, and return the Axes.

    Args:
        result: The result of `evaluate`, `load` or `reconcile`.
        chart: For an evaluation, any of these that its input allows: `roc`, `precision_recall`,
            `gains`, `lift`, `calibration`, `decision_curve`, `score_distribution`, `confusion`,
            `confidence`, `predicted_observed`, `residuals`, `qq`, `tenths`, `risk_curves`,
            `comparisons`, `splits`, `trend`, `over_time`, `groups` or `folds`. For a
            reconciliation, `agreement` or `differences`. The default is the first chart on the
            report's page one.
        model: The one model to draw. By default all are drawn.
        split: The split to draw. The default is the report's main split.
        group: A subgroup within that split.
        horizon: One of several horizons. The default is the last, which the title then names.
        measure: What `comparisons`, `splits`, `trend`, `over_time`, `groups` and `folds` show. By
            default it is the measure that decides which model is best.
        ax: The Axes to draw on. By default a new figure is made.
        labels: Other names for an evaluation's models, classes, groups and columns, as in
            `{"glm": "Published score", "sex=1": "Men"}`.

    Example:
        >>> ev = rm.evaluate(truth=[0, 1, 0, 1], score=[0.1, 0.8, 0.6, 0.4], bootstrap=0)
        >>> rm.plot(ev, "roc").get_ylabel()
        'Sensitivity'
    """
    given = {"model": model, "split": split, "group": group, "horizon": horizon, "measure": measure}
    given = {name: value for name, value in given.items() if value is not None}
    if isinstance(result, Evaluation):
        evaluation = record_of(result)
        if labels is not None:
            evaluation, given = _relabelled(evaluation, given, checked_labels(labels))
        return _of_evaluation(evaluation, chart, given, ax)
    if labels is not None:
        raise InputError("labels is for the charts of an evaluation. Leave it out.")
    chart = "agreement" if chart is None else chart
    _check_arguments(chart, list(RECONCILIATION_CHARTS), given, takes=())
    ax = ax or _new_axes()
    return _with_legend(ax, RECONCILIATION_CHARTS[chart](ax, record_of(result)))


def _relabelled(
    evaluation: EvaluationRecord, given: dict[str, Any], labels: dict[str, str]
) -> tuple[EvaluationRecord, dict[str, Any]]:
    """Return the evaluation under its labels, with the new names of what was chosen in it."""
    relabelling = Relabelling.of(evaluation.setup, labels)
    chosen = {
        kind: relabelling.name(kind, choose(kind, given[kind], distinct(evaluation.figures, kind)))
        for kind in given.keys() & {"model", "group"}
    }
    return relabelling.applied_to(evaluation), given | chosen


def _of_evaluation(
    evaluation: EvaluationRecord, chart: str | None, given: dict[str, Any], ax: "Axes | None"
) -> "Axes":
    if chart is None:
        chart = _main_chart(evaluation, given)
    of_tasks = dict.fromkeys(name for task in TASKS.values() for name in task.charts)
    takes = _BY_MEASURE.get(chart, ("model", "split", "group", "horizon"))
    _check_arguments(chart, [*of_tasks, "confusion", *_BY_MEASURE], given, takes)

    at: dict[str, str] = {
        key: choose(key, given[key], distinct(evaluation.figures, key))
        for key in ("split", "group")
        if key in given
    }
    horizon = horizon_meant(evaluation.setup, given["horizon"]) if "horizon" in given else None
    view = Selection(evaluation, at, horizon)
    models = _models(view, chart, given.get("model"))
    measure = view.setup.lead_measure or ""
    if "measure" in given:
        measure = computed(view.setup, given["measure"])

    content = _content(view, chart, models, measure)
    if content is None:
        asked = "".join(f" for the {key} {quoted(value)}" for key, value in given.items())
        raise InputError(
            f"This evaluation's input does not support the chart {quoted(chart)}{asked}."
        )

    ax = ax or _new_axes()
    about = [*(view.named(model) for model in models if "model" in given), at.get("group")]
    if view.horizon_name and chart not in ("over_time", "comparisons"):
        about.append(f"at {view.horizon_name}" if any(about) else f"At {view.horizon_name}")
    if any(about):
        ax.set_title(", ".join(filter(None, about)), parse_math=False)
    match content:
        case Matrix():
            return _heat_map(ax, content)
        case Forest():
            return _forest(ax, content)
        case Drawing():
            return _with_legend(ax, content.draw(ax))


def _check_arguments(
    chart: str, known: list[str], given: dict[str, Any], takes: tuple[str, ...]
) -> None:
    if chart not in known:
        raise InputError(f"There is no chart {quoted(chart)}. {suggestion(chart, known)}")
    for key in given:
        if key not in takes:
            raise InputError(f"The chart {quoted(chart)} is not about one {key}. Leave {key} out.")


def _models(view: Selection, chart: str, model: str | None) -> list[str]:
    if model is not None:
        return [choose("model", model, view.setup.models)]
    declared = view.charts.get(chart)
    if len(view.setup.models) > 1 and (chart == "confusion" or (declared and declared.by_class)):
        raise InputError(f"This chart shows one model. Say which: {listed(view.setup.models)}.")
    return view.setup.models


def _main_chart(evaluation: EvaluationRecord, given: dict[str, Any]) -> str:
    """Return the name of the default chart. Of several models, it is one that shows them all."""
    view = Selection(evaluation)
    if view.setup.horizons and "horizon" not in given:
        return "over_time"
    if view.has_periods and "split" not in given:
        return "trend"
    is_of_one_model = "model" in given or len(view.setup.models) == 1
    if is_of_one_model and view.setup.positive is None and view.matrix(view.setup.models[0]):
        return "confusion"
    for name in (*view.audience.charts, *view.charts):
        fits = name in view.charts and (is_of_one_model or not view.charts[name].by_class)
        if fits and drawing_of(view, name, view.setup.models):
            return name
    return "confusion" if is_of_one_model else "comparisons"


def _content(
    view: Selection, chart: str, models: list[str], measure: str
) -> Matrix | Forest | Drawing | None:
    """Return what a chart shows, or None if the evaluation has no data for it."""
    if chart == "confusion":
        return view.matrix(models[0])
    if chart == "trend":
        return trend.drawing(view, measure, models)
    if chart == "over_time":
        return trend.by_horizon(view, measure, models)
    if chart == "comparisons":
        return comparison_tables.comparison_forest(view, measure)
    if chart in _BY_MEASURE:
        key = chart.removesuffix("s")
        return part_tables.forest(view, key, view.labels(key), models, measure)
    return drawing_of(view, chart, models)


def _new_axes() -> "Axes":
    from matplotlib import pyplot

    return pyplot.subplots(figsize=(5, 4), layout="constrained")[1]


def _with_legend(ax: "Axes", legend: Legend) -> "Axes":
    """Name the lines: below the axes if the figure makes room there, and else within them."""
    from matplotlib.transforms import offset_copy

    figure = ax.get_figure(root=True)
    assert figure is not None
    if legend and figure.get_layout_engine():
        below = offset_copy(ax.transAxes, figure, y=-32, units="points")
        inches = ax.get_position().width * figure.get_figwidth()
        add_legend(
            ax, legend, inches, loc="upper center", bbox_to_anchor=(0.5, 0), bbox_transform=below
        )
    elif legend:
        add_legend(ax, legend, None)
    return ax


def _heat_map(ax: "Axes", matrix: Matrix) -> "Axes":
    shares, positions = matrix.shares, range(len(matrix.labels))
    ax.pcolormesh(positions, positions, shares, cmap="Blues", vmin=0, vmax=1, shading="nearest")
    ax.set(aspect="equal", ylim=(len(positions) - 0.5, -0.5))
    for (row, column), count in np.ndenumerate(matrix.counts):
        colour = "white" if shares[row, column] > 0.6 else "black"
        ax.text(column, row, digits.amount(count), ha="center", va="center", color=colour)
    is_crowded = max(map(len, matrix.labels)) * len(matrix.labels) > _LETTERS_ACROSS
    ax.set_xticks(positions, matrix.labels, parse_math=False, rotation=90 if is_crowded else 0)
    ax.set_yticks(positions, matrix.labels, parse_math=False)
    ax.set(xlabel="Truth", ylabel="Predicted")
    return ax


def _forest(ax: "Axes", forest: Forest) -> "Axes":
    for position, line in enumerate(forest.lines):
        look: dict[str, Any] = {"linewidth": 6, "alpha": 0.35} if line.kind == "prediction" else {}
        colour = line.series.colour
        ax.plot([line.row.low, line.row.high], [position, position], color=colour, **look)
        ax.plot(line.estimate, position, "o" if line.kind == "estimate" else "D", color=colour)
        if line.kind == "overall" and np.isnan(forest.reference):
            ax.axvline(line.reference, **GUIDE).set_color(colour)
    if np.isfinite(forest.reference):
        ax.axvline(forest.reference, **GUIDE)
    names = [line.name for line in forest.lines]
    ax.set_yticks(range(len(names)), names, parse_math=False)
    ax.set(xlabel=forest.axis or forest.title, ylim=(len(names) - 0.5, -0.5))
    legend = list(dict.fromkeys(line.series for line in forest.lines))
    return _with_legend(ax, legend if len(legend) > 1 else [])
