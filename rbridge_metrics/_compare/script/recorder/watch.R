# Records the calls that a script makes to some functions.
#
# A watched function gets one more line at its start, and is otherwise itself: its frame, its call
# and its caller are as they were. Outside this R, as on a cluster, that line does nothing.

MOST_AT_A_STATEMENT <- 50
MOST_RECORDS <- 50000
MOST_BYTES <- 5e8

state <- list2env(list(
  watched = list(),
  originals = list(),
  records = list(),
  made = new.env(),
  bytes = 0,
  hiding = NULL,
  is_ours = FALSE,
  lost = integer()
))

# Does our own work, whose errors, warnings and calls never reach the script or the record.
privately <- function(work) {
  was_ours <- state$is_ours
  state$is_ours <- TRUE
  jit <- compiler::enableJIT(0) # compiling our code would take longer than running it
  on.exit({
    state$is_ours <- was_ours
    compiler::enableJIT(jit)
  })
  tryCatch(suppressWarnings(suppressMessages(work)), error = function(error) {
    state$lost <- c(state$lost, state$step$site$line)
    NULL
  })
}

# `note` is run when the function returns. It sees the function's variables, its `frame` and its
# `value`, our functions as `ours`, and the arguments in `inputs` as they were passed. Those are
# evaluated first, in the order in which the function would do it, so that a predict() among them
# still counts as the script's. `before` is run at the start, and `note` sees its value as `begun`.
# With `script_only`, a package's own calls are left alone, unless `also_if` holds for their frame.
# A function's own on.exit() may displace `note`, so what needs no value is best done in `before`.
watch <- function(
  name,
  note = NULL,
  inputs = NULL,
  before = NULL,
  hides_its_calls = TRUE,
  script_only = FALSE,
  also_if = NULL,
  is_never_hidden = FALSE,
  is_output = FALSE,
  most = MOST_AT_A_STATEMENT
) {
  state$watched[[name]] <- as.list(environment())
  on_load(name, function(original) with_first_line(original, name))
}

# A function with a first line that calls enter(), and otherwise as it was.
with_first_line <- function(original, name) {
  changed <- original
  first <- bquote(base::getOption("rbridge.enter", base::invisible)(.(name)))
  # Compiled code is kept, or R would compile it again. S7 tells a generic by reading its code.
  is_generic <- any(c("UseMethod", "standardGeneric") %in% all.names(body(original)))
  rest <- if (is_generic) body(original) else .Internal(bodyCode(original))
  body(changed) <- call("{", first, rest)
  attributes(changed) <- attributes(original)
  if (isS4(original)) {
    changed <- asS4(changed)
  }
  state$originals[[name]] <- list(changed, original)
  changed
}

# Packages such as Matrix and kernlab put an S4 generic of their own before R's function.
watch_s4_generics <- function() {
  for (name in c("base::print", "base::table", "stats::predict", "stats::fitted")) {
    bare <- sub(".*::", "", name)
    generic <- get0(bare, globalenv())
    if (isS4(generic) && !identical(generic, state$originals[[name]][[1]])) {
      place <- Find(
        function(attached) exists(bare, attached, inherits = FALSE),
        lapply(search(), as.environment)
      )
      rebind(bare, with_first_line(generic, name), place)
    }
  }
}

rebind <- function(name, value, place) {
  is_locked <- bindingIsLocked(name, place)
  unlockBinding(name, place)
  assign(name, value, place)
  if (is_locked) lockBinding(name, place)
}

when_loaded <- function(package, action) {
  if (isNamespaceLoaded(package)) {
    action()
  } else {
    setHook(packageEvent(package, "onLoad"), function(...) action())
  }
}

# Replaces package::name by what `change` makes of it, now or when the script loads the package.
on_load <- function(name, change) {
  force(change)
  package <- sub("::.*", "", name)
  name <- sub(".*::", "", name)
  when_loaded(package, function() {
    space <- asNamespace(package)
    if (!is.function(original <- space[[name]])) {
      return()
    }
    changed <- change(original)
    generics <- unique(c("base", "stats", package))
    places <- c(
      space,
      lapply(generics, function(owner) asNamespace(owner)[[".__S3MethodsTable__."]]),
      lapply(seq_along(search())[-1], as.environment),
      lapply(lapply(setdiff(loadedNamespaces(), "base"), asNamespace), parent.env)
    )
    for (place in places) {
      if (identical(get0(name, place, inherits = FALSE), original)) rebind(name, changed, place)
    }
  })
}

# The function as its package has it, for a result that keeps it.
unwatched <- function(f) {
  for (pair in state$originals) {
    if (identical(f, pair[[1]])) return(pair[[2]])
  }
  f
}

# Whether the frame at this depth is within a watched function that hides its own work.
is_hidden <- function(depth) {
  hiding <- state$hiding
  length(hiding) && hiding$depth < depth && identical(sys.frame(hiding$depth), hiding$frame)
}

# Runs at the start of a watched function. It takes the inputs, and has `note` run at the end.
enter <- function(name) {
  if (state$is_ours || is.null(state$step)) {
    return()
  }
  frame <- parent.frame()
  depth <- sys.parent()
  watched <- state$watched[[name]]
  if (is_hidden(depth) && !watched$is_never_hidden) {
    return()
  }
  if (watched$script_only && !is_from_script(depth, parent.frame(2))) {
    if (is.null(watched$also_if) || !watched$also_if(frame)) return()
  }
  given <- list()
  for (input in setdiff(watched$inputs, "...")) {
    given[input] <- list(if (!eval(call("missing", input), frame)) frame[[input]])
  }
  if ("..." %in% watched$inputs) {
    given$dots <- eval(quote(list(...)), frame)
  }
  if (watched$hides_its_calls) {
    state$hiding <- list(depth = depth, frame = frame)
  }
  if (!has_room(name, watched$most)) {
    is_missed <- watched$is_output && state$step$level == FROM_PREDICTIONS
    return(if (is_missed) state$lost <- union(state$lost, state$step$site$line))
  }
  given[c("ours", "frame")] <- list(environment(enter), frame)
  given["caller"] <- list(if (parent <- sys.parents()[depth]) sys.function(parent))
  given["supplied"] <- list(privately(supplied_to(sys.function(depth), frame)))
  given["begun"] <- list(
    if (!is.null(watched$before)) privately(eval(watched$before, given, frame))
  )
  if (is.null(watched$note) && !is.function(given$begun)) {
    return()
  }
  step <- state$step
  step$open_calls <- sum(step$open_calls, 1)
  leave <- function(value) {
    step$open_calls <- step$open_calls - 1
    if (is.function(given$begun)) {
      # that ends what was begun
      given["begun"] <- list(given$begun())
    }
    has_failed <- identical(value, state)
    if (!has_failed) privately(eval(watched$note, c(given, list(value = value)), frame))
  }
  at_exit <- as.call(list(leave, call("returnValue", state)))
  do.call(on.exit, list(at_exit, add = TRUE), envir = frame)
}

# The names of the arguments that a call was given.
supplied_to <- function(definition, frame) {
  named <- setdiff(names(formals(definition)), "...")
  is_missing <- vapply(named, function(name) eval(call("missing", name), frame), NA)
  in_dots <- if ("..." %in% names(formals(definition))) eval(quote(...names()), frame)
  c(named[!is_missing], in_dots[!is.na(in_dots) & nzchar(in_dots)])
}

# Either the script's own code calls it, or it was handed to a function such as lapply.
is_from_script <- function(depth, caller) {
  called <- sys.call(depth)[[1]]
  identical(topenv(caller), globalenv()) ||
    is.symbol(called) && as.character(called) %in% c("FUN", ".f")
}

# Counts one more of something at the statement that is running.
has_room <- function(what, most = MOST_AT_A_STATEMENT) {
  key <- paste(state$step$site$number, what)
  state$made[[key]] <- made <- sum(state$made[[key]], 1)
  made <= most
}

# Adds a record to the step that is running, and returns its number.
keep <- function(kind, taken) {
  if (length(state$records) >= MOST_RECORDS || state$bytes >= MOST_BYTES) {
    stop("the record is full")
  }
  taken <- sendable(taken)
  state$bytes <- state$bytes + as.numeric(utils::object.size(taken))
  number <- length(state$records) + 1L
  state$records[[number]] <- list(kind = kind, step = state$step$number, taken = taken)
  state$step$site$has_records <- TRUE
  number
}

# A vector is copied, since data.table may yet change it in place.
sendable <- function(x) {
  if (is.list(x)) {
    return(lapply(Filter(Negate(is.null), unclass(x)), sendable))
  }
  if (is.matrix(x)) {
    x
  } else if (is.factor(x)) {
    x[seq_along(x)]
  } else if (is.atomic(x)) {
    c(as.vector(unclass(x)))
  }
}
