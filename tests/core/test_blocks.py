"""Many rows are summed in blocks, and must give what the same rows give as a few with counts."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rbridge_metrics as rm

REPEATS = 500
random = np.random.default_rng(5)
amounts = 1e9 + random.gamma(2, size=300)
risks = random.beta(2, 4, 300)
chances = random.dirichlet(np.ones(3), 300)
CASES = {
    "regression": {"truth": amounts, "predicted": amounts + random.normal(size=300)},
    "binary": {"truth": random.random(300) < risks, "score": risks},
    "multiclass": {"truth": random.integers(3, size=300), "probabilities": chances},
}


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("kind", CASES)
def test_repeated_rows_equal_rows_with_counts(kind, is_weighted):
    columns = CASES[kind] | ({"weights": 1 + risks} if is_weighted else {})
    given = {"bootstrap": 0, "levels": range(3) if kind == "multiclass" else None}
    few = rm.evaluate(**columns, counts=np.full(300, REPEATS), **given)
    # In this order the blocks differ from each other.
    many = rm.evaluate(**{name: x.repeat(REPEATS, axis=0) for name, x in columns.items()}, **given)
    figures = ["estimate", "std_error", "low", "high"]
    expected = few.metrics[few.metrics["measure"].isin(many.metrics["measure"])]  # it has the ICI
    assert_allclose(many.metrics[figures], expected[figures], rtol=1e-6, atol=1e-12)
    for table in {"regression": ["tenths"], "binary": ["grades", "thresholds"]}.get(kind, []):
        pd.testing.assert_frame_equal(many.table(table), few.table(table), rtol=1e-6)


def test_many_distinct_scores_get_their_tenths_and_their_best_cutoff():
    score = random.random(150_000)
    truth = random.random(len(score)) < score
    ev = rm.evaluate(truth=truth, score=score)
    assert ev.table("grades")["n"].tolist() == [15_000] * 10
    order = np.argsort(-score)
    youden = np.cumsum(truth[order]) / truth.sum() - np.cumsum(~truth[order]) / (~truth).sum()
    best = ev.table("thresholds").set_index("rule")["threshold"]
    assert best["youden"] == score[order][youden.argmax()]


@pytest.mark.parametrize("offset", [1e9, 1e12])
def test_r2_keeps_its_digits_in_a_long_column_that_drifts_far_from_zero(offset):
    rng = np.random.default_rng(0)
    truth = offset + rng.normal(size=300_001) + np.linspace(0, 3, 300_001)
    predicted = truth + rng.normal(0.1, 1, len(truth))
    x, y = truth - offset, predicted - offset  # both are exact
    ev = rm.evaluate(truth=truth, predicted=predicted, measures=["r2", "r2_correlation"])
    assert ev.value("r2") == pytest.approx(1 - np.mean((y - x) ** 2) / x.var(), rel=1e-12)
    assert ev.value("r2_correlation") == pytest.approx(np.corrcoef(x, y)[0, 1] ** 2, rel=1e-12)
