# What a fitted model predicts for new rows, as arguments of evaluate().

is_fitted <- function(x) !is.null(job_for("predict", x)) || !is.null(job_for("risks", x))

# The code of the times in a Cox model's Surv(), whose name may be their unit.
time_of <- function(fit) {
  outcome <- if (inherits(fit, "coxph")) stats::terms(fit)[[2]]
  if (is.call(outcome) && length(outcome) > 2) name_for(outcome[[2]], "time")
}

predictions_of <- function(fit, newdata, horizon) {
  if (!is_fitted(fit) || inherits(fit, "rms")) {
    fail(
      "With newdata, give an lm, glm, coxph, train, randomForest, ranger or fitted workflow, or a named ",
      "list of them, not ",
      class(fit)[1],
      ". For any other, add its predictions to the data and name that column."
    )
  }
  truth <- ask_adapter("observed", fit, newdata)
  if (!is.null(job_for("risks", fit))) {
    risks_by <- function(horizon) ask_adapter("risks", fit, newdata, horizon)
    if (length(horizon) < 2) {
      return(list(truth = truth, score = risks_by(horizon)))
    }
    risks <- list2DF(stats::setNames(lapply(horizon, risks_by), horizon))
    return(list(truth = truth, score = risks))
  }
  result <- predicted_for(fit, newdata)
  if (!is.null(result$value)) {
    if (inherits(fit, "glm") && grepl("^(quasi)?binomial", fit$family$family)) {
      fail("The outcome of a binomial glm must be one column with two classes.")
    }
    return(list(truth = truth, predicted = result$value, task = "regression"))
  }
  classes <- levels(result$class)
  event <- if (length(classes) == 2) list(positive = job_for("event", fit)(classes))
  has_probabilities <- length(result$probabilities) > 0
  output <- if (has_probabilities) {
    list(probabilities = list2DF(result$probabilities))
  } else {
    list(predicted = result$class)
  }
  c(list(truth = truth), output, event)
}

# Of one model, or of a named list of them. `given` names the arguments that the user has.
arguments_from <- function(fits, name, newdata, horizon, given) {
  if (!is.data.frame(newdata)) {
    fail("newdata must be a data frame.")
  }
  if (is.object(fits) || !is.list(fits)) {
    fits <- stats::setNames(list(fits), name)
  }
  if (is.null(names(fits)) || anyDuplicated(c("", names(fits)))) {
    fail("Give each model its own name.")
  }
  results <- lapply(fits, predictions_of, newdata, horizon)
  outputs <- c("predicted", "score", "probabilities")
  shared <- lapply(results, function(result) {
    lapply(result[setdiff(names(result), c(outputs, given))], unname)
  })
  if (!all(vapply(shared, identical, NA, shared[[1]]))) {
    fail("The models differ in their outcome or their event. Give truth and positive.")
  }
  by_model <- lapply(stats::setNames(nm = outputs), function(at) {
    Filter(length, lapply(results, `[[`, at))
  })
  is_own <- Reduce(`|`, lapply(fits, were_fitted, newdata))
  split <- if (any(is_own)) ifelse(is_own, "training", "new")
  structure(
    Filter(length, c(shared[[1]], by_model, list(split = split))),
    time = time_of(fits[[1]]),
    is_own = is_own
  )
}

# The splits, among those that the user gave, that hold the rows which a model was fitted to.
development_among <- function(labels, is_own) {
  own <- unique(as.character(labels[is_own]))
  if (any(as.character(labels[!is_own]) %in% own)) {
    fail(
      "A split of newdata has both rows that the model was fitted to and new ones. ",
      "Leave the former out, or give them a split of their own."
    )
  }
  as.list(own)
}
