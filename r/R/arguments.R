# From R's way of giving arguments to Python's: columns by name, and all else as plain values.

# `used` collects the columns that a call needs. Only those cross to Python.
new_rows <- function(data = NULL) {
  list2env(list(data = data, size = nrow(data), used = list(), implied = list()))
}

add_column <- function(rows, name, values) {
  taken <- c(names(rows$data), names(rows$used))
  own <- rows$data[[name]]
  if (is.numeric(own) && is.double(values)) {
    # as Surv() has made it
    own <- as.double(own)
  }
  is_itself <- identical(own, unname(values)) ||
    identical(rows$data[[name]], values) ||
    identical(rows$used[[name]], values)
  if (!is_itself) {
    name <- make.unique(c(taken, name), "_")[length(taken) + 1]
  }
  if (inherits(values, "POSIXlt")) {
    values <- as.POSIXct(values)
  }
  if (is.logical(values)) {
    # so its labels are R's
    values <- factor(values, c(FALSE, TRUE))
  }
  rows$used[[name]] <- unname(if (is.array(values)) as.vector(values) else values)
  name
}

# Such as p, c(glm, knn) or c(old = p, new = "q"), where a column's name stands for itself.
is_selection <- function(code, columns) {
  if (is.symbol(code)) {
    return(as.character(code) %in% columns)
  }
  if (!is.call(code)) {
    return(TRUE)
  }
  is_list <- deparse1(code[[1]]) %in% c("c", "list")
  is_list && all(vapply(as.list(code)[-1], is_selection, NA, columns))
}

# What to call a column that was computed: `risk` for test$risk, and short code as it is.
name_for <- function(code, otherwise) {
  if (is.call(code) && identical(code[[1]], quote(`$`))) {
    code <- code[[3]]
  }
  text <- if (is.symbol(code)) as.character(code) else deparse1(code)
  if (is.symbol(code) || nchar(text) <= 15 && !grepl("(", text, fixed = TRUE)) text else otherwise
}

# A value with an element for each row becomes a column, and is passed by that column's name.
passed <- function(value, name, rows, is_selected = FALSE) {
  if (is.null(value)) {
    return(NULL)
  }
  if (inherits(value, c("Surv", "Hist"))) {
    return(as_outcome(as_surv(value), rows))
  }
  if (is.language(value) || is.function(value) || is.environment(value)) {
    fail(
      "Give columns by their bare names and text as plain text, and not as ",
      class(value)[1],
      "s."
    )
  }
  if (inherits(value, "rbridge_evaluation")) {
    return(list("$evaluation" = attr(value, "again")$json))
  }
  is_per_row <- !is_selected && isTRUE(NROW(value) == rows$size && rows$size > 1)
  if (length(dim(value)) == 2) {
    return(passed_table(value, name, rows, is_per_row))
  }
  if (is.list(value) && !inherits(value, "POSIXlt")) {
    names <- if (is.null(names(value))) rep(name, length(value)) else names(value)
    return(Map(passed, value, names, list(rows), is_selected))
  }
  if (is_per_row) {
    return(add_column(rows, name, value))
  }
  for (column in if (is.character(value)) intersect(value, names(rows$data))) {
    if (inherits(rows$data[[column]], c("Surv", "Hist"))) {
      return(as_outcome(as_surv(rows$data[[column]]), rows))
    }
    add_column(rows, column, rows$data[[column]])
  }
  plain <- if (is.object(value) && !is.numeric(value)) as.character(value) else as.vector(value)
  if (is.null(names(value))) plain else stats::setNames(as.list(plain), names(value))
}

# Probabilities go by the names of their classes, and costs by the names of their rows.
passed_table <- function(value, name, rows, is_per_row) {
  table <- if (is.data.frame(value)) as.data.frame(value) else as.data.frame.matrix(value)
  if (!is_per_row) {
    return(sapply(
      rownames(table),
      function(row) as.list(table[row, , drop = FALSE]),
      simplify = FALSE
    ))
  }
  if (ncol(table) == 1) {
    return(add_column(rows, name, table[[1]]))
  }
  classes <- sub("^\\.pred_", "", names(table))
  stats::setNames(Map(add_column, list(rows), paste0(name, "[", classes, "]"), table), classes)
}

refuse_outcome <- function() {
  fail(
    "The outcome must be right-censored, as from Surv(time, status) or Hist(time, status), ",
    "with a row for each subject."
  )
}

# The Hist of prodlim as a Surv, and anything else as it is.
as_surv <- function(outcome) {
  if (!inherits(outcome, "Hist")) {
    return(outcome)
  }
  is_usable <- attr(outcome, "cens.type") %in%
    c("rightCensored", "uncensored") &&
    attr(outcome, "model") %in% c("survival", "competing.risks") &&
    !any(nzchar(attr(outcome, "entry.type")))
  if (!is_usable) {
    refuse_outcome()
  }
  columns <- as.data.frame(unclass(outcome))
  if (attr(outcome, "model") == "survival") {
    return(survival::Surv(columns$time, columns$status == 1))
  }
  states <- attr(outcome, "states")
  labels <- make.unique(c(states, attr(outcome, "cens.code")))
  cause <- factor(
    columns$status * columns$event,
    c(0, seq_along(states)),
    c(labels[length(labels)], states)
  )
  survival::Surv(columns$time, cause)
}

# A Surv object is two columns: the status, and the time that goes with it.
as_outcome <- function(outcome, rows) {
  if (!attr(outcome, "type") %in% c("right", "mright")) {
    refuse_outcome()
  }
  status <- unclass(outcome)[, 2]
  if (length(states <- attr(outcome, "states"))) {
    censored <- c(attr(outcome, "inputAttributes")$event$levels, "censored")[1]
    rows$implied$levels <- c(make.unique(c(states, censored))[length(states) + 1], states)
    status <- rows$implied$levels[status + 1]
  }
  rows$implied$time <- add_column(rows, c(rows$time_name, "time")[1], unclass(outcome)[, 1])
  # Surv() may have recoded the statuses, which are then not the data's own column of that name.
  add_column(rows, if ("status" %in% names(rows$data)) "event status" else "status", status)
}

# The arguments in `...` as Python takes them. Any of `columns` may be named without quotes.
translated <- function(rows, ..., columns = names(rows$data), defaults = list()) {
  given <- rlang::enquos(...)
  code <- lapply(given, rlang::quo_get_expr)
  if (length(code) && (is.null(names(code)) || !all(nzchar(names(code))))) {
    fail("Name each argument, as in truth = y, predicted = guess, so that no swap goes unseen.")
  }
  is_selected <- length(columns) & vapply(code, is_selection, NA, columns)
  value_at <- function(at) {
    if (is_selected[at]) {
      return(eval(code[[at]], as.list(stats::setNames(nm = columns)), baseenv()))
    }
    if (rlang::is_call(code[[at]], "c") && any(all.vars(code[[at]]) %in% columns)) {
      code[[at]][[1]] <- quote(list) # several columns, and not one long one
    }
    rlang::eval_tidy(rlang::quo_set_expr(given[[at]], code[[at]]), rows$data)
  }
  values <- lapply(stats::setNames(seq_along(code), names(code)), function(at) {
    tryCatch(value_at(at), error = function(error) {
      fail(names(code)[at], ": ", conditionMessage(error))
    })
  })
  if (is.null(rows$size)) {
    rows$size <- NROW(values[["truth"]])
  }
  if (!is.null(values[["horizon"]])) {
    values$horizon <- unname(values$horizon) # as quantile() names them
  }
  # A matrix of risks, as predictRisk() gives, is one model at several horizons.
  if (is.matrix(values[["score"]]) && length(values[["horizon"]]) > 1) {
    values$score <- stats::setNames(list(values$score), name_for(code$score, "model"))
  }
  # The name of a column of times may be their unit.
  outcome <- code[["truth"]]
  if (is.call(outcome) && length(outcome) > 2) {
    rows$time_name <- name_for(outcome[[2]], "time")
  }
  arguments <- Map(passed, values, Map(name_for, code, names(code)), list(rows), is_selected)
  defaults <- defaults[setdiff(names(defaults), names(code))]
  arguments <- c(arguments, Map(passed, defaults, names(defaults), list(rows)))
  c(arguments, rows$implied[setdiff(names(rows$implied), names(arguments))])
}

# A request's argument that crosses as a file, under the name by which the user knows it.
as_file <- function(value, code, is_vector = FALSE) {
  if (is.character(value) && length(value) == 1 && !is_vector) {
    return(value)
  }
  name <- if (grepl("^[[:alpha:]][[:alnum:]_.]{0,40}$", deparse1(code))) deparse1(code) else "data"
  structure(list(value = value, name = name, is_vector = is_vector), class = "crossing")
}

# The argument as Python gets it, once its file is written.
written <- function(argument, folder) {
  if (!inherits(argument, "crossing")) {
    return(argument)
  }
  dir.create(own <- tempfile("", folder))
  path <- file.path(own, paste0(argument$name, ".rds"))
  value <- if (argument$is_vector) list2DF(list(x = unname(argument$value))) else argument$value
  saveRDS(value, path, compress = FALSE)
  if (argument$is_vector) list("$vector" = path) else path
}
