"""Saved R objects other than one train with its predictions, from live R to an evaluation."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rbridge_metrics as rm
from tests.support.private import _r, export_advice, read_models, record_of
from tests.support.saved_models import caret_models, tidymodels_results, worker

OURS = {
    "roc_auc": "auc",
    "brier_class": "brier",
    "rsq": "r2_correlation",
    "sens": "sensitivity",
    "kap": "kappa",
}


def findings(ev):
    return {finding.code: finding.message for finding in ev.findings}


@pytest.mark.parametrize("name", ["repeats", "grid", "last", "apparent", "second"])
def test_the_fold_means_are_collect_metrics(name):
    path = tidymodels_results() / f"{name}.rds"
    theirs = pd.DataFrame(worker()("as.list(collect_metrics(readRDS(path)))", {"path": str(path)}))
    ev = rm.evaluate(path, bootstrap=0)
    scope, figure = ("pooled", ".estimate") if name == "last" else ("fold_mean", "mean")
    assert len(theirs) >= 2
    for row in theirs.to_dict("records"):
        model = row[".config"] if name == "grid" else None
        ours = ev.value(OURS.get(row[".metric"], row[".metric"]), model=model, scope=scope)
        assert ours == pytest.approx(row[figure], rel=1e-12)


def test_repeats_are_crossed_with_folds_and_a_row_is_one_subject():
    ev = rm.evaluate(tidymodels_results() / "tidy.RData", measures=["auc"], bootstrap=0)
    folds = [f"Repeat{r}.Fold{f}" for r in "12" for f in "12"]
    assert list(ev.metrics["fold"].dropna()) == folds
    assert (set(ev.metrics["model"]), ev.positive, record_of(ev).setup.subjects) == (
        {"repeats"},
        "Yes",
        90,
    )


@pytest.mark.slow
def test_reading_loads_no_package(monkeypatch):
    paths = [tidymodels_results() / "last.rds", caret_models() / "session.RData"]
    with _r.separate_worker() as run:
        monkeypatch.setattr(_r, "run", run)
        before = set(run("loadedNamespaces()"))
        assert [len(read_models(path)) for path in paths] == [1, 2]
        assert set(run("loadedNamespaces()")) == before
        # R is left as it was, and reading in the ordinary way does load them.
        assert "parsnip" in run("readRDS(path); loadedNamespaces()", {"path": str(paths[0])})


def test_a_failed_fit_is_reported(tmp_path):
    code = "x <- readRDS(old); x$.metrics[2] <- x$.predictions[2] <- list(NULL); saveRDS(x, new)"
    path = tmp_path / "failed.rds"
    worker()(code, {"old": str(tidymodels_results() / "repeats.rds"), "new": str(path)})
    assert '"Repeat1.Fold2"' in findings(rm.evaluate(path, bootstrap=0))["resamples_missing"]


@pytest.mark.parametrize("name", ["bare", "bare_sites"])
def test_a_train_without_predictions_gives_its_confusion_tables(name):
    path = caret_models() / f"{name}.rds"
    table, accuracy = worker()(
        """fit <- readRDS(path)
        list(caret::confusionMatrix(fit, "none")$table, caret::getTrainPerf(fit)$TrainAccuracy)""",
        {"path": str(path)},
    )
    ev = rm.evaluate(path, bootstrap=0)
    assert not np.array_equal(table, table.T)
    np.testing.assert_array_equal(ev.confusion(), table)
    assert ev.value("accuracy", scope="fold_mean") == pytest.approx(accuracy[0], rel=1e-12)
    assert "savePredictions" in findings(ev)["no_saved_predictions"]
    assert "too narrow" in findings(ev)["repeats_without_id"]


def test_models_with_and_without_predictions_share_their_tables():
    ev = rm.evaluate(caret_models() / "mixed.rds", measures=["accuracy"], bootstrap=0)
    alone = rm.evaluate(caret_models() / "glm.rds", measures=["accuracy"], bootstrap=0)
    assert ev.value("accuracy", model="glm") == alone.value("accuracy")


def test_an_rdata_file_gives_its_models_by_name():
    ev = rm.evaluate(caret_models() / "session.RData", measures=["auc"], bootstrap=0)
    assert list(ev.metrics["model"].unique()) == ["glm", "knn"]
    chosen = rm.evaluate(caret_models() / "outcomes.rda", sheet="glm", bootstrap=0)
    assert chosen.value("auc") == ev.value("auc", model="glm")


@pytest.mark.parametrize(
    ("folder", "file", "options", "message"),
    [
        (caret_models, "bare_numbers.rds", {}, r"6 resamples .* RMSE \d.*savePredictions"),
        (caret_models, "outcomes.rda", {}, "choose one object .* with sheet"),
        (caret_models, "outcomes.rda", {"sheet": "gml"}, 'Did you mean "glm"'),
        (caret_models, "glm.rds", {"truth": "obs", "score": "Yes"}, "truth does not apply"),
        (tidymodels_results, "unsaved.rds", {}, r"rmse \d.*save_pred = TRUE"),
        (tidymodels_results, "last.rds", {"truth": "y", "predicted": "p"}, "truth does not apply"),
    ],
)
def test_the_real_cause_is_named(folder, file, options, message):
    with pytest.raises(rm.InputError, match=message):
        rm.evaluate(folder() / file, **options)


@pytest.mark.parametrize("options", [{}, {"truth": "am", "score": "p"}])
@pytest.mark.parametrize(
    ("code", "name"),
    [
        ("stats::glm(am ~ wt, binomial, mtcars)", "glm"),
        ("rpart::rpart(am ~ wt, mtcars)", "rpart"),
        ("pROC::roc(mtcars$am, mtcars$wt, quiet = TRUE)", "roc"),
        ("ROCR::prediction(mtcars$wt, mtcars$am)", "prediction"),
    ],
)
def test_any_other_object_is_refused_with_a_line_that_works(code, name, options, tmp_path):
    path = tmp_path / "other.rds"
    worker()(f"saveRDS({code}, path)", {"path": str(path)})
    with pytest.raises(rm.InputError, match=f'class "{name}"') as refusal:
        rm.evaluate(path, **options)
    line = re.search(r"write\.csv\(.*\.csv\"\)", str(refusal.value))[0]
    code = f"x <- readRDS(path); test <- mtcars; old <- setwd(dirname(path)); {line}; setwd(old)"
    worker()(code, {"path": str(path)})
    assert len(pd.read_csv(tmp_path / "predictions.csv")) == 32


def test_a_plain_data_frame_is_still_asked_for_its_truth(tmp_path):
    worker()("saveRDS(iris, path)", {"path": str(tmp_path / "rows.rds")})
    with pytest.raises(rm.InputError, match="Say what was observed"):
        rm.evaluate(tmp_path / "rows.rds")


def test_a_promise_in_an_rdata_file_is_not_forced(tmp_path):
    variables = {"path": str(tmp_path / "lazy.RData"), "flag": str(tmp_path / "called")}
    worker()(
        """fit <- readRDS(model)
        delayedAssign("lazy", file.create(flag))
        save(lazy, fit, file = path, eval.promises = FALSE)""",
        variables | {"model": str(caret_models() / "glm.rds")},
    )
    assert [model.name for model in read_models(variables["path"])] == ["fit"]
    assert not Path(variables["flag"]).exists()
    worker()("length(mget(load(path)))", variables)  # the ordinary way does force it
    assert Path(variables["flag"]).exists()


@pytest.mark.parametrize("name", ["second_f", "second_area", "second_default"])
def test_the_saved_metrics_show_the_event(name):
    (model,) = read_models(tidymodels_results() / f"{name}.rds")
    assert model.event == model.levels[1]


def test_where_they_do_not_the_event_is_asked_for():
    with pytest.raises(rm.InputError, match="Pass positive"):
        rm.evaluate(tidymodels_results() / "second_unknown.rds")


@pytest.mark.parametrize("name", ["second_default", "weights_default"])
def test_yardsticks_brier_score_is_a_known_difference(name):
    parity = rm.evaluate(tidymodels_results() / f"{name}.rds", bootstrap=0, check_r=True).parity
    printed = parity.table.query("part == 'train_results'").set_index("measure")["status"]
    assert (parity.ok, printed["brier"], printed["auc"]) == (True, "known_difference", "match")


def test_an_r_in_which_reading_runs_code_reads_nothing(tmp_path):
    path = tidymodels_results() / "last.rds"
    _r.run("assign('getRversion', function() numeric_version('4.3.3'), globalenv()); 0")
    try:
        with pytest.raises(rm.InputError, match=r"not read with R 4\.3\.3"):
            rm.evaluate(path)
    finally:
        _r.run("rm(getRversion, envir = globalenv()); 0")


def test_the_advice_for_a_stratified_cox_model_gives_one_scale():
    (call,) = re.findall(r"predict\(.*\)(?=\), )", export_advice(["coxph"]))
    code = """test <- survival::lung; strata <- survival::strata
        x <- survival::coxph(survival::Surv(time, status) ~ age + strata(sex), test)
        sd(eval(str2lang(call)) - coef(x) * test$age)"""
    assert _r.run(code, {"call": call})[0] < 1e-12
