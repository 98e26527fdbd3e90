"""One of the user's estimators: its name, its settings, and fitting a copy of it."""

import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pandas as pd

from rbridge_metrics._errors import InputError, UnavailableError
from rbridge_metrics._phrases import listed, quoted

_PREDICTING = ("predict", "predict_proba", "decision_function")
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_LONGEST_SETTINGS = 5000  # characters


@dataclass(frozen=True)
class Estimator:
    """An object that predicts, under the name that its model has in the result."""

    name: str
    model: Any

    @property
    def is_scikit_learns(self) -> bool:
        base = sys.modules.get("sklearn.base")
        return base is not None and isinstance(self.model, base.BaseEstimator)

    @property
    def is_fitted(self) -> bool:
        """Whether it can predict as it is. Only an estimator of scikit-learn's can say no."""
        if not self.is_scikit_learns:
            return True
        from sklearn.exceptions import NotFittedError
        from sklearn.utils.validation import check_is_fitted

        try:
            check_is_fitted(self.model)
        except NotFittedError:
            return False
        return True

    @property
    def kind(self) -> str | None:
        """`classifier` or `regressor`, if it says which."""
        if hasattr(self.model, "classes_"):
            return "classifier"
        if not self.is_scikit_learns:
            return None
        from sklearn.base import is_classifier, is_regressor

        if is_classifier(self.model):
            return "classifier"
        return "regressor" if is_regressor(self.model) else None

    @property
    def fitted_features(self) -> list[Any] | None:
        """The names of the columns that it was fitted to, if it knows them."""
        names = getattr(self.model, "feature_names_in_", None)
        return None if names is None else list(names)

    @property
    def settings(self) -> str:
        """The call that makes it, with what is not a default. Another object may print its data."""
        if not self.is_scikit_learns:
            return type(self.model).__name__
        is_printed_by_sklearn = type(self.model).__repr__.__module__ == "sklearn.base"
        if is_printed_by_sklearn:
            return on_one_line(self.model.__repr__(N_CHAR_MAX=_LONGEST_SETTINGS))
        return on_one_line(repr(self.model))

    def as_fitted(self, features: Any) -> Any:
        """Return a frame as it is, or as a matrix if the estimator was fitted to one."""
        knows_no_names = hasattr(self.model, "n_features_in_") and not self.fitted_features
        return features.to_numpy() if knows_no_names else features

    def fitted_to(self, features: Any, truth: Any, groups: Any = None) -> "Estimator":
        """Return a copy that is fitted to these rows. The user's own is left as it is.

        A search whose own folds keep groups together gets the rows' `groups`.
        """
        require_scikit_learn()
        from sklearn.base import clone

        with self.failing_as("could not be fitted", features):
            copy = clone(self.model)
            wants_groups = groups is not None and takes_groups(getattr(copy, "cv", None))
            copy.fit(features, truth, **({"groups": groups} if wants_groups else {}))
        return Estimator(self.name, copy)

    @property
    def has_frozen_part(self) -> bool:
        """Whether fitting it would leave it, or a model within it, as it was."""
        parts = self.model.get_params(deep=True).values() if self.is_scikit_learns else ()
        return any(type(part).__name__ == "FrozenEstimator" for part in (self.model, *parts))

    @contextmanager
    def failing_as(self, failure: str, features: Any) -> Iterator[None]:
        """Turn any error of the estimator's into one that says which columns it was given."""
        try:
            yield
        except (InputError, MemoryError):
            raise
        except Exception as error:
            given = _columns_in_words(features)
            raise InputError(
                f"The estimator {quoted(self.name)} {failure}.{given} "
                f"{type(error).__name__}: {str(error).strip()}"
            ) from error


def _columns_in_words(features: Any) -> str:
    """Return sentences on a frame's columns, and on those that may have to be encoded."""
    if not isinstance(features, pd.DataFrame):
        return ""
    said = f" It was given the columns {listed(list(features), 20)}."
    if others := list(features.select_dtypes(exclude=["number", "bool"])):
        said += f" These are not numbers: {listed(others, 20)}."
    return said


def named_estimators(given: Any) -> list[Estimator]:
    """Return the argument `estimator`, which is one, a list, or a mapping from their names."""
    if isinstance(given, Mapping):
        estimators = [Estimator(str(name), model) for name, model in given.items()]
    else:
        models = given if isinstance(given, list | tuple) else [given]
        estimators = [Estimator(_class_name(model), model) for model in models]

    if not estimators:
        raise InputError("estimator must hold at least one.")
    for estimator in estimators:
        _require_predicting(estimator.model)
    names = [estimator.name for estimator in estimators]
    if len(set(names)) < len(names):
        raise InputError(
            f"Two of the estimators would have the same name: {listed(names)}. Pass a mapping "
            "from each one's name."
        )
    return estimators


def _class_name(model: Any) -> str:
    """Return the name of an estimator's class. A pipeline goes by its last step."""
    steps = getattr(model, "steps", None)
    return type(steps[-1][1] if isinstance(steps, list) and steps else model).__name__


def _require_predicting(model: Any) -> None:
    if isinstance(model, type):
        raise InputError(f"estimator is a class. Pass {model.__name__}(), with its brackets.")
    # A stack of models gets its methods only once it is fitted.
    if not (any(hasattr(model, method) for method in _PREDICTING) or Estimator("", model).kind):
        raise InputError(
            f"estimator must have predict, predict_proba or decision_function, and a "
            f"{type(model).__name__} has none. Predictions themselves go in predicted, score or "
            "probabilities."
        )


def takes_groups(splitter: Any) -> bool:
    return "Group" in type(splitter).__name__


def on_one_line(code: str) -> str:
    """Return what an object prints on one line, and without addresses, which differ in each run."""
    return _ADDRESS.sub("", " ".join(code.split()))


def require_scikit_learn() -> None:
    try:
        import sklearn  # noqa: F401
    except ImportError:
        raise UnavailableError(
            "Fitting an estimator needs scikit-learn. Run `pip install scikit-learn`."
        ) from None


def library_versions_of(estimators: list[Estimator]) -> dict[str, str]:
    """Return the version of scikit-learn, if the estimators are its kind."""
    if not any(estimator.is_scikit_learns for estimator in estimators):
        return {}
    return {"scikit-learn": sys.modules["sklearn"].__version__}
