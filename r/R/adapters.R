# All that is known about particular classes of R model. This one file serves the R package, and in
# Python `predict_in_r` and the recorder of `verify`, so it may use nothing but base R's packages
# and, by their full names, those of the model in hand.
#
# An adapter is a list of jobs. A class does without those that DEFAULT_ADAPTER does well enough.
#
#   packages(model)              those that must be loaded before it can predict
#   columns(model)               the columns that it needs, each as list(kind, levels, zone)
#   predictors(model)            the names of those that it predicts from, and not of ids
#   predict(model, rows)         list(value), or list(class, probabilities) with either or both
#   risks(model, rows, horizon)  of an event by that time; a further argument names its cause
#   cause(model)                 which of several competing events it is a model of
#   by_hand(model, name, rows, horizon)  the line of R that would predict, with the user's names
#   event(classes)               which of two classes it takes as the event
#   response(model)              the code of its outcome, such as log(price)
#   observed(model, rows)        that outcome in some rows, on the model's own scale
#   training(model, scope)       the rows that it was fitted to; `scope` is where it was fitted
#   outcomes(model)              those rows' outcomes, if it keeps them
#   follow_up(model)             the last time for which its risks rest on any row
#   as_fitted(model, rows)       its own rows and these, in columns that can be compared
#   held(model)                  the predictions that it holds for its own rows
#   parameters(model)            named vectors: coefficients, tuning, centres and scales

fail <- function(..., class = "rbridge_input_error") {
  stop(errorCondition(paste0(...), class = c(class, "rbridge_error")))
}

# Some classes give `$` and `[[` meanings of their own.
part <- function(model, name) if (is.list(model)) .subset2(model, name)

# The columns that a model needs ---------------------------------------------------------------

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
    if (may_be_constant(name)) {
      return(column("optional"))
    }
    kind <- if (name %in% names(kinds) && kinds[[name]] != "other") kinds[[name]] else "any"
    if (kind == "any" && name %in% names(rows)) {
      return(column_like(rows[[name]]))
    }
    column(kind, if (is.character(levels[[name]])) levels[[name]])
  })
}

columns_of_recipe <- function(recipe, prototype) {
  takes_new <- any(vapply(recipe$steps, inherits, NA, c("step_novel", "step_other")))
  predictors <- recipe$var_info$variable[recipe$var_info$role %in% "predictor"]
  Map(
    function(x, name) {
      like <- column_like(x)
      if (!is.character(x) && !is.factor(x)) {
        return(like)
      }
      if (takes_new || !name %in% predictors) {
        return(column("character"))
      }
      if (is.factor(x)) like else column("character", recipe$orig_lvls[[name]]$values)
    },
    prototype,
    names(prototype)
  )
}

# These forests turn labels into their codes, so labels without saved levels cannot be restored.
coded <- function(columns) {
  lapply(columns, function(x) {
    if (x$kind %in% c("character", "factor", "ordered") && is.null(x$levels)) column("codes") else x
  })
}

# Its outcome, and the rows that it was fitted to ----------------------------------------------

terms_of <- function(model) {
  is_formula <- function(x) is.call(x) && identical(x[[1]], quote(`~`)) && length(x) == 3
  Find(is_formula, c(list(part(model, "terms"), part(model, "Terms")), as.list(call_of(model))[-1]))
}

as_formula <- function(code) if (inherits(code, "formula")) code else eval(code, globalenv())

call_of <- function(model) {
  call <- if (isS4(model) && methods::.hasSlot(model, "call")) model@call else part(model, "call")
  if (is.call(call)) call
}

# As the model transformed it: scale(y), say, keeps the training rows' mean.
observed_by_formula <- function(model, rows, scope = globalenv()) {
  response <- ask_adapter("response", model)
  if (is.null(response) || !all(all.vars(response) %in% names(rows))) {
    return(NULL)
  }
  terms <- terms_of(model)
  outcome <- c(as.list(attr(terms, "predvars"))[-1], response)[[1]]
  scope <- new.env(parent = if (is.null(environment(terms))) scope else environment(terms))
  # A model that was saved may be used without the package of its outcome being attached.
  packages <- c(Surv = "survival", Hist = "prodlim")
  for (name in intersect(names(packages), all.names(outcome))) {
    scope[[name]] <- get0(
      name,
      scope,
      "function",
      ifnotfound = getExportedValue(packages[[name]], name)
    )
  }
  eval(outcome, rows, scope)
}

# A step that new rows skip leaves their outcome on another scale, so the user must give it.
skips_outcome <- function(recipe, outcome) {
  touches <- function(step) isTRUE(step$skip) && any(outcome %in% recipes::tidy(step)$terms)
  any(vapply(recipe$steps, touches, NA))
}

# An argument is evaluated again only if that can neither draw a random number nor take long.
argument_of <- function(model, name, scope, rows = NULL) {
  code <- call_of(model)[[name]]
  selecting <- c(
    "[",
    "[[",
    "$",
    "::",
    "(",
    "-",
    "!",
    ":",
    "==",
    "!=",
    "<",
    ">",
    "<=",
    ">=",
    "&",
    "|",
    "%in%",
    "c",
    "as.matrix",
    "as.data.frame",
    "factor",
    "as.factor",
    "is.na",
    "na.omit",
    "complete.cases",
    "subset",
    "droplevels"
  )
  if (!all(setdiff(all.names(code), all.vars(code)) %in% selecting)) {
    return(NULL)
  }
  tryCatch(eval(code, rows, scope), error = function(error) NULL)
}

training_by_call <- function(model, scope) {
  rows <- argument_of(model, "data", scope)
  if (!is.data.frame(rows)) {
    x <- argument_of(model, "x", scope)
    if (length(dim(x)) != 2) {
      return(NULL)
    }
    rows <- as.data.frame(if (is.data.frame(x)) x else as.matrix(x))
    y <- argument_of(model, "y", scope)
    if (is.atomic(y) && length(y) == nrow(rows)) rows$.outcome <- drop(y)
  }
  rows_in_use(model, rows, scope)
}

# The rows that are left by a model's `subset`, and by its way with missing values.
rows_in_use <- function(model, rows, scope) {
  if (!is.null(call_of(model)$subset)) {
    chosen <- argument_of(model, "subset", scope, rows)
    rows <- if (!is.null(chosen)) {
      rows[if (is.logical(chosen)) which(chosen) else chosen, , drop = FALSE]
    }
  }
  dropped <- part(model, "na.action")
  dropped <- as.integer(if (is.list(dropped)) dropped$omit else dropped) # rms keeps a list
  if (length(dropped)) rows[-dropped, , drop = FALSE] else rows
}

# Its training rows and some others, in the columns that it uses. If its call only names its data,
# that variable may hold other rows by now, which the outcomes that it has kept can show.
in_shared_columns <- function(model, rows, own = ask_adapter("training", model, globalenv())) {
  kept <- ask_adapter("outcomes", model)
  observed <- if (!is.null(kept)) ask_adapter("observed", model, own)
  if (is.numeric(kept) && is.numeric(observed) && !have_the_same_values(kept, observed)) {
    return(NULL)
  }
  predictors <- ask_adapter("predictors", model)
  used <- if (length(predictors)) c(predictors, all.vars(ask_adapter("response", model)))
  columns <- Reduce(intersect, Filter(length, list(names(own), names(rows), used)))
  list(own[columns], rows[columns])
}

# In any order. Of a time to an event, it compares the times.
have_the_same_values <- function(one, other) {
  values <- function(y) sort(as.double(as.matrix(unclass(y))[, 1]))
  isTRUE(all.equal(values(one), values(other)))
}

# The same by their linear predictors and any times, which a model may keep in place of its rows.
in_linear_predictors <- function(own, new, own_outcome, new_outcome) {
  sides <- list(list(round(own, 8)), list(round(new, 8)))
  if (NCOL(own_outcome) < 2 || NCOL(new_outcome) < 2) {
    return(sides)
  }
  Map(function(side, y) c(side, list(unclass(y)[, 1])), sides, list(own_outcome, new_outcome))
}

# What a model predicts -------------------------------------------------------------------------

# Or they did, before they were rounded to two decimals or more.
sums_to_one <- function(x) {
  is.numeric(x) && all(abs(rowSums(x) - 1) < 0.005 * min(ncol(x), 10), na.rm = TRUE)
}

# A list with `predicted` classes, a numeric `value` or `probabilities`; NULL for anything else.
as_output <- function(x) {
  if (is.data.frame(x) && any(grepl("^\\.(pred|fitted)", names(x)))) {
    scored <- setdiff(grep("^\\.pred_", names(x), value = TRUE), ".pred_class")
    classes <- stats::setNames(as.data.frame(x)[scored], sub("^\\.pred_", "", scored))
    single <- intersect(c(".pred", ".fitted", ".pred_linear_pred", ".pred_class"), names(x))
    return(c(do.call(c, unname(lapply(x[single], as_output))), as_output(classes)))
  }
  if (is.list(x) && !is.data.frame(x)) {
    held <- intersect(c("class", "posterior", "predictions", "fit"), names(x))
    return(do.call(c, unname(lapply(unclass(x)[held], as_output))))
  }
  if (is.factor(x) || is.character(x)) {
    return(c(list(predicted = as.factor(drop(x))), as_output(attr(x, "probabilities"))))
  }
  if (length(dim(x)) == 3 && dim(x)[3] == 1) {
    x <- x[,, 1]
  }
  if (!length(x) || !is.numeric(x <- as.matrix(x))) {
    return(NULL)
  }
  if (ncol(x) == 1 || identical(colnames(x)[1], "fit")) {
    return(list(value = as.double(x[, 1])))
  }
  if (!is.null(colnames(x)) && sums_to_one(x)) {
    list(probabilities = as.list(as.data.frame(unclass(x))))
  }
}

# The probabilities of two classes, from that of the second, with the likelier class.
of_two_classes <- function(risk, classes) {
  list(
    class = factor(classes[1 + (risk >= 0.5)], classes),
    probabilities = `colnames<-`(cbind(1 - risk, risk), classes)
  )
}

# Each method of predict() spells its `type` in its own way, so the answer must show what it is.
predicted_by_generic <- function(model, rows) {
  predict <- if (isS4(model)) methods::getGeneric("predict") else stats::predict
  of_type <- function(type) {
    tryCatch(as_output(predict(model, rows, type = type)), error = function(error) NULL)
  }
  output <- of_type("response")
  if (is.null(output)) {
    output <- as_output(predict(model, rows))
  }
  if (is.null(output)) {
    stop("predict() gives neither classes, their probabilities, nor one number for each row")
  }
  classes <- output$predicted
  for (type in if (!is.null(classes)) c("prob", "raw")) {
    if (is.null(output$probabilities) && is.null(output$value)) output <- of_type(type)
  }
  if (!is.null(classes) && !is.null(output$value)) {
    return(
      if (nlevels(classes) == 2) {
        of_two_classes(output$value, levels(classes))
      } else {
        list(class = classes)
      }
    )
  }
  list(
    value = output$value,
    class = classes,
    probabilities = if (length(output$probabilities)) list2DF(output$probabilities)
  )
}

risks_by_generic <- function(model, rows, horizon, cause = NULL) {
  if (is.null(horizon)) {
    fail("This model predicts the risk of an event by some time. Give that time as horizon.")
  }
  if (!requireNamespace("riskRegression", quietly = TRUE)) {
    fail(
      'The risks of this model come from riskRegression. Run install.packages("riskRegression").',
      class = "rbridge_unavailable_error"
    )
  }
  risks_by <- function(...) riskRegression::predictRisk(model, rows, times = horizon, ...)
  as.vector(if (is.null(cause)) risks_by() else risks_by(cause = cause))
}

# The adapters ----------------------------------------------------------------------------------

DEFAULT_ADAPTER <- list(
  packages = function(model) NULL,
  columns = function(model) {
    formula <- terms_of(model)
    if (!is.null(formula) && !"." %in% all.vars(formula)) {
      columns_of_terms(stats::terms(as_formula(formula)), part(model, "xlevels"))
    }
  },
  predictors = function(model) names(ask_adapter("columns", model)),
  predict = predicted_by_generic,
  risks = risks_by_generic,
  cause = function(model) NULL,
  by_hand = function(model, name, rows, horizon) {
    if (is.null(horizon)) {
      return(sprintf("predict(%s, %s)", name, rows))
    }
    sprintf("riskRegression::predictRisk(%s, %s, times = %s)", name, rows, deparse1(horizon))
  },
  event = function(classes) classes[1], # as in caret and tidymodels
  response = function(model) terms_of(model)[[2]],
  observed = observed_by_formula,
  training = training_by_call,
  outcomes = function(model) NULL,
  follow_up = function(model) Inf,
  as_fitted = in_shared_columns,
  held = function(model) NULL,
  parameters = function(model) list(coefficients = coefficients_of(model))
)

coefficients_of <- function(model, ...) {
  values <- tryCatch(stats::coef(model, ...), error = function(error) NULL)
  if (is.list(values) || is.null(dim(values))) {
    return(if (is.numeric(values)) values)
  }
  values <- as.matrix(values)
  if (ncol(values) == 1) {
    return(values[, 1])
  }
  stats::setNames(c(values), outer(rownames(values), colnames(values), paste, sep = ": "))
}

as_prediction <- function(x) if (is.numeric(x)) list(value = x) else list(class = x)

in_model_frames <- function(model, rows, own = NULL) {
  new <- stats::model.frame(stats::terms(model), rows, na.action = stats::na.pass)
  list(stats::model.frame(model)[names(new)], new)
}

LINEAR <- list(
  columns = function(model) {
    rows <- if (is.data.frame(model[["data"]])) model$data else model$model
    columns_of_terms(model$terms, model$xlevels, rows, all.vars(model$call$offset))
  },
  predict = function(model, rows) {
    value <- stats::predict(model, rows, type = "response")
    if (!any(model$family$family %in% c("binomial", "quasibinomial"))) {
      return(list(value = value))
    }
    y <- if (is.null(model$model)) eval(model$terms[[2]], model$data) else model$model[[1]]
    classes <- if (is.null(dim(y))) as.character(sort(unique(y)))
    if (length(classes) != 2 || (is.numeric(y) && !all(y %in% 0:1))) {
      return(list(value = value))
    }
    of_two_classes(value, classes)
  },
  event = function(classes) classes[2],
  training = function(model, scope) {
    rows <- if (is.data.frame(part(model, "data"))) model$data else training_by_call(model, scope)
    used <- rownames(part(model, "model"))
    if (is.null(rows) || !all(used %in% rownames(rows))) {
      return(part(model, "model"))
    }
    if (length(used) %in% c(0, nrow(rows))) rows else as.data.frame(rows)[used, , drop = FALSE]
  },
  as_fitted = in_model_frames,
  held = function(model) {
    if (inherits(model, "lrm")) {
      stats::plogis(model$linear.predictors)
    } else {
      part(model, "fitted.values")
    }
  }
)

cox_risks <- function(model, rows, horizon, cause = NULL) {
  if (inherits(model, "coxphms")) {
    fail("Pass a multi-state model's risks as score, with a Surv as truth.")
  }
  has_no_terms <- inherits(model, "coxph.null")
  if (
    has_no_terms &&
      (length(attr(stats::terms(model), "specials")$strata) || !is.null(model$weights))
  ) {
    fail(
      "survival cannot predict from a Cox model of only an offset, with strata or weights. Pass its risks as score."
    )
  }
  score <- stats::predict(model, rows, type = "lp", reference = "sample")
  if (!is.null(horizon)) {
    is_known <- !is.na(score)
    surviving <- if (has_no_terms) {
      # survfit gives such a model one curve, that of the mean offset, whatever newdata holds.
      summary(survival::survfit(model), times = horizon)$surv^exp(
        score[is_known] - mean(model$linear.predictors)
      )
    } else {
      curves <- survival::survfit(model, newdata = rows[is_known, , drop = FALSE], se.fit = FALSE)
      as.vector(summary(curves, times = horizon)$surv)
    }
    if (length(surviving) != sum(is_known)) {
      fail(
        "The model was fitted to rows that were not followed until the horizon of ",
        horizon,
        ", in some stratum at least, so it has no risks for that time. Pass an earlier horizon."
      )
    }
    score[is_known] <- 1 - surviving
  }
  score
}

COX <- list(
  risks = cox_risks,
  as_fitted = in_model_frames,
  held = function(model) part(model, "linear.predictors"),
  parameters = function(model) {
    coefficients <- coefficients_of(model)
    list(coefficients = coefficients, centres = stats::setNames(model$means, names(coefficients)))
  }
)

# The models of rms inherit from lm, glm and coxph, but have their own types of prediction.
RMS <- list(
  packages = function(model) "rms",
  columns = DEFAULT_ADAPTER$columns,
  predict = function(model, rows) {
    if (inherits(model, "lrm") && length(model$freq) > 2) {
      by_class <- rbind(stats::predict(model, rows, type = "fitted.ind"))
      return(list(probabilities = `colnames<-`(by_class, names(model$freq))))
    }
    linear <- stats::predict(model, rows, type = "lp")
    if (inherits(model, "lrm")) {
      return(of_two_classes(stats::plogis(linear), names(model$freq)))
    }
    if (!inherits(model, c("ols", "Glm", "Gls", "Rq"))) {
      stop("its linear predictor is not on the scale of its outcome")
    }
    list(value = if (inherits(model, "Glm")) model$family$linkinv(linear) else linear)
  },
  risks = function(model, rows, horizon, cause = NULL) {
    if (is.null(horizon) && inherits(model, "cph")) {
      return(stats::predict(model, rows, type = "lp"))
    }
    risks_by_generic(model, rows, horizon)
  },
  by_hand = function(model, name, rows, horizon) {
    if (!inherits(model, "orm")) {
      return(DEFAULT_ADAPTER$by_hand(model, name, rows, horizon))
    }
    sprintf('predict(%s, %s, type = "mean")', name, rows)
  },
  event = function(classes) classes[2],
  outcomes = function(model) if (inherits(model[["y"]], "Surv")) model[["y"]],
  as_fitted = function(model, rows, ...) {
    by_rows <- tryCatch(in_shared_columns(model, rows, ...), error = function(error) NULL)
    if (length(by_rows[[1]])) {
      return(by_rows)
    }
    in_linear_predictors(
      model$linear.predictors,
      stats::predict(model, rows, type = "lp"),
      ask_adapter("outcomes", model),
      ask_adapter("observed", model, rows)
    )
  }
)

CAUSE_SPECIFIC <- list(
  packages = function(model) "riskRegression",
  predictors = function(model) {
    unique(unlist(lapply(model$models, function(cox) all.vars(stats::formula(cox)[[3]]))))
  },
  cause = function(model) model$theCause,
  outcomes = function(model) model$response,
  as_fitted = function(model, rows, ...) {
    cox <- model$models[[1]]
    linear <- function(...) stats::predict(cox, ..., type = "lp", reference = "sample")
    in_linear_predictors(
      cox$linear.predictors,
      if (inherits(cox, "rms")) stats::predict(cox, rows) else linear(rows),
      cox$y,
      ask_adapter("observed", model, rows)
    )
  },
  # It may have a formula for each cause, and they all have the one outcome.
  response = function(model) {
    formula <- model$call$formula
    if (is.call(formula) && identical(formula[[1]], quote(list))) {
      formula <- formula[[2]]
    }
    if (is.call(formula) && identical(formula[[1]], quote(`~`))) formula[[2]]
  }
)

FINE_GRAY <- list(
  packages = function(model) "riskRegression",
  cause = function(model) model$cause,
  outcomes = function(model) model$response,
  follow_up = function(model) max(model$response[, "time"]),
  as_fitted = function(model, rows, ...) {
    by_rows <- tryCatch(in_shared_columns(model, rows, ...), error = function(error) NULL)
    if (length(by_rows[[1]])) {
      return(by_rows)
    }
    # Some times coincide in any two samples, so these count only if all do.
    ends <- function(y) list(y[, "time"], y[, "status"])
    observed <- ask_adapter("observed", model, rows)
    if (all(observed[, "time"] %in% model$response[, "time"])) {
      list(ends(model$response), ends(observed))
    }
  },
  risks = function(model, rows, horizon, cause = NULL) {
    if (!is.null(cause) && cause != model$cause) {
      fail(
        "This Fine-Gray model was fitted for the cause ",
        model$cause,
        ", and not for ",
        cause,
        "."
      )
    }
    risks_by_generic(model, rows, horizon)
  }
)

outcome_of_train <- function(model) {
  roles <- model$recipe$var_info
  c(roles$variable[roles$role %in% "outcome"], ".outcome")[1]
}

scaling_of_recipe <- function(recipe) {
  list(
    centres = unlist(lapply(recipe$steps, part, "means")),
    scales = unlist(lapply(recipe$steps, part, "sds"))
  )
}

TRAIN <- list(
  packages = function(model) c("caret", model$modelInfo$library),
  columns = function(model) {
    if (!is.null(model$terms)) {
      return(columns_of_terms(model$terms, model$xlevels, model$ptype))
    }
    if (!is.null(model$recipe)) {
      roles <- model$recipe$var_info
      prototype <- if (is.null(model$recipe$ptype)) model$trainingData else model$recipe$ptype
      needed <- unique(roles$variable[!roles$role %in% "outcome"])
      return(columns_of_recipe(model$recipe, prototype[needed]))
    }
    prototype <- as.data.frame(if (is.null(model$ptype)) model$trainingData else model$ptype)
    lapply(prototype[setdiff(names(prototype), ".outcome")], column_like)
  },
  predictors = function(model) {
    roles <- model$recipe$var_info
    if (is.null(roles)) {
      names(ask_adapter("columns", model))
    } else {
      roles$variable[roles$role %in% "predictor"]
    }
  },
  predict = function(model, rows) {
    of_type <- function(type) stats::predict(model, rows, type = type, na.action = stats::na.pass)
    if (model$modelType == "Regression") {
      return(list(value = of_type("raw")))
    }
    # Some methods give probabilities only when they were trained to.
    attempt <- function() tryCatch(suppressWarnings(of_type("prob")), error = function(e) NULL)
    probabilities <- if (isTRUE(model$control$classProbs)) of_type("prob") else attempt()
    list(class = of_type("raw"), probabilities = if (!all(is.na(probabilities))) probabilities)
  },
  response = function(model) {
    if (is.null(model$terms)) as.symbol(outcome_of_train(model)) else model$terms[[2]]
  },
  observed = function(model, rows, ...) {
    truth <- observed_by_formula(model, rows, ...)
    if (!is.numeric(truth) || is.null(model$recipe)) {
      return(truth)
    }
    outcome <- outcome_of_train(model)
    if (!skips_outcome(model$recipe, outcome)) recipes::bake(model$recipe, rows)[[outcome]]
  },
  training = function(model, scope) {
    rows <- model$trainingData
    if (is.null(rows) || is.null(model$terms)) {
      return(if (!is.null(rows)) as.data.frame(rows))
    }
    # With a formula, it keeps all the rows that it was given, and their outcome as it was.
    names(rows)[names(rows) == ".outcome"] <- all.vars(model$terms[[2]])[1]
    rows_in_use(model, as.data.frame(rows), scope)
  },
  parameters = function(model) {
    final <- model$finalModel
    is_a_path <- inherits(final, "glmnet")
    parameters <- list(
      coefficients = if (is_a_path) {
        coefficients_of(final, s = model$bestTune$lambda)
      } else {
        coefficients_of(final)
      },
      tuning = as.list(model$bestTune[names(model$bestTune) != "parameter"]),
      centres = model$preProcess$mean,
      scales = model$preProcess$std
    )
    if (is.null(model$recipe)) {
      parameters
    } else {
      utils::modifyList(parameters, scaling_of_recipe(model$recipe))
    }
  }
)

RANDOM_FOREST <- list(
  packages = function(model) "randomForest",
  columns = function(model) {
    levels <- model$forest$xlevels
    if (!is.null(model$terms)) {
      return(coded(columns_of_terms(model$terms, levels)))
    }
    columns <- Map(
      function(x, categories) {
        if (!is.character(x)) {
          return(column("numeric"))
        }
        column(if (categories > 1) "factor" else "ordered", x)
      },
      levels,
      model$forest$ncat
    )
    stats::setNames(columns, rownames(model$importance))
  },
  predict = function(model, rows) {
    votes <- if (model$type == "classification") unclass(stats::predict(model, rows, "prob"))
    c(as_prediction(stats::predict(model, rows)), list(probabilities = votes))
  },
  held = function(model) list(predictions = model$predicted, posterior = part(model, "votes")),
  parameters = function(model) list(tuning = unclass(model)[c("ntree", "mtry")])
)

RANGER <- list(
  packages = function(model) "ranger",
  columns = function(model) {
    sapply(model$forest$independent.variable.names, simplify = FALSE, function(name) {
      levels <- model$forest$covariate.levels[[name]]
      if (is.null(levels)) column("codes or numeric") else column("factor", levels)
    })
  },
  predict = function(model, rows) {
    if (model$treetype == "Survival") {
      stop("a survival forest has no single prediction for a row, but a risk at each horizon")
    }
    predicted <- stats::predict(model, rows)$predictions
    if (model$treetype == "Classification") {
      return(list(class = predicted))
    }
    if (model$treetype != "Probability estimation") {
      return(list(value = predicted))
    }
    if (is.null(model$forest$levels)) {
      values <- model$forest$class.values
      predicted <- `colnames<-`(predicted, values)[, order(values), drop = FALSE]
    }
    classes <- colnames(predicted)
    list(class = factor(classes[max.col(predicted, "first")], classes), probabilities = predicted)
  },
  response = function(model) {
    name <- part(model, "dependent.variable.name")
    is_one_column <- length(name) == 1 && model$treetype != "Survival"
    if (is_one_column) as.symbol(name) else terms_of(model)[[2]]
  },
  training = function(model, scope) {
    model$call <- match.call(ranger::ranger, model$call) # it keeps the call as it was typed
    training_by_call(model, scope)
  },
  follow_up = function(model) max(model$unique.death.times),
  held = function(model) part(model, "predictions"),
  parameters = function(model) {
    list(tuning = unclass(model)[c("num.trees", "mtry", "min.node.size")])
  }
)

# A path has coefficients only at a penalty, so `s` is that which predict() was given.
GLMNET <- list(
  predict = function(model, rows) stop("it takes a matrix of predictors, and a penalty"),
  by_hand = function(model, name, rows, horizon) {
    matrix <- sprintf("as.matrix(%s[rownames(coef(%s))[-1]])", rows, name)
    penalty <- if (inherits(model, "cv.glmnet")) model$lambda.1se else min(model$lambda)
    sprintf('predict(%s, %s, s = %.4g, type = "response")', name, matrix, penalty)
  },
  parameters = function(
    model,
    s = if (inherits(model, "cv.glmnet")) "lambda.1se" else model$lambda
  ) {
    lambda <- if (is.character(s)) model[[s]] else s
    alpha <- call_of(model)$alpha
    tuning <- list(
      lambda = lambda,
      alpha = if (is.null(alpha)) {
        1
      } else if (is.numeric(alpha)) {
        alpha
      }
    )
    if (length(lambda) == 1) {
      list(coefficients = coefficients_of(model, s = lambda), tuning = tuning)
    }
  }
)

PARSNIP <- list(
  response = function(model) {
    name <- model$preproc$y_var
    if (length(name) == 1) as.symbol(name) else ask_adapter("response", model$fit)
  },
  training = function(model, scope) part(model$fit, "model"),
  parameters = function(model) {
    settings <- Filter(is.numeric, lapply(model$spec$args, rlang::quo_get_expr))
    is_a_path <- inherits(model$fit, "glmnet")
    coefficients <- if (is_a_path) {
      coefficients_of(model$fit, s = settings$penalty)
    } else {
      coefficients_of(model$fit)
    }
    list(coefficients = coefficients, tuning = settings)
  }
)

WORKFLOW <- list(
  packages = function(model) {
    lapply(c("workflows", "parsnip"), loadNamespace)
    if (!isTRUE(model$trained)) {
      stop("the workflow is not fitted, so save the result of fit()")
    }
    generics::required_pkgs(model, infra = FALSE)
  },
  columns = function(model) {
    blueprint <- workflows::extract_mold(model)$blueprint
    roles <- c(list(blueprint$ptypes$predictors), blueprint$extra_role_ptypes)
    prototype <- do.call(c, unname(roles))
    if (!is.null(blueprint$recipe)) {
      return(columns_of_recipe(blueprint$recipe, prototype))
    }
    Map(
      function(x, name) {
        if (is.character(x)) column("character", blueprint$levels[[name]]) else column_like(x)
      },
      prototype,
      names(prototype)
    )
  },
  predictors = function(model) names(workflows::extract_mold(model)$blueprint$ptypes$predictors),
  predict = function(model, rows) {
    fit <- workflows::extract_fit_parsnip(model)
    if (fit$spec$mode == "regression") {
      return(list(value = stats::predict(model, rows)$.pred))
    }
    if (fit$spec$mode != "classification") {
      stop("it predicts neither classes nor numbers")
    }
    probabilities <- if (!is.null(fit$spec$method$pred$prob)) {
      by_class <- stats::predict(model, rows, type = "prob")
      stats::setNames(by_class, sub("^.pred_", "", names(by_class)))
    }
    list(class = stats::predict(model, rows)$.pred_class, probabilities = probabilities)
  },
  response = function(model) {
    as.symbol(names(workflows::extract_mold(model)$blueprint$ptypes$outcomes)[1])
  },
  # A recipe or a formula may transform the outcome, and the predictions are then on that scale.
  observed = function(model, rows, ...) {
    blueprint <- workflows::extract_mold(model)$blueprint
    outcome <- blueprint$ptypes$outcomes
    is_lost <- is.numeric(outcome[[1]]) && skips_outcome(blueprint$recipe, names(outcome))
    if (!is_lost && all(names(outcome) %in% names(rows))) {
      hardhat::forge(rows, blueprint, outcomes = TRUE)$outcomes[[1]]
    }
  },
  training = function(model, scope) NULL, # it keeps them only as its recipe left them
  as_fitted = function(model, rows, own = NULL) {
    mold <- workflows::extract_mold(model)
    list(mold$predictors, hardhat::forge(rows, mold$blueprint)$predictors)
  },
  parameters = function(model) {
    recipe <- workflows::extract_mold(model)$blueprint$recipe
    c(ask_adapter("parameters", workflows::extract_fit_parsnip(model)), scaling_of_recipe(recipe))
  }
)

ADAPTERS <- list(
  lm = LINEAR,
  glm = LINEAR,
  aov = LINEAR,
  negbin = LINEAR,
  coxph = COX,
  rms = RMS,
  CauseSpecificCox = CAUSE_SPECIFIC,
  FGR = FINE_GRAY,
  train = TRAIN,
  randomForest = RANDOM_FOREST,
  ranger = RANGER,
  glmnet = GLMNET,
  cv.glmnet = GLMNET,
  model_fit = PARSNIP,
  workflow = WORKFLOW
)

# Using them ------------------------------------------------------------------------------------

# The function that does a job for a model.
job_for <- function(job, model) {
  adapters <- c(ADAPTERS[intersect(class(model), names(ADAPTERS))], list(DEFAULT_ADAPTER))
  Find(Negate(is.null), lapply(adapters, `[[`, job))
}

ask_adapter <- function(job, model, ...) job_for(job, model)(model, ...)

has_own <- function(job, model) !identical(job_for(job, model), DEFAULT_ADAPTER[[job]])

# Some models refuse rows with a missing value, and some drop them. `answer` is then asked again,
# for the positions of the complete rows alone.
for_all_or_complete <- function(model, rows, answer) {
  tryCatch(answer(seq_len(nrow(rows))), error = function(error) {
    needed <- as.data.frame(rows)[intersect(ask_adapter("predictors", model), names(rows))]
    complete <- if (length(needed)) which(stats::complete.cases(needed))
    if (length(complete) %in% c(0, nrow(rows))) {
      stop(error)
    }
    answer(complete)
  })
}

# A model's risk for each row, with NA for one that it cannot predict.
risks_for <- function(model, rows, horizon, cause = NULL) {
  if (any(horizon > ask_adapter("follow_up", model))) {
    return(rep(NA_real_, nrow(rows)))
  }
  for_all_or_complete(model, rows, function(kept) {
    risks <- ask_adapter("risks", model, rows[kept, , drop = FALSE], horizon, cause)
    if (length(risks) != length(kept)) {
      stop("it did not predict every row")
    }
    as.double(risks)[match(seq_len(nrow(rows)), kept)]
  })
}

# A model's values, or its classes and their probabilities, with NA likewise.
predicted_for <- function(model, rows) {
  for_all_or_complete(model, rows, function(kept) {
    outputs <- Filter(Negate(is.null), ask_adapter("predict", model, rows[kept, , drop = FALSE]))
    if (NCOL(outputs$value) > 1) {
      stop("the model has several outcomes")
    }
    if (!identical(unique(sapply(outputs, NROW)), length(kept))) {
      stop("it did not predict every row")
    }
    at <- match(seq_len(nrow(rows)), kept)
    list(
      value = if (!is.null(outputs$value)) as.double(outputs$value)[at],
      class = if (!is.null(outputs$class)) as.factor(outputs$class)[at],
      probabilities = lapply(as.data.frame(outputs$probabilities), function(x) as.double(x)[at])
    )
  })
}

# Which of the rows the model was fitted to. A new row equals one of the model's own about as often
# as those equal each other, so equal rows count only if there are clearly more than that.
were_fitted <- function(model, rows, ...) {
  none <- logical(nrow(rows))
  sides <- tryCatch(
    lapply(ask_adapter("as_fitted", model, rows, ...), flat_columns),
    error = function(error) NULL
  )
  if (!length(sides) || !length(sides[[1]]) || length(sides[[2]][[1]]) != nrow(rows)) {
    return(none)
  }
  # Keys are slow to make, so only a row of which every value occurs in the model's rows gets one.
  may_equal <- Reduce(`&`, Map(`%in%`, sides[[2]], sides[[1]]))
  if (!any(may_equal)) {
    return(none)
  }
  own <- sort(keys_of(sides[[1]]))
  keys <- rep(NA_character_, nrow(rows))
  keys[may_equal] <- keys_of(lapply(sides[[2]], `[`, may_equal))
  complete <- sum(!lacks_a_value(sides[[2]])) # the others have no say
  if (length(own) && length(own) == complete && identical(own, sort(keys))) {
    return(!none)
  }
  by_chance <- (sum(duplicated(own) | duplicated(own, fromLast = TRUE)) + 1) / (length(own) + 2)
  equal <- sum(keys %in% own)
  p_value <- stats::pbinom(equal - 1, complete, by_chance, lower.tail = FALSE)
  if (by_chance >= 0.5 || p_value > NOT_BY_CHANCE) {
    return(none)
  }
  if (equal == complete) !none else keys %in% own
}

NOT_BY_CHANCE <- 1e-6

flat_columns <- function(rows) {
  columns <- lapply(unname(as.list(rows)), function(x) {
    if (is.matrix(x)) asplit(unclass(x), 2) else list(x)
  })
  lapply(unlist(columns, FALSE), function(x) if (is.numeric(x)) signif(as.vector(x), 10) else x)
}

lacks_a_value <- function(columns) Reduce(`|`, lapply(columns, is.na))

keys_of <- function(columns) replace(do.call(paste, columns), lacks_a_value(columns), NA)
