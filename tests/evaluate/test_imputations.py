"""Imputed copies are combined as mice combines them, and are never separate subjects."""

import numpy as np
import pandas as pd
import pytest
from scipy import special

import rbridge_metrics as rm
from tests.support.cohorts import OVER_TIME, assert_no_mismatch, centres, in_r
from tests.support.private import _r, pooling
from tests.support.reports import html_of, words_of

SCORES = {"truth": "diabetes", "positive": "Yes", "score": ["small", "full"]}


@pytest.fixture(scope="module")
def pima():
    """mice's long format of MASS::Pima.tr2, whose gaps are real, with the original data."""
    columns = _r.run(
        """
        imputed <- mice::mice(MASS::Pima.tr2, m = 4, seed = 1, printFlag = FALSE)
        long <- mice::complete(imputed, "long", include = TRUE)
        risk <- function(f) unname(predict(glm(f, binomial, MASS::Pima.te), long, "response"))
        list(.imp = long$.imp, .id = long$.id, diabetes = as.character(long$type), age = long$age,
          small = risk(type ~ bp + age), full = risk(type ~ glu + bp + skin + bmi))
        """
    )
    return pd.DataFrame(columns).assign(older=lambda rows: rows["age"] > 30)


@pytest.fixture(scope="module")
def combined(pima):
    return rm.evaluate(pima, **SCORES, require="auc.low>=0.5")


def test_the_auc_the_slope_and_the_difference_are_those_of_proc_glm_and_mice(pima, combined):
    theirs = in_r(
        """
        copies <- split(d[d$.imp > 0, ], d$.imp[d$.imp > 0])
        pooled <- function(of_copy) {
          each <- sapply(copies, of_copy)
          with(mice::pool.scalar(each[1, ], each[2, ]),
            c(qbar + qt(c(0.5, 0.025, 0.975), df) * sqrt(t), fmi, 2 * pt(-abs(qbar) / sqrt(t), df)))
        }
        roc <- function(rows, model) pROC::roc(rows$diabetes, rows[[model]], quiet = TRUE)
        list(
          auc = pooled(function(rows) {
            a <- c(roc(rows, "full")$auc)
            c(qlogis(a), pROC::var(roc(rows, "full")) / (a * (1 - a))^2)
          }),
          slope = pooled(function(rows) {
            fit <- glm(diabetes == "Yes" ~ qlogis(full), binomial, rows, epsilon = 1e-14)
            c(coef(fit)[2], vcov(fit)[2, 2])
          }),
          difference = pooled(function(rows) {
            test <- pROC::roc.test(roc(rows, "full"), roc(rows, "small"))
            c(-diff(test$estimate), (diff(test$estimate) / test$statistic)^2)
          })
        )
        """,
        pima,
    )
    columns = ["estimate", "low", "high", "missing_information"]
    ours = combined.metrics.query("model == 'full'").set_index("measure")
    of_auc = [*special.expit(theirs["auc"][:3]), theirs["auc"][3]]
    assert ours.loc["auc", columns].tolist() == pytest.approx(of_auc, rel=1e-9)
    assert ours.loc["calibration_slope", columns].tolist() == pytest.approx(
        theirs["slope"][:4], rel=1e-6
    )
    pair = combined.comparisons.set_index("measure").loc[
        "auc", ["difference", *columns[1:], "p_value"]
    ]
    assert pair.tolist() == pytest.approx(theirs["difference"], rel=1e-8)
    assert combined.requirements["met"].all()


def test_counts_are_of_subjects(pima, combined, tmp_path):
    events = (pima.query("`.imp` == 1")["diabetes"] == "Yes").sum()
    assert set(combined.metrics["n"]) == {300}
    assert combined.table("sizes")[["n", "events"]].to_numpy().tolist() == [[300, events]]
    assert combined.confusion(model="full").sum().to_dict() == {"No": 300 - events, "Yes": events}
    assert combined.table("grades").query("model == 'full'")["n"].sum() == pytest.approx(300, abs=5)
    page = words_of(html_of(combined, tmp_path).select_one("#summary"))
    assert f"on 300 rows, with {events} events" in page
    assert "combine 4 imputations by Rubin's rules" in page


def test_identical_copies_give_one_copys_figures_and_miss_no_information(pima):
    one = pima.query("`.imp` == 1").drop(columns=[".imp", ".id"])
    alone = rm.evaluate(one, **SCORES)
    thrice = pd.concat([one.assign(copy=name) for name in "abc"], ignore_index=True)
    ev = rm.evaluate(thrice, **SCORES, imputation="copy")
    assert ev.metrics["estimate"].tolist() == pytest.approx(alone.metrics["estimate"].tolist())
    assert ev.metrics["missing_information"].max() == pytest.approx(0, abs=1e-12)
    for measure in ("calibration_slope", "oe_ratio"):  # their intervals are on the scale of pooling
        assert ev.interval(measure, model="full") == pytest.approx(
            alone.interval(measure, model="full")
        )
    for name in ("calibration", "grades", "decision_curve", "confusion"):
        pd.testing.assert_frame_equal(ev.table(name), alone.table(name), atol=1e-9)


def test_copies_that_nobody_named_meet_no_gate_on_a_limit(pima):
    rows = pima.query("`.imp` > 0").rename(columns={".imp": "Imputation"})
    ev = rm.evaluate(rows, **SCORES, measures="auc", require="auc.low>0.5")
    assert ev.findings[0].code == "may_be_copies"
    assert not ev.requirements["met"].any()


def test_the_methods_say_how_the_figures_that_are_shown_were_combined(combined, tmp_path):
    methods = words_of(html_of(combined, tmp_path).select_one("#methods"))
    assert "had a missing outcome" not in methods
    assert "the logit scale for the AUC" in methods
    assert "the fitted model for the calibration slope" in methods
    assert "Gini" not in methods


def test_the_decision_curve_is_the_mean_of_the_copies(pima, combined):
    curve = combined.table("decision_curve").query("model == 'full'")
    rows = pima.query("`.imp` > 0")
    for threshold, benefit in zip(
        curve["threshold"][::20], curve["net_benefit"][::20], strict=True
    ):
        worth = np.where(rows["diabetes"] == "Yes", 1, -threshold / (1 - threshold))
        assert benefit == pytest.approx((worth * (rows["full"] >= threshold)).mean())


def test_a_figure_that_one_copy_lacks_is_undefined_and_meets_no_gate(pima):
    rows = pima.query("`.imp` > 0").assign(site="north")
    rows.loc[(rows[".imp"] > 1) & (rows[".id"] < 60), "site"] = "south"
    ev = rm.evaluate(rows, **SCORES, by="site", measures="auc", require="auc@each>0.5")
    assert np.isnan(ev.value("auc", model="full", group="south"))
    assert ev.requirements.query("not met")["group"].tolist() == ["south", "south"]


@pytest.mark.parametrize(
    ("change", "arguments", "words"),
    [
        (lambda rows: rows[:-1], {}, "Every copy must hold all the subjects"),
        (lambda rows: rows.query("`.imp` < 2"), {}, "only one imputed copy"),
        (lambda rows: rows, {"require": "grades_too_low<1"}, "no accepted way"),
    ],
)
def test_what_cannot_be_combined_is_refused(pima, change, arguments, words):
    with pytest.raises(rm.InputError, match=words):
        rm.evaluate(change(pima), **SCORES, **arguments)


def test_r_reads_mices_file_and_combines_the_copies_itself(pima, tmp_path):
    pima.to_csv(tmp_path / "long.csv", index=False)
    ev = rm.evaluate(tmp_path / "long.csv", **SCORES, threshold=0.3, check_r=True)
    assert_no_mismatch(ev)
    checks = ev.parity.table.query("status == 'match'")
    assert {"script", "rows_used", "calibration", "grades", "confusion"} <= set(checks["measure"])
    assert {"interval", "std_error", "p_value"} <= set(checks.query("source == 'mice'")["part"])


def test_r_notices_too_small_a_variance_between_the_copies(pima, monkeypatch):
    right = pooling.by_rubins_rules

    def wrong(estimates, errors, scale, level):
        shrunk = estimates.mean(axis=0) + 0.9 * (estimates - estimates.mean(axis=0))
        return right(shrunk, errors, scale, level)

    monkeypatch.setattr("rbridge_metrics._evaluate.copies.by_rubins_rules", wrong)
    assert not rm.evaluate(pima, **SCORES, measures="calibration_slope", check_r=True).parity.ok


@pytest.mark.slow
@pytest.mark.parametrize("design", [{}, {"weights": "w"}, {"split": "period", "by": "older"}])
@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_r_agrees_in_every_task_and_design(pima, task, design):
    rows = pima.query("`.imp` > 0").assign(
        w=lambda rows: 1 + rows[".id"] % 3,
        period=lambda rows: 2020 + rows[".id"] % 3,
        band=lambda rows: pd.cut(rows["age"], [0, 25, 40, 99], labels=["a", "b", "c"]).astype(str),
        a=lambda rows: (1 - rows["small"]) * (1 - rows["full"]),
        c=lambda rows: rows["small"] * rows["full"],
        b=lambda rows: 1 - rows["a"] - rows["c"],
        guess=lambda rows: 20 + 30 * rows["small"],
        other=lambda rows: 20 + 30 * rows["full"],
    )
    arguments = {
        "binary": SCORES | {"grade": "band"},
        "multiclass": {"truth": "band", "probabilities": ["a", "b", "c"]},
        "regression": {"truth": "age", "predicted": ["guess", "other"], "grade": "diabetes"},
    }[task]
    ev = rm.evaluate(
        rows, **arguments, **design, task=task, measures="all", bootstrap=50, check_r=True
    )
    assert_no_mismatch(ev)


@pytest.mark.slow
def test_r_agrees_on_imputations_in_centres_at_several_horizons(tmp_path):
    centres(copies=3, every=2).to_csv(tmp_path / "rows.csv", index=False)
    ev = rm.evaluate(tmp_path / "rows.csv", **OVER_TIME, pool="centre", threshold=0.3, check_r=True)
    assert_no_mismatch(ev)
    assert {"riskRegression", "mice", "metafor"} <= set(ev.parity.table["source"])
