"""caret's train objects, from live R to a report."""

import pytest

import rbridge_metrics as rm
from tests.parity.test_reading import run_script
from tests.support.private import _r, main, record_of
from tests.support.saved_models import caret_models, tidymodels_results

TRAIN = """
set.seed(1)
control <- function(...) caret::trainControl(savePredictions = "all", ...)
fits <- %s
saveRDS(fits, path)
if (inherits(fits, "train")) fits <- list(fits)
lapply(unname(fits), function(fit) as.list(merge(fit$results, fit$bestTune)))
"""
PIMA = """local({
  folds <- caret::createMultiFolds(MASS::Pima.tr$type, 3, 2)
  summary <- caret::twoClassSummary
  shared <- control("repeatedcv", index = folds, classProbs = TRUE, summaryFunction = summary)
  sapply(c("glm", "knn"), simplify = FALSE, function(method) {
    caret::train(type ~ ., MASS::Pima.tr, method = method, metric = "ROC", trControl = shared)
  })
})"""


def train(folder, code):
    path = folder / "model.rds"
    return path, _r.run(TRAIN % code, {"path": str(path)})


def test_a_list_of_classifiers_reproduces_carets_results(tmp_path):
    path, results = train(tmp_path, PIMA)
    ev = rm.evaluate(path, measures=["auc", "sensitivity", "accuracy"], bootstrap=50, check_r=True)
    assert (ev.positive, record_of(ev).setup.subjects) == ("No", 200)
    for model, printed in zip(("glm", "knn"), results, strict=True):
        assert ev.value("auc", model=model, scope="fold_mean") == pytest.approx(printed["ROC"][0])
        assert ev.value("recall", model=model, scope="fold_mean") == pytest.approx(
            printed["Sens"][0]
        )
    assert set(ev.comparisons["method"]) == {"paired z"}
    assert list(ev.parity.table.query("part == 'train_results'")["status"]) == ["match"] * 4
    assert ev.parity.ok
    rm.write_report(ev, [tmp_path / "recompute.R", tmp_path / "out.html"])
    assert "caret&#39;s event, the first level" in (tmp_path / "out.html").read_text()
    done = run_script(tmp_path)
    assert "R reproduces all" in done.stdout, done.stderr


@pytest.mark.parametrize(
    "code",
    [
        'caret::train(mpg ~ wt + hp, mtcars, method = "lm", trControl = control("cv", 4))',
        'caret::train(mpg ~ wt, mtcars, method = "lm", trControl = control("LOOCV"))',
        'caret::train(Species ~ ., iris, method = "knn", trControl = control("boot", 3))',
    ],
)
def test_a_report_needs_no_other_flag(code, tmp_path):
    path, _ = train(tmp_path, code)
    assert main(["report", str(path), "-o", str(tmp_path / "out.json")]) == 0
    table = rm.load(tmp_path / "out.json").parity.table
    assert set(table.query("part == 'train_results'")["status"]) == {"match"}


def test_a_summary_function_of_ones_own_is_no_mismatch(tmp_path):
    code = """caret::train(mpg ~ wt, mtcars, method = "lm", trControl = control("cv", 3,
      summaryFunction = function(data, ...) {
        with(data, c(RMSE = caret::RMSE(pred, obs), Rsquared = caret::R2(pred, obs, "traditional")))
      }))"""
    parity = rm.evaluate(train(tmp_path, code)[0], bootstrap=0, check_r=True).parity
    statuses = parity.table.query("part == 'train_results'").set_index("measure")["status"]
    assert dict(statuses) == {"rmse": "match", "r2_correlation": "no_counterpart"}


def test_the_r_script_takes_a_list_in_which_one_model_lacks_probabilities(tmp_path):
    code = """lapply(c(with = TRUE, without = FALSE), function(saves) {
      shared <- control("cv", 3, classProbs = saves)
      caret::train(type ~ glu, MASS::Pima.tr, method = "glm", trControl = shared)
    })"""
    rm.write_report(rm.evaluate(train(tmp_path, code)[0], bootstrap=0), tmp_path / "recompute.R")
    done = run_script(tmp_path)
    assert "R reproduces all" in done.stdout, done.stderr


@pytest.mark.parametrize(
    ("folder", "file"),
    [
        (tidymodels_results, "tidy.RData"),
        (tidymodels_results, "last.rds"),
        (caret_models, "bare.rds"),
    ],
)
def test_rs_saved_figures_are_checked_for_other_objects_too(folder, file):
    parity = rm.evaluate(folder() / file, bootstrap=0, check_r=True).parity
    assert set(parity.table.query("part == 'train_results'")["status"]) == {"match"}
    assert parity.ok
