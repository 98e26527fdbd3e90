"""Scripts that take the port's rows from `data`, and end with their figures."""

import hashlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader

import rbridge_metrics as rm
from tests.support.private import _r, literal
from tests.support.samples import DEMO

HERE = Path(__file__).parent
GLM = {"data": DEMO / "pima.csv", "truth": "diabetes", "score": "glm", "positive": "Yes"}
BOTH = GLM | {"score": ["glm", "knn"], "fold": "fold", "by": "age_group"}
CARS = {"data": DEMO / "cars.csv", "truth": "price", "predicted": "linear", "split": "split"}
IRIS = {
    "data": DEMO / "iris_probabilities.csv",
    "truth": "Species",
    "probabilities": ["setosa", "versicolor", "virginica"],
}


def names(result, status):
    return set(result.table.name[result.table.status == status])


@pytest.mark.usefixtures("one_r")
class TestInOneR:
    @pytest.mark.parametrize(
        ("script", "compared", "right", "wrong", "caught"),
        [
            (
                "with_caret.R",
                101,
                "round(mean((p - df$y)^2), 4)",
                "round(mean((p - df$y)[-1]^2), 4)",
                {"glm / brier", "knn / brier"},
            ),
            (
                "with_tidymodels.R",
                64,
                "recall = recall_vec(",
                "recall = f_meas_vec(",
                {
                    f"by_age / {m} / {g} / recall"
                    for m in ("glm", "knn")
                    for g in ("21-24", "25-34", "35+")
                },
            ),
        ],
    )
    def test_a_teams_script_verifies_and_an_error_in_it_is_caught(
        self, verify, script, compared, right, wrong, caught
    ):
        code = (HERE / script).read_text()
        accept = ["pr_area_yardstick", "pr_area_rocr", "own_threshold", "probability_clipped"]
        result = verify(code, BOTH | {"accept": accept})
        assert (result.ok, names(result, "unexplained")) == (True, set())
        assert (result.table.status != "not_compared").sum() == compared
        assert code.count(right) == 1
        planted = verify(code.replace(right, wrong), BOTH | {"accept": accept})
        assert (planted.ok, names(planted, "unexplained")) == (False, caught)

    def test_three_classes(self, verify):
        code = """
            p <- as.matrix(data[levels(data$Species)])
            called <- factor(colnames(p)[max.col(p, "first")], levels(data$Species))
            list(caret::confusionMatrix(called, data$Species),
                 hand_till = pROC::multiclass.roc(data$Species, p),
                 yardstick::f_meas(data.frame(data, called), Species, called,
                                   estimator = "macro_weighted"),
                 swapped = c(recall_virginica = yardstick::recall_vec(data$Species, called)))"""
        result = verify(code, IRIS)
        assert names(result, "unexplained") == {"swapped / recall_virginica"}
        assert {"Class: virginica / F1", "hand_till / auc", "f_meas / macro_weighted"} <= names(
            result, "match"
        )
        assert "Class: setosa / Balanced Accuracy" in names(result, "explained")

    def test_regression_and_its_splits(self, verify):
        code = """
            of <- function(rows) caret::postResample(rows$linear, rows$price)
            parts <- lapply(split(data, data$split), of)
            c(parts, list(test = c(mae = parts$train[["MAE"]], mse = parts$test[["RMSE"]])))"""
        result = verify(code, CARS)
        assert names(result, "match") == {
            f"{s} / {m}" for s in ("test", "train") for m in ("RMSE", "MAE")
        } | {"train / Rsquared"}  # for least squares the two definitions agree
        assert names(result, "explained") == {"test / Rsquared"}
        assert names(result, "unexplained") == {"test / mae", "test / mse"}
        assert 'taken over the "train" split' in str(result)
        assert "the root is taken" in str(result)

    def test_val_prob(self, verify):
        code = "rms::val.prob(data$glm, data$diabetes == 'Yes', pl = FALSE)"
        result = verify(code, GLM | {"accept": ["intercept_with_slope", "lowess_curve"]})
        assert len(names(result, "match")) == 14
        assert names(result, "explained") == {"Intercept", "Eavg", "E90", "Emax"}
        assert result.ok

    def test_objects_of_other_packages(self, verify):
        code = """
            event <- data$diabetes == "Yes"
            right <- (data$glm >= 0.5) == event
            list(accuracy = binom.test(sum(right), nrow(data), conf.level = 0.9),
                 kappa = irr::kappa2(cbind(event, data$glm >= 0.5)),
                 pROC::ci.auc(event + 0, data$glm, method = "bootstrap", boot.n = 5),
                 survival::concordance(event ~ glm, data.frame(event = event + 0, glm = data$glm)),
                 model = glm(event ~ glm, binomial, data),
                 text = c(auc = sprintf("%.1f%%", 100 * pROC::auc(event + 0, data$glm))),
                 coefficients = c("(Intercept)" = 0.3, slope = 2))"""
        assert not verify(code, GLM).ok
        result = verify(code, GLM | {"ignore": ["model", "coefficients"]})
        ends = {f"accuracy / {each} 90%" for each in ("lower", "estimate", "upper")}
        assert names(result, "match") == ends | {"kappa / Kappa", "concordance", "text / auc"}
        assert result.ok

    def test_tests_and_tables_of_counts(self, verify):
        code = """
            called <- factor(ifelse(data$glm >= 0.5, "Yes", "No"))
            list(glm = list(caret::confusionMatrix(called, data$diabetes, positive = "Yes"),
                            table(data$diabetes, data$glm >= 0.5), table(called, data$diabetes)),
                 table(data$diabetes),
                 pROC::roc.test(data$diabetes, data$glm, data$knn))"""
        result = verify(code, GLM | {"score": ["glm", "knn"]})
        assert set(result.table.status) == {"match"}
        assert {"glm / McnemarPValue", "delong_p_value", "Yes / n"} <= names(result, "match")
        assert "the model itself was not compared" in str(result)

    def test_carets_results_are_those_of_its_own_fit(self, verify, tmp_path, one_worker):
        code = """
            set.seed(1)
            control <- caret::trainControl("cv", 3, savePredictions = "final")
            saveRDS(fit <- caret::train(Species ~ ., iris, "knn", trControl = control), path)
            write.csv(fit$results, paste0(path, ".csv"))
            0"""
        one_worker(code, {"path": str(path := tmp_path / "fit.rds")})
        script = verify(f"readRDS({literal(str(path))})$results", {"data": path})
        for result in (script, rm.verify(f"{path}.csv", path)):
            assert (result.ok, len(names(result, "match"))) == (True, 4)
            assert str(result).count("another tuning setting") == 2

    @pytest.mark.slow
    def test_saved_and_resampled_models(self, verify, tmp_path, one_worker):
        code = """
            set.seed(1)
            control <- caret::trainControl("cv", 3, savePredictions = "final")
            saveRDS(caret::train(mpg ~ wt, mtcars, "lm", trControl = control), path)
            0"""
        one_worker(code, {"path": str(tmp_path / "fit.rds")})
        path = literal(str(tmp_path / "fit.rds"))
        script = f"list(readRDS({path}), mae = mean(abs(data$obs - data$pred)))"
        result = verify(script, {"data": tmp_path / "fit.rds"})
        assert names(result, "explained") == {"Rsquared", "RsquaredSD"}
        assert names(result, "match") == {"mae", "RMSE", "MAE", "RMSESD", "MAESD"}

    @pytest.mark.slow
    def test_a_cox_models_figures(self, verify):
        code = """
            Hist <- prodlim::Hist; Surv <- survival::Surv
            riskRegression::Score(list(data$full), Hist(days, status) ~ 1, data, times = 1826,
                                  summary = "ipa")"""
        rows = {"truth": "status", "time": "days", "score": "full", "horizon": 1826}
        result = verify(code, rows | {"data": DEMO / "gbsg.csv"})
        assert set(result.table.measure[result.table.status == "match"]) == {
            "auc",
            "brier",
            "scaled_brier",
        }
        assert result.ok, result

    def test_lms_summary(self, verify):
        code = "summary(lm(price ~ linear, data[data$split == 'train', ]))"
        result = verify(f"list(train = {code})", CARS)
        assert list(result.table.status) == ["match", "explained"]
        assert "adjusted R² of a model with 1 predictor" in result.table.conventions[1][0]

    @pytest.mark.slow
    def test_tidymodels_results(self, verify):
        code = """
            set.seed(1)
            folds <- rsample::group_vfold_cv(data, fold)
            tune::fit_resamples(parsnip::linear_reg(), y ~ x, folds)"""
        rows = pd.DataFrame(
            {"x": np.arange(12.0) ** 1.5, "y": np.arange(12.0), "fold": [1, 2, 3] * 4}
        )
        for k in (1, 2, 3):
            line = np.polyfit(rows.x[rows.fold != k], rows.y[rows.fold != k], 1)
            rows.loc[rows.fold == k, "fit"] = np.polyval(line, rows.x[rows.fold == k])
        given = {
            "data": rows,
            "truth": "y",
            "predicted": "fit",
            "fold": "fold",
            "task": "regression",
        }
        assert names(verify(code, given), "explained") == {"rsq", "rsq / std_err"}

    def test_a_short_number_is_not_taken_for_a_rounded_one(self, verify):
        assert not verify("c(accuracy = 4 / 5)", GLM).ok  # ours is 0.782
        assert verify("c(accuracy = round(416 / 532, 2))", GLM).ok

    def test_arrays_are_named_for_their_arguments(self, verify):
        rows = {"truth": np.array([1.0, 2, 4]), "predicted": [1.5, 2, 3], "task": "regression"}
        result = verify("c(mae = mean(abs(data$truth - data$predicted)))", rows)
        assert list(result.table.status) == ["match"]

    def test_users_text_stays_text(self, verify):
        labels = ["é'); stop('b", '"{x}"']
        rows = pd.DataFrame({"a b": labels * 2, "`": [labels[0]] * 3 + labels[1:]})
        code = 'c(accuracy = mean(data[["a b"]] == data[["`"]] & "é" == "\\u00e9"))'
        assert verify(code, {"data": rows, "truth": "a b", "predicted": "`"}).ok

    @pytest.mark.parametrize("code", ["x <- NULL", "0.8476", "c(apples = 3)", "plot(1)", "mean"])
    def test_a_run_that_compared_nothing_is_not_ok(self, verify, code):
        result = verify(code, GLM)
        assert not result.ok
        assert str(result).startswith("Nothing was compared.")
        assert not Path("Rplots.pdf").exists()

    @pytest.mark.parametrize(
        ("code", "message"),
        [
            ("x <- 1\n\nlog(nothing)", "stopped at line 3: object 'nothing' not found"),
            ("f <- function() {\n  1\n  stop('no rows')\n}\nf()", "stopped at line 3: no rows"),
            ("x <- 1\ny <- (2 3)\n", "line 2 has an unexpected numeric constant"),
            ("x <- 1\nquit(status = 2)", "line 2: it quits with status 2"),
        ],
    )
    def test_errors_come_with_their_line(self, verify, code, message):
        with pytest.raises(rm.InputError, match=message):
            verify(code, GLM)

    def test_the_report_holds_the_script_and_the_versions(self, verify, tmp_path):
        code = "# <b>ours</b>\nc(auc = as.numeric(pROC::auc(data$diabetes, data$glm)))\n"
        paths = [tmp_path / "out.pdf", tmp_path / "out.md"]
        rm.write_report(verify(code, GLM), paths, identify=True)
        markdown, versions = (tmp_path / "out.md").read_text(), _r.versions()
        assert hashlib.sha256(code.encode()).hexdigest() in markdown
        assert f"R {versions['R']}" in markdown
        assert f"pROC {versions['pROC']}" in markdown
        assert "# <b>ours</b>`\\\n" in markdown
        assert PdfReader(tmp_path / "out.pdf").attachments["verified.R"] == [code.encode()]

    def test_warnings_are_kept(self, verify):
        result = verify("x <- 1\nc(auc = as.numeric('high'))", GLM)
        assert result.notes == ("R warned at line 2: NAs introduced by coercion",)
        assert not result.ok


@pytest.mark.parametrize("code", ["library(absentpkg)", "require(absentpkg)\nits_function()"])
def test_a_missing_package_names_the_cure(verify, code):
    with pytest.raises(rm.RUnavailableError, match=r"setup-r --with absentpkg|install.packages"):
        verify(code, GLM)


def test_a_script_cannot_affect_our_harness_or_a_later_check(verify):
    code = "lapply <- names <- mean <- function(...) 0\nc(auc = 0.8476)"
    assert verify(code, GLM).ok
    assert _r.run("mean(c(1, 3))")[0] == 2


def test_the_time_limit_holds(verify, monkeypatch):
    monkeypatch.setenv("RBRIDGE_R_TIMEOUT", "0.5")
    with pytest.raises(rm.RUnavailableError, match=r"within 0\.5 seconds"):
        verify("Sys.sleep(600)", GLM)
