melanoma <- transform(MASS::Melanoma, status = c(1, 0, 2)[status])
train <- melanoma[c(TRUE, FALSE), ]
new <- melanoma[c(FALSE, TRUE), ]
times <- c(1000, 2000, 3000)
Surv <- survival::Surv
Hist <- prodlim::Hist

expect_as_score <- function(ev, models, formula, ...) {
  scored <- riskRegression::Score(models, formula, new, times = times, null.model = FALSE, ...)
  expect_equal(estimate(ev, "auc"), scored$AUC$score$AUC)
  expect_equal(estimate(ev, "brier"), scored$Brier$score$Brier)
}

test_that("models of competing risks, and a Cox model beside them, get the figures of Score", {
  models <- list(
    cph = rms::cph(Surv(time, status == 1) ~ age + ulcer, train, x = TRUE, y = TRUE, surv = TRUE),
    csc = riskRegression::CSC(Hist(time, status) ~ age + thickness, train),
    fgr = riskRegression::FGR(Hist(time, status) ~ sex + thickness, train, cause = 1)
  )
  ev <- evaluate(models, newdata = new, horizon = times, measures = c("auc", "brier"))
  expect_as_score(ev, models, Hist(time, status) ~ 1, cause = 1)

  other <- evaluate(
    models["csc"],
    newdata = new,
    horizon = times,
    positive = 2,
    measures = c("auc", "brier")
  )
  expect_as_score(other, models["csc"], Hist(time, status) ~ 1, cause = 2)
  expect_error(evaluate(models$fgr, newdata = new, horizon = 1000, positive = 2), "the cause 1")
  expect_error(evaluate(models$csc, newdata = new), "as horizon")

  any_death <- rms::cph(Surv(time, status > 0) ~ age, train, x = TRUE, y = TRUE, surv = TRUE)
  expect_error(
    evaluate(list(a = any_death, b = models$csc), newdata = new, horizon = 1000),
    "same outcome"
  )
  for (model in models) {
    own <- evaluate(model, newdata = train, horizon = 2000, measures = "auc")
    expect_contains(own$findings$code, "training_rows_only")
  }
})

test_that("Hist is an outcome, also with named causes and without censoring code 0", {
  csc <- riskRegression::CSC(Hist(time, status) ~ age + thickness, train)
  risks <- riskRegression::predictRisk(csc, new, times)
  new$cause <- c("alive", "melanoma", "another")[new$status + 1]
  ev <- evaluate(
    new,
    truth = Hist(time, cause, cens.code = "alive"),
    positive = "melanoma",
    score = risks,
    horizon = times,
    measures = c("auc", "brier")
  )
  expect_as_score(ev, list(csc), Hist(time, status) ~ 1, cause = 1)
})

test_that("a survival forest and a parametric model give their risks, and gaps keep their place", {
  models <- list(
    forest = ranger::ranger(
      Surv(time, status == 1) ~ age + thickness,
      train,
      num.trees = 30,
      seed = 1
    ),
    weibull = survival::survreg(Surv(time, status == 1) ~ age + thickness, train)
  )
  gaps <- rbind(transform(new[1:3, ], age = NA), new)
  ev <- evaluate(
    models,
    newdata = gaps,
    horizon = times,
    missing = "drop",
    measures = c("auc", "brier")
  )
  expect_as_score(ev, models, Hist(time, status == 1) ~ 1)
})

test_that("any model of two classes gives its probabilities", {
  formula <- type ~ glu + bmi + age
  pima <- transform(MASS::Pima.tr, site = rep(1:10, 20))
  test$site <- 1
  brier_of <- function(model, ...) {
    estimate(evaluate(model, newdata = test, positive = "Yes", measures = "brier", ...), "brier")
  }
  expect_brier <- function(model, risk, ...) {
    expect_equal(brier_of(model, ...), mean((risk - (test$type == "Yes"))^2))
  }

  expect_equal(brier_of(rms::lrm(formula, pima)), brier_of(fit), tolerance = 1e-6)
  expect_brier(tree <- rpart::rpart(formula, pima), predict(tree, test)[, "Yes"])
  expect_error(evaluate(tree, newdata = test), "Which class is the event")
  expect_brier(lda <- MASS::lda(formula, pima), predict(lda, test)$posterior[, "Yes"])
  expect_brier(net <- nnet::multinom(formula, pima, trace = FALSE), predict(net, test, "probs"))
  bayes <- e1071::naiveBayes(formula, pima) # which keeps no formula
  expect_error(brier_of(bayes), "Give it as truth")
  expect_brier(bayes, predict(bayes, test, "raw")[, "Yes"], truth = type)
  mixed <- suppressMessages(lme4::glmer(type ~ scale(glu) + (1 | site), pima, binomial))
  expect_brier(mixed, predict(mixed, test, type = "response"))
})

test_that("any model of amounts or of many classes gives those", {
  rows <- mtcars[21:32, ]
  models <- list(
    ols = rms::ols(mpg ~ wt, mtcars[1:20, ]),
    tree = rpart::rpart(mpg ~ wt, mtcars[1:20, ]),
    svm = e1071::svm(mpg ~ wt, mtcars[1:20, ])
  )
  errors <- sapply(models, function(model) mean(abs(predict(model, rows) - rows$mpg)))
  expect_equal(estimate(evaluate(models, newdata = rows, measures = "mae"), "mae"), unname(errors))

  flowers <- iris[c(FALSE, TRUE), ]
  ordinal <- rms::lrm(Species ~ Sepal.Length, iris[c(TRUE, FALSE), ])
  of_truth <- predict(ordinal, flowers, type = "fitted.ind")[cbind(1:75, flowers$Species)]
  ev <- evaluate(ordinal, newdata = flowers, measures = "log_loss")
  expect_equal(estimate(ev, "log_loss"), -mean(log(of_truth)))
})

test_that("a model that cannot be used gets a line of R that works", {
  path <- glmnet::glmnet(as.matrix(mtcars[c("wt", "hp")]), mtcars$mpg)
  ordinal <- rms::orm(mpg ~ wt, mtcars)
  for (model in list(path, ordinal)) {
    error <- expect_error(
      evaluate(model, newdata = mtcars, truth = mpg),
      class = "rbridge_model_error"
    )
    eval(parse(text = grep("p <- ", strsplit(conditionMessage(error), "\n")[[1]], value = TRUE)))
    expect_gt(estimate(evaluate(mtcars, truth = mpg, predicted = p, measures = "r2"), "r2"), 0.7)
  }
})

test_that("a model's own rows are known by what it uses and keeps, whatever became of its data", {
  is_apparent <- function(model, rows) {
    ev <- evaluate(model, newdata = rows, horizon = 2000, measures = "auc")
    "training" %in% ev$metrics$split
  }
  data <- train
  models <- list(
    rms::cph(Surv(time, status == 1) ~ age + thickness, data, x = TRUE, y = TRUE, surv = TRUE),
    riskRegression::CSC(Hist(time, status) ~ age + thickness, data),
    riskRegression::FGR(Hist(time, status) ~ age + thickness, data, cause = 1),
    ranger::ranger(Surv(time, status == 1) ~ age + thickness, data, num.trees = 5)
  )
  for (model in models) {
    expect_true(is_apparent(model, transform(rbind(train[-1, ], new), sex = "relabelled")))
    expect_false(is_apparent(model, new))
  }
  data <- new
  for (model in models[1:3]) {
    expect_true(is_apparent(model, train))
    expect_false(is_apparent(model, new))
  }
  for (model in models) {
    expect_error(evaluate(model, newdata = new, horizon = 9000), "earlier horizon")
  }
})
