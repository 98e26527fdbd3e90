# Runs a user's script statement by statement, as Rscript would, and returns what was recorded.
# All this is evaluated apart from the global environment, where the script may redefine anything.

# Gives the script the port's rows as `data`. `columns` are those that hold its predictions.
offer_rows <- function(rows, columns) {
  state$offered <- list(level = FROM_PREDICTIONS, steps = 0L, value = rows, columns = columns)
  reads <- integer()
  # A call of data() looks the name up too, and then goes on to the second of these.
  second <- attach(NULL, name = "rbridge:data")
  first <- attach(NULL, name = "rbridge:rows")
  makeActiveBinding(
    "data",
    function() {
      reads <<- union(reads, state$step$number)
      rows
    },
    first
  )
  makeActiveBinding(
    "data",
    function() {
      reads <<- setdiff(reads, state$step$number)
      utils::data
    },
    second
  )
  function() length(reads) > 0
}

# As if by `Rscript path args`, except that quit() ends only the script.
stand_in_for_rscript <- function(path, args) {
  quits <- function(original) function(save, status = 0, ...) invokeRestart("rbridge_quit", status)
  for (name in c("base::q", "base::quit")) {
    on_load(name, quits)
  }
  own <- c("R", "--no-echo", "--no-restore", paste0("--file=", path), if (length(args)) "--args")
  on_load("base::commandArgs", function(original) {
    function(trailingOnly = FALSE) c(if (!trailingOnly) own, args)
  })
  options(device = function(...) grDevices::pdf(NULL))
}

# Each statement of a file that the script sources becomes a step, at the line of that call.
follow_sourced_files <- function() {
  as_a_step <- function(expr, envir) {
    is_followed <- !state$is_ours &&
      is.expression(expr) &&
      length(expr) == 1 &&
      !is.null(scope_of(envir))
    if (!is_followed) {
      return(eval(expr, envir))
    }
    run_step(state$step$site, envir, eval(expr, envir), expr[[1]], gives_the_value = TRUE)
  }
  on_load("base::source", function(original) {
    environment(original) <- list2env(list(eval = as_a_step), parent = .BaseNamespaceEnv)
    original
  })
}

# Unlike eval(), do.call() leaves sys.nframe() at 0, by which a script knows that it is the program.
run_statement <- function(site, is_program = TRUE) {
  watch_s4_generics()
  if (is.null(state$sinks)) {
    # any more are the script's own
    state$sinks <- sink.number()
  }
  run_step(site, globalenv(), {
    code <- if (is_program) site$code else call("eval", call("quote", site$code), globalenv())
    result <- do.call(withVisible, list(code), envir = globalenv())
    if (result$visible) {
      eval(quote(base::print(.printed)), list(.printed = result$value), globalenv())
    }
  })
}

# Records the value of `against`, if it is R code. Returns R's error, if there is one.
ask_for <- function(text, number) {
  code <- tryCatch(str2lang(text), error = function(error) NULL)
  if (is.null(code) || is.numeric(code)) {
    return("")
  }
  ask <- function() {
    value <- eval(code, globalenv())
    is_a_column <- is.call(code) && identical(code[[1]], quote(`$`))
    frame <- if (is_a_column) eval(code[[2]], globalenv())
    privately({
      state$row_counts <- union(state$row_counts, NROW(value))
      raise_level(FROM_PREDICTIONS)
      data <- data_in(c(state$step$inputs$holds, state$new_rows))
      for (leaf in if (!is_model(value)) {
        leaves_from_model(value, text, if (NCOL(value) > 1) data)
      }) {
        if (is.data.frame(frame) && is.null(leaf$frame)) {
          leaf$frame <- frame
        }
        keep_leaf(
          leaf,
          "asked",
          data,
          against = number,
          holders = all.vars(if (is_a_column) code[[3]] else code)
        )
      }
    })
    ""
  }
  tryCatch(run_step(new_site(code, c(NA, NA)), globalenv(), ask()), error = conditionMessage)
}

# A statement without comments, and with only a mark for each block within it.
text_of <- function(code) {
  without_blocks <- function(x) {
    if (is_block(x)) {
      return(call("{", quote(...)))
    }
    for (at in seq_along(x)) {
      if (is.call(x[[at]])) x[[at]] <- without_blocks(x[[at]])
    }
    x
  }
  gsub(" +", " ", deparse1(if (is.call(code)) without_blocks(code) else code))
}

# The sites, steps, records and tables, as `recording.py` reads them.
all_that_was_recorded <- function() {
  of_sites <- function(get, kind) vapply(state$sites, get, kind)
  of_steps <- function(name) lapply(state$steps, `[[`, name)
  loaded <- setdiff(loadedNamespaces(), rownames(utils::installed.packages(.Library, "base")))
  versions <- sapply(
    sort(loaded),
    function(package) getNamespaceVersion(package)[[1]],
    simplify = FALSE
  )
  not_data <- normalizePath(
    c(R.home(), .libPaths(), tempdir(), "/etc", "/proc", "/sys"),
    "/",
    mustWork = FALSE
  )
  list(
    sites = list(
      line = of_sites(function(site) as.double(site$line), 1),
      last_line = of_sites(function(site) as.double(site$last_line), 1),
      code = of_sites(
        function(site) {
          if (isTRUE(site$has_records)) c(privately(text_of(site$code)), "")[1] else ""
        },
        ""
      ),
      words = of_sites(function(site) paste(site$reading$words, collapse = "\n"), "")
    ),
    steps = list(
      site = as.integer(of_steps("site")),
      level = as.integer(of_steps("level")),
      draws = vapply(of_steps("draws"), isTRUE, NA),
      parent_counts = lengths(of_steps("parents")),
      parents = as.integer(unlist(of_steps("parents")))
    ),
    records = state$records,
    replaced = which(as.logical(state$replaced)),
    tables = lapply(state$tables, function(rows) privately(sendable_table(rows))),
    files = as.character(Filter(
      function(path) !any(startsWith(path, paste0(not_data, "/"))),
      state$files
    )),
    lost = as.double(unique(state$lost)),
    unrun = as.character(state$unrun),
    versions = c(R = format(getRversion()), versions),
    generator = RNGkind()
  )
}

# `job` has the script's `lines`, `path` and `args`, the port's `rows` with their `id` and the
# `columns` of their predictions, and the texts of `against`.
run_script <- function(job) {
  if (is.null(globalenv()$.Random.seed)) {
    # so that any draw shows as a change
    set.seed(NULL)
  }
  list2env(
    list(
      id = job$id,
      has_port = !is.null(job$rows) || job$has_estimator,
      has_estimator = job$has_estimator,
      sites = list(),
      steps = list(),
      blocks = new.env(),
      replaced = logical(),
      uses = 0
    ),
    state
  )
  state$scopes <- list(new_scope(globalenv()))
  state$row_counts <- job$row_counts
  state$started <- Sys.time()
  was_read <- if (is.null(job$rows)) {
    function() FALSE
  } else {
    offer_rows(list2DF(job$rows), job$columns)
  }
  state$operators <- attach(NULL, name = "rbridge:operators")
  stand_in_for_rscript(job$path, job$args)
  follow_sourced_files()
  watch_output()
  watch_predictions()
  options(rbridge.enter = enter)

  line <- NA
  warnings <- character()
  note_warning <- function(warning) {
    if (getOption("warn") >= 2 || is.null(state$step)) {
      # the script has made it an error
      return()
    }
    said <- paste0("line ", state$step$site$line, ": ", conditionMessage(warning))
    if (length(warnings) < 1000) {
      warnings <<- union(warnings, said)
    }
    tryInvokeRestart("muffleWarning")
  }
  note_error <- function(error) if (!is.null(state$step)) line <<- state$step$site$line
  run <- function(site, ...) {
    withCallingHandlers(run_statement(site, ...), error = note_error, warning = note_warning)
  }
  run_all <- function() {
    if (job$is_document) {
      return(run_document(job, run))
    }
    for (site in sites_in(job$lines, basename(job$path))) {
      run(site)
    }
  }
  quit_with <- function(status) {
    line <<- state$sites[[state$steps[[length(state$steps)]]$site]]$line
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
      if (length(absent)) {
        loadNamespace(absent[1])
      }
      conditionMessage(error)
    }
  )
  read <- was_read()
  refusals <- if (is.null(error)) unlist(Map(ask_for, job$against, seq_along(job$against)))
  options(rbridge.enter = NULL)
  grDevices::graphics.off() # a file that the script is still drawing is finished
  c(
    all_that_was_recorded(),
    list(error = error, line = line, warnings = warnings, read = read, refusals = refusals)
  )
}
