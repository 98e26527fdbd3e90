"""The survival task."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib.resources import files
from typing import Any, ClassVar, cast

import numpy as np
import pandas as pd

from rbridge_metrics._core.arrays import Codes, Flags, Floats
from rbridge_metrics._core.measure import Measure, declared_in
from rbridge_metrics._core.summary import Predictions, Summaries, present
from rbridge_metrics._data.columns import Column, Finder, code_labels, in_order, likeness, text_of
from rbridge_metrics._data.roles import Roles
from rbridge_metrics._data.splits import Splits
from rbridge_metrics._errors import InputError, listed, option, quoted
from rbridge_metrics._findings import Note
from rbridge_metrics._spec import Spec, require_number
from rbridge_metrics._tasks.bands import BandCalls
from rbridge_metrics._tasks.base import (
    ModelFigures,
    Sample,
    Table,
    TableCheck,
    Tabulated,
    Task,
    about_equal_predictions,
)
from rbridge_metrics._tasks.binary.findings import (
    about_certain_risks,
    about_ranking,
    about_risks,
    why_unfit_for_certain_risks,
)
from rbridge_metrics._tasks.binary.grades import order_of
from rbridge_metrics._tasks.binary.task import AT_A_DECISION, Binary, BinaryCalls
from rbridge_metrics._tasks.binary.thresholds import as_given
from rbridge_metrics._tasks.classes.levels import CodedClasses
from rbridge_metrics._tasks.survival import measures
from rbridge_metrics._tasks.survival.summaries import BY_THE_HORIZON, EVENT, at_horizon
from rbridge_metrics._tasks.survival.tables import (
    BINARY_CHART_TABLES,
    CHARTS,
    Fates,
    about_follow_up,
    fate_codes,
    fates_by_horizon,
    follow_up_table,
    grade_table,
    risk_curves,
)

_OF_A_GRADE = ["n", "events", "observed", "low", "high", "predicted"]

MOST_STATUSES = 20
_SAME_TIME = float(np.sqrt(np.finfo(np.float64).eps))  # the tolerance of survival::aeqSurv
_FROM_BINARY = (*BINARY_CHART_TABLES, "grades", "at_thresholds")


@dataclass(frozen=True)
class SurvivalCalls(BandCalls):
    """Inside `at_horizon(...)`, R code sees what it would in a binary task with weights."""

    coded = ("truth",)

    @classmethod
    @cache
    def source(cls) -> str:
        binary = re.sub(r"(?m)^bind <- ", "bind_binary <- ", BinaryCalls.source())
        return f"{binary}\n\n{files(__package__).joinpath('check.R').read_text('utf-8')}"

    @cached_property
    def _binary(self) -> BinaryCalls:
        """For what it says of the model; the rows are not its own."""
        return BinaryCalls(replace(self.sample, task=BY_THE_HORIZON), self.name)

    def labels(self) -> dict[str, tuple[str, ...]]:
        return self._binary.labels() | {"truth": self.model.statuses}

    def inputs(self) -> dict[str, Any]:
        grade = (
            {"grade": self.model.grade.astype(np.int32) + 1} if self.model.grade is not None else {}
        )
        return {"time": self.model.time, "score": self.model.score} | grade

    def facts(self, from_file: bool) -> dict[str, Any]:
        own = {"horizon": self.model.horizon, "with_near_ties": from_file}
        return self._binary.facts(from_file) | own

    def terms(self, k: str) -> dict[str, str]:
        return {"score": "score", "event": "event", "tally": "tally(2)"}

    def split_checks(self, table: Callable[[str], pd.DataFrame]) -> Iterator[TableCheck]:
        if len(row := table("follow_up")):
            columns = ["n", *Fates._fields, "median", "longest"]
            yield TableCheck("follow_up", row[columns], "describe_follow_up()", source="prodlim")
        if len(bands := table("grades")):
            columns = _OF_A_GRADE[: None if self.model.is_probability else -1]
            code = f"risk_by_band(band(), design)[listed, 1:{len(columns)}]"
            listed = {"listed": np.array(order_of(self.model, len(bands))) + 1}
            yield TableCheck("grades", bands[columns], code, self.design | listed)

    def chart_checks(self, table: Callable[[str], pd.DataFrame]) -> Iterator[TableCheck]:
        for _, curve in table("risk_curves").groupby("lowest"):
            ends = as_given(curve[["lowest", "highest"]].to_numpy()[0], self.model)
            code = "among(score >= min(ends) & score <= max(ends), risk_curve(grid))"
            variables = {"ends": ends, "grid": curve["time"].to_numpy()}
            label = curve["label"].iloc[0]
            yield TableCheck(
                "risk_curves", curve[["risk", "at_risk"]], code, variables, label, source="survival"
            )

        def of_binary(name: str) -> pd.DataFrame:
            return table(name)[: None if name in BINARY_CHART_TABLES else 0]

        known = cast(Sample, self.sample.summaries(self.name)[at_horizon].binary.design)
        for check in BinaryCalls(known, self.name).chart_checks(of_binary):
            yield replace(check, code=f"at_horizon({check.code})")


def settle_statuses(spec: Spec, truth: Column) -> tuple[tuple[str, ...], Codes]:
    """The labels, with censoring first and the event second, and each row's place among them."""
    advice = f"It must hold the status; the times go in {option('time')}."
    coded = code_labels(truth, MOST_STATUSES, advice)
    known = _with_zero(truth, coded.labels) if spec.levels is None else _stated(spec.levels)
    event = _event(spec.positive, known, truth)
    statuses = (known[0], event, *(label for label in known[1:] if label != event))
    places = list(map(Finder(statuses), coded.labels))
    if None in places:
        strays = np.array([place is None for place in places])[coded.codes]
        raise truth.fault(strays, f"that {option('levels')} does not list", "List every status.")
    return statuses, np.array(places, dtype=np.int8)[coded.codes]


def _with_zero(truth: Column, seen: tuple[str, ...]) -> list[str]:
    """0 or false is censoring. A sample may lack it, or lack events."""
    by_likeness = {likeness(label): label for label in in_order(seen)}
    if by_likeness.keys() <= {"0", "1"}:
        return [by_likeness.get(code, code) for code in "01"]
    if "0" in by_likeness:
        return [by_likeness.pop("0"), *by_likeness.values()]
    if by_likeness.keys() <= {"1", "2"}:
        raise InputError(
            f"{truth} has no 0, and R's Surv would read 1 as censored and 2 as the event. If that "
            f"is so, pass {option('levels', [1, 2])}. If both are events and no row is censored, "
            f"pass {option('levels', [0, 1, 2])} and name one with {option('positive')}."
        )
    raise InputError(
        f"{truth} has the statuses {listed(list(by_likeness.values()))}, and no 0 to mark the "
        f"censored rows. List them in {option('levels')}, with the censored one first."
    )


def _stated(levels: Any) -> list[str]:
    stated = [text_of(level) for level in levels]
    if not 2 <= len(set(map(likeness, stated))) == len(stated) <= MOST_STATUSES:
        raise InputError(
            f"{option('levels')} must list from 2 to {MOST_STATUSES} different statuses, with the "
            f"censored one first, not {listed(stated)}."
        )
    return stated


def _event(positive: Any, known: list[str], truth: Column) -> str:
    censored, *events = known
    if positive is None and len(events) == 1:
        return events[0]
    if positive is None:
        raise InputError(
            f"{truth} has several kinds of event: {listed(events)}. Name the one that the score "
            f"predicts, as in {option('positive', events[0])}; the others compete with it."
        )
    if not (place := Finder(known)(positive)):
        raise InputError(
            f"{option('positive')} must name an event, and {quoted(positive)} "
            f"{'marks the censored rows' if place == 0 else 'is no status'}. Choose from "
            f"{listed(events)} or, if {quoted(censored)} is an event, list the statuses in "
            f"{option('levels')} with the censored one first."
        )
    return known[place]


def follow_up_times(column: Column, horizon: float | None) -> Floats:
    if column.dtype.kind in "mM":
        raise InputError(
            f"{column} holds dates or durations. Pass the length of follow-up as a number, in the "
            f"unit of {option('horizon')}."
        )
    times = column.numbers()
    if column.span[0] < 0:
        raise column.fault(times < 0, "below zero", "Follow-up cannot end before it starts.")
    require_number("horizon", horizon)
    if horizon is not None and (horizon <= 0 or isinstance(horizon, bool)):
        raise InputError(f"{option('horizon')} must be a time above 0, not {horizon!r}.")
    times = _without_near_ties(times, horizon)
    if horizon is not None and horizon >= (longest := times.max()):
        raise InputError(
            f"No row is followed beyond the horizon of {horizon:,.10g}: the longest {column} is "
            f"{longest:,.10g}. Pass a {option('horizon')} below that, in the same unit."
        )
    return times


def _without_near_ties(times: Floats, horizon: float | None) -> Floats:
    """Times that differ only by rounding become the first of them, as in R, or the horizon."""
    distinct = np.sort(times)  # np.unique hashes them, which takes ten times as long
    distinct = distinct[np.diff(distinct, prepend=-np.inf) > 0]
    firsts = distinct[np.diff(distinct, prepend=-np.inf) > _SAME_TIME * max(1.0, distinct.mean())]
    if len(firsts) < len(distinct):
        times = firsts[np.searchsorted(firsts, times, "right") - 1]
    if horizon is None:
        return times
    return np.where(np.abs(times - horizon) <= _SAME_TIME * horizon, horizon, times)


@dataclass(frozen=True)
class Survival(Task):
    """The truth is a status and no class, so the task has no `levels`."""

    name = "survival"
    title = "Time-to-event prediction"
    measures = declared_in(measures)
    arguments = (
        "score",
        "positive",
        "levels",
        "threshold",
        "time",
        "horizon",
        "low_is_positive",
        "grade",
    )
    tables: ClassVar = {name: Binary.tables[name] for name in _FROM_BINARY} | {
        "follow_up": "split$ n events competing censored at_risk median longest",
        "risk_curves": "label$ lowest highest time risk at_risk",
    }
    charts = CHARTS
    sections = ("follow_up", "calibration", "thresholds")
    r_calls = SurvivalCalls

    binary: Binary = BY_THE_HORIZON  # the same models, by the horizon

    @classmethod
    def claims(cls, spec: Spec, columns: Roles[Column]) -> bool:
        return spec.time is not None or spec.horizon is not None

    @classmethod
    def parse(cls, spec: Spec, columns: Roles[Column], notes: list[Note]) -> Sample:
        _require_arguments(spec, columns)
        statuses, truth = settle_statuses(spec, columns.truth)
        time, observations = follow_up_times(columns.keys["time"], spec.horizon), None
        if "weights" in columns.keys:
            counts = columns.keys.get("counts")
            observations = np.ones(len(truth)) if counts is None else counts.numbers()
        classes = CodedClasses(BY_THE_HORIZON.levels, truth, {}, {}, ())
        as_two = replace(spec, task=None, positive=BY_THE_HORIZON.positive_label)
        binary, models = Binary.with_classes(as_two, columns, classes, [])
        for name, model in models.items():
            if spec.threshold is None:  # nothing makes 0.5 a likely choice for a risk
                model = replace(model, threshold=None, classes_from="predicted")
            models[name] = replace(
                model,
                predicted=None,  # they are made from the score at the horizon
                time=time,
                observations=observations,
                statuses=statuses,
                horizon=spec.horizon and float(spec.horizon),
                is_probability=model.is_probability and spec.horizon is not None,
            )
        return Sample(cls(binary), truth, models, columns.truth.row_numbers)

    def with_baseline(self, sample: Sample, splits: Splits) -> Sample:
        """Stacked models are paired by now, and a case must have one time in all of them."""
        (first, model), *others = sample.models.items()
        for name, other in others if sample.subjects is None else ():
            if (differs := present(model.time) != other.time).any():
                raise InputError(
                    f"The case at {sample.where(int(differs.argmax()))} has "
                    f"one {option('time')} for {quoted(first)} and another for {quoted(name)}. "
                    "An id must mean the same case for every model."
                )
        models = self.binary.with_baseline(sample, splits).models
        return replace(
            sample, models={name: replace(m, predicted=None) for name, m in models.items()}
        )

    def is_event(self, sample: Sample) -> Flags:
        return np.asarray(self.classes_of(sample) == 0)

    def describe(self, models: Mapping[str, Predictions]) -> dict[str, Any]:
        binary, model = BY_THE_HORIZON.describe(models), next(iter(models.values()))
        censored, event, *competing = model.statuses
        about: dict[str, Any] = {
            "horizon": model.horizon,
            "statuses": {"censored": censored, "event": event, "competing": competing},
        }
        return {"threshold": binary["threshold"], "about_task": binary["about_task"] | about}

    def shown(self, models: Mapping[str, Predictions]) -> dict[str, tuple[str, ...]]:
        has_competing = len(next(iter(models.values())).statuses) > 2
        ranking = ("auc", "c_index") if has_competing else ("c_index", "auc")
        slope = "calibration_slope" if has_competing else "cox_slope"
        calibration = ("oe_ratio", slope, "ici", "brier", "scaled_brier")
        spare = ("scaled_brier", "c_index_uno", "prevalence")
        return {
            "lead": ranking,
            "headlines": (*ranking, "oe_ratio", "cox_slope", *spare),
            "decision": AT_A_DECISION,
            "groups": (*ranking, "oe_ratio"),
            "discrimination": (*ranking, "c_index_uno"),
            "calibration": calibration,
            "extras": ("ici",),
        }

    def classes_of(self, sample: Sample) -> Codes:
        """Only the events by the horizon count, and they have the code 0."""
        rows = sample.rows(next(iter(sample.models)))
        return np.asarray((rows.truth != EVENT) | (rows.time > rows.horizon)).view(np.int8)

    def split_tables(self, of: Tabulated) -> Iterator[Table]:
        if of.is_for_report:
            yield follow_up_table(of.summaries)
        if of.is_for_report and of.summaries.rows.model.horizon is not None:
            yield grade_table(of.sample, of.summaries, of.level)

    def chart_tables(self, of: Tabulated) -> Iterator[Table]:
        yield from risk_curves(of.summaries)
        if of.summaries.rows.model.horizon is not None:
            rows = cast(Sample, (binary := of.summaries[at_horizon].binary).design)
            found = BY_THE_HORIZON.chart_tables(of._replace(sample=rows, summaries=binary))
            yield from (each for each in found if each[0] in BINARY_CHART_TABLES)

    def why_unfit(self, measure: Measure, summaries: Summaries) -> str | None:
        rows = summaries.rows
        if rows.model.horizon is None or measure.name == "psi":
            return None
        fates = summaries[fates_by_horizon]
        if fates.censored and not fates.at_risk:
            return "No row here is followed beyond the horizon, so it is for a shorter time."
        if measure.rests_on is None:
            return None
        fate = fate_codes(rows)
        return why_unfit_for_certain_risks(measure, rows.score, fate == EVENT, fate > EVENT)

    def about_rows(self, summaries: Summaries, measures: list[Measure]) -> Iterator[Note]:
        yield from about_equal_predictions(summaries.rows.score)
        if summaries.rows.model.is_probability and summaries.design is not None:
            fate = fate_codes(summaries.rows)
            is_spared = fate > EVENT  # by a competing event, or until the horizon
            yield from about_certain_risks(summaries, measures, fate == EVENT, is_spared)
        yield from about_follow_up(summaries)

    def about_figures(self, model: ModelFigures) -> Iterator[Note]:
        yield from about_ranking(model, self.measures, "score_looks_like_survival", None)
        yield from about_risks(model, self.measures)


def _require_arguments(spec: Spec, columns: Roles[Column]) -> None:
    if "time" not in columns.keys:
        raise InputError(
            f"A time-to-event outcome needs the follow-up times: pass {option('time')}, with the "
            f"status as {option('truth')}."
        )
    if any(each.predicted is not None or each.score is None for each in columns.models.values()):
        raise InputError(
            f"With {option('time')}, pass each model as a {option('score')} alone: the risk of the "
            f"event by the {option('horizon')}, or any number that rises with it."
        )
    for name in ("threshold", "grade") if spec.horizon is None else ():
        if getattr(spec, name) is not None:
            raise InputError(f"{option(name)} needs a {option('horizon')} to judge it at.")
