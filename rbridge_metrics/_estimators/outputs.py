"""What an estimator predicts for some rows: its values, its classes and its scores."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._data.labels import Finder, in_order, likeness, text_of
from rbridge_metrics._data.roles import ModelParts, assign_roles
from rbridge_metrics._errors import InputError
from rbridge_metrics._estimators.estimator import Estimator
from rbridge_metrics._estimators.features import unused_name
from rbridge_metrics._phrases import listed, option, quoted
from rbridge_metrics._spec import Spec
from rbridge_metrics._tasks.binary.reading import settle_positive

PROBABILITY = "probability of "  # before a class, it heads one of an estimator's outputs


def scores_of(
    classifier: Any, features: Any, labels: list[str], event: str | None, by_margin: bool = False
) -> dict[str, Any]:
    """Return the `score` of the event or, without an event, the `probabilities` of all classes.

    `labels` are the classifier's classes, in its order. The score is its probability, unless it has
    none or its margin is asked for. The result is empty if the classifier gives neither.
    """
    has_margin = event is not None and hasattr(classifier, "decision_function")
    if hasattr(classifier, "predict_proba") and not (by_margin and has_margin):
        matrix = np.asarray(classifier.predict_proba(features))
        by_class = dict(zip(labels, matrix.T, strict=True))
        if event is None:
            return {"probabilities": by_class}
        return {"score": by_class.get(event, np.zeros(len(matrix)))}
    if not has_margin:
        return {}
    margin = np.ravel(classifier.decision_function(features))  # rises with the second class
    return {"score": margin if event == labels[1] else -margin}


@dataclass(frozen=True)
class Outcome:
    """The truth, and what the user has said of it, by which an estimator's outputs are read."""

    truth: "pd.Series[Any]"
    spec: Spec

    @cached_property
    def labels(self) -> list[str]:
        """The classes that are stated, or else those that occur."""
        if self.spec.levels is not None:
            return [text_of(level) for level in self.spec.levels]
        return in_order({text_of(value) for value in self.truth.dropna().unique()})

    def outputs_of(self, estimator: Estimator, features: Any) -> pd.DataFrame:
        """Return those that it has of `predicted`, `score`, and a probability of each class."""
        model = estimator.model
        gives_scores = hasattr(model, "predict_proba") or not hasattr(model, "predict")
        with estimator.failing_as("could not predict", features):
            if estimator.kind == "classifier" or gives_scores:
                return self._of_classifier(estimator, features)
            values = _one_for_each_row(estimator, model.predict(features))
        return pd.DataFrame(
            {"score" if self._are_scores(estimator, values) else "predicted": values}
        )

    def _are_scores(self, estimator: Estimator, values: Any) -> bool:
        """Return whether the numbers from `predict` rank two classes, and are not amounts."""
        spec = self.spec
        if values.dtype.kind != "f" or spec.task == "regression":
            return False
        if estimator.kind == "regressor":
            return spec.task == "binary" or spec.positive is not None
        return self.truth.nunique() == 2 and not np.isin(values, self.truth.unique()).all()

    def _of_classifier(self, estimator: Estimator, features: Any) -> pd.DataFrame:
        own = self._own_classes(estimator)
        labels = self._as_in_truth(estimator, own)
        classes = list(dict.fromkeys([*self.labels, *labels]))
        event = self._event(classes) if len(classes) == 2 else None

        outputs = scores_of(estimator.model, features, labels, event)
        if by_class := outputs.pop("probabilities", None):
            # A class that its training rows lacked gets no probability.
            outputs = {PROBABILITY + label: by_class.get(label, 0.0) for label in classes}
        if hasattr(estimator.model, "predict"):
            called = _one_for_each_row(estimator, estimator.model.predict(features))
            outputs["predicted"] = pd.Categorical(called).rename_categories(
                lambda label: dict(zip(own, labels, strict=True)).get(text_of(label), label)
            )
        table = pd.DataFrame(outputs)
        if "predicted" in table:
            table["predicted"] = table["predicted"].astype(object)
            if "score" in table and hasattr(estimator.model, "predict_proba"):
                table["is_usual"] = (table["score"] >= 0.5) == (table["predicted"] == event)
            elif by_class:
                table["is_usual"] = _is_the_only_likeliest(table, classes)
        return table

    def _own_classes(self, estimator: Estimator) -> list[str]:
        """Return a classifier's classes, in the order of its probabilities."""
        if hasattr(estimator.model, "classes_"):
            return [text_of(label) for label in estimator.model.classes_]
        if self.spec.levels is None:
            raise InputError(
                f"The estimator {quoted(estimator.name)} has no classes_. Give the class of each "
                f"of its probabilities, in order, in {option('levels')}."
            )
        return self.labels

    def _as_in_truth(self, estimator: Estimator, own: list[str]) -> list[str]:
        """Return a classifier's classes as the truth spells them. A 1 may stand for `positive`."""
        codes = list(map(Finder(self.labels), own))
        if any(code is not None for code in codes):
            pairs = zip(own, codes, strict=True)
            return [label if code is None else self.labels[code] for label, code in pairs]

        is_coded = len(self.labels) == 2 and list(map(likeness, own)) == ["0", "1"]
        if is_coded and self.spec.positive is not None:
            event = self._event(self.labels)
            return [next(label for label in self.labels if label != event), event]
        fix = "Code the truth as it was coded for fitting."
        if is_coded:
            fix = f"Say which class is its {own[1]}, with {option('positive')}."
        raise InputError(
            f"The estimator {quoted(estimator.name)} predicts the classes {listed(own)}, but the "
            f"truth has {listed(self.labels)}. {fix}"
        )

    def _event(self, classes: list[str]) -> str:
        return classes[settle_positive(self.spec.positive, tuple(classes), []).code]


def _one_for_each_row(estimator: Estimator, predictions: Any) -> Any:
    values = np.asarray(predictions)
    if values.size != len(values):
        raise InputError(
            f"The estimator {quoted(estimator.name)} predicts several values for each row. "
            "Evaluate one outcome at a time, and pass its predictions themselves."
        )
    return values.ravel()


def _is_the_only_likeliest(table: pd.DataFrame, classes: list[str]) -> Any:
    """Return whether each row's predicted class has a higher probability than any other."""
    matrix = table[[PROBABILITY + label for label in classes]].to_numpy()
    is_likeliest = matrix == matrix.max(axis=1, keepdims=True)
    is_predicted = table["predicted"].to_numpy()[:, None] == np.array(classes, object)
    return (is_likeliest == is_predicted).all(axis=1)


def with_outputs(spec: Spec, table: pd.DataFrame, outputs: dict[str, pd.DataFrame]) -> Spec:
    """Return the arguments with each estimator's outputs as columns, beside any that they name.

    Its classes are left out where they follow from its probabilities by the usual rule, and where a
    `threshold` is to cut its score.
    """
    models = assign_roles(spec).models if _has_predictions(spec) else {}
    columns: dict[str, Any] = {}
    for name, own in outputs.items():
        if name in models:
            raise InputError(f"An estimator and a column are both the model {quoted(name)}.")
        is_cut = spec.threshold is not None and "score" in own
        if is_cut or ("is_usual" in own and own["is_usual"].dropna().all()):
            own = own.drop(columns="predicted", errors="ignore")
        own = own.drop(columns="is_usual", errors="ignore")
        headings = {str(output): unused_name(f"{name}'s {output}", table) for output in own}
        columns |= {heading: own[output] for output, heading in headings.items()}
        models[name] = ModelParts(
            predicted=headings.get("predicted"),
            score=headings.get("score"),
            probabilities={
                output.removeprefix(PROBABILITY): heading
                for output, heading in headings.items()
                if output.startswith(PROBABILITY)
            },
        )

    def of_models(argument: str) -> dict[str, Any] | None:
        parts = {name: getattr(model, argument) for name, model in models.items()}
        given = {name: part for name, part in parts.items() if part not in (None, {})}
        # `predicted` keeps a place for every model, so that they stay in their order.
        return parts if given and argument == "predicted" else given or None

    return replace(
        spec,
        data=pd.concat([table, pd.DataFrame(columns)], axis=1),
        predicted=of_models("predicted"),
        score=of_models("score"),
        probabilities=of_models("probabilities"),
        estimator=None,
        cv=None,
        sheet=None,
        delimiter=None,
        decimal=None,
    )


def _has_predictions(spec: Spec) -> bool:
    return any(given is not None for given in (spec.predicted, spec.score, spec.probabilities))
