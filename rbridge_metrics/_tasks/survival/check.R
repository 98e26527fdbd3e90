# Definitions in base R for a time to event, on top of those for two classes. Here `truth` is each
# row's status: 1 is censored, 2 is the event, and anything higher is a competing event.

# Adds whether each row had the `event` by the horizon, and makes times that nearly tie equal.
bind <- function(rows) {
  status <- rows$truth
  rows$horizon <- min(rows[["horizon"]], Inf)
  if (rows$with_near_ties) {
    distinct_times <- sort(unique(survival::aeqSurv(survival::Surv(columns$shared$time))[, 1]))
    rows$time <- distinct_times[findInterval(rows$time, distinct_times)]
    for (horizon in union(rows$horizon, rows$horizons)) {
      rows$time[abs(rows$time / horizon - 1) <= sqrt(.Machine$double.eps)] <- horizon
    }
  }
  if (is.null(rows[["score"]])) {
    rows$score <- rows$risks[, match(rows$horizon, rows$horizons)]
  }
  rows$truth <- 1 + (status == 2 & rows$time <= rows$horizon)
  rows <- bind_binary(rows)
  rows$by_horizon <- rows$truth
  rows$truth <- status
  rows
}

# Evaluates `figure` on some of the rows, and then puts the others back.
among <- function(kept, figure, changes = list(), results = new.env()) {
  home <- environment(among)
  per_row <- c(
    "truth",
    "time",
    "score",
    "event",
    "predicted",
    "by_horizon",
    "times",
    "w",
    "unit",
    "is_weighted"
  )
  saved <- Filter(Negate(is.null), mget(per_row, home, ifnotfound = list(NULL)))
  some <- c(lapply(modifyList(saved, changes), `[`, kept), memory = results)
  saved$memory <- memory
  on.exit(list2env(saved, home))
  some$unit <- if (isTRUE(some$unit[1] > 0)) match(some$unit, unique(some$unit)) else some$unit
  list2env(some, home)
  figure
}

# Evaluates `figure` as in a binary task, where each known outcome stands for some censored ones.
at_horizon <- function(figure) {
  weights <- w * ipcw_weights()
  if (all(weights == 0)) {
    return(NA)
  }
  changes <- list(truth = by_horizon, w = weights, is_weighted = weights >= 0)
  among(weights > 0, figure, changes, once("at_horizon", new.env()))
}

# The Kaplan-Meier `curve` of censoring, G, before each distinct time and after the last. `step` is
# the number of each row's time. At a tie, events leave first.
censoring <- function(weights = w) {
  distinct_times <- sort(unique(time))
  step <- match(time, distinct_times)
  lost <- c(rowsum(weights * (truth == 1), step))
  stayed <- later(c(rowsum(weights, step)))
  hazard <- ifelse(lost > 0, lost / (lost + stayed), 0)
  curve <- cumprod(c(1, ifelse(lost > 0, stayed / (lost + stayed), 1)))
  list(
    distinct_times = distinct_times,
    step = step,
    stayed = stayed,
    hazard = hazard,
    curve = curve
  )
}

# The sum of all the values that follow each one.
later <- function(x) c(rev(cumsum(rev(x)))[-1], 0)

# The inverse probability of censoring weights: 1 / G just before a row's event, 1 / G at the
# horizon for a row that outlasts it, and 0 for a row that is censored by then.
ipcw_weights <- function() {
  once(
    "ipcw_weights",
    with(censoring(), {
      by_the_horizon <- curve[sum(distinct_times <= horizon) + 1]
      if (by_the_horizon == 0) {
        0 * w
      } else {
        ifelse(time > horizon, 1 / by_the_horizon, (truth != 1) / curve[step])
      }
    })
  )
}

# The influence of an estimator that uses those weights, allowing for the estimation of G (Blanche
# and others 2013). `direct` is each row's influence under fixed weights. A row that is censored
# raises the weights of all later rows, and a row at risk of it lowers them.
# Score takes the influence on G from Nelson and Aalen's estimator, and not Kaplan and Meier's.
through_censoring <- function(direct, by_nelson_aalen = FALSE) {
  with(censoring(), {
    lost <- c(rowsum(w * (truth == 1), step))
    at_risk <- stayed + if (by_nelson_aalen) c(rowsum(w, step)) else lost
    of_later_rows <- later(c(rowsum(w * direct, step)))
    gain <- ifelse(distinct_times <= horizon & stayed > 0, of_later_rows / at_risk, 0)
    spared <- if (by_nelson_aalen) at_risk else stayed
    diluted <- cumsum(ifelse(gain == 0, 0, gain * lost / spared))
    direct + (truth == 1) * gain[step] - c(0, diluted)[step + by_nelson_aalen]
  })
}

# A figure for two classes, weighted for censoring, with its whole influence.
censored <- function(figure, by_nelson_aalen = FALSE) {
  known <- at_horizon(figure)
  direct <- replace(0 * w, ipcw_weights() > 0, known$z) * ipcw_weights()
  list(estimate = known$estimate, z = through_censoring(direct, by_nelson_aalen))
}

# The Brier score at the horizon (Graf and others 1999).
censored_brier <- function() {
  losses <- ipcw_weights() * (score - event)^2
  brier <- weighted.mean(losses, w)
  list(estimate = brier, z = (through_censoring(losses, by_nelson_aalen = TRUE) - brier) / sum(w))
}

# The risk of the event by the horizon: survfit's, or else the weighted share that equals it.
observed_risk <- function() {
  either(
    {
      suits(by_packages, length(w) <= 20000, any(event == 1), any(time > horizon))
      # residuals() evaluates the call anew, where none of our names are known.
      given <- list(
        outcome ~ 1,
        data.frame(outcome = states()),
        weights = w,
        se.fit = FALSE,
        timefix = FALSE
      )
      fit <- do.call(survival::survfit, given)
      influence <- matrix(residuals(fit, horizon, weighted = FALSE), length(w))
      list(estimate = risk_by(fit), z = influence[, 2], corrected = FALSE)
    },
    c(censored(of_means(risk, risk = event)), corrected = FALSE)
  )
}

# The O:E ratio of an observed risk, with its influence.
over_expected <- function(risk) {
  expected <- weighted.mean(score, w)
  ratio <- risk$estimate / expected
  list(estimate = ratio, z = (risk$z - ratio * (score - expected) / sum(w)) / expected)
}

# riskRegression's Score() of this model, beside another if one is given.
scored <- function(baseline = NULL) {
  once(paste("Score", baseline$asked$model), {
    suits(
      by_packages,
      independent(),
      times == 1,
      length(w) <= 1e5,
      sum(event) > 1,
      sum(time > horizon) > 1
    )
    risks <- list(model = score)
    if (!is.null(baseline)) {
      risks <- c(list(baseline = baseline$score), risks)
    }
    are_risks <- all(unlist(risks) >= 0 & unlist(risks) <= 1)
    Hist <- prodlim::Hist
    Surv <- survival::Surv
    suppressMessages(riskRegression::Score(
      risks,
      Hist(time, status) ~ 1,
      data.frame(time, status = pmin(truth - 1, 2)),
      times = horizon,
      cause = 1,
      metrics = c("auc", if (are_risks) "brier"),
      summary = if (are_risks) "ipa",
      null.model = are_risks
    ))
  })
}

score_of <- function(metric, column = metric) {
  suits(metric %in% names(scored()))
  with(scored()[[metric]]$score, get(column)[model == "model"])
}

# Score's figure and standard error, or those of its contrast with a baseline. Where Score does not
# suit the rows, the `definition` is used.
by_score <- function(metric, definition) {
  code <- substitute(definition)
  by_package <- function(baseline = NULL) {
    if (is.null(baseline)) {
      with_error <- c(score_of(metric), score_of(metric, "se"))
    } else {
      suits(metric %in% names(scored(baseline)))
      contrasts <- scored(baseline)[[metric]]$contrasts
      with_error <- with(
        contrasts,
        cbind(get(paste0("delta.", metric)), se)[reference == "baseline", ]
      )
    }
    suits(with_error[2] > 1e-6)
    list(estimate = with_error[[1]], error = function() with_error[[2]])
  }
  list(by_package = by_package, by_definition = function() eval(code, environment(use_rows)))
}

# survfit's own limits of the risk by the horizon.
survfit_limits <- function() {
  suits(length(w) <= 20000)
  competes <- any(truth > 2)
  y <- if (competes) states() else outcome()
  fit <- survival::survfit(y ~ 1, conf.int = level, timefix = FALSE)
  limits <- summary(fit, times = horizon, extend = TRUE)
  if (competes) c(limits$lower[2], limits$upper[2]) else 1 - c(limits$upper, limits$lower)
}

rarest_class <- function() if (any(event == 1)) w * event else w

# A Cox model of the follow-up to the horizon on log(-log(1 - risk)). Its likelihood has no maximum
# if every event has the highest risk of those still followed, or the lowest.
cox <- function() {
  once("cox", {
    rows <- data.frame(
      x = log(-log1p(-score)),
      time = pmin(time, horizon),
      event,
      w,
      unit = if (by_subject()) unit else seq_along(w)
    )
    rows <- rows[is.finite(rows$x), ]
    rows <- rows[order(-rows$time), ]
    last_of_tie <- length(rows$time) + 1 - match(rows$time, rev(rows$time))
    is_highest <- function(x) all((x == cummax(x)[last_of_tie])[rows$event == 1])
    control <- survival::coxph.control(
      eps = 1e-12,
      toler.chol = 1e-14,
      iter.max = 200,
      timefix = FALSE
    )
    model <- survival::Surv(time, event) ~ x
    if (is_highest(rows$x) || is_highest(-rows$x)) {
      list(coefficients = NA)
    } else if (independent()) {
      survival::coxph(model, rows, control = control)
    } else {
      survival::coxph(model, rows, w, cluster = unit, control = control)
    }
  })
}

# Which cell of the table each row is in, at a cutoff.
each_row <- function(cutoff) {
  called <- score >= cutoff
  list(
    tp = event * called,
    fp = (1 - event) * called,
    fn = event * !called,
    tn = (1 - event) * !called
  )
}

# A share weighted for censoring, and its binomial limits for as many rows as would be as precise
# (Korn and Graubard 1998). In `is_hit`, NaN marks a row that the share is not of.
share <- function(is_hit, subject = NULL) {
  variance <- function(z) {
    if (is.null(subject)) sum((w * z)^2 / times) else sum(rowsum(w * z, subject)^2)
  }
  part <- ipcw_weights() * !is.na(is_hit)
  if (all(part == 0)) {
    return(rep(NA, 3))
  }
  part <- part / sum(w * part)
  is_hit[is.na(is_hit)] <- 0
  share <- sum(w * part * is_hit)
  rest <- sum(w * part * !is_hit)
  direct <- part * (is_hit - share)
  # A share of 0 or 1 has no variance, and gets Kish's size.
  size <- if (share * rest > 0) {
    share * rest / variance(through_censoring(direct))
  } else {
    1 / variance(part)
  }
  if (size > 1e20) {
    size <- 1
  }
  c(share, qbeta((1 + c(-1, 1) * level) / 2, size * share + 0:1, size * rest + 1:0))
}

# For each band: its rows, events and share of the weight, the observed risk with its limits, and
# the mean prediction.
risk_by_band <- function(band) {
  total <- sum(w)
  subject <- if (by_subject()) unit
  t(sapply(split(seq_along(band), band), function(rows) {
    among(rows, {
      observed <- if (length(rows)) share(event, subject[rows]) else rep(NA, 3)
      c(sum(times), sum(times * event), sum(w) / total, observed, weighted.mean(score, w))
    })
  }))
}

# The mean of some numbers over the horizons, by the trapezoid rule. At each horizon, `figure` sees
# that horizon's risks as the score.
over_time <- function(figure) {
  code <- substitute(figure)
  values <- sapply(order(horizons), function(k) {
    rows <- in_hand
    rows$horizon <- horizons[k]
    rows$score <- risks[, k]
    rows$event <- as.numeric(truth == 2 & time <= horizons[k])
    rows$by_horizon <- 1 + rows$event
    with_rows(rows, eval(code, environment(use_rows)), once(paste("horizon", k), new.env()))
  })
  values <- matrix(values, ncol = length(horizons))
  gaps <- diff(sort(horizons))
  between <- (values[, -1, drop = FALSE] + values[, -ncol(values), drop = FALSE]) / 2
  c(between %*% gaps) / sum(gaps)
}

# The integrated Brier score, with its influence.
integrated_brier <- function() {
  is_followed <- any(time > max(horizons)) || all(truth[time == max(time)] != 1)
  estimate <- if (is_followed) over_time(censored_brier()$estimate) else NA
  list(estimate = estimate, z = over_time(censored_brier()$z))
}

outcome <- function() survival::Surv(time, truth == 2)

# A row with a competing event stays a control to the end.
with_controls <- function() survival::Surv(ifelse(truth > 2, max(time), time), truth == 2)

# The concordance, from the counts of concordant, discordant and tied pairs, and from each row's
# influence on those counts. A tie in the score counts half.
of_pairs <- function(count, influence) {
  credit <- c(1, 0, 0.5)
  pairs <- sum(count[1:3])
  estimate <- sum(count[1:3] * credit) / pairs
  list(
    estimate = estimate,
    z = c(influence[, 1:3] %*% (credit - estimate)) / pairs,
    corrected = FALSE
  )
}

# survival's concordance up to the horizon, which fails where there is no pair to compare.
concordance_of <- function(y, timewt = "n") {
  once(paste(deparse1(substitute(y)), timewt), {
    first_event <- min(time[truth == 2 & time <= horizon], Inf)
    if (any(y[, 1] > first_event | y[, 1] == first_event & truth != 2)) {
      fit <- survival::concordance(
        y ~ I(-score),
        weights = w,
        ymax = horizon,
        timewt = timewt,
        timefix = FALSE,
        influence = 2
      )
      of_pairs(fit$count, fit$influence)
    } else {
      list(estimate = NA)
    }
  })
}

# Uno's C (Uno and others 2011). For weights, subjects or competing events, its pairs are counted by
# concordance() on a scale with three points for each distinct time. Each case is at risk for just
# an instant of it, and meets the rows that outlast it, or that competed before it (Wolbers and
# others 2014).
uno_c <- function() {
  once(
    "uno",
    with(censoring(), {
      case <- truth == 2 & time <= horizon
      # The first row has the counts of pairs, and the others have each row's influence on them.
      count_pairs <- function(case_weights, control, from, to, control_weights) {
        rows <- c(which(case), which(control))
        multiplier <- c(case_weights[case], control_weights[control])
        y <- survival::Surv(
          c(3 * step[case] - 1, from[control]),
          c(3 * step[case], to[control]),
          seq_along(rows) <= sum(case)
        )
        fit <- survival::concordance(
          y ~ I(-score[rows]),
          weights = multiplier * w[rows],
          timefix = FALSE,
          influence = 2
        )
        for_every_row <- rbind(fit$influence * multiplier, matrix(0, length(w), 5))
        rbind(fit$count, rowsum(for_every_row, c(rows, seq_along(w))))
      }
      if (!any(case) || (independent() && all(truth <= 2))) {
        concordance_of(outcome(), "n/G2")
      } else {
        inverse <- 1 / curve[step]
        ones <- rep(1, length(w))
        pairs <- count_pairs(
          inverse^2,
          w > 0,
          from = 0 * ones,
          to = 3 * step - 2 * (truth == 2),
          ones
        )
        if (any(truth > 2)) {
          the_end <- (3 * max(step) + 1) * ones
          pairs <- pairs + count_pairs(inverse, truth > 2, from = 3 * step, to = the_end, inverse)
        }
        of_pairs(pairs[1, ], pairs[-1, , drop = FALSE])
      }
    })
  )
}

# The outcome with three states: censored, the event, and any competing event.
states <- function() survival::Surv(time, factor(pmin(truth, 3), 1:3))

# The risk of the event by some times. survfit fails without events, and carries its last value on
# beyond a last censored row, where the risk is not known.
risk_by <- function(fit, at = horizon, is_seen = at < max(time)) {
  risk <- if (any(truth == 2)) {
    c(0, matrix(fit$pstate, ncol = 3)[, 2])[findInterval(at, fit$time) + 1]
  } else {
    0
  }
  ifelse(is_seen | all(truth[time == max(time)] != 1), risk, NA)
}

# The risk by each time of the grid, and then the numbers at risk.
risk_curve <- function(grid) {
  risk <- risk_by(
    survival::survfit(states() ~ 1, weights = w, se.fit = FALSE, timefix = FALSE),
    grid,
    grid <= max(time)
  )
  c(risk, sapply(grid, function(at) sum(times[time >= at])))
}

# How many rows or subjects there are, and how their follow-up ended. Then its median, by the
# reverse Kaplan-Meier method, and its maximum.
describe_follow_up <- function() {
  ended <- time <= horizon
  endings <- cbind(TRUE, ended & truth == 2, ended & truth > 2, ended & truth == 1, !ended)
  by_subject <- unique(cbind(unit, endings))
  has_one_end_each <- any(unit > 0) && !anyDuplicated(by_subject[, 1])
  counts <- if (has_one_end_each) {
    colSums(by_subject[, -1, drop = FALSE])
  } else {
    colSums(times * endings)
  }
  followed <- either(
    {
      suits(times == 1, any(truth == 1), any(truth > 1))
      prodlim::prodlim(
        prodlim::Hist(time, status) ~ 1,
        data.frame(time, status = 1 * (truth > 1)),
        reverse = TRUE
      )
    },
    with(censoring(times), list(time = distinct_times, surv = curve[-1]))
  )
  c(counts, followed$time[followed$surv <= 0.5 + 1e-12][1], max(time))
}
