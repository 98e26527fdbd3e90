"""The result of `evaluate`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from rbridge_metrics._core.estimates import Estimate, distinct
from rbridge_metrics._data.splits import Place
from rbridge_metrics._errors import InputError
from rbridge_metrics._findings import Finding, Note
from rbridge_metrics._phrases import quoted, suggestion
from rbridge_metrics._results.display import framed, gates_in_brief, listing, lit, table
from rbridge_metrics._results.frames import (
    OF_ANY_TASK,
    detail_tables,
    from_parts,
    from_records,
    named_rows,
    rows_with,
)
from rbridge_metrics._results.overview import flattened, headline, overview
from rbridge_metrics._results.parity import Parity, ParityRecord
from rbridge_metrics._results.records import Comparison, Document, Gate, Result, Setup
from rbridge_metrics._results.selecting import choose, horizon_meant, look_up, narrow, split_meant
from rbridge_metrics._sentences import say

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_LIGHTS, _MOST_FINDINGS = 4, 3  # that a result prints
_OF_MAIN_SPLIT = ("changes", "pooled")  # the tables that by default are as a report shows them

Parts = dict[str, list[dict[str, Any]]]  # tables by name, each as parts that are stacked


@dataclass(frozen=True, eq=False)
class EvaluationRecord:
    """All that was computed, as plain data."""

    figures: list[Estimate]
    setup: Setup
    comparisons: list[Comparison]
    details: Parts
    # These two are made when first asked for, from nothing that the caller can change.
    notes_or_maker: "list[Note] | Callable[[EvaluationRecord], list[Note]]"
    script: "str | Callable[[EvaluationRecord], str] | None" = None
    details_at: dict[Place, Parts] = field(default_factory=dict)  # of other splits and of groups
    gates: list[Gate] = field(default_factory=list)
    # The previous evaluation's figures, each under the key of ours that is set against it.
    before: list[Estimate] = field(default_factory=list)
    parity: ParityRecord | None = None
    document: Document = field(default_factory=Document)
    inputs: tuple[Path, ...] = ()  # the files that a report must not replace; not stored

    @cached_property
    def notes(self) -> list[Note]:
        if callable(self.notes_or_maker):
            return self.notes_or_maker(self)
        return self.notes_or_maker

    @cached_property
    def findings(self) -> list[Finding]:
        name_models = len(self.setup.all_models) > 1
        return list(dict.fromkeys(note.finding(name_models) for note in self.notes))

    @cached_property
    def r_script(self) -> str | None:
        return self.script(self) if callable(self.script) else self.script

    def whole_table(self, name: str) -> pd.DataFrame:
        """Return a table with the rows of every split, if it has a column for them."""
        return from_parts(name, self.details.get(name, []))

    def table_of(self, name: str, split: Any, group: Any) -> pd.DataFrame:
        """Return a table's rows of one split and group, as `Evaluation.table` takes those."""
        table, main = self.whole_table(name), self.setup.splits.main
        if name in _OF_MAIN_SPLIT and split is None:
            split = main
        elif name in OF_ANY_TASK and split is None and group is None:
            return table

        split = split_meant(self.setup, split)
        if split is not None:
            split = choose("split", split, distinct(self.figures, "split"))
        if group is not None:
            group = choose("group", group, distinct(self.figures, "group"))
        # A table either has its own columns for these keys, or is kept apart for each place.
        if "split" in table and "group" in table:
            return rows_with(table, split=split, group=group)
        if "split" in table and group is None:
            return rows_with(table, split=split)
        if (split, group) == (main, None):
            return table
        details = self.details_at.get((split, group))
        if details is None or "split" in table:
            raise InputError(
                f"The table {quoted(name)} is not kept for those rows. Evaluate them by themselves."
            )
        return from_parts(name, details.get(name, []))


class Evaluation(Result[EvaluationRecord]):
    """The result of `evaluate` or `load`: every figure with its interval, as plain data.

    Attributes:
        metrics: A data frame with one row for each figure.
        comparisons: A data frame of paired differences between models, `model` minus `baseline`,
            within each held-out split.
        conclusion: One sentence on whether any model is really better, or None without comparisons.
        requirements: A data frame that says whether each model meets each gate.
        findings: A list of `Finding`, the most important first.
        parity: The `Parity` from the check against R, or None if R was not asked.
        task: `"regression"`, `"binary"`, `"multiclass"` or `"survival"`.
        positive: The event class of a binary task.
    """

    @cached_property
    def metrics(self) -> pd.DataFrame:
        return from_records("metrics", self._record.figures)

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        return from_records("comparisons", self._record.comparisons)

    @cached_property
    def requirements(self) -> pd.DataFrame:
        return from_records("requirements", self._record.gates)

    @property
    def findings(self) -> list[Finding]:
        return self._record.findings

    @cached_property
    def parity(self) -> Parity | None:
        return Parity(self._record.parity) if self._record.parity else None

    @property
    def task(self) -> str:
        """The kind of outcome, such as `regression`, `binary` or `multiclass`."""
        return self._record.setup.task

    @property
    def positive(self) -> str | None:
        """The event class of a binary task."""
        return self._record.setup.positive

    @property
    def conclusion(self) -> str | None:
        """One sentence on whether any model is really better; None without comparisons."""
        return self._record.setup.conclusion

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
        horizon: float | None = None,
    ) -> float:
        """Return one estimate, by default that of the test split or the latest period as a whole.

        Args:
            measure: The name of the measure, such as `"auc"`.
            model: The model. It is needed only when there are several.
            split: One split, `"held_out"` for all held-out rows together, or `"all"` for all rows.
            group: One subgroup.
            fold: One fold.
            scope: `"pooled"` for all rows together, `"fold"` for one fold, `"fold_mean"` for the
                mean over the folds, or `"random_effects"` for the mean over the centres of `pool`.
            label: One class. In a binary task, the default is the positive class.
            average: An average over the classes: `"macro"`, `"weighted"` or `"micro"`.
            horizon: The horizon. It is needed only when there are several.

        Example:
            >>> ev = rm.evaluate(truth=[1, 0, 1, 0], score=[0.9, 0.8, 0.4, 0.1], bootstrap=0)
            >>> ev.value("sensitivity")
            0.5
        """
        row = look_up(
            self._record.figures,
            self._record.setup,
            measure,
            model=model,
            split=split,
            group=group,
            fold=fold,
            scope=scope,
            label=label,
            average=average,
            horizon=horizon,
        )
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
        horizon: float | None = None,
    ) -> tuple[float, float]:
        """Return the confidence interval of one estimate, or two NaNs if it has none.

        Args:
            measure, model, split, group, fold, scope, label, average, horizon: As for `value`.

        Example:
            >>> ev = rm.evaluate(truth=[1, 0, 1, 0], score=[0.9, 0.8, 0.4, 0.1], bootstrap=0)
            >>> ev.interval("sensitivity")
            (0.0125..., 0.9874...)
        """
        row = look_up(
            self._record.figures,
            self._record.setup,
            measure,
            model=model,
            split=split,
            group=group,
            fold=fold,
            scope=scope,
            label=label,
            average=average,
            horizon=horizon,
        )
        return float(row.low), float(row.high)

    def confusion(self, *, model: str | None = None, split: Any = None) -> pd.DataFrame:
        """Return the confusion matrix in caret's layout: predictions in rows, and the truth in
        columns.

        Args:
            model: The model. It is needed only when there are several.
            split: One split, or `"all"` for all rows together. The default is that of `value`.

        Example:
            >>> ev = rm.evaluate(truth=[1, 0, 1, 0], score=[0.9, 0.8, 0.4, 0.1], bootstrap=0)
            >>> print(ev.confusion().loc["0", "1"])  # predicted 0, truly 1
            1
        """
        cells = self._record.whole_table("confusion")
        if cells.empty:
            raise InputError("There is no confusion matrix: no class measure was computed.")
        own = narrow(named_rows(cells), "model", model)
        cells = pd.DataFrame(narrow(own, "split", split_meant(self._record.setup, split)))
        # reticulate keeps an index of objects as row names.
        levels = pd.Index(self._record.setup.levels, dtype=object)
        matrix = cells.pivot(index="predicted", columns="truth", values="count")
        matrix = matrix.reindex(index=levels, columns=levels).fillna(0.0)
        matrix.index, matrix.columns = levels.rename("predicted"), levels.rename("truth")
        has_fractions = self._record.setup.weighted or self._record.setup.imputations
        return matrix if has_fractions else matrix.astype("int64")

    def table(
        self, name: str, *, split: Any = None, group: Any = None, horizon: float | None = None
    ) -> pd.DataFrame:
        """Return the data behind a chart or table of the report, as a data frame.

        Args:
            name: The name of the table, such as `"thresholds"`, `"curves"` or `"grades"`.
            split: The split, or `"all"`. The default is that of `value`, but `changes` and `pooled`
                are of the report's main split, and `sizes` and `split_differences` list them all.
            group: A subgroup within that split. Tables are kept for up to 12 splits or groups.
            horizon: One of several horizons. By default the table has a column for them all.

        Example:
            >>> ev = rm.evaluate(truth=[1, 0, 1, 0], score=[0.9, 0.8, 0.4, 0.1], bootstrap=0)
            >>> ev.table("thresholds")["rule"].tolist()
            ['youden', 'f1']
        """
        record = self._record
        if name not in record.details and name not in (known := detail_tables()):
            raise InputError(f"There is no table {quoted(name)}. {suggestion(name, known)}")
        table = record.table_of(name, split, group)
        if horizon is not None:
            horizon = horizon_meant(record.setup, horizon)
            table = rows_with(table, horizon=horizon) if "horizon" in table else table
        return table.reset_index(drop=True)

    def to_dict(self) -> dict[str, float]:
        """Return what `value` gives by default as one flat dictionary, for `mlflow.log_metrics`.

        A plain name, such as `sensitivity`, is the positive class's figure. Other keys look like
        `sensitivity.macro` and `sensitivity.class_no`, and the limits of an interval add `.low`
        and `.high`. With several models, each key begins with its model, as in `glm/auc`.
        With several horizons, keys are like `auc.horizon_3`.

        Example:
            >>> ev = rm.evaluate(truth=[1, 0, 1, 0], score=[0.9, 0.8, 0.4, 0.1], bootstrap=0)
            >>> ev.to_dict()["auc"]
            0.75
        """
        return flattened(self._record.figures, self._record.setup)

    def plot(self, chart: str | None = None, **options: Any) -> "Axes":
        """Draw a chart, as `rm.plot` does. The default is the first on the report's page one.

        Args:
            chart: The name of the chart.
            options: `model`, `split`, `group`, `horizon`, `measure`, `labels` or `ax`.

        Example:
            >>> ev = rm.evaluate(truth=[1, 0, 1, 0], score=[0.9, 0.8, 0.4, 0.1], bootstrap=0)
            >>> ev.plot().get_ylabel()
            'Sensitivity'
        """
        # This is the one import that points to a later layer, as pyproject.toml declares.
        from rbridge_metrics._report.plotting import plot

        return plot(self, chart, **options)

    def _lights(self) -> list[tuple[str, str]]:
        """Return the verdicts of the gates and of R, each with its light."""
        record = self._record
        lights = gates_in_brief(record.gates, record.setup, _MOST_LIGHTS)
        if record.parity is not None:
            words, grounds = record.parity.verdict
            agrees = say("parity.agrees_in_brief", has_gaps=bool(record.parity.not_repeated))
            lights.append(("green", agrees) if record.parity.ok else ("red", f"{words}: {grounds}"))
        return lights

    def _remarks(self) -> list[str]:
        """Return the conclusion and the first findings, and say where the rest is."""
        findings = [str(finding) for finding in self.findings]
        rest = say(
            "evaluation.rest",
            figures=len(self._record.figures),
            findings=len(findings[_MOST_FINDINGS:]),
            has_gates=bool(self._record.gates),
        )
        return list(filter(None, [self.conclusion, *findings[:_MOST_FINDINGS], rest]))

    def __repr__(self) -> str:
        figures, setup = self._record.figures, self._record.setup
        verdicts = [sentence for _, sentence in self._lights()]
        shown = overview(figures, setup).to_string()
        return "\n".join([headline(figures, setup), shown, *verdicts, *self._remarks()])

    def _repr_html_(self) -> str:
        figures, setup = self._record.figures, self._record.setup
        shown = overview(figures, setup)
        return framed(
            f"<p><strong>{escape(headline(figures, setup))}</strong></p>",
            table(["", *shown.columns], shown.itertuples()),
            *(lit(light, f"{light.capitalize()}:", sentence) for light, sentence in self._lights()),
            listing(self._remarks()),
        )
