test_that("a checked result is a plain object that prints, plots and reports after it was saved", {
  ev <- evaluate(
    test,
    truth = type,
    score = risk,
    positive = "Yes",
    require = "auc>=0.9",
    check_r = TRUE
  )
  saveRDS(ev, saved <- tempfile())
  expect_identical(again <- readRDS(saved), ev)
  expect_true(ev$parity$ok)
  expect_equal(ev$parity$versions[["R"]], format(getRversion()))
  expect_output(print(again), "AUC .*auc>=0.9 is NOT met.*R agrees")
  expect_identical(as.data.frame(again), ev$metrics)
  expect_identical(ev$requirements$met, FALSE)
  expect_error(write_report(ev, tempfile(fileext = ".R")), "R script") # its file is gone
  write_report(
    again,
    page <- tempfile(fileext = ".md"),
    audience = "clinical",
    sections = "summary"
  )
  expect_match(readLines(page, encoding = "UTF-8"), "332 patients", all = FALSE)

  expect_match(drawn(plot(again, "calibration")), "Observed", all = FALSE)
})

test_that("a chart is drawn in vectors, with its legend, and takes R's arguments", {
  ev <- evaluate(test, truth = type, score = c(risk, glu), positive = "Yes", bootstrap = 0)
  page <- drawn({
    plot(ev, "roc", xlim = c(0, 0.5), main = "Figure 1", labels = c(glu = "Glucose"))
    limits <- graphics::grconvertX(c(-0.02, 0.52), "user", "nfc")
  })
  expect_no_match(page, "/Subtype /Image", useBytes = TRUE)
  for (text in c("(Figure 1)", "(Glucose)", "(risk)", "(0.5)")) {
    expect_match(page, text, fixed = TRUE, all = FALSE, useBytes = TRUE)
  }
  expect_true(limits[1] > 0.05 && limits[1] < 0.2 && limits[2] > 0.9 && limits[2] < 1)
  expect_no_match(drawn(plot(ev, "confusion", model = "risk")), "/Subtype /Image", useBytes = TRUE)

  plot(ev, "roc", file = figure <- tempfile(fileext = ".svg"), width = 3.5, xlab = "False alarms")
  plot(ev, "roc", file = grey <- tempfile(fileext = ".svg"), col = c("black", "grey50"), lty = 1:2)
  expect_match(readLines(grey), "stroke-dasharray.*#7f7f7f", all = FALSE)
  expect_no_match(readLines(grey), "#0072b2")
  expect_match(readLines(figure), 'width="252pt"', all = FALSE)
  expect_match(readLines(figure), ">False alarms<", all = FALSE)
  drawn({
    expect_error(plot(ev, "rock"), 'Did you mean "roc"', class = "rbridge_input_error")
    expect_error(plot(ev, xlim = c(0, NA)), "not c(0, NA)", fixed = TRUE)
    expect_error(plot(ev, labels = c(gluc = "Glucose")), 'Did you mean "glu"')
  })
})

test_that("missing and infinite numbers come back as R has them", {
  frame <- as_frame(list(x = list(1, NULL, "-Infinity"), label = list("NA", NULL, "Infinity")))
  expect_identical(frame, data.frame(x = c(1, NA, -Inf), label = c("NA", NA, "Infinity")))
})

test_that("reconcile takes vectors and frames", {
  found <- reconcile(test$risk, 1 - test$risk, truth = test$type, positive = "Yes")
  expect_false(found$ok)
  expect_contains(found$findings$code, "complement")
  expect_equal(subset(found$metrics, measure == "auc")$a, AUC)
  ours <- cbind(test, id = seq_along(test$risk))
  port <- data.frame(id = rev(ours$id), p = rev(ours$risk))
  found <- reconcile(ours, port, score = c(risk, p), id = id)
  expect_equal(
    summary(found)[c("rows_compared", "rows_differing")],
    c(rows_compared = 332, rows_differing = 0)
  )
  write_report(found, page <- tempfile(fileext = ".md"))
  expect_match(readLines(page), "The predictions agree", all = FALSE)
})

test_that("verify takes R's own figures", {
  test$guess <- factor(ifelse(test$risk > 0.5, "Yes", "No"))
  cm <- caret::confusionMatrix(test$guess, test$type, "Yes")
  found <- verify(cm$overall, test, truth = type, predicted = guess)
  expect_true(found$ok)
  expect_equal(as.data.frame(found)$ours, unname(cm$overall))
  expect_true(verify(cm, test, truth = type, predicted = guess, positive = "Yes")$ok)
  wrong <- data.frame(.metric = c("accuracy", "kap"), .estimate = cm$overall[1:2] + c(0, 0.01))
  expect_equal(verify(wrong, test, truth = type, predicted = guess)$table$ok, c(TRUE, FALSE))
})

test_that("a script is verified, and is not run again for its report", {
  writeLines(
    "cars$p <- predict(lm(dist ~ speed, cars), cars); rmse <- sqrt(mean((cars$p - cars$dist)^2))",
    script <- tempfile(fileext = ".R")
  )
  found <- verify(
    script,
    transform(cars, port = fitted(lm(dist ~ speed))),
    truth = dist,
    predicted = port
  )
  expect_output(print(found), "The port agrees with the script")
  unlink(script)
  saveRDS(found, saved <- tempfile())
  write_report(readRDS(saved), page <- tempfile(fileext = ".md"))
  expect_match(readLines(page), "The port agrees with the script", all = FALSE)
})

test_that("the Python package comes from where this one came", {
  expect_equal(
    python_source(list(RemoteUrl = "git@example.org:team/metrics.git", RemoteSha = "abc")),
    "git+ssh://git@example.org/team/metrics.git@abc"
  )
  hosted <- list(
    RemoteHost = "api.example.org",
    RemoteUsername = "team",
    RemoteRepo = "metrics",
    RemoteSha = "abc"
  )
  for (host in c("api.example.org", "api.example.org/2.0", "https://example.org")) {
    hosted$RemoteHost <- host
    expect_equal(python_source(hosted), "git+https://example.org/team/metrics@abc")
  }
  local <- list(RemoteType = "local", RemoteUrl = "/clone", RemoteSubdir = "r")
  expect_equal(python_source(local), "/clone")
  expect_equal(python_source(list(RemoteType = "local", RemoteUrl = "/clone/r")), "/clone")
  expect_null(python_source(list(RemoteType = "standard", RemoteRepos = "https://example.org")))
})
