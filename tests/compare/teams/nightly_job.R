#!/usr/bin/env Rscript
here <- dirname(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE)))
source(file.path(here, "nightly_helpers.R"))

main <- function(args) {
  cutoff <- if (length(args)) as.numeric(args[1]) else 0.3
  fit <- glm(type ~ glu + bmi + ped + age, binomial, MASS::Pima.tr)
  risk <- predict(fit, MASS::Pima.te, type = "response")
  event <- MASS::Pima.te$type == "Yes"
  log_line("log loss = %.5f", log_loss(event, risk))
  log_line("recall = %.4f", mean(risk[event] >= cutoff))
  0
}

status <- main(commandArgs(trailingOnly = TRUE))
quit(save = "no", status = status)
stop("This line is never reached.")
