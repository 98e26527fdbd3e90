"""Python hosted by a real R."""

import subprocess
import sys

from pypdf import PdfReader

from tests.support.private import _r

PROGRAM = """
options(reticulate.pandas_use_nullable_dtypes = TRUE)
rbridge <- reticulate::import("rbridge_metrics")
test <- MASS::Pima.te
test$risk <- predict(glm(type ~ glu + bmi, binomial, MASS::Pima.tr), test, type = "response")
test$age_group <- cut(test$age, c(0, 30, Inf), c("young", "older"))
test$flag <- replace(test$type == "Yes", 1:3, NA)
ev <- rbridge$evaluate(test,
  truth = "flag", score = "risk", by = "age_group", missing = "drop", bootstrap = 0,
  threshold_for = list(precision = 0.8), check_r = TRUE
)
rbridge$write_report(ev, "pima.pdf", sections = "summary")
kept <- na.omit(test)
theirs <- ROCR::performance(ROCR::prediction(kept$risk, kept$flag), "auc")@y.values[[1]]
grade <- function(...) factor(c(...), levels = c("Good", "Bad"))
rows <- data.frame(pred = grade("Good", "Good", "Bad", "Bad"))
rows$obs <- grade("Good", "Good", "Good", "Bad")
stopifnot(
  all.equal(ev$value("auc"), theirs),
  identical(unique(na.omit(ev$metrics$group)), levels(test$age_group)),
  ev$confusion()["true", "false"] == sum(kept$risk >= 0.5 & !kept$flag),
  rbridge$caret$sensitivity(rows["pred"], rows["obs"]) == 2 / 3,
  rbridge$caret$confusionMatrix(as.data.frame(table(rows)))$positive == "Good",
  is.nan(rbridge$caret$RMSE(c(1L, NA), 1:2))
)
"""


def test_data_frames_arrive_whole_and_a_warning_says_what_would_not(tmp_path):
    (tmp_path / "host.R").write_text(PROGRAM)
    command, environment = _r.rscript()
    environment |= {"RETICULATE_PYTHON": sys.executable}
    done = subprocess.run(
        [*command, "host.R"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("reticulate drops names") == 1
    assert "R agrees" in PdfReader(tmp_path / "pima.pdf").pages[0].extract_text()
