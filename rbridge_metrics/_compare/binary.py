"""Other programs' ways with two classes and a score."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from rbridge_metrics._compare import classes
from rbridge_metrics._compare.classes import CARET, ClassConventions, of_classes
from rbridge_metrics._compare.convention import (
    ANOTHER_MEASURE,
    Change,
    Code,
    Definition,
    Variant,
    text,
)
from rbridge_metrics._compare.scores import (
    ROCR,
    binned_definitions,
    break_even_point,
    calibration_definitions,
    of_bands,
    precision_recall_areas,
    roc_areas,
)
from rbridge_metrics._core import digits
from rbridge_metrics._core.closed_forms import mcnemar_p_value
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._core.summary import SCORES
from rbridge_metrics._errors import InputError, option, quoted
from rbridge_metrics._intake.dataset import assemble
from rbridge_metrics._intake.gather import Gathered, complete_rows
from rbridge_metrics._spec import Spec
from rbridge_metrics._tasks.binary.at_threshold import ranking, youden
from rbridge_metrics._tasks.binary.ranking import auc
from rbridge_metrics._tasks.binary.task import Binary
from rbridge_metrics._tasks.binary.thresholds import DEFAULT_THRESHOLD, as_given
from rbridge_metrics._tasks.classes import per_class
from rbridge_metrics._tasks.classes.levels import settle_classes, settle_positive
from rbridge_metrics._tasks.multiclass.task import Multiclass
from rbridge_metrics._tasks.registry import task_of

_R_BRIER = "mean(({score} - ({event}))^2)"
_OTHER_CLASS, _FLIPPED = ("other_class_positive",), ("score_flipped",)
_BEST_CUTS: dict[str, Measure] = {
    "Youden's best threshold, %s": youden,
    "the threshold with the highest F1, %s, as in H2O": per_class.f1,
}


class BinaryConventions(ClassConventions):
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
    namesakes: ClassVar = ClassConventions.namesakes | {
        "precision": {"ppv_at_prevalence": "it is caret's Pos Pred Value at the stated prevalence"},
        "npv": {"npv_at_prevalence": "it is caret's Neg Pred Value at the stated prevalence"},
    }

    @classmethod
    def as_given(cls, variant: Variant) -> Variant:
        if not variant.model.low_is_positive:
            return variant
        return variant.with_model(
            variant.model, score=Code(*map("-{}".format, variant.variables["score"]))
        )

    def arguments(self, measure: Measure) -> list[str]:
        output = "predicted" if of_classes(measure) else "score"
        return [f"{output}={{{output}}}", "levels={levels}", "positive={positive}"]

    def declared_call_is_ours(self, measure: Measure) -> bool:
        # ROCR's mxe does not clip a probability of 0.
        return measure.name != "log_loss" and super().declared_call_is_ours(measure)

    def changes_of_scores(self) -> Iterator[Change]:
        model, other = self.variant.model, 1 - (self.task.positive or 0)
        if model.score is not None and model.predicted is not None:
            yield from self._cuts()
            words = "predicted classes are passed in place of scores"
            yield Change(("classes_as_scores",), words, "scores", _classes_as_scores, _of_scores)
        habit = "last level, as in ROCR" if other else "first level, as in caret and yardstick"
        words = f"the other class, {quoted(self.task.levels[other])}, is positive (the {habit})"
        yield Change(_OTHER_CLASS, words, "event", _other_event, lambda m: m.family == "per class")
        if model.score is not None:
            yield Change(
                _FLIPPED, "the score's direction is flipped", "event", _flipped, _of_scores
            )
            as_it_is = f"{words}, with the score left as it is"
            yield Change(_OTHER_CLASS + _FLIPPED, as_it_is, "event", _other_event, _of_scores)
            # Turning both over leaves every loss as it was.
            yield Change(
                _OTHER_CLASS,
                f"{words}, with its own score",
                "event",
                lambda variant: _flipped(_other_event(variant)),
                lambda m: m.summary.need is SCORES or (self.named and _of_scores(m)),
            )

    def _cuts(self) -> Iterator[Change]:
        def cut(code: str, words: str, sign: str, threshold: float) -> Change:
            return Change((code,), words, "classes", partial(_cut, sign, threshold), of_classes)

        model = self.variant.model
        threshold = model.threshold
        was_cut = model.classes_from == "threshold"
        if threshold is not None and model.classes_from != "predicted":
            yield cut(*_FLIPPED, "the score's direction is flipped", "<", threshold)
        if threshold is not None and was_cut:
            yield cut(
                "threshold_is_negative",
                f"a score of exactly {digits.exact(as_given(threshold, model))} is negative",
                ">",
                threshold,
            )
        if model.is_probability and not (was_cut and threshold == DEFAULT_THRESHOLD):
            yield cut(
                "cut_at_half", f"the score is cut at {DEFAULT_THRESHOLD}", ">=", DEFAULT_THRESHOLD
            )
        if self.named and self.variant.has_every_class:
            ranked = self.variant.summaries[ranking]
            for words, merit in _BEST_CUTS.items():
                step = int(np.argmax(merit(ranked.counts())))
                best = float(ranked.scores[step : step + 2].mean())  # between two, as in pROC
                yield cut(
                    f"cut_at_best_{merit.name}",
                    f"the score is cut at {words % digits.figure(as_given(best, model))}",
                    ">=",
                    best,
                )

    def definitions(self, measure: Measure) -> Iterator[Definition]:
        yield from super().definitions(measure)
        yield from calibration_definitions(measure)
        name = measure.name
        if self.named and (_of_scores(measure) or name == "psi"):
            for each in (self.own(measure), *of_bands(measure)):
                yield from binned_definitions(each, measure)
        if name in classes.IN_SCIKIT_LEARN:
            yield from self._of_empty_cells(measure)
        if name == "auc":
            yield from roc_areas(self.named)
        if name in ("average_precision", "pr_auc"):
            yield from precision_recall_areas()
        if name == "brier":
            ours = self.own(measure)
            words = "it is summed over both classes"
            yield ours.then(
                "brier_of_both_classes",
                words,
                lambda x: 2 * x,
                "2 * " + _R_BRIER,
                "2 * " + ours.python,
            )
            root = ours.then(
                "brier_root",
                "the root is taken, as in ROCR's and Weka's RMSE",
                math.sqrt,
                ROCR % '"rmse"',
            )
            yield replace(root, holds=lambda variant: variant.has_every_class)
        if name == "youden":
            words = "it is sensitivity + specificity, as in pROC's coords"
            ours = self.own(measure)
            yield ours.then(
                "youden_plus_one", words, lambda x: x + 1, python=ours.by_evaluate + " + 1"
            )
        if name == "accuracy_p_value":
            words = "it is McNemar's p-value, which caret prints below it"
            call = CARET + '$overall[["McnemarPValue"]]'
            yield Definition("mcnemar", words, _mcnemar, call, aspect=ANOTHER_MEASURE)
        if name == "precision" and self.named:
            yield break_even_point()

    def _of_empty_cells(self, measure: Measure) -> Iterator[Definition]:
        """What programs make of 0/0."""
        ours = self.own(measure)
        if measure is per_class.f1:
            call = 'caret::confusionMatrix({predicted}, {truth}, {positive})$byClass[["F1"]]'
            yield Definition(
                *classes.NO_HIT,
                lambda variant: float(classes.caret_f1(variant)[variant.task.positive]),
                call,
            )
        for filler, words in enumerate(
            ("0/0 counts as 0, as in scikit-learn", "0/0 counts as 100%")
        ):
            options = f"pos_label={{positive}}, zero_division={filler}"
            call = classes.sklearn_call(measure.name, options)
            yield ours.then(
                f"undefined_is_{filler}", words, partial(np.nan_to_num, nan=filler), python=call
            )


def assume_positive(spec: Spec, gathered: Gathered) -> tuple[Spec, str] | None:
    """The search tries both classes; this settles only which one our own figures are for."""
    if not (levels := _unsettled_classes(spec, gathered)):
        return None
    positive, reason = levels[1], "the last level"
    if spec.score is not None:
        samples = assemble(replace(spec, positive=positive), gathered).samples
        found = [auc(each.summaries(name)[ranking]) for each in samples for name in each.models]
        positive = levels[0] if np.nansum(np.subtract(found, 0.5)) < 0 else levels[1]
        reason = f"with which the score {'falls' if spec.low_is_positive else 'rises'}"
    note = (
        f"No positive class was given, so both were tried. Our figures are for "
        f"{quoted(positive)}, {reason}; pass {option('positive')} to change that."
    )
    return replace(spec, positive=positive), note


def _unsettled_classes(spec: Spec, gathered: Gathered) -> tuple[str, ...]:
    """The two classes, if nothing says which of them is positive."""
    if spec.positive is not None:
        return ()
    columns = gathered.columns
    keep, _ = complete_rows(columns, spec.missing)
    if keep is not None:
        columns = columns.map(lambda _, column: column.take(keep))
    if task_of(spec, columns) not in (Binary, Multiclass):
        return ()
    levels = settle_classes(spec, columns).levels
    scores = [model.score for model in columns.models.values() if model.score is not None]
    try:
        settle_positive(None, levels, scores)
    except InputError:
        return levels if len(levels) == 2 else ()
    return ()


def _of_scores(measure: Measure) -> bool:
    return measure.family in ("ranking", "probability")


def _mcnemar(variant: Variant) -> float:
    first, second = classes.counts(variant).fp.tolist()
    return mcnemar_p_value(first, second) if first + second else math.nan


def _other_event(variant: Variant) -> Variant:
    task: Any = variant.task
    return variant.with_sample(task=replace(task, positive=1 - task.positive))


def _flipped(variant: Variant) -> Variant:
    score = variant.rows.score
    turned, form = (1 - score, "(1 - {})") if variant.model.is_probability else (-score, "-{}")
    name = Code(*map(form.format, variant.variables["score"]))
    return variant.with_model(replace(variant.model, score=turned), score=name)


def _classes_as_scores(variant: Variant) -> Variant:
    score = np.asarray(variant.rows.predicted == variant.task.positive, dtype=np.float64)
    name = Code(
        variant.spell("as.numeric({predicted} == {positive})", "r"),
        variant.spell("({predicted} == {positive}).astype(float)", "python"),
    )
    model = replace(variant.model, score=score, is_probability=True)
    return variant.with_model(model, score=name)


def _cut(sign: str, threshold: float, variant: Variant) -> Variant:
    compare = {"<": np.less, ">": np.greater, ">=": np.greater_equal}[sign]
    positive, levels = (variant.task.positive or 0), variant.task.levels
    called = compare(variant.rows.score, threshold)
    yes, no, score = text(levels[positive]), text(levels[1 - positive]), variant.variables["score"]
    name = Code(
        f"factor(ifelse({score.r} {sign} {threshold!r}, {yes.r}, {no.r}), levels(truth))",
        f"np.where({score.python} {sign} {threshold!r}, {yes.python}, {no.python})",
    )
    model = replace(variant.model, predicted=(called == positive).view(np.int8))
    return variant.with_model(model, predicted=name)
