# pROC's curves, areas, intervals, tests and coordinates.

# pROC hands all its options on from one function to the next, those of plots too.
OF_A_ROC <- c(
  "controls",
  "cases",
  "levels",
  "percent",
  "na.rm",
  "direction",
  "algorithm",
  "quiet",
  "auc",
  "ci",
  "partial.auc",
  "partial.auc.focus",
  "partial.auc.correct",
  "conf.level",
  "method",
  "ci.method",
  "boot.n",
  "boot.stratified",
  "progress",
  "reuse.auc",
  "plot",
  "add",
  "grid",
  "legacy.axes",
  "asp",
  "print.auc",
  "print.auc.x",
  "print.auc.y",
  "print.thres",
  "auc.polygon",
  "max.auc.polygon",
  "auc.polygon.col",
  "show.thres",
  "main",
  "col",
  "lwd",
  "lty",
  "xlab",
  "ylab",
  "xlim",
  "ylim"
)

# The record of a curve's rows and direction, with some of its figures.
of_roc <- function(roc, figures, ...) {
  classes <- as.character(roc$levels)
  list(
    truth = factor(as.character(roc$response), classes),
    value = as.numeric(roc$predictor),
    event = classes[2],
    figures = figures,
    falls = roc$direction == ">",
    settings = list(falls = roc$direction == ">", scale = if (roc$percent) 100 else 1, ...)
  )
}

# The record of an area and its interval. Only DeLong's interval can be recomputed exactly.
of_auc <- function(roc, area, interval = NULL, direction = "given") {
  ends <- attr(area, "partial.auc")
  how <- attributes(area)[c("partial.auc.focus", "partial.auc.correct")]
  limits <- if (inherits(interval, "ci.auc")) {
    list("auc / lower" = interval[1], "auc / upper" = interval[3])
  }
  is_by_delong <- identical(attr(interval, "method"), "delong")
  if (length(limits) && !is_by_delong) {
    limits[["auc / median"]] <- interval[2]
  }
  taken <- of_roc(
    roc,
    c(list(auc = as.numeric(area)), limits),
    part = if (is.numeric(ends)) list(ends = ends, how = unname(how)),
    level = if (is_by_delong) attr(interval, "conf.level")
  )
  c(taken, list(is_direction_chosen = is.null(direction) || direction[1] == "auto"))
}

# Only the area itself is recomputed for a part of the curve.
if_partial <- function(...) {
  is_partial <- vapply(list(...), function(roc) is.numeric(attr(roc$auc, "partial.auc")), NA)
  list(unknown = if (any(is_partial)) "partial.auc")
}

record(
  "pROC::roc.default",
  c("response", "predictor", "direction"),
  OF_A_ROC,
  called = "pROC::roc",
  key = "auc",
  quote(
    if (is.null(value$auc)) {
      NULL
    } else if (inherits(value, "roc")) {
      ours$of_auc(value, value$auc, value$ci, direction)
    } else {
      list(figures = list(auc = value$auc))
    }
  )
)
record(
  "pROC::auc.default",
  c("response", "predictor"),
  OF_A_ROC,
  called = "pROC::auc",
  quote(ours$of_auc(attr(value, "roc"), value, direction = list(...)$direction))
)
record("pROC::auc.roc", "roc", OF_A_ROC, quote(ours$of_auc(roc, value)), called = "pROC::auc")
record(
  "pROC::ci.auc.roc",
  "roc",
  OF_A_ROC,
  quote(ours$of_auc(roc, attr(value, "auc"), value)),
  called = "pROC::ci.auc"
)

record(
  "pROC::roc.test.roc",
  c("roc1", "roc2"),
  c(OF_A_ROC, "alternative", "paired"),
  called = "pROC::roc.test",
  key = "statistic",
  quote(c(
    ours$of_roc(
      value$roc1,
      c(
        as.list(value$statistic),
        list("p-value" = value$p.value, lower = value$conf.int[1], upper = value$conf.int[2])
      ),
      other = ours$of_roc(value$roc2, NULL)[c("value", "falls")],
      side = value$alternative,
      is_delongs = names(value$statistic) == "Z" && length(value$conf.int) > 0,
      level = attr(value$conf.int, "conf.level")
    ),
    ours$if_partial(value$roc1, value$roc2)
  ))
)

record(
  "pROC::coords.roc",
  c("roc", "x", "input"),
  c("ret", "best.method", "transpose", "drop"),
  called = "pROC::coords",
  quote(c(
    ours$of_roc(
      roc,
      as.list(value),
      at = if (is.null(x)) "all" else x,
      input = input[1],
      best = best.method[1]
    ),
    ours$if_partial(roc)
  ))
)

# Its direction is read from each pair's curve, or else it is the default.
record(
  "pROC::multiclass.roc.default",
  c("response", "predictor"),
  c("levels", "percent", "quiet"),
  called = "pROC::multiclass.roc",
  key = "auc",
  quote(c(
    ours$as_output(predictor),
    list(
      truth = factor(as.character(response), value$levels),
      figures = list(auc = as.numeric(value$auc)),
      settings = list(
        scale = if (value$percent) 100 else 1,
        falls = if (is.null(dim(predictor))) lapply(value$rocs, function(roc) roc$direction == ">")
      )
    )
  ))
)
