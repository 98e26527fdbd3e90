hand_till <- function() {
  size <- by_class(w, truth)
  mean(unlist(lapply(which(size > 0), function(k) {
    curve <- steps(probs[, k], truth == classes[k])
    outranked <- with(curve, (tp - pos / 2)[match(probs[, k], cutoff)])
    (by_class(w * outranked, truth) / size / size[k])[size > 0 & seq_along(size) != k]
  })))
}

# It is the mean AUC of the classes once each has been given the same weight.
of_hand_till <- function() {
  size <- by_class(w, truth)
  even <- w / size[truth]
  z <- rowMeans(sapply(which(size > 0), function(k) {
    of_steps(neg * (tp + pos / 2), probs[, k], truth == classes[k], TRUE, even)$z
  }))
  list(estimate = hand_till(), z = (z - by_class(even * z, truth)[truth]) / size[truth])
}

macro_average <- function(of_class, shares = rep(1 / length(classes), length(classes))) {
  each <- lapply(which(shares > 0), of_class)
  estimates <- replace(shares, shares > 0, sapply(each, `[[`, "estimate"))
  list(estimate = sum(shares * estimates), z = c(sapply(each, `[[`, "z") %*% shares[shares > 0]), each = estimates)
}

weighted_average <- function(of_class) {
  figure <- macro_average(of_class, by_class(w, truth) / sum(w))
  modifyList(figure, list(z = figure$z + (figure$each[truth] - figure$estimate) / sum(w)))
}

class_calibration <- function(k, starts) {
  sums <- rowsum(w * cbind(probs[, k], truth == classes[k], 1), findInterval(probs[, k], starts))
  sums[, 1:2, drop = FALSE] / sums[, 3]
}
