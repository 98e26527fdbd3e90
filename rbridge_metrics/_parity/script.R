# How the report's script reads a file. One definition to a paragraph, as in definitions.R.

# Every cell as text. Unlike read.table alone, this keeps a quoted "NA" as a label.
read_text <- function(path, sep, skip, encoding, missing) {
  connection <- file(path, encoding = encoding)
  on.exit(close(connection))
  lines <- readLines(connection, warn = FALSE)
  edge <- if (nzchar(sep)) sprintf("[\\Q%s\\E]", sep) else "\\s"
  words <- paste0("\\Q", missing[nzchar(missing)], "\\E", collapse = "|")
  quoted <- sprintf("(^|%s)( *\"(?:%s))\"(?= *(%s|$))", edge, words, edge)
  read.table(
    text = gsub(quoted, "\\1\\2 \"", lines, perl = TRUE),
    header = TRUE,
    sep = sep,
    skip = skip,
    quote = "\"",
    comment.char = "",
    strip.white = TRUE,
    na.strings = missing,
    check.names = FALSE,
    colClasses = "character"
  )
}

# A column is a factor if all its values have labels.
with_labels <- function(data) {
  lapply(data, function(x) {
    if (length(attr(x, "labels")) && all(is.na(x) | x %in% attr(x, "labels"))) {
      haven::as_factor(x)
    } else {
      x
    }
  })
}

# A column of the file, or its row names. The codes that an SPSS file declares missing become NA.
column <- function(name) {
  x <- if (name %in% names(data)) data[[match(name, names(data))]] else rownames(data)
  if (is.factor(x)) {
    return(as.character(x))
  }
  if (!inherits(x, "haven_labelled")) {
    return(x)
  }
  range <- c(attr(x, "na_range"), Inf, -Inf)
  plain <- as.vector(unclass(x))
  replace(plain, which(plain %in% attr(x, "na_values") | plain >= range[1] & plain <= range[2]), NA)
}

# Text as numbers, with the file's decimal mark. False and true are 0 and 1.
number <- function(x) {
  if (!is.character(x)) {
    return(as.numeric(x))
  }
  value <- suppressWarnings(as.numeric(chartr(decimal, ".", x)))
  replace(value, is.na(value), match(tolower(x[is.na(value)]), c("false", "true")) - 1)
}

# What labels that mean the same have in common: no case, no spaces, and one spelling of a number.
likeness <- function(x) {
  x <- gsub("\\s", "", tolower(x))
  value <- number(x)
  ifelse(is.na(value), x, sprintf("%.17g", value))
}

# Each label's place among `labels`: as it is spelled, or else as the one that it resembles.
# `decomposed` has the same labels with their accents as characters of their own.
label_code <- function(x, labels, decomposed = labels) {
  seen <- unique(x)
  text <- if (is.numeric(seen)) sprintf("%.17g", seen) else trimws(seen, whitespace = "[\\h\\v]")
  spellings <- c(labels, decomposed)
  place <- match(text, spellings)
  place[is.na(place)] <- match(likeness(text[is.na(place)]), likeness(spellings))
  replace((place - 1) %% length(labels) + 1, is.na(seen), NA)[match(x, seen)]
}

# The labels as text, with `label` for one that is missing or blank.
or_blank <- function(x, label) {
  text <- if (is.numeric(x)) sprintf("%.17g", x) else as.character(x)
  replace(text, is.na(x) | !nzchar(trimws(text, whitespace = "[\\h\\v]")), label)
}

# 1 for a value that is there, and NA for one that is missing or blank.
is_given <- function(x) ifelse(is.na(x) | !nzchar(trimws(x)), NA, 1)

# Leaves out the rows with a missing value or no weight.
keep_complete <- function() {
  shared <- columns$shared
  kept <- do.call(complete.cases, unname(c(shared, unlist(columns$models, recursive = FALSE))))
  for (amount in shared[intersect(c("weights", "counts"), names(shared))]) {
    kept <- kept & amount > 0
  }
  counts <- if (is.null(shared$counts)) {
    rep(1, length(kept))
  } else {
    replace(shared$counts, is.na(shared$counts), 1)
  }
  take <- function(x) {
    if (is.list(x)) {
      lapply(x, take)
    } else if (is.matrix(x)) {
      x[kept, , drop = FALSE]
    } else {
      x[kept]
    }
  }
  # The counts are of one imputed copy. The data before imputation has no number among those.
  if (!is.null(shared$imputation)) {
    counts[is.na(shared$imputation)] <- 0
  }
  copies <- max(1, shared$imputation, na.rm = TRUE)
  list(
    columns = take(columns),
    rows_used = sum(counts[kept]) / copies,
    rows_dropped = sum(counts[!kept]) / copies
  )
}

# Adds a line to the results, which says whether R's value equals the report's.
compare <- function(figure, report, r, floor = 1e-12) {
  r <- tryCatch(r, packageNotFoundError = function(error) {
    message("Install ", error$package, " for ", figure[1], ".")
  })
  if (is.null(r)) {
    return(invisible())
  }
  agrees <- ifelse(
    is.na(report),
    !is.finite(r),
    (abs(r - report) <= 1e-9 * abs(report) + floor) %in% TRUE
  )
  results <<- rbind(
    results,
    data.frame(model, figure, report, r = as.numeric(r), agrees = c(unname(agrees)))
  )
}

# R has its own random numbers here, so its limits are near the report's, and are not judged.
resample <- function(figure, report, r) {
  message(sprintf(
    "%s of %s: %.3g to %.3g in the report, and %.3g to %.3g from R's own draws.",
    figure,
    model,
    report[1],
    report[2],
    r[1],
    r[2]
  ))
}
