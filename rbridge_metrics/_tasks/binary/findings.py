"""Findings about a score or a predicted risk, which the binary and survival tasks share."""

from collections.abc import Iterator, Mapping

import numpy as np

from rbridge_metrics._core.arrays import Flags, Floats
from rbridge_metrics._core.estimates import Estimate
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._core.predictions import present
from rbridge_metrics._core.strength import ratio_of_non_events, size_of, strength_of
from rbridge_metrics._core.summary import Summaries
from rbridge_metrics._findings import Note
from rbridge_metrics._sentences import say
from rbridge_metrics._tasks.base import ModelFigures, about_equal_predictions
from rbridge_metrics._tasks.binary.outputs import BinaryPredictions, score_of
from rbridge_metrics._tasks.classes.summaries import events

_EXACTLY = 0.001  # of an interval's width; chance puts two figures so near once in 100,000 times
_LOST_IN_ROUNDING = 0.005  # a risk below this is printed as 0.00


def about_scores(summaries: Summaries, measures: list[Measure]) -> Iterator[Note]:
    """Yield the findings on a score that may not be what the user takes it for."""
    rows = summaries.rows
    model, score = BinaryPredictions.of(rows.model), score_of(rows)
    yield from about_equal_predictions(-score if model.low_is_positive else score)
    if not model.is_probability:
        yield Note(
            "scores_not_probabilities",
            low_is_positive=model.low_is_positive,
            has_classes=model.predicted is not None,
        )
        return
    if _are_all_certain(score[:100]) and _are_all_certain(score):  # a few nearly always settle it
        yield Note("classes_as_scores")
        return
    classes_were_given = model.predicted is not None and model.classes_from == "predicted"
    if classes_were_given and score.min() >= 0.5 and np.ptp(rows.predicted) > 0:
        yield Note("score_of_predicted_class")
    if any(measure.family == "probability" for measure in measures):
        yield from about_certain_risks(summaries, measures, events(rows), ~events(rows))


def _are_all_certain(risks: Floats) -> bool:
    return bool(((risks == 0) | (risks == 1)).all())


def about_certain_risks(
    summaries: Summaries, measures: list[Measure], had_event: Flags, had_none: Flags
) -> Iterator[Note]:
    """Yield the findings on risks of exactly 0 or 1.

    They have no logit, so the calibration curve cannot see that they were wrong.
    """
    counts = present(summaries.design).counts

    def count(rows: Flags) -> int:
        return int(np.count_nonzero(rows) if counts is None else counts[rows].sum())

    risk = score_of(summaries.rows)
    is_zero, is_one = risk == 0, risk == 1
    zeros, ones = count(is_zero), count(is_one)
    if not zeros + ones:
        return
    wrong_zeros, wrong_ones = count(is_zero & had_event), count(is_one & had_none)
    if wrong_zeros or wrong_ones:
        is_slight = (
            wrong_zeros <= _LOST_IN_ROUNDING * zeros and wrong_ones <= _LOST_IN_ROUNDING * ones
        )
        yield Note(
            "miscalibrated",
            "certain",
            at_zero=(wrong_zeros, zeros),
            at_one=(wrong_ones, ones),
            strength="slight" if is_slight else "plain",
        )
    if any(measure.rests_on for measure in measures):
        size = count(np.ones(len(risk), dtype=np.bool_))
        yield Note("risks_without_logit", used=size - zeros - ones, rows=size)


def why_unfit_for_certain_risks(risk: Floats, had_event: Flags, had_none: Flags) -> str | None:
    """Return why a figure that leaves out risks of 0 and 1 may not pass, if some were wrong."""
    is_certain_and_wrong = ((risk == 0) & had_event) | ((risk == 1) & had_none)
    return say("unfit.wrong_certain_risks") if is_certain_and_wrong.any() else None


def _discrimination(
    model: ModelFigures, measures: Mapping[str, Measure]
) -> tuple[Estimate, float] | None:
    """Return the first figure of discrimination, and its value for scores that know nothing."""
    for name, figure in model.main.items():
        chance = measures[name].by_chance
        if measures[name].family == "ranking" and chance is not None:
            return figure, chance
    return None


def about_ranking(
    model: ModelFigures, measures: Mapping[str, Measure], code: str, positive: str | None
) -> Iterator[Note]:
    """Yield the finding with this code if the scores may point the wrong way."""
    if ranking := _discrimination(model, measures):
        figure, chance = ranking
        if figure.estimate < chance:
            yield Note(code, figure=figure, is_clear=figure.high < chance, positive=positive)


def about_risks(model: ModelFigures, measures: Mapping[str, Measure]) -> Iterator[Note]:
    """Yield the findings on a model that is no better than none, or whose risks are
    miscalibrated.
    """
    discrimination = _discrimination(model, measures)
    is_unproven = False
    if discrimination is not None:
        figure, chance = discrimination
        if figure.high < chance:
            return  # the score points the wrong way, which has a finding of its own
        is_unproven = figure.low <= chance

    brier = model.main.get("scaled_brier") if model.has_own_prevalence else None
    is_inaccurate = brier is not None and brier.high < 0
    if is_unproven and is_inaccurate:
        yield Note("no_better_than_no_model", figure=figure, brier=brier)
    elif is_inaccurate:
        yield Note("no_better_than_no_model", "as_risks", figure=brier)
    elif is_unproven and figure.estimate >= chance:
        yield Note("no_better_than_no_model", "in_ranking", figure=figure)

    # Of risks that are no better than none, a slope near 0 says nothing more.
    yield from _about_calibration(model, with_slope=not (is_unproven and is_inaccurate))


def _about_calibration(model: ModelFigures, with_slope: bool) -> Iterator[Note]:
    """Yield the findings on risks that are too high or low, and too extreme or alike."""
    if model.has_own_prevalence and "oe_ratio" in model.main:
        ratio = model.main["oe_ratio"]
        if strength := strength_of(*_of_rarer_outcome(ratio, model.main.get("prevalence"))):
            yield Note(
                "miscalibrated",
                figure=ratio,
                are_low=ratio.estimate > 1,
                strength=strength,
                others=[],
            )

    slope = model.main.get("cox_slope") or model.main.get("calibration_slope")
    if slope is None or not (with_slope and model.shows_spread):
        return
    if _is_one_exactly(slope) and _is_one_exactly(model.main.get("oe_ratio")):
        yield Note("looks_fitted")
    # Cox's slope is of all the follow-up, and so may miss a fault of the risks at the horizon.
    if strength_of(*slope.with_limits) is None:
        slope = model.main.get("calibration_slope", slope)
    if strength := strength_of(*slope.with_limits):
        yield Note(
            "miscalibrated",
            "in_spread",
            figure=slope,
            strength=strength,
            is_missed_by_cox=slope.measure != "cox_slope" and "cox_slope" in model.main,
            is_of_some=slope.unused > 0,
            others=[],
        )


def _is_one_exactly(figure: Estimate | None) -> bool:
    """Return whether a figure is far nearer to 1 than chance would leave it."""
    if figure is None:
        return False
    return abs(figure.estimate - 1) < _EXACTLY * (figure.high - figure.low)


def _of_rarer_outcome(ratio: Estimate, prevalence: Estimate | None) -> list[float]:
    """Return the O:E ratio with its limits, or that of the non-events if it is farther from 1.

    Where nine in ten have the event, a ratio of 0.95 hides that the others are 1.5 times as many
    as expected.
    """
    of_events = list(ratio.with_limits)
    of_others = prevalence and ratio_of_non_events(of_events, prevalence.estimate)
    return max(of_events, of_others or of_events, key=lambda factors: size_of(factors[0]))
