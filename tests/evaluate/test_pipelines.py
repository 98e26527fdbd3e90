"""In scikit-learn's searches, in a logger, and from a file of settings."""

import json
import pickle
import re

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn import datasets, metrics
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import (
    LogisticRegression,
    LogisticRegressionCV,
    Ridge,
    RidgeClassifier,
    SGDClassifier,
)
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV, cross_validate

import rbridge_metrics as rm
from tests.support.private import main, record_of
from tests.support.samples import TASKS, rows

X, CODES = datasets.make_classification(200, n_classes=3, n_informative=4, random_state=0)
THREE, TWO = np.array([*"abc"])[CODES], pd.Series(np.where(CODES == 0, "case", "control"))
WEIGHTS = np.random.default_rng(0).uniform(0.2, 3, 200)
LOGISTIC = LogisticRegression()


def of_cases(function, **more):
    return metrics.make_scorer(function, pos_label="case", **more)


def recall_at_3_in_10(estimator, X, y):
    return np.mean(estimator.predict_proba(X)[np.asarray(y == "case"), 0] >= 0.3)


@pytest.mark.parametrize(
    ("estimator", "y", "ours", "theirs"),
    [
        (LOGISTIC, TWO, {"measure": "auc", "positive": "case"}, "roc_auc"),
        (RidgeClassifier(), TWO, {"measure": "auc", "positive": "case"}, "roc_auc"),
        (LOGISTIC, CODES == 0, {"measure": "average_precision"}, "average_precision"),
        (LOGISTIC, TWO, {"measure": "recall", "positive": "case"}, of_cases(metrics.recall_score)),
        (
            LOGISTIC,
            TWO,
            {"measure": "recall", "positive": "case", "threshold": 0.3},
            recall_at_3_in_10,
        ),
        (LOGISTIC, TWO, {"measure": "accuracy"}, "accuracy"),
        (LOGISTIC, TWO, {"measure": "log_loss"}, "neg_log_loss"),
        (LOGISTIC, THREE, {"measure": "f1", "average": "macro"}, "f1_macro"),
        (LOGISTIC, THREE, {"measure": "auc_hand_till"}, "roc_auc_ovo"),
        (LOGISTIC, THREE, {"measure": "log_loss"}, "neg_log_loss"),
        (Ridge(), CODES, {"measure": "rmse"}, "neg_root_mean_squared_error"),
    ],
)
def test_a_scorer_gives_what_scikit_learns_gives(estimator, y, ours, theirs):
    scoring = {"ours": pickle.loads(pickle.dumps(rm.scorer(**ours))), "theirs": theirs}
    found = cross_validate(estimator, X, y, scoring=scoring, cv=3, error_score="raise")
    np.testing.assert_allclose(found["test_ours"], found["test_theirs"], rtol=1e-12)


@pytest.mark.parametrize("routing", [False, True])
def test_a_search_passes_its_weights_to_the_scorer(routing):
    def scores(scorer, **more):
        estimator = LogisticRegression()
        if routing:
            estimator.set_fit_request(sample_weight=True)
            scorer.set_score_request(sample_weight=True)
        search = GridSearchCV(estimator, {"C": [0.01, 1]}, scoring=scorer, cv=3, **more)
        return search.fit(X, TWO, sample_weight=WEIGHTS).cv_results_["mean_test_score"]

    with sklearn.config_context(enable_metadata_routing=routing):
        ours = scores(rm.scorer("auc", positive="case"), n_jobs=2 if routing else None)
        np.testing.assert_allclose(ours, scores(metrics.get_scorer("roc_auc")), rtol=1e-12)


@pytest.mark.parametrize(
    ("estimator", "arguments", "message"),
    [
        (LOGISTIC, {"measure": "recall"}, "Which class is the event"),
        (LOGISTIC, {"measure": "auc", "positive": "yes"}, '"case", "control"'),
        (RidgeClassifier(), {"measure": "brier"}, "no predict_proba"),
        (LOGISTIC, {"measure": "oe_ratio"}, "cannot rank"),
        (LOGISTIC, {"measure": "auc", "treshold": 1}, 'Did you mean "threshold"'),
        (LOGISTIC, {"measure": "rmse"}, "measure of regression tasks"),
    ],
)
def test_a_scorer_says_what_it_lacks(estimator, arguments, message):
    with pytest.raises(rm.InputError, match=message):
        rm.scorer(**arguments)(sklearn.clone(estimator).fit(X, TWO), X, TWO)


def test_the_flat_figures_are_those_of_the_positive_class_and_the_test_rows():
    given = {"truth": [*"nnnyyy", "y"], "predicted": [*"nnyyyy", "n"], "positive": "n"}
    flat = rm.evaluate(**given, split=["test"] * 6 + ["train"], bootstrap=0).to_dict()
    assert (flat["sensitivity"], flat["sensitivity.class_y"]) == (2 / 3, 1)
    assert flat["sensitivity.macro"] == pytest.approx(5 / 6)
    assert flat["sensitivity.class_y.low"] == pytest.approx(0.025 ** (1 / 3))


def test_flat_keys_suit_mlflow_and_stay_apart():
    labels = ["<5", ">5", "../low", "x" * 300]
    models = {"a (1)": labels, "a [1]": labels[::-1]}
    ev = rm.evaluate(truth=labels, predicted=models, bootstrap=0)
    flat = ev.to_dict()
    assert all(re.fullmatch(r"[\w-]+/[\w-]+(\.[\w-]+)*", key) and len(key) <= 250 for key in flat)
    assert len(flat) == len(ev.metrics) + 2 * ev.metrics["low"].notna().sum()
    assert (flat["a__1_/accuracy"], flat["a__1__2/accuracy"]) == (1, 0)


def test_a_result_pickles_and_outlives_changes_to_its_arrays():
    frame = rows()
    truth, score = (frame["event"] == "yes").to_numpy().copy(), frame["p"].to_numpy().copy()
    expected, lazy = (rm.evaluate({"y": truth, "p": score}, truth="y", score="p") for _ in "ab")
    tables = expected.metrics, expected.table("curves")
    findings, script = expected.findings, record_of(expected).r_script
    truth[:], score[:] = True, 7
    for ev in (pickle.loads(pickle.dumps(lazy)), lazy):
        assert ev.metrics.equals(tables[0])
        assert ev.table("curves").equals(tables[1])
        assert (ev.findings, record_of(ev).r_script) == (findings, script)


SETTINGS = """
truth = "event"
score = ["p", "q"]
positive = "yes"
levels = ["no", "yes"]
prevalence = 0.1
bootstrap = 0
require = ["auc>=0.5"]
title = "From the file"
sign_off = true
check_r = false
path = ["out/report.json"]
threshold_for = { precision = 0.8 }
costs = { yes = { no = 5 }, no = { yes = 1 } }
"""


@pytest.fixture
def run(tmp_path):
    rows().to_csv(tmp_path / "in.csv", index=False)
    (tmp_path / "out").mkdir()

    def with_settings(command, text, *flags):
        (tmp_path / "run.toml").write_text(text, encoding="utf-8-sig")
        return main([command, str(tmp_path / "in.csv"), f"--config={tmp_path}/run.toml", *flags])

    return with_settings


def test_a_config_file_gives_what_the_same_arguments_give(run, tmp_path):
    assert run("report", SETTINGS) == 0
    saved = rm.load(tmp_path / "out/report.json")
    expected = rm.evaluate(rows(), **TASKS["binary"], threshold_for={"precision": 0.8}, bootstrap=0)
    pd.testing.assert_frame_equal(saved.metrics, expected.metrics)
    pd.testing.assert_frame_equal(saved.table("thresholds"), expected.table("thresholds"))
    assert (record_of(saved).document.title, record_of(saved).document.sign_off, saved.parity) == (
        "From the file",
        True,
        None,
    )


def test_flags_win_and_other_commands_keys_are_passed_over(run, capsys):
    assert run("metrics", SETTINGS, "--score", "q", "--require=auc>0.99", "--format", "json") == 1
    assert set(json.loads(capsys.readouterr().out)["requirements"]["model"]) == {"q"}


def test_the_report_prints_as_markdown(run, capsys):
    assert run("metrics", SETTINGS, "--format", "markdown") == 0
    assert re.search(r"^\| AUC +\|", capsys.readouterr().out, re.MULTILINE)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("treshold = 0.3", 'Did you mean "threshold"'),
        ("truth = event", "not TOML in UTF-8: Invalid value (at line 1"),
        ('data = "in.csv"', "Name it on the command line"),
        ('truth = "event"\nscore = { a = ["p"] }', "score names a column"),
        ('seed = "x"', "--seed"),
    ],
)
def test_a_faulty_config_file_is_refused(run, text, message, capsys):
    assert run("metrics", text) == 2
    assert message in capsys.readouterr().err


def test_an_undefined_score_never_wins():
    event = (np.arange(200) % 5 == 0) * 1
    random = np.random.default_rng(0)
    columns = np.c_[random.normal(size=200), 2 * event + random.normal(size=200)]
    selector = SequentialFeatureSelector(LOGISTIC, n_features_to_select=1, scoring=rm.scorer("mcc"))
    assert list(selector.fit(columns, event).get_support()) == [False, True]


def test_a_ranking_takes_the_margin_where_probabilities_are_clipped():
    model = SGDClassifier(loss="modified_huber", random_state=0).fit(X, TWO)
    expected = metrics.get_scorer("roc_auc")(model, X, TWO)
    assert rm.scorer("auc", positive="case")(model, X, TWO) == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_scorers_work_inside_estimators():
    event = (TWO == "case") * 1
    boosted = [
        HistGradientBoostingClassifier(
            early_stopping=True, scoring=each, random_state=0, max_iter=9
        )
        for each in (rm.scorer("auc"), "roc_auc")
    ]
    np.testing.assert_allclose(*(each.fit(X, event).validation_score_ for each in boosted))
    ours, theirs = (
        TunedThresholdClassifierCV(LOGISTIC, scoring=each, thresholds=20).fit(X, event)
        for each in (rm.scorer("youden"), "balanced_accuracy")
    )
    assert ours.best_threshold_ == theirs.best_threshold_
    tuned = TunedThresholdClassifierCV(
        LOGISTIC, scoring=rm.scorer("mcc", positive="case"), thresholds=20
    )
    assert tuned.fit(X, TWO).best_score_ > 0
    ours, theirs = (
        LogisticRegressionCV(Cs=3, scoring=each).fit(X, 2 * event - 1).C_
        for each in (rm.scorer("auc"), "roc_auc")
    )
    assert ours == theirs


def test_every_function_knows_other_programs_names():
    model, line = LogisticRegression().fit(X, TWO), Ridge().fit(X[:50], WEIGHTS[:50])
    for theirs, ours in {"Sens": "recall", "ROC": "roc_auc"}.items():
        expected = metrics.get_scorer(ours)(
            LogisticRegression().fit(X, TWO == "case"), X, TWO == "case"
        )
        assert rm.scorer(theirs, positive="case")(model, X, TWO) == pytest.approx(expected)
    squared = np.corrcoef(line.predict(X), WEIGHTS)[0, 1] ** 2
    assert rm.scorer("Rsquared")(line, X, WEIGHTS) == pytest.approx(squared)
    ev = rm.evaluate(truth=[0, 1], score=[0.2, 0.7], measures=["Dxy"], require="Spec>0.5")
    assert (ev.value("Somers' D"), ev.requirements["met"][0]) == (1, True)
