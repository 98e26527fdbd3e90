# Reduces what a script gives, names or prints to names, numbers and tables.

entries <- function(x) list(names = as.list(names(x)), values = unname(lapply(x, plain)))

opaque <- function(..., is_figure = TRUE) list(opaque = paste0(...), is_figure = is_figure)

interval <- function(ends, level, method = "") {
  names(ends) <- if (length(ends) == 3) c("lower", "estimate", "upper") else c("lower", "upper")
  kind <- c(if (isTRUE(level != 0.95)) paste0(100 * level, "%"), method[method == "bootstrap"])
  stats::setNames(ends, vapply(names(ends), function(end) paste(c(end, kind), collapse = " "), ""))
}

# By class: the part of an object that holds its figures, under the names of their measures.
FIGURES_OF <- list(
  confusionMatrix = function(x) {
    by_class <- if (is.matrix(x$byClass)) list(x$byClass) else as.list(x$byClass)
    c(as.list(x$overall), by_class, list(table = x$table))
  },
  conf_mat = function(x) x$table,
  train = function(x) {
    best <- merge(x$bestTune, x$results)
    as.list(best[setdiff(names(best), names(x$bestTune))])
  },
  tune_results = function(x) tune::collect_metrics(x),
  roc = function(x) list(x$auc, x$ci),
  multiclass.roc = function(x) list(auc = as.numeric(x$auc)),
  mv.multiclass.roc = function(x) list(auc = as.numeric(x$auc)),
  auc = function(x) list(auc = as.numeric(x)),
  ci.auc = function(x) {
    ends <- if (attr(x, "method") == "bootstrap") x[-2] else x # whose middle is random too
    list(auc = interval(as.numeric(ends), attr(x, "conf.level"), attr(x, "method")))
  },
  performance = function(x) {
    is_curve <- length(x@x.values) > 0 || any(lengths(x@y.values) > 1)
    figure <- if (is_curve) structure(list(), class = "curve") else unlist(x@y.values)
    stats::setNames(list(figure), x@y.name)
  },
  summary.lm = function(x) x[c("r.squared", "adj.r.squared")],
  concordance = function(x) x["concordance"],
  Score = function(x) lapply(list(x$AUC$score, x$Brier$score), function(scores) {
    scores <- as.data.frame(scores)
    scores <- scores[scores$model != "Null model", ]
    lapply(split(scores[names(scores) != "model"], scores$model, drop = TRUE), `rownames<-`, NULL)
  }),
  irrlist = function(x) stats::setNames(list(x$value), x$irr.name),
  htest = function(x) {
    ends <- x$conf.int
    if (startsWith(x$method, "DeLong")) {
      return(list(delong_z = abs(x$statistic[[1]]), delong_p_value = x$p.value))
    }
    if (startsWith(x$method, "McNemar")) return(list(mcnemar_p_value = x$p.value))
    if (startsWith(x$method, "Bootstrap")) return(structure(list(), class = "random test"))
    # A test of a difference has an interval too, which is that of no measure.
    if (length(x$estimate) != 1 || is.null(ends)) return(list(p.value = x$p.value))
    as.list(interval(c(ends[1], x$estimate, ends[2]), attr(ends, "conf.level")))
  }
)

plain <- function(x) {
  if (is.null(x) || is.function(x) || is.factor(x) || is.language(x)) return(NULL)
  known <- intersect(class(x), names(FIGURES_OF))
  if (length(known)) return(plain(FIGURES_OF[[known[1]]](x)))
  if (is.data.frame(x)) return(table_of(x))
  if (inherits(x, c("curve", "random test"))) return(opaque("a ", class(x), is_figure = FALSE))
  if (is.table(x) && !is.numeric(x)) return(NULL)
  if (is.table(x) && length(dim(x)) == 1) return(plain(lapply(as.list(x), function(n) c(n = n))))
  if (is.table(x) && length(dim(x)) == 2) {
    sides <- c(names(dimnames(x)), "", "")[1:2]
    return(list(counts = as.double(t(x)), rows = rownames(x), columns = colnames(x), sides = sides))
  }
  if (is.object(x) && !(is.numeric(x) && !is.table(x))) return(opaque("an object of class ", class(x)[1]))
  if (length(dim(x)) == 2) return(table_of(as.data.frame(unclass(x))))
  if (is.list(x) && is.null(names(x))) names(x) <- character(length(x))
  if (identical(unname(x), NA)) return(list(vector = NaN))
  if (!is.list(x) && !is.numeric(x) && !is.character(x)) return(NULL)
  if (length(x) > 1000) return(opaque(format(length(x), big.mark = ","), " values"))
  if (is.null(names(x))) list(vector = as.vector(unclass(x))) else entries(as.list(unclass(x)))
}

table_of <- function(x) {
  columns <- Filter(function(column) is.atomic(column) && is.null(dim(column)), as.list(x))
  if (is.character(attr(x, "row.names"))) columns <- c(list(rownames(x)), columns)
  cells <- lapply(columns, function(x) if (is.numeric(x)) as.double(x) else as.character(x))
  list(names = as.list(names(cells)), columns = unname(cells))
}

SHOWS_NO_FIGURE <- c("ggplot", "trellis", "factor", "logical", "function", "validate", "Score")

# The part of a value that may be figures computed by hand, and is small enough to be.
by_hand <- function(x, depth = 3) {
  if (inherits(x, "conf_mat")) return(x$table)
  if (inherits(x, "auc")) return(as.numeric(x))
  if (inherits(x, c(names(FIGURES_OF), "rset"))) return(NULL)
  if (is.data.frame(x) || length(dim(x)) == 2) return(if (NROW(x) <= 100 && NCOL(x) <= 30) x)
  if (is.object(x) && !is.table(x) || length(x) > 30) return(NULL)
  if (!is.list(x)) return(if (is.numeric(x)) x)
  if (depth) Filter(length, lapply(x, by_hand, depth - 1))
}

# What the script calls a value: its variable, its field, or the function that made it.
name_in <- function(code) {
  if (is.call(code)) code <- if (identical(code[[1]], quote(`$`))) code[[3]] else code[[1]]
  if (is.call(code) && identical(code[[1]], quote(`::`))) code <- code[[3]]
  if (is.symbol(code)) as.character(code) else ""
}

printed <- function(x, code) {
  if (identical(x, state$result)) return(NULL) # the call that gave it has the record
  if (is.character(x) && is.null(dim(x))) return(said(x, "\n"))
  figures <- by_hand(x)
  # Other records have those, or they show no number.
  recorded <- setdiff(names(FIGURES_OF), c("summary.lm", "irrlist", "htest"))
  is_known <- is.null(x) || inherits(x, c(recorded, SHOWS_NO_FIGURE))
  is_known <- is_known || ":=" %in% all.names(code) # data.table prints nothing then
  if (!length(figures) && is_known) return(NULL)
  what <- if (is.vector(x, "numeric")) paste(length(x), "numbers") else paste("an object of class", class(x)[1])
  list(
    name = name_in(code), code = substr(deparse(code, 60, nlines = 1), 1, 60),
    value = if (length(figures)) plain(figures) else opaque(what)
  )
}

said <- function(pieces, sep) {
  as_text <- function(x) {
    x <- utils::head(x, 100)
    if (is.numeric(x)) as.character(signif(as.vector(x), getOption("digits"))) else as.character(x)
  }
  text <- paste(unlist(lapply(utils::head(pieces, 100), as_text)), collapse = sep[1])
  if (grepl("[0-9]", text, useBytes = TRUE)) list(text = substr(text, 1, 5000))
}

# A call's result is of interest again only as one number, to which the name may not do justice.
named <- function(x, name) {
  figures <- if (length(x) == 1 || !identical(x, state$result)) by_hand(x)
  if (length(figures)) list(name = name, value = plain(figures))
}
