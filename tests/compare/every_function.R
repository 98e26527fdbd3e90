# Every recorded function, with the arguments that change its definition.
library(caret)
library(pROC)
library(survival)
set.seed(1)

n <- 120
y <- factor(sample(c("no", "yes"), n, TRUE))
p <- round(plogis(rnorm(n) + (y == "yes")), 2) # with ties
p <- pmin(pmax(p, 0.01), 0.99)
q <- plogis(rnorm(n) + 2 * (y == "yes"))
called <- factor(ifelse(p > 0.6, "yes", "no"))
w <- runif(n)
three <- factor(sample(c("a", "b", "c"), n, TRUE))
shares <- prop.table(matrix(runif(3 * n), n, dimnames = list(NULL, levels(three))) + diag(3)[three, ] / 3, 1)
guess <- factor(levels(three)[max.col(shares)], levels(three))
never_c <- factor(replace(guess, guess == "c", "a"), levels(three))
amount <- rexp(n) + 1
estimate <- amount + rnorm(n, 0.1, 0.3)
gaps <- replace(estimate, 3, NA)

# caret
confusionMatrix(called, y, positive = "yes", prevalence = 0.1)
confusionMatrix(replace(called, 2, NA), y, mode = "everything")
confusionMatrix(never_c, three)
confusionMatrix(table(guess, three), prevalence = c(a = 0.2, b = 0.3, c = 0.5))
postResample(guess, three)
postResample(gaps, amount)
for (f in c(RMSE, MAE, R2)) print(c(f(estimate, amount), f(gaps, amount), f(gaps, amount, na.rm = TRUE)))
R2(estimate, amount, formula = "traditional")
for (f in c(sensitivity, specificity, posPredValue, negPredValue, precision, recall, F_meas)) {
  print(f(called, y))
  print(f(called, y, "yes"))
  print(f(table(called, y)))
}
posPredValue(called, y, prevalence = 0.2)
F_meas(called, y, beta = 2)
sensitivity(table(guess, three), c("a", "b"))
binary <- data.frame(obs = y, pred = called, no = 1 - p, yes = p)
for (f in c(defaultSummary, twoClassSummary, prSummary, mnLogLoss)) print(f(binary, levels(y)))
multiClassSummary(data.frame(obs = three, pred = guess, shares), levels(three))
train(Species ~ ., iris, "knn", trControl = trainControl("repeatedcv", 3, repeats = 2))
train(mpg ~ wt, mtcars, "lm", trControl = trainControl("LOOCV"))
train(recipes::recipe(mpg ~ wt, mtcars), mtcars, "lm", trControl = trainControl(number = 3))
train(iris[1:2], iris$Species, "rpart", trControl = trainControl("cv", 3, savePredictions = TRUE))
fits <- lapply(c(mpg ~ wt, mpg ~ hp), train, mtcars, "lm", trControl = trainControl("cv", 3))
summary(resamples(fits))

# ROCR
run <- ROCR::prediction(p, y)
for (measure in c("auc", "aucpr", "acc", "f", "lift")) print(ROCR::performance(run, measure))
ROCR::performance(run, "prec", "rec")
ROCR::performance(run, "auc", fpr.stop = 0.2)
ROCR::performance(run, "cost", cost.fn = 5)
ROCR::performance(ROCR::prediction(list(p, q), list(y, y), c("yes", "no")), "auc")

# pROC
first <- roc(y, p, ci = TRUE)
second <- roc(y ~ q, direction = ">", percent = TRUE)
auc(y, gaps)
auc(first, partial.auc = c(1, 0.8))
auc(first, partial.auc = c(0.9, 0.6), partial.auc.focus = "se", partial.auc.correct = TRUE)
ci.auc(second, conf.level = 0.9)
roc(controls = p[y == "no"], cases = p[y == "yes"])
roc(aSAH$outcome, aSAH$wfns)
roc.test(first, roc(y, q), alternative = "less")
coords(first)
coords(first, "best", ret = c("threshold", "accuracy", "ppv", "npv", "youden", "tp"))
coords(second, "best", best.method = "closest.topleft")
coords(second, c(0.4, 0.5))
coords(first, 0.5)
multiclass.roc(three, shares)
multiclass.roc(three, shares[, 1])

# yardstick
of_classes <- c(
  "accuracy", "mcc", "kap", "sens", "sensitivity", "recall", "spec", "specificity", "precision", "ppv",
  "npv", "f_meas", "j_index", "bal_accuracy", "detection_prevalence"
)
metric <- function(name) getExportedValue("yardstick", paste0(name, "_vec"))
for (name in of_classes) {
  print(metric(name)(y, called))
  print(metric(name)(y, called, event_level = "second", case_weights = w))
  print(metric(name)(three, never_c))
  print(metric(name)(three, guess, estimator = "macro_weighted"))
  print(metric(name)(three, guess, estimator = "micro"))
}
yardstick::kap_vec(three, guess, weighting = "quadratic")
yardstick::ppv_vec(y, called, prevalence = 0.1)
yardstick::f_meas_vec(y, called, beta = 2)
for (name in c("roc_auc", "average_precision", "pr_auc", "gain_capture", "mn_log_loss", "brier_class")) {
  print(metric(name)(y, 1 - p))
  print(metric(name)(y, p, event_level = "second"))
  print(metric(name)(three, shares))
}
yardstick::roc_auc_vec(y, p, event_level = "second", case_weights = w)
yardstick::roc_auc_vec(three, shares, estimator = "macro_weighted")
yardstick::roc_aunu_vec(three, shares)
yardstick::roc_aunp_vec(three, shares)
yardstick::mn_log_loss_vec(y, p, sum = TRUE)
for (name in c("rmse", "mae", "rsq", "rsq_trad", "mape", "smape", "msd", "ccc")) {
  print(metric(name)(amount, gaps))
  print(metric(name)(amount, gaps, na_rm = FALSE))
}
yardstick::rmse_vec(amount, estimate, case_weights = w)
yardstick::ccc_vec(amount, estimate, bias = TRUE)

# rms, survival and riskRegression
rms::val.prob(q, y == "yes", pl = FALSE)
rms::val.prob(logit = qlogis(p), y = as.numeric(y == "yes"), pl = FALSE)
time <- ceiling(10 * rexp(n, q))
status <- rbinom(n, 1, 0.7)
cause <- status * sample(2, n, TRUE)
yardstick::concordance_survival_vec(Surv(time, status), 1 - p)
concordance(Surv(time, status) ~ p)
concordance(Surv(time, status) ~ p + q, reverse = TRUE, ymax = 15, timewt = "n/G2")
concordance(Surv(time, status) ~ p, weights = w)
concordance(coxph(Surv(time, status) ~ q))
concordance(lm(amount ~ estimate))
Hist <- prodlim::Hist
rows <- data.frame(time, status, cause, event = as.numeric(y == "yes"))
riskRegression::Score(list(p, q), event ~ 1, rows)
riskRegression::Score(list(a = cbind(p, q)), Hist(time, status) ~ 1, rows, times = c(8, 15))
riskRegression::Score(list(a = p), Hist(time, cause) ~ 1, rows, times = 10, cause = 2, summary = "ipa")
rows$other <- c(0, 2, 1)[cause + 1]
riskRegression::Score(list(a = p), Hist(time, other) ~ 1, rows, times = 10, cause = 1)
