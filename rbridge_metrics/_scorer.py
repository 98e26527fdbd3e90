"""Our measures as scorers for scikit-learn, which is imported only by its own calls."""

import traceback
from dataclasses import dataclass
from inspect import signature
from typing import Any

import numpy as np

from rbridge_metrics._core.measure import Measure
from rbridge_metrics._data.labels import Finder, text_of
from rbridge_metrics._errors import InputError
from rbridge_metrics._estimators.outputs import scores_of
from rbridge_metrics._evaluate.api import read_and_evaluate
from rbridge_metrics._phrases import listed, quoted, suggestion
from rbridge_metrics._results.evaluation import Evaluation
from rbridge_metrics._spec import Spec
from rbridge_metrics._tasks.classes.outputs import CLASSES
from rbridge_metrics._tasks.registry import TASKS, find

_SETTINGS = ("threshold", "costs", "prevalence", "levels")
_LEAST = -1e100  # scores at thresholds are interpolated, which would make NaN of an infinity


def scorer(
    measure: str,
    *,
    positive: Any = None,
    label: Any = None,
    average: str | None = None,
    **settings: Any,
) -> "Scorer":
    """Make a measure into a scorer for scikit-learn's `cross_validate` and `GridSearchCV`.

    The scorer takes probabilities or classes from the estimator, as the measure needs. Higher is
    always better, so losses are negated, as scikit-learn's own are. An undefined figure scores
    minus infinity, so that it never wins.

    Args:
        measure: The name of the measure, such as `"auc"` or `"rmse"`.
        positive: The event class, when there are two. It is needed if the figure depends on it,
            unless the labels are 0/1, -1/1 or false/true.
        label: With three or more classes, the class whose figure you want.
        average: The average over the classes that you want: `"macro"`, `"weighted"` or `"micro"`.
        **settings: `threshold`, `costs`, `prevalence` or `levels`, as for `evaluate`.

    Example:
        >>> from sklearn.linear_model import LogisticRegression
        >>> X, y = [[0], [1], [2], [3]], ["no", "no", "yes", "yes"]
        >>> rm.scorer("auc", positive="yes")(LogisticRegression().fit(X, y), X, y)
        1.0
    """
    declared = find(measure)
    for name in settings:
        if name not in _SETTINGS:
            known = [*_SETTINGS, *signature(scorer).parameters]
            raise InputError(f"scorer does not take {quoted(name)}. {suggestion(name, known)}")
    if declared.better is None:
        raise InputError(
            f"{declared.title} is neither better when higher nor when lower, so it cannot rank "
            "models. Choose a loss, such as brier, or compute it with evaluate."
        )
    return Scorer(measure, positive, {"label": label, "average": average}, settings)


@dataclass(frozen=True)
class _Margins:
    """A classifier whose input is its own decision function."""

    classes_: Any

    def decision_function(self, margins: Any) -> Any:
        return np.ravel(margins) if len(self.classes_) == 2 else margins

    def predict(self, margins: Any) -> Any:
        if len(self.classes_) == 2:
            return self.classes_[(np.ravel(margins) > 0).astype(int)]
        return self.classes_[np.argmax(margins, axis=1)]


def _left_one_out(size: int) -> tuple[_Margins, Any]:
    """Return the classifier and the outcomes behind RidgeClassifierCV's leave-one-out margins.

    It gives a scorer the positions of the classes in place of their labels and, of two classes, a 0
    in every row. The true ones are only in its `fit`, which is calling us.
    """
    for frame, _ in traceback.walk_stack(None):
        classes = getattr(frame.f_locals.get("self"), "classes_", None)
        if frame.f_code.co_name == "fit" and classes is not None:
            outcomes = np.ravel(frame.f_locals.get("y", ()))
            if len(outcomes) == size and np.isin(outcomes, classes).all():
                return _Margins(np.asarray(classes)), outcomes
    raise InputError("RidgeClassifierCV gives a scorer the outcomes only with cv. Pass it cv=5.")


@dataclass(eq=False)
class Scorer:
    """What `scorer` returns. It holds only names and settings, so that it pickles for `n_jobs`."""

    _measure: str
    _positive: Any
    _which: dict[str, Any]
    _settings: dict[str, Any]
    _weights_as: bool | str | None = True

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        classes = getattr(estimator, "classes_", None)
        if type(estimator).__name__ == "_IdentityClassifier":
            estimator, y = _left_one_out(len(X))
            classes = estimator.classes_
        if classes is None:
            given = {"predicted": estimator.predict(X), "task": "regression"}
        else:
            given = self._of_classifier(estimator, X, list(classes), y)
        return self._score(y, sample_weight, given)

    def _score(self, y: Any, sample_weight: Any, given: dict[str, Any]) -> float:
        """Return the measure of some predictions, signed so that higher is better."""
        # By position, as scikit-learn pairs them, whatever the index of a Series says.
        weights = None if sample_weight is None else np.asarray(sample_weight)
        arguments = {"truth": y, "weights": weights, **given, **self._settings}
        # An estimator lists its classes in the order of the alphabet.
        arguments["levels_are_sorted"] = "levels" not in self._settings
        _, record = read_and_evaluate(Spec(**arguments, measures=[self._measure], bootstrap=0))
        value = Evaluation(record).value(self._measure, **self._which)
        if np.isnan(value):
            return -np.inf
        return -value if find(self._measure, record.setup.task).better == "lower" else value

    def _of_classes(self, y: Any, called: Any, sample_weight: Any = None, **_: Any) -> float:
        """Return the score of two classes as predicted at one of a tuner's thresholds."""
        labels = list(map(text_of, np.unique(y)))
        event = labels[self._event(find(self._measure, "binary"), labels)]
        score = self._score(y, sample_weight, {"predicted": called, "positive": event})
        return max(score, _LEAST)

    def __getattr__(self, name: str) -> Any:
        """Lend the parts of a scorer of scikit-learn's, which it takes apart to tune
        a threshold.
        """
        if name not in ("_score_func", "_sign", "_kwargs", "_get_metadata_request"):
            raise AttributeError(name)
        from sklearn.metrics import make_scorer

        event = {} if self._positive is None else {"pos_label": self._positive}
        return getattr(make_scorer(self._of_classes, **event), name)

    def _of_classifier(self, estimator: Any, X: Any, classes: list[Any], y: Any) -> dict[str, Any]:
        """Return the arguments of `evaluate` for whichever of its outputs the measure needs."""
        labels = list(map(text_of, classes))
        is_binary = len(classes) == 2
        task = "binary" if is_binary else "multiclass"
        measure = TASKS[task].measures.get(find(self._measure, task).name)
        event = self._event(measure, labels) if is_binary else 0
        given: dict[str, Any] = {"levels": labels, "positive": labels[event] if is_binary else None}

        takes_classes = measure is None or measure.summary.need is CLASSES
        if takes_classes and "threshold" not in self._settings:
            if not is_binary:  # a fold's test rows may have a class that its training rows lacked
                given["levels"] = list(dict.fromkeys([*labels, *map(text_of, np.unique(y))]))
            return given | {"predicted": estimator.predict(X)}

        # Probabilities may be clipped, or rounded to 0 and 1, where the margin still ranks.
        margin_will_do = is_binary and measure is not None and measure.family != "probability"
        by_margin = margin_will_do and not takes_classes
        will_do = margin_will_do or hasattr(estimator, "predict_proba")
        if will_do and (scores := scores_of(estimator, X, labels, given["positive"], by_margin)):
            return given | scores
        raise InputError(
            f"{self._measure} needs probabilities, and {estimator} has no predict_proba."
        )

    def _event(self, measure: Measure | None, labels: list[str]) -> int:
        """Return the position of the event among two labels. It must be given where it matters."""
        code_of = Finder(labels)
        if self._positive is not None:
            event = code_of(self._positive)
            if event is not None:
                return event
        else:
            is_second_by_custom = (code_of(0), code_of(1)) == (0, 1) or labels == ["-1", "1"]
            if is_second_by_custom or not self._depends_on_event(measure):
                return 1
        raise InputError(
            f"Which class is the event? Pass scorer one of {listed(labels)} as positive."
        )

    def _depends_on_event(self, measure: Measure | None) -> bool:
        if measure is None:
            return False
        is_class_chosen = any(value is not None for value in self._which.values())
        return measure.summary.of_event or (bool(measure.summary.averages) and not is_class_chosen)

    def set_score_request(self, *, sample_weight: bool | str | None) -> "Scorer":
        """Say whether to take weights under scikit-learn's metadata routing. By default it does."""
        self._weights_as = sample_weight
        return self

    def get_metadata_routing(self) -> Any:
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner=repr(self))
        request.score.add_request(param="sample_weight", alias=self._weights_as)
        return request

    def _accept_sample_weight(self) -> bool:
        """Return True. Without routing, a search with several scorers asks this of each."""
        return True

    def __repr__(self) -> str:
        return f"scorer({self._measure!r})"
