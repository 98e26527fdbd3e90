"""R's packages recompute the intervals, and the check of each method can fail."""

import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import special

import rbridge_metrics as rm
from rbridge_metrics.testing import assert_matches_r
from tests.support.cohorts import FIVE_YEARS, GBSG
from tests.support.private import (
    CoxFit,
    FollowUp,
    SampleSizes,
    _r,
    asking,
    calibration,
    methods,
    resampling,
)
from tests.support.samples import DEMO, TASKS, WITH_TOY, rows

PIMA = {"data": DEMO / "pima_glm_r.csv", "truth": "diabetes", "score": "p", "positive": "Yes"}
COX = {"data": GBSG, **FIVE_YEARS}
FEW = rows(40).assign(subject=np.arange(40) // 3)
DESIGNS = [{}, {"weights": "w", "id": "subject"}, {"counts": "times"}]


@pytest.mark.parametrize("design", DESIGNS, ids=str)
@pytest.mark.parametrize("n", [60, 400])
@pytest.mark.parametrize("task", [*TASKS, "survival"])
def test_r_recomputes_every_interval_and_test(task, n, design):
    frame = rows(n).assign(subject=np.arange(n) // 2)
    ev = assert_matches_r(frame, **WITH_TOY[task], **design, bootstrap=100)
    table = ev.parity.table.query("part in ('interval', 'p_value')")
    assert table.query("status != 'match'")["measure"].tolist() == []
    assert len(table) >= ev.metrics["low"].count() + ev.comparisons["p_value"].count()


@pytest.mark.parametrize("task", [*TASKS, "survival"])
def test_r_recomputes_the_standard_methods_in_a_small_sample(task):
    assert_matches_r(FEW, **WITH_TOY[task], intervals="standard", bootstrap=100)


def test_r_agrees_on_replicates_that_drew_a_single_row():
    given = {"counts": "times", "fold": "fold", "measures": "all", "bootstrap": 40}
    assert_matches_r(rows(8, seed=1), **TASKS["regression"], **given)


@pytest.mark.parametrize("arguments", [PIMA, COX], ids=["binary", "survival"])
def test_three_in_four_checks_are_by_third_parties(arguments):
    sources = assert_matches_r(**arguments).parity.table.query("part != 'reading'")["source"]
    assert (sources.notna() & (sources != "definition")).mean() >= 0.75


def test_without_a_package_r_uses_the_definition_and_says_so(monkeypatch):
    def sources():
        ev = assert_matches_r(**COX, measures="auc")
        return ev.parity.table.query("measure == 'auc' and part == 'interval'").iloc[0]

    assert sources()["source"] == "riskRegression"
    read = asking.definitions
    monkeypatch.setattr(
        asking, "definitions", lambda calls: read(calls).replace("riskRegression::", "absent::")
    )
    found = sources()
    assert found["source"] == "definition"
    assert "absent is not installed" in found["note"]


def test_r_checks_the_closed_forms_for_few_events():
    frame = rows(16)
    ev = assert_matches_r(frame, **TASKS["binary"], intervals={"proportion": "wilson"}, bootstrap=0)
    calls = " ".join(ev.parity.table.query("status == 'match'")["r_call"])
    for name in ("few_events_auc", "prop.test", "tango", "exact_mcnemar", "binom.test"):
        assert f"{name}(" in calls


def test_r_notices_a_wrong_limit_in_the_table_of_thresholds(monkeypatch):
    A_THOUSANDTH_MORE(monkeypatch)
    table = rm.evaluate(**PIMA, threshold=[0.5, 0.3], check_r=True).parity.table
    assert "at_thresholds" in set(table.query("status == 'mismatch'")["measure"])


def test_of_many_groups_r_repeats_the_draws_of_a_few():
    arguments = {"truth": "amount", "predicted": "fit", "measures": ["mae"], "bootstrap": 50}
    frame = rows(160).assign(site=np.arange(160) % 16)
    intervals = assert_matches_r(frame, **arguments, by="site").parity.table.query(
        "part == 'interval'"
    )
    assert (intervals["source"] == "boot").sum() == 1 + 4
    assert all("too long" in note for note in intervals.query("source.isna()")["note"])


def changed(owner, name, change):
    """A fault in what one function returns."""

    def plant(monkeypatch):
        right = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given, **more: change(right(*given, **more)))

    return plant


def of_type_7(monkeypatch):
    def quantiles(values, level):
        return np.nanquantile(values, [(1 - level) / 2, (1 + level) / 2], axis=-1)

    for module in (methods, resampling):
        monkeypatch.setattr(module, "quantiles", quantiles)


def with_a_stronger_prior(monkeypatch):
    monkeypatch.setattr(resampling, "_PRIOR_ROWS", 2.2)


def with_known_censoring(monkeypatch):
    monkeypatch.setattr(FollowUp, "influence", lambda _, direct, *__: direct)


def with_fewer_curves(monkeypatch):
    monkeypatch.setattr(calibration, "_lattice", lambda right=calibration._lattice: right()[:900])


def without_weights(monkeypatch):
    monkeypatch.setattr(resampling.Resampling, "_of_units", lambda _, values: values)


AMOUNTS, RISKS = ({"data": FEW, **TASKS[name]} for name in ("regression", "binary"))
A_THOUSANDTH_MORE = changed(methods, "standard_errors", lambda found: 1.001 * found)
FAULTS = {
    "delta method": (PIMA, "brier", A_THOUSANDTH_MORE),
    "delta method of a table": (PIMA, "kappa", A_THOUSANDTH_MORE),
    "censoring": (COX, "auc", with_known_censoring),
    "Cox's Wald": (
        COX,
        "cox_slope",
        changed(CoxFit, "of", lambda fit: replace(fit, weight=1.001 * fit.weight)),
    ),
    "simulated curves": (PIMA, "ici", with_fewer_curves),
    "bootstrap": (AMOUNTS, "gini", of_type_7),
    "bootstrap-t": (AMOUNTS, "mae", of_type_7),
    "weights of the bootstrap-t": (AMOUNTS | {"weights": "w"}, "mae", without_weights),
    "Dirichlet": (RISKS, "kappa", with_a_stronger_prior),
    "paired t": (
        AMOUNTS,
        "mae",
        changed(SampleSizes, "degrees", lambda degrees: degrees + 1),
    ),
    "paired t of many classes": (
        {"data": DEMO / "iris.csv", "truth": "Species", "predicted": ["raw", "pca"]},
        "kappa",
        changed(SampleSizes, "degrees", lambda degrees: degrees + 1),
    ),
    "delta method with t": (
        {"data": rows(200).assign(subject=np.arange(200) // 8), **TASKS["binary"], "id": "subject"},
        "kappa",
        A_THOUSANDTH_MORE,
    ),
    "level": (
        PIMA,
        "log_loss",
        changed(methods, "normal_quantiles", lambda _: special.ndtri([0.0251, 0.9749])),
    ),
}


@pytest.mark.parametrize("method", FAULTS)
def test_a_wrong_constant_in_a_method_is_a_mismatch(method, monkeypatch):
    arguments, measure, plant = FAULTS[method]

    def mismatched():
        ev = rm.evaluate(**arguments, measures=measure, bootstrap=200, check_r=True)
        return set(ev.parity.table.query("status == 'mismatch' and measure == @measure")["part"])

    assert not mismatched()
    plant(monkeypatch)
    assert "interval" in mismatched()
    assert "estimate" not in mismatched()


@pytest.mark.parametrize(
    ("arguments", "calls"),
    [
        (PIMA, ["pROC::ci.auc", "confint.default(glm", "survey::svycontrast"]),
        (COX, ["survival::concordance", "riskRegression::Score", "survival::coxph"]),
        ({"data": rows(400), **WITH_TOY["survival"]}, ["riskRegression::Score"]),
        ({"data": rows(400), **TASKS["regression"]}, ["sqrt(confint(survey::svycontrast"]),
        (AMOUNTS, ["bootstrap_t"]),
    ],
    ids=["binary", "survival", "competing", "regression", "few rows"],
)
def test_the_attached_script_has_the_headline_intervals_in_usual_calls(arguments, calls, tmp_path):
    if isinstance(data := arguments["data"], pd.DataFrame):
        data.to_csv(data := tmp_path / "rows.csv", index=False)
    rm.write_report(rm.evaluate(**arguments | {"data": data}), script := tmp_path / "check.R")
    figures = script.read_text().partition("model <- models[1]")[2]
    assert [each for each in calls if each not in figures] == []
    command, environment = _r.rscript()
    run = subprocess.run([*command, script, data], env=environment, capture_output=True, text=True)
    assert "R reproduces all" in run.stdout, run.stdout + run.stderr


@pytest.mark.parametrize("seed", range(3))
def test_the_cox_slope_is_found_where_a_few_risks_lie_far_from_the_rest(seed):
    random = np.random.default_rng(seed)
    log_hazard = random.normal(-3, 0.1, 600) + 3 * (random.random(600) < 0.05)
    time = random.exponential(size=600) / np.exp(log_hazard)
    risk = -np.expm1(-np.exp(log_hazard))
    given = {"truth": (time < 2).astype(int), "time": np.minimum(time, 2), "score": risk}
    ev = rm.evaluate(**given, horizon=1, measures=["cox_slope"], check_r=True)
    assert ev.parity.ok
    assert ev.value("cox_slope") == pytest.approx(1, abs=0.4)
