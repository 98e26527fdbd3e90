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

rarest_class <- function() {
  parts <- lapply(unique(as.integer(truth)), function(k) w * (as.integer(truth) == k))
  parts[[which.min(sapply(parts, effective_size))]]
}

# Where the definitions work on many tables at once. Each is a column of its cells, row by row.
many_tables <- function(w) {
  truth <- rep(seq_along(classes), each = length(classes))
  predicted <- rep(seq_along(classes), length(classes))
  right <- truth == predicted
  counts <- list(
    tp = rowsum(w * right, truth), fp = rowsum(w * !right, predicted), fn = rowsum(w * !right, truth),
    tn = crossprod(outer(truth, seq_along(classes), "!=") & outer(predicted, seq_along(classes), "!="), w)
  )
  tally <- function(k = seq_along(classes)) c(lapply(counts, function(x) x[k, , drop = FALSE]), n = list(colSums(w)))
  pooled_tally <- function() lapply(counts, colSums)
  sum <- colSums
  mean <- colMeans
  max <- function(x) apply(x, 2, base::max)
  by_class <- rowsum
  sapply <- function(each, f) do.call(rbind, lapply(each, f))
  weighted.mean <- function(x, w) colSums(replace(x * w, w == 0, 0)) / colSums(w)
  environment()
}

# A figure of the table of truth against `calls`, differentiated numerically by each cell.
of_table <- function(figure, calls = predicted) {
  code <- substitute(figure)
  table <- once(paste("table of", deparse1(substitute(calls))), {
    cell <- factor((as.integer(truth) - 1) * length(classes) + as.integer(calls), seq_len(length(classes)^2))
    cells <- by_class(w, cell)
    steps <- diag(cells / 1000)[, cells > 0, drop = FALSE]
    nudged <- many_tables(cells + cbind(0, 2 * steps, steps, -steps, -2 * steps))
    list(cell = cell, cells = cells, nudged = nudged, results = new.env())
  })
  found <- c(eval(code, table$nudged))
  slopes <- with(table, replace(cells, cells > 0, matrix(found[-1], ncol = 4) %*% c(-1, 8, -8, 1) / 0.012 / cells[cells > 0]))
  error <- function() {
    suits(length(classes) <= 10)
    shares <- once(format(table$results), survey::svymean(model.matrix(~ 0 + table$cell), survey_design()))
    survey::SE(survey::svycontrast(shares, setNames(slopes * sum(w), names(shares))))[[1]]
  }
  list(estimate = found[1], z = slopes[table$cell], error = error, code = code, table = table)
}

# Tables are drawn with a prior worth two rows, of which one is right: for two classes, Jeffreys'.
dirichlet <- function(figure, ends, uniform = matrix(runif(2000 * length(classes)^2), ncol = 2000)) {
  tables <- once(paste("draws", format(figure$table$results)), {
    k <- length(classes)
    size <- by_class(w, truth)
    squares <- sapply(seq_len(k), function(class) sum(unit_totals(as.integer(truth) == class)^2))
    worth <- rep(ifelse(size > 0, squares / size, 1), each = k)
    prior <- c(ifelse(diag(k) == 1, 1, 1 / (k - 1))) / k * rep(size > 0, each = k)
    many_tables(matrix(qgamma(uniform, figure$table$cells / worth + prior), k^2) * worth)
  })
  enclosing(boot_limits(figure$estimate, c(eval(figure$code, tables))), figure$estimate, ends)
}

# A sum over the steps of a curve, per positive or per pair. In `part`, pos and neg are the weights
# at a step, and tp and fp those above it.
of_steps <- function(part, score, event, per_pair = FALSE, weights = w) {
  step <- match(score, sort(unique(score), decreasing = TRUE))
  pos <- c(rowsum(weights * event, step))
  neg <- c(rowsum(weights * !event, step))
  above <- function(x) c(1e-100, cumsum(x))[seq_along(x)]
  found <- deriv(substitute(part), c("pos", "neg", "tp", "fp"), function.arg = TRUE)(pos, neg, above(pos), above(neg))
  slopes <- attr(found, "gradient")
  below <- function(x) c(rev(cumsum(rev(x[-1]))), 0)
  size <- sum(pos) * if (per_pair) sum(neg) else 1
  estimate <- sum(found) / size
  of_positive <- (slopes[, "pos"] + below(slopes[, "tp"])) / size - estimate / sum(pos)
  of_negative <- (slopes[, "neg"] + below(slopes[, "fp"])) / size - if (per_pair) estimate / sum(neg) else 0
  list(estimate = estimate, z = ifelse(event == 1, of_positive[step], of_negative[step]))
}

as_binomial <- function(share, n) qbeta((1 + c(-1, 1) * level) / 2, share * n + 0:1, (1 - share) * n + 1:0)
