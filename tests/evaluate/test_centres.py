"""The mean over centres is metafor's."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

import rbridge_metrics as rm
from tests.support.cohorts import assert_no_mismatch, centres, in_r
from tests.support.private import pooling
from tests.support.reports import html_of, table

AT_FIVE = {"truth": "status", "time": "years", "score": "full_5", "horizon": 5, "pool": "centre"}
PATIENTS = centres().assign(event=lambda rows: (rows["years"] < 3) & (rows["status"] == 1))
BINARY = {"truth": "event", "score": "full_3", "pool": "centre"}
COLUMNS = ["estimate", "low", "high", "prediction_low", "prediction_high", "tau2", "i2"]
METAFOR = """
meta <- function(y, v) {
  fit <- metafor::rma(y, v, method = "REML", test = "knha", control = list(threshold = 1e-12))
  c(unlist(unclass(predict(fit))[c("pred", "ci.lb", "ci.ub", "pi.lb", "pi.ub")]), fit$tau2, fit$I2)
}
"""


@pytest.fixture(scope="module")
def pooled():
    return rm.evaluate(PATIENTS, **AT_FIVE)


def test_the_means_are_metafors_of_survivals_own_figures(pooled):
    theirs = in_r(
        METAFOR
        + """
        over_centres <- function(of_centre) {
          each <- sapply(split(d, d$centre), of_centre)
          meta(each[1, ], each[2, ])
        }
        list(
          c_index = over_centres(function(rows) {
            c <- survival::concordance(Surv(years, status) ~ full_5, rows, reverse = TRUE, ymax = 5)
            with(c, c(qlogis(concordance), var / (concordance * (1 - concordance))^2))
          }),
          cox_slope = over_centres(function(rows) {
            outcome <- with(rows, Surv(pmin(years, 5), status * (years <= 5)))
            fit <- survival::coxph(outcome ~ log(-log(1 - rows$full_5)))
            c(coef(fit), vcov(fit))
          })
        )
        """,
        PATIENTS,
    )
    ours = pooled.table("pooled").set_index("measure")[COLUMNS]
    of_c = [*special.expit(theirs["c_index"][:5]), *theirs["c_index"][5:]]
    assert ours.loc["c_index"].tolist() == pytest.approx(of_c, rel=1e-7, abs=1e-9)
    assert ours.loc["cox_slope"].tolist() == pytest.approx(theirs["cox_slope"], rel=1e-5, abs=1e-9)
    assert pooled.value("c_index", scope="random_effects") == ours.loc["c_index", "estimate"]


def test_the_bcg_trials_give_metafors_figures():
    """Thirteen trials that differ far more than chance, which the centres above do not."""
    theirs = in_r(
        METAFOR
        + """
        trials <- with(metadat::dat.bcg, metafor::escalc("RR", tpos, tneg, cpos, cneg))
        list(y = c(trials$yi), v = trials$vi, fit = meta(trials$yi, trials$vi))
        """,
        PATIENTS[:1],
    )
    ours = pooling.by_random_effects(theirs["y"], np.sqrt(theirs["v"]), "identity", 0.95)
    assert [getattr(ours, name) for name in COLUMNS] == pytest.approx(theirs["fit"], rel=1e-9)


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.integers(2, 12))
def test_tau2_has_the_greatest_restricted_likelihood(seed, count):
    random = np.random.default_rng(seed)
    variances = np.exp(random.normal(0, 2, count))
    values = random.normal(0, np.sqrt(variances + random.exponential(2)))

    def likelihood(tau2):
        weights = 1 / (variances + tau2)
        gaps = values - np.average(values, weights=weights)
        return np.log(weights).sum() - np.log(weights.sum()) - weights @ gaps**2

    tau2 = pooling.by_random_effects(values, np.sqrt(variances), "identity", 0.95).tau2
    assert likelihood(tau2) >= max(map(likelihood, [0, *np.geomspace(1e-4, 1e4, 500)])) - 1e-9


def test_the_gini_and_the_auc_have_one_mean():
    ev = rm.evaluate(PATIENTS, **BINARY, measures=["auc", "gini"])
    auc, gini = (ev.interval(name, scope="random_effects") for name in ("auc", "gini"))
    assert 2 * np.array(auc) - 1 == pytest.approx(gini)


def test_a_centre_without_the_figure_is_named_and_a_blank_is_no_centre(tmp_path):
    rows = PATIENTS.copy()
    rows.loc[rows["centre"] == "B", "event"] = False
    rows.loc[rows["centre"] == "C", "centre"] = None
    ev = rm.evaluate(rows, **BINARY, bootstrap=0)
    others = rm.evaluate(rows[rows["centre"].isin(list("ADEF"))], **BINARY, measures="auc")
    assert ev.value("auc", scope="random_effects") == others.value("auc", scope="random_effects")
    assert ev.findings[0].code == "centres_left_out"
    assert '"B"' in ev.findings[0].message
    lines = table(html_of(ev, tmp_path).select_one("#groups"), "centre")
    (mean,) = (line for line in lines if line["centre"] == "Mean of centres")
    assert "4 centres" in mean["AUC"]


def test_a_small_centre_that_is_far_from_the_rest_is_not_left_out_of_the_test():
    rows = centres(copies=2).assign(event=lambda rows: (rows["years"] < 3) & (rows["status"] == 1))
    rows.loc[rows[".id"] % 15 == 0, "centre"] = "G"
    rows["full_3"] = rows["full_3"].where(rows["centre"] != "G", 1 - rows["full_3"])
    ev = rm.evaluate(rows, **BINARY, measures="auc")
    assert ev.metrics.query("group == 'G'")["caution"].notna().all()
    without_it = rm.evaluate(rows.query("centre != 'G'"), **BINARY, measures="auc")
    assert ev.table("group_tests")["p_value"].item() < 0.05
    assert without_it.table("group_tests")["p_value"].item() > 0.05


def test_a_centre_that_was_not_followed_to_the_horizon_is_marked(tmp_path):
    rows = PATIENTS.copy()
    rows.loc[(rows["centre"] == "A") & (rows["years"] > 2), ["years", "status"]] = 2, 0
    ev = rm.evaluate(rows, **AT_FIVE, measures="c_index")
    assert ev.table("pooled")["centres"].tolist() == [5]
    assert "for a shorter time" in html_of(ev, tmp_path).select_one("#groups").text


def test_centres_that_agree_too_well_get_a_caution():
    same = pd.concat([PATIENTS.assign(centre=name)[step:] for step, name in enumerate("abc")])
    ev = rm.evaluate(same.reset_index(drop=True), **BINARY, measures="auc")
    (mean,) = ev.metrics.query("scope == 'random_effects'").itertuples()
    assert "more closely than chance" in mean.caution


@pytest.mark.parametrize(
    ("rows", "arguments", "words"),
    [
        (PATIENTS.assign(centre="A"), {}, "at least two centres"),
        (
            PATIENTS.assign(id=PATIENTS.groupby("centre").cumcount()),
            {"id": "id"},
            "several centres",
        ),
    ],
)
def test_what_cannot_be_pooled_is_refused(rows, arguments, words):
    with pytest.raises(rm.InputError, match=words):
        rm.evaluate(rows, **BINARY, **arguments)


def test_the_forest_plot_ends_with_the_mean_and_the_prediction_interval(pooled):
    ax = pooled.plot("groups", measure="oe_ratio")
    names = [label.get_text() for label in ax.get_yticklabels()]
    assert names == [*"ABCDEF", "Mean of centres", "A new centre", "All rows"]
    (row,) = pooled.table("pooled").query("measure == 'oe_ratio'").itertuples()
    assert list(ax.get_lines()[14].get_xdata()) == [row.prediction_low, row.prediction_high]


def test_r_checks_the_errors_and_the_means_beside_other_groups():
    rows = PATIENTS.assign(half=PATIENTS.index % 2)
    measures = ["auc", "oe_ratio", "calibration_slope", "brier", "accuracy"]
    ev = rm.evaluate(rows, **BINARY, by="half", measures=measures, check_r=True)
    assert_no_mismatch(ev)
    checks = ev.parity.table.query("status == 'match'")
    assert len(checks.query("part == 'std_error'")) == 6 * len(measures)
    assert "metafor" in set(checks.query("scope == 'random_effects'")["source"])
    assert set(ev.table("pooled")["centres"]) == {6}
