# What the live check and the report's script share. With each task's check.R, these define in base
# R what R's packages lack. One definition to a paragraph: a script takes only those it needs.

# A model's rows in one cell, as a list. `columns` holds the shared columns and each model's own;
# `cell` has the code of its split, group or fold; `facts` is what holds for all of a model's rows.
rows_of <- function(model, cell = list(), expand = FALSE, more = list()) {
  rows <- c(columns$shared, columns$models[[model]])
  kept <- rep(TRUE, length(rows$truth))
  for (key in names(cell)) kept <- kept & rows[[key]] %in% cell[[key]]
  kept <- which(kept)
  if (expand) {
    kept <- rep(kept, rows$counts[kept])
    rows$counts <- NULL
  }
  rows <- lapply(rows, function(x) if (is.matrix(x)) x[kept, , drop = FALSE] else x[kept])
  counts <- if (is.null(rows$counts)) rep(1, length(kept)) else rows$counts
  weights <- rows$weights
  rows$w <- if (is.null(weights)) counts else counts * weights / weighted.mean(weights, counts)
  rows$repeated <- duplicated(kept)
  rows$times <- counts
  rows$is_weighted <- rep(!is.null(weights), length(kept))
  rows$unit <- if (is.null(rows$subject)) 0 * kept else match(rows$subject, unique(rows$subject))
  known <- modifyList(c(facts[[model]], by_packages = TRUE, is_main = TRUE), more)
  bind(c(rows, known, list(asked = list(model = model, cell = cell, facts = names(known)))))
}

bind <- function(rows) rows

# The definitions read truth, w and the rest from where they themselves are defined.
use_rows <- function(rows, memory = new.env()) {
  invisible(list2env(c(rows, list(in_hand = rows, memory = memory)), environment(use_rows)))
}

# Evaluates `figure` on other rows, and then puts these back.
with_rows <- function(rows, figure, results = new.env()) {
  before <- list(in_hand, memory)
  force(results)
  on.exit(do.call(use_rows, before))
  use_rows(rows, results)
  figure
}

# A package's result or, if it is not installed or does not suit these rows, our definition's.
either <- function(by_package, by_definition) {
  instead <- function(why) {
    options(rbridge.instead = c(why$package, "")[1])
    by_definition
  }
  tryCatch(by_package, packageNotFoundError = instead, unsuited = instead)
}

suits <- function(...) if (!isTRUE(all(...))) stop(errorCondition("unsuited", class = "unsuited"))

# Many figures come from one result, which is kept until other rows are used.
once <- function(key, value) {
  kept <- memory
  if (is.null(kept[[key]])) kept[[key]] <- list(value = value, instead = getOption("rbridge.instead"))
  if (!is.null(kept[[key]]$instead)) options(rbridge.instead = kept[[key]]$instead)
  kept[[key]]$value
}

spread <- function(x, y) {
  weighted.mean((x - x[1] - weighted.mean(x - x[1], w)) * (y - y[1] - weighted.mean(y - y[1], w)), w)
}

# `a` and `b` are each an estimate with the ends of its interval.
unpaired_difference <- function(a, b) {
  gap <- a[1] - b[1]
  arms <- sqrt((a[1] - a[2:3])^2 + (b[1] - b[3:2])^2)
  score <- qnorm((1 + level) / 2) * abs(gap) / arms[if (isTRUE(gap > 0)) 1 else 2]
  c(gap, gap + c(-1, 1) * arms, 2 * pnorm(-score))
}

cochran_q <- function(x, ends) {
  is_bounded <- is.finite(ends[1]) && ends[2] == 1
  if (is_bounded) x <- asin(sqrt((x - ends[1]) / diff(ends))) else if (ends[1] == 0) x <- sqrt(x)
  error <- pmax(x[, 1] - x[, 2], x[, 3] - x[, 1]) / qnorm((1 + level) / 2)
  fit <- lm.wfit(matrix(1, nrow(x)), x[, 1], 1 / error^2)
  pchisq(sum((fit$residuals / error)^2), nrow(x) - 1, lower.tail = FALSE)
}
