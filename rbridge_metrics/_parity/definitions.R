# What the live check and the report's script share. With each task's check.R, these define in base
# R what R's packages lack. One definition to a paragraph: a script takes only those it needs.

# A model's rows in one cell, as a list. `columns` holds the shared columns and each model's own;
# `cell` has the code of its split, group or fold; `facts` is what holds for all of a model's rows.
rows_of <- function(model, cell = list(), expand = FALSE, more = list()) {
  rows <- c(columns$shared, columns$models[[model]])
  kept <- rep(TRUE, length(rows$truth))
  for (key in names(cell)) {
    kept <- kept & rows[[key]] %in% cell[[key]]
  }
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
  asked <- list(model = model, cell = cell, expand = expand, more = more, facts = names(known))
  bind(c(rows, known, list(asked = asked)))
}

# Each task replaces this, to add the columns that it derives.
bind <- function(rows) rows

# Puts some rows where the definitions read them: `truth`, `score`, `predicted` and so on, with
#   w      each row's weight times its count, the weights being scaled to a mean of 1
#   times  how many rows each one stands for
#   unit   the number of its subject, or 0 if subjects do not repeat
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

# Gives up a package's call in favour of our definition, unless all the conditions hold.
suits <- function(...) if (!isTRUE(all(...))) stop(errorCondition("unsuited", class = "unsuited"))

# Many figures come from one result, which is kept until other rows are used.
once <- function(key, value) {
  kept <- memory
  if (is.null(kept[[key]])) {
    kept[[key]] <- list(value = value, instead = getOption("rbridge.instead"))
  }
  if (!is.null(kept[[key]]$instead)) {
    options(rbridge.instead = kept[[key]]$instead)
  }
  kept[[key]]$value
}

# The weighted covariance. The first value is taken off first, so a large offset costs no digits.
spread <- function(x, y) {
  centred <- function(values) values - values[1] - weighted.mean(values - values[1], w)
  weighted.mean(centred(x) * centred(y), w)
}

# a - b with its limits and p-value, by the MOVER method (Zou and Donner 2008). Each of `a` and `b`
# is an estimate with the ends of its interval.
unpaired_difference <- function(a, b) {
  gap <- a[1] - b[1]
  arms <- sqrt((a[1] - a[2:3])^2 + (b[1] - b[3:2])^2)
  score <- qnorm((1 + level) / 2) * abs(gap) / arms[if (isTRUE(gap > 0)) 1 else 2]
  c(gap, gap + c(-1, 1) * arms, 2 * pnorm(-score))
}

# The p-value of Cochran's (1954) Q. Each row of x is an estimate and its limits. The arm that
# faces the others gives its standard error, or half the width if that is more. A figure with the
# bounds `ends` is first put on a scale where its variance is nearly constant.
cochran_q <- function(x, ends) {
  if (is.finite(ends[1]) && ends[2] == 1) {
    x <- asin(sqrt((x - ends[1]) / diff(ends)))
  } else if (ends[2] == 1) {
    x <- -log1p(-pmin(x, 1 - 1e-12))
  } else if (ends[1] == 0) {
    x <- sqrt(x)
  }
  if (nrow(x) == 2) { # then those arms alone
    x <- x[order(x[, 1]), ]
    variance <- ((x[1, 3] - x[1, 1])^2 + (x[2, 1] - x[2, 2])^2) / qnorm((1 + level) / 2)^2
    return(pchisq(diff(x[, 1])^2 / variance, 1, lower.tail = FALSE))
  }
  half <- (x[, 3] - x[, 2]) / 2
  is_below <- x[, 1] < weighted.mean(x[, 1], 1 / half^2)
  error <- pmax(ifelse(is_below, x[, 3] - x[, 1], x[, 1] - x[, 2]), half) / qnorm((1 + level) / 2)
  fit <- lm.wfit(matrix(1, nrow(x)), x[, 1], 1 / error^2)
  pchisq(sum((fit$residuals / error)^2), nrow(x) - 1, lower.tail = FALSE)
}
