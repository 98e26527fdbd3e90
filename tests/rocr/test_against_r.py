"""Properties: whatever the input, the drop-in answers as live ROCR does."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rbridge_metrics import rocr
from tests.support.live_rocr import MEASURES, TIED, assert_as_in_r, close, quietly, runs, tied_run
from tests.support.private import _r

ALONE = [[measure] for measure in MEASURES]
OPTIONS = st.fixed_dictionaries(
    {
        "alpha": st.sampled_from([0.0, 0.2, 0.5, 1.0]),
        "fpr_stop": st.sampled_from([0.0, 0.1, 0.25, 1 / 3, 0.5, 0.99, 1.0, 2.0]),
        "window_size": st.integers(1, 8),
        "cost_fp": st.sampled_from([0.0, 1.0, 2.5]),
        "cost_fn": st.sampled_from([-1.0, 1.0, 10.0]),
    }
)


@given(runs(most_runs=1), OPTIONS)
def test_every_measure(data, options):
    assert_as_in_r(*data, ALONE, **options)


@given(runs(most_rows=8), OPTIONS)
def test_every_measure_on_small_runs_that_may_lack_a_class(data, options):
    assert_as_in_r(*data, ALONE, **options)


@given(tied_run(), OPTIONS)
def test_every_measure_with_heavy_ties(data, options):
    assert_as_in_r(*data, ALONE, **options)


@given(runs(), st.lists(st.lists(st.sampled_from(MEASURES), min_size=2, max_size=2), min_size=5))
def test_one_measure_against_another(data, pairs):
    assert_as_in_r(*data, pairs, window_size=3)


@given(runs(), st.sampled_from(MEASURES), OPTIONS)
def test_pairing_with_cal_whose_cutoffs_are_its_own(data, other, options):
    assert_as_in_r(*data, [["cal", other], [other, "cal"], ["cal", "cal"]], **options)


def test_all_pairings_and_the_default_options():
    generator = np.random.default_rng(0)
    scores = generator.integers(0, 8, 120) / 8
    labels = (generator.random(120) < scores).astype(int)
    assert_as_in_r(scores, labels, [[y, x] for y in MEASURES for x in ["cutoff", *MEASURES]])


@given(
    runs(most_runs=2),
    st.sampled_from([(1, 2), (-1, 1), (0.5, 1.5), ("0", "1"), ("0.0", "1.0"), ("2", "10"),
                     ("1", "0"), (False, True), ("no", "yes")]),
)  # fmt: skip
def test_measures_that_read_the_labels_as_numbers(data, classes):
    scores, labels = data
    labels = [np.array(classes)[run] for run in labels]
    assert_as_in_r(scores, labels, [["mxe"], ["rmse"], ["sar"], ["cal"]], window_size=2)


SLOTS = ["predictions", "cutoffs", "tp", "fp", "tn", "fn", "n_pos", "n_neg", "n_pos_pred",
         "n_neg_pred"]  # fmt: skip
PREDICTION = """
pred <- tryCatch(ROCR::prediction(scores, labels, ordering), error = function(e) NULL)
if (!is.null(pred)) c(
  lapply(slots, function(name) lapply(slot(pred, gsub("_", ".", name)), as.numeric)),
  list(lapply(pred@labels, unname))
)
"""
TEXTS = ["", " ", "a", "A", "b", "B", "é", "e", "É", "z", "Yes", "no", "1", "2", "10", "-1", "_c",
         "case", "control", "ß", "NA", "TRUE"]  # fmt: skip
CLASSES = st.one_of(
    st.lists(st.sampled_from(TEXTS), min_size=2, max_size=2, unique=True),
    st.lists(st.sampled_from([-1.0, 0.0, 0.5, 2.0, 10.0, 1e5]), min_size=2, max_size=2),
    st.lists(st.integers(-2, 12), min_size=2, max_size=2),
    st.permutations([False, True]),
)


def assert_prediction_as_in_r(scores, labels, ordering=None):
    variables = {"scores": scores, "labels": labels, "ordering": ordering, "slots": SLOTS}
    theirs = _r.run(PREDICTION, variables)
    ours = quietly(rocr.prediction, scores, labels, ordering)
    assert (ours is None) == (theirs is None)
    if ours is None:
        return
    for which, expected in zip(SLOTS, theirs[:-1], strict=True):
        for run, expected_run in zip(getattr(ours, which), expected, strict=True):
            close(np.atleast_1d(run), expected_run, which)
    for run, expected_run in zip(ours.labels, theirs[-1], strict=True):
        assert run.ordered
        assert list(run) == list(expected_run)
        assert list(run.categories) == list(expected_run.categories)


@given(runs(most_rows=10), CLASSES, st.sampled_from([None, [0, 1], [1, 0], [0, 0]]))
def test_prediction_with_odd_labels(data, classes, ordering):
    classes = np.array(classes)
    labels = [classes[run] for run in data[1]]
    assert_prediction_as_in_r(data[0], labels, None if ordering is None else classes[ordering])


@given(
    runs(most_rows=10),
    st.lists(st.sampled_from(TEXTS), min_size=2, max_size=3, unique=True),
    st.booleans(),
    st.sampled_from([None, [0, 1], [1, 0]]),
)
def test_prediction_with_factors(data, levels, ordered, ordering):
    labels = [pd.Categorical.from_codes(run, levels, ordered=ordered) for run in data[1]]
    ordering = None if ordering is None else np.array(levels)[ordering]
    assert_prediction_as_in_r(data[0], labels, ordering)


@given(runs(most_rows=10), st.lists(st.sampled_from([np.inf, -np.inf, np.nan]), max_size=3))
def test_prediction_with_infinite_and_missing_scores(data, extra):
    scores = [np.r_[extra, run] for run in data[0]]
    labels = [np.r_[np.arange(len(extra)), run] for run in data[1]]
    assert_prediction_as_in_r(scores, labels)


@given(st.integers(1, 6), st.integers(1, 3), st.integers(0, 2**32))
def test_prediction_from_matrices(rows, columns, seed):
    generator = np.random.default_rng(seed)
    shape = (rows, columns)
    assert_prediction_as_in_r(generator.random(shape).round(1), generator.integers(0, 2, shape))


@pytest.mark.parametrize("copies", [1, 2])
@pytest.mark.parametrize("call", [[], ["auc"], ["acc"], ["tpr", "fpr"], ["prbe"]])
def test_print_out(call, copies):
    scores, labels = [TIED[0]] * copies, [TIED[1]] * copies
    theirs = _r.run(
        """shown <- ROCR::prediction(scores, labels)
        if (length(call)) shown <- do.call(ROCR::performance, c(list(shown), call))
        trimws(paste(capture.output(shown), collapse = "\n"))""",
        {"scores": scores, "labels": labels, "call": call},
    )
    pred = rocr.prediction(scores, labels)
    assert str(quietly(rocr.performance, pred, *call) if call else pred) == theirs[0]
