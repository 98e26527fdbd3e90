"""Numbers that R and scikit-learn print for small inputs, each beside the conventional one."""

from math import nan

import numpy as np
import pytest

import rbridge_metrics as rm
from tests.support.private import _r, lowess
from tests.support.samples import DEMO


def values(truth, predicted):
    return {"truth": truth, "predicted": predicted, "task": "regression"}


def classes(truth, predicted, **more):
    return {"truth": list(truth), "predicted": list(predicted), **more}


def scores(truth, score, **more):
    return {"truth": truth, "score": score, **more}


B = classes("00011111", "00111001")
M = classes("aaabbc", "aabbaa")
NO_CALL = classes("abb", "aaa", positive="b")
T = scores(np.repeat([1, 0] * 3, [4, 1, 4, 4, 3, 7]), np.repeat([0.9, 0.6, 0.3], [5, 8, 10]))
FALLING = [0.9, 0.8, 0.2, 0.1]
BACKWARDS = scores([0, 0, 0, 1, 1, 1], [0.9, 0.8, 0.3, 0.4, 0.2, 0.1])
CASE_CONTROL = scores(["case", "case", "control", "control"], FALLING, positive="case")
FOLDS = scores([0, 0, 1, 1] * 2, [0.1, 0.2, 0.3, 0.4, 0.6, 0.7, 0.8, 0.9], fold=[1] * 4 + [2] * 4)
DISEASE = {"data": [[99900, 78], [9, 13]], "levels": [0, 1], "truth_in": "rows"}
ORIGIN = values([2, 3, 5, 4, 6], np.arange(1, 6) * 69 / 55)  # fitted by lm(y ~ x - 1)
FIFTEEN_OF_20 = classes("ab" * 10, "ba" * 2 + "bb" + "ab" * 7, positive="b")
F1_IS_NOT_YOUDEN = scores([1, 1, 0, 0, 0, 1, 1, 0], np.arange(9, 1, -1) / 10, threshold=0.75)

# The value, the rows, the measure, words of the convention, and our figure.
DIFFERENCES = [
    ("1.0000", values([1, 2, 3, 4], [11, 12, 13, 14]), "r2", "squared correlation", -79),
    ("1", values([1, 2, 3, 4], [4, 3, 2, 1]), "Rsquared", "squared correlation", -3),
    ("-79", values([1, 2, 3, 4], [11, 12, 13, 14]), "r2_correlation", "SSE/SST", 1),
    ("NA", values([1, 2, 3, 4], [2.5] * 4), "r2", "squared correlation", 0),
    ("0.5773503", values([1, 2, 3, 4], [1, nan, 3, 5]), "rmse", "dropped silently", 3**-0.5),
    ("NA", values([1, nan, 3, 4], [1, 2, 3, 5]), "mae", "left in", 1 / 3),
    ("0.9642857", values([1, nan, 3, 4], [1, 2, 3, 5]), "r2", "squared correlation", 11 / 14),
    ("0.6667", B, "sensitivity", 'other class, "0"', 0.6),
    ("0.1667", B | {"prevalence": 0.1}, "precision", "stated prevalence", 0.75),
    ("1.000", classes("abb", "abc"), "accuracy", "never observed", 2 / 3),
    ("NA", NO_CALL, "f1", "without a true positive", 0),
    ("100%", NO_CALL, "precision", "0/0 counts as 100%", nan),
    ("0.5417", M, "balanced_accuracy", "(sensitivity + specificity) / 2", 0.3888889),
    ("NA", M, "f1", "without a true positive", 0.3571429),
    ("0.5357", M, "f1", "yardstick", 0.3571429),
    ("0.3333", M, "precision", "undefined class as 0", nan),
    ("0.5909091", DISEASE, "precision", "exchanged", 0.1428571),
    ("0.1428571", DISEASE, "recall", "exchanged", 0.5909091),
    ("0.9999099", DISEASE, "specificity", "NPV is called specificity", 0.9992198),
    ("-2.9545", DISEASE, "kappa", "no-information rate", 0.2298156),
    ("0.000", CASE_CONTROL, "auc", '"control", is positive (the last level', 1),
    ("0.000", scores(["Yes", "Yes", "no", "no"], FALLING), "auc", '"no", is positive', 1),
    ("0.7020412", T, "pr_auc", "ROCR", 0.6834913),
    ("0.6451201", T, "pr_auc", "average precision", 0.6834913),
    ("0.7337489", T, "pr_auc", "straight lines", 0.6834913),
    ("0.4064761", T, "pr_auc", "MLmetrics", 0.6834913),
    ("0.6834913", T, "average_precision", "Davis and Goadrich", 0.6451201),
    ("0.0000", T, "precision", "prbe", 8 / 13),
    ("0.625", scores([0, 1, 0, 1], FALLING), "average_precision", "ROCR", 0.5),
    ("0.500", scores([1, 1, 0, 0], FALLING), "pr_auc", "MLmetrics", 1),
    ("1.000", scores([0, 1, 1, 0, 0], [np.inf, *FALLING]), "auc", "dropped silently", 1),
    ("0.8889", BACKWARDS, "auc", "pROC", 1 / 9),
    ("0.8889", BACKWARDS, "auc", "direction is flipped", 1 / 9),
    ("0.6553", T, "auc", "in place of scores", 0.7007576),
    ("0.9618182", ORIGIN, "r2", "about zero", 0.6563636),
    ("0.5090", FIFTEEN_OF_20, "accuracy", "lower end of the 95% exact", 0.75),
    ("0.5313", FIFTEEN_OF_20, "accuracy", "lower end of the 95% Wilson", 0.75),
    ("0.5602", FIFTEEN_OF_20, "accuracy", "lower end of the 95% Wald", 0.75),
    ("0.7272727", F1_IS_NOT_YOUDEN, "f1", "highest F1", 2 / 3),
    ("1.000", FOLDS, "auc", "mean of 2 folds", 0.75),
]


@pytest.mark.parametrize(("value", "rows", "measure", "words", "ours"), DIFFERENCES)
def test_the_convention_is_named_beside_our_figure(value, rows, measure, words, ours):
    result = rm.explain(value, **rows, measure=measure)
    found = [row for row in result.matches.itertuples() if words in "; ".join(row.conventions)]
    assert result.status == "explained", result
    assert found, result
    assert len(found[0].conventions) == len(result.matches.conventions[0])
    assert found[0].ours == pytest.approx(ours, abs=1e-7, nan_ok=True)


@pytest.mark.parametrize(
    ("value", "rows", "measure"),
    [
        ("0.99913", DISEASE, "accuracy"),
        ("0.99978", DISEASE, "no_information_rate"),
        ("0.3571", M, "f1"),
        ("0.7007576", T, "auc"),
        ("1.118034", values([1, 2, 3, 4], [2.5] * 4), "rmse"),
    ],
)
def test_our_own_figure_needs_no_convention(value, rows, measure):
    first = rm.explain(value, **rows).matches.iloc[0]
    assert (first.measure, first.conventions) == (measure, ())


def test_mcnemars_p_value_is_told_from_the_one_above_it():
    result = rm.explain("3.09e-13", **DISEASE, measure="accuracy_p_value")
    assert "McNemar" in result.matches.conventions[0][0]


def test_what_val_prob_prints():
    given = {"data": DEMO / "pima.csv", "truth": "diabetes", "score": "glm"}
    best = rm.explain("-0.040067", **given).matches.iloc[0]
    assert best.measure == "calibration_intercept"
    assert "val.prob" in best.conventions[0]
    for name, value in {"ici": "0.018469", "e90": "0.040753", "emax": "0.049658"}.items():
        assert rm.explain(value, **given).matches["measure"][0] == f"{name}_lowess"


@pytest.mark.parametrize("n", [3, 7, 60, 900])
@pytest.mark.parametrize("decimals", [1, 2, 12])
def test_the_smoother_is_rs(n, decimals):
    random = np.random.default_rng(n)
    x = np.sort(random.beta(0.3, 2, n).round(decimals))
    y = (random.random(n) < x + 0.2) * 1.0
    theirs = _r.run("lowess(x, y, iter = 0)$y", {"x": x, "y": y})
    assert lowess(x, y) == pytest.approx(theirs, abs=1e-10)


def test_weighted_kappa_of_irrs_vision():
    rows = _r.run("data(vision, package = 'irr', envir = environment()); as.list(vision)")
    result = rm.explain("0.7023343", rows, truth="r.eye", predicted="l.eye", measure="kap")
    assert "squared distance" in result.matches.conventions[0][0]
    assert any("Pass levels if that is not their order" in note for note in result.notes)


def test_adjusted_r2():
    rows = _r.run("list(y = mtcars$mpg, fit = fitted(lm(mpg ~ wt + hp, mtcars)))")
    printed = _r.run("summary(lm(mpg ~ wt + hp, mtcars))$adj.r.squared")[0]
    result = rm.explain(f"{printed:.4f}", rows, truth="y", predicted="fit", measure="r2")
    assert result.matches.conventions[0] == ("it is the adjusted R² of a model with 2 predictors",)


def test_recycling_is_refused():
    with pytest.raises(rm.InputError, match="truth has 4 values but predicted has 2"):
        rm.explain("1.414214", **values([1, 2, 3, 4], [1, 2]))


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ("0.0806", "not rescaled"),
        ("0.6683", "rescaled as in scikit-learn"),
        ("0.6301", "lower end"),
    ],
)
def test_areas_and_intervals_of_asah(value, words):
    rows = _r.run("as.list(pROC::aSAH[c('outcome', 's100b')])")
    result = rm.explain(value, rows, truth="outcome", score="s100b", measure="auc")
    assert words in result.matches.conventions[0][0]
    assert result.matches.ours[0] == pytest.approx(0.7314, abs=5e-5)


@pytest.mark.parametrize(
    ("fit", "figure", "conventions"),
    [
        ("caret::train(mpg ~ wt + hp, mtcars, 'lm', trControl = control())", "Rsquared", 2),
        (
            "caret::train(outcome ~ s100b + age, pROC::aSAH, 'glm', metric = 'AUC', "
            "trControl = control(classProbs = TRUE, summaryFunction = caret::prSummary))",
            "AUC",
            2,
        ),
    ],
)
def test_what_train_prints(tmp_path, fit, figure, conventions):
    path = tmp_path / "model.rds"
    code = f"""
        set.seed(1)
        control <- function(...) caret::trainControl("cv", 10, savePredictions = "final", ...)
        fit <- {fit}
        saveRDS(fit, path)
        fit$results[[figure]]"""
    printed = _r.run(code, {"path": str(path), "figure": figure})[0]
    first = rm.explain(f"{printed:.7f}", path).matches.iloc[0]
    assert len(first.conventions) == conventions
    assert "mean of 10 folds" in first.conventions[-1]
