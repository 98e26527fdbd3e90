"""What `reconcile` takes for equal, how it pairs rows, and which containers it refuses."""

import json

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

import rbridge_metrics as rm
from tests.support.private import _r, main
from tests.support.samples import codes

LONG = 2**60
P = expit(np.random.default_rng(1).normal(-1.5, 1.3, 400))
LOANS = pd.DataFrame({"loan": [1, 1, 2, 2], "month": [1, 2, 1, 2], "p": [0.1, 0.2, 0.3, 0.4]})


@pytest.mark.parametrize("nothing", [[np.nan] * 3, [None] * 3, ["", " "], np.full((3, 2), np.nan)])
def test_nothing_is_never_agreed_on(nothing):
    with pytest.raises(rm.InputError, match="Nothing was compared"):
        rm.reconcile(nothing, nothing)


@pytest.mark.parametrize("values", [[0.2, np.nan, np.nan], ["a", None, ""]])
def test_rows_that_neither_side_predicts_are_not_counted_as_compared(values):
    result = rm.reconcile(values, values)
    assert (result.ok, result.summary["rows_compared"]) == (True, 1)
    assert codes(result) == {"missing_on_both_sides"}


def test_an_empty_port_differs():
    assert not rm.reconcile([0.1, 0.2], [np.nan, np.nan]).ok


@pytest.mark.parametrize(("a", "b"), [("us", "US"), ("01", "1"), ("1.1", "1.10"), ("a b", "ab")])
def test_labels_that_look_alike_differ_until_levels_joins_them(a, b):
    result = rm.reconcile([a, "7"], [b, "7"])
    assert (result.summary["rows_differing"], codes(result)) == (1, {"similar_labels"})
    assert rm.reconcile([a, "7"], [b, "7"], levels=[a, "7"]).ok
    assert not rm.reconcile([a, "7"], [b, "7"], levels=[a, b, "7"]).ok


def test_true_and_false_have_several_spellings():
    assert rm.reconcile([True, False], ["TRUE", "FALSE"]).ok
    assert rm.reconcile([True, False], [1, 0]).ok
    assert not rm.reconcile([True, False], ["01", "0"]).ok


def test_the_truth_is_compared_as_the_predictions_are():
    a = pd.DataFrame({"t": ["us", "de"], "p": ["us", "de"]})
    result = rm.reconcile(a, a.assign(t=["US", "de"]), predicted="p", truth="t", positive="de")
    assert codes(result) == {"truth_differs"}


@pytest.mark.parametrize("other", [1, None, 1.5])
@pytest.mark.parametrize("arguments", [{}, {"task": "regression"}, {"tolerance": 49}], ids=str)
def test_long_integers_keep_their_digits(other, arguments):
    result = rm.reconcile([LONG, other], [LONG + 50, other], **arguments)
    assert result.summary["rows_differing"] == 1
    assert rm.reconcile([LONG, other], [LONG + 50, other], tolerance=50).ok


@pytest.mark.parametrize(
    ("intercept", "slope", "said"),
    [
        (0.85, 1, "B's logits are A's plus 0.85."),
        (-0.01, 1, "B's logits are A's minus 0.01."),
        (0, 0.8, "B's logits are 0.8 times A's."),
        (1.2, 0.7, "B's logits are 0.7 times A's, plus 1.2."),
    ],
)
def test_a_straight_line_in_the_logits_is_given_with_its_constants(intercept, slope, said):
    port = expit(intercept + slope * logit(P))
    for sides in ((P, port), (np.c_[1 - P, P], np.c_[1 - port, port])):
        assert [each.message for each in rm.reconcile(*sides).findings] == [said]
    assert len(rm.reconcile(P, port.round(6)).findings) == 1


@pytest.mark.parametrize(
    ("port", "said"),
    [
        (P + 1.72, "B is A plus 1.72."),
        (5.58 * P, "B is 5.58 times A."),
        (600 - 20 * P, "B is -20 times A, plus 600."),
        (P.clip(0.2), "B is A with a floor of 0.2."),
        (P.clip(0.2, 0.7), "B is A with a floor of 0.2 and a cap of 0.7."),
    ],
    ids=["constant", "factor", "line", "floor", "floor and cap"],
)
def test_a_constant_a_factor_and_a_floor_are_named(port, said):
    assert [each.message for each in rm.reconcile(P, port).findings] == [said]


@pytest.mark.parametrize("seed", range(20))
def test_a_cause_that_does_not_reproduce_the_difference_is_not_named(seed):
    random = np.random.default_rng(seed)
    x = np.c_[random.normal(size=(400, 3)), random.random(400) < 0.1]
    y = random.random(400) < expit(x @ [1, 0.7, -0.5, 1] - 1)

    def risks(x, **settings):
        return LogisticRegression(**{"C": 1e9} | settings).fit(x, y).predict_proba(x)[:, 1]

    nearly = np.where(np.arange(400) < 40, risks(x) * 0.9, risks(x))
    for port in (risks(x, class_weight="balanced"), risks(x, C=0.05), risks(x[:, :3]), nearly):
        result = rm.reconcile(risks(x), port)
        assert (result.status, result.findings) == ("differs", [])


def test_the_default_tolerance_follows_tiny_numbers():
    tiny = P * 4e-7
    assert not rm.reconcile(tiny, tiny * 0).ok
    assert not rm.reconcile(tiny, tiny[::-1]).ok
    assert rm.reconcile(tiny, tiny.astype(np.float32)).ok


def test_predictions_are_equivalent_if_each_whole_interval_is_within_its_margin():
    random = np.random.default_rng(0)
    a = expit(random.normal(size=800))
    y, b = random.random(800) < a, expit(logit(a) + random.normal(0, 0.1, 800))
    low, high = _r.run(
        "pROC::roc.test(pROC::roc(y, b), pROC::roc(y, a))$conf.int", {"y": y * 1, "a": a, "b": b}
    )
    widest = max(-low, high)
    result = rm.reconcile(a, b, truth=y, within={"auc": widest * 1.01})
    assert (result.status, result.ok) == ("equivalent", True)
    assert list(result.margins.loc[0, ["low", "high"]]) == pytest.approx([low, high])
    assert f"the class changes in {((a >= 0.5) != (b >= 0.5)).sum()} rows" in str(result)
    for within in ({"auc": widest * 0.99}, {"auc": 0.1, "brier": 1e-5}):
        assert rm.reconcile(a, b, truth=y, within=within).status == "differs"
    assert not rm.reconcile(a, np.r_[np.nan, b[1:]], truth=y, within={"auc": 0.1}).ok
    assert rm.reconcile(a, a, truth=y, within={"auc": 0.1}).status == "agrees"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"within": {"auc": 0.01}}, "need truth"),
        ({"within": 0.01, "truth": P > 0.5}, "a margin above 0"),
        ({"within": {"auc": 0}, "truth": P > 0.5}, "a margin above 0"),
        ({"within": {"oe_ratio": 0.1}, "truth": P > 0.5}, "no paired comparison"),
    ],
)
def test_margins_that_cannot_be_judged_are_refused(arguments, said):
    with pytest.raises(rm.InputError, match=said):
        rm.reconcile(P, P**2, **arguments)


def test_a_relative_tolerance(tmp_path):
    money = np.array([1e12, 3e9, 0.0, -5e10])
    assert not rm.reconcile(money, money * (1 + 1e-10)).ok
    assert rm.reconcile(money, money * (1 + 1e-10), relative_tolerance=1e-9).ok
    result = rm.reconcile([10**12, 5], [10**12 + 100, 6], relative_tolerance=1e-9)
    assert (result.summary["rows_differing"], list(result.worst["id"])) == (1, [2, 1])
    assert "1e-09 of their size" in repr(result)
    rm.write_report(result, tmp_path / "out.json")
    assert json.loads((tmp_path / "out.json").read_text())["setup"]["relative_tolerance"] == 1e-9
    with pytest.raises(rm.InputError, match="relative_tolerance must be a number of 0 or more"):
        rm.reconcile(money, money, relative_tolerance=np.nan)


@pytest.mark.parametrize("key", [[["loan", "month"]], ["loan", "month"], ["loan", "month", "p"]])
def test_a_key_of_several_columns(key):
    assert rm.reconcile(LOANS, LOANS[::-1], score="p", id=key).ok
    unmatched = rm.reconcile(LOANS, LOANS[1:], score="p", id=key).unmatched
    assert [each[:4] for each in unmatched["id"]] == ["1, 1"]


def test_the_parts_of_a_key_do_not_run_together():
    frame = pd.DataFrame({"x": ["a, b", "a"], "y": ["c", "b, c"], "p": [0.1, 0.2]})
    assert rm.reconcile(frame, frame[::-1], score="p", id=[["x", "y"]]).ok


def test_two_plain_names_are_one_for_each_side_even_if_both_have_both():
    a = pd.DataFrame({"new": [1, 2, 3], "old": [3, 1, 2], "p": [0.1, 0.2, 0.3]})
    assert rm.reconcile(a, a.assign(p=[0.3, 0.1, 0.2]), score="p", id=["new", "old"]).ok


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        (["--id", "loan,month", "--id", "account,month"], 0),
        (["--id", "row", "--id", "last, first"], 0),
        (["--id", "loan,month"], 2),
        (["--id", "loan"], 2),
    ],
)
def test_keys_on_the_command_line(flags, status, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    a = LOANS.assign(row=list("wxyz"))
    a.to_csv("a.csv", index=False)
    b = a.assign(p=a["p"] * 1.001).rename(columns={"loan": "account", "row": "last, first"})
    b[::-1].to_csv("b.csv", index=False)
    line = ["reconcile", "a.csv", "b.csv", "--score", "p", "--relative-tolerance", "0.01"]
    assert main([*line, *flags]) == status


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.table, lambda frame: frame.to_dict("list")])
def test_frames_in_memory(convert):
    assert rm.reconcile(LOANS, convert(LOANS), score="p", id=[["loan", "month"]]).ok


@pytest.mark.parametrize("arguments", [{}, {"score": "p", "id": "loan"}], ids=["array", "frame"])
@pytest.mark.parametrize(
    "make",
    [
        lambda: pl.from_pandas(LOANS).lazy(),
        lambda: duckdb.from_df(LOANS),
        lambda: pyarrow.dataset.dataset(pa.table(LOANS)),
        lambda: [[0.1, 0.9], [0.2]],
        lambda: [0.1, [0.2, 0.8]],
        lambda: [{"p": 0.1}, {"p": 0.2}],
        lambda: {"p": [0.1, 0.2], "loan": [1]},
        lambda: np.zeros((2, 2, 2)),
        lambda: np.zeros((2, 0)),
        lambda: iter([0.1, 0.2]),
        lambda: {0.1, 0.2},
        lambda: 0.5,
        lambda: None,
    ],
)
def test_other_containers_are_refused(make, arguments):
    with pytest.raises(rm.InputError):
        rm.reconcile(make(), make(), **arguments)


@pytest.mark.parametrize(
    "arguments",
    [
        {"probabilities": 5},
        {"probabilities": []},
        {"score": {"p"}},
        {"score": "p", "id": [[]]},
        {"score": "p", "id": {"loan"}},
        {"score": "p", "truth": [0, 1, 0, 1]},
        {"predicted": "loan", "levels": 2},
        {"predicted": "loan", "levels": [1, 3]},
    ],
    ids=str,
)
def test_arguments_of_the_wrong_kind_are_refused(arguments):
    with pytest.raises(rm.InputError):
        rm.reconcile(LOANS, LOANS, **arguments)
