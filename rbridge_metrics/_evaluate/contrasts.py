"""How a figure is set against that of other rows: another group, split or evaluation.

A difference gets a finding only if a test shows it, and its size then decides how strong the
words are.
"""

import math
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from rbridge_metrics._core.arrays import ratio
from rbridge_metrics._core.estimates import Estimate, Key, distinct, where
from rbridge_metrics._core.strength import (
    SLIGHT,
    Strength,
    is_at_least,
    ratio_of_non_events,
    size_of,
    strength_of,
)
from rbridge_metrics._core.unpaired_tests import (
    WithLimits,
    lower_limit_of_ratio,
    unpaired_difference,
)
from rbridge_metrics._findings import Note
from rbridge_metrics._results.evaluation import EvaluationRecord
from rbridge_metrics._tasks.registry import find

_NEXT_TO_NOTHING = 1e-12
_MINOR_PART = 0.25  # of a gap, on the log scale
_NEARLY_AS_LARGE = 0.8  # of one gap over another, on the log scale

TestRow = dict[str, Any]  # of the table `group_tests` or `split_differences`


class Contrast(NamedTuple):
    """A figure against that of other rows."""

    figure: Estimate
    other: Estimate
    factor: float  # above 1, the figure is the worse of the two or, if neither can be, the higher
    strength: Strength | None

    @classmethod
    def of(cls, figure: Estimate, other: Estimate) -> "Contrast":
        """Contrast two figures by their distances from a perfect one, alike for the AUC and the
        Gini.
        """
        own, others = _distance_from_perfect(figure), _distance_from_perfect(other)
        factor = own[0] / others[0]
        low = lower_limit_of_ratio(own, others)
        high = 1 / max(lower_limit_of_ratio(others, own), _NEXT_TO_NOTHING)
        return cls(figure, other, factor, strength_of(factor, low, high))

    @classmethod
    def within(cls, evaluation: EvaluationRecord, figure: Estimate, other: Estimate) -> "Contrast":
        """Contrast two figures of one evaluation, whose other figures give calibration a scale."""
        if figure.measure == "bias":
            return cls._of_bias(evaluation, figure, other)
        contrast = cls.of(figure, other)
        if figure.measure != "oe_ratio":
            return contrast
        # Where nearly all have the event, a ratio near 1 can hide that few non-events are expected.
        own, others = (_of_non_events(evaluation, ratio) for ratio in (figure, other))
        if own is None or others is None:
            return contrast
        of_rest = cls.of(own, others)._replace(figure=figure, other=other)
        return max(contrast, of_rest, key=lambda candidate: size_of(candidate.factor))

    @classmethod
    def _of_bias(
        cls, evaluation: EvaluationRecord, lower: Estimate, higher: Estimate
    ) -> "Contrast":
        """Contrast two biases. They have a sign, so their gap is set against the larger RMSE."""
        level = evaluation.setup.conf_level
        *gap, _ = unpaired_difference(higher.with_limits, lower.with_limits, level)
        rmses = filter(
            None, (_beside(bias, "rmse", evaluation.figures) for bias in (lower, higher))
        )
        larger = max((rmse.estimate for rmse in rmses), default=0)
        factor, low, high = (1 + ratio(np.array(gap), larger)).tolist()
        return cls(lower, higher, factor, strength_of(factor, low, high))

    def is_about_as_large_as(self, other: "Contrast") -> bool:
        return math.log(self.factor) / math.log(other.factor) >= _NEARLY_AS_LARGE

    @property
    def is_a_fault(self) -> bool:
        """Whether the figure is worse by enough to matter or, for calibration, just different."""
        return self.strength is not None and (self.factor > 1 or self.figure.info.better is None)


def _beside(figure: Estimate, measure: str, figures: list[Estimate]) -> Estimate | None:
    """Return another measure's figure of the same model, rows and class."""
    key = Key.of(figure)._replace(measure=measure)
    return next(iter(where(figures, **key._asdict())), None)


def _of_non_events(evaluation: EvaluationRecord, oe_ratio: Estimate) -> Estimate | None:
    """Return the O:E ratio of the rows without the event, if it can be worked out."""
    prevalence = _beside(oe_ratio, "prevalence", evaluation.figures)
    ratios = prevalence and ratio_of_non_events(oe_ratio.with_limits, prevalence.estimate)
    if not ratios:
        return None
    estimate, high, low = ratios
    return oe_ratio._replace(estimate=estimate, low=low, high=high)


def _distance_from_perfect(figure: Estimate) -> WithLimits:
    """Return the distance with its limits. It is never 0, so any loss from perfect is a huge
    factor.
    """
    estimate, low, high = figure.with_limits
    if figure.info.better == "higher":
        estimate, low, high = 1 - estimate, 1 - high, 1 - low
    estimate, low, high = np.maximum([estimate, low, high], _NEXT_TO_NOTHING).tolist()
    return estimate, low, high


def worst_first(figures: list[Estimate]) -> list[Estimate]:
    """Return figures of one measure from the worst to the best, or else from the lowest up."""
    is_lower_better = figures[0].info.better == "lower"
    return sorted(figures, key=lambda figure: figure.estimate, reverse=is_lower_better)


def _is_of_errors(evaluation: EvaluationRecord, contrast: Contrast) -> bool:
    """Return whether the figure is a size of errors, which grows with the outcome's own."""
    measure = find(contrast.figure.measure, evaluation.setup.task)
    return (
        measure.family == "regression" and measure.better == "lower" and not measure.is_a_fraction
    )


def _bears_out(of_r2: Contrast | None, contrast: Contrast) -> bool:
    return bool(of_r2 and of_r2.is_a_fault and is_at_least(of_r2.strength, contrast.strength))


def may_be_only_scale(evaluation: EvaluationRecord, contrast: Contrast) -> bool:
    """Return whether errors are larger, but R² does not bear that out, as with a larger outcome."""
    if not _is_of_errors(evaluation, contrast):
        return False
    return not _bears_out(_in_another(evaluation, contrast, "r2"), contrast)


def _in_another(
    evaluation: EvaluationRecord,
    contrast: Contrast,
    measure: str,
    others: list[Estimate] | None = None,
) -> Contrast | None:
    """Return the contrast in another measure between the same rows, if that was computed."""
    own = _beside(contrast.figure, measure, evaluation.figures)
    other = _beside(contrast.other, measure, evaluation.figures if others is None else others)
    return Contrast.of(own, other) if own and other else None


def about_errors(
    note: Note,
    evaluation: EvaluationRecord,
    contrast: Contrast,
    others: list[Estimate] | None = None,
) -> Note:
    """Return a finding on worse performance, or else on larger errors if no more is established.

    `others` has the figures of the rows that are set against, if they are another evaluation's.
    """
    if contrast.figure.measure == "r2":
        of_rmse = _in_another(evaluation, contrast, "rmse", others)
        # 1 − R² is the squared RMSE over the outcome's variance.
        is_only_spread = of_rmse is not None and of_rmse.factor**2 < contrast.factor**_MINOR_PART
        return note.replacing(case="in_r2") if is_only_spread else note
    if not _is_of_errors(evaluation, contrast):
        return note
    of_r2 = _in_another(evaluation, contrast, "r2", others)
    if _bears_out(of_r2, contrast):
        return note
    lower_r2 = None
    if of_r2 and of_r2.factor >= SLIGHT**2:  # 1 − R² grows with the square of the errors
        lower_r2 = [of_r2.figure.text, of_r2.other.text]
    return note.replacing(case="in_errors", values=note.values | {"lower_r2": lower_r2})


def _is_a_loss(name: str, task: str) -> bool:
    """Return whether it is like the log loss, which varies with the classes' shares in a group."""
    measure = find(name, task)
    return measure.family == "probability" and measure.better == "lower"


def significant_tests(evaluation: EvaluationRecord, table: str, **keys: Any) -> list[TestRow]:
    """Return a table's significant tests of the measures that a report shows, the surest first.

    Each model's tests share the chance of a false alarm, by Bonferroni's correction. Each column
    of groups has its own chance, so that naming another cannot take a finding away.
    """
    setup = evaluation.setup
    shown = {setup.lead_measure, *setup.shown.get("groups", ())}
    if table == "group_tests":
        shown.update(setup.of_mean_prediction)
    tests = [test for test in evaluation.details.get(table, ()) if keys.items() <= test.items()]
    usual = [test for test in tests if test["measure"] in shown]
    family_sizes = Counter((test["model"], test.get("by")) for test in usual)
    # A measure with a gate is tested too and speaks first, but takes no finding from the others.
    gates = evaluation.gates if table == "group_tests" else []
    failing = distinct(where(gates, met=False), "measure")
    gated = [name for name in distinct(gates, "measure") if not _is_a_loss(name, setup.task)]
    significant = [
        test
        for test in tests
        if test["measure"] in (*shown, *gated)
        if test["p_value"] * max(family_sizes[test["model"], test.get("by")], 1)
        < 1 - setup.conf_level
    ]
    # The AUC and the Gini have one p-value but for rounding, and then the lead measure speaks.
    lead_first = sorted(significant, key=lambda test: test["measure"] != setup.lead_measure)
    surest_first = sorted(lead_first, key=lambda test: float(f"{test['p_value']:.6g}"))
    return sorted(
        surest_first,
        key=lambda test: (test["measure"] not in failing, test["measure"] not in gated),
    )


def with_as_large_a_gap(
    evaluation: EvaluationRecord, contrast: Contrast, models: list[str]
) -> list[str]:
    """Return those of the models whose gap between the same two sets of rows is about as large.

    Naming only the model whose test happens to be significant would blame it alone.
    """
    measure = contrast.figure.measure
    of_measure = where(evaluation.figures, measure=measure)
    by_key = {Key.of(figure): figure for figure in of_measure}
    alike = []
    for model in models:
        worst, best = (by_key.get(Key.of(figure)._replace(model=model)) for figure in contrast[:2])
        if worst and best and Contrast.of(worst, best).is_about_as_large_as(contrast):
            alike.append(model)
    return alike
