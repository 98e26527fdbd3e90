# What a value holds: numbers that may be figures, and columns that may be predictions.

MOST_KEPT <- 30 # numbers in one vector that a variable keeps as figures
MOST_SHOWN <- 1000
MOST_ITEMS <- 100 # of a list
NOT_OF_AN_OUTCOME <- c("preProcess", "dummyVars", "prcomp", "princomp", "recipe")

# Whether an object has a predict method, and predicts an outcome.
is_model <- function(x) {
  if (!is.object(x) || is.data.frame(x) || is.atomic(x) || inherits(x, NOT_OF_AN_OUTCOME)) {
    return(FALSE)
  }
  methods <- paste0("predict.", .class2(x))
  registered <- asNamespace("stats")[[".__S3MethodsTable__."]]
  has_method <- function(name) {
    exists(name, registered, inherits = FALSE) || exists(name, globalenv(), mode = "function")
  }
  is_s4_model <- isS4(x) &&
    isS4(generic <- get0("predict", globalenv())) &&
    methods::hasMethod(generic, class(x))
  is_s4_model || any(vapply(methods, has_method, NA))
}

# A result of a recorded call is known again by its value, or by one `key` element of it.
remember_result <- function(value, records, key = NULL) {
  if (!is.null(key)) {
    value <- unname(part(value, key))
  }
  state$results <- c(
    list(list(value = value, records = records, key = key)),
    utils::head(state$results, 200)
  )
}

# The records of the call that gave this value, if there is one.
records_behind <- function(x) {
  for (result in state$results) {
    if (identical(if (is.null(result$key)) x else unname(part(x, result$key)), result$value)) {
      return(result$records)
    }
  }
}

# Takes a value apart into *leaves*. Each has its `path` of names, and `values`, a `model`, the
# `records` of the call whose result it is, or some other `object`.
leaves_of <- function(x, path = character(), depth = 4) {
  if (is.null(x) || is.function(x) || is.language(x)) {
    return(list())
  }
  if (!is.data.frame(x) && (is.recursive(x) || isS4(x) || is.matrix(x))) {
    known <- list(records = records_behind(x), model = if (is_model(x)) x)
    if (!all(vapply(known, is.null, NA))) return(list(c(list(path = path), known)))
  }
  if (inherits(x, "conf_mat")) {
    x <- x$table
  }
  if (is.data.frame(x)) {
    return(leaves_of_frame(x, path))
  }
  if (is.atomic(x) && !inherits(x, c("Surv", "Date", "POSIXt", "difftime"))) {
    return(leaves_of_array(x, path))
  }
  if (is_a_bag(x) && depth) {
    x <- as.list(x)
  }
  if (is.object(x) && !is.atomic(x)) {
    return(list(list(path = path, object = x)))
  }
  if (!is.list(x) || !depth) {
    return(list())
  }
  items <- utils::head(x, MOST_ITEMS)
  names <- c(names(items), character(length(items)))[seq_along(items)]
  names[!nzchar(names)] <- sprintf("[%d]", which(!nzchar(names)))
  do.call(
    c,
    unname(Map(function(item, name) leaves_of(item, c(path, name), depth - 1), items, names))
  )
}

# Whether it is a plain environment that the script uses as a list.
is_a_bag <- function(x) is.environment(x) && !is.object(x) && !nzchar(environmentName(x))

leaves_of_frame <- function(x, path) {
  columns <- Filter(function(column) is.atomic(column) && NCOL(column) == 1, as.list(x))
  leaves <- Map(
    function(column, name) {
      list(
        path = c(path, name),
        values = if (is.factor(column)) column else drop(unclass(column)),
        frame = x
      )
    },
    columns,
    names(columns)
  )
  nested <- Filter(function(column) NCOL(column) > 1 || is.data.frame(column), as.list(x))
  c(unname(leaves), leaves_of(nested, path, depth = 2))
}

leaves_of_array <- function(x, path) {
  if (is.table(x) || length(dim(x)) > 2) {
    return(list(list(path = path, values = x, is_table = TRUE)))
  }
  if (NCOL(x) == 1) {
    labels <- if (is.matrix(x)) rownames(x) else names(x)
    values <- if (is.factor(x)) x else stats::setNames(as.vector(unclass(x)), labels)
    return(list(list(path = path, values = values)))
  }
  if (ncol(x) > MOST_KEPT && !sums_to_one(x)) {
    return(list())
  }
  frame <- as.data.frame(unclass(x))
  lapply(leaves_of_frame(frame, path), c, list(is_in_matrix = TRUE))
}

# The last name in a leaf's path, or "".
name_of <- function(leaf) c("", leaf$path)[length(leaf$path) + 1]

# The columns among some variables that come from no model.
data_in <- function(variables) {
  do.call(
    c,
    lapply(variables, function(variable) {
      if (variable$level > PLAIN && is.null(variable$columns)) {
        return(NULL)
      }
      leaves <- Filter(function(leaf) length(leaf$values) > 1, leaves_of(variable$value, depth = 1))
      Filter(function(leaf) !name_of(leaf) %in% variable$columns, leaves)
    })
  )
}

# Whether two vectors have equal values, whatever their classes. A few are tried first, for speed.
are_the_same <- function(one, other) {
  if (length(one) != length(other)) {
    return(FALSE)
  }
  if (identical(one, other)) {
    return(TRUE)
  }
  first <- seq_len(min(length(one), 20))
  is_equal <- function(a, b) isTRUE(all(a == b | is.na(a) & is.na(b)))
  is_equal(as.vector(one[first]), as.vector(other[first])) &&
    is_equal(as.vector(one), as.vector(other))
}

# It is one of the columns of `data` in some order. Or it has their name and some of their values, as
# after a filter or an rbind().
is_data <- function(leaf, data) {
  if (is.null(leaf$values) || isTRUE(leaf$is_table)) {
    return(FALSE)
  }
  if (any(vapply(state$step$predicted, are_the_same, NA, leaf$values))) {
    return(FALSE)
  }
  in_order <- function(x) sort(as.vector(x), method = "radix", na.last = TRUE)
  is_it <- function(column) {
    if (are_the_same(column$values, leaf$values)) {
      return(TRUE)
    }
    may_be_sorted <- length(column$values) == length(leaf$values) &&
      all(utils::head(leaf$values) %in% column$values)
    may_be_sorted && are_the_same(in_order(column$values), in_order(leaf$values))
  }
  if (!is.null(Find(is_it, data))) {
    return(TRUE)
  }
  namesakes <- Filter(function(column) name_of(column) == name_of(leaf), data)
  their_values <- unlist(lapply(namesakes, function(column) as.vector(column$values)))
  has_their_values <- !is.null(leaf$frame) &&
    length(namesakes) &&
    all(leaf$values %in% c(their_values, NA))
  has_their_values && !is_looked_up_by_a_prediction(leaf, namesakes, data)
}

# A short table, such as a master scale, gives each row a value by some key. That value comes from a
# model if the key does.
is_looked_up_by_a_prediction <- function(leaf, namesakes, data) {
  rows <- length(leaf$values)
  if (rows <= sum(lengths(lapply(namesakes, `[[`, "values")))) {
    return(FALSE)
  }
  keys <- setdiff(unlist(lapply(namesakes, function(column) names(column$frame))), name_of(leaf))
  data_of_rows <- Filter(function(column) length(column$values) >= rows, data)
  if (any(keys %in% vapply(data_of_rows, name_of, ""))) {
    return(FALSE)
  }
  from_models <- unlist(lapply(state$step$inputs$holds, `[[`, "columns"))
  state$step$level == FROM_PREDICTIONS || any(keys %in% from_models)
}

# Whether the statement defines a column from data and constants alone, as in mutate(old = age > 60).
is_made_of_data <- function(name, data) {
  definitions <- state$step$reading$definitions
  is_a_plain_name <- function(used) {
    is_known <- used %in% vapply(data, name_of, "") || length(variable_called(used, state$step$env))
    is_known && !used %in% names(definitions)
  }
  is_plain <- function(code) {
    level_of_code(code) == PLAIN && all(vapply(reading_of(code)$variables, is_a_plain_name, NA))
  }
  own <- definitions[names(definitions) == name]
  length(data) && length(own) && all(vapply(own, is_plain, NA))
}

# Whether a leaf is as long as some set of predictions, and so is no short list of figures.
has_a_value_for_each_row <- function(leaf) {
  size <- length(leaf$values)
  # A few named numbers are figures, even if a model has predicted just as many rows.
  are_named <- size < 5 && any(grepl("[[:alpha:]]", names(leaf$values)))
  isTRUE(leaf$is_of_rows) ||
    !isTRUE(leaf$is_table) && size > 1 && size %in% state$row_counts && !are_named
}

# A short frame holds single rows, and no summary, if it has a column that tells the rows apart.
holds_single_rows <- function(frame, data) {
  tells_apart <- function(column) {
    own <- frame[[name_of(column)]]
    is_long <- length(column$values) > MOST_KEPT
    is_long && length(own) && all(own %in% column$values) && mean(duplicated(column$values)) < 0.5
  }
  nrow(frame) <= MOST_KEPT &&
    !is.null(Find(tells_apart, Filter(function(x) nzchar(name_of(x)), data)))
}

# The leaves that come from a model. Probabilities that add up to 1 become one leaf.
leaves_from_model <- function(value, path, data) {
  is_new_data <- function(leaf) {
    !is.null(leaf$frame) && length(leaf$values) > MOST_KEPT && is_made_of_data(name_of(leaf), data)
  }
  leaves <- Filter(
    function(leaf) !is_data(leaf, data) && !is_new_data(leaf),
    leaves_of(value, path)
  )
  if (is.data.frame(value) && holds_single_rows(value, data)) {
    leaves <- lapply(leaves, c, is_of_rows = TRUE)
  }
  is_a_share <- function(leaf) {
    !is.null(leaf$frame) &&
      is.double(leaf$values) &&
      has_a_value_for_each_row(leaf) &&
      all(leaf$values >= 0 & leaf$values <= 1, na.rm = TRUE)
  }
  holder_of <- function(leaf) {
    if (is_a_share(leaf)) toString(utils::head(leaf$path, -1)) else NA_character_
  }
  holders <- vapply(leaves, holder_of, "")
  for (holder in unique(holders[!is.na(holders)])) {
    at <- which(holders == holder)
    shares <- stats::setNames(lapply(leaves[at], `[[`, "values"), vapply(leaves[at], name_of, ""))
    if (length(at) > 1 && sums_to_one(do.call(cbind, shares))) {
      leaves[[at[1]]][c("path", "probabilities")] <- list(
        utils::head(leaves[[at[1]]]$path, -1),
        shares
      )
      leaves[at[-1]] <- list(NULL)
    }
  }
  Filter(length, leaves)
}

# Records one leaf that is "kept", "shown", "written" or "asked" for. Returns the records' numbers.
keep_leaf <- function(leaf, how, data, ...) {
  about <- list(path = leaf$path, how = how, ...)
  if (!is.null(leaf$records)) {
    return(keep("result", c(about, leaf["records"])))
  }
  if (is.null(leaf$values)) {
    return(if (how == "shown") keep_as_printed(leaf, isTRUE(about$is_code)))
  }
  size <- length(leaf$values)
  is_long <- size > MOST_KEPT && !isTRUE(leaf$is_table)
  is_per_row <- how == "asked" || has_a_value_for_each_row(leaf)
  # A design matrix is no prediction.
  is_a_kept_matrix <- isTRUE(leaf$is_in_matrix) && is.null(leaf$probabilities) && how == "kept"
  is_a_design <- is_a_kept_matrix && state$step$level < FROM_PREDICTIONS
  c(
    if ((is_per_row || is_long) && how != "shown" && state$step$level > PLAIN && !is_a_design) {
      keep("column", c(about, column_of(leaf, data)))
    },
    if (!is_per_row && size && size <= if (how == "kept") MOST_KEPT else MOST_SHOWN) {
      keep_numbers(leaf, about)
    }
  )
}

# An object within a list that is printed.
keep_as_printed <- function(leaf, is_code) {
  object <- if (is.null(leaf$model)) leaf$object else leaf$model
  if (state$step$level == PLAIN || inherits(object, SHOWS_NO_FIGURE)) {
    return(NULL)
  }
  path <- if (is_code) leaf$path[-1] else leaf$path
  keep_text(utils::capture.output(print(object)), numbers_within(object), of = path)
}

# A leaf as a set of predictions, with the ids and outcomes that stand beside it or near it.
column_of <- function(leaf, data) {
  values <- if (is.character(leaf$values)) as_numbers_if_so(leaf$values) else leaf$values
  output <- if (!is.null(leaf$probabilities)) {
    list(
      probabilities = stats::setNames(
        leaf$probabilities,
        sub("^\\.pred_", "", names(leaf$probabilities))
      )
    )
  } else if (is.numeric(values)) {
    list(value = as.double(values))
  } else {
    list(predicted = if (is.logical(values)) factor(values, c(FALSE, TRUE)) else as.factor(values))
  }
  frame <- leaf$frame
  # The outcome and the id of its rows may be in the rows from which it was made.
  near <- Filter(function(column) length(column$values) == length(values), data)
  near <- stats::setNames(lapply(near, `[[`, "values"), vapply(near, name_of, ""))
  outcome_in <- function(columns) {
    as_observed(columns[intersect(state$outcome_names, names(columns))][1][[1]])
  }
  c(
    output,
    list(
      row = if (is.null(frame)) {
        names(values)
      } else if (.row_names_info(frame) > 0) {
        attr(frame, "row.names")
      },
      id = if (!is.null(state$id) && !is.null(frame)) ids_in(frame, data),
      truth = outcome_in(as.list(frame))$truth,
      near = list(id = if (!is.null(state$id)) near[[state$id]], truth = outcome_in(near)$truth)
    )
  )
}

# The column of ids, which may have been given another name.
ids_in <- function(frame, data) {
  if (!is.null(frame[[state$id]])) {
    return(frame[[state$id]])
  }
  known <- Filter(function(column) name_of(column) == state$id, data)
  is_it <- function(leaf) !anyDuplicated(leaf$values) && is_data(leaf, known)
  Find(is_it, leaves_of_frame(frame, character()))$values
}

# Numbers may have been made into text, with commas or as percentages.
as_numbers_if_so <- function(text) {
  marks_thousands <- grepl("^ *-?[1-9][0-9]{0,2}(,[0-9]{3})+([.][0-9]+)?$", text)
  if (all(marks_thousands | !grepl(",", text, fixed = TRUE))) {
    text <- gsub(",", "", text, fixed = TRUE)
  }
  numbers <- as.numeric(sub("%", "", sub(",", ".", text, fixed = TRUE), fixed = TRUE))
  has_fractions <- any(marks_thousands, grepl("[.,%]", text))
  if (has_fractions && all(!is.na(numbers) | trimws(text) %in% c(NA, "NA", ""))) numbers else text
}

# Keeps a short leaf, whose numbers or whose text may be figures.
keep_numbers <- function(leaf, about) {
  values <- leaf$values
  if (!is.numeric(values)) {
    has_figures <- about$how != "kept" && is.character(values) && any(grepl("[0-9][.%]", values))
    return(if (has_figures) keep_text(paste(labels_of(leaf), name_of(leaf), values)))
  }
  keep(
    "numbers",
    c(
      about,
      list(
        values = as.double(values),
        labels = labels_of(leaf),
        is_table = isTRUE(leaf$is_table),
        is_column = !is.null(leaf$frame),
        constants = constants_here()
      )
    )
  )
}

# A label for each of a leaf's values, from its names or from the text columns beside it.
labels_of <- function(leaf) {
  frame <- leaf$frame
  if (isTRUE(leaf$is_table) && !is.null(dimnames(leaf$values))) {
    return(do.call(paste, c(expand.grid(dimnames(leaf$values)), sep = " / ")))
  }
  if (is.null(frame)) {
    return(names(leaf$values))
  }
  is_a_label <- function(x) {
    is.null(dim(x)) && (is.factor(x) || is.character(x) && !any(grepl("[0-9][.%]", x)))
  }
  labels <- Filter(is_a_label, as.list(frame)[setdiff(names(frame), c(".estimator", ".config"))])
  if (is.character(attr(frame, "row.names"))) {
    labels <- c(list(rownames(frame)), labels)
  }
  if (length(labels)) do.call(paste, c(unname(labels), sep = " / "))
}

# As text: the numbers that a statement has from its own code, from its callers', or from plain variables.
constants_here <- function() {
  steps <- c(state$step, lapply(state$scopes, `[[`, "caller"))
  literals <- unlist(lapply(steps, function(step) step$reading$literals))
  if (state$step$level == PLAIN) {
    return(literals)
  }
  values <- lapply(state$step$reading$variables, function(name) {
    variable <- variable_called(name, state$step$env)
    is_plain <- is.null(variable) || variable$level == PLAIN
    if (is_plain && !is.null(home <- home_of(name, state$step$env)) && name != "...") {
      value <- tryCatch(get0(name, home, inherits = FALSE), error = function(error) NULL)
      if (is.vector(value) && sum(lengths(value)) <= MOST_SHOWN) {
        as.character(unlist(Filter(is.atomic, value)))
      }
    }
  })
  c(literals, unlist(values))
}

# Records a value that is shown, written or asked for.
keep_value <- function(value, path, how, ...) {
  data <- data_in(c(state$step$inputs$holds, state$new_rows))
  leaves <- leaves_from_model(value, path, if (how != "asked") data)
  lapply(leaves, keep_leaf, how, data, ...)
}

# Notes what a step has made of one of its variables.
note_variable <- function(name, step) {
  home <- home_of(name, step$env)
  scope <- if (!is.null(home) && exists(name, home, inherits = FALSE)) scope_of(home)
  if (is.null(scope)) {
    return()
  }
  earlier <- scope$variables[[name]]
  value <- home[[name]]
  is_set_within <- isTRUE(earlier$steps[1] > step$number)
  if (is_set_within && identical(value, earlier$value) && !isTRUE(earlier$is_unrecorded)) {
    return()
  }
  if (is_set_within) {
    step$parents <- c(step$parents, earlier$steps)
  }
  if (is.null(earlier) && name %in% step$reading$changed) {
    earlier <- variable_called(name, step$env)
  }
  variable <- list(level = step$level, steps = step$number, value = value)
  if (is_set_within || name %in% step$reading$changed) {
    variable$level <- max(step$level, earlier$level)
  }
  if (is.function(value)) {
    variable$reading <- reading_of(call("function", formals(value), body(value)))
  } else if (variable$level > PLAIN || length(step$parents) || is.object(value) || is.list(value)) {
    variable <- with_its_leaves(variable, name, earlier, scope$depth)
  }
  # These may change in place.
  if (inherits(value, "data.table")) {
    variable$value <- as.data.frame(value)
  }
  if (is_a_bag(value)) {
    variable$value <- as.list(value)
  }
  gone <- setdiff(
    unlist(lapply(earlier$kept, `[[`, "records")),
    unlist(lapply(variable$kept, `[[`, "records"))
  )
  state$replaced[gone] <- TRUE
  scope$variables[[name]] <- variable
}

# Records the leaves of a variable that have changed since `earlier`, and settles its level.
with_its_leaves <- function(variable, name, earlier, depth) {
  step <- state$step
  if (
    variable$level == PLAIN && is.data.frame(variable$value) && nrow(variable$value) > MOST_KEPT
  ) {
    return(variable)
  }
  holds <- c(step$inputs$holds, if (length(earlier$value)) list(earlier), earlier$holds)
  data <- if (variable$level > PLAIN) data_in(c(holds, state$new_rows))
  # What a step of no model has added to a frame is data too.
  is_new_data <- function(leaf) {
    step$level == PLAIN && !is.null(earlier$columns) && !name_of(leaf) %in% earlier$columns
  }
  leaves <- Filter(Negate(is_new_data), leaves_from_model(variable$value, name, data))
  objects <- Filter(function(leaf) !is.null(leaf$object), leaves)
  leaves <- Filter(function(leaf) is.null(leaf$object), leaves)
  is_a_model <- vapply(leaves, function(leaf) !is.null(leaf$model), NA)
  is_recorded <- has_room(paste("variable", name))
  for (leaf in leaves) {
    key <- paste(leaf$path, collapse = " / ")
    contents <- leaf[c("values", "probabilities", "records", "model")]
    if (identical(contents, earlier$kept[[key]]$contents) && !":=" %in% step$reading$functions) {
      variable$kept[[key]] <- earlier$kept[[key]]
    } else if (is_recorded) {
      raise_level(variable$level) # a constant may have been put into some of its rows
      if (!is.null(leaf$model)) {
        note_model(leaf$model, leaf$path)
      }
      variable$kept[[key]] <- list(
        contents = contents,
        records = keep_leaf(leaf, "kept", data, depth = depth)
      )
    } else {
      variable$is_unrecorded <- TRUE
    }
  }
  is_a_container <- is.data.frame(variable$value) ||
    is.list(variable$value) && !is.object(variable$value)
  if (is_a_container && !length(leaves) && !length(objects)) {
    variable$level <- PLAIN
  }
  holds_only_models <- length(leaves) && all(is_a_model) || inherits(variable$value, "tune_results")
  if (holds_only_models) {
    variable$level <- FROM_A_MODEL
  }
  if (any(is_a_model)) {
    variable$level <- max(variable$level, FROM_A_MODEL)
  }
  if (variable$level > PLAIN && is.data.frame(variable$value)) {
    variable <- with_its_columns(variable, leaves, holds)
  }
  variable
}

# A frame of rows may hold predictions in some columns, and data in the others.
with_its_columns <- function(variable, leaves, holds) {
  columns_of <- function(leaf) {
    if (is.null(leaf$probabilities)) leaf$path[2] else names(leaf$probabilities)
  }
  columns <- unlist(lapply(leaves, columns_of))
  has_rows <- nrow(variable$value) > MOST_KEPT || any(vapply(leaves, has_a_value_for_each_row, NA))
  carriers <- Filter(function(input) any(input$columns %in% columns), holds)
  if ((has_rows || length(carriers)) && length(columns) < ncol(variable$value)) {
    variable$columns <- columns
  }
  variable$level <- max(variable$level, unlist(lapply(carriers, `[[`, "level")))
  variable
}
