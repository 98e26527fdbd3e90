# Intervals and paired tests that R's packages lack, and the limits of resampled ones.

# The values between `ends` from which the estimate is not too far, by their own variance.
score_limits <- function(estimate, variance, ends) {
  excess <- function(x) (estimate - x)^2 - qchisq(level, 1) * variance(x)
  sapply(ends, function(end) {
    if (abs(end - estimate) < 1e-13) return(end)
    uniroot(excess, sort(c(estimate + sign(end - estimate) * 1e-14, end)), tol = 1e-15)$root
  })
}

few_events_auc <- function(curve) {
  m <- sum(curve$pos)
  n <- sum(curve$neg)
  outranks <- 1 - (curve$fp - curve$neg / 2) / n
  outranked <- (curve$tp - curve$pos / 2) / m
  area <- weighted.mean(outranks, curve$pos)
  of_mean <- function(x, times) sum(times * (x - area)^2) / sum(times) / (sum(times) - 1)
  error <- sqrt(of_mean(outranks, curve$pos) + of_mean(outranked, curve$neg))
  logit <- plogis(qlogis(area) + c(-1, 1) * qnorm((1 + level) / 2) * error / area / (1 - area))
  newcombe <- function(a) a * (1 - a) * (1 + (m + n - 2) / 2 * ((1 - a) / (2 - a) + a / (1 + a))) / m / n
  range(logit, score_limits(area, newcombe, 0:1), na.rm = TRUE)
}

tango <- function(ours, theirs) {
  n <- length(ours)
  gained <- sum(ours & !theirs)
  lost <- sum(theirs & !ours)
  variance <- function(d) {
    b <- (2 * n - gained + lost) * d - gained - lost
    share <- (sqrt(max(b^2 + 8 * n * lost * d * (1 - d), 0)) - b) / (4 * n)
    (2 * share + d * (1 - d)) / n
  }
  score_limits((gained - lost) / n, variance, c(-1, 1))
}

exact_mcnemar <- function(ours, theirs) {
  if (all(ours == theirs)) 1 else binom.test(sum(ours & !theirs), sum(ours != theirs))$p.value
}

# Each expression under each line of `draws`, which are the random weights of the units, and of
# `added`, which are those of the rows after theirs. The first two lines are not drawn: they are the
# mean weights without the added rows, and with them.
replicated <- function(codes, draws, added, unit, weights, estimates) {
  drawn <- pgamma(t(draws[-(1:2), , drop = FALSE]), draws[1, ])
  if (suppressWarnings(ks.test(drawn, "punif", exact = FALSE))$p.value < 1e-9) {
    stop("the draws do not follow their gamma distribution")
  }
  expressions <- lapply(codes, str2lang)
  sapply(seq_len(nrow(draws)), function(line) {
    w <- c(draws[line, unit] * weights, added[line, ])
    w <- w * sum(draws[1, unit] * weights) / sum(w)
    columns$shared[c("counts", "is_drawn")] <<- list(w, w > 0)
    use_rows(rows_of(1, list(is_drawn = TRUE)))
    value <- function(code, estimate) as.numeric(eval(code, list(estimate = estimate), environment(use_rows)))
    mapply(value, expressions, estimates)
  })
}

widening <- function(units, means) sqrt((units + means) / max(units - means, units / 4))

bootstrap_limits <- function(replicates, estimate, centre, range, units, means) {
  tail <- pnorm(qt((1 - level) / 2, max(units - 1, 1)) * widening(units, means))
  limits <- quantile(replicates, c(tail, 1 - tail), na.rm = TRUE, type = 6)
  bias <- mean(replicates, na.rm = TRUE) - centre
  if (all(is.finite(c(range, bias)))) limits <- range(limits, limits - 2 * bias)
  range(pmin(pmax(limits, range[1]), range[2]), estimate)
}

bootstrap_test <- function(differences, difference, range, units, means, degrees) {
  offsets <- na.omit(differences) - difference
  sides <- 2 * c(mean(pmin(offsets, 0)^2), mean(pmax(offsets, 0)^2))
  errors <- sqrt(pmax(sides, var(offsets))) * widening(units, means)
  if (min(errors) < 1e-15) return(list(p.value = if (abs(difference) < 1e-15) 1 else NA))
  limits <- difference + c(-1, 1) * qt((1 + level) / 2, degrees) * errors
  list(
    conf.int = pmin(pmax(limits, -diff(range)), diff(range)),
    p.value = 2 * pt(-abs(difference) / errors[if (difference > 0) 1 else 2], degrees)
  )
}
