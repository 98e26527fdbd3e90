# rms' val.prob(), survival's concordance() and riskRegression's Score().

OF_A_PLOT <- c(
  "pl",
  "smooth",
  "logistic.cal",
  "xlab",
  "ylab",
  "lim",
  "m",
  "g",
  "cuts",
  "legendloc",
  "statloc",
  "riskdist",
  "cex",
  "mkh",
  "connect.group",
  "connect.smooth"
)
record(
  "rms::val.prob",
  c("p", "y", "logit"),
  OF_A_PLOT,
  quote(
    if (is.numeric(value)) {
      list(
        truth = factor(as.numeric(y), 0:1),
        event = "1",
        value = if (is.null(p)) stats::plogis(logit) else p,
        figures = as.list(value),
        settings = list(is_binned = utils::packageVersion("rms") < "6.9")
      )
    }
  )
)

record(
  "survival::concordancefit",
  c("y", "x", "strata", "weights", "ymin", "ymax"),
  c("timewt", "cluster", "influence", "ranks", "reverse", "timefix", "keepstrata", "std.err"),
  called = "survival::concordance",
  key = "concordance",
  quote(
    if (ours$is_asked_for(caller)) {
      ours$of_concordance(
        y,
        x,
        value,
        list(
          horizon = ymax,
          weights = if (length(unique(weights)) > 1) weights,
          settings = list(rises_with_risk = reverse, timewt = timewt[1]),
          # Its callers pass every argument, so those that were really given are known by their values.
          unknown = c(
            if (length(unique(strata)) > 1) "strata",
            if (length(ymin)) "ymin",
            if (NCOL(y) > 2) "start times",
            if (length(ymax) && !inherits(y, "Surv")) "ymax"
          )
        )
      )
    }
  )
)

# Whether the script asked for this concordance, itself or through base R's lapply and the like.
# coxph and other packages' models also compute one as they are fitted, which is not recorded.
is_asked_for <- function(caller) {
  package <- if (is.null(caller)) "R_GlobalEnv" else environmentName(topenv(environment(caller)))
  package %in% c("R_GlobalEnv", "base", "survival") && !identical(caller, survival::coxph)
}

# A record for each score. An outcome that is no Surv becomes times in its order, none censored.
of_concordance <- function(y, x, value, about) {
  observed <- if (inherits(y, "Surv")) {
    as_observed(y)
  } else {
    list(truth = rep(1, length(y)), time = rank(y))
  }
  lapply(seq_len(NCOL(x)), function(at) {
    error <- if (length(value$var)) sqrt(as.matrix(value$var)[at, at])
    figures <- list(concordance = value$concordance[[at]], "concordance / se" = error)
    c(observed, list(value = as.matrix(x)[, at], figures = figures), about)
  })
}

# `DT` and `neworder` are variables within Score: its table of risks, and the order of its rows.
record(
  "riskRegression::Score.list",
  c("object", "formula", "data"),
  c(
    "metrics",
    "summary",
    "plots",
    "cause",
    "times",
    "null.model",
    "se.fit",
    "conservative",
    "conf.int",
    "contrasts",
    "cens.model",
    "progress.bar",
    "verbose",
    "keep"
  ),
  called = "riskRegression::Score",
  key = "models",
  quote(ours$of_score(
    value,
    DT,
    neworder,
    list(
      unknown = if (value$response.type != "binary" && length(all.vars(formula[[3]]))) {
        "a censoring model"
      },
      settings = list(
        level = if (length(value$alpha) && !is.na(value$alpha)) 1 - value$alpha,
        has_usual_errors = !conservative &&
          (value$response.type != "competing.risks" || value$cause == value$states[1])
      )
    )
  ))
)

# `risks` is the long table that Score computes from, and `row_order` the order of its rows. In
# the record, the status is 0 for censoring, 1 for the event and 2 for a competing one.
of_score <- function(value, risks, row_order, about) {
  risks <- as.data.frame(risks)
  names(risks) <- sub("^riskRegression_", "", names(risks))
  if (is.numeric(risks$model)) {
    risks$model <- names(value$models)[match(risks$model, value$models)]
  }
  scores <- lapply(value[intersect(c("AUC", "Brier"), names(value))], function(x) {
    as.data.frame(x$score)
  })
  keys <- intersect(c("model", "times"), names(risks))
  lapply(unname(split(risks, risks[keys], drop = TRUE)), function(rows) {
    figures <- do.call(
      c,
      unname(Map(scores, names(scores), f = function(table, measure) {
        row <- as.list(merge(rows[1, keys, drop = FALSE], table)[setdiff(names(table), keys)])
        is_estimate <- names(row) %in% c(measure, "IPA")
        stats::setNames(row, ifelse(is_estimate, names(row), paste(measure, "/", names(row))))
      }))
    )
    rows$row <- if (length(row_order)) row_order[rows$ID] else rows$ID
    rows <- rows[order(rows$row), ]
    observed <- if (is.null(rows[["time"]])) {
      list(truth = factor(rows$event, 0:1), event = "1")
    } else {
      is_competing <- rows[["event"]] != match(value$cause, value$states)
      cause <- if (length(is_competing)) 1 + is_competing else 1
      list(truth = cause * (rows$status != 0), time = rows$time, horizon = rows$times[1])
    }
    name <- paste(c(as.character(rows$model[1]), rows$times[1]), collapse = " at ")
    figures <- Filter(length, figures)
    c(
      observed,
      about,
      list(
        value = rows$risk,
        row = rows$row,
        name = name,
        is_no_model = rows$model[1] == "Null model",
        figures = figures,
        printed = grep("/ se$", names(figures), value = TRUE, invert = TRUE)
      )
    )
  })
}
