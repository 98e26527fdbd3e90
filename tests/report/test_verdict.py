"""A verdict is no greener than its grounds, and says what it rests on."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import rbridge_metrics as rm
from tests.support.reports import html_of, words_of
from tests.support.samples import DEMO, PIMA_ROWS, RISKS, messages, quarters


def test_a_period_of_zeros_is_questioned_on_page_one(tmp_path):
    rows = quarters()
    arguments = {"truth": "bad", "score": "a", "split": "period", "bootstrap": 0}
    assert not messages(rm.evaluate(rows, **arguments), "no_events_in_split")

    rows.loc[rows["period"] == "2025Q4", "bad"] = 0
    ev = rm.evaluate(rows, **arguments, development=False, require="oe_ratio@held_out<=1.25")
    first = words_of(html_of(ev, tmp_path).select(".verdict .line")[1])
    assert first.startswith("There is no event in “2025Q4”")
    assert f"about {rows['bad'].sum() / 3:.0f}." in first


def test_a_green_verdict_does_not_call_all_outcomes_pending(tmp_path):
    rows = quarters().astype({"bad": float})
    rows["a"] = -np.log1p(-rows["a"]) + 1  # a plain score, which has no calibration to remark on
    rows.loc[rows["period"] == "2025Q4", "bad"] = np.nan
    ev = rm.evaluate(
        rows,
        truth="bad",
        score="a",
        split="period",
        development=False,
        require="auc>=0.5",
        bootstrap=0,
    )
    assert words_of(html_of(ev, tmp_path).select_one(".verdict")) == (
        "Requirements met, where the outcomes are in. "
        "The requirement was, in each period: AUC at least 0.5. "
        "There are no outcomes yet for “2025Q4”."
    )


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
    rows = PIMA_ROWS.assign(site=["small"] * 30 + ["large"] * 502)
    ev = rm.evaluate(rows, **RISKS, score="glm", by="site", require="auc@each>=0.72")
    auc = ev.metrics.query("measure == 'auc' and group.notna()").set_index("group")
    assert auc.loc["small", "low"] < 0.72 < auc.loc["large", "low"]
    assert words_of(html_of(ev, tmp_path).select_one(".verdict")).endswith(
        "but not by its whole confidence interval: "
        f"AUC at least 0.72 in “site: small” (the interval reaches {auc.loc['small', 'low']:.3f})."
    )


def test_a_pass_says_how_many_rows_it_was_judged_without(tmp_path):
    rows = PIMA_ROWS.assign(glm=PIMA_ROWS["glm"].mask(PIMA_ROWS.index % 4 == 0))
    ev = rm.evaluate(rows, **RISKS, score="glm", missing="drop", require="auc.low>=0.7")
    said = words_of(html_of(ev, tmp_path).select_one(".verdict"))
    assert "fitted to these rows (133 of the 532 rows were left out)." in said

    rows = PIMA_ROWS.assign(w=np.where(PIMA_ROWS.index % 4 == 0, 0, 1))
    ev = rm.evaluate(rows, **RISKS, score="glm", weights="w", require="auc.low>=0.7")
    assert words_of(html_of(ev, tmp_path).select_one(".verdict strong")).endswith(
        "(133 of the 532 rows were left out)."
    )


def test_a_warning_says_how_many_rows_it_was_judged_without(tmp_path):
    rows = PIMA_ROWS.assign(glm=PIMA_ROWS["glm"].mask(PIMA_ROWS.index % 4 == 0))
    ev = rm.evaluate(rows, **RISKS, score="glm", missing="drop", warn="auc>=0.95")
    said = words_of(html_of(ev, tmp_path).select_one(".verdict"))
    assert said.endswith("The figures leave out 133 of the 532 rows, which lack a value.")


def test_a_value_that_seems_to_meet_its_gate_is_not_given_as_the_failure(tmp_path):
    rows = PIMA_ROWS.iloc[:18]
    low = rm.evaluate(rows, truth="glm", predicted="knn").interval("r2")[0]
    ev = rm.evaluate(rows, truth="glm", predicted="knn", require=f"r2.low>={low - 0.01:.3f}")
    said = words_of(html_of(ev, tmp_path).select_one(".verdict"))
    assert f"widened from {low:.3f} to" in said
    assert f"but is {low:.3f}" not in said


def test_a_pass_on_the_development_rows_alone_is_not_green(tmp_path):
    given = {"truth": "bad", "score": "a", "split": "period", "development": "2025Q1"}
    ev = rm.evaluate(quarters(), **given, require="auc@2025Q1>=0.6")
    page = html_of(ev, tmp_path).select_one("#page-one")
    assert "only on the rows that were used in development" in words_of(
        page.select_one(".unchecked")
    )
    assert "The development sample is marked “2025Q1”, and is the baseline." in words_of(page)


def test_a_change_that_is_met_by_its_estimate_alone_says_so_beside_a_warning(tmp_path):
    given = {"truth": "bad", "score": "a", "split": "period", "warn": "auc>=0.99"}
    ev = rm.evaluate(quarters(n=600), **given, require="auc.change@2025Q4>=-0.1")
    assert ev.requirements.query("requirement.str.contains('change')")["met"].all()
    said = words_of(html_of(ev, tmp_path).select_one(".verdict"))
    assert "its whole confidence interval: change in the AUC since" in said


def test_the_same_predictions_are_no_previous_evaluation_whatever_the_groups(tmp_path):
    given = {"data": DEMO / "pima.csv", **RISKS, "score": "glm"}
    ev = rm.evaluate(
        **given, previous=rm.evaluate(**given, by="age_group"), require="auc.change>=-0.1"
    )
    assert "but on data that are in doubt" in words_of(html_of(ev, tmp_path).select_one(".verdict"))


def test_a_difference_in_f1_is_called_that_of_the_macro_average(tmp_path):
    rng = np.random.default_rng(0)
    truth = rng.choice(list("abc"), 300)
    predicted = {"old": truth, "new": np.where(rng.random(300) < 0.3, "a", truth)}
    for gate in ("f1.diff>=0", "f1.macro.diff>=0"):
        ev = rm.evaluate(truth=truth, predicted=predicted, require=gate, bootstrap=0)
        said = words_of(html_of(ev, tmp_path).select_one(".verdict"))
        assert "The difference in the macro F1 (“new” minus “old”) must be" in said
    with pytest.raises(rm.InputError, match="no other average"):
        rm.evaluate(truth=truth, predicted=predicted, require="f1.weighted.diff>=0", bootstrap=0)


def test_a_model_that_was_spared_a_requirement_is_not_said_to_meet_them_all(tmp_path):
    given = {**RISKS, "score": ["glm", "knn"], "warn": "auc>=0.5"}
    for gate, words in {
        "knn/auc>=0.99": "Requirements not met by “knn”.",
        "auc.diff>=0": "Requirements not met by “knn”.",
        "auc>=0.83": "Requirement not met by “knn”, but “glm” meets it.",
    }.items():
        html = html_of(rm.evaluate(PIMA_ROWS, **given, require=gate), tmp_path)
        assert words_of(html.select_one(".verdict strong")) == words


def test_a_pass_tells_of_a_grave_fault_that_no_gate_is_on(tmp_path):
    ev = rm.evaluate(PIMA_ROWS.eval("glm = glm / 2"), **RISKS, score="glm", require="auc>=0.8")
    page = html_of(ev, tmp_path).select_one("#page-one")
    said = words_of(page.select_one(".verdict.unchecked"))
    assert said.startswith("Requirements met, but there is a serious finding.")
    ratio = (PIMA_ROWS["diabetes"] == "Yes").mean() / PIMA_ROWS["glm"].mean() * 2
    assert (
        f"Serious finding: The predicted risks are far too low on average (O:E ratio {ratio:.3f})"
        in said
    )
    assert words_of(page).count("far too low") == 1


@pytest.mark.parametrize(
    ("gates", "light"),
    [
        (["r2>=0.6"], "unchecked"),
        (["r2>=0.6", "oe_ratio>=0.9"], "unchecked"),
        (["r2>=0.6", "oe_ratio>=0.9", "oe_ratio<=1.5"], "pass"),
    ],
)
def test_a_fault_in_an_aspect_that_has_no_gate_leaves_no_green(gates, light, tmp_path):
    truth = np.random.default_rng(1).lognormal(size=4000, sigma=0.8)
    ev = rm.evaluate(
        truth=truth, predicted=0.75 * truth, require=gates, development=False, bootstrap=0
    )
    assert ev.requirements["met"].all()
    said = words_of(html_of(ev, tmp_path).select_one(f".verdict.{light}"))
    assert said.startswith("Requirements met, but a weakness was found.") == (light != "pass")
    assert "The predictions are too low on average" in said


def test_warning_levels_alone_are_no_requirements(tmp_path):
    html = html_of(rm.evaluate(PIMA_ROWS, **RISKS, score="glm", warn="auc>=0.8"), tmp_path)
    assert words_of(html.select_one(".verdict.plain")) == (
        "No requirement was set, and there is no warning. "
        "No warning was raised, as this condition holds: AUC at least 0.8."
    )


def test_the_difference_has_one_sign_in_the_verdict_and_in_the_conclusion(tmp_path):
    ev = rm.evaluate(PIMA_ROWS[:120], **RISKS, score=["glm", "knn"], require="auc.diff.low>=-0.01")
    difference = ev.value("auc", model="knn") - ev.value("auc", model="glm")
    text = f"{difference:.3f}".replace("-", "−")
    assert difference < 0
    assert ev.conclusion.startswith('"knn" and "glm" are not distinguishable by AUC')
    assert f'minus "glm": {text},' in ev.conclusion
    assert f"The difference itself is {text}." in words_of(html_of(ev, tmp_path))


def test_rows_can_be_declared_to_be_a_validation(tmp_path):
    said = words_of(
        html_of(rm.evaluate(PIMA_ROWS, **RISKS, score="glm", development=False), tmp_path)
    )
    assert "These rows are declared not to have been used in development." in said
    assert "a validation only if" not in said


def test_rows_left_out_of_a_long_file_are_counted_as_its_rows(tmp_path):
    long = PIMA_ROWS.reset_index().melt(["index", "diabetes"], ["glm", "knn"], "model", "risk")
    long.loc[long["index"] < 10, "risk"] = np.nan
    long.sample(frac=1, random_state=0).to_csv(tmp_path / "long.csv", index=False)
    given = {**RISKS, "score": "risk", "model": "model", "id": "index", "missing": "drop"}
    ev = rm.evaluate(tmp_path / "long.csv", **given, require="auc>=0.5", check_r=True)
    assert ev.parity.ok
    assert "R read the file itself and kept the same 1,044 rows" in str(ev.parity)
    assert "20 of the 1,064 rows were left out" in words_of(html_of(ev, tmp_path))


def test_r_agrees_on_the_difference_from_a_model_without_errors():
    ev = rm.evaluate(PIMA_ROWS, truth="glm", predicted={"a": "knn", "b": "glm"}, check_r=True)
    assert ev.parity.ok


def test_the_script_agrees_on_follow_up_with_counts(tmp_path):
    rows = pd.read_csv(DEMO / "gbsg.csv")[:200]
    rows.assign(n=rows.index % 2 + 1, person=rows.index).to_csv(tmp_path / "rows.csv")
    given = {"truth": "status", "time": "days", "score": "full", "horizon": 1826}
    assert rm.evaluate(
        tmp_path / "rows.csv", **given, counts="n", id="person", check_r=True
    ).parity.ok


def test_one_models_wider_limit_is_not_given_for_another(tmp_path):
    given = {"truth": "glm", "predicted": {"a": "knn", "b": "half"}}
    rows = PIMA_ROWS[:18].eval("half = knn * 0.98")
    plain = rm.evaluate(rows, **given)
    lowest = min(plain.interval("r2", model=model)[0] for model in "ab")
    ev = rm.evaluate(rows, **given, require=f"r2.low>={lowest - 0.01:.3f}")
    lines = [words_of(line) for line in html_of(ev, tmp_path).select(".verdict .line")]
    assert ev.requirements["note"].nunique() == 2
    (line,) = lines
    for model, value in zip("ab", ev.requirements["value"], strict=True):
        assert f"{abs(value):.3f} (widened) for “{model}”" in line


def test_identical_predictions_are_told_why_they_meet_no_limit(tmp_path):
    ev = rm.evaluate(
        PIMA_ROWS, **RISKS, score={"a": "glm", "b": "glm"}, require="auc.diff.low>=-0.01"
    )
    said = words_of(html_of(ev, tmp_path).select_one(".verdict"))
    assert "as when the predictions are identical" in said


def test_a_measure_whose_difference_is_gated_is_in_the_table_and_the_conclusion(tmp_path):
    rows = PIMA_ROWS.assign(
        sure=PIMA_ROWS["glm"].where(PIMA_ROWS["glm"] > 0.15, PIMA_ROWS["glm"] ** 8)
    )
    ev = rm.evaluate(rows, **RISKS, score=["knn", "sure"], require="ks.diff>=0.5")
    (cell,) = html_of(ev, tmp_path).select("#page-one td.light.red")
    assert cell["data-title"] == "KS"
    ev = rm.evaluate(rows, **RISKS, score=["glm", "sure"], require="log_loss.diff<=0")
    assert "log loss (by" in ev.conclusion


def test_a_loss_at_the_threshold_is_told_beside_a_gain_in_the_auc():
    rows = PIMA_ROWS.eval("bold = glm ** 0.5")
    ev = rm.evaluate(rows, **RISKS, score=["knn", "bold"], threshold=0.4)
    assert ev.conclusion.startswith('"bold" discriminates better')
    assert "specificity at the threshold (by" in ev.conclusion


def test_a_gain_over_treating_all_does_not_hide_that_none_is_as_good(tmp_path):
    given = {**RISKS, "score": "knn", "threshold": 0.7, "require": "net_benefit_gain.low>0"}
    ev = rm.evaluate(PIMA_ROWS[:200], **given)
    low, _ = ev.interval("net_benefit")
    assert low < 0 < ev.value("net_benefit")
    said = words_of(html_of(ev, tmp_path).select_one("#summary"))
    assert "a gain in net benefit over acting on none is not established" in said


def amounts_by_year(scale, noise):
    """The second year's outcome is `scale` times the first's, and its errors `noise` times."""
    random = np.random.default_rng(2)
    signal, error = random.normal(10, 2, (2, 1500)), random.normal(0, 1, (2, 1500))
    predicted = signal * [[1], [scale]]
    truth = predicted + error * [[1], [noise]]
    years = np.repeat([2024, 2025], 1500)
    return {"truth": truth.ravel(), "predicted": predicted.ravel(), "split": years, "bootstrap": 0}


@pytest.mark.parametrize(
    ("scale", "light", "said"),
    [
        (3, "pass", "Note also: The errors are far larger in “2025”"),
        (1, "unchecked", "Serious finding: Performance is far worse in “2025”"),
    ],
)
def test_larger_errors_are_worse_performance_only_if_r2_falls_too(scale, light, said, tmp_path):
    ev = rm.evaluate(**amounts_by_year(scale, noise=3), development=False, require="r2>=0.2")
    assert said in words_of(html_of(ev, tmp_path).select_one(f".verdict.{light}"))


def test_a_p_value_of_several_groups_is_not_given_as_that_of_two():
    rows = amounts_by_year(1, noise=3)
    del rows["split"]
    ev = rm.evaluate(**rows, by=np.repeat([*"abcd"], 750))
    (message,) = messages(ev, "subgroup_served_worse")
    assert "p < 0.001 for any difference among the 4 groups" in message


def test_a_part_of_the_range_that_is_far_off_is_found_where_the_slope_hides_it():
    random = np.random.default_rng(3)
    risk = np.sort(random.beta(2, 6, 5000))
    true_risk = risk.copy()
    true_risk[1000:1500] *= 2.5
    true_risk[2000:3000] *= 0.6
    truth = random.random(5000) < true_risk
    said = " ".join(messages(rm.evaluate(truth=truth, score=risk, bootstrap=0), "miscalibrated"))
    observed = truth[1000:1500].mean()
    assert "far too low in a part of their range" in said
    assert f"500 rows whose observed risk is {observed:.3f}" in said


def test_two_bounds_are_one_range_and_a_met_difference_lights_no_other_figure(tmp_path):
    gates = ["oe_ratio>=0.8", "oe_ratio<=1.25", "auc.diff>=-0.05"]
    page = html_of(rm.evaluate(PIMA_ROWS, **RISKS, score=["glm", "knn"], require=gates), tmp_path)
    assert "O:E ratio from 0.8 to 1.25;" in words_of(page.select_one(".verdict"))
    assert len(page.select("#page-one td.green")) == 3  # the O:E ratios and the difference


def test_amounts_that_are_predicted_too_high_in_one_group_are_found():
    random = np.random.default_rng(0)
    group, predicted = np.repeat(["a", "b"], 1000), random.normal(12, 3, 2000)
    truth = predicted + random.normal(0, 5, 2000) + np.where(group == "a", 1.2, -1.2)
    ev = rm.evaluate(truth=truth, predicted=predicted, by=group, bootstrap=0)
    (message,) = messages(ev, "subgroup_miscalibrated")
    assert f'{(predicted - truth)[1000:].mean():.3f} in "b"' in message


def test_a_model_with_only_warnings_is_said_to_meet_the_requirements(tmp_path):
    gates = {"require": ["auc>=0.83", "brier<=0.2"], "warn": "auc>=0.9"}
    ev = rm.evaluate(PIMA_ROWS, **RISKS, score=["glm", "knn"], **gates)
    assert words_of(html_of(ev, tmp_path).select_one(".verdict strong")) == (
        "Requirements not met by “knn”, but “glm” meets them all, with warnings."
    )


def test_a_curve_without_a_hold_on_the_lowest_risks_gives_its_distances_a_caution():
    random = np.random.default_rng(1)
    risk = 1 / (1 + np.exp(-random.normal(-9, 9, 800)))
    rows = {"truth": random.random(800) < risk, "score": risk.clip(1e-15, 1 - 1e-15)}
    (ici,) = rm.evaluate(**rows, measures=["ici"]).metrics.itertuples()
    assert not rows["truth"][risk < np.median(risk)].any()
    assert "poorly determined" in ici.caution


def test_a_failure_names_its_grades_and_a_large_miss_of_the_non_events_is_not_slight(tmp_path):
    grade, risk = np.repeat(["A", "G"], 600), np.repeat([0.1, 0.85], 600)
    truth = np.r_[np.arange(600) < 60, np.arange(600) < 558]  # 0.93, or half the non-events
    ev = rm.evaluate(truth=truth, score=risk, grade=grade, require="grades_too_low<=0")
    assert "but is 1. The one that is too low is “G”." in words_of(
        html_of(ev, tmp_path).select_one(".verdict")
    )
    assert "slightly" not in messages(ev, "grade_too_low")[0]


def test_in_a_pull_request_the_verdict_alone_has_its_light(tmp_path):
    ev = rm.evaluate(PIMA_ROWS, **RISKS, score="glm", require="auc>=0.9", warn="brier<=0.1")
    rm.write_report(ev, tmp_path / "out.md")
    lines = [line for line in (tmp_path / "out.md").read_text().splitlines() if line[:1] == ">"]
    assert lines[0] == "> \N{LARGE RED CIRCLE} **Requirements not met.**"
    assert [line[:14] for line in lines[1:]] == ["> **Not met:**", "> **Warning:**"]


def test_larger_errors_are_not_put_down_to_scale_where_r2_is_much_lower_too():
    rows = amounts_by_year(scale=2, noise=3.2)
    ev = rm.evaluate(**rows | {key: rows[key][::20] for key in ("truth", "predicted", "split")})
    (message,) = messages(ev, "split_differs")
    assert "R² is lower there too" in message


def test_a_model_that_passes_beside_one_that_fails_keeps_its_reservations(tmp_path):
    ev = rm.evaluate(
        PIMA_ROWS.eval("glm = glm / 2"), **RISKS, score=["glm", "knn"], require="auc>=0.83"
    )
    said = words_of(html_of(ev, tmp_path).select_one(".verdict"))
    assert said.startswith("Requirement not met by “knn”, but “glm” meets it, with reservations.")
    assert "Serious finding (“glm”): The predicted risks are far too low" in said
    assert "AUC at least 0.83 for “glm” (the interval reaches 0.814)" in said


def test_a_pass_on_a_few_measures_says_so_and_no_call_is_not_perfection(tmp_path):
    given = {"score": "glm", "threshold": 0.9999, "measures": "specificity"}
    ev = rm.evaluate(PIMA_ROWS, **RISKS, **given, require="specificity>=0.9")
    assert ev.value("specificity") == 1
    assert not messages(ev, "perfect_predictions")
    said = words_of(html_of(ev, tmp_path).select_one(".verdict"))
    assert "Only the measures that were asked for were computed" in said


def test_a_doubt_about_one_of_two_models_still_names_it(tmp_path):
    logit = np.log(PIMA_ROWS[["glm"]] / (1 - PIMA_ROWS[["glm"]]))
    fit = LogisticRegression(C=1e12, tol=1e-10).fit(logit, PIMA_ROWS["diabetes"])
    rows = PIMA_ROWS.assign(refitted=fit.predict_proba(logit)[:, 1])
    ev = rm.evaluate(rows, **RISKS, score=["glm", "refitted"], require="auc>=0.7")
    page = words_of(html_of(ev, tmp_path).select_one("#page-one"))
    assert "“refitted”: The O:E ratio and the calibration slope are both exactly 1" in page
