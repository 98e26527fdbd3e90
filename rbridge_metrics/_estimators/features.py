"""Parts the user's data into the columns that arguments name and an estimator's features."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from rbridge_metrics._errors import InputError
from rbridge_metrics._estimators.estimator import Estimator
from rbridge_metrics._findings import Note
from rbridge_metrics._intake.gather import (
    Origin,
    is_path,
    read_options,
    require_column,
    require_one_index,
)
from rbridge_metrics._intake.other_columns import ROW_NUMBERS
from rbridge_metrics._io.content import Role
from rbridge_metrics._io.files import read_table
from rbridge_metrics._io.frames import as_pandas, as_series
from rbridge_metrics._phrases import counted, option
from rbridge_metrics._spec import KEYS, Spec

_LIKE_A_ROW_KEY = re.compile(r"(.*[._ ])?id|Unnamed: 0", re.IGNORECASE)
_OF_GROUPS = ("by", "pool")  # a group, such as sex, may well be a feature too
_OF_COLUMNS = ("truth", "predicted", "score", "probabilities", "grade", "pool", *KEYS)


@dataclass
class FeatureRows:
    """The user's rows. Whatever an argument gave as values has become a column of `table`."""

    given: Any  # the frame or matrix from which the estimators get their features
    table: pd.DataFrame  # its columns, if it has names for them, with the rows counted from 0
    spec: Spec
    origin: Origin = field(default_factory=Origin)
    notes: list[Note] = field(default_factory=list)
    taken: dict[Any, str] = field(default_factory=dict)  # the argument that has each column

    @classmethod
    def of(cls, spec: Spec) -> "FeatureRows":
        """Return the rows of a frame, a file or a matrix, with a spec that only names columns."""
        rows = cls._of_file(spec) if is_path(spec.data) else cls._in_memory(spec)
        names = {
            argument: rows._named(argument, getattr(spec, argument)) for argument in _OF_COLUMNS
        }
        if spec.id is None and spec.cv is not None:
            # These make rows one subject in the intervals, and so must do that in the folds.
            numbers = next((name for name in ROW_NUMBERS if name in rows.columns), None)
            names["id"] = rows._named("id", numbers)
        rows.spec = replace(spec, **names)
        return rows

    @classmethod
    def _in_memory(cls, spec: Spec) -> "FeatureRows":
        given = pd.DataFrame(spec.data) if isinstance(spec.data, Mapping) else spec.data
        frame = as_pandas(given)
        if isinstance(frame, pd.DataFrame):
            # Polars can be indexed as pandas can, and a pipeline may rely on getting it.
            is_polars = type(given).__module__.startswith("polars.")
            return cls(given if is_polars else frame, frame.reset_index(drop=True), spec)
        if not (getattr(given, "shape", None) or isinstance(given, list | tuple)):
            raise InputError(
                "An estimator needs its features in memory, as the first argument: "
                'evaluate(frame, truth="outcome", estimator=...), or evaluate(X, truth=y, ...).'
            )
        size = given.shape[0] if hasattr(given, "shape") else len(given)
        return cls(given, pd.DataFrame(index=range(size)), spec)

    @classmethod
    def _of_file(cls, spec: Spec) -> "FeatureRows":
        options = read_options(spec)
        names = read_table(spec.data, {}, options).names
        roles: dict[str, Role] = dict.fromkeys(names, "either")
        sheet = read_table(spec.data, roles, options)
        frame = sheet.frame[list(names)].reset_index(drop=True)
        return cls(
            given=frame,
            table=frame.copy(deep=False),
            spec=spec,
            origin=Origin(sheet.name, sheet.sha256),
            notes=[Note("file_note", text=note) for note in sheet.notes],
        )

    @property
    def columns(self) -> list[Any]:
        """The names of the given columns, of which a matrix has none."""
        return list(getattr(self.given, "columns", ()))

    @property
    def truth(self) -> "pd.Series[Any]":
        return as_series("truth", self.table[self.spec.truth])

    def _named(self, argument: str, given: Any) -> Any:
        """Return an argument as the names of columns, and note that those are taken."""
        if given is None:
            return None
        if isinstance(given, Mapping):
            return {key: self._named(argument, part) for key, part in given.items()}
        if isinstance(given, str | int) and self.columns:
            require_column(argument, given, self.columns)
            self.taken.setdefault(given, argument)
            return given
        is_a_list = isinstance(given, list | tuple) and all(isinstance(part, str) for part in given)
        if is_a_list and len(given) != len(self.table):
            return [self._named(argument, part) for part in given]
        return self._added(argument, given)

    def _added(self, argument: str, given: Any) -> Any:
        """Return the name of a column with these values, which is added unless it is there."""
        values = as_series(argument, given)
        if len(values) != len(self.table):
            raise InputError(
                f"The data has {counted(len(self.table), 'row')}, but {option(argument)} has "
                f"{counted(len(values), 'value')}. They must describe the same rows."
            )
        require_one_index([("data", self.spec.data), (argument, given)])
        values = values.reset_index(drop=True)

        own_name = values.name if isinstance(values.name, str) else None
        is_a_column = own_name in self.columns
        if is_a_column and argument not in _OF_GROUPS:
            self.taken.setdefault(own_name, argument)
        if argument == "truth":
            copies = [name for name in self.columns if _are_equal(self.table[name], values)]
            self.taken |= dict.fromkeys(copies, argument)
        if is_a_column and _are_equal(self.table[own_name], values):
            return own_name
        name = unused_name(argument if is_a_column else own_name or argument, self.table)
        self.table[name] = values
        return name

    def features_for(self, estimator: Estimator) -> Any:
        """Return the columns that it was fitted to, or else those that no argument has taken."""
        if not self.columns:
            return self.given
        names = self.names_for(estimator)
        if not names:
            raise InputError("The data has no column left for the estimator to take as a feature.")
        return estimator.as_fitted(self.given[names])

    def names_for(self, estimator: Estimator) -> list[Any]:
        """Return the names of an estimator's features, of which a matrix has none."""
        if estimator.fitted_features is None:
            return [name for name in self.columns if name not in self.taken]
        # Whether it can do without a column that is absent is for the estimator to say.
        present = [name for name in estimator.fitted_features if name in self.columns]
        return present or self.columns

    def about_ids(self, estimators: list[Estimator]) -> Iterator[Note]:
        """Yield a finding on the features that are named like an id or a saved row number."""
        names = dict.fromkeys(
            name for estimator in estimators for name in self.names_for(estimator)
        )
        if suspects := [name for name in names if _LIKE_A_ROW_KEY.fullmatch(str(name))]:
            yield Note("id_among_features", columns=suspects)

    def about_groups(self, estimators: list[Estimator]) -> Iterator[Note]:
        """Yield a finding on the columns that are groups, and so are not features."""
        groups = [name for name, argument in self.taken.items() if argument in _OF_GROUPS]
        if groups and any(estimator.fitted_features is None for estimator in estimators):
            yield Note("not_a_feature", columns=groups, argument=self.taken[groups[0]])


def _are_equal(column: "pd.Series[Any]", values: "pd.Series[Any]") -> bool:
    """Return whether two columns hold the same values, whatever their types."""
    first = slice(0, 20)  # which nearly always settle it
    return all(
        column[rows].astype(object).equals(values[rows].astype(object))
        for rows in (first, slice(None))
    )


def unused_name(wanted: str, table: pd.DataFrame) -> str:
    while wanted in table:
        wanted += "_"
    return wanted
