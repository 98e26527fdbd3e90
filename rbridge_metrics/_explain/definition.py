"""A way to compute a measure, and our own ways with the library calls that agree with them."""

from collections.abc import Callable
from dataclasses import dataclass

from rbridge_metrics._core.figures import Slot, slots
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._data.task import Task
from rbridge_metrics._explain.view import Code, View

CARET = "caret::confusionMatrix({predicted}, {truth})"
CARET_EVENT = "caret::confusionMatrix({predicted}, {truth}, positive = {positive})"
_AT_PREVALENCE = (
    "caret::confusionMatrix({predicted}, {truth}, positive = {positive}, prevalence = {prevalence})"
)
RESAMPLE = "caret::postResample({predicted}, {truth})"
ROCR = "ROCR::performance(ROCR::prediction({score}, {event}), %s)@y.values[[1]]"
PAIR = "({truth}, {predicted}{w})"

CARET_NAMES = {
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "precision": "Precision",
    "npv": "Neg Pred Value",
    "f1": "F1",
    "prevalence": "Prevalence",
}
YARDSTICK_NAMES = {
    "sensitivity": "sens",
    "specificity": "spec",
    "precision": "precision",
    "npv": "npv",
    "f1": "f_meas",
}
SKLEARN_NAMES = {"sensitivity": "recall", "precision": "precision", "f1": "f1"}
_ESTIMATORS = {"macro": "macro", "weighted": "macro_weighted", "micro": "micro"}

_ANY_TASK = {
    "mse": Code(RESAMPLE + '[["RMSE"]]^2', "metrics.mean_squared_error" + PAIR),
    "rmse": Code(RESAMPLE + '[["RMSE"]]', "metrics.root_mean_squared_error" + PAIR),
    "mae": Code(RESAMPLE + '[["MAE"]]', "metrics.mean_absolute_error" + PAIR),
    "r2": Code(
        'caret::R2({predicted}, {truth}, formula = "traditional")', "metrics.r2_score" + PAIR
    ),
    "r2_correlation": Code(RESAMPLE + '[["Rsquared"]]', ""),
    "mape": Code("", "metrics.mean_absolute_percentage_error" + PAIR),
    "accuracy": Code(CARET + '$overall[["Accuracy"]]', "metrics.accuracy_score" + PAIR),
    "kappa": Code(CARET + '$overall[["Kappa"]]', "metrics.cohen_kappa_score" + PAIR),
    "mcc": Code("yardstick::mcc_vec" + PAIR, "metrics.matthews_corrcoef" + PAIR),
    "balanced_accuracy": Code("", "metrics.balanced_accuracy_score" + PAIR),
    "no_information_rate": Code(CARET + '$overall[["AccuracyNull"]]', ""),
    "accuracy_p_value": Code(CARET + '$overall[["AccuracyPValue"]]', ""),
    "auc_hand_till": Code("yardstick::roc_auc_vec({truth}, {probabilities})", ""),
}
_TWO_CLASSES = {
    "balanced_accuracy": _ANY_TASK["balanced_accuracy"]._replace(
        r=CARET + '$byClass[["Balanced Accuracy"]]'
    ),
    "auc": Code(ROCR % '"auc"', "metrics.roc_auc_score({event}, {score}{w})"),
    "average_precision": Code(
        "yardstick::average_precision_vec({truth}, {score}, event_level = {level}{w})",
        "metrics.average_precision_score({event}, {score}{w})",
    ),
    "brier": Code("mean(({score} - ({event}))^2)", "metrics.brier_score_loss({event}, {score}{w})"),
    "log_loss": Code(
        "yardstick::mn_log_loss_vec({truth}, {score}, event_level = {level}{w})",
        "metrics.log_loss({event}, {score}, labels=[False, True]{w})",
    ),
    "ppv_at_prevalence": Code(_AT_PREVALENCE + '$byClass[["Pos Pred Value"]]', ""),
    "npv_at_prevalence": Code(_AT_PREVALENCE + '$byClass[["Neg Pred Value"]]', ""),
}
_MORE_CLASSES = {
    "log_loss": Code("yardstick::mn_log_loss_vec({truth}, {probabilities}{w})", ""),
}


@dataclass(frozen=True)
class Definition:
    """Calls are templates for `View.spell`. One without `{w}` cannot take weights."""

    words: str  # how it departs from ours; empty for ours
    compute: Callable[[View], float]
    r: str = ""
    python: str = ""
    label: int | None = None  # the class that it is about, among three or more
    # Where it is one of our figures, the arguments of `Evaluation.value`.
    ours: tuple[Measure, str] | None = None
    holds: Callable[[View], bool] = lambda _: True  # elsewhere its calls would fail

    @property
    def takes_weights(self) -> bool:
        return self.ours is not None or "{w}" in self.r + self.python

    def calls(self, parts: list[View]) -> Code:
        """The calls that give `compute` on each of these parts."""
        view = parts[0]
        r, python = (
            call if "{w}" in call or not view.is_weighted else "" for call in (self.r, self.python)
        )
        if self.ours is not None:
            if not all(_libraries_agree(self.ours[0], part) for part in parts):
                r = python = ""
            python = python or _evaluate_call(view, *self.ours)
        return Code(view.spell(r, "r", self.label), view.spell(python, "python", self.label))


def own(measure: Measure, task: Task, slot: Slot | None = None, words: str = "") -> Definition:
    """One of our figures; by default that of the positive class, or else the macro average."""
    every = slots(measure, task)
    if slot is None and len(task.levels) > 2 and bool(measure.summary.averages):
        slot = Slot(average="macro")
    place = None if slot is None else every.index(slot)
    follows_event = bool(measure.summary.averages)

    def compute(view: View) -> float:
        headline = view.task.positive if follows_event else 0
        return float(view.figures(measure)[headline if place is None else place])

    selector, label = "", None if slot is None else slot.label
    if slot is not None:
        selector = ", label={positive}" if slot.average is None else f", average={slot.average!r}"
    calls = _library_calls(measure, task, slot)
    return Definition(words, compute, *calls, label, (measure, selector))


def _library_calls(measure: Measure, task: Task, slot: Slot | None) -> Code:
    name = measure.name
    if slot is not None and slot.average and name in ("auc", "average_precision"):
        function = "roc_auc" if name == "auc" else name
        arguments = f'{{truth}}, {{probabilities}}, estimator = "{_ESTIMATORS[slot.average]}"'
        return Code(f"yardstick::{function}_vec({arguments}{{w}})", "")
    if name not in CARET_NAMES:
        by_task = _TWO_CLASSES if task.positive is not None else _MORE_CLASSES
        return (_ANY_TASK | by_task).get(name, Code("", ""))
    if slot is None:
        r, which = f'{CARET_EVENT}$byClass[["{CARET_NAMES[name]}"]]', "pos_label={positive}"
    elif slot.average is None:
        r = f'{CARET}$byClass[{{column}}, "{CARET_NAMES[name]}"]'
        which = "labels=[{positive}], average='macro'"
    else:
        r, which = yardstick_call(name, _ESTIMATORS[slot.average]), f"average={slot.average!r}"
    return Code(r, sklearn_call(name, which))


def yardstick_call(name: str, estimator: str) -> str:
    arguments = f'{{truth}}, {{predicted}}, estimator = "{estimator}"{{w}}'
    return f"yardstick::{YARDSTICK_NAMES[name]}_vec({arguments})"


def sklearn_call(name: str, options: str) -> str:
    if name not in SKLEARN_NAMES:
        return ""
    return f"metrics.{SKLEARN_NAMES[name]}_score({{truth}}, {{predicted}}, {options}{{w}})"


def _libraries_agree(measure: Measure, view: View) -> bool:
    """They part from us, each in its own way, where a denominator is zero."""
    if measure.family == "regression":
        return bool(abs(view.figures(measure)[0]) < float("inf"))
    if measure.family == "per class" or measure.name == "mcc":
        return bool(view.classes.tp.all())
    return view.has_every_class


def _evaluate_call(view: View, measure: Measure, selector: str) -> str:
    task = view.task
    output = "predicted"
    if measure.family in ("ranking", "probability"):
        output = "score" if task.positive is not None else "probabilities"
    arguments = ["truth={truth}", f"{output}={{{output}}}"]
    arguments.append("levels={levels}" if task.levels else "task='regression'")
    arguments += ["positive={positive}"] if task.positive is not None else []
    arguments += ["weights={weights}"] if view.is_weighted else []
    if measure.parameter:
        arguments.append(f"{measure.parameter}={view.model[measure.parameter]!r}")
    return f"rm.evaluate({', '.join(arguments)}).value({measure.name!r}{selector})"
