"""The cell that misses a gate is marked, and says why."""

import numpy as np

import rbridge_metrics as rm
from tests.support.reports import html_of, layout_of, table, words_of
from tests.support.samples import PIMA_ROWS, RISKS, quarters


def lit_cells(html):
    return [words_of(cell) for cell in html.select("#page-one td.light.red")]


def test_a_gate_that_is_missed_in_a_group_leaves_no_green_cell(tmp_path):
    rows = PIMA_ROWS.assign(site=np.arange(532) % 2)
    rows.loc[rows["site"] == 1, "glm"] = rows["knn"] / 50 + 0.3
    rows.loc[rows.index[1:400:2], "glm"] = 0.3
    ev = rm.evaluate(rows, **RISKS, score="glm", by="site", require="auc@each>=0.65")
    assert list(ev.requirements["met"]) == [True, True, False]
    html = html_of(ev, tmp_path)
    cell, missed = html.select_one("#page-one .light.red"), ev.requirements["value"].iloc[-1]
    assert words_of(cell).endswith(f"not met in a subgroup: {missed:.3f}")
    assert not html.select("#page-one .light.green")
    assert words_of(html.select_one(".verdict")).startswith("Requirements not met in “site: 1”.")
    assert [words_of(cell.parent.th) for cell in html.select("#groups .light.red")] == ["1"]


def test_the_class_that_misses_its_gate_is_marked(tmp_path):
    truth = np.repeat([*"abcdefg"], 20)
    predicted = np.where(np.isin(np.arange(140), [*range(8), 20]), "g", truth)
    ev = rm.evaluate(truth=truth, predicted=predicted, require="recall[each]>=0.7", bootstrap=0)
    html = html_of(ev, tmp_path)
    for section in ("#page-one", "#classes"):
        (cell,) = html.select(f"{section} td.light.red")
        assert (words_of(cell.parent.th), words_of(cell)[:5]) == ("a", "0.600")
    assert [row["Class"] for row in table(html.select_one("#page-one"), "Class")] == ["a", "b"]


def test_a_missed_gate_on_a_change_or_a_difference_marks_its_figure(tmp_path):
    rows = quarters("ab")
    is_last = rows["period"] == "2025Q4"
    noise = np.random.default_rng(1).lognormal(0, 0.8, is_last.sum())
    rows.loc[is_last, "a"] = (rows.loc[is_last, "a"] * noise).clip(upper=0.99)
    given = {"truth": "bad", "split": "period", "bootstrap": 0}
    ev = rm.evaluate(rows, **given, score="a", require=["auc>=0.5", "auc.change@2025Q4>=0.2"])
    (cell,) = lit_cells(html_of(ev, tmp_path))
    assert "not met for its change: −0." in cell

    ev = rm.evaluate(PIMA_ROWS, **RISKS, score=["glm", "knn"], require="auc.diff>=0.2")
    (cell,) = lit_cells(html_of(ev, tmp_path))
    assert cell.startswith("−0.")
    assert cell.endswith("not met")


def test_a_measure_that_a_group_fails_is_in_the_table_of_groups(tmp_path):
    rows = PIMA_ROWS.assign(site=np.arange(532) % 2)
    ev = rm.evaluate(rows, **RISKS, score="glm", by="site", require="log_loss@each<=0.1")
    assert "Log loss" in table(html_of(ev, tmp_path), "site")[0]


def test_a_range_over_periods_says_which_of_them_were_judged(tmp_path):
    rows = quarters("ab", n=6000)
    rows["period"] = np.arange(len(rows)) % 40 + 1
    require = ["auc>=0.99", "brier@latest<=0.001", "oe_ratio@held_out<=5"]
    ev = rm.evaluate(
        rows, truth="bad", score=["a", "b"], split="period", require=require, bootstrap=0
    )
    summary = table(html_of(ev, tmp_path).select_one("#page-one"), "Measure")
    cells = {row["Measure"]: row["a"] for row in summary}
    total = ev.value("auc", model="a", split="held_out")
    assert cells["AUC"].endswith(f"(combined {total:.3f}) not met in 40 of 40")
    assert cells["Brier score"].endswith("not met in 1 of 1 judged")
    assert cells["O:E ratio"].endswith(" met when combined")


def test_page_one_lists_every_requirement_and_twelve_columns_stay_on_the_page(tmp_path):
    ev = rm.evaluate(
        quarters("abc"),
        truth="bad",
        score=[*"abc"],
        split="period",
        require=["gini>=0.4", "oe_ratio@held_out<=1.25", "grades_too_low@held_out<=0"],
        warn=["gini.low@held_out>=0.4", "psi<=0.1", "gini.change>=-0.5"],
        bootstrap=0,
    )
    html = html_of(ev, tmp_path, audience="credit")
    assert "change in the Gini since “2025Q1” at least −0.5" in words_of(
        html.select_one("#page-one")
    )
    assert layout_of(html).clipped == []


def test_a_gate_that_one_class_misses_has_a_red_cell_on_page_one(tmp_path):
    truth = np.repeat([*"abc"], 20)
    predicted = np.where(np.arange(60) < 8, "c", truth)
    ev = rm.evaluate(truth=truth, predicted=predicted, require="recall[each]>=0.7", bootstrap=0)
    (cell,) = html_of(ev, tmp_path).select("#page-one .light.red")
    assert words_of(cell).endswith("not met for a class: 0.600")
