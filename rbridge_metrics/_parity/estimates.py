"""Check estimates, their means over folds, and their differences between splits and groups."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics import caret, rocr
from rbridge_metrics._core.arrays import sum_by
from rbridge_metrics._core.estimates import ClassOrAverage, Estimate, Key, where
from rbridge_metrics._core.measure import DEFINITION, NON_NEGATIVE, Measure
from rbridge_metrics._core.summary import present
from rbridge_metrics._errors import RQuirkWarning
from rbridge_metrics._intake.dataset import Dataset
from rbridge_metrics._parity.claims import Claim, agree, class_or_average_of, judge
from rbridge_metrics._results.evaluation import EvaluationRecord
from rbridge_metrics._results.parity import KNOWN_DIFFERENCE, MATCH, MISMATCH, ON_A_SAMPLE, Check
from rbridge_metrics._results.selecting import compared_across, groups_compared
from rbridge_metrics._tasks.base import RCalls, Sample, Task
from rbridge_metrics._tasks.classes.summaries import confusion_table

BY_DEFINITION = "by definition"  # the part of a claim that backs up the one before it

_CARET_RESULTS = {
    "Accuracy": "accuracy",
    "Kappa": "kappa",
    "ROC": "auc",
    "Sens": "sensitivity",
    "Spec": "specificity",
    "RMSE": "rmse",
    "Rsquared": "r2_correlation",
    "MAE": "mae",
}
_YARDSTICK = {"accuracy": "accuracy", "kap": "kappa", "rmse": "rmse", "mae": "mae"}
_YARDSTICK |= {"rsq": "r2_correlation", "rsq_trad": "r2"}
_YARDSTICK_OF_TWO = {"roc_auc": "auc", "brier_class": "brier"}  # it defines them otherwise for more


@dataclass(frozen=True)
class DropIns:
    """The drop-ins, on the rows that R was given."""

    sample: Sample
    name: str

    @cached_property
    def by_class(self) -> pd.DataFrame:
        sample = self.sample
        names = [f"c{code}" for code in range(len(sample.task.levels))]
        table = pd.DataFrame(sample.summaries(self.name)[confusion_table].table().T, names, names)
        if len(names) > 2:
            return pd.DataFrame(caret.confusionMatrix(table).byClass)
        return pd.DataFrame([caret.confusionMatrix(table, positive=k).byClass for k in names])

    def rocr_value(self, measure: str, code: int) -> float:
        model, counts = self.sample.models[self.name], self.sample.counts
        score = model.score if model.score is not None else present(model.probabilities)[:, code]
        rows = np.repeat(np.arange(len(score)), 1 if counts is None else counts.astype(np.intp))
        prediction = rocr.prediction(score[rows], (self.sample.truth[rows] == code).astype(int))
        return float(rocr.performance(prediction, measure).y_values[0][0])

    def reproduce(self, measure: str, which: ClassOrAverage) -> float:
        of_class, sample = QUIRKS[measure].of_class, self.sample
        with warnings.catch_warnings(action="ignore", category=RQuirkWarning):
            if which.average is None:
                return float(
                    of_class(self, sample.task.positive if which.label is None else which.label)
                )
            classes = len(sample.task.levels)
            support = sum_by(sample.truth, sample.row_weights, classes)
            weights = support if which.average == "weighted" else np.ones(classes)
            each = [of_class(self, int(code)) for code in np.flatnonzero(weights)]
            return float(np.average(each, weights=weights[weights > 0]))


@dataclass(frozen=True)
class Quirk:
    reason: str
    of_class: Callable[[DropIns, Any], float]


QUIRKS = {
    "f1": Quirk(
        "caret derives F1 from precision and recall, so it has none without a true positive; "
        "from the counts it is 0.",
        lambda drop_ins, code: drop_ins.by_class["F1"].iloc[code],
    ),
    "npv": Quirk(
        "caret derives the NPV from sensitivity and specificity, so it has none when either is "
        "undefined.",
        lambda drop_ins, code: drop_ins.by_class["Neg Pred Value"].iloc[code],
    ),
    "balanced_accuracy": Quirk(
        "caret averages sensitivity and specificity within each class; ours is the mean "
        "sensitivity. They agree for two classes.",
        lambda drop_ins, _: drop_ins.by_class["Balanced Accuracy"].mean(skipna=False),
    ),
    "pr_auc": Quirk(
        "ROCR's aucpr keeps only the best precision at each sensitivity and joins the points by "
        "trapezoids; ours is the exact area.",
        lambda drop_ins, code: drop_ins.rocr_value("aucpr", code),
    ),
    "log_loss": Quirk(
        "ROCR does not clip probabilities, so one of 0 or 1 makes its loss infinite or undefined.",
        lambda drop_ins, code: drop_ins.rocr_value("mxe", code),
    ),
}


def _has_units(task: Task) -> bool:
    return any(measure.in_outcome_units for measure in task.measures.values())


def error_scale(sample: Sample) -> float:
    """The typical miss, which is the scale of rounding errors in the outcome's units."""
    if not _has_units(sample.task):
        return 1.0
    rows = map(sample.rows, sample.models)
    return max(float(np.abs(each.predicted - each.truth).mean()) for each in rows)


def estimate_claim(figure: Estimate, task: Task, errors: float) -> Claim:
    """A sum of positive terms cancels nothing, so its tolerance is only relative."""
    measure = task.measures[figure.measure]
    scale = errors if measure.in_outcome_units else 1.0
    if measure.range == NON_NEGATIVE and _has_units(task):
        scale = 0.0
    is_p_value = measure.info.is_p_value
    return Claim(Key.of(figure), "estimate", figure.estimate, scale=scale, is_p_value=is_p_value)


def why_not_asked(measure: Measure, calls: RCalls) -> tuple[str, str | None] | None:
    """A note, and a reason."""
    if calls.model.summarised and measure.summary.by_engine == "sums":
        return "It needs the rows; R checks it on a sample.", ON_A_SAMPLE
    if measure.independent_rows_only and not calls.sample.is_independent:
        return "R's test would ignore the weights or the repeated subjects.", None
    if not (measure.r.takes_counts or calls.is_expanded or calls.sample.counts is None):
        return "R needs the rows, and there are too many.", None
    return None


def estimate_claims(calls: RCalls, figures: list[Estimate], by_packages: bool) -> Iterator[Claim]:
    errors = error_scale(calls.sample)
    for figure in figures:
        measure, which = (
            calls.sample.task.measures[figure.measure],
            class_or_average_of(figure, calls.sample),
        )
        claim = estimate_claim(figure, calls.sample.task, errors)
        if excuse := why_not_asked(measure, calls):
            claim.note, claim.reason = excuse
            yield claim
            continue
        call = measure.r.call if by_packages else None
        call = call if call and calls.package_takes(measure, which) else None
        claim.code = calls.figure(call or measure.r.plain, measure, which)
        claim.source = measure.r.source if call or not measure.r.call else DEFINITION
        yield claim
        if call and measure.name in QUIRKS:
            code = calls.figure(measure.r.plain, measure, which)
            yield replace(claim, part=BY_DEFINITION, code=code, source=DEFINITION)


def excused(check: Check, by_definition: Check, drop_ins: DropIns) -> Check:
    """A known difference needs both sides accounted for, or it could hide a fault of ours."""
    r_failed = check.note is not None
    if check.status != MISMATCH or by_definition.status != MATCH or r_failed:
        return check
    if not agree(
        drop_ins.reproduce(check.measure, class_or_average_of(check, drop_ins.sample)), check.r
    ):
        return check
    return check._replace(status=KNOWN_DIFFERENCE, note=QUIRKS[check.measure].reason)


def fold_mean_claims(
    dataset: Dataset, evaluation: EvaluationRecord, in_r: dict[Key, float]
) -> Iterator[Claim]:
    by_figure = defaultdict(list)
    for key, value in in_r.items():
        if key.scope == "fold":
            by_figure[key._replace(fold=None, scope="fold_mean")].append(value)
    errors = error_scale(dataset.samples[0]) if by_figure else 1.0
    for figure in where(evaluation.figures, scope="fold_mean"):
        folds = np.array(by_figure[Key.of(figure)])
        claim = estimate_claim(figure, dataset.task, errors)
        if claim.scale and len(defined := folds[np.isfinite(folds)]):
            claim.scale = max(claim.scale, float(np.abs(defined).max()))
        if len(folds):
            claim.code, claim.variables = "mean(folds[is.finite(folds)])", {"folds": folds}
        else:
            claim.note = "R was not asked about its folds."
        yield claim


def caret_results(dataset: Dataset, evaluation: EvaluationRecord) -> Iterator[Check]:
    """What `train` or `collect_metrics` printed, against our mean of folds."""
    setup, origin = evaluation.setup, dataset.origin
    scope = "fold_mean" if "fold" in dataset.samples[0].keys else "pooled"
    names = _CARET_RESULTS | _YARDSTICK | (_YARDSTICK_OF_TWO if setup.positive else {})
    for model, printed in (origin.caret_results or {}).items():
        cut_anew = setup.classes_from.get(model) == "threshold"
        for column in [name for name in names if name in printed and not cut_anew]:
            name, theirs = names[column], float(printed[column])
            figures = where(evaluation.figures, measure=name, scope=scope, model=model)
            if column in ("Sens", "Spec"):
                figures = where(figures, label=setup.levels[0])
            for figure in figures[:1]:
                claim = estimate_claim(figure, dataset.task, 1.0)
                by_caret = column in _CARET_RESULTS
                source = "caret" if by_caret else "yardstick"
                claim = replace(claim, part="train_results", source=source)
                if model in origin.own_summaries and not agree(figure.estimate, theirs):
                    claim.note = f"The model's own summaryFunction gave {theirs:.7g}."
                else:
                    claim.code = f"fit$results${column}" if by_caret else "collect_metrics(fit)"
                (check,) = judge([claim], [np.array([theirs])])
                why = check.status == MISMATCH and origin.known_differences[model].get(column)
                yield check._replace(status=KNOWN_DIFFERENCE, note=why) if why else check


def claims_across(evaluation: EvaluationRecord, task: Task) -> Iterator[Claim]:
    setup, figures = evaluation.setup, evaluation.figures
    totals = where(compared_across(figures, setup), group=None)
    for row in evaluation.details.get("split_differences", ()):
        own = where(totals, model=row["model"], measure=row["measure"])
        one, other = (where(own, split=s)[0] for s in (row["split"], setup.splits.reference))
        ends = {"a": np.array(one.with_ends), "b": np.array(other.with_ends)}
        key = Key("split_differences", one.model, one.split, label=one.measure)
        scale = float(np.nan_to_num(abs(one.estimate), posinf=0)) or 1.0
        values = [row[name] for name in ("difference", "low", "high")]
        yield Claim(key, "table", values, "unpaired_difference(a, b)[1:3]", ends, scale)
        code = "unpaired_difference(a, b)[4]"
        yield Claim(key, "table", row["p_value"], code, ends, is_p_value=True)
    groups = groups_compared(figures, setup)
    for row in evaluation.details.get("group_tests", ()):
        rows = groups[row["model"], row["by"], row["measure"]]
        given = {"x": np.array([each.with_ends for each in rows])}
        measure = task.measures[row["measure"]]
        given["ends"] = np.array(measure.range)
        which = f"{row['measure']} by {row['by']}"
        key = Key("group_tests", row["model"], setup.splits.main, label=which)
        code = "cochran_q(sqrt(x), ends)" if measure.is_a_square else "cochran_q(x, ends)"
        yield Claim(key, "table", row["p_value"], code, given, is_p_value=True)
