"""`explain`, and its result."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from html import escape
from typing import Any, Literal

import numpy as np
import pandas as pd

from rbridge_metrics._compare.meaning import MADE_FROM
from rbridge_metrics._compare.reading import ModelRows, Printed, parse, read_model_rows
from rbridge_metrics._compare.search import (
    Attempt,
    Outcome,
    Quantity,
    Search,
    Status,
    explore,
    judge_attempts,
    nearest_misses,
)
from rbridge_metrics._core import digits
from rbridge_metrics._core.measure import Measure, meant_by
from rbridge_metrics._errors import InputError, announce, counted, listed, option, quoted
from rbridge_metrics._results import display
from rbridge_metrics._results.records import named_rows
from rbridge_metrics._spec import Spec, documented
from rbridge_metrics._tasks.registry import every_measure, find

_KAPPAS = ("kappa", "kappa_linear", "kappa_quadratic")
COLUMNS = ["model", "measure", "label", "average", "conventions", "value", "ours", "r", "python"]
_SHOWN = 5
_LIGHTS = {"explained": "green", "too_few_digits": "amber", "nothing_fits": "red"}


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """The result of `explain`: the conventions under which the data gives a number.

    Attributes:
        value: The number, as it was given.
        status: `"explained"`, `"too_few_digits"` or `"nothing_fits"`.
        matches: A data frame of the ways to reproduce the number, the simplest first.
        nearest: If there is none, the closest misses, with the same columns.
        notes: What had to be assumed about the data.
    """

    value: str
    status: Status
    matches: pd.DataFrame
    nearest: pd.DataFrame
    notes: tuple[str, ...]
    _titles: dict[str, str]
    _several_models: bool
    _measure_is_named: bool
    _misnamed_as: str  # the title of the measure that was named, if it is another

    def __repr__(self) -> str:
        return "\n".join(self._lines())

    def _repr_html_(self) -> str:
        shown = named_rows(self._table[:_SHOWN])
        rows = [
            [
                self._title(row),
                *map(digits.exact, (row.value, row.ours)),
                " ".join(_conventions(row)),
            ]
            for row in shown
        ]
        return display.framed(
            display.lit(_LIGHTS[self.status], self._headline()),
            display.table(["Measure", "Value", "Ours", "How"], rows),
            *(
                f"<div><code>{escape(call)}</code></div>"
                for row in shown[:1]
                for call in _calls(row)
            ),
            display.listing(self._remarks()),
        )

    @property
    def _table(self) -> pd.DataFrame:
        return self.nearest if self.matches.empty else self.matches

    def _remarks(self) -> list[str]:
        more = len(self._table) - _SHOWN
        left_out = [f"{counted(more, 'more match', 'more matches')} not shown."] * (more > 0)
        return [*left_out, *self.notes]

    def _lines(self) -> list[str]:
        lines = [self._headline()]
        for place, row in enumerate(named_rows(self._table[:_SHOWN]), start=1):
            lines += ["", f"{place}. {self._title(row)} is {digits.exact(row.value)}"]
            lines += [f"   {line}" for line in _details(row)]
        remarks = self._remarks()
        return [*lines, *([""] if remarks else []), *remarks]

    def _headline(self) -> str:
        if self._misnamed_as:
            return f"Nothing gives {self.value} as {self._misnamed_as}, but another measure fits."
        if self.status == "explained":
            return f"{self.value} is explained."
        if self.status == "too_few_digits":
            name_it = "" if self._measure_is_named else f", or name the {option('measure')}"
            return (
                f"{self.value} has too few digits to tell: what follows fits, but may do so by "
                f"chance. Give more digits{name_it}."
            )
        return f"Nothing fits {self.value}. Check that it came from these rows and predictions." + (
            " The nearest misses:" if not self.nearest.empty else ""
        )

    def _title(self, row: Any) -> str:
        title = self._titles[row.measure]
        if pd.notna(row.label):
            title += f" for {quoted(row.label)}"
        elif pd.notna(row.average):
            title += " over the classes"
        return f"{title} of {quoted(row.model)}" if self._several_models else title


def _conventions(row: Any) -> list[str]:
    told = [f"{'and' if k else 'when'} {words}" for k, words in enumerate(row.conventions)]
    return told or ["as we compute it"]


def _calls(row: Any) -> list[str]:
    return [lead + call for lead, call in (("R:      ", row.r), ("Python: ", row.python)) if call]


def _details(row: Any) -> list[str]:
    ours = [f"Ours:   {digits.exact(row.ours)}"] if row.conventions else []
    return [*_conventions(row), *ours, *_calls(row)]


@documented(in_full=False)
def explain(
    value: float | str,
    data: Any = None,
    *,
    truth: Any = None,
    predicted: Any = None,
    score: Any = None,
    probabilities: Any = None,
    measure: str | None = None,
    positive: Any = None,
    levels: Sequence[Any] | None = None,
    task: str | None = None,
    threshold: float | None = None,
    prevalence: float | None = None,
    split: Any = None,
    by: Any = None,
    fold: Any = None,
    model: Any = None,
    id: Any = None,
    weights: Any = None,
    counts: Any = None,
    missing: Literal["raise", "drop"] = "raise",
    truth_in: Literal["rows", "columns"] | None = None,
    sheet: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    low_is_positive: bool | Sequence[str] = False,
    grade: Any = None,
    time: Any = None,
    horizon: float | None = None,
    development: Any = None,
    main_split: Any = None,
    split_order: Sequence[Any] | None = None,
) -> Explanation:
    """Find out which conventions turn these predictions into a number that you got elsewhere.

    Args:
        value: The number, with every digit that was printed. Pass text to keep trailing zeros:
            `"0.50"`, `"94%"`, `"3.09e-13"` or `"NA"`.
        data: The predictions that the number came from, as for `evaluate`.
        measure: What the number is said to be, under our name or another program's. Without it,
            or if nothing fits it, every measure is tried.
        positive: The event class. You may leave it out, since both classes are tried in any case.
        missing: Rows with a missing value or an infinite score are always left out. Unless this is
            `"drop"`, that is reported as one of the conventions.
        ...

    Returns:
        An `Explanation`.

    Raises:
        InputError: The value or the data cannot be read. The message says why, and what to do.

    Example:
        >>> truth, predicted = [1.5, 2, 3, 4], [11, 12, 13, 15]
        >>> result = rm.explain("0.9806", truth=truth, predicted=predicted, measure="r2")
        >>> print(result.matches["conventions"][0][0])
        R² is the squared correlation, as in caret and yardstick
    """
    spec, printed = Spec.of(locals()), parse(value)
    announce("Reading the predictions")
    as_given, assumed = read_model_rows(spec)
    models = list(map(_with_classes_in_order, as_given))
    notes = [*assumed, *dict.fromkeys(map(str, models[0].notes))]
    named = None if measure is None else _measure(measure, models)
    announce("Trying conventions")
    outcome = search_for(printed, [Search(rows, named) for rows in models])
    really = ""
    if named is not None and not outcome.matches:
        other = search_for(printed, [Search(rows, None) for rows in models])
        if other.status == "explained":
            outcome, really = other, named.title
    if outcome.printed.unit != printed.unit:
        notes.append(f"{printed.text} was read as a percentage.")
    is_of_kappa = any(hit.quantity.measure.name in _KAPPAS for hit in outcome.matches)
    if models[0] is not as_given[0] and is_of_kappa:
        classes = listed(models[0].sample.task.levels)
        notes.append(
            f"A weighted kappa takes the classes in the order {classes}. "
            f"Pass {option('levels')} if that is not their order."
        )
    ours = {each.quantity: each.value for each in outcome.attempts if not each.conventions}
    misses = [] if outcome.matches else nearest_misses(outcome.attempts, outcome.printed)
    matches, nearest = (
        pd.DataFrame([_row(each, ours, models[0], missing) for each in chosen], columns=COLUMNS)
        for chosen in (outcome.matches, misses)
    )
    titles = {name: each.title for name, each in models[0].sample.task.measures.items()}
    return Explanation(
        *(printed.text, outcome.status, matches, nearest, tuple(notes)),
        *(titles, len(models) > 1, named is not None, really),
    )


def _with_classes_in_order(rows: ModelRows) -> ModelRows:
    """Other programs weight a kappa by the order in which the classes happen to be listed."""
    sample, model = rows.sample, rows.sample.models[rows.name]
    if len(sample.task.levels) < 3 or model.class_steps is not None:
        return rows
    ordered = replace(model, class_steps=np.arange(float(len(sample.task.levels))))
    return replace(rows, sample=replace(sample, models=sample.models | {rows.name: ordered}))


def _measure(name: str, models: list[ModelRows]) -> Measure:
    task = models[0].sample.task
    measure = meant_by(name, task.measures.values())
    if measure is None and task.levels:
        foreign = meant_by(name, MADE_FROM)
        measure = task.measures[MADE_FROM[foreign]] if foreign else None
    if measure is None:
        elsewhere = meant_by(name, every_measure()) or find(name)
        raise InputError(f"{elsewhere.name} is not a measure of a {task.name} task.")
    needs = [measure.lacks(each.sample.models[each.name]) for each in models]
    if all(needs):
        is_cost = measure.parameter == "costs"
        need = "costs, which have no conventions to explain" if is_cost else needs[0]
        raise InputError(f"The measure {measure.name} needs {need}.")
    return measure


def search_for(printed: Printed, searches: list[Search]) -> Outcome:
    named = searches[0].named
    outcome = judge_attempts(explore(searches, printed), printed)
    if outcome.matches or not printed.may_be_percentage:
        return outcome
    shares = [each for each in outcome.attempts if each.quantity.measure.range[1] == 1]
    as_share = judge_attempts(shares, printed.as_percentage())
    is_share = named is not None and named.range[1] == 1
    return as_share if as_share.matches or is_share else outcome


def _row(
    attempt: Attempt, ours: dict[Quantity, float], rows: ModelRows, missing: str
) -> tuple[Any, ...]:
    model, measure, label = attempt.quantity
    is_average = label is None and rows.sample.task.positive is None and measure.summary.averages
    return (
        *(model, measure.name, label, "macro" if is_average else None),
        *(attempt.told(missing), attempt.value, ours.get(attempt.quantity, math.nan)),
        *attempt.calls,
    )
