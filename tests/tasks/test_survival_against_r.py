"""The figures are those of riskRegression and survival, and R's own check agrees."""

import subprocess

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import rbridge_metrics as rm
from tests.support import samples
from tests.support.cohorts import FIVE_YEARS, GBSG, cohort, evaluate
from tests.support.private import _r, record_of

Z = stats.norm.ppf(0.975)
each_cohort = pytest.mark.parametrize(
    ("whole_times", "competing"), [(True, False), (True, True), (False, False), (False, True)]
)


def in_r(code, frame):
    columns = {name: frame[name].to_numpy(float) for name in ("time", "status", "new", "old")}
    return _r.run(f"d <- data.frame(time, status, new, old)\n{code}", columns)


def assert_r_agrees(ev):
    checks = ev.parity.table
    others = checks[checks["status"] != "match"]
    assert others.empty, others[["group", "measure", "part", "python", "r", "note"]].to_string()


@each_cohort
def test_the_figures_at_the_horizon_are_riskregressions(whole_times, competing):
    frame = cohort(whole_times=whole_times, competing=competing)
    if whole_times:
        assert {(0, 0), (0, 1), (5, 0), (5, 1)} <= set(frame.groupby(["time", "status"]).groups)
    theirs = in_r(
        """
        Hist <- prodlim::Hist; Surv <- survival::Surv
        s <- riskRegression::Score(list(new = d$new, old = d$old), Hist(time, status) ~ 1, d,
          times = 5, cause = 1, summary = "ipa", se.fit = FALSE)
        with(s$Brier$score, list(auc = s$AUC$score$AUC, brier = Brier[-1], scaled_brier = IPA[-1]))
        """,
        frame,
    )
    ev = evaluate(frame, score=["new", "old"], positive=1)
    for name, values in theirs.items():
        ours = [ev.value(name, model=model) for model in ("new", "old")]
        np.testing.assert_allclose(ours, values, rtol=1e-10, err_msg=name)


@each_cohort
def test_the_observed_risk_and_its_limits_are_survfits(whole_times, competing):
    frame = cohort(whole_times=whole_times, competing=competing)
    risk, *limits = in_r(
        """
        status <- if (max(d$status) > 1) factor(d$status) else d$status
        fit <- summary(survival::survfit(survival::Surv(d$time + 1, status) ~ 1), times = 6)
        if (is.factor(status)) with(fit, c(pstate[2], lower[2], upper[2])) else
          with(fit, 1 - c(surv, upper, lower))
        """,
        frame,
    )
    ev = evaluate(frame, positive=1, intervals="standard")
    assert ev.value("prevalence") == pytest.approx(risk, rel=1e-10)
    assert ev.interval("prevalence") == pytest.approx(limits, rel=1e-9)
    assert ev.value("oe_ratio") == pytest.approx(risk / frame["new"].mean(), rel=1e-10)


@pytest.mark.parametrize(
    ("name", "timewt"), [("c_index", "n"), ("c_index_cause_specific", "n"), ("c_index_uno", "n/G2")]
)
@pytest.mark.parametrize("horizon", [5, None])
@each_cohort
def test_the_concordance_and_its_errors_are_survivals(
    name, timewt, horizon, whole_times, competing
):
    frame = cohort(whole_times=whole_times, competing=competing and name != "c_index_uno")
    moved = frame["time"].mask((frame["status"] == 2) & (name == "c_index"), 1e4)
    old, new, old_variance, covariance, _, variance = in_r(
        f"""
        fit <- survival::concordance(survival::Surv(time, status == 1) ~ old + new, d,
          reverse = TRUE, timewt = "{timewt}", ymax = {horizon or "NULL"})
        unname(c(fit$concordance, fit$var))
        """,
        frame.assign(time=moved),
    )
    more = {"horizon": horizon, "measures": [name], "intervals": {name: "wald"}}
    ev = evaluate(frame, score=["old", "new"], positive=1, **more)
    assert ev.value(name, model="old") == pytest.approx(old, rel=1e-12)
    assert ev.interval(name, model="new") == pytest.approx(new + np.r_[-Z, Z] * variance**0.5)
    (pair,) = ev.comparisons.itertuples()
    margin = Z * (old_variance + variance - 2 * covariance) ** 0.5
    assert (pair.low, pair.high) == pytest.approx(new - old + np.r_[-margin, margin])


def test_a_row_with_a_competing_event_stays_a_control():
    frame = pd.DataFrame(
        {"time": [1, 2, 3, 4], "status": [2, 1, 1, 1], "new": [0.9, 0.7, 0.5, 0.3]}
    )
    ev = evaluate(frame, horizon=None, levels=[0, 1, 2], positive=1, measures="all", check_r=True)
    names = ("c_index", "c_index_uno", "dxy", "c_index_cause_specific")
    assert [ev.value(name) for name in names] == [0.5, 0.5, 0, 1]
    assert_r_agrees(ev)


def test_unos_c_with_competing_events_is_wolbers_sum_over_pairs():
    frame = cohort(80, whole_times=False, competing=True)
    time, status, score = (frame[name].to_numpy() for name in ("time", "status", "old"))
    stays = 1 - (status == 0) / (time[:, None] <= time).sum(axis=1)
    g = np.array([stays[time < each].prod() for each in time])
    is_later = time[:, None] < time
    weight = np.where(is_later, 1 / g[:, None], (status == 2) / g) / g[:, None]
    weight *= ((status == 1) & (time <= 5))[:, None]
    ev = evaluate(
        frame, score="old", positive=1, measures=["c_index_uno"], bootstrap=20, check_r=True
    )
    expected = np.average((1 + np.sign(score[:, None] - score)) / 2, weights=weight)
    assert ev.value("c_index_uno") == pytest.approx(expected)
    assert_r_agrees(ev)


@pytest.mark.parametrize("second", [2.4, 2.4000000000000004])
def test_near_ties_are_ties_for_every_measure(second, tmp_path):
    time, risk = [1, second, 2.4000000000000004, 3, 4], [0.9, 0.6, 0.2, 0.5, 0.3]
    pd.DataFrame({"time": time, "status": 1, "new": risk}).to_csv(tmp_path / "rows.csv")
    ev = evaluate(tmp_path / "rows.csv", horizon=2.4, check_r=True)
    figures = [ev.value(name) for name in ("prevalence", "auc", "brier")]
    assert figures == pytest.approx([0.6, 2 / 3, 0.23])
    assert "script" in set(ev.parity.table["measure"])
    assert_r_agrees(ev)


def test_times_that_differ_by_rounding_are_tied_as_in_r():
    frame = pd.DataFrame({"time": [0.3, 0.1 + 0.2, 1], "status": [1, 1, 0], "new": [1, 2, 0]})
    ev = evaluate(frame, horizon=None, check_r=True)
    assert ev.value("c_index") == 1  # 2 / 3, if the first two were a pair
    assert_r_agrees(ev)


@pytest.mark.parametrize(
    "design",
    [
        {"by": "site", "threshold": 0.3},
        {"weights": "w", "counts": "count"},
        {"counts": "count", "split": "set"},
        {"id": "subject", "fold": "site"},
        {"horizon": None},
        {"low_is_positive": True, "threshold": [0.3, 0.5]},
        {"grade": "site", "split": "set", "threshold": {"old": 0.25, "new": [0.4, 0.2]}},
    ],
    ids=lambda design: "-".join(design),
)
def test_r_reads_the_file_and_checks_every_figure_and_table(design, tmp_path):
    frame = cohort(120, competing=True).assign(
        subject=np.arange(120) // 2, set=["train", "test"] * 60
    )
    frame["status"] = frame["status"].map({0: "lost", 1: "relapse", 2: "death"})
    frame.to_csv(path := tmp_path / "rows.csv", index=False)
    statuses = {"levels": ["lost", "death", "relapse"], "positive": "relapse"}
    ev = evaluate(path, score=["old", "new"], bootstrap=30, check_r=True, **statuses, **design)
    assert_r_agrees(ev)
    checked = set(ev.parity.table["measure"])
    assert checked >= {*ev.metrics["measure"], "script", "time", "follow_up", "risk_curves"}


@settings(max_examples=settings().max_examples // 2)
@given(
    rows=st.lists(
        st.tuples(st.integers(0, 4), st.integers(0, 2), st.integers(0, 5), st.sampled_from("ab")),
        max_size=12,
    )
)
def test_r_agrees_on_tiny_groups_and_on_what_is_undefined(rows):
    frame = pd.DataFrame([*rows, (3, 0, 1, "a")], columns=["time", "status", "new", "site"])
    frame["new"] /= 5
    more = {"levels": [0, 1, 2], "positive": 1, "horizon": 2, "by": "site", "measures": "all"}
    assert_r_agrees(evaluate(frame, check_r=True, **more))


def test_the_attached_script_reproduces_the_demo(tmp_path):
    ev = rm.evaluate(GBSG, **FIVE_YEARS, bootstrap=0)
    (script := tmp_path / "recompute.R").write_text(record_of(ev).r_script, encoding="utf-8")
    command, environment = _r.rscript()
    run = subprocess.run([*command, script, GBSG], env=environment, capture_output=True, text=True)
    limits = 2 * len(record_of(ev).setup.shown["headlines"])
    assert f"R reproduces all {len(ev.metrics) + limits} figures" in run.stdout, run.stderr


@pytest.mark.parametrize(("n", "seed"), [(8, 1), (7, 7)], ids=["a lone subject", "no event"])
def test_r_agrees_on_a_handful_of_rows(n, seed):
    rows = samples.rows(n, seed).assign(pair=np.arange(n) // 2)
    assert rm.evaluate(rows, id="pair", check_r=True, **samples.WITH_TOY["survival"]).parity.ok
