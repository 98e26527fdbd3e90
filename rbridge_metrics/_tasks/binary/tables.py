"""The tables behind the charts of one score. None grows with the number of rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import special

from rbridge_metrics._core.arrays import Codes, Floats, quantile_positions
from rbridge_metrics._core.counts import Counts
from rbridge_metrics._core.predictions import present
from rbridge_metrics._core.ranking import Ranking
from rbridge_metrics._sentences import say
from rbridge_metrics._tasks.bands import TENTHS
from rbridge_metrics._tasks.base import TablePart, TableRequest, Task
from rbridge_metrics._tasks.binary.at_threshold import at_prevalence, youden
from rbridge_metrics._tasks.binary.calibration_curve import CalibrationCurve, logit_quantiles
from rbridge_metrics._tasks.binary.cutoffs import (
    Merit,
    best_cutoff,
    cost_per_row,
    operating_figures,
    reaching,
    rule_of_target,
    steps_to_draw,
)
from rbridge_metrics._tasks.binary.net_benefit import benefit
from rbridge_metrics._tasks.binary.outputs import BinaryPredictions
from rbridge_metrics._tasks.binary.summaries import logits, ranking
from rbridge_metrics._tasks.classes import per_class

CURVE_POINTS = 400
_BINS = 20  # of a histogram
_BINS_OF_RISKS = 50
_MIDDLE_OF_RISKS = (0.005, 0.995)  # the quantiles between which the calibration curve is drawn
_CALIBRATION_POINTS = 60
_DECISION_POINTS = 100
_MOST_ROWS_BELOW = 0.99  # of all rows and of the events, below the end of the decision curve
_BELOW_ONE = np.nextafter(1.0, 0.0)


def score_tables(
    task: Task, targets: dict[str, float], request: TableRequest
) -> Iterator[TablePart]:
    """Yield every chart's table for one model, if both classes occur."""
    model, ranked = BinaryPredictions.of(request.summaries.rows.model), request.summaries[ranking]
    if not (ranked.positives and ranked.negatives):
        return
    tenths = np.unique(quantile_positions(ranked.positive, TENTHS, ranked.negative))
    at_cutoffs = [
        *curve(ranked, task.levels[task.event], CURVE_POINTS),
        ("operating_points", _at_steps(ranked, tenths)),
        *_best_thresholds(task, targets, ranked, model),
    ]
    for name, columns in at_cutoffs:
        yield name, columns | {"threshold": model.as_given(columns.get("threshold", np.nan))}
    yield from _histograms(task, ranked, model)
    if model.is_probability:
        yield "decision_curve", _decision_curve(ranked, model)
        yield risk_distribution(ranked)
        yield from _calibration_curve(request)


def curve(ranked: Ranking, label: str, points: int) -> Iterator[TablePart]:
    """Yield the points from which a class's ROC, precision-recall, gains and lift
    curves are drawn.
    """
    if ranked.positives and ranked.negatives:
        yield "curves", {"label": label, **_at_steps(ranked, steps_to_draw(ranked, points))}


def _at_steps(ranked: Ranking, steps: Codes) -> dict[str, Any]:
    return {"threshold": ranked.scores[steps], **operating_figures(ranked.counts(steps))}


def _even_steps_up_to(risk: float, steps: int) -> Floats:
    """Return even steps from 0 to the least of 1, 0.5, 0.2, 0.1, 0.05 ... that covers the risk."""
    round_ends = ((digit, 10**power) for power in range(9, -1, -1) for digit in (1, 2, 5))
    digit, divisor = next(
        (digit, divisor) for digit, divisor in round_ends if min(risk, 1) <= digit / divisor
    )
    # One division of whole numbers makes 0.3 the very number that a user would type.
    return np.asarray(np.arange(steps + 1) * digit / (steps * divisor))


def _histograms(task: Task, ranked: Ranking, model: BinaryPredictions) -> Iterator[TablePart]:
    """Yield the share of each class in each bin of the score, in rising order on the
    user's scale.
    """
    if model.is_probability:
        edges = _even_steps_up_to(ranked.scores[0], _BINS)
    else:
        edges = np.linspace(ranked.scores[-1], ranked.scores[0], _BINS + 1)
    at_or_above = ranked.counts_at(np.append(edges[:-1], np.inf))
    rising = slice(None, None, -1 if model.low_is_positive else 1)
    edges = model.as_given(edges)[rising]
    for code, reached in ((task.event, at_or_above.tp), (1 - task.event, at_or_above.fp)):
        shares = -np.diff(reached) / reached[0] + 0.0  # 0, and never −0
        bins = {"start": edges[:-1], "end": edges[1:], "share": shares[rising]}
        yield "score_distribution", {"label": task.levels[code], **bins}


def risk_distribution(ranked: Ranking) -> TablePart:
    """Return the share of all rows in each bin of the risk.

    The bins are even as far as the calibration curve reaches. A last one may have the rest.
    """
    position = quantile_positions(ranked.positive[::-1], _MIDDLE_OF_RISKS[1], ranked.negative[::-1])
    edges = _even_steps_up_to(float(ranked.scores[::-1][position]), _BINS_OF_RISKS)
    if edges[-1] < 1:
        edges = np.append(edges, 1.0)
    reached = ranked.counts_at(np.append(edges[:-1], np.inf)).called_positive
    shares = -np.diff(reached) / reached[0] + 0.0
    return "risk_distribution", {"start": edges[:-1], "end": edges[1:], "share": shares}


def _best_thresholds(
    task: Task, targets: dict[str, float], ranked: Ranking, model: BinaryPredictions
) -> Iterator[TablePart]:
    """Yield a row for each rule: the user's targets, Youden's index, F1, and any costs."""

    def cost(counts: Counts) -> Floats:
        return cost_per_row(counts, present(model.costs), task.event)

    merits: dict[str, Merit] = {
        rule_of_target(name, least): reaching(task.measures[name], least)
        for name, least in targets.items()
    }
    merits |= {"youden": youden, "f1": per_class.f1}
    if model.costs is not None:
        merits["cost"] = lambda counts: -cost(counts)

    for rule, merit in merits.items():
        cutoff, note = best_cutoff(ranked, merit), None
        if np.isnan(cutoff):
            yield "thresholds", {"rule": [rule], "note": say("note.threshold_unreached")}
            continue
        if rule == "cost":
            of_no_calls, of_best_cutoff = cost(ranked.counts_at(np.array([np.inf, cutoff])))
            if of_no_calls <= of_best_cutoff:
                cutoff, note = np.inf, say("note.no_row_is_cheapest")
        counts = ranked.counts_at(np.array([cutoff]))
        row: dict[str, Any] = {"rule": rule, "threshold": cutoff, **operating_figures(counts)}
        if model.costs is not None:
            row["cost"] = cost(counts)
        yield "thresholds", row | {"note": note}


def _decision_curve(ranked: Ranking, model: BinaryPredictions) -> dict[str, Any]:
    """Return the net benefit of the model and of treating all (Vickers and Elkin 2006).

    The thresholds span the risks of nearly all rows and events, and any that the user chose.
    """
    rising = ranked.scores[::-1]
    to_cover = [threshold * 1.01 for threshold in model.thresholds]
    for others in (ranked.negative[::-1], None):
        position = quantile_positions(ranked.positive[::-1], _MOST_ROWS_BELOW, others)
        to_cover.append(float(rising[position]))
    thresholds = _even_steps_up_to(max(to_cover), _DECISION_POINTS)[1:-1]

    columns = {"threshold": thresholds}
    for name, cutoffs in (("net_benefit", thresholds), ("treat_all", np.array([-np.inf]))):
        counts = ranked.counts_at(cutoffs)
        columns[name] = benefit(counts, thresholds)
        if model.prevalence is not None:
            restated = at_prevalence(counts, model.prevalence)
            columns[f"{name}_at_prevalence"] = benefit(restated, thresholds)
    return columns


def _calibration_curve(request: TableRequest) -> Iterator[TablePart]:
    """Yield the curve with its band over the middle 99% of the risks, and its knots for R."""
    summaries = request.summaries
    of_all_copies = (request.together or summaries)[logits]
    fitted = CalibrationCurve.of(of_all_copies)
    if fitted and request.together:
        fitted = fitted.refitted(summaries[logits])
    if fitted is None:
        return
    ends = special.expit(logit_quantiles(of_all_copies, _MIDDLE_OF_RISKS))
    first, last = np.minimum(ends, _BELOW_ONE)
    risks = np.linspace(first, last, _CALIBRATION_POINTS)
    observed, low, high = fitted.band(risks, fitted.covariance(summaries), request.level)
    yield "calibration", {"probability": risks, "observed": observed, "low": low, "high": high}
    yield "calibration_knots", {"logit": fitted.knots}
