"""Passes that are not earned, and findings that must not contradict a gate."""

import numpy as np
import pandas as pd
import pytest

import rbridge_metrics as rm
from tests.support.reports import html_of
from tests.support.samples import codes

AMOUNTS = {"truth": "y", "predicted": "fit", "development": False}


def amounts(n=400, shift=0.0, seed=0):
    rng = np.random.default_rng(seed)
    signal = rng.uniform(50, 150, n)
    return pd.DataFrame({"y": signal + rng.normal(0, 5, n), "fit": signal + shift})


def verdict(ev, tmp_path):
    rm.write_report(ev, tmp_path / "report.md", sections=["summary"])
    lines = (tmp_path / "report.md").read_text().splitlines()
    return next(line for line in lines if line.startswith(">"))


@pytest.mark.parametrize(
    ("gates", "light"),
    [
        (["bias<=1"], "🔶"),
        (["oe_ratio>=0.99"], "🔶"),
        (["bias<=4"], "✅"),
        (["bias<=0"], "✅"),  # which asks for no tolerance, but for caution
        (["bias<=1", "bias>=-4"], "✅"),
    ],
)
def test_one_bound_gives_no_green_to_a_larger_error_on_the_other_side(gates, light, tmp_path):
    ev = rm.evaluate(amounts(shift=-2.5), **AMOUNTS, require=gates)
    assert light in verdict(ev, tmp_path)


def test_copies_of_some_rows_take_the_green_away(tmp_path):
    rows = amounts()
    ev = rm.evaluate(pd.concat([rows, rows.head(80)]), **AMOUNTS, require="r2>=0.9")
    assert "About 80 of the 480 rows" in str(ev.findings[0])
    assert "🔶" in verdict(ev, tmp_path)


@pytest.mark.parametrize("decimals", [1, 2, 3])
def test_ties_of_rounded_risks_are_not_taken_for_copies(decimals):
    rng = np.random.default_rng(decimals)
    risk = rng.beta(0.5, 2, 3000)
    truth = rng.random(3000) < risk
    order = np.argsort(truth)
    ev = rm.evaluate(truth=truth[order], score=risk[order].round(decimals), require="auc>=0.7")
    assert "some_rows_repeated" not in codes(ev)


def test_a_level_of_significance_is_refused_as_the_confidence_level():
    with pytest.raises(rm.InputError, match=r"pass 0\.95"):
        rm.evaluate(amounts(), **AMOUNTS, conf_level=0.05)


def test_a_fault_that_fails_a_requirement_is_not_called_slight():
    rows = amounts()
    rows["y"] = rows["fit"] * 1.12 * np.random.default_rng(1).lognormal(-0.5, 1, 400).clip(0, 3)
    rows["y"] *= 1.12 * rows["fit"].sum() / rows["y"].sum()
    rows = pd.concat([rows.assign(fit=rows["fit"] + k / 1000) for k in range(10)])

    def finding(gate):
        ev = rm.evaluate(rows, **AMOUNTS, require=gate)
        return next(each.message for each in ev.findings if each.code == "miscalibrated")

    assert "slightly too low" in finding("oe_ratio<=1.2")
    assert "are too low" in finding("oe_ratio<=1.05")


def test_groups_with_one_ratio_but_other_sizes_do_not_differ_in_calibration():
    rows = amounts().assign(market=["small", "large"] * 200)
    rows["fit"] *= 0.9
    rows.loc[rows["market"] == "large", ["y", "fit"]] *= 30
    ev = rm.evaluate(rows, **AMOUNTS, by="market", require="oe_ratio<=1.2")
    assert "subgroup_miscalibrated" not in codes(ev)
    assert "oe_ratio" in set(ev.table("group_tests")["measure"])


def test_a_report_says_what_a_subject_is(tmp_path):
    rows = amounts().assign(school=np.arange(400) // 10)
    ev = rm.evaluate(rows, **AMOUNTS, id="school", bootstrap=0)
    rm.write_report(ev, tmp_path / "report.md", labels={"school": "School number"})
    assert "Each value of “School number” counts as one" in (tmp_path / "report.md").read_text()


def test_folds_that_part_a_subject_are_no_bootstrap_and_earn_no_green(tmp_path):
    rng = np.random.default_rng(0)
    rows = amounts().assign(litter=rng.integers(30, size=400), fold=rng.integers(1, 6, size=400))
    ev = rm.evaluate(rows, **AMOUNTS, id="litter", fold="fold", require="r2>=0.9", bootstrap=0)
    assert "subjects_span_folds" in codes(ev)
    assert "out_of_bag" not in codes(ev)
    assert "🔶" in verdict(ev, tmp_path)


def test_repeats_of_folds_that_keep_subjects_whole_part_none():
    rows = amounts().assign(litter=np.arange(400) // 10)
    repeats = [rows.assign(fold=10 * k + rows["litter"] % (4 + k)) for k in range(2)]
    ev = rm.evaluate(pd.concat(repeats), **AMOUNTS, id="litter", fold="fold", bootstrap=0)
    assert "subjects_span_folds" not in codes(ev)


@pytest.mark.parametrize(
    ("folds", "light"),
    [
        (["Fold1", "Fold2", "Fold4", "Fold5"], "🔶"),
        (["Fold1"], "🔶"),
        ([0, 1, 2, 3], "✅"),
        ([2019, 2021], "✅"),
    ],
)
def test_a_gap_in_the_numbers_of_the_folds_earns_no_green(folds, light, tmp_path):
    rows = amounts().assign(fold=np.resize(folds, 400))
    ev = rm.evaluate(rows, **AMOUNTS, fold="fold", require="r2>=0.9", bootstrap=0)
    assert light in verdict(ev, tmp_path)


def test_a_row_of_totals_earns_no_green(tmp_path):
    rows = amounts()
    rows.loc[400] = rows.sum().round()
    ev = rm.evaluate(rows, **AMOUNTS, require="r2>=0.99", bootstrap=0)
    assert "row_of_totals" in codes(ev)
    assert "🔶" in verdict(ev, tmp_path)


def test_a_gate_on_each_group_earns_no_green_without_groups(tmp_path):
    rows = amounts().assign(sample=["train", "test"] * 200)
    ev = rm.evaluate(rows, truth="y", predicted="fit", split="sample", require="r2@each>=0.9")
    assert "none was given" in verdict(ev, tmp_path)


def test_groups_are_compared_by_the_measure_that_fails():
    rows = amounts().assign(kind=["flat", "house"] * 200)
    rows.loc[rows["kind"] == "house", ["y", "fit"]] *= 10
    rows.loc[rows["kind"] == "flat", "fit"] += np.resize([-15, 15], 200)
    ev = rm.evaluate(rows, **AMOUNTS, by="kind", require="mape<=0.05")
    (finding,) = [each for each in ev.findings if each.code == "subgroup_served_worse"]
    assert 'worse in "flat" than in "house" (MAPE' in finding.message


def test_a_group_with_far_too_few_non_events_is_no_slight_fault(tmp_path):
    rng = np.random.default_rng(0)
    risk = np.r_[rng.uniform(0.2, 0.8, 2000), rng.uniform(0.8, 0.95, 800)]
    truth = rng.random(2800) < np.r_[risk[:2000], np.full(800, 0.993)]
    group = ["stated"] * 2000 + ["unknown"] * 800
    gates = ["oe_ratio@each>=0.85", "oe_ratio@each<=1.2"]
    ev = rm.evaluate(truth=truth, score=risk, by=group, require=gates)
    assert "slightly" not in " ".join(map(str, ev.findings))
    assert "serious" in verdict(ev, tmp_path)


@pytest.mark.parametrize(
    ("labels", "split", "light"),
    [
        (["train", "test"], None, "🔶"),
        (["train", "test"], "year", "🔶"),
        (["in-sample", "out-of-time"], None, "🔶"),
        (["train", "bus"], None, "✅"),
    ],
)
def test_training_rows_are_known_by_their_label_in_any_column(labels, split, light, tmp_path):
    rows = amounts().assign(kind=labels * 200, year=np.repeat([2023, 2024], 200))
    ev = rm.evaluate(rows, **AMOUNTS, split=split, require="r2>=0.9", bootstrap=0)
    assert light in verdict(ev, tmp_path)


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


def test_of_several_thresholds_each_has_its_finding_and_a_gate_names_its_own(tmp_path):
    rng = np.random.default_rng(2)
    risk = rng.uniform(0.08, 0.26, 200)
    given = {"truth": rng.random(200) < risk, "score": risk, "threshold": [0.1, 0.2]}
    ev = rm.evaluate(**given, require="sensitivity>=0.5")
    said = " ".join(map(str, ev.findings))
    assert "threshold of 0.1" in said
    assert "threshold of 0.2" in said
    rm.write_report(ev, tmp_path / "report.md")
    assert "sensitivity at the threshold of 0.1 at least" in (tmp_path / "report.md").read_text()


def test_a_threshold_on_another_scale_than_a_risk_earns_no_green(tmp_path):
    rng = np.random.default_rng(0)
    percent = rng.uniform(5, 60, 300)
    time = rng.exponential(100 / percent)
    given = {"truth": time < 5, "time": time.clip(max=5), "horizon": 2, "score": percent}
    ev = rm.evaluate(**given, threshold=0.15, require="sensitivity>=0.9")
    assert "every row is called positive" in " ".join(map(str, ev.findings))
    assert "🔶" in verdict(ev, tmp_path)


@pytest.mark.parametrize("has_numbers", [True, False])
def test_repeats_of_cross_validation_do_not_narrow_a_limit_without_fold(has_numbers):
    rows = amounts(100).assign(rowIndex=np.arange(100))
    repeats = [rows.assign(fit=rows["fit"] + k / 10, Resample=f"Fold1.Rep{k}") for k in (1, 2, 3)]
    limit = rm.evaluate(rows, **AMOUNTS).interval("mae")[1] - 0.15
    given = {"by": "Resample"} if has_numbers else {}
    stacked = pd.concat(repeats).drop(columns=[] if has_numbers else "rowIndex")
    ev = rm.evaluate(stacked, **AMOUNTS, **given, require=f"mae.high<={limit}")
    assert not ev.requirements["met"].any()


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


def test_scores_that_rank_worse_than_chance_earn_no_green(tmp_path):
    rng = np.random.default_rng(0)
    risk = rng.uniform(0.2, 0.8, 600)
    time = rng.exponential(-1 / np.log1p(-risk))
    given = {"truth": time < 3, "time": time.clip(max=3), "horizon": 1, "score": 1 - risk}
    assert "🔶" in verdict(rm.evaluate(**given, require="brier<=0.4"), tmp_path)


@pytest.mark.parametrize(("limit", "light"), [(0.25, "🔶"), (0.55, "✅")])
def test_a_gate_below_chance_earns_no_green(limit, light, tmp_path):
    rng = np.random.default_rng(0)
    risk = rng.uniform(0.1, 0.9, 2000)
    ev = rm.evaluate(
        truth=rng.random(2000) < risk, score=risk, development=False, require=f"auc>={limit}"
    )
    assert light in verdict(ev, tmp_path)


@pytest.mark.parametrize(
    ("column", "code"), [("Rep", "repeats_without_id"), ("model", "model_not_given")]
)
def test_an_unused_column_of_repeats_or_models_is_a_finding(column, code):
    rows = amounts().assign(fold=np.arange(400) % 5, **{column: np.repeat(["a", "b"], 200)})
    assert code in codes(rm.evaluate(rows, **AMOUNTS, fold="fold", require="r2>=0.9", bootstrap=0))


def test_one_period_that_is_given_twice_meets_no_gate_on_a_limit():
    rows = amounts().assign(year=np.repeat([2023, 2024], 200))
    doubled = pd.concat([rows, rows.tail(200)])
    ev = rm.evaluate(doubled, **AMOUNTS, split="year", require="r2.low>=0.9", bootstrap=0)
    assert not ev.requirements["met"].any()


def test_the_verdict_and_the_sign_off_name_a_model_that_was_not_judged(tmp_path):
    rows = amounts().eval("new = fit + 8")
    ev = rm.evaluate(rows, **AMOUNTS | {"predicted": ["fit", "new"]}, require="fit/r2>=0.9")
    html = html_of(ev, tmp_path, sign_off=True)
    for part in (".verdict", "#sign-off"):
        assert "No requirement applies to “new”." in html.select_one(part).text


def test_calibration_at_the_rows_own_prevalence_earns_no_green_at_a_stated_one(tmp_path):
    rng = np.random.default_rng(0)
    risk = rng.uniform(0.1, 0.9, 2000)
    given = {"truth": rng.random(2000) < risk, "score": risk, "prevalence": 0.1}
    ev = rm.evaluate(**given, require=["oe_ratio>=0.8", "oe_ratio<=1.25"])
    assert "not at the stated prevalence" in verdict(ev, tmp_path)


def test_a_newcomer_as_the_baseline_is_known_by_a_word_of_its_name():
    rows = amounts().eval("pred_new = fit + 9").rename(columns={"fit": "pred_prod"})
    with pytest.raises(rm.InputError, match="List it last"):
        rm.evaluate(rows, truth="y", predicted=["pred_new", "pred_prod"], require="rmse.diff<=0")


def test_the_event_rate_of_the_rows_is_given_where_it_is_not_that_of_the_subjects(tmp_path):
    subject = np.r_[np.arange(30).repeat(3), np.arange(30, 100)]
    score = np.random.default_rng(0).uniform(0.1, 0.9, 160)
    ev = rm.evaluate(truth=subject < 30, score=score, id=subject, bootstrap=0)
    assert "90 of the rows (56%) are events" in html_of(ev, tmp_path).text


def test_a_finding_on_a_small_group_gives_its_size():
    rows = amounts().assign(kind=["rare"] * 8 + ["usual"] * 392)
    rows.loc[:7, "fit"] += np.resize([-60, 70], 8)
    ev = rm.evaluate(rows, **AMOUNTS, by="kind")
    assert "The two have 8 and 392 rows." in " ".join(map(str, ev.findings))


def test_a_gate_on_pools_that_are_too_low_does_not_cover_predictions_that_are_too_high(tmp_path):
    rows = amounts(shift=14).assign(pool=np.arange(400) % 4)
    ev = rm.evaluate(rows, **AMOUNTS, grade="pool", require=["r2>=0.5", "grades_too_low<=0"])
    assert ev.requirements["met"].all()
    assert "🔶" in verdict(ev, tmp_path)


@pytest.mark.parametrize("repeats", [1, 3])
def test_two_sites_that_each_number_their_rows_are_neither_refused_nor_merged(repeats):
    sites = [
        amounts(100, seed=seed).assign(site=site, rowIndex=np.arange(100), Resample=f"Fold1.Rep{k}")
        for seed, site in enumerate("ab")
        for k in range(repeats)
    ]
    ev = rm.evaluate(pd.concat(sites), **AMOUNTS, by="site", bootstrap=0)
    once = pd.concat(sites[::repeats])
    errors = (once["fit"] - once["y"]).abs()
    assert ev.value("mae") == pytest.approx(errors.mean())
    low, high = ev.interval("mae")
    assert high - low == pytest.approx(2 * 1.96 * errors.sem(), rel=0.02)


@pytest.mark.parametrize(("shift", "light"), [(0, "🔶"), (0.01, "✅")])
def test_a_copy_of_the_baseline_earns_no_green(shift, light, tmp_path):
    rows = amounts().assign(new=lambda rows: rows["fit"] + shift)
    ev = rm.evaluate(rows, **AMOUNTS | {"predicted": ["fit", "new"]}, require="rmse.diff<=0.1")
    assert light in verdict(ev, tmp_path)


def test_a_group_that_is_ranked_backwards_is_told():
    rng = np.random.default_rng(0)
    risk = rng.uniform(0.1, 0.9, 900)
    ward = np.arange(900) % 3
    rows = pd.DataFrame({"y": rng.random(900) < np.where(ward, risk, 1 - risk), "p": risk})
    ev = rm.evaluate(rows.assign(ward=ward), truth="y", score="p", by="ward", bootstrap=0)
    assert 'In "0" the model ranks the rows worse than chance.' in " ".join(map(str, ev.findings))


@pytest.mark.parametrize(("values", "light"), [(40, "🔶"), (4, "✅")])
def test_any_unused_id_with_many_repeating_values_takes_the_green_away(values, light, tmp_path):
    rows = amounts().assign(litter_id=np.arange(400) % values)
    assert light in verdict(rm.evaluate(rows, **AMOUNTS, require="r2>=0.9"), tmp_path)


@pytest.mark.parametrize(("limit", "light"), [(1.5, "🔶"), (0.1, "✅")])
def test_a_small_percentage_given_for_a_fraction_earns_no_green(limit, light, tmp_path):
    assert light in verdict(rm.evaluate(amounts(), **AMOUNTS, require=f"mape<={limit}"), tmp_path)


def years_that_drift():
    """Each year has a slope of 1, and the risks of the later ones rise as their events fall."""
    rng = np.random.default_rng(0)
    year = np.repeat([2020, 2021, 2022], 3000)
    logit = rng.normal(0, 1, 9000)
    drift = 0.8 * (year - 2021)
    event = rng.random(9000) < 1 / (1 + np.exp(drift - logit))
    return pd.DataFrame({"y": event, "p": 1 / (1 + np.exp(-drift - logit)), "year": year})


def test_a_slope_that_only_the_periods_combined_have_is_not_the_models_fault():
    ev = rm.evaluate(years_that_drift(), truth="y", score="p", split="year", bootstrap=0)
    assert "slope_only_combined" in codes(ev)
    assert "too extreme" not in " ".join(map(str, ev.findings))


def test_a_slope_that_each_period_has_too_stays_the_models_fault():
    rows = years_that_drift()
    odds = (rows["p"] / (1 - rows["p"])) ** 1.5
    ev = rm.evaluate(rows.assign(p=odds / (1 + odds)), truth="y", score="p", split="year")
    assert "too extreme" in " ".join(map(str, ev.findings))


@pytest.mark.parametrize("development", [None, False, 2020])
def test_periods_are_a_validation_only_if_the_user_says_so(development, tmp_path):
    arguments = {"truth": "y", "score": "p", "split": "year", "bootstrap": 0}
    ev = rm.evaluate(years_that_drift(), **arguments, development=development, require="auc>=0.6")
    page = html_of(ev, tmp_path)
    assert ("a validation only if" in page.text) == (development is None)
    assert ("held-out" in page.select_one(".verdict").text) == (development == 2020)


def test_a_pass_is_green_only_on_rows_that_are_known_to_be_held_out(tmp_path):
    ev = rm.evaluate(amounts(), truth="y", predicted="fit", require="r2>=0.9")
    assert ev.requirements["met"].all()
    said = verdict(ev, tmp_path)
    assert said == "> **Requirements met, provided that no model was fitted to these rows.**"
    assert "✅" in verdict(rm.evaluate(amounts(), **AMOUNTS, require="r2>=0.9"), tmp_path)


def test_a_regression_on_its_own_rows_is_seen_though_they_are_called_held_out(tmp_path):
    rows = amounts()
    rows["fit"] = np.polyval(np.polyfit(rows["fit"], rows["y"], 1), rows["fit"])
    assert "🔶" in verdict(rm.evaluate(rows, **AMOUNTS, require="r2>=0.9"), tmp_path)


def test_a_group_whose_outcome_only_varies_less_is_not_served_worse():
    rng = np.random.default_rng(0)
    spread = np.repeat([1, 3], 500)
    fit = rng.normal(50, spread)
    rows = pd.DataFrame({"y": fit + rng.normal(0, 1, 1000), "fit": fit, "spread": spread})
    said = " ".join(map(str, rm.evaluate(rows, **AMOUNTS, by="spread", require="r2>=0.5").findings))
    assert 'R² is lower in "1" than in "3"' in said
    assert "worse" not in said


def test_a_withheld_figure_that_misses_its_gate_is_not_called_unjudged(tmp_path):
    rows = amounts().assign(ward=["small"] * 3 + ["large"] * 397)
    rows.loc[:2, "fit"] += 50
    page = html_of(rm.evaluate(rows, **AMOUNTS, by="ward", require="mae@each<=10"), tmp_path)
    assert "which is not met" in page.select_one(".verdict").text
    assert "not judged" not in page.text


def test_a_model_fitted_to_both_splits_is_seen(tmp_path):
    rows = amounts().assign(sample=["train", "test"] * 200)
    arguments = {"truth": "y", "predicted": "fit", "split": "sample", "require": "r2>=0.9"}
    for fitted_to, light in ((rows, "🔶"), (rows[::2], "✅")):
        fit = np.polyval(np.polyfit(fitted_to["fit"], fitted_to["y"], 1), rows["fit"])
        assert light in verdict(rm.evaluate(rows.assign(fit=fit), **arguments), tmp_path)


@pytest.mark.parametrize(("bend", "light"), [(0.0, "✅"), (0.45, "🔶")])
def test_a_bent_calibration_curve_earns_no_green_by_its_slope_and_ratio(bend, light, tmp_path):
    rng = np.random.default_rng(0)
    logit = rng.normal(0, 1, 8000)
    event = rng.random(8000) < 1 / (1 + np.exp(-logit - bend * (logit**2 - 0.8)))
    gates = ["oe_ratio>=0.8", "oe_ratio<=1.25", "calibration_slope>=0.7", "calibration_slope<=1.3"]
    risk = 1 / (1 + np.exp(-logit))
    ev = rm.evaluate(truth=event, score=risk, development=False, require=gates)
    assert light in verdict(ev, tmp_path)


@pytest.mark.parametrize(("limit", "light"), [(0.85, "🔶"), (0.92, "✅")])
def test_an_accuracy_that_guessing_would_meet_earns_no_green(limit, light, tmp_path):
    truth = np.arange(1000) < 100
    arguments = {"predicted": np.arange(1000) < 110, "development": False}
    ev = rm.evaluate(truth=truth, **arguments, require=f"accuracy>={limit}")
    assert light in verdict(ev, tmp_path)


@pytest.mark.parametrize("is_for_own_time", [False, True])
def test_survival_predicted_for_each_rows_own_time_is_told(is_for_own_time):
    rng = np.random.default_rng(0)
    hazard = np.exp(rng.normal(0, 0.3, 400))
    until_event, until_lost = rng.exponential(1 / hazard), rng.uniform(0, 3, 400)
    time = np.minimum(until_event, until_lost)
    score = np.exp(-hazard * time) if is_for_own_time else hazard
    ev = rm.evaluate(truth=until_event < until_lost, time=time, score=score, bootstrap=0)
    assert ("score_follows_time" in codes(ev)) == is_for_own_time


@pytest.mark.parametrize(("visits", "light"), [(1, "✅"), (4, "🔶")])
def test_an_unused_id_is_seen_beside_a_split(visits, light, tmp_path):
    rows = amounts().assign(sample=["train", "test"] * 200, id=np.arange(400) // visits)
    ev = rm.evaluate(rows, truth="y", predicted="fit", split="sample", require="r2>=0.9")
    assert light in verdict(ev, tmp_path)


@pytest.mark.parametrize(("development", "light"), [([2020, 2021], "✅"), (2021, "🔶")])
def test_years_before_the_development_year_earn_no_green(development, light, tmp_path):
    rows = amounts(600).assign(year=[2020, 2021, 2022] * 200)
    arguments = {"split": "year", "development": development, "require": "r2>=0.9"}
    assert light in verdict(rm.evaluate(rows, **AMOUNTS | arguments), tmp_path)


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


@pytest.mark.parametrize("models", [["model_v2", "model_v1"], ["branch", "main"]])
def test_the_later_version_is_refused_as_the_baseline(models):
    rows = amounts().eval(f"{models[0]} = fit + 3").eval(f"{models[1]} = fit")
    with pytest.raises(rm.InputError, match="List it last"):
        rm.evaluate(rows, truth="y", predicted=models, require="mae.diff<=0")


def test_a_column_of_late_entries_is_told():
    rng = np.random.default_rng(0)
    time = rng.uniform(1, 10, 200)
    rows = pd.DataFrame({"died": rng.random(200) < 0.5, "time": time, "risk": rng.random(200)})
    rows["entry"] = np.where(np.arange(200) < 80, time * rng.random(200), 0)
    ev = rm.evaluate(rows, truth="died", time="time", score="risk", require="c_index>=0.5")
    assert "suggests that 80 rows entered follow-up after time 0" in " ".join(map(str, ev.findings))


def test_an_auc_that_comes_from_the_periods_rates_is_told():
    rng = np.random.default_rng(0)
    rate = np.repeat([0.1, 0.3, 0.6], 400)
    rows = pd.DataFrame({"y": rng.random(1200) < rate, "p": rate + rng.uniform(0, 0.05, 1200)})
    rows["year"] = np.repeat([2020, 2021, 2022], 400)
    for key in ("split", "by"):
        ev = rm.evaluate(rows, truth="y", score="p", bootstrap=0, **{key: "year"})
        assert "ranking_between_parts" in codes(ev)
    rows["year"] = rng.permutation(rows["year"])
    assert "ranking_between_parts" not in codes(rm.evaluate(rows, truth="y", score="p", by="year"))


def test_computing_fewer_measures_earns_no_green(tmp_path):
    ev = rm.evaluate(amounts(shift=5), **AMOUNTS, measures="r2", require="r2>=0.9")
    assert verdict(ev, tmp_path).startswith("> **Requirements met, but only some measures")


@pytest.mark.parametrize(("limit", "light"), [(0.3, "🔶"), (0.22, "✅")])
def test_a_brier_score_that_a_constant_would_meet_earns_no_green(limit, light, tmp_path):
    rng = np.random.default_rng(0)
    risk = rng.uniform(0.1, 0.9, 2000)
    arguments = {"truth": rng.random(2000) < risk, "score": risk, "development": False}
    assert light in verdict(rm.evaluate(**arguments, require=f"brier<={limit}"), tmp_path)


@pytest.mark.parametrize(("last", "light"), [(2022, "✅"), (2023, "🔶")])
def test_a_year_that_is_skipped_takes_the_green_away(last, light, tmp_path):
    rows = amounts(600, seed=1).assign(year=[2020, 2021, last] * 200)
    ev = rm.evaluate(rows, **AMOUNTS, split="year", require="r2>=0.9")
    assert light in verdict(ev, tmp_path)


def test_an_rmse_that_the_mean_would_meet_earns_no_green(tmp_path):
    rows = amounts()
    deviation = rows["y"].std(ddof=0)
    for factor, light in ((1.01, "🔶"), (0.99, "✅")):
        ev = rm.evaluate(rows, **AMOUNTS, require=f"rmse<={factor * deviation}")
        assert light in verdict(ev, tmp_path)


def test_biases_that_cancel_over_equal_folds_are_no_sign_of_fitting():
    rows = amounts().assign(fold=np.arange(400) % 4 + 1)
    others = (rows["y"].sum() - rows.groupby("fold")["y"].transform("sum")) / 300
    ev = rm.evaluate(rows.assign(fit=others), truth="y", predicted="fit", fold="fold")
    assert ev.value("bias") == pytest.approx(0, abs=1e-10)
    assert "looks_fitted" not in codes(ev)


def test_the_label_of_the_id_is_the_word_for_a_subject(tmp_path):
    ev = rm.evaluate(amounts().assign(pair=np.arange(400) // 2), **AMOUNTS, id="pair", bootstrap=0)
    page = html_of(ev, tmp_path, audience="clinical", labels={"pair": "twin pair"})
    assert "on 200 twin pairs, from 400 rows" in page.select_one("#page-one").text
    assert "patient" not in page.select_one("#page-one").text


def test_a_flag_of_the_test_rows_shows_the_training_rows(tmp_path):
    rows = amounts().assign(is_test=np.arange(400) < 100)
    ev = rm.evaluate(rows, **AMOUNTS, require="r2>=0.9")
    assert "marks 300 rows" in str(ev.findings[0])
    assert "✅" in verdict(rm.evaluate(rows[:100], **AMOUNTS, require="r2>=0.9"), tmp_path)


def test_a_model_is_not_said_to_be_fitted_to_rows_that_have_no_outcome_yet():
    rows = amounts().assign(year=np.repeat([2020, 2021, 2022, 2022], 100))
    built_on = rows[:100]
    rows["fit"] = np.polyval(np.polyfit(built_on["fit"], built_on["y"], 1), rows["fit"])
    rows.loc[rows["year"] > 2020, "y"] = np.nan
    ev = rm.evaluate(rows, **AMOUNTS | {"development": 2020}, split="year")
    assert "looks_fitted" not in codes(ev)
