"""The result of `evaluate`."""

import warnings
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd

from rbridge_metrics._errors import InputError, quoted, suggestion
from rbridge_metrics._results import tables
from rbridge_metrics._results.lookup import look_up, narrow
from rbridge_metrics._results.overview import headline, overview
from rbridge_metrics._results.parity import Parity
from rbridge_metrics._results.setup import Document, Finding, Setup


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """Every figure with its interval, as plain data. Made by `evaluate` or `load`.

    Attributes:
        metrics: One row per figure.
        comparisons: Paired differences between models, `model` minus `baseline`.
        requirements: Whether each model meets each of `require`.
        findings: Cautions in plain words, each with a stable code.
        parity: R's verdict, or None when R was not asked.
    """

    metrics: pd.DataFrame
    comparisons: pd.DataFrame
    requirements: pd.DataFrame
    findings: list[Finding]
    parity: Parity | None
    _setup: Setup
    _details: dict[str, pd.DataFrame]
    _document: Document = field(default_factory=Document)
    _inputs: tuple[Path, ...] = ()  # the files that a report must not replace; not stored

    @property
    def task(self) -> str:
        """`regression`, `binary` or `multiclass`."""
        return self._setup.task

    @property
    def positive(self) -> str | None:
        """The event class of a binary task."""
        return self._setup.positive

    @property
    def conclusion(self) -> str | None:
        """One sentence on whether any model is really better; None without comparisons."""
        return self._setup.conclusion

    def value(
        self,
        measure: str,
        *,
        model: str | None = None,
        split: Any = None,
        group: Any = None,
        fold: Any = None,
        scope: str | None = None,
        label: Any = None,
        average: str | None = None,
    ) -> float:
        """One estimate. A key left out means all rows and, in a binary task, the positive class."""
        keys = {"model": model, "split": split, "group": group, "fold": fold, "scope": scope}
        row = self._look_up(measure, label=label, average=average, **keys)
        return float(row.estimate)

    def interval(
        self,
        measure: str,
        *,
        model: str | None = None,
        split: Any = None,
        group: Any = None,
        fold: Any = None,
        scope: str | None = None,
        label: Any = None,
        average: str | None = None,
    ) -> tuple[float, float]:
        """The interval of the estimate that `value` selects; NaN where there is none."""
        keys = {"model": model, "split": split, "group": group, "fold": fold, "scope": scope}
        row = self._look_up(measure, label=label, average=average, **keys)
        return float(row.low), float(row.high)

    def _look_up(self, measure: str, **keys: Any) -> Any:
        row = look_up(self.metrics, self.positive, measure, **keys)
        if row.split is None and self._setup.training_split not in (None, self._setup.test_split):
            warnings.warn(
                "This figure mixes training and test rows. For that of the report, pass "
                f"split={quoted(self._setup.test_split)}.",
                stacklevel=3,
            )
        return row

    def confusion(self, *, model: str | None = None, split: Any = None) -> pd.DataFrame:
        """The confusion matrix as caret lays it out: predictions in rows, the truth in columns."""
        cells = self.table("confusion")
        if cells.empty:
            raise InputError("There is no confusion matrix: no class measure was computed.")
        cells = narrow(narrow(cells, "model", model), "split", split)
        levels = pd.Index(self._setup.levels, dtype=object)  # reticulate keeps these as row names
        matrix = cells.pivot(index="predicted", columns="truth", values="count")
        matrix = matrix.reindex(index=levels, columns=levels).fillna(0.0)
        matrix.index, matrix.columns = levels.rename("predicted"), levels.rename("truth")
        return matrix if self._setup.weighted else matrix.astype("int64")

    def table(self, name: str) -> pd.DataFrame:
        """The data behind a chart or table of the report, such as `thresholds` or `curves`."""
        if name not in tables.DETAILS:
            raise InputError(
                f"There is no table {quoted(name)}. {suggestion(name, tables.DETAILS)}"
            )
        return self._details[name].copy() if name in self._details else tables.from_rows(name, [])

    def _remarks(self) -> list[str]:
        return [str(each) for each in (self.conclusion, *self.findings, self.parity) if each]

    def __repr__(self) -> str:
        table = overview(self.metrics, self._setup).to_string()
        return "\n".join([headline(self.metrics, self._setup), table, *self._remarks()])

    def _repr_html_(self) -> str:
        table = overview(self.metrics, self._setup).to_html(border=0)
        remarks = "".join(f"<li>{escape(remark)}</li>" for remark in self._remarks())
        # The classes stop a notebook from reading $...$ in a label as mathematics.
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"<p>{escape(headline(self.metrics, self._setup))}</p>{table}<ul>{remarks}</ul></div>"
        )
