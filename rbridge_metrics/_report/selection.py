"""The estimates, tables and charts of an evaluation, selected so that a report stays short."""

import io
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rbridge_metrics._core import digits
from rbridge_metrics._core.estimates import Estimate, distinct, where
from rbridge_metrics._data.splits import stage_of
from rbridge_metrics._drawing import INK, Chart, ChartData, Series, is_drawable
from rbridge_metrics._report.audience import Audience, audience_named, reworded
from rbridge_metrics._report.grid import Matrix
from rbridge_metrics._results.evaluation import Evaluation, EvaluationRecord
from rbridge_metrics._results.records import Setup, named_rows, rows_with
from rbridge_metrics._results.selecting import (
    all_rows,
    cutoff_text,
    main_figures,
    thresholds_by_model,
)
from rbridge_metrics._tasks.base import Task
from rbridge_metrics._tasks.registry import TASKS

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


_STYLE: dict[Any, Any] = {
    "font.size": 8,
    "font.sans-serif": ["Helvetica Neue", "Arial", "Liberation Sans", "DejaVu Sans"],
    "svg.fonttype": "none",
    "svg.hashsalt": "rbridge",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#8a939c",
    "axes.linewidth": 0.6,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.labelcolor": INK,
    "grid.color": "#e9ecef",
    "grid.linewidth": 0.6,
    "lines.linewidth": 1.5,
    "xtick.color": INK,
    "ytick.color": INK,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
}
_ONE_AT_A_TIME = threading.Lock()  # matplotlib's style is global
_DOTS_PER_INCH = 300
_DRAWN: ContextVar[dict[str, "Figure"]] = ContextVar("drawn")

_UNITS = ("hours", "days", "weeks", "months", "years")

MOST_LISTED_MODELS = 12
MOST_DETAILED_MODELS = 3


@dataclass(frozen=True)
class Picture:
    svg: str
    legend: list[Series]


@contextmanager
def recording(figures: dict[str, "Figure"]) -> Iterator[None]:
    """Keep each chart that a template draws, under its SVG."""
    token = _DRAWN.set(figures)
    try:
        yield
    finally:
        _DRAWN.reset(token)


@contextmanager
def _styled() -> Iterator[None]:
    from matplotlib import style

    with _ONE_AT_A_TIME, style.context(["default", _STYLE]):
        yield


def to_svg(draw: Callable[["Axes"], object], width: float, height: float) -> str:
    """A chart of this size in inches."""
    from matplotlib.figure import Figure

    with _styled():
        figure = Figure(figsize=(width, height))
        left, bottom, margin = 0.56 / width, 0.4 / height, 0.1
        figure.subplots_adjust(left, bottom, 1 - margin / width, 1 - margin / height)
        axes = figure.add_subplot()
        axes.locator_params(nbins=6 if width > 3 else 4, steps=[1, 2, 5, 10])
        draw(axes)
        if any(each.get_rotation() for each in axes.get_xticklabels()):
            figure.subplots_adjust(bottom=0.62 / height)
        svg = io.StringIO()
        figure.savefig(
            svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
        )
    # WeasyPrint reads a quoted font name, quotes and all, as an unknown font.
    text = svg.getvalue().replace("'", "")
    _DRAWN.get({})[text] = figure
    return text


def to_png(figure: "Figure") -> bytes:
    with _styled():
        figure.savefig(png := io.BytesIO(), format="png", dpi=_DOTS_PER_INCH)
    return png.getvalue()


@dataclass(frozen=True)
class Selection:
    """Of the rows that the report leads with, unless `at` names another split or a group."""

    evaluation: EvaluationRecord
    at: dict[str, str] = field(default_factory=dict)
    audience: Audience = field(default_factory=audience_named)
    is_in_full: bool = True  # with what the audience finds optional

    def wants(self, name: str) -> bool:
        """Of a chart, a table or a measure."""
        unwanted = self.audience.leave_out + self.audience.optional * (not self.is_in_full)
        return name not in unwanted

    @cached_property
    def _words(self) -> dict[str, str]:
        words, splits = dict(self.audience.words), self.setup.splits
        if self.setup.subjects:  # then a row is not a patient
            words.pop("row", None)
        if self.has_periods and splits.latest and not any(map(stage_of, splits.held_out)):
            words["split"] = "period"
        return words

    def say(self, text: str) -> str:
        """Our own text in the reader's words."""
        return reworded(text, self._words)

    @property
    def has_periods(self) -> bool:
        return len(self.setup.splits.held_out) > 1

    @cached_property
    def time_unit(self) -> str | None:
        """As it was given, or else the name of the column if that is one."""
        column = str(self.setup.columns.get("time")).casefold()
        return self.evaluation.document.time_unit or (column if column in _UNITS else None)

    def duration(self, time: float) -> str:
        return f"{digits.length(time)} {self.time_unit or 'time units'}"

    @property
    def setup(self) -> Setup:
        return self.evaluation.setup

    @property
    def task(self) -> type[Task] | None:
        """None in a release that lacks the task of a saved evaluation."""
        return TASKS.get(self.setup.task)

    @property
    def outcome(self) -> str | None:
        """The truth column's name, unless it is one that says nothing."""
        name = self.setup.columns.get("truth")
        return None if name in ("truth", "obs") else name

    @property
    def split(self) -> str | None:
        return self.at.get("split", self.setup.splits.main)

    @cached_property
    def main(self) -> list[Estimate]:
        return main_figures(self.evaluation.figures, self.setup)

    @cached_property
    def whole(self) -> list[Estimate]:
        """Also those of each class."""
        return all_rows(self.evaluation.figures, self.setup)

    @cached_property
    def _index(self) -> dict[tuple[Any, ...], Estimate]:
        return {(r.model, r.measure, r.split, r.group, r.fold, r.scope): r for r in self.main}

    def figure(self, model: str, measure: str, **keys: str | None) -> Estimate | None:
        place = {"split": self.split, "group": None, "fold": None, "scope": "pooled"}
        return self._index.get((model, measure, *(place | self.at | keys).values()))

    def estimate(self, model: str, measure: str) -> float:
        return row.estimate if (row := self.figure(model, measure)) else np.nan

    @cached_property
    def examples(self) -> dict[str, Estimate]:
        """A main figure of each measure, for its title."""
        found = {row.measure: row for row in all_rows(self.main, self.setup)}
        return {name: found[name] for name in self.setup.measures if name in found}

    def shown(self, *places: str) -> list[Estimate]:
        """An example of each measure that the task shows in these places."""
        names = dict.fromkeys(name for place in places for name in self.setup.shown.get(place, ()))
        return [self.examples[n] for n in names if n in self.examples and self.wants(n)]

    @cached_property
    def headlines(self) -> list[Estimate]:
        """Those that were asked for, or else the audience's, or else the task's."""
        if asked := [n for n in self.setup.shown.get("asked", ()) if n in self.examples]:
            return [self.examples[name] for name in asked]
        firsts = (next(filter(self.examples.get, each), None) for each in self.audience.headlines)
        if len(names := list(filter(None, firsts))) < 2:
            return self.shown("headlines") or list(self.examples.values())[:4]
        lead = self.setup.lead_measure  # what is said of models and splits rests on it
        if lead and lead not in names and (self.setup.conclusion or self.setup.splits.baseline):
            names.insert(1, lead)
        return [self.examples[name] for name in names]

    @cached_property
    def group_measures(self) -> list[Estimate]:
        """The one that decides, and a few others."""
        lead = self.examples.get(self.setup.lead_measure or "") or self.headlines[0]
        usual = self.shown("groups") or self.headlines
        others = [row for row in usual if row.measure != lead.measure and not row.info.is_p_value]
        return [lead, *others[:3]]

    def title(self, name: str) -> str:
        """Of a measure, or of a table's column."""
        found = self.setup.measures.get(name) or (self.task and self.task.measures.get(name))
        return self.say(found.title if found else name.replace("_", " ").capitalize())

    def heading(self, row: Estimate) -> str:
        return self.say(row.title)

    def cutoff(self, threshold: float) -> str:
        return cutoff_text(threshold, self.setup)

    def thresholds_behind(self, measures: list[str]) -> dict[str, float]:
        """By model. One that nobody chose matters only if one of these measures rests on it."""
        rests_on_it = {*measures} & {*self.setup.about_task.get("at_threshold", ())}
        is_idle = self.setup.threshold_is_default and not rests_on_it
        return {} if is_idle else thresholds_by_model(self.setup)

    def best(self, most: int) -> list[str]:
        """The models with the best lead figure, in their given order."""
        lead = self.setup.lead_measure
        sign = -1 if lead and self.setup.measures[lead].better == "higher" else 1

        def rank(model: str) -> float:
            return float(np.nan_to_num(sign * self.estimate(model, lead or ""), nan=np.inf))

        best = sorted(self.setup.models, key=rank)[:most]
        return [model for model in self.setup.models if model in best]

    def concerned(self, most: int) -> list[str]:
        """Those that miss a requirement, and then the best."""
        failing = distinct(where(self.evaluation.gates, met=False), "model")
        ranked = (model for count in range(1, most + 1) for model in self.best(count))
        chosen = list(dict.fromkeys([*failing, *ranked]))[:most]
        return [model for model in self.setup.models if model in chosen]

    @cached_property
    def listed_models(self) -> list[str]:
        return self.concerned(MOST_LISTED_MODELS)

    @cached_property
    def detailed_models(self) -> list[str]:
        return self.concerned(MOST_DETAILED_MODELS)

    def named(self, model: str) -> str:
        """An only model needs no name."""
        return model if len(self.setup.models) > 1 else ""

    def series(self, model: str) -> Series:
        return Series(model, self.setup.models.index(model))

    def labels(self, key: str) -> list[str]:
        if key == "split":
            return self.setup.splits.labels
        return distinct(where(self.main, split=self.split), key)

    @cached_property
    def held_out(self) -> list[str]:
        """The splits that are set against the baseline, or else all."""
        return [each for each in self.labels("split") if each not in self.setup.splits.baseline]

    @cached_property
    def _tables(self) -> dict[str, pd.DataFrame]:
        return {}

    def _table(self, name: str) -> pd.DataFrame:
        """Empty if the evaluation has no such table."""
        if name not in self._tables:
            is_there = name in self.evaluation.details
            self._tables[name] = self.evaluation.whole_table(name) if is_there else pd.DataFrame()
        return self._tables[name]

    def table(self, name: str) -> pd.DataFrame:
        """What a chart is drawn from."""
        if "split" in (found := self._table(name)):  # such tables know no groups
            return found[:0] if "group" in self.at else rows_with(found, split=self.split)
        return (
            Evaluation(self.evaluation).table(name, **self.at) if self.at and len(found) else found
        )

    def rows(self, table: str, model: str | None = None, **keys: str | None) -> list[Any]:
        """Of every split, unless `keys` name one."""
        found = self._table(table)
        keys |= {} if model is None else {"model": model}
        return named_rows(rows_with(found, **keys)) if len(found) else []

    @cached_property
    def _events(self) -> dict[tuple[str | None, str | None], float]:
        return {(row.split, row.group): row.events for row in self.rows("sizes")}

    def events(self, split: str | None, group: str | None = None) -> float:
        return self._events.get((split, group), np.nan)

    def chart_data(self, table: pd.DataFrame, chart: Chart) -> ChartData:
        def other_table(name: str, model: str) -> list[object]:
            return [row for row in named_rows(self.table(name)) if row.model == model]

        setup, unit = self.setup, self.time_unit or ""
        looked_up = other_table, self.estimate, self.cutoff, setup.targets
        return ChartData(table, setup.models, chart.by_class, *looked_up, unit * is_drawable(unit))

    def matrix(self, model: str) -> Matrix | None:
        cells = self.table("confusion")
        if cells.empty or model not in set(cells["model"]):
            return None
        table = Evaluation(self.evaluation).confusion(model=model, split=self.split)
        return Matrix.of(table, self.setup.positive)


@dataclass(frozen=True)
class Drawing:
    name: str
    models: list[str]
    chart: Chart
    data: ChartData
    say: Callable[[str], str]

    @property
    def title(self) -> str:
        return self.say(self.chart.title or self.name.replace("_", " ").capitalize())

    @property
    def model(self) -> str:
        """Its name, if the chart shows one model of several."""
        return self.models[0] if len(self.models) == 1 < len(self.data.models) else ""

    @property
    def caption(self) -> str:
        caption = self.chart.caption
        return self.say(caption if isinstance(caption, str) else caption(self.data))

    def draw(self, ax: "Axes") -> list[Series]:
        """Returns the legend."""
        from matplotlib.legend import Legend

        legend = self.chart.draw(ax, self.data) or self.data.legend
        keys = (text for each in ax.artists if isinstance(each, Legend) for text in each.texts)
        for text in (ax.xaxis.label, ax.yaxis.label, *keys):
            text.set_text(self.say(text.get_text()))
        return legend

    def picture(self, width: float, height: float) -> Picture:
        legend: list[Series] = []
        return Picture(to_svg(lambda ax: legend.extend(self.draw(ax)), width, height), legend)


def charts_of(view: Selection) -> dict[str, Chart]:
    return view.task.charts if view.task else {}


def drawing_of(view: Selection, name: str, models: list[str]) -> Drawing | None:
    """None without data."""
    chart = charts_of(view).get(name)
    if chart is None or (table := view.table(chart.table)).empty:
        return None
    shown = table[table["model"].isin(models)]
    return (
        None
        if shown.empty
        else Drawing(name, models, chart, view.chart_data(shown, chart), view.say)
    )
