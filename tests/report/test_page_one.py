"""Page one: what it says, and that it is one page."""

import re

import numpy as np
import pandas as pd
import pytest

import rbridge_metrics as rm
from tests.support.reports import html_of, layout_of, table, text_of
from tests.support.samples import DEMO, TIED, rows


def test_it_answers_the_readers_questions(checked):
    first, events = text_of(checked.pdf.pages[0]), pd.read_csv(DEMO / "pima.csv")["diabetes"][3:]
    for words in (
        *("Risk model", "Validation unit", "Second run.", "R agrees", "Positive class Yes"),
        *(f"529 used, with {sum(events == 'Yes')} events (33%); 3 dropped", "Requirements not met"),
        *("Red: not met AUC, lower limit at least 0.9", f"{checked.result.value('auc'):.3f}"),
        *("O:E ratio", "ROC curve", "Calibration curve"),
    ):
        assert words in first


def test_figures_at_a_threshold_that_nobody_chose_move_back(checked):
    assert "Sensitivity" not in checked.html.find(id="summary").text
    order = [section["id"] for section in checked.html("section")]
    assert order.index("calibration") < order.index("figures") < order.index("confusion")
    late = [row["At the default threshold"] for row in table(checked.html, "At the default")]
    assert "Sensitivity" in late
    assert "AUC" not in late
    assert "default of 0.5" in checked.html.find(id="figures").text


def test_a_report_on_one_model_has_six_pages_and_an_outline(checked):
    pdf = checked.pdf
    fonts = [
        each.get_object()["/BaseFont"] for each in pdf.pages[0]["/Resources"]["/Font"].values()
    ]
    has_arials_widths = re.search("Arial|Helvetica|Liberation", " ".join(fonts))
    assert len(pdf.pages) <= (6 if has_arials_widths else 7)  # the last resort, DejaVu, is wider
    assert f"2 of {len(pdf.pages)}" in text_of(pdf.pages[1])
    assert "Confusion matrix" in str(pdf.outline)


def test_lights_have_their_word_and_place_and_the_gravest_comes_first(scorecard):
    lights = [(r["Light"], r["Judged on"]) for r in table(scorecard.html, "Light")]
    assert lights[:2] == [("Red: not met", "period 3"), ("Amber: warning", "period 2")]
    assert ("Green: met", "period 1 and period 3") in lights
    assert scorecard.html.select_one(".verdict").text.startswith("Requirements not met.")


def test_every_split_is_there_with_its_rows_and_events(scorecard):
    loans = pd.read_csv(DEMO / "credit.csv").groupby("period")["status"]
    expected = [(name, f"{len(each):,}", str(sum(each == "bad"))) for name, each in loans]
    shown = table(scorecard.html.find(id="summary"), "Split")
    assert [(row["Split"], row["Rows"], row["Events"]) for row in shown] == expected
    assert [bool(row["PSI"]) for row in shown] == [False, True, True, True]


def test_a_warning_alone_is_no_failure_and_a_near_miss_shows_as_one(tmp_path):
    ev = rm.evaluate(**TIED, measures=["auc"], warn="auc>=0.7008")  # it is 0.70076
    html = html_of(ev, tmp_path)
    assert html.select_one(".verdict").text.startswith("No requirement failed")
    assert table(html, "Light")[0]["Value"] == "0.70076"


def test_each_doubtful_interval_points_to_its_own_caution(tmp_path):
    truth = np.arange(1.5, 61)
    models = {"a": truth + np.r_[90, np.ones(59)], "b": truth + np.r_[9, np.ones(59)]}
    ev = rm.evaluate(truth=truth, predicted=models, measures=["rmse"], bootstrap=20)
    html = html_of(ev, tmp_path)
    summary, figures = html.find(id="summary"), html.find(id="figures")
    assert [row["RMSE"][-1] for row in table(summary, "Model")] == ["†", "†"]
    assert "† This interval is in doubt: see the findings." in summary.text
    for cell, caution in zip(figures.select("td.interval"), ev.metrics["caution"], strict=True):
        assert caution in summary.text
        assert f"{cell.text[-1]} {caution}" in figures.text


def test_a_scorecards_threshold_is_said_the_right_way_round(tmp_path):
    given = {"score": {"a": [5, 6, 7, 8], "b": [5, 7, 6, 8]}, "threshold": {"a": 20 / 3, "b": 7}}
    ev = rm.evaluate(truth=[1, 1, 0, 0], **given, low_is_positive=True, measures=["sensitivity"])
    assert "6.66667 or less for a and 7 or less for b" in html_of(ev, tmp_path).text


def test_it_is_one_full_page(checked, scorecard, reports):
    for report in (checked, scorecard, reports("regression")):
        summary = re.sub("(?<=</section>).*", "", str(report.html), flags=re.DOTALL)
        layout = layout_of(summary)
        assert layout.last_page_of_summary == 1
        assert layout.filled > 0.8


@pytest.mark.parametrize("paper", ["a4", "letter"])
def test_what_does_not_fit_follows_and_nothing_is_lost(paper, tmp_path):
    frame = rows(600).assign(year=2000 + np.arange(600) % 20)
    gates = [f"auc@each>=0.{limit}" for limit in range(70, 90, 4)]
    given = {"truth": "event", "positive": "yes", "score": "p", "split": "year", "warn": gates}
    ev = rm.evaluate(frame, **given, measures=["auc"])
    html = html_of(ev, tmp_path, paper=paper, title="A long title " * 9, notes="A line.\n" * 30)
    assert layout_of(html).last_page_of_summary == 1
    assert all(gate in html.text for gate in gates)
    assert len(html.select(".findings li")) == len(ev.findings) > 0
    assert html.select_one(".notes").text.count("A line.") == 30
    assert len(table(html.find(id="splits"), "Split")) == 20
