# Follows what each statement is made from.
#
# A *site* is a statement in the script's text, and a *step* is one run of it. A step's *parents* are
# the steps that set the variables which it uses. Its *level* says how near it is to a prediction.
# The script's code is never changed. To see the statements within functions and loops, a `{` of our
# own stands before R's on the search path.

PLAIN <- 0L
FROM_A_MODEL <- 1L # or from a data frame that holds predictions among other things
FROM_PREDICTIONS <- 2L

MOST_RUNS <- 1000 # of one block that are followed statement by statement
MOST_DEPTH <- 40
# These give the shape of their argument, and nothing of its values.
OF_SHAPE <- c(
  "length",
  "nrow",
  "NROW",
  "ncol",
  "dim",
  "seq_along",
  "names",
  "colnames",
  "rownames",
  "levels",
  "class",
  "is.na",
  "anyNA"
)

# What is known of the variables of the global environment, or of one call of a script's function.
new_scope <- function(env, caller = NULL, arguments = NULL) {
  state$scope_count <- sum(state$scope_count, 1L)
  list(
    env = env,
    variables = new.env(),
    caller = caller,
    arguments = arguments,
    depth = length(state$scopes)
  )
}

# Sites ----------------------------------------------------------------------------------------

new_site <- function(code, lines) {
  number <- length(state$sites) + 1L
  state$sites[[number]] <- site <- list2env(list(
    number = number,
    code = code,
    line = lines[1],
    last_line = lines[2]
  ))
  site
}

is_block <- function(x) is.call(x) && identical(x[[1]], quote(`{`))

# What tells one `{` block of the script from all others: its piece of text, and where it ends.
block_key <- function(block) {
  paste(attr(block, "srcfile")$piece, paste(attr(block, "wholeSrcref")[3:4], collapse = " "))
}

# Parses a piece of the script, and returns the site of each statement. `line_of` gives the line in
# the script of a line of the piece.
sites_in <- function(lines, name, line_of = identity) {
  file <- srcfilecopy(name, lines)
  file$piece <- state$pieces <- sum(state$pieces, 1L)
  sites_of <- function(statements, places) {
    Map(
      function(statement, place) {
        note_blocks(statement)
        new_site(statement, line_of(place[c(1, 3)]))
      },
      statements,
      places
    )
  }
  note_blocks <- function(x) {
    if (is_block(x) && length(attr(x, "srcref"))) {
      state$blocks[[block_key(x)]] <- sites_of(as.list(x)[-1], attr(x, "srcref")[-1])
    } else if (is.call(x)) {
      for (inner in Filter(is.call, as.list(x))) {
        note_blocks(inner)
      }
    }
  }
  code <- parse(text = lines, srcfile = file, keep.source = TRUE, encoding = "UTF-8")
  sites_of(as.list(code), attr(code, "srcref"))
}

# What some code mentions. `whole` are the variables that it uses other than as in `rows$column`, and
# `definitions` are its named arguments.
reading_of <- function(code) {
  variables <- whole <- words <- functions <- targets <- changed <- literals <- definitions <- NULL
  root_of <- function(x) if (is.call(x)) root_of(x[[2]]) else as.character(x)
  visit <- function(x, sets = TRUE) {
    if (is.symbol(x)) {
      whole <<- c(whole, as.character(x))
    }
    if (is.character(x)) {
      words <<- c(words, x)
    }
    if (is.character(x) || is.numeric(x)) {
      literals <<- c(literals, as.character(x))
    }
    if (!is.call(x)) {
      return()
    }
    verb <- if (is.symbol(x[[1]])) as.character(x[[1]]) else ""
    arguments <- as.list(x)[-1]
    functions <<- c(functions, verb)
    if (verb %in% c("::", ":::")) {
      functions <<- c(functions, as.character(x[[3]]))
    } else if (verb %in% c("<-", "=", "<<-")) {
      if (sets || verb == "<<-") {
        targets <<- c(targets, root_of(x[[2]]))
      }
      if (sets && is.call(x[[2]])) {
        changed <<- c(changed, root_of(x[[2]]))
      }
      for (index in if (is.call(x[[2]])) Filter(is.call, as.list(x[[2]])[-(1:2)])) {
        visit(index, sets)
      }
      visit(x[[3]], sets)
    } else if (verb == "function") {
      before <- whole
      visit(x[[3]], sets = FALSE)
      whole <<- union(before, setdiff(whole, names(x[[2]])))
    } else if (verb %in% c("$", "@") || verb == "[[" && is.character(x[[3]])) {
      words <<- c(words, as.character(x[[3]]))
      if (is.symbol(x[[2]])) {
        variables <<- c(variables, as.character(x[[2]]))
      } else {
        visit(x[[2]], sets)
      }
    } else if (!verb %in% OF_SHAPE || !is.symbol(arguments[[1]])) {
      if (verb == "[" && sets && ":=" %in% all.names(x)) {
        targets <<- c(targets, root_of(x))
      }
      if (!nzchar(verb)) {
        visit(x[[1]], sets)
      }
      definitions <<- c(definitions, arguments[nzchar(names(arguments))])
      for (at in seq_along(arguments)) {
        visit(arguments[[at]], sets)
      }
      # As in learner$predict(task).
      if (is.call(x[[1]]) && identical(x[[1]][[1]], quote(`$`))) {
        functions <<- c(functions, as.character(x[[1]][[3]]))
      }
    }
  }
  visit(code)
  whole <- setdiff(whole, "")
  list(
    variables = union(whole, variables),
    whole = whole,
    words = union(whole, words),
    functions = setdiff(functions, ""),
    targets = unique(targets),
    changed = changed,
    literals = literals,
    definitions = definitions
  )
}

# Variables ------------------------------------------------------------------------------------

scope_of <- function(env) {
  Find(function(scope) identical(scope$env, env), state$scopes, right = TRUE)
}

# The environment in which some code would find a variable. The search ends at the global one.
home_of <- function(name, env) {
  while (!identical(env, emptyenv())) {
    if (identical(env, globalenv()) || exists(name, env, inherits = FALSE)) {
      return(env)
    }
    env <- parent.env(env)
  }
}

# What is known of the variable that some code would find: its `level`, the `steps` that set it, its
# `value` and, if only some of its columns come from a model, those `columns`.
variable_called <- function(name, env) {
  home <- home_of(name, env)
  if (is.null(home)) {
    return(NULL)
  }
  scope <- scope_of(home)
  if (!is.null(known <- scope$variables[[name]])) {
    return(known)
  }
  if (identical(home, globalenv())) {
    return(if (name == "data" && !exists(name, home, inherits = FALSE)) state$offered)
  }
  # It is an argument, which must not be evaluated before its function does that.
  if (is.null(scope)) {
    scope <- state$scopes[[length(state$scopes)]]
  }
  if (is.null(scope$arguments)) {
    return(scope$caller$inputs)
  }
  passed <- scope$arguments[
    names(scope$arguments) == name | name == "..." & !names(scope$arguments) %in% ls(home)
  ]
  if (length(passed) == 1 && is.symbol(passed[[1]])) {
    return(variable_called(as.character(passed[[1]]), scope$caller$env))
  }
  inputs_of(reading_of(as.call(c(quote(list), passed))), scope$caller$env)
}

# What some code is made from, in the form of a variable. `holds` has the variables themselves.
inputs_of <- function(reading, env, opens_blocks = FALSE) {
  inputs <- list(level = PLAIN, steps = integer(), holds = list())
  readings <- list(reading)
  opened <- NULL
  while (length(readings)) {
    reading <- readings[[1]]
    readings <- readings[-1]
    for (name in union(reading$variables, reading$functions)) {
      variable <- variable_called(name, env)
      if (is.function(variable$value) && !name %in% opened) {
        opened <- c(opened, name)
        # A function's own steps tell what it used, if it has any.
        if (opens_blocks || !is_block(body(variable$value))) {
          readings <- c(readings, list(variable$reading))
        }
      } else if (length(variable) && name %in% reading$variables) {
        inputs$level <- max(inputs$level, level_of(variable, name, reading))
        inputs$steps <- c(inputs$steps, variable$steps)
        inputs$holds <- c(
          inputs$holds,
          if (is.null(variable$holds)) list(variable) else variable$holds
        )
      }
    }
  }
  inputs
}

# The level of a variable as some code uses it. A frame is plain if only its data are picked out.
level_of <- function(variable, name, reading) {
  if (is.null(variable$columns) || any(variable$columns %in% reading$words)) {
    return(variable$level)
  }
  if (name %in% reading$whole) FROM_A_MODEL else PLAIN
}

# Steps ----------------------------------------------------------------------------------------

raise_level <- function(level) state$step$level <- max(state$step$level, level)

# `code` is given if it is not the site's own, as in a file that the script sources.
begin_step <- function(site, env, code = NULL) {
  if (is.null(site$reading)) {
    site$reading <- reading_of(site$code)
    stand_before_operators()
  }
  reading <- if (is.null(code)) site$reading else reading_of(code)
  if (is.null(code)) {
    code <- site$code
  }
  inputs <- inputs_of(reading, env)
  earlier <- lapply(reading$changed, variable_called, env)
  step <- list2env(list(
    number = length(state$steps) + 1L,
    site = site,
    env = env,
    code = code,
    reading = reading,
    inputs = inputs,
    level = inputs$level,
    parents = c(inputs$steps, unlist(lapply(earlier, `[[`, "steps"))),
    outer = state$step,
    seed = globalenv()$.Random.seed,
    predictions = state$predictions
  ))
  if (any(c("assign", "list2env", "load") %in% reading$functions)) {
    step$there <- ls(env)
  }
  state$steps[[step$number]] <- list(site = site$number, level = step$level, parents = step$parents)
  if (is.call(code) && identical(code[[1]], quote(`for`))) {
    scope <- scope_of(env)
    scope$variables[[as.character(code[[2]])]] <- inputs_of(reading_of(code[[3]]), env)
  }
  state$step <- step
}

# Settles the level, which a step's value needs before it is shown.
settle_step <- function(step) {
  if (is.null(step$has_blocks) && length(step$reading$functions)) {
    inputs <- inputs_of(step$reading, step$env, opens_blocks = TRUE)
    step$parents <- c(step$parents, inputs$steps)
    raise_level(inputs$level)
  }
  # This is how a prediction is known that no watched function made, as in a parallel worker.
  is_unseen <- identical(step$predictions, state$predictions)
  if (is_unseen && predicts(step$reading)) raise_level(FROM_PREDICTIONS)
}

# Whether some code calls a function that is named like predict.
predicts <- function(reading) any(grepl("^predict|[._]predict$", reading$functions))

# Notes the variables that a step has set, and whether it drew random numbers without a seed.
end_step <- function(step) {
  state$step <- step
  settle_step(step)
  if (isTRUE(step$open_calls > 0)) {
    state$lost <- c(state$lost, step$site$line)
  }
  targets <- step$reading$targets
  if (!is.null(step$there)) {
    targets <- union(targets, setdiff(ls(step$env), step$there))
  }
  for (name in targets) {
    note_variable(name, step)
  }
  draws <- !isTRUE(state$is_seeded) && !identical(step$seed, globalenv()$.Random.seed)
  state$steps[[step$number]] <- list(
    site = step$site$number,
    level = step$level,
    parents = unique(step$parents),
    draws = draws
  )
}

# Evaluates `value`, which is the statement, as one step.
run_step <- function(site, env, value, code = NULL, gives_the_value = FALSE) {
  outer <- state$step
  step <- privately(begin_step(site, env, code))
  on.exit({
    if (!is.null(step)) {
      privately(end_step(step))
    }
    state$step <- outer
    # A statement that ends early, as with return(), gives its block's value too.
    if (!is.null(step) && !is.null(outer) && (gives_the_value || is.null(result))) {
      outer$parents <- c(outer$parents, step$number)
      raise_level(step$level)
    }
  })
  result <- NULL
  result <- withVisible(value)
  if (result$visible) result$value else invisible(result$value)
}

# Stands for `{`.
run_block <- function(...) {
  count <- ...length()
  if (!count) {
    return(NULL)
  }
  scopes <- state$scopes
  env <- parent.frame()
  block <- sys.call()
  sites <- if (is_followed(block)) privately(enter_block(block, env, sys.parent()))
  on.exit(state$scopes <- scopes)
  if (is.null(sites)) {
    for (at in seq_len(count - 1)) {
      ...elt(at)
    }
    return(...elt(count))
  }
  for (at in seq_len(count)) {
    code <- if (!identical(sites[[at]]$code, block[[at + 1]])) block[[at + 1]]
    if (at == count) {
      return(run_step(sites[[at]], env, ...elt(at), code, gives_the_value = TRUE))
    }
    run_step(sites[[at]], env, ...elt(at), code)
  }
}

# Whether a block is to be run statement by statement.
is_followed <- function(block) {
  is_deep <- length(state$scopes) > MOST_DEPTH # our frames would use up the stack
  count_use(if (is_deep) Inf else 1)
  if (state$is_ours || is.null(state$step) || is_deep || is_hidden(sys.nframe())) {
    return(FALSE)
  }
  has_room(block_key(block), MOST_RUNS)
}

# Returns the sites of its statements. Those of another file's code are that of the caller.
enter_block <- function(block, env, frame) {
  caller <- state$step
  caller$has_blocks <- TRUE
  if (is.null(scope_of(env))) {
    is_a_call <- frame > 0 &&
      identical(sys.frame(frame), env) &&
      is.function(definition <- sys.function(frame))
    is_called_here <- is_a_call &&
      !is.primitive(definition) &&
      identical(sys.frame(sys.parents()[frame]), caller$env)
    arguments <- if (is_called_here) {
      as.list(match.call(definition, sys.call(frame), envir = caller$env))[-1]
    }
    if (is_called_here && is.null(names(arguments))) {
      names(arguments) <- character(length(arguments))
    }
    state$scopes <- c(state$scopes, list(new_scope(env, caller, arguments)))
  }
  sites <- state$blocks[[block_key(block)]]
  if (length(sites) == length(block) - 1) sites else rep(list(caller$site), length(block) - 1)
}
