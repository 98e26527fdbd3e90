# Results as plain R objects, their methods, and their reports.

# A table of our JSON is an object of columns, with null for NA and text for an infinite number.
as_frame <- function(columns) list2DF(lapply(columns, as_column))

as_column <- function(cells) {
  is_list <- vapply(cells, is.list, NA)
  cells[is_list] <- lapply(cells[is_list], paste, collapse = "; ")
  cells[lengths(cells) == 0] <- NA
  is_text <- vapply(cells, is.character, NA)
  if (all(unlist(cells[is_text]) %in% c("Infinity", "-Infinity"))) {
    cells[is_text] <- as.numeric(cells[is_text])
  }
  c(logical(), unlist(cells))
}

# `fields` takes the parsed JSON. The attribute `again` holds all that a chart or a report needs.
as_result <- function(reply, kind, fields) {
  stored <- jsonlite::parse_json(reply$json)
  keys <- stats::setNames(nm = c("code", "message", "model"))
  findings <- as_frame(lapply(keys, function(key) lapply(stored$findings, `[[`, key)))
  findings[] <- lapply(findings, as.character)
  structure(
    c(fields(stored), list(findings = findings)),
    text = reply$text,
    again = reply[if (is.null(reply$state)) "json" else "state"],
    class = c(paste0("rbridge_", kind), "rbridge_result")
  )
}

ask_about <- function(x, task, options) {
  if (!inherits(x, "rbridge_result")) {
    fail("Give the result of evaluate(), reconcile() or verify() first.")
  }
  if (length(options) && !all(nzchar(c(names(options), "")[seq_along(options)]))) {
    fail("Name each further argument.")
  }
  held <- attr(x, "again")
  ask(list(
    task = task,
    held = held[names(held) %in% c("json", "state")],
    arguments = lapply(options, passed, "", new_rows())
  ))
}

write_report <- function(x, path, ...) {
  ask_about(x, "write_report", list(path = as.list(path.expand(path)), ...))
  invisible(path)
}

print.rbridge_result <- function(x, ...) {
  writeLines(attr(x, "text"))
  invisible(x)
}

as.data.frame.rbridge_result <- function(x, ...) x[[1]]

summary.rbridge_evaluation <- function(object, ...) {
  has_horizons <- length(unique(stats::na.omit(object$metrics$horizon))) > 1
  columns <- c("model", "measure", if (has_horizons) "horizon", "estimate", "low", "high")
  main <- object$metrics[attr(object, "main"), columns]
  if (has_horizons) {
    in_turn <- function(x) match(x, unique(x))
    main <- main[order(in_turn(main$model), in_turn(main$measure), main$horizon), ]
  }
  `rownames<-`(main, NULL)
}

summary.rbridge_reconciliation <- function(object, ...) object$summary

summary.rbridge_verification <- function(object, ...) table(object$table[c("status", "ok")])
