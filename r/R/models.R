# What a fitted model predicts for new rows, as arguments of evaluate().

is_fitted <- function(x) inherits(x, c("lm", "coxph", "train", "workflow"))

# As the model transformed it: scale(y), say, keeps the training rows' mean.
observed_by <- function(terms, newdata) {
  if (all(all.vars(terms[[2]]) %in% names(newdata))) {
    outcome <- c(as.list(attr(terms, "predvars"))[-1], terms[[2]])[[1]]
    eval(outcome, newdata, environment(terms))
  }
}

# A step that new rows skip leaves their outcome on another scale, so the user must give it.
skips_outcome <- function(recipe, outcome) {
  touches <- function(step) isTRUE(step$skip) && any(outcome %in% recipes::tidy(step)$terms)
  any(vapply(recipe$steps, touches, NA))
}

of_glm <- function(fit, newdata) {
  truth <- observed_by(stats::terms(fit), newdata)
  values <- stats::predict(fit, newdata, type = "response")
  if (!grepl("^(quasi)?binomial", stats::family(fit)$family)) return(of_learner(truth, values))
  classes <- levels(droplevels(as.factor(stats::model.response(stats::model.frame(fit)))))
  if (NCOL(truth) > 1 || length(classes) != 2) {
    fail("The outcome of a binomial glm must be one column with two classes.")
  }
  probabilities <- stats::setNames(data.frame(1 - values, values), classes)
  list(truth = truth, probabilities = probabilities, positive = classes[2]) # as glm has it
}

of_coxph <- function(fit, newdata, horizon) {
  if (inherits(fit, "coxphms")) fail("Pass a multi-state model's risks as score, with a Surv as truth.")
  has_no_terms <- inherits(fit, "coxph.null")
  if (has_no_terms && (length(attr(stats::terms(fit), "specials")$strata) || !is.null(fit$weights))) {
    fail("survival cannot predict from a Cox model of only an offset, with strata or weights. Pass its risks as score.")
  }
  score <- stats::predict(fit, newdata, type = "lp", reference = "sample")
  if (!is.null(horizon)) {
    is_known <- !is.na(score)
    surviving <- if (has_no_terms) {
      # survfit gives such a model one curve, that of the mean offset, whatever newdata holds.
      summary(survival::survfit(fit), times = horizon)$surv^exp(score[is_known] - mean(fit$linear.predictors))
    } else {
      curves <- survival::survfit(fit, newdata = newdata[is_known, , drop = FALSE], se.fit = FALSE)
      as.vector(summary(curves, times = horizon)$surv)
    }
    if (length(surviving) != sum(is_known)) {
      fail(
        "The model was fitted to rows that were not followed until the horizon of ", horizon,
        ", in some stratum at least, so it has no risks for that time. Pass an earlier horizon."
      )
    }
    score[is_known] <- 1 - surviving
  }
  list(truth = observed_by(stats::terms(fit), newdata), score = score)
}

# The code of the times in a Cox model's Surv(), whose name may be their unit.
time_of <- function(fit) {
  outcome <- if (inherits(fit, "coxph")) stats::terms(fit)[[2]]
  if (is.call(outcome) && length(outcome) > 2) name_for(outcome[[2]], "time")
}

# As in caret and tidymodels, the first of two classes is the event.
of_learner <- function(truth, predicted, probabilities) {
  if (is.numeric(predicted)) return(list(truth = truth, predicted = predicted, task = "regression"))
  event <- if (nlevels(predicted) == 2) list(positive = levels(predicted)[1])
  output <- if (is.null(probabilities)) list(predicted = predicted) else list(probabilities = probabilities)
  c(list(truth = truth), output, event)
}

of_train <- function(fit, newdata) {
  roles <- fit$recipe$var_info
  outcome <- c(roles$variable[roles$role %in% "outcome"], ".outcome")[1]
  truth <- if (is.null(fit$terms)) newdata[[outcome]] else observed_by(fit$terms, newdata)
  if (is.numeric(truth) && !is.null(fit$recipe)) {
    truth <- if (!skips_outcome(fit$recipe, outcome)) recipes::bake(fit$recipe, newdata)[[outcome]]
  }
  predicted <- function(type) {
    kept <- rep(TRUE, nrow(newdata)) # caret drops incomplete rows without a trace
    if (!is.null(fit$terms)) {
      frame <- stats::model.frame(stats::delete.response(fit$terms), newdata, na.action = stats::na.pass)
      kept <- stats::complete.cases(frame)
    }
    found <- stats::predict(fit, newdata[kept, , drop = FALSE], type = type)
    at <- replace(cumsum(kept), !kept, NA)
    if (is.data.frame(found)) found[at, ] else found[at]
  }
  has_probabilities <- fit$modelType == "Classification" && !is.null(fit$modelInfo$prob)
  of_learner(truth, predicted("raw"), if (has_probabilities) predicted("prob"))
}

# A recipe or a formula may transform the outcome, and the predictions are then on that scale.
observed_for <- function(flow, newdata) {
  blueprint <- workflows::extract_mold(flow)$blueprint
  outcome <- blueprint$ptypes$outcomes
  is_lost <- is.numeric(outcome[[1]]) && skips_outcome(blueprint$recipe, names(outcome))
  if (!is_lost && all(names(outcome) %in% names(newdata))) {
    hardhat::forge(newdata, blueprint, outcomes = TRUE)$outcomes[[1]]
  }
}

of_workflow <- function(fit, newdata) {
  predicted <- stats::predict(fit, newdata)[[1]]
  probabilities <- if (is.factor(predicted)) {
    tryCatch(stats::predict(fit, newdata, type = "prob"), error = function(error) NULL) # it has none
  }
  of_learner(observed_for(fit, newdata), predicted, probabilities)
}

predictions_of <- function(fit, newdata, horizon) {
  if (!is_fitted(fit) || inherits(fit, "rms")) {
    fail(
      "With newdata, give an lm, glm, coxph, train or fitted workflow, or a named list of them, not ",
      class(fit)[1], ". For any other, add its predictions to the data and name that column."
    )
  }
  if (inherits(fit, "coxph")) return(of_coxph(fit, newdata, horizon))
  if (inherits(fit, "lm")) return(of_glm(fit, newdata))
  if (inherits(fit, "train")) of_train(fit, newdata) else of_workflow(fit, newdata)
}

# The rows that a model was fitted to and the new ones, in the same columns. NULL if it keeps none.
own_and_new <- function(fit, newdata, truth) {
  if (inherits(fit, "workflow")) {
    mold <- workflows::extract_mold(fit)
    new <- hardhat::forge(newdata, mold$blueprint)$predictors
    return(list(c(mold$predictors, mold$outcomes), c(new, list(truth))))
  }
  if (inherits(fit, "train")) {
    columns <- intersect(names(fit$trainingData), names(newdata))
    return(list(fit$trainingData[columns], newdata[columns]))
  }
  new <- stats::model.frame(stats::terms(fit), newdata, na.action = stats::na.pass)
  list(stats::model.frame(fit)[names(new)], new)
}

# Which of the new rows the model was fitted to. Rows with few distinct values may be equal by chance,
# so they count only if all the rows are the same. Those that lack a value have no say.
were_fitted <- function(fit, newdata, truth) {
  keys_of <- function(columns) {
    flat <- unlist(lapply(unname(columns), function(x) if (is.matrix(x)) asplit(unclass(x), 2) else list(x)), FALSE)
    keys <- do.call(paste, lapply(flat, function(x) if (is.numeric(x)) signif(x, 10) else x))
    replace(keys, Reduce(`|`, lapply(flat, is.na)), NA)
  }
  keys <- tryCatch(lapply(own_and_new(fit, newdata, truth), keys_of), error = function(error) NULL)
  own <- sort(keys[[1]])
  new <- sort(keys[[2]])
  if (!length(own) || length(keys[[2]]) != nrow(newdata)) return(logical(nrow(newdata)))
  are_distinct <- mean(duplicated(own) | duplicated(own, fromLast = TRUE)) < 0.5
  if (identical(own, new) || are_distinct && all(new %in% own)) return(!logical(nrow(newdata)))
  are_distinct & all(own %in% new) & keys[[2]] %in% own
}

# Of one model, or of a named list of them. `given` names the arguments that the user has.
arguments_from <- function(fits, name, newdata, horizon, given) {
  if (!is.data.frame(newdata)) fail("newdata must be a data frame.")
  if (is.object(fits) || !is.list(fits)) fits <- stats::setNames(list(fits), name)
  if (is.null(names(fits)) || anyDuplicated(c("", names(fits)))) fail("Give each model its own name.")
  found <- lapply(fits, predictions_of, newdata, horizon)
  outputs <- c("predicted", "score", "probabilities")
  shared <- lapply(found, function(each) lapply(each[setdiff(names(each), c(outputs, given))], unname))
  if (!all(vapply(shared, identical, NA, shared[[1]]))) {
    fail("The models differ in their outcome or their event. Give truth and positive.")
  }
  by_model <- lapply(stats::setNames(nm = outputs), function(at) Filter(length, lapply(found, `[[`, at)))
  is_own <- Reduce(`|`, Map(were_fitted, fits, list(newdata), lapply(found, `[[`, "truth")))
  split <- if (any(is_own)) ifelse(is_own, "training", "new")
  structure(Filter(length, c(shared[[1]], by_model, list(split = split))), time = time_of(fits[[1]]), is_own = is_own)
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
