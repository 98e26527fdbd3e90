"""Reading train objects that live R has trained."""

import numpy as np
import pytest

from rbridge_metrics import InputError
from tests.support.private import Spec, _r, lay_out, read_models

FIT = """
flowers <- data.frame(iris[1:2], Species = factor(iris$Species, rev(levels(iris$Species))))
renamed <- function(...) `[[<-`(flowers, "Species", value = `levels<-`(flowers$Species, c(...)))
fit <- function(method = "cv", number = 3, savePredictions = "all", classProbs = TRUE, ...,
                data = flowers, k = c(1, 15)) {
  set.seed(1)
  control <- caret::trainControl(method, number,
    savePredictions = savePredictions, classProbs = classProbs, ...
  )
  caret::train(data[1:2], data[[3]], "knn", tuneGrid = data.frame(k = k), trControl = control)
}
"""
LEVELS = ("virginica", "versicolor", "setosa")
SCORES = [f".pred_{level}" for level in LEVELS]


@pytest.fixture
def saved(tmp_path):
    def save(code):
        path = tmp_path / "modèle.rds"
        variables = {"path": str(path), "flag": str(tmp_path / "called")}
        _r.run(f"{FIT}\nsaveRDS({{{code}}}, path)", variables)
        return path

    return save


def read_train(path):
    """The stacked rows, and the models by name."""
    models = read_models(path)
    return lay_out(Spec(path), models).spec.data, {model.name: model for model in models}


def mean_of_folds(frame, per_row):
    return per_row.groupby(frame["fold"]).mean().mean()


@pytest.mark.parametrize(
    ("code", "folds"),
    [
        ("fit()", 3),
        ('fit(savePredictions = "final")', 3),
        ('fit("repeatedcv", repeats = 2)', 6),
        ('fit("boot")', 3),
        ('fit("LGOCV")', 3),
        ('fit("LOOCV", data = flowers[seq(1, 150, 6), ], k = c(1, 3))', 1),
    ],
)
def test_the_mean_of_folds_is_carets_result(saved, code, folds):
    path = saved(code)
    frame, models = read_train(path)
    best = _r.run("caret::getTrainPerf(readRDS(path))$TrainAccuracy", {"path": str(path)})[0]
    assert frame["fold"].nunique() == folds
    assert not frame.duplicated(["fold", "id"]).any()
    assert models["knn"].results["Accuracy"] == best
    assert mean_of_folds(frame, frame["obs"] == frame["pred"]) == pytest.approx(best, rel=1e-12)


def test_rows_keep_their_ids_level_order_and_probabilities(saved):
    frame, models = read_train(saved("fit(summaryFunction = caret::mnLogLoss, k = 40)"))
    assert list(frame) == ["id", "fold", "obs", "pred", *SCORES, "model"]
    assert models["knn"].levels == tuple(frame["pred"].cat.categories) == LEVELS
    assert frame.sort_values("id")["obs"].tolist() == list(_r.run("iris$Species"))
    of_truth = frame[SCORES].to_numpy()[frame.index, frame["obs"].cat.codes]
    losses = frame.assign(loss=-np.log(of_truth))["loss"]
    assert mean_of_folds(frame, losses) == pytest.approx(
        models["knn"].results["logLoss"], rel=1e-12
    )


def test_regression_tuned_over_fractions_and_text(saved):
    code = """
        model <- caret::getModelInfo("lm", regex = FALSE)$lm
        model$parameters <- data.frame(
          parameter = c("shrink", "centre"), class = c("numeric", "character"), label = ""
        )
        model$fit <- function(x, y, param, ...) {
          list(guess = param$shrink * if (param$centre == "mean") mean(y) else min(y))
        }
        model$predict <- function(modelFit, newdata, ...) rep(modelFit$guess, nrow(newdata))
        caret::train(mpg ~ wt, mtcars,
          method = model, tuneGrid = expand.grid(shrink = 1:3 / 3.1, centre = c("min", "mean")),
          trControl = caret::trainControl("cv", 4, savePredictions = "all")
        )
    """
    frame, models = read_train(saved(code))
    results = models["custom"].results
    assert (models["custom"].levels, len(frame)) == ((), 32)
    assert models["custom"].tuning == {"shrink": 3 / 3.1, "centre": "mean"}
    errors = (frame["obs"] - frame["pred"]).abs()
    assert mean_of_folds(frame, errors) == pytest.approx(results["MAE"], rel=1e-12)


def test_a_list_is_several_models(saved):
    frame, models = read_train(saved('list(near = fit(k = 1), fit("boot632", k = 15))'))
    assert frame["model"].unique().tolist() == ["near", "knn"]
    assert [model.tuning["k"] for model in models.values()] == [1, 15]
    assert [len(model.notes) for model in models.values()] == [0, 1]
    assert models["knn"].results == {}


def test_probabilities_need_every_model_to_have_them(saved):
    frame, _ = read_train(saved("list(a = fit(), b = fit(classProbs = FALSE))"))
    assert set(frame).isdisjoint(SCORES)


def test_a_class_may_share_a_tuning_parameters_name_without_probabilities(saved):
    frame, _ = read_train(saved('fit(data = renamed("k", "obs", "pred"), classProbs = FALSE)'))
    assert (list(frame["obs"].cat.categories), len(frame)) == (["k", "obs", "pred"], 150)


@pytest.mark.parametrize("code", ["iris", "list()", "lm(mpg ~ wt, mtcars)", "1:3", "sum", "NULL"])
def test_anything_else_is_refused(saved, code):
    with pytest.raises(InputError, match="caret train object"):
        read_train(saved(code))


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ('fit("none", k = 1)', 'method = "cv"'),
        ('fit(data = renamed("k", "b", "c"))', '"k" names two columns.*Rename that class'),
        ('fit(data = renamed("rowIndex", "b", "c"))', '"rowIndex" names two columns'),
        ("list(fit(), fit())", "Give each its own name"),
        ("list(a = fit(), b = iris)", "Item 2 .* is not a caret train object"),
        ("list(a = fit(), b = fit(data = iris[3:5]))", "levels in one order"),
        ("update(fit(), list(k = 7))", "no predictions for its bestTune"),
        ("m <- fit(); m$control <- NULL; m", "Save it whole"),
        ("m <- fit(); m$pred$setosa <- NULL; m", 'lacks "setosa"'),
    ],
)
def test_an_unusable_model_is_explained(saved, code, message):
    with pytest.raises(InputError, match=message):
        read_train(saved(code))


def test_a_damaged_file_is_explained(saved):
    path = saved("fit()")
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(InputError, match=r"R cannot read.*saveRDS"):
        read_train(path)


def test_no_function_in_the_file_is_called(saved, tmp_path):
    code = """
        m <- fit()
        tell <- function(...) file.create(flag)
        m$modelInfo$predict <- m$control$summaryFunction <- tell
        control <- new.env()
        makeActiveBinding("method", tell, control)
        delayedAssign("classProbs", tell(), assign.env = control)
        m$control <- control
        m
    """
    path = saved(code)
    with pytest.raises(InputError, match="Save it whole"):
        read_train(path)
    assert not (tmp_path / "called").exists()
    # The trap works: reading the object in the ordinary way springs it.
    _r.run("readRDS(path)$control$method", {"path": str(path)})
    assert (tmp_path / "called").exists()


def test_no_method_is_dispatched_on_a_class_in_the_file(saved):
    path = saved("""
        m <- fit()
        for (name in c("pred", "results", "bestTune", "control")) class(m[[name]]) <- "trapped"
        structure(list(m = `class<-`(m, c("trapped", "train"))), class = "trapped")
    """)
    methods = {"methods": np.array([f"{f}.trapped" for f in ("$", "[[", "names", "as.list")])}
    _r.run('for (name in methods) assign(name, function(...) stop("run"), globalenv())', methods)
    try:
        assert len(read_train(path)[0]) == 150
    finally:
        _r.run("rm(list = methods, envir = globalenv())", methods)
