# caret's evaluation functions, and the resampling of train().

CONFUSION_OPTIONS <- c("prevalence", "mode", "dnn")
record(
  "caret::confusionMatrix.default",
  c("data", "reference", "positive"),
  CONFUSION_OPTIONS,
  quote(ours$of_confusion(ours$as_pair(data, reference), value, positive, prevalence)),
  called = "caret::confusionMatrix"
)
record(
  "caret::confusionMatrix.table",
  c("data", "positive"),
  CONFUSION_OPTIONS,
  quote(ours$of_confusion(ours$as_pair(data), value, positive, prevalence)),
  called = "caret::confusionMatrix"
)

# The record of a confusionMatrix(), of which the mode decides which figures are printed.
of_confusion <- function(rows, value, positive, prevalence) {
  counts <- cells(value$table, paste("table /", rownames(value$table)))
  figures <- c(as.list(value$overall), cells(value$byClass), counts)
  unprinted <- switch(
    value$mode,
    sens_spec = "(Precision|Recall|F1)$",
    prec_recall = "(Sensitivity|Specificity|Pred Value)$",
    "^$"
  )
  c(
    rows,
    list(
      figures = figures,
      printed = grep(unprinted, names(figures), value = TRUE, invert = TRUE),
      event = value$positive,
      is_event_by_default = is.null(positive),
      settings = list(prevalence = as.list(prevalence))
    )
  )
}

record(
  "caret::postResample",
  c("pred", "obs"),
  NULL,
  quote(c(ours$as_pair(pred, obs), list(figures = as.list(value))))
)

for (name in c("RMSE", "MAE", "R2")) {
  record(
    paste0("caret::", name),
    c("pred", "obs"),
    c("na.rm", "formula"),
    bquote(c(
      ours$as_pair(pred + 0, obs),
      list(
        figures = stats::setNames(list(value), .(name)),
        settings = list(na_rm = na.rm, formula = frame$formula)
      )
    ))
  )
}

# Each with its arguments, of which the first names the class.
RATES <- list(
  sensitivity = "positive",
  specificity = "negative",
  posPredValue = c("positive", "prevalence"),
  negPredValue = c("negative", "prevalence"),
  precision = "relevant",
  recall = "relevant",
  F_meas = c("relevant", "beta")
)
for (name in names(RATES)) {
  for (method in c("default", "table")) {
    rows <- if (method == "table") "data" else c("data", "reference")
    settings <- as.call(c(quote(list), sapply(RATES[[name]], as.symbol)))
    takes <- bquote(c(
      .(as.call(c(quote(ours$as_pair), lapply(rows, as.symbol)))),
      list(
        figures = stats::setNames(list(value), .(name)),
        settings = .(settings),
        is_event_by_default = is.null(.(as.symbol(RATES[[name]][1])))
      )
    ))
    record(
      paste0("caret::", name, ".", method),
      c(rows, RATES[[name]]),
      NULL,
      takes,
      called = paste0("caret::", name)
    )
  }
}

SUMMARIES <- c("defaultSummary", "twoClassSummary", "prSummary", "mnLogLoss", "multiClassSummary")
for (name in SUMMARIES) {
  record(
    paste0("caret::", name),
    c("data", "lev"),
    "model",
    quote(ours$of_summary(data, lev, value))
  )
}

# The record of a summary function, such as twoClassSummary().
of_summary <- function(rows, classes, value) {
  scored <- if (length(classes) && all(classes %in% names(rows))) {
    list(probabilities = rows[classes])
  }
  pair <- if (is.null(rows[["pred"]])) list(truth = rows$obs) else as_pair(rows[["pred"]], rows$obs)
  c(pair, scored, list(figures = as.list(value), event = classes[1], is_event_by_default = TRUE))
}

# Any option of train() is for the model, and none changes how its predictions are summarised.
for (name in c("caret::train.default", "caret::train.recipe")) {
  record(name, NULL, NA, quote(ours$of_train(value)), called = "caret::train", key = "results")
}

# caret drops the held-out predictions unless it is asked to save them. They are wanted either way.
keeping_predictions <- function(workflow) {
  force(workflow)
  function(..., info, ctrl) {
    is_asked <- ctrl$savePredictions != "none"
    tunings <- nrow(info$loop) + sum(vapply(info$submodels, NROW, 0))
    if (sum(lengths(ctrl$indexOut)) * tunings <= 5e6) {
      ctrl$savePredictions <- "all"
    }
    result <- workflow(..., info = info, ctrl = ctrl)
    state$held_out <- result$predictions
    if (!is_asked) {
      result["predictions"] <- list(NULL)
    }
    result
  }
}
lapply(c("caret::nominalTrainWorkflow", "caret::train_rec"), on_load, keeping_predictions)
on_load("caret::trainControl", function(original) {
  function(...) {
    control <- original(...)
    control$summaryFunction <- unwatched(control$summaryFunction)
    control
  }
})

# One item for each tuning setting, the best first.
of_train <- function(fit) {
  saved <- if (is.null(state$held_out)) fit$pred else state$held_out
  state$held_out <- NULL
  control <- fit$control
  if (control$method == "none") {
    return(NULL)
  }
  if (length(control$indexOut) && control$method != "oob") {
    keep_folds(control$index, control$indexOut)
  }
  tuning <- names(fit$bestTune)
  setting_of <- function(rows) do.call(paste, c(Map(paste, tuning, "=", rows[tuning]), sep = ", "))
  measured <- function(rows) rows[setdiff(names(rows), c(tuning, "Resample"))]
  is_used <- function(name) {
    identical(control$summaryFunction, unwatched(asNamespace("caret")[[name]]))
  }
  best <- setting_of(fit$bestTune)
  saved <- if (!is.null(saved)) split(saved, setting_of(saved))
  lapply(union(best, setting_of(fit$results)), function(setting) {
    figures <- as.list(measured(fit$results[setting_of(fit$results) == setting, , drop = FALSE]))
    resamples <- if (setting == best) fit$resample
    if (all(tuning %in% names(fit$resample))) {
      resamples <- fit$resample[setting_of(fit$resample) == setting, ]
    }
    if (NROW(resamples)) {
      figures <- c(figures, cells(measured(resamples), resamples$Resample))
    }
    # The figures of the script's own summary function are sought by their values.
    summary <- Find(is_used, SUMMARIES)
    c(
      held_out_in(fit, saved[[setting]]),
      list(
        figures = if (!is.null(summary)) figures,
        printed = grep("SD$| / ", names(figures), value = TRUE, invert = TRUE),
        settings = list(method = control$method, summary = summary),
        name = if (setting != best) setting,
        is_resampled = TRUE,
        is_no_model = setting != best
      )
    )
  })
}

# The held-out predictions of one tuning setting, in the order of the training rows.
held_out_in <- function(fit, saved) {
  if (is.null(saved)) {
    return(NULL)
  }
  saved <- saved[order(saved$rowIndex), ]
  rows <- if (is.data.frame(fit$trainingData)) {
    row_names(fit$trainingData)[saved$rowIndex]
  } else {
    saved$rowIndex
  }
  scored <- if (isTRUE(fit$control$classProbs)) list(probabilities = saved[levels(saved$obs)])
  about <- list(
    row = rows,
    fold = saved$Resample,
    event = levels(saved$obs)[1],
    is_event_by_default = TRUE
  )
  c(as_pair(saved$pred, saved$obs), scored, about)
}

record(
  "caret::summary.resamples",
  "object",
  "metric",
  called = "caret::resamples",
  quote(list(
    figures = do.call(
      c,
      unname(Map(value$statistics, names(value$statistics), f = function(table, name) {
        ours$cells(table[, 1:6, drop = FALSE], paste(rownames(table), "/", name))
      }))
    ),
    settings = list(
      estimates = stats::setNames(
        as.list(value$values),
        sub("~([^~]*)$", " / \\1", names(value$values))
      )
    )
  ))
)

watch(
  "caret::createFolds",
  inputs = "y",
  script_only = TRUE,
  quote({
    test <- if (!is.list(value)) split(seq_along(value), value) else value
    rest <- lapply(test, function(rows) seq_len(NROW(y))[-rows])
    if (is.list(value) && returnTrain) ours$keep_folds(test, rest) else ours$keep_folds(rest, test)
  })
)
