# ROCR's performance(), for each run of a prediction object.

record(
  "ROCR::performance",
  c("prediction.obj", "measure", "x.measure"),
  c("fpr.stop", "alpha", "cost.fp", "cost.fn", "window.size"),
  quote(ours$of_performance(prediction.obj, value, measure, x.measure, list(...)))
)

of_performance <- function(prediction, value, measure, x_measure, options) {
  names(options) <- chartr(".", "_", names(options))
  lapply(seq_along(prediction@labels), function(run) {
    labels <- prediction@labels[[run]]
    figures <- stats::setNames(value@y.values[run], measure)
    if (length(value@x.values)) {
      figures[x_measure] <- value@x.values[run]
    }
    list(
      truth = factor(as.character(labels), levels(labels)),
      value = as.numeric(prediction@predictions[[run]]),
      event = levels(labels)[2],
      figures = figures,
      settings = c(list(measure = measure, x_measure = x_measure), options)
    )
  })
}
