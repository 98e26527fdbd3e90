"""What a reader must not miss or misread: harm, outcomes that are not in, names and lights."""

import io
import re

import docx
import numpy as np
import pandas as pd
import pytest

import rbridge_metrics as rm
from tests.support.reports import html_of, layout_of, table, words_of
from tests.support.samples import DEMO

PIMA = pd.read_csv(DEMO / "pima.csv")
RISKS = {"truth": "diabetes", "positive": "Yes", "bootstrap": 0}


def quarters(models="a", n=1000):
    rng = np.random.default_rng(0)
    risk = rng.beta(2, 20, 4 * n)
    rows = pd.DataFrame({"bad": (rng.random(4 * n) < risk).astype(int)})
    rows["period"] = np.repeat([f"2025Q{number}" for number in range(1, 5)], n)
    return rows.assign(**{model: risk ** rng.uniform(0.9, 1.2) for model in models})


def messages(ev, code):
    return [finding.message for finding in ev.findings if finding.code == code]


def test_a_model_that_does_harm_at_its_threshold_is_said_to():
    rows = PIMA.assign(wrong=np.sqrt(PIMA["glm"].sample(frac=1, random_state=0).to_numpy()))
    ev = rm.evaluate(rows, **RISKS, score=["glm", "wrong"], threshold=0.6)
    is_case, is_treated = rows["diabetes"] == "Yes", rows["wrong"] >= 0.6
    benefit = (is_treated * (is_case - ~is_case * 0.6 / 0.4)).mean()
    (said,) = messages(ev, "worse_than_default")
    assert said.startswith('"wrong": At a threshold of 0.6, using the model does more harm')
    assert f"none (net benefit lower by {-benefit:.3f}," in said


def test_a_period_of_zeros_is_questioned_on_page_one(tmp_path):
    rows = quarters()
    arguments = {"truth": "bad", "score": "a", "split": "period", "bootstrap": 0}
    assert not messages(rm.evaluate(rows, **arguments), "no_events_in_split")

    rows.loc[rows["period"] == "2025Q4", "bad"] = 0
    ev = rm.evaluate(rows, **arguments, require="oe_ratio@held_out<=1.25")
    first = words_of(html_of(ev, tmp_path).select_one("#page-one .findings li"))
    assert first.startswith("There is no event in “2025Q4”")
    assert f"about {rows['bad'].sum() / 3:.0f}." in first


def test_a_green_verdict_does_not_call_all_outcomes_pending(tmp_path):
    rows = quarters().astype({"bad": float})
    rows.loc[rows["period"] == "2025Q4", "bad"] = np.nan
    ev = rm.evaluate(rows, truth="bad", score="a", split="period", require="auc>=0.5", bootstrap=0)
    assert words_of(html_of(ev, tmp_path).select_one(".verdict")) == (
        "Requirements met, where the outcomes are in. The requirement was: AUC at least 0.5. "
        "There are no outcomes yet for “2025Q4”."
    )


def test_a_grade_that_is_small_for_one_model_keeps_its_name_for_another(tmp_path):
    rows = PIMA.assign(few=["AAA"] * 2 + ["B"] * 530, many=["AAA"] * 100 + ["B"] * 432)
    ev = rm.evaluate(rows, **RISKS, score=["glm", "knn"], grade={"glm": "few", "knn": "many"})
    html = html_of(ev, tmp_path, labels={"many": "Rating"})
    assert [row["glm by few"] for row in table(html, "glm by few")] == ["B", "small grade 1"]
    assert {row["knn by Rating"] for row in table(html, "knn by Rating")} == {"AAA", "B"}


def test_a_gate_that_is_missed_in_a_group_leaves_no_green_cell(tmp_path):
    rows = PIMA.assign(site=np.arange(532) % 2)
    rows.loc[rows["site"] == 1, "glm"] = rows["knn"] / 50 + 0.3
    rows.loc[rows.index[1:400:2], "glm"] = 0.3
    ev = rm.evaluate(rows, **RISKS, score="glm", by="site", require="auc@each>=0.65")
    assert list(ev.requirements["met"]) == [True, True, False]
    html = html_of(ev, tmp_path)
    assert words_of(html.select_one("#page-one .light.red")).endswith("not met in a subgroup")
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


def test_a_time_to_event_names_its_outcome_and_its_event(tmp_path):
    ev = rm.evaluate(DEMO / "gbsg.csv", truth="status", time="days", score="full", horizon=1826)
    html = html_of(ev, tmp_path, labels={"status": "recurrence", "status=1": "Recurred"})
    assert html.h1.text == "Time-to-event prediction of recurrence"
    assert "The status “Recurred” is the event" in words_of(html.select_one("#follow-up"))


def test_the_caption_speaks_of_a_bar_only_if_one_is_drawn(tmp_path):
    def caption(threshold):
        ev = rm.evaluate(PIMA, **RISKS, score="glm", threshold=threshold)
        return words_of(html_of(ev, tmp_path, audience="clinical").select("figcaption")[1])

    assert "the bar" in caption(0.2)
    assert "bar" not in caption(0.5)  # a third have diabetes, so treating all is then of no use


def test_a_repeated_caution_points_to_the_same_note(tmp_path):
    rows = PIMA[:60].assign(glm=PIMA["glm"].round(1))
    ev = rm.evaluate(rows, **RISKS, score=["glm", "knn"], headline=["oe_ratio", "log_loss"])
    html = html_of(ev, tmp_path, sections="all")
    references = re.findall(r"See the note (\S) to Table (\d+)", words_of(html))
    assert len({mark for mark, _ in references}) > 1
    for mark, number in references:
        caption = html.find("span", string=f"Table {number}.")
        notes = [
            words_of(note) for note in caption.find_next(class_="footnotes").select(".caution")
        ]
        assert any(note.startswith(mark) and "See the note" not in note for note in notes)


def test_white_text_in_word_has_its_background_and_an_interval_stays_whole(tmp_path):
    ev = rm.evaluate(PIMA, **RISKS, score=["glm", "knn"], require="auc>=0.99")
    rm.write_report(ev, tmp_path / "a.docx")
    document = docx.Document(io.BytesIO((tmp_path / "a.docx").read_bytes()))
    runs = [run for paragraph in document.paragraphs for run in paragraph.runs]
    white = [run for run in runs if str(run.font.color.rgb) == "FFFFFF"]
    assert [run.text for run in white] == ["Not met:", "Required:"]
    assert all('w:fill="A3280C"' in run._r.xml for run in white)
    low, high = ev.interval("auc", model="glm")
    assert f"({low:.3f}\xa0to\xa0{high:.3f})" in document.tables[0].cell(1, 1).text


def test_scikit_learns_name_for_an_average_is_answered_with_ours():
    with pytest.raises(rm.InputError, match=r"as in f1\.macro"):
        rm.evaluate(truth=[*"abc"], predicted=[*"abb"], require="f1_macro>0.5")


def lit_cells(html):
    return [words_of(cell) for cell in html.select("#page-one td.light.red")]


def test_a_pass_on_a_period_of_zeros_is_not_green(tmp_path):
    rows = quarters()
    rows.loc[rows["period"] == "2025Q4", "bad"] = 0
    ev = rm.evaluate(
        rows, truth="bad", score="a", split="period", require="oe_ratio@held_out<=1.25"
    )
    verdict = html_of(ev, tmp_path).select_one(".verdict")
    assert "pass" not in verdict["class"]
    assert words_of(verdict).startswith("Requirements met, but on data that are in doubt.")
    assert "There is no event in “2025Q4”" in words_of(verdict)


def test_a_pass_that_the_interval_does_not_bear_out_says_so(tmp_path):
    rows = PIMA.assign(site=["small"] * 30 + ["large"] * 502)
    ev = rm.evaluate(rows, **RISKS, score="glm", by="site", require="auc@each>=0.72")
    auc = ev.metrics.query("measure == 'auc' and group.notna()").set_index("group")
    assert auc.loc["small", "low"] < 0.72 < auc.loc["large", "low"]
    assert words_of(html_of(ev, tmp_path).select_one(".verdict")).endswith(
        "Met by the estimate, but not by its whole confidence interval: "
        "AUC at least 0.72 in “site: small”."
    )


def test_a_missed_gate_on_a_change_or_a_difference_marks_its_figure(tmp_path):
    rows = quarters("ab")
    is_last = rows["period"] == "2025Q4"
    noise = np.random.default_rng(1).lognormal(0, 0.8, is_last.sum())
    rows.loc[is_last, "a"] = (rows.loc[is_last, "a"] * noise).clip(upper=0.99)
    given = {"truth": "bad", "split": "period", "bootstrap": 0}
    ev = rm.evaluate(rows, **given, score="a", require=["auc>=0.5", "auc.change@2025Q4>=0.2"])
    (cell,) = lit_cells(html_of(ev, tmp_path))
    assert cell.endswith("not met for its change")

    ev = rm.evaluate(PIMA, **RISKS, score=["glm", "knn"], require="auc.diff>=0.2")
    (cell,) = lit_cells(html_of(ev, tmp_path))
    assert cell.endswith("not met against the first model")


def test_a_measure_that_a_group_fails_is_in_the_table_of_groups(tmp_path):
    rows = PIMA.assign(site=np.arange(532) % 2)
    ev = rm.evaluate(rows, **RISKS, score="glm", by="site", require="log_loss@each<=0.1")
    assert "Log loss" in table(html_of(ev, tmp_path), "site")[0]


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


def test_rows_of_zero_weight_cannot_earn_a_pass():
    is_missed = (PIMA["diabetes"] == "Yes") & (PIMA["glm"] < 0.5)
    given = {**RISKS, "score": "glm", "weights": "w", "require": "auc>=0.9"}
    ev = rm.evaluate(PIMA.assign(w=np.where(is_missed, 0, 1)), **given)
    assert ev.value("auc") > 0.9
    assert not ev.requirements["met"].any()
    assert "100% of them" in messages(ev, "dropped_rows_differ")[0]

    by_chance = PIMA.assign(w=np.arange(532) % 10 > 0).astype({"w": float})
    assert rm.evaluate(by_chance, **given | {"require": "auc>=0.8"}).requirements["met"].all()


def test_a_printed_result_names_every_requirement_that_is_missed():
    require = ["auc>=0.99", "brier@2025Q4<=0.001"]
    ev = rm.evaluate(
        quarters("abc"), truth="bad", score=list("abc"), split="period", require=require
    )
    assert "brier@2025Q4<=0.001 is NOT met" in str(ev)


def test_larger_errors_in_a_group_are_not_called_worse_service():
    rng = np.random.default_rng(0)
    scale = np.repeat([1, 10], 300)
    truth = scale * rng.normal(10, 2, 600)
    rows = pd.DataFrame({"y": truth, "p": truth + scale * rng.normal(size=600), "size": scale})
    (said,) = messages(
        rm.evaluate(rows, truth="y", predicted="p", by="size"), "subgroup_served_worse"
    )
    assert 'larger in "10" than in "1"' in said
    assert said.endswith("the outcome has another size or spread there.")


def test_explained_variance_has_the_same_interval_whatever_the_bias():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=2000)
    predicted = truth + rng.normal(size=2000) / 2
    plain, biased = (
        rm.evaluate(truth=truth, predicted=predicted + bias, measures="explained_variance").metrics
        for bias in (0, 1e7)
    )
    assert biased[["low", "high"]].to_numpy() == pytest.approx(
        plain[["low", "high"]].to_numpy(), rel=1e-7
    )


def test_a_pass_says_how_many_rows_it_was_judged_without(tmp_path):
    rows = PIMA.assign(glm=PIMA["glm"].mask(PIMA.index % 4 == 0))
    ev = rm.evaluate(rows, **RISKS, score="glm", missing="drop", require="auc.low>=0.7")
    said = words_of(html_of(ev, tmp_path).select_one(".verdict"))
    assert said.endswith("The figures leave out 133 of the 532 rows, which lack a value.")

    rows = PIMA.assign(w=np.where(PIMA.index % 4 == 0, 0, 1))
    ev = rm.evaluate(rows, **RISKS, score="glm", weights="w", require="auc.low>=0.7")
    assert words_of(html_of(ev, tmp_path).select_one(".verdict")).endswith("a value or a weight.")


def test_a_stiffer_curve_is_not_left_to_flatter_its_model(tmp_path):
    tied = np.select([PIMA["glm"] > 0.8, PIMA["glm"] > 0.12], [0.85, 0.35], 0.05)
    ev = rm.evaluate(PIMA.assign(tied=tied), **RISKS, score=["glm", "tied"])
    section = html_of(ev, tmp_path, audience="clinical").select_one("#calibration")
    assert "“tied” allow only a stiffer calibration curve" in words_of(section)


def test_a_threshold_below_every_risk_is_said_to_tell_nothing():
    ev = rm.evaluate(PIMA, **RISKS, score="glm", threshold=1e-4)
    assert (
        "the classification is the same for every row" in messages(ev, "class_never_predicted")[0]
    )


def test_a_value_that_seems_to_meet_its_gate_is_not_given_as_the_failure(tmp_path):
    rows = PIMA.iloc[:18]
    low = rm.evaluate(rows, truth="glm", predicted="knn").interval("r2")[0]
    ev = rm.evaluate(rows, truth="glm", predicted="knn", require=f"r2.low>={low - 0.01:.3f}")
    said = words_of(html_of(ev, tmp_path).select_one(".verdict"))
    assert "which is not shown. That interval may be too narrow" in said


def test_a_pass_on_the_development_rows_alone_is_not_green(tmp_path):
    given = {"truth": "bad", "score": "a", "split": "period", "development": "2025Q1"}
    ev = rm.evaluate(quarters(), **given, require="auc@2025Q1>=0.6")
    page = html_of(ev, tmp_path).select_one("#page-one")
    assert "only on the rows that were used in development" in words_of(
        page.select_one(".unchecked")
    )
    assert "The rows of “2025Q1” were used in development." in words_of(page)


def test_a_change_that_is_met_by_its_estimate_alone_says_so_beside_a_warning(tmp_path):
    given = {"truth": "bad", "score": "a", "split": "period", "warn": "auc>=0.99"}
    ev = rm.evaluate(quarters(n=600), **given, require="auc.change@2025Q4>=-0.1")
    assert ev.requirements.query("requirement.str.contains('change')")["met"].all()
    said = words_of(html_of(ev, tmp_path).select_one(".verdict"))
    assert "not by its whole confidence interval: change in the AUC since" in said


def test_the_same_predictions_are_no_previous_evaluation_whatever_the_groups(tmp_path):
    given = {"data": DEMO / "pima.csv", **RISKS, "score": "glm"}
    ev = rm.evaluate(
        **given, previous=rm.evaluate(**given, by="age_group"), require="auc.change>=-0.1"
    )
    assert "but on data that are in doubt" in words_of(html_of(ev, tmp_path).select_one(".verdict"))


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
    assert cells["AUC"].endswith(f"(total {total:.3f}) not met in 40 of 40")
    assert cells["Brier score"].endswith("not met in 1 of 1 judged")
    assert cells["O:E ratio"].endswith(" met in total")


def test_a_difference_in_f1_is_called_that_of_the_macro_average(tmp_path):
    rng = np.random.default_rng(0)
    truth = rng.choice(list("abc"), 300)
    predicted = {"old": truth, "new": np.where(rng.random(300) < 0.3, "a", truth)}
    for gate in ("f1.diff>=0", "f1.macro.diff>=0"):
        ev = rm.evaluate(truth=truth, predicted=predicted, require=gate, bootstrap=0)
        said = words_of(html_of(ev, tmp_path).select_one(".verdict"))
        assert "The difference in the macro F1 (a model's minus that of “old”) must be" in said
    with pytest.raises(rm.InputError, match="no other average"):
        rm.evaluate(truth=truth, predicted=predicted, require="f1.weighted.diff>=0", bootstrap=0)


def test_a_difference_names_no_average_that_its_measure_lacks():
    amounts = {"truth": "glm", "predicted": {"a": "knn", "b": "glm"}}
    with pytest.raises(rm.InputError, match="no other average"):
        rm.evaluate(PIMA, **amounts, require="rmse.macro.diff<=1")
    with pytest.raises(rm.InputError, match="no other average"):
        rm.evaluate(PIMA, **RISKS, score=["glm", "knn"], require="auc.macro.diff>=0")


def test_other_rows_of_the_same_file_are_not_called_the_same(tmp_path):
    halves = np.repeat(["train", "test"], 266)
    PIMA.assign(one=halves, other=halves[::-1]).to_csv(tmp_path / "rows.csv")
    given = {"data": tmp_path / "rows.csv", **RISKS, "score": "glm"}
    ev = rm.evaluate(**given, split="one", previous=rm.evaluate(**given, split="other"))
    assert not messages(ev, "previous_differs")
