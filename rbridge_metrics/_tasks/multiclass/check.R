hand_till <- function() {
  size <- by_class(w, truth)
  mean(unlist(lapply(which(size > 0), function(k) {
    curve <- steps(probs[, k], truth == classes[k])
    outranked <- with(curve, (tp - pos / 2)[match(probs[, k], cutoff)])
    (by_class(w * outranked, truth) / size / size[k])[size > 0 & seq_along(size) != k]
  })))
}

weighted_kappa <- function(power) {
  distance <- abs(outer(class_steps, class_steps, "-"))^power
  by_chance <- outer(by_class(w, truth), by_class(w, predicted)) / sum(w)
  1 - sum(w * distance[cbind(truth, predicted)]) / sum(by_chance * distance)
}
