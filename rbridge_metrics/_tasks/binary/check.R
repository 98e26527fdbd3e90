bind <- function(rows) bind_binary(rows)

bind_binary <- function(rows) {
  positive <- rows$positive
  if (!is.null(rows$probabilities)) rows$score <- rows$probabilities[, positive]
  if (rows$turned_over) rows$score <- 0 - rows[["score"]]
  if (rows$score_of_predicted) {
    rows$score <- ifelse(rows$predicted == positive, rows[["score"]], 1 - rows[["score"]])
  }
  if (identical(rows$classes_from, "threshold")) {
    rows$predicted <- ifelse(rows[["score"]] >= rows$threshold, positive, 3 - positive)
  }
  rows$event <- as.numeric(rows$truth == positive)
  bind_classes(rows)
}

at_prevalence <- function(cells) {
  with(cells, list(
    tp = prevalence * tp / (tp + fn), fn = prevalence * fn / (tp + fn),
    fp = (1 - prevalence) * fp / (fp + tn), tn = (1 - prevalence) * tn / (fp + tn)
  ))
}

risk_ratio_interval <- function(a, m, b, n) {
  a / m / (b / n) * exp(c(-1, 1) * qnorm((1 + level) / 2) * sqrt(1 / a - 1 / m + 1 / b - 1 / n))
}

logistic <- function(formula) once(deparse(formula), {
  inside <- score > 0 & score < 1
  rows <- list(event = event[inside], score = score[inside], w = w[inside])
  yes <- rows$score[rows$event == 1]
  no <- rows$score[rows$event == 0]
  has_slope <- length(attr(terms(formula), "term.labels")) > 0
  if (!length(yes) || !length(no) || has_slope && (min(yes) >= max(no) || min(no) >= max(yes))) {
    list(coefficients = c(NA, NA))
  } else {
    frame <- model.frame(formula, rows, na.action = NULL)
    maximum_likelihood(model.matrix(formula, frame), rows$event, rows$w, c(model.offset(frame), 0 * rows$w)[seq_along(rows$w)])
  }
})

# `moves` has how each coefficient moves with each row's weight.
maximum_likelihood <- function(x, y, w, offset) {
  by_glm <- function(...) suppressWarnings(glm.fit(x, y, w, ..., offset = offset, family = quasibinomial(), control = list(epsilon = 1e-12)))
  # With large weights, glm's own starting values lie so near 0 and 1 that it diverges.
  start <- by_glm(mustart = (y + 0.5) / 2)
  fit <- either(
    {
      suits(start$converged, abs(start$linear.predictors) < 15, is.finite(coef(start)))
      again <- by_glm(start = coef(start)) # its variances are those of the step before the last
      list(coefficients = coef(again), root = qr.R(again$qr))
    },
    by_newton(x, y, w, offset, if (isTRUE(max(abs(coef(start))) < 1e6)) coef(start) else rep(0, ncol(x)))
  )
  c(fit, moves = function() (x * (y - plogis(drop(x %*% fit$coefficients) + offset))) %*% chol2inv(fit$root))
}

# On extreme scores glm runs away, and damped Newton steps do not.
by_newton <- function(x, y, w, offset, beta) {
  for (step in 1:200) {
    eta <- drop(x %*% beta) + offset
    root <- qr.R(qr(x * sqrt(w * dlogis(eta)), tol = 0))
    move <- drop(chol2inv(root) %*% crossprod(x, w * ifelse(y == 1, plogis(-eta), -plogis(eta))))
    size <- sqrt(weighted.mean((x %*% move)^2, w))
    beta <- beta + move / max(1, size / 2)
    if (size < 1e-12) break
  }
  list(coefficients = beta, root = root)
}

wald_of_fit <- function(fit, place) {
  fit$coefficients[place] + c(-1, 1) * qnorm((1 + level) / 2) * sqrt(chol2inv(fit$root)[place, place])
}

# Rows with a risk of 0 or 1 have no say in a fit.
moves_of <- function(fit) {
  moves <- matrix(0, length(w), length(fit$coefficients))
  moves[score > 0 & score < 1, ] <- fit$moves()
  moves
}

last_coefficient <- function(fit) list(estimate = tail(fit$coefficients, 1), z = moves_of(fit)[, length(fit$coefficients)])

acted_on <- function() ifelse(score >= threshold, positive, 3 - positive)

net_benefit <- function(t) weighted.mean((score >= t) * (event - (1 - event) * t / (1 - t)), w)

best <- function(cutoff, merit) {
  if (all(is.na(merit))) return(NA)
  top <- max(merit, na.rm = TRUE)
  cutoff[which(merit >= top - 1e-12 * abs(top))[1]]
}

cheapest <- function(yes) {
  at <- operating(steps(score, event))
  at <- rbind(data.frame(cutoff = Inf, tp = 0, fp = 0, fn = sum(w * event), tn = sum(w * !event)), at[1:5])
  no <- 3 - yes
  paid <- with(at, tp * costs[yes, yes] + fn * costs[yes, no] + fp * costs[no, yes] + tn * costs[no, no])
  c(best(at$cutoff, -paid), min(paid) / sum(w))
}

histogram <- function(rows, starts) {
  bin <- factor(findInterval(score[rows], starts), seq_along(starts))
  by_class(w[rows], bin) / sum(w[rows])
}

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

largest_gap <- function(curve) max(abs(curve@y.values[[1]] - curve@x.values[[1]]))

of_largest_gap <- function(score, event) {
  curve <- steps(score, event)
  gaps <- with(curve, tp / sum(pos) - fp / sum(neg))
  best <- which(abs(gaps) >= max(abs(gaps)) - 1e-12)[1]
  called <- score >= curve$cutoff[best]
  rate <- function(rows) rows * (called - weighted.mean(called, w * rows)) / sum(w * rows)
  list(estimate = abs(gaps[best]), z = sign(gaps[best]) * (rate(event) - rate(1 - event)))
}

benefit_at_prevalence <- function(t) {
  called <- function(class) weighted.mean(score >= t, w * (event == class))
  prevalence * called(1) - (1 - prevalence) * called(0) * t / (1 - t)
}

decision_curve <- function(grid) {
  everyone <- function(share) (share - grid) / (1 - grid)
  stated <- if (!is.null(prevalence)) c(sapply(grid, benefit_at_prevalence), everyone(prevalence))
  c(sapply(grid, net_benefit), everyone(weighted.mean(event, w)), stated)
}

kolmogorov_band <- function(at) with(at, {
  gap <- max(abs(tp / sum(pos) - fp / sum(neg)))
  reach <- c(-sqrt(log(2 / (1 - level)) / 2), qnorm((1 + level) / 2) / 2)
  pmin(pmax(gap + reach * sqrt(1 / sum(pos) + 1 / sum(neg)), 0), 1)
})

# The rows that the tenths are taken from, with their edges. Without a baseline, those in hand.
baseline <- function() once("baseline", {
  own <- names(asked$cell) == "model" | isTRUE(psi_within_group) & startsWith(as.character(names(asked$cell)), "group")
  cell <- c(asked$cell[own], list(split = baseline_splits))
  rows <- if (is.null(baseline_splits)) list(score = score, w = w) else rows_of(asked$model, cell)
  c(rows, list(edges = tenth_edges(rows[["score"]], rows[["w"]])))
})

graded <- function(score, grade, by_grade) {
  if (by_grade) factor(grade, seq_len(grade_count)) else in_bands(score, baseline()$edges)
}

band <- function() graded(score, grade, grade_count > 0)

# The weight in each band, and the effective number of rows by Rao and Scott's correction.
in_psi_bands <- function(rows = rows_of(asked$model, asked$cell)) {
  band <- graded(rows[["score"]], rows[["grade"]], psi_by_grade)
  weight <- band_sums(rows$w, band)
  used <- weight > 0
  if (is.null(rows$subject) && is.null(rows$weights)) return(list(weight = weight, size = sum(weight)))
  parts <- outer(as.integer(band), seq_along(weight), "==") * rows$w / sum(weight)
  parts <- if (is.null(rows$subject)) parts / sqrt(if (is.null(rows$counts)) 1 else rows$counts) else rowsum(parts, rows$subject)
  of_all <- sum(rowSums(parts)^2)
  spread <- sum((colSums(parts^2) / prop.table(weight))[used]) - of_all
  list(weight = weight, size = if (spread > 1e-9 * of_all) (sum(used) - 1) / spread else 1 / of_all)
}

psi <- function(now, before) {
  used <- now + before > 0
  if (sum(used) < 2) return(NaN)
  shares <- function(x) prop.table(replace(x, x == 0, 0.5)[used])
  sum((shares(now) - shares(before)) * log(shares(now) / shares(before)))
}

# The shifts under which the PSI found would not be surprising, by Patnaik's approximation.
psi_limits <- function(now, before) {
  degrees <- sum(now$weight + before$weight > 0) - 1
  unit <- 1 / now$size + 1 / before$size
  found <- psi(now$weight, before$weight) / unit
  limit <- function(x, share) {
    excess <- function(shift) {
      scale <- (degrees + 2 * shift) / (degrees + shift)
      pchisq(x / scale, (degrees + shift) / scale) - share
    }
    if (excess(0) <= 0) 0 else uniroot(excess, c(0, (sqrt(x) + 20)^2), tol = 1e-14)$root
  }
  unit * c(limit(found, (1 + level) / 2), max(limit(max(found, degrees), (1 - level) / 2), found))
}

hosmer_lemeshow <- function(band) {
  both <- function(x) cbind(band_sums(w * x, band), band_sums(w * (1 - x), band))
  expected <- both(score)
  degrees <- sum(expected[, 1] > 0 & expected[, 2] > 0)
  statistic <- sum((both(event) - expected)^2 / expected, na.rm = TRUE)
  if (degrees) pchisq(statistic, degrees, lower.tail = FALSE) else NA
}

grade_table <- function(band, design) {
  with(band_shares(event, band, design), {
    risk <- function(x) band_sums(w * x, band) / band_sums(w, band)
    at_least <- function(k, rest, p) ifelse(k > 0, suppressWarnings(pbeta(p, k, rest + 1)), 1)
    tail <- pmin(at_least(hits, misses, risk(score)), at_least(misses, hits, risk(1 - score)))
    cbind(n, band_sums(design$times * event, band), share, low, high, risk(score), pmin(2 * tail, 1))
  })
}

restricted_spline <- function(x, knots) {
  last <- length(knots)
  if (!last) return(cbind(1, x))
  cube <- function(k) pmax(x - knots[k], 0)^3
  bend <- function(k) (cube(k) - cube(last)) / (knots[last] - knots[k]) / diff(range(knots))
  cbind(1, x - knots[1], sapply(seq_len(last - 2), function(k) bend(k) - bend(last - 1)))
}

# The distance of each risk from the most flexible calibration curve that the rows determine.
curve_gaps <- function() once("gaps", {
  inside <- score > 0 & score < 1 & w > 0
  p <- score[inside]
  y <- event[inside]
  weight <- w[inside]
  rarer <- min(sum(weight * y), sum(weight * (1 - y)))
  choices <- list(c(0.05, 0.35, 0.65, 0.95), c(0.1, 0.5, 0.9), numeric())[rarer >= c(100, 10, 0)]
  overlap <- rarer > 0 && min(p[y == 1]) < max(p[y == 0]) && min(p[y == 0]) < max(p[y == 1])
  gaps <- list(size = Inf, weight = 1)
  for (shares in if (overlap) choices) {
    knots <- reached_at(qlogis(p), weight, shares)
    if (anyDuplicated(knots)) next
    x <- restricted_spline(qlogis(p), knots)
    fit <- tryCatch(maximum_likelihood(x, y, weight, 0 * y), error = function(error) NULL)
    v <- tryCatch(chol2inv(fit$root), error = function(error) matrix(NA))
    if (!isTRUE(all(diag(v) > 0 & diag(v) < 1e6)) || kappa(cov2cor(v), exact = TRUE) >= 1e6) next
    gaps <- list(size = abs(plogis(drop(x %*% fit$coefficients)) - p), weight = weight, fit = fit, knots = knots, logit = qlogis(p))
    break
  }
  gaps
})

# The spread of a figure over curves whose coefficients are normal about the fitted ones. They come
# from a lattice, and each is compared with the diagonal at the percentiles of risk.
by_simulated_curves <- function(estimate, figure) with(curve_gaps(), {
  sizes <- once("curves", {
    covariance <- if (independent()) chol2inv(fit$root) else crossprod(unit_totals(moves_of(fit)))
    normal <- rbind(0, qnorm(outer(1:1000, sqrt(c(2, 3, 5, 7))) %% 1))[, seq_len(ncol(covariance))]
    at <- reached_at(logit, weight, 0:100 / 100)
    abs(plogis(restricted_spline(at, knots) %*% (fit$coefficients + t(normal %*% chol(covariance)))) - plogis(at))
  })
  found <- figure(sizes)
  enclosing(estimate + quantile(found[-1], (1 + c(-1, 1) * level) / 2) - found[1], estimate, 0:1)
})

ranked <- function(sizes, place) matrix(sizes[order(col(sizes), sizes)], nrow(sizes))[place, ]

lowess_gaps <- function() {
  if (sum(w) > 1e6 || min(score) == max(score)) return(NA)
  abs(score - approx(lowess(score, event, iter = 0), xout = score, ties = mean)$y)
}
