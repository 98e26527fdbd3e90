"""Other programs' conventions for predicted classes, which both classification tasks share."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import Any, ClassVar, NamedTuple

import numpy as np

from rbridge_metrics._compare.convention import (
    ANOTHER_MEASURE,
    EXCHANGED,
    PAIR,
    Change,
    Conventions,
    Definition,
)
from rbridge_metrics._compare.variant import Code, Variant, has_every_class
from rbridge_metrics._core.arrays import Bounds, Floats, ratio
from rbridge_metrics._core.closed_forms import normal_interval
from rbridge_metrics._core.counts import Confusion, Counts
from rbridge_metrics._core.estimates import ClassOrAverage
from rbridge_metrics._core.measure import ClosedForm, Measure
from rbridge_metrics._tasks.binary.outputs import has_score, score_of
from rbridge_metrics._tasks.classes import per_class, whole_table
from rbridge_metrics._tasks.classes.outputs import CLASSES, probabilities_of
from rbridge_metrics._tasks.classes.summaries import confusion_table

CARET = "caret::confusionMatrix({predicted}, {truth})"
NO_HIT_CODE = "f1_undefined_without_hits"
NO_HIT_WORDS = "F1 is NA for a class without a true positive, as in caret"
AVERAGE_WORDS = {
    "macro": "it is the mean over both classes (macro average)",
    "weighted": "classes are averaged by their size (weighted average)",
    "micro": "the counts of all classes are pooled (micro average)",
}

# Other programs' names for our averages and for our measures of each class.
ESTIMATORS = {"macro": "macro", "weighted": "macro_weighted", "micro": "micro"}  # yardstick's
IN_SCIKIT_LEARN = {"sensitivity": "recall", "precision": "precision", "f1": "f1"}
_IN_YARDSTICK = {
    "sensitivity": "sens",
    "specificity": "spec",
    "precision": "precision",
    "npv": "npv",
    "f1": "f_meas",
}
IN_CARET = {
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "precision": "Precision",
    "npv": "Neg Pred Value",
    "f1": "F1",
    "prevalence": "Prevalence",
}
_CLIP = 1e-15  # how near to 0 caret and MLmetrics let a probability come


class _Proportion(NamedTuple):
    """A proportion for which papers give a binomial interval."""

    trials: Callable[[Any], Floats]  # from its summary, the weight of the rows that it is about
    hits_in_r: str  # TRUE or FALSE for each of those rows


_PROPORTIONS = {
    "accuracy": _Proportion(lambda table: table.weight.sum(), "{truth} == {predicted}"),
    "sensitivity": _Proportion(attrgetter("positives"), "{predicted}[{event}] == {positive}"),
    "specificity": _Proportion(
        attrgetter("negatives"), "{predicted}[{truth} != {positive}] != {positive}"
    ),
    "precision": _Proportion(
        attrgetter("called_positive"), "{truth}[{predicted} == {positive}] == {positive}"
    ),
    "npv": _Proportion(
        attrgetter("called_negative"), "{truth}[{predicted} != {positive}] != {positive}"
    ),
}
_R_INTERVALS = {
    "exact binomial": "binom.test(sum(x), length(x), conf.level = {level})$conf.int",
    "Wilson": "prop.test(sum(x), length(x), conf.level = {level}, correct = FALSE)$conf.int",
    "Wald": "mean(x) + c(-1, 1) * qnorm((1 + {level}) / 2) * sqrt(mean(x) * mean(!x) / length(x))",
}


def is_of_classes(measure: Measure) -> bool:
    """Return whether a measure is made from predicted classes, and not from scores."""
    return measure.summary.need is CLASSES


def counts_of(variant: Variant) -> Counts:
    """Return each class's counts against the rest."""
    return variant.summaries[confusion_table].counts


def yardstick_call(name: str, estimator: str) -> str:
    """Return the template of yardstick's call for an average over classes."""
    arguments = f'{{truth}}, {{predicted}}, estimator = "{estimator}"{{w}}'
    return f"yardstick::{_IN_YARDSTICK[name]}_vec({arguments})"


def sklearn_call(name: str, options: str) -> str:
    """Return the template of scikit-learn's call for a measure of each class, if it has one."""
    if name not in IN_SCIKIT_LEARN:
        return ""
    return f"metrics.{IN_SCIKIT_LEARN[name]}_score({{truth}}, {{predicted}}, {options}{{w}})"


def delong_call(event: str, score: str, level: float) -> str:
    """Return the template of pROC's call for both ends of DeLong's interval."""
    curve = f'pROC::roc(as.numeric({event}), {score}, levels = 0:1, direction = "<")'
    return f"pROC::ci.auc({curve}, conf.level = {level})[c(1, 3)]"


class ClassConventions(Conventions):
    """The conventions for any number of classes."""

    calls: ClassVar = {
        "accuracy": Code(python="metrics.accuracy_score" + PAIR),
        "kappa": Code(python="metrics.cohen_kappa_score" + PAIR),
        "mcc": Code("yardstick::mcc_vec" + PAIR, "metrics.matthews_corrcoef" + PAIR),
        "balanced_accuracy": Code(python="metrics.balanced_accuracy_score" + PAIR),
    }
    r_calls: ClassVar = {
        "accuracy": CARET + '$overall[["Accuracy"]]',
        "error_rate": "1 - " + CARET + '$overall[["Accuracy"]]',
        "kappa": CARET + '$overall[["Kappa"]]',
        "no_information_rate": CARET + '$overall[["AccuracyNull"]]',
        "accuracy_p_value": CARET + '$overall[["AccuracyPValue"]]',
    }
    namesakes: ClassVar = {
        "pr_auc": {"average_precision": "the PR area is average precision, summed in steps"}
    }
    named_namesakes: ClassVar = {
        "average_precision": {"pr_auc": "the PR area is interpolated as Davis and Goadrich do"}
    }
    mistaken_for: ClassVar = {"specificity": {"npv": "the NPV is called specificity"}}

    def changes(self) -> Iterator[Change]:
        yield from super().changes()
        yield from self.changes_of_scores()
        if self.variant.model.predicted is not None:
            yield replace(EXCHANGED, affects=is_of_classes)

    def changes_of_scores(self) -> Iterator[Change]:
        """Yield the changes to a score and to the classes that are cut from it."""
        yield from ()

    def library_calls(self, measure: Measure, which: ClassOrAverage | None) -> Code:
        name = measure.name
        if name not in _IN_YARDSTICK:
            return super().library_calls(measure, which)
        if which is None:
            return Code(python=sklearn_call(name, "pos_label={positive}"))
        if which.average is None:
            return Code(python=sklearn_call(name, "labels=[{positive}], average='macro'"))
        return Code(
            r=yardstick_call(name, ESTIMATORS[which.average]),
            python=sklearn_call(name, f"average={which.average!r}"),
        )

    def libraries_agree(self, measure: Measure, variant: Variant) -> bool:
        if is_of_classes(measure) and measure not in (whole_table.accuracy, whole_table.kappa):
            return bool(counts_of(variant).tp.all())
        return super().libraries_agree(measure, variant)

    def definitions(self, measure: Measure) -> Iterator[Definition]:
        yield from super().definitions(measure)
        if measure.name in _IN_YARDSTICK:
            yield from self._averages(measure)
        if measure is per_class.f1:
            yield from self._other_f1s()
        if measure.name == "log_loss":
            yield from self._other_log_losses(measure)
        yield from _of_whole_tables(measure)

    def _averages(self, measure: Measure) -> Iterator[Definition]:
        """Yield the averages over classes that are not our main figure."""
        for average, words in AVERAGE_WORDS.items():
            if average == "macro" and self.task.positive is None:
                continue
            is_weighted_recall = average == "weighted" and measure.name == "sensitivity"
            equals_accuracy = average == "micro" or is_weighted_recall
            if self.is_named or not equals_accuracy:
                which = ClassOrAverage(average=average)
                yield self.own(measure, which, f"{average}_average", words)

    def _other_f1s(self) -> Iterator[Definition]:
        yield Definition(
            "f1_of_means",
            "it is the harmonic mean of macro precision and macro recall",
            _f1_of_means,
            python="statistics.harmonic_mean(metrics.precision_recall_fscore_support("
            "{truth}, {predicted}, average='macro'{w})[:2])",
        )
        if self.is_named:
            yield Definition(
                "f1_of_label_sets",
                "it compares the two sets of labels and not the rows, as Metrics::f1 does",
                _f1_of_label_sets,
                python="2 * len(set({truth}) & set({predicted})) "
                "/ (len(set({truth})) + len(set({predicted})))",
                aspect=ANOTHER_MEASURE,
            )

    def _other_log_losses(self, measure: Measure) -> Iterator[Definition]:
        yield self.own(measure).then(
            "log_loss_in_bits",
            "it is in bits",
            lambda nats: nats / math.log(2),
            r=self.calls["log_loss"].r + " / log(2)",
        )
        of_truth = "{probabilities}[cbind(seq_along({truth}), {truth})]"
        if has_score(self.variant.model):
            of_truth = "abs({score} - ({truth} != {positive}))"
            yield Definition(
                "score_clipped",
                "the score is clipped at 1e-15 from 0 and 1, as in MLmetrics",
                _log_loss_of_clipped_score,
                r="MLmetrics::LogLoss({score}, as.numeric({event}))",
            )
        yield Definition(
            "probability_clipped",
            "the true class's probability is clipped at 1e-15, as in caret",
            _log_loss_of_clipped_probability,
            r=f"-mean(log(pmax({of_truth}, 1e-15)))",
        )

    def interval_forms(self, measure: Measure) -> list[ClosedForm]:
        forms = super().interval_forms(measure)
        if measure.name not in _PROPORTIONS:
            return forms
        return [*forms, ClosedForm("Wald", partial(_wald, measure), "")]

    def interval_call(self, measure: Measure, form: ClosedForm, level: float) -> str:
        if measure.name not in _PROPORTIONS:
            return ""
        interval = _R_INTERVALS[form.method].format(level=level)
        return f"with(list(x = {_PROPORTIONS[measure.name].hits_in_r}), {interval})"


def _wald(measure: Measure, summary: Any, level: float) -> Bounds:
    """Return p ± z √(p (1 − p) / n), which we never give but many papers do."""
    share = measure(summary)
    trials = _PROPORTIONS[measure.name].trials(summary)
    return normal_interval(share, np.sqrt(ratio(share * (1 - share), trials)), level)


def _log_loss_of_clipped_score(variant: Variant) -> float:
    score = np.clip(score_of(variant.rows), _CLIP, 1 - _CLIP)
    return _log_loss(variant, _chance_of_truth(variant, score))


def _log_loss_of_clipped_probability(variant: Variant) -> float:
    truth = variant.sample.truth
    if has_score(variant.model):
        of_truth = _chance_of_truth(variant, np.clip(score_of(variant.rows), 0.0, 1.0))
    else:
        of_truth = probabilities_of(variant.rows)[np.arange(len(truth)), truth]
    return _log_loss(variant, np.maximum(of_truth, _CLIP))


def _chance_of_truth(variant: Variant, score: Floats) -> Floats:
    """Return the score for an event, and 1 − the score for any other row."""
    return np.asarray(np.abs(score - (variant.sample.truth != variant.task.positive)))


def _log_loss(variant: Variant, chance_of_truth: Floats) -> float:
    return float(-np.average(np.log(chance_of_truth), weights=variant.sample.counts))


def _f1_of_means(variant: Variant) -> float:
    precision = zero_filled_mean(per_class.precision, variant)
    recall = zero_filled_mean(per_class.sensitivity, variant)
    return float(np.nan_to_num(ratio(2 * precision * recall, precision + recall)))


def _f1_of_label_sets(variant: Variant) -> float:
    counts = counts_of(variant)
    observed, called = counts.positives > 0, counts.called_positive > 0
    return float(2 * (observed & called).sum() / (observed.sum() + called.sum()))


def zero_filled_mean(measure: Measure, variant: Variant) -> float:
    """Return scikit-learn's macro average: over the classes that occur, with 0 for 0/0."""
    counts = counts_of(variant)
    occurs = counts.positives + counts.called_positive > 0
    return float(np.nan_to_num(measure(counts))[occurs].mean())


def caret_f1(variant: Variant) -> Floats:
    """Return each class's F1, which caret leaves undefined without a true positive."""
    counts = counts_of(variant)
    return np.where(counts.tp > 0, per_class.f1(counts), np.nan)


def _of_whole_tables(measure: Measure) -> Iterator[Definition]:
    """Yield other definitions of accuracy, kappa and balanced accuracy."""
    if measure in (whole_table.accuracy, whole_table.kappa):
        yield Definition(
            "unobserved_classes_dropped",
            "rows predicted as a class that is never observed are dropped silently, as in caret",
            lambda variant: float(measure(_without_unobserved_classes(variant))),
            r=f'caret::postResample({{predicted}}, droplevels({{truth}}))[["{measure.title}"]]',
        )
    if measure is whole_table.kappa:
        yield Definition(
            "kappa_against_commonest",
            "chance is the no-information rate, not the product of the margins",
            _kappa_against_commonest,
            r=f"with(as.list({CARET}$overall), (Accuracy - AccuracyNull) / (1 - AccuracyNull))",
        )
    if measure is whole_table.balanced_accuracy:
        yield Definition(
            "mean_per_class_error",
            "it is 1 − the mean recall, as H2O's mean_per_class_error is",
            lambda variant: float(1 - variant.figures(measure)[0]),
            python="1 - metrics.balanced_accuracy_score" + PAIR,
            holds=has_every_class,
        )
        yield Definition(
            "adjusted_for_chance",
            "it is adjusted so that chance scores 0",
            _adjusted_balanced_accuracy,
            python="metrics.balanced_accuracy_score({truth}, {predicted}, adjusted=True{w})",
            holds=lambda variant: _observed_classes(variant) > 1,
        )


def _without_unobserved_classes(variant: Variant) -> Confusion:
    """Return the table without the rows that are predicted as a class that is never observed."""
    table = variant.summaries[confusion_table]
    is_kept = table.counts.positives[table.predicted] > 0
    return Confusion(table.classes, table.truth, table.predicted, table.weight * is_kept)


def _observed_classes(variant: Variant) -> int:
    return int(np.count_nonzero(counts_of(variant).positives))


@np.errstate(all="ignore")  # the other programs divide by zero too
def _beyond_chance(figure: Floats, chance: float | Floats) -> float:
    return float((figure - chance) / (1 - chance))


def _kappa_against_commonest(variant: Variant) -> float:
    table = variant.summaries[confusion_table]
    return _beyond_chance(whole_table.accuracy(table), whole_table.no_information_rate(table))


def _adjusted_balanced_accuracy(variant: Variant) -> float:
    balanced_accuracy = whole_table.balanced_accuracy(variant.summaries[confusion_table])
    return _beyond_chance(balanced_accuracy, chance=1 / _observed_classes(variant))
