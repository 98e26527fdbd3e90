"""Other programs' conventions for two classes and a score."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from rbridge_metrics._compare.areas import (
    BREAK_EVEN_POINT,
    CARET_PR_AREA,
    ROCR_PR_AREA,
    YARDSTICK_PR_AREA,
    roc_areas,
    rocr_call,
)
from rbridge_metrics._compare.calibration import (
    binned_definitions,
    calibration_definitions,
    definitions_on_bands,
)
from rbridge_metrics._compare.classes import (
    CARET,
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
)
from rbridge_metrics._compare.convention import ANOTHER_MEASURE, Change, Definition
from rbridge_metrics._compare.variant import Code, Variant, has_every_class, label_literal
from rbridge_metrics._core import digits
from rbridge_metrics._core.measure import ClosedForm, Measure
from rbridge_metrics._core.paired_tests import mcnemar_p_value
from rbridge_metrics._phrases import quoted
from rbridge_metrics._tasks.binary.at_threshold import youden
from rbridge_metrics._tasks.binary.outputs import SCORES, BinaryPredictions, score_of
from rbridge_metrics._tasks.binary.summaries import ranking
from rbridge_metrics._tasks.binary.task import Binary
from rbridge_metrics._tasks.binary.thresholds import DEFAULT_THRESHOLD
from rbridge_metrics._tasks.classes import per_class

_OTHER_CLASS = "other_class_positive"
_FLIPPED = "score_flipped"
_FLIPPED_WORDS = "the score's direction is flipped"
_COMPARISONS = {"<": np.less, ">": np.greater, ">=": np.greater_equal}
# The measures by which programs choose a threshold, with the words for it.
_BEST_CUTS = {
    youden: "the score is cut at Youden's best threshold, {threshold}",
    per_class.f1: "the score is cut at the threshold with the highest F1, {threshold}, as in H2O",
}
_BY_CLASS = "caret::confusionMatrix({predicted}, {truth}, positive = {positive})$byClass"
_AT_PREVALENCE = (
    "caret::confusionMatrix({predicted}, {truth}, positive = {positive}, "
    "prevalence = {prevalence})$byClass"
)


class BinaryConventions(ClassConventions):
    """The conventions for two classes, most of which are about the event and the threshold."""

    of_task = Binary
    vectors = (*ClassConventions.vectors, "score")
    calls: ClassVar = ClassConventions.calls | {
        "auc": Code(python="metrics.roc_auc_score({event}, {score}{w})"),
        "average_precision": Code(
            "yardstick::average_precision_vec({truth}, {score}, event_level = {level}{w})",
            "metrics.average_precision_score({event}, {score}{w})",
        ),
        "brier": Code(python="metrics.brier_score_loss({event}, {score}{w})"),
        "log_loss": Code(
            "yardstick::mn_log_loss_vec({truth}, {score}, event_level = {level}{w})",
            "metrics.log_loss({event}, {score}, labels=[False, True]{w})",
        ),
    }
    r_calls: ClassVar = {
        **ClassConventions.r_calls,
        **{name: f'{_BY_CLASS}[["{column}"]]' for name, column in IN_CARET.items()},
        "balanced_accuracy": f'mean({CARET}$byClass[["Balanced Accuracy"]])',
        "youden": f'sum({_BY_CLASS}[c("Sensitivity", "Specificity")]) - 1',
        "ppv_at_prevalence": f'{_AT_PREVALENCE}[["Pos Pred Value"]]',
        "npv_at_prevalence": f'{_AT_PREVALENCE}[["Neg Pred Value"]]',
        "auc": rocr_call('"auc"'),
        "gini": "2 * " + rocr_call('"auc"') + " - 1",
        "brier": rocr_call('"rmse"') + "^2",
        "oe_ratio": "sum(as.numeric({event})) / sum({score})",
    }
    namesakes: ClassVar = ClassConventions.namesakes | {
        "precision": {"ppv_at_prevalence": "it is caret's Pos Pred Value at the stated prevalence"},
        "npv": {"npv_at_prevalence": "it is caret's Neg Pred Value at the stated prevalence"},
    }

    @classmethod
    def as_given(cls, variant: Variant) -> Variant:
        return with_sign_of_score(variant)

    @property
    def model(self) -> BinaryPredictions:
        return BinaryPredictions.of(self.variant.model)

    def arguments(self, measure: Measure) -> list[str]:
        output = "predicted" if is_of_classes(measure) else "score"
        return [f"{output}={{{output}}}", "levels={levels}", "positive={positive}"]

    def interval_call(self, measure: Measure, form: ClosedForm, level: float) -> str:
        if form.method != "DeLong":
            return super().interval_call(measure, form, level)
        of_auc = delong_call("{event}", "{score}", level)
        return {"auc": of_auc, "gini": f"2 * {of_auc} - 1"}.get(measure.name, "")

    def changes_of_scores(self) -> Iterator[Change]:
        if self.model.score is not None and self.model.predicted is not None:
            yield from self._other_cuts()
            yield Change(
                codes=("classes_as_scores",),
                words="predicted classes are passed in place of scores",
                alters="scores",
                apply=_classes_as_scores,
                affects=_is_of_scores,
            )
        yield from self._other_events()

    def _other_events(self) -> Iterator[Change]:
        """Yield the ways to take the other class as positive, to flip the score, or both."""
        other = 1 - (self.task.positive or 0)
        habit = "last level, as in ROCR" if other else "first level, as in caret and yardstick"
        words = f"the other class, {quoted(self.task.levels[other])}, is positive (the {habit})"
        yield Change(
            codes=(_OTHER_CLASS,),
            words=words,
            alters="event",
            apply=_other_event,
            affects=lambda measure: measure.family == "per class",
        )
        if self.model.score is None:
            return
        yield Change(
            codes=(_FLIPPED,),
            words=_FLIPPED_WORDS,
            alters="event",
            apply=_flipped,
            affects=_is_of_scores,
        )
        yield Change(
            codes=(_OTHER_CLASS, _FLIPPED),
            words=f"{words}, with the score left as it is",
            alters="event",
            apply=_other_event,
            affects=_is_of_scores,
        )

        def is_worth_turning_over(measure: Measure) -> bool:
            # Turning both the event and the score over leaves every loss as it was.
            return measure.summary.need is SCORES or (self.is_named and _is_of_scores(measure))

        yield Change(
            codes=(_OTHER_CLASS,),
            words=f"{words}, with its own score",
            alters="event",
            apply=lambda variant: _flipped(_other_event(variant)),
            affects=is_worth_turning_over,
        )

    def _other_cuts(self) -> Iterator[Change]:
        """Yield the other ways to make classes from the score."""
        model = self.model
        threshold = model.threshold
        was_cut = model.classes_from == "threshold"
        if threshold is not None and model.classes_from != "predicted":
            yield _cut(_FLIPPED, _FLIPPED_WORDS, "<", threshold)
        if threshold is not None and was_cut:
            words = f"a score of exactly {digits.exact(model.as_given(threshold))} is negative"
            yield _cut("threshold_is_negative", words, ">", threshold)
        if model.is_probability and not (was_cut and threshold == DEFAULT_THRESHOLD):
            words = f"the score is cut at {DEFAULT_THRESHOLD}"
            yield _cut("cut_at_half", words, ">=", DEFAULT_THRESHOLD)
        if self.is_named and self.variant.has_every_class:
            ranked = self.variant.summaries[ranking]
            for merit, template in _BEST_CUTS.items():
                step = int(np.argmax(merit(ranked.counts())))
                best = float(ranked.scores[step : step + 2].mean())  # between two, as in pROC
                words = template.format(threshold=digits.figure(model.as_given(best)))
                yield _cut(f"cut_at_best_{merit.name}", words, ">=", best)

    def definitions(self, measure: Measure) -> Iterator[Definition]:
        yield from super().definitions(measure)
        yield from calibration_definitions(measure)
        name = measure.name
        if self.is_named and (_is_of_scores(measure) or name == "psi"):
            for unbinned in (self.own(measure), *definitions_on_bands(measure)):
                yield from binned_definitions(unbinned, measure)
        if name in IN_SCIKIT_LEARN:
            yield from self._with_zero_denominator(measure)
        if name == "auc":
            yield from roc_areas(self.is_named)
        if name in ("average_precision", "pr_auc"):
            yield from (ROCR_PR_AREA, YARDSTICK_PR_AREA, CARET_PR_AREA)
        if name == "brier":
            yield from _other_brier_scores(self.own(measure))
        if name == "youden":
            ours = self.own(measure)
            yield ours.then(
                "youden_plus_one",
                "it is sensitivity + specificity, as in pROC's coords",
                lambda index: index + 1,
                python=ours.by_evaluate + " + 1",
            )
        if name == "accuracy_p_value":
            yield Definition(
                "mcnemar",
                "it is McNemar's p-value, which caret prints below it",
                _mcnemar,
                r=CARET + '$overall[["McnemarPValue"]]',
                aspect=ANOTHER_MEASURE,
            )
        if name == "precision" and self.is_named:
            yield BREAK_EVEN_POINT

    def _with_zero_denominator(self, measure: Measure) -> Iterator[Definition]:
        """Yield what programs make of 0/0."""
        if measure is per_class.f1:
            yield Definition(
                NO_HIT_CODE,
                NO_HIT_WORDS,
                lambda variant: float(caret_f1(variant)[variant.task.positive]),
                r='caret::confusionMatrix({predicted}, {truth}, {positive})$byClass[["F1"]]',
            )
        ours = self.own(measure)
        fillers = {0: "0/0 counts as 0, as in scikit-learn", 1: "0/0 counts as 100%"}
        for filler, words in fillers.items():
            yield ours.then(
                f"undefined_is_{filler}",
                words,
                partial(np.nan_to_num, nan=filler),
                python=sklearn_call(
                    measure.name, f"pos_label={{positive}}, zero_division={filler}"
                ),
            )


def with_sign_of_score(variant: Variant) -> Variant:
    """Return the rows with `-score` as the code of a score that falls with the event."""
    if not BinaryPredictions.of(variant.model).low_is_positive:
        return variant
    return variant.with_model(variant.model, score=variant.variables["score"].inside("-{}"))


def _is_of_scores(measure: Measure) -> bool:
    return measure.family in ("ranking", "probability")


def _other_brier_scores(ours: Definition) -> Iterator[Definition]:
    yield ours.then(
        "brier_of_both_classes",
        "it is summed over both classes",
        lambda brier: 2 * brier,
        r="2 * mean(({score} - ({event}))^2)",
        python="2 * " + ours.python,
    )
    words = "the root is taken, as in ROCR's and Weka's RMSE"
    root = ours.then("brier_root", words, math.sqrt, r=rocr_call('"rmse"'))
    yield replace(root, holds=has_every_class)


def _mcnemar(variant: Variant) -> float:
    """Return the p-value of McNemar's test that both kinds of error are equally common."""
    first, second = counts_of(variant).fp.tolist()
    return mcnemar_p_value(first, second) if first + second else math.nan


def _other_event(variant: Variant) -> Variant:
    """Return the rows with the other class as the positive one, and the score as it was."""
    task: Any = variant.task
    return variant.with_sample(task=replace(task, positive=1 - task.positive))


def _flipped(variant: Variant) -> Variant:
    """Return the rows with 1 − the probability, or minus any other score."""
    model = BinaryPredictions.of(variant.model)
    score, code = score_of(variant.rows), variant.variables["score"]
    if model.is_probability:
        return variant.with_model(replace(model, score=1 - score), score=code.inside("(1 - {})"))
    return variant.with_model(replace(model, score=-score), score=code.inside("-{}"))


def _classes_as_scores(variant: Variant) -> Variant:
    """Return the rows with a score of 1 where the event is predicted, and otherwise 0."""
    score = np.asarray(variant.rows.predicted == variant.task.positive, dtype=np.float64)
    code = Code(
        r=variant.spell("as.numeric({predicted} == {positive})", "r"),
        python=variant.spell("({predicted} == {positive}).astype(float)", "python"),
    )
    model = replace(BinaryPredictions.of(variant.model), score=score, is_probability=True)
    return variant.with_model(model, score=code)


def _cut(code: str, words: str, sign: str, threshold: float) -> Change:
    """Return the change that calls a row positive if `score sign threshold`."""

    def apply(variant: Variant) -> Variant:
        positive = variant.task.positive or 0
        is_called = _COMPARISONS[sign](score_of(variant.rows), threshold)
        predicted = np.where(is_called, positive, 1 - positive).astype(np.int8)

        yes = label_literal(variant.task.levels[positive])
        no = label_literal(variant.task.levels[1 - positive])
        test = variant.variables["score"].inside(f"{{}} {sign} {threshold!r}")
        spelled = Code(
            r=f"factor(ifelse({test.r}, {yes.r}, {no.r}), levels(truth))",
            python=f"np.where({test.python}, {yes.python}, {no.python})",
        )
        return variant.with_model(replace(variant.model, predicted=predicted), predicted=spelled)

    return Change(codes=(code,), words=words, alters="classes", apply=apply, affects=is_of_classes)
