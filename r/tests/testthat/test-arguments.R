test_that("columns may be bare, quoted, computed or held in a variable", {
  chosen <- "glu"
  ev <- test |>
    evaluate(
      truth = "type",
      score = list(a = risk, b = "bmi"),
      positive = "Yes",
      measures = "auc"
    )
  expect_equal(estimate(ev, "auc"), c(AUC, auc_of(test$bmi, test$type == "Yes")))
  ev <- evaluate(test, truth = type == "Yes", score = chosen, measures = "auc")
  expect_equal(estimate(ev, "auc"), auc_of(test$glu, test$type == "Yes"))
  ev <- evaluate(truth = test$type, score = predict(fit, test), positive = "Yes", measures = "auc")
  expect_equal(estimate(ev, "auc"), AUC)
})

test_that("an argument that was passed on is found where it was written", {
  passing <- function(...) evaluate(test, ..., measures = "auc")
  signed <- function(sign) {
    passing(truth = type, score = c(a = risk, b = sign * risk), positive = "Yes")
  }
  expect_equal(estimate(signed(-1), "auc"), c(AUC, 1 - AUC))
})

test_that("factors, NA, dates and names survive, and unused columns stay behind", {
  rows <- transform(
    test,
    sick = replace(type == "Yes", 1:3, NA),
    day = as.Date("2025-01-31") + age %% 2
  )
  rows$size <- factor(ifelse(rows$bmi < 30, "small", "large"), c("small", "large"))
  rows$unused <- survival::Surv(rows$age, rows$npreg > 1)
  rows$nested <- as.list(rows$age)
  ev <- evaluate(
    rows,
    truth = sick,
    score = c(old = risk, new = risk),
    by = size,
    split = day,
    missing = "drop",
    threshold = c(new = 0.2, old = 0.7),
    measures = "sensitivity"
  )
  found <- subset(ev$metrics, is.na(split) & is.na(group) & label == "TRUE")
  risks <- rows$risk[which(rows$sick)]
  expect_equal(found$estimate, c(mean(risks >= 0.7), mean(risks >= 0.2)))
  expect_equal(found$n, c(329, 329))
  expect_equal(unique(ev$metrics$group), c(NA, "small", "large"))
  expect_equal(unique(ev$metrics$split), c(NA, "2025-01-31", "2025-02-01", "held_out"))
  used <- new_rows(rows)
  translated(used, truth = sick, score = "risk", positive = "Yes")
  expect_named(used$used, c("sick", "risk"))
})

test_that("a Surv object is an outcome, with competing events too", {
  gbsg <- survival::gbsg
  theirs <- survival::concordance(survival::Surv(rfstime, status) ~ nodes, gbsg, reverse = TRUE)
  ev <- evaluate(gbsg, truth = survival::Surv(rfstime, status), score = nodes)
  expect_equal(estimate(ev, "c_index"), theirs$concordance)
  gbsg$outcome <- survival::Surv(
    gbsg$rfstime,
    factor(gbsg$status * (1 + gbsg$meno), 0:2, c("no", "a", "b"))
  )
  ev <- evaluate(
    gbsg,
    truth = outcome,
    score = nodes,
    positive = "b",
    horizon = 999,
    measures = "prevalence"
  )
  expect_equal(
    estimate(ev, "prevalence"),
    summary(survival::survfit(outcome ~ 1, gbsg), 999)$pstate[[3]]
  )
  expect_error(
    evaluate(gbsg, truth = survival::Surv(age - 1, age, status), score = nodes),
    "right-censored"
  )
})

test_that("matrices are probabilities, costs or counts", {
  lda <- predict(MASS::lda(Species ~ Sepal.Width, iris))
  costs <- `dimnames<-`(outer(1:3, 1:3, ">") * 5, rep(list(levels(iris$Species)), 2))
  ev <- evaluate(
    iris,
    truth = Species,
    probabilities = lda$posterior[, 3:1],
    costs = costs,
    bootstrap = 0
  )
  expect_equal(estimate(ev, "cost"), mean(costs[cbind(iris$Species, lda$class)]))
  ev <- evaluate(table(lda$class, iris$Species), truth_in = "columns", measures = "precision")
  expect_equal(ev$metrics$estimate[1], mean(iris$Species[lda$class == "setosa"] == "setosa"))
})

test_that("errors are conditions in R's spelling", {
  refused <- function(code, message) expect_error(code, message, class = "rbridge_input_error")
  refused(evaluate(transform(test, risk = NA), truth = bmi, predicted = risk), 'missing = "drop"')
  refused(evaluate(test, truth = "tpye", score = risk), 'Did you mean "type"')
  refused(evaluate(test, truth = type, scores = risk), 'Did you mean "score"')
  refused(evaluate(test, truth = tpye, score = risk), "truth: .*tpye")
  refused(evaluate(test, type, risk), "Name each argument")
  refused(evaluate(test, truth = type, score = risk[1:5]), "a value for each row")
  refused(
    evaluate(test, truth = bmi > 30, score = risk, threshold_for = 0.8),
    "c\\(precision = 0.8\\)"
  )
  refused(evaluate(fit), "newdata = test")
})

test_that("columns that no argument names still show copies, and rows that start late", {
  copies <- cbind(
    test[rep(seq_len(nrow(test)), 3), ],
    .imp = rep(1:3, each = nrow(test)),
    .id = seq_len(nrow(test))
  )
  ev <- evaluate(copies, truth = type, score = risk, positive = "Yes", measures = "auc")
  expect_true("imputed_copies" %in% ev$findings$code)
  Surv <- survival::Surv
  rows <- survival::survSplit(
    Surv(time, status) ~ age,
    survival::veteran,
    cut = 60,
    start = "time1"
  )
  expect_error(
    evaluate(rows, truth = status, time = time, score = age),
    "time1",
    class = "rbridge_input_error"
  )
})
