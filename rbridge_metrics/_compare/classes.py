"""Other programs' ways with predicted classes, and with three or more of them."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from rbridge_metrics._compare.convention import (
    ANOTHER_MEASURE,
    EXCHANGED,
    PAIR,
    Change,
    Code,
    Conventions,
    Definition,
    Variant,
)
from rbridge_metrics._compare.scores import LEFT_OUT, STRAIGHT, area_definition, from_full_precision
from rbridge_metrics._core.arrays import Bounds, Floats, mean_of_defined, ratio
from rbridge_metrics._core.closed_forms import normal_interval
from rbridge_metrics._core.counts import Confusion, Counts, Ranking
from rbridge_metrics._core.estimates import ClassOrAverage
from rbridge_metrics._core.measure import ClosedForm, Measure
from rbridge_metrics._core.summary import CLASSES
from rbridge_metrics._tasks.binary.at_threshold import youden
from rbridge_metrics._tasks.binary.decisions import trapezoid_pr_area
from rbridge_metrics._tasks.classes import per_class, whole_table
from rbridge_metrics._tasks.classes.summaries import confusion_table
from rbridge_metrics._tasks.multiclass.measures import rankings
from rbridge_metrics._tasks.multiclass.task import Multiclass

CARET = "caret::confusionMatrix({predicted}, {truth})"
NO_HIT = "f1_undefined_without_hits", "F1 is NA for a class without a true positive, as in caret"
ESTIMATORS = {"macro": "macro", "weighted": "macro_weighted", "micro": "micro"}
IN_SCIKIT_LEARN = {"sensitivity": "recall", "precision": "precision", "f1": "f1"}
_IN_YARDSTICK = {
    "sensitivity": "sens",
    "specificity": "spec",
    "precision": "precision",
    "npv": "npv",
    "f1": "f_meas",
}
_AVERAGES = {
    "macro": "it is the mean over both classes (macro average)",
    "weighted": "classes are averaged by their size (weighted average)",
    "micro": "the counts of all classes are pooled (micro average)",
}
# Of the proportions that papers give intervals for: the rows that each is a share of, and in R.
_TRIALS: dict[str, tuple[Callable[[Any], Floats], str]] = {
    "accuracy": (lambda table: table.weight.sum(), "{truth} == {predicted}"),
    "sensitivity": (lambda c: c.positives, "{predicted}[{event}] == {positive}"),
    "specificity": (lambda c: c.negatives, "{predicted}[{truth} != {positive}] != {positive}"),
    "precision": (lambda c: c.called_positive, "{truth}[{predicted} == {positive}] == {positive}"),
    "npv": (lambda c: c.called_negative, "{truth}[{predicted} != {positive}] != {positive}"),
}
_R_INTERVALS = {
    "exact binomial": "binom.test(sum(x), length(x), conf.level = 0.95)$conf.int",
    "Wilson": "prop.test(sum(x), length(x), conf.level = 0.95, correct = FALSE)$conf.int",
    "Wald": "mean(x) + c(-1, 1) * qnorm((1 + 0.95) / 2) * sqrt(mean(x) * mean(!x) / length(x))",
}

_AREAS = {"auc": "roc_auc", "average_precision": "average_precision"}  # in yardstick


def of_classes(measure: Measure) -> bool:
    return measure.summary.need is CLASSES


def counts(variant: Variant) -> Counts:
    return variant.summaries[confusion_table].counts


def yardstick_call(name: str, estimator: str) -> str:
    arguments = f'{{truth}}, {{predicted}}, estimator = "{estimator}"{{w}}'
    return f"yardstick::{_IN_YARDSTICK[name]}_vec({arguments})"


def sklearn_call(name: str, options: str) -> str:
    if name not in IN_SCIKIT_LEARN:
        return ""
    return f"metrics.{IN_SCIKIT_LEARN[name]}_score({{truth}}, {{predicted}}, {options}{{w}})"


class ClassConventions(Conventions):
    calls: ClassVar = {
        "accuracy": Code(python="metrics.accuracy_score" + PAIR),
        "kappa": Code(python="metrics.cohen_kappa_score" + PAIR),
        "mcc": Code("yardstick::mcc_vec" + PAIR, "metrics.matthews_corrcoef" + PAIR),
        "balanced_accuracy": Code(python="metrics.balanced_accuracy_score" + PAIR),
    }
    named_namesakes: ClassVar = {
        "average_precision": {"pr_auc": "the PR area is interpolated as Davis and Goadrich do"}
    }
    namesakes: ClassVar = {
        "pr_auc": {"average_precision": "the PR area is average precision, summed in steps"}
    }
    mistaken_for: ClassVar = {"specificity": {"npv": "the NPV is called specificity"}}

    def changes(self) -> Iterator[Change]:
        yield from super().changes()
        yield from self.changes_of_scores()
        if self.variant.model.predicted is not None:
            yield replace(EXCHANGED, moves=of_classes)

    def changes_of_scores(self) -> Iterator[Change]:
        yield from ()

    def library_calls(self, measure: Measure, which: ClassOrAverage | None) -> Code:
        name = measure.name
        if name not in _IN_YARDSTICK:
            return super().library_calls(measure, which)
        if which is None:
            return Code(python=sklearn_call(name, "pos_label={positive}"))
        if which.average is None:
            return Code(python=sklearn_call(name, "labels=[{positive}], average='macro'"))
        r = yardstick_call(name, ESTIMATORS[which.average])
        return Code(r, sklearn_call(name, f"average={which.average!r}"))

    def declared_call_is_ours(self, measure: Measure) -> bool:
        return measure.name != "pr_auc"

    def libraries_agree(self, measure: Measure, variant: Variant) -> bool:
        if of_classes(measure) and measure not in (whole_table.accuracy, whole_table.kappa):
            return bool(counts(variant).tp.all())
        return super().libraries_agree(measure, variant)

    def definitions(self, measure: Measure) -> Iterator[Definition]:
        yield from super().definitions(measure)
        if measure.name in _IN_YARDSTICK:
            yield from self._averages(measure)
        if measure.name == "log_loss":
            ours, in_bits = self.own(measure), self.calls["log_loss"].r + " / log(2)"
            yield ours.then(
                "log_loss_in_bits", "it is in bits", lambda nats: nats / math.log(2), in_bits
            )
            yield from self._clipped_log_losses()
        yield from _of_whole_tables(measure)

    def _clipped_log_losses(self) -> Iterator[Definition]:
        of_truth = "{probabilities}[cbind(seq_along({truth}), {truth})]"
        if self.variant.model.score is not None:
            of_truth = "abs({score} - ({truth} != {positive}))"
            yield Definition(
                "score_clipped",
                "the score is clipped at 1e-15 from 0 and 1, as in MLmetrics",
                partial(_clipped_log_loss, 1e-15),
                "MLmetrics::LogLoss({score}, as.numeric({event}))",
            )
        words = "the true class's probability is clipped at 1e-15, as in caret"
        call = f"-mean(log(pmax({of_truth}, 1e-15)))"
        yield Definition("probability_clipped", words, partial(_clipped_log_loss, 0.0), call)

    def _averages(self, measure: Measure) -> Iterator[Definition]:
        for average, words in _AVERAGES.items():
            is_ours = average == "macro" and self.task.positive is None
            is_accuracy = average == "micro" or (average, measure.name) == (
                "weighted",
                "sensitivity",
            )
            if not is_ours and (self.named or not is_accuracy):
                yield self.own(
                    measure, ClassOrAverage(average=average), f"{average}_average", words
                )
        if measure is per_class.f1:
            of_means = (
                "statistics.harmonic_mean(metrics.precision_recall_fscore_support("
                "{truth}, {predicted}, average='macro'{w})[:2])"
            )
            words = "it is the harmonic mean of macro precision and macro recall"
            yield Definition("f1_of_means", words, _f1_of_means, python=of_means)
        if measure is per_class.f1 and self.named:
            yield Definition(
                "f1_of_label_sets",
                "it compares the two sets of labels and not the rows, as Metrics::f1 does",
                _f1_of_label_sets,
                python="2 * len(set({truth}) & set({predicted})) "
                "/ (len(set({truth})) + len(set({predicted})))",
                aspect=ANOTHER_MEASURE,
            )

    def interval_forms(self, measure: Measure) -> list[ClosedForm]:
        forms = super().interval_forms(measure)
        if measure.name not in _TRIALS:
            return forms
        return [*forms, ClosedForm("Wald", partial(_wald, measure), "")]

    def interval_call(
        self, measure: Measure, form: ClosedForm, which: ClassOrAverage | None
    ) -> str:
        if measure.name not in _TRIALS:
            return super().interval_call(measure, form, which)
        return f"with(list(x = {_TRIALS[measure.name][1]}), {_R_INTERVALS[form.method]})"


def _wald(measure: Measure, summary: Any, level: float) -> Bounds:
    share, trials = measure(summary), _TRIALS[measure.name][0](summary)
    return normal_interval(share, np.sqrt(ratio(share * (1 - share), trials)), level)


def _clipped_log_loss(margin: float, variant: Variant) -> float:
    """With a margin the score is clipped, and without one the true class's probability."""
    truth = variant.sample.truth
    if variant.model.score is not None:
        score = np.clip(variant.rows.score, margin, 1 - margin)
        of_truth = np.abs(score - (truth != variant.task.positive))
    else:
        of_truth = variant.rows.probabilities[np.arange(len(truth)), truth]
    clipped = of_truth if margin else np.maximum(of_truth, 1e-15)
    return float(-np.average(np.log(clipped), weights=variant.sample.counts))


def _f1_of_means(variant: Variant) -> float:
    precision, recall = (
        zero_filled_mean(m, variant) for m in (per_class.precision, per_class.sensitivity)
    )
    return float(np.nan_to_num(ratio(2 * precision * recall, precision + recall)))


def _f1_of_label_sets(variant: Variant) -> float:
    c = counts(variant)
    observed, called = c.positives > 0, c.called_positive > 0
    return float(2 * (observed & called).sum() / (observed.sum() + called.sum()))


def zero_filled_mean(measure: Measure, variant: Variant) -> float:
    c = counts(variant)
    return float(np.nan_to_num(measure(c))[c.positives + c.called_positive > 0].mean())


def caret_f1(variant: Variant) -> Floats:
    return np.where(counts(variant).tp > 0, per_class.f1(counts(variant)), np.nan)


def _of_whole_tables(measure: Measure) -> Iterator[Definition]:
    if measure in (whole_table.accuracy, whole_table.kappa):
        yield Definition(
            "unobserved_classes_dropped",
            "rows predicted as a class that is never observed are dropped silently, as in caret",
            lambda variant: float(measure(_without_strangers(variant))),
            f'caret::postResample({{predicted}}, droplevels({{truth}}))[["{measure.title}"]]',
        )
    if measure is whole_table.kappa:
        yield Definition(
            "kappa_against_commonest",
            "chance is the no-information rate, not the product of the margins",
            _kappa_against_commonest,
            f"with(as.list({CARET}$overall), (Accuracy - AccuracyNull) / (1 - AccuracyNull))",
        )
    if measure is whole_table.balanced_accuracy:
        yield Definition(
            "mean_per_class_error",
            "it is 1 − the mean recall, as H2O's mean_per_class_error is",
            lambda variant: float(1 - variant.figures(measure)[0]),
            python="1 - metrics.balanced_accuracy_score" + PAIR,
            holds=lambda variant: variant.has_every_class,
        )
        yield Definition(
            "adjusted_for_chance",
            "it is adjusted so that chance scores 0",
            _adjusted_balanced_accuracy,
            python="metrics.balanced_accuracy_score({truth}, {predicted}, adjusted=True{w})",
            holds=lambda variant: int(np.count_nonzero(counts(variant).positives)) > 1,
        )


def _without_strangers(variant: Variant) -> Confusion:
    table = variant.summaries[confusion_table]
    kept = table.counts.positives[table.predicted] > 0
    return Confusion(table.classes, table.truth, table.predicted, table.weight * kept)


@np.errstate(all="ignore")  # the calls divide by zero too
def _beyond(chance: float | Floats, figure: Floats) -> float:
    return float((figure - chance) / (1 - chance))


def _kappa_against_commonest(variant: Variant) -> float:
    table = variant.summaries[confusion_table]
    return _beyond(whole_table.no_information_rate(table), whole_table.accuracy(table))


def _adjusted_balanced_accuracy(variant: Variant) -> float:
    chance = 1 / int(np.count_nonzero(counts(variant).positives))
    return _beyond(chance, whole_table.balanced_accuracy(variant.summaries[confusion_table]))


class MulticlassConventions(ClassConventions):
    of_task = Multiclass
    vectors = (*ClassConventions.vectors, "probabilities")
    calls: ClassVar = ClassConventions.calls | {
        "auc_hand_till": Code("yardstick::roc_auc_vec({truth}, {probabilities})"),
        "log_loss": Code("yardstick::mn_log_loss_vec({truth}, {probabilities}{w})"),
    }
    namesakes: ClassVar = ClassConventions.namesakes | {
        "auc": {
            "auc_hand_till": "it is Hand and Till's mean over pairs of classes, as in pROC and "
            "yardstick"
        }
    }
    named_namesakes: ClassVar = ClassConventions.named_namesakes | {
        "auc_hand_till": {"auc": "it is the mean of each class against the rest"},
        "kappa": {
            "kappa_linear": "kappa is weighted by the distance between the classes",
            "kappa_quadratic": "kappa is weighted by the squared distance between the classes",
        },
    }

    def arguments(self, measure: Measure) -> list[str]:
        output = "predicted" if of_classes(measure) else "probabilities"
        return [f"{output}={{{output}}}", "levels={levels}"]

    def library_calls(self, measure: Measure, which: ClassOrAverage | None) -> Code:
        if measure.name in _AREAS and which is not None and which.average:
            estimator = ESTIMATORS[which.average]
            arguments = f'{{truth}}, {{probabilities}}, estimator = "{estimator}"{{w}}'
            return Code(f"yardstick::{_AREAS[measure.name]}_vec({arguments})")
        return super().library_calls(measure, which)

    def declared_call_is_ours(self, measure: Measure) -> bool:
        return measure.name != "balanced_accuracy" and super().declared_call_is_ours(measure)

    def definitions(self, measure: Measure) -> Iterator[Definition]:
        yield from super().definitions(measure)
        name = measure.name
        if name in IN_SCIKIT_LEARN:
            yield from _of_empty_cells(measure)
        if name == "f1":
            yield from self._of_carets_column("F1", *NO_HIT, caret_f1)
        if name == "balanced_accuracy":
            words = "it is the mean of (sensitivity + specificity) / 2, as in caret and yardstick"
            yield from self._of_carets_column(
                "Balanced Accuracy", "balanced_by_class", words, _balanced_by_class
            )
        if name == "brier":
            # Its case weights do not give a weighted mean.
            call = "yardstick::brier_class_vec({truth}, {probabilities})"
            yield self.own(measure).then(
                "brier_halved", "it is halved, as in yardstick", lambda x: x / 2, call
            )
            classes = len(self.task.levels)
            yield self.own(measure).then(
                "brier_root",
                "it is the root of its mean over the classes, as Weka's root mean squared error is",
                lambda x: math.sqrt(x / classes),
                f"sqrt(2 * {call} / {classes})",
            )
        if name in (*_AREAS, "pr_auc"):
            words = "classes are averaged by their size (weighted average)"
            yield self.own(measure, ClassOrAverage(average="weighted"), "weighted_average", words)
        if name in ("average_precision", "pr_auc"):
            yield from _pr_areas()

    def _of_carets_column(
        self, column: str, code: str, words: str, each: Callable[[Variant], Floats]
    ) -> Iterator[Definition]:
        call = f'{CARET}$byClass[%s, "{column}"]'
        yield Definition(
            code, words, lambda variant: float(each(variant).mean()), f"mean({call % ''})"
        )
        for k in range(len(self.task.levels) * self.named):
            one = partial(lambda k, variant: float(each(variant)[k]), k)
            yield Definition(
                code, words.replace("the mean of ", ""), one, call % "{column}", label=k
            )


def _balanced_by_class(variant: Variant) -> Floats:
    return (youden(counts(variant)) + 1) / 2


def _of_empty_cells(measure: Measure) -> Iterator[Definition]:
    """What programs make of 0/0."""
    yield Definition(
        "undefined_is_0",
        "the macro average counts an undefined class as 0, as in scikit-learn",
        partial(zero_filled_mean, measure),
        python=sklearn_call(measure.name, "average='macro'"),
    )
    yield Definition(
        "absent_class_is_0",
        "a declared class that is absent counts as 0 in the macro average",
        lambda variant: float(np.nan_to_num(measure(counts(variant))).mean()),
        python=sklearn_call(measure.name, "labels={levels}, average='macro'"),
        holds=lambda variant: not variant.has_every_class,
    )
    yield Definition(
        "undefined_left_out",
        "the macro average leaves out undefined classes, as in yardstick",
        partial(_mean_without_undefined, measure),
        yardstick_call(measure.name, "macro"),
    )


def _mean_without_undefined(measure: Measure, variant: Variant) -> float:
    c = counts(variant)
    each = measure(c)
    if measure is per_class.f1:
        each = np.where(c.positives * c.called_positive > 0, each, np.nan)
    return mean_of_defined(each)


def _pr_areas() -> Iterator[Definition]:
    call = "yardstick::pr_auc_vec({truth}, {probabilities}{w})"
    yield area_definition(*STRAIGHT, partial(_mean_area, from_full_precision), call)
    call = (
        "mean(sapply(levels(truth), function(class) "
        "MLmetrics::PRAUC({probabilities}[, class], as.numeric({truth} == class))))"
    )
    yield area_definition(*LEFT_OUT, partial(_mean_area, trapezoid_pr_area), call)


def _mean_area(area: Callable[[Ranking], float | Floats], variant: Variant) -> float:
    return float(np.mean([float(area(scores)) for scores in variant.summaries[rankings]]))
