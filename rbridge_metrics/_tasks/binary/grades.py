"""The bands of a score, which are the user's grades or else the tenths of the baseline's rows.

The table of grades, Hosmer and Lemeshow's test and the PSI all use these bands.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import special

from rbridge_metrics._core.arrays import Codes, Floats, edges_below, sum_by
from rbridge_metrics._core.closed_forms import binomial_upper_tail, exact_binomial
from rbridge_metrics._core.paired_tests import holm
from rbridge_metrics._core.predictions import Rows, present
from rbridge_metrics._core.summary import Summaries, summary
from rbridge_metrics._data.coding import code_key, declared_order
from rbridge_metrics._data.columns import Column
from rbridge_metrics._data.labels import BLANK, is_number
from rbridge_metrics._data.splits import Splits
from rbridge_metrics._tasks.bands import MOST_GRADES, Bands, edges_of, share_method, tenth_edges
from rbridge_metrics._tasks.base import Sample
from rbridge_metrics._tasks.binary.outputs import (
    SCORES,
    BaselineBands,
    BinaryPredictions,
    Grades,
    score_of,
)
from rbridge_metrics._tasks.binary.summaries import ranking
from rbridge_metrics._tasks.classes.summaries import events


def owners(given: Any, models: tuple[str, ...]) -> tuple[str, ...]:
    """Return the models whose PSI is that of their grades. A lone column is the first model's."""
    return tuple(map(str, given)) if isinstance(given, Mapping) else models[:1]


def with_grades(
    model: BinaryPredictions, column: Column, owners: tuple[str, ...]
) -> BinaryPredictions:
    """Return the model with the grades in this column."""
    coded = code_key(column, MOST_GRADES)
    grades = Grades(
        labels=coded.labels,
        column=str(column),
        is_factor=bool(declared_order(column)),
        order=tuple(range(len(coded.labels))),
        owners=owners,
    )
    return replace(model, grade=coded.codes, grades=grades)


def with_baseline(sample: Sample, name: str, splits: Splits) -> BinaryPredictions:
    """Return a model with its bands settled and, if there are later splits, what
    their PSI needs.
    """
    model = BinaryPredictions.of(sample.models[name])
    baseline = sample
    if splits.baseline:
        baseline = sample.take(np.flatnonzero(sample.is_in(splits.baseline))).with_unit_weights()
    if model.score is None or not len(baseline):
        return replace(model, baseline=None)
    in_baseline = BinaryPredictions.of(baseline.models[name])
    score = present(in_baseline.score)

    grades = model.grades
    if grades:
        bands = Bands(baseline, present(in_baseline.grade), len(grades.labels))
        # A grade that the baseline lacks is placed by its scores in all rows.
        in_all_rows = Bands(sample, present(model.grade), len(grades.labels)).mean(model.score)
        risk = np.where(bands.n > 0, bands.mean(score), in_all_rows)
        model = replace(model, grades=_in_order_of_risk(grades, risk))
    if not splits.baseline:
        return model

    edges = None
    if not (grades and name in grades.owners):
        edges = edges_of(score, baseline.row_weights)
        bands = Bands(baseline, edges_below(score, edges), len(edges) + 1)
    has_later_splits = len(splits.labels) > len(splits.baseline)
    return replace(
        model,
        edges=edges,
        baseline_splits=tuple(splits.baseline),
        baseline=BaselineBands(bands.weight, bands.effective_size) if has_later_splits else None,
    )


def _in_order_of_risk(grades: Grades, risk: Floats) -> Grades:
    """Return grades that have no order of their own in that of their mean risk, the blank last.

    The alphabet would put AAA after A, and B before BBB.
    """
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
def grading(summaries: Summaries) -> Grading:
    """Return each row's band. Without grades or a baseline, the tenths are those of these rows."""
    model = BinaryPredictions.of(summaries.rows.model)
    if model.grades:
        return Grading(present(model.grade), len(model.grades.labels))
    edges = model.edges
    if edges is None:
        ranked = summaries[ranking]
        edges = tenth_edges(ranked.scores[::-1], ranked.positive[::-1], ranked.negative[::-1])
    return Grading(edges_below(present(model.score), edges), len(edges) + 1, edges)


def order_of(model: BinaryPredictions, size: int) -> list[int]:
    """Return the codes of the bands, in the order in which a table lists them."""
    return list(model.grades.order if model.grades else range(size))


def grading_for_table(summaries: Summaries, together: Summaries | None) -> Grading:
    """Return each row's band. The tenths of an imputed copy are those of all copies together."""
    model = BinaryPredictions.of(summaries.rows.model)
    if together is None or model.grades or model.edges is not None:
        return summaries[grading]
    edges = edges_of(score_of(together.rows), together.weights)
    return Grading(edges_below(present(model.score), edges), len(edges) + 1, edges)


def jeffreys_p_values(bands: Bands, rows: Rows, level: float) -> Floats:
    """Return each band's one-sided p-value against "its risk is not too low" (ECB 2019).

    With d events in n rows, it is the Beta(d + 1/2, n − d + 1/2) distribution function at the mean
    predicted risk. With weights or subjects, n is the effective size.
    """
    is_event = events(rows)
    trials = bands.trials(is_event, level)
    hits = bands.mean(is_event) * trials
    shapes = hits + 0.5, trials - hits + 0.5
    risk, of_no_event = bands.mean(score_of(rows)), bands.mean(1 - score_of(rows))
    # A mean risk near 1 has lost the digits that its complement keeps.
    return np.where(
        risk < 0.5, special.betainc(*shapes, risk), special.betaincc(*shapes[::-1], of_no_event)
    )


def table(sample: Sample, summaries: Summaries, graded: Grading, level: float) -> dict[str, Any]:
    """Return the columns of the table `grades`: each band's observed risk against its predicted.

    The interval is the exact binomial one. The two-sided test doubles the smaller tail, so it
    rejects just when the interval misses the predicted risk.
    """
    model = BinaryPredictions.of(summaries.rows.model)
    is_event = events(summaries.rows)
    bands = Bands(sample, graded.codes, graded.size)
    observed, trials = bands.mean(is_event), bands.trials(is_event, level)
    hits = observed * trials
    is_empty = np.isnan(hits)
    low, high = exact_binomial(hits, trials, level)
    counts_of_events = None if sample.counts is None else sample.counts[is_event]
    columns = {
        "grade": np.array(_band_names(model, graded), dtype=object),
        "n": bands.n,
        "share": bands.weight / bands.weight.sum(),
        "persons": bands.units,
        "events": sum_by(graded.codes.compress(is_event), counts_of_events, graded.size),
        "observed": observed,
        "low": np.where(is_empty, np.nan, low),
        "high": np.where(is_empty, np.nan, high),
    }
    if model.is_probability:
        risk = present(model.score)
        predicted = bands.mean(risk)
        of_so_many = binomial_upper_tail(hits, trials, predicted)
        of_so_few = binomial_upper_tail(trials - hits, trials, bands.mean(1 - risk))
        p_value = np.minimum(2 * np.minimum(of_so_many, of_so_few), 1.0)
        p_too_low = jeffreys_p_values(bands, summaries.rows, level)
        columns |= {
            "predicted": predicted,
            "p_value": np.where(is_empty, np.nan, p_value),
            "p_too_low": p_too_low,
            "p_adjusted": holm(p_too_low),
        }
    order = order_of(model, graded.size)
    in_order = {name: values[order] for name, values in columns.items()}
    return in_order | {"method": share_method(sample)}


def _band_names(model: BinaryPredictions, graded: Grading) -> list[str]:
    """Return the user's grades, or the range of each tenth on the user's scale."""
    if graded.edges is None:
        return list(present(model.grades).labels)
    if not len(graded.edges):
        return ["all"]
    edges = _told_apart(model.as_given(graded.edges))
    if model.low_is_positive:
        between = [f"{low} to {high}" for high, low in pairwise(edges)]
        return [f"{edges[0]} or more", *between, f"under {edges[-1]}"]
    between = [f"{low} to {high}" for low, high in pairwise(edges)]
    return [f"up to {edges[0]}", *between, f"over {edges[-1]}"]


def _told_apart(edges: Floats) -> list[str]:
    """Return the edges with the fewest digits that keep them distinct, and whole
    numbers in full.
    """
    before_the_point = len(f"{abs(edges).max():.0f}")
    for digits in range(max(3, before_the_point), 18):
        texts = [f"{edge:.{digits}g}".replace("-", "−") for edge in edges]
        if len(set(texts)) == len(texts):
            return texts
    return list(map(repr, edges.tolist()))
