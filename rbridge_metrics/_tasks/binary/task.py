"""The binary task."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

from rbridge_metrics._core.figures import Figure
from rbridge_metrics._core.measure import Measure, declared_in
from rbridge_metrics._core.rows import Predictions
from rbridge_metrics._core.summary import Summaries
from rbridge_metrics._data import labels
from rbridge_metrics._data.assembly import MOST_MODELS
from rbridge_metrics._data.column import Column
from rbridge_metrics._data.request import Request
from rbridge_metrics._data.roles import Roles
from rbridge_metrics._data.sample import Note, Sample
from rbridge_metrics._data.splits import Splits
from rbridge_metrics._data.task import Table
from rbridge_metrics._errors import InputError, listed, option
from rbridge_metrics._tasks.binary import (
    calibration,
    chart_data,
    charts,
    decisions,
    findings,
    grades,
    parsing,
    probability,
    ranking,
    scorecard,
    table,
)
from rbridge_metrics._tasks.binary.in_r import BinaryCalls
from rbridge_metrics._tasks.binary.positive import settle_positive
from rbridge_metrics._tasks.binary.summaries import logits
from rbridge_metrics._tasks.binary.summaries import ranking as by_score
from rbridge_metrics._tasks.classes import optional, per_class, probabilities, whole_table
from rbridge_metrics._tasks.classes.levels import CodedClasses
from rbridge_metrics._tasks.classes.summaries import CLASSES
from rbridge_metrics._tasks.classes.task import OPERATING_POINT, Classification

_BENEFITS = ("net_benefit", "standardised_net_benefit", "net_benefit_at_prevalence")
_OF_THE_LEVEL = ("scaled_brier", "oe_ratio", "calibration_intercept", *_BENEFITS[:2])
_OF_THE_TRUTH = ("prevalence", "no_information_rate")
_OF_BINS = (by_score, logits, calibration.curve_gaps, calibration.band_counts, scorecard.band_shift)
_OF_RISKS = ("scaled_brier", "oe_ratio", "calibration_slope")


@dataclass(frozen=True)
class Binary(Classification):
    name = "binary"
    title = "Binary classification"
    measures = declared_in(
        *(whole_table, per_class, optional, table),
        *(ranking, scorecard, probability, decisions, calibration),
    )
    arguments = (
        *Classification.arguments,
        *("score", "positive", "threshold", "prevalence", "threshold_for"),
        *("low_is_positive", "grade"),
    )
    tables: ClassVar = Classification.tables | {
        "thresholds": f"rule$ {OPERATING_POINT} cost note$",
        "operating_points": OPERATING_POINT,
        "calibration": "probability observed low high",
        "calibration_knots": "logit",
        "score_distribution": "label$ start end share",
        "decision_curve": "threshold net_benefit treat_all net_benefit_at_prevalence "
        "treat_all_at_prevalence",
        "at_thresholds": "threshold measure$ estimate low high method$",
        "grades": "split$ grade$ n# events# predicted observed low high p_value method$",
    }
    charts = charts.CHARTS
    sections = ("confusion", "classes", "discrimination", "thresholds", "calibration")
    r_calls = BinaryCalls

    positive: int = 1
    positive_because: str = ""
    targets: dict[str, float] = field(default_factory=dict)
    without_decision: tuple[str, ...] = ()  # the models with neither classes nor a chosen threshold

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
            request.positive,
            classes.levels,
            [] if request.low_is_positive else list(scores.values()),
        )
        notes += cautions
        scores |= {name: each[positive] for name, each in classes.probabilities.items()}
        _require_scores(request, bool(scores))
        thresholds = parsing.thresholds(request, _names(columns, list(scores)))
        models = {}
        for name in columns.models:
            model = probabilities.given(name, classes, notes)
            if request.threshold is None:
                model = probabilities.highest_wins(model)
            if name in scores and request.low_is_positive:
                model = parsing.with_falling_score(model, scores[name])
            elif name in scores:
                model = parsing.with_score(model, scores[name], positive, notes)
            if "model" in columns.keys and isinstance(request.threshold, Mapping):
                model = model.with_facts(by_model=thresholds)
            elif name in scores:
                model = parsing.cut(model, positive, thresholds.get(_names(columns, [name])[0]))
            models[name] = model.with_facts(prevalence=request.prevalence)
            if (grade := columns.models[name].grade) is not None:
                owners = grades.owners(request.grade, _names(columns, list(scores)))
                models[name] = grades.with_grades(models[name], grade, owners)
        undecided = [] if thresholds else [name for name in scores if name not in classes.predicted]
        targets = parsing.targets(request.threshold_for)
        return cls(classes.levels, positive, because, targets, _names(columns, undecided)), models

    def with_baseline(self, sample: Sample, splits: Splits) -> Sample:
        banded = {name: grades.with_baseline(sample, name, splits) for name in sample.models}
        models = {
            name: parsing.with_own_threshold(model, name, self.positive)
            for name, model in banded.items()
        }
        return replace(sample, models=models)

    def describe(self, models: Mapping[str, Predictions]) -> dict[str, Any]:
        thresholds = {
            name: parsing.thresholds_of(model)
            for name, model in models.items()
            if "threshold" in model
        }
        deciding = {each[0] for each in thresholds.values()}
        stated = next(iter(models.values())).facts.get("prevalence")
        of_classes = [name for name, each in self.measures.items() if each.summary.need is CLASSES]
        at_threshold = [name for name in (*of_classes, *_BENEFITS) if name not in _OF_THE_TRUTH]
        return super().describe(models) | {
            "positive_because": self.positive_because,
            "threshold": deciding.pop() if len(deciding) == 1 else None,
            "threshold_is_default": bool(thresholds) and not self._decides(models),
            "prevalence": None if stated is None else float(stated),
            "targets": self.targets,
            "about_task": {
                "thresholds": thresholds,
                "low_is_positive": _any_has(models, "low_is_positive"),
                "at_threshold": at_threshold,
            },
        }

    def _decides(self, models: Mapping[str, Predictions]) -> bool:
        """Whether anyone chose the classes of any model."""
        return any(
            "thresholds" in model or ("predicted" in model and "classes_from" not in model)
            for name, model in models.items()
            if name not in self.without_decision
        )

    def shown(self, models: Mapping[str, Predictions]) -> dict[str, tuple[str, ...]]:
        is_scorecard = _any_has(models, "low_is_positive") or _any_has(models, "grades")
        of_scorecards = ("gini", "ks") if is_scorecard else ()
        headlines = ("auc", *_OF_RISKS, *of_scorecards, "average_precision")
        if self._decides(models):
            precision = "ppv_at_prevalence" if _any_has(models, "prevalence") else "precision"
            headlines = ("sensitivity", "specificity", precision, "auc", "accuracy")
        return {
            "lead": ("auc", "accuracy"),
            "headlines": headlines,
            "groups": ("auc", "oe_ratio", "calibration_slope"),
            "held_out": ("psi",),
            "discrimination": ("auc", *of_scorecards, "average_precision"),
            "calibration": (*_OF_RISKS, "calibration_intercept", "hosmer_lemeshow_p_value"),
            "extras": ("ici", "e50", "e90", "emax"),
            "folds": ("accuracy", "kappa"),
            "classes": ("sensitivity", "precision", "specificity", "npv", "f1"),
        }

    def caveat(self, measure: Measure, summaries: Summaries) -> str:
        model, notes = summaries.rows.model, []
        if measure.name in _BENEFITS and "classes_from" not in model:
            notes += [f"For a score of {model['threshold']:g} or more, not for the classes given."]
        if measure.name in _OF_THE_LEVEL and "prevalence" in model:
            notes += ["At the prevalence of these rows, not at the stated one."]
        if "binned" in model and measure.summary in _OF_BINS:
            bound = f"; off by at most {summaries[by_score].tie_margin():.2g}"
            notes += [f"From binned scores{bound if measure.name == 'auc' else ''}."]
        return " ".join(notes)

    def split_data(self, sample: Sample, summaries: Summaries, level: float) -> Iterator[Table]:
        if "score" in summaries.rows.model:
            yield "grades", grades.table(sample, summaries, level)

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
        figures = [
            each
            for each in figures
            if each.model not in self.without_decision
            or self.measures[each.measure].summary.need is not CLASSES
        ]
        yield from super().about_figures(figures, level)
        main = {each.measure: each for each in figures if each.is_main(self.positive_label)}
        yield from findings.about_calibration(main)


def _require_scores(request: Request, has_scores: bool) -> None:
    if request.low_is_positive and request.probabilities is not None:
        raise InputError(
            f"{option('low_is_positive')} is for a {option('score')}. Each column of "
            f"{option('probabilities')} rises with its own class, so leave it out."
        )
    for name in ("threshold", "threshold_for", "low_is_positive", "grade"):
        given = getattr(request, name)
        if not (has_scores or given is None or (name == "threshold_for" and given == {})):
            purpose = " to cut" if name.startswith("threshold") else ""
            raise InputError(f"{option(name)} needs a {option('score')}{purpose}.")


def _names(columns: Roles[Column], models: list[str]) -> tuple[str, ...]:
    """In a long layout, the one column of predictions stands for all the models stacked in it."""
    if not models or "model" not in columns.keys:
        return tuple(models)
    return labels.code_key(columns.keys["model"], MOST_MODELS).labels


def _any_has(models: Mapping[str, Predictions], name: str) -> bool:
    return any(name in model for model in models.values())
