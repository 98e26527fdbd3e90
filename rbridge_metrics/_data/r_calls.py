"""How a task's rows are put to R. A task overrides what differs, and keeps its R in `in_r.R`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from inspect import getmodule
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rbridge_metrics._core.figures import Slot
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._core.rows import Predictions
from rbridge_metrics._data.sample import Sample

MOST_EXPANDED_ROWS = 2_000_000  # beyond it R gets counts as weights


@dataclass(frozen=True)
class TableCheck:
    """Numbers of a table in the report, and the R code that should give them."""

    table: str
    values: ArrayLike
    code: str
    variables: dict[str, Any] = field(default_factory=dict)
    label: str | None = None
    part: str = "table"
    scale: float = 1.0


@dataclass(frozen=True)
class RCalls:
    """For one model in one cell.

    R code sees `truth`, the model's outputs and facts by name, the row weights `w`, `level`, and
    whatever the task's `bind` adds. Classes go by position, so users' text never enters R code.
    """

    packages: ClassVar[dict[str, str]] = {}  # by function: the package that it is taken from
    coded: ClassVar[tuple[str, ...]] = ()  # the columns that hold one of the task's levels

    sample: Sample
    name: str

    @classmethod
    @cache
    def source(cls) -> str:
        """Definitions in R, one to a paragraph; a later one replaces an earlier of its name."""
        folders = dict.fromkeys(getattr(getmodule(c), "__package__", "") for c in cls.__mro__[::-1])
        found = (files(folder) / "in_r.R" for folder in folders if folder)
        return "\n\n".join(file.read_text(encoding="utf-8") for file in found if file.is_file())

    @property
    def model(self) -> Predictions:
        return self.sample.models[self.name]

    @property
    def is_expanded(self) -> bool:
        """Whether R repeats rows by their counts, which is how its packages take them."""
        return self.sample.counts is not None and self.sample.n <= MOST_EXPANDED_ROWS

    @property
    def weighted(self) -> bool:
        sample = self.sample
        return sample.weights is not None or (sample.counts is not None and not self.is_expanded)

    def labels(self) -> dict[str, tuple[str, ...]]:
        """Of each column that R has as codes."""
        return dict.fromkeys(self.coded, self.sample.task.levels)

    def inputs(self) -> dict[str, Any]:
        """The outputs that R is given; `bind` derives any others."""
        return {k: v for k, v in self.model.outputs.items() if isinstance(v, np.ndarray)}

    def facts(self, from_file: bool) -> dict[str, Any]:
        """What `bind` and the definitions need besides: for `inputs`, or for the file's columns."""
        return {}

    def terms(self, k: str) -> dict[str, str]:
        """The placeholders of templates. `k` is the R expression for the class in question."""
        return {}

    def figure(self, template: str, measure: Measure, slot: Slot) -> str:
        return template.format(**self.terms(""))

    def package_takes(self, measure: Measure, slot: Slot) -> bool:
        """Whether the measure's `call` suits these rows; if not, its definition is used."""
        return not self.weighted and self.sample.n <= measure.r.most_rows

    def split_checks(self, table: Callable[[str], pd.DataFrame]) -> Iterator[TableCheck]:
        """Of `Task.split_tables`. `table` gives this model's rows of one."""
        yield from ()

    def chart_checks(self, table: Callable[[str], pd.DataFrame]) -> Iterator[TableCheck]:
        """Of `Task.chart_data`."""
        yield from ()
