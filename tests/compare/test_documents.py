"""Scripts and documents run as they do for their owners."""

import pytest

import rbridge_metrics as rm
from tests.support.scripts import GLM, failures

pytestmark = pytest.mark.usefixtures("one_r")

RIGHT, WRONG = "brier <- mean((p - y)^2)", "accuracy <- mean((p > 0.5) != y)"
RAN = 'writeLines("x", "ran.txt")'


def chunk(code, options=""):
    return f"```{{r {options}}}\n{code}\n```\n"


START = chunk(f"{GLM}\n{RIGHT}", "eval=TRUE")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.Rmd", chunk("knitr::opts_chunk$set(eval = FALSE)") + START + chunk(RAN)),
        ("a.Rmd", f"{START}- item\n\n  ```{{r}}\n  #| eval: false\n  {RAN}\n  ```\n"),
        ("a.Rmd", f"{START}````{{verbatim}}\n{chunk(RAN)}````\n"),
        ("a.Rmd", START + chunk(f"#| eval: no\n{RAN}")),
        ("a.Rmd", START + chunk(f"{RAN}\nx <- 1", "eval=-1")),
        ("a.Rmd", START + chunk(RAN, "eval=nrow(test) < 0")),
        ("a.qmd", f"---\nexecute:\n  eval: false\n---\n{START}{chunk(RAN)}"),
        ("a.qmd", f"---\nknitr:\n  opts_chunk:\n    eval: false\n---\n{START}{chunk(RAN)}"),
        ("a.qmd", f"{START}```{{{{r}}}}\n{RAN}\n```\n"),
    ],
)
def test_a_chunk_that_is_switched_off_is_not_run(verify, tmp_path, name, text):
    assert verify(text, name=name).ok
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.Rmd", chunk("", 'child="part.Rmd"')),
        ("a.Rmd", chunk("", 'file="part.R"')),
        ("a.qmd", "\n{{< include part.Rmd >}}\n"),
        ("a.Rmd", chunk("", 'ref.label="later"') + chunk(WRONG, "later, eval=FALSE")),
        ("a.Rmd", chunk(WRONG, 'fig.cap="With eval=FALSE, nothing", cache=TRUE')),
        ("a.Rmd", chunk("knitr::opts_chunk$set(error = TRUE)") + chunk(f"stop('on')\n{WRONG}")),
        ("a.Rmd", f"\nIt is `r {WRONG}`.\n"),
        ("a.qmd", f"\nIt is `{{r}} {WRONG}`.\n"),
    ],
)
def test_code_that_knitr_would_run_is_run(verify, tmp_path, name, text):
    (tmp_path / "part.Rmd").write_text(chunk(WRONG))
    (tmp_path / "part.R").write_text(WRONG)
    result = verify(START + text, name=name)
    assert (result.status, failures(result)) == ("differs", {"accuracy"})
    line = (START + text).splitlines()[result.table.line.max() - 1]
    assert WRONG in line or "part.R" in line
    assert len(list(tmp_path.iterdir())) == 3


def test_a_documents_root_and_parameters(verify, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "cut.txt").write_text("0.3\n")
    text = "---\nparams:\n  file: cut.txt\n---\n" + chunk('knitr::opts_knit$set(root.dir = "data")')
    text += START + chunk("recall <- mean(p[y] > scan(params$file))")
    assert list(verify(text, name="a.Rmd").table.line) == [10, 13]


def test_a_quarto_projects_settings_are_honoured_or_refused(verify, tmp_path):
    (tmp_path / "_quarto.yml").write_text("project:\n  type: default\nexecute:\n  eval: false\n")
    assert verify(START + chunk(RAN), name="a.qmd").ok
    assert not (tmp_path / "ran.txt").exists()
    for header in ("format:\n  html:\n    execute:\n      eval: true", "jupyter: ir"):
        with pytest.raises(rm.InputError, match="only Quarto can"):
            verify(f"---\n{header}\n---\n{START}", name="a.qmd")


def test_an_error_in_a_chunk_has_its_line(verify):
    with pytest.raises(rm.InputError, match="stopped at line 7: no rows"):
        verify(START + chunk("x <- 1\nstop('no rows')"), name="a.Rmd")


@pytest.mark.parametrize("guard", ["sys.nframe() == 0", "!interactive()"])
def test_a_main_guard_and_its_arguments(verify, tmp_path, guard):
    (tmp_path / "library.R").write_text(f"if (sys.nframe() == 0) {RAN}\n")
    code = f"""source("library.R")
        main <- function(args) {{
          {GLM}
          stopifnot(args[1] == "--cut")
          cat("Recall:", mean(p[y] > as.numeric(args[2])))
        }}
        if ({guard}) main(commandArgs(TRUE))"""
    result = verify(code, {"args": ["--cut", "0.3"]})
    assert (result.ok, list(result.table.line)) == (True, [5]), result
    assert not (tmp_path / "ran.txt").exists()


def test_a_sourced_file_is_followed_statement_by_statement(verify, tmp_path):
    (tmp_path / "job.R").write_text(f"share <- 1 / 3\n{GLM}\nmean_age <- mean(test$age)\n{RIGHT}\n")
    result = verify('x <- 1\nsource("job.R")')
    assert result.table[["name", "line", "status"]].to_numpy().tolist() == [["brier", 2, "match"]]


def test_blocks_behave_as_they_do_in_r(verify):
    code = f"""{GLM}; {RIGHT}
        f <- function(x, unused = stop("forced")) {{
          on.exit(seen <<- c(seen, "exit"))
          for (k in 1:5) {{
            if (k == 2) {{ next }}
            if (k == 4) {{ break }}
            seen <<- c(seen, k)
          }}
          stopifnot(identical(substitute(x), quote(p + 1)), identical(parent.frame(), globalenv()))
          repeat {{ if (TRUE) {{ return(invisible(sys.call())) }} }}
        }}
        for (again in 1:3) {{ seen <- NULL; made <- withVisible(f(p + 1)) }}
        stopifnot(seen == c(1, 3, "exit"), !made$visible, identical(made$value, quote(f(p + 1))))
        depth <- function(n) {{ if (n) {{ 1 + depth(n - 1) }} else {{ 0 }} }}
        stopifnot(depth(500) == 500, is.null({{}}), identical(deparse(quote({{ 1 }}))[1], "{{"))
        stopifnot(tryCatch({{ stop("a") }}, error = function(e) {{ TRUE }}))"""
    assert verify(code).ok
