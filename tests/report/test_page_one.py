"""Page one: what it says, and that it is one page."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import rbridge_metrics as rm
from tests.support.cohorts import FIVE_YEARS, GBSG
from tests.support.private import record_of
from tests.support.reports import html_of, layout_of, pdf_of, table, text_of, words_of
from tests.support.samples import DEMO, TIED, months, rows

PIMA = {"data": DEMO / "pima.csv", "truth": "diabetes", "positive": "Yes", "bootstrap": 0}


def page_one(result, folder, **document):
    return html_of(result, folder, sections="summary", **document).find(id="page-one")


def test_it_answers_the_readers_questions(checked):
    first, events = text_of(checked.pdf.pages[0]), pd.read_csv(DEMO / "pima.csv")["diabetes"][3:]
    for words in (
        *("Risk model", "Validation unit", "Second run.", "outcomes marked “Yes”"),
        *(f"529 rows, with {sum(events == 'Yes')} events (33%)", "3 rows left out"),
        "Not met: The lower confidence limit of the AUC must be at least 0.9, but is",
        *(f"{checked.result.value('auc'):.3f}", "O:E ratio", "ROC curve", "Calibration curve"),
    ):
        assert words in first
    assert "Calibration" in str(checked.pdf.outline)


def test_rs_agreement_is_quiet_and_its_disagreement_loud(checked, tmp_path):
    assert "R agrees" not in checked.html.select_one(".verdict").text
    assert "the arithmetic, and not the model" in checked.html.find(id="arithmetic").text
    record = record_of(checked.result)
    checks = [*record.parity.checks[:-1], record.parity.checks[-1]._replace(status="mismatch")]
    wrong = rm.Evaluation(replace(record, parity=replace(record.parity, checks=checks)))
    page = page_one(wrong, tmp_path)
    assert page.select_one(".verdict.fail").text.startswith("R disagrees")
    assert "R agrees" not in page.text


class TestPeriods:
    def test_one_table_has_every_model_in_order_of_time_with_one_light_in_a_cell(self, monitoring):
        page, loans = monitoring.html.find(id="page-one"), months().groupby("month", sort=False)
        for row, (month, each) in zip(table(page, "Period")[:-1], loans, strict=True):
            assert (row["Period"], row["Defaults"]) == (month, str(each["bad"].sum()))
            for model in ("champion", "boosting"):
                gini = 2 * roc_auc_score(each["bad"], each[model]) - 1
                assert row[f"{model} Gini"] == f"{gini:.3f}" + " not met" * (month == "Dec-25")
        assert len(page("table")) == 1
        lights = [{"red", "amber", "green"} & {*cell["class"]} for cell in page.select("td.light")]
        assert (len(lights), lights.count({"red"}), lights.count({"green"})) == (72, 2, 70)
        assert [each["alt"] for each in page("img")] == ["Gini by period", "O:E ratio by period"]

    def test_the_worst_news_leads_and_is_said_once(self, monitoring):
        page = monitoring.html.find(id="page-one")
        assert page.select_one(".verdict").text.startswith(
            "Requirements not met in “Dec-25”: each model misses at least one."
        )
        collapse, _grade, comparison = map(words_of, page.select(".findings li"))
        assert collapse.startswith("Both models: Discrimination is worse in “Dec-25”")
        assert re.search("Gini .* for “champion”; .* for “boosting”", collapse)
        assert "“Dec-25” in detail" in monitoring.html.find(id="splits").text
        assert "of the 12 periods" in comparison

    def test_the_body_has_six_pages_at_most(self, monitoring):
        layout = layout_of(monitoring.html)
        assert (layout.body <= 6, layout.clipped, layout.last_page_of_summary) == (True, [], 1)

    @pytest.mark.parametrize("paper", ["a4", "letter"])
    def test_every_failing_one_and_the_latest_are_there(self, paper, tmp_path):
        frame = rows(1600).assign(year=1980 + np.arange(1600) % 40)
        aucs = frame.groupby("year")[["event", "p"]].apply(
            lambda each: roc_auc_score(each["event"] == "yes", each["p"])
        )
        given = {"truth": "event", "positive": "yes", "score": "p", "split": "year"}
        ev = rm.evaluate(frame, **given, measures=["auc"], require=f"auc>={aucs.quantile(0.7)}")
        document = {"paper": paper, "title": "A long title " * 9, "notes": "A line.\n" * 30}
        html = html_of(ev, tmp_path, **document)
        *shown, total = [row["Period"] for row in table(html.find(id="summary"), "Period")]
        assert total == "All periods"
        assert list(map(int, shown)) == sorted({*aucs.index[aucs < aucs.quantile(0.7)], 1980, 2019})
        assert layout_of(html).last_page_of_summary == 1
        assert html.select_one(".notes").text.count("A line.") == 30
        assert len(table(html.find(id="splits"), "Period")) == 41


def test_a_failing_model_is_shown_among_many_better_ones(tmp_path):
    truth = np.arange(1.5, 201)
    models = {f"m{k}": truth + np.resize([k, -k], 200) for k in range(1, 11)}
    ev = rm.evaluate(truth=truth, predicted=models, require="mae<9.5", bootstrap=0)
    page = page_one(ev, tmp_path)
    assert table(page, "Model")[-1]["MAE"].endswith("not met")
    assert "m10" in page("img")[0]["alt"]


def test_a_warning_alone_is_no_failure_and_a_near_miss_shows_as_one(tmp_path):
    page = page_one(rm.evaluate(**TIED, measures=["auc"], warn="auc>=0.7008"), tmp_path)
    assert page.select_one(".verdict").text.startswith("No requirement failed")
    assert page.select_one(".amber .estimate").text == "0.70076"


def test_a_gate_on_a_group_or_a_difference_is_in_the_verdict_and_its_cell_says_which(tmp_path):
    gates = ["auc@21-24>=0.99", "auc.diff.low>=0.1"]
    ev = rm.evaluate(**PIMA, score=["glm", "knn"], by="age_group", require=gates)
    page = page_one(ev, tmp_path)
    said = page.select_one(".verdict.fail").text
    assert f"is {ev.value('auc', model='glm', group='21-24'):.3f} for “glm”" in said
    difference = "limit of the difference in the AUC (“knn” minus “glm”)"
    assert f"{difference} must be at least 0.1" in said
    flags = [flag.text.partition(":")[0] for flag in page.select(".light.red .flag")]
    assert flags == ["not met in a subgroup", "not met in a subgroup", "not met"]


def test_no_failure_is_hidden_behind_another(tmp_path):
    def said(*gates):
        ev = rm.evaluate(**PIMA, score="glm", by="age_group", require=gates)
        return words_of(page_one(ev, tmp_path))

    everywhere = said("auc@each>=0.99")
    assert everywhere.startswith("Requirements not met. Not met: The AUC must be at least 0.99")
    for place in ("overall", "“age_group: 21-24”", "“age_group: 25-34”", "“age_group: 35+”"):
        assert place in everywhere.partition("was evaluated")[0]
    many = said(*(f"auc>=0.9{k}" for k in range(6)), "sensitivity@35+>=0.99")
    assert "missed too: AUC at least 0.95; sensitivity at least 0.99 in “age_group: 35+”." in many
    assert "0.5 or more counts as positive" in many


def test_a_model_is_not_said_to_fail_where_it_passes(tmp_path):
    loans = months().assign(poor=lambda f: np.resize(f["champion"][:99], len(f)))
    given = {"truth": "bad", "score": ["boosting", "poor"], "split": "month"}
    page = page_one(rm.evaluate(loans, **given, measures=["auc"], require="auc>=0.7"), tmp_path)
    assert "for “boosting” in “Dec-25”" in page.text
    assert "for “poor” in all 12 periods" in page.text


def test_what_is_said_of_subgroups_names_its_rows(tmp_path):
    loans = months().assign(half=lambda f: f.index % 2)
    ev = rm.evaluate(loans, truth="bad", score="boosting", split="month", by="half", bootstrap=0)
    assert (
        "by “half” in the held-out periods combined"
        in page_one(ev, tmp_path).select_one(".verdict").text
    )


def test_without_gates_nothing_is_green(tmp_path):
    page = page_one(rm.evaluate(**PIMA, score="glm"), tmp_path)
    assert not page.select(".pass, .green")
    assert "no pass or fail" in page.select_one(".verdict").text


def test_a_threshold_adds_to_a_risk_models_figures(checked, tmp_path):
    def names(page):
        return [each.text for each in page.select(".tiles .name")]

    page = page_one(rm.evaluate(**PIMA, score="glm", threshold=0.2), tmp_path)
    added = ["Sensitivity", "Specificity", "Precision", "NPV", "Net benefit"]
    assert names(page) == names(checked.html) + added
    assert "Calibration slope" in names(page)
    assert "Sensitivity" not in [each.text for each in checked.html("th")]


@pytest.mark.parametrize(
    ("column", "unit", "said"),
    [("days", None, "days"), ("t", "Tage", "Tage"), ("t", None, "time units")],
)
def test_times_have_their_unit(column, unit, said, tmp_path):
    frame = pd.read_csv(GBSG).rename(columns={"days": column})
    ev = rm.evaluate(frame, **FIVE_YEARS | {"time": column}, bootstrap=0)
    text = page_one(ev, tmp_path, time_unit=unit).text
    assert f"1,826 {said}" in text
    assert f"1,645 {said}" in text


def test_it_has_none_of_our_own_syntax(scorecard, monitoring, tmp_path):
    frame = rows().assign(fold=lambda f: "Rep" + f["fold"].astype(str), points=lambda f: 9 * f["p"])
    given = {"truth": "event", "positive": "yes", "score": "points", "fold": "fold"}
    advised = rm.evaluate(frame, **given, bootstrap=0)
    assert sum("Pass " in each.message for each in advised.findings) == 2
    for page in (scorecard.html, monitoring.html, page_one(advised, tmp_path).parent):
        assert not re.search(r"[<>]=|@|--|JSON|draws|gate|Pass ", page.find(id="page-one").text)


def test_a_caution_on_several_models_is_one_footnote(tmp_path):
    truth = np.arange(1.5, 61)
    models = {"a": truth + np.r_[90, np.ones(59)], "b": truth + np.r_[9, np.ones(59)]}
    ev = rm.evaluate(truth=truth, predicted=models, measures=["rmse"], bootstrap=20)
    page = page_one(ev, tmp_path)
    assert [row["RMSE"][-1] for row in table(page, "Model")] == ["†", "†"]
    assert page.text.count(f"† {ev.metrics['caution'][0]}") == 1


def test_a_scorecards_threshold_is_said_the_right_way_round(tmp_path):
    given = {"score": {"a": [5, 6, 7, 8], "b": [5, 7, 6, 8]}, "threshold": {"a": 20 / 3, "b": 7}}
    ev = rm.evaluate(truth=[1, 1, 0, 0], **given, low_is_positive=True, measures=["sensitivity"])
    assert "6.66667 or less for “a” and 7 or less for “b”" in page_one(ev, tmp_path).text


def test_the_summary_alone_is_one_page(scorecard, tmp_path):
    assert len(pdf_of(scorecard.result, tmp_path, sections=["summary"]).pages) == 1
