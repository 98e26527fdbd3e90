# Takes the saved predictions, and what is needed to read them, out of the file at `path`.
#
# A fitted model is full of functions, and none may run. So classes are stripped before anything
# can dispatch on them, environments (with their active bindings) are never opened, and a value is
# only ever passed as an argument until its type is known, since a promise in a variable would run.

text <- function(x) if (typeof(x) == "character") `attributes<-`(x, NULL)

text_attribute <- function(x, name) text(attr(x, name, exact = TRUE))

# An element of a list by its name, or NULL.
element <- function(x, name) {
  if (typeof(x) == "list" && name %in% text_attribute(x, "names")) .subset2(x, name)
}

# Vectors and lists of them, bare but for the lists' names. Factors become text, the rest NULL.
plain <- function(x) {
  if (!typeof(x) %in% c("logical", "integer", "double", "character", "list")) {
    return(NULL)
  }
  names <- text_attribute(x, "names")
  levels <- text_attribute(x, "levels")
  attributes(x) <- NULL
  if (is.list(x)) {
    return(`names<-`(lapply(x, plain), names))
  }
  if (is.integer(x) && !is.null(levels)) levels[x] else x
}

fields <- function(x, names) sapply(names, function(name) plain(element(x, name)), simplify = FALSE)

items <- function(x) if (typeof(x) == "list") `attributes<-`(x, NULL) else list()

is_a <- function(x, class) typeof(x) == "list" && class %in% text_attribute(x, "class")

# R loads each package that a file mentions. This environment stands in for all but caret, which
# has one of its own so that its functions can be told from the user's.
any_package <- new.env(parent = emptyenv())
caret_package <- new.env(parent = emptyenv())
stand_in <- function(name, ...) if (identical(name[1], "caret")) caret_package else any_package

# Replaces a function of base R, and returns the one that was there.
replace_in_base <- function(name, value) {
  old <- get(name, baseenv())
  unlockBinding(name, baseenv())
  assign(name, value, baseenv())
  lockBinding(name, baseenv())
  old
}

is_carets <- function(f) typeof(f) == "closure" && identical(environment(f), caret_package)

# What is needed of a caret train object.
train <- function(x) {
  c(
    fields(x, c("method", "levels", "pred", "bestTune", "results", "resample", "resampledCM")),
    list(
      resampling = plain(element(element(x, "control"), "method")),
      classProbs = plain(element(element(x, "control"), "classProbs")),
      indexOut = unname(plain(element(element(x, "control"), "indexOut"))),
      caretSummary = is_carets(element(element(x, "control"), "summaryFunction"))
    )
  )
}

# What is needed of a result of tidymodels' resampling.
tune_results <- function(x) {
  outcome <- text_attribute(x, "outcomes")
  levels <- function(rows) text_attribute(element(rows, outcome[1]), "levels")
  list(
    ids = fields(x, grep("^id[0-9]?$", text_attribute(x, "names"), value = TRUE)),
    metrics = plain(element(x, ".metrics")),
    predictions = plain(element(x, ".predictions")),
    outcome = outcome,
    levels = unique(unlist(lapply(items(element(x, ".predictions")), levels)))
  )
}

# An object's class, what is needed of it if it is a model, and the same of a list's items.
describe <- function(x, depth) {
  is_list <- depth > 0 && typeof(x) == "list" && !is_a(x, "data.frame")
  list(
    class = text_attribute(x, "class"),
    type = typeof(x),
    train = if (is_a(x, "train")) train(x),
    tune_results = if (is_a(x, "tune_results")) tune_results(x),
    items = if (is_list && !is_a(x, "train")) lapply(items(x), describe, depth - 1),
    names = if (is_list) text_attribute(x, "names")
  )
}

as_list <- function(x) {
  if (typeof(x) != "pairlist" || is.object(x)) list() else as.vector(x, "list")
}

# An .RData file is a line of text and then one pair list. load() would make variables of it.
contents <- function() {
  loaders <- sapply(c("..getNamespace", "findPackageEnv"), replace_in_base, stand_in)
  on.exit(Map(replace_in_base, names(loaders), loaders))
  file <- gzfile(path, "rb")
  on.exit(close(file), add = TRUE)
  if (!identical(readBin(file, "raw", 5)[1:2], charToRaw("RD"))) {
    return(list(workspace = FALSE, object = describe(readRDS(path), 1)))
  }
  list(workspace = TRUE, object = describe(as_list(readRDS(file)), 2))
}

if (getRversion() < "4.4") {
  list(too_old = format(getRversion()))
} else {
  c(contents(), list(too_old = NULL))
}
