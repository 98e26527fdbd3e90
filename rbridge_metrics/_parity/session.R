# Answers each question about one model in one cell. This file is run after the definitions.

# These functions are defined anew for each request; compiling them would cost more than it saves.
compiler::enableJIT(0)

# A package loads when it is first called, and its results are kept while the rows stay.
from_package <- function(name, package) {
  force(name)
  force(package)
  function(...) {
    arguments <- list(...)
    for (call in memory[[name]]) {
      if (identical(call$arguments, arguments)) return(call$value)
    }
    value <- suppressMessages(getExportedValue(package, name)(...))
    memory[[name]] <- c(list(list(arguments = arguments, value = value)), head(memory[[name]], 3))
    value
  }
}
for (name in names(packages)) {
  assign(name, from_package(name, packages[[name]]))
}

session <- environment()
expressions <- lapply(codes, str2lang)
lapply(questions, function(question) {
  use_rows(rows_of(question$model, question$cell, question$expand, as.list(question$facts)))
  errors <- instead <- rep(NA_character_, length(question$codes))
  answers <- lapply(seq_along(question$codes), function(at) {
    tryCatch(
      {
        variables <- question$variables[[as.character(at)]]
        if (!is.null(variables$baseline)) {
          variables$baseline <- rows_of(variables$baseline, question$cell, question$expand)
        }
        options(rbridge.instead = NULL)
        answer <- eval(expressions[[question$codes[at]]], variables, session)
        instead[at] <<- getOption("rbridge.instead", NA)
        as.numeric(unlist(answer))
      },
      error = function(error) {
        if (inherits(error, "packageNotFoundError")) {
          stop(error)
        }
        errors[at] <<- conditionMessage(error)
        numeric()
      }
    )
  })
  list(
    values = as.numeric(unlist(answers)),
    sizes = lengths(answers),
    errors = errors,
    instead = instead
  )
})
