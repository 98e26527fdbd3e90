"""Captions, notes and names say what a table or a chart really has."""

import io
import re

import docx
import numpy as np
import pandas as pd

import rbridge_metrics as rm
from tests.support.reports import html_of, table_of, words_of
from tests.support.samples import DEMO, PIMA_ROWS, RISKS, quarters


def test_a_grade_that_is_small_for_one_model_keeps_its_name_for_another(tmp_path):
    rows = PIMA_ROWS.assign(few=["AAA"] * 2 + ["B"] * 530, many=["AAA"] * 100 + ["B"] * 432)
    ev = rm.evaluate(rows, **RISKS, score=["glm", "knn"], grade={"glm": "few", "knn": "many"})
    html = html_of(ev, tmp_path, labels={"many": "Rating"})
    assert [row["few"] for row in table_of(html, "“few”, for “glm”")] == ["B", "small grade 1"]
    assert {row["Rating"] for row in table_of(html, "“Rating”, for “knn”")} == {"AAA", "B"}


def test_a_time_to_event_names_its_outcome_and_its_event(tmp_path):
    ev = rm.evaluate(DEMO / "gbsg.csv", truth="status", time="days", score="full", horizon=1826)
    html = html_of(ev, tmp_path, labels={"status": "recurrence", "status=1": "Recurred"})
    assert html.h1.text == "Time-to-event prediction of recurrence"
    assert "The status “Recurred” is the event" in words_of(html.select_one("#follow-up"))


def test_the_caption_speaks_of_a_bar_only_if_one_is_drawn(tmp_path):
    def caption(threshold):
        ev = rm.evaluate(PIMA_ROWS, **RISKS, score="glm", threshold=threshold)
        return words_of(html_of(ev, tmp_path, audience="clinical").select("figcaption")[1])

    assert "A bar" in caption(0.2)
    assert "bar" not in caption(0.5)


def test_a_repeated_caution_points_to_the_same_note(tmp_path):
    rows = PIMA_ROWS[:60].assign(glm=PIMA_ROWS["glm"].round(1))
    ev = rm.evaluate(rows, **RISKS, score=["glm", "knn"], headline=["oe_ratio", "log_loss"])
    html = html_of(ev, tmp_path, sections="all")
    references = re.findall(r"([†‡§¶]+) See the note to Table (\d+)", words_of(html))
    assert len({mark for mark, _ in references}) > 1
    for mark, number in references:
        caption = html.find("span", string=f"Table {number}.")
        notes = [
            words_of(note) for note in caption.find_next(class_="footnotes").select(".caution")
        ]
        assert any(note.split()[0] == mark and "See the note" not in note for note in notes)
    in_full = [words_of(note) for note in html.select(".caution") if "See the" not in note.text]
    assert len({note.split()[0] for note in in_full}) == len(set(in_full))


def test_a_competing_status_can_be_labelled(tmp_path):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        {"status": rng.integers(0, 3, 300), "time": rng.exponential(5, 300), "r": rng.random(300)}
    )
    ev = rm.evaluate(rows, truth="status", time="time", score="r", positive=2, horizon=3)
    html = html_of(ev, tmp_path, labels={"1": "Transplant", "2": "Death"})
    assert "“Death” is the event and “0” is censoring; “Transplant” is a competing" in words_of(
        html
    )


def test_a_stiffer_curve_is_not_left_to_flatter_its_model(tmp_path):
    tied = np.select([PIMA_ROWS["glm"] > 0.8, PIMA_ROWS["glm"] > 0.12], [0.85, 0.35], 0.05)
    ev = rm.evaluate(PIMA_ROWS.assign(tied=tied), **RISKS, score=["glm", "tied"])
    section = html_of(ev, tmp_path, audience="clinical").select_one("#calibration")
    assert "curve of “tied” has fewer knots" in words_of(section)


def test_one_wild_interval_does_not_flatten_a_chart_or_round_its_estimate_away():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=600)
    predicted = truth + rng.normal(0, 0.3, 600)
    predicted[200] += 9
    ev = rm.evaluate(
        truth=truth, predicted=predicted, split=np.repeat([2021, 2022, 2023, 2024], 150)
    )
    assert ev.interval("r2", split=2022)[0] < -10
    assert ev.plot("trend", measure="r2").get_ylim()[0] > 0


def test_white_text_in_word_has_its_background_and_an_interval_stays_whole(tmp_path):
    ev = rm.evaluate(PIMA_ROWS, **RISKS, score=["glm", "knn"], require="auc>=0.99")
    rm.write_report(ev, tmp_path / "a.docx")
    document = docx.Document(io.BytesIO((tmp_path / "a.docx").read_bytes()))
    runs = [run for paragraph in document.paragraphs for run in paragraph.runs]
    white = [run for run in runs if str(run.font.color.rgb) == "FFFFFF"]
    assert [run.text for run in white] == ["Not met:"]
    assert all('w:fill="A3280C"' in run._r.xml for run in white)
    low, high = ev.interval("auc", model="glm")
    assert f"({low:.3f}\xa0to\xa0{high:.3f})" in document.tables[0].cell(1, 1).text


def test_the_conclusion_has_the_unit_of_time_the_labels_and_the_size_of_each_lead(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.normal(size=800)
    rows = pd.DataFrame({"years": rng.exponential(np.exp(-x)), "status": 1, "good": x})
    rows.loc[::9, "status"] = 0
    rows["poor"] = x + rng.normal(0, 3, 800)
    ev = rm.evaluate(rows, truth="status", time="years", score=["poor", "good"], horizon=[1, 2])
    leads = [
        ev.value("c_index", model="good", horizon=horizon)
        - ev.value("c_index", model="poor", horizon=horizon)
        for horizon in (1, 2)
    ]
    said = words_of(html_of(ev, tmp_path, labels={"good": "New"}).select_one("#page-one"))
    sizes = f"by {leads[0]:.3f} and {leads[1]:.3f}, largest p < 0.001"
    assert f"“New” is clearly the better at 1 and 2 years ({sizes})." in said


def test_the_charts_of_many_classes_have_those_that_are_recognised_least(tmp_path):
    rng = np.random.default_rng(0)
    labels = [*"abcdefghijkl"]
    truth = np.repeat(np.arange(12), np.arange(80, 20, -5))
    scores = np.exp(rng.normal(size=(len(truth), 12)))
    scores[np.arange(len(truth)), truth] *= np.where(truth < 4, 1000, 3)  # the commonest are easy
    risks = pd.DataFrame(scores / scores.sum(axis=1, keepdims=True), columns=labels)
    ev = rm.evaluate(truth=np.array(labels)[truth], probabilities=risks, bootstrap=0)
    assert set(ev.table("curves")["label"]) == set("efghijkl")
    said = words_of(html_of(ev, tmp_path).select_one("#discrimination"))
    assert "the 8 of the 12 classes that its model recognises least often." in said


def test_a_finding_on_a_column_does_not_repeat_its_name_for_each_group(tmp_path):
    rows = quarters().assign(site=np.tile(["north", "south"], 2000))
    rows.loc[rows["site"] == "north", "a"] /= 3
    ev = rm.evaluate(rows, truth="bad", score="a", by=["site", "period"], bootstrap=0)
    said = words_of(html_of(ev, tmp_path).select_one("#summary"))
    assert re.search(r"differs by “site” \(O:E ratio \S+ in “south” against \S+ in “north”", said)


def test_every_table_of_a_reconciliation_has_a_number(reports):
    html = reports("reconciliation").html
    numbers = [words_of(number) for number in html.select(".table-caption .number")]
    assert numbers == [f"Table {count + 1}." for count in range(len(html.select("table.numbers")))]
    assert numbers


def test_differences_are_shown_whether_or_not_they_are_clear(tmp_path):
    ev = rm.evaluate(
        PIMA_ROWS, **RISKS, score=["glm", "knn"], threshold=0.3, warn="sensitivity>=0.1"
    )
    shown = {row["Measure"]: row for row in table_of(html_of(ev, tmp_path), "in other measures")}
    assert shown.keys() >= {"Net benefit", "Scaled Brier score"}
    is_case = PIMA_ROWS["diabetes"] == "Yes"
    glm, knn = (
        ((PIMA_ROWS[model] >= 0.3) * (is_case - ~is_case * 3 / 7)).mean()
        for model in ("glm", "knn")
    )
    assert shown["Net benefit"]["Difference knn − glm"].startswith(
        f"{knn - glm:.3f}".replace("-", "−")
    )
    assert {row["Clearly better"] for row in shown.values()} == {"glm", "neither"}


def test_a_wild_limit_is_cut_off_and_leaves_the_other_its_digits(tmp_path):
    rng = np.random.default_rng(0)
    truth = rng.normal(size=150)
    predicted = truth + rng.normal(0, 0.3, 150) + 7 * (np.arange(150) == 0)
    ev = rm.evaluate(truth=truth, predicted=predicted)
    low, high = ev.interval("r2")
    assert low < -10
    assert f"below −10 to {high:.3f}†" in words_of(html_of(ev, tmp_path).select_one("#page-one"))


def test_pools_come_in_the_order_of_their_predictions():
    pools = np.repeat(["Small", "Medium", "Large", "Huge"], 10)
    ev = rm.evaluate(truth=np.arange(40) / 3, predicted=np.arange(40) / 4, grade=pools)
    assert list(ev.table("grades")["grade"]) == ["Small", "Medium", "Large", "Huge"]


def test_the_figures_of_one_model_are_not_repeated_overleaf(tmp_path):
    gates = ["mape<=1.9", "oe_ratio<=2", "max_error<=2"]
    ev = rm.evaluate(PIMA_ROWS, truth="glm", predicted="knn", require=gates)
    assert len(html_of(ev, tmp_path).select("#summary table.overview")) == 1


def test_many_horizons_leave_page_one_the_intervals_of_the_last(tmp_path):
    models = {name: [f"{name}_{year}" for year in (1, 3, 5)] for name in ("size_nodes", "full")}
    rows = pd.read_csv(DEMO / "centres.csv").query("`.imp` == 1").drop(columns=[".imp", ".id"])
    ev = rm.evaluate(rows, truth="status", time="years", score=models, horizon=[1, 3, 5])
    page = html_of(ev, tmp_path, notes="Three lines\nof notes\nhere").select_one("#page-one")
    low, high = ev.interval("auc", model="full", horizon=5)
    assert f"{low:.3f} to {high:.3f}" in words_of(page)
    assert "not confidence intervals" not in words_of(page)


def test_the_concordance_of_paired_rows_is_said_to_have_the_jackknife(tmp_path):
    rows = pd.read_csv(DEMO / "gbsg.csv").assign(person=lambda rows: rows.index // 2)
    ev = rm.evaluate(rows, truth="status", time="days", score="full", horizon=1826, id="person")
    said = words_of(html_of(ev, tmp_path).select_one("#methods"))
    assert "the infinitesimal jackknife for Harrell's C and Uno's C" in said


def test_a_line_that_is_required_of_one_model_says_so(tmp_path):
    given = {"truth": "bad", "score": ["a", "b"], "split": "period", "bootstrap": 0}
    ev = rm.evaluate(quarters("ab"), **given, require="a/auc>=0.6")
    assert "Required: at least 0.6, for “a”" in words_of(
        html_of(ev, tmp_path).select_one(".legend")
    )
