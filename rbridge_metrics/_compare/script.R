# Runs a user's script, and reduces its value to names, numbers and tables.
# It is evaluated apart from the global environment, where the script may redefine anything.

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
    if (startsWith(x$method, "DeLong")) return(list(delong_z = abs(x$statistic[[1]]), delong_p_value = x$p.value))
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
  if (is.table(x) && length(dim(x)) == 1) return(plain(lapply(as.list(x), function(n) c(n = n))))
  if (is.table(x) && length(dim(x)) == 2) {
    sides <- c(names(dimnames(x)), "", "")[1:2]
    return(list(counts = as.double(t(x)), rows = rownames(x), columns = colnames(x), sides = sides))
  }
  if (is.object(x) && !(is.numeric(x) && !is.table(x))) return(opaque("an object of class ", class(x)[1]))
  if (length(dim(x)) == 2) return(table_of(as.data.frame(unclass(x))))
  if (is.list(x) && is.null(names(x))) names(x) <- character(length(x))
  if (!is.list(x) && !is.numeric(x) && !is.character(x)) return(if (identical(unname(x), NA)) list(vector = NaN))
  if (length(x) > 1000) return(opaque(format(length(x), big.mark = ","), " values"))
  if (is.null(names(x))) list(vector = as.vector(unclass(x))) else entries(as.list(unclass(x)))
}

table_of <- function(x) {
  columns <- Filter(function(column) is.atomic(column) && is.null(dim(column)), as.list(x))
  if (is.character(attr(x, "row.names"))) columns <- c(list(rownames(x)), columns)
  cells <- lapply(columns, function(x) if (is.numeric(x)) as.double(x) else as.character(x))
  list(names = as.list(names(cells)), columns = unname(cells))
}

evaluate_script <- function(text, name, rows) {
  quits <- function(...) stop("the script quits R before it gives its value. Take that call out")
  # Attached, so that rm(list = ls()) leaves it.
  ours <- attach(list(q = quits, quit = quits), name = "rbridge", warn.conflicts = FALSE)
  read <- FALSE
  delayedAssign("data", {read <- TRUE; rows}, assign.env = ours)
  options(device = function(...) grDevices::pdf(NULL))
  file <- srcfilecopy(name, strsplit(text, "\n")[[1]])
  line <- NA
  warnings <- character()
  note_line <- function(error) {
    places <- lapply(sys.calls(), attr, "srcref")
    places <- Filter(function(place) identical(attr(place, "srcfile"), file), places)
    if (length(places)) line <<- places[[length(places)]][1]
  }
  note_warning <- function(warning) {
    warnings <<- c(warnings, paste0("line ", line, ": ", conditionMessage(warning)))
    tryInvokeRestart("muffleWarning")
  }
  value <- NULL
  outcome <- tryCatch(
    {
      code <- parse(text = file$lines, srcfile = file, keep.source = TRUE, encoding = "UTF-8")
      for (at in seq_along(code)) {
        line <- attr(code, "srcref")[[at]][1]
        value <- withCallingHandlers(
          eval(code[[at]], globalenv()),
          error = note_line, warning = note_warning
        )
      }
      line <- NA
      list(value = plain(value))
    },
    error = function(error) {
      absent <- error$package
      if (!inherits(error, "packageNotFoundError")) {
        # require() only warns, and the error comes with the first use of the package.
        said <- grep("there is no package called", warnings, value = TRUE)
        absent <- sub(".*called .([[:alnum:].]+).*", "\\1", said)
      }
      if (length(absent)) loadNamespace(absent[1])
      list(error = conditionMessage(error), line = line)
    }
  )
  loaded <- setdiff(loadedNamespaces(), rownames(utils::installed.packages(.Library, "base")))
  versions <- sapply(sort(loaded), function(each) getNamespaceVersion(each)[[1]], simplify = FALSE)
  c(outcome, list(read = read, warnings = unique(warnings), versions = c(R = format(getRversion()), versions)))
}
