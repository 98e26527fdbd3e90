# Answers each step's questions about one model in one cell. It follows the definitions.

# These functions are defined anew for each request; compiling them would cost more than it saves.
compiler::enableJIT(0)

# A package loads when it is first called, and its results are kept while the rows stay.
from_package <- function(name, package) {
  force(name)
  force(package)
  function(...) {
    arguments <- list(...)
    for (call in memory[[name]]) if (identical(call$arguments, arguments)) return(call$value)
    value <- suppressMessages(getExportedValue(package, name)(...))
    memory[[name]] <- c(list(list(arguments = arguments, value = value)), head(memory[[name]], 3))
    value
  }
}
for (name in names(packages)) assign(name, from_package(name, packages[[name]]))

session <- environment()
expressions <- lapply(codes, str2lang)
lapply(steps_asked, function(step) {
  use_rows(rows_of(step$model, step$cell, step$expand, as.list(step$facts)))
  errors <- instead <- rep(NA_character_, length(step$codes))
  answers <- lapply(seq_along(step$codes), function(at) {
    tryCatch(
      {
        variables <- step$variables[[as.character(at)]]
        if (!is.null(variables$baseline)) {
          variables$baseline <- rows_of(variables$baseline, step$cell, step$expand)
        }
        options(rbridge.instead = NULL)
        answer <- eval(expressions[[step$codes[at]]], variables, session)
        instead[at] <<- getOption("rbridge.instead", NA)
        as.numeric(unlist(answer))
      },
      error = function(error) {
        if (inherits(error, "packageNotFoundError")) stop(error)
        errors[at] <<- conditionMessage(error)
        numeric()
      }
    )
  })
  list(values = as.numeric(unlist(answers)), sizes = lengths(answers), errors = errors, instead = instead)
})
