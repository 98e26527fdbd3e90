"""Values come out of any container whole, or the container is refused."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse

import rbridge_metrics as rm
from tests.support.private import Column, as_threshold, widened

LONG = [2**60, 2**60 + 1, 2**60 + 2, None]
SCORES = np.array([0.7, 0.7, 0.9, 0.1, 0.3, 0.6], np.float32)
UNSUPPORTED = {
    "ragged": lambda: [[1], [0, 1], [1]],
    "ragged later": lambda: [1, [0, 1], 1],
    "ragged first": lambda: [[0, 1], 1, 0],
    "ragged within": lambda: [[[1], [0, 1]], [1, 0], [0, 1]],
    "generator": lambda: (k for k in (0, 1, 1)),
    "scalar": lambda: 1,
    "NumPy scalar": lambda: np.float64(1),
    "no dimensions": lambda: np.array(1.0),
    "set": lambda: frozenset([0, 1, 2]),
    "bytes": lambda: b"011",
    "function": lambda: len,
    "class": lambda: pl.Series,
    "sparse": lambda: scipy.sparse.csr_matrix(np.ones((3, 1))),
    "complex": lambda: np.array([1j, 0, 1]),
    "records": lambda: np.zeros(3, [("a", int), ("b", int)]),
    "dicts": lambda: [{"a": 1}] * 3,
    "lists in Arrow": lambda: pa.array([[1], [0, 1], [1]]),
    "lists in Polars": lambda: pl.Series([[1], [0, 1], [1]]),
    "lazy": lambda: pl.LazyFrame({"a": [0, 1, 1]}),
    "expression": lambda: pl.col("a"),
    "two levels": lambda: pd.MultiIndex.from_tuples([(0, 1), (1, 1), (1, 0)]),
}


@pytest.mark.parametrize("argument", ["truth", "score", "by", "weights", "data"])
@pytest.mark.parametrize("make", UNSUPPORTED.values(), ids=UNSUPPORTED)
def test_an_unsupported_container_is_an_input_error(make, argument):
    arguments = {"truth": [0, 1, 1], "score": [0.1, 0.5, 0.9]}
    if argument == "data":
        arguments = {"truth": "y", "score": "p"}
    with pytest.raises(rm.InputError):
        rm.evaluate(**arguments | {argument: make()}, bootstrap=0)


@pytest.mark.parametrize(
    "hold",
    [list, pl.Series, pa.array, lambda x: np.ma.masked_equal([each or 0 for each in x], 0)],
    ids=["list", "Polars", "Arrow", "masked"],
)
def test_long_integers_beside_a_gap_stay_apart(hold):
    shifted = hold([*LONG[:2], *LONG[1::2]])
    arguments = {"task": "multiclass", "missing": "drop", "bootstrap": 0}
    ev = rm.evaluate(truth=hold(LONG), predicted=shifted, by=hold(LONG), **arguments)
    accuracy = ev.metrics.query("measure == 'accuracy'")
    assert list(accuracy["estimate"]) == pytest.approx([2 / 3, 1, 1, 0])
    assert list(accuracy["group"].dropna()) == list(map(str, LONG[:3]))


@pytest.mark.parametrize(
    "scores",
    [
        *(SCORES, list(SCORES), SCORES[:, None], SCORES.astype(np.float16), SCORES.astype(">f4")),
        *(pd.Series(SCORES, dtype="Float32"), pl.Series(SCORES), pa.array(SCORES)),
    ],
)
def test_a_short_float_meets_the_threshold_that_it_prints_as(scores):
    ev = rm.evaluate(truth=[1, 1, 1, 0, 0, 0], score=scores, threshold=0.7, bootstrap=0)
    assert ev.value("accuracy") == 1
    assert ev.value("brier") == pytest.approx((0.09 + 0.09 + 0.01 + 0.01 + 0.09 + 0.36) / 6, 1e-12)


def test_a_threshold_taken_from_float32_scores_is_met_as_in_numpy():
    scores = np.random.default_rng(0).random(200, np.float32)
    for threshold in (*scores, *scores.tolist()):
        assert ((widened(scores) >= as_threshold(threshold)) == (scores >= threshold)).all()
    assert [as_threshold(each) for each in (0.1, 2149499.25, 1e300)] == [0.1, 2149499.25, 1e300]


def test_a_sound_array_is_checked_without_a_series():
    column = Column("truth", None, array := np.array([1.5, 2.5]))
    assert (column.missing(), column.numbers() is array, list(column.row_numbers)) == (
        None,
        True,
        [1, 2],
    )
    assert "values" not in vars(column)
