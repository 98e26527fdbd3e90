"""The findings on rows that are given as separate cases, but whose values show copies.

A few rows may agree by chance, and so get none.
"""

import math
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from rbridge_metrics._core.estimates import Estimate, Key, where
from rbridge_metrics._core.strength import FEW_ROWS
from rbridge_metrics._data.splits import HELD_OUT
from rbridge_metrics._findings import Note
from rbridge_metrics._results.evaluation import EvaluationRecord
from rbridge_metrics._results.selecting import main_figures
from rbridge_metrics._tasks.base import Sample

_GLANCE = 10  # rows, of which the first nearly always rules out repeats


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


def are_same_figures(pairs: Iterable[tuple[Estimate, Estimate]]) -> bool:
    """Return whether two sets of rows have the same size and the same figures."""
    defined = [(one, other) for one, other in pairs if not math.isnan(one.estimate)]
    return bool(defined) and all(
        one.n == other.n >= FEW_ROWS and math.isclose(one.estimate, other.estimate, abs_tol=1e-12)
        for one, other in defined
    )


def about_copied_splits(evaluation: EvaluationRecord) -> Iterator[Note]:
    """Yield a finding on held-out rows that give just the figures of a development split."""
    splits = evaluation.setup.splits
    if not splits.development:
        return
    totals = where(evaluation.figures, group=None, scope="pooled")
    by_key = {Key.of(figure): figure for figure in main_figures(totals, evaluation.setup)}
    for built_on in splits.development:
        own = where(by_key.values(), split=built_on)
        for split in dict.fromkeys([*splits.held_out, splits.main]):
            others = (by_key.get(Key.of(figure)._replace(split=split)) for figure in own)
            pairs = [(one, other) for one, other in zip(own, others, strict=True) if other]
            if split and split not in splits.development and are_same_figures(pairs):
                yield Note(
                    "held_out_like_development", splits=[built_on, split], are_all=split == HELD_OUT
                )
                return
