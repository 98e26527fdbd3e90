"""Other programs' ways with three or more classes."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import ClassVar

import numpy as np

from rbridge_metrics._core.arrays import Floats, mean_of_defined
from rbridge_metrics._core.figures import Slot
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._core.ranking import Ranking
from rbridge_metrics._explain import areas, classes
from rbridge_metrics._explain.classes import CARET, ClassConventions, counts
from rbridge_metrics._explain.definition import Definition
from rbridge_metrics._explain.seen import Code, SeenRows
from rbridge_metrics._tasks.binary.curves import trapezoid_pr_area
from rbridge_metrics._tasks.binary.table import youden
from rbridge_metrics._tasks.classes import per_class
from rbridge_metrics._tasks.multiclass.summaries import rankings

_AREAS = {"auc": "roc_auc", "average_precision": "average_precision"}  # in yardstick


class MulticlassConventions(ClassConventions):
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
        output = "predicted" if classes.of_classes(measure) else "probabilities"
        return [f"{output}={{{output}}}", "levels={levels}"]

    def library_calls(self, measure: Measure, slot: Slot | None) -> Code:
        if measure.name in _AREAS and slot is not None and slot.average:
            estimator = classes.ESTIMATORS[slot.average]
            arguments = f'{{truth}}, {{probabilities}}, estimator = "{estimator}"{{w}}'
            return Code(f"yardstick::{_AREAS[measure.name]}_vec({arguments})")
        return super().library_calls(measure, slot)

    def declared_call_is_ours(self, measure: Measure) -> bool:
        return measure.name != "balanced_accuracy" and super().declared_call_is_ours(measure)

    def definitions(self, measure: Measure) -> Iterator[Definition]:
        yield from super().definitions(measure)
        name = measure.name
        if name in classes.IN_SCIKIT_LEARN:
            yield from _of_empty_cells(measure)
        if name == "f1":
            yield from self._of_carets_column("F1", *classes.NO_HIT, classes.caret_f1)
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
        if name in (*_AREAS, "pr_auc"):
            words = "classes are averaged by their size (weighted average)"
            yield self.own(measure, Slot(average="weighted"), "weighted_average", words)
        if name in ("average_precision", "pr_auc"):
            yield from _pr_areas()

    def _of_carets_column(
        self, column: str, code: str, words: str, each: Callable[[SeenRows], Floats]
    ) -> Iterator[Definition]:
        call = f'{CARET}$byClass[%s, "{column}"]'
        yield Definition(code, words, lambda seen: float(each(seen).mean()), f"mean({call % ''})")
        for k in range(len(self.task.levels) * self.named):
            one = partial(lambda k, seen: float(each(seen)[k]), k)
            yield Definition(
                code, words.replace("the mean of ", ""), one, call % "{column}", label=k
            )


def _balanced_by_class(seen: SeenRows) -> Floats:
    return (youden(counts(seen)) + 1) / 2


def _of_empty_cells(measure: Measure) -> Iterator[Definition]:
    """What programs make of 0/0."""
    yield Definition(
        "undefined_is_0",
        "the macro average counts an undefined class as 0, as in scikit-learn",
        partial(classes.zero_filled_mean, measure),
        python=classes.sklearn_call(measure.name, "average='macro'"),
    )
    yield Definition(
        "undefined_left_out",
        "the macro average leaves out undefined classes, as in yardstick",
        partial(_mean_without_undefined, measure),
        classes.yardstick_call(measure.name, "macro"),
    )


def _mean_without_undefined(measure: Measure, seen: SeenRows) -> float:
    c = counts(seen)
    each = measure(c)
    if measure is per_class.f1:
        each = np.where(c.positives * c.called_positive > 0, each, np.nan)
    return mean_of_defined(each)


def _pr_areas() -> Iterator[Definition]:
    call = "yardstick::pr_auc_vec({truth}, {probabilities}{w})"
    yield areas.area(*areas.STRAIGHT, partial(_mean_area, areas.from_full_precision), call)
    call = (
        "mean(sapply(levels(truth), function(class) "
        "MLmetrics::PRAUC({probabilities}[, class], as.numeric({truth} == class))))"
    )
    yield areas.area(*areas.LEFT_OUT, partial(_mean_area, trapezoid_pr_area), call)


def _mean_area(area: Callable[[Ranking], float | Floats], seen: SeenRows) -> float:
    return float(np.mean([float(area(scores)) for scores in seen.summaries[rankings]]))


CONVENTIONS = MulticlassConventions
