"""Two sets of predictions, row by row."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn.metrics import roc_auc_score

import rbridge_metrics as rm
from tests.support.reports import html_of, pdf_of, text_of
from tests.support.samples import DEMO, codes, rows

A = rows().assign(id=lambda frame: frame.index + 100)
P = A["p"].to_numpy()


def test_rows_are_paired_by_id_in_any_order():
    result = rm.reconcile(A, A[::-1].rename(columns={"p": "prob"}), score=["p", "prob"], id="id")
    assert result.ok
    assert (result.summary["largest_difference"], result.findings) == (0, [])


def test_the_summary_and_the_worst_rows():
    a, b = [0.1, 0.45, 0.7, 0.9], [0.1, 0.55, 0.68, 0.6]
    result = rm.reconcile(a, b, tolerance=0.05)
    expected = {"rows_differing": 2, "rows_changing_class": 1, "rows_compared": 4}
    expected |= {"largest_difference": 0.3, "median_difference": 0.06, "mean_difference": 0.105}
    assert {name: result.summary[name] for name in expected} == pytest.approx(expected)
    assert list(result.worst["id"]) == [4, 2, 3]
    assert not result.ok
    assert rm.reconcile(a, b, tolerance=0.3).ok


def test_missing_and_duplicated_ids_fail_and_are_listed():
    b = pd.concat([A[1:], A[5:6], A[:1].assign(id=7)])
    result = rm.reconcile(A, b, score="p", id="id")
    assert dict(result.unmatched.to_numpy()) == {
        "100": "missing from B",
        "7": "missing from A",
        "105": "duplicated in B",
    }
    assert (result.ok, result.summary["rows_compared"]) == (False, len(A) - 2)


@pytest.mark.parametrize(
    ("code", "b"),
    [
        ("complement", 1 - P),
        ("logit", logit(P)),
        ("percent", 100 * P),
        ("rounded", P.round(3)),
        ("shuffled", np.roll(P, 1)),
        ("logarithm", np.log(P)),
        ("missing_on_one_side", np.r_[np.nan, P[1:]]),
    ],
)
def test_the_usual_causes_are_named(code, b):
    result = rm.reconcile(P, b)
    assert (result.ok, codes(result)) == (False, {code})


def test_another_model_is_given_no_cause():
    assert codes(rm.reconcile(P, A["q"].to_numpy())) == set()
    assert codes(rm.reconcile([0.1, 0.2, 0.3], [0.0] * 3)) == set()
    assert codes(rm.reconcile(P, P**0.9, task="regression")) == set()


def test_whole_numbers_can_agree_within_a_tolerance():
    assert rm.reconcile([100, 101, 102], [101, 102, 103], tolerance=2).ok
    assert rm.reconcile([0.1, 0.2], [0.1, 0.2000001], task="binary").ok


def test_classes_values_and_probability_matrices():
    assert rm.reconcile([1, 0, 1], ["1.0", "0", "1"]).ok
    differing = rm.reconcile(A, A, predicted=["kind", "guess"]).summary["rows_changing_class"]
    assert differing == (A["kind"] != A["guess"]).sum()
    assert codes(rm.reconcile(list("abab"), list("xyxy"))) == {"relabelled"}
    assert codes(rm.reconcile(A, A, probabilities=[list("abc"), list("bca")])) == {"column_order"}
    values = rm.reconcile(A, A, predicted=["fit", "rough"], truth="amount")
    mae = values.metrics.set_index("measure").loc["mae"]
    assert mae["b"] == pytest.approx((A["rough"] - A["amount"]).abs().mean())


def test_a_penalised_port_is_caught_and_reported(tmp_path):
    paths = [DEMO / f"pima_glm_{side}.csv" for side in ("r", "python")]
    result = rm.reconcile(*paths, score="p", id="id", truth="diabetes", positive="Yes")
    r, port = map(pd.read_csv, paths)
    auc = result.metrics.set_index("measure").loc["auc"]
    assert auc["b"] == pytest.approx(roc_auc_score(port["diabetes"], port["p"]))
    assert result.summary["largest_difference"] == pytest.approx((r["p"] - port["p"]).abs().max())
    pdf = pdf_of(result, tmp_path)
    assert "The predictions differ" in text_of(pdf.pages[0])
    assert json.loads(pdf.attachments["reconciliation.json"][0])["ok"] is False
    assert rm.plot(result, "differences").has_data()


@pytest.mark.parametrize(
    "arguments",
    [{"score": "p"}, {"predicted": ["kind", "guess"]}, {"probabilities": list("abc")}],
    ids="".join,
)
def test_every_kind_has_a_report(arguments, tmp_path):
    truth = {"truth": "event", "positive": "no"} if "score" in arguments else {"truth": "kind"}
    result = rm.reconcile(A, A, **arguments, **truth)
    verdict = html_of(result, tmp_path).select_one(".verdict").text
    assert ("agree" if result.ok else "differ") in verdict


@pytest.mark.parametrize(
    ("b", "arguments", "message"),
    [
        (A[1:], {"score": "p"}, "cannot be paired by position"),
        (A[::-1], {"score": "p"}, "different indexes"),
        (A, {"probabilities": list("abc"), "threshold": 0.2}, "applies to one column"),
        (A, {"score": "p", "positive": "yes"}, "which need truth"),
        (A, {}, "Say what to compare"),
        (A, {"score": "p", "tolerance": -1}, "0 or more"),
        (A.assign(id=A["id"] + 1000), {"score": "p", "id": "id"}, "No id occurs"),
        (A, {"score": "p", "truth": "nothing"}, "Neither side"),
    ],
)
def test_bad_input(b, arguments, message):
    with pytest.raises(rm.InputError, match=message):
        rm.reconcile(A, b, **arguments)


def test_a_row_that_changes_class_differs_however_little_it_moves():
    result = rm.reconcile([0.4999999, 0.2], [0.5, 0.2])
    assert not result.ok
    assert "the class changes in 1 row" in str(result)
