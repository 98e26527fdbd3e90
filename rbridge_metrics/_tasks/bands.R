# Definitions in base R for bands of the prediction: grades and tenths.

# The first values at which these shares of the weight are reached: quantile(type = 1), weighted.
reached_at <- function(x, w, shares) {
  sums <- cumsum(w[order(x)])
  sort(x)[findInterval(shares * sum(w) * (1 - 1e-12), sums, left.open = TRUE) + 1]
}

# The upper edges of the tenths but the last. Tied values stay together, so there may be fewer.
tenth_edges <- function(x, w) setdiff(reached_at(x, w, 1:9 / 10), max(x))

in_bands <- function(x, edges) factor(findInterval(x, edges, left.open = TRUE), 0:length(edges))

band_sums <- function(x, band) vapply(split(x, band), sum, 0, USE.NAMES = FALSE)

# The weighted mean of x in each band, with its sandwich variance and Kish's effective size.
band_means <- function(x, band) {
  n <- band_sums(times, band)
  weight <- band_sums(w, band)
  mean <- band_sums(w * x, band) / weight
  of_subjects <- function(x) tapply(x, list(unit, band), sum, default = 0)
  squares <- function(x) {
    if (by_subject()) colSums(of_subjects(x)^2) else band_sums(x^2 / times, band)
  }
  list(
    n = n,
    weight = weight,
    mean = mean,
    kish = weight^2 / squares(w),
    variance = squares(w * (x - mean[band])) / weight^2,
    units = if (by_subject()) colSums(of_subjects(times) > 0) else n
  )
}

# One-sided p-values, beside the same after Holm's adjustment for the bands that have one.
with_adjusted <- function(p) cbind(p, p.adjust(p, "holm"))

count_too_low <- function(p) {
  if (all(is.na(p))) NA else sum(p.adjust(p, "holm") < 1 - level, na.rm = TRUE)
}

# The share of hits in each band, with Clopper and Pearson's limits. Unless the rows are
# independent, the trials are Korn and Graubard's (1998) effective size.
band_shares <- function(hit, band) {
  with(band_means(hit, band), {
    effective <- mean * (1 - mean) / variance
    effective <- pmin(ifelse(is.na(effective), kish, effective), n)
    t <- function(size) suppressWarnings(qt((1 + level) / 2, size - 1))
    for_few_subjects <- ifelse(units < n, t(n) / t(units), 1)^2
    trials <- if (independent()) n else effective * for_few_subjects
    hits <- mean * trials
    list(
      n = n,
      share = mean,
      hits = hits,
      misses = trials - hits,
      low = qbeta((1 - level) / 2, hits, trials - hits + 1),
      high = qbeta((1 + level) / 2, hits + 1, trials - hits)
    )
  })
}
