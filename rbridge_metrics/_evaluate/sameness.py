"""The findings on rows that are given as separate cases, but whose values show copies.

A few rows may agree by chance, and so get none.
"""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._core.estimates import Estimate, Key, distinct, where
from rbridge_metrics._core.predictions import present
from rbridge_metrics._core.strength import FEW_ROWS
from rbridge_metrics._data.splits import HELD_OUT
from rbridge_metrics._findings import Note
from rbridge_metrics._results.evaluation import EvaluationRecord
from rbridge_metrics._results.selecting import main_figures
from rbridge_metrics._tasks.base import Sample
from rbridge_metrics._tasks.registry import find

_EXACTLY = 1e-5  # of an interval's width; chance leaves a figure so near once in 30,000 times
_GLANCE = 10  # rows, of which the first nearly always rules out repeats
_LEAST_ODDS = 20  # of signs of copies to signs of ties; chance hardly ever gives so many
_LEAST_SHARE = 0.05  # of the rows; fewer copies hardly narrow an interval


def about_repeated_rows(sample: Sample) -> Iterator[Note]:
    """Yield a finding if every row occurs a multiple of some number of times, as after a join."""
    model = next(iter(sample.models.values()))
    numbers = [values for values in model.arrays.values() if values.dtype.kind == "f"]
    if not numbers or sample.subjects is not None or sample.counts is not None:
        return
    predictions = numbers[0].reshape(len(sample), -1)[:, 0]
    times = 0
    for value in predictions[:_GLANCE]:
        times = math.gcd(times, np.count_nonzero(predictions == value))
        if times == 1:
            return
    counts = pd.DataFrame({"truth": sample.truth, "prediction": predictions}).value_counts()
    times = math.gcd(*counts)
    if times > 1 and len(counts) >= FEW_ROWS:
        yield Note("rows_repeated", times=times)


def about_some_copies(sample: Sample) -> Iterator[Note]:
    """Yield a finding if rows with equal predictions share their outcome too often to be ties.

    Separate cases with equal predictions agree in their outcome about as often as each does with
    the case that has the next prediction. Copies always agree.
    """
    numbers = [
        values.reshape(len(sample), -1)[:, 0]
        for model in sample.models.values()
        for values in model.arrays.values()
        if values.dtype.kind == "f"
    ]
    if not numbers or sample.subjects is not None or sample.counts is not None:
        return
    predictions = np.sum(numbers, axis=0)
    order = np.argsort(predictions, kind="stable")
    outcomes = sample.truth[order]
    starts = np.flatnonzero(np.diff(predictions[order], prepend=-np.inf))
    ends = np.append(starts[1:], len(sample))
    is_a_tie = ends - starts > 1
    first, following = starts[is_a_tie], ends[is_a_tie]
    agrees_within = outcomes[first] == outcomes[following - 1]
    agrees_beyond = outcomes[first] == outcomes.take(following, mode="clip")

    for_copies = np.count_nonzero(agrees_within & ~agrees_beyond)
    for_ties = int(np.count_nonzero(agrees_beyond & ~agrees_within))
    copies = int(np.sum((following - first - 1)[agrees_within]))
    if for_copies >= _LEAST_ODDS * max(for_ties, 1) and copies >= _LEAST_SHARE * len(sample):
        yield Note("some_rows_repeated", copies=copies, rows=len(sample))


def are_same_figures(pairs: Iterable[tuple[Estimate, Estimate]]) -> bool:
    """Return whether two sets of rows have the same size and the same figures."""
    defined = [(one, other) for one, other in pairs if not math.isnan(one.estimate)]
    return bool(defined) and all(
        one.n == other.n >= FEW_ROWS and math.isclose(one.estimate, other.estimate, abs_tol=1e-12)
        for one, other in defined
    )


def _have_twins(figures: list[Estimate], among: list[Estimate], **other: Any) -> bool:
    """Return whether another model, or another split, has just these figures too."""
    by_key = {Key.of(figure): figure for figure in among}
    pairs = ((one, by_key.get(Key.of(one)._replace(**other))) for one in figures)
    return are_same_figures((one, twin) for one, twin in pairs if twin)


def about_copied_models(evaluation: EvaluationRecord) -> Iterator[Note]:
    """Yield a finding on a model that meets a gate against a baseline with just its own figures."""
    setup = evaluation.setup
    without_a_gap = [gate for gate in where(evaluation.gates, met=True, value=0) if gate.baseline]
    if not without_a_gap:
        return
    totals = main_figures(where(evaluation.figures, group=None, scope="pooled"), setup)
    for model, baseline in dict.fromkeys((gate.model, gate.baseline) for gate in without_a_gap):
        own = where(totals, model=model, split=setup.splits.main)
        if _have_twins(own, totals, model=baseline):
            yield Note("same_as_baseline", baseline=baseline).replacing(model=model)


def about_refitted_models(evaluation: EvaluationRecord) -> Iterator[Note]:
    """Yield a finding on each model whose mean is exactly right over all splits together."""
    setup = evaluation.setup
    development = setup.splits.development
    if not development or setup.splits.main in development:  # as it is if nothing else has outcomes
        return
    totals = where(evaluation.figures, split=None, group=None, scope="pooled")
    exact = [
        figure
        for figure in main_figures(totals, setup)
        if figure.measure in setup.of_mean_prediction
        if abs(figure.estimate - present(find(figure.measure, setup.task).ideal))
        < _EXACTLY * (figure.high - figure.low)
    ]
    for model in distinct(exact, "model"):
        yield Note("looks_fitted", "to_all").replacing(model=model)


def about_copied_splits(evaluation: EvaluationRecord) -> Iterator[Note]:
    """Yield a finding on held-out rows that give just the figures of a development split."""
    splits = evaluation.setup.splits
    if not splits.development:
        return
    totals = main_figures(where(evaluation.figures, group=None, scope="pooled"), evaluation.setup)
    for built_on in splits.development:
        own = where(totals, split=built_on)
        for split in dict.fromkeys([*splits.held_out, splits.main]):
            if split and split not in splits.development and _have_twins(own, totals, split=split):
                yield Note(
                    "held_out_like_development", splits=[built_on, split], are_all=split == HELD_OUT
                )
                return
