"""What is resampled: all rows or subjects, the cells of their table, or a few that stand in."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from rbridge_metrics._core.arrays import Codes, Floats, blocks, magnitude, sum_by
from rbridge_metrics._core.rows import Predictions
from rbridge_metrics._data.sample import Sample
from rbridge_metrics._intervals.draws import Design

STAND_IN_ROWS = 2000
FEWEST_SUBJECTS = 200
SUBJECTS_ROWS = 50_000  # of all models together; subjects stand in until they have as many
_MOST_CELLS = 1 << 20  # of the table of all models, counting the empty ones


class Units(NamedTuple):
    sample: Sample
    design: Design
    stand_in: bool = False


def _affordable(sample: Sample) -> tuple[int, int]:
    """The number of units, and how many of them the default resamples."""
    if sample.subjects is None:
        return len(sample), STAND_IN_ROWS
    subjects = int(sample.subjects.max()) + 1
    within = SUBJECTS_ROWS * subjects // (len(sample) * len(sample.models))
    most = min(max(FEWEST_SUBJECTS, within), STAND_IN_ROWS)
    return subjects, subjects if sample.is_in_blocks else most


def rows_resampled(sample: Sample) -> int:
    """About how many rows the default resamples."""
    if sample.subjects is None:
        return min(sample.n, STAND_IN_ROWS)
    units, most = _affordable(sample)
    return len(sample) * min(units, most) // units


def of_rows(sample: Sample, seed: int, bounded: bool) -> Units:
    """Of too many, a stratified sample stands in, and is weighted up to the full size."""
    subjects, (units, most) = sample.subjects, _affordable(sample)
    if not bounded or units <= most:
        if subjects is not None:
            return Units(sample, Design(np.ones(units), subjects, sample.row_weights))
        counts = np.ones(units) if sample.counts is None else sample.counts
        return Units(sample, Design(counts, None, sample.weights))
    generator, strata = np.random.default_rng(seed), _combined(list(_traits(sample)))
    if subjects is None:
        rows, stands_for = stratified_subsample(strata, sample.counts, most, generator)
        few = sample.take(rows)
        return Units(few, Design(stands_for, None, few.weights), True)
    # A subject belongs to the stratum of its rarest row.
    rarest = pd.Series(np.bincount(strata)[strata]).groupby(subjects).min().to_numpy()
    kinds = _combined([magnitude(rarest), magnitude(np.bincount(subjects))])
    chosen, stands_for = stratified_subsample(kinds, None, most, generator)
    rows = np.flatnonzero(np.isin(subjects, chosen))
    few, unit_of_row = sample.take(rows), np.searchsorted(chosen, subjects[rows])
    return Units(few, Design(stands_for, unit_of_row, few.row_weights), True)


def of_table(sample: Sample, seed: int, bounded: bool) -> Units:
    """Only the classes. Rows that agree in all of them are drawn as one, which is exact."""
    predicted = {name: m["predicted"] for name, m in sample.models.items() if "predicted" in m}
    shape = (len(sample.task.levels),) * (1 + len(predicted))
    if not sample.is_independent or shape[0] ** len(shape) > _MOST_CELLS:
        return of_rows(_of_classes(sample, predicted), seed, bounded)
    columns, size = [sample.truth, *predicted.values()], shape[0] ** len(shape)
    table = np.zeros(size)
    for rows in blocks(len(sample), 1 << 20):
        cells = np.ravel_multi_index([column[rows] for column in columns], shape)
        table += sum_by(cells, None if sample.counts is None else sample.counts[rows], size)
    filled = np.flatnonzero(table)
    truth, *calls = np.unravel_index(filled, shape)
    as_rows = Sample(
        sample.task, truth, sample.models, pd.RangeIndex(len(truth)), counts=table[filled]
    )
    return of_rows(_of_classes(as_rows, dict(zip(predicted, calls, strict=True))), seed, bounded)


def _of_classes(sample: Sample, predicted: dict[str, Codes]) -> Sample:
    def facts(name: str) -> dict[str, object]:
        given = sample.models[name].facts
        return {**given, "classes_from": "predicted", "is_probability": False}

    models = {
        name: Predictions({"predicted": each}, facts(name)) for name, each in predicted.items()
    }
    return replace(sample, models=models)


def _traits(sample: Sample) -> Iterator[Codes]:
    """Rows are alike in their classes, in how badly they were missed, in dissent and in weight."""
    rows = [sample.rows(name) for name in sample.models]
    yield np.zeros(len(sample), dtype=np.uint8)
    yield from sample.task.strata(rows)
    found = [sample.task.misses(each) for each in rows]
    misses = [each for each in found if each is not None]
    scores = (r.model.outputs.get("score") for r, m in zip(rows, found, strict=True) if m is None)
    outputs = [*misses, *(score for score in scores if score is not None)]
    if misses:
        worst = reduce(np.maximum, misses)
        yield magnitude(np.maximum(worst, worst.mean()))
    if len(outputs) > 1:
        # Two models that part in only a few rows are told apart by those rows alone.
        gaps = (np.abs(one - other) for one, other in combinations(outputs, 2))
        dissent = reduce(np.maximum, (gap / (gap.mean() or 1.0) for gap in gaps))
        yield magnitude(np.maximum(dissent, 4.0)) // 2
    if sample.weights is not None:
        yield magnitude(np.maximum(sample.weights, 1.0) * 1.01)  # off the edge: rounding is moot


def _combined(traits: list[Codes]) -> Codes:
    codes, size = np.zeros(len(traits[0]), dtype=np.int64), 1
    for trait in traits:
        kinds = int(trait.max()) + 1
        if size * kinds > 2**40:
            codes, size = pd.factorize(codes)[0], len(codes)
        codes *= kinds
        codes += trait
        size *= kinds
    # NumPy sorts 16-bit codes in linear time.
    return codes.astype(np.uint16) if size <= 2**16 else pd.factorize(codes)[0]


def stratified_subsample(
    strata: Codes, multiplicity: Floats | None, size: int, generator: np.random.Generator
) -> tuple[Codes, Floats]:
    """About `size` units, and how many each stands for, with every stratum's total kept exact.

    Small strata are kept whole, so rare events and extreme errors are never sampled away.
    """
    order = np.argsort(strata, kind="stable")
    reached = (
        np.arange(1.0, len(order) + 1) if multiplicity is None else multiplicity[order].cumsum()
    )
    totals = np.bincount(strata, multiplicity).astype(np.float64)
    totals = totals[totals > 0]
    fair_share = np.maximum(totals / totals.sum(), 1 / len(totals)) * size
    quota = np.minimum(totals, np.ceil(fair_share)).astype(np.intp)
    stride = np.repeat(totals / quota, quota)
    points = np.cumsum(stride) - stride * generator.uniform(0.01, 0.99, len(stride))
    chosen, repeat = np.unique(order[np.searchsorted(reached, points)], return_inverse=True)
    return chosen, np.bincount(repeat, stride).astype(np.float64)
