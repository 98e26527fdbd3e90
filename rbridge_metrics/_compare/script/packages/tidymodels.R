# yardstick's metrics, of tables and in the `_vec` functions through which the others pass; tune's means.

YARDSTICK_SETTINGS <- c("estimator", "beta", "prevalence", "weighting", "bias", "sum", "na_rm")

when_loaded("yardstick", function() {
  for (name in grep("_vec$", getNamespaceExports("yardstick"), value = TRUE)) {
    if (
      !all(
        c("truth", "estimate", "case_weights") %in% names(formals(asNamespace("yardstick")[[name]]))
      )
    ) {
      next
    }
    metric <- sub("_vec$", "", name)
    record(
      paste0("yardstick::", name),
      c("truth", "estimate", "case_weights"),
      c(YARDSTICK_SETTINGS, "event_level", "options"),
      bquote(ours$of_yardstick(.(metric), frame, truth, estimate, case_weights, value)),
      called = paste0("yardstick::", metric),
      most = 1000
    )
    record(
      paste0("yardstick::", metric, ".table"),
      "data",
      c(YARDSTICK_SETTINGS, "event_level"),
      bquote(ours$of_yardsticks_table(.(metric), frame, data, value)),
      called = paste0("yardstick::", metric)
    )
  }
})

# The record of one metric. `frame` is that of its call, which has its settings.
of_yardstick <- function(name, frame, truth, estimate, weights, value) {
  if (inherits(estimate, "class_pred")) {
    estimate <- factor(as.character(estimate), levels(truth))
  }
  output <- if (is.matrix(estimate)) {
    list(probabilities = stats::setNames(as.data.frame(estimate), levels(truth)))
  } else {
    as_output(estimate)
  }
  c(
    as_observed(truth),
    output,
    list(
      weights = if (!is.null(weights)) as.numeric(weights),
      event = if (nlevels(truth) == 2) levels(truth)[1 + identical(frame$event_level, "second")],
      is_event_by_default = TRUE,
      is_no_model = isTRUE(state$is_resampling),
      figures = stats::setNames(list(value), name),
      settings = mget(intersect(YARDSTICK_SETTINGS, ls(frame)), frame)
    )
  )
}

of_yardsticks_table <- function(name, frame, table, value) {
  c(
    as_pair(table),
    list(
      event = if (nrow(table) == 2) rownames(table)[1 + identical(frame$event_level, "second")],
      is_event_by_default = TRUE,
      figures = stats::setNames(list(value$.estimate), name),
      settings = c(list(na_rm = TRUE), mget(intersect(YARDSTICK_SETTINGS, ls(frame)), frame))
    )
  )
}

# The predictions within tune's resampling are not the script's to deliver.
for (name in c("tune::fit_resamples", "tune::tune_grid", "tune::tune_bayes")) {
  watch(
    name,
    hides_its_calls = FALSE,
    before = quote({
      ours$state$is_resampling <- TRUE
      function() ours$state$is_resampling <- FALSE
    })
  )
}

# What collect_metrics() and show_best() print. Each fold's figure has its own record.
record(
  "tune::estimate_tune_results",
  "x",
  NA,
  quote(ours$of_means(x, value)),
  called = "tune::collect_metrics"
)

# The record of each metric's mean and standard error, with the folds' figures that they are of.
of_means <- function(results, means) {
  folds <- do.call(rbind, results$.metrics[results$id != "Apparent"])
  has_several <- length(unique(means$.config)) > 1
  named <- function(rows) paste0(if (has_several) paste(rows$.config, "/ "), rows$.metric)
  names <- c(named(means), paste(named(means), "/ std_err"))
  figures <- stats::setNames(as.list(c(means$mean, means$std_err)), names)
  estimates <- split(folds$.estimate, named(folds))
  if (!anyDuplicated(names)) {
    list(figures = figures, sizes = means$n, settings = list(estimates = estimates))
  }
}

watch_predicting(
  "tune::collect_predictions",
  quote(ours$keep_collected(x, deparse1(substitute(x, frame)), value)),
  "x"
)

# Keeps the held-out predictions of collect_predictions(), unless they are of several tunings.
keep_collected <- function(results, name, rows) {
  if (length(unique(rows[[".config"]])) > 1) {
    return(NULL)
  }
  rows <- rows[order(rows$.row), ]
  folds <- do.call(paste, as.list(rows[grepl("^id[0-9]?$", names(rows))]))
  places <- list(row = rows$.row, fold = if (length(unique(folds)) > 1) folds)
  places$id <- if (!is.null(state$id)) results$splits[[1]]$data[[state$id]][rows$.row]
  about <- c(identity_of(known_model(results, name)), places)
  outcome <- rows[[attr(results, "outcomes")]]
  state$new_rows <- list(list(level = PLAIN, value = rows[!startsWith(names(rows), ".pred")]))
  keep_as_predictions(c(about, as_output(rows), as_observed(outcome)))
}

# A workflow keeps its training rows only as its recipe left them.
watch(
  "workflows::.fit_pre",
  quote(ours$remember_training(value$pre$mold, data)),
  "data",
  hides_its_calls = FALSE,
  is_never_hidden = TRUE,
  most = Inf
)

watch(
  "rsample::as.data.frame.rsplit",
  quote(ours$remember_rows(value, as.integer(x, data = data))),
  hides_its_calls = FALSE,
  is_never_hidden = TRUE,
  most = Inf
)
watch(
  "rsample::new_rset",
  quote(
    if (!inherits(value, "tune_results") && nrow(value) > 1) {
      ours$keep_folds(
        lapply(value$splits, as.integer, "analysis"),
        lapply(value$splits, as.integer, "assessment")
      )
    }
  )
)
