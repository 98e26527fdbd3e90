"""The bands of a score: the user's grades, or else tenths of the baseline's rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from rbridge_metrics._core.arrays import Codes, Floats, sum_by
from rbridge_metrics._core.closed_forms import binomial_upper_tail, exact_binomial
from rbridge_metrics._core.summary import Predictions, Rows, Summaries, once_for_rows, summary
from rbridge_metrics._data.columns import Column, code_key, declared_order, is_number
from rbridge_metrics._data.splits import Splits
from rbridge_metrics._errors import InputError, listed, quoted
from rbridge_metrics._tasks.bands import Bands, edges_of, share_method, tenth_edges
from rbridge_metrics._tasks.base import Sample
from rbridge_metrics._tasks.binary.at_threshold import SCORES, ranking
from rbridge_metrics._tasks.classes.summaries import events

MOST_GRADES = 100


@dataclass(frozen=True)
class Grades:
    """The fact `grades` of a model, whose output `grade` has each row's code."""

    labels: tuple[str, ...]
    column: str
    is_factor: bool
    order: tuple[int, ...]  # in which a table lists them
    owners: tuple[str, ...]  # the models that these grades are made from


class Shares(NamedTuple):
    """How the rows of a split spread over the bands."""

    weight: Floats
    effective_size: float


def owners(given: Any, models: tuple[str, ...]) -> tuple[str, ...]:
    """The models whose PSI is that of their grades. One column of grades is the first model's."""
    return tuple(map(str, given)) if isinstance(given, Mapping) else models[:1]


def with_grades(model: Predictions, column: Column, owners: tuple[str, ...]) -> Predictions:
    coded, is_factor = code_key(column, MOST_GRADES), bool(declared_order(column))
    grades = Grades(coded.labels, str(column), is_factor, tuple(range(len(coded.labels))), owners)
    return model.with_outputs(grade=coded.codes).with_facts(grades=grades)


def with_baseline(sample: Sample, name: str, splits: Splits) -> Predictions:
    """The model with its bands settled and, if there are later splits, what their PSI needs."""
    model, rows = sample.models[name], sample
    if splits.baseline:
        rows = sample.take(np.flatnonzero(sample.is_in(splits.baseline))).with_unit_weights()
    if "score" not in model or not len(rows):
        return model
    own = rows.models[name]
    if "grades" in model:
        bands = Bands(rows, own["grade"], len(model["grades"].labels))
        _refuse_unknown_grades(sample, model, bands.n, splits.baseline)
        model = model.with_facts(grades=_by_risk(model["grades"], bands, own))
    if not splits.baseline:
        return model
    has_own_grades = "grades" in model and name in model["grades"].owners
    edges = None if has_own_grades else edges_of(own["score"], rows.row_weights)
    if edges is not None:
        bands = Bands(rows, np.searchsorted(edges, own["score"]), len(edges) + 1)
    has_later = len(splits.labels) > len(splits.baseline)
    shares = Shares(bands.weight, bands.effective_size) if has_later else None
    return model.with_facts(edges=edges, baseline_splits=splits.baseline, baseline=shares)


def _refuse_unknown_grades(
    sample: Sample, model: Predictions, sizes: Floats, baseline: list[str]
) -> None:
    grades, is_unknown = model["grades"], (sizes == 0)[model["grade"]]
    if is_unknown.any() and not grades.is_factor:
        row = int(is_unknown.argmax())
        raise InputError(
            f"{grades.column} has the label {quoted(grades.labels[model['grade'][row]])} (first "
            f"at {sample.places.name} {sample.places[row]}), which no row of the baseline, "
            f"{listed(baseline)}, has. Mend the label, or merge it with a neighbouring grade."
        )


def _by_risk(grades: Grades, bands: Bands, model: Predictions) -> Grades:
    """The alphabet would put AAA after A, and B before BBB."""
    if grades.is_factor or all(map(is_number, grades.labels)):
        return grades
    order = np.argsort(bands.mean(model["score"]), kind="stable")
    return replace(grades, order=tuple(order.tolist()))


@once_for_rows
def _settled_codes(rows: Rows) -> Codes:
    model = rows.model
    return np.asarray(
        model["grade"] if "grade" in model else np.searchsorted(model["edges"], model["score"])
    )


@dataclass(frozen=True)
class Grading:
    codes: Codes
    size: int
    edges: Floats | None = None  # None for the user's grades


@summary(SCORES, by_engine="counts", of_event=True)
def grading(of: Summaries) -> Grading:
    """Without grades or a baseline, the tenths are those of the rows in hand."""
    model = of.rows.model
    if "grades" in model:
        return Grading(_settled_codes(of.rows), len(model["grades"].labels))
    if "edges" in model:
        return Grading(_settled_codes(of.rows), len(model["edges"]) + 1, model["edges"])
    ranked = of[ranking]
    edges = tenth_edges(ranked.scores[::-1], (ranked.positive + ranked.negative)[::-1])
    return Grading(np.searchsorted(edges, model["score"]), len(edges) + 1, edges)


def order_of(model: Predictions, size: int) -> list[int]:
    return list(model["grades"].order if "grades" in model else range(size))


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
        "events": sum_by(graded.codes[event], counts, graded.size),
        "observed": observed,
        "low": np.where(np.isnan(hits), np.nan, low),
        "high": np.where(np.isnan(hits), np.nan, high),
    }
    if "is_probability" in model:
        risk = columns["predicted"] = bands.mean(model["score"])
        above = binomial_upper_tail(hits, trials, risk)
        below = binomial_upper_tail(trials - hits, trials, bands.mean(1 - model["score"]))
        p_value = np.minimum(2 * np.minimum(above, below), 1.0)
        columns["p_value"] = np.where(np.isnan(hits), np.nan, p_value)
    order = order_of(model, graded.size)
    return {name: each[order] for name, each in columns.items()} | {"method": share_method(sample)}


def _names(model: Predictions, graded: Grading) -> list[str]:
    if graded.edges is None:
        return list(model["grades"].labels)
    if not len(graded.edges):
        return ["all"]
    if "low_is_positive" in model:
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
