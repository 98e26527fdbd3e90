"""Names models, splits, measures and times as a report's readers know them."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from rbridge_metrics._core import digits
from rbridge_metrics._core.estimates import Estimate, distinct
from rbridge_metrics._core.measure import MeasureInfo
from rbridge_metrics._core.predictions import present
from rbridge_metrics._data.splits import stage_of
from rbridge_metrics._drawing import Series
from rbridge_metrics._phrases import in_words, quoted
from rbridge_metrics._report.audience import Audience, audience_named
from rbridge_metrics._report.grid import DASH, Entry, Grid, of_figure
from rbridge_metrics._report.lookup import MOST_HORIZONS_SHOWN, Lookup
from rbridge_metrics._results.conclusion import name_of_held_out
from rbridge_metrics._results.overview import cutoff_text
from rbridge_metrics._results.records import FEWEST_SHOWN
from rbridge_metrics._sentences import in_places, say
from rbridge_metrics._words import Words

_TIME_UNITS = ("hours", "days", "weeks", "months", "years")
_EMPTY_NAMES_OF_THE_TRUTH = ("truth", "obs", "status")


@dataclass(frozen=True)
class Naming(Lookup):
    audience: Audience = field(default_factory=audience_named)
    marks: dict[str, str] = field(default_factory=dict)  # so a footnote's sign has one meaning

    @cached_property
    def words(self) -> Words:
        """The audience's terms, less those that would be untrue of this evaluation."""
        terms = dict(self.audience.words)
        # Intervals are too narrow where rows repeat cases that no id names.
        rows_repeat_cases = self.setup.subjects or self.setup.why_too_narrow
        if rows_repeat_cases:  # then a row is not a patient
            terms = {ours: theirs for ours, theirs in terms.items() if "row" not in ours}
        if self.setup.subject_word:
            terms["subject"] = self.setup.subject_word
        splits = self.setup.splits
        if self.has_periods and splits.latest and not any(map(stage_of, splits.held_out)):
            terms["split"] = "period"
        if terms.get("split") == "period" and splits.labels and not self._has_a_date:
            terms["split"] = "sample"
        return Words(terms)

    @property
    def _has_a_date(self) -> bool:
        """Whether some split is more than a stage such as "development", and so may be a period."""
        labels = self.setup.splits.labels
        return any(stage_of(label) is None or re.search(r"\d", label) for label in labels)

    def say(self, key: str, /, **values: Any) -> str:
        """Return a sentence of `sentences.toml` in the audience's terms."""
        return say(key, words=self.words, **values)

    def split_name(self, split: str | None) -> str:
        """Return the name of a split as a sentence has it."""
        if self.is_all_held_out(split):
            return name_of_held_out(self.setup, self.words)
        return quoted(split)

    def split_label(self, split: str | None) -> str:
        """Return the name of a split as a table has it."""
        if self.is_all_held_out(split):
            return name_of_held_out(self.setup, self.words, "place.together_in_table")
        return split or ""

    @property
    def main_split_name(self) -> str | None:
        return None if self.split is None else self.split_name(self.split)

    def named(self, model: str) -> str:
        """Return a model's name, or nothing for an only model, which needs none."""
        return model if len(self.setup.all_models) > 1 else ""

    def whose(self, models: list[str], is_denied: bool = False) -> str:
        """Return the names of these models as a sentence has them, or nothing for an only one."""
        count = len(self.setup.all_models)
        if count == 1:
            return ""
        if len(models) == count:
            return say("place.any_model" if is_denied else "place.all_models", count=count)
        return in_places(models)

    def series(self, model: str) -> Series:
        """Return a model's colour and line, which are the same in every chart."""
        return Series(model, self.setup.models.index(model))

    @property
    def outcome(self) -> str | None:
        """The truth column's name, unless it is one that says nothing."""
        name = self.setup.columns.get("truth")
        return None if name in _EMPTY_NAMES_OF_THE_TRUTH else name

    def measure_info(self, measure: str) -> MeasureInfo:
        """Return what was saved of a measure, in the reader's terms if it is as we declare it."""
        declared = self.task.measures.get(measure) if self.task else None
        saved = self.setup.measures.get(measure) or present(declared).info
        if declared and declared.info == saved:
            saved = saved._replace(
                formula=self.words.fill(declared.formula), meaning=self.words.fill(declared.meaning)
            )
        return saved._replace(title=self.words(saved.title))

    def title(self, name: str) -> str:
        """Return the title of a measure, or of a table's column."""
        if name in self.setup.measures:
            return self.words(self.setup.measures[name].title)
        if self.task and name in self.task.measures:
            return self.words(self.task.measures[name].title)
        return self.words(name.replace("_", " ").capitalize())

    def heading(self, figure: Estimate) -> str:
        """Return the title of a figure's measure, with the average that it is."""
        title = self.title(figure.measure)
        return f"{title} ({figure.average})" if figure.average else title

    def cutoff(self, threshold: float, model: str) -> str:
        return cutoff_text(threshold, self.setup, model)

    @cached_property
    def time_unit(self) -> str | None:
        """The unit that was given, or else the name of the time column if that is a unit."""
        if self.evaluation.document.time_unit:
            return self.evaluation.document.time_unit
        column = str(self.setup.columns.get("time")).casefold()
        return column if column in _TIME_UNITS else None

    def duration(self, *times: float) -> str:
        """Return one length of time or several, with the unit, as in `1, 3 and 5 years`."""
        unit = self.time_unit or "time units"
        if times == (1,) and (unit in _TIME_UNITS or not self.time_unit):
            unit = unit.removesuffix("s")
        return f"{in_words([digits.length(time) for time in times])} {unit}"

    @property
    def horizon_name(self) -> str:
        """The horizon with its unit if it is one of several, and otherwise nothing."""
        return self.duration(self.setup.about_task["horizon"]) if self.setup.horizons else ""

    @property
    def all_horizons_name(self) -> str:
        """Every horizon or, of many, their range."""
        horizons = self.setup.all_horizons
        if len(horizons) <= MOST_HORIZONS_SHOWN:
            return self.duration(*horizons)
        first = digits.length(horizons[0])
        return say(
            "place.many_horizons",
            count=len(horizons),
            first=first,
            last=self.duration(horizons[-1]),
        )

    def entry(self, figure: Estimate) -> Entry:
        """Return a figure as a cell of a table, or else why it has no value."""
        entry = of_figure(figure, with_size=self.setup.sizes_differ)
        if not np.isnan(figure.estimate):
            has_no_variation = say("no_interval.no_variation") in (figure.note or "")
            return entry._replace(caution=say("table.no_variation")) if has_no_variation else entry
        if self.setup.is_small(figure.split, figure.group, figure.fold):
            return Entry("withheld", reason=say("table.withheld", fewest=FEWEST_SHOWN))
        if self.setup.roster.is_pending(figure.split, figure.group):
            return Entry("pending", "no outcomes yet")
        title, why = self.title(figure.measure), figure.note or self.say("table.no_rows")
        declared = self.task.measures.get(figure.measure) if self.task else None
        if declared and declared.undefined and declared.undefined in why:
            return entry._replace(
                reason=say("table.undefined", title=title, reason=declared.undefined)
            )
        return entry._replace(reason=f"{title}. {why}")

    def cell(self, model: str, measure: str, **keys: str | None) -> Entry:
        """Return the cell of a main figure. If there is none, it has a dash and the reason."""
        figure = self.figure(model, measure, **keys)
        if figure is not None:
            return self.entry(figure)
        if (model, measure) not in self._computed:
            return Entry(DASH, reason=say("table.lacks_output", model=model))
        if measure in self.setup.shown.get("held_out", ()):
            baseline = self.setup.splits.baseline
            is_in_total = not set(baseline).isdisjoint(self.setup.splits.pooled)
            reason = self.say(
                "table.of_baseline",
                title=self.title(measure),
                baseline=baseline,
                is_in_total=is_in_total,
            )
            return Entry(DASH, reason=reason)
        if self.setup.roster.is_pending(keys.get("split", self.split), keys.get("group")):
            return Entry("pending")
        return Entry(DASH, reason=self.say("table.no_figure"))

    @cached_property
    def _computed(self) -> set[tuple[str, str]]:
        return {(figure.model, figure.measure) for figure in self.main}

    def first_of_thresholds(self, measures: list[str]) -> list[str]:
        """Return the models' first thresholds, if they have several and a measure rests on one."""
        about = self.setup.about_task
        chosen = about.get("thresholds", {})
        if not set(measures) & set(about.get("at_threshold", ())):
            return []
        if not any(own[1:] for own in chosen.values()):
            return []
        return list(
            dict.fromkeys(self.cutoff(own[0], model) for model, own in chosen.items() if own)
        )

    def captioned(self, grid: Grid, key: str, model: str = "", **values: Any) -> Grid:
        """Give a table its caption, which says whose figures they are and of which rows."""
        scope = say(
            "table_caption.scope",
            model=model and self.named(model),
            horizon=self.horizon_name if self.horizon else "",
            split=self.main_split_name if values.pop("is_of_one_split", True) else None,
        )
        grid.marks = self.marks
        shown = grid.shown_in_cells
        if key != "at_thresholds" and (first := self.first_of_thresholds(distinct(shown, "name"))):
            grid.remarks.append(self.say("table.at_first_threshold", cutoffs=first))
        intervals = say("table_caption.intervals", level=self.setup.conf_level)
        grid.caption = self.say(f"table_caption.{key}", scope=scope, intervals=intervals, **values)
        return grid
