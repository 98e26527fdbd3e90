"""Other programs' ways with predicted classes, however many there are."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from rbridge_metrics._core.arrays import Bounds, Floats, ratio
from rbridge_metrics._core.confusion import Confusion
from rbridge_metrics._core.counts import Counts
from rbridge_metrics._core.figures import Slot
from rbridge_metrics._core.measure import Analytic, Measure
from rbridge_metrics._explain.conventions import EXCHANGED, Conventions
from rbridge_metrics._explain.definition import PAIR, Change, Definition
from rbridge_metrics._explain.seen import Code, SeenRows
from rbridge_metrics._intervals.closed_forms import normal_interval
from rbridge_metrics._tasks.classes import per_class, whole_table
from rbridge_metrics._tasks.classes.summaries import CLASSES, confusion_table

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


def of_classes(measure: Measure) -> bool:
    return measure.summary.need is CLASSES


def counts(seen: SeenRows) -> Counts:
    return seen.summaries[confusion_table].counts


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
        if "predicted" in self.seen.model:
            yield replace(EXCHANGED, moves=of_classes)

    def changes_of_scores(self) -> Iterator[Change]:
        yield from ()

    def library_calls(self, measure: Measure, slot: Slot | None) -> Code:
        name = measure.name
        if name not in _IN_YARDSTICK:
            return super().library_calls(measure, slot)
        if slot is None:
            return Code(python=sklearn_call(name, "pos_label={positive}"))
        if slot.average is None:
            return Code(python=sklearn_call(name, "labels=[{positive}], average='macro'"))
        r = yardstick_call(name, ESTIMATORS[slot.average])
        return Code(r, sklearn_call(name, f"average={slot.average!r}"))

    def declared_call_is_ours(self, measure: Measure) -> bool:
        return measure.name != "pr_auc"

    def libraries_agree(self, measure: Measure, seen: SeenRows) -> bool:
        if of_classes(measure) and measure not in (whole_table.accuracy, whole_table.kappa):
            return bool(counts(seen).tp.all())
        return super().libraries_agree(measure, seen)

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
        if "score" in self.seen.model:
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
                yield self.own(measure, Slot(average=average), f"{average}_average", words)
        if measure is per_class.f1:
            of_means = (
                "statistics.harmonic_mean(metrics.precision_recall_fscore_support("
                "{truth}, {predicted}, average='macro'{w})[:2])"
            )
            words = "it is the harmonic mean of macro precision and macro recall"
            yield Definition("f1_of_means", words, _f1_of_means, python=of_means)

    def interval_forms(self, measure: Measure) -> list[Analytic]:
        forms = super().interval_forms(measure)
        if measure.name not in _TRIALS:
            return forms
        return [*forms, Analytic("Wald", partial(_wald, measure), "")]

    def interval_call(self, measure: Measure, form: Analytic, slot: Slot | None) -> str:
        if measure.name not in _TRIALS:
            return super().interval_call(measure, form, slot)
        return f"with(list(x = {_TRIALS[measure.name][1]}), {_R_INTERVALS[form.method]})"


def _wald(measure: Measure, summary: Any, level: float) -> Bounds:
    share, trials = measure(summary), _TRIALS[measure.name][0](summary)
    return normal_interval(share, np.sqrt(ratio(share * (1 - share), trials)), level)


def _clipped_log_loss(margin: float, seen: SeenRows) -> float:
    """With a margin the score is clipped, and without one the true class's probability."""
    truth = seen.sample.truth
    if "score" in seen.model:
        score = np.clip(seen.model["score"], margin, 1 - margin)
        of_truth = np.abs(score - (truth != seen.task.positive))
    else:
        of_truth = seen.model["probabilities"][np.arange(len(truth)), truth]
    clipped = of_truth if margin else np.maximum(of_truth, 1e-15)
    return float(-np.average(np.log(clipped), weights=seen.sample.counts))


def _f1_of_means(seen: SeenRows) -> float:
    precision, recall = (
        zero_filled_mean(m, seen) for m in (per_class.precision, per_class.sensitivity)
    )
    return float(np.nan_to_num(ratio(2 * precision * recall, precision + recall)))


def zero_filled_mean(measure: Measure, seen: SeenRows) -> float:
    c = counts(seen)
    return float(np.nan_to_num(measure(c))[c.positives + c.called_positive > 0].mean())


def caret_f1(seen: SeenRows) -> Floats:
    return np.where(counts(seen).tp > 0, per_class.f1(counts(seen)), np.nan)


def _of_whole_tables(measure: Measure) -> Iterator[Definition]:
    if measure in (whole_table.accuracy, whole_table.kappa):
        yield Definition(
            "unobserved_classes_dropped",
            "rows predicted as a class that is never observed are dropped silently, as in caret",
            lambda seen: float(measure(_without_strangers(seen))),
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
            "adjusted_for_chance",
            "it is adjusted so that chance scores 0",
            _adjusted_balanced_accuracy,
            python="metrics.balanced_accuracy_score({truth}, {predicted}, adjusted=True{w})",
            holds=lambda seen: int(np.count_nonzero(counts(seen).positives)) > 1,
        )


def _without_strangers(seen: SeenRows) -> Confusion:
    table = seen.summaries[confusion_table]
    kept = table.counts.positives[table.predicted] > 0
    return Confusion(table.classes, table.truth, table.predicted, table.weight * kept)


@np.errstate(all="ignore")  # the calls divide by zero too
def _beyond(chance: float | Floats, figure: Floats) -> float:
    return float((figure - chance) / (1 - chance))


def _kappa_against_commonest(seen: SeenRows) -> float:
    table = seen.summaries[confusion_table]
    return _beyond(whole_table.no_information_rate(table), whole_table.accuracy(table))


def _adjusted_balanced_accuracy(seen: SeenRows) -> float:
    chance = 1 / int(np.count_nonzero(counts(seen).positives))
    return _beyond(chance, whole_table.balanced_accuracy(seen.summaries[confusion_table]))
