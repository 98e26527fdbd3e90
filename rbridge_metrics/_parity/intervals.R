# Intervals and paired tests. For the delta method, a figure is a list of its `estimate` and of `z`,
# how it moves with each row's weight. It may have a package's standard error as `error()`.

# The values between `ends` from which the estimate is not too far, by their own variance.
score_limits <- function(estimate, variance, ends) {
  excess <- function(x) (estimate - x)^2 - qchisq(level, 1) * variance(x)
  sapply(ends, function(end) {
    if (abs(end - estimate) < 1e-13) {
      return(end)
    }
    uniroot(excess, sort(c(estimate + sign(end - estimate) * 1e-14, end)), tol = 1e-15)$root
  })
}

# The outer limits of two intervals of the AUC: DeLong's (1988) on the logit scale, and Newcombe's
# (2006), whose variance depends only on the AUC and the sizes of the classes.
few_events_auc <- function(curve) {
  m <- sum(curve$pos)
  n <- sum(curve$neg)
  outranks <- 1 - (curve$fp - curve$neg / 2) / n
  outranked <- (curve$tp - curve$pos / 2) / m
  area <- weighted.mean(outranks, curve$pos)
  variance_of_mean <- function(x, times) sum(times * (x - area)^2) / sum(times) / (sum(times) - 1)
  error <- sqrt(variance_of_mean(outranks, curve$pos) + variance_of_mean(outranked, curve$neg))
  by_logit <- plogis(qlogis(area) + c(-1, 1) * qnorm((1 + level) / 2) * error / area / (1 - area))
  newcombe <- function(a) {
    a * (1 - a) * (1 + (m + n - 2) / 2 * ((1 - a) / (2 - a) + a / (1 + a))) / m / n
  }
  range(by_logit, score_limits(area, newcombe, 0:1), na.rm = TRUE)
}

# Tango's (1998) score limits of a difference between paired shares. Under a difference d, `share`
# is the most likely share of rows that only the other model gets right.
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

# Whether some subject has several rows.
by_subject <- function() unit[1] > 0 && max(unit) < sum(times)

independent <- function() !is_weighted[1] && !by_subject()

# The weighted sum in each subject or row, scaled so that its square counts a row's repeats.
unit_totals <- function(x) if (by_subject()) rowsum(w * x, unit) else w * x / sqrt(times)

# Kish's number of rows or subjects, among those with weight in `part`.
effective_size <- function(part) max(sum(part)^2 / sum(unit_totals(part / w)^2), 2)

survey_design <- function() {
  once("design", {
    suits(by_packages, is_main, times == 1, length(w) <= 20000)
    survey::svydesign(if (by_subject()) ~unit else ~1, weights = ~w, data = data.frame(unit, w))
  })
}

# The root of the sum of the squared influences of the rows or subjects, with the factor
# n / (n - 1) unless the figure's own package has none (Binder 1983).
standard_error <- function(figure) {
  by_definition <- function() {
    units <- if (by_subject()) max(unit) else sum(times)
    correction <- if (isFALSE(figure$corrected)) 1 else units / (units - 1)
    sqrt(sum(unit_totals(figure$z)^2) * correction)
  }
  if (is.null(figure$error)) by_definition() else either(figure$error(), by_definition())
}

# A figure with its influence, from a `formula` in the means of the named terms and the total
# weight n.
of_means <- function(formula, ...) {
  formula <- do.call(substitute, list(substitute(formula), list(n = sum(w))))
  terms <- cbind(...)
  of <- deriv(formula, colnames(terms), function.arg = TRUE)
  means <- colSums(w * terms) / sum(w)
  estimate <- do.call(of, as.list(means))
  parts <- sweep(sweep(terms, 2, means), 2, attr(estimate, "gradient") / sum(w), "*")
  error <- function() {
    suits(sum(rowSums(parts)^2) > 1e-4 * sum(parts^2)) # or survey's variance would lose its digits
    by_survey <- survey::svymean(terms, survey_design())
    survey::SE(if (is.name(formula)) by_survey else survey::svycontrast(by_survey, formula))[[1]]
  }
  if (all(terms == 0)) {
    parts[] <- 0 # a model without errors has no variance, though the root's slope is infinite at 0
  }
  list(estimate = c(estimate), z = rowSums(parts), error = error, terms = terms, of = of)
}

# 2 x - 1, as the Gini coefficient is of the AUC.
stretched <- function(figure) {
  modifyList(figure, list(estimate = 2 * figure$estimate - 1, z = 2 * figure$z))
}

# A scale for an interval: the function `onto` it, that function's `slope`, and the way `back`.
on_scale <- function(name) {
  functions <- switch(
    name,
    identity = c(identity, function(x) 1, identity),
    log = c(log, function(x) 1 / x, exp),
    logit = c(qlogis, function(x) 1 / x / (1 - x), plogis),
    square = c(function(x) x^2, function(x) 2 * x, function(y) sqrt(pmax(y, 0))),
    Fisher = c(atanh, function(x) 1 / (1 - x^2), tanh),
    "Fisher of root" = c(
      function(x) atanh(sqrt(x)),
      function(x) 0.5 / sqrt(x) / (1 - x),
      function(y) tanh(pmax(y, 0))^2
    ),
    "log complement" = c(function(x) -log1p(-x), function(x) 1 / (1 - x), function(y) -expm1(-y))
  )
  setNames(functions, c("onto", "slope", "back"))
}

# The limits, kept within the measure's range and widened to hold the estimate.
enclosing <- function(limits, estimate, ends) range(pmin(pmax(limits, ends[1]), ends[2]), estimate)

# The standard error that `wald` uses.
error_of <- function(figure) {
  if (is.function(figure$by_package)) {
    figure <- either(figure$by_package(), figure$by_definition())
  }
  standard_error(figure)
}

# The delta method's limits, made on a scale and taken back. With `degrees` they are Student's.
wald <- function(figure, scale = "identity", ends = c(-Inf, Inf), degrees = Inf) {
  if (is.function(figure$by_package)) {
    figure <- either(figure$by_package(), figure$by_definition())
  }
  scale <- on_scale(scale)
  estimate <- figure$estimate
  margin <- qt((1 + level) / 2, degrees) * standard_error(figure) * scale$slope(estimate)
  enclosing(scale$back(scale$onto(estimate) + c(-1, 1) * margin), estimate, ends)
}

# This model's figure minus the baseline's, with a t test of the difference in each row's
# influence. With infinite degrees of freedom it is a z test.
paired <- function(figure, baseline, degrees, ends = c(-Inf, Inf)) {
  code <- substitute(figure)
  with_influence <- function() {
    result <- eval(code, environment(use_rows))
    if (is.function(result$by_package)) result$by_definition() else result
  }
  difference <- function() {
    ours <- with_influence()
    theirs <- with_rows(
      baseline,
      with_influence(),
      once(paste("model", baseline$asked$model), new.env())
    )
    gap <- list(
      estimate = ours$estimate - theirs$estimate,
      z = ours$z - theirs$z,
      corrected = ours$corrected
    )
    if (!is.null(ours$error)) {
      gap$error <- function() survey::SE(survey::svytotal(gap$z, survey_design()))[[1]]
    }
    gap
  }
  gap <- if (is.function(figure$by_package)) {
    either(figure$by_package(baseline), difference())
  } else {
    difference()
  }
  error <- standard_error(gap)
  if (error < 1e-15) {
    p_value <- if (abs(gap$estimate) < 1e-15) 1 else NA
    return(list(estimate = gap$estimate, stderr = 0, p.value = p_value))
  }
  limits <- gap$estimate + qt((1 + c(-1, 1) * level) / 2, degrees) * error
  p_value <- 2 * pt(-abs(gap$estimate) / error, degrees)
  limits <- enclosing(limits, gap$estimate, ends)
  list(estimate = gap$estimate, stderr = error, conf.int = limits, p.value = p_value)
}

# The test of a difference that is a multiple of another, as that of the RMSEs is of the MSEs'.
scaled_test <- function(own, other, ends) {
  if (other$estimate == 0) {
    return(list(conf.int = own$conf.int, p.value = other$p.value))
  }
  limits <- sort(other$conf.int * own$estimate / other$estimate)
  list(conf.int = enclosing(limits, own$estimate, ends), p.value = other$p.value)
}

# Where an interval and a test disagree about 0, the more cautious one holds, and the other is
# derived from it as if the difference were normal.
in_agreement <- function(gap, limits, p, ends) {
  z <- qnorm((1 + level) / 2)
  if (p >= 1 - level) {
    limit_of_test <- gap * (1 - z / max(qnorm(1 - p / 2), 1e-9))
    return(list(conf.int = enclosing(range(limits, limit_of_test), gap, ends), p.value = p))
  }
  limit_towards_zero <- if (gap > 0) limits[1] else limits[2]
  list(conf.int = limits, p.value = 2 * pnorm(-z * abs(gap / (gap - limit_towards_zero))))
}

# boot.ci's limits from the estimate and the replicates, each with its variance for the bootstrap-t.
boot_limits <- function(t0, t, type = "perc") {
  t <- cbind(t)[is.finite(rowSums(cbind(t))), , drop = FALSE]
  quantiles <- function(x) {
    approx(
      qnorm(seq_along(x) / (length(x) + 1)),
      sort(x),
      qnorm((1 + c(-1, 1) * level) / 2),
      rule = 2
    )$y
  }
  either(
    {
      suits(sd(t[, 1]) > 1e-8, is.finite(t0))
      resampled <- list(t0 = t0, t = t, R = nrow(t))
      suppressWarnings(boot::boot.ci(resampled, level, type, index = seq_along(t0)))[[4]][4:5]
    },
    if (type == "perc") {
      quantiles(t[, 1])
    } else {
      t0[1] - sqrt(t0[2]) * rev(quantiles((t[, 1] - t0[1]) / sqrt(t[, 2])))
    }
  )
}

# How often each of some replicates draws each row or subject.
draw_units <- function() {
  repeats <- if (by_subject()) rep(1, max(unit)) else times
  rmultinom(2000, sum(repeats), repeats)
}

# The bootstrap-t limits of a function of means (Davison and Hinkley 1997). Each replicate has its
# own variance by the delta method.
bootstrap_t <- function(figure, scale, ends, drawn = draw_units()) {
  scale <- on_scale(scale)
  totals <- cbind(figure$terms, 1) * w # of each row or subject; the last column is its weight
  totals <- if (by_subject()) rowsum(totals, unit) else totals / times
  with_variance <- function(drawn) {
    sums <- crossprod(drawn, totals)
    weight <- sums[, ncol(sums)]
    means <- sums[, -ncol(sums), drop = FALSE] / weight
    estimates <- suppressWarnings(do.call(figure$of, as.data.frame(means)))
    slopes <- attr(estimates, "gradient")
    influence <- tcrossprod(totals, cbind(slopes, -rowSums(slopes * means)) / weight)
    cbind(c(estimates), colSums(drawn * influence^2))
  }
  scaled <- function(t) suppressWarnings(cbind(scale$onto(t[, 1]), t[, 2] * scale$slope(t[, 1])^2))
  t0 <- with_variance(cbind(if (by_subject()) rep(1, max(unit)) else times))
  t <- with_variance(drawn)
  # A replicate of one unit, or with a variance of mere rounding, would have an infinite t.
  sound <- which(abs(log10(t[, 2] / t0[2])) < 10 & colSums(drawn > 0) > 1)
  limits <- boot_limits(c(scaled(t0)), scaled(t[sound, , drop = FALSE]), "stud")
  enclosing(scale$back(limits), figure$estimate, ends)
}

# The value of `code` on the rows of each replicate.
replicated <- function(code, drawn) {
  once(deparse1(code), {
    rows <- in_hand
    of_rows <- setdiff(names(rows), c("asked", rows$asked$facts))
    rows[c("drawn", "uniform")] <- NULL
    share <- if (by_subject()) drawn[unit, ] else drawn / times
    with_rows(
      rows,
      apply(share, 2, function(share) {
        rows$w <- rows$w * share * sum(rows$w) / sum(rows$w * share)
        kept <- share > 0
        rows[of_rows] <- lapply(rows[of_rows], function(x) {
          if (is.matrix(x)) x[kept, , drop = FALSE] else x[kept]
        })
        use_rows(rows)
        as.numeric(eval(code, environment(use_rows)))
      })
    )
  })
}

# The percentile bootstrap's limits.
percentile <- function(figure, ends, drawn = draw_units()) {
  code <- substitute(figure)
  enclosing(boot_limits(figure, replicated(code, drawn)), figure, ends)
}

# The percentile bootstrap of a difference, on the same draws for both models.
paired_percentile <- function(figure, baseline, drawn) {
  code <- substitute(figure)
  ours <- replicated(code, drawn)
  theirs <- with_rows(
    baseline,
    replicated(code, drawn),
    once(paste("model", baseline$asked$model), new.env())
  )
  gaps <- ours - theirs
  is_more_than_rounding <- abs(gaps) > 1e-10 * abs(ours)
  gaps <- (gaps * is_more_than_rounding)[is.finite(gaps)]
  tail <- (1 + min(sum(gaps <= 0), sum(gaps >= 0))) / (length(gaps) + 1)
  list(conf.int = boot_limits(0, gaps), p.value = min(2 * tail, 1))
}
