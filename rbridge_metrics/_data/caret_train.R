# Takes the saved predictions, and what is needed to read them, out of the file at `path`.
#
# A train object is full of functions, and none may run. So classes are stripped before anything
# can dispatch on them, environments (with their active bindings) are never opened, and a value is
# only ever passed as an argument until its type is known, because a promise in a variable would run.

text <- function(x) if (typeof(x) == "character") `attributes<-`(x, NULL)

text_attribute <- function(x, name) text(attr(x, name, exact = TRUE))

element <- function(x, name) {
  if (typeof(x) == "list" && name %in% text_attribute(x, "names")) .subset2(x, name)
}

# Vectors and lists of them, bare but for the lists' names. Factors become text, the rest NULL.
plain <- function(x) {
  if (!typeof(x) %in% c("logical", "integer", "double", "character", "list")) return(NULL)
  names <- text_attribute(x, "names")
  levels <- text_attribute(x, "levels")
  attributes(x) <- NULL
  if (is.list(x)) return(`names<-`(lapply(x, plain), names))
  if (is.integer(x) && !is.null(levels)) levels[x] else x
}

is_train <- function(x) typeof(x) == "list" && "train" %in% text_attribute(x, "class")

is_carets <- function(f) typeof(f) == "closure" && identical(environment(f), asNamespace("caret"))

describe <- function(x) {
  if (!is_train(x)) return(NULL)
  fields <- c("method", "levels", "pred", "bestTune", "results")
  c(
    sapply(fields, function(name) plain(element(x, name)), simplify = FALSE),
    list(
      resampling = plain(element(element(x, "control"), "method")),
      classProbs = plain(element(element(x, "control"), "classProbs")),
      caretSummary = is_carets(element(element(x, "control"), "summaryFunction"))
    )
  )
}

contents <- function(x) {
  if (is_train(x)) return(list(models = list(describe(x)), names = NULL))
  if (typeof(x) != "list") return(list(models = list(), names = NULL))
  list(models = lapply(`attributes<-`(x, NULL), describe), names = text_attribute(x, "names"))
}

contents(readRDS(path))
