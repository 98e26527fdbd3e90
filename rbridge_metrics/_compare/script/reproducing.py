"""The figures that Python can make of some predictions, among which a number is sought."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from rbridge_metrics._compare.convention import ANOTHER_MEASURE
from rbridge_metrics._compare.judging import RELATIVE
from rbridge_metrics._compare.other_figures import COUNT, OF_VAL_PROB, other_figures
from rbridge_metrics._compare.printed import Printed
from rbridge_metrics._compare.registry import conventions_of
from rbridge_metrics._compare.script.by_hand import (
    OurFigure,
    of_confusion_table,
    of_predicted_values,
    of_quantile_groups,
)
from rbridge_metrics._compare.script.calls import as_far_as_it_goes
from rbridge_metrics._compare.script.packages.definition import (
    NotRecomputed,
    evaluated,
)
from rbridge_metrics._compare.script.rows import RecordedRows
from rbridge_metrics._compare.variant import Variant
from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._core.estimates import classes_and_averages
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._core.predictions import present
from rbridge_metrics._core.ranking import Ranking
from rbridge_metrics._phrases import mid_sentence, quoted
from rbridge_metrics._tasks.binary.outputs import THRESHOLD
from rbridge_metrics._tasks.classes import per_class
from rbridge_metrics._tasks.classes.outputs import CLASSES

_MOST_FOLDS = 100
# Figures are made in stages, and the later ones only if a number is not among the earlier.
STAGES = ("usual", "over_folds", "rare")
_SLOW_TO_FIT = (
    "ici",
    "e50",
    "e90",
    "emax",
    "calibration_slope",
    "calibration_intercept",
    "cox_slope",
    "ici_lowess",
    "e90_lowess",
    "emax_lowess",
)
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


_Maker = Callable[[], Iterator[OurFigure]]  # of some figures; one that fails costs only its own


@dataclass(eq=False)
class RowsAsTaken:
    """Predictions with their outcome, in one way that a script may have taken them."""

    rows: RecordedRows
    cut: float | None = None
    _made: dict[str, tuple[list[OurFigure], Floats]] = field(default_factory=dict)

    @cached_property
    def _variant(self) -> Variant | None:
        with suppress(NotRecomputed), as_far_as_it_goes():
            return self.rows.cut_at(self.cut).variant
        return None

    @property
    def measures(self) -> dict[str, Measure]:
        """The measures that the rows allow. At a cut-off, only those that depend on it."""
        if self._variant is None:
            return {}
        model = self._variant.model
        ours = self._variant.task.measures.values()
        return {
            measure.name: measure
            for measure in ours
            if not measure.lacks(model)
            if self.cut is None or measure.summary.need is CLASSES or measure.parameter is THRESHOLD
        }

    def figures(self, stage: str) -> list[OurFigure]:
        """Return the figures of one of `STAGES`."""
        figures, _ = self._figures_and_values(stage)
        return figures

    def _figures_and_values(self, stage: str) -> tuple[list[OurFigure], Floats]:
        if self._variant is None:
            return [], np.empty(0)
        if stage not in self._made:
            makers = {"usual": self._usual, "over_folds": self._over_folds, "rare": self._rare}
            figures: list[OurFigure] = []
            for make in makers[stage]():
                with suppress(NotRecomputed), as_far_as_it_goes():
                    figures += make()
            self._made[stage] = figures, np.array([figure.value for figure in figures], float)
        return self._made[stage]

    def fitting(self, stage: str, printed: Printed) -> Iterator[OurFigure]:
        """Yield the figures that are this number, or of which it is the percentage."""
        figures, values = self._figures_and_values(stage)
        slack = max(printed.unit / 2, RELATIVE * abs(printed.value))
        for position in np.flatnonzero(np.abs(values - printed.value) <= slack):
            yield figures[position]
        for position in np.flatnonzero(np.abs(100 * values - printed.value) <= slack):
            measure = figures[position].measure
            if 0 < abs(values[position]) <= 1 and not (measure and measure.in_outcome_units):
                yield figures[position]._replace(value=100 * values[position])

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
            if is_as_long and any(
                np.allclose(given, curve, RELATIVE, 0) for curve in (ours, ours[::-1])
            ):
                return f"{rate.title} at each threshold"
        return None

    def figure_called(self, stage: str, title: str) -> float:
        """Return the value of the figure with this title, or NaN."""
        return next(
            (figure.value for figure in self.figures(stage) if figure.title == title), np.nan
        )

    def _usual(self) -> Iterator[_Maker]:
        for measure in self.measures.values():
            if measure.name not in _SLOW_TO_FIT:
                yield partial(self._of_measure, measure)
        yield partial(of_confusion_table, self.rows, self.cut)
        if self.cut is None:
            yield partial(of_predicted_values, self.rows)

    def _rare(self) -> Iterator[_Maker]:
        variant = present(self._variant)
        slow = [measure for measure in self.measures.values() if measure.name in _SLOW_TO_FIT]
        for measure in (*slow, *other_figures(variant.task, variant.sample), *OF_VAL_PROB):
            if not measure.lacks(variant.model) and measure.family != COUNT:
                yield partial(self._of_measure, measure)
        for measure in self.measures.values():
            yield partial(self._other_definitions, measure)
        for name in ("auc", "c_index"):
            if name in self.measures:
                yield partial(self._standard_error, self.measures[name])
        if "value" in self.rows and "time" not in self.rows and self.cut is None:
            yield partial(of_quantile_groups, self.rows)

    def _over_folds(self) -> Iterator[_Maker]:
        if "fold" in self.rows and 1 < self.rows.frame["fold"].nunique() <= _MOST_FOLDS:
            yield self._of_folds

    def _of_measure(self, measure: Measure) -> Iterator[OurFigure]:
        """Yield a measure's figures, with the positive class's first."""
        variant = present(self._variant)
        task = variant.task
        values = variant.figures(measure).tolist()
        figures = []
        for which, value in zip(classes_and_averages(measure, task), values, strict=True):
            label = None
            if which.label is not None and measure.summary.averages:
                label = task.levels[which.label]
            detail = which.average if label is None else f"class {quoted(label)}"
            title = f"{measure.title} ({detail})" if detail else measure.title
            figures.append(OurFigure(title, value, measure=measure, label=label))
        yield from sorted(figures, key=lambda figure: figure.label != task.positive_label)

    def _other_definitions(self, measure: Measure) -> Iterator[OurFigure]:
        """Yield a measure as other programs define it, and the ends of its intervals."""
        variant = present(self._variant)
        conventions = conventions_of(variant.task)(variant, is_named=True)
        ends = conventions.interval_ends(measure, None, 0.95)
        for definition in (*conventions.definitions(measure), *ends):
            is_another = definition.aspect == ANOTHER_MEASURE or definition.code in _NOT_THE_MEASURE
            is_a_macro_average = (
                definition.code == "undefined_is_0" and len(variant.task.levels) > 2
            )
            if (is_another and not is_a_macro_average) or definition.is_far_fetched:
                continue
            value = np.nan
            with suppress(NotRecomputed), as_far_as_it_goes():
                if definition.holds(variant):
                    value = definition.compute(variant)
            yield OurFigure(f"{measure.title}, when {definition.words},", value, measure)

    def _standard_error(self, measure: Measure) -> Iterator[OurFigure]:
        (estimate,) = evaluated(self.rows.with_columns(fold=None), [measure.name], 0.5)
        title = f"Standard error of {mid_sentence(measure.title)}"
        yield OurFigure(title, estimate.std_error, measure)

    def _of_folds(self) -> Iterator[OurFigure]:
        """Yield each measure in each fold, and its mean and spread over the folds."""
        folds = self.rows.frame.groupby("fold").indices
        by_title: dict[str, list[OurFigure]] = {}
        for fold, positions in folds.items():
            rows = self.rows.take(positions).with_columns(fold=None)
            for figure in replace(self, rows=rows, _made={}).figures("usual"):
                if figure.measure is not None:
                    by_title.setdefault(figure.title, []).append(figure)
                    yield figure._replace(title=f"{figure.title} in {fold}")
        for title, figures in by_title.items():
            values = np.array([figure.value for figure in figures])
            for words, statistic in OVER_FOLDS.items():
                summary = f"{words} over the folds: {title}"
                yield figures[0]._replace(title=summary, value=float(statistic(values)))


def _inner_points(curve: Floats) -> Floats:
    """Return a curve without its ends and repeats, in which packages differ."""
    curve = curve[(curve > 1e-12) & (curve < 1 - 1e-12)]
    return curve[np.abs(np.diff(curve, prepend=-1)) > 1e-12]
