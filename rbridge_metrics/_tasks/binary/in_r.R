bind <- function(rows) {
  positive <- rows$positive
  if (!is.null(rows$probabilities)) rows$score <- rows$probabilities[, positive]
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

maximum_likelihood <- function(x, y, w, offset) {
  # With large weights, glm's own starting values lie so near 0 and 1 that it diverges.
  start <- suppressWarnings(glm.fit(x, y, w, mustart = (y + 0.5) / 2, offset = offset, family = binomial()))
  # glm stops at about eight digits, and on extreme scores it runs away. Damped Newton steps give
  # the rest of the digits, and the variances that go with them.
  beta <- if (isTRUE(max(abs(coef(start))) < 1e6)) coef(start) else rep(0, ncol(x))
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

wald <- function(fit, place) {
  fit$coefficients[place] + c(-1, 1) * qnorm((1 + level) / 2) * sqrt(chol2inv(fit$root)[place, place])
}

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
