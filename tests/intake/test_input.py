"""Input in memory: what is accepted, and what each error teaches."""

import unicodedata

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import rbridge_metrics as rm
from tests.support.private import record_of
from tests.support.samples import codes

YES_NO = ["yes", "no", "yes", "no"]
SCORES = [0.9, 0.2, 0.4, 0.6]
FRAME = pd.DataFrame({"y": YES_NO, "p_yes": SCORES, "gap": [0.1, None, 0.3, 0.4]})
BINARY = {"truth": [1, 0, 1, 0], "score": SCORES}
TABLE = np.array([[0.7, 0.2, 0.1], [0.1, 0.8, 0.1], [0.4, 0.4, 0.2]])


def evaluate(data=None, **arguments):
    return rm.evaluate(data, **{"bootstrap": 0, **arguments})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"truth": [1, 0, 1], "score": SCORES}, "truth has 3 values but score has 4"),
        ({"truth": [], "predicted": []}, "no rows"),
        ({"truth": YES_NO}, "nothing to evaluate"),
        ({"score": SCORES}, "Say what was observed with truth"),
        ({"truth": "y", "score": "p"}, "no data was given"),
        ({"data": [1, 0], "truth": "y", "score": "p"}, "Pass arrays by keyword"),
        ({"data": FRAME, "truth": "y", "score": SCORES}, "score names a column"),
        ({"data": FRAME, "truth": "y", "score": "p_yse"}, 'Did you mean "p_yes"'),
        (
            {"data": FRAME, "truth": "y", "score": "gap"},
            r'score "gap" has 1 missing value \(first at row 2\). Pass missing="drop"',
        ),
        ({"truth": ["a", " "], "predicted": ["a", "b"]}, "1 missing value"),
        ({"truth": [None, 1.5], "predicted": [1, None], "missing": "drop"}, "Every row"),
        ({"truth": YES_NO, "score": SCORES}, 'Pass positive="no" or positive="yes"'),
        ({"truth": YES_NO, "score": SCORES, "positive": "yess"}, 'Did you mean "yes"'),
        ({"truth": YES_NO, "predicted": SCORES}, "holds probabilities.* Pass it as score"),
        ({"truth": [1, 0, 1, 0], "predicted": SCORES}, "holds probabilities"),
        ({"truth": YES_NO, "score": YES_NO, "positive": "yes"}, "classes go in predicted"),
        ({"truth": [1, 0], "score": [0.5, np.inf]}, r"infinite size \(first at row 2"),
        ({"truth": [1.5, 2], "predicted": [1e200, 1]}, "Rescale"),
        ({"truth": [1.5, 2], "predicted": [1, "n/a"]}, r'number is needed \(first at row 2: "n/a"'),
        ({"truth": [1, 2, 3], "predicted": [1, 3, 3]}, 'task="regression" or task="multiclass"'),
        ({"truth": YES_NO, "predicted": [1, 0, 1, 0]}, "shares no label"),
        (
            {"truth": YES_NO, "predicted": YES_NO, "levels": ["yes", "maybe"]},
            '"no" .first at row 2',
        ),
        (
            {"truth": list("abc"), "score": SCORES[:3], "positive": "a"},
            "two classes, but there are 3",
        ),
        ({"truth": ["a", "a"], "predicted": ["a", "a"]}, "Only the class"),
        ({"truth": ["Yes", "yes", "no"], "predicted": ["no"] * 3}, "only in case or spacing"),
        ({"truth": ["a b", "a  b", "c"], "predicted": ["c"] * 3}, "only in case or spacing"),
        ({**BINARY, "by": ["F", "f", "M", "M"]}, "only in case or spacing"),
        ({"truth": list("abc"), "probabilities": TABLE}, "in levels"),
        ({"truth": list("abc"), "probabilities": TABLE / 2, "levels": list("abc")}, "sum to 0.5"),
        (
            {"truth": list("abc"), "probabilities": TABLE * 100, "levels": list("abc")},
            "percentages",
        ),
        ({"truth": list("abc"), "probabilities": [0.1, 0.2, 0.3]}, "goes in score"),
        ({"truth": list("abc"), "score": TABLE}, r"shape is \(3, 3\)"),
        ({**BINARY, "weights": [1, -1, 1, 1]}, "below zero"),
        ({**BINARY, "weights": [0, 0, 0, 0]}, "weight or count of 0"),
        ({**BINARY, "counts": [1, 0.5, 1, 1]}, "weights go in weights"),
        ({**BINARY, "costs": {(1, 0): 5}}, 'truth "0" predicted as "1"'),
        ({**BINARY, "costs": [[0, 1], [5, 0]]}, "given with levels"),
        ({**BINARY, "task": "regression"}, "for classification"),
        ({**BINARY, "missing": "omit"}, "must be one of"),
        ({**BINARY, "conf_level": 95}, "between 0 and 1"),
        ({**BINARY, "threshold": float("nan")}, "finite number"),
        ({**BINARY, "bootstrap": True}, "whole number"),
        ({**BINARY, "seed": -1}, "whole number"),
        ({**BINARY, "measures": ["rmse"]}, "measure of regression tasks"),
        ({**BINARY, "missing": None}, "must be one of"),
        ({**BINARY, "threshold_for": {"auc": 0.8}}, "takes one of"),
        ({**BINARY, "require": ["auc=>1"]}, "Write it like"),
        ({**BINARY, "sheet": "a"}, "only when data is the path"),
        ({"data": [[1, 2], [3, 4]], "truth_in": "rows"}, "in levels"),
    ],
)
def test_bad_input_names_its_cause_and_fix(arguments, message):
    with pytest.raises(rm.InputError, match=message):
        evaluate(**arguments)


@pytest.mark.parametrize(
    "container",
    [
        tuple,
        np.array,
        lambda values: np.array(values).reshape(-1, 1),
        lambda values: [[value] for value in values],
        lambda values: np.array(values, dtype=object),
        lambda values: np.array(values, dtype=np.float32),
        lambda values: pd.Series(values).convert_dtypes(),
        lambda values: pd.Series(values, dtype="category"),
        lambda values: pd.DataFrame({"x": values}),
        pl.Series,
        pa.array,
        lambda values: pa.chunked_array([values]),
    ],
)
def test_containers(container):
    ev = evaluate(**{name: container(values) for name, values in BINARY.items()})
    assert (ev.value("auc"), ev.value("accuracy"), ev.positive) == (0.75, 0.5, "1")


@pytest.mark.parametrize(
    "truth",
    [
        np.ma.array([1, 0, 1, 1], mask=[0, 0, 0, 1]),
        pd.array([1, 0, 1, None], dtype="Int64"),
        pd.array([True, False, True, None], dtype="boolean"),
        pl.Series([True, False, True, None]),
        pa.array(["1", "0", "1", None]),
        pd.Categorical([1, 0, 1, None]),
    ],
)
def test_dropped_rows_are_counted(truth):
    ev = evaluate(truth=truth, score=SCORES, missing="drop")
    assert (ev.value("auc"), record_of(ev).setup.rows_used, record_of(ev).setup.rows_dropped) == (
        1,
        3,
        1,
    )
    assert "rows_dropped" in codes(ev)


def test_series_in_different_orders_are_never_paired_by_position():
    truth, score = pd.Series([1, 0, 1, 0]), pd.Series(SCORES).sort_values()
    for call in (
        {"truth": truth, "score": score},
        {"data": {"y": truth, "s": score}, "truth": "y", "score": "s"},
    ):
        with pytest.raises(rm.InputError, match=r"score.reindex\(truth.index\)"):
            evaluate(**call)
    assert evaluate(truth=truth[score.index], score=score).value("auc") == 0.75


@pytest.mark.parametrize(
    ("truth", "predicted"),
    [
        ([1, 0, 1], [1.0, 0.0, 1.0]),
        (["1", "0", "1"], ["1.0", "0.0", "1.0"]),
        (["TRUE", "FALSE", "TRUE"], [True, False, True]),
        ([True, False, True], [1, 0, 1]),
        (["01", "02", "03"], [1, 2, 3]),
        (["né", "b", "c"], [unicodedata.normalize("NFD", "né"), " b", "c "]),
        (["None", "NaN", "null"], ["None", "NaN", "null"]),
    ],
)
def test_spellings_of_one_label_are_one_class(truth, predicted):
    ev = evaluate(truth=truth, predicted=predicted)
    assert ev.value("accuracy") == 1
    assert len(ev.confusion()) == len(set(truth))


def test_a_padded_code_beside_its_number_is_another_class():
    ev = evaluate(truth=["01", "1", "2"], predicted=["1", "01", "2"])
    assert ev.value("accuracy") == 1 / 3
    assert "similar_labels" in codes(ev)


def test_levels_settle_labels_that_differ_in_case():
    arguments = {"truth": ["A", "a", "b"], "predicted": ["a", "a", "b"]}
    assert evaluate(**arguments, levels=["A", "a", "b"]).value("accuracy") == 2 / 3
    merged = evaluate(**arguments, levels=["a", "b"], positive="a")
    assert merged.value("accuracy") == 1
    assert "labels_merged" in codes(merged)


@pytest.mark.parametrize(
    ("truth", "order"),
    [
        (["Yes", "no", "_x"], ["_x", "no", "Yes"]),
        ([10, 9, -1], ["-1", "9", "10"]),
        (pd.Categorical(list("abc"), list("cxab")), ["c", "a", "b"]),
    ],
)
def test_classes_are_ordered_as_r_would(truth, order):
    assert list(evaluate(truth=truth, predicted=truth, task="multiclass").confusion()) == order


@pytest.mark.parametrize("prefix", ["", ".pred_", "prob."])
def test_probabilities_are_matched_by_name_and_ties_go_to_the_first_level(prefix):
    table = pd.DataFrame(TABLE, columns=[prefix + name for name in "abc"]).iloc[:, ::-1]
    assert evaluate(truth=list("aba"), probabilities=table).value("accuracy") == 1
    assert (
        evaluate(truth=list("abb"), probabilities=table, levels=list("cba")).value("accuracy") == 1
    )


def test_two_columns_of_probabilities_are_a_binary_task():
    table = np.column_stack([SCORES, 1 - np.array(SCORES)])
    ev = evaluate(truth=YES_NO, probabilities=table, levels=["yes", "no"], positive="yes")
    assert (ev.task, ev.value("auc")) == ("binary", 0.75)


def test_a_score_named_for_a_class_settles_the_positive_one():
    assert evaluate(FRAME, truth="y", score="p_yes").positive == "yes"
    assert (
        evaluate({"y": [1, 0], ".pred_0": [0.1, 0.9]}, truth="y", score=".pred_0").value("auc") == 1
    )
    assert "score_names_other_class" in codes(
        evaluate(FRAME, truth="y", score="p_yes", positive="no")
    )


def test_given_classes_overrule_the_threshold():
    ev = evaluate(**BINARY, predicted=[1, 0, 1, 0])
    assert (ev.value("accuracy"), ev.value("auc")) == (1, 0.75)


@pytest.mark.parametrize(
    "costs",
    [
        {(1, 0): 5, (0, 1): 1},
        {"1": {"0": 5}, "0": {"1": 1}},
        pd.DataFrame([[0, 5], [1, 0]], [1, 0], [1, 0]),
        [[0, 1], [5, 0]],
    ],
)
def test_costs_have_the_truth_first(costs):
    ev = evaluate(truth=[1, 1, 1, 0], predicted=[0, 0, 1, 1], costs=costs, levels=[0, 1])
    assert ev.value("cost") == 11 / 4


def test_input_is_left_as_it_was():
    truth, score = np.array([2, 1, 2, 1]), np.array(SCORES)
    truth.flags.writeable = score.flags.writeable = False
    assert evaluate(truth=truth, score=score, positive=2).value("auc") == 0.75


def test_a_thousand_classes_work():
    truth = np.arange(5000) % 1000
    ev = rm.evaluate(
        truth=truth,
        predicted=np.where(np.arange(5000) < 4000, truth, 0),
        task="multiclass",
        bootstrap=20,
    )
    assert ev.value("accuracy") == 4001 / 5000


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (
            {"truth": np.arange(50_000).astype(str)},
            "50,000 distinct values, and the limit is 2,000",
        ),
        ({"by": np.arange(50_000)}, "limit is 10,000"),
        ({"by": np.arange(50_000) % 500, "fold": np.arange(50_000) % 49}, "500 groups × 49 folds"),
    ],
)
def test_limits(keys, message):
    with pytest.raises(rm.InputError, match=message):
        evaluate(**{"truth": [0, 1] * 25_000, "predicted": [0, 1] * 25_000, **keys})


def test_scikit_learns_habits_are_told_ours():
    with pytest.raises(TypeError, match="truth=y, predicted=y_pred"):
        rm.evaluate([0, 1], [0, 1])
    with pytest.raises(TypeError, match="truth for y_true, predicted for y_pred"):
        rm.evaluate(y_true=[0, 1], y_pred=[0, 1])
