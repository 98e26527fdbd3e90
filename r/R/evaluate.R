# evaluate(), reconcile() and verify().

has_rows <- function(data, arguments) {
  is.data.frame(data) && !inherits(data, "tune_results") && !"truth_in" %in% arguments
}

# The request's `data`: the columns that are used, or else the whole of a path or a saved model.
data_for <- function(data, rows, code) {
  if (!is.null(rows$data) || is.null(data)) {
    data <- if (length(rows$used)) list2DF(rows$used)
  }
  if (is.matrix(data)) {
    data <- as.data.frame.matrix(data)
  }
  if (!is.null(data)) as_file(data, code)
}

# Python sees only the columns that are used, so for a misspelt one it is shown the others' names.
asked <- function(request, rows) {
  withCallingHandlers(ask(request), rbridge_column_error = function(error) {
    if (!is.null(rows$data)) {
      columns <- union(names(rows$used), names(rows$data))
      request$arguments$data$value <- list2DF(sapply(columns, function(name) NA, simplify = FALSE))
      ask(request)
    }
  })
}

# No argument names these, yet they may show that the rows are repeats or copies of fewer subjects,
# or that each is one interval of a subject's follow-up.
MARKERS <- c(
  ".imp",
  ".id",
  "_mi_m",
  "_mi_id",
  "_Imputation_",
  "Imputation_",
  ".row",
  "rowIndex",
  "row_ids",
  ".config",
  "Resample"
)

add_telling_columns <- function(rows, time) {
  stops <- if (is.character(time) && length(time) == 1) rows$used[[time]]
  for (name in setdiff(names(rows$data), names(rows$used))) {
    x <- rows$data[[name]]
    may_be_start <- is.numeric(stops) &&
      is.numeric(x) &&
      is.null(dim(x)) &&
      all(x < stops, na.rm = TRUE)
    may_number_copies <- tolower(name) %in% c("imp", "imputation")
    if (name %in% MARKERS || may_number_copies || may_be_start) add_column(rows, name, x)
  }
}

evaluate <- function(data = NULL, ..., newdata = NULL) {
  code <- substitute(data)
  defaults <- list()
  if (!is.null(newdata)) {
    both <- list(data = code, newdata = substitute(newdata))
    defaults <- arguments_from(data, newdata, both, rlang::enquos(...), parent.frame())
    code <- substitute(newdata)
    data <- newdata
  } else if (is_fitted(data) && !inherits(data, "train")) {
    fail("Give the rows on which to evaluate this model, as in evaluate(fit, newdata = test).")
  }
  rows <- new_rows(if (has_rows(data, ...names())) data)
  rows$time_name <- attr(defaults, "time")
  arguments <- translated(rows, ..., defaults = defaults)
  is_own <- attr(defaults, "is_own")
  if (any(is_own) && "split" %in% ...names() && is.character(arguments$split)) {
    own <- development_among(rows$used[[arguments$split]], is_own)
    arguments$development <- union(own, setdiff(as.list(arguments$development), FALSE))
  }
  add_telling_columns(rows, arguments$time)
  arguments$data <- data_for(data, rows, code)
  reply <- asked(list(task = "evaluate", arguments = arguments), rows)
  result <- as_result(reply, "evaluation", function(stored) {
    checks <- if (length(stored$parity)) as_frame(stored$parity$table)
    versions <- unlist(stored$parity$versions)
    c(
      lapply(stored[c("metrics", "comparisons", "requirements")], as_frame),
      list(
        conclusion = stored$setup$conclusion,
        parity = if (length(checks)) list(ok = reply$ok, table = checks, versions = versions),
        tables = lapply(stored$tables, as_frame)
      )
    )
  })
  structure(result, main = unlist(reply$main) + 1)
}

reconcile <- function(a, b, ...) {
  is_vector <- function(x) is.atomic(x) && NCOL(x) == 1 && !(is.character(x) && length(x) == 1)
  sides <- lapply(list(a = a, b = b), function(x) {
    if (is.matrix(x) && NCOL(x) > 1) as.data.frame(x) else x
  })
  rows <- new_rows(if (is.data.frame(sides$a)) sides$a)
  if (is_vector(a)) {
    rows$size <- NROW(a)
  }
  columns <- unlist(lapply(Filter(is.data.frame, sides), names))
  arguments <- translated(rows, ..., columns = unname(columns))
  if (is.null(rows$data)) {
    # there is no frame to hold what was given for each row
    for (name in names(arguments)[arguments %in% names(rows$used)]) {
      arguments[[name]] <- as_file(rows$used[[arguments[[name]]]], NULL, TRUE)
    }
  }
  if (length(rows$used) && is.data.frame(sides$a)) {
    sides$a <- list2DF(rows$used)
  }
  named <- intersect(names(sides$b), unlist(arguments))
  if (length(named) && is.data.frame(sides$b)) {
    sides$b <- as.data.frame(sides$b)[named]
  }
  arguments[names(sides)] <- Map(
    as_file,
    sides,
    c(substitute(a), substitute(b)),
    lapply(sides, is_vector)
  )
  request <- list(task = "reconcile", arguments = arguments)
  as_result(ask(request), "reconciliation", function(stored) {
    tables <- lapply(stored[c("worst", "unmatched", "metrics", "margins")], as_frame)
    c(tables, list(ok = stored$ok, status = stored$status, summary = unlist(stored$summary)))
  })
}

verify <- function(expected, data = NULL, ...) {
  rows <- new_rows(if (has_rows(data, ...names())) data)
  arguments <- translated(rows, ...)
  is_script <- is.character(expected) && is.null(names(expected)) && length(expected) == 1
  if (is_script && !is.null(rows$data)) {
    # it may read any column
    is_plain <- vapply(data, function(x) is.atomic(x) && is.null(dim(x)), NA)
    rows$used <- utils::modifyList(as.list(data)[is_plain], rows$used)
  }
  arguments$data <- data_for(data, rows, substitute(data))
  if (inherits(expected, "confusionMatrix")) {
    expected <- expected[c("overall", "byClass")]
  }
  arguments$expected <- if (is.data.frame(expected)) {
    list("$table" = lapply(expected, function(column) as.list(as.vector(column))))
  } else {
    passed(expected, "", new_rows())
  }
  request <- list(task = "verify", arguments = arguments)
  as_result(asked(request, rows), "verification", function(stored) {
    list(
      table = as_frame(stored$figures),
      ok = stored$ok,
      status = stored$status,
      notes = as.character(stored$notes)
    )
  })
}
