"""A task's charts, with the data of some models."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from rbridge_metrics._drawing import Chart, ChartData, Series
from rbridge_metrics._report.pictures import Picture, to_svg
from rbridge_metrics._report.selection import Selection
from rbridge_metrics._results.tables import records

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Drawing:
    name: str
    models: list[str]
    chart: Chart
    data: ChartData

    @property
    def title(self) -> str:
        return self.chart.title or self.name.replace("_", " ").capitalize()

    @property
    def model(self) -> str:
        """Its name, if the chart shows one model of several."""
        return self.models[0] if len(self.models) == 1 < len(self.data.models) else ""

    @property
    def caption(self) -> str:
        caption = self.chart.caption
        return caption if isinstance(caption, str) else caption(self.data)

    def draw(self, ax: "Axes") -> list[Series]:
        """Returns the legend."""
        return self.chart.draw(ax, self.data) or self.data.legend

    def picture(self, width: float, height: float) -> Picture:
        legend: list[Series] = []
        return Picture(to_svg(lambda ax: legend.extend(self.draw(ax)), width, height), legend)


def charts(view: Selection) -> dict[str, Chart]:
    return view.task.charts if view.task else {}


def drawing(view: Selection, name: str, models: list[str]) -> Drawing | None:
    """None without data."""
    chart = charts(view).get(name)
    if chart is None or (table := view.table(chart.table)).empty:
        return None

    def other_table(name: str, model: str) -> list[object]:
        return [row for row in records(view.table(name)) if row.model == model]

    setup, shown = view.setup, table[table["model"].isin(models)]
    data = ChartData(
        shown, setup.models, chart.by_class, other_table, view.estimate, view.cutoff, setup.targets
    )
    return None if shown.empty else Drawing(name, models, chart, data)
