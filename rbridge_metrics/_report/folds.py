"""The table and the chart of the folds of a cross-validation."""

from typing import TYPE_CHECKING

import pandas as pd

from rbridge_metrics._core import digits
from rbridge_metrics._core.estimates import where
from rbridge_metrics._drawing import INK, Chart, ChartData
from rbridge_metrics._report.derived import spread_of_folds
from rbridge_metrics._report.drawings import Drawing, chart_data
from rbridge_metrics._report.grid import Entry, Grid
from rbridge_metrics._report.selection import Selection
from rbridge_metrics._results.records import FEWEST_SHOWN
from rbridge_metrics._sentences import say

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_FOLDS = 10


def table(view: Selection, model: str) -> Grid:
    """Return a model's figures in each fold, their mean and spread, and those of all pooled."""
    labels = view.labels("fold")
    is_unchosen = view.setup.threshold_is_default and not view.is_in_full
    further = [] if is_unchosen else view.shown("folds")
    measures = list(dict.fromkeys([*view.headlines, *further]))
    gated = view.gated_besides(measures, view.evaluation.gates)
    measures += [row for row in gated if view.figure(model, row.measure, scope="fold_mean")]
    grid = Grid("Fold", *map(view.heading, measures), css_class="compact")
    if not labels:
        return grid

    def cells(**keys: str) -> list[Entry]:
        return [view.cell(model, row.measure, **keys).without_interval() for row in measures]

    if len(labels) > _MOST_FOLDS:
        grid.remarks.append(say("table.many_folds", count=len(labels)))
    elif all(view.setup.is_small(view.split, None, label) for label in labels):
        grid.remarks.append(say("table.small_folds", fewest=FEWEST_SHOWN))
    else:
        for label in labels:
            grid.add(label, *cells(fold=label, scope="fold"))
    grid.add("Mean of folds", *cells(scope="fold_mean"), css_class="total")
    spreads = [spread_of_folds(view, model, row.measure) for row in measures]
    for example, spread in zip(measures, spreads, strict=True):
        if spread and spread.folds < len(labels):
            title = view.title(example.measure)
            grid.remarks.append(say("table.some_folds", title=title, count=spread.folds))
    if any(spreads):
        deviations = [digits.figure(spread.deviation) if spread else "" for spread in spreads]
        grid.add("SD of folds", *deviations, css_class="total")
    grid.add("Pooled", *cells(), css_class="total")
    return view.captioned(grid, "folds", model)


def drawing(view: Selection) -> Drawing | None:
    """Return the chart of the lead figure in every fold, with a line of points for each model."""
    lead = view.setup.lead_measure or ""
    figures = where(view.main, measure=lead, split=view.split, scope="fold", group=None)
    models = [model for model in view.listed_models if spread_of_folds(view, model, lead)]
    points = [(figure.model, figure.estimate) for figure in figures if figure.model in models]
    if not points:
        return None

    def draw(ax: "Axes", data: ChartData) -> None:
        for line, (series, folds) in enumerate(data.series()):
            (dots,) = ax.plot(folds["estimate"], [line] * len(folds), **series.dots)
            dots.set_markersize(6)
            ax.plot(folds["estimate"].mean(), line, "|", color=INK, markersize=14)
        ax.set(xlabel=view.title(lead), yticks=[], ylim=(len(models) - 0.4, -0.6))

    title = say("caption.folds_title", title=view.title(lead))
    chart = Chart("", draw, title=title, caption=say("caption.folds"))
    data = chart_data(view, pd.DataFrame(points, columns=["model", "estimate"]), chart)
    return Drawing(name="folds", models=models, chart=chart, data=data, horizon=view.horizon_name)
