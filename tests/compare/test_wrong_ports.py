"""No wrong port passes by default, and a right one does. Their figures are scikit-learn's."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import special
from sklearn import metrics

import rbridge_metrics as rm
from tests.support.private import main
from tests.support.samples import DEMO

Y, P = np.array([1, 1, 1, 0, 0, 0, 0]), np.array([0.9, 0.7, 0.4, 0.6, 0.3, 0.2, 0.1])
SEVEN, AUC = {"truth": Y, "score": P, "positive": 1}, "0.9166667"


def cohort(seed):
    random = np.random.default_rng(seed)
    logit = random.normal(-0.5, 1.5, 400)
    frame = pd.DataFrame({"p": special.expit(logit), "set": np.resize(["train", "test"], 400)})
    frame["y"] = np.where(random.random(400) < frame["p"], "yes", "no")
    return frame.assign(q=special.expit(logit + random.normal(0, 0.5, 400)))


def figures_of(frame):
    event, called = frame["y"] == "yes", frame["p"] >= 0.5
    return {
        "AUC": metrics.roc_auc_score(event, frame["p"]),
        "Brier": metrics.brier_score_loss(event, frame["p"]),
        "Sensitivity": metrics.recall_score(event, called),
        "Specificity": metrics.recall_score(~event, ~called),
    }


FAULTS = {
    "reversed": lambda f: {"data": f.assign(p=1 - f["p"])},
    "reversed, without a class": lambda f: {"data": f.assign(p=1 - f["p"]), "positive": None},
    "shifted": lambda f: {"data": f.assign(p=special.expit(special.logit(f["p"]) + 0.05))},
    "shifted by a row": lambda f: {"data": f.assign(p=np.roll(f["p"], 1))},
    "another threshold": lambda _: {"threshold": 0.4},
    "another class": lambda _: {"positive": "no"},
    "another class, with its score": lambda f: {"data": f.assign(p=1 - f["p"]), "positive": "no"},
    "another model": lambda _: {"score": "q"},
    "another model beside it": lambda _: {"score": ["q", "p"]},
    "other rows": lambda f: {"data": f[1:]},
    "rows without a score": lambda f: {"data": pd.concat([f, f[:9].assign(p=np.nan)])},
    "one split": lambda _: {"split": "set", "main_split": "test"},
    "classes for scores": lambda f: {"data": f.assign(p=f["p"].round())},
}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("fault", FAULTS)
def test_no_planted_fault_passes(fault, seed):
    frame = cohort(seed)
    expected = {name: f"{value:.7f}" for name, value in figures_of(frame).items()}
    right = {"data": frame, "truth": "y", "score": "p", "positive": "yes"}
    assert rm.verify(expected, **right).ok
    if fault == "reversed, without a class":
        with pytest.raises(rm.InputError, match="positive"):
            rm.verify(expected, **right | FAULTS[fault](frame))
    else:
        assert not rm.verify(expected, **right | FAULTS[fault](frame)).ok


@pytest.mark.parametrize(
    ("expected", "port", "reason"),
    [
        ({"auc": AUC}, {"score": 1 - P}, "It fits when"),
        ({"sensitivity": "0.6666667"}, {"threshold": 0.95}, "cut at 0.5"),
        ({"accuracy": "0.7142857"}, {"predicted": 1 - Y}, "cut at 0.5"),
        ({"sensitivity": "0.7500000", "specificity": "0.7500000"}, {}, "the other class"),
        ({"auc": AUC}, {"score": {"a": P, "b": P[::-1]}}, 'which one of "a", "b"'),
        ({"auc_knn": AUC}, {}, '"knn" in its name is no model'),
        ({"auc": AUC, "apples": 3}, {}, "not that of a measure"),
        ({"auc": AUC, "auc_diff": 0.3}, {}, '"diff" in its name'),
        ({"auc": AUC, "fit": object()}, {}, "of class object"),
        ({"auc": AUC, "threshold": 0.5}, {"threshold": 0.3}, "its own threshold"),
    ],
)
def test_a_figure_that_is_not_ours_by_its_name_fails(expected, port, reason):
    result = rm.verify(expected, **SEVEN | port)
    assert not result.ok
    assert reason in str(result)


def test_everyday_names_and_counts_are_compared():
    right = {"n": 7, "test_error": 2 / 7, "misclassification": 2 / 7, "f1score": 2 / 3, "FPR": 0.25}
    right |= {"events": 3, "TP": 2, "false negatives": 1, "Detection Rate": 2 / 7}
    assert set(rm.verify(right, **SEVEN).table["status"]) == {"match"}
    wrong = rm.verify(dict.fromkeys(right, 0.9999) | {"n": 5000}, **SEVEN).table
    assert set(wrong["status"]) == {"unexplained"}
    assert list(wrong["ours"]) == pytest.approx(list(right.values()))


@pytest.mark.parametrize("sides", [("obs", "pred"), ("pred", "obs"), (None, None)])
def test_a_table_of_counts_is_compared_the_way_round_that_it_says(sides):
    table = pd.crosstab(Y, (P >= 0.35) * 1).rename_axis(index=sides[0], columns=sides[1])
    assert rm.verify(table, **SEVEN, threshold=0.35).ok == (sides[0] != "pred")
    assert rm.verify(table.T, **SEVEN, threshold=0.35).ok == (sides[0] != "pred")
    assert not rm.verify(table, **SEVEN).ok


@pytest.mark.parametrize("heading", ["source", "seen by"])
def test_a_remark_hides_no_figure(heading):
    table = pd.DataFrame({"metric": ["auc", "brier"], "value": [0.8, np.mean((P - Y) ** 2)]})
    result = rm.verify(table.assign(**{heading: ["report p 12", "see n 3"]}), **SEVEN)
    assert list(result.table["status"]) == ["unexplained", "match"]


def test_too_few_digits_are_no_match():
    rows = {"truth": [0, 1] * 25, "predicted": [1, 0] + [0, 1] * 24}
    assert "too few digits" in str(result := rm.verify({"accuracy": "1.0"}, **rows))
    assert not result.ok
    assert rm.verify({"accuracy": "1.0"}, truth=[0, 1], predicted=[0, 1]).ok


def test_a_figure_is_of_the_split_that_it_names_and_no_other():
    frame = cohort(0)
    train = figures_of(frame.query("set == 'train'"))["AUC"]
    port = {"data": frame, "truth": "y", "score": "p", "positive": "yes", "split": "set"}
    assert "which of the splits" in str(rm.verify({"auc": train}, **port))
    assert not rm.verify({"auc": train}, **port, main_split="test").ok
    assert not rm.verify({"test auc": train}, **port).ok
    assert rm.verify({"train auc": train}, **port).ok


def test_a_figure_is_of_the_time_that_it_names():
    rows = {"truth": [1] * 4, "time": [1, 2, 4, 5], "score": [0.9, 0.3, 0.4, 0.2], "horizon": 3}
    for time, is_ok in ((3, True), (2, False)):
        assert rm.verify(pd.DataFrame({"times": [time], "AUC": [0.75]}), **rows).ok == is_ok
        assert rm.verify({f"AUC at {time} years": 0.75}, **rows).ok == is_ok


def test_the_message_gives_what_to_accept_and_it_holds_for_the_whole_table():
    carets = {"Sensitivity": "0.7500000", "Specificity": "0.6666667", "AUC": AUC}
    (code,) = re.findall(r'accept=\["(\w+)"\]', str(rm.verify(carets, **SEVEN)))
    assert rm.verify(carets, **SEVEN, accept=[code]).ok
    mixed = rm.verify(carets | {"Specificity": "0.7500000"}, **SEVEN, accept=[code])
    assert not mixed.ok
    assert "hold for the whole table" in str(mixed)
    with pytest.raises(rm.InputError, match=f'Did you mean "{code}"'):
        rm.verify(carets, **SEVEN, accept=code[:-1])


def test_what_is_ignored_is_listed_and_counted():
    result = rm.verify(
        {"auc": AUC, "Our index [1]": 3, "our index 2": 4}, **SEVEN, ignore="Our index*"
    )
    assert result.ok
    assert "(2 figures ignored)" in str(result)
    assert "our index 2: Ignored. It fits" in str(result)
    assert not rm.verify({"auc": AUC}, **SEVEN, ignore=["*"]).ok


def test_a_tolerance_lets_rounded_predictions_pass(tmp_path, capsys):
    frame = cohort(0)
    pd.Series(figures_of(frame)).to_csv(tmp_path / "r.csv")
    frame.round(4).to_csv(tmp_path / "port.csv")
    command = ["verify", str(tmp_path / "r.csv"), str(tmp_path / "port.csv")]
    command += ["--truth", "y", "--score", "p", "--positive", "yes"]
    assert main(command) == 1
    assert "--tolerance" in capsys.readouterr().out
    assert main([*command, "--tolerance", "1e-4"]) == 0


def test_a_pass_says_what_it_does_not_show():
    said = str(rm.verify({"auc_a": AUC}, **SEVEN | {"score": {"a": P, "b": P[::-1]}}))
    assert 'No figure is about "b"' in said
    assert "not the predictions row by row" in said


@pytest.mark.parametrize(
    "text",
    [
        "Validation of the model\n\nmetric,value\nAUC,{}\n\nn,532\nBrier,0.1519\n",
        "Validation of the model,\n,\nMETRIC,VALUE\nDiscrimination,\nauc,{}\nN,532\nBRIER,0.1519\n",
        "Table 2, validation\nmetric;value;comment\nAUC;{};p 12, left\nn;532;\nBrier;0.1519;\n",
        "metric | value\nAUC | {}\nn | 532\nBrier | 0.1519\n\nSigned off in March\n",
        "Results\nAUC\tn\tBrier\n{}\t532\t0.1519\n",
        "n,532\nAUC,{}\nBrier,0.1519\n",
    ],
)
def test_a_table_as_people_save_it_gets_the_same_verdict(text, tmp_path):
    pima = pd.read_csv(DEMO / "pima.csv")
    brier = metrics.brier_score_loss(pima["diabetes"] == "Yes", pima["glm"])
    for auc, failures in (("0.8476", 0), ("0.8976", 1)):
        (tmp_path / "t.csv").write_text(text.format(auc).replace("0.1519", f"{brier:.4f}"))
        result = rm.verify(tmp_path / "t.csv", pima, truth="diabetes", score="glm", positive="Yes")
        assert (len(result.table), (~result.table["ok"]).sum()) == (3, failures)


@pytest.mark.parametrize("text", ["m,value\nAUC,0.5*\nn,7\n", "AUC,n\n0.5 ± 0.1,7\n"])
def test_a_figure_with_marks_is_not_passed_over_as_text(text, tmp_path):
    (tmp_path / "t.csv").write_text(text, encoding="utf-8")
    with pytest.raises(rm.InputError, match="Write it as a number"):
        rm.verify(tmp_path / "t.csv", **SEVEN)


def test_a_column_of_one_threshold_makes_no_curve_and_a_series_has_no_class():
    table = pd.DataFrame({"metric": ["sensitivity"] * 25, "value": 0.123, "threshold": 0.5})
    assert not rm.verify({"auc": AUC, "table": table}, **SEVEN).ok
    assert rm.verify(pd.Series({"sensitivity": 2 / 3}).to_frame(), **SEVEN).ok


@pytest.mark.parametrize(
    "layout",
    [
        'metric,value,95% CI\nAUC,0.8476,"(0.8141, {})"\n',
        "AUC;CI\n0.8476;0.8141-{}\n",
        "| metric | value |\n|---|---|\n| AUC | 0.8476 |\n| AUC upper | {} |\n",
        "metric,value\nAUC,0.8476\nAUC upper = {}\n",
    ],
)
def test_an_interval_in_a_column_or_a_line_of_its_own_is_compared(layout, tmp_path):
    port = {"data": DEMO / "pima.csv", "truth": "diabetes", "score": "glm", "positive": "Yes"}
    for upper, is_ok in (("0.881", True), ("0.534", False)):  # pROC's is 0.881
        (tmp_path / "t.csv").write_text(layout.format(upper))
        assert rm.verify(tmp_path / "t.csv", **port).ok == is_ok


def test_a_word_for_a_split_means_that_split():
    frame = cohort(0)
    auc = figures_of(frame.query("set == 'test'"))["AUC"]
    port = {"truth": "y", "score": "p", "positive": "yes", "split": "set", "main_split": "test"}
    assert 'No figure is about "train"' in str(rm.verify({"Testing AUC": auc}, frame, **port))
    for expected in ({"training_auc": auc}, {"oot": {"auc": auc}}):
        assert not rm.verify(expected, frame, **port).ok
    assert not rm.verify({"auc": AUC, "Sensitivity (Se)": 0.512}, **SEVEN).ok
