# Recording the calls of evaluation functions. Each file in packages/ has those of one package.
#
# `takes` gives a list, or a list of such lists, with:
#   truth, predicted, value, probabilities, time, weights, ...   the rows, as `Rows` names them
#   figures   R's own, by name; `printed` names those that the result prints, if not all
#   settings  what the definition in Python takes besides the rows
#
# `knows` lists the arguments that the definition allows for, or that cannot change a figure. A call
# with any other is not recomputed. `key` is an element by which the result is known again, where
# the function's caller changes the rest.
record <- function(name, inputs, knows, takes, called = name, key = NULL, ...) {
  unknown <- bquote(setdiff(supplied, .(c(inputs, knows))))
  note <- bquote(ours$keep_call(.(called), .(takes), value, .(unknown), .(key), .(anyNA(knows))))
  watch(name, note, inputs, ...)
}

# Keeps what a recorded call took and gave. `unknown` names the arguments that its definition in
# Python does not allow for.
keep_call <- function(called, taken, value, unknown, key, knows_all) {
  taken <- tryCatch(taken, error = function(error) list(has_failed = TRUE))
  if (is.null(taken)) {
    return()
  }
  is_from_predictions <- state$step$level == FROM_PREDICTIONS
  raise_level(FROM_PREDICTIONS)
  items <- if (is.null(names(taken))) taken else list(taken)
  numbers <- vapply(
    items,
    function(item) {
      outputs <- c(item[intersect(c("value", "predicted"), names(item))], item$probabilities)
      if (length(outputs) && is.null(item$fold)) {
        state$row_counts <- union(state$row_counts, length(outputs[[1]]))
      }
      holders <- if (!is_from_predictions) holders_of(outputs)
      item$unknown <- c(item$unknown, if (!knows_all) unknown)
      keep("call", c(item, list(called = called, holders = holders)))
    },
    1L
  )
  # Plain numbers and tables are known again by their values.
  is_an_object <- !is.null(key) || is.object(value) && !is.atomic(value) && !is.data.frame(value)
  if (is_an_object && length(items[[1]]$figures) || isTRUE(taken$is_unseen)) {
    remember_result(value, numbers, key)
  }
}

# Predictions that were read from a file are known by the names of the columns that hold them.
holders_of <- function(outputs) {
  holds_one <- function(leaf) any(vapply(outputs, are_the_same, NA, leaf$values))
  leaves <- lapply(state$step$reading$variables, function(name) {
    leaves_of(variable_called(name, state$step$env)$value, name, depth = 1)
  })
  vapply(Filter(holds_one, do.call(c, leaves)), name_of, "")
}

# Predictions and outcomes, or a table with the predictions in its rows.
as_pair <- function(predicted, truth = NULL) {
  if (is.null(truth)) {
    return(list(counts = unclass(predicted), classes = rownames(predicted)))
  }
  if (is.numeric(predicted)) {
    return(list(truth = as.numeric(truth), value = as.numeric(predicted)))
  }
  list(truth = as.factor(truth), predicted = as.factor(predicted))
}

# The cells of a table as a list, with names such as `row / column`.
cells <- function(table, rows = rownames(table)) {
  if (is.null(dim(table))) {
    return(as.list(table))
  }
  names <- t(outer(rows, colnames(table), paste, sep = " / "))
  stats::setNames(as.list(t(as.matrix(table))), names)
}

keep_folds <- function(train, test) keep("folds", list(train = unname(train), test = unname(test)))
