"""The R calls of a report's appendix run as they are printed, and give the values beside them."""

import tomllib
from importlib.resources import files

import pandas as pd
import pytest

import rbridge_metrics as rm
from tests.support.cohorts import cohort, in_r
from tests.support.reports import html_of, table, words_of
from tests.support.samples import DEMO

CALLS = tomllib.loads((files("rbridge_metrics") / "r_calls.toml").read_text("utf-8"))
SPECIES = ["setosa", "versicolor", "virginica"]


def times(competing):
    rows = cohort(600, competing=competing)
    arguments = {"truth": "status", "time": "time", "score": "new", "horizon": 3, "positive": 1}
    variables = "time <- d$time; status <- d$status; score <- d$new; horizon <- 3"
    return rows, arguments, f"library(survival); library(prodlim); {variables}"


# The rows, their arguments, and the variables as the appendix describes them.
CASES = {
    "binary": (
        pd.read_csv(DEMO / "pima.csv"),
        {"truth": "diabetes", "positive": "Yes", "score": "glm", "threshold": 0.3},
        """truth <- factor(d$diabetes); positive <- "Yes"; event <- as.numeric(truth == positive)
        score <- d$glm; threshold <- 0.3; predicted <- factor(ifelse(score >= 0.3, "Yes", "No"))""",
    ),
    "multiclass": (
        pd.read_csv(DEMO / "iris_probabilities.csv")[10:],
        {"truth": "Species", "probabilities": SPECIES},
        """truth <- factor(d$Species); probs <- as.matrix(d[levels(truth)])
        predicted <- factor(levels(truth)[max.col(probs, "first")], levels(truth))""",
    ),
    "regression": (
        pd.read_csv(DEMO / "cars.csv"),
        {"truth": "price", "predicted": "linear"},
        "truth <- d$price; predicted <- d$linear",
    ),
    "survival": times(competing=False),
    "competing": times(competing=True),
}


@pytest.mark.parametrize("kind", CASES)
def test_every_call_gives_the_value_beside_it(kind, tmp_path):
    rows, arguments, variables = CASES[kind]
    calls = CALLS[kind] | (CALLS["classes"] if kind in ("binary", "multiclass") else {})
    ev = rm.evaluate(rows, **arguments, measures=list(calls), bootstrap=20, check_r=True)
    html = html_of(ev, tmp_path, sections=["figures", "parity"])
    lines = [line for line in table(html.select_one("#parity"), "Figure") if line["R call"]]
    assert {line["R call"] for line in lines} == set(calls.values())
    assert CALLS["variables"][kind] in words_of(html.select_one("#parity"))

    printed = ", ".join(line["R call"] for line in lines)
    values = in_r(f"{variables}\nunname(suppressMessages(c({printed})))", rows)
    expected = [float(line["Python"].replace("−", "-")) for line in lines]
    assert list(values) == pytest.approx(
        expected, rel=1e-6
    )  # glm stops about that near its optimum


def test_weighted_rows_get_no_call_that_would_give_another_value(tmp_path):
    rows, arguments, _ = CASES["regression"]
    ev = rm.evaluate(rows, **arguments, weights="id", measures="rmse", check_r=True)
    assert not html_of(ev, tmp_path).select("#parity code")
