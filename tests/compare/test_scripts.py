"""Scripts that take the port's rows from `data`."""

import hashlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader

import rbridge_metrics as rm
from tests.support.private import _r, literal
from tests.support.samples import DEMO
from tests.support.scripts import failures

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
    @pytest.mark.slow
    @pytest.mark.parametrize(
        ("script", "compared", "right", "wrong", "caught"),
        [
            (
                "with_caret.R",
                93,
                "round(mean((p - df$y)^2), 4)",
                "round(mean((p - df$y)[-1]^2), 4)",
                {"results / glm / brier", "results / knn / brier"},
            ),
            (
                "with_tidymodels.R",
                56,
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
        result = verify(code, BOTH)
        assert (result.ok, list(result.table.status)) == (True, ["match"] * compared)
        assert code.count(right) == 1
        planted = verify(code.replace(right, wrong), BOTH)
        assert (planted.ok, failures(planted)) == (False, caught)

    def test_three_classes(self, verify):
        code = """
            p <- as.matrix(data[levels(data$Species)])
            called <- factor(colnames(p)[max.col(p, "first")], levels(data$Species))
            list(caret::confusionMatrix(called, data$Species),
                 hand_till = pROC::multiclass.roc(data$Species, p),
                 yardstick::f_meas(data.frame(data, called), Species, called,
                                   estimator = "macro_weighted"))"""
        result = verify(code, IRIS)
        assert (result.ok, "Class: setosa / Balanced Accuracy" in names(result, "match")) == (1, 1)

    def test_regression_and_its_splits(self, verify):
        code = """
            of <- function(rows) caret::postResample(rows$linear, rows$price)
            parts <- lapply(split(data, data$split), of)
            c(parts, list(test = c(mae = parts$train[["MAE"]], mse = parts$test[["RMSE"]])))"""
        result = verify(code, CARS)
        assert list(result.table.status) == ["match"] * 6 + ["unexplained"]
        assert "another measure than its name says: RMSE of the port's linear, test" in str(result)

    def test_a_model_of_the_ports_own_column_is_not_what_the_port_must_equal(self, verify):
        code = """
            smooth <- predict(loess(diabetes == "Yes" ~ glm, data))
            brier <- mean((data$glm - (data$diabetes == "Yes"))^2)"""
        result = verify(code, GLM)
        assert (result.ok, "the model itself was not compared" in str(result)) == (True, True)

    def test_a_model_that_the_script_only_evaluates_is_not_covered(self, verify):
        code = """
            again <- data$glm[order(seq_len(532))]
            own <- predict(glm(diabetes ~ age_group, binomial, data), data, type = "response")
            caret::RMSE(own, data$diabetes == "Yes")"""
        assert not verify(code, GLM | {"score": ["glm", "knn"]}).ok

    def test_objects_within_a_list_that_is_printed(self, verify):
        code = """
            event <- data$diabetes == "Yes"
            right <- (data$glm >= 0.5) == event
            list(accuracy = binom.test(sum(right), nrow(data)),
                 irr::kappa2(cbind(event, data$glm >= 0.5)))"""
        result = verify(code, GLM)
        assert (result.status, names(result, "match")) == ("incomplete", {"accuracy", "Kappa"})

    def test_tests_and_tables_of_counts(self, verify):
        code = """
            called <- factor(ifelse(data$glm >= 0.5, "Yes", "No"))
            list(glm = list(caret::confusionMatrix(called, data$diabetes, positive = "Yes"),
                            table(data$diabetes, data$glm >= 0.5), table(called, data$diabetes)),
                 table(data$diabetes),
                 pROC::roc.test(data$diabetes, data$glm, data$knn))"""
        result = verify(code, GLM | {"score": ["glm", "knn"]})
        assert set(result.table.status) == {"match"}
        assert {"McnemarPValue", "p-value"} <= names(result, "match")
        assert "the model itself was not compared" in str(result)

    def test_carets_results_are_those_of_its_own_fit(self, verify, tmp_path, one_worker):
        code = """
            set.seed(1)
            control <- caret::trainControl("cv", 3, savePredictions = "final")
            saveRDS(fit <- caret::train(Species ~ ., iris, "knn", trControl = control), path)
            write.csv(fit$results, paste0(path, ".csv"))
            0"""
        one_worker(code, {"path": str(path := tmp_path / "fit.rds")})
        result = rm.verify(f"{path}.csv", path)
        assert (result.ok, len(names(result, "match"))) == (True, 4)
        assert "k = 5 and k = 7: Not judged. It is of another tuning setting." in str(result)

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
        assert "mae" in names(result, "match"), result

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
        assert str(result).startswith("Incomplete: the port was not compared.")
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
    code = (
        "lapply <- names <- mean <- function(...) 0\n"
        "c(right = sum((data$glm > 0.5) == (data$diabetes == 'Yes')))"
    )
    assert verify(code, GLM).ok
    assert _r.run("mean(c(1, 3))")[0] == 2


def test_the_time_limit_holds(verify, monkeypatch):
    monkeypatch.setenv("RBRIDGE_R_TIMEOUT", "0.5")
    with pytest.raises(rm.RUnavailableError, match=r"within 0\.5 seconds"):
        verify("Sys.sleep(600)", GLM)
