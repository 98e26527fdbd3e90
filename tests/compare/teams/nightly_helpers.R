log_line <- function(format, ...) message("[nightly] ", sprintf(format, ...))
log_loss <- function(event, risk) -mean(ifelse(event, log(risk), log(1 - risk)))
