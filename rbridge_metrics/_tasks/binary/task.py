"""The binary task."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar, cast

import numpy as np
import pandas as pd

from rbridge_metrics._core.estimates import Estimate
from rbridge_metrics._core.measure import Measure, declared_in
from rbridge_metrics._core.summary import CLASSES, Predictions, Summaries
from rbridge_metrics._data.columns import Column, code_key
from rbridge_metrics._data.roles import MOST_MODELS, Roles
from rbridge_metrics._data.splits import Splits
from rbridge_metrics._errors import InputError, listed, option, quoted, suggestion
from rbridge_metrics._findings import Note
from rbridge_metrics._spec import Spec
from rbridge_metrics._tasks.bands import BandCalls
from rbridge_metrics._tasks.base import ModelFigures, Sample, Table, TableCheck, Tabulated
from rbridge_metrics._tasks.binary import (
    at_threshold,
    calibration,
    decisions,
    grades,
    probability,
    ranking,
)
from rbridge_metrics._tasks.binary.at_threshold import logits
from rbridge_metrics._tasks.binary.at_threshold import ranking as by_score
from rbridge_metrics._tasks.binary.charts import CHARTS
from rbridge_metrics._tasks.binary.findings import (
    about_ranking,
    about_risks,
    about_scores,
    why_unfit_for_certain_risks,
)
from rbridge_metrics._tasks.binary.grades import order_of
from rbridge_metrics._tasks.binary.ranking import band_shift
from rbridge_metrics._tasks.binary.tables import score_tables
from rbridge_metrics._tasks.binary.thresholds import (
    as_given,
    chosen_thresholds,
    threshold_targets,
    thresholds_of,
    with_classes_cut,
    with_falling_score,
    with_score,
)
from rbridge_metrics._tasks.classes import per_class, whole_table
from rbridge_metrics._tasks.classes.levels import CodedClasses, settle_positive
from rbridge_metrics._tasks.classes.summaries import events
from rbridge_metrics._tasks.classes.task import (
    OPERATING_POINT,
    ClassCalls,
    Classification,
    highest_wins,
    scored,
    with_probabilities,
)

_MERITS = {"youden": "sensitivity + specificity - 1", "f1": "f1"}
_OF_A_GRADE = ["n", "events", "observed", "low", "high", "predicted", "p_value"]

AT_A_DECISION: tuple[str, ...] = ("sensitivity", "specificity", "precision", "npv", "net_benefit")
_AT_PREVALENCE = (
    *AT_A_DECISION[:2],
    *(f"{k}_at_prevalence" for k in ("ppv", "npv", "net_benefit")),
)
_BENEFITS = ("net_benefit", "standardised_net_benefit", "net_benefit_at_prevalence")
_OF_THE_LEVEL = ("scaled_brier", "oe_ratio", "calibration_intercept", *_BENEFITS[:2])
_OF_THE_TRUTH = ("prevalence", "no_information_rate")
_OF_BINS = (by_score, logits, calibration.curve_gaps, calibration.band_counts, band_shift)
_OF_RISKS = ("scaled_brier", "oe_ratio", "calibration_slope")


@dataclass(frozen=True)
class BinaryCalls(ClassCalls, BandCalls):
    r_files = ("bands.R", "classes/check.R", "binary/check.R")

    def labels(self) -> dict[str, tuple[str, ...]]:
        grades = {"grade": self.model.grades.labels} if self.model.grades else {}
        return super().labels() | grades

    def inputs(self) -> dict[str, Any]:
        grade = (
            {"grade": self.model.grade.astype(np.int32) + 1} if self.model.grade is not None else {}
        )
        return super().inputs() | grade

    def facts(self, from_file: bool) -> dict[str, Any]:
        return super().facts(from_file) | {
            "positive": (self.sample.task.positive or 0) + 1,
            "threshold": self.model.threshold,
            "prevalence": self.model.prevalence,
            "score_of_predicted": from_file and self.model.score_of_predicted,
            "turned_over": from_file and self.model.low_is_positive,
            "grade_count": len(self.labels().get("grade", ())),
            "baseline_splits": self._baseline_splits(),
            "psi_by_grade": self.model.edges is None,
            "psi_within_group": False,
        }

    def _baseline_splits(self) -> Any:
        """The codes of those that R takes the bands from."""
        splits = self.sample.keys.get("split")
        if splits is None or not self.model.baseline_splits:
            return None
        return np.flatnonzero(np.isin(splits.labels, self.model.baseline_splits)) + 1

    def terms(self, k: str) -> dict[str, str]:
        arguments = self.carets_table + (f", positive = classes[{k}]" if k else "")
        own = {
            "cm": f"confusionMatrix({arguments})",
            "cm_at_prevalence": f"confusionMatrix({arguments}, prevalence = prevalence)",
        }
        return super().terms(k) | scored("score", "event") | own | {"row": "", "rows": ""}

    def split_checks(self, table: Callable[[str], pd.DataFrame]) -> Iterator[TableCheck]:
        yield from super().split_checks(table)
        if len(grades := table("grades")):
            columns = _OF_A_GRADE[: None if self.model.is_probability else -2]
            code = f"grade_table(band(), design)[listed, 1:{len(columns)}]"
            listed = {"listed": np.array(order_of(self.model, len(grades))) + 1}
            yield TableCheck("grades", grades[columns], code, self.design | listed)

    def chart_checks(self, table: Callable[[str], pd.DataFrame]) -> Iterator[TableCheck]:
        table = partial(self._on_our_scale, table)
        yield from super().chart_checks(table)
        for name in ("operating_points", "thresholds"):
            if len(points := table(name)[np.isfinite(table(name).threshold)]):
                yield self.at_cutoffs(name, points)
        yield from map(self._best_threshold, table("thresholds").itertuples())
        for label, bins in table("score_distribution").groupby("label", sort=False):
            k = self.sample.task.levels.index(str(label)) + 1
            if self.model.low_is_positive:
                bins = bins[::-1].assign(start=0.0 - bins["end"])
            code, starts = f"histogram(truth == classes[{k}], starts)", bins["start"].to_numpy()
            yield TableCheck(
                "score_distribution", bins["share"], code, {"starts": starts}, str(label)
            )
        if len(curve := table("decision_curve")):
            grid = {"grid": curve["threshold"].to_numpy()}
            benefits = curve.loc[
                :, "net_benefit" : None if self.model.prevalence is not None else "treat_all"
            ]
            yield TableCheck("decision_curve", benefits, "decision_curve(grid)", grid)
        if len(curve := table("calibration")):
            columns = ["observed", "low", "high"][: 3 if self.sample.is_independent else 1]
            code = f"smooth_calibration(knots, grid)[, 1:{len(columns)}]"
            places = {"knots": table("calibration_knots")["logit"], "grid": curve["probability"]}
            arrays = {name: each.to_numpy() for name, each in places.items()}
            yield TableCheck("calibration", curve[columns], code, arrays, source="stats")

    def _on_our_scale(self, table: Callable[[str], pd.DataFrame], name: str) -> pd.DataFrame:
        shown = table(name)
        if "threshold" not in shown or not self.model.low_is_positive:
            return shown
        return shown.assign(threshold=as_given(shown.threshold, self.model))

    def _best_threshold(self, best: Any) -> TableCheck:
        if best.rule == "cost":
            values = [best.threshold, best.cost]
            return TableCheck("thresholds", values, "cheapest(positive)", part=best.rule)
        name = best.rule.partition(">=")[0]
        goal = "specificity" if name == "sensitivity" else "sensitivity"
        least = cast(Binary, self.sample.task).targets.get(name)
        merit = _MERITS.get(name) or f"ifelse({name} >= {least!r} - 1e-12, {goal}, NA)"
        code = f"with(operating(steps(score, event)), best(cutoff, {merit}))"
        return TableCheck("thresholds", best.threshold, code, part=best.rule, scale=0)


@dataclass(frozen=True)
class Binary(Classification):
    name = "binary"
    title = "Binary classification"
    is_for_two = True
    measures = declared_in(
        *(whole_table, per_class, at_threshold), *(ranking, probability, decisions, calibration)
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
        "at_thresholds": "threshold measure$ estimate low high method$ caution$",
        "grades": "split$ grade$ n# events# predicted observed low high p_value method$ persons",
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
        *("sensitivity", "specificity", "fpr", "fnr", "youden", "balanced_accuracy"),
        *("lr_positive", "lr_negative", "auc", "gini", "ks", "calibration_slope"),
        *("psi", *_OF_THE_TRUTH),  # these are about the rows, and say so
    )
    of_these_rows = tuple(
        name
        for name, each in measures.items()
        if each.family == "probability" and name not in _BENEFITS
    )

    positive: int = 1
    positive_because: str = ""
    targets: dict[str, float] = field(default_factory=dict)
    without_decision: tuple[str, ...] = ()  # the models with neither classes nor a chosen threshold
    # Of models stacked in one column, which are cut once they have been parted and have names.
    own_thresholds: dict[str, list[float]] = field(default_factory=dict)

    @classmethod
    def with_classes(
        cls, spec: Spec, columns: Roles[Column], classes: CodedClasses, notes: list[Note]
    ) -> "tuple[Binary, dict[str, Predictions]]":
        if spec.task not in (None, cls.name):
            raise InputError(
                f"Only the classes {listed(classes.levels)} occur. List the others in "
                f"{option('levels')}, or pass {option('task', cls.name)}."
            )
        scores = {name: m.score for name, m in columns.models.items() if m.score is not None}
        falling = _falling_models(spec, columns, list(scores))
        rising = [column for name, column in scores.items() if name not in falling]
        positive, because, cautions = settle_positive(spec.positive, classes.levels, rising)
        notes += cautions
        scores |= {name: each[positive] for name, each in classes.probabilities.items()}
        _require_scores(spec, bool(scores))
        chosen = chosen_thresholds(spec, _names(columns, list(scores)))
        stacked = chosen if "model" in columns.keys and isinstance(spec.threshold, Mapping) else {}
        models = {}
        for name in columns.models:
            model = with_probabilities(name, classes, notes)
            if spec.threshold is None:
                model = highest_wins(model)
            if name in falling:
                model = with_falling_score(model, scores[name])
            elif name in scores:
                model = with_score(model, scores[name], positive, notes)
            if name in scores and not stacked:
                model = with_classes_cut(model, positive, chosen.get(_names(columns, [name])[0]))
            models[name] = replace(model, prevalence=spec.prevalence)
            if (grade := columns.models[name].grade) is not None:
                owners = grades.owners(spec.grade, _names(columns, list(scores)))
                models[name] = grades.with_grades(models[name], grade, owners)
        undecided = [] if chosen else [name for name in scores if name not in classes.predicted]
        targets = threshold_targets(spec.threshold_for)
        task = cls(classes.levels, positive, because, targets, _names(columns, undecided), stacked)
        return task, models

    def with_baseline(self, sample: Sample, splits: Splits) -> Sample:
        models = {name: grades.with_baseline(sample, name, splits) for name in sample.models}
        for name in models.keys() & self.own_thresholds:
            models[name] = with_classes_cut(models[name], self.positive, self.own_thresholds[name])
        return replace(sample, models=models)

    def describe(self, models: Mapping[str, Predictions]) -> dict[str, Any]:
        cuts = {
            name: thresholds_of(model)
            for name, model in models.items()
            if model.threshold is not None
        }
        deciding = {each[0] for each in cuts.values()}
        stated = next(iter(models.values())).prevalence
        of_classes = [name for name, each in self.measures.items() if each.summary.need is CLASSES]
        at_threshold = [name for name in (*of_classes, *_BENEFITS) if name not in _OF_THE_TRUTH]
        return super().describe(models) | {
            "positive_because": self.positive_because,
            "threshold": deciding.pop() if len(deciding) == 1 else None,
            "threshold_is_default": bool(cuts) and not self._decides(models),
            "prevalence": None if stated is None else float(stated),
            "targets": self.targets,
            "about_task": {
                "thresholds": cuts,
                "falling": [name for name, model in models.items() if model.low_is_positive],
                "at_threshold": at_threshold,
                "graded": [k for k, m in models.items() if m.grades and k in m.grades.owners],
            },
        }

    def _decides(self, models: Mapping[str, Predictions]) -> bool:
        """Whether anyone chose the classes of any model."""
        return any(
            model.thresholds or (model.predicted is not None and model.classes_from == "predicted")
            for name, model in models.items()
            if name not in self.without_decision
        )

    def shown(self, models: Mapping[str, Predictions]) -> dict[str, tuple[str, ...]]:
        is_scorecard = any(model.low_is_positive or model.grades for model in models.values())
        of_scorecards = ("gini", "ks") if is_scorecard else ()
        headlines = ("auc", *_OF_RISKS, *of_scorecards, "average_precision")
        stated = any(model.prevalence for model in models.values())
        decision = _AT_PREVALENCE if stated else AT_A_DECISION
        if not self._decides(models):
            decision = ()
        elif not all(model.score is not None and model.is_probability for model in models.values()):
            headlines, decision = (*decision[:3], "auc", "accuracy"), ()
        return {
            "decision": decision,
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

    def estimate_note(self, measure: Measure, summaries: Summaries) -> str:
        model, notes = summaries.rows.model, []
        if measure.name in _BENEFITS and model.classes_from == "predicted":
            notes += [f"For a score of {model.threshold:g} or more, not for the classes given."]
        if measure.name in _OF_THE_LEVEL and model.prevalence is not None:
            notes += ["At the prevalence of these rows, not at the stated one."]
        if model.summarised == "bins" and measure.summary in _OF_BINS:
            bound = f"; off by at most {summaries[by_score].tie_margin():.2g}"
            notes += [f"From binned scores{bound if measure.name == 'auc' else ''}."]
        return " ".join(notes)

    def why_unfit(self, measure: Measure, summaries: Summaries) -> str | None:
        if measure.rests_on is None:
            return None
        had_event = events(summaries.rows)
        return why_unfit_for_certain_risks(measure, summaries.rows.score, had_event, ~had_event)

    def split_tables(self, of: Tabulated) -> Iterator[Table]:
        yield from super().split_tables(of)
        if of.is_for_report and of.summaries.rows.model.score is not None:
            yield "grades", grades.table(of.sample, of.summaries, of.level)

    def chart_tables(self, of: Tabulated) -> Iterator[Table]:
        yield from super().chart_tables(of)
        if of.summaries.rows.model.score is not None:
            yield from score_tables(self, self.targets, of.summaries, of.level)

    def about_rows(self, summaries: Summaries, measures: list[Measure]) -> Iterator[Note]:
        if summaries.rows.model.score is not None:
            yield from about_scores(summaries, measures)
        yield from super().about_rows(summaries, measures)

    def about_figures(self, model: ModelFigures) -> Iterator[Note]:
        def is_chosen(row: Estimate) -> bool:
            is_of_classes = self.measures[row.measure].summary.need is CLASSES
            return not (is_of_classes and row.model in self.without_decision)

        chosen = {name: row for name, row in model.main.items() if is_chosen(row)}
        figures = list(filter(is_chosen, model.figures))
        yield from super().about_figures(replace(model, figures=figures, main=chosen))
        yield from about_ranking(model, self.measures, "auc_below_half", self.positive_label)
        yield from about_risks(model, self.measures)


def _require_scores(spec: Spec, has_scores: bool) -> None:
    if spec.low_is_positive and spec.probabilities is not None:
        raise InputError(
            f"{option('low_is_positive')} is for a {option('score')}. Each column of "
            f"{option('probabilities')} rises with its own class, so leave it out."
        )
    for name in ("threshold", "threshold_for", "low_is_positive", "grade"):
        given = getattr(spec, name)
        if not (has_scores or given is None or (name == "threshold_for" and given == {})):
            purpose = " to cut" if name.startswith("threshold") else ""
            raise InputError(f"{option(name)} needs a {option('score')}{purpose}.")


def _falling_models(spec: Spec, columns: Roles[Column], scored: list[str]) -> list[str]:
    """Return the columns of scores in which a low one means the event."""
    if not isinstance(spec.low_is_positive, tuple):
        return scored if spec.low_is_positive else []
    models = _names(columns, scored)
    for name in spec.low_is_positive:
        if name not in models and scored:
            raise InputError(
                f"{option('low_is_positive')} names {quoted(name)}, which is not a model with a "
                f"score. {suggestion(name, models)}"
            )
    if "model" not in columns.keys:
        return [name for name in scored if spec.is_low_positive(name)]
    if not all(map(spec.is_low_positive, models)):
        raise InputError(
            f"With {option('model')}, one column holds every model's scores, so they must all fall "
            f"or all rise. Give each model a column of its own in {option('score')}."
        )
    return scored


def _names(columns: Roles[Column], models: list[str]) -> tuple[str, ...]:
    """In a long layout, the one column of predictions stands for all the models stacked in it."""
    if not models or "model" not in columns.keys:
        return tuple(models)
    return code_key(columns.keys["model"], MOST_MODELS).labels
