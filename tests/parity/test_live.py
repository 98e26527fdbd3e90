"""Evaluations against live R."""

import numpy as np
import pytest
from hypothesis import Phase, assume, example, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import special

import rbridge_metrics as rm
from rbridge_metrics.testing import assert_matches_r
from tests.support.private import base
from tests.support.samples import TASKS, TIED, rows

each_task = pytest.mark.parametrize("task", TASKS)
# Shrinking would take minutes of R's time, and the cases are small already.
some = settings(max_examples=settings().max_examples // 2, phases=[Phase.explicit, Phase.generate])


@each_task
@pytest.mark.parametrize(
    "design",
    [{"by": "region"}, {"fold": "fold"}, {"split": "set"}, {"weights": "w"}, {"counts": "times"}],
    ids="".join,
)
def test_r_confirms_every_estimate_and_closed_form(task, design):
    ev = assert_matches_r(rows(), **TASKS[task], **design, conf_level=0.9)
    confirmed = ev.parity.table.query("status != 'no_counterpart'")
    own = confirmed[~confirmed["label"].fillna("").str.startswith("against")]
    unchecked = ("weights" in design) * len(ev.metrics.query("measure.str.endswith('_p_value')"))
    assert (own["part"] == "estimate").sum() == len(ev.metrics) - unchecked
    assert (own["part"] == "interval").sum() == ev.metrics["method"].notna().sum()


def test_curves_thresholds_and_tests_are_checked():
    threshold_for = {"precision": 0.8, "recall": 0.9, "specificity": 0.9}
    table = assert_matches_r(
        rows(400), **TASKS["binary"], threshold_for=threshold_for, bootstrap=30
    ).parity.table
    matched = table.query("status == 'match'")
    assert {"confusion", "curves", "calibration", "decision_curve"} <= set(matched["measure"])
    assert {"p_value", "p_adjusted", "cost", "youden", "precision>=0.8"} <= set(matched["part"])
    calls = " ".join(matched["r_call"])
    for function in ("confusionMatrix", "performance", "roc.test", "mcnemar", "binom.test"):
        assert f"{function}(" in calls
    assert table.query("status == 'no_counterpart'")["r_call"].isna().all()


def test_known_differences_show_rs_number_and_the_reason():
    table = assert_matches_r(**TIED).parity.table
    (row,) = table.query("status == 'known_difference'").itertuples()
    assert (row.measure, row.python, row.r) == (
        "pr_auc",
        pytest.approx(0.6834913),
        pytest.approx(0.7020412),
    )
    assert "aucpr" in row.note


def test_counts_too_large_to_repeat_go_to_r_as_a_table(monkeypatch):
    monkeypatch.setattr(base, "MOST_EXPANDED_ROWS", 10)
    frame = rows().assign(times=lambda f: f["times"] * 10**7)
    table = assert_matches_r(frame, **TASKS["binary"], counts="times").parity.table
    assert "xtabs" in table.query("measure == 'kappa'")["r_call"].iloc[0]
    of_events = table.query("measure == 'sensitivity' and label == 'yes'")
    assert set(of_events["status"]) == {"match"}


def test_classes_too_many_for_caret_are_checked_in_base_r():
    truth = np.arange(2000) % 200
    ev = assert_matches_r(truth=truth, predicted=np.sort(truth), task="multiclass", bootstrap=0)
    assert not ev.parity.table["r_call"].str.contains("confusionMatrix").any()
    assert set(ev.parity.table["status"]) == {"match"}


def test_the_verdict_names_only_the_packages_that_ran():
    arguments = {"truth": "amount", "predicted": "fit"}
    plain, weighted = (assert_matches_r(rows(), **arguments, weights=w).parity for w in (None, "w"))
    assert "as we read them. Its packages caret and stats gave" in str(plain)
    assert set(weighted.table["source"]) == {"definition", "survey"}
    assert "caret" not in str(weighted)


def test_of_many_groups_a_few_go_to_the_packages_and_all_to_r():
    frame = rows(700).assign(site=np.arange(700) % 70)
    table = assert_matches_r(frame, truth="amount", predicted="fit", by="site").parity.table
    rmse = table.query("measure == 'rmse' and part == 'estimate'")
    assert set(rmse["status"]) == {"match"}
    assert rmse["source"].value_counts().to_dict() == {"definition": 67, "caret": 4}


def test_labels_are_never_r_code():
    labels = ['"); quit()', "`x`", "é\\"]
    assert assert_matches_r(truth=labels * 3, predicted=labels[::-1] * 3).value("accuracy") == 1 / 3


@each_task
def test_all_compares_the_drop_ins(task):
    arguments = TASKS[task] | ({"score": "q"} if task == "binary" else {})
    table = assert_matches_r(rows(), **arguments, check_r="all").parity.table
    compared = table.query("part == 'drop_in' and status == 'match'")["measure"].value_counts()
    assert compared["caret"] >= {"regression": 6, "binary": 18, "multiclass": 18}[task]
    assert compared.get("rocr", 0) == (35 if task == "binary" else 0)


def small(*columns):
    return st.lists(st.tuples(*columns), min_size=1, max_size=25).map(
        lambda r: list(zip(*r, strict=True))
    )


weight = st.sampled_from([0.1, 1.0, 2.5, 7.0])
probability = st.sampled_from([0.0, 0.2, 0.5, 0.8, 1.0]) | st.integers(1, 999).map(
    lambda k: k / 1000
)
amount = st.integers(-3, 3).map(float) | st.integers(-(10**6), 10**6).map(lambda k: k / 7)
kind = st.sampled_from("abcd")


@some
@given(small(st.booleans(), probability, probability, weight), st.booleans())
def test_any_small_binary_input(columns, weighted):
    truth, first, second, weights = columns
    assert_matches_r(
        truth=truth,
        score={"first": first, "second": second},
        weights=weights if weighted else None,
        prevalence=0.2,
        threshold_for={"precision": 0.7},
        costs={(True, False): 3, (False, True): 1},
    )


@some
@given(
    small(kind, kind, st.lists(st.integers(0, 4), min_size=3, max_size=3), weight), st.booleans()
)
def test_any_small_multiclass_input(columns, weighted):
    truth, predicted, votes, weights = columns
    table = np.column_stack([votes, np.ones(len(truth))])
    assert_matches_r(
        truth=truth,
        predicted={"classes": predicted},
        probabilities={"votes": table / table.sum(axis=1, keepdims=True)},
        levels=list("abcd"),
        weights=weights if weighted else None,
    )


@some
@given(st.integers(0, 10**6), st.sampled_from([3, 10, 25]), st.booleans())
def test_any_overconfident_scores(seed, sharpness, weighted):
    random = np.random.default_rng(seed)
    truth = random.integers(2, size=300)
    score = special.expit(sharpness * (2 * truth - 1 + random.normal(0, 0.7, 300)))
    weights = random.lognormal(0, 2, 300) if weighted else None
    assert_matches_r(truth=truth, score=score, weights=weights)


count = st.integers(0, 100) | st.integers(10**6, 10**9) | st.integers(10**12, 10**14)


@some
@given(
    st.sampled_from([2, 3]).flatmap(
        lambda k: arrays(np.int64, (k, k), elements=count, fill=st.nothing())
    )
)
@example(np.array([[10**9, 78], [9, 13]]))
@example(np.array([[10**13, 10**13 // 3], [10**13 // 7, 10**13]]))
@example(np.array([[10**14, 78], [9, 3]]))
@example(np.array([[10**10, 999], [10**7, 1000]]))
def test_any_huge_counts(table):
    assume(table.any())
    assert_matches_r(table, truth_in="rows", levels=list(range(len(table))))


def test_a_small_class_beside_a_huge_one_keeps_its_rows():
    ev = rm.evaluate([[10**14, 78], [9, 3]], truth_in="rows", levels=[0, 1], bootstrap=0)
    assert ev.value("specificity", label=0) == 3 / 12


@some
@given(small(amount, amount, weight), st.booleans())
def test_any_small_regression_input(columns, weighted):
    truth, predicted, weights = columns
    assert_matches_r(
        truth=truth, predicted=predicted, weights=weights if weighted else None, task="regression"
    )


@pytest.mark.parametrize("task", TASKS)
def test_a_package_is_named_as_the_source_only_of_code_that_calls_it(task):
    table = rm.evaluate(rows(200), **TASKS[task], bootstrap=0, check_r=True).parity.table
    calls = {
        "caret": r"confusionMatrix\(|postResample\(|R2\(",
        "ROCR": r"prediction\(",
        "pROC": r"roc\(",
        "survey": r"of_means\(|of_table\(",
        "stats": r"binom\.test\(|mcnemar\(|median\(|p\.adjust\(|logistic\(|curve|calibration\(",
    }
    assert set(table["source"].dropna()) <= {*calls, "definition"}
    for package, pattern in calls.items():
        assert table.loc[table["source"] == package, "r_call"].str.contains(pattern).all()
