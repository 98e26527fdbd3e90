"""New rows as the columns that a model was fitted on: the same kinds, and the same levels."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._data.column import as_number
from rbridge_metrics._data.labels import Finder, is_logical, text_of
from rbridge_metrics._errors import InputError, counted, listed, quoted


@dataclass(frozen=True)
class Predictor:
    """A column that the model needs. models.R gives its `kind`, and its `levels` if it has any."""

    name: str
    kind: str
    levels: list[str] | None
    zone: str = ""  # of a time; empty for the machine's

    @property
    def is_text(self) -> bool:
        return self.kind in ("character", "factor", "ordered")

    def settled(self, values: "pd.Series[Any]") -> "Predictor":
        """Where the model did not record the kind, the one that R would give these values."""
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
        """The values as they are sent to R. Their index is the rows' places, for messages."""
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
        """Only with the year first, since 04/03/2024 is not the same day everywhere."""
        time = pd.to_datetime(text_of(value), format="ISO8601", errors="coerce")
        if pd.isna(time):
            raise InputError(
                f"The model takes {quoted(self.name)} as dates, but it has {quoted(value)} "
                f"({_first(values, (values == value).to_numpy(bool, na_value=False))}). Write them "
                "like 2024-03-04, or with a time like 2024-03-04T15:00:00Z."
            )
        return time.strftime("%Y-%m-%d" if self.kind == "Date" else "%Y-%m-%d %H:%M:%S.%f%z")

    def _codes(self, values: "pd.Series[Any]", levels: list[str]) -> np.ndarray:
        codes, distinct = pd.factorize(values)
        found = list(map(Finder(levels), distinct))
        if None in found:
            unseen = [place for place, code in enumerate(found) if code is None]
            raise InputError(
                f"Column {quoted(self.name)} has {listed([text_of(distinct[i]) for i in unseen])} "
                f"({_first(values, np.isin(codes, unseen))}), which the model never saw. It knows "
                f"{listed(levels)}. Recode those rows, or leave them out."
            )
        return np.asarray(np.array([*found, -1])[codes])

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
    place = f"{values.index.name} {values.index[int(flags.argmax())]}"
    return f"{counted(int(flags.sum()), 'row')}, first at {place}"
