"""Small models that live R fits once, for all the tests of saved objects."""

import atexit
import tempfile
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from tests.support.private import _r

_cleanup = ExitStack()
atexit.register(_cleanup.close)

ROWS = """
set.seed(1)
d <- MASS::Pima.tr[1:90, c("glu", "bmi", "age", "type")]
d$type <- factor(d$type, c("Yes", "No"))
d$site <- factor(sample(c("west", "east", "01"), 90, TRUE), c("west", "east", "01"))
d$stage <- ordered(sample(c("low", "mid", "high"), 90, TRUE), c("low", "mid", "high"))
d$ward <- sample(c("b", "a"), 90, TRUE)
d$day <- as.Date("2020-01-01") + d$age^2
d$old <- d$age > 30
"""
CARET = """
folds <- caret::createMultiFolds(d$type, 3, 2)
fit <- function(formula, method, ..., index = folds, tuneGrid = NULL) {
  control <- caret::trainControl("repeatedcv", index = index, ...)
  caret::train(formula, d, method = method, trControl = control, tuneGrid = tuneGrid)
}
scored <- function(...) fit(..., classProbs = TRUE, savePredictions = "all")
two <- data.frame(k = c(3, 9))
glm <- scored(type ~ glu + site, "glm")
knn <- scored(type ~ glu + bmi, "knn", tuneGrid = two)
lda <- scored(type ~ age, "lda")
bare <- fit(type ~ glu + bmi, "knn", tuneGrid = two, returnResamp = "all")
bare_sites <- fit(site ~ glu + bmi, "lda")
bare_numbers <- fit(glu ~ bmi, "lm")
other_folds <- fit(type ~ glu, "glm", index = caret::createMultiFolds(d$type, 3, 2))
three <- list(glm = glm, knn = knn, lda = lda)
mixed <- list(glm = glm, bare = bare)
for (name in c("glm", "knn", ls(pattern = "^bare"), "other_folds", "three", "mixed")) {
  saveRDS(get(name), file.path(folder, paste0(name, ".rds")))
}
save(glm, knn, d, fit, file = file.path(folder, "session.RData"), compress = "xz")
save(glm, bare_numbers, file = file.path(folder, "outcomes.rda"))
"""
TIDYMODELS = """
suppressMessages(for (name in c("parsnip", "rsample", "tune", "workflows", "yardstick")) {
  library(name, character.only = TRUE)
})
keep <- function(...) control_grid(save_pred = TRUE, ...)
halves <- vfold_cv(d, 2)
weighted <- transform(d, w = hardhat::frequency_weights(rep(1:3, 30)))
of_second <- function(metrics) {
  control <- keep(event_level = "second")
  fit_resamples(logistic_reg(), type ~ glu, halves, metrics = metrics, control = control)
}
results <- list(
  repeats = fit_resamples(logistic_reg(), type ~ glu, vfold_cv(d, 2, 2), control = keep()),
  grid = tune_grid(decision_tree("classification", tree_depth = tune()), type ~ glu + bmi, halves,
    grid = data.frame(tree_depth = c(1, 4)), metrics = metric_set(roc_auc), control = keep()
  ),
  last = last_fit(linear_reg(), log(glu) ~ bmi, initial_split(d)),
  apparent = fit_resamples(linear_reg(), glu ~ bmi, bootstraps(d, 2, apparent = TRUE),
    control = keep()
  ),
  second = fit_resamples(
    add_case_weights(workflow(type ~ glu, logistic_reg()), w), vfold_cv(weighted, 2),
    metrics = metric_set(sens, kap), control = keep(event_level = "second")
  ),
  second_f = of_second(metric_set(f_meas)), second_area = of_second(metric_set(pr_auc)),
  second_default = of_second(NULL), second_unknown = of_second(metric_set(classification_cost)),
  weights_default = fit_resamples(
    add_case_weights(workflow(type ~ glu, logistic_reg()), w), vfold_cv(weighted, 2),
    control = keep()
  ),
  unsaved = fit_resamples(linear_reg(), glu ~ bmi, halves)
)
for (name in names(results)) saveRDS(results[[name]], file.path(folder, paste0(name, ".rds")))
with(results, save(repeats, d, file = file.path(folder, "tidy.RData")))
"""


@cache
def worker():
    """An R in which tidymodels may be attached without changing what other tests see."""
    return _cleanup.enter_context(_r.separate_worker())


def _made(run, code):
    folder = _cleanup.enter_context(tempfile.TemporaryDirectory())
    # In the global environment, as in a user's session, or each model would hold all the others.
    run("eval(parse(text = code), list2env(list(folder = folder), globalenv())); NULL",
        {"code": ROWS + code, "folder": folder})  # fmt: skip
    return Path(folder)


@cache
def caret_models():
    return _made(worker(), CARET)


@cache
def tidymodels_results():
    return _made(worker(), TIDYMODELS)
