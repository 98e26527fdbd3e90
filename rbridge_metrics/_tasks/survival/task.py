"""The survival task."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from rbridge_metrics._core.arrays import Codes
from rbridge_metrics._core.figures import Figure
from rbridge_metrics._core.measure import Measure, declared_in
from rbridge_metrics._core.rows import Predictions, Rows
from rbridge_metrics._core.summary import Summaries
from rbridge_metrics._data.column import Column
from rbridge_metrics._data.request import Request
from rbridge_metrics._data.roles import Roles
from rbridge_metrics._data.sample import Note, Sample
from rbridge_metrics._data.splits import Splits
from rbridge_metrics._data.task import Table, Task
from rbridge_metrics._errors import InputError, option, quoted
from rbridge_metrics._tasks.binary.findings import about_calibration
from rbridge_metrics._tasks.binary.task import Binary
from rbridge_metrics._tasks.classes.levels import CodedClasses
from rbridge_metrics._tasks.survival import charts, concordance, findings, horizon, tables
from rbridge_metrics._tasks.survival.in_r import SurvivalCalls
from rbridge_metrics._tasks.survival.statuses import follow_up_times, settle_statuses
from rbridge_metrics._tasks.survival.summaries import (
    BY_THE_HORIZON,
    as_binary,
    at_horizon,
    horizon_of,
    timeline,
)

_FROM_BINARY = (*tables.BINARY_CHART_TABLES, "grades", "at_thresholds")


@dataclass(frozen=True)
class Survival(Task):
    """The truth is a status and no class, so the task has no `levels`."""

    name = "survival"
    title = "Time-to-event prediction"
    measures = declared_in(concordance, horizon)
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
    charts = charts.CHARTS
    sections = ("follow_up", "calibration", "thresholds")
    r_calls = SurvivalCalls

    @classmethod
    def claims(cls, request: Request, columns: Roles[Column]) -> bool:
        return request.time is not None or request.horizon is not None

    @classmethod
    def parse(cls, request: Request, columns: Roles[Column], notes: list[Note]) -> Sample:
        _require_arguments(request, columns)
        statuses, truth = settle_statuses(request, columns.truth)
        shared = {"time": follow_up_times(columns.keys["time"], request.horizon)}
        if "weights" in columns.keys:  # summaries get weights and counts as one
            counts = columns.keys.get("counts")
            shared["observations"] = np.ones(len(truth)) if counts is None else counts.numbers()
        classes = CodedClasses(BY_THE_HORIZON.levels, truth, {}, {}, ())
        as_two = replace(request, task=None, positive=BY_THE_HORIZON.positive_label)
        models = Binary.with_classes(as_two, columns, classes, [])[1]
        for name, model in models.items():
            facts = {"statuses": statuses, "horizon": request.horizon and float(request.horizon)}
            if request.threshold is None:  # nothing makes 0.5 a likely choice for a risk
                facts |= {"threshold": None, "classes_from": None}
            if request.horizon is None:
                facts["is_probability"] = False
            models[name] = _without_classes(model).with_outputs(**shared).with_facts(**facts)
        return Sample(cls(), truth, models, columns.truth.places)

    def with_baseline(self, sample: Sample, splits: Splits) -> Sample:
        """Stacked models are paired by now, and a case must have one time in all of them."""
        (first, model), *others = sample.models.items()
        for name, other in others if sample.subjects is None else ():
            if (differs := model["time"] != other["time"]).any():
                raise InputError(
                    f"The case at {sample.places.name} {sample.places[int(differs.argmax())]} has "
                    f"one {option('time')} for {quoted(first)} and another for {quoted(name)}. "
                    "An id must mean the same case for every model."
                )
        models = BY_THE_HORIZON.with_baseline(sample, splits).models
        return replace(sample, models={name: _without_classes(m) for name, m in models.items()})

    def events(self, sample: Sample) -> float:
        return sample.summaries(next(iter(sample.models)))[tables.fates_by_horizon].events

    def describe(self, models: Mapping[str, Predictions]) -> dict[str, Any]:
        binary, model = BY_THE_HORIZON.describe(models), next(iter(models.values()))
        censored, event, *competing = model["statuses"]
        about = {
            "horizon": model.facts.get("horizon"),
            "statuses": {"censored": censored, "event": event, "competing": competing},
            "assumption": findings.ASSUMPTION,
            "pictures": ["calibration", "decision_curve", "roc", "risk_curves"],
        }
        return {"threshold": binary["threshold"], "about_task": binary["about_task"] | about}

    def facts(self, summaries: Summaries) -> list[tuple[str, str]]:
        return list(findings.facts(summaries))

    def shown(self, models: Mapping[str, Predictions]) -> dict[str, tuple[str, ...]]:
        has_competing = len(next(iter(models.values()))["statuses"]) > 2
        ranking = ("auc", "c_index") if has_competing else ("c_index", "auc")
        return {
            "lead": ranking,
            "headlines": (*ranking, "oe_ratio", "scaled_brier", "c_index_uno", "prevalence"),
            "groups": (*ranking, "oe_ratio"),
            "calibration": ("oe_ratio", "calibration_intercept", "calibration_slope", "ici"),
        }

    def strata(self, models: list[Rows]) -> Iterator[Codes]:
        """Each fate by the horizon; the few rows that outlast it may carry most of the weight."""
        yield tables.fate_codes(models[0])
        for model in (each.model for each in models if "threshold" in each.model):
            yield (model["score"] >= model["threshold"]).view(np.int8)

    def event_classes(self, rows: Rows) -> Codes:
        line, until = timeline(rows), horizon_of(rows)
        return np.where(line.is_known(until), line.is_case(until), np.int8(-1))

    def split_data(self, sample: Sample, summaries: Summaries, level: float) -> Iterator[Table]:
        yield tables.follow_up_table(summaries)
        if "horizon" in summaries.rows.model:
            yield tables.grade_table(sample, summaries, level)

    def chart_data(
        self, sample: Sample, summaries: Summaries, level: float, seed: int
    ) -> Iterator[Table]:
        yield from tables.risk_curves(summaries)
        if "horizon" in summaries.rows.model:
            rows, binary = as_binary(sample, summaries), summaries[at_horizon].binary
            found = BY_THE_HORIZON.chart_data(rows, binary, level, seed)
            yield from (each for each in found if each[0] in tables.BINARY_CHART_TABLES)
            yield from tables.at_thresholds(sample, summaries, level)

    def about_rows(self, summaries: Summaries, measures: list[Measure]) -> Iterator[Note]:
        yield from findings.about_score(summaries)
        yield from findings.about_follow_up(summaries)

    def about_figures(self, figures: list[Figure], level: float) -> Iterator[Note]:
        main = {each.measure: each for each in figures}
        yield from findings.about_direction(main)
        yield from about_calibration(main)


def _require_arguments(request: Request, columns: Roles[Column]) -> None:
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
    for name in ("threshold", "grade") if request.horizon is None else ():
        if getattr(request, name) is not None:
            raise InputError(f"{option(name)} needs a {option('horizon')} to judge it at.")


def _without_classes(model: Predictions) -> Predictions:
    """They are made from the score at the horizon, also for the rows that a replicate adds."""
    return Predictions({k: v for k, v in model.outputs.items() if k != "predicted"}, model.facts)
