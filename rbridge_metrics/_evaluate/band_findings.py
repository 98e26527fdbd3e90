"""The findings on calibration in bands of the predictions, such as grades and tenths."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rbridge_metrics._core.estimates import Estimate, where
from rbridge_metrics._core.strength import FEW_ROWS, SLIGHT, size_of, strength_of
from rbridge_metrics._findings import Note
from rbridge_metrics._results.evaluation import EvaluationRecord
from rbridge_metrics._results.frames import named_rows, rows_with
from rbridge_metrics._results.records import FEWEST_SHOWN
from rbridge_metrics._tasks.base import ModelFigures

_LEAST_GAP = 0.02  # between confidence and accuracy
_FEWEST_EXPECTED = 5  # events in a tenth


def about_grades(evaluation: EvaluationRecord, model: str) -> Iterator[Note]:
    """Yield a finding on the given grades whose prediction is too low, or far too high."""
    setup = evaluation.setup
    if "grades" not in evaluation.details or not setup.has_grades(model):
        return
    grades = rows_with(evaluation.whole_table("grades"), model=model, split=setup.splits.main)
    rows = named_rows(grades)
    shown = [row for row in rows if row.persons >= FEWEST_SHOWN]
    far_off = [row for row in shown if _is_far_off(row)]
    alpha = 1 - setup.conf_level

    def about(faulty: list[Any], worst: Any) -> dict[str, Any]:
        are_risks = setup.positive is not None
        lesser = "slight" if all(_is_near(row, are_risks) for row in faulty) else "plain"
        return {
            "grades": [row.grade for row in faulty],
            "worst": worst.grade,
            "predicted": worst.predicted,
            "observed": worst.observed,
            "are_risks": are_risks,
            "strength": "great" if worst in far_off else lesser,
        }

    if too_low := [row for row in shown if row.p_adjusted < alpha]:
        worst = min(too_low, key=lambda row: (row not in far_off, row.p_too_low))
        unnamed = sum(row.p_adjusted < alpha for row in rows) - len(too_low)
        yield Note("grade_too_low", **about(too_low, worst), unnamed=unnamed)
    if too_high := [row for row in far_off if row.predicted > row.observed]:
        worst = min(too_high, key=lambda row: row.high / row.predicted)
        yield Note("grade_too_high", **about(too_high, worst))


def about_tenths(evaluation: EvaluationRecord, model: str) -> Iterator[Note]:
    """Yield a finding on a tenth of the risks that is far off, as a line through them all hides."""
    setup = evaluation.setup
    if "grades" not in evaluation.details or setup.has_grades(model):
        return
    if setup.prevalence is not None or not setup.shows_spread:
        return
    tenths = rows_with(evaluation.whole_table("grades"), model=model, split=setup.splits.main)
    # Among few events, one band in many would be far off by chance.
    telling = [row for row in named_rows(tenths) if row.n * row.predicted >= _FEWEST_EXPECTED]
    if far_off := [row for row in telling if row.persons >= FEW_ROWS and _is_far_off(row)]:
        worst = max(far_off, key=lambda row: abs(row.observed - row.predicted))
        yield Note(
            "miscalibrated",
            "in_part",
            rows=round(worst.n),
            predicted=worst.predicted,
            observed=worst.observed,
            low=worst.low,
            high=worst.high,
            strength="great",
        )


def about_the_curve(model: ModelFigures) -> Iterator[Note]:
    """Yield a finding on a calibration curve that is firmly, and not slightly, off the diagonal.

    Its mean distance is set against the rate of the rarer outcome, as the O:E ratio's gap is.
    """
    distance, rate = model.main.get("ici"), model.main.get("prevalence")
    if distance is None or rate is None or distance.may_be_chance or distance.caution:
        return
    if not (model.has_own_prevalence and model.shows_spread and 0 < rate.estimate < 1):
        return
    rarer = min(rate.estimate, 1 - rate.estimate)
    if strength_of(*(1 + value / rarer for value in distance.with_limits)) in ("plain", "great"):
        yield Note(
            "miscalibrated", "in_shape", figure=distance, rate=rate.estimate, strength="plain"
        )


def about_confidence(
    evaluation: EvaluationRecord, model: str, main: list[Estimate]
) -> Iterator[Note]:
    """Yield a finding if a model of many classes errs more or less often than it expects to."""
    setup, accuracies = evaluation.setup, where(main, measure="accuracy")
    if "confidence" not in evaluation.details or not accuracies or setup.weighted:
        return
    bands = rows_with(evaluation.whole_table("confidence"), model=model)
    if not bands["n"].sum():
        return
    confidence, of_likeliest = np.average(bands[["predicted", "observed"]], 0, bands["n"])
    accuracy = accuracies[0]
    if confidence == 1 or not np.isclose(of_likeliest, accuracy.estimate):  # other classes given
        return
    if abs(confidence - accuracy.estimate) < _LEAST_GAP:  # however large their ratio of errors is
        return
    errors_over_expected = ((1 - value) / (1 - confidence) for value in accuracy.with_limits)
    if strength := strength_of(*errors_over_expected):
        yield Note(
            "miscalibrated",
            "in_confidence",
            confidence=confidence,
            accuracy=accuracy.estimate,
            strength=strength,
        )


def _is_near(grade: Any, is_a_risk: bool) -> bool:
    """Return whether a grade's outcome is near its prediction, for the non-events too."""
    pairs = [(grade.observed, grade.predicted)]
    if is_a_risk:
        pairs.append((1 - grade.observed, 1 - grade.predicted))
    return all(
        expected > 0 and size_of(observed / expected) < SLIGHT for observed, expected in pairs
    )


def _is_far_off(grade: Any) -> bool:
    """Return whether all the interval of a grade's outcome lies far from its prediction."""
    if not (grade.predicted > 0 and grade.low >= 0):
        return False
    factors = (value / grade.predicted for value in (grade.observed, grade.low, grade.high))
    return strength_of(*factors) == "great"
