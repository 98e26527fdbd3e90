# Evaluates `questions` about the rows bound in this environment; follows definitions.R.

# These functions are defined anew for each request; compiling them would cost more than it saves.
compiler::enableJIT(0)

# Many figures come from one call, so the last few results are kept.
remembered <- function(compute) {
  force(compute)
  recent <- list()
  function(...) {
    arguments <- list(...)
    for (entry in recent) if (identical(entry$arguments, arguments)) return(entry$value)
    value <- compute(...)
    recent <<- c(list(list(arguments = arguments, value = value)), head(recent, 3))
    value
  }
}

postResample <- remembered(caret::postResample)
confusionMatrix <- remembered(caret::confusionMatrix)
R2 <- caret::R2
prediction <- remembered(ROCR::prediction)
performance <- remembered(ROCR::performance)
roc <- remembered(function(...) pROC::roc(..., quiet = TRUE))
ci.auc <- function(...) pROC::ci.auc(...)
roc.test <- remembered(function(...) pROC::roc.test(...))
multiclass.roc <- function(...) pROC::multiclass.roc(...)
one_against_rest <- remembered(one_against_rest)
steps <- remembered(steps)
logistic <- remembered(logistic)

if (!is.null(classes)) {
  truth <- factor(classes[truth], classes)
  event <- as.numeric(truth == classes[positive])
  if (!is.null(probs)) colnames(probs) <- classes
  predicted <- switch(classes_from,
    predicted = predicted,
    threshold = ifelse(score >= threshold, positive, 3 - positive),
    highest = max.col(probs, ties.method = "first")
  )
  predicted <- factor(classes[predicted], classes)
}
if (is.null(w)) w <- rep(1, length(truth))

rows <- environment()
lapply(questions, function(question) {
  tryCatch(
    as.numeric(unlist(eval(str2lang(question$code), question$variables, rows))),
    error = function(error) {
      if (inherits(error, "packageNotFoundError")) stop(error) else conditionMessage(error)
    }
  )
})
