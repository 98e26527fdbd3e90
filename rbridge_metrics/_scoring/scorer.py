"""`scorer`."""

from dataclasses import dataclass
from inspect import signature
from typing import Any

import numpy as np

from rbridge_metrics._core.measure import Measure
from rbridge_metrics._data.labels import Finder, text_of
from rbridge_metrics._errors import InputError, listed, quoted, suggestion
from rbridge_metrics._evaluate.api import evaluate
from rbridge_metrics._tasks import TASKS, find

_SETTINGS = ("threshold", "costs", "prevalence", "levels")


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
    always better, so losses are negated, as scikit-learn's own are.

    Args:
        measure: The name of the measure, such as `"auc"` or `"rmse"`.
        positive: The event class, when there are two. It is needed if the figure depends on it,
            unless the labels are 0/1 or false/true.
        label: With three or more classes, the class whose figure you want.
        average: The average over the classes that you want: `"macro"`, `"weighted"` or `"micro"`.
        **settings: `threshold`, `costs`, `prevalence` or `levels`, as for `evaluate`.

    Example:
        >>> from sklearn.linear_model import LogisticRegression
        >>> X, y = [[0], [1], [2], [3]], ["no", "no", "yes", "yes"]
        >>> rm.scorer("auc", positive="yes")(LogisticRegression().fit(X, y), X, y)
        1.0
    """
    found = find(measure)
    for name in settings.keys() - _SETTINGS:
        known = [*_SETTINGS, *signature(scorer).parameters]
        raise InputError(f"scorer does not take {quoted(name)}. {suggestion(name, known)}")
    if found.better is None:
        raise InputError(
            f"{found.title} is neither better when higher nor when lower, so it cannot rank "
            "models. Choose a loss, such as brier, or compute it with evaluate."
        )
    return Scorer(found.name, positive, {"label": label, "average": average}, settings)


@dataclass
class Scorer:
    """Holds only names and settings, so that it pickles for `n_jobs`."""

    _measure: str
    _positive: Any
    _which: dict[str, Any]
    _settings: dict[str, Any]
    _weights_as: bool | str | None = True

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        classes = getattr(estimator, "classes_", None)
        if classes is None:
            given = {"predicted": estimator.predict(X), "task": "regression"}
        else:
            given = self._of_classifier(estimator, X, list(classes), y)
        # By position, as scikit-learn pairs them, whatever the index of a Series says.
        weights = None if sample_weight is None else np.asarray(sample_weight)
        arguments = {"truth": y, "weights": weights, **given, **self._settings}
        result = evaluate(**arguments, measures=[self._measure], bootstrap=0)
        value = result.value(self._measure, **self._which)
        return -value if find(self._measure).better == "lower" else value

    def _of_classifier(self, estimator: Any, X: Any, classes: list[Any], y: Any) -> dict[str, Any]:
        labels, is_binary = list(map(text_of, classes)), len(classes) == 2
        measure = TASKS["binary" if is_binary else "multiclass"].measures.get(self._measure)
        event = self._event(measure, labels) if is_binary else 0
        given: dict[str, Any] = {"levels": labels, "positive": labels[event] if is_binary else None}
        takes_classes = measure is None or "predicted" in measure.summary.need.names
        if takes_classes and "threshold" not in self._settings:
            if not is_binary:  # a fold's test rows may have a class that its training rows lacked
                given["levels"] = list(dict.fromkeys([*labels, *map(text_of, np.unique(y))]))
            return given | {"predicted": estimator.predict(X)}
        if hasattr(estimator, "predict_proba"):
            columns = estimator.predict_proba(X).T
            by_class = dict(zip(labels, columns, strict=True))
            return given | ({"score": columns[event]} if is_binary else {"probabilities": by_class})
        if is_binary and measure is not None and measure.family != "probability":
            margin = estimator.decision_function(X)  # rises with the second class
            return given | {"score": margin if event else -margin}
        raise InputError(
            f"{self._measure} needs probabilities, and {estimator} has no predict_proba."
        )

    def _event(self, measure: Measure | None, labels: list[str]) -> int:
        place = Finder(labels)
        if self._positive is None:
            is_chosen = any(each is not None for each in self._which.values())
            by_class = measure is not None and measure.summary.averages and not is_chosen
            matters = by_class or (measure is not None and measure.summary.of_event)
            if not matters or (place(0), place(1)) == (0, 1):
                return 1
        elif (event := place(self._positive)) is not None:
            return event
        raise InputError(
            f"Which class is the event? Pass scorer one of {listed(labels)} as positive."
        )

    def set_score_request(self, *, sample_weight: bool | str | None) -> "Scorer":
        """With scikit-learn's metadata routing: whether to take weights, which is the default."""
        self._weights_as = sample_weight
        return self

    def get_metadata_routing(self) -> Any:
        from sklearn.utils.metadata_routing import MetadataRequest  # type: ignore[import-untyped]

        request = MetadataRequest(owner=repr(self))
        request.score.add_request(param="sample_weight", alias=self._weights_as)
        return request

    def _accept_sample_weight(self) -> bool:
        """Without routing, a search with several scorers asks this of each."""
        return True

    def __repr__(self) -> str:
        return f"scorer({self._measure!r})"
