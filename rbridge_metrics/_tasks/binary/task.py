"""The binary task: its measures, its tables, what a report shows of it, and its findings."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

from rbridge_metrics._core.estimates import Estimate
from rbridge_metrics._core.measure import UNIT, Measure, declared_in
from rbridge_metrics._core.predictions import Predictions
from rbridge_metrics._core.summary import Summaries
from rbridge_metrics._core.tables import ESTIMATE_WITH_LIMITS, NUMBER, TEXT, Columns
from rbridge_metrics._data.columns import Column
from rbridge_metrics._data.roles import Roles
from rbridge_metrics._data.splits import Splits
from rbridge_metrics._errors import InputError
from rbridge_metrics._findings import Note
from rbridge_metrics._phrases import listed, option
from rbridge_metrics._sentences import say, sentences_in_order
from rbridge_metrics._spec import Spec
from rbridge_metrics._tasks.bands import GRADE_COLUMNS
from rbridge_metrics._tasks.base import HowCombined, ModelFigures, Sample, TablePart, TableRequest
from rbridge_metrics._tasks.binary import (
    at_threshold,
    binned,
    calibration,
    grades,
    lowess,
    net_benefit,
    precision_recall,
    probability,
    recalibration,
)
from rbridge_metrics._tasks.binary.auc import auc
from rbridge_metrics._tasks.binary.charts import CHARTS
from rbridge_metrics._tasks.binary.findings import (
    about_ranking,
    about_risks,
    about_scores,
    why_unfit_for_certain_risks,
)
from rbridge_metrics._tasks.binary.ks import ks
from rbridge_metrics._tasks.binary.outputs import BinaryPredictions, has_score, score_of
from rbridge_metrics._tasks.binary.psi import band_shift, psi
from rbridge_metrics._tasks.binary.r_calls import BinaryCalls
from rbridge_metrics._tasks.binary.reading import read_models
from rbridge_metrics._tasks.binary.somers import gini
from rbridge_metrics._tasks.binary.summaries import logits, ranking
from rbridge_metrics._tasks.binary.tables import score_tables
from rbridge_metrics._tasks.binary.thresholds import (
    threshold_targets,
    thresholds_of,
    with_classes_cut,
)
from rbridge_metrics._tasks.classes import per_class, whole_table
from rbridge_metrics._tasks.classes.levels import CodedClasses
from rbridge_metrics._tasks.classes.outputs import CLASSES
from rbridge_metrics._tasks.classes.summaries import events
from rbridge_metrics._tasks.classes.task import OPERATING_POINT, Classification

AT_A_DECISION: tuple[str, ...] = ("sensitivity", "specificity", "precision", "npv", "net_benefit")
_AT_A_DECISION_AND_PREVALENCE = (
    "sensitivity",
    "specificity",
    "ppv_at_prevalence",
    "npv_at_prevalence",
    "net_benefit_at_prevalence",
)
_OF_RISKS = ("scaled_brier", "oe_ratio", "calibration_slope")
_BENEFITS = (
    "net_benefit",
    "standardised_net_benefit",
    "net_benefit_gain",
    "net_benefit_at_prevalence",
)
# These change with the share of events, and a stated prevalence does not correct them.
_AT_OWN_PREVALENCE = (
    "scaled_brier",
    "oe_ratio",
    "calibration_intercept",
    "net_benefit",
    "standardised_net_benefit",
    "net_benefit_gain",
)
_OF_THE_TRUTH = ("prevalence", "no_information_rate")  # the predictions have no say in these
# These summaries are approximate when an engine has put the scores into bins.
_OF_BINS = (ranking, logits, calibration.curve_gaps, binned.band_counts, band_shift)


@dataclass(frozen=True)
class Binary(Classification):
    """Two classes, of which `positive` is the event."""

    name = "binary"
    title = "Binary classification"
    is_for_two = True
    measures = declared_in(
        whole_table,
        per_class,
        at_threshold,
        auc,
        precision_recall,
        gini,
        ks,
        psi,
        probability,
        recalibration,
        net_benefit,
        calibration,
        lowess,
        binned,
    )
    arguments = (
        *Classification.arguments,
        "score",
        "positive",
        "threshold",
        "prevalence",
        "threshold_for",
        "low_is_positive",
        "grade",
    )
    tables: ClassVar[dict[str, Columns]] = Classification.tables | {
        "thresholds": {"rule": TEXT, **OPERATING_POINT, "cost": NUMBER, "note": TEXT},
        "operating_points": OPERATING_POINT,
        "calibration": {"probability": NUMBER, "observed": NUMBER, "low": NUMBER, "high": NUMBER},
        "calibration_knots": {"logit": NUMBER},
        "score_distribution": {"label": TEXT, "start": NUMBER, "end": NUMBER, "share": NUMBER},
        "risk_distribution": {"start": NUMBER, "end": NUMBER, "share": NUMBER},
        "decision_curve": {
            "threshold": NUMBER,
            "net_benefit": NUMBER,
            "treat_all": NUMBER,
            "net_benefit_at_prevalence": NUMBER,
            "treat_all_at_prevalence": NUMBER,
        },
        "at_thresholds": {
            "threshold": NUMBER,
            "measure": TEXT,
            **ESTIMATE_WITH_LIMITS,
            "method": TEXT,
            "caution": TEXT,
        },
        "grades": GRADE_COLUMNS,
    }
    tables_by_copy: ClassVar = {
        "calibration": HowCombined("logit", UNIT),
        "calibration_knots": HowCombined("identity"),
        "grades": HowCombined("identity", UNIT),  # a grade without events has no logit
    }
    charts = CHARTS
    sections = ("confusion", "classes", "discrimination", "thresholds", "calibration")
    r_calls = BinaryCalls
    at_prevalence: ClassVar = {
        "precision": "ppv_at_prevalence",
        "npv": "npv_at_prevalence",
        "net_benefit": "net_benefit_at_prevalence",
    }
    free_of_prevalence = (
        "sensitivity",
        "specificity",
        "fpr",
        "fnr",
        "youden",
        "balanced_accuracy",
        "lr_positive",
        "lr_negative",
        "auc",
        "gini",
        "ks",
        "calibration_slope",
        # These are about the rows, and say so.
        "psi",
        *_OF_THE_TRUTH,
    )
    of_these_rows = tuple(
        name
        for name, measure in measures.items()
        if measure.family == "probability" and name not in _BENEFITS
    )

    positive: int = 1
    positive_because: str = ""
    targets: dict[str, float] = field(default_factory=dict)  # the argument `threshold_for`
    without_decision: tuple[str, ...] = ()  # the models with neither classes nor a chosen threshold
    # Of models stacked in one column, which are cut once they have been parted and have names.
    stacked_thresholds: dict[str, list[float]] = field(default_factory=dict)

    @classmethod
    def with_classes(
        cls, spec: Spec, columns: Roles[Column], classes: CodedClasses, notes: list[Note]
    ) -> "tuple[Binary, dict[str, BinaryPredictions]]":
        if spec.task not in (None, cls.name):
            raise InputError(
                f"Only the classes {listed(classes.levels)} occur. List the others in "
                f"{option('levels')}, or pass {option('task', cls.name)}."
            )
        read = read_models(spec, columns, classes, notes)
        task = cls(
            levels=classes.levels,
            positive=read.positive.code,
            positive_because=read.positive.because,
            targets=threshold_targets(spec.threshold_for),
            without_decision=read.without_decision,
            stacked_thresholds=read.stacked_thresholds,
        )
        return task, read.models

    @property
    def threshold_targets(self) -> Mapping[str, float]:
        return self.targets

    def with_baseline(self, sample: Sample, splits: Splits) -> Sample:
        models: dict[str, Predictions] = {}
        for name in sample.models:
            model = grades.with_baseline(sample, name, splits)
            if name in self.stacked_thresholds:
                model = with_classes_cut(model, self.positive, self.stacked_thresholds[name])
            models[name] = model
        return replace(sample, models=models)

    def describe(self, models: Mapping[str, Predictions]) -> dict[str, Any]:
        binary = {name: BinaryPredictions.of(model) for name, model in models.items()}
        thresholds = {
            name: thresholds_of(model)
            for name, model in binary.items()
            if model.threshold is not None
        }
        deciding = {of_model[0] for of_model in thresholds.values()}
        prevalence = next(iter(binary.values())).prevalence
        of_classes = [
            name for name, measure in self.measures.items() if measure.summary.need is CLASSES
        ]
        return super().describe(models) | {
            "positive_because": self.positive_because,
            "threshold": deciding.pop() if len(deciding) == 1 else None,
            "threshold_is_default": bool(thresholds) and not self._has_chosen_classes(binary),
            "prevalence": None if prevalence is None else float(prevalence),
            "targets": self.targets,
            "about_task": {
                "thresholds": thresholds,
                "falling": [name for name, model in binary.items() if model.low_is_positive],
                "at_threshold": [
                    name for name in (*of_classes, *_BENEFITS) if name not in _OF_THE_TRUTH
                ],
                "graded": [
                    name
                    for name, model in binary.items()
                    if model.grades and name in model.grades.owners
                ],
            },
        }

    def _has_chosen_classes(self, models: Mapping[str, BinaryPredictions]) -> bool:
        """Return whether the user gave any model its classes or its threshold."""
        return any(
            model.thresholds or (model.predicted is not None and model.classes_from == "predicted")
            for name, model in models.items()
            if name not in self.without_decision
        )

    def shown(self, models: Mapping[str, Predictions]) -> dict[str, tuple[str, ...]]:
        binary = {name: BinaryPredictions.of(model) for name, model in models.items()}
        is_scorecard = any(model.low_is_positive or model.grades for model in binary.values())
        of_scorecards = ("gini", "ks") if is_scorecard else ()
        headlines = ("auc", *_OF_RISKS, *of_scorecards, "average_precision")

        has_prevalence = any(model.prevalence for model in binary.values())
        decision = _AT_A_DECISION_AND_PREVALENCE if has_prevalence else AT_A_DECISION
        are_all_risks = all(has_score(model) and model.is_probability for model in binary.values())
        if not self._has_chosen_classes(binary):
            decision = ()
        elif not are_all_risks:  # the decision is then the main thing to show
            headlines = (*decision[:3], "auc", "accuracy")
            decision = ()
        return {
            "decision": decision,
            "lead": ("auc", "accuracy"),
            "headlines": headlines,
            "groups": ("auc", "oe_ratio", "calibration_slope"),
            "held_out": ("psi",),
            "discrimination": ("auc", *of_scorecards, "average_precision"),
            "calibration": (
                "brier",
                *_OF_RISKS,
                "calibration_intercept",
                "hosmer_lemeshow_p_value",
            ),
            "extras": ("ici", "e50", "e90", "emax"),
            "folds": ("accuracy", "kappa"),
            "classes": ("sensitivity", "precision", "specificity", "npv", "f1"),
        }

    def estimate_note(self, measure: Measure, summaries: Summaries) -> str:
        model = BinaryPredictions.of(summaries.rows.model)
        notes = []
        if measure.name in _BENEFITS and model.classes_from == "predicted":
            notes.append(say("note.not_the_given_classes", threshold=model.threshold))
        if measure.name in _AT_OWN_PREVALENCE and model.prevalence is not None:
            notes.append(say("note.at_own_prevalence"))
        if model.summarised == "bins" and measure is auc:
            notes.append(say("note.binned_auc", margin=summaries[ranking].tie_margin()))
        elif model.summarised == "bins" and measure.summary in _OF_BINS:
            notes.append(say("note.binned"))
        return sentences_in_order(*notes)

    def why_unfit(self, measure: Measure, summaries: Summaries) -> str | None:
        if measure.rests_on is None:
            return None
        had_event = events(summaries.rows)
        return why_unfit_for_certain_risks(score_of(summaries.rows), had_event, ~had_event)

    def split_tables(self, request: TableRequest) -> Iterator[TablePart]:
        yield from super().split_tables(request)
        if request.is_for_report and has_score(request.summaries.rows.model):
            graded = grades.grading_for_table(request.summaries, request.together)
            yield "grades", grades.table(request.sample, request.summaries, graded, request.level)

    def chart_tables(self, request: TableRequest) -> Iterator[TablePart]:
        yield from super().chart_tables(request)
        if has_score(request.summaries.rows.model):
            yield from score_tables(self, self.targets, request)

    def about_rows(self, summaries: Summaries, measures: list[Measure]) -> Iterator[Note]:
        if has_score(summaries.rows.model):
            yield from about_scores(summaries, measures)
        yield from super().about_rows(summaries, measures)

    def about_figures(self, model: ModelFigures) -> Iterator[Note]:
        # Classes that were cut at the default threshold are nobody's choice, and get no finding.
        def is_by_choice(figure: Estimate) -> bool:
            is_of_classes = self.measures[figure.measure].summary.need is CLASSES
            return not (is_of_classes and figure.model in self.without_decision)

        by_choice = replace(
            model,
            figures=list(filter(is_by_choice, model.figures)),
            main={name: figure for name, figure in model.main.items() if is_by_choice(figure)},
        )
        yield from super().about_figures(by_choice)
        yield from about_ranking(model, self.measures, "auc_below_half", self.positive_label)
        yield from about_risks(model, self.measures)
