# Definitions in base R for three or more classes, on top of those in `classes/check.R`.

# The mean AUC of each class against each other class (Hand and Till 2001).
hand_till <- function() {
  size <- by_class(w, truth)
  against_others <- function(k) {
    curve <- steps(probs[, k], truth == classes[k])
    # Here `tp` includes the positives that tie with a row, which count half.
    outranked_by <- with(curve, (tp - pos / 2)[match(probs[, k], cutoff)])
    areas <- by_class(w * outranked_by, truth) / size / size[k]
    areas[size > 0 & seq_along(size) != k]
  }
  mean(unlist(lapply(which(size > 0), against_others)))
}

# The same with its influence: that of the classes' mean AUC, once they all weigh the same. In
# `of_steps`, `tp` leaves out the ties. A class's total weight is fixed, so its mean is taken off.
of_hand_till <- function() {
  size <- by_class(w, truth)
  even <- w / size[truth]
  z <- rowMeans(sapply(which(size > 0), function(k) {
    of_steps(neg * (tp + pos / 2), probs[, k], truth == classes[k], TRUE, even)$z
  }))
  list(estimate = hand_till(), z = (z - by_class(even * z, truth)[truth]) / size[truth])
}

# The mean of a figure over the classes, with its influence. `of_class` gives the k-th class's.
macro_average <- function(of_class, shares = rep(1 / length(classes), length(classes))) {
  figures <- lapply(which(shares > 0), of_class)
  estimates <- replace(shares, shares > 0, sapply(figures, `[[`, "estimate"))
  z <- c(sapply(figures, `[[`, "z") %*% shares[shares > 0])
  list(estimate = sum(shares * estimates), z = z, by_class = estimates)
}

# The mean by the classes' shares. A row also moves the share of its own class.
weighted_average <- function(of_class) {
  figure <- macro_average(of_class, by_class(w, truth) / sum(w))
  through_shares <- (figure$by_class[truth] - figure$estimate) / sum(w)
  modifyList(figure, list(z = figure$z + through_shares))
}

# The mean probability of the k-th class, and its observed share, in each band.
class_calibration <- function(k, starts) {
  band <- factor(findInterval(probs[, k], starts), seq_along(starts))
  cbind(by_class(w * probs[, k], band), by_class(w * (truth == classes[k]), band)) /
    by_class(w, band)
}
# The mean of the highest probability, and the share of its classes that are right, in each band.
confidence <- function(listed) {
  highest <- apply(probs, 1, max)
  is_right <- classes[max.col(probs, "first")] == truth
  band <- factor(findInterval(highest, 1:9 / 10, left.open = TRUE), listed)
  cbind(by_class(w * highest, band), by_class(w * is_right, band)) / by_class(w, band)
}
