"""The survival task: its measures, its tables, what a report shows of it, and its findings."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, cast

import numpy as np

from rbridge_metrics._core.arrays import Codes, Flags, Floats
from rbridge_metrics._core.measure import Measure, declared_in
from rbridge_metrics._core.predictions import Predictions
from rbridge_metrics._core.strength import FEW_EVENTS
from rbridge_metrics._core.summary import Summaries
from rbridge_metrics._core.tables import NUMBER, TEXT, Columns
from rbridge_metrics._data.columns import Column
from rbridge_metrics._data.roles import Roles
from rbridge_metrics._data.splits import Splits
from rbridge_metrics._errors import InputError
from rbridge_metrics._findings import Note
from rbridge_metrics._phrases import option, quoted
from rbridge_metrics._sentences import say
from rbridge_metrics._spec import Spec
from rbridge_metrics._tasks.base import (
    HowCombined,
    ModelFigures,
    Sample,
    TablePart,
    TableRequest,
    Task,
    about_equal_predictions,
)
from rbridge_metrics._tasks.binary.findings import (
    about_certain_risks,
    about_ranking,
    about_risks,
    why_unfit_for_certain_risks,
)
from rbridge_metrics._tasks.binary.outputs import score_of
from rbridge_metrics._tasks.binary.summaries import ranking
from rbridge_metrics._tasks.binary.tables import risk_distribution
from rbridge_metrics._tasks.binary.task import AT_A_DECISION, Binary
from rbridge_metrics._tasks.classes.levels import CodedClasses
from rbridge_metrics._tasks.survival import at_horizon as measures_at_horizon
from rbridge_metrics._tasks.survival import concordance
from rbridge_metrics._tasks.survival.charts import CHARTS
from rbridge_metrics._tasks.survival.horizon import (
    BY_THE_HORIZON,
    about_censoring,
    about_leaked_times,
    at_horizon,
    status_at_horizon,
    statuses_at_horizon,
    statuses_of_units,
    thin_follow_up,
)
from rbridge_metrics._tasks.survival.integrated import integrated_brier
from rbridge_metrics._tasks.survival.outputs import (
    EVENT,
    HORIZON,
    RISKS,
    SurvivalPredictions,
    horizon_of,
    time_of,
)
from rbridge_metrics._tasks.survival.r_calls import SurvivalCalls
from rbridge_metrics._tasks.survival.reading import (
    follow_up_times,
    require_arguments,
    settle_statuses,
    with_this_horizons_scores,
)
from rbridge_metrics._tasks.survival.tables import (
    BINARY_CHART_TABLES,
    follow_up_table,
    grade_table,
    ignoring_censoring,
    risk_curves,
)


@dataclass(frozen=True)
class Survival(Task):
    """A time to an event. The truth is a status and no class, so the task has no `levels`."""

    name = "survival"
    title = "Time-to-event prediction"
    measures = declared_in(concordance, measures_at_horizon, integrated_brier)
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
    tables: ClassVar[dict[str, Columns]] = {
        **{
            name: Binary.tables[name]
            for name in (*BINARY_CHART_TABLES, "grades", "at_thresholds", "risk_distribution")
        },
        "follow_up": {
            "split": TEXT,
            "n": NUMBER,
            "events": NUMBER,
            "competing": NUMBER,
            "censored": NUMBER,
            "at_risk": NUMBER,
            "median": NUMBER,
            "longest": NUMBER,
        },
        "risk_curves": {
            "label": TEXT,
            "lowest": NUMBER,
            "highest": NUMBER,
            "time": NUMBER,
            "risk": NUMBER,
            "at_risk": NUMBER,
        },
    }
    counts_in_tables: ClassVar = {"risk_curves": "at_risk"}
    tables_by_copy: ClassVar = Binary.tables_by_copy | {"follow_up": HowCombined("identity")}
    charts = CHARTS
    sections = ("follow_up", "calibration", "thresholds")
    r_calls = SurvivalCalls

    binary: Binary = BY_THE_HORIZON  # the task of the same models, by the horizon

    @classmethod
    def claims(cls, spec: Spec, columns: Roles[Column]) -> bool:
        return spec.time is not None or spec.horizon is not None

    @classmethod
    def parse(cls, spec: Spec, columns: Roles[Column], notes: list[Note]) -> Sample:
        columns = with_this_horizons_scores(spec, columns)
        require_arguments(spec, columns)
        statuses, truth = settle_statuses(spec, columns.truth)
        time = follow_up_times(columns.keys["time"], spec)
        observations = None
        if "weights" in columns.keys:
            counts = columns.keys.get("counts")
            observations = np.ones(len(truth)) if counts is None else counts.numbers()

        # The scores, thresholds and grades are read as those of two classes are.
        classes = CodedClasses(
            BY_THE_HORIZON.levels, truth, predicted={}, probabilities={}, notes=()
        )
        as_binary = replace(spec, task=None, positive=BY_THE_HORIZON.positive_label)
        binary, scored = Binary.with_classes(as_binary, columns, classes, [])
        models: dict[str, Predictions] = {}
        for name, model in scored.items():
            if spec.threshold is None:  # nothing makes 0.5 a likely choice for a risk
                model = replace(model, threshold=None, classes_from="predicted")
            by_horizon = [column.numbers() for column in columns.models[name].risks]
            risks = np.column_stack(by_horizon) if by_horizon else None
            model = replace(
                model,
                predicted=None,  # classes are made from the score at the horizon
                is_probability=model.is_probability and _are_risks(spec, risks),
            )
            if risks is not None and model.is_probability:
                _require_rising_risks(name, risks, spec.horizons)
            models[name] = SurvivalPredictions(
                **vars(model),
                time=time,
                statuses=statuses,
                horizon=None if spec.horizon is None else float(spec.horizon),
                horizons=spec.horizons,
                risks=risks,
                observations=observations,
            )
        return Sample(cls(binary), truth, models, columns.truth.row_numbers)

    def with_baseline(self, sample: Sample, splits: Splits) -> Sample:
        if sample.subjects is None:  # stacked models have been paired by now
            _require_same_times(sample)
        models = self.binary.with_baseline(sample, splits).models
        without_classes = {name: replace(model, predicted=None) for name, model in models.items()}
        return replace(sample, models=without_classes)

    def is_event(self, sample: Sample) -> Flags:
        rows = sample.rows(next(iter(sample.models)))
        return np.asarray((rows.truth == EVENT) & (time_of(rows) <= horizon_of(rows)))

    def classes_of(self, sample: Sample) -> Codes:
        """Return the code 0 for the events by the horizon, since only their number counts."""
        return (~self.is_event(sample)).view(np.int8)

    def describe(self, models: Mapping[str, Predictions]) -> dict[str, Any]:
        of_binary = BY_THE_HORIZON.describe(models)
        model = SurvivalPredictions.of(next(iter(models.values())))
        censored, event, *competing = model.statuses
        about_task = of_binary["about_task"] | {
            "horizon": model.horizon,
            "statuses": {"censored": censored, "event": event, "competing": competing},
        }
        return {"threshold": of_binary["threshold"], "about_task": about_task}

    def shown(self, models: Mapping[str, Predictions]) -> dict[str, tuple[str, ...]]:
        has_competing = len(SurvivalPredictions.of(next(iter(models.values()))).statuses) > 2
        of_ranking = ("auc", "c_index") if has_competing else ("c_index", "auc")
        slope = "calibration_slope" if has_competing else "cox_slope"
        in_reserve = ("scaled_brier", "c_index_uno", "prevalence")
        return {
            "lead": of_ranking,
            "headlines": (*of_ranking, "oe_ratio", "cox_slope", *in_reserve),
            "decision": AT_A_DECISION,
            "groups": (*of_ranking, "oe_ratio"),
            "discrimination": (*of_ranking, "c_index_uno"),
            "calibration": ("oe_ratio", slope, "ici", "brier", "scaled_brier"),
            "extras": ("ici",),
            "over_time": ("auc", "brier", "c_index"),
        }

    def split_tables(self, request: TableRequest) -> Iterator[TablePart]:
        if not request.is_for_report:
            return
        yield follow_up_table(request.summaries)
        if HORIZON.is_met(request.summaries.rows.model):
            yield grade_table(request)

    def chart_tables(self, request: TableRequest) -> Iterator[TablePart]:
        yield from risk_curves(request.summaries)
        if not HORIZON.is_met(request.summaries.rows.model):
            return
        if RISKS.is_met(request.summaries.rows.model):
            yield risk_distribution(request.summaries[ignoring_censoring][ranking])
        known = request.summaries[at_horizon].binary
        of_known = request._replace(sample=cast(Sample, known.design), summaries=known)
        if request.together:
            of_known = of_known._replace(together=request.together[at_horizon].binary)
        for name, columns in BY_THE_HORIZON.chart_tables(of_known):
            if name in BINARY_CHART_TABLES:
                yield name, columns

    def why_unfit(self, measure: Measure, summaries: Summaries) -> str | None:
        rows = summaries.rows
        if not HORIZON.is_met(rows.model):
            return None
        statuses = summaries[statuses_at_horizon]
        if statuses.censored and not statuses.at_risk:
            return say("unfit.short_follow_up")
        if measure.rests_on is None:
            return None
        status = status_at_horizon(rows)
        return why_unfit_for_certain_risks(score_of(rows), status == EVENT, status > EVENT)

    def about_rows(self, summaries: Summaries, measures: list[Measure]) -> Iterator[Note]:
        rows = summaries.rows
        yield from about_equal_predictions(score_of(rows))
        yield from about_leaked_times(summaries)
        if RISKS.is_met(rows.model) and summaries.design is not None:
            status = status_at_horizon(rows)
            is_spared = status > EVENT  # by a competing event, or until the horizon
            yield from about_certain_risks(summaries, measures, status == EVENT, is_spared)
            if any(measure.name in ("auc", "brier") for measure in measures):
                yield from about_censoring(summaries)
        yield from _about_follow_up(summaries)

    def about_figures(self, model: ModelFigures) -> Iterator[Note]:
        yield from about_ranking(model, self.measures, "score_looks_like_survival", None)
        yield from about_risks(model, self.measures)


def _are_risks(spec: Spec, risks: Floats | None) -> bool:
    """Return whether scores from 0 to 1 are risks. One column cannot be that of
    several horizons.
    """
    if not spec.horizons:
        return spec.horizon is not None
    return risks is not None and bool(risks.min() >= 0 and risks.max() <= 1)


def _require_rising_risks(model: str, risks: Floats, horizons: tuple[float, ...]) -> None:
    """Raise InputError if the risks fall with time on average, as the risk by a time cannot."""
    means = risks.mean(axis=0)[np.argsort(horizons)]
    if (np.diff(means) < 0).any():
        raise InputError(
            f"The mean risk of {quoted(model)} falls from one horizon to a later one, which the "
            f"risk of an event by a time cannot do. Pass its columns in the order of "
            f"{option('horizon')}, and 1 minus any chance of survival."
        )


def _require_same_times(sample: Sample) -> None:
    """Raise InputError if a case has one time for one model, and another for another."""
    first, *others = sample.models
    for other in others:
        differs = time_of(sample.rows(first)) != time_of(sample.rows(other))
        if differs.any():
            raise InputError(
                f"The case at {sample.where(int(differs.argmax()))} has "
                f"one {option('time')} for {quoted(first)} and another for {quoted(other)}. "
                "An id must mean the same case for every model."
            )


def _about_follow_up(summaries: Summaries) -> Iterator[Note]:
    """Yield the findings on what the horizon, the score and the follow-up cannot show."""
    model = SurvivalPredictions.of(summaries.rows.model)
    has_horizon = HORIZON.is_met(model)
    if not has_horizon:
        yield Note("no_horizon")
    elif model.horizons and model.risks is None:
        yield Note("scores_not_probabilities", "at_several_horizons")
    elif not RISKS.is_met(model):
        yield Note("scores_not_probabilities", "in_time")
    statuses, unit = statuses_of_units(summaries)
    if statuses.events < FEW_EVENTS:
        yield Note(
            "few_events", "in_time", count=int(statuses.events), unit=unit, has_horizon=has_horizon
        )
    if thin_follow_up(summaries):
        yield Note("few_at_risk", count=int(statuses.at_risk), unit=unit)
