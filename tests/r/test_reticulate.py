"""Python hosted by a real R."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from pypdf import PdfReader

from rbridge_metrics import _r

PAGE = Path(__file__).parents[2] / "docs" / "reticulate.md"


@pytest.fixture
def in_r(tmp_path):
    def run(code):
        (tmp_path / "host.R").write_text(code)
        command, environment = _r.rscript()
        environment |= {"RETICULATE_PYTHON": sys.executable}
        done = subprocess.run(
            [*command, "host.R"], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr

    return run


def test_the_documented_example_writes_a_checked_pdf(in_r, tmp_path):
    (example,) = re.findall(r"```r\n(.*?)```", PAGE.read_text(), re.DOTALL)
    in_r(f"""{example}
        kept <- na.omit(test)
        theirs <- ROCR::performance(ROCR::prediction(kept$risk, kept$type), "auc")@y.values[[1]]
        stopifnot(
          is.data.frame(ev$metrics), all.equal(ev$value("auc"), theirs),
          identical(unique(na.omit(ev$metrics$group)), levels(test$age_group)),
          ev$confusion()["Yes", "No"] == sum(kept$risk >= 0.5 & kept$type == "No")
        )
    """)
    first_page = PdfReader(tmp_path / "pima.pdf").pages[0].extract_text()
    assert "R agrees" in first_page
    assert "329 used, 3 dropped" in first_page


def test_no_missing_value_is_lost_without_a_word(in_r):
    in_r("""
        evaluate <- reticulate::import("rbridge_metrics")$evaluate
        rows <- data.frame(
          whole = c(1L, NA, 0L), text = c("1", NA, "0"), flag = c(TRUE, NA, FALSE), p = 3:1 / 4
        )
        rows$level <- factor(rows$text)
        codes <- function(...) {
          sapply(evaluate(..., missing = "drop", bootstrap = 0)$findings, function(x) x$code)
        }
        for (name in c("whole", "text", "level")) {
          stopifnot("rows_dropped" %in% codes(rows, truth = name, score = "p"))
        }
        stopifnot(
          "rows_dropped" %in% codes(truth = rows$whole, score = rows$p),
          "logical_from_r" %in% codes(rows, truth = "flag", score = "p")
        )
        options(reticulate.pandas_use_nullable_dtypes = TRUE)
        found <- codes(rows, truth = "flag", score = "p")
        stopifnot("rows_dropped" %in% found, !"logical_from_r" %in% found)
    """)
