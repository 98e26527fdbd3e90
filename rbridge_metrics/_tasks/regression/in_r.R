weighted_median <- function(x) {
  share <- cumsum(w[order(x)]) / sum(w)
  mean(sort(x)[c(which.max(share >= 0.5 - 5e-13), which.max(share > 0.5 + 5e-13))])
}

median_interval <- function(x) {
  k <- sum(pbinom(seq_along(x) - 1, length(x), 0.5) <= (1 - level) / 2)
  sort(x)[c(k, length(x) + 1 - k)]
}
