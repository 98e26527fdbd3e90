"""The curves and tables of one score."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import special

from rbridge_metrics._core.arrays import Floats, quantile_places
from rbridge_metrics._core.counts import Counts, Ranking
from rbridge_metrics._core.summary import Predictions, Summaries, present
from rbridge_metrics._tasks.bands import TENTHS
from rbridge_metrics._tasks.base import Table, Task
from rbridge_metrics._tasks.binary import decisions
from rbridge_metrics._tasks.binary.at_threshold import logits, youden
from rbridge_metrics._tasks.binary.at_threshold import ranking as by_score
from rbridge_metrics._tasks.binary.decisions import (
    CalibrationCurve,
    logit_quantiles,
    operating_figures,
    steps_up_to,
    telling_steps,
)
from rbridge_metrics._tasks.binary.thresholds import (
    Merit,
    as_given,
    best_cutoff,
    cost_per_row,
    reaching,
)
from rbridge_metrics._tasks.classes import per_class

CURVE_POINTS = 400
_BINS = 20
_BELOW_ONE = np.nextafter(1.0, 0.0)


def score_tables(
    task: Task, targets: dict[str, float], summaries: Summaries, level: float
) -> Iterator[Table]:
    model, ranking = summaries.rows.model, summaries[by_score]
    if ranking.positives and ranking.negatives:
        for name, columns in (
            *_at_cutoffs(task, ranking),
            *_best_thresholds(task, targets, ranking, model),
        ):
            yield name, columns | {"threshold": as_given(columns.get("threshold", np.nan), model)}
        yield from _distributions(task, ranking, model)
        if model.is_probability:
            yield "decision_curve", decisions.decision_curve(ranking, model)
            yield from _calibration(summaries, level)


def _at_steps(ranking: Ranking, steps: Any) -> dict[str, Any]:
    return {"threshold": ranking.scores[steps], **operating_figures(ranking.counts(steps))}


def curve(ranking: Ranking, label: str, points: int) -> Iterator[Table]:
    if ranking.positives and ranking.negatives:
        yield ("curves", {"label": label, **_at_steps(ranking, telling_steps(ranking, points))})


def _at_cutoffs(task: Task, ranking: Ranking) -> Iterator[Table]:
    yield from curve(ranking, task.levels[task.event], CURVE_POINTS)
    tenths = quantile_places(ranking.positive + ranking.negative, TENTHS)
    yield "operating_points", _at_steps(ranking, np.unique(tenths))


def _distributions(task: Task, ranking: Ranking, model: Predictions) -> Iterator[Table]:
    edges = np.linspace(ranking.scores[-1], ranking.scores[0], _BINS + 1)
    if model.is_probability:
        edges = steps_up_to(edges[-1], _BINS)
    above = ranking.counts_at(np.append(edges[:-1], np.inf))
    rising = slice(None, None, -1 if model.low_is_positive else 1)
    edges = as_given(edges, model)[rising]
    for code, reached in ((task.event, above.tp), (1 - task.event, above.fp)):
        shares = -np.diff(reached) / reached[0] + 0.0
        bins = {"start": edges[:-1], "end": edges[1:], "share": shares[rising]}
        yield "score_distribution", {"label": task.levels[code], **bins}


def _best_thresholds(
    task: Task, targets: dict[str, float], ranking: Ranking, model: Predictions
) -> Iterator[Table]:
    def cost(counts: Counts) -> Floats:
        return cost_per_row(counts, present(model.costs), task.event)

    merits: dict[str, Merit] = {
        f"{name}>={least:g}": reaching(task.measures[name], least)
        for name, least in targets.items()
    }
    merits |= {"youden": youden, "f1": per_class.f1}
    if model.costs is not None:
        merits["cost"] = lambda counts: -cost(counts)
    for rule, merit in merits.items():
        cutoff, note = best_cutoff(ranking, merit), None
        if np.isnan(cutoff):
            yield "thresholds", {"rule": [rule], "note": "No threshold reaches this."}
            continue
        if rule == "cost" and np.argmin(cost(ranking.counts_at(np.array([np.inf, cutoff])))) == 0:
            cutoff, note = np.inf, "Calling no row positive is cheapest."
        counts = ranking.counts_at(np.array([cutoff]))
        priced = {"cost": cost(counts)} if model.costs is not None else {}
        point = {"threshold": cutoff, **operating_figures(counts), **priced}
        yield "thresholds", {"rule": rule, **point, "note": note}


def _calibration(summaries: Summaries, level: float) -> Iterator[Table]:
    fitted = CalibrationCurve.of(summaries[logits])
    if fitted is None:
        return
    ends = logit_quantiles(summaries[logits], (0.005, 0.995))
    first, last = np.minimum(special.expit(ends), _BELOW_ONE)
    grid = np.linspace(first, last, 60)
    observed, low, high = fitted.band(grid, fitted.covariance(summaries), level)
    points = {"probability": grid, "observed": observed, "low": low, "high": high}
    yield "calibration", points
    yield "calibration_knots", {"logit": fitted.knots}
