test_that("a glm predicts its second class, whichever is called the event", {
  ev <- evaluate(fit, newdata = test, bootstrap = 0)
  expect_equal(estimate(ev, "oe_ratio"), sum(test$type == "Yes") / sum(test$risk))
  ev <- evaluate(fit, newdata = test, positive = "No", measures = c("auc", "oe_ratio"))
  expect_equal(summary(ev)$estimate, c(AUC, sum(test$type == "No") / sum(1 - test$risk)))
})

test_that("several models are compared, on the scale of their formula", {
  fits <- list(small = lm(log(mpg) ~ wt, mtcars), large = lm(log(mpg) ~ wt + hp, mtcars))
  ev <- evaluate(fits, newdata = mtcars, measures = "r2", by = am)
  expect_equal(estimate(ev, "r2"), unname(sapply(fits, function(each) summary(each)$r.squared)))
  expect_equal(ev$comparisons$model, "large")
  ev <- evaluate(list(a = fit, b = update(fit, . ~ glu)), newdata = test, measures = "auc")
  expect_equal(estimate(ev, "auc"), c(AUC, auc_of(test$glu, test$type == "Yes")))
})

test_that("a Cox model gives its risks at the horizon, and incomplete rows keep their place", {
  lung <- survival::lung
  strata <- survival::strata
  cox <- survival::coxph(survival::Surv(time, status) ~ age + ph.ecog + strata(sex), lung)
  ev <- evaluate(cox, newdata = lung, horizon = 365, missing = "drop", bootstrap = 0)
  kept <- lung[!is.na(lung$ph.ecog), ]
  risk <- 1 - predict(cox, transform(kept, time = 365), type = "survival")
  observed <- 1 - summary(survival::survfit(survival::Surv(time, status) ~ 1, kept), 365)$surv
  expect_equal(estimate(ev, "oe_ratio"), observed / mean(risk))
})

test_that("a train object gives its resamples, or its predictions of new rows", {
  set.seed(1)
  control <- caret::trainControl("cv", 3, savePredictions = "final", classProbs = TRUE)
  trained <- caret::train(
    type ~ glu + bmi + age,
    MASS::Pima.tr,
    method = "glm",
    trControl = control
  )
  means <- subset(evaluate(trained, measures = "accuracy")$metrics, scope == "fold_mean")
  expect_equal(means$estimate, trained$results$Accuracy)
  both <- evaluate(list(a = fit, b = trained), newdata = test, positive = "Yes", measures = "auc")
  expect_equal(estimate(both, "auc"), c(AUC, AUC))
  gaps <- transform(test, bmi = replace(bmi, 1:5, NA))
  ev <- evaluate(trained, newdata = gaps, missing = "drop", measures = "auc")
  expect_equal(estimate(ev, "auc"), auc_of(test$risk[-(1:5)], test$type[-(1:5)] == "Yes"))
})

test_that("so do a tidymodels result and a workflow", {
  set.seed(1)
  flow <- workflows::workflow(type ~ glu + bmi + age, parsnip::logistic_reg())
  control <- tune::control_resamples(save_pred = TRUE)
  results <- tune::fit_resamples(flow, rsample::vfold_cv(MASS::Pima.tr, 3), control = control)
  means <- subset(
    evaluate(results, positive = "Yes", measures = "auc")$metrics,
    scope == "fold_mean"
  )
  expect_equal(means$estimate, subset(tune::collect_metrics(results), .metric == "roc_auc")$mean)
  ev <- evaluate(parsnip::fit(flow, MASS::Pima.tr), newdata = test, measures = "auc")
  expect_equal(estimate(ev, "auc"), AUC)
})

test_that("an outcome that a recipe transforms is judged on that scale", {
  logged <- recipes::step_log(recipes::recipe(mpg ~ wt, mtcars), mpg, skip = FALSE)
  trained <- caret::train(logged, mtcars, method = "lm", trControl = caret::trainControl("none"))
  flow <- parsnip::fit(workflows::workflow(log(mpg) ~ wt, parsnip::linear_reg()), mtcars)
  ev <- evaluate(list(train = trained, flow = flow), newdata = mtcars, measures = "r2")
  expect_equal(estimate(ev, "r2"), rep(summary(lm(log(mpg) ~ wt, mtcars))$r.squared, 2))
  skipped <- recipes::step_log(recipes::recipe(mpg ~ wt, mtcars), mpg, skip = TRUE)
  flow <- parsnip::fit(workflows::workflow(skipped, parsnip::linear_reg()), mtcars)
  expect_error(evaluate(flow, newdata = mtcars), "truth", class = "rbridge_input_error")
  new <- mtcars[21:32, ]
  ev <- evaluate(lm(scale(mpg) ~ wt, mtcars[1:20, ]), newdata = new, measures = "mae")
  errors <- predict(lm(mpg ~ wt, mtcars[1:20, ]), new) - new$mpg
  expect_equal(estimate(ev, "mae"), mean(abs(errors)) / sd(mtcars$mpg[1:20]))
})

test_that("a model's own rows give apparent performance, and say so", {
  set.seed(1)
  noise <- data.frame(y = rbinom(100, 1, 0.5), matrix(rnorm(2500), 100))
  overfitted <- glm(y ~ ., binomial, noise)
  for (rows in list(noise, noise[100:1, ], noise[1:60, ])) {
    ev <- evaluate(overfitted, newdata = rows, measures = "auc", require = "auc>0.5")
    expect_true("training_rows_only" %in% ev$findings$code)
    expect_false(ev$requirements$met)
  }
  expect_false(
    "training_rows_only" %in% evaluate(fit, newdata = test, measures = "auc")$findings$code
  )
  both <- evaluate(fit, newdata = rbind(MASS::Pima.tr, MASS::Pima.te), measures = "auc")
  expect_equal(estimate(both, "auc"), AUC)
})

colon <- transform(subset(survival::colon, etype == 2 & !is.na(nodes)), years = time / 365.25)

test_that("a Cox model of only an offset gives each row its own risk", {
  colon$pi <- 0.09 * colon$nodes + 0.5 * colon$extent
  cox <- survival::coxph(survival::Surv(time, status) ~ offset(pi), colon[1:400, ])
  new <- colon[-(1:400), ]
  ev <- evaluate(cox, newdata = new, horizon = 1826, measures = c("c_index", "oe_ratio"))
  expected <- survival::concordance(
    survival::Surv(time, status) ~ pi,
    new,
    reverse = TRUE,
    ymax = 1826
  )
  expect_equal(estimate(ev, "c_index"), expected$concordance, tolerance = 1e-6)
  fixed <- survival::coxph(
    survival::Surv(time, status) ~ pi,
    colon[1:400, ],
    init = 1,
    iter.max = 0
  )
  risk <- 1 - predict(fixed, transform(new, time = 1826), type = "survival")
  observed <- 1 - summary(survival::survfit(survival::Surv(time, status) ~ 1, new), 1826)$surv
  expect_equal(estimate(ev, "oe_ratio"), observed / mean(risk), tolerance = 1e-6)
})

test_that("a Cox model has no risks beyond its own follow-up, and its times keep their name", {
  early <- transform(colon[1:400, ], status = status * (years <= 2), years = pmin(years, 2))
  cox <- survival::coxph(survival::Surv(years, status) ~ nodes, early)
  new <- colon[-(1:400), ]
  expect_error(
    evaluate(cox, newdata = new, horizon = 5),
    "earlier horizon",
    class = "rbridge_input_error"
  )
  path <- tempfile(fileext = ".md")
  write_report(evaluate(cox, newdata = new, horizon = 2, bootstrap = 0), path)
  expect_match(paste(readLines(path), collapse = " "), "2 years")
})

test_that("a model's own rows stay development rows when the user gives the splits", {
  own <- transform(MASS::Pima.tr, year = rep(2020:2021, 100))
  ev <- evaluate(fit, newdata = own, split = year, require = "auc>=0.7")
  expect_false(any(ev$requirements$met))
  both <- rbind(own, transform(MASS::Pima.te, year = 2022))
  ev <- evaluate(fit, newdata = both, split = year, require = "auc>=0.7")
  expect_equal(ev$requirements$split, "2022")
  expect_error(
    evaluate(fit, newdata = both, split = age > 30),
    "both rows",
    class = "rbridge_input_error"
  )
})

test_that("a Cox model or a matrix of risks is judged at several horizons", {
  gbsg <- survival::gbsg
  cox <- survival::coxph(survival::Surv(rfstime, status) ~ nodes + size, gbsg[1:400, ])
  new <- gbsg[-(1:400), ]
  times <- c(365, 1095)
  risks <- 1 - t(summary(survival::survfit(cox, new), times = times)$surv)
  observed <- 1 - summary(survival::survfit(survival::Surv(rfstime, status) ~ 1, new), times)$surv
  of_model <- evaluate(cox, newdata = new, horizon = times, measures = "oe_ratio")
  expect_equal(summary(of_model)$horizon, times)
  expect_equal(summary(of_model)$estimate, unname(observed / colMeans(risks)))

  of_matrix <- evaluate(
    new,
    truth = survival::Surv(rfstime, status),
    score = risks,
    horizon = times,
    measures = "oe_ratio",
    previous = of_model
  )
  expect_equal(of_matrix$tables$changes$before, unname(observed / colMeans(risks)))
  expect_equal(of_matrix$tables$changes$difference, c(0, 0))
})

test_that("models keep their order when only some give probabilities", {
  set.seed(1)
  fits <- list(old = MASS::lda(Species ~ ., iris), new = ranger::ranger(Species ~ ., iris))
  ev <- evaluate(fits, newdata = iris, measures = "accuracy", bootstrap = 0)
  expect_equal(ev$comparisons$baseline, "old")
})
