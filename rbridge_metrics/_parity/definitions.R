# Definitions in base R, for what caret and ROCR lack or define otherwise. They read truth,
# predicted, score, event, probs, classes and the row weights w from where they are defined.
# One definition to a paragraph: a report's R script takes only those that it needs.

spread <- function(x, y) {
  weighted.mean((x - x[1] - weighted.mean(x - x[1], w)) * (y - y[1] - weighted.mean(y - y[1], w)), w)
}

weighted_median <- function(x) {
  share <- cumsum(w[order(x)]) / sum(w)
  mean(sort(x)[c(which.max(share >= 0.5 - 5e-13), which.max(share > 0.5 + 5e-13))])
}

median_interval <- function(x) {
  k <- sum(pbinom(seq_along(x) - 1, length(x), 0.5) <= (1 - level) / 2)
  sort(x)[c(k, length(x) + 1 - k)]
}

by_class <- function(x, class) as.vector(tapply(x, class, sum, default = 0))

one_against_rest <- function(truth, predicted, w) {
  right <- truth == predicted
  tp <- by_class(w * right, truth)
  fp <- by_class(w * !right, predicted)
  fn <- by_class(w * !right, truth)
  tn <- sum(w) - tp - fp - fn
  list(tp = tp, fp = fp, fn = fn, tn = tn * (tn > 1e-13 * sum(w)))
}

tally <- function(k = seq_along(classes)) {
  c(lapply(one_against_rest(truth, predicted, w), `[`, k), n = sum(w))
}

pooled_tally <- function() lapply(one_against_rest(truth, predicted, w), sum)

indicator_correlation <- function() {
  observed <- by_class(w, truth)
  called <- by_class(w, predicted)
  if (sum(observed > 0) < 2 || sum(called > 0) < 2) return(NA)
  covariance <- sum(w * (truth == predicted)) * sum(w) - sum(observed * called)
  covariance / sqrt(sum(w)^2 - sum(observed^2)) / sqrt(sum(w)^2 - sum(called^2))
}

# The two-sided binom.test needs memory in proportion to n; the one-sided ones do not.
binom_by_tails <- function(x, n, conf.level) {
  side <- function(to) binom.test(x, n, alternative = to, conf.level = (1 + conf.level) / 2)$conf.int
  list(conf.int = c(side("greater")[1], side("less")[2]))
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

steps <- function(score, event) {
  cutoff <- sort(unique(score), decreasing = TRUE)
  sums <- unname(rowsum(cbind(w * event, w * !event), match(score, cutoff)))
  list(cutoff = cutoff, pos = sums[, 1], neg = sums[, 2], tp = cumsum(sums[, 1]), fp = cumsum(sums[, 2]))
}

per_positive <- function(area, pos, neg) if (sum(neg) > 0) area / sum(pos) else NA

davis_goadrich <- function(curve) {
  with(curve, {
    slope <- pos / (pos + neg)
    before <- c(0, head(tp + fp, -1))
    bend <- ifelse(before > 0, (tp - slope * (tp + fp)) * log1p((pos + neg) / before), 0)
    per_positive(sum(slope * (pos + bend)), pos, neg)
  })
}

hand_till <- function() {
  size <- by_class(w, truth)
  mean(unlist(lapply(which(size > 0), function(k) {
    curve <- steps(probs[, k], truth == classes[k])
    outranked <- with(curve, (tp - pos / 2)[match(probs[, k], cutoff)])
    (by_class(w * outranked, truth) / size / size[k])[size > 0 & seq_along(size) != k]
  })))
}

logistic <- function(formula) {
  rows <- data.frame(event, score, w)[score > 0 & score < 1, ]
  yes <- rows$score[rows$event == 1]
  no <- rows$score[rows$event == 0]
  has_slope <- length(attr(terms(formula), "term.labels")) > 0
  if (!length(yes) || !length(no) || has_slope && (min(yes) >= max(no) || min(no) >= max(yes))) {
    return(list(coefficients = c(NA, NA)))
  }
  # With large weights, glm's own starting values lie so near 0 and 1 that it diverges.
  fit <- suppressWarnings(glm(formula, binomial, rows, w, mustart = (event + 0.5) / 2, maxit = 100))
  # glm stops at about eight digits, and on extreme scores it runs away. Damped Newton steps give
  # the rest of the digits, and the variances that go with them.
  if (!isTRUE(max(abs(coef(fit))) < 1e6)) fit$coefficients[] <- 0
  x <- model.matrix(fit)
  for (step in 1:200) {
    eta <- drop(x %*% coef(fit)) + if (has_slope) 0 else fit$offset
    fit$qr <- qr(x * sqrt(rows$w * dlogis(eta)), tol = 0)
    residual <- ifelse(rows$event == 1, plogis(-eta), -plogis(eta))
    move <- drop(chol2inv(qr.R(fit$qr)) %*% crossprod(x, rows$w * residual))
    size <- sqrt(weighted.mean((x %*% move)^2, rows$w))
    fit$coefficients <- coef(fit) + move / max(1, size / 2)
    if (size < 1e-12) break
  }
  fit
}

net_benefit <- function(t) weighted.mean((score >= t) * (event - (1 - event) * t / (1 - t)), w)

step_area <- function(curve) sum(diff(curve@x.values[[1]]) * curve@y.values[[1]][-1])

at_cutoffs <- function(prediction, cutoffs) {
  at <- match(cutoffs, prediction@cutoffs[[1]])
  measures <- c("sens", "spec", "prec", "npv", "f", "rpp", "lift")
  sapply(measures, function(name) performance(prediction, name)@y.values[[1]][at])
}

operating <- function(curve) {
  with(curve, {
    fn <- tail(tp, 1) - tp
    tn <- tail(fp, 1) - fp
    data.frame(
      cutoff, tp, fp, fn, tn,
      sensitivity = tp / (tp + fn), specificity = tn / (tn + fp), precision = tp / (tp + fp),
      npv = tn / (tn + fn), f1 = 2 * tp / (2 * tp + fp + fn), called = (tp + fp) / sum(w),
      lift = tp / (tp + fp) * sum(w) / (tp + fn)
    )
  })
}

figures_at <- function(curve, cutoffs) unlist(operating(curve)[match(cutoffs, curve$cutoff), -(1:5)])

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
  error <- sqrt(colSums(backsolve(qr.R(fit$qr), t(x), transpose = TRUE)^2))
  plogis(drop(x %*% coef(fit)) + outer(error, c(0, -1, 1) * qnorm((1 + level) / 2)))
}

paired_wald <- function(ours, theirs) {
  n <- length(ours) + 2
  p <- (c(sum(ours & !theirs), sum(theirs & !ours)) + 1) / n
  limits <- -diff(p) + c(-1, 1) * qnorm((1 + level) / 2) * sqrt((sum(p) - diff(p)^2) / n)
  pmin(pmax(limits, -1), 1)
}
