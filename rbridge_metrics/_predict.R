# For each class of model: the columns that it needs, and its predictions for rows that have them.
#
# A column is list(kind, levels, zone). Predictions are list(value) or list(class, probabilities), where
# either of the last two may be absent.

column <- function(kind, levels = NULL, zone = NULL) list(kind = kind, levels = levels, zone = zone)

column_like <- function(x) {
  kinds <- c("ordered", "factor", "character", "logical", "Date", "POSIXct")
  column(c(intersect(class(x), kinds), "numeric")[1], levels(x), attr(x, "tzone")[1])
}

# Terms record no kind for a date, or for the x of log(x). Then any `rows` kept from training tell.
columns_of_terms <- function(terms, levels, rows = NULL, also = NULL) {
  kinds <- attr(terms, "dataClasses")
  right <- stats::delete.response(terms)
  # As in model.frame, a column wins over a constant. T is one only as in poly(x, 2, raw = T).
  may_be_constant <- function(name) {
    value <- get0(name, environment(terms))
    is_argument <- grepl(sprintf(" = \\Q%s\\E[,)]", name), deparse1(right), perl = TRUE)
    is_known <- name %in% c(names(kinds), names(rows)) || (name %in% c("T", "F") && !is_argument)
    !is_known && is.atomic(value) && length(value) == 1
  }
  used <- all.vars(attr(right, if (is.null(attr(right, "predvars"))) "variables" else "predvars"))
  sapply(union(used, also), simplify = FALSE, function(name) {
    if (may_be_constant(name)) return(column("optional"))
    kind <- if (name %in% names(kinds) && kinds[[name]] != "other") kinds[[name]] else "any"
    if (kind == "any" && name %in% names(rows)) return(column_like(rows[[name]]))
    column(kind, if (is.character(levels[[name]])) levels[[name]])
  })
}

columns_of_recipe <- function(recipe, prototype) {
  takes_new <- any(vapply(recipe$steps, inherits, NA, c("step_novel", "step_other")))
  predictors <- recipe$var_info$variable[recipe$var_info$role %in% "predictor"]
  Map(function(x, name) {
    like <- column_like(x)
    if (!is.character(x) && !is.factor(x)) return(like)
    if (takes_new || !name %in% predictors) return(column("character"))
    if (is.factor(x)) like else column("character", recipe$orig_lvls[[name]]$values)
  }, prototype, names(prototype))
}

# These forests turn labels into their codes, so labels without saved levels cannot be restored.
coded <- function(columns) {
  lapply(columns, function(x) {
    if (x$kind %in% c("character", "factor", "ordered") && is.null(x$levels)) column("codes") else x
  })
}

outcome <- function(x) if (is.numeric(x)) list(value = x) else list(class = x)

linear <- list(
  packages = function(model) NULL,
  columns = function(model) {
    rows <- if (is.data.frame(model[["data"]])) model$data else model$model
    columns_of_terms(model$terms, model$xlevels, rows, all.vars(model$call$offset))
  },
  predict = function(model, rows) {
    value <- stats::predict(model, rows, type = "response")
    if (!any(model$family$family %in% c("binomial", "quasibinomial"))) return(list(value = value))
    y <- if (is.null(model$model)) eval(model$terms[[2]], model$data) else model$model[[1]]
    classes <- if (is.null(dim(y))) as.character(sort(unique(y)))
    if (length(classes) != 2 || (is.numeric(y) && !all(y %in% 0:1))) return(list(value = value))
    list(
      class = factor(classes[1 + (value >= 0.5)], classes),
      probabilities = `colnames<-`(cbind(1 - value, value), classes)
    )
  }
)

kinds <- list(
  lm = linear, glm = linear, aov = linear, negbin = linear,
  train = list(
    packages = function(model) c("caret", model$modelInfo$library),
    columns = function(model) {
      if (!is.null(model$terms)) return(columns_of_terms(model$terms, model$xlevels, model$ptype))
      if (!is.null(model$recipe)) {
        roles <- model$recipe$var_info
        prototype <- if (is.null(model$recipe$ptype)) model$trainingData else model$recipe$ptype
        needed <- unique(roles$variable[!roles$role %in% "outcome"])
        return(columns_of_recipe(model$recipe, prototype[needed]))
      }
      prototype <- as.data.frame(if (is.null(model$ptype)) model$trainingData else model$ptype)
      lapply(prototype[setdiff(names(prototype), ".outcome")], column_like)
    },
    predict = function(model, rows) {
      of_type <- function(type) stats::predict(model, rows, type = type, na.action = stats::na.pass)
      if (model$modelType == "Regression") return(list(value = of_type("raw")))
      # Some methods give probabilities only when they were trained to.
      attempt <- function() tryCatch(suppressWarnings(of_type("prob")), error = function(e) NULL)
      probabilities <- if (isTRUE(model$control$classProbs)) of_type("prob") else attempt()
      list(class = of_type("raw"), probabilities = if (!all(is.na(probabilities))) probabilities)
    }
  ),
  randomForest = list(
    packages = function(model) "randomForest",
    columns = function(model) {
      levels <- model$forest$xlevels
      if (!is.null(model$terms)) return(coded(columns_of_terms(model$terms, levels)))
      columns <- Map(function(x, categories) {
        if (!is.character(x)) return(column("numeric"))
        column(if (categories > 1) "factor" else "ordered", x)
      }, levels, model$forest$ncat)
      stats::setNames(columns, rownames(model$importance))
    },
    predict = function(model, rows) {
      votes <- if (model$type == "classification") unclass(stats::predict(model, rows, "prob"))
      c(outcome(stats::predict(model, rows)), list(probabilities = votes))
    }
  ),
  ranger = list(
    packages = function(model) "ranger",
    columns = function(model) {
      sapply(model$forest$independent.variable.names, simplify = FALSE, function(name) {
        levels <- model$forest$covariate.levels[[name]]
        if (is.null(levels)) column("codes or numeric") else column("factor", levels)
      })
    },
    predict = function(model, rows) {
      if (model$treetype == "Survival") stop("a survival forest has no single prediction for a row")
      found <- stats::predict(model, rows)$predictions
      if (model$treetype == "Classification") return(list(class = found))
      if (model$treetype != "Probability estimation") return(list(value = found))
      if (is.null(model$forest$levels)) {
        values <- model$forest$class.values
        found <- `colnames<-`(found, values)[, order(values), drop = FALSE]
      }
      classes <- colnames(found)
      list(class = factor(classes[max.col(found, "first")], classes), probabilities = found)
    }
  ),
  workflow = list(
    packages = function(model) {
      lapply(c("workflows", "parsnip"), loadNamespace)
      if (!isTRUE(model$trained)) stop("the workflow is not fitted, so save the result of fit()")
      generics::required_pkgs(model, infra = FALSE)
    },
    columns = function(model) {
      blueprint <- workflows::extract_mold(model)$blueprint
      roles <- c(list(blueprint$ptypes$predictors), blueprint$extra_role_ptypes)
      prototype <- do.call(c, unname(roles))
      if (!is.null(blueprint$recipe)) return(columns_of_recipe(blueprint$recipe, prototype))
      Map(function(x, name) {
        if (is.character(x)) column("character", blueprint$levels[[name]]) else column_like(x)
      }, prototype, names(prototype))
    },
    predict = function(model, rows) {
      fit <- workflows::extract_fit_parsnip(model)
      if (fit$spec$mode == "regression") return(list(value = stats::predict(model, rows)$.pred))
      if (fit$spec$mode != "classification") stop("it predicts neither classes nor numbers")
      probabilities <- if (!is.null(fit$spec$method$pred$prob)) {
        found <- stats::predict(model, rows, type = "prob")
        stats::setNames(found, sub("^.pred_", "", names(found)))
      }
      list(class = stats::predict(model, rows)$.pred_class, probabilities = probabilities)
    }
  )
)

# A subclass of lm, such as gam, has a method of its own, and lm's would give it wrong numbers.
kind_of <- function(x) {
  classes <- if (inherits(x, c("lm", "glm"))) class(x)[1] else class(x)
  name <- intersect(classes, names(kinds))
  if (length(name)) kinds[[name[1]]]
}

# Leaves the model, and any functions that were saved beside it, in the global environment.
open_model <- function(path) {
  library(splines) # for ns() and bs() in formulas
  file <- gzfile(path, "rb")
  is_workspace <- identical(readBin(file, "raw", 2), charToRaw("RD"))
  close(file)
  objects <- if (is_workspace) mget(load(path, .GlobalEnv), .GlobalEnv) else list(readRDS(path))
  models <- Filter(function(x) !is.null(kind_of(x)), objects)
  if (length(models) != 1) {
    return(list(models = names(models), classes = unname(lapply(objects, class))))
  }
  model <- assign(".model", models[[1]], globalenv())
  lapply(kind_of(model)$packages(model), loadNamespace)
  left <- if (length(model[["terms"]]) == 3) model$terms[[2]]
  is_transformed <- is.call(left) && !identical(left[[1]], quote(cbind))
  list(columns = kind_of(model)$columns(model), response = if (is_transformed) deparse1(left))
}

# A time without an offset is in the zone of the training rows, in which the model sees them all.
instants <- function(x, zone) {
  with_offset <- as.POSIXct(x, zone, format = "%Y-%m-%d %H:%M:%OS%z")
  local <- as.POSIXct(x, zone, format = "%Y-%m-%d %H:%M:%OS")
  .POSIXct(ifelse(is.na(with_offset), as.numeric(local), as.numeric(with_offset)), zone)
}

restored <- function(x, kind, zone) {
  switch(kind, logical = as.logical(x), Date = as.Date(x), POSIXct = instants(x, zone), x)
}

# Some models refuse rows with a missing value, and some drop them. Those rows then get NA.
apply_model <- function(columns, kinds, zones, n) {
  rows <- list2DF(Map(restored, columns, kinds, zones), n)
  said <- NULL
  predicted <- function(kept) {
    set.seed(1) # forests and kNN break ties at random
    found <- withCallingHandlers(
      Filter(Negate(is.null), kind_of(.model)$predict(.model, rows[kept, , drop = FALSE])),
      warning = function(warning) said <<- union(said, conditionMessage(warning))
    )
    if (NCOL(found$value) > 1) stop("the model has several outcomes")
    if (!identical(unique(sapply(found, NROW)), length(kept))) stop("it did not predict every row")
    at <- match(seq_len(n), kept)
    list(
      value = if (!is.null(found$value)) as.double(found$value)[at],
      class = if (!is.null(found$class)) as.factor(found$class)[at],
      probabilities = lapply(as.data.frame(found$probabilities), function(x) as.double(x)[at])
    )
  }
  complete <- if (length(rows)) which(stats::complete.cases(rows)) else seq_len(n)
  result <- tryCatch(predicted(seq_len(n)), error = function(error) {
    if (length(complete) %in% c(0, n)) stop(error)
    said <<- NULL
    predicted(complete)
  })
  c(result, list(warnings = said))
}
