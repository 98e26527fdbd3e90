"""Gives a column of new rows the type that it had when R fitted the model."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._data.columns import as_number
from rbridge_metrics._data.labels import Finder, is_logical, text_of
from rbridge_metrics._errors import InputError
from rbridge_metrics._io.content import Role
from rbridge_metrics._phrases import counted, listed, quoted


@dataclass(frozen=True)
class Predictor:
    """A column that the model needs. R gives its `kind`, and its `levels` if it has any.

    The kind is R's class, or else says what the model left open: `any` class will do, the column is
    `optional`, or the model uses a factor's `codes` and has not saved its levels.
    """

    name: str
    kind: str
    levels: list[str] | None
    zone: str = ""  # of a time; empty for the machine's

    @property
    def is_text(self) -> bool:
        return self.kind in ("character", "factor", "ordered")

    @property
    def role(self) -> Role:
        """How the column is read from a file."""
        if self.is_text:
            return "label"
        return "number" if self.kind == "numeric" else "either"

    def settled(self, values: "pd.Series[Any]") -> "Predictor":
        """Return it with the kind that R would give these values, if the model left that open."""
        if self.kind == "optional":
            return replace(self, kind="any").settled(values)
        if self.kind not in ("any", "codes", "codes or numeric"):
            return self
        if isinstance(values.dtype, pd.CategoricalDtype):
            kind = "factor" if self.kind == "any" else "ordered"
            return Predictor(self.name, kind, list(map(text_of, values.cat.categories)))
        if self.kind != "codes":
            if all(is_logical(text_of(value)) for value in values.dropna().unique()):
                return replace(self, kind="logical")
            if pd.api.types.is_numeric_dtype(values.infer_objects()):
                return replace(self, kind="numeric")
        if self.kind == "any":
            return replace(self, kind="character")
        raise InputError(
            f"The model did not save the levels of {quoted(self.name)}, and it depends on their "
            "order. Pass that column as a Categorical, or as a factor in an .rds file, with the "
            "levels of the training data in their order."
        )

    def restore(self, values: "pd.Series[Any]") -> Any:
        """Return the values as they are sent to R. Their index is the rows' places,
        for messages.
        """
        if self.levels is not None:
            factor = pd.Categorical.from_codes(
                self._codes(values, self.levels), pd.Index(self.levels), self.kind == "ordered"
            )
            return np.asarray(factor, dtype=object) if self.kind == "character" else factor
        if self.kind == "logical":
            return np.array([0, 1, np.nan])[self._codes(values, ["FALSE", "TRUE"])]
        if self.is_text or self.kind in ("Date", "POSIXct"):
            codes, distinct = pd.factorize(values)
            texts = map(text_of if self.is_text else partial(self._time, values), distinct)
            return np.array([*texts, None], dtype=object)[codes]
        return self._numbers(values)

    def _time(self, values: "pd.Series[Any]", value: Any) -> str:
        """Return a date or time for R. The year must come first, as 04/03/2024 is ambiguous."""
        time = pd.to_datetime(text_of(value), format="ISO8601", errors="coerce")
        if pd.isna(time):
            raise InputError(
                f"The model takes {quoted(self.name)} as dates, but it has {quoted(value)} "
                f"({_first(values, (values == value).to_numpy(bool, na_value=False))}). Write them "
                "like 2024-03-04, or with a time like 2024-03-04T15:00:00Z."
            )
        return time.strftime("%Y-%m-%d" if self.kind == "Date" else "%Y-%m-%d %H:%M:%S.%f%z")

    def _codes(self, values: "pd.Series[Any]", levels: list[str]) -> np.ndarray:
        """Return each value's position among the model's levels, and -1 for a missing value."""
        codes, distinct = pd.factorize(values)
        among_levels = list(map(Finder(levels), distinct))
        unseen = [code for code, position in enumerate(among_levels) if position is None]
        if unseen:
            labels = [text_of(distinct[code]) for code in unseen]
            raise InputError(
                f"Column {quoted(self.name)} has {listed(labels)} "
                f"({_first(values, np.isin(codes, unseen))}), which the model never saw. It knows "
                f"{listed(levels)}. Recode those rows, or leave them out."
            )
        return np.asarray(np.array([*among_levels, -1])[codes])

    def _numbers(self, values: "pd.Series[Any]") -> np.ndarray:
        if pd.api.types.is_numeric_dtype(values):
            return values.to_numpy(dtype=float, na_value=np.nan)
        numbers = np.array([as_number(value) for value in values])
        if (strays := np.isnan(numbers) & values.notna().to_numpy()).any():
            raise InputError(
                f"The model takes {quoted(self.name)} as numbers, but it has "
                f"{quoted(values[strays].iloc[0])} ({_first(values, strays)}). Correct those rows."
            )
        return numbers


def _first(values: "pd.Series[Any]", flags: np.ndarray) -> str:
    """Return how many rows are flagged and where the first is, for a message."""
    place = f"{values.index.name} {values.index[int(flags.argmax())]}"
    return f"{counted(int(flags.sum()), 'row')}, first at {place}"
