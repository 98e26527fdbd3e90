"""The estimates, tables and charts of an evaluation, selected so that a report stays short."""

import io
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from rbridge_metrics._core import digits
from rbridge_metrics._core.estimates import Estimate, distinct, where
from rbridge_metrics._core.measure import MeasureInfo
from rbridge_metrics._data.splits import HELD_OUT, stage_of
from rbridge_metrics._drawing import INK, Chart, ChartData, Series, is_drawable
from rbridge_metrics._phrases import counted, in_words, quoted
from rbridge_metrics._report.audience import Audience, audience_named
from rbridge_metrics._report.grid import Entry, Matrix, of_figure
from rbridge_metrics._results.evaluation import Evaluation, EvaluationRecord
from rbridge_metrics._results.frames import named_rows, rows_with
from rbridge_metrics._results.overview import cutoff_text, thresholds_by_model
from rbridge_metrics._results.records import Setup
from rbridge_metrics._results.selecting import all_rows, main_figures
from rbridge_metrics._sentences import in_places
from rbridge_metrics._tasks.base import Task
from rbridge_metrics._tasks.registry import TASKS
from rbridge_metrics._words import Words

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


class Size(NamedTuple):
    rows: int
    units: int
    events: float  # among those units; NaN if there is no such thing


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
    def words(self) -> Words:
        terms, splits = dict(self.audience.words), self.setup.splits
        if self.setup.subjects or self.setup.why_too_narrow:  # then a row is not a patient
            terms = {ours: theirs for ours, theirs in terms.items() if "row" not in ours}
        if self.has_periods and splits.latest and not any(map(stage_of, splits.held_out)):
            terms["split"] = "period"
        return Words(terms)

    def place(self, split: str | None) -> str:
        """Return the name of a split as a sentence has it."""
        if split == HELD_OUT and self.setup.splits.pooled:
            return self.words.fill("all held-out {rows} together")
        return quoted(split)

    def whose(self, models: list[str]) -> str:
        """Return the names of these models. An only model needs none."""
        count = len(self.setup.all_models)
        if count == 1:
            return ""
        if len(models) == count:
            return "both models" if count == 2 else f"all {count:,} models"
        return in_places(models)

    def describes(self, measure: str) -> MeasureInfo:
        """Return what was saved of a measure, in the reader's terms if it is as we declare it."""
        saved = self.setup.measures[measure]
        declared = self.task.measures.get(measure) if self.task else None
        if declared and declared.info == saved:
            formula, meaning = map(self.words.fill, (declared.formula, declared.meaning))
            saved = saved._replace(formula=formula, meaning=meaning)
        return saved._replace(title=self.words(saved.title))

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
        return self.words(found.title if found else name.replace("_", " ").capitalize())

    def heading(self, row: Estimate) -> str:
        return self.title(row.measure) + (f" ({row.average})" if row.average else "")

    def cutoff(self, threshold: float, model: str) -> str:
        return cutoff_text(threshold, self.setup, model)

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
        failing = [model for model in failing if model in self.setup.models]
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
        return model if len(self.setup.all_models) > 1 else ""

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
    def _sizes(self) -> dict[tuple[str | None, str | None], Any]:
        return {(row.split, row.group): row for row in self.rows("sizes")}

    def size(self, split: str | None, group: str | None = None) -> Size:
        """Return the subjects and their events where subjects repeat, and otherwise the rows'."""
        row = self._sizes.get((split, group))
        if row is None:
            return self._size_without_table(split, group)
        if self.setup.subjects and row.subjects > 0:
            return Size(row.n, int(row.subjects), row.subjects_with_event)
        return Size(row.n, row.n, row.events)

    def _size_without_table(self, split: str | None, group: str | None) -> Size:
        """The outcomes are not in, or an early release saved the evaluation."""
        entry = self.setup.roster.entry(split, group)
        if entry and entry.status == "pending" and entry.n:
            return Size(entry.n, entry.persons if self.setup.subjects else entry.n, np.nan)
        figures = where(self.main, split=split, group=group, scope="pooled")
        n = figures[0].n + figures[0].unused if figures else 0
        return Size(n, n, np.nan)

    @cached_property
    def unit(self) -> str:
        """What `size` counts."""
        has_counts_of_subjects = any(row.subjects > 0 for row in self._sizes.values())
        return "subject" if self.setup.subjects and has_counts_of_subjects else "row"

    def chart_data(self, table: pd.DataFrame, chart: Chart) -> ChartData:
        def other_table(name: str, model: str) -> list[object]:
            return [row for row in named_rows(self.table(name)) if row.model == model]

        setup, unit = self.setup, self.time_unit or ""
        return ChartData(
            table=table,
            models=setup.models,
            by_class=chart.by_class,
            other_table=other_table,
            estimate=self.estimate,
            cutoff=self.cutoff,
            targets=setup.targets,
            unit=unit if is_drawable(unit) else "",
            words=self.words,
        )

    def entry(self, row: Estimate | None) -> Entry:
        """Return a figure as a cell of a table, or else why it has no value."""
        if row is not None and np.isnan(row.estimate):
            if self.setup.is_small(row.split, row.group):
                return Entry("withheld")
            if self.setup.roster.is_pending(row.split, row.group):
                return Entry("pending", "no outcomes yet")
        return of_figure(row, with_size=self.setup.sizes_differ)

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
    remark: str = ""  # follows the chart's own caption

    @property
    def title(self) -> str:
        return self.data.words(self.chart.title or self.name.replace("_", " ").capitalize())

    @property
    def model(self) -> str:
        """Its name, if the chart shows one model of several."""
        return self.models[0] if len(self.models) == 1 < len(self.data.models) else ""

    @property
    def caption(self) -> str:
        caption = self.chart.caption
        own = self.data.words.fill(caption if isinstance(caption, str) else caption(self.data))
        return f"{own} {self.remark}".strip()

    def draw(self, ax: "Axes") -> list[Series]:
        """Returns the legend."""
        return self.chart.draw(ax, self.data) or self.data.legend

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
    if shown.empty:
        return None
    remark = _rows_behind(view, chart.rests_as, models) if chart.rests_as else ""
    return Drawing(name, models, chart, view.chart_data(shown, chart), remark)


def _rows_behind(view: Selection, measure: str, models: list[str]) -> str:
    """Return a sentence on the curves that rest on fewer rows than the report does."""
    figures = (view.figure(model, measure) for model in models)
    sizes = [
        f"{row.n:,} of the {counted(row.n + row.unused, view.words('row'))}"
        + (f" for {quoted(row.model, 30)}" if len(models) > 1 else "")
        for row in figures
        if row and row.unused
    ]
    return f"Without the risks of exactly 0 or 1, it rests on {in_words(sizes)}." if sizes else ""
