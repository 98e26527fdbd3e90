# Runs a user's script statement by statement, as Rscript would, and records what it does.
# All this is evaluated apart from the global environment, where the script may redefine anything.

# Gives the script its rows as `data`, and returns a function that tells whether it read them.
offer_rows <- function(rows) {
  reads <- character()
  here <- function() paste(state$statement, lines_running(sys.nframe())[1])
  # A call of data() looks the name up too, and then goes on to the second of these.
  second <- attach(NULL, name = "rbridge:data")
  first <- attach(NULL, name = "rbridge:rows")
  makeActiveBinding("data", function() {reads <<- union(reads, here()); rows}, first)
  makeActiveBinding("data", function() {reads <<- setdiff(reads, here()); utils::data}, second)
  function() length(reads) > 0
}

watch_output <- function() {
  shows <- function(name, takes, ...) {
    watch(name, "shown", takes, hides_its_calls = FALSE, script_only = TRUE, ...)
  }
  shows("base::print", quote(ours$printed(x, substitute(x, frame))), "x")
  shows("base::cat", quote(ours$said(list(...), sep)))
  shows("base::message", quote(ours$said(list(...), "")))
  shows("base::writeLines", quote(ours$said(text, "\n")))
  watch("base::set.seed", "seed", quote(list(seed = seed)), "seed", script_only = TRUE)
}

# As if by `Rscript path`, except that quit() ends only the script.
stand_in_for_rscript <- function(path) {
  quits <- function(original) function(save, status = 0, ...) invokeRestart("rbridge_quit", status)
  for (name in c("base::q", "base::quit")) on_load(name, quits)
  on_load("base::commandArgs", function(original) function(trailingOnly = FALSE) {
    if (trailingOnly) character() else c("R", "--no-echo", "--no-restore", paste0("--file=", path))
  })
  options(device = function(...) grDevices::pdf(NULL))
}

# The names in some code, and in the script's own functions that it calls.
names_used <- function(code) {
  is_assignment <- is.call(code) && deparse1(code[[1]]) %in% c("<-", "=") && is.symbol(code[[2]])
  used <- new <- unique(all.names(if (is_assignment) code[[3]] else code))
  while (length(new)) {
    functions <- Filter(is.function, state$variables[intersect(new, names(state$variables))])
    new <- setdiff(unlist(lapply(functions, function(f) all.names(body(f)))), used)
    used <- c(used, new)
  }
  used
}

run_statement <- function(code) {
  seed <- globalenv()$.Random.seed
  used <- names_used(code)
  result <- withVisible(eval(code, globalenv()))
  if (result$visible) {
    keep("shown", "print", state$line, printed(result$value, code))
    if (isS4(result$value)) methods::show(result$value) else print(result$value)
  }
  before <- state$variables
  state$variables <- as.list(globalenv())
  has_changed <- function(name) {
    now <- state$variables[[name]]
    may_change_in_place <- is.environment(now) || inherits(now, "data.table") && ":=" %in% used
    !identical(before[[name]], now) || may_change_in_place && name %in% used
  }
  changed <- Filter(has_changed, names(state$variables))
  is_typed_in <- all(used %in% c("c", "list", "data.frame", "-", ":", "seq", "rep"))
  for (name in if (!is_typed_in) changed) {
    value <- state$variables[[name]]
    if (inherits(value, names(HELD_BY)) && has_room("fit", state$line)) {
      keep("fit", name, state$line, held_by(value, name))
    }
    keep("named", name, state$line, named(value, name))
  }
  draws <- !identical(seed, globalenv()$.Random.seed)
  statement <- list(line = state$line[1], uses = used, changes = changed, draws = draws)
  state$statements[[state$statement]] <- statement
  result$value
}

# Every statement, also those within braces, with its lines. Its text has no comments, and only a
# mark for each block within it. One that just sets a constant gives no figure, and is left out.
statements_in <- function(code, places = attr(code, "srcref")) {
  is_block <- function(x) is.call(x) && identical(x[[1]], quote(`{`))
  blocks <- list()
  without_blocks <- function(x) {
    if (is_block(x)) {
      blocks[[length(blocks) + 1]] <<- x
      return(call("{", quote(...)))
    }
    for (at in seq_along(x)) if (is.call(x[[at]])) x[[at]] <- without_blocks(x[[at]])
    x
  }
  own <- Map(function(x, place) {
    is_constant <- is.call(x) && deparse1(x[[1]]) %in% c("<-", "=", "<<-") && !length(all.vars(x[[3]]))
    text <- deparse1(if (is.call(x)) without_blocks(x) else x)
    if (!is_constant) list(lines = place[c(1, 3)], code = gsub(" +", " ", text))
  }, as.list(code), places)
  within <- lapply(blocks, function(block) statements_in(as.list(block)[-1], attr(block, "srcref")[-1]))
  c(Filter(length, own), unlist(within, recursive = FALSE))
}

# `tolerant` are the lines whose errors do not end the script.
run_script <- function(lines, path, calls, rows, id, tolerant) {
  if (is.null(globalenv()$.Random.seed)) set.seed(NULL) # so that any draw shows as a change
  list2env(list(file = srcfilecopy(basename(path), lines), id = id, variables = as.list(globalenv())), state)
  was_read <- if (is.null(rows)) function() FALSE else offer_rows(list2DF(rows))
  state$operators <- attach(NULL, name = "rbridge:operators")
  stand_in_for_rscript(path)
  watch_output()
  watch_predictions()
  for (each in calls) watch(each$name, "call", str2lang(each$takes), unlist(each$forces))
  options(rbridge.enter = enter)

  line <- NA
  warnings <- character()
  note_warning <- function(warning) {
    if (getOption("warn") >= 2) return() # the script has made it an error
    said <- paste0("line ", lines_running(sys.nframe())[1], ": ", conditionMessage(warning))
    if (length(warnings) < 1000) warnings <<- union(warnings, said)
    tryInvokeRestart("muffleWarning")
  }
  note_error <- function(error) line <<- lines_running(sys.nframe())[1]
  value <- code <- NULL
  run_all <- function() {
    code <<- parse(text = lines, srcfile = state$file, keep.source = TRUE, encoding = "UTF-8")
    for (at in seq_along(code)) {
      list2env(list(statement = at, line = attr(code, "srcref")[[at]][c(1, 3)]), state)
      watch_operators()
      watch_s4_generics()
      attempt <- if (state$line[1] %in% tolerant) function(x) try(x, silent = TRUE) else identity
      value <<- attempt(
        withCallingHandlers(run_statement(code[[at]]), error = note_error, warning = note_warning)
      )
    }
  }
  quit_with <- function(status) {
    line <<- state$line[1]
    if (status != 0) stop("it quits with status ", status)
  }
  error <- tryCatch(
    {
      withRestarts(run_all(), rbridge_quit = quit_with)
      NULL
    },
    error = function(error) {
      absent <- error$package
      if (!inherits(error, "packageNotFoundError")) {
        # require() only warns, and the error comes with the first use of the package.
        said <- grep("there is no package called", warnings, value = TRUE)
        absent <- sub(".*called .([[:alnum:].]+).*", "\\1", said)
      }
      if (length(absent)) loadNamespace(absent[1])
      conditionMessage(error)
    }
  )
  options(rbridge.enter = NULL)
  grDevices::graphics.off() # a file that the script is still drawing is finished
  loaded <- setdiff(loadedNamespaces(), rownames(utils::installed.packages(.Library, "base")))
  versions <- sapply(sort(loaded), function(each) getNamespaceVersion(each)[[1]], simplify = FALSE)
  list(
    error = error, line = line, warnings = warnings, versions = c(R = format(getRversion()), versions),
    value = if (!is.null(rows)) tryCatch(plain(value), error = function(error) opaque("not understood")),
    read = was_read(), records = state$records, statements = state$statements,
    skipped = as.list(state$skipped), generator = RNGkind(),
    # This fails where they are nested too deeply.
    source = tryCatch(lapply(seq_along(code), function(at) unname(statements_in(code[at]))), error = function(error) list())
  )
}
