"""Other programs' conventions for three or more classes."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import ClassVar

import numpy as np

from rbridge_metrics._compare.areas import (
    CARET_PR_AREA,
    YARDSTICK_PR_AREA,
    area_from_full_precision,
)
from rbridge_metrics._compare.classes import (
    AVERAGE_WORDS,
    CARET,
    ESTIMATORS,
    IN_CARET,
    IN_SCIKIT_LEARN,
    NO_HIT_CODE,
    NO_HIT_WORDS,
    ClassConventions,
    caret_f1,
    counts_of,
    delong_call,
    is_of_classes,
    sklearn_call,
    yardstick_call,
    zero_filled_mean,
)
from rbridge_metrics._compare.convention import Definition
from rbridge_metrics._compare.variant import Code, Variant
from rbridge_metrics._core.arrays import Floats, mean_of_defined
from rbridge_metrics._core.estimates import ClassOrAverage
from rbridge_metrics._core.measure import ClosedForm, Measure
from rbridge_metrics._core.ranking import Ranking
from rbridge_metrics._tasks.binary.at_threshold import youden
from rbridge_metrics._tasks.binary.precision_recall import trapezoid_pr_area
from rbridge_metrics._tasks.classes import per_class
from rbridge_metrics._tasks.multiclass.measures import rankings
from rbridge_metrics._tasks.multiclass.task import Multiclass

_AREAS_IN_YARDSTICK = {"auc": "roc_auc", "average_precision": "average_precision"}
_IS_CLASS = "{truth} == {positive}"
_ITS_PROBABILITY = "{probabilities}[, {column}]"


class MulticlassConventions(ClassConventions):
    """The conventions for three or more classes, most of which are about averages over them."""

    of_task = Multiclass
    vectors = (*ClassConventions.vectors, "probabilities")
    calls: ClassVar = ClassConventions.calls | {
        "auc_hand_till": Code("yardstick::roc_auc_vec({truth}, {probabilities})"),
        "log_loss": Code("yardstick::mn_log_loss_vec({truth}, {probabilities}{w})"),
    }
    r_calls: ClassVar = {
        **ClassConventions.r_calls,
        **{name: f'{CARET}$byClass[{{column}}, "{column}"]' for name, column in IN_CARET.items()},
        "auc": f"ROCR::performance(ROCR::prediction({_ITS_PROBABILITY}, as.numeric({_IS_CLASS})), "
        '"auc")@y.values[[1]]',
        "auc_hand_till": "pROC::multiclass.roc(droplevels({truth}), {probabilities}, "
        'direction = ">")$auc',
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
        output = "predicted" if is_of_classes(measure) else "probabilities"
        return [f"{output}={{{output}}}", "levels={levels}"]

    def library_calls(self, measure: Measure, which: ClassOrAverage | None) -> Code:
        if measure.name in _AREAS_IN_YARDSTICK and which is not None and which.average:
            estimator = ESTIMATORS[which.average]
            arguments = f'{{truth}}, {{probabilities}}, estimator = "{estimator}"{{w}}'
            return Code(f"yardstick::{_AREAS_IN_YARDSTICK[measure.name]}_vec({arguments})")
        return super().library_calls(measure, which)

    def interval_call(self, measure: Measure, form: ClosedForm, level: float) -> str:
        if measure.name == "auc" and form.method == "DeLong":
            return delong_call(_IS_CLASS, _ITS_PROBABILITY, level)
        return super().interval_call(measure, form, level)

    def definitions(self, measure: Measure) -> Iterator[Definition]:
        yield from super().definitions(measure)
        name = measure.name
        if name in IN_SCIKIT_LEARN:
            yield from _with_undefined_classes(measure)
        if name == "f1":
            yield from self._of_carets_column(
                column="F1",
                code=NO_HIT_CODE,
                of_classes=caret_f1,
                mean_words=NO_HIT_WORDS,
                class_words=NO_HIT_WORDS,
            )
        if name == "balanced_accuracy":
            formula = "(sensitivity + specificity) / 2, as in caret and yardstick"
            yield from self._of_carets_column(
                column="Balanced Accuracy",
                code="balanced_by_class",
                of_classes=_balanced_by_class,
                mean_words=f"it is the mean of {formula}",
                class_words=f"it is {formula}",
            )
        if name == "brier":
            yield from self._other_brier_scores(measure)
        if name in ("auc", "average_precision", "pr_auc"):
            weighted = ClassOrAverage(average="weighted")
            yield self.own(measure, weighted, "weighted_average", AVERAGE_WORDS["weighted"])
        if name in ("average_precision", "pr_auc"):
            yield from _mean_pr_areas()

    def _of_carets_column(
        self,
        *,
        column: str,
        code: str,
        of_classes: Callable[[Variant], Floats],
        mean_words: str,
        class_words: str,
    ) -> Iterator[Definition]:
        """Yield the mean of a column of caret's `byClass`, and if it is named, each
        of its cells.
        """

        def mean(variant: Variant) -> float:
            return float(of_classes(variant).mean())

        def of_class(label: int, variant: Variant) -> float:
            return float(of_classes(variant)[label])

        yield Definition(code, mean_words, mean, r=f'mean({CARET}$byClass[, "{column}"])')
        if self.is_named:
            call = f'{CARET}$byClass[{{column}}, "{column}"]'
            for label in range(len(self.task.levels)):
                yield Definition(code, class_words, partial(of_class, label), r=call, label=label)

    def _other_brier_scores(self, measure: Measure) -> Iterator[Definition]:
        ours = self.own(measure)
        classes = len(self.task.levels)
        # It gets no {w}, since its case weights do not give a weighted mean.
        call = "yardstick::brier_class_vec({truth}, {probabilities})"
        yield ours.then(
            "brier_halved", "it is halved, as in yardstick", lambda brier: brier / 2, r=call
        )
        yield ours.then(
            "brier_root",
            "it is the root of its mean over the classes, as Weka's root mean squared error is",
            lambda brier: math.sqrt(brier / classes),
            r=f"sqrt(2 * {call} / {classes})",
        )


def _balanced_by_class(variant: Variant) -> Floats:
    """Return (sensitivity + specificity) / 2 for each class."""
    return (youden(counts_of(variant)) + 1) / 2


def _with_undefined_classes(measure: Measure) -> Iterator[Definition]:
    """Yield the macro averages that programs give if a class's figure is 0/0."""
    yield Definition(
        "undefined_is_0",
        "the macro average counts an undefined class as 0, as in scikit-learn",
        partial(zero_filled_mean, measure),
        python=sklearn_call(measure.name, "average='macro'"),
    )
    yield Definition(
        "absent_class_is_0",
        "a declared class that is absent counts as 0 in the macro average",
        lambda variant: float(np.nan_to_num(measure(counts_of(variant))).mean()),
        python=sklearn_call(measure.name, "labels={levels}, average='macro'"),
        holds=lambda variant: not variant.has_every_class,
    )
    yield Definition(
        "undefined_left_out",
        "the macro average leaves out undefined classes, as in yardstick",
        partial(_mean_without_undefined, measure),
        r=yardstick_call(measure.name, "macro"),
    )


def _mean_without_undefined(measure: Measure, variant: Variant) -> float:
    """Return yardstick's macro average, whose F1 needs both a precision and a recall."""
    counts = counts_of(variant)
    of_classes = measure(counts)
    if measure is per_class.f1:
        has_both = counts.positives * counts.called_positive > 0
        of_classes = np.where(has_both, of_classes, np.nan)
    return mean_of_defined(of_classes)


def _mean_pr_areas() -> Iterator[Definition]:
    """Yield the means over classes of yardstick's and of caret's precision-recall area."""
    yield replace(
        YARDSTICK_PR_AREA,
        compute=partial(_mean_area, area_from_full_precision),
        r="yardstick::pr_auc_vec({truth}, {probabilities}{w})",
        python="",
    )
    yield replace(
        CARET_PR_AREA,
        compute=partial(_mean_area, trapezoid_pr_area),
        r="mean(sapply(levels(truth), function(class) "
        "MLmetrics::PRAUC({probabilities}[, class], as.numeric({truth} == class))))",
    )


def _mean_area(area: Callable[[Ranking], float | Floats], variant: Variant) -> float:
    return float(np.mean([float(area(ranked)) for ranked in variant.summaries[rankings]]))
