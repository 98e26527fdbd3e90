"""The fast sums against their definitions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.cohorts import cohort
from tests.support.private import ComparablePairs, FollowUp, ScoreOrder, Timeline


@given(st.integers(2, 200), st.integers(1, 200), st.integers(1, 200), st.integers(0, 99))
def test_pairs_are_those_of_a_loop_over_all_pairs_in_each_replicate(n, times, scores, seed):
    rng = np.random.default_rng(seed)
    time, score, event = rng.integers(0, times, n), rng.integers(0, scores, n), rng.random(n) < 0.7
    weights = rng.random((3, n)) * (rng.random((3, n)) < 0.8)
    outlasts = (time > time[:, None]) | (time == time[:, None]) & ~event
    compared = outlasts * (event & (time <= times / 2))[:, None]
    credit = compared * (np.sign(score[:, None] - score) + 1) / 2
    lineup = ScoreOrder.of(Timeline.of(time, event, ~event), score, times / 2)
    with np.errstate(invalid="ignore"):
        expected = [(w @ credit @ w) / (w @ compared @ w) for w in weights]
    found = ComparablePairs.of(lineup, weights[:, lineup.rows]).concordance
    np.testing.assert_allclose(found, expected, atol=1e-11)


@pytest.mark.parametrize("whole_times", [True, False])
def test_the_influence_is_the_derivative_with_the_censoring_estimated_again(whole_times):
    frame = cohort(60, whole_times=whole_times, competing=True)
    time, status, values, weights = (frame[c].to_numpy() for c in ("time", "status", "new", "w"))
    line = Timeline.of(time, status == 1, status == 0)

    def sums(step):
        moved = FollowUp(line, weights + step * np.eye(len(time)))
        return (moved.weights * moved.ipcw_weights(5)) @ values

    expected = (sums(1e-5) - sums(-1e-5)) / 2e-5
    rows = FollowUp(line, weights)
    np.testing.assert_allclose(
        rows.influence(values * rows.ipcw_weights(5), 5), expected, atol=1e-7
    )
