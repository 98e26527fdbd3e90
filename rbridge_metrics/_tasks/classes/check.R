bind_classes <- function(rows) {
  rows$probs <- rows$probabilities
  if (!is.null(rows$probs)) colnames(rows$probs) <- rows$classes
  if (identical(rows$classes_from, "highest")) rows$predicted <- max.col(rows$probs, "first")
  for (name in intersect(c("truth", "predicted"), names(rows))) {
    rows[[name]] <- structure(as.integer(rows[[name]]), levels = rows$classes, class = "factor")
  }
  rows
}

bind <- function(rows) bind_classes(rows)

by_class <- function(x, class) vapply(split(x, class), sum, 0, USE.NAMES = FALSE)

one_against_rest <- function(truth, predicted, w) {
  right <- truth == predicted
  tp <- by_class(w * right, truth)
  fp <- by_class(w * !right, predicted)
  fn <- by_class(w * !right, truth)
  # Subtracting the other three cells from the total would lose a small class beside a huge one.
  elsewhere <- sum(fn) - fp - fn
  elsewhere[elsewhere < min(1e-13 * sum(fn), 0.5)] <- 0
  list(tp = tp, fp = fp, fn = fn, tn = vapply(seq_along(tp), function(k) sum(tp[-k]), 0) + elsewhere)
}

tally <- function(k = seq_along(classes)) {
  c(lapply(once("tally", one_against_rest(truth, predicted, w)), `[`, k), n = sum(w))
}

pooled_tally <- function() lapply(tally()[1:4], sum)

# The two-sided binom.test needs memory in proportion to n; the one-sided ones do not.
binom_by_tails <- function(x, n, conf.level) {
  side <- function(to) binom.test(x, n, alternative = to, conf.level = (1 + conf.level) / 2)$conf.int
  list(conf.int = c(side("greater")[1], side("less")[2]))
}

steps <- function(score, event) {
  cutoff <- sort.int(unique(score), decreasing = TRUE, method = "quick")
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

paired_wald <- function(ours, theirs) {
  n <- length(ours) + 2
  p <- (c(sum(ours & !theirs), sum(theirs & !ours)) + 1) / n
  limits <- -diff(p) + c(-1, 1) * qnorm((1 + level) / 2) * sqrt((sum(p) - diff(p)^2) / n)
  pmin(pmax(limits, -1), 1)
}

mcnemar <- function(ours, theirs) {
  if (all(ours == theirs)) return(1)
  mcnemar.test(factor(ours, c(TRUE, FALSE)), factor(theirs, c(TRUE, FALSE)))$p.value
}
