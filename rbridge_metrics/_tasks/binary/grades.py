"""The bands of a score: the user's grades, or else tenths of the baseline's rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from rbridge_metrics._core.arrays import Codes, Floats, sum_by
from rbridge_metrics._core.closed_forms import binomial_upper_tail, exact_binomial
from rbridge_metrics._core.summary import (
    SCORES,
    Baseline,
    Grades,
    Predictions,
    Summaries,
    present,
    summary,
)
from rbridge_metrics._data.columns import BLANK, Column, code_key, declared_order, is_number
from rbridge_metrics._data.splits import Splits
from rbridge_metrics._tasks.bands import Bands, edges_of, share_method, tenth_edges
from rbridge_metrics._tasks.base import Sample
from rbridge_metrics._tasks.binary.at_threshold import ranking
from rbridge_metrics._tasks.classes.summaries import events

MOST_GRADES = 100


def owners(given: Any, models: tuple[str, ...]) -> tuple[str, ...]:
    """The models whose PSI is that of their grades. One column of grades is the first model's."""
    return tuple(map(str, given)) if isinstance(given, Mapping) else models[:1]


def with_grades(model: Predictions, column: Column, owners: tuple[str, ...]) -> Predictions:
    coded, is_factor = code_key(column, MOST_GRADES), bool(declared_order(column))
    grades = Grades(coded.labels, str(column), is_factor, tuple(range(len(coded.labels))), owners)
    return replace(model, grade=coded.codes, grades=grades)


def with_baseline(sample: Sample, name: str, splits: Splits) -> Predictions:
    """The model with its bands settled and, if there are later splits, what their PSI needs."""
    model, rows = sample.models[name], sample
    if splits.baseline:
        rows = sample.take(np.flatnonzero(sample.is_in(splits.baseline))).with_unit_weights()
    if model.score is None or not len(rows):
        return replace(model, baseline=None)
    score, grade, grades = rows.rows(name).score, rows.models[name].grade, model.grades
    if grades:
        bands = Bands(rows, present(grade), len(grades.labels))
        # A grade that the baseline lacks is placed by its scores in all rows.
        overall = Bands(sample, present(model.grade), len(grades.labels)).mean(model.score)
        risk = np.where(bands.n > 0, bands.mean(score), overall)
        model = replace(model, grades=_by_risk(grades, risk))
    if not splits.baseline:
        return model
    edges = None if grades and name in grades.owners else edges_of(score, rows.row_weights)
    if edges is not None:
        bands = Bands(rows, np.searchsorted(edges, score), len(edges) + 1)
    has_later = len(splits.labels) > len(splits.baseline)
    shares = Baseline(bands.weight, bands.effective_size) if has_later else None
    return replace(model, edges=edges, baseline_splits=tuple(splits.baseline), baseline=shares)


def _by_risk(grades: Grades, risk: Floats) -> Grades:
    """The alphabet would put AAA after A, and B before BBB. Rows without a grade come last."""
    named = [label for label in grades.labels if label != BLANK]
    if grades.is_factor or all(map(is_number, named)):
        return grades
    order = np.argsort(risk[: len(named)], kind="stable").tolist()
    return replace(grades, order=(*order, *range(len(named), len(grades.labels))))


@dataclass(frozen=True)
class Grading:
    """Row i lies in band `codes[i]`, of `size` bands."""

    codes: Codes
    size: int
    edges: Floats | None = None  # None for the user's grades


@summary(SCORES, by_engine="counts", of_event=True)
def grading(of: Summaries) -> Grading:
    """Without grades or a baseline, the tenths are those of the rows in hand."""
    model = of.rows.model
    if model.grades:
        return Grading(present(model.grade), len(model.grades.labels))
    if (edges := model.edges) is None:
        ranked = of[ranking]
        edges = tenth_edges(ranked.scores[::-1], (ranked.positive + ranked.negative)[::-1])
    return Grading(np.searchsorted(edges, of.rows.score).astype(np.int8), len(edges) + 1, edges)


def order_of(model: Predictions, size: int) -> list[int]:
    return list(model.grades.order if model.grades else range(size))


def table(sample: Sample, summaries: Summaries, level: float) -> dict[str, Any]:
    """The test doubles the smaller tail, so it rejects just when the interval misses."""
    model, graded, event = summaries.rows.model, summaries[grading], events(summaries.rows)
    bands = Bands(sample, graded.codes, graded.size)
    observed, trials = bands.mean(event), bands.trials(event, level)
    hits = observed * trials
    low, high = exact_binomial(hits, trials, level)
    counts = None if sample.counts is None else sample.counts[event]
    columns = {
        "grade": np.array(_names(model, graded), dtype=object),
        "n": bands.n,
        "persons": bands.units,
        "events": sum_by(graded.codes[event], counts, graded.size),
        "observed": observed,
        "low": np.where(np.isnan(hits), np.nan, low),
        "high": np.where(np.isnan(hits), np.nan, high),
    }
    if model.is_probability:
        risk = columns["predicted"] = bands.mean(summaries.rows.score)
        above = binomial_upper_tail(hits, trials, risk)
        below = binomial_upper_tail(trials - hits, trials, bands.mean(1 - summaries.rows.score))
        p_value = np.minimum(2 * np.minimum(above, below), 1.0)
        columns["p_value"] = np.where(np.isnan(hits), np.nan, p_value)
    order = order_of(model, graded.size)
    return {name: each[order] for name, each in columns.items()} | {"method": share_method(sample)}


def _names(model: Predictions, graded: Grading) -> list[str]:
    if graded.edges is None:
        return list(present(model.grades).labels)
    if not len(graded.edges):
        return ["all"]
    if model.low_is_positive:
        ends = _told_apart(0.0 - graded.edges)
        between = [f"{low} to {high}" for high, low in pairwise(ends)]
        return [f"{ends[0]} or more", *between, f"under {ends[-1]}"]
    ends = _told_apart(graded.edges)
    return [f"up to {ends[0]}", *map(" to ".join, pairwise(ends)), f"over {ends[-1]}"]


def _told_apart(edges: Floats) -> list[str]:
    """With the fewest digits that keep them distinct, and show whole numbers in full."""
    for digits in range(max(3, len(f"{abs(edges).max():.0f}")), 18):
        ends = [f"{edge:.{digits}g}".replace("-", "−") for edge in edges]
        if len(set(ends)) == len(ends):
            return ends
    return list(map(repr, edges.tolist()))
