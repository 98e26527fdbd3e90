# Definitions in base R for regression. They read the rows as `_parity/definitions.R` describes.

# The value at which half of the weight is reached, or the mean of two if it falls between them.
weighted_median <- function(x) {
  share <- cumsum(w[order(x)]) / sum(w)
  mean(sort(x)[c(which.max(share >= 0.5 - 5e-13), which.max(share > 0.5 + 5e-13))])
}

# The two order statistics that enclose the median with at least the confidence level.
median_interval <- function(x) {
  k <- sum(pbinom(seq_along(x) - 1, length(x), 0.5) <= (1 - level) / 2)
  sort(x)[c(k, length(x) + 1 - k)]
}

# The gamma deviance of each row. Gamma()$dev.resids loses its digits where y is near mu, so a
# series is used there.
gamma_loss <- function(y, mu) {
  gap <- (y - mu) / mu
  2 * ifelse(abs(gap) < 0.01, drop(outer(-gap, 2:8, `^`) %*% (1 / 2:8)), gap - log(y / mu))
}

# The weight below each value, and half of the weight at it.
mid_ranks <- function(x) {
  step <- match(x, sort(unique(x)))
  weight <- drop(rowsum(w, step))
  unname(cumsum(weight) - weight / 2)[step]
}

# For each band: its rows and weight, the mean prediction, and the mean outcome with its t limits.
# Those of an outcome that is never negative are made on the log scale.
means_by_band <- function(band) {
  with(band_means(truth, band), {
    margin <- suppressWarnings(qt((1 + level) / 2, units - 1)) * error_in_bands(truth, band)
    limits <- mean + outer(margin, c(-1, 1))
    if (min(truth) >= 0) {
      limits <- mean * exp(outer(margin / mean, c(-1, 1)))
    }
    cbind(n, weight / sum(w), band_sums(w * predicted, band) / weight, mean, limits)
  })
}

# The standard error of the mean of x in each band. Equal values give none.
error_in_bands <- function(x, band) {
  with(band_means(x, band), {
    error <- suppressWarnings(sqrt(variance * units / (units - 1)))
    ifelse(error > 1e-12 * abs(mean), error, NA)
  })
}

tenth <- function() in_bands(predicted, tenth_edges(predicted, w))

pool <- function() factor(grade, seq_len(grade_count))

# The p-value of the one-sided paired t test, in each band, that the outcome exceeds its prediction.
t_too_low <- function(band) {
  error <- error_in_bands(truth - predicted, band)
  with(band_means(truth - predicted, band), {
    suppressWarnings(pt(mean / replace(error, is.na(error), 0), units - 1, lower.tail = FALSE))
  })
}
