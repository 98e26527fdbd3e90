"""Findings that a user must not miss or misread."""

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold

import rbridge_metrics as rm
from tests.support.samples import PIMA_ROWS, RISKS, messages, quarters


def test_a_model_that_does_harm_at_its_threshold_is_said_to():
    rows = PIMA_ROWS.assign(
        wrong=np.sqrt(PIMA_ROWS["glm"].sample(frac=1, random_state=0).to_numpy())
    )
    ev = rm.evaluate(rows, **RISKS, score=["glm", "wrong"], threshold=0.6)
    is_case, is_treated = rows["diabetes"] == "Yes", rows["wrong"] >= 0.6
    benefit = (is_treated * (is_case - ~is_case * 0.6 / 0.4)).mean()
    (said,) = messages(ev, "worse_than_default")
    assert said.startswith('"wrong": At a threshold of 0.6, using the model is worse than')
    assert f"none (net benefit lower by {-benefit:.3f}," in said


def test_larger_errors_in_a_group_are_not_called_worse_service():
    rng = np.random.default_rng(0)
    scale = np.repeat([1, 10], 300)
    truth = scale * rng.normal(10, 2, 600)
    rows = pd.DataFrame({"y": truth, "p": truth + scale * rng.normal(size=600), "size": scale})
    (said,) = messages(
        rm.evaluate(rows, truth="y", predicted="p", by="size"), "subgroup_served_worse"
    )
    assert 'larger in "10" than in "1"' in said
    assert said.endswith('an outcome that varies more in "10".')


def test_a_threshold_below_every_risk_is_said_to_tell_nothing():
    ev = rm.evaluate(PIMA_ROWS, **RISKS, score="glm", threshold=1e-4)
    assert (
        "the classification is the same for every row" in messages(ev, "class_never_predicted")[0]
    )


def test_other_rows_of_the_same_file_are_not_called_the_same(tmp_path):
    halves = np.repeat(["train", "test"], 266)
    PIMA_ROWS.assign(one=halves, other=halves[::-1]).to_csv(tmp_path / "rows.csv")
    given = {"data": tmp_path / "rows.csv", **RISKS, "score": "glm"}
    ev = rm.evaluate(**given, split="one", previous=rm.evaluate(**given, split="other"))
    assert not messages(ev, "previous_differs")


def test_rows_that_were_all_repeated_meet_no_gate_on_a_limit():
    given = {**RISKS, "score": "glm", "require": "auc.low>=0.82"}
    assert not rm.evaluate(PIMA_ROWS, **given).requirements["met"].any()
    ev = rm.evaluate(pd.concat([PIMA_ROWS] * 5).sample(frac=1, random_state=0), **given)
    assert ev.interval("auc")[0] > 0.82
    assert not ev.requirements["met"].any()
    assert "occurs 5 times over" in messages(ev, "rows_repeated")[0]


def test_tied_scores_and_declared_repeats_are_not_called_copies():
    twice = pd.concat([PIMA_ROWS.assign(person=range(532))] * 2)
    for ev in (
        rm.evaluate(PIMA_ROWS.round({"glm": 2}), **RISKS, score="glm"),
        rm.evaluate(twice, **RISKS, score="glm", id="person"),
        rm.evaluate(PIMA_ROWS.assign(n=2), **RISKS, score="glm", counts="n"),
    ):
        assert not messages(ev, "rows_repeated")


def test_development_rows_that_come_again_as_a_year_are_noticed():
    rows = quarters()
    again = pd.concat([rows.assign(period="development"), rows[::-1]])
    given = {"truth": "bad", "score": "a", "split": "period", "bootstrap": 0}
    (said,) = messages(rm.evaluate(again, **given), "held_out_like_development")
    assert said.startswith('The held-out rows are as many as those of "development"')
    honest = rm.evaluate(rows, **given, development="2025Q1")
    assert not messages(honest, "held_out_like_development")


def test_last_years_rows_under_this_years_names_are_no_change():
    rows = quarters()
    given = {"truth": "bad", "score": "a", "split": "period", "bootstrap": 0}
    renamed = rows.assign(period=rows["period"].str.replace("2025", "2026"))
    ev = rm.evaluate(renamed, **given, previous=rm.evaluate(rows, **given))
    assert "seems to be of the same predictions" in messages(ev, "previous_differs")[0]


def test_perfect_predictions_of_many_rows_are_questioned():
    leaked = PIMA_ROWS.assign(glm=PIMA_ROWS["glm"] / 2 + (PIMA_ROWS["diabetes"] == "Yes") / 2)
    assert messages(rm.evaluate(leaked, **RISKS, score="glm"), "perfect_predictions")
    assert not messages(rm.evaluate(leaked[:40], **RISKS, score="glm"), "perfect_predictions")
    ev = rm.evaluate(PIMA_ROWS, truth="glm", predicted={"leak": "glm", "honest": "knn"})
    assert [found.model for found in ev.findings if found.code == "perfect_predictions"] == ["leak"]


def test_one_row_that_decides_the_squared_error_is_told_with_its_share():
    errors = np.tile([1.0, -1.0], 50)
    errors[0] = 20  # 400 of the 499 in all
    truth = np.arange(100) + 0.5
    (said,) = messages(rm.evaluate(truth=truth, predicted=truth + errors), "one_row_decides")
    assert f"80% of the squared error, and raises the RMSE from 1.000 to {4.99**0.5:.3f}" in said


def test_a_gap_between_groups_is_not_blamed_on_one_model_that_shares_it():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=800)
    errors = np.repeat([1, 2], 400) * rng.normal(size=800)
    wild = errors.copy()
    wild[0], wild[-1] = 25, 60  # which leaves that model's own test without power
    rows = pd.DataFrame({"y": truth, "a": truth + errors, "b": truth + wild})
    rows["site"] = np.repeat(["n", "s"], 400)
    ev = rm.evaluate(rows, truth="y", predicted=["a", "b"], by="site", measures="rmse")
    (said,) = messages(ev, "subgroup_served_worse")
    assert said.startswith('"a"')
    assert 'The estimates for "b" also differ between the groups' in said


def censored(seed, slope, n=1500):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n)
    event, loss = rng.exponential(3 * np.exp(-x)), rng.exponential(2 * np.exp(-slope * x))
    rows = pd.DataFrame({"time": np.minimum(event, loss), "status": (event < loss).astype(int)})
    rows["risk"] = 1 - np.exp(-np.exp(x) / 3)
    return rows, rm.evaluate(rows, truth="status", time="time", score="risk", horizon=1)


def test_censoring_that_depends_on_the_risk_is_found():
    rows, ev = censored(seed=0, slope=0.5)
    rows = rows.sort_values("time")
    uncensored = np.cumprod(1 - (1 - rows["status"]) / np.arange(len(rows), 0, -1))
    at_horizon = uncensored[rows["time"] <= 1].iloc[-1]
    weights = np.where(rows["time"] > 1, 1 / at_horizon, rows["status"] / uncensored)
    (said,) = messages(ev, "censoring_depends_on_risk")
    assert f"{rows['risk'].mean():.3f}, but {np.average(rows['risk'], weights=weights):.3f}" in said


def test_independent_censoring_is_seldom_questioned():
    alarms = [
        messages(censored(seed, 0, n=200)[1], "censoring_depends_on_risk") for seed in range(60)
    ]
    assert sum(map(bool, alarms)) <= 3  # 0.6 are to be expected at p < 0.01


def test_a_model_that_calls_only_the_wrong_rows_is_not_left_to_its_gain_over_treating_all():
    rows = quarters(n=100).assign(a=lambda rows: rows["a"].clip(upper=0.25))
    rows.loc[rows.query("bad == 0").index[:2], "a"] = 0.4
    ev = rm.evaluate(rows, truth="bad", score="a", threshold=0.3, require="net_benefit_gain.low>0")
    assert ev.requirements["met"].all()
    (said,) = messages(ev, "worse_than_default")
    assert "no higher than that of acting on none" in said
    assert f"{2 / 400 * 3 / 7:.4f}" in said


def test_a_logistic_model_on_its_own_rows_is_known_by_its_calibration():
    rows = quarters(n=200)
    x = np.log(rows[["a"]])
    fit = LogisticRegression(C=np.inf, tol=1e-10, solver="newton-cholesky").fit(x, rows["bad"])
    ev = rm.evaluate(rows.assign(own=fit.predict_proba(x)[:, 1]), truth="bad", score=["a", "own"])
    assert [found.model for found in ev.findings if found.code == "looks_fitted"] == ["own"]


def test_a_latest_period_with_a_fraction_of_its_events_is_questioned():
    rows = quarters()
    given = {"truth": "bad", "score": "a", "split": "period", "bootstrap": 0}
    assert not messages(rm.evaluate(rows, **given), "few_events_in_latest")
    rows.loc[rows.query("period == '2025Q4' and bad == 1").index[3:], "bad"] = 0
    (said,) = messages(rm.evaluate(rows, **given), "few_events_in_latest")
    expected = (rows["bad"].sum() - 3) / 3
    assert f"has only 3 events, where the earlier rate would give about {expected:.0f}." in said


def test_blanked_outcomes_are_judged_by_their_predictions():
    given = {**RISKS, "score": "glm", "missing": "drop"}
    is_blank = (PIMA_ROWS["diabetes"] == "Yes") & (PIMA_ROWS.index % 3 == 0)
    ev = rm.evaluate(PIMA_ROWS.assign(diabetes=PIMA_ROWS["diabetes"].mask(is_blank)), **given)
    kept, dropped = PIMA_ROWS.groupby(is_blank)["glm"].mean()
    assert f"is {dropped:.3f}, against {kept:.3f}" in messages(ev, "unknown_outcomes_differ")[0]
    by_chance = PIMA_ROWS.assign(diabetes=PIMA_ROWS["diabetes"].mask(PIMA_ROWS.index % 9 == 0))
    assert not messages(rm.evaluate(by_chance, **given), "unknown_outcomes_differ")


def test_rows_that_were_oversampled_before_cross_validation_are_noticed():
    rows = PIMA_ROWS[["diabetes", "glm", "knn"]].assign(x=np.random.default_rng(0).random(532))
    more = pd.concat([rows, rows.query("diabetes == 'Yes'")], ignore_index=True)
    given = {
        **RISKS,
        "estimator": LogisticRegression(),
        "cv": KFold(2, shuffle=True, random_state=0),
    }
    twins = more["x"].duplicated(keep=False)
    fold = np.isin(more.index, next(given["cv"].split(more))[1])
    parted = twins & (more.assign(fold=fold).groupby("x")["fold"].transform("nunique") == 2)
    (said,) = messages(rm.evaluate(more, **given), "copies_across_folds")
    assert f"{parted.mean():.0%} have exactly" in said
    for honest in (rows, rows.round({"glm": 1, "knn": 1, "x": 1})):
        assert not messages(rm.evaluate(honest, **given), "copies_across_folds")


def test_a_pool_that_is_far_off_is_told_on_either_side():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"y": rng.gamma(50, 2, 600), "pool": np.repeat(["a", "b", "c"], 200)})
    rows["p"] = (rows["y"] + rng.normal(size=600)) * rows["pool"].map({"a": 2, "b": 1.2, "c": 0.5})
    ev = rm.evaluate(rows, truth="y", predicted="p", grade="pool")
    predicted = rows.query("pool == 'a'")["p"].mean()
    (said,) = messages(ev, "grade_too_high")
    assert f'in the pool "a" ({predicted:.1f} against' in said
    assert 'too low in the pool "c"' in messages(ev, "grade_too_low")[0]


def test_a_class_that_is_predicted_but_never_rightly_is_named():
    truth = np.repeat([*"abc"], 30)
    predicted = np.where(truth == "c", "a", truth)
    predicted[0] = "c"
    ev = rm.evaluate(truth=truth, predicted=predicted, bootstrap=0)
    assert messages(ev, "class_never_found") == ['No row of "c" is classified correctly.']


def test_subjects_with_few_events_are_not_called_the_events():
    rows = pd.DataFrame({"person": np.arange(300) // 3, "p": np.linspace(0.9, 0.1, 300)})
    rows["y"] = (rows["person"] < 24) & (rows["person"] % 2 == 0)
    (said,) = messages(rm.evaluate(rows, truth="y", score="p", id="person"), "few_events")
    assert said.startswith("With only 12 subjects who had any event")
