"""The tables of a report hold the figures of the rows that they name."""

import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

import rbridge_metrics as rm
from tests.support.reports import html_of, table, table_of
from tests.support.samples import DEMO, TIED, rows

LOANS = pd.read_csv(DEMO / "credit.csv").assign(bad=lambda loans: loans["status"] == "bad")
HELD_OUT = LOANS[LOANS["period"] != "development"]


def number(cell):
    return float(cell.split()[0].strip("*").replace("−", "-").replace(",", ""))


def near(value):
    return pytest.approx(value, abs=5.1e-4)


def test_grades_have_counts_an_exact_interval_and_the_tests_caveat(scorecard):
    section = scorecard.html.find(id="calibration")
    for row, (grade, loans) in zip(table(section, "grade"), HELD_OUT.groupby("grade"), strict=True):
        events = int(loans["bad"].sum())
        low, high = stats.binomtest(events, len(loans)).proportion_ci()
        assert (row["grade"], row["Rows"], row["Events"]) == (grade, str(len(loans)), str(events))
        assert number(row["Predicted"]) == near(loans["pd"].mean())
        assert row["95% interval"] == f"{low:.3f} to {high:.3f}"
    assert "p (Hosmer-Lemeshow): The test" in section.text
    assert "ICI" in [each.text for each in section("th")]


def test_grades_are_followed_across_splits(scorecard):
    for row in table_of(scorecard.html, "observed rate by band and"):
        loans = LOANS[(LOANS["period"] == "period 3") & (LOANS["grade"] == row["Band"])]
        assert row["period 3"].endswith(f" {loans['bad'].sum()} of {len(loans)}")


def test_each_chosen_threshold_has_a_row(scorecard):
    shown = table(scorecard.html.find(id="thresholds"), "Threshold")
    assert [row["Threshold"] for row in shown] == ["0.3", "0.1"]
    for row in shown:
        cut = float(row["Threshold"])
        found, alarms = (
            (HELD_OUT["pd"][HELD_OUT["bad"] == bad] >= cut).mean() for bad in (True, False)
        )
        assert number(row["Sensitivity"]) == near(found)
        benefit = 0.05 * found - 0.95 * alarms * cut / (1 - cut)
        assert number(row["Net benefit at stated prevalence"]) == near(benefit)


def test_splits_are_set_against_the_development_rows(scorecard):
    auc = {name: roc_auc_score(each["bad"], each["pd"]) for name, each in LOANS.groupby("period")}
    shown = table(scorecard.html.find(id="splits"), "Difference")
    auc["All held out"] = roc_auc_score(HELD_OUT["bad"], HELD_OUT["pd"])
    assert len(shown) == 4
    for row in shown:
        later, base = row["Difference"].split(" − ")
        assert number(row["Gini"]) == near(2 * (auc[later] - auc[base]))


def test_each_column_of_groups_has_events_calibration_and_a_test(scorecard):
    section, young = scorecard.html.find(id="groups"), HELD_OUT[HELD_OUT.index % 3 == 0]
    by_age = table(section, "age")
    assert [row["age"] for row in by_age] == ["<25", "25+", "All rows", "Do groups differ?"]
    assert by_age[0]["Events"] == str(young["bad"].sum())
    assert number(by_age[0]["O:E ratio"]) == near(young["bad"].sum() / young["pd"].sum())
    assert table(section, "site")[-1]["Calibration slope"].startswith("p ")


def test_tenths_add_up_to_the_test_rows(reports, tmp_path):
    html = html_of(reports("regression").result, tmp_path, sections="errors")
    shown, test = table(html, "Tenth"), rows().query("set == 'test'")
    total = sum(number(row["Rows"]) * number(row["Observed"]) for row in shown)
    assert total == pytest.approx(test["amount"].sum(), rel=1e-3)


def test_the_appendix_comes_last_and_names_the_source_of_each_check(checked):
    appendix = checked.html("section")[-1]
    sources = {row["Figure"]: row["Source"] for row in table(appendix, "Figure")}
    assert sources["AUC"] == "ROCR, pROC"
    assert "Kappa" not in sources  # it is at a threshold that nobody chose
    assert sources["Calibration slope"] == "stats"
    assert "R checked the rows as we read them" in appendix.text  # they came in a frame


def test_a_notebook_gets_the_verdicts_in_the_themes_own_text_colour():
    evaluation = rm.evaluate(**TIED, measures=["auc"], warn="auc>=0.9")._repr_html_()
    reconciliation = rm.reconcile(["<b>", "x"], ["<b>", "y"])._repr_html_()
    assert "Amber:</strong> auc&gt;=0.9 is NOT met" in evaluation
    assert "The predictions differ." in reconciliation
    assert "color:" not in evaluation + reconciliation
