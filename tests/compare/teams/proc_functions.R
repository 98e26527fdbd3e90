suppressPackageStartupMessages(library(pROC))

development <- MASS::Pima.tr
validation <- MASS::Pima.te
models <- list(
  simple = glm(type ~ glu, binomial, development),
  full = glm(type ~ glu + bmi + ped + age, binomial, development)
)

assess <- function(model) {
  risk <- predict(model, validation, type = "response")
  curve <- roc(validation$type, risk, levels = c("No", "Yes"), direction = "<")
  best <- coords(curve, "best", ret = c("threshold", "sensitivity", "specificity"))
  interval <- ci.auc(curve)
  message("AUC ", round(auc(curve), 3), " (95% CI ", round(interval[1], 3), " to ",
          round(interval[3], 3), ")")
  list(curve = curve, cutoff = best$threshold, sens = best$sensitivity,
       brier = mean((risk - (validation$type == "Yes"))^2))
}

results <- lapply(models, assess)
roc.test(results$simple$curve, results$full$curve)
plot(results$full$curve, print.auc = TRUE)
