"""The binary task."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from rbridge_metrics._core.figures import Figure
from rbridge_metrics._core.measure import Measure, declared_in
from rbridge_metrics._core.rows import Predictions
from rbridge_metrics._core.summary import Summaries
from rbridge_metrics._data.column import Column
from rbridge_metrics._data.request import Request
from rbridge_metrics._data.roles import Roles
from rbridge_metrics._data.sample import Note, Sample
from rbridge_metrics._data.task import Table
from rbridge_metrics._errors import InputError, listed, option
from rbridge_metrics._tasks.binary import (
    chart_data,
    charts,
    findings,
    parsing,
    probability,
    ranking,
    table,
)
from rbridge_metrics._tasks.binary.in_r import BinaryCalls
from rbridge_metrics._tasks.binary.positive import settle_positive
from rbridge_metrics._tasks.binary.summaries import logits
from rbridge_metrics._tasks.binary.summaries import ranking as by_score
from rbridge_metrics._tasks.classes import per_class, probabilities, whole_table
from rbridge_metrics._tasks.classes.levels import CodedClasses
from rbridge_metrics._tasks.classes.task import OPERATING_POINT, Classification


@dataclass(frozen=True)
class Binary(Classification):
    name = "binary"
    title = "Binary classification"
    measures = declared_in(whole_table, per_class, table, ranking, probability)
    arguments = (
        *Classification.arguments,
        *("score", "positive", "threshold", "prevalence", "threshold_for"),
    )
    tables: ClassVar = Classification.tables | {
        "thresholds": f"rule$ {OPERATING_POINT} cost note$",
        "operating_points": OPERATING_POINT,
        "calibration": "probability observed low high",
        "calibration_knots": "logit",
        "score_distribution": "label$ start end share",
        "decision_curve": "threshold net_benefit treat_all",
    }
    charts = charts.CHARTS
    sections = ("confusion", "classes", "discrimination", "thresholds", "calibration")
    r_calls = BinaryCalls

    positive: int = 1
    positive_because: str = ""
    targets: dict[str, float] = field(default_factory=dict)

    @classmethod
    def with_classes(
        cls, request: Request, columns: Roles[Column], classes: CodedClasses, notes: list[Note]
    ) -> "tuple[Binary, dict[str, Predictions]]":
        if request.task not in (None, cls.name):
            raise InputError(
                f"Only the classes {listed(classes.levels)} occur. List the others in "
                f"{option('levels')}, or pass {option('task', cls.name)}."
            )
        scores = {name: m.score for name, m in columns.models.items() if m.score is not None}
        positive, because, cautions = settle_positive(
            request.positive, classes.levels, list(scores.values())
        )
        notes += cautions
        scores |= {name: each[positive] for name, each in classes.probabilities.items()}
        for name in ("threshold", "threshold_for"):
            if getattr(request, name) not in (None, {}) and not scores:
                raise InputError(f"{option(name)} needs a {option('score')} to cut.")
        models = {}
        for name in columns.models:
            model = probabilities.given(name, classes, notes)
            if request.threshold is None:
                model = probabilities.highest_wins(model)
            if name in scores:
                model = parsing.with_score(model, scores[name], positive, notes)
            model = parsing.cut(model, positive, request.threshold)
            models[name] = model.with_facts(prevalence=request.prevalence)
        targets = parsing.targets(request.threshold_for)
        return cls(classes.levels, positive, because, targets), models

    def describe(self, models: Mapping[str, Predictions]) -> dict[str, Any]:
        def shared(fact: str) -> float | None:
            return next((float(each[fact]) for each in models.values() if fact in each), None)

        return super().describe(models) | {
            "positive_because": self.positive_because,
            "threshold": shared("threshold"),
            "prevalence": shared("prevalence"),
            "targets": self.targets,
        }

    def shown(self, models: Mapping[str, Predictions]) -> dict[str, tuple[str, ...]]:
        return {
            "lead": ("auc", "accuracy"),
            "headlines": ("auc", "brier", "sensitivity", "specificity", "accuracy", "precision"),
            "folds": ("accuracy", "kappa"),
            "classes": ("sensitivity", "precision", "specificity", "npv", "f1"),
        }

    def caveat(self, measure: Measure, summaries: Summaries) -> str:
        model = summaries.rows.model
        if measure.parameter == "threshold" and "classes_from" not in model:
            return f"For a score of {model['threshold']:g} or more, not for the classes given."
        if "binned" in model and measure.summary in (by_score, logits):
            bound = f"; off by at most {summaries[by_score].tie_margin():.2g}"
            return f"From binned scores{bound if measure.name == 'auc' else ''}."
        return ""

    def chart_data(
        self, sample: Sample, summaries: Summaries, level: float, seed: int
    ) -> Iterator[Table]:
        yield from super().chart_data(sample, summaries, level, seed)
        if "score" in summaries.rows.model:
            yield from chart_data.of_score(self, sample, summaries, level)

    def about_rows(self, summaries: Summaries, measures: list[Measure]) -> Iterator[Note]:
        if "score" in summaries.rows.model:
            yield from findings.about_scores(summaries.rows.model)
        yield from super().about_rows(summaries, measures)

    def about_figures(self, figures: list[Figure], level: float) -> Iterator[Note]:
        yield from super().about_figures(figures, level)
        main = {each.measure: each for each in figures if each.is_main(self.positive_label)}
        yield from findings.about_calibration(main)
