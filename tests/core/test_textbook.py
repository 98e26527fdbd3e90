"""Worked examples whose figures came from R."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013

import rbridge_metrics as rm
from tests.support.private import _r
from tests.support.samples import DEMO, TIED, codes

SPECIES = ["setosa", "versicolor", "virginica"]


def iris(table):
    return rm.evaluate(table, truth_in="columns", levels=SPECIES)


def test_iris_with_28_of_30_right():
    ev = iris([[10, 0, 0], [0, 9, 1], [0, 1, 9]])
    assert ev.value("accuracy") == approx(0.9333333)
    assert ev.interval("accuracy") == approx((0.7792646, 0.9918219))
    assert ev.value("kappa") == approx(0.9)
    assert ev.value("accuracy_p_value") == approx(8.747341e-12, rel=1e-6, abs=0)


@pytest.mark.parametrize(
    ("table", "kappa"),
    [([[10, 0, 0], [0, 9, 0], [0, 1, 10]], 0.95), ([[10, 0, 0], [0, 8, 1], [0, 2, 9]], 0.85)],
)
def test_iris_kappa(table, kappa):
    assert iris(table).value("kappa") == approx(kappa)


def test_three_iris_models_are_not_distinguishable():
    ev = rm.evaluate(DEMO / "iris.csv", truth="Species", predicted=["raw", "z_scored", "pca"])
    right = [round(30 * ev.value("accuracy", model=m)) for m in ("raw", "z_scored", "pca")]
    assert sorted(right) == [27, 28, 29]
    assert "not distinguishable" in ev.conclusion


@pytest.mark.parametrize("truth_in", ["rows", "columns"])
def test_a_rare_disease(truth_in):
    table = pd.DataFrame([[99_900, 78], [9, 13]], ["healthy", "ill"], ["healthy", "ill"])
    ev = rm.evaluate(table if truth_in == "rows" else table.T, truth_in=truth_in, positive="ill")
    expected = {
        "precision": 0.1428571,
        "recall": 0.5909091,
        "f1": 0.2300885,
        "specificity": 0.9992198,
        "npv": 0.9999099,
        "kappa": 0.2298156,
        "accuracy": 0.99913,
        "no_information_rate": 0.99978,
    }
    assert {name: ev.value(name) for name in expected} == approx(expected, abs=5e-8)
    assert {"no_better_than_guessing", "rare_class"} <= codes(ev)
    matrix = ev.confusion()
    assert (matrix.index.name, matrix.columns.name) == ("predicted", "truth")
    assert matrix.loc["ill", "healthy"] == 78


@pytest.mark.parametrize(
    ("predicted", "r2", "correlation"),
    [([11, 12, 13, 14], -79, 1), ([4, 3, 2, 1], -3, 1), ([2.5] * 4, 0, np.nan)],
)
def test_both_definitions_of_r2(predicted, r2, correlation):
    ev = rm.evaluate(truth=[1, 2, 3, 4], predicted=predicted, task="regression")
    assert [ev.value("r2"), ev.value("r2_correlation")] == approx([r2, correlation], nan_ok=True)


def test_one_is_the_event_of_zeros_and_ones():
    truth, predicted = [0, 0, 0, 1, 1, 1, 1, 1], [0, 0, 1, 1, 1, 0, 0, 1]
    ev = rm.evaluate(truth=truth, predicted=predicted, prevalence=0.1)
    assert ev.value("recall") == approx(0.6)
    assert ev.value("recall", label=0) == approx(2 / 3)
    assert [ev.value("ppv_at_prevalence"), ev.value("precision")] == approx([1 / 6, 0.75])


def test_a_class_that_is_only_predicted_counts_as_an_error():
    assert rm.evaluate(truth=list("abb"), predicted=list("abc")).value("accuracy") == approx(2 / 3)


def test_precision_without_positive_calls_is_undefined_and_f1_is_zero():
    ev = rm.evaluate(truth=list("abb"), predicted=list("aaa"), positive="b")
    assert np.isnan(ev.value("precision"))
    assert ev.value("f1") == 0
    (note,) = ev.metrics.query("measure == 'precision' and label == 'b'")["note"]
    assert note == "Undefined: the class is never predicted."


def test_averages_over_three_classes():
    ev = rm.evaluate(truth=list("aaabbc"), predicted=list("aabbaa"))
    assert ev.value("balanced_accuracy") == approx(0.3889, abs=5e-5)
    assert ev.value("f1", average="macro") == approx(0.3571, abs=5e-5)
    assert np.isnan(ev.value("precision", average="macro"))


def test_areas_with_ties():
    ev = rm.evaluate(**TIED)
    found = [ev.value(name) for name in ("auc", "pr_auc", "average_precision")]
    assert found == approx([0.7007576, 0.6834913, 0.6451201])


def test_scores_are_never_flipped():
    ev = rm.evaluate(truth=[0, 0, 0, 1, 1, 1], score=[0.9, 0.8, 0.3, 0.4, 0.2, 0.1])
    assert ev.value("auc") == approx(1 / 9)
    assert "auc_below_half" in codes(ev)


def test_asah_differs_although_the_intervals_overlap():
    asah = _r.run(
        "with(pROC::aSAH, list(outcome = outcome, s100b = s100b, wfns = as.numeric(wfns)))"
    )
    ev = rm.evaluate(asah, truth="outcome", score=["wfns", "s100b"], positive="Poor", check_r=True)
    for model, expected in {
        "s100b": (0.7314, 0.6301, 0.8326),
        "wfns": (0.8237, 0.7485, 0.8988),
    }.items():
        found = (ev.value("auc", model=model), *ev.interval("auc", model=model))
        assert found == approx(expected, abs=5e-5)
    (test,) = ev.comparisons.query("measure == 'auc'").itertuples()
    assert test.p_value == approx(0.027176, abs=5e-7)
    assert test.difference / ((test.high - test.low) / 2 / 1.959964) == approx(-2.208984)
    assert ev.conclusion.startswith('"wfns" discriminates better than "s100b"')
    assert "scores_not_probabilities" in codes(ev)
    assert ev.parity.ok


def test_the_mean_of_folds_is_not_the_pooled_figure():
    score = [0.1, 0.2, 0.3, 0.4, 0.6, 0.7, 0.8, 0.9]
    ev = rm.evaluate(truth=[0, 0, 1, 1] * 2, score=score, fold=[1] * 4 + [2] * 4)
    assert [ev.value("auc", scope="fold_mean"), ev.value("auc"), ev.value("auc", fold=2)] == [
        1,
        0.75,
        1,
    ]
    assert np.isnan(ev.interval("auc", scope="fold_mean")).all()
    assert "fold_mean_differs" in codes(ev)
