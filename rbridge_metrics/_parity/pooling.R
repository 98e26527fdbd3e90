# Figures of several parts of the data: imputed copies, and centres. One definition to a paragraph.

# Evaluates `figure` in each imputed copy of the rows in hand, and gives a column for each. Any
# `baseline` becomes that copy's rows of the other model. If some copy has no rows, all is NA.
over_copies <- function(figure, baseline = NULL) {
  code <- substitute(figure)
  caller <- parent.frame()
  all_copies <- list(rows = in_hand, memory = memory)
  of_copy <- function(rows, k) {
    once(paste("copy", k, "of model", rows$asked$model), {
      cell <- c(rows$asked$cell, imputation = k)
      own <- rows_of(rows$asked$model, cell, rows$asked$expand, rows$asked$more)
      list(rows = own, memory = list2env(list(all_copies = all_copies)))
    })
  }
  values <- sapply(sort(unique(imputation)), function(k) {
    own <- of_copy(all_copies$rows, k)
    others <- if (!is.null(baseline)) list(baseline = of_copy(baseline, k)$rows)
    as.numeric(with_rows(own$rows, eval(code, others, caller), own$memory))
  })
  values <- matrix(values, ncol = length(unique(imputation)))
  if (ncol(values) < max(columns$shared$imputation)) NA * values else values
}

# A value for each row, such as its tenth, that is settled on all imputed copies together.
of_all_copies <- function(values) {
  all_copies <- memory$all_copies
  if (is.null(all_copies)) {
    return(values)
  }
  is_own <- all_copies$rows$imputation == imputation[1]
  with_rows(all_copies$rows, values, all_copies$memory)[is_own]
}

# A figure of this model, minus the same figure of the baseline.
minus_baseline <- function(figure, baseline) {
  code <- substitute(figure)
  kept <- once(paste("model", baseline$asked$model), new.env())
  figure - with_rows(baseline, eval(code, environment(use_rows)), kept)
}

# The mean of the copies' estimates, taken on a scale.
mean_on <- function(estimates, scale) with(on_scale(scale), back(mean(onto(estimates))))

# The scale or, if some estimate is at an end of the range, the figure's own.
scale_that_suits <- function(estimates, scale) {
  if (all(is.finite(suppressWarnings(on_scale(scale)$onto(estimates))))) scale else "identity"
}

mean_of_copies <- function(estimates, scale) mean_on(estimates, scale_that_suits(estimates, scale))

rubin_of_copies <- function(estimates, errors, scale, ends) {
  rubin(estimates, errors, scale_that_suits(estimates, scale), ends)
}

# Rubin's (1987) rules on a scale, from the estimate and the standard error of each copy.
rubin <- function(estimates, errors, scale, ends = c(-Inf, Inf)) {
  scale <- on_scale(scale)
  values <- c(scale$onto(estimates))
  variances <- c(errors * scale$slope(estimates))^2
  pooled <- either(
    {
      # Older versions of mice put a floor under the share that the imputation adds.
      suits(by_packages, var(values) > 1e-3 * mean(variances))
      mice::pool.scalar(values, variances)
    },
    {
      added <- (1 + 1 / length(values)) * var(values)
      total <- mean(variances) + added
      share <- if (isTRUE(total == 0)) 0 else added / total
      df <- (length(values) - 1) / share^2
      list(qbar = mean(values), t = total, df = df, fmi = share + 2 * (1 - share) / (df + 3))
    }
  )
  estimate <- scale$back(pooled$qbar)
  limits <- scale$back(pooled$qbar + qt((1 + c(-1, 1) * level) / 2, pooled$df) * sqrt(pooled$t))
  list(
    conf.int = pmin(pmax(limits, ends[1]), ends[2]),
    p.value = 2 * pt(-abs(pooled$qbar) / sqrt(pooled$t), pooled$df),
    uncertainty = c(sqrt(pooled$t) / scale$slope(estimate), pooled$fmi)
  )
}

# A table of all copies, from a column with the cells of each. The `observed` values and their
# limits follow Rubin's rules, with each arm taken as z standard errors. P-values get their median,
# and other numbers their mean, rounded if they are `whole`.
combined_table <- function(cells, headings, whole, scale, ends) {
  copies <- array(cells, c(nrow(cells) / length(headings), length(headings), ncol(cells)))
  dimnames(copies) <- list(NULL, headings, NULL)
  by_row <- function(heading, summary, ...) {
    apply(copies[, heading, , drop = FALSE], 1, summary, ...)
  }
  limit <- function(row, side) {
    observed <- copies[row, "observed", ]
    limits <- copies[row, c("low", "high")[side], ]
    arms <- with(on_scale(scale), abs(onto(limits) - onto(observed)) / slope(observed))
    if (any(is.infinite(on_scale(scale)$onto(limits)))) {
      return(ends[side])
    }
    rubin(observed, arms / qnorm((1 + level) / 2), scale, ends)$conf.int[side]
  }
  sapply(headings, function(heading) {
    if (heading %in% c("low", "high")) {
      sapply(seq_len(nrow(copies)), limit, side = 1 + (heading == "high"))
    } else if (heading == "observed") {
      by_row(heading, mean_on, scale)
    } else if (startsWith(heading, "p_")) {
      by_row(heading, median)
    } else if (heading %in% whole) {
      round(by_row(heading, sum) / ncol(cells))
    } else {
      by_row(heading, mean)
    }
  })
}

# The variance between centres that has the greatest restricted likelihood (Viechtbauer 2005). It is
# sought at 0, and wherever the likelihood's slope changes from rising to falling.
reml <- function(y, v) {
  at <- function(tau2) {
    w <- 1 / (v + tau2)
    gaps <- y - weighted.mean(y, w)
    list(
      likelihood = sum(log(w)) - log(sum(w)) - sum(w * gaps^2),
      slope = sum((w * gaps)^2) - sum(w) + sum(w^2) / sum(w)
    )
  }
  slope <- function(tau2) at(tau2)$slope
  grid <- c(0, exp(seq(log(min(v) / 1e4), log(4 * (diff(range(y))^2 + max(v))), length.out = 300)))
  peaks <- sapply(which(diff(sapply(grid, slope) > 0) < 0), function(k) {
    uniroot(slope, grid[k + 0:1], tol = 1e-15 * grid[k + 1])$root
  })
  peaks <- c(0, unlist(peaks))
  peaks[which.max(sapply(peaks, function(tau2) at(tau2)$likelihood))]
}

# The random-effects mean of some centres on a scale, with Hartung and Knapp's (2001) interval, the
# prediction interval, the variance between centres, and I squared.
random_effects <- function(estimates, errors, scale, ends, by_metafor) {
  scale <- on_scale(scale)
  y <- scale$onto(estimates)
  v <- (errors * scale$slope(estimates))^2
  tau2 <- reml(y, v)
  fit <- either(
    {
      suits(by_metafor, max(v) / min(v) < 1e7, min(v) > 1e-8, var(y) > 0)
      # From its own start, metafor may stop at a lower peak, and it stops after five digits.
      control <- list(tau2.init = tau2, threshold = 1e-10 * (tau2 + min(v)), maxiter = 1000)
      by_reml <- suppressWarnings(metafor::rma(
        y,
        v,
        method = "REML",
        test = "knha",
        level = 100 * level,
        control = control
      ))
      limits <- unlist(unclass(predict(by_reml))[c("pred", "ci.lb", "ci.ub", "pi.lb", "pi.ub")])
      list(limits = limits, tau2 = by_reml$tau2, i2 = by_reml$I2)
    },
    {
      w <- 1 / (v + tau2)
      mean <- weighted.mean(y, w)
      variance <- weighted.mean((y - mean)^2, w) / (length(y) - 1)
      t <- qt((1 + c(-1, 1) * level) / 2, length(y) - 1)
      typical <- (length(y) - 1) * sum(1 / v) / (sum(1 / v)^2 - sum(1 / v^2))
      limits <- mean + c(0, t * sqrt(variance), t * sqrt(variance + tau2))
      list(limits = limits, tau2 = tau2, i2 = 100 * tau2 / (tau2 + typical))
    }
  )
  c(pmin(pmax(scale$back(fit$limits), ends[1]), ends[2]), fit$tau2, fit$i2)
}
