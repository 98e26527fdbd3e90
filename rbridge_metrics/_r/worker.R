# The R half of the worker: evaluate one request and reduce its value to plain vectors.

flatten <- function(x) {
  type <- typeof(x)
  if (!type %in% c("NULL", "logical", "integer", "double", "character", "list")) {
    stop("a value of type ", type, " cannot be returned to Python")
  }
  wanted <- if (type == "list") "names" else c("dim", if (is.factor(x)) c("levels", "class"))
  kept <- attributes(x)[intersect(wanted, names(attributes(x)))]
  attributes(x) <- NULL
  elements <- switch(
    type,
    list = lapply(x, flatten),
    character = iconv(enc2utf8(x), "UTF-8", "UTF-8", sub = "byte"),
    logical = as.integer(x),
    x
  )
  list(type, elements, as.character(names(kept)), unname(lapply(kept, flatten)))
}

function(code, variables) {
  tryCatch(
    {
      scope <- list2env(variables, parent = globalenv())
      value <- suppressWarnings(eval(parse(text = code, encoding = "UTF-8"), scope))
      list("value", flatten(value))
    },
    packageNotFoundError = function(error) list("no package", flatten(error$package)),
    error = function(error) list("error", flatten(conditionMessage(error)))
  )
}
