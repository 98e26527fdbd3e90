"""Findings on a model, which must neither miss a fault nor misstate it."""

import numpy as np
import pandas as pd
import pytest

import rbridge_metrics as rm
from tests.support.samples import codes
from tests.support.verdicts import AMOUNTS, amounts, verdict, years_that_drift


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


def test_scores_that_rank_worse_than_chance_earn_no_green(tmp_path):
    rng = np.random.default_rng(0)
    risk = rng.uniform(0.2, 0.8, 600)
    time = rng.exponential(-1 / np.log1p(-risk))
    given = {"truth": time < 3, "time": time.clip(max=3), "horizon": 1, "score": 1 - risk}
    assert "🔶" in verdict(rm.evaluate(**given, require="brier<=0.4"), tmp_path)


def test_a_finding_on_a_small_group_gives_its_size():
    rows = amounts().assign(kind=["rare"] * 8 + ["usual"] * 392)
    rows.loc[:7, "fit"] += np.resize([-60, 70], 8)
    ev = rm.evaluate(rows, **AMOUNTS, by="kind")
    assert "The two have 8 and 392 rows." in " ".join(map(str, ev.findings))


def test_a_group_that_is_ranked_backwards_is_told():
    rng = np.random.default_rng(0)
    risk = rng.uniform(0.1, 0.9, 900)
    ward = np.arange(900) % 3
    rows = pd.DataFrame({"y": rng.random(900) < np.where(ward, risk, 1 - risk), "p": risk})
    ev = rm.evaluate(rows.assign(ward=ward), truth="y", score="p", by="ward", bootstrap=0)
    assert 'In "0" the model ranks the rows worse than chance.' in " ".join(map(str, ev.findings))


def test_a_slope_that_only_the_periods_combined_have_is_not_the_models_fault():
    ev = rm.evaluate(years_that_drift(), truth="y", score="p", split="year", bootstrap=0)
    assert "slope_only_combined" in codes(ev)
    assert "too extreme" not in " ".join(map(str, ev.findings))


def test_a_slope_that_each_period_has_too_stays_the_models_fault():
    rows = years_that_drift()
    odds = (rows["p"] / (1 - rows["p"])) ** 1.5
    ev = rm.evaluate(rows.assign(p=odds / (1 + odds)), truth="y", score="p", split="year")
    assert "too extreme" in " ".join(map(str, ev.findings))


def test_a_group_whose_outcome_only_varies_less_is_not_served_worse():
    rng = np.random.default_rng(0)
    spread = np.repeat([1, 3], 500)
    fit = rng.normal(50, spread)
    rows = pd.DataFrame({"y": fit + rng.normal(0, 1, 1000), "fit": fit, "spread": spread})
    said = " ".join(map(str, rm.evaluate(rows, **AMOUNTS, by="spread", require="r2>=0.5").findings))
    assert 'R² is lower in "1" than in "3"' in said
    assert "worse" not in said


@pytest.mark.parametrize(("bend", "light"), [(0.0, "✅"), (0.45, "🔶")])
def test_a_bent_calibration_curve_earns_no_green_by_its_slope_and_ratio(bend, light, tmp_path):
    rng = np.random.default_rng(0)
    logit = rng.normal(0, 1, 8000)
    event = rng.random(8000) < 1 / (1 + np.exp(-logit - bend * (logit**2 - 0.8)))
    gates = ["oe_ratio>=0.8", "oe_ratio<=1.25", "calibration_slope>=0.7", "calibration_slope<=1.3"]
    risk = 1 / (1 + np.exp(-logit))
    ev = rm.evaluate(truth=event, score=risk, development=False, require=gates)
    assert light in verdict(ev, tmp_path)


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
