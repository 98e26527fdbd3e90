"""A task's chart together with the data of some models, ready to be drawn."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from rbridge_metrics._drawing import Chart, ChartData, Legend, is_drawable
from rbridge_metrics._report.pictures import Picture, picture_of
from rbridge_metrics._report.selection import Selection
from rbridge_metrics._results.frames import named_rows
from rbridge_metrics._sentences import say, sentences_in_order

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, kw_only=True)
class Drawing:
    name: str
    models: list[str]
    chart: Chart
    data: ChartData
    remark: str = ""  # follows the chart's own caption
    horizon: str = ""  # with its unit, if it is one of several

    @property
    def title(self) -> str:
        title = self.data.words(self.chart.title or self.name.replace("_", " ").capitalize())
        return f"{title} at {self.horizon}" if self.horizon else title

    @property
    def model(self) -> str:
        """The model's name, if the chart shows one model of several."""
        is_one_of_several = len(self.models) == 1 and len(self.data.models) > 1
        return self.models[0] if is_one_of_several else ""

    @property
    def caption(self) -> str:
        caption = self.chart.caption
        if not isinstance(caption, str):
            caption = caption(self.data)
        return sentences_in_order(self.data.words.fill(caption), self.remark)

    def draw(self, ax: "Axes") -> Legend:
        """Draw the chart, and return its legend."""
        return self.chart.draw(ax, self.data) or self.data.legend_with()

    def picture(self, width: float, height: float) -> Picture:
        return picture_of(self.draw, width, height)


def drawing_of(view: Selection, name: str, models: list[str]) -> Drawing | None:
    """Return the task's chart of this name, or None if these models have no data for it."""
    chart = view.charts.get(name)
    if chart is None:
        return None
    table = view.table(chart.table)
    if table.empty:
        return None
    shown = table[table["model"].isin(models)]
    if shown.empty:
        return None
    return Drawing(
        name=name,
        models=models,
        chart=chart,
        data=chart_data(view, shown, chart),
        remark=_rows_behind(view, chart.rests_as, models) if chart.rests_as else "",
        horizon=view.horizon_name,
    )


def chart_data(view: Selection, table: pd.DataFrame, chart: Chart) -> ChartData:
    """Return what a chart's `draw` is given: its table, and the means to look up anything else."""

    def other_table(name: str, model: str) -> list[object]:
        return [row for row in named_rows(view.table(name)) if row.model == model]

    unit = view.time_unit or ""
    return ChartData(
        table=table,
        models=view.setup.models,
        by_class=chart.by_class,
        levels=view.setup.levels,
        other_table=other_table,
        estimate=view.estimate,
        cutoff=view.cutoff,
        targets=view.setup.targets,
        graded=list(filter(view.setup.has_grades, view.setup.models)),
        baseline=view.setup.splits.baseline,
        unit=unit if is_drawable(unit) else "",
        words=view.words,
    )


def _rows_behind(view: Selection, measure: str, models: list[str]) -> str:
    """Return a sentence on the curves that rest on fewer rows than the report does."""
    sizes = []
    for model in models:
        figure = view.figure(model, measure)
        if figure and figure.unused:
            named = model if len(models) > 1 else None
            sizes.append(view.say("caption.rows_used", figure=figure, model=named))
    return say("caption.rests_on_fewer", sizes=sizes) if sizes else ""
