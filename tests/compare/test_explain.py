from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.calibration import calibration_curve

import rbridge_metrics as rm
from tests.support.private import main

DEMO = Path(rm.__file__).parent / "_demo"
PIMA, CARS = pd.read_csv(DEMO / "pima.csv"), pd.read_csv(DEMO / "cars.csv")
GLM = {"truth": "diabetes", "score": "glm", "positive": "Yes"}
SHIFTED = {"truth": [1.0, 2, 3, 4], "predicted": [1.5, 2.5, 3.5, 4.5]}  # RMSE 0.5, R2 0.8


def auc(rows, score="glm", **more):
    return metrics.roc_auc_score(rows.diabetes == "Yes", rows[score], **more)


def first(value, *data, **arguments):
    result = rm.explain(f"{value:.8f}", *data, **arguments)
    assert result.status == "explained", result
    return result.matches.iloc[0]


@pytest.mark.parametrize("value", [0.8, "0.80", "80%", " 80 % ", "0,80", ".8", "8.0E-1", "80.0"])
def test_a_value_is_read_as_it_is_printed(value):
    result = rm.explain(value, **SHIFTED, measure="r2")
    assert (result.status, list(result.matches.conventions)) == ("explained", [()])


def test_trailing_zeros_count():
    rounded = f"{auc(PIMA):.2f}"
    assert not rm.explain(rounded, PIMA, **GLM, measure="auc").matches.empty
    assert rm.explain(rounded + "0000", PIMA, **GLM, measure="auc").matches.empty


@pytest.mark.parametrize("value", ["", "high", "1e999", "inf", "1,234", "0.9.1", True, None, PIMA])
def test_a_bad_value_is_refused(value):
    with pytest.raises(rm.InputError, match=r"number|comma"):
        rm.explain(value, **SHIFTED)


def test_bad_arguments_are_refused():
    with pytest.raises(TypeError, match="mesure"):
        rm.explain(0.5, **SHIFTED, mesure="r2")
    with pytest.raises(rm.InputError, match='Did you mean "rmse"'):
        rm.explain(0.5, **SHIFTED, measure="rmsee")
    with pytest.raises(rm.InputError, match="auc is not a measure of a regression task"):
        rm.explain(0.5, **SHIFTED, measure="auc")
    with pytest.raises(rm.InputError, match="missing must be one of"):
        rm.explain(0.5, **SHIFTED, missing="omit")
    with pytest.raises(rm.InputError, match="in memory"):
        rm.explain(0.5, pl.LazyFrame(SHIFTED), truth="truth", predicted="predicted")


@pytest.mark.parametrize(("value", "measure"), [("0.9", "auc"), ("0.7", "pr_auc"), ("0.71", None)])
def test_too_few_digits(value, measure):
    result = rm.explain(value, PIMA, **GLM, fold="fold", measure=measure)
    assert result.status == "too_few_digits"
    assert "Give more digits" in str(result)


def test_a_miss_shows_what_is_nearest():
    result = rm.explain(f"{auc(PIMA) + 2e-6:.7f}", PIMA, **GLM)
    assert (result.status, len(result.matches)) == ("nothing_fits", 0)
    assert result.nearest.value[0] == pytest.approx(auc(PIMA))
    assert "nearest misses" in str(result)


@pytest.mark.parametrize("digits", [2, 3, 4])
def test_an_arbitrary_number_is_seldom_explained(digits):
    numbers = np.random.default_rng(digits).random(40)
    results = [rm.explain(f"{number:.{digits}f}", PIMA, **GLM) for number in numbers]
    assert sum(result.status == "explained" for result in results) <= 4


def test_conventions_that_change_nothing_are_not_listed():
    result = rm.explain("0.5000", **SHIFTED, fold=[1, 1, 2, 2], measure="rmse")
    assert list(result.matches.conventions) == [()]


def test_the_positive_class_may_be_left_out():
    rows = PIMA.assign(diabetes=PIMA.diabetes.map({"Yes": "case", "No": "control"}))
    result = rm.explain(f"{auc(PIMA):.7f}", rows, truth="diabetes", score="glm")
    assert result.matches.conventions[0] == ()
    assert 'for "case"' in result.notes[0]


@pytest.mark.parametrize(
    ("name", "measure"),
    [
        ("classif.bacc", "balanced_accuracy"),
        ("C (ROC)", "auc"),
        ("j_index", "youden"),
        ("neg_brier_score", "brier"),
        ("matthews_corrcoef", "mcc"),
        ("Pos Pred Value", "precision"),
        ("LR-", "lr_negative"),
        ("tnr", "specificity"),
    ],
)
def test_other_programs_names(name, measure):
    assert set(rm.explain("0.123456789", PIMA, **GLM, measure=name).nearest.measure) == {measure}


def test_other_measures_are_tried_before_the_rows_are_doubted():
    kappa = metrics.cohen_kappa_score(PIMA.diabetes == "Yes", PIMA.glm >= 0.5)
    result = rm.explain(f"{kappa:.7f}", PIMA, **GLM, measure="auc")
    assert (result.status, result.matches.measure[0]) == ("explained", "kappa")
    assert "as AUC, but another measure fits" in str(result)
    assert rm.explain(f"{kappa:.2f}", PIMA, **GLM, measure="auc").status != "explained"


@pytest.mark.parametrize("task", ["bearings"])
def test_a_task_without_conventions_has_its_measures_known(task):
    rows = {"truth": [359.0, 10, 20], "predicted": [1.0, 13, 20], "task": task}
    match = first(5 / 3, **rows)
    assert (match.measure, match.conventions) == ("mean_turn", ())
    assert eval(match.python, {"rm": rm} | rows) == pytest.approx(5 / 3)


def test_a_notebook_shows_labels_as_text():
    rows = PIMA.rename(columns={"glm": "<b>"})
    html = rm.explain(auc(PIMA), rows, **GLM | {"score": ["<b>", "knn"]})._repr_html_()
    assert "&lt;b&gt;" in html
    assert "<b>" not in html


def test_the_model_is_named():
    arguments = GLM | {"score": ["glm", "knn"]}
    assert first(auc(PIMA, "knn"), PIMA, **arguments).model == "knn"
    long = PIMA.melt(["id", "diabetes"], ["glm", "knn"])
    match = first(auc(PIMA, "knn"), long, **GLM | {"score": "value"}, model="variable", id="id")
    assert match.model == "knn"


def test_splits_groups_and_weights():
    train, test = (CARS[CARS.split == split] for split in ("train", "test"))
    value = metrics.r2_score(train.price, train.linear)
    match = first(value, CARS, truth="price", predicted="linear", split="split")
    assert match.conventions == ('it is taken over the "train" split',)
    assert match.ours == pytest.approx(metrics.r2_score(test.price, test.linear))
    match = first(auc(PIMA[PIMA.age_group == "35+"]), PIMA, **GLM, by="age_group")
    assert match.conventions == ('it is of group "35+"',)
    match = first(auc(PIMA), PIMA, **GLM, weights="id")
    assert match.conventions == ("the weights are ignored",)
    assert match.ours == pytest.approx(auc(PIMA, sample_weight=PIMA.id))


def test_a_model_keeps_the_rows_that_only_another_lacks():
    rows = PIMA.assign(glm=PIMA.glm.mask(PIMA.id <= 3), knn=PIMA.knn.mask(PIMA.id > 500))
    arguments = GLM | {"score": ["glm", "knn"]}
    match = first(auc(rows[3:]), rows, **arguments)
    assert match.conventions == (
        "it keeps 32 rows with gaps only in other columns",
        "3 incomplete rows are dropped silently",
    )
    assert match.ours == pytest.approx(auc(rows[3:500]))
    assert first(auc(rows[3:500]), rows, **arguments, missing="drop").conventions == ()


def test_the_command(capsys, tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text("obs,pred\n1,11\n2,12\n3,13\n4,14.0\n")
    command = ["explain", str(path), "--truth", "obs", "--predicted", "pred"]
    command += ["--task", "regression", "--measure", "r2", "--value"]
    assert main([*command, "1.000"]) == 0
    out = capsys.readouterr().out
    assert 'caret::postResample(predicted, truth)[["Rsquared"]]' in out
    assert "−79" in out
    assert [main([*command, value]) for value in ("-79", "-7.9e1", "-78", "many")] == [0, 0, 1, 2]


def test_the_false_positive_rate_is_told_as_that():
    score = [0.1, 0.2, 0.3, 0.35, 0.4, 0.6, 0.7, 0.45, 0.65, 0.8, 0.9]
    told = rm.explain("0.285714", truth=[0] * 7 + [1] * 4, score=score).matches.iloc[0]
    assert (told["measure"], told["conventions"]) == ("fpr", ())


def test_binned_scores_fewer_degrees_and_any_partial_area():
    random = np.random.default_rng(0)
    risk = random.beta(2, 4, 600) ** np.repeat([1, 0.8], 300)
    rows = {"truth": random.random(600) < risk, "score": risk}
    before, now = np.split(risk, 2)
    edges = [-np.inf, *np.quantile(before, np.arange(1, 10) / 10), np.inf]
    a, b = (np.histogram(each, edges)[0] / 300 for each in (before, now))
    split = {"split": np.repeat(["train", "test"], 300), "main_split": "test"}
    assert rm.verify({"psi": (a - b) @ np.log(a / b)}, **rows, **split, accept="deciles").ok
    tenths = pd.DataFrame(rows).groupby(pd.qcut(risk, 10), observed=True).sum()
    statistic = ((tenths.truth - tenths.score) ** 2 / tenths.score / (1 - tenths.score / 60)).sum()
    for name, value, words in (
        ("auc", metrics.roc_auc_score(rows["truth"], np.floor(10 * risk)), "equal steps from 0"),
        ("auc", metrics.roc_auc_score(rows["truth"], risk, max_fpr=0.35), "rate of 0.35"),
        ("hosmer_lemeshow_p_value", stats.chi2.sf(statistic, 8), "two fewer degrees"),
    ):
        assert words in str(rm.explain(value, **rows, measure=name).matches["conventions"][0])


def test_an_f1_of_1_is_that_of_the_sets_of_labels_and_of_no_p_value():
    assert "sets of labels" in first(1, PIMA, **GLM, measure="f1").conventions[0]
    assert rm.explain("1.0000000", PIMA, **GLM).status == "nothing_fits"


def test_a_declared_class_that_is_absent_counts_as_0():
    rows = {"truth": [*"aaaaabbbbbbccccccc"], "predicted": [*"aaaabbbbbcacccccab"]}
    value = metrics.f1_score(*rows.values(), labels=[*"abcd"], average="macro", zero_division=0)
    assert "absent counts as 0" in first(value, **rows, levels=[*"abcd"]).conventions[0]


def test_wekas_and_h2os_figures_are_known_by_their_names():
    iris, classes = (
        pd.read_csv(DEMO / "iris_probabilities.csv"),
        ["setosa", "versicolor", "virginica"],
    )
    errors = iris[classes].to_numpy() - pd.get_dummies(iris.Species)[classes].to_numpy()
    recall = metrics.recall_score(iris.Species, iris[classes].idxmax(axis=1), average="macro")
    figures = {"Root mean squared error": np.mean(errors**2) ** 0.5}
    figures["mean_per_class_error"] = 1 - recall
    rows = {"data": iris, "truth": "Species", "probabilities": classes}
    found = [first(value, **rows, measure=name).measure for name, value in figures.items()]
    assert found == ["brier", "balanced_accuracy"]
    assert rm.verify(figures, **rows).ok


def test_the_expected_calibration_error_is_that_of_ten_equal_bins():
    observed, predicted = calibration_curve(PIMA.diabetes == "Yes", PIMA.glm, n_bins=10)
    value = np.average(np.abs(observed - predicted), weights=np.histogram(PIMA.glm, 10, (0, 1))[0])
    assert first(value, PIMA, **GLM).measure == "ece"
