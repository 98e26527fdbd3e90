"""Makes the argument `cv` into folds, which all the estimators share."""

import warnings
from dataclasses import dataclass
from itertools import islice
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rbridge_metrics._core.arrays import Codes
from rbridge_metrics._data.keys import MOST_TABLES
from rbridge_metrics._data.resampling import CrossValidation
from rbridge_metrics._errors import InputError
from rbridge_metrics._estimators.estimator import on_one_line, takes_groups
from rbridge_metrics._phrases import option, quoted

# These only deal out what they are given, so they can deal out subjects in place of rows.
_DEALERS = (
    "KFold",
    "StratifiedKFold",
    "RepeatedKFold",
    "RepeatedStratifiedKFold",
    "ShuffleSplit",
    "StratifiedShuffleSplit",
    "LeaveOneOut",
)


class Fold(NamedTuple):
    """The positions of one split's training rows and test rows."""

    train: Codes
    test: Codes


@dataclass(frozen=True, kw_only=True)
class Splitting:
    """The rows that are to be split. Only those at `complete` are in any fold."""

    cv: Any
    size: int
    complete: Codes
    truth: Any  # of the complete rows
    ids: Any | None  # likewise
    centres: "pd.Series[Any] | None"  # likewise; they are a splitter's groups where no id is
    has_classes: bool

    def folds(self) -> tuple[list[Fold], CrossValidation]:
        """Return the folds, as positions among the complete rows, and their description."""
        splitter = self._splitter()
        folds = self._listed() if splitter is None else _split(splitter, self.truth, self.groups)
        if not 0 < len(folds) <= MOST_TABLES:
            raise InputError(
                f"cv gives {len(folds):,} folds, and there must be 1 to {MOST_TABLES:,}. A "
                "generator of folds can be used only once."
            )
        if type(splitter).__name__ in _DEALERS and self._parts_a_subject(folds):
            folds = self._of_subjects(splitter)
        self._require_held_out(folds)
        return folds, self._described(folds, splitter)

    @property
    def groups(self) -> Any | None:
        """What a splitter gets as its groups. It sorts them, so objects of any kind are text."""
        groups = (
            self.ids if self.ids is not None or self.centres is None else self.centres.to_numpy()
        )
        return groups.astype(str) if groups is not None and groups.dtype == object else groups

    @property
    def _has_subjects(self) -> bool:
        """Whether some id has several rows."""
        return self.ids is not None and not pd.Index(self.ids).is_unique

    def _splitter(self) -> Any:
        """Return the user's splitter, or scikit-learn's for a number. A list of folds has none."""
        from sklearn import model_selection

        cv = self.cv
        if isinstance(cv, Integral) and int(cv) >= 2:
            name = "GroupKFold" if self._has_subjects else "KFold"
            return getattr(model_selection, f"Stratified{name}" if self.has_classes else name)(cv)
        if not isinstance(cv, str | type) and hasattr(cv, "split"):
            return cv
        if not isinstance(cv, str | type) and hasattr(cv, "__iter__"):
            return None
        raise InputError(
            "cv must be a number of folds from 2, a splitter such as KFold(5), or a list of "
            f"(train, test) positions, not {quoted(cv)}."
        )

    def _listed(self) -> list[Fold]:
        """Return the user's folds, which count all rows, without any that is incomplete."""
        among_complete = np.full(self.size, -1)
        among_complete[self.complete] = np.arange(len(self.complete))
        try:
            pairs = [(among_complete[train], among_complete[test]) for train, test in self.cv]
            return [Fold(train[train >= 0], test[test >= 0]) for train, test in pairs]
        except (IndexError, TypeError, ValueError):
            raise InputError(
                f"Each fold of cv must be a pair (train, test) of positions among the "
                f"{self.size:,} rows, counted from 0."
            ) from None

    def _of_subjects(self, splitter: Any) -> list[Fold]:
        """Return the splitter's folds of the subjects, each with the outcome of its first row."""
        subjects = pd.factorize(np.asarray(self.ids))[0]
        first_rows = np.unique(subjects, return_index=True)[1]

        def rows_of(chosen: Codes) -> Codes:
            return np.flatnonzero(np.isin(subjects, chosen))

        folds = _split(splitter, self.truth[first_rows], None)
        return [Fold(rows_of(fold.train), rows_of(fold.test)) for fold in folds]

    def _parts_a_subject(self, folds: list[Fold]) -> bool:
        if not self._has_subjects:
            return False
        subjects = pd.factorize(np.asarray(self.ids))[0]
        return any(np.isin(subjects[fold.test], subjects[fold.train]).any() for fold in folds)

    def _require_held_out(self, folds: list[Fold]) -> None:
        """Refuse folds in which a model would be tested on what it was fitted to."""
        if not all(len(fold.train) and len(fold.test) for fold in folds):
            raise InputError("A fold of cv has no training rows, or no test rows.")
        if any(np.isin(fold.test, fold.train).any() for fold in folds):
            raise InputError("A fold of cv has test rows among its training rows.")
        if self._parts_a_subject(folds):
            raise InputError(
                f"cv puts rows with the same {option('id')} among both the training and the test "
                "rows. Pass a number of folds, or a splitter such as GroupKFold."
            )

    def _described(self, folds: list[Fold], splitter: Any) -> CrossValidation:
        rows = len(self.complete)
        times_held_out = np.bincount(np.concatenate([fold.test for fold in folds]), minlength=rows)
        is_bootstrap = any(np.bincount(fold.train).max() > 1 for fold in folds)
        use_all_rows = all(len(fold.train) + len(fold.test) == rows for fold in folds)
        repeats = int(times_held_out[0])
        is_k_fold = use_all_rows and np.ptp(times_held_out) == 0 and len(folds) % repeats == 0
        is_by_centre = self.ids is None and takes_groups(splitter)
        return CrossValidation(
            splitter=None if splitter is None else _settings_of(splitter),
            folds=len(folds),
            repeats=repeats if is_k_fold and not is_bootstrap else None,
            rows=rows,
            rows_held_out=int(np.count_nonzero(times_held_out)),
            is_stratified="Stratified" in type(splitter).__name__,
            is_by_subject=self._has_subjects,
            groups=str(self.centres.name) if self.centres is not None and is_by_centre else None,
            is_forward=len(folds) > 1 and all(fold.train.max() < fold.test.min() for fold in folds),
            is_bootstrap=is_bootstrap,
        )


def _split(splitter: Any, truth: Any, ids: Any | None) -> list[Fold]:
    """Return a splitter's folds. The ids are its groups, if it takes any."""
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The groups parameter is ignored")
            pairs = islice(splitter.split(np.zeros((len(truth), 1)), truth, ids), MOST_TABLES + 1)
            return [Fold(np.asarray(train), np.asarray(test)) for train, test in pairs]
    except ValueError as error:
        fix = ""
        if ids is None and takes_groups(splitter):
            fix = f" Its groups are the column that {option('id')} or else {option('pool')} names."
        raise InputError(f"cv could not split the rows: {error}{fix}") from error


def _settings_of(splitter: Any) -> str:
    """Return how a splitter of scikit-learn's was made. Any other may print its rows."""
    kind = type(splitter)
    is_printable = kind.__module__.startswith("sklearn.") and kind.__name__ != "PredefinedSplit"
    return on_one_line(repr(splitter)) if is_printable else kind.__name__
