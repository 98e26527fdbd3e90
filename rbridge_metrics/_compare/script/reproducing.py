"""The figures that Python can make of some predictions, among which a number is sought."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rbridge_metrics._compare.convention import ANOTHER_MEASURE
from rbridge_metrics._compare.judging import RELATIVE
from rbridge_metrics._compare.other_figures import OF_VAL_PROB, other_figures
from rbridge_metrics._compare.printed import Printed
from rbridge_metrics._compare.registry import conventions_of
from rbridge_metrics._compare.script.calls import as_far_as_it_goes
from rbridge_metrics._compare.script.packages.definition import (
    NotRecomputed,
    evaluated,
    standard_error,
)
from rbridge_metrics._compare.script.rows import Rows
from rbridge_metrics._compare.variant import Variant
from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._core.estimates import classes_and_averages
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._core.ranking import Ranking
from rbridge_metrics._phrases import mid_sentence, quoted
from rbridge_metrics._tasks.binary.outputs import THRESHOLD
from rbridge_metrics._tasks.classes import per_class
from rbridge_metrics._tasks.classes.outputs import CLASSES

_MOST_FOLDS = 100
_MOST_PREDICTORS = 30
_SLOW_TO_FIT = ("ici", "e50", "e90", "emax", "calibration", "cox_slope")
# These are not the measure, although `explain` tells when a number is one of them.
_NOT_THE_MEASURE = ("negated", "direction_from_data", "undefined_is_0", "undefined_is_1")
OVER_FOLDS: dict[str, Callable[[Floats], Any]] = {
    "Mean": np.mean,
    "Standard deviation": partial(np.std, ddof=1),
    "Standard error": lambda figures: np.std(figures, ddof=1) / np.sqrt(len(figures)),
}

_RATES = (
    per_class.sensitivity,
    per_class.specificity,
    per_class.fpr,
    per_class.fnr,
    per_class.precision,
    per_class.npv,
    per_class.f1,
)


class Ours(NamedTuple):
    title: str
    value: float
    measure: Measure | None = None  # not for a count, or a summary of the predictions alone
    label: str | None = None  # of its class
    is_a_count: bool = False
    shown: str = ""  # in place of the title, where equal cells cannot be told apart


@dataclass(eq=False)
class View:
    """Predictions with their outcome, in one way that a script may have taken them."""

    rows: Rows
    cut: float | None = None
    _made: dict[str, tuple[list[Ours], Floats]] = field(default_factory=dict)

    @cached_property
    def _variant(self) -> Variant | None:
        with suppress(NotRecomputed), as_far_as_it_goes():
            return self.rows.cut_at(self.cut).variant
        return None

    @property
    def measures(self) -> dict[str, Measure]:
        """Those that the rows allow. At a cut-off, only those that depend on it."""
        if self._variant is None:
            return {}
        model = self._variant.model
        ours = self._variant.task.measures.values()
        able = [measure for measure in ours if not measure.lacks(model)]
        if self.cut is not None:
            able = [m for m in able if m.summary.need is CLASSES or m.parameter is THRESHOLD]
        return {measure.name: measure for measure in able}

    def stage(self, name: str) -> tuple[list[Ours], Floats]:
        """Return the figures of one of `STAGES`. The later ones take longer, and are rarer."""
        if self._variant is None:
            return [], np.empty(0)
        if name not in self._made:
            stages = {"usual": self._usual, "over_folds": self._over_folds, "rare": self._rare}
            figures: list[Ours] = []
            for make in stages[name]():
                with suppress(NotRecomputed), as_far_as_it_goes():
                    figures += make()
            self._made[name] = figures, np.array([figure.value for figure in figures], float)
        return self._made[name]

    def fitting(self, stage: str, printed: Printed) -> Iterator[Ours]:
        """Yield the figures that are this number, or of which it is the percentage."""
        figures, values = self.stage(stage)
        slack = max(printed.unit / 2, RELATIVE * abs(printed.value))
        for at in np.flatnonzero(np.abs(values - printed.value) <= slack):
            yield figures[at]
        for at in np.flatnonzero(np.abs(100 * values - printed.value) <= slack):
            measure = figures[at].measure
            if 0 < abs(values[at]) <= 1 and not (measure and measure.in_outcome_units):
                yield figures[at]._replace(value=100 * values[at])

    def curve_of(self, values: Floats) -> str | None:
        """Return the title of the rate that has these values over all thresholds, if any does."""
        if self.cut is not None or self.rows.score_range is None or not self.rows.levels:
            return None
        complete = self.rows.frame.dropna(subset=["value", "truth"])
        is_event = (complete["truth"] == self.rows.event).to_numpy()
        counts = Ranking.of(complete["value"].to_numpy(), is_event).counts()
        given = _inner_points(values)
        for rate in _RATES:
            ours = _inner_points(rate(counts))
            is_as_long = len(ours) == len(given) > 0
            if is_as_long and any(np.allclose(given, o, RELATIVE, 0) for o in (ours, ours[::-1])):
                return f"{rate.title} at each threshold"
        return None

    def figure_called(self, stage: str, title: str) -> float:
        return next((each.value for each in self.stage(stage)[0] if each.title == title), np.nan)

    def _usual(self) -> Iterator[Callable[[], Iterator[Ours]]]:
        for measure in self.measures.values():
            if not measure.name.startswith(_SLOW_TO_FIT):
                yield partial(self._of_measure, measure)
        yield from (self._of_table, self._of_values)

    def _rare(self) -> Iterator[Callable[[], Iterator[Ours]]]:
        variant = self._variant
        assert variant is not None
        slow = [m for m in self.measures.values() if m.name.startswith(_SLOW_TO_FIT)]
        others = [*other_figures(variant.task, variant.sample), *OF_VAL_PROB]
        for measure in (*slow, *others):
            if not measure.lacks(variant.model) and measure.family != "count":
                yield partial(self._of_measure, measure)
        for measure in self.measures.values():
            yield partial(self._other_definitions, measure)
        for name in sorted({"auc", "c_index"} & {*self.measures}):
            yield partial(self._standard_error, self.measures[name])
        if "value" in self.rows and "time" not in self.rows and self.cut is None:
            yield self._of_quantile_groups

    def _over_folds(self) -> Iterator[Callable[[], Iterator[Ours]]]:
        if "fold" in self.rows and 1 < self.rows.frame["fold"].nunique() <= _MOST_FOLDS:
            yield self._of_folds

    def _of_measure(self, measure: Measure) -> Iterator[Ours]:
        variant = self._variant
        assert variant is not None
        task, figures = variant.task, []
        for which, value in zip(
            classes_and_averages(measure, task), variant.figures(measure).tolist(), strict=True
        ):
            label = None
            if which.label is not None and measure.summary.averages:
                label = task.levels[which.label]
            detail = which.average if label is None else f"class {quoted(label)}"
            title = f"{measure.title} ({detail})" if detail else measure.title
            figures.append(Ours(title, value, measure, label))
        yield from sorted(figures, key=lambda each: each.label != task.positive_label)

    def _other_definitions(self, measure: Measure) -> Iterator[Ours]:
        variant = self._variant
        assert variant is not None
        known = conventions_of(variant.task)(variant, True)
        for definition in (*known.definitions(measure), *known.interval_ends(measure, None, 0.95)):
            is_another = definition.aspect == ANOTHER_MEASURE or definition.code in _NOT_THE_MEASURE
            is_a_zero_fill = definition.code == "undefined_is_0" and len(variant.task.levels) > 2
            if (is_a_zero_fill or not is_another) and not definition.is_far_fetched:
                with suppress(NotRecomputed), as_far_as_it_goes():
                    value = definition.compute(variant) if definition.holds(variant) else np.nan
                yield Ours(f"{measure.title}, when {definition.words},", value, measure)

    def _standard_error(self, measure: Measure) -> Iterator[Ours]:
        (estimate,) = evaluated(self.rows.with_columns(fold=None), [measure.name], 0.5)
        title = f"Standard error of {mid_sentence(measure.title)}"
        yield Ours(title, standard_error(estimate, 0.5), measure)

    def _of_table(self) -> Iterator[Ours]:
        """Yield the cells and margins of the confusion table, as counts and as shares."""
        classes = self.rows.classes(self.cut) if self.rows.levels else None
        if classes is None:
            return
        table = pd.crosstab(classes, self.rows["truth"], dropna=False).loc[
            self.rows.levels, self.rows.levels
        ]
        counts, total = table.to_numpy(float), float(table.to_numpy().sum())
        for (column, row), count in np.ndenumerate(counts.T):
            called, truth = quoted(self.rows.levels[row]), quoted(self.rows.levels[column])
            cell = f"{truth} predicted as {called}"
            yield Ours(f"Rows of {cell}", count, is_a_count=True, shown="The confusion table")
            wholes = {"all": total, "class": counts[:, column].sum(), "called": counts[row].sum()}
            for name, whole in wholes.items():
                shown = "A share of the confusion table"
                yield Ours(f"Share of {name}, {cell}", count / whole, shown=shown)
        for at, label in enumerate(map(quoted, self.rows.levels)):
            for side, count in (("predicted", counts[at].sum()), ("observed", counts[:, at].sum())):
                yield Ours(f"Rows {side} as {label}", count, is_a_count=True)
                yield Ours(f"Share of rows {side} as {label}", count / total)
        yield Ours("Rows", total, is_a_count=True)
        yield Ours("Rows that are right", counts.trace())
        yield Ours("Rows that are wrong", total - counts.trace())

    def _of_values(self) -> Iterator[Ours]:
        """Yield what describes the predicted numbers and their errors."""
        if "value" not in self.rows or self.cut is not None:
            return
        frame = self.rows.frame.dropna(subset=["value", "truth"])
        described = {"the predictions": frame["value"]}
        if self.rows.levels:
            groups = frame.groupby("truth", observed=True)["value"]
            described |= {f"the predictions of {quoted(label)}": each for label, each in groups}
        elif "time" not in frame:
            errors = frame["truth"] - frame["value"]
            described |= {"the residuals": errors, "the errors": -errors}
            described |= {"the absolute errors": errors.abs()}
            yield Ours("Correlation", frame["value"].corr(frame["truth"]))
            for count in range(1, min(_MOST_PREDICTORS, len(frame) - 1)):
                error = np.sqrt((errors**2).sum() / (len(frame) - count))
                yield Ours(f"Residual standard error with {count} coefficients", error)
        for name, values in described.items():
            statistics = values.describe().drop("count").to_dict() | {"sum": values.sum()}
            yield from (Ours(f"The {kind} of {name}", v) for kind, v in statistics.items())

    def _of_quantile_groups(self) -> Iterator[Ours]:
        """Yield the cells of a calibration table, whose groups are those of dplyr's `ntile`."""
        frame = self.rows.frame.dropna(subset=["value", "truth"])
        observed = frame["truth"] == self.rows.event if self.rows.levels else frame["truth"]
        columns = {"prediction": frame["value"].to_numpy(), "outcome": observed.to_numpy(float)}
        for count, (end, sign) in product((10, 5, 4, 20), {"lowest": 1, "highest": -1}.items()):
            groups = np.array_split(np.argsort(sign * columns["prediction"], kind="stable"), count)
            for number, group in enumerate(groups, start=1):
                place = f"in group {number} of {count}, from the {end}"
                shown = f"A table by {count} groups"
                yield Ours(f"Rows {place}", len(group), is_a_count=True, shown=shown)
                for name, values in columns.items():
                    yield Ours(f"Mean {name} {place}", values[group].mean(), shown=shown)
                    yield Ours(f"Total {name} {place}", values[group].sum(), shown=shown)

    def _of_folds(self) -> Iterator[Ours]:
        folds = self.rows.frame.groupby("fold").indices
        by_title: dict[str, list[Ours]] = {}
        for fold, positions in folds.items():
            rows = self.rows.take(positions).with_columns(fold=None)
            for figure in replace(self, rows=rows, _made={}).stage("usual")[0]:
                if figure.measure is not None:
                    by_title.setdefault(figure.title, []).append(figure)
                    yield figure._replace(title=f"{figure.title} in {fold}")
        for title, figures in by_title.items():
            values = np.array([figure.value for figure in figures])
            for words, statistic in OVER_FOLDS.items():
                summary = f"{words} over the folds: {title}"
                yield figures[0]._replace(title=summary, value=float(statistic(values)))


def _inner_points(curve: Floats) -> Floats:
    """Packages differ in the end points that they add, and in whether they repeat a point."""
    curve = curve[(curve > 1e-12) & (curve < 1 - 1e-12)]
    return curve[np.abs(np.diff(curve, prepend=-1)) > 1e-12]


STAGES = ("usual", "over_folds", "rare")
