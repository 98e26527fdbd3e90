# Records the calls that a script makes to some functions.
#
# A watched function gets one more line at its start, and is otherwise itself: its frame, its call
# and its caller are as they were. Outside this R, as on a cluster, that line does nothing.

MOST_AT_A_LINE <- 50
MOST_RECORDS <- 5000
MOST_BYTES <- 3e8

state <- list2env(list(
  watched = list(), originals = list(), records = list(), made = new.env(), skipped = new.env(),
  bytes = 0, statement = 0L, line = NA, depth = 0, is_ours = FALSE
))

# `takes` is evaluated when the function returns. It sees the function's variables, its `value`, and
# the arguments in `forces` as they were passed. Those are evaluated first, in the order in which the
# function would do it, so that a predict() among them still counts as the script's.
watch <- function(name, kind, takes, forces = NULL, hides_its_calls = TRUE, script_only = FALSE,
                  most = MOST_AT_A_LINE) {
  state$watched[[name]] <- as.list(environment())
  on_load(name, function(original) with_first_line(original, name))
}

with_first_line <- function(original, name) {
  changed <- original
  first <- bquote(base::getOption("rbridge.enter", base::invisible)(.(name)))
  # Compiled code is kept, or R would compile it again. S7 tells a generic by reading its code.
  is_generic <- any(c("UseMethod", "standardGeneric") %in% all.names(body(original)))
  rest <- if (is_generic) body(original) else .Internal(bodyCode(original))
  body(changed) <- call("{", first, rest)
  attributes(changed) <- attributes(original)
  if (isS4(original)) changed <- asS4(changed)
  state$originals[[name]] <- list(changed, original)
  changed
}

# Packages such as Matrix and kernlab put an S4 generic of their own before R's function.
watch_s4_generics <- function() {
  for (name in c("base::print", "base::table", "stats::predict", "stats::fitted")) {
    bare <- sub(".*::", "", name)
    place <- Find(function(each) exists(bare, each, inherits = FALSE), lapply(search()[-1], as.environment))
    if (isS4(generic <- place[[bare]]) && !identical(generic, state$originals[[name]][[1]])) {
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

# Replaces package::name by what `change` makes of it, now or when the script loads the package.
on_load <- function(name, change) {
  force(change)
  package <- sub("::.*", "", name)
  name <- sub(".*::", "", name)
  replace_now <- function(...) {
    space <- asNamespace(package)
    if (!is.function(original <- space[[name]])) return()
    changed <- change(original)
    generics <- unique(c("base", "stats", package))
    places <- c(
      space, lapply(generics, function(each) asNamespace(each)[[".__S3MethodsTable__."]]),
      lapply(seq_along(search())[-1], as.environment),
      lapply(lapply(setdiff(loadedNamespaces(), "base"), asNamespace), parent.env)
    )
    for (place in places) {
      if (identical(get0(name, place, inherits = FALSE), original)) rebind(name, changed, place)
    }
  }
  if (isNamespaceLoaded(package)) replace_now() else setHook(packageEvent(package, "onLoad"), replace_now)
}

# The function as its package has it, for a result that keeps it.
unwatched <- function(f) {
  for (each in state$originals) if (identical(f, each[[1]])) return(each[[2]])
  f
}

enter <- function(name) {
  frame <- parent.frame()
  depth <- sys.parent()
  is_within <- state$depth && state$depth < depth && identical(sys.frame(state$depth), state$frame)
  watched <- state$watched[[name]]
  if (state$is_ours || is_within && watched$kind != "rows") return()
  if (watched$script_only && !is_from_script(name, depth, parent.frame(2))) return()
  given <- list()
  for (each in watched$forces) {
    given[each] <- list(if (!eval(call("missing", each), frame)) frame[[each]])
  }
  if (watched$hides_its_calls) list2env(list(depth = depth, frame = frame), state)
  lines <- lines_running(depth)
  if (!has_room(name, lines, watched$most)) return()
  given["caller"] <- list(if (parent <- sys.parents()[depth]) sys.function(parent))
  count_skipped(name, lines, 1) # until it is kept, since a function may replace its on.exit
  leave <- function(value) {
    count_skipped(name, lines, -1)
    if (identical(value, state)) return() # it ends with an error
    if (watched$kind == "call") state$result <- value
    scope <- c(given, list(value = value, ours = environment(enter), frame = frame))
    keep(watched$kind, name, lines, eval(watched$takes, scope, frame))
  }
  at_exit <- as.call(list(leave, call("returnValue", state)))
  do.call(on.exit, list(at_exit, add = TRUE), envir = frame)
}

# Either the script's own code calls it, or it was handed to a function such as lapply.
is_from_script <- function(name, depth, caller) {
  called <- sys.call(depth)[[1]]
  identical(topenv(caller), globalenv()) || is.symbol(called) && as.character(called) %in% c("FUN", ".f")
}

# The first and last line of the script's innermost statement that is being run.
lines_running <- function(depth) {
  for (at in rev(seq_len(depth))) {
    place <- attr(sys.call(at), "srcref")
    if (!is.null(place) && identical(attr(place, "srcfile"), state$file)) return(place[c(1, 3)])
  }
  state$line
}

has_room <- function(name, lines, most = MOST_AT_A_LINE) {
  key <- paste(state$statement, lines[1], name)
  state$made[[key]] <- made <- sum(state$made[[key]], 1)
  if (made <= most && length(state$records) < MOST_RECORDS && state$bytes < MOST_BYTES) return(TRUE)
  count_skipped(name, lines, 1)
  FALSE
}

count_skipped <- function(name, lines, more) {
  key <- paste(state$statement, lines[1], name)
  state$skipped[[key]] <- sum(state$skipped[[key]], more)
}

# Nothing that goes wrong in taking a record reaches the script.
keep <- function(kind, name, lines, taken) {
  was_ours <- state$is_ours
  state$is_ours <- TRUE
  jit <- compiler::enableJIT(0) # compiling our code would take longer than running it
  on.exit({
    state$is_ours <- was_ours
    compiler::enableJIT(jit)
  })
  taken <- tryCatch(
    suppressWarnings(suppressMessages(sendable(taken))),
    error = function(error) list(failed = conditionMessage(error))
  )
  if (!length(taken)) return()
  state$bytes <- state$bytes + as.numeric(utils::object.size(taken))
  state$records[[length(state$records) + 1]] <- list(
    kind = kind, name = name, lines = lines, statement = state$statement, taken = taken
  )
}

sendable <- function(x) {
  if (is.list(x)) return(lapply(unclass(x), sendable))
  if (is.factor(x) || is.matrix(x)) x else if (is.atomic(x)) as.vector(unclass(x))
}

# R's own operators cannot be watched, so others stand before them on the search path. They step
# aside in a long loop, which they would slow.
watch_operators <- function() {
  place <- state$operators
  uses <- 0
  stand_before <- function(sign, notice) {
    operator <- get(sign, baseenv())
    place[[sign]] <- function(e1, e2) {
      if ((uses <<- uses + 1) > 1e4) rm(list = names(place), envir = place)
      if (missing(e2)) return(operator(e1))
      result <- operator(e1, e2)
      notice(e1, e2, sign)
      result
    }
  }
  lapply(c(">", ">=", "<", "<="), stand_before, notice_cut)
  if (length(state$unobserved)) lapply(c("-", "==", "!="), stand_before, notice_pair)
}

# A threshold at which the script cuts a vector, and whether the threshold itself is below the cut.
notice_cut <- function(e1, e2, sign) {
  if (!is.double(e1) || !is.numeric(e2) || (length(e1) == 1) == (length(e2) == 1)) return()
  is_strict <- sign %in% c(">", "<=")
  cut <- if (length(e2) == 1) c(e2, is_strict) else c(e1, !is_strict)
  if (has_room("cut", state$line, 200)) keep("cut", "cut", state$line, list(cut = cut))
}

# Predictions whose outcome their model did not tell may be set against it here.
notice_pair <- function(e1, e2, ...) {
  is_pair <- is.atomic(e1) && is.atomic(e2) && length(e1) == length(e2)
  if (is_pair && length(e1) %in% state$unobserved && has_room("pair", state$line, 10)) {
    keep("pair", "pair", state$line, list(one = drop(e1), other = drop(e2)))
  }
  NULL
}
