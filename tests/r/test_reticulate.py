"""Python hosted by a real R."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from pypdf import PdfReader

from tests.support.private import _r

PAGE = Path(__file__).parents[2] / "docs" / "from-r.md"
EXAMPLES = re.findall(r"```r\n(.*?)```", PAGE.read_text(), re.DOTALL)


@pytest.fixture
def in_r(tmp_path):
    def run(code):
        (tmp_path / "host.R").write_text(code)
        command, environment = _r.rscript()
        environment |= {"RETICULATE_PYTHON": sys.executable, "PYTHONPATH": str(PAGE.parents[1])}
        done = subprocess.run(
            [*command, "host.R"], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stderr

    return run


def test_the_documented_example_writes_a_checked_pdf(in_r, tmp_path):
    # The tests have their Python and their R already.
    example = re.sub(r"^.*(py_require|setup-r).*$", "", EXAMPLES[0], flags=re.MULTILINE)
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
    assert re.search(r"329 used, .*; 3 dropped", first_page)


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


def test_what_reticulate_drops_is_said_and_the_documented_fixes_work(in_r):
    said = in_r(f"""rbridge <- reticulate::import("rbridge_metrics")
        {EXAMPLES[1]}
        stopifnot(
          by_order == 2 / 3, by_name == 2 / 3, cm$positive == "Good",
          ev$value("sensitivity") == 2 / 3, is.nan(caret$RMSE(c(1L, NA), 1:2))
        )
        scored <- data.frame(y = c("a", "b"), p1 = c(0.9, 0.2), p2 = c(0.1, 0.8))
        found <- function(columns) {{
          ev <- rbridge$evaluate(scored,
            truth = "y", probabilities = columns, levels = c("a", "b"), positive = "a"
          )
          c(ev$value("auc"), "names_from_r" %in% sapply(ev$findings, function(x) x$code))
        }}
        stopifnot(found(c(b = "p2", a = "p1")) == 0:1, found(list(b = "p2", a = "p1")) == 1:0)
        message("The faults:")
        caret$sensitivity(rows$pred, rows$obs)
        caret$confusionMatrix(rows$pred, rows$obs)
        caret$confusionMatrix(table(rows))
        caret$postResample(factor(c("a", NA)), factor(c("a", "b")))
        abc <- data.frame(factor(c("a", "b", "c")))
        try(caret$confusionMatrix(abc, abc, prevalence = c(a = 0.2, b = 0.3, c = 0.5)))
        caret$confusionMatrix(abc, abc, prevalence = as.list(c(a = 0.2, b = 0.3, c = 0.5)))
        try(rbridge$evaluate(table(rows), truth_in = "columns"))
    """)
    sound, faulty = said.split("The faults:")
    assert "reticulate" not in sound
    assert faulty.count('"Bad" is taken as the event. Name a class with positive=') == 2
    assert faulty.count("Pass as.data.frame(as.table(x))") == 2
    assert 'NA in pred into the label "NA"' in faulty
    assert "pass as.list(x)" in faulty
