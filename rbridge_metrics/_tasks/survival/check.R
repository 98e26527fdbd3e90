bind <- function(rows) {
  status <- rows$truth
  rows$horizon <- min(rows$horizon, Inf)
  if (rows$with_near_ties) {
    distinct_times <- sort(unique(survival::aeqSurv(survival::Surv(columns$shared$time))[, 1]))
    rows$time <- distinct_times[findInterval(rows$time, distinct_times)]
    rows$time[abs(rows$time / rows$horizon - 1) <= sqrt(.Machine$double.eps)] <- rows$horizon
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
  per_row <- c("truth", "time", "score", "event", "predicted", "by_horizon", "times", "w", "unit", "is_weighted")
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
  weights <- w * inflation()
  if (all(weights == 0)) return(NA)
  changes <- list(truth = by_horizon, w = weights, is_weighted = weights >= 0)
  among(weights > 0, figure, changes, once("at_horizon", new.env()))
}

# The Kaplan-Meier curve of censoring, before each time and after the last. At a tie, events leave first.
censoring <- function(weights = w) {
  distinct_times <- sort(unique(time))
  step <- match(time, distinct_times)
  lost <- c(rowsum(weights * (truth == 1), step))
  stayed <- later(c(rowsum(weights, step)))
  hazard <- ifelse(lost > 0, lost / (lost + stayed), 0)
  curve <- cumprod(c(1, ifelse(lost > 0, stayed / (lost + stayed), 1)))
  list(distinct_times = distinct_times, step = step, stayed = stayed, hazard = hazard, curve = curve)
}

later <- function(x) c(rev(cumsum(rev(x)))[-1], 0)

inflation <- function() once("inflation", with(censoring(), {
  reached <- curve[sum(distinct_times <= horizon) + 1]
  if (reached == 0) 0 * w else ifelse(time > horizon, 1 / reached, (truth != 1) / curve[step])
}))

# To a figure's influence under fixed weights, add that which goes through the curve of censoring.
# Score takes the curve's own from Nelson and Aalen's, which differs at tied times.
through_censoring <- function(direct, as_in_score = FALSE) with(censoring(), {
  lost <- c(rowsum(w * (truth == 1), step))
  at_risk <- stayed + if (as_in_score) c(rowsum(w, step)) else lost
  gain <- ifelse(distinct_times <= horizon & stayed > 0, later(c(rowsum(w * direct, step))) / at_risk, 0)
  diluted <- cumsum(ifelse(gain == 0, 0, gain * lost / if (as_in_score) at_risk else stayed))
  direct + (truth == 1) * gain[step] - c(0, diluted)[step + as_in_score]
})

censored <- function(figure, as_in_score = FALSE) {
  known <- at_horizon(figure)
  list(estimate = known$estimate, z = through_censoring(replace(0 * w, inflation() > 0, known$z) * inflation(), as_in_score))
}

censored_brier <- function() {
  losses <- inflation() * (score - event)^2
  brier <- weighted.mean(losses, w)
  list(estimate = brier, z = (through_censoring(losses, TRUE) - brier) / sum(w))
}

observed_risk <- function() either(
  {
    suits(by_packages, length(w) <= 20000, any(event == 1), any(time > horizon))
    # residuals() evaluates the call anew, where none of our names are known.
    given <- list(outcome ~ 1, data.frame(outcome = states()), weights = w, se.fit = FALSE, timefix = FALSE)
    fit <- do.call(survival::survfit, given)
    list(estimate = risk_by(fit), z = matrix(residuals(fit, horizon, weighted = FALSE), length(w))[, 2], corrected = FALSE)
  },
  c(censored(of_means(risk, risk = event)), corrected = FALSE)
)

over_expected <- function(risk) {
  expected <- weighted.mean(score, w)
  ratio <- risk$estimate / expected
  list(estimate = ratio, z = (risk$z - ratio * (score - expected) / sum(w)) / expected)
}

scored <- function(baseline = NULL) once(paste("Score", baseline$asked$model), {
  risks <- c(baseline = list(baseline$score)[!is.null(baseline)], model = list(score))
  suits(by_packages, independent(), times == 1, length(w) <= 1e5, sum(event) > 1, sum(time > horizon) > 1)
  metrics <- c("auc", if (all(unlist(risks) >= 0 & unlist(risks) <= 1)) "brier")
  Hist <- prodlim::Hist
  Surv <- survival::Surv
  suppressMessages(riskRegression::Score(
    risks, Hist(time, status) ~ 1, data.frame(time, status = pmin(truth - 1, 2)), times = horizon, cause = 1,
    metrics = metrics, summary = if (length(metrics) > 1) "ipa", null.model = length(metrics) > 1
  ))
})

score_of <- function(metric, column = metric) {
  suits(metric %in% names(scored()))
  with(scored()[[metric]]$score, get(column)[model == "model"])
}

# Score's figure and standard error, or those of its contrast with a baseline.
by_score <- function(metric, definition) {
  code <- substitute(definition)
  by_package <- function(baseline = NULL) {
    found <- if (is.null(baseline)) c(score_of(metric), score_of(metric, "se")) else {
      suits(metric %in% names(scored(baseline)))
      with(scored(baseline)[[metric]]$contrasts, cbind(get(paste0("delta.", metric)), se)[reference == "baseline", ])
    }
    suits(found[2] > 1e-6)
    list(estimate = found[[1]], error = function() found[[2]])
  }
  list(by_package = by_package, by_definition = function() eval(code, environment(use_rows)))
}

survfit_limits <- function() {
  suits(length(w) <= 20000)
  competes <- any(truth > 2)
  fit <- survival::survfit((if (competes) states() else outcome()) ~ 1, conf.int = level, timefix = FALSE)
  with(summary(fit, times = horizon, extend = TRUE), if (competes) c(lower[2], upper[2]) else 1 - c(upper, lower))
}

rarest_class <- function() if (any(event == 1)) w * event else w

# The likelihood has no maximum if every event has the highest risk of those still followed, or the lowest.
cox <- function() once("cox", {
  rows <- data.frame(x = log(-log1p(-score)), time = pmin(time, horizon), event, w, unit = if (by_subject()) unit else seq_along(w))
  rows <- rows[is.finite(rows$x), ]
  rows <- rows[order(-rows$time), ]
  last <- length(rows$time) + 1 - match(rows$time, rev(rows$time))
  is_highest <- function(x) all((x == cummax(x)[last])[rows$event == 1])
  if (is_highest(rows$x) || is_highest(-rows$x)) list(coefficients = NA) else {
    control <- survival::coxph.control(eps = 1e-12, toler.chol = 1e-14, iter.max = 200, timefix = FALSE)
    model <- survival::Surv(time, event) ~ x
    if (independent()) survival::coxph(model, rows, control = control) else survival::coxph(model, rows, w, cluster = unit, control = control)
  }
})

each_row <- function(cutoff) {
  called <- score >= cutoff
  list(tp = event * called, fp = (1 - event) * called, fn = event * !called, tn = (1 - event) * !called)
}

# A share and its binomial limits for as many rows as would be as precise. NaN marks a row outside it.
share <- function(is_hit, subject = NULL) {
  variance <- function(x) if (is.null(subject)) sum((w * x)^2 / times) else sum(rowsum(w * x, subject)^2)
  part <- inflation() * !is.na(is_hit)
  if (all(part == 0)) return(rep(NA, 3))
  part <- part / sum(w * part)
  is_hit[is.na(is_hit)] <- 0
  share <- sum(w * part * is_hit)
  rest <- sum(w * part * !is_hit)
  direct <- part * (is_hit - share)
  size <- if (share * rest > 0) share * rest / variance(through_censoring(direct)) else 1 / variance(part)
  if (size > 1e20) size <- 1
  c(share, qbeta((1 + c(-1, 1) * level) / 2, size * share + 0:1, size * rest + 1:0))
}

risk_by_band <- function(band, design) {
  t(sapply(split(seq_along(band), band), function(rows) among(rows, {
    observed <- if (length(rows)) share(event, design$subject[rows]) else rep(NA, 3)
    c(sum(times), sum(times * event), observed, weighted.mean(score, w))
  })))
}

outcome <- function() survival::Surv(time, truth == 2)

# A row with a competing event stays a control to the end.
with_controls <- function() survival::Surv(ifelse(truth > 2, max(time), time), truth == 2)

# From concordance's counts of pairs, and from how each count moves with each row's weight.
of_pairs <- function(count, moves) {
  estimate <- sum(count[1:3] * c(1, 0, 0.5)) / sum(count[1:3])
  list(estimate = estimate, z = c(moves[, 1:3] %*% (c(1, 0, 0.5) - estimate)) / sum(count[1:3]), corrected = FALSE)
}

concordance_of <- function(y, timewt = "n") once(paste(deparse1(substitute(y)), timewt), {
  first <- min(time[truth == 2 & time <= horizon], Inf)
  # concordance fails where there is nothing to compare.
  if (!any(y[, 1] > first | y[, 1] == first & truth != 2)) list(estimate = NA) else {
    fit <- survival::concordance(y ~ I(-score), weights = w, ymax = horizon, timewt = timewt, timefix = FALSE, influence = 2)
    of_pairs(fit$count, fit$influence)
  }
})

# With competing events, each case is at risk for an instant, and meets the rows that outlast it or
# competed before it.
uno_c <- function() once("uno", with(censoring(), {
  case <- truth == 2 & time <= horizon
  tally <- function(as_case, control, from, to, as_control) {
    rows <- c(which(case), which(control))
    factor <- c(as_case[case], as_control[control])
    y <- survival::Surv(c(3 * step[case] - 1, from[control]), c(3 * step[case], to[control]), seq_along(rows) <= sum(case))
    fit <- survival::concordance(y ~ I(-score[rows]), weights = factor * w[rows], timefix = FALSE, influence = 2)
    rbind(fit$count, rowsum(rbind(fit$influence * factor, matrix(0, length(w), 5)), c(rows, seq_along(w))))
  }
  if (!any(case) || (independent() && all(truth <= 2))) concordance_of(outcome(), "n/G2") else {
    inverse <- 1 / curve[step]
    found <- tally(inverse^2, w > 0, 0 * step, 3 * step - 2 * (truth == 2), 1 + 0 * w)
    if (any(truth > 2)) found <- found + tally(inverse, truth > 2, 3 * step, 0 * step + 3 * max(step) + 1, inverse)
    of_pairs(found[1, ], found[-1, , drop = FALSE])
  }
}))

states <- function() survival::Surv(time, factor(pmin(truth, 3), 1:3))

# survfit fails without events, and carries its last value on beyond a last censored row.
risk_by <- function(fit, at = horizon, is_seen = at < max(time)) {
  risk <- if (any(truth == 2)) c(0, matrix(fit$pstate, ncol = 3)[, 2])[findInterval(at, fit$time) + 1] else 0
  ifelse(is_seen | all(truth[time == max(time)] != 1), risk, NA)
}

risk_curve <- function(grid) {
  risk <- risk_by(survival::survfit(states() ~ 1, weights = w, se.fit = FALSE, timefix = FALSE), grid, grid <= max(time))
  c(risk, sapply(grid, function(at) sum(times[time >= at])))
}

describe_follow_up <- function() {
  ended <- time <= horizon
  met <- cbind(TRUE, ended & truth == 2, ended & truth > 2, ended & truth == 1, !ended)
  by_subject <- unique(cbind(unit, met))
  has_one_end_each <- any(unit > 0) && !anyDuplicated(by_subject[, 1])
  fates <- if (has_one_end_each) colSums(by_subject[, -1, drop = FALSE]) else colSums(times * met)
  followed <- either(
    {
      suits(times == 1, any(truth == 1), any(truth > 1))
      prodlim::prodlim(prodlim::Hist(time, status) ~ 1, data.frame(time, status = 1 * (truth > 1)), reverse = TRUE)
    },
    with(censoring(times), list(time = distinct_times, surv = curve[-1]))
  )
  c(fates, followed$time[followed$surv <= 0.5 + 1e-12][1], max(time))
}
