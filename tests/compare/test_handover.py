"""What `verify` hands to a porter: R's rows and parameters, and the hashes of its files."""

import hashlib

import pandas as pd
import pytest
from scipy import special
from sklearn.linear_model import LinearRegression

import rbridge_metrics as rm
from tests.support.private import main
from tests.support.reports import html_of, words_of
from tests.support.scripts import GLM, LM, PIMA, RIVAL, in_r, port

pytestmark = pytest.mark.usefixtures("one_r")


def test_the_porter_gets_rs_rows_and_parameters(verify):
    result = verify(LM)
    assert (len(result.training_rows), list(result.new_rows.index[:2])) == (253, [2, 4])
    fit = LinearRegression().fit(result.training_rows[["lstat", "rm"]], result.training_rows.medv)
    assert list(result.parameters["coefficients"].values()) == pytest.approx(
        [fit.intercept_, *fit.coef_]
    )

    code = f"""{PIMA}fit <- caret::train(type ~ glu + bmi, train, "knn",
        preProcess = c("center", "scale"), tuneGrid = data.frame(k = 7),
        trControl = caret::trainControl("cv", 2)); predict(fit, test)"""
    result = verify(code)
    rows = result.training_rows[["glu", "bmi"]]
    assert result.parameters == {
        "tuning": {"k": 7},
        "centres": pytest.approx(rows.mean().to_dict()),
        "scales": pytest.approx(rows.std().to_dict()),
    }

    code = (
        f"{PIMA}fit <- glmnet::glmnet(as.matrix(train[1:7]), train$type, 'binomial', alpha = 0.5)\n"
    )
    result = verify(code + "p <- predict(fit, as.matrix(test[1:7]), s = 0.02, type = 'response')")
    intercept, *slopes = result.parameters["coefficients"].values()
    assert result.parameters["tuning"] == {"lambda": 0.02, "alpha": 0.5}
    risks = special.expit(intercept + result.new_rows @ slopes)
    assert list(risks) == pytest.approx(list(result.predictions.score))

    two = f"{GLM}\n{RIVAL}"
    with pytest.raises(rm.InputError, match="Name the model"):
        _ = verify(two).parameters
    assert "ped" in verify(two, {"against": "rival"}).parameters["coefficients"]


def test_training_rows_are_as_the_script_gave_them(verify):
    workflow = """library(tidymodels)
        scaled <- step_normalize(recipe(type ~ glu + bmi, train), all_predictors())
        predict(fit(workflow(scaled, logistic_reg()), train), test, type = "prob")"""
    forest = "predict(ranger::ranger(type ~ glu, train, num.trees = 5), test)"
    for code in (workflow, forest):
        assert list(verify(PIMA + code).training_rows.glu) == list(in_r(PIMA, "train$glu"))


def test_the_files_that_the_script_read_are_hashed(verify, tmp_path):
    files = {
        "rows.csv": "x,y\n1,2\n2,3\n3,7\n4,8\n5,8\n",
        "helpers.R": "twice <- function(x) 2 * x\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    result = verify("""source("helpers.R"); rows <- read.csv("rows.csv"); saveRDS(rows, "own.rds")
        caret::RMSE(fitted(lm(y ~ x, readRDS("own.rds"))), rows$y)""")
    text = words_of(html_of(result, tmp_path))
    for name, content in files.items():
        assert f"{hashlib.sha256(content.encode()).hexdigest()} of {name}" in text
    assert "own.rds, which" not in text


def test_the_command_gives_all_of_it_and_keeps_its_verdict(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ours.R").write_text(f"{GLM}\np <- p * as.numeric(commandArgs(TRUE)[2])")
    port(GLM, "0.9 * p^1.001")["data"].to_csv("port.csv")
    command = ["verify", "ours.R", "port.csv", "--truth", "y", "--score", "p"]
    command += ["--args=--factor", "--args", "0.9", "--save-folds", "folds.csv"]
    assert main(command) == 1
    assert "No folds were recorded" in capsys.readouterr().out
    saves = ["--save-new-rows", "new.csv", "--save-parameters", "parameters.csv"]
    assert main([*command, "--within", "brier=0.001", *saves]) == 0
    assert "The port is equivalent to the script" in capsys.readouterr().out
    assert list(pd.read_csv("parameters.csv").name) == ["(Intercept)", "glu", "bmi"]
    assert (len(pd.read_csv("new.csv")), (tmp_path / "folds.csv").exists()) == (332, False)
