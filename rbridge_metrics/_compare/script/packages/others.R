# Packages whose figures need no definitions of their own. Only their inputs are recorded, and each
# figure is then sought among ours by its value, as one computed by hand is.

as_inputs <- function(predicted, truth) {
  if (is.logical(predicted)) {
    predicted <- factor(predicted, c(FALSE, TRUE))
  }
  output <- as_output(predicted)
  if (length(output) && NROW(predicted) == NROW(truth)) c(output, as_observed(truth))
}

# Records every function of a package that has these two arguments.
record_inputs <- function(package, predicted, truth) {
  when_loaded(package, function() {
    for (name in ls(asNamespace(package))) {
      definition <- asNamespace(package)[[name]]
      if (!is.function(definition) || !all(c(predicted, truth) %in% names(formals(definition)))) {
        next
      }
      takes <- bquote({
        if (is.numeric(frame$cutoff)) {
          ours$notice_cut(.(as.symbol(predicted)), cutoff, ">")
        }
        ours$as_inputs(.(as.symbol(predicted)), .(as.symbol(truth)))
      })
      called <- paste0(package, "::", sub("[.]default$", "", name))
      record(
        paste0(package, "::", name),
        c(truth, predicted),
        NA,
        takes,
        called = called,
        script_only = TRUE
      )
    }
  })
}

record_inputs("MLmetrics", "y_pred", "y_true")
record_inputs("Metrics", "predicted", "actual")
record_inputs("ModelMetrics", "predicted", "actual")

# CrossTable() prints its table as it goes.
watch(
  "gmodels::CrossTable",
  inputs = c("x", "y"),
  quote({
    ours$notice_pair(x, y)
    shown <- value[c("t", c("prop.row", "prop.col", "prop.tbl")[c(prop.r, prop.c, prop.t)])]
    ours$keep_value(shown, "CrossTable", "shown")
  })
)

# mlr3 keeps the code of its classes' methods in functions of these names.
for (name in c("mlr3::.__Learner__predict", "mlr3::.__Learner__predict_newdata")) {
  watch(name, quote(ours$keep_of_mlr3(self, list(value), value)), script_only = FALSE, most = 1000)
}
watch("mlr3::resample", quote(ours$keep_of_mlr3(learner, value$predictions(), value)), "learner")

# Keeps a learner's predictions. Those of several resamples become one set, with their folds.
keep_of_mlr3 <- function(learner, predictions, value) {
  state$predictions <- sum(state$predictions, 1L)
  rows <- do.call(
    rbind,
    lapply(predictions, function(part) as.data.frame(data.table::as.data.table(part)))
  )
  rows$fold <- rep(
    seq_along(predictions),
    vapply(predictions, function(part) length(part$row_ids), 1L)
  )
  if (length(predictions) > 1) {
    rows <- rows[order(rows$row_ids), ]
  }
  shares <- rows[startsWith(names(rows), "prob.")]
  known <- known_model(learner, learner$id)
  state$new_rows <- list(list(level = PLAIN, value = rows[c("row_ids", "truth")]))
  keep_as_predictions(
    value = value,
    c(
      as_output(rows$response),
      as_observed(rows$truth),
      list(
        name = known$name,
        fit = state$fits <- state$fits + 1L,
        row = rows$row_ids,
        fold = if (length(predictions) > 1) paste0("Fold", rows$fold),
        probabilities = if (length(shares)) {
          stats::setNames(shares, sub("^prob[.]", "", names(shares)))
        }
      )
    )
  )
}

# These make predictions that are never seen, so their results are listed but not recomputed.
UNSEEN <- c(
  "rms::validate",
  "rms::calibrate",
  "boot::cv.glm",
  "xgboost::xgb.cv",
  "ipred::errorest",
  "pec::cindex",
  "pec::pec",
  "e1071::tune"
)
for (name in UNSEEN) {
  record(name, NULL, NA, quote(list(is_unseen = TRUE)))
}
