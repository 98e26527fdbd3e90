# What a fitted model predicts for new rows, as arguments of evaluate().

is_fitted <- function(x) {
  has_method <- function(class) !is.null(utils::getS3method("predict", class, optional = TRUE))
  can_predict <- has_own("predict", x) ||
    has_own("risks", x) ||
    any(vapply(oldClass(x), has_method, NA))
  can_predict && !is.data.frame(x)
}

# The code of the times in a model's Surv() or Hist(), whose name may be their unit.
time_of <- function(fit) {
  outcome <- tryCatch(ask_adapter("response", fit), error = function(error) NULL)
  if (is.call(outcome) && length(outcome) > 2) name_for(outcome[[2]], "time")
}

# The arguments for one model. `given` has the user's own `truth`, `positive` and `horizon`.
predictions_of <- function(fit, name, newdata, given) {
  withCallingHandlers(
    {
      lapply(ask_adapter("packages", fit), loadNamespace)
      own_truth <- as_surv(ask_adapter("observed", fit, newdata, given$scope))
      truth <- if (is.null(own_truth)) given$truth else own_truth
      is_of_times <- inherits(truth, "Surv") || (is.null(truth) && !is.null(given$horizon))
      outputs <- if (is_of_times || inherits(fit, "coxph")) {
        risks_of(fit, newdata, given, own_truth)
      } else {
        outputs_of(fit, newdata, truth)
      }
    },
    error = function(error) {
      if (!inherits(error, "rbridge_error")) cannot_use(fit, name, error, given)
    }
  )
  c(list(truth = own_truth), outputs)
}

# Says why a model cannot be used, and gives the line of R that would make its column.
cannot_use <- function(fit, name, error, given) {
  line <- ask_adapter("by_hand", fit, given$code[[name]], given$rows, given$horizon)
  fail(
    sprintf("The %s model %s could not predict these rows: ", class(fit)[1], name),
    trimws(conditionMessage(error)),
    "\nIf that cannot be mended, make its predictions yourself, with any arguments that it needs:\n",
    sprintf("  p <- %s\n", line),
    sprintf("Then call evaluate(%s, truth = ..., score = p), or predicted = p.", given$rows),
    class = c("rbridge_model_error", "rbridge_input_error")
  )
}

# The cause whose risks are wanted, if the model has several.
cause_of <- function(fit, own_truth, given) {
  own <- ask_adapter("cause", fit)
  if (is.null(own) && length(attr(own_truth, "states")) < 2) {
    return(NULL)
  }
  if (is.null(own) && is.null(given$positive)) {
    fail("The model's outcome has competing events. Name the one of interest as positive.")
  }
  if (is.null(given$positive)) own else given$positive
}

risks_of <- function(fit, newdata, given, own_truth) {
  cause <- if (!inherits(fit, "coxph")) cause_of(fit, own_truth, given)
  risks_by <- function(horizon) {
    risks <- risks_for(fit, newdata, horizon, cause)
    if (all(is.na(risks))) {
      fail(
        "The model has no risks at the horizon of ",
        horizon,
        ". Pass an earlier horizon, until which the rows that it was fitted to were followed."
      )
    }
    risks
  }
  horizons <- given$horizon
  score <- if (length(horizons) < 2) {
    risks_by(horizons)
  } else {
    list2DF(stats::setNames(lapply(horizons, risks_by), horizons))
  }
  list(score = score, positive = if (!is.null(cause)) as.character(cause))
}

outputs_of <- function(fit, newdata, truth) {
  result <- predicted_for(fit, newdata)
  if (!is.null(result$value)) {
    return(numbers_of(fit, result$value, truth))
  }
  classes <- if (is.null(result$class)) names(result$probabilities) else levels(result$class)
  output <- if (length(result$probabilities)) {
    list(probabilities = list2DF(result$probabilities))
  } else {
    list(predicted = result$class)
  }
  # Only some packages have a custom for the event. Otherwise the user is asked for it.
  has_event <- length(classes) == 2 && has_own("predict", fit)
  c(output, if (has_event) list(positive = job_for("event", fit)(classes)))
}

# Numbers are amounts, unless they lie between 0 and 1 and the outcome has two classes. By R's
# custom they are then the probability of the second.
numbers_of <- function(fit, values, truth) {
  is_binomial <- inherits(fit, "glm") && any(grepl("^(quasi)?binomial", fit$family$family))
  is_amount <- is.null(truth) || is.numeric(truth)
  # An adapter that gives a 0/1 outcome plain numbers knows them to be amounts, as lm's are.
  may_be_event <- is_binomial || !has_own("predict", fit)
  has_classes <- !is_amount || (may_be_event && NCOL(truth) == 1 && all(truth %in% c(0, 1, NA)))
  classes <- if (has_classes) levels(as.factor(truth))
  if (length(classes) == 2 && all(values >= 0 & values <= 1, na.rm = TRUE)) {
    probabilities <- as.data.frame(of_two_classes(values, classes)$probabilities)
    return(list(probabilities = probabilities, positive = classes[2]))
  }
  if (is_binomial) {
    fail("The outcome of a binomial glm must be one column with two classes.")
  }
  if (!is_amount) {
    stop("predict() gives numbers that are not the probability of one of two classes")
  }
  list(predicted = values, task = "regression")
}

# Whether one outcome is another's `cause`, with the competing events taken as censored.
is_cause_of <- function(outcome, competing, cause) {
  inherits(outcome, "Surv") &&
    attr(outcome, "type") == "right" &&
    identical(unname(outcome[, 1]), unname(competing[, 1])) &&
    identical(
      unname(outcome[, 2] == 1),
      unname(competing[, 2] == match(cause, attr(competing, "states")))
    )
}

# A Cox model of one cause is judged on the outcome with all causes, if another model has that.
with_competing_events <- function(results) {
  has_causes <- function(result) length(attr(result$truth, "states")) && !is.null(result$positive)
  full <- Find(has_causes, results)
  lapply(results, function(result) {
    if (!is.null(full) && is_cause_of(result$truth, full$truth, full$positive)) {
      result[c("truth", "positive")] <- full[c("truth", "positive")]
    }
    result
  })
}

# The one value that the models have for an argument that the user has not given.
shared_by <- function(results, argument) {
  values <- unique(lapply(results, function(result) plain_outcome(result[[argument]])))
  if (length(values) > 1) {
    fail(switch(
      argument,
      truth = "The models do not all name the same outcome. Give it as truth.",
      positive = "The models do not all name the same event. Give it as positive.",
      "Some of the models predict amounts and others do not, so evaluate them apart."
    ))
  }
  results[[1]][[argument]]
}

plain_outcome <- function(y) {
  if (inherits(y, "Surv")) list(as.vector(unclass(y)), attr(y, "states")) else unname(y)
}

as_named_list <- function(fits, code) {
  if (is.object(fits) || !is.list(fits)) {
    return(stats::setNames(list(fits), name_for(code, "model")))
  }
  if (is.null(names(fits)) || anyDuplicated(c("", names(fits)))) {
    fail("Give each model its own name, as in list(old = fit1, new = fit2).")
  }
  fits
}

# How the user can write each model, for the line of R in a message.
code_of_each <- function(fits, code) {
  if (is.object(fits) || !is.list(fits)) {
    return(stats::setNames(list(deparse1(code)), name_for(code, "model")))
  }
  sapply(names(fits), simplify = FALSE, function(name) {
    deparse1(if (rlang::is_call(code, "list")) code[[name]] else call("[[", code, name))
  })
}

# Of one model, or of a named list of them. `code` has the user's code for those and for `newdata`,
# `quosures` the other arguments, and `scope` is where the call was made.
arguments_from <- function(fits, newdata, code, quosures, scope) {
  if (!is.data.frame(newdata)) {
    fail("newdata must be a data frame.")
  }
  value_of <- function(name) {
    tryCatch(rlang::eval_tidy(quosures[[name]], newdata), error = function(error) {
      fail(name, ": ", conditionMessage(error))
    })
  }
  given <- sapply(c("truth", "positive", "horizon"), value_of, simplify = FALSE)
  if (rlang::is_string(given$truth)) {
    given$truth <- newdata[[given$truth]]
  }
  given$truth <- as_surv(given$truth)
  given$code <- code_of_each(fits, code$data)
  given$scope <- scope
  given$rows <- name_for(code$newdata, "newdata")
  fits <- as_named_list(fits, code$data)

  results <- Map(predictions_of, fits, names(fits), list(newdata), list(given))
  results <- with_competing_events(results)
  left <- setdiff(c("truth", "task", "positive"), names(quosures))
  shared <- sapply(left, shared_by, results = results, simplify = FALSE)
  if ("truth" %in% left && is.null(shared$truth)) {
    fail("The model does not say which column of newdata is its outcome. Give it as truth.")
  }
  by_model <- sapply(c("predicted", "score", "probabilities"), simplify = FALSE, function(output) {
    parts <- lapply(results, `[[`, output)
    given <- Filter(length, parts)
    # `predicted` keeps a place for every model, so that they stay in their order.
    if (length(given) && output == "predicted") parts else given
  })
  is_own <- Reduce(
    `|`,
    lapply(fits, function(fit) {
      where_fitted <- environment(terms_of(fit))
      own <- function() {
        ask_adapter("training", fit, if (is.null(where_fitted)) scope else where_fitted)
      }
      were_fitted(fit, newdata, own())
    })
  )
  split <- if (any(is_own)) ifelse(is_own, "training", "new")
  structure(
    Filter(length, c(shared, by_model, list(split = split))),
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
