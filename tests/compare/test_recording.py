"""An unchanged script: what is recorded of it, and that the recording leaves it alone."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rbridge_metrics as rm
from tests.support.private import DEFINITIONS, _r, locate, verifying
from tests.support.scripts import GLM, codes, failures

HERE = Path(__file__).parent


def lines_of(result, call):
    return sorted(set(result.table.line[result.table.call == call]))


@pytest.mark.slow
def test_every_recorded_function_is_recomputed_and_a_wrong_result_would_show(monkeypatch):
    run, recordings = verifying.run_script, []
    monkeypatch.setattr(
        verifying, "run_script", lambda *a: recordings.append(run(*a)) or recordings[0]
    )
    result = rm.verify(HERE / "every_function.R")
    left = result.table[result.table.status != "match"]
    # The standard errors of a weighted concordance, and of Score for a second cause.
    assert set(left.reason) == {"Python has no definition of it."}, result
    assert set(left.name.str.rpartition(" / ")[2]) == {"se", "lower", "upper"}
    calls = recordings[0].of_kind("call")
    assert set(DEFINITIONS) - {each.one("called") for each in calls} == {"tune::collect_metrics"}

    for record in calls:
        figures = record.taken.get("figures") or {}
        for name, values in figures.items():
            figures[name] = np.where(np.isfinite(values), values, 7) * 1.00001 + 1.7e-6
    monkeypatch.setattr(verifying, "run_script", lambda *_: recordings[0])
    table = rm.verify(HERE / "every_function.R").table
    assert "match" not in set(table.status[table.call.isin(DEFINITIONS)])


def test_recording_changes_neither_results_nor_random_numbers_nor_saved_models(tmp_path):
    (script := tmp_path / "ours.R").write_text("""
        library(caret)
        set.seed(1)
        pick <- function() factor(sample(c("a", "b"), 40, TRUE))
        control <- function() trainControl(
          index = createFolds(MASS::Pima.tr$type, 3, returnTrain = TRUE), classProbs = TRUE,
          summaryFunction = twoClassSummary
        )
        fit <- train(type ~ glu, MASS::Pima.tr, "knn", metric = "ROC", trControl = control())
        found <- list(
          confusionMatrix(pick(), pick()), postResample(runif(9), runif(9)), R2(runif(9), runif(9)),
          sensitivity(pick(), pick()), precision(pick(), pick()),
          pROC::roc(pick(), runif(40))[c("auc", "call")], yardstick::kap_vec(pick(), pick()),
          predict(fit, MASS::Pima.te[sample(300, 9), ]), fit[c("results", "pred", "control")],
          withVisible(print(1)), 2:4 > runif(1), runif(1)
        )
        print(ggplot(iris, aes(Species, Sepal.Width)) + geom_jitter())
        writeLines(c(deparse(found, control = "digits17"), runif(1)), "found.txt")
    """)
    command, environment = _r.rscript()
    subprocess.run(
        [*command, script], cwd=tmp_path, env=environment, check=True, capture_output=True
    )
    plain = (tmp_path / "found.txt").read_text()
    (tmp_path / "found.txt").unlink()
    assert failures(rm.verify(script)) == {"found / [12]"}  # a random number among the figures
    assert (tmp_path / "found.txt").read_text() == plain


def test_it_runs_in_its_folder_with_its_profile_and_library(tmp_path, verify):
    (tmp_path / "library").mkdir()
    (tmp_path / ".Rprofile").write_text('cat("Welcome\\n"); .libPaths("library"); cutoff <- 0.3\n')
    (tmp_path / ".Renviron").write_text("TEAM=risk\n")
    result = verify(f"""
        stopifnot(basename(.libPaths()[1]) == "library", Sys.getenv("TEAM") == "risk")
        {GLM}
        accuracy <- mean((p > cutoff) == y)
        sink("out.txt"); closeAllConnections(); plot(1)
        quit()
    """)
    assert result.ok, result
    assert not (tmp_path / "Rplots.pdf").exists()


def test_a_profile_that_fails_is_named(tmp_path, verify):
    (tmp_path / ".Rprofile").write_text('stop("renv is not installed")\n')
    with pytest.raises(rm.RUnavailableError, match=r"renv is not installed.*\.Rprofile"):
        verify("1")


def test_the_folder_and_the_rscript_can_be_chosen(tmp_path, verify, monkeypatch):
    (elsewhere := tmp_path / "a folder").mkdir()
    (wrapper := tmp_path / "team-Rscript").write_text(
        f'#!/bin/sh\nTEAM=risk exec "{locate.selected().rscript}" "$@"\n'
    )
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", _r.rscript()[1].get("PATH", os.defpath))
    code = f'{GLM}\nwriteLines(Sys.getenv("TEAM"), "ran.txt")\nbrier <- mean((p - y)^2)'
    assert verify(code, {"folder": elsewhere, "rscript": wrapper}).ok
    assert (elsewhere / "ran.txt").read_text() == "risk\n"
    with pytest.raises(rm.RUnavailableError, match=r"rscript is .* not an R home or an Rscript"):
        verify(code, {"rscript": tmp_path / "absent"})
    with pytest.raises(rm.InputError, match="no folder"):
        verify(code, {"folder": wrapper})


@pytest.mark.usefixtures("one_r")
class TestInOneR:
    def test_each_call_has_its_line_however_it_is_reached(self, verify, tmp_path):
        (tmp_path / "helpers.R").write_text("area <- function() pROC::auc(y, p)\n")
        result = verify(f"""{GLM}
            source("helpers.R")
            f <- function(shift) {{
              x <- 1
              caret::RMSE(p + shift, y)
            }}
            for (k in 1:2) {{
              print(f(k))
            }}
            found <- list(
              area(),
              caret::MAE(p, y)
            )
            found; rm(list = ls())
        """)
        assert result.ok
        assert lines_of(result, "caret::RMSE") == [5]
        assert lines_of(result, "pROC::auc") == [10]
        assert lines_of(result, "caret::MAE") == [12]

    @pytest.mark.parametrize(
        ("code", "found"),
        [
            ("caret::confusionMatrix(called, test$type, 'Yes')", set()),
            ("caret::confusionMatrix(test$type, called, 'Yes')", {"arguments_swapped"}),
            ("caret::confusionMatrix(table(test$type, called), 'Yes')", {"arguments_swapped"}),
            ("caret::RMSE(y, p)", set()),
            ("pROC::auc(sort(y), p, direction = '<')", {"outcomes_misaligned"}),
            ("yardstick::rsq_trad_vec(p, as.numeric(y))", {"arguments_swapped"}),
            ("caret::confusionMatrix(called, test$type)", {"first_level_event"}),
            ("yardstick::accuracy_vec(test$type, called)", set()),
            ("yardstick::roc_auc_vec(test$type, 1 - p)", set()),
            ("yardstick::roc_auc_vec(test$type, p)", {"first_level_event"}),
            ("pROC::auc(y, p)", {"direction_chosen"}),
            ("pROC::auc(y, p, direction = '<')", set()),
            ("pROC::auc(fit$y, fitted(fit), direction = '<')", {"training_rows"}),
            ("brier <- mean((fit$fitted.values - fit$y)^2)", {"training_rows"}),
            (
                "r <- predict(fit, MASS::Pima.tr, type = 'response'); brier <- mean((r - fit$y)^2)",
                {"training_rows"},
            ),
            ("i <- sample(332); caret::RMSE(p[i], y[i])", {"no_seed"}),
            ("i <- sample(332); set.seed(1); caret::RMSE(p[i], y[i])", {"no_seed"}),
            ("set.seed(1); i <- sample(332); caret::RMSE(p[i], y[i])", set()),
            ("plot(jitter(p)); caret::RMSE(p, y)", set()),
        ],
    )
    def test_where_a_script_misleads_stands_beside_the_verdict(self, verify, code, found):
        result = verify(f"{GLM}; called <- factor(ifelse(p > 0.5, 'Yes', 'No'))\n{code}")
        assert (result.ok, codes(result)) == (True, found), result
        assert all(each.message.startswith("Line 2: ") for each in result.findings)

    def test_an_error_gives_its_line_and_what_was_recorded_before_it(self, verify):
        said = r"stopped at line 4: no rows.*fit \(line 1\)"
        with pytest.raises(rm.InputError, match=said):
            verify(
                f"{GLM}\ncaret::postResample(p, +y)\nf <- function() {{\nstop('no rows')\n}}\nf()"
            )

    def test_a_script_that_wants_rows_is_told_where_they_come_from(self, verify):
        with pytest.raises(rm.InputError, match="finds `data` only if"):
            verify("c(auc = mean(data$risk))")

    @pytest.mark.slow
    def test_a_hundred_thousand_calls_leave_a_bounded_record(self, verify):
        loop = "for (k in 1:1e5) x <- caret::MAE(p * log(k), y)"
        assert list(verify(f"{GLM}\n{loop}").table.status) == ["not_compared"]
        printing = verify(f"{GLM}\nfor (k in 1:1001) cat(mean((p - y)^2))")
        assert "part of the script could not be recorded" in str(printing)

    @pytest.mark.slow
    def test_a_million_predictions(self, verify):
        result = verify("""
            set.seed(1)
            rows <- data.frame(x = rnorm(1e6)); rows$y <- rows$x + rnorm(1e6)
            p <- predict(lm(y ~ x, rows[1:100, ] + 1), rows)
            caret::postResample(p, rows$y)
            mae <- mean(abs(p - rows$y))""")
        assert (result.ok, len(result.predictions)) == (True, 1_000_000)

    def test_leaving_one_row_out_by_hand(self, verify):
        result = verify("""
            p <- sapply(1:32, function(k) predict(lm(mpg ~ wt, mtcars[-k, ]), mtcars[k, ]))
            loocv_mse <- mean((p - mtcars$mpg)^2)""")
        assert result.ok, result
        assert list(result.predictions.row[:2]) == ["Mazda RX4", "Mazda RX4 Wag"]

    def test_the_predictions_are_ready_for_evaluate_and_the_folds_are_rs(self, verify, tmp_path):
        result = verify("""
            set.seed(1)
            control <- caret::trainControl("cv", 4, classProbs = TRUE)
            fit <- caret::train(type ~ glu, MASS::Pima.tr, "glm", trControl = control)
            write.csv(data.frame(row = fit$control$indexOut[[2]]), "held.csv")
            write.csv(fit$resample, "resample.csv")""")
        assert list(result.predictions)[:4] == ["line", "model", "row", "truth"]
        names = {"truth": "truth", "predicted": "predicted", "model": "model", "fold": "fold"}
        ev = rm.evaluate(result.predictions, positive="Yes", bootstrap=0, **names)
        theirs = pd.read_csv(tmp_path / "resample.csv").set_index("Resample").Accuracy
        assert ev.value("accuracy", fold="Fold3") == pytest.approx(theirs["Fold3"])
        train, test = result.folds[1]
        assert list(test + 1) == list(pd.read_csv(tmp_path / "held.csv").row)
        assert sorted([*train, *test]) == list(range(200))

    def test_an_outcome_that_only_an_evaluation_call_has(self, verify):
        result = verify("""
            fit <- randomForest::randomForest(MASS::Pima.tr[1:7], MASS::Pima.tr$type, ntree = 25)
            p <- predict(fit, MASS::Pima.te[1:7], type = "prob")[, "Yes"]
            pROC::auc(MASS::Pima.te$type, p, direction = "<")
            brier <- mean((p - (MASS::Pima.te$type == "Yes"))^2)""")
        assert (result.ok, codes(result)) == (True, {"no_seed"}), result
        assert result.predictions.truth.value_counts().to_dict() == {"No": 223, "Yes": 109}

    @pytest.mark.parametrize(
        ("predicts", "measure"),
        [
            ("p <- class::knn(train[1:7], test[1:7], train$type)", "acc <- mean(p == test$type)"),
            ("p <- class::knn(train[1:7], test[1:7], train$type)", "cm <- table(test$type, p)"),
            (
                "net <- nnet::nnet(train[1], train$bmi, size = 1, linout = TRUE, maxit = 1)\n"
                "p <- predict(net, test[1])",
                "mse <- mean((p - test$bmi)^2)",
            ),
        ],
    )
    def test_an_outcome_that_only_the_arithmetic_has(self, verify, predicts, measure):
        code = f"set.seed(1); train <- MASS::Pima.tr; test <- MASS::Pima.te\n{predicts}\n{measure}"
        assert verify(code).ok

    def test_the_concordance_of_several_models_at_once(self, verify):
        fits = "a <- coxph(Surv(time, status) ~ age, lung); b <- update(a, . ~ . + sex)"
        result = verify(f"library(survival); {fits}\nconcordance(a, b)")
        assert list(result.table.status) == ["match"] * 4  # with their standard errors

    def test_test_rows_that_are_among_the_training_rows(self, verify):
        code = "p <- predict(lm(mpg ~ wt, mtcars), mtcars[1:9, ]); caret::RMSE(p, mtcars$mpg[1:9])"
        assert codes(verify(code)) == {"training_rows"}
        assert codes(verify(code.replace("wt, mtcars", "wt, mtcars[10:32, ]"))) == set()

    def test_an_s4_generic_before_rs_own_function(self, verify):
        generics = (
            "stats4 <- attach(NULL); for (f in c('print', 'predict')) setGeneric(f, where = stats4)"
        )
        result = verify(f"{generics}\n{GLM}\nprint(paste('Brier', mean((p - y)^2)))")
        assert (result.ok, list(result.table.line)) == (True, [3])

    def test_text_in_other_encodings_and_line_ends(self, tmp_path):
        code = f"# Évaluation\r\n{GLM}\r\ncat('Précision é, accuracy', mean((p > 0.5) == y))\r\n"
        for encoding in ("utf-8-sig", "cp1252"):
            (tmp_path / "é s.R").write_bytes(code.encode(encoding))
            table = rm.verify(tmp_path / "é s.R").table
            assert table[["line", "status"]].to_numpy().tolist() == [[3, "match"]]
