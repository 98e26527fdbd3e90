fit <- glm(type ~ glu + bmi + age, binomial, MASS::Pima.tr)
test <- MASS::Pima.te
test$risk <- predict(fit, test, type = "response")

estimate <- function(ev, name, ...) subset(summary(ev), measure == name)$estimate

auc_of <- function(score, is_event) {
  mean(sign(outer(score[is_event], score[!is_event], "-")) + 1) / 2
}
AUC <- auc_of(test$risk, test$type == "Yes")

# The lines of the PDF file that some code draws.
drawn <- function(code) {
  grDevices::pdf(path <- tempfile(), compress = FALSE, useKerning = FALSE)
  tryCatch(force(code), finally = grDevices::dev.off())
  iconv(readLines(path), "latin1", "UTF-8")
}
