"""What a report says of its subjects, rows, cells and unjudged models."""

import numpy as np
import pytest

import rbridge_metrics as rm
from tests.support.reports import html_of
from tests.support.samples import codes
from tests.support.verdicts import AMOUNTS, amounts, verdict


def test_a_report_says_what_a_subject_is(tmp_path):
    rows = amounts().assign(school=np.arange(400) // 10)
    ev = rm.evaluate(rows, **AMOUNTS, id="school", bootstrap=0)
    rm.write_report(ev, tmp_path / "report.md", labels={"school": "School number"})
    assert "Each value of “School number” counts as one" in (tmp_path / "report.md").read_text()


def test_a_fault_of_a_model_that_no_gate_judges_leaves_the_green(tmp_path):
    rows = amounts().eval("old = fit / 2")
    ev = rm.evaluate(rows, **AMOUNTS | {"predicted": ["old", "fit"]}, require="fit/r2>=0.9")
    assert "miscalibrated" in codes(ev)
    assert "✅" in verdict(ev, tmp_path)


def test_a_cell_outside_the_required_range_is_not_green_for_another_gate(tmp_path):
    rows = amounts().eval("fit = 2 * fit").assign(year=np.repeat([2023, 2024], 200))
    gates = {"require": "oe_ratio>=0.8", "warn": "oe_ratio@held_out<=1.5"}
    ev = rm.evaluate(rows, **AMOUNTS, split="year", **gates, bootstrap=0)
    assert ev.requirements["met"].tolist() == [False, False, True]
    assert not html_of(ev, tmp_path).select("#page-one td.green")


def test_page_one_says_how_many_of_the_rows_left_out_were_its_own(tmp_path):
    rows = amounts().assign(sample=["train", "test"] * 200)
    rows.loc[[0, 1, 2, 4, 6], "y"] = np.nan
    ev = rm.evaluate(rows, **AMOUNTS, split="sample", missing="drop", bootstrap=0)
    assert "Of the 5 rows left out in all, 1 was in “test”." in html_of(ev, tmp_path).text


def test_r_agrees_on_a_model_with_one_value_in_each_group():
    rows = amounts(300).assign(area=np.arange(300) % 3)
    rows["fit"] = rows["area"].map({0: 97.3, 1: 101.7, 2: 104.1})
    ev = rm.evaluate(rows, **AMOUNTS, by="area", measures="ccc", bootstrap=200, check_r=True)
    assert ev.parity.ok
    assert ev.value("ccc", group=1) == 0


def test_the_verdict_and_the_sign_off_name_a_model_that_was_not_judged(tmp_path):
    rows = amounts().eval("new = fit + 8")
    ev = rm.evaluate(rows, **AMOUNTS | {"predicted": ["fit", "new"]}, require="fit/r2>=0.9")
    html = html_of(ev, tmp_path, sign_off=True)
    for part in (".verdict", "#sign-off"):
        assert "No requirement applies to “new”." in html.select_one(part).text


def test_the_event_rate_of_the_rows_is_given_where_it_is_not_that_of_the_subjects(tmp_path):
    subject = np.r_[np.arange(30).repeat(3), np.arange(30, 100)]
    score = np.random.default_rng(0).uniform(0.1, 0.9, 160)
    ev = rm.evaluate(truth=subject < 30, score=score, id=subject, bootstrap=0)
    assert "90 of the rows (56%) are events" in html_of(ev, tmp_path).text


def test_a_withheld_figure_that_misses_its_gate_is_not_called_unjudged(tmp_path):
    rows = amounts().assign(ward=["small"] * 3 + ["large"] * 397)
    rows.loc[:2, "fit"] += 50
    page = html_of(rm.evaluate(rows, **AMOUNTS, by="ward", require="mae@each<=10"), tmp_path)
    assert "which is not met" in page.select_one(".verdict").text
    assert "not judged" not in page.text


def test_a_model_that_has_only_warnings_is_said_to_have_no_requirement(tmp_path):
    rows = amounts().eval("old = fit + 3")
    gates = {"require": ["fit/r2>=0.9", "rmse.diff<=0"], "warn": "bias<=1"}
    ev = rm.evaluate(rows, **AMOUNTS | {"predicted": ["old", "fit"]}, **gates)
    assert "No requirement applies to “old”." in html_of(ev, tmp_path).select_one(".verdict").text


@pytest.mark.parametrize(("limit", "light"), [(0, "green"), (-5, "red")])
def test_a_difference_with_a_gate_has_a_row_that_alone_is_lit(limit, light, tmp_path):
    rows = amounts().eval("old = fit + 3")
    arguments = {"predicted": ["old", "fit"], "require": f"mae.diff<={limit}"}
    page = html_of(rm.evaluate(rows, **AMOUNTS | arguments), tmp_path)
    (cell,) = page.select("#page-one td.light")
    old, new = ((rows[model] - rows["y"]).abs().mean() for model in ("old", "fit"))
    assert light in cell["class"]
    assert "fit − old" in cell.parent.text
    assert float(cell.text.split()[0].replace("−", "-")) == pytest.approx(new - old, abs=1e-3)


def test_the_label_of_the_id_is_the_word_for_a_subject(tmp_path):
    ev = rm.evaluate(amounts().assign(pair=np.arange(400) // 2), **AMOUNTS, id="pair", bootstrap=0)
    page = html_of(ev, tmp_path, audience="clinical", labels={"pair": "twin pair"})
    assert "on 200 twin pairs, from 400 rows" in page.select_one("#page-one").text
    assert "patient" not in page.select_one("#page-one").text
