"""Other definitions that go by the names of our measures."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from rbridge_metrics._core.arrays import Floats, mean_of_defined, ratio
from rbridge_metrics._core.confusion import Confusion
from rbridge_metrics._core.figures import Slot
from rbridge_metrics._core.measure import Analytic, Measure
from rbridge_metrics._core.rows import Predictions
from rbridge_metrics._data.task import Task
from rbridge_metrics._explain import areas
from rbridge_metrics._explain.definition import (
    CARET,
    CARET_EVENT,
    CARET_NAMES,
    PAIR,
    ROCR,
    SKLEARN_NAMES,
    Definition,
    own,
    sklearn_call,
    yardstick_call,
)
from rbridge_metrics._explain.view import View
from rbridge_metrics._intervals.closed_forms import mcnemar_p_value
from rbridge_metrics._tasks.binary.table import youden
from rbridge_metrics._tasks.classes import per_class
from rbridge_metrics._tasks.classes import whole_table as classes
from rbridge_metrics._tasks.classes.summaries import confusion_table

# By measure, those of ours that are also reported under its name.
_MISTAKEN_FOR = {
    "r2": {"r2_correlation": "R² is the squared correlation, as in caret and yardstick"},
    "r2_correlation": {"r2": "R² is 1 − SSE/SST, as in scikit-learn"},
    "rmse": {"mse": "the root is not taken"},
    "mse": {"rmse": "the root is taken"},
    "specificity": {"npv": "the NPV is called specificity"},
    "precision": {"ppv_at_prevalence": "it is caret's Pos Pred Value at the stated prevalence"},
    "npv": {"npv_at_prevalence": "it is caret's Neg Pred Value at the stated prevalence"},
    "pr_auc": {"average_precision": "the PR area is average precision, summed in steps"},
    "average_precision": {"pr_auc": "the PR area is interpolated as Davis and Goadrich do"},
}


def definitions(
    measure: Measure, task: Task, model: Predictions, named: bool
) -> Iterator[Definition]:
    """Those that only repeat another measure's figure are left out unless this one was `named`."""
    for name, words in _MISTAKEN_FOR.get(measure.name, {}).items():
        other = task.measures.get(name)
        if other and not other.lacks(model) and (named or measure.name not in ("mse", "rmse")):
            yield own(other, task, words=words)
    if measure.name in CARET_NAMES and measure.averaged:
        yield from _averages(measure, task, named)
        yield from _of_empty_cells(measure, task)
    elif measure.family == "ranking":
        yield from areas.definitions(measure, task)
    elif measure.family == "classes":
        yield from _of_whole_tables(measure, task)
    else:
        yield from _rescaled(measure, task)
    if named:
        yield from _interval_ends(measure, task)
        if measure is per_class.precision and task.positive is not None:
            yield areas.break_even_point()


def _averages(measure: Measure, task: Task, named: bool) -> Iterator[Definition]:
    kinds = {
        "macro": "it is the mean over both classes (macro average)",
        "weighted": "classes are averaged by their size (weighted average)",
        "micro": "the counts of all classes are pooled (micro average)",
    }
    for average, words in kinds.items():
        is_ours = average == "macro" and len(task.levels) > 2
        is_accuracy = average == "micro" or (average, measure.name) == ("weighted", "sensitivity")
        if not is_ours and (named or not is_accuracy):
            yield own(measure, task, Slot(average=average), words)
    if measure is per_class.f1:
        of_means = (
            "statistics.harmonic_mean(metrics.precision_recall_fscore_support("
            "{truth}, {predicted}, average='macro'{w})[:2])"
        )
        words = "it is the harmonic mean of macro precision and macro recall"
        yield Definition(words, _f1_of_means, python=of_means)


def _f1_of_means(view: View) -> float:
    precision, recall = (
        _zero_filled_mean(m, view) for m in (per_class.precision, per_class.sensitivity)
    )
    return float(np.nan_to_num(ratio(2 * precision * recall, precision + recall)))


def _zero_filled_mean(measure: Measure, view: View) -> float:
    occurs = view.classes.positives + view.classes.called_positive > 0
    return float(np.nan_to_num(measure(view.classes))[occurs].mean())


def _mean_without_undefined(measure: Measure, view: View) -> float:
    c = view.classes
    each = measure(c)
    if measure is per_class.f1:
        each = np.where(c.positives * c.called_positive > 0, each, np.nan)
    return mean_of_defined(each)


def _caret_f1(view: View) -> Floats:
    return np.where(view.classes.tp > 0, per_class.f1(view.classes), np.nan)


def _of_empty_cells(measure: Measure, task: Task) -> Iterator[Definition]:
    """What programs make of 0/0."""
    name, no_hit = measure.name, "F1 is NA for a class without a true positive, as in caret"
    if name not in SKLEARN_NAMES:
        return
    if len(task.levels) > 2:
        yield Definition(
            "the macro average counts an undefined class as 0, as in scikit-learn",
            partial(_zero_filled_mean, measure),
            python=sklearn_call(name, "average='macro'"),
        )
        yield Definition(
            "the macro average leaves out undefined classes, as in yardstick",
            partial(_mean_without_undefined, measure),
            yardstick_call(name, "macro"),
        )
        if measure is per_class.f1:
            call = f'mean({CARET}$byClass[, "F1"])'
            yield Definition(no_hit, lambda view: float(_caret_f1(view).mean()), call)
        return
    if measure is per_class.f1:
        call = CARET_EVENT + '$byClass[["F1"]]'
        yield Definition(no_hit, lambda view: float(_caret_f1(view)[view.task.positive]), call)
    for filler, words in enumerate(("0/0 counts as 0, as in scikit-learn", "0/0 counts as 100%")):
        yield Definition(
            words,
            _then(own(measure, task), partial(np.nan_to_num, nan=filler)),
            python=sklearn_call(name, f"pos_label={{positive}}, zero_division={filler}"),
        )


def _then(first: Definition, change: Callable[[float], float]) -> Callable[[View], float]:
    return lambda view: float(change(first.compute(view)))


def _of_whole_tables(measure: Measure, task: Task) -> Iterator[Definition]:
    if measure in (classes.accuracy, classes.kappa):
        yield Definition(
            "rows predicted as a class that is never observed are dropped silently, as in caret",
            lambda view: float(measure(_without_strangers(view))),
            f'caret::postResample({{predicted}}, droplevels({{truth}}))[["{measure.title}"]]',
        )
    if measure is classes.kappa:
        yield Definition(
            "chance is the no-information rate, not the product of the margins",
            _kappa_against_commonest,
            f"with(as.list({CARET}$overall), (Accuracy - AccuracyNull) / (1 - AccuracyNull))",
        )
    if measure is classes.balanced_accuracy:
        if len(task.levels) > 2:
            yield Definition(
                "it is the mean of (sensitivity + specificity) / 2, as in caret and yardstick",
                lambda view: float((youden(view.classes).mean() + 1) / 2),
                f'mean({CARET}$byClass[, "Balanced Accuracy"])',
            )
        yield Definition(
            "it is adjusted so that chance scores 0",
            _adjusted_balanced_accuracy,
            python="metrics.balanced_accuracy_score({truth}, {predicted}, adjusted=True{w})",
            holds=lambda view: int(np.count_nonzero(view.classes.positives)) > 1,
        )
    if measure is classes.accuracy_p_value and task.positive is not None:
        words = "it is McNemar's p-value, which caret prints below it"
        yield Definition(words, _mcnemar, CARET + '$overall[["McnemarPValue"]]')


def _without_strangers(view: View) -> Confusion:
    table = view.summaries[confusion_table]
    kept = view.classes.positives[table.predicted] > 0
    return Confusion(table.classes, table.truth, table.predicted, table.weight * kept)


@np.errstate(all="ignore")  # the calls divide by zero too
def _beyond(chance: float | Floats, figure: Floats) -> float:
    return float((figure - chance) / (1 - chance))


def _kappa_against_commonest(view: View) -> float:
    table = view.summaries[confusion_table]
    return _beyond(classes.no_information_rate(table), classes.accuracy(table))


def _adjusted_balanced_accuracy(view: View) -> float:
    chance = 1 / int(np.count_nonzero(view.classes.positives))
    return _beyond(chance, classes.balanced_accuracy(view.summaries[confusion_table]))


def _mcnemar(view: View) -> float:
    first, second = view.classes.fp.tolist()
    return mcnemar_p_value(first, second) if first + second else math.nan


def _rescaled(measure: Measure, task: Task) -> Iterator[Definition]:
    if measure.name not in ("mse", "rmse", "mae", "mape", "bias", "brier", "log_loss"):
        return
    ours = own(measure, task)

    def scaled(words: str, factor: float, r: str = "", python: str = "") -> Definition:
        return Definition(words, _then(ours, lambda value: factor * value), r, python)

    if measure.name == "bias":
        call = "yardstick::msd_vec" + PAIR
        yield scaled("errors are observed minus predicted, as in yardstick", -1, call)
    elif ours.python:
        words = "the sign is changed, as by scikit-learn's neg_ scorers"
        yield scaled(words, -1, python="-" + ours.python)
    if measure.name == "mape":
        yield scaled("it is a percentage, as in yardstick", 100, "yardstick::mape_vec" + PAIR)
    if measure.name == "log_loss":
        yield scaled("it is in bits", 1 / math.log(2), ours.r + " / log(2)")
    if measure.name == "brier" and task.positive is not None:
        yield scaled("it is summed over both classes", 2, "2 * " + ours.r, "2 * " + ours.python)
        call = ROCR.replace("{event}", "as.numeric({event})") % '"rmse"'
        words = "the root is taken, as in ROCR's rmse"
        yield Definition(words, _then(ours, math.sqrt), call, holds=lambda v: v.has_every_class)
    elif measure.name == "brier":
        # Its case weights do not give a weighted mean.
        call = "yardstick::brier_class_vec({truth}, {probabilities})"
        yield scaled("it is halved, as in yardstick", 0.5, call)


def _interval_ends(measure: Measure, task: Task) -> Iterator[Definition]:
    if measure is classes.accuracy:
        calls = [f'{CARET}$overall[["Accuracy{end}"]]' for end in ("Lower", "Upper")]
    elif measure.name == "auc" and task.positive is not None:
        interval = 'pROC::ci.auc(as.numeric({event}), {score}, direction = "<")'
        calls = [f"{interval}[{place}]" for place in (1, 3)]
    else:
        return
    for end, side in enumerate(("lower", "upper")):
        words = f"it is the {side} end of a 95% interval that takes all rows as independent"
        bound = partial(_interval_end, measure, end)
        yield Definition(words, bound, calls[end], holds=lambda view: view.has_every_class)


def _interval_end(measure: Measure, end: int, view: View) -> float:
    assert isinstance(measure.interval, Analytic)
    return float(measure.interval.bounds(view.summaries[measure.summary], 0.95)[end])


def with_gaps_left_in(measure: Measure) -> Iterator[Definition]:
    if measure.name in ("rmse", "mae"):
        words = "missing values are left in, which makes it NA"
        yield Definition(
            words, lambda _: math.nan, f"caret::{measure.title}({{predicted}}, {{truth}})"
        )
