# What the records of evaluation functions in calls.py share. Each gives the columns that `Rows` names.

# Predictions and outcomes, or a table with the predictions in its rows.
as_pair <- function(predicted, truth = NULL) {
  if (is.null(truth)) return(list(counts = unclass(predicted), classes = rownames(predicted)))
  if (is.numeric(predicted)) return(list(truth = as.numeric(truth), value = as.numeric(predicted)))
  list(truth = as.factor(truth), predicted = as.factor(predicted))
}

cells <- function(table, rows = rownames(table)) {
  if (is.null(dim(table))) return(as.list(table))
  names <- t(outer(rows, colnames(table), paste, sep = " / "))
  stats::setNames(as.list(t(as.matrix(table))), names)
}

of_summary <- function(rows, classes, value) {
  scored <- if (length(classes) && all(classes %in% names(rows))) list(probabilities = rows[classes])
  pair <- if (is.null(rows[["pred"]])) list(truth = rows$obs) else as_pair(rows[["pred"]], rows$obs)
  c(pair, scored, list(figures = as.list(value), event = classes[1], is_event_by_default = TRUE))
}

of_roc <- function(roc, ...) {
  classes <- as.character(roc$levels)
  list(
    truth = factor(as.character(roc$response), classes), value = as.numeric(roc$predictor),
    event = classes[2], falls = roc$direction == ">", scale = if (roc$percent) 100 else 1, ...
  )
}

of_auc <- function(roc, area, interval = NULL) {
  ends <- attr(area, "partial.auc")
  how <- attributes(area)[c("partial.auc.focus", "partial.auc.correct")]
  limits <- if (inherits(interval, "ci.auc")) list("auc / lower" = interval[1], "auc / upper" = interval[3])
  of_roc(
    roc, figures = c(list(auc = as.numeric(area)), limits),
    part = if (is.numeric(ends)) list(ends = ends, how = unname(how)),
    level = if (identical(attr(interval, "method"), "delong")) attr(interval, "conf.level")
  )
}

of_yardstick <- function(name, frame, truth, estimate, weights, value) {
  if (inherits(estimate, "class_pred")) estimate <- factor(as.character(estimate), levels(truth))
  output <- if (is.matrix(estimate)) {
    list(probabilities = stats::setNames(as.data.frame(estimate), levels(truth)))
  } else {
    as_output(estimate)
  }
  settings <- c("estimator", "beta", "prevalence", "weighting", "bias", "sum", "na_rm")
  c(as_observed(truth), output, list(
    weights = if (!is.null(weights)) as.numeric(weights),
    event = if (nlevels(truth) == 2) levels(truth)[1 + identical(frame$event_level, "second")],
    is_event_by_default = TRUE,
    figures = stats::setNames(list(value), name),
    settings = mget(intersect(settings, ls(frame)), frame)
  ))
}

of_means <- function(results, means) {
  folds <- do.call(rbind, results$.metrics[results$id != "Apparent"])
  has_several <- length(unique(means$.config)) > 1
  named <- function(rows) paste0(if (has_several) paste(rows$.config, "/ "), rows$.metric)
  names <- c(named(means), paste(named(means), "/ std_err"))
  figures <- stats::setNames(as.list(c(means$mean, means$std_err)), names)
  if (!anyDuplicated(names)) list(figures = figures, estimates = split(folds$.estimate, named(folds)))
}

of_performance <- function(prediction, value, measure, settings) {
  lapply(seq_along(prediction@labels), function(run) {
    labels <- prediction@labels[[run]]
    figures <- stats::setNames(value@y.values[run], measure)
    if (length(value@x.values)) figures[settings$x_measure] <- value@x.values[run]
    c(settings, list(
      truth = factor(as.character(labels), levels(labels)), value = as.numeric(prediction@predictions[[run]]),
      event = levels(labels)[2], measure = measure, figures = figures
    ))
  })
}

# Not so the concordance that coxph and other packages' models compute as they are fitted.
is_asked_for <- function(caller) {
  package <- if (is.null(caller)) "R_GlobalEnv" else environmentName(topenv(environment(caller)))
  package %in% c("R_GlobalEnv", "base", "survival") && !identical(caller, survival::coxph)
}

of_concordance <- function(y, x, value, ...) {
  observed <- if (inherits(y, "Surv")) as_observed(y) else list(truth = rep(1, length(y)), time = rank(y))
  lapply(seq_len(NCOL(x)), function(at) {
    c(observed, list(value = as.matrix(x)[, at], figures = list(concordance = value$concordance[[at]]), ...))
  })
}

# `risks` is the long table that Score computes from, and `order` the order in which it has the rows.
of_score <- function(value, risks, order, ...) {
  risks <- as.data.frame(risks)
  names(risks) <- sub("^riskRegression_", "", names(risks))
  if (is.numeric(risks$model)) risks$model <- names(value$models)[match(risks$model, value$models)]
  scores <- lapply(value[intersect(c("AUC", "Brier"), names(value))], function(x) as.data.frame(x$score))
  keys <- intersect(c("model", "times"), names(risks))
  lapply(unname(split(risks, risks[keys], drop = TRUE)), function(rows) {
    figures <- do.call(c, unname(Map(scores, names(scores), f = function(table, measure) {
      row <- as.list(merge(rows[1, keys, drop = FALSE], table)[setdiff(names(table), keys)])
      is_estimate <- names(row) %in% c(measure, "IPA")
      stats::setNames(row, ifelse(is_estimate, names(row), paste(measure, "/", names(row))))
    })))
    rows$row <- if (length(order)) order[rows$ID] else rows$ID
    rows <- rows[order(rows$row), ]
    observed <- if (is.null(rows[["time"]])) {
      list(truth = factor(rows$event, 0:1), event = "1")
    } else {
      is_competing <- rows[["event"]] != match(value$cause, value$states)
      cause <- if (length(is_competing)) 1 + is_competing else 1
      list(truth = cause * (rows$status != 0), time = rows$time, horizon = rows$times[1])
    }
    name <- paste(c(as.character(rows$model[1]), rows$times[1]), collapse = " at ")
    is_null <- rows$model[1] == "Null model"
    about <- list(name = name, is_null = is_null, figures = Filter(length, figures), ...)
    c(observed, list(value = rows$risk, row = rows$row), about)
  })
}
