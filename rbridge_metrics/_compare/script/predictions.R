# What a model predicted, for which rows, and what was observed in them.

MOST_GROUPS <- 12
NOT_OF_AN_OUTCOME <- c("preProcess", "dummyVars", "prcomp", "princomp", "loess", "smooth.spline")
INVERSES <- list(log = exp, log1p = expm1, log10 = function(x) 10^x, sqrt = function(x) x^2)
# By class: what a model holds, which scripts use without a call to predict.
HELD_BY <- list(
  lm = function(model) model[["fitted.values"]],
  coxph = function(model) model[["linear.predictors"]],
  randomForest = function(model) list(predictions = model$predicted, posterior = model[["votes"]])
)

part <- function(model, name) if (is.list(model)) .subset2(model, name)

as_observed <- function(y) {
  if (inherits(y, "Surv")) {
    return(if (attr(y, "type") %in% c("right", "mright")) list(truth = y[, 2], time = y[, 1]))
  }
  if (is.logical(y)) y <- factor(y, c(FALSE, TRUE))
  if (NCOL(y) == 1 && !is.null(y)) list(truth = if (is.character(y)) factor(y) else drop(y))
}

# A list with `predicted` classes, a numeric `value` or `probabilities`; NULL for anything else.
as_output <- function(x) {
  if (is.data.frame(x) && any(grepl("^\\.(pred|fitted)", names(x)))) {
    scored <- setdiff(grep("^\\.pred_", names(x), value = TRUE), ".pred_class")
    classes <- stats::setNames(as.data.frame(x)[scored], sub("^\\.pred_", "", scored))
    single <- intersect(c(".pred", ".fitted", ".pred_linear_pred", ".pred_class"), names(x))
    return(c(do.call(c, unname(lapply(x[single], as_output))), as_output(classes)))
  }
  if (is.list(x) && !is.data.frame(x)) {
    held <- intersect(c("class", "posterior", "predictions", "fit"), names(x))
    return(do.call(c, unname(lapply(unclass(x)[held], as_output))))
  }
  if (is.factor(x) || is.character(x)) {
    return(c(list(predicted = as.factor(drop(x))), as_output(attr(x, "probabilities"))))
  }
  if (!length(x) || !is.numeric(x <- as.matrix(x))) return(NULL)
  if (ncol(x) == 1 || identical(colnames(x)[1], "fit")) return(list(value = x[, 1]))
  if (!is.null(colnames(x)) && all(abs(rowSums(x) - 1) < 1e-6, na.rm = TRUE)) {
    list(probabilities = as.list(as.data.frame(unclass(x))))
  }
}

response_of <- function(model) {
  if (inherits(model, "workflow")) return(as.symbol(names(workflows::extract_mold(model)$outcomes)))
  if (inherits(model, "model_fit") && length(model$preproc$y_var) == 1) return(as.symbol(model$preproc$y_var))
  if (inherits(model, "model_fit")) return(response_of(model$fit))
  roles <- part(model, "recipe")$var_info
  name <- c(part(model, "dependent.variable.name"), roles$variable[roles$role %in% "outcome"])
  if (length(name) == 1) return(as.symbol(name))
  for (formula in list(part(model, "terms"), part(model, "Terms"), part(model, "call")[[2]])) {
    if (is.call(formula) && identical(formula[[1]], quote(`~`)) && length(formula) == 3) return(formula[[2]])
  }
}

observed_in <- function(rows, response, model) {
  if (is.null(response) || !is.list(rows)) return(NULL)
  for (name in intersect(c(deparse1(response), ".outcome"), names(rows))) return(rows[[name]])
  scope <- if (is.environment(made_in <- environment(part(model, "terms")))) made_in else globalenv()
  if (all(all.vars(response) %in% names(rows))) eval(response, rows, scope)
}

training_rows <- function(model) {
  if (inherits(model, "workflow")) return(workflows::extract_mold(model)$outcomes)
  if (inherits(model, "model_fit")) return(training_rows(model$fit))
  named <- part(model, "call")$data
  named <- if (is.symbol(named)) get0(as.character(named), globalenv())
  Find(is.data.frame, list(part(model, "trainingData"), part(model, "model"), named))
}

# Rows are the same if they have the same names and the same values.
includes_training_rows <- function(rows, training) {
  shared <- intersect(names(rows), names(training))
  at <- match(attr(training, "row.names"), attr(rows, "row.names"))
  both <- which(!is.na(at))
  is_same <- function(name) identical(as.vector(rows[[name]][at[both]]), as.vector(training[[name]][both]))
  length(shared) && length(both) > 1 && all(vapply(shared, is_same, NA))
}

# A tibble has no row names, so those of rsample's last few splits are kept beside them.
remember_rows <- function(rows, numbers) {
  state$splits <- c(list(list(rows = rows, numbers = numbers)), utils::head(state$splits, 3))
  NULL
}

row_names <- function(rows) {
  is_part_of <- function(split) {
    columns <- names(split$rows)
    all(columns %in% names(rows)) && identical(as.list(rows)[columns], as.list(split$rows)[columns])
  }
  split <- Find(is_part_of, state$splits)
  if (.row_names_info(rows) < 0 && !is.null(split)) split$numbers else attr(rows, "row.names")
}

# Its name before this statement, if it had one, and a number that tells it from other fits.
identity_of <- function(model, code) {
  seen <- Find(function(each) identical(each$model, model), state$models)
  if (!is.null(seen)) return(seen[-1])
  lists <- Filter(function(x) is.list(x) && !is.object(x) && length(x) <= 100, state$variables)
  within <- Map(function(x, name) {
    places <- if (is.null(names(x))) sprintf("[[%d]]", seq_along(x)) else sprintf("$%s", names(x))
    stats::setNames(x, paste0(name, places, recycle0 = TRUE))
  }, lists, names(lists))
  among <- c(state$variables, do.call(c, unname(within)))
  name <- as.character(names(among))[vapply(among, identical, NA, model)][1]
  state$fits <- sum(state$fits, 1)
  if (is.na(name)) name <- deparse(code, 40, nlines = 1)
  seen <- list(model = model, name = name, fit = state$fits)
  state$models <- c(list(seen), utils::head(state$models, 7))
  seen[-1]
}

# `arguments` are those of predict after the model.
predictions_of <- function(model, code, value, arguments = list()) {
  if (inherits(model, NOT_OF_AN_OUTCOME) || is.null(output <- as_output(value))) return(NULL)
  names(arguments) <- c(names(arguments), character(length(arguments)))[seq_along(arguments)]
  may_be_rows <- names(arguments) != "data" | inherits(model, "ranger")
  new <- Find(function(x) length(dim(x)) == 2, arguments[may_be_rows])
  types <- c(arguments[startsWith(names(arguments), "type")], Filter(is.character, arguments))
  type <- c(unlist(types), "")[[1]]
  if (inherits(model, "glm") && (!nzchar(type) || type %in% c("link", "lp"))) {
    to_response <- if (inherits(model, "lrm")) stats::plogis else model$family$linkinv
    output$value <- to_response(output$value)
  }
  training <- training_rows(model)
  rows <- if (is.null(new)) training else new
  n <- length(if (is.null(output$probabilities)) output[[1]] else output$probabilities[[1]])
  if (NROW(rows) != n) { # incomplete rows were dropped
    kept <- match(rownames(as.matrix(value)), rownames(rows))
    rows <- if (length(kept) == n && !anyNA(kept)) rows[kept, , drop = FALSE]
  }
  response <- response_of(model)
  y <- if (is.null(new) && NROW(part(model, "y")) == n && (is.null(rows) || inherits(model, "coxph"))) model$y
  if (is.null(y)) y <- observed_in(rows, response, model)
  fitted_to <- observed_in(training, response, model)
  classes <- levels(fitted_to)
  if (length(y) && length(classes) && all(y %in% c(classes, NA))) y <- factor(y, classes)
  is_out_of_bag <- inherits(model, "randomForest")
  if (is.null(y)) look_for_outcome(n)
  about <- c(identity_of(model, code), list(
    row = if (is.data.frame(rows)) row_names(rows) else rownames(rows),
    id = if (is.data.frame(rows) && isTRUE(state$id %in% names(rows))) rows[[state$id]],
    groups = if (is.data.frame(new) && n <= 1e5) groups_in(rows, all.vars(response)),
    is_training = if (is.null(new)) !is_out_of_bag else includes_training_rows(new, training)
  ))
  found <- list(c(about, output, as_observed(y)))
  inverse <- if (is.call(response) && length(response) == 2) INVERSES[[deparse1(response[[1]])]]
  if (is.null(inverse) || is.null(output$value)) return(found)
  about[c("name", "fit")] <- list(paste(about$name, "(back-transformed)"), -about$fit)
  c(found, list(c(about, list(value = inverse(output$value), truth = if (!is.null(y)) inverse(y)))))
}

look_for_outcome <- function(n) {
  state$unobserved <- union(state$unobserved, n)
  watch_operators()
}

groups_in <- function(rows, outcome) {
  has_few <- function(x) is.atomic(x) && is.null(dim(x)) && length(unique(x)) <= MOST_GROUPS
  columns <- utils::head(as.list(rows)[setdiff(names(rows), outcome)], 50)
  if (NROW(rows) > MOST_GROUPS) lapply(Filter(has_few, columns), factor)
}

held_by <- function(model, name) {
  for (class in intersect(class(model), names(HELD_BY))) {
    return(predictions_of(model, as.symbol(name), HELD_BY[[class]](model), list(type = "response")))
  }
}

# The arguments in `...` that the method has used. Any others must stay unevaluated.
arguments_in <- function(frame) {
  code <- as.list(eval(quote(substitute(list(...))), frame))[-1]
  names <- c(names(code), character(length(code)))[seq_along(code)]
  is_wanted <- grepl("^(new|type|data$|times$|$)", names)
  values <- lapply(which(is_wanted), function(at) eval(call("...elt", at), frame))
  stats::setNames(values, names[is_wanted])
}

risks_of <- function(model, code, value, rows, times) {
  do.call(c, lapply(seq_len(NCOL(value)), function(at) {
    found <- predictions_of(model, code, as.matrix(value)[, at], list(rows, type = "risk"))
    lapply(found, c, list(horizon = times[at]))
  }))
}

collected <- function(results, code, rows) {
  if (length(unique(rows[[".config"]])) > 1) return(NULL)
  about <- list(row = rows$.row, fold = do.call(paste, as.list(rows[grepl("^id[0-9]?$", names(rows))])))
  list(c(identity_of(results, code), about, as_output(rows), as_observed(rows[[attr(results, "outcomes")]])))
}

# caret drops the held-out predictions unless it is asked to save them. They are wanted either way.
keeping_predictions <- function(workflow) {
  force(workflow)
  function(..., info, ctrl) {
    is_asked <- ctrl$savePredictions != "none"
    tunings <- nrow(info$loop) + sum(vapply(info$submodels, NROW, 0))
    if (sum(lengths(ctrl$indexOut)) * tunings <= 5e6) ctrl$savePredictions <- "all"
    result <- workflow(..., info = info, ctrl = ctrl)
    state$held_out <- result$predictions
    if (!is_asked) result["predictions"] <- list(NULL)
    result
  }
}

of_train <- function(fit) {
  saved <- if (is.null(fit$pred)) state$held_out else fit$pred
  state$held_out <- NULL
  control <- fit$control
  if (control$method == "none") return(NULL)
  tuning <- names(fit$bestTune)
  at_best <- function(rows) rows[do.call(paste, rows[tuning]) == do.call(paste, fit$bestTune), , drop = FALSE]
  measured <- function(rows) rows[setdiff(names(rows), c(tuning, "Resample"))]
  others <- fit$results[setdiff(rownames(fit$results), rownames(at_best(fit$results))), , drop = FALSE]
  settings <- do.call(paste, c(Map(paste, tuning, "=", others[tuning]), sep = ", "))
  resamples <- if (all(tuning %in% names(fit$resample))) at_best(fit$resample) else fit$resample
  summaries <- c("defaultSummary", "twoClassSummary", "prSummary", "mnLogLoss", "multiClassSummary")
  is_used <- function(name) identical(control$summaryFunction, unwatched(asNamespace("caret")[[name]]))
  by_resample <- if (!is.null(resamples)) cells(measured(resamples), resamples$Resample)
  taken <- list(
    figures = c(as.list(measured(at_best(fit$results))), by_resample),
    others = if (nrow(others)) cells(measured(others), settings),
    method = control$method, summary = Find(is_used, summaries), name = paste0("train(", fit$method, ")"),
    train = control$index, test = control$indexOut
  )
  if (is.null(saved)) return(list(taken))
  saved <- at_best(saved)
  saved <- saved[order(saved$rowIndex), ]
  rows <- if (is.data.frame(fit$trainingData)) row_names(fit$trainingData)[saved$rowIndex] else saved$rowIndex
  scored <- if (isTRUE(control$classProbs)) list(probabilities = saved[levels(saved$obs)])
  event <- list(event = levels(saved$obs)[1], is_event_by_default = TRUE)
  list(c(taken, as_pair(saved$pred, saved$obs), scored, list(row = rows, fold = saved$Resample), event))
}

watch_predictions <- function() {
  predicts <- function(name, takes, ...) {
    watch(name, "predictions", takes, script_only = TRUE, most = 1000, ...)
  }
  by_generic <- function(name, model, how = quote(ours$arguments_in(frame))) {
    code <- call("substitute", as.symbol(model), quote(frame))
    predicts(name, bquote(ours$predictions_of(.(as.symbol(model)), .(code), value, .(how))), model)
  }
  by_generic("stats::predict", "object")
  by_generic("stats::fitted", "object", list(type = "response"))
  by_generic("generics::augment", "x")
  predicts("riskRegression::predictRisk", quote(
    ours$risks_of(object, substitute(object, frame), value, newdata, ours$arguments_in(frame)$times)
  ), "object")
  predicts("tune::collect_predictions", quote(ours$collected(x, substitute(x, frame), value)), "x")
  predicts("class::knn", quote({
    ours$look_for_outcome(length(value))
    list(c(ours$identity_of(list(train, k), quote(knn)), list(predicted = value, row = rownames(test))))
  }))
  has_rows <- function(name, takes, ...) watch(name, "rows", takes, hides_its_calls = FALSE, ...)
  has_rows("base::table", quote(if (...length() == 2) ours$notice_pair(..1, ..2)), script_only = TRUE)
  has_rows("rsample::as.data.frame.rsplit", most = Inf, quote(
    ours$remember_rows(value, as.integer(x, data = data))
  ))
  watch("rsample::new_rset", "folds", quote(if (!inherits(value, "tune_results") && nrow(value) > 1) list(
    train = lapply(value$splits, as.integer, "analysis"),
    test = lapply(value$splits, as.integer, "assessment")
  )))
  watch("caret::createFolds", "folds", quote({
    test <- if (!is.list(value)) split(seq_along(value), value) else value
    rest <- lapply(test, function(rows) seq_len(NROW(y))[-rows])
    sides <- if (is.list(value) && returnTrain) c("test", "train") else c("train", "test")
    stats::setNames(base::list(rest, test), sides)
  }), "y", script_only = TRUE)
  lapply(c("caret::nominalTrainWorkflow", "caret::train_rec"), on_load, keeping_predictions)
  on_load("caret::trainControl", function(original) function(...) {
    control <- original(...)
    control$summaryFunction <- unwatched(control$summaryFunction)
    control
  })
}
