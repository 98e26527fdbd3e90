# What a model predicted, for which rows, and what was observed in them.

MOST_MODELS <- 100
MOST_CELLS <- 5e7 # of training rows and new rows, in all

# An outcome as `truth`, with its `time` if it is right-censored; NULL for one that we cannot use.
as_observed <- function(y) {
  if (inherits(y, "Surv")) {
    return(if (attr(y, "type") %in% c("right", "mright")) list(truth = y[, 2], time = y[, 1]))
  }
  if (is.logical(y)) {
    y <- factor(y, c(FALSE, TRUE))
  }
  if (NCOL(y) == 1 && !is.null(y)) list(truth = if (is.character(y)) factor(y) else drop(y))
}

# A tibble has no row names, so those of rsample's last few splits are kept beside them.
remember_rows <- function(rows, numbers) {
  state$splits <- c(list(list(rows = rows, numbers = numbers)), utils::head(state$splits, 3))
}

# The names of some rows, or their numbers in the data from which rsample split them.
row_names <- function(rows) {
  if (!is.data.frame(rows)) {
    return(rownames(rows))
  }
  is_part_of <- function(split) {
    columns <- names(split$rows)
    all(columns %in% names(rows)) && identical(as.list(rows)[columns], as.list(split$rows)[columns])
  }
  split <- Find(is_part_of, state$splits)
  if (.row_names_info(rows) < 0 && !is.null(split)) split$numbers else attr(rows, "row.names")
}

# Keeps the rows from which the last few workflows made their `mold`.
remember_training <- function(mold, rows) {
  state$molds <- c(list(list(mold = mold, rows = rows)), utils::head(state$molds, 10))
}

# The rows that a model was fitted to, or NULL if they cannot be known.
training_rows_of <- function(model) {
  if (inherits(model, "workflow")) {
    return(Find(function(known) identical(known$mold, model$pre$mold), state$molds)$rows)
  }
  tryCatch(ask_adapter("training", model, state$step$env), error = function(error) NULL)
}

# What is known of this very model, if it has been seen before.
model_like <- function(model) Find(function(known) identical(known$model, model), state$models)

# A model's name, a number that tells it from other fits, and the rows that it was fitted to.
known_model <- function(model, name) {
  if (!is.null(known <- model_like(model))) {
    return(known)
  }
  if (name == ".") {
    # that of a pipe
    name <- state$step$reading$variables[1]
  }
  state$fits <- sum(state$fits, 1L)
  training <- training_rows_of(model)
  response <- tryCatch(ask_adapter("response", model), error = function(error) NULL)
  y <- call_of(model)$y # as in glmnet(x, train$type)
  outcome <- if (is.call(y) && identical(y[[1]], quote(`$`))) {
    as.character(y[[3]])
  } else {
    all.vars(response)
  }
  outcome <- if (length(outcome) == 1) outcome
  state$outcome_names <- union(outcome, state$outcome_names)
  known <- list2env(list(
    model = model,
    name = name,
    fit = state$fits,
    training = training,
    response = response,
    outcome = outcome
  ))
  state$models <- c(known, utils::head(state$models, MOST_MODELS))
  known
}

identity_of <- function(known) list(name = known$name, fit = known$fit)

# Notes a model that a variable holds, with the predictions that it holds for its own rows.
note_model <- function(model, path) {
  name <- gsub("$[", "[", paste(path, collapse = "$"), fixed = TRUE)
  is_new <- is.null(model_like(model))
  known <- known_model(model, name)
  if (known$name %in% sub(".*::", "", FITTERS)) {
    known$name <- name
  }
  held <- if (is_new) ask_adapter("held", model)
  if (length(held)) keep_predictions(model, name, held, list(type = "response"), is_held = TRUE)
}

# Returns the number of a frame among those that are sent to Python, if there is room for it.
table_number <- function(rows) {
  if (length(dim(rows)) != 2) {
    return(NULL)
  }
  if (inherits(rows, "data.table")) {
    # a copy, since it may be sorted in place
    rows <- as.data.frame(rows)
  }
  number <- Position(function(known) identical(known, rows), state$tables)
  if (!is.na(number)) {
    return(number)
  }
  if ((state$cells <- sum(state$cells, prod(dim(rows)))) > MOST_CELLS) {
    return(NULL)
  }
  state$tables <- c(state$tables, list(rows))
  length(state$tables)
}

# A frame's row names and plain columns, as Python can take them.
sendable_table <- function(rows) {
  names <- row_names(rows)
  if (!is.data.frame(rows)) {
    rows <- as.data.frame(as.matrix(rows))
  }
  columns <- Filter(function(x) is.atomic(x) && NCOL(x) == 1, as.list(rows))
  as_column <- function(x) {
    if (is.object(x) && !is.factor(x) && !is.numeric(x)) as.character(x) else drop(x)
  }
  sendable(list(row = names, columns = lapply(columns, as_column)))
}

# The columns that a model's formula makes of some rows, such as logarithms and interactions.
design_of <- function(model, rows) {
  tryCatch(error = function(error) NULL, {
    terms <- stats::delete.response(stats::terms(model))
    stats::model.matrix(terms, rows, xlev = part(model, "xlevels"))[, -1, drop = FALSE]
  })
}

# A model's outcome in some rows, on its own scale, or NULL.
observed_by <- function(known, rows) {
  y <- tryCatch(ask_adapter("observed", known$model, rows), error = function(error) NULL)
  names <- intersect(c(deparse1(known$response), ".outcome"), names(rows))
  if (is.null(y) && length(names)) rows[[names[1]]] else y
}

training_truth_of <- function(known) {
  observed <- if (!is.null(known$training)) as_observed(observed_by(known, known$training))
  if (length(observed)) list2DF(lapply(observed, unname))
}

# What a porter needs of a model. `s` is the penalty at which it predicted, if it has several.
facts_of <- function(known, new, s = NULL) {
  if (!has_room("facts", 20)) {
    return(NULL)
  }
  parameters <- tryCatch(
    do.call(ask_adapter, c(list("parameters", known$model), s)),
    error = function(error) NULL
  )
  list(
    training = table_number(known$training),
    new = table_number(new),
    design = if (state$has_port) table_number(design_of(known$model, new)),
    predictors = tryCatch(ask_adapter("predictors", known$model), error = function(error) NULL),
    training_truth = if (state$has_estimator) table_number(training_truth_of(known)),
    outcomes = c(all.vars(known$response), ".outcome"),
    parameters = lapply(Filter(length, parameters), function(x) lapply(as.list(x), as.vector))
  )
}

# The record of one call of predict: the predictions, their rows and outcomes, and facts about the
# model. `arguments` are those of predict after the model. A glm's link is turned into its response.
predictions_of <- function(model, name, value, arguments = list()) {
  if (is.null(output <- as_output(value))) {
    return(NULL)
  }
  known <- known_model(model, name)
  names(arguments) <- c(names(arguments), character(length(arguments)))[seq_along(arguments)]
  may_be_rows <- names(arguments) != "data" | inherits(model, "ranger")
  new <- Find(function(x) length(dim(x)) == 2, arguments[may_be_rows])
  types <- c(arguments[startsWith(names(arguments), "type")], Filter(is.character, arguments))
  type <- c(unlist(types), "link")[[1]]
  if (inherits(model, "glm") && (startsWith("link", type) || type == "lp")) {
    to_response <- if (inherits(model, "lrm")) stats::plogis else model$family$linkinv
    output$value <- to_response(output$value)
  }
  n <- length(if (is.null(output$probabilities)) output[[1]] else output$probabilities[[1]])
  # predict() passes over what it does not know, and then gives the model's own rows.
  if (NROW(new) != n && NROW(known$training) == n) {
    new <- NULL
  }
  rows <- if (is.null(new)) known$training else new
  if (NROW(rows) != n) {
    # incomplete rows were dropped
    kept <- match(rownames(as.matrix(value)), rownames(rows))
    rows <- if (length(kept) == n && !anyNA(kept)) rows[kept, , drop = FALSE]
  }
  is_out_of_bag <- inherits(model, c("randomForest", "ranger"))
  frame <- if (length(dim(rows)) == 2) {
    as.data.frame(if (is.data.frame(rows)) rows else as.matrix(rows))
  }
  is_training <- if (is.null(new)) {
    !is_out_of_bag
  } else {
    length(frame) && all(were_fitted(model, frame, known$training))
  }
  if (!is.null(new)) {
    remember_new_rows(new)
  }
  c(
    identity_of(known),
    output,
    observed_for(known, frame, n, is.null(new)),
    list(
      row = row_names(rows),
      id = if (!is.null(state$id)) frame[[state$id]],
      is_training = is_training,
      facts = facts_of(known, new, arguments[names(arguments) == "s"])
    )
  )
}

# The rows that a model is given are data, but for any columns that come from a model themselves.
remember_new_rows <- function(rows) {
  from_models <- lapply(state$step$inputs$holds, function(variable) {
    if (is.null(variable$columns) && variable$level > PLAIN && is.data.frame(variable$value)) {
      return(names(variable$value))
    }
    variable$columns
  })
  columns <- c(unlist(from_models), names(state$step$reading$definitions))
  state$new_rows <- c(
    list(list(level = PLAIN, value = rows, columns = columns)),
    utils::head(state$new_rows, 1)
  )
}

# The outcomes of the rows that were predicted. `plain_truth` is the outcome before the model's
# formula transformed it.
observed_for <- function(known, rows, n, is_of_own_rows) {
  model <- known$model
  observed_in <- function(rows) observed_by(known, rows)
  y <- if (!is.null(rows)) observed_in(rows)
  if (is.null(y) && !is_of_own_rows && length(known$outcome)) {
    # as in predict(fit, test[-1])
    is_it <- function(leaf) name_of(leaf) == known$outcome && length(leaf$values) == n
    near <- Find(is_it, data_in(state$step$inputs$holds))$frame
    if (length(near) && is_taken_in_order(rows, near)) {
      y <- observed_in(rows <- near)
    }
    if (is.null(y)) y <- rows[[known$outcome]]
  }
  if (is.null(y) && is_of_own_rows && NROW(part(model, "y")) == n) {
    y <- model$y
  }
  classes <- if (!is.null(known$training) && !inherits(y, "Surv")) {
    levels(observed_in(known$training))
  }
  if (length(y) && length(classes) && all(y %in% c(classes, NA))) {
    y <- factor(y, classes)
  }
  plain <- if (length(all.vars(known$response)) == 1) rows[[all.vars(known$response)]]
  is_transformed <- is.numeric(y) && is.numeric(plain) && !are_the_same(y, plain)
  c(as_observed(y), list(plain_truth = if (is_transformed) plain))
}

# Whether two frames have the same rows, by the columns that they share.
is_taken_in_order <- function(rows, frame) {
  shared <- intersect(names(rows), names(frame))
  length(shared) &&
    all(vapply(shared, function(name) are_the_same(rows[[name]], frame[[name]]), NA))
}

# Keeps a model's predictions. `code` is the model's name, or the code that gave it.
keep_predictions <- function(model, code, value, arguments, ...) {
  state$predictions <- sum(state$predictions, 1L)
  if (inherits(model, NOT_OF_AN_OUTCOME)) {
    return(NULL)
  }
  name <- if (is.character(code)) code else deparse(code, 40, nlines = 1)
  taken <- predictions_of(model, name, value, arguments)
  if (!is.null(taken)) keep_as_predictions(c(taken, list(...)), value)
}

# Adds their record, and marks the running step as one that has predicted.
keep_as_predictions <- function(taken, value = NULL) {
  number <- keep("predictions", taken)
  if (isTRUE(taken$is_held)) {
    return(number)
  }
  outputs <- c(taken[intersect(c("value", "predicted"), names(taken))], taken$probabilities)
  state$step$predicted <- c(utils::tail(state$step$predicted, 20), outputs)
  state$row_counts <- union(state$row_counts, length(outputs[[1]]))
  raise_level(FROM_PREDICTIONS)
  if (!is.data.frame(value) && (is.recursive(value) || NCOL(value) > 1)) {
    remember_result(value, number)
  }
  number
}

# The arguments in `...` that say what is predicted. Any others must stay unevaluated.
arguments_in <- function(frame) {
  code <- as.list(eval(quote(substitute(list(...))), frame))[-1]
  names <- c(names(code), character(length(code)))[seq_along(code)]
  is_wanted <- grepl("^(new|type|data$|times$|s$|$)", names)
  values <- lapply(which(is_wanted), function(at) eval(call("...elt", at), frame))
  stats::setNames(values, names[is_wanted])
}

# Keeps the result of predictRisk(), as one set of predictions for each horizon.
keep_risks <- function(model, code, value, rows, times) {
  for (at in seq_len(NCOL(value))) {
    keep_predictions(
      model,
      code,
      as.matrix(value)[, at],
      list(rows, type = "risk"),
      horizon = times[at]
    )
  }
}

watch_predicting <- function(name, note, ...) {
  watch(name, note, script_only = TRUE, most = 1000, ...)
}

# A package's function may predict new rows with the script's model, and give a figure of them.
is_for_the_script <- function(frame) {
  !is.null(model_like(frame$object)) &&
    eval(quote(...length()), frame) > 0 &&
    has_room("within a package", 3)
}

# Of these, the script may take a figure without ever keeping the model.
FITTERS <- c(
  "stats::lm",
  "stats::glm",
  "survival::coxph",
  "randomForest::randomForest",
  "ranger::ranger"
)

# Notes a model that is not simply assigned to a variable. One that is gets noted under that name.
keep_fitted <- function(model, fitter) {
  raise_level(FROM_A_MODEL)
  code <- state$step$code
  is_assigned <- length(state$step$reading$targets) == 1 &&
    is.symbol(code[[2]]) &&
    is.call(code[[3]])
  is_assigned <- is_assigned && fitter %in% all.names(code[[3]][[1]])
  if (!is_assigned) note_model(model, fitter)
}

# Watches the functions that fit models and those that predict with them.
watch_predictions <- function() {
  for (name in FITTERS) {
    watch(
      name,
      bquote(ours$keep_fitted(value, .(sub(".*::", "", name)))),
      script_only = TRUE,
      hides_its_calls = FALSE
    )
  }
  by_generic <- function(name, model, how = quote(ours$arguments_in(frame))) {
    code <- call("substitute", as.symbol(model), quote(frame))
    note <- bquote(ours$keep_predictions(.(as.symbol(model)), .(code), value, .(how)))
    watch_predicting(name, note, model, also_if = if (name == "stats::predict") is_for_the_script)
  }
  by_generic("stats::predict", "object")
  by_generic("stats::fitted", "object", list(type = "response"))
  by_generic("generics::augment", "x")
  watch_predicting(
    "riskRegression::predictRisk",
    quote(
      ours$keep_risks(
        object,
        substitute(object, frame),
        value,
        newdata,
        ours$arguments_in(frame)$times
      )
    ),
    "object"
  )
  watch_predicting(
    "class::knn",
    quote(ours$keep_as_predictions(c(
      ours$identity_of(ours$known_model(list(train, k), "knn")),
      list(predicted = value, row = rownames(test))
    )))
  )
}
