"""Gates that a poor model would meet, which are refused or earn no green."""

import numpy as np
import pytest

import rbridge_metrics as rm
from tests.support.verdicts import AMOUNTS, amounts, verdict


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


def test_a_level_of_significance_is_refused_as_the_confidence_level():
    with pytest.raises(rm.InputError, match=r"pass 0\.95"):
        rm.evaluate(amounts(), **AMOUNTS, conf_level=0.05)


def test_a_gate_on_each_group_earns_no_green_without_groups(tmp_path):
    rows = amounts().assign(sample=["train", "test"] * 200)
    ev = rm.evaluate(rows, truth="y", predicted="fit", split="sample", require="r2@each>=0.9")
    assert "none was given" in verdict(ev, tmp_path)


def test_a_threshold_on_another_scale_than_a_risk_earns_no_green(tmp_path):
    rng = np.random.default_rng(0)
    percent = rng.uniform(5, 60, 300)
    time = rng.exponential(100 / percent)
    given = {"truth": time < 5, "time": time.clip(max=5), "horizon": 2, "score": percent}
    ev = rm.evaluate(**given, threshold=0.15, require="sensitivity>=0.9")
    assert "every row is called positive" in " ".join(map(str, ev.findings))
    assert "🔶" in verdict(ev, tmp_path)


@pytest.mark.parametrize(("limit", "light"), [(0.25, "🔶"), (0.55, "✅")])
def test_a_gate_below_chance_earns_no_green(limit, light, tmp_path):
    rng = np.random.default_rng(0)
    risk = rng.uniform(0.1, 0.9, 2000)
    ev = rm.evaluate(
        truth=rng.random(2000) < risk, score=risk, development=False, require=f"auc>={limit}"
    )
    assert light in verdict(ev, tmp_path)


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


def test_a_gate_on_pools_that_are_too_low_does_not_cover_predictions_that_are_too_high(tmp_path):
    rows = amounts(shift=14).assign(pool=np.arange(400) % 4)
    ev = rm.evaluate(rows, **AMOUNTS, grade="pool", require=["r2>=0.5", "grades_too_low<=0"])
    assert ev.requirements["met"].all()
    assert "🔶" in verdict(ev, tmp_path)


@pytest.mark.parametrize(("shift", "light"), [(0, "🔶"), (0.01, "✅")])
def test_a_copy_of_the_baseline_earns_no_green(shift, light, tmp_path):
    rows = amounts().assign(new=lambda rows: rows["fit"] + shift)
    ev = rm.evaluate(rows, **AMOUNTS | {"predicted": ["fit", "new"]}, require="rmse.diff<=0.1")
    assert light in verdict(ev, tmp_path)


@pytest.mark.parametrize(("limit", "light"), [(1.5, "🔶"), (0.1, "✅")])
def test_a_small_percentage_given_for_a_fraction_earns_no_green(limit, light, tmp_path):
    assert light in verdict(rm.evaluate(amounts(), **AMOUNTS, require=f"mape<={limit}"), tmp_path)


@pytest.mark.parametrize(("limit", "light"), [(0.85, "🔶"), (0.92, "✅")])
def test_an_accuracy_that_guessing_would_meet_earns_no_green(limit, light, tmp_path):
    truth = np.arange(1000) < 100
    arguments = {"predicted": np.arange(1000) < 110, "development": False}
    ev = rm.evaluate(truth=truth, **arguments, require=f"accuracy>={limit}")
    assert light in verdict(ev, tmp_path)


@pytest.mark.parametrize("models", [["model_v2", "model_v1"], ["branch", "main"]])
def test_the_later_version_is_refused_as_the_baseline(models):
    rows = amounts().eval(f"{models[0]} = fit + 3").eval(f"{models[1]} = fit")
    with pytest.raises(rm.InputError, match="List it last"):
        rm.evaluate(rows, truth="y", predicted=models, require="mae.diff<=0")


def test_computing_fewer_measures_earns_no_green(tmp_path):
    ev = rm.evaluate(amounts(shift=5), **AMOUNTS, measures="r2", require="r2>=0.9")
    assert verdict(ev, tmp_path).startswith("> **Requirements met, but only some measures")


@pytest.mark.parametrize(("limit", "light"), [(0.3, "🔶"), (0.22, "✅")])
def test_a_brier_score_that_a_constant_would_meet_earns_no_green(limit, light, tmp_path):
    rng = np.random.default_rng(0)
    risk = rng.uniform(0.1, 0.9, 2000)
    arguments = {"truth": rng.random(2000) < risk, "score": risk, "development": False}
    assert light in verdict(rm.evaluate(**arguments, require=f"brier<={limit}"), tmp_path)


def test_an_rmse_that_the_mean_would_meet_earns_no_green(tmp_path):
    rows = amounts()
    deviation = rows["y"].std(ddof=0)
    for factor, light in ((1.01, "🔶"), (0.99, "✅")):
        ev = rm.evaluate(rows, **AMOUNTS, require=f"rmse<={factor * deviation}")
        assert light in verdict(ev, tmp_path)
