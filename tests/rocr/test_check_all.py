"""The ROCR rows of `rbridge check --all`."""

import re

import numpy as np

from tests.support.live_rocr import MEASURES, close
from tests.support.private import corners, rocr_pairs


def compared(score, event):
    """Each measure's number of values and its note, once both sides are seen to agree."""
    found = {}
    for call, ours, theirs, note, _ in rocr_pairs(score, event):
        close(ours, theirs, call)
        found[re.search('"(.*)"', call)[1]] = len(ours), note
    assert sorted(found) == sorted(MEASURES)
    return found


def test_a_slow_measure_runs_on_a_stated_sample_that_holds_the_rare_class():
    found = compared(np.random.default_rng(0).random(900), np.arange(900) == 7)
    assert all(size for size, _ in found.values())
    assert {name for name, (_, note) in found.items() if note} == {"ecost"}
    assert "300 of the 900 rows" in found["ecost"][1]


def test_measures_for_probabilities_do_not_apply_to_other_scores():
    found = compared(np.arange(10.0), np.arange(10) % 3 == 0)
    assert {name for name, (size, _) in found.items() if not size} == {"cal", "mxe"}
    assert "needs probabilities" in found["mxe"][1]


def test_one_class():
    found = compared(np.array([0.1, 0.2]), np.array([True, True]))
    assert set(found.values()) == {(0, "ROCR needs both classes.")}


def test_corners_keeps_every_bend_and_nothing_else():
    x, y = corners(np.array([0, 0, 0, 0.1, 0.3, 1]), np.array([0, 0.4, 0.4, 0.6, 1, 1 + 1e-9]))
    assert (x.tolist(), y.tolist()) == ([0, 0, 0.3, 1], [0, 0.4, 1, 1 + 1e-9])
