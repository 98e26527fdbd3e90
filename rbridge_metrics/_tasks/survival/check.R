bind <- function(rows) {
  status <- rows$truth
  rows$horizon <- min(rows$horizon, Inf)
  if (rows$with_near_ties) {
    times <- sort(unique(survival::aeqSurv(survival::Surv(columns$shared$time))[, 1]))
    rows$time <- times[findInterval(rows$time, times)]
    rows$time[abs(rows$time / rows$horizon - 1) <= sqrt(.Machine$double.eps)] <- rows$horizon
  }
  rows$truth <- 1 + (status == 2 & rows$time <= rows$horizon)
  rows <- bind_binary(rows)
  rows$by_horizon <- rows$truth
  rows$truth <- status
  rows$seen <- if (is.null(rows$counts)) rep(1, length(status)) else rows$counts
  rows
}

# Evaluates `figure` on some of the rows, and then puts the others back.
among <- function(kept, figure, changes = list(), results = new.env()) {
  home <- environment(among)
  per_row <- c("truth", "time", "score", "event", "predicted", "by_horizon", "seen", "w")
  saved <- Filter(Negate(is.null), mget(per_row, home, ifnotfound = list(NULL)))
  some <- c(lapply(modifyList(saved, changes), `[`, kept), memory = results)
  saved$memory <- memory
  on.exit(list2env(saved, home))
  list2env(some, home)
  figure
}

# Evaluates `figure` as in a binary task, where each known outcome stands for some censored ones.
at_horizon <- function(figure) {
  weights <- w * inflation()
  if (all(weights == 0)) return(NA)
  among(weights > 0, figure, list(truth = by_horizon, w = weights), once("at_horizon", new.env()))
}

# The Kaplan-Meier curve of censoring, before each time and after the last. At a tie, events leave first.
censoring <- function(weights = w) {
  times <- sort(unique(time))
  step <- match(time, times)
  lost <- c(rowsum(weights * (truth == 1), step))
  stayed <- later(c(rowsum(weights, step)))
  hazard <- ifelse(lost > 0, lost / (lost + stayed), 0)
  curve <- cumprod(c(1, ifelse(lost > 0, stayed / (lost + stayed), 1)))
  list(times = times, step = step, stayed = stayed, hazard = hazard, curve = curve)
}

later <- function(x) c(rev(cumsum(rev(x)))[-1], 0)

inflation <- function() once("inflation", with(censoring(), {
  reached <- curve[sum(times <= horizon) + 1]
  if (reached == 0) 0 * w else ifelse(time > horizon, 1 / reached, (truth != 1) / curve[step])
}))

each_row <- function(cutoff) {
  called <- score >= cutoff
  list(tp = event * called, fp = (1 - event) * called, fn = event * !called, tn = (1 - event) * !called)
}

# A share and its binomial limits for as many rows as would be as precise. NaN marks a row outside it.
share <- function(is_hit, subject = NULL) {
  variance <- function(x) if (is.null(subject)) sum((w * x)^2 / seen) else sum(rowsum(w * x, subject)^2)
  part <- inflation() * !is.na(is_hit)
  if (all(part == 0)) return(rep(NA, 3))
  part <- part / sum(w * part)
  is_hit[is.na(is_hit)] <- 0
  share <- sum(w * part * is_hit)
  rest <- sum(w * part * !is_hit)
  direct <- part * (is_hit - share)
  through_censoring <- with(censoring(), {
    gain <- ifelse(times <= horizon & stayed > 0, later(c(rowsum(w * direct, step))) / stayed, 0)
    (truth == 1) * (gain * (1 - hazard))[step] - c(0, cumsum(gain * hazard))[step]
  })
  size <- if (share * rest > 0) share * rest / variance(direct + through_censoring) else 1 / variance(part)
  c(share, qbeta((1 + c(-1, 1) * level) / 2, size * share + 0:1, size * rest + 1:0))
}

shares_at <- function(cutoff, design) {
  hits <- with(each_row(cutoff), list(tp / (tp + fn), tn / (tn + fp), tp / (tp + fp), tn / (tn + fn)))
  rbind(t(sapply(hits, share, design$subject)), c(at_horizon(net_benefit(cutoff)), NA, NA))
}

risk_by_band <- function(band, design) {
  t(sapply(split(seq_along(band), band), function(rows) among(rows, {
    observed <- if (length(rows)) share(event, design$subject[rows]) else rep(NA, 3)
    c(sum(seen), sum(seen * event), observed, weighted.mean(score, w))
  })))
}

outcome <- function() survival::Surv(time, truth == 2)

# A row with a competing event stays a control to the end.
with_controls <- function() survival::Surv(ifelse(truth > 2, max(time), time), truth == 2)

# Each case is at risk for an instant, and meets the rows that outlast it or competed before it.
uno_c <- function() with(censoring(), {
  case <- truth == 2 & time <= horizon
  tally <- function(case_weight, control, from, to, control_weight) {
    start <- c(3 * step[case] - 1, from[control])
    stop <- c(3 * step[case], to[control])
    is_case <- seq_along(start) <= sum(case)
    survival::concordance(
      survival::Surv(start, stop, is_case) ~ c(score[case], score[control]),
      weights = c(case_weight[case], control_weight[control]), reverse = TRUE, timefix = FALSE
    )$count[1:3]
  }
  if (!any(case)) return(NA)
  count <- tally(w / curve[step]^2, TRUE, 0 * step, 3 * step - 2 * (truth == 2), w)
  if (any(truth > 2)) count <- count + tally(w / curve[step], truth > 2, 3 * step, 0 * step + 3 * max(step) + 1, w / curve[step])
  sum(count * c(1, 0, 0.5)) / sum(count)
})

states <- function() survival::Surv(time, factor(pmin(truth, 3), 1:3))

# survfit fails without events, and carries its last value on beyond a last censored row.
risk_by <- function(fit, at = horizon, is_seen = at < max(time)) {
  risk <- if (any(truth == 2)) c(0, matrix(fit$pstate, ncol = 3)[, 2])[findInterval(at, fit$time) + 1] else 0
  ifelse(is_seen | all(truth[time == max(time)] != 1), risk, NA)
}

risk_curve <- function(grid) {
  risk <- risk_by(survival::survfit(states() ~ 1, weights = w, se.fit = FALSE, timefix = FALSE), grid, grid <= max(time))
  c(risk, sapply(grid, function(at) sum(seen[time >= at])))
}

describe_follow_up <- function() {
  ended <- time <= horizon
  fates <- colSums(seen * cbind(TRUE, ended & truth == 2, ended & truth > 2, ended & truth == 1, !ended))
  c(fates, with(censoring(seen), times[curve[-1] <= 0.5 + 1e-12][1]), max(time))
}

# concordance fails where there is nothing to compare.
if_pairs <- function(y, fit) {
  first <- min(time[truth == 2 & time <= horizon], Inf)
  if (any(y[, 1] > first | y[, 1] == first & truth != 2)) fit else list(concordance = NA)
}

wald_limits <- function(fit) pmin(pmax(qnorm((1 + c(-1, 1) * level) / 2, fit$concordance, sqrt(fit$var)), 0), 1)

logit_limits <- function(fit) {
  with(fit, plogis(qnorm((1 + c(-1, 1) * level) / 2, qlogis(concordance), sqrt(var) / concordance / (1 - concordance))))
}

# From the rows' influences: the variances and covariance would cancel where two models are close.
contrast <- function(fit) {
  difference <- -diff(fit$concordance)
  error <- sqrt(sum((fit$dfbeta %*% c(1, -1))^2))
  if (error < 1e-15) return(list(conf.int = c(NA, NA), p.value = if (abs(difference) < 1e-15) 1 else NA))
  list(conf.int = qnorm((1 + c(-1, 1) * level) / 2, difference, error), p.value = 2 * pnorm(-abs(difference) / error))
}
