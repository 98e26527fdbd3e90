# Definitions in base R for two classes. They read the rows as `_parity/definitions.R` describes.

bind <- function(rows) bind_binary(rows)

# Adds each row's `score`, whether it had the `event`, and the class `predicted` at the threshold.
# The classes have the codes 1 and 2, so 3 - positive is the other one.
bind_binary <- function(rows) {
  positive <- rows$positive
  if (!is.null(rows$probabilities)) {
    rows$score <- rows$probabilities[, positive]
  }
  if (rows$turned_over) {
    rows$score <- 0 - rows[["score"]]
  }
  if (rows$score_of_predicted) {
    rows$score <- ifelse(rows$predicted == positive, rows[["score"]], 1 - rows[["score"]])
  }
  if (identical(rows$classes_from, "threshold")) {
    rows$predicted <- ifelse(rows[["score"]] >= rows$threshold, positive, 3 - positive)
  }
  rows$event <- as.numeric(rows$truth == positive)
  bind_classes(rows)
}

# The shares of the table in a population with the stated prevalence.
at_prevalence <- function(cells) {
  with(
    cells,
    list(
      tp = prevalence * tp / (tp + fn),
      fn = prevalence * fn / (tp + fn),
      fp = (1 - prevalence) * fp / (fp + tn),
      tn = (1 - prevalence) * tn / (fp + tn)
    )
  )
}

# The limits of (a / m) / (b / n) by the log method (Simel and others 1991).
risk_ratio_interval <- function(a, m, b, n) {
  error_of_log <- sqrt(1 / a - 1 / m + 1 / b - 1 / n)
  a / m / (b / n) * exp(c(-1, 1) * qnorm((1 + level) / 2) * error_of_log)
}

# A logistic regression on the rows whose risk has a logit. Its coefficients are NA where the
# likelihood has no maximum: a class is absent, or the scores separate the classes.
logistic <- function(formula) {
  once(deparse(formula), {
    inside <- score > 0 & score < 1
    rows <- list(event = event[inside], score = score[inside], w = w[inside])
    yes <- rows$score[rows$event == 1]
    no <- rows$score[rows$event == 0]
    has_slope <- length(attr(terms(formula), "term.labels")) > 0
    lacks_a_class <- !length(yes) || !length(no)
    if (lacks_a_class || has_slope && (min(yes) >= max(no) || min(no) >= max(yes))) {
      list(coefficients = c(NA, NA))
    } else {
      frame <- model.frame(formula, rows, na.action = NULL)
      offset <- model.offset(frame)
      if (is.null(offset)) {
        offset <- 0 * rows$w
      }
      maximum_likelihood(model.matrix(formula, frame), rows$event, rows$w, offset)
    }
  })
}

# The `coefficients`, the Cholesky `root` of the information, and a function that gives each row's
# `influence` on the coefficients: its score vector times the inverse information.
maximum_likelihood <- function(x, y, w, offset) {
  by_glm <- function(...) {
    suppressWarnings(glm.fit(
      x,
      y,
      w,
      ...,
      offset = offset,
      family = quasibinomial(),
      control = list(epsilon = 1e-12)
    ))
  }
  # With large weights, glm's own starting values lie so near 0 and 1 that it diverges.
  first <- by_glm(mustart = (y + 0.5) / 2)
  fit <- either(
    {
      suits(first$converged, abs(first$linear.predictors) < 15, is.finite(coef(first)))
      again <- by_glm(start = coef(first)) # its variances are those of the step before the last
      list(coefficients = coef(again), root = qr.R(again$qr))
    },
    {
      is_usable <- isTRUE(max(abs(coef(first))) < 1e6)
      by_newton(x, y, w, offset, if (is_usable) coef(first) else rep(0, ncol(x)))
    }
  )
  influence <- function() {
    residuals <- y - plogis(drop(x %*% fit$coefficients) + offset)
    (x * residuals) %*% chol2inv(fit$root)
  }
  c(fit, influence = influence)
}

# On extreme scores glm runs away, and damped Newton steps do not.
by_newton <- function(x, y, w, offset, beta) {
  for (iteration in 1:200) {
    eta <- drop(x %*% beta) + offset
    root <- qr.R(qr(x * sqrt(w * dlogis(eta)), tol = 0))
    residuals <- ifelse(y == 1, plogis(-eta), -plogis(eta))
    step <- drop(chol2inv(root) %*% crossprod(x, w * residuals))
    size <- sqrt(weighted.mean((x %*% step)^2, w))
    beta <- beta + step / max(1, size / 2)
    if (size < 1e-12) break
  }
  list(coefficients = beta, root = root)
}

# Wald's limits of the k-th coefficient.
wald_of_fit <- function(fit, k) {
  fit$coefficients[k] + c(-1, 1) * qnorm((1 + level) / 2) * error_of_fit(fit, k)
}

error_of_fit <- function(fit, k) sqrt(chol2inv(fit$root)[k, k])

# DeLong's standard error of this model's AUC minus that of another score.
delong_difference_error <- function(other) {
  curves <- lapply(list(score, other), pROC::roc, response = event, levels = 0:1, direction = "<")
  variances <- sapply(curves, function(curve) suppressWarnings(pROC::var(curve)))
  covariance <- suppressWarnings(pROC::cov(curves[[1]], curves[[2]]))
  sqrt(max(sum(variances) - 2 * covariance, 0))
}

# Every row's influence on a fit's coefficients. Rows with a risk of 0 or 1 have none.
influence_on <- function(fit) {
  influence <- matrix(0, length(w), length(fit$coefficients))
  influence[score > 0 & score < 1, ] <- fit$influence()
  influence
}

last_coefficient <- function(fit) {
  last <- length(fit$coefficients)
  list(estimate = fit$coefficients[last], z = influence_on(fit)[, last])
}

# The class that the score gives at the threshold, whichever classes were given.
acted_on <- function() ifelse(score >= threshold, positive, 3 - positive)

# True positives less false positives times the odds of t, per row (Vickers and Elkin 2006).
net_benefit <- function(t) weighted.mean((score >= t) * (event - (1 - event) * t / (1 - t)), w)

# The highest cutoff among those of the greatest merit, allowing for rounding.
best <- function(cutoff, merit) {
  if (all(is.na(merit))) {
    return(NA)
  }
  top <- max(merit, na.rm = TRUE)
  cutoff[which(merit >= top - 1e-12 * abs(top))[1]]
}

# The cutoff of the lowest cost, and that cost per row. To call nobody positive is one choice.
cheapest <- function(yes) {
  no <- 3 - yes
  nobody <- data.frame(cutoff = Inf, tp = 0, fp = 0, fn = sum(w * event), tn = sum(w * !event))
  tables <- rbind(nobody, operating(steps(score, event))[names(nobody)])
  paid <- with(
    tables,
    tp * costs[yes, yes] + fn * costs[yes, no] + fp * costs[no, yes] + tn * costs[no, no]
  )
  c(best(tables$cutoff, -paid), min(paid) / sum(w))
}

# The share of some rows' weight in each bin of the score.
histogram <- function(rows, starts) {
  bin <- factor(findInterval(score[rows], starts), seq_along(starts))
  by_class(w[rows], bin) / sum(w[rows])
}

# The calibration curve at each risk of the grid, and its pointwise Wald band.
smooth_calibration <- function(knots, grid) {
  inner <- knots[-c(1, length(knots))]
  basis <- function(x) {
    if (length(knots)) unclass(splines::ns(x, knots = inner, Boundary.knots = range(knots))) else x
  }
  fit <- logistic(event ~ basis(qlogis(score)))
  x <- cbind(1, basis(qlogis(grid)))
  error <- sqrt(colSums(backsolve(fit$root, t(x), transpose = TRUE)^2))
  plogis(drop(x %*% coef(fit)) + outer(error, c(0, -1, 1) * qnorm((1 + level) / 2)))
}

# The KS statistic of ROCR's ROC curve.
largest_gap <- function(curve) max(abs(curve@y.values[[1]] - curve@x.values[[1]]))

# The KS statistic, with the influence that it has if its cutoff stays where it is.
of_largest_gap <- function(score, event) {
  curve <- steps(score, event)
  gaps <- with(curve, tp / sum(pos) - fp / sum(neg))
  widest <- which(abs(gaps) >= max(abs(gaps)) - 1e-12)[1]
  called <- score >= curve$cutoff[widest]
  on_rate <- function(rows) rows * (called - weighted.mean(called, w * rows)) / sum(w * rows)
  list(estimate = abs(gaps[widest]), z = sign(gaps[widest]) * (on_rate(event) - on_rate(1 - event)))
}

benefit_at_prevalence <- function(t) {
  called <- function(class) weighted.mean(score >= t, w * (event == class))
  prevalence * called(1) - (1 - prevalence) * called(0) * t / (1 - t)
}

# The net benefit of the model and of treating everyone, and both again at any stated prevalence.
decision_curve <- function(grid) {
  everyone <- function(share) (share - grid) / (1 - grid)
  stated <- if (!is.null(prevalence)) c(sapply(grid, benefit_at_prevalence), everyone(prevalence))
  c(sapply(grid, net_benefit), everyone(weighted.mean(event, w)), stated)
}

# The limits of the KS statistic. The lower one is from Kolmogorov's band, which allows for the
# choice of the cutoff. The upper one takes the largest variance that a share can have, 1/4.
kolmogorov_band <- function(curve) {
  with(curve, {
    gap <- max(abs(tp / sum(pos) - fp / sum(neg)))
    reach <- c(-sqrt(log(2 / (1 - level)) / 2), qnorm((1 + level) / 2) / 2)
    pmin(pmax(gap + reach * sqrt(1 / sum(pos) + 1 / sum(neg)), 0), 1)
  })
}

# The rows that the tenths are taken from, with their edges. Without a baseline, those in hand.
baseline <- function() {
  once("baseline", {
    keys <- as.character(names(asked$cell))
    is_of_own_rows <- startsWith(keys, "group") | keys == "imputation"
    is_kept <- keys == "model" | isTRUE(psi_within_group) & is_of_own_rows
    cell <- c(asked$cell[is_kept], list(split = baseline_splits))
    rows <- if (is.null(baseline_splits)) list(score = score, w = w) else rows_of(asked$model, cell)
    c(rows, list(edges = tenth_edges(rows[["score"]], rows[["w"]])))
  })
}

# Each row's band: its given grade, or its tenth of the baseline's scores.
graded <- function(score, grade, by_grade) {
  if (by_grade) factor(grade, seq_len(grade_count)) else in_bands(score, baseline()$edges)
}

band <- function() graded(score, grade, grade_count > 0)

# The weight in each band, and the effective number of rows by Rao and Scott's (1981) correction.
in_psi_bands <- function(rows = rows_of(asked$model, asked$cell)) {
  band <- graded(rows[["score"]], rows[["grade"]], psi_by_grade)
  weight <- band_sums(rows$w, band)
  if (is.null(rows$subject) && is.null(rows$weights)) {
    return(list(weight = weight, size = sum(weight)))
  }
  # What each row, or else each subject, adds to the share of each band.
  parts <- outer(as.integer(band), seq_along(weight), "==") * rows$w / sum(weight)
  if (!is.null(rows$subject)) {
    parts <- rowsum(parts, rows$subject)
  } else if (!is.null(rows$counts)) {
    parts <- parts / sqrt(rows$counts)
  }
  used <- weight > 0
  of_all <- sum(rowSums(parts)^2)
  spread <- sum((colSums(parts^2) / prop.table(weight))[used]) - of_all
  size <- if (spread > 1e-9 * of_all) (sum(used) - 1) / spread else 1 / of_all
  list(weight = weight, size = size)
}

# The sum over the bands of (p - q) log(p / q). A band that is empty on one side gets half a row.
psi <- function(now, before) {
  used <- now + before > 0
  if (sum(used) < 2) {
    return(NaN)
  }
  shares <- function(x) prop.table(replace(x, x == 0, 0.5)[used])
  sum((shares(now) - shares(before)) * log(shares(now) / shares(before)))
}

# The shifts under which this PSI would not be surprising. In units of 1/n + 1/m it is a
# noncentral chi-squared (Yurdakul and Naranjo 2020), here by Patnaik's (1949) approximation.
psi_limits <- function(now, before) {
  degrees <- sum(now$weight + before$weight > 0) - 1
  unit <- 1 / now$size + 1 / before$size
  statistic <- psi(now$weight, before$weight) / unit
  limit <- function(x, share) {
    excess <- function(shift) {
      scale <- (degrees + 2 * shift) / (degrees + shift)
      pchisq(x / scale, (degrees + shift) / scale) - share
    }
    if (excess(0) <= 0) 0 else uniroot(excess, c(0, (sqrt(x) + 20)^2), tol = 1e-14)$root
  }
  low <- limit(statistic, (1 + level) / 2)
  high <- limit(max(statistic, degrees), (1 - level) / 2)
  unit * c(low, max(high, statistic))
}

# The p-value of Pearson's statistic over the bands, with one degree of freedom for each band.
hosmer_lemeshow <- function(band) {
  both <- function(x) cbind(band_sums(w * x, band), band_sums(w * (1 - x), band))
  expected <- both(score)
  degrees <- sum(expected[, 1] > 0 & expected[, 2] > 0)
  statistic <- sum((both(event) - expected)^2 / expected, na.rm = TRUE)
  if (degrees) pchisq(statistic, degrees, lower.tail = FALSE) else NA
}

# For each band: its rows, events and share of the weight; its observed rate with limits; its mean
# risk; the two-sided binomial p-value of the rate under that risk; and Jeffreys' one-sided one.
grade_table <- function(band) {
  with(band_shares(event, band), {
    weight <- band_sums(w, band)
    risk <- function(x) band_sums(w * x, band) / weight
    at_least <- function(k, rest, p) ifelse(k > 0, suppressWarnings(pbeta(p, k, rest + 1)), 1)
    tail <- pmin(at_least(hits, misses, risk(score)), at_least(misses, hits, risk(1 - score)))
    cbind(
      n,
      band_sums(times * event, band),
      weight / sum(w),
      share,
      low,
      high,
      risk(score),
      pmin(2 * tail, 1),
      with_adjusted(jeffreys(band))
    )
  })
}

# The p-value of Jeffreys' one-sided test, in each band, that its mean risk is too low (ECB 2019).
jeffreys <- function(band) {
  risk <- function(x) band_sums(w * x, band) / band_sums(w, band)
  # A mean risk near 1 has lost the digits that its complement keeps.
  with(
    band_shares(event, band),
    suppressWarnings(ifelse(
      risk(score) < 0.5,
      pbeta(risk(score), hits + 0.5, misses + 0.5),
      pbeta(risk(1 - score), misses + 0.5, hits + 0.5, lower.tail = FALSE)
    ))
  )
}

# The design matrix of a cubic spline that is straight beyond its outer knots (Harrell 2015).
restricted_spline <- function(x, knots) {
  last <- length(knots)
  if (!last) {
    return(cbind(1, x))
  }
  cube <- function(k) pmax(x - knots[k], 0)^3
  bend <- function(k) (cube(k) - cube(last)) / (knots[last] - knots[k]) / diff(range(knots))
  cbind(1, x - knots[1], sapply(seq_len(last - 2), function(k) bend(k) - bend(last - 1)))
}

# The distance of each risk from the most flexible calibration curve that the rows determine.
curve_gaps <- function() {
  once("gaps", {
    inside <- score > 0 & score < 1 & w > 0
    p <- score[inside]
    y <- event[inside]
    weight <- w[inside]
    rarer <- min(sum(weight * y), sum(weight * (1 - y)))
    # The quantiles of the knots: four need 100 of the rarer class, three need 10, and none a line.
    choices <- list(c(0.05, 0.35, 0.65, 0.95), c(0.1, 0.5, 0.9), numeric())[rarer >= c(100, 10, 0)]
    classes_overlap <- rarer > 0 &&
      min(p[y == 1]) < max(p[y == 0]) &&
      min(p[y == 0]) < max(p[y == 1])
    if (!classes_overlap) {
      choices <- list()
    }
    gaps <- list(size = Inf, weight = 1)
    for (shares in choices) {
      knots <- reached_at(qlogis(p), weight, shares)
      if (anyDuplicated(knots)) {
        next
      }
      x <- restricted_spline(qlogis(p), knots)
      fit <- tryCatch(maximum_likelihood(x, y, weight, 0 * y), error = function(error) NULL)
      covariance <- tryCatch(chol2inv(fit$root), error = function(error) matrix(NA))
      has_variances <- isTRUE(all(diag(covariance) > 0 & diag(covariance) < 1e6))
      if (!has_variances || kappa(cov2cor(covariance), exact = TRUE) >= 1e6) {
        next
      }
      size <- abs(plogis(drop(x %*% fit$coefficients)) - p)
      gaps <- list(size = size, weight = weight, fit = fit, knots = knots, logit = qlogis(p))
      break
    }
    gaps
  })
}

# The spread of a figure over curves whose coefficients are normal about the fitted ones (Mandel
# 2013). They come from a lattice, and the first is the fitted curve itself. Each is compared with
# the diagonal at the percentiles of risk.
by_simulated_curves <- function(estimate, figure) {
  with(curve_gaps(), {
    sizes <- once("curves", {
      covariance <- if (independent()) {
        chol2inv(fit$root)
      } else {
        crossprod(unit_totals(influence_on(fit)))
      }
      lattice <- outer(1:1000, sqrt(c(2, 3, 5, 7))) %% 1
      normal <- rbind(0, qnorm(lattice))[, seq_len(ncol(covariance))]
      coefficients <- fit$coefficients + t(normal %*% chol(covariance))
      percentiles <- reached_at(logit, weight, 0:100 / 100)
      abs(plogis(restricted_spline(percentiles, knots) %*% coefficients) - plogis(percentiles))
    })
    values <- figure(sizes)
    limits <- estimate + quantile(values[-1], (1 + c(-1, 1) * level) / 2) - values[1]
    enclosing(limits, estimate, 0:1)
  })
}

# The k-th smallest value in each column.
ranked <- function(sizes, k) matrix(sizes[order(col(sizes), sizes)], nrow(sizes))[k, ]

# The distance of each risk from the lowess curve of the outcome.
lowess_gaps <- function() {
  if (sum(w) > 1e6 || min(score) == max(score)) {
    return(NA)
  }
  abs(score - approx(lowess(score, event, iter = 0), xout = score, ties = mean)$y)
}
