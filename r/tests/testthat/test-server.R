auc <- function() {
  summary(evaluate(test, truth = type, score = risk, positive = "Yes", measures = "auc"))$estimate
}

# A script that is verified runs in an R that the server starts. This one notes its process id.
processes_script <- function(then = "") {
  script <- tempfile(fileext = ".R")
  naming <- 'writeLines(format(Sys.getpid()), "%s.ids")'
  writeLines(c(sprintf(naming, script), then), script)
  script
}
ids_of <- function(script) as.integer(readLines(paste0(script, ".ids")))

server_id <- function() running_server()$process

have_ended <- function(ids) {
  is_running <- function(id) {
    state <- suppressWarnings(try(read.table(sprintf("/proc/%d/stat", id))[[3]], silent = TRUE))
    !inherits(state, "try-error") && state != "Z"
  }
  for (attempt in 1:100) {
    if (!any(vapply(ids, is_running, NA))) {
      return(TRUE)
    }
    Sys.sleep(0.1)
  }
  FALSE
}

test_that("one process serves the session, in its present folder and with its variables", {
  first <- server_id()
  dir.create(folder <- tempfile())
  before <- setwd(folder)
  on.exit(setwd(before))
  Sys.setenv(SOURCE_DATE_EPOCH = 0)
  ev <- evaluate(test, truth = type, score = risk, positive = "Yes", measures = "auc")
  Sys.unsetenv("SOURCE_DATE_EPOCH")
  write_report(ev, "saved.json")
  expect_equal(jsonlite::read_json("saved.json")$setup$created, "1970-01-01T00:00:00Z")
  expect_equal(server_id(), first)
})

test_that("the next call recovers from a crash, between calls or within one", {
  tools::pskill(id <- server_id(), tools::SIGKILL)
  expect_true(have_ended(id))
  Sys.sleep(0.5) # until its last thread has let go of the connection
  expect_equal(auc(), AUC)
  killing <- processes_script(sprintf("tools::pskill(%d, 9); Sys.sleep(60)", server_id()))
  expect_error(verify(killing), class = "rbridge_unavailable_error")
  expect_true(have_ended(ids_of(killing)))
  expect_equal(auc(), AUC)
})

test_that("an interrupt stops the work, and leaves nothing behind", {
  id <- server_id()
  script <- processes_script(sprintf("tools::pskill(%d, 2); Sys.sleep(60)", Sys.getpid()))
  expect_equal(tryCatch(verify(script), interrupt = function(condition) "stopped"), "stopped")
  expect_true(have_ended(c(id, ids_of(script))))
  expect_length(list.files(tempdir(), "^rbridge"), 0)
  expect_equal(auc(), AUC)
})

test_that("a fork has a process of its own, which ends with it", {
  own <- server_id()
  of_forks <- parallel::mclapply(1:2, function(fork) c(server_id(), auc()), mc.cores = 2)
  expect_equal(sapply(of_forks, `[`, 2), c(AUC, AUC))
  expect_true(have_ended(sapply(of_forks, `[`, 1)))
  expect_equal(server_id(), own)
})

test_that("errors are told apart by their class, and speak R", {
  expect_error(
    evaluate(test, truth = "typ", score = risk),
    '"type"',
    class = "rbridge_column_error"
  )
  expect_error(evaluate(fit, newdata = test, conf_level = TRUE), "not TRUE")
  expect_error(evaluate(fit, newdata = test, cv = 5), "no argument", class = "rbridge_input_error")
})
