"""Small things that an editor would mark."""

import base64
from urllib.parse import unquote

import numpy as np
import pandas as pd

import rbridge_metrics as rm
from tests.support.cohorts import FIVE_YEARS, GBSG
from tests.support.reports import html_of, table


def test_a_chart_keeps_the_apostrophe_of_its_axis(tmp_path):
    rows = pd.read_csv(GBSG).assign(fold=lambda rows: rows.index % 3 + 1)
    ev = rm.evaluate(rows, **FIVE_YEARS, fold="fold", headline="c_index", bootstrap=0)
    source = html_of(ev, tmp_path, sections=["folds"], time_unit="days").find("img")["src"]
    kind, _, content = source.partition(",")
    svg = base64.b64decode(content).decode() if "base64" in kind else unquote(content)
    assert "Harrell's C" in svg


def test_a_column_of_one_measure_has_one_number_of_decimals(tmp_path):
    rng = np.random.default_rng(0)
    errors = rng.normal(size=800) * np.repeat([6, 30], 400)
    truth = rng.uniform(0, 500, 800)
    ev = rm.evaluate(truth=truth, predicted=truth + errors, by=np.repeat(["a", "b"], 400))
    a, b, *_ = table(html_of(ev, tmp_path).find(id="groups"), "group")
    assert [len(row["RMSE"].split()[0].split(".")[1]) for row in (a, b)] == [3, 3]
