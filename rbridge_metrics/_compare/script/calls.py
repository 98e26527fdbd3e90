"""A recorded call of an evaluation function, and its figures by that function's definition."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._compare.script.packages import caret, clinical, proc, rocr, tidymodels
from rbridge_metrics._compare.script.packages.definition import Figures, NotRecomputed
from rbridge_metrics._compare.script.recording import ScriptRecord
from rbridge_metrics._compare.script.rows import RecordedRows, first
from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._phrases import in_words

DEFINITIONS = {
    name: definition
    for package in (caret, rocr, proc, tidymodels, clinical)
    for name, definition in package.DEFINITIONS.items()
}
_MOST_POINTS = 12  # more values under one name are a curve


@contextmanager
def as_far_as_it_goes() -> Iterator[None]:
    """Turn any error into `NotRecomputed`, since R takes inputs that our code does not."""
    try:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            yield
    except (NotRecomputed, MemoryError):
        raise
    except Exception as error:
        raise NotRecomputed("Python's definition does not take such inputs.") from error


def rows_in(taken: dict[str, Any]) -> RecordedRows:
    """Return the rows in a record, or none if its columns make none, as where R recycles one."""
    try:
        with as_far_as_it_goes():
            return RecordedRows.of(taken)
    except NotRecomputed:
        return RecordedRows(pd.DataFrame())


@dataclass(frozen=True, eq=False)
class RecordedCall:
    """One call of an evaluation function, with R's figures and ours."""

    record: ScriptRecord

    @property
    def function(self) -> str:
        return str(self.record.one("called"))

    @property
    def has_definition(self) -> bool:
        return self.function in DEFINITIONS

    @cached_property
    def rows(self) -> RecordedRows:
        return rows_in(self.record.taken)

    @cached_property
    def theirs(self) -> dict[str, Floats]:
        """R's figures, by name."""
        figures = dict(self.record.taken.get("figures") or {})
        return _one_by_one(
            {name: values for name, values in figures.items() if _are_numbers(values)}
        )

    @property
    def printed(self) -> list[str]:
        """The names of the figures that its result shows."""
        if "printed" not in self.record.taken:
            return list(self.theirs)
        return [name for name in self.record.several("printed") if name in self.theirs]

    @cached_property
    def ours(self) -> dict[str, Floats] | str:
        """The figures by the function's own definition, or why there are none."""
        try:
            return self.computed(self.rows)
        except NotRecomputed as reason:
            return str(reason)

    def computed(self, rows: RecordedRows) -> dict[str, Floats]:
        """Return the figures that the function gives for some rows, or raise `NotRecomputed`."""
        if unknown := self.record.several("unknown"):
            options = in_words(unknown)
            raise NotRecomputed(f"It was called with {options}, which Python does not implement.")
        if not self.has_definition:
            raise NotRecomputed(f"Python has no definition of {self.function}.")
        with as_far_as_it_goes():
            settings = dict(_plain(self.record.taken.get("settings", {})))
            return _one_by_one(DEFINITIONS[self.function](rows, **settings))


def _one_by_one(figures: Figures) -> dict[str, Floats]:
    """Return a few values under one name as figures of their own."""
    separate: dict[str, Floats] = {}
    for name, given in figures.items():
        values = np.ravel(given).astype(float)
        if 1 < len(values) <= _MOST_POINTS:
            separate |= {f"[{at + 1}] / {name}": values[at : at + 1] for at in range(len(values))}
        else:
            separate[name] = values
    return separate


def _are_numbers(values: Any) -> bool:
    return isinstance(values, np.ndarray) and values.dtype.kind in "fi" and values.size > 0


def _plain(value: Any) -> Any:
    """Return R's settings with scalars in place of vectors of length 1."""
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    return first(value) if len(value) == 1 else list(value)
