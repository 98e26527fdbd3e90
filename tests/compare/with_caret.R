# Model validation: diabetes risk, logistic regression against kNN
# Input: held-out predictions from 5-fold cross-validation

rm(list = ls())
suppressPackageStartupMessages({
  library(caret)
  library(pROC)
  library(ROCR)
})
set.seed(2024)

df <- data
df$obs <- factor(df$diabetes, levels = c("Yes", "No"))
df$y <- as.integer(df$obs == "Yes")
cutoff <- 0.5

classify <- function(p) factor(ifelse(p >= cutoff, "Yes", "No"), levels = levels(df$obs))

validate <- function(p) {
  cm <- confusionMatrix(data = classify(p), reference = df$obs, positive = "Yes")
  print(cm)

  roc_obj <- roc(df$y, p, ci = TRUE, quiet = TRUE)
  plot(roc_obj, print.auc = TRUE)

  scored <- data.frame(obs = df$obs, pred = classify(p), Yes = p, No = 1 - p)
  rocr <- prediction(p, df$y)
  tpr_fpr <- performance(rocr, "tpr", "fpr")

  list(
    confusion = cm,
    roc = roc_obj,
    best = coords(roc_obj, "best", ret = c("threshold", "sensitivity", "specificity"))[1, ],
    two_class = twoClassSummary(scored, lev = levels(df$obs)),
    pr = prSummary(scored, lev = levels(df$obs)),
    loss = mnLogLoss(scored, lev = levels(df$obs)),
    rocr = list(performance(rocr, "aucpr"), tpr_fpr),
    brier = round(mean((p - df$y)^2), 4),
    n = nrow(df)
  )
}

results <- lapply(df[c("glm", "knn")], validate)

# Is the logistic regression better?
delong <- roc.test(results$glm$roc, results$knn$roc)
cat(sprintf("DeLong p = %.4f\n", delong$p.value))

# Stability over the folds
by_fold <- t(sapply(split(df, df$fold), function(d) postResample(classify(d$glm), d$obs)))
cv <- list(mean = colMeans(by_fold), sd = apply(by_fold, 2, sd))

# Fairness check by age
auc_by_age <- sapply(split(df, df$age_group), function(d) {
  as.numeric(auc(d$y, d$glm, quiet = TRUE))
})

# Calibration
fit <- glm(y ~ qlogis(glm), data = df, family = binomial)
calibration <- c(calibration_slope = unname(coef(fit)[2]), oe_ratio = sum(df$y) / sum(df$glm))

c(results, list(
  delong = delong,
  glm_details = list(folds = by_fold, cv = cv, auc_by_age = auc_by_age, calibration = calibration)
))
