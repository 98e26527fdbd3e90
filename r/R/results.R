# Results as plain R objects, their methods, and their reports.

# A table of our JSON is an object of columns, with null for NA and text for an infinite number.
as_frame <- function(columns) {
  as_cell <- function(x) {
    if (is.list(x)) {
      paste(x, collapse = "; ")
    } else if (is.null(x)) {
      NA
    } else {
      x
    }
  }
  as_column <- function(cells) {
    cells <- lapply(cells, as_cell)
    is_infinite <- cells %in% c("Infinity", "-Infinity")
    is_text <- any(vapply(cells[!is_infinite], is.character, NA))
    if (!is_text) {
      cells[is_infinite] <- as.numeric(cells[is_infinite])
    }
    c(logical(), unlist(cells))
  }
  list2DF(lapply(columns, as_column))
}

# `fields` takes the parsed JSON. `again` is the request that gives Python the result once more.
as_result <- function(reply, kind, again, fields) {
  stored <- jsonlite::parse_json(reply$json)
  keys <- stats::setNames(nm = c("code", "message", "model"))
  findings <- as_frame(lapply(keys, function(key) lapply(stored$findings, `[[`, key)))
  structure(
    c(fields(stored), list(findings = findings)),
    text = reply$text,
    again = again,
    class = c(paste0("rbridge_", kind), "rbridge_result")
  )
}

ask_about <- function(x, action, options) {
  if (!inherits(x, "rbridge_result")) {
    fail("Give the result of evaluate(), reconcile() or verify() first.")
  }
  if (length(options) && !all(nzchar(c(names(options), "")[seq_along(options)]))) {
    fail("Name each further argument.")
  }
  options <- lapply(options, passed, "", new_rows())
  ask(c(attr(x, "again"), list(text = attr(x, "text"), action = action, options = options)))
}

write_report <- function(x, path, ...) {
  ask_about(x, "write_report", list(path = as.list(path.expand(path)), ...))
  invisible(path)
}

plot.rbridge_result <- function(x, y = NULL, ...) {
  picture <- tempfile(fileext = ".png")
  on.exit(unlink(picture))
  margins <- graphics::par(mar = rep(0, 4))
  on.exit(graphics::par(margins), add = TRUE)
  size <- graphics::par("pin")
  options <- utils::modifyList(list(chart = y, file = picture, inches = size), list(...))
  ask_about(x, "plot", options)
  graphics::plot.new()
  graphics::plot.window(0:1, 0:1, xaxs = "i", yaxs = "i")
  graphics::rasterImage(png::readPNG(picture), 0, 0, 1, 1)
  invisible(x)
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
  `rownames<-`(main, NULL)
}

summary.rbridge_reconciliation <- function(object, ...) object$summary

summary.rbridge_verification <- function(object, ...) table(object$table[c("status", "ok")])
