# What a script prints, writes and reads, and the arithmetic that tells how it made its figures.

SHOWS_NO_FIGURE <- c(
  "gg",
  "ggplot",
  "gtable",
  "trellis",
  "htmlwidget",
  "ggmatrix",
  "factor",
  "Date",
  "POSIXt"
)
MOST_CHARACTERS <- 20000
MOST_USES <- 10000 # of our stand-ins in one statement, after which they step aside

# By the argument that holds what is written.
WRITERS <- list(
  x = c(
    "utils::write.table",
    "base::dput",
    "data.table::fwrite",
    "jsonlite::write_json",
    "writexl::write_xlsx",
    paste0("readr::write_", c("csv", "csv2", "tsv", "delim", "excel_csv", "excel_csv2", "rds")),
    paste0("arrow::write_", c("parquet", "feather", "csv_arrow")),
    "nanoparquet::write_parquet",
    "openxlsx::write.xlsx",
    "openxlsx::writeData",
    "vroom::vroom_write",
    "base::write",
    "knitr::kable"
  ),
  object = "base::saveRDS",
  data = paste0("haven::write_", c("dta", "sav", "xpt")),
  value = c("DBI::dbWriteTable", "DBI::dbAppendTable")
)
# By the argument that names the file. Base R reads all files through the first two.
READERS <- list(
  description = c("base::file", "base::gzfile"),
  file = c(
    paste0("readr::read_", c("csv", "csv2", "tsv", "delim")),
    "vroom::vroom",
    "foreign::read.dta",
    "foreign::read.spss",
    paste0("haven::read_", c("dta", "sav")),
    "nanoparquet::read_parquet",
    paste0("arrow::read_", c("parquet", "feather", "csv_arrow"))
  ),
  path = paste0("readxl::read_", c("excel", "xlsx", "xls")),
  data_file = "haven::read_sas",
  xlsxFile = "openxlsx::read.xlsx"
)

# Watches the functions that print, draw text, write files and read them.
watch_output <- function() {
  puts_out <- function(name, ...) {
    watch(name, ..., script_only = TRUE, is_output = TRUE, most = 1000)
  }
  shows <- function(name, ...) puts_out(name, ..., hides_its_calls = FALSE)
  shows(
    "base::print",
    quote(ours$printed(x, substitute(x, frame), begun)),
    "x",
    quote(ours$listen_to(x))
  )
  shows("base::cat", inputs = "...", before = quote(ours$said(dots, sep)))
  shows("base::message", inputs = "...", before = quote(ours$said(dots, "")))
  shows("base::writeLines", inputs = "text", before = quote(ours$said(list(text), "\n")))
  shows(
    "graphics::legend",
    inputs = c("x", "y", "legend"),
    before = quote(
      ours$said(list(if (is.null(legend)) y else legend), "\n")
    )
  )
  shows("graphics::text.default", quote(ours$said(list(labels), "\n")))
  shows("graphics::mtext", quote(ours$said(list(text), "\n")))
  shows("graphics::title", quote(ours$said(list(main, sub), "\n")))
  watch(
    "base::table",
    script_only = TRUE,
    hides_its_calls = FALSE,
    most = 1000,
    inputs = "...",
    before = quote(
      if (length(dots) == 2) {
        ours$notice_pair(dots[[1]], dots[[2]], code = eval(quote(substitute(...())), frame))
      }
    )
  )
  watch("base::set.seed", quote(ours$seeded(seed)), "seed", script_only = TRUE)
  for (argument in names(WRITERS)) {
    note <- bquote(ours$written(.(as.symbol(argument)), substitute(.(as.symbol(argument)), frame)))
    for (name in WRITERS[[argument]]) {
      puts_out(name, inputs = argument, before = note)
    }
  }
  reads <- function(name, arguments) {
    note <- bquote(ours$opened(c(..(lapply(arguments, as.symbol)))), splice = TRUE)
    watch(
      name,
      inputs = arguments,
      before = note,
      hides_its_calls = FALSE,
      is_never_hidden = TRUE,
      most = Inf
    )
  }
  for (argument in names(READERS)) {
    for (name in READERS[[argument]]) {
      reads(name, argument)
    }
  }
  reads("data.table::fread", c("input", "file"))
}

seeded <- function(seed) {
  state$is_seeded <- TRUE
  keep("seed", list(seed = seed))
}

# Notes the files that the script reads.
opened <- function(paths) {
  if (is.character(paths) && length(paths) <= MOST_ITEMS) {
    paths <- normalizePath(paths[utils::file_test("-f", paths)], "/")
    state$files <- union(state$files, paths)
    if (any(file.mtime(paths) > state$started) && !is_hidden(sys.nframe())) read_back()
  }
}

# A file that the script has written may hold any of the predictions that it wrote.
read_back <- function() {
  step <- state$step
  for (writer in state$writers) {
    step$parents <- c(step$parents, writer$number)
    step$inputs$holds <- c(step$inputs$holds, writer$inputs$holds)
    raise_level(writer$level)
  }
}

# A value is called by its variable, or else by the code that gave it.
path_in <- function(code) {
  if (is.symbol(code)) {
    return(as.character(code))
  }
  if (is.call(code) && identical(code[[1]], quote(`$`))) {
    return(c(path_in(code[[2]]), as.character(code[[3]])))
  }
  if (is.call(code)) substr(deparse(code, 80, nlines = 1), 1, 80) else character()
}

# Keeps a value that the script writes to a file.
written <- function(value, code) {
  settle_step(state$step)
  if (state$step$level > PLAIN) {
    state$writers <- c(state$step, utils::head(state$writers, 9))
  }
  keep_value(value, path_in(code), "written")
}

# An object shows whatever its print method writes. Returns what ends the listening and gives the text.
listen_to <- function(x) {
  settle_step(state$step)
  is_plain <- !is.object(x) ||
    is.data.frame(x) ||
    is.atomic(x) ||
    inherits(x, c("conf_mat", SHOWS_NO_FIGURE))
  if (is_plain || state$step$level == PLAIN || length(records_behind(x))) {
    return(NULL)
  }
  output <- rawConnection(raw(), "w")
  sink(output, split = TRUE)
  function() {
    sink()
    on.exit(close(output))
    rawToChar(utils::head(rawConnectionValue(output), MOST_CHARACTERS))
  }
}

# Keeps what print() shows: an object's `text` if that was listened to, and otherwise its values.
printed <- function(x, code, text) {
  if (inherits(x, "knitr_kable")) {
    # its table was recorded as it was made
    return(NULL)
  }
  if (identical(code, quote(.printed))) {
    code <- state$step$code
  }
  if (!is.null(text)) {
    keep_text(text, numbers_within(x), of = path_in(code))
  } else if (is.character(x) && is.null(dim(x))) {
    said(list(paste(names(x), x)), "\n")
  } else if (!":=" %in% all.names(code)) {
    # data.table prints nothing then
    how <- if (sink.number() > state$sinks) "written" else "shown"
    keep_value(x, path_in(code), how, is_code = is.call(code) && !identical(code[[1]], quote(`$`)))
  }
}

# The numbers of which an object's printed ones may be roundings.
numbers_within <- function(x, depth = 3) {
  if (is.matrix(x) && length(x) > MOST_SHOWN) {
    x <- x[nrow(x), ]
  }
  if (is.numeric(x)) {
    is_short <- length(x) <= MOST_SHOWN && !NROW(x) %in% state$row_counts
    return(as.double(if (is_short) x else utils::tail(x, 1)))
  }
  if (isS4(x)) {
    x <- attributes(x)
  }
  if (is.list(x) && depth) {
    unlist(
      lapply(utils::head(unclass(x), MOST_ITEMS), numbers_within, depth - 1),
      use.names = FALSE
    )
  }
}

# Keeps the text of cat(), message() or a label in a plot. A long piece may be a column of rows.
said <- function(pieces, sep) {
  settle_step(state$step)
  pieces <- Filter(function(x) is.atomic(x) && length(x) && !inherits(x, "knitr_kable"), pieces)
  is_long <- lengths(pieces) > MOST_KEPT |
    lengths(pieces) > 4 & lengths(pieces) %in% state$row_counts
  for (piece in if (state$step$level > PLAIN) pieces[is_long]) {
    keep_value(if (is.character(piece)) columns_in_text(piece) else piece, "the text", "written")
  }
  pieces <- pieces[!is_long]
  as_text <- function(x) {
    as.character(if (is.numeric(x)) signif(as.vector(x), getOption("digits")) else x)
  }
  keep_text(
    paste(unlist(lapply(pieces, as_text)), collapse = sep[1]),
    unlist(Filter(is.numeric, pieces))
  )
}

# Lines of text may be a table's rows, below a header.
columns_in_text <- function(lines) {
  cells <- strsplit(trimws(lines), "[,;|[:space:]]+")
  if (!grepl("[0-9][.][0-9]", lines[1])) {
    cells <- cells[-1]
  }
  if (length(unique(lengths(cells))) == 1) {
    utils::type.convert(as.data.frame(do.call(rbind, cells)), as.is = TRUE)
  }
}

# Keeps text that has a digit and comes from data. `exact` has numbers that it may have rounded.
keep_text <- function(text, exact = NULL, of = NULL) {
  text <- substr(paste(text, collapse = "\n"), 1, MOST_CHARACTERS)
  if (
    length(state$step$parents) + state$step$level == 0 || !grepl("[0-9]", text, useBytes = TRUE)
  ) {
    return(NULL)
  }
  keep("text", list(text = text, exact = as.double(exact), of = of, constants = constants_here()))
}

# R's own operators cannot be watched, so others stand before them on the search path. They step
# aside in a long loop, which they would slow.
stand_before_operators <- function() {
  state$uses <- 0
  if (!length(state$operators)) list2env(STAND_INS, state$operators)
}

# Counts the uses of our stand-ins, and takes them off the search path when there are too many.
count_use <- function(uses = 1) {
  state$uses <- state$uses + uses
  if (state$uses > MOST_USES) rm(list = names(state$operators), envir = state$operators)
}

is_noticed <- function(what, most = MOST_AT_A_STATEMENT) {
  !state$is_ours && !is.null(state$step) && has_room(what, most)
}

# A stand-in for an operator, which calls `notice` on operands for which `notices` holds.
operator_that <- function(sign, notices, notice) {
  operator <- get(sign, baseenv())
  function(e1, e2) {
    count_use()
    if (missing(e2)) {
      return(operator(e1))
    }
    call <- sys.call()
    result <- operator(e1, e2)
    if (notices(e1, e2)) {
      privately(notice(e1, e2, sign, as.list(call)[-1]))
    }
    result
  }
}

may_be_a_cut <- function(e1, e2) {
  is.double(e1) &&
    is.numeric(e2) &&
    (length(e1) == 1) != (length(e2) == 1) &&
    is_noticed("cut", 200)
}

# A threshold at which the script cuts a vector, and whether the threshold itself is below the cut.
notice_cut <- function(e1, e2, sign, ...) {
  is_strict <- sign %in% c(">", "<=")
  cut <- if (length(e2) == 1) c(e2, is_strict) else c(e1, !is_strict)
  ends <- range(if (length(e2) == 1) e1 else e2, finite = TRUE)
  keep("cut", list(cut = cut, ends = ends))
}

may_be_a_pair <- function(e1, e2) {
  length(e1) > 1 &&
    length(e1) == length(e2) &&
    isTRUE(state$step$level > PLAIN) &&
    is_noticed("pair")
}

# These may be predictions and their outcomes, in the very rows that a figure is about. The level of
# each one's `code` may tell which is which.
notice_pair <- function(one, other, sign = NULL, code = NULL) {
  is_a_column <- function(x) is.atomic(x) && NCOL(x) == 1 && !is.table(x)
  if (is_a_column(one) && is_a_column(other) && state$step$level > PLAIN) {
    keep(
      "pair",
      list(one = drop(one), other = drop(other), levels = vapply(code, level_of_code, 1))
    )
  }
}

# How near to a prediction some code is, by the variables and columns that it mentions.
level_of_code <- function(code) {
  reading <- reading_of(code)
  columns <- unlist(lapply(state$step$inputs$holds, `[[`, "columns")) # as within dplyr's verbs
  if (any(columns %in% reading$words) || predicts(reading)) {
    return(FROM_PREDICTIONS)
  }
  inputs_of(reading, state$step$env, opens_blocks = TRUE)$level
}

# A figure is matched by all its digits, so it is noted before it is rounded or made into text.
formatter_that <- function(name) {
  format_it <- get(name, baseenv())
  function(...) {
    count_use()
    result <- format_it(...)
    if (isTRUE(state$step$level > PLAIN) && is_noticed("format", 200)) {
      privately(notice_rounding(list(...), result))
    }
    result
  }
}

# Keeps the numbers that were given to a formatter, with what they became if they stayed numbers.
notice_rounding <- function(arguments, result) {
  numbers <- function(x) {
    if (is.numeric(x)) {
      as.double(x)
    } else if (is.list(x)) {
      unlist(lapply(unname(x), numbers))
    }
  }
  rounded <- numbers(result)
  exact <- numbers(if (length(rounded)) arguments[[1]] else arguments)
  if (length(exact) && length(exact) <= MOST_SHOWN) {
    keep("rounding", list(exact = exact, rounded = if (length(rounded) == length(exact)) rounded))
  }
}

STAND_INS <- c(
  sapply(c(">", ">=", "<", "<="), operator_that, may_be_a_cut, notice_cut),
  sapply(c("-", "==", "!="), operator_that, may_be_a_pair, notice_pair),
  sapply(c("round", "signif", "sprintf", "format", "formatC"), formatter_that),
  list(`{` = run_block)
)
