"""The numbers that a script computes by hand, judged against the predictions behind them."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._compare.expected import (
    Context,
    CountTable,
    Entries,
    ExpectedFigure,
    Opaque,
    figures_in,
)
from rbridge_metrics._compare.judging import Claim, Judge
from rbridge_metrics._compare.meaning import Interpreter, Meaning, NotUnderstood, measures_in
from rbridge_metrics._compare.reading import Printed, from_script, parse
from rbridge_metrics._compare.script.predictions import Part, Prediction, Trail
from rbridge_metrics._compare.script.recording import Record, from_r
from rbridge_metrics._compare.script.rows import Rows, first
from rbridge_metrics._core import digits
from rbridge_metrics._core.measure import words_of
from rbridge_metrics._errors import InputError, counted
from rbridge_metrics._results.verification import FigureVerdict
from rbridge_metrics.caret._inputs import NEGATIVE_BEFORE_POSITIVE

# Definitions that rightly go by a measure's name. With the predictions compared row by row, none of
# them can hide a wrong port.
RIGHTFUL = [
    *("r2_is_r2_correlation", "auc_is_auc_hand_till", "pr_auc_is_average_precision", "percentage"),
    *("observed_minus_predicted", "balanced_by_class", "probability_clipped", "score_clipped"),
    *("pr_area_caret", "pr_area_rocr", "pr_area_yardstick", "intercept_with_slope", "lowess_curve"),
    *("mean_of_folds", "own_threshold", "c_index_is_c_index_uno", "undefined_left_out"),
    *(f"adjusted_r2_{predictors}" for predictors in range(1, 31)),
]
# What a number without a name may be found to be.
_USUAL = (
    *("accuracy", "error_rate", "kappa", "sensitivity", "specificity", "precision", "npv", "f1"),
    *("auc", "brier", "log_loss", "mse", "rmse", "mae", "r2", "r2_correlation", "sse", "c_index"),
)
_OF_NO_PREDICTION = {"n", "events", "non_events", "threshold", "horizon", "cost", "prevalence"}
_EVERYDAY = {"error", "err", "ce", "phi", "rec", "roc", "oe", "bias", "gini", "concordance"}
# Beside a measure's name, these say that the number is something else.
_DERIVED = set(
    words_of(
        "diff difference delta change gain drop gap improvement ratio relative decrease increase "
        "var variance sd se std standard p pvalue boot bootstrap optimism corrected null baseline "
        "naive pseudo mcfadden nagelkerke partial target required expected idx index which rank"
    )
)
_OF_A_CUT = {"threshold", "thresholds", "thresh", "cutoff", "cut", "k"}
_ENDS = {"lower": "low", "low": "low", "upper": "high", "high": "high"}
_SPREADS = {"sd": "sd", "se": "se", "std": "se"}
_NUMBER = re.compile(
    r"(?<![\w.])-?(?:\d+(?:\.\d+)?|\.\d+)(?:e[-+]?\d+)?(?: ?%)?(?!\w|\.\d|%| CI| conf)", re.I
)
_CONFUSION = re.compile(r"(?i)conf|\bcm|actual|truth|obs|refer|pred")
_MOST_VIEWS, _MOST_DIAGNOSED, _MOST_UNNAMED = 120, 3, 12
_TELLING_DIGITS = 4  # with fewer, a number without a name could fit by chance
_CONTEXT = Context([], (), lambda text: bool(measures_in(text)[0]), lambda _: None)


@dataclass(eq=False)
class Number:
    record: Record
    shown_as: str
    figure: ExpectedFigure
    readings: list[Printed]  # text may have several numbers after a measure's name
    is_in_table: bool = False
    verdict: FigureVerdict | None = None
    view: "View | None" = None
    is_listed: bool = True  # not if it is a call's own figure under the same name

    @cached_property
    def named(self) -> tuple[frozenset[str], tuple[str, ...]]:
        """The measures that its name may mean, and the other words there."""
        names = self.figure.path[-self.figure.own :] if self.is_in_table else self.figure.path
        found = (measures_in(name) for name in names[::-1])
        return next((each for each in found if each[0]), (frozenset(), ()))

    @property
    def is_claim(self) -> bool:
        """Whether its name says that it is a measure of some predictions, and nothing else."""
        measures, others = self.named
        words = {*others, *measures_in(" ".join(self.figure.path[-1:]))[1]}
        is_another = words & _DERIVED or _OF_A_CUT & {*others[-1:]}
        return bool(measures - _OF_NO_PREDICTION) and not is_another

    @property
    def is_mean(self) -> bool:
        return bool({"mean", "avg", "average"} & {*self.named[1]})

    def located(self, verdict: FigureVerdict) -> FigureVerdict:
        return verdict._replace(name=self.shown_as, line=self.record.line, call="by hand")

    def not_compared(self, note: str, ok: bool) -> FigureVerdict:
        shown = self.readings[0] if self.readings else Printed("", math.nan, 0, 0)
        return self.located(
            FigureVerdict("", shown.value, shown.text, "not_compared", note=note, ok=ok)
        )


@dataclass(frozen=True, eq=False)
class View:
    """One way in which a script may have taken its predictions."""

    part: Part
    cut: float | None = None
    as_amounts: bool = False  # 0 and 1 as numbers, as for an RMSE

    def rows_of(self, whole: Rows) -> Rows:
        rows = self.part.of(whole)
        if len(rows.levels) == 2:
            rows = rows.rising_with(evident_event(rows.levels) or rows.event or "")
        if self.as_amounts:
            return Rows(
                pd.DataFrame({"truth": 1.0 * (rows["truth"] == rows.event), "value": rows["value"]})
            )
        return rows

    def judge_of(self, whole: Rows, tolerance: float) -> Judge | None:
        rows = self.rows_of(whole)
        with suppress(InputError, KeyError):
            return Judge.of(rows.spec(self.cut), tolerance)
        return None

    @property
    def label(self) -> str:
        return self.part.label + ("" if self.cut is None else f", cut at {self.cut:.6g}")


def evident_event(levels: Sequence[str]) -> str | None:
    """Such as 1, TRUE or Yes."""
    folded = tuple(each.casefold() for each in levels)
    found = [at for at in (1, 0) if (folded[1 - at], folded[at]) in NEGATIVE_BEFORE_POSITIVE]
    return levels[found[0]] if found else None


@dataclass
class ByHand:
    trail: Trail
    script: str
    recorded: list[tuple[int, FigureVerdict]]  # the figures of calls, each with its statement
    ported: Mapping[Prediction, Rows]
    accepted: list[str]
    tolerance: float
    _views: dict[object, View] = field(default_factory=dict)
    _judges: dict[View, Judge | None] = field(default_factory=dict)

    def verdicts(self) -> list[FigureVerdict]:
        numbers, others = list[Number](), list[FigureVerdict]()
        for record in self.trail.recording.of_kind("named", "shown"):
            tables: list[tuple[str, CountTable]] = []
            numbers += self._numbers(record, tables)
            others += (each for name, table in tables for each in self._table(record, name, table))
        numbers = list(
            {(n.figure.path, *n.readings, n.shown_as): n for n in numbers[::-1]}.values()
        )[::-1]
        for number in numbers:
            number.verdict = self._as_recorded(number)
        views = {n: self._views_for(n) for n in numbers if n.verdict is None and n.readings}
        self._match(views, leniently=False)
        self._match({n: each for n, each in views.items() if n.is_claim}, leniently=True)
        for number in (each for each in numbers if each.verdict is None):
            number.verdict = self._unmatched(number, views.get(number, []))
        distinct = {
            (each.name, each.theirs, each.printed, each.status): each for each in others[::-1]
        }
        return [*distinct.values()][::-1] + list(self._summed_up(numbers))

    def _summed_up(self, numbers: list[Number]) -> Iterator[FigureVerdict]:
        """What is not judged of one value takes one row. Data and settings take none."""
        for _, group in groupby(numbers, lambda each: id(each.record)):
            found = [each for each in group if each.is_listed]
            verdicts = [each.verdict for each in found if each.verdict]
            left = [each for each in verdicts if each.outcome == "not judged"]
            yield from (each for each in verdicts if each.outcome != "not judged")
            if not left:
                continue
            record = found[0].record
            if record.kind == "named" and not self._may_be_figures(found):
                continue
            if len(left) > 1:
                said = next(
                    first(record.taken[k]) for k in ("code", "name", "text") if k in record.taken
                )
                name = f"{' '.join(said.split())[:60]} ({len(left):,} numbers)"
                left = [left[0]._replace(name=name, theirs=math.nan, printed="")]
            yield left[0]

    def _may_be_figures(self, numbers: list[Number]) -> bool:
        values = [each.value for number in numbers for each in number.readings]
        if any(each.named[0] - _OF_NO_PREDICTION for each in numbers):
            return any(each and each == each for each in values)
        is_few = len(numbers) <= _MOST_UNNAMED and not numbers[0].is_in_table
        is_of_predictions = bool(self.trail.behind(numbers[0].record.statement))
        return is_few and is_of_predictions and any(each % 1 for each in values)

    def _numbers(self, record: Record, tables: list[tuple[str, CountTable]]) -> Iterator[Number]:
        if (text := first(record.taken.get("text"))) is not None:
            yield from (n for line in text.splitlines() for n in _in_text(line, record))
        if "value" not in record.taken:
            return
        name, code = first(record.taken["name"]), first(record.taken.get("code"))
        path = (name,) if code in (None, name) or measures_in(name)[0] else ()
        value = _without_tables(from_r(record.taken["value"]), code or name, tables)
        figures = list(figures_in(value, _CONTEXT, path))
        for figure in figures:
            if (
                len(figures) == 1 and path and measures_in(name)[0]
            ):  # sens <- byClass["Specificity"]
                figure = replace(figure, path=path, own=1)
            readings = []
            with suppress(InputError):
                readings = [from_script(figure.value, self.script)]
            is_in_table = isinstance(value, pd.DataFrame)
            if readings or isinstance(figure.value, Opaque):
                shown_as = figure.name if figure.path else code
                yield Number(record, shown_as, figure, readings, is_in_table)

    @cached_property
    def _repeats(self) -> Counter[tuple[int | None, str]]:
        return Counter((each.line, each.name) for _, each in self.recorded)

    def _as_recorded(self, number: Number) -> FigureVerdict | None:
        """It may only repeat what a call gave for the same measure."""
        sources, measures = self.trail.recording.sources(number.record.statement), number.named[0]
        words, repeats = words_of(number.figure.path[-1:]), []
        for statement, each in self.recorded:
            fitting = [one for one in number.readings if _fits(one, each.theirs, bool(measures))]
            is_one_of_many = number.is_mean and self._repeats[each.line, each.name] > 1
            if not fitting or statement not in sources or is_one_of_many:
                continue
            own = each.name.rpartition(" / ")[2]
            is_alike = measures & (measures_in(own)[0] or measures_in(each.name)[0])
            if not measures or (is_alike and _aspect(each.name) == _aspect(number.figure.name)):
                repeats.append((words_of(own) == words, statement, each, fitting[0]))
        if not repeats:
            return None
        has_its_name, _, repeated, printed = max(repeats, key=lambda each: each[:2])
        number.is_listed = "text" in number.record.taken or bool(measures and not has_its_name)
        title = f"{repeated.name} of {repeated.call} (line {repeated.line})"
        found = repeated._replace(theirs=printed.value, printed=printed.text, title=title)
        return number.located(found)

    def _views_for(self, number: Number) -> list[View]:
        statement = number.record.statement
        behind = self.trail.behind(statement)
        if number.is_claim:
            behind = behind or self.trail.predictions[::-1]
        found: list[View] = []
        for prediction in (each for each in behind if each.rows.has_truth):
            rows = prediction.rows
            cuts: list[float | None] = [*self.trail.cuts(statement, rows)]
            cuts.insert(0 if "predicted" in rows else len(cuts), None)
            groups = [self._group(prediction, *each) for each in _groups_named(prediction, number)]
            parts = groups or prediction.parts[: 1 if number.is_mean else None]
            found += (self._view(part, cut) for part in parts for cut in cuts)
            if len(rows.levels) == 2 and "value" in rows:
                found.append(self._view(prediction.parts[0], None, as_amounts=True))
        return found[:_MOST_VIEWS]

    def _view(self, part: Part, cut: float | None, as_amounts: bool = False) -> View:
        key = part.whole, part.name, cut, as_amounts
        return self._views.setdefault(key, View(part, cut, as_amounts))

    def _group(self, prediction: Prediction, column: str, label: str) -> Part:
        positions = np.flatnonzero(prediction.groups[column] == label)
        return Part(prediction, f"{column} {label}", positions)

    def _judge(self, view: View) -> Judge | None:
        if view not in self._judges:
            self._judges[view] = view.judge_of(view.part.whole.rows, self.tolerance)
        return self._judges[view]

    def _claims(self, number: Number, view: View) -> list[Claim]:
        """One for each of its readings, or none if these rows have no such measure."""
        if (judge := self._judge(view)) is None:
            return []
        figure, readings = number.figure, number.readings
        if number.named[0]:
            try:
                meaning = Interpreter(judge.models, {}, is_lenient=True).meaning(figure)
            except NotUnderstood:
                return []
            meaning = replace(meaning, threshold=None) if view.cut is not None else meaning
        elif number.is_in_table or not readings[0].value % 1 or math.isnan(readings[0].value):
            return []
        else:
            known = judge.models[0].sample.task.measures
            meaning = Meaning([known[name] for name in _USUAL if name in known])
            readings = [
                each if each.digits >= _TELLING_DIGITS else _exactly(each) for each in readings
            ]
        return [Claim(figure, each, meaning) for each in readings]

    def _match(self, views: dict[Number, list[View]], leniently: bool) -> None:
        """A convention that changes the rows, such as the event, holds for all of a view's numbers."""
        for view in dict.fromkeys(view for each in views.values() for view in each):
            open_ = [n for n, each in views.items() if n.verdict is None and view in each]
            if not open_ or (judge := self._judge(view)) is None:
                continue
            settled = [n for n in views if n.view is view] if leniently else []
            claims = [(n, claim) for n in open_ + settled for claim in self._claims(n, view)]
            judge = judge.accepting(self._accepted_for(view) if leniently else [])
            found = judge.verdicts([claim for _, claim in claims], diagnose=False)
            for number in settled:
                number.verdict = number.view = None
            for (number, claim), verdict in zip(claims, found, strict=True):
                if verdict.ok and verdict.status != "not_compared" and number.verdict is None:
                    number.verdict, number.view = self._finished(number, claim, verdict, view), view

    def _accepted_for(self, view: View) -> list[str]:
        levels = view.part.whole.rows.levels
        is_open = len(levels) == 2 and evident_event(levels) is None
        return [*RIGHTFUL, *self.accepted, *["other_class_positive"] * is_open]

    def _finished(
        self, number: Number, claim: Claim, verdict: FigureVerdict, view: View
    ) -> FigureVerdict:
        prediction, port = view.part.whole, math.nan
        if prediction in self.ported and (judge := view.judge_of(self.ported[prediction], 0)):
            port = judge.ours(claim, verdict.title)
        title = f"{verdict.title} of {view.label}"
        verdict = number.located(verdict)._replace(title=title, about=(prediction.label,))
        return verdict if math.isnan(port) else verdict.with_port(port, self.tolerance)

    def _unmatched(self, number: Number, views: list[View]) -> FigureVerdict:
        if isinstance(number.figure.value, Opaque):
            return number.not_compared(f"It is {number.figure.value.what}.", ok=True)
        recording, statement = self.trail.recording, number.record.statement
        is_of_predictions = any(not each.is_held_by_model for each in self.trail.behind(statement))
        is_count = "text" in number.record.taken and not any(map(_has_decimals, number.readings))
        if not number.is_claim or is_count:
            return number.not_compared("Its name is not that of a measure.", ok=True)
        if number.is_in_table and not is_of_predictions:
            return number.not_compared("Its table is not made from recorded predictions.", ok=True)
        if not is_of_predictions and not any(
            each.value for each in number.readings if each.value == each.value
        ):
            return number.not_compared("It is only a starting value.", ok=True)
        if any(
            at in recording.sources(statement) and not name.startswith("base::")
            for at, _, name in recording.unrecorded
        ):
            return number.not_compared("It comes from more calls than were recorded.", ok=True)
        claims = [(view, claim) for view in views for claim in self._claims(number, view)[:1]]
        if not claims:
            is_everyday = bool(views) and bool(_EVERYDAY & {*words_of(number.figure.path)})
            why = "No recorded predictions with their observed outcome have such a measure."
            return number.not_compared(why, ok=is_everyday)
        found = []
        for view, claim in claims[:_MOST_DIAGNOSED]:
            judge = self._judge(view)
            assert judge is not None
            (verdict,) = judge.accepting(self._accepted_for(view)).verdicts([claim])
            if verdict.ok and verdict.status != "not_compared":
                note = "It fits only with another class as the event than the other figures have."
                verdict = verdict._replace(
                    ok=False, status="unexplained", note=note, conventions=()
                )
            found.append(self._finished(number, claim, verdict, view))
        return max(
            found, key=lambda each: (each.status == "explained", each.status == "unexplained")
        )

    def _table(self, record: Record, name: str, table: CountTable) -> Iterator[FigureVerdict]:
        """A table of counts is judged whole, with the truth on either side."""
        cells = {
            f"{name} / {row} / {column}": count
            for row, counts in zip(table.rows, table.counts, strict=True)
            for column, count in zip(table.columns, counts, strict=True)
        }
        here = FigureVerdict(name, math.nan, "", "not_compared", line=record.line, call="table")
        behind = [each for each in self.trail.behind(record.statement) if each.rows.has_truth]
        try:
            rows = Rows.of_table(table.counts, table.rows, table.columns)
        except ValueError:
            behind = []
        source = self.trail.source_of(rows, record.statement) if behind else None
        if source is None:
            is_wrong = any(_is_meant_for(each.rows, name, table) for each in behind)
            note = "It is not the table of any recorded predictions against their outcome."
            yield here._replace(
                note=note, ok=not is_wrong, status="unexplained" if is_wrong else here.status
            )
            return
        prediction = source.part.whole
        ported = source.remake(self.ported[prediction]) if prediction in self.ported else None
        for at, (cell, count) in enumerate(cells.items()):
            found = here._replace(name=cell, theirs=count, printed=digits.exact(count), ours=count)
            found = found._replace(
                status="match",
                ok=True,
                title=f"Count of {source.part.label}",
                about=(prediction.label,),
            )
            if ported is not None:
                codes = (
                    ported["predicted"].codes.astype(int) * len(table.columns)
                    + ported["truth"].codes
                )
                found = found.with_port(float((codes == at).sum()), self.tolerance)
            yield found


def _is_meant_for(rows: Rows, name: str, table: CountTable) -> bool:
    """Whether it looks like these predictions' confusion table: by its totals, or by its name."""
    counts, labels = np.array(table.counts), {*table.rows, *table.columns}
    if not rows.levels or not labels <= {*rows.levels, "0", "1", "FALSE", "TRUE"}:
        return False
    observed = sorted(rows.frame["truth"].value_counts())
    has_the_truth = observed in (sorted(counts.sum(axis=0)), sorted(counts.sum(axis=1)))
    return has_the_truth and bool(_CONFUSION.search(" ".join([name, *table.sides])))


def _without_tables(value: Any, name: str, tables: list[tuple[str, CountTable]]) -> Any:
    if isinstance(value, CountTable):
        tables.append((name, value))
        return None
    if not isinstance(value, Entries):
        return value
    inner = zip(*value, strict=True)
    return Entries(value.names, [_without_tables(v, f"{name} / {k}", tables) for k, v in inner])


def _in_text(line: str, record: Record) -> Iterator[Number]:
    """A measure's name stands for one of the numbers after it, as in `F1 at cutoff 0.3: 0.71`."""
    numbers, start, claim = list[Number](), 0, None
    for found in _NUMBER.finditer(line):
        label, start = (
            line[start : found.start()].lstrip(" \t:=,;|-)]").rstrip(" \t:=|-(["),
            found.end(),
        )
        printed = parse(found[0].replace(" ", ""))
        if abs(printed.value) <= 1 and printed.unit > 0.01:  # round() leaves no zero at the end
            printed = replace(parse(f"{printed.value:.2f}"), text=printed.text)
        figure = ExpectedFigure((label,) * bool(label), printed.text)
        number = Number(record, label[-60:] or line[:60].strip(), figure, [printed])
        if number.named[0] - _OF_NO_PREDICTION:
            claim = number
        elif claim:
            claim.readings.append(printed)
            claim.readings.sort(key=lambda each: not _has_decimals(each))
        if number is claim or _has_decimals(printed):
            numbers.append(number)
    return iter(numbers)


def _has_decimals(printed: Printed) -> bool:
    return bool(re.search(r"[.%]", printed.text))


def _groups_named(prediction: Prediction, number: Number) -> Iterator[tuple[str, str]]:
    """Those groups of the new data whose label is one of the number's names."""
    names = {" ".join(words_of(each)) for each in number.figure.path}
    for column, labels in prediction.groups.items():
        for label in labels.categories if len(labels) == len(prediction.rows) else ():
            if names & {" ".join(words_of(each)) for each in (label, f"{column} {label}")}:
                yield column, label


def _aspect(name: str) -> set[str]:
    """Whether it is a limit or a spread, and not the estimate."""
    return {(_ENDS | _SPREADS)[word] for word in words_of(name) if word in _ENDS | _SPREADS}


def _fits(printed: Printed, value: float, is_named: bool) -> bool:
    if not is_named and printed.digits < _TELLING_DIGITS:
        return bool(printed.value % 1) and _exactly(printed).fits(value)
    as_share = printed.as_percentage() if printed.may_be_percentage else printed
    return printed.fits(value) or as_share.fits(value)


def _exactly(printed: Printed) -> Printed:
    return replace(printed, unit=0.0)
