# Opens a saved model and applies it to rows. The functions of adapters.R are at hand.

# A subclass of lm, such as gam, has a method of its own, and lm's would give it wrong numbers.
can_predict <- function(x) {
  is_a_subclass <- inherits(x, c("lm", "glm")) && !class(x)[1] %in% names(ADAPTERS)
  !is_a_subclass && !inherits(x, c("rms", "glmnet", "cv.glmnet")) && has_own("predict", x)
}

# Leaves the model, and any functions that were saved beside it, in the global environment.
open_model <- function(path) {
  library(splines) # for ns() and bs() in formulas
  file <- gzfile(path, "rb")
  is_workspace <- identical(readBin(file, "raw", 2), charToRaw("RD"))
  close(file)
  objects <- if (is_workspace) mget(load(path, .GlobalEnv), .GlobalEnv) else list(readRDS(path))
  models <- Filter(can_predict, objects)
  if (length(models) != 1) {
    return(list(models = names(models), classes = unname(lapply(objects, class))))
  }
  model <- assign(".model", models[[1]], globalenv())
  lapply(ask_adapter("packages", model), loadNamespace)
  left <- if (length(model[["terms"]]) == 3) model$terms[[2]]
  is_transformed <- is.call(left) && !identical(left[[1]], quote(cbind))
  list(columns = ask_adapter("columns", model), response = if (is_transformed) deparse1(left))
}

# A time without an offset is in the zone of the training rows, in which the model sees them all.
instants <- function(x, zone) {
  with_offset <- as.POSIXct(x, zone, format = "%Y-%m-%d %H:%M:%OS%z")
  local <- as.POSIXct(x, zone, format = "%Y-%m-%d %H:%M:%OS")
  .POSIXct(ifelse(is.na(with_offset), as.numeric(local), as.numeric(with_offset)), zone)
}

# A column with the class that it had in the training rows.
restored <- function(x, kind, zone) {
  switch(kind, logical = as.logical(x), Date = as.Date(x), POSIXct = instants(x, zone), x)
}

# The model's predictions for n rows, with any warnings that R gave.
apply_model <- function(columns, kinds, zones, n) {
  rows <- list2DF(Map(restored, columns, kinds, zones), n)
  said <- NULL
  set.seed(1) # forests and kNN break ties at random
  result <- withCallingHandlers(
    predicted_for(.model, rows),
    warning = function(warning) said <<- union(said, conditionMessage(warning))
  )
  c(result, list(warnings = said))
}
