# Definitions in base R for classes. They read the rows as `_parity/definitions.R` describes.

# Makes factors of `truth` and `predicted`, and names the columns of the probabilities, `probs`.
bind_classes <- function(rows) {
  rows$probs <- rows$probabilities
  if (!is.null(rows$probs)) {
    colnames(rows$probs) <- rows$classes
  }
  if (identical(rows$classes_from, "highest")) {
    rows$predicted <- max.col(rows$probs, "first")
  }
  for (name in intersect(c("truth", "predicted"), names(rows))) {
    rows[[name]] <- structure(as.integer(rows[[name]]), levels = rows$classes, class = "factor")
  }
  rows
}

bind <- function(rows) bind_classes(rows)

# The sum of x in each class.
by_class <- function(x, class) vapply(split(x, class), sum, 0, USE.NAMES = FALSE)

# The weighted counts of each class against all the others.
one_against_rest <- function(truth, predicted, w) {
  right <- truth == predicted
  tp <- by_class(w * right, truth)
  fp <- by_class(w * !right, predicted)
  fn <- by_class(w * !right, truth)
  # Subtracting the other three cells from the total would lose a small class beside a huge one.
  elsewhere <- sum(fn) - fp - fn
  elsewhere[elsewhere < min(1e-13 * sum(fn), 0.5)] <- 0
  list(
    tp = tp,
    fp = fp,
    fn = fn,
    tn = vapply(seq_along(tp), function(k) sum(tp[-k]), 0) + elsewhere
  )
}

# The counts of the k-th class, or of all classes.
tally <- function(k = seq_along(classes)) {
  c(lapply(once("tally", one_against_rest(truth, predicted, w)), `[`, k), n = sum(w))
}

# The counts summed over the classes, from which a micro average is made.
pooled_tally <- function() lapply(tally()[1:4], sum)

binomial_error <- function(hits, trials) sqrt(hits * (trials - hits) / trials^3)

# The two-sided binom.test needs memory in proportion to n; the one-sided ones do not.
binom_by_tails <- function(x, n, conf.level) {
  side <- function(to) {
    binom.test(x, n, alternative = to, conf.level = (1 + conf.level) / 2)$conf.int
  }
  list(conf.int = c(side("greater")[1], side("less")[2]))
}

# At each distinct score, from the highest: the weight of positives and of negatives there (pos and
# neg), and at or above it (tp and fp).
steps <- function(score, event) {
  cutoff <- sort.int(unique(score), decreasing = TRUE, method = "quick")
  sums <- unname(rowsum(cbind(w * event, w * !event), match(score, cutoff)))
  list(
    cutoff = cutoff,
    pos = sums[, 1],
    neg = sums[, 2],
    tp = cumsum(sums[, 1]),
    fp = cumsum(sums[, 2])
  )
}

# An area per positive. Without negatives it says nothing, and is NA.
per_positive <- function(area, pos, neg) if (sum(neg) > 0) area / sum(pos) else NA

# The exact area under the precision-recall curve, when true and false positives grow in
# proportion within a step (Davis and Goadrich 2006).
davis_goadrich <- function(curve) {
  with(curve, {
    slope <- pos / (pos + neg)
    before <- c(0, head(tp + fp, -1))
    bend <- ifelse(before > 0, (tp - slope * (tp + fp)) * log1p((pos + neg) / before), 0)
    per_positive(sum(slope * (pos + bend)), pos, neg)
  })
}

# The average precision of ROCR's precision-recall curve.
step_area <- function(curve) sum(diff(curve@x.values[[1]]) * curve@y.values[[1]][-1])

# ROCR's own figures at some of its cutoffs.
at_cutoffs <- function(prediction, cutoffs) {
  at <- match(cutoffs, prediction@cutoffs[[1]])
  measures <- c("sens", "spec", "prec", "npv", "f", "rpp", "lift")
  sapply(measures, function(name) performance(prediction, name)@y.values[[1]][at])
}

# The table and its rates at each cutoff.
operating <- function(curve) {
  with(curve, {
    fn <- tail(tp, 1) - tp
    tn <- tail(fp, 1) - fp
    data.frame(
      cutoff,
      tp,
      fp,
      fn,
      tn,
      sensitivity = tp / (tp + fn),
      specificity = tn / (tn + fp),
      precision = tp / (tp + fp),
      npv = tn / (tn + fn),
      f1 = 2 * tp / (2 * tp + fp + fn),
      called = (tp + fp) / sum(w),
      lift = tp / (tp + fp) * sum(w) / (tp + fn)
    )
  })
}

figures_at <- function(curve, cutoffs) {
  unlist(operating(curve)[match(cutoffs, curve$cutoff), -(1:5)])
}

# Bonett and Price's (2012) limits of a difference between paired shares. `ours` and `theirs` say
# which rows each model gets right.
paired_wald <- function(ours, theirs) {
  n <- length(ours) + 2
  gained <- (sum(ours & !theirs) + 1) / n
  lost <- (sum(theirs & !ours) + 1) / n
  error <- sqrt((gained + lost - (gained - lost)^2) / n)
  limits <- gained - lost + c(-1, 1) * qnorm((1 + level) / 2) * error
  pmin(pmax(limits, -1), 1)
}

mcnemar <- function(ours, theirs) {
  if (all(ours == theirs)) {
    return(1)
  }
  mcnemar.test(factor(ours, c(TRUE, FALSE)), factor(theirs, c(TRUE, FALSE)))$p.value
}

# The weights of the class with the smallest effective size, and 0 for the other rows.
rarest_class <- function() {
  parts <- lapply(unique(as.integer(truth)), function(k) w * (as.integer(truth) == k))
  parts[[which.min(sapply(parts, effective_size))]]
}

# Kish's size of all classes but the commonest, which is at most that of all rows.
size_outside_commonest <- function() {
  n <- sapply(unique(as.integer(truth)), function(k) {
    is_in_class <- as.integer(truth) == k
    sum(w[is_in_class])^2 / sum(unit_totals(is_in_class)^2)
  })
  max(min(sum(n) - max(n), if (length(n) > 2) effective_size(w)), 2)
}

# An environment in which the definitions work on many tables at once. Each table is a column of
# `w`, with its cells row by row, and so sum() and its like are redefined to go down the columns.
many_tables <- function(w) {
  codes <- seq_along(classes)
  truth <- rep(codes, each = length(classes))
  predicted <- rep(codes, length(classes))
  right <- truth == predicted
  is_elsewhere <- outer(truth, codes, "!=") & outer(predicted, codes, "!=")
  counts <- list(
    tp = rowsum(w * right, truth),
    fp = rowsum(w * !right, predicted),
    fn = rowsum(w * !right, truth),
    tn = crossprod(is_elsewhere, w)
  )
  tally <- function(k = codes) {
    c(lapply(counts, function(x) x[k, , drop = FALSE]), n = list(colSums(w)))
  }
  pooled_tally <- function() lapply(counts, colSums)
  sum <- colSums
  mean <- colMeans
  max <- function(x) apply(x, 2, base::max)
  by_class <- rowsum
  sapply <- function(items, f) do.call(rbind, lapply(items, f))
  weighted.mean <- function(x, w) colSums(replace(x * w, w == 0, 0)) / colSums(w)
  environment()
}

# A figure of the table of truth against `calls`, with its influence for the delta method. That is
# its slope in each cell, by the five-point formula with a step of a thousandth of the cell.
of_table <- function(figure, calls = predicted) {
  code <- substitute(figure)
  table <- once(paste("table of", deparse1(substitute(calls))), {
    k <- length(classes)
    cell <- factor((as.integer(truth) - 1) * k + as.integer(calls), seq_len(k^2))
    cells <- by_class(w, cell)
    step <- diag(cells / 1000)[, cells > 0, drop = FALSE]
    nudged <- many_tables(cells + cbind(0, 2 * step, step, -step, -2 * step))
    list(cell = cell, cells = cells, nudged = nudged, results = new.env())
  })
  values <- c(eval(code, table$nudged))
  is_filled <- table$cells > 0
  differences <- matrix(values[-1], ncol = 4) %*% c(-1, 8, -8, 1)
  slopes <- replace(table$cells, is_filled, differences / 0.012 / table$cells[is_filled])
  error <- function() {
    suits(length(classes) <= 10)
    shares <- once(
      format(table$results),
      survey::svymean(model.matrix(~ 0 + table$cell), survey_design())
    )
    survey::SE(survey::svycontrast(shares, setNames(slopes * sum(w), names(shares))))[[1]]
  }
  list(estimate = values[1], z = slopes[table$cell], error = error, code = code, table = table)
}

# The quantiles of a figure over tables drawn from the Dirichlet posterior. Half of the prior's
# rows are right. With a row for each class, it is Jeffreys' for one class against the rest.
dirichlet <- function(
  figure,
  ends,
  uniform = matrix(runif(2000 * length(classes)^2), ncol = 2000),
  prior_rows = 2
) {
  tables <- once(paste("draws", prior_rows, format(figure$table$results)), {
    k <- length(classes)
    size <- by_class(w, truth)
    squares <- sapply(seq_len(k), function(class) sum(unit_totals(as.integer(truth) == class)^2))
    # The weight that counts as one independent row in each true class.
    worth <- rep(ifelse(size > 0, squares / size, 1), each = k)
    shares <- c(ifelse(diag(k) == 1, 1, 1 / (k - 1))) / (2 * k)
    prior <- prior_rows * shares * rep(size > 0, each = k)
    many_tables(matrix(qgamma(uniform, figure$table$cells / worth + prior), k^2) * worth)
  })
  enclosing(boot_limits(figure$estimate, c(eval(figure$code, tables))), figure$estimate, ends)
}

# A sum over the steps of a curve, per positive or per pair, with its influence for the delta
# method. In `part`, pos and neg are the weights at a step, and tp and fp those above it.
of_steps <- function(part, score, event, per_pair = FALSE, weights = w) {
  step <- match(score, sort(unique(score), decreasing = TRUE))
  pos <- c(rowsum(weights * event, step))
  neg <- c(rowsum(weights * !event, step))
  above <- function(x) c(1e-100, cumsum(x))[seq_along(x)] # never 0, which may have no logarithm
  below <- function(x) c(rev(cumsum(rev(x[-1]))), 0)
  with_slopes <- deriv(substitute(part), c("pos", "neg", "tp", "fp"), function.arg = TRUE)
  parts <- with_slopes(pos, neg, above(pos), above(neg))
  slopes <- attr(parts, "gradient")
  size <- if (per_pair) sum(pos) * sum(neg) else sum(pos)
  estimate <- sum(parts) / size
  # A row moves its own step, every step below it, and the divisor.
  of_positive <- (slopes[, "pos"] + below(slopes[, "tp"])) / size - estimate / sum(pos)
  of_negative <- (slopes[, "neg"] + below(slopes[, "fp"])) / size
  if (per_pair) {
    of_negative <- of_negative - estimate / sum(neg)
  }
  list(estimate = estimate, z = ifelse(event == 1, of_positive[step], of_negative[step]))
}

# Clopper and Pearson's (1934) limits of a share of n trials, neither of which need be whole.
as_binomial <- function(share, n) {
  qbeta((1 + c(-1, 1) * level) / 2, share * n + 0:1, (1 - share) * n + 1:0)
}
