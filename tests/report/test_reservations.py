"""Rows that may not be what they seem, on which a pass is not green."""

import numpy as np
import pandas as pd
import pytest

import rbridge_metrics as rm
from tests.support.reports import html_of
from tests.support.samples import codes
from tests.support.verdicts import AMOUNTS, amounts, verdict, years_that_drift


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


@pytest.mark.parametrize("has_numbers", [True, False])
def test_repeats_of_cross_validation_do_not_narrow_a_limit_without_fold(has_numbers):
    rows = amounts(100).assign(rowIndex=np.arange(100))
    repeats = [rows.assign(fit=rows["fit"] + k / 10, Resample=f"Fold1.Rep{k}") for k in (1, 2, 3)]
    limit = rm.evaluate(rows, **AMOUNTS).interval("mae")[1] - 0.15
    given = {"by": "Resample"} if has_numbers else {}
    stacked = pd.concat(repeats).drop(columns=[] if has_numbers else "rowIndex")
    ev = rm.evaluate(stacked, **AMOUNTS, **given, require=f"mae.high<={limit}")
    assert not ev.requirements["met"].any()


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


@pytest.mark.parametrize(("values", "light"), [(40, "🔶"), (4, "✅")])
def test_any_unused_id_with_many_repeating_values_takes_the_green_away(values, light, tmp_path):
    rows = amounts().assign(litter_id=np.arange(400) % values)
    assert light in verdict(rm.evaluate(rows, **AMOUNTS, require="r2>=0.9"), tmp_path)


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


def test_a_model_fitted_to_both_splits_is_seen(tmp_path):
    rows = amounts().assign(sample=["train", "test"] * 200)
    arguments = {"truth": "y", "predicted": "fit", "split": "sample", "require": "r2>=0.9"}
    for fitted_to, light in ((rows, "🔶"), (rows[::2], "✅")):
        fit = np.polyval(np.polyfit(fitted_to["fit"], fitted_to["y"], 1), rows["fit"])
        assert light in verdict(rm.evaluate(rows.assign(fit=fit), **arguments), tmp_path)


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


def test_a_column_of_late_entries_is_told():
    rng = np.random.default_rng(0)
    time = rng.uniform(1, 10, 200)
    rows = pd.DataFrame({"died": rng.random(200) < 0.5, "time": time, "risk": rng.random(200)})
    rows["entry"] = np.where(np.arange(200) < 80, time * rng.random(200), 0)
    ev = rm.evaluate(rows, truth="died", time="time", score="risk", require="c_index>=0.5")
    assert "suggests that 80 rows entered follow-up after time 0" in " ".join(map(str, ev.findings))


@pytest.mark.parametrize(("last", "light"), [(2022, "✅"), (2023, "🔶")])
def test_a_year_that_is_skipped_takes_the_green_away(last, light, tmp_path):
    rows = amounts(600, seed=1).assign(year=[2020, 2021, last] * 200)
    ev = rm.evaluate(rows, **AMOUNTS, split="year", require="r2>=0.9")
    assert light in verdict(ev, tmp_path)


def test_biases_that_cancel_over_equal_folds_are_no_sign_of_fitting():
    rows = amounts().assign(fold=np.arange(400) % 4 + 1)
    others = (rows["y"].sum() - rows.groupby("fold")["y"].transform("sum")) / 300
    ev = rm.evaluate(rows.assign(fit=others), truth="y", predicted="fit", fold="fold")
    assert ev.value("bias") == pytest.approx(0, abs=1e-10)
    assert "looks_fitted" not in codes(ev)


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
