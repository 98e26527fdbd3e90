"""Judge what a script computes by hand against the predictions behind it."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby, product

import numpy as np
import pandas as pd

from rbridge_metrics._compare.expected import Opaque
from rbridge_metrics._compare.judging import Claim, Judge
from rbridge_metrics._compare.meaning import Interpreter, Meaning, NotUnderstood, measures_in
from rbridge_metrics._compare.reading import Printed
from rbridge_metrics._compare.script.predictions import Part, Prediction, Trail
from rbridge_metrics._compare.script.rows import Rows, first
from rbridge_metrics._compare.script.shown import Number, Table, shown_by
from rbridge_metrics._core import digits
from rbridge_metrics._core.measure import words_of
from rbridge_metrics._errors import InputError
from rbridge_metrics._results.verification import FigureVerdict

# Definitions that rightly go by a measure's name. None can hide a wrong port here, since its
# predictions are compared row by row.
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
# Measures of one task, and plain words in a script about another.
_EVERYDAY = {"error", "err", "ce", "phi", "rec", "roc", "oe", "bias", "gini", "concordance"}
_ASPECTS = {"lower": "low", "low": "low", "upper": "high", "high": "high", "sd": "sd", "se": "se"}
_ASPECTS["std"] = "se"
_CONFUSION = re.compile(r"(?i)conf|\bcm|actual|truth|obs|refer|pred")
_MOST_VIEWS, _MOST_DIAGNOSED, _MOST_UNNAMED = 120, 3, 12
_TELLING_DIGITS = 4  # with fewer, a number without a name could fit by chance


@dataclass(eq=False)
class View:
    """One way in which a script may have taken its predictions."""

    part: Part
    tolerance: float
    cut: float | None = None
    as_amounts: bool = False  # 0 and 1 as numbers, as for an RMSE

    def judge_of(self, whole: Rows) -> Judge | None:
        """None if these rows cannot be evaluated so."""
        rows = self.part.of(whole)
        if len(rows.levels) == 2:
            rows = rows.rising_with(rows.evident_event or rows.event or "")
        if self.as_amounts:
            is_event = 1.0 * (rows["truth"] == rows.event)
            rows = Rows(pd.DataFrame({"truth": is_event, "value": rows.get("value")}))
        with suppress(InputError):
            return Judge.of(rows.spec(self.cut), self.tolerance)
        return None

    @cached_property
    def judge(self) -> Judge | None:
        return self.judge_of(self.part.whole.rows)

    @cached_property
    def interpreter(self) -> Interpreter | None:
        return Interpreter(self.judge.models, {}, is_lenient=True) if self.judge else None

    def claims(self, number: Number) -> list[Claim]:
        """One for each of its readings, or none if these rows have no such measure."""
        if self.interpreter is None:
            return []
        readings = number.readings
        if number.measures:
            try:
                meaning = self.interpreter.meaning(number.figure)
            except NotUnderstood:
                return []
            meaning = meaning if self.cut is None else replace(meaning, threshold=None)
        else:
            known = self.interpreter.models[0].sample.task.measures
            meaning = Meaning([known[name] for name in _USUAL if name in known])
            readings = [] if number.is_in_table else [*filter(None, map(_without_name, readings))]
        return [Claim(number.figure, each, meaning) for each in readings]

    def verdicts(
        self, claims: list[Claim], accepted: list[str] | None, diagnose: bool = False
    ) -> list[FigureVerdict]:
        """With `accepted`, also the rightful definitions and, unless one is evident, any event."""
        assert self.judge is not None
        rows = self.part.whole.rows
        either_event = ["other_class_positive"] * (len(rows.levels) == 2 and not rows.evident_event)
        codes = [] if accepted is None else [*RIGHTFUL, *accepted, *either_event]
        return self.judge.accepting(codes).verdicts(claims, diagnose)

    @property
    def label(self) -> str:
        return self.part.label + ("" if self.cut is None else f", cut at {self.cut:.6g}")


@dataclass
class ByHand:
    trail: Trail
    recorded: list[tuple[int, FigureVerdict]]  # the figures of calls, each with its statement
    ported: Mapping[Prediction, Rows]
    accepted: list[str]
    tolerance: float
    _views: dict[object, View] = field(default_factory=dict)
    _matches: dict[Number, tuple[View, Claim, FigureVerdict]] = field(default_factory=dict)

    def verdicts(self, script: str) -> Iterator[FigureVerdict]:
        numbers, tables = shown_by(self.trail.recording, script)
        yield from (each for table in tables for each in self._of_table(table))
        repeats = {each: found for each in numbers if (found := self._as_recorded(each))}
        views = {each: self._views_for(each) for each in numbers if each not in repeats}
        self._match(views, None)
        self._match(
            {number: each for number, each in views.items() if number.is_claim}, self.accepted
        )
        for _, together in groupby(numbers, lambda each: id(each.record)):
            verdicts = {}
            for number in together:
                if number in self._matches:
                    verdicts[number] = self._located(number, *self._matches[number])
                elif number not in repeats:
                    verdicts[number] = self._unmatched(number, views[number])
                elif repeats[number][1]:
                    verdicts[number] = repeats[number][0]
            yield from (each for each in verdicts.values() if each.outcome != "not judged")
            yield from self._not_judged(verdicts)

    def _not_judged(self, verdicts: dict[Number, FigureVerdict]) -> Iterator[FigureVerdict]:
        """Those of one value take one row. Variables that hold data or settings take none."""
        left = [number for number, each in verdicts.items() if each.outcome == "not judged"]
        if not left:
            return
        record = left[0].record
        is_few = len(left) <= _MOST_UNNAMED and not left[0].is_in_table
        has_decimals = any(each.value % 1 for number in left for each in number.readings)
        is_figure = is_few and has_decimals and self.trail.behind(record.statement)
        is_named = any(each.mentions_a_measure and not each.is_blank for each in left)
        if record.kind == "named" and not (is_figure or is_named):
            return
        said = next(first(record.taken[k]) for k in ("code", "name", "text") if k in record.taken)
        name = f"{' '.join(said.split())[:60]} ({len(left):,} numbers)"
        found = verdicts[left[0]]
        yield found if len(left) == 1 else found._replace(name=name, theirs=math.nan, printed="")

    @cached_property
    def _times_recorded(self) -> Counter[tuple[int | None, str]]:
        return Counter((each.line, each.name) for _, each in self.recorded)

    def _as_recorded(self, number: Number) -> tuple[FigureVerdict, bool] | None:
        """If it repeats what a call gave for the same measure, and whether that is worth a row."""
        sources, repeats = self.trail.recording.sources(number.record.statement), []
        readings = number.readings if number.measures else map(_without_name, number.readings)
        behind = (each for each in self.recorded if each[0] in sources)
        for printed, (statement, each) in product(filter(None, readings), behind):
            as_share = printed.as_percentage() if printed.may_be_percentage else printed
            if not (printed.fits(each.theirs) or as_share.fits(each.theirs)):
                continue
            own = each.name.rpartition(" / ")[2]
            shared = number.measures & (measures_in(own)[0] or measures_in(each.name)[0])
            is_alike = shared and _aspect(each.name) == _aspect(number.figure.name)
            is_one_of_many = number.is_mean and self._times_recorded[each.line, each.name] > 1
            if (is_alike or not number.measures) and not is_one_of_many:
                has_its_name = words_of(own) == words_of(number.figure.path[-1:])
                repeats.append((has_its_name, statement, each, printed))
        if not repeats:
            return None
        has_its_name, _, repeated, printed = max(repeats, key=lambda each: each[:2])
        title = f"{repeated.name} of {repeated.call} (line {repeated.line})"
        found = repeated._replace(theirs=printed.value, printed=printed.text, title=title)
        return number.located(found), number.is_text or bool(number.measures and not has_its_name)

    def _views_for(self, number: Number) -> list[View]:
        statement, found = number.record.statement, list[View]()
        behind = self.trail.behind(statement) or self.trail.predictions[::-1] * number.is_claim
        for prediction in (each for each in behind if each.rows.has_truth and number.readings):
            rows = prediction.rows
            cuts: list[float | None] = [*self.trail.cuts(statement, rows)]
            cuts.insert(0 if "predicted" in rows else len(cuts), None)
            parts = [*_groups_named(prediction, number)]
            parts = parts or prediction.parts[: 1 if number.is_mean else None]
            ways = [(part, cut, False) for part in parts for cut in cuts]
            ways += [(parts[0], None, True)] * (len(rows.levels) == 2 and "value" in rows)
            for part, *how in ways[:_MOST_VIEWS]:
                view = View(part, self.tolerance, *how)  # type: ignore[arg-type]
                found.append(self._views.setdefault((prediction, part.name, *how), view))
        return found[:_MOST_VIEWS]

    def _match(self, views: dict[Number, list[View]], accepted: list[str] | None) -> None:
        """A convention such as the event must hold for a view's earlier matches too."""
        for view in dict.fromkeys(view for each in views.values() for view in each):
            numbers = [n for n, each in views.items() if n not in self._matches and view in each]
            if not numbers or view.judge is None:
                continue
            for number in views:
                if number in self._matches and self._matches[number][0] is view:
                    numbers.append(number)
                    del self._matches[number]
            claims = [(number, claim) for number in numbers for claim in view.claims(number)]
            verdicts = view.verdicts([claim for _, claim in claims], accepted)
            for (number, claim), verdict in zip(claims, verdicts, strict=True):
                if verdict.ok and verdict.status != "not_compared":
                    self._matches.setdefault(number, (view, claim, verdict))

    def _located(
        self, number: Number, view: View, claim: Claim, verdict: FigureVerdict
    ) -> FigureVerdict:
        """With the predictions that it is about, and the port's figure."""
        prediction, title = view.part.whole, f"{verdict.title} of {view.label}"
        found = number.located(verdict)._replace(title=title, about=(prediction.label,))
        found = found._replace(rows=len(view.part))
        judge = view.judge_of(self.ported[prediction]) if prediction in self.ported else None
        port = judge.ours(claim, verdict.title) if judge else math.nan
        return found if math.isnan(port) else found.with_port(port, self.tolerance)

    def _unmatched(self, number: Number, views: list[View]) -> FigureVerdict:
        if excuse := self._excuse(number):
            return number.not_compared(excuse)
        claims = [(view, claim) for view in views for claim in view.claims(number)[:1]]
        if not claims:
            why = "No recorded predictions with their observed outcome have such a measure."
            return number.not_compared(why, ok=bool(views) and _is_everyday(number))
        found = []
        for view, claim in claims[:_MOST_DIAGNOSED]:
            (verdict,) = view.verdicts([claim], self.accepted, diagnose=True)
            if verdict.ok and verdict.status != "not_compared":
                note = "It fits only with another class as the event than the other figures have."
                verdict = verdict._replace(
                    ok=False, status="unexplained", note=note, conventions=()
                )
            found.append(self._located(number, view, claim, verdict))
        return max(found, key=lambda v: (v.status == "explained", v.status == "unexplained"))

    def _excuse(self, number: Number) -> str | None:
        """Why a number that fits nothing does not fail."""
        recording, statement = self.trail.recording, number.record.statement
        if isinstance(number.figure.value, Opaque):
            return f"It is {number.figure.value.what}."
        if not number.is_claim:
            was_tried = not number.is_in_table and self.trail.behind(statement)
            return "Its name is not that of a measure" + (
                ", and it equals none of the usual ones." if was_tried else "."
            )
        may_be_anything = number.is_in_table or number.is_blank or _is_everyday(number)
        if may_be_anything and all(each.is_held_by_model for each in self.trail.behind(statement)):
            return "It is not made from recorded predictions."
        lost = {at for at, _, name in recording.unrecorded if not name.startswith("base::")}
        if lost & recording.sources(statement):
            return "It comes from more calls than were recorded."
        return None

    def _of_table(self, table: Table) -> Iterator[FigureVerdict]:
        """A table of counts is judged whole, with the truth on either side."""
        record, name, (labels, headings, counts, _) = table
        here = FigureVerdict(name, math.nan, "", "not_compared", line=record.line, call="table")
        behind = [each for each in self.trail.behind(record.statement) if each.rows.has_truth]
        source = None
        with suppress(ValueError):  # it holds shares
            rows = Rows.of_table(counts, labels, headings)
            source = self.trail.source_of(rows, record.statement) if behind else None
        if source is None:
            note = "It is not the table of any recorded predictions against their outcome."
            is_wrong = any(_is_meant_for(each.rows, table) for each in behind)
            yield here._replace(
                note=note, ok=not is_wrong, status="unexplained" if is_wrong else here.status
            )
            return
        prediction, title = source.part.whole, f"of {source.part.label}"
        here = here._replace(status="match", ok=True, title=title, about=(prediction.label,))
        here = here._replace(rows=len(source.part))
        port = source.remake(self.ported[prediction]) if prediction in self.ported else None
        for (row, column), count in zip(product(labels, headings), np.ravel(counts), strict=True):
            cell, text = f"{name} / {row} / {column}", digits.exact(count)
            found = here._replace(name=cell, theirs=count, printed=text, ours=count)
            if port is not None:
                in_cell = (port["predicted"] == row) & (port["truth"] == column)
                found = found.with_port(float(in_cell.sum()), self.tolerance)
            yield found


def _is_meant_for(rows: Rows, table: Table) -> bool:
    """Whether its labels, its totals and its name all make it these rows' confusion table."""
    labels, headings, counts, sides = table.counts
    if not rows.levels or not {*labels, *headings} <= {*rows.levels, "0", "1", "FALSE", "TRUE"}:
        return False
    totals = [sorted(np.sum(counts, axis=axis)) for axis in (0, 1)]
    has_the_truth = sorted(rows.frame["truth"].value_counts()) in totals
    return has_the_truth and bool(_CONFUSION.search(" ".join([table.name, *sides])))


def _groups_named(prediction: Prediction, number: Number) -> Iterator[Part]:
    """Those groups of the new data whose label is one of the number's names."""
    names = [words_of(each) for each in number.figure.path]
    for column, labels in prediction.groups.items():
        for label in labels.categories:
            if words_of(label) in names or words_of(f"{column} {label}") in names:
                yield Part(prediction, f"{column} {label}", np.flatnonzero(labels == label))


def _is_everyday(number: Number) -> bool:
    return any(
        number.measures == measures_in(word)[0]
        for word in _EVERYDAY & {*words_of(number.figure.path)}
    )


def _aspect(name: str) -> set[str]:
    """Whether it is a limit or a spread, and not the estimate."""
    return {_ASPECTS[word] for word in words_of(name) if word in _ASPECTS}


def _without_name(printed: Printed) -> Printed | None:
    """A short number must then be exact, and a whole one is never taken for a measure."""
    if not printed.value % 1 or math.isnan(printed.value):
        return None
    return printed if printed.digits >= _TELLING_DIGITS else replace(printed, unit=0.0)
