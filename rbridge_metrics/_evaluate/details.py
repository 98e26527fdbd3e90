"""The data behind the report's charts and tables, of a size that does not grow with the rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import special

from rbridge_metrics._core.arrays import Floats, quantile_places, ratio, sum_by
from rbridge_metrics._core.counts import Counts
from rbridge_metrics._core.problem import Problem
from rbridge_metrics._core.ranking import Ranking
from rbridge_metrics._core.summaries import Summaries, present
from rbridge_metrics._data.sample import Sample
from rbridge_metrics._evaluate.settings import Settings
from rbridge_metrics._tasks import REGISTRY
from rbridge_metrics._tasks.binary import curves, probability, thresholds
from rbridge_metrics._tasks.classes import per_class

Detail = tuple[str, dict[str, Any]]  # a table's name, and one model's columns of it

CURVE_POINTS = 400
CLASS_CURVES = 8  # the commonest classes
SCATTER_POINTS = 600
LISTED = 10
_BINS = 20
_BELOW_ONE = np.nextafter(1.0, 0.0)
_DECISION_THRESHOLDS = np.arange(1, 100) / 100


def confusion_cells(summaries: Summaries) -> dict[str, Any]:
    confusion, levels = summaries.confusion, np.array(summaries.rows.problem.levels, dtype=object)
    return {
        "truth": levels[confusion.truth],
        "predicted": levels[confusion.predicted],
        "count": confusion.weight,
    }


def details(sample: Sample, summaries: Summaries, settings: Settings) -> Iterator[Detail]:
    model = summaries.rows.model
    if sample.problem.task == "regression":
        yield from _errors(sample, summaries, settings.seed)
        return
    if model.predicted is not None:
        yield "confused_pairs", _confused_pairs(summaries)
    if model.probabilities is not None:
        commonest = np.argsort(-summaries.class_weights, kind="stable")[:CLASS_CURVES]
        for code in np.sort(commonest):
            ranking = summaries.class_rankings[code]
            yield from _curve(ranking, sample.problem.levels[code], CURVE_POINTS // 2)
    if model.score is not None and summaries.ranking.positives and summaries.ranking.negatives:
        yield from _score_details(sample.problem, summaries.ranking, model.score_is_probability)
        yield from _best_thresholds(sample.problem, summaries.ranking, settings)
        if model.score_is_probability:
            yield "decision_curve", _decision_curve(summaries.ranking)
            yield from _calibration(sample, summaries, settings.conf_level)


def _errors(sample: Sample, summaries: Summaries, seed: int) -> Iterator[Detail]:
    truth, predicted = sample.truth, present(summaries.rows.model.predicted)
    error, sizes = predicted - truth, summaries.rows.error_sizes

    def at(rows: Any) -> dict[str, Any]:
        return {"truth": truth[rows], "predicted": predicted[rows], "error": error[rows]}

    worst = np.argpartition(sizes, max(len(sizes) - LISTED, 0))[-LISTED:]
    worst = worst[np.lexsort([worst, -sizes[worst]])]
    if sample.ids is None:
        names = [f"{sample.places.name} {place}" for place in sample.places[worst]]
    else:
        names = [str(each) for each in sample.ids[worst]]
    yield "largest_errors", {"row": names, **at(worst)}
    shown = np.random.default_rng(seed).choice(len(error), min(len(error), SCATTER_POINTS), False)
    yield "points", at(np.union1d(shown, worst))
    normal, ordered = curves.normal_quantiles(error, sample.row_weights, SCATTER_POINTS // 3)
    yield "qq", {"normal": normal, "error": ordered}


def _confused_pairs(summaries: Summaries) -> dict[str, Any]:
    confusion = summaries.confusion
    errors = np.flatnonzero(confusion.truth != confusion.predicted)
    worst = errors[np.argsort(-confusion.weight[errors], kind="stable")[:LISTED]]
    share = ratio(confusion.weight, confusion.counts.positives[confusion.truth])
    columns = confusion_cells(summaries) | {"share_of_class": share}
    return {name: values[worst] for name, values in columns.items()}


def _at_steps(ranking: Ranking, steps: Any) -> dict[str, Any]:
    return {"threshold": ranking.scores[steps], **curves.operating_figures(ranking.counts(steps))}


def _curve(ranking: Ranking, label: str, points: int) -> Iterator[Detail]:
    if ranking.positives and ranking.negatives:
        yield (
            "curves",
            {"label": label, **_at_steps(ranking, curves.telling_steps(ranking, points))},
        )


def _score_details(problem: Problem, ranking: Ranking, is_probability: bool) -> Iterator[Detail]:
    positive = present(problem.positive)
    yield from _curve(ranking, problem.levels[positive], CURVE_POINTS)
    tenths = quantile_places(ranking.positive + ranking.negative, np.arange(1, 10) / 10)
    yield "operating_points", _at_steps(ranking, np.unique(tenths))
    low, high = (0.0, 1.0) if is_probability else (ranking.scores[-1], ranking.scores[0])
    edges = np.linspace(low, high, _BINS + 1)
    above = ranking.counts_at(np.append(edges[:-1], np.inf))
    for code, reached in ((positive, above.tp), (1 - positive, above.fp)):
        bins = {
            "start": edges[:-1],
            "end": edges[1:],
            "share": -np.diff(reached) / reached[0] + 0.0,
        }
        yield "score_distribution", {"label": problem.levels[code], **bins}


def _best_thresholds(problem: Problem, ranking: Ranking, settings: Settings) -> Iterator[Detail]:
    def cost(counts: Counts) -> Floats:
        return thresholds.cost_per_row(counts, present(problem.costs), present(problem.positive))

    merits: dict[str, thresholds.Merit] = {
        f"{name}>={least:g}": thresholds.reaching(REGISTRY[name], least)
        for name, least in settings.targets
    }
    merits |= {"youden": per_class.youden, "f1": per_class.f1}
    if problem.costs is not None:
        merits["cost"] = lambda counts: -cost(counts)
    for rule, merit in merits.items():
        cutoff, note = thresholds.best_cutoff(ranking, merit), None
        if np.isnan(cutoff):
            yield "thresholds", {"rule": [rule], "note": "No threshold reaches this."}
            continue
        if rule == "cost" and np.argmin(cost(ranking.counts_at(np.array([np.inf, cutoff])))) == 0:
            cutoff, note = np.inf, "Calling no row positive is cheapest."
        counts = ranking.counts_at(np.array([cutoff]))
        priced = {} if problem.costs is None else {"cost": cost(counts)}
        point = {"threshold": cutoff, **curves.operating_figures(counts), **priced}
        yield "thresholds", {"rule": rule, **point, "note": note}


def _decision_curve(ranking: Ranking) -> dict[str, Any]:
    grid = _DECISION_THRESHOLDS
    return {
        "threshold": grid,
        "net_benefit": probability.benefit(ranking.counts_at(grid), grid),
        "treat_all": probability.benefit(ranking.counts_at(np.array([-np.inf])), grid),
    }


def _calibration(sample: Sample, summaries: Summaries, level: float) -> Iterator[Detail]:
    curve = curves.CalibrationCurve.of(summaries.calibration)
    if curve is None:
        return
    ends = curves.logit_quantiles(summaries.calibration, (0.005, 0.995))
    first, last = np.minimum(special.expit(ends), _BELOW_ONE)
    grid = np.linspace(first, last, 60)
    covariance = curve.fit.covariance
    if not sample.is_independent:
        covariance = covariance @ _score_variance(sample, summaries, curve) @ covariance
    low, high = curve.band(grid, covariance, level)
    points = {"probability": grid, "observed": curve.observed(grid), "low": low, "high": high}
    yield "calibration", points
    yield "calibration_knots", {"logit": curve.knots}


def _score_variance(sample: Sample, summaries: Summaries, curve: curves.CalibrationCurve) -> Floats:
    """The middle of the sandwich estimator, which allows for weights and repeated subjects."""
    score = present(summaries.rows.model.score)
    rows = np.flatnonzero((score > 0) & (score < 1))
    residual = summaries.rows.event[rows] - curve.observed(score[rows])
    gradients = curve.design(score[rows]).T * residual * _or_one(sample.weights, rows)
    counts = _or_one(sample.counts, rows)
    if sample.subjects is None:
        return np.asarray((gradients * counts) @ gradients.T)
    subjects = sample.subjects[rows]
    totals = sum_by(subjects, gradients * counts, int(subjects.max()) + 1)
    return totals @ totals.T


def _or_one(values: Floats | None, rows: Any) -> Floats | float:
    return 1.0 if values is None else values[rows]
