"""Reports that several tests read. Rendering is slow, so each is made once."""

import gc
from functools import cache

import pandas as pd
import pytest

import rbridge_metrics as rm
from tests.support.reports import Report
from tests.support.samples import DEMO, TASKS, months, rows

_EXTRA = {"regression": {"split": "set"}, "binary": {"score": ["$x^2$", "q"]}}


@pytest.fixture(scope="module", autouse=True)
def fewer_collections():
    """As on the command line. Laying out a page makes many objects, and little garbage."""
    usual = gc.get_threshold()
    gc.set_threshold(200_000)
    yield
    gc.set_threshold(*usual)


@pytest.fixture(scope="session")
def reports(tmp_path_factory):
    """Gives the report of a task, or of a reconciliation."""

    @cache
    def report(kind):
        if kind in TASKS:
            frame = rows().rename(columns={"p": "$x^2$"})
            result = rm.evaluate(frame, **TASKS[kind] | _EXTRA.get(kind, {}), bootstrap=20)
        else:
            result = rm.reconcile(rows(), rows(), score=["p", "q"])
        return Report(result, tmp_path_factory.mktemp(kind))

    return report


@pytest.fixture(scope="session")
def checked(tmp_path_factory):
    """One risk model with no threshold, checked by R, as a PDF."""
    frame = pd.read_csv(DEMO / "pima.csv")
    frame.loc[:2, "glm"] = None
    arguments = {"truth": "diabetes", "score": "glm", "positive": "Yes", "missing": "drop"}
    result = rm.evaluate(frame, **arguments, require="auc.low>=0.9", bootstrap=50, check_r=True)
    document = {"title": "Risk model", "author": "Validation unit", "notes": "Second run."}
    return Report(result, tmp_path_factory.mktemp("checked"), ["pdf"], **document)


@pytest.fixture(scope="session")
def scorecard(tmp_path_factory):
    """The demo's, with two columns of groups, thresholds and a stated prevalence."""
    frame = pd.read_csv(DEMO / "credit.csv")
    frame["age"], frame["site"] = (["<25", "25+", "25+"] * 1017), (frame.index // 2 % 2)
    result = rm.evaluate(
        frame,
        **{"truth": "status", "positive": "bad", "score": "pd", "split": "period"},
        **{"grade": "grade", "by": ["age", "site"], "threshold": [0.3, 0.1], "prevalence": 0.05},
        headline=["gini", "ks", "oe_ratio"],
        require=["oe_ratio@period 3<=1.25", "auc.low>=0.6"],
        warn=["psi@each<=0.1", "ici<=0.5"],
        bootstrap=20,
    )
    return Report(result, tmp_path_factory.mktemp("scorecard"), [], sections="all")


@pytest.fixture(scope="session")
def monitoring(tmp_path_factory):
    """A champion and a challenger in twelve months, of which only the last fails."""
    gates = {
        "require": ["gini>=0.4", "gini>=0.1", "oe_ratio<=1.4"],
        "warn": ["psi<=0.1", "gini>=0.41"],
    }
    result = rm.evaluate(
        months(),
        truth="bad",
        score=["champion", "boosting"],
        split="month",
        grade="rating",
        **gates,
    )
    return Report(result, tmp_path_factory.mktemp("monitoring"), audience="credit")
