"""The optional measures and the tables by band, against other people's functions."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013
from scipy import special, stats
from sklearn import metrics

import rbridge_metrics as rm
from tests.support.portfolios import SCORECARD, claims, loans
from tests.support.private import _r
from tests.support.samples import rows

weightings = pytest.mark.parametrize("weights", [None, "w"])


def values(frame, names, **arguments):
    ev = rm.evaluate(frame, measures=list(names), bootstrap=0, **arguments)
    return {name: ev.value(name) for name in names}


def in_r(code, frame, **variables):
    return _r.run(code, {name: frame[name].to_numpy() for name in frame} | variables)


def test_gini_and_ks_are_those_of_scorecard_and_rms():
    frame = loans()[["bad", "pd"]]
    ours = values(frame, ["gini", "ks"], truth="bad", score="pd")
    code = """
    by_scorecard <- suppressMessages(scorecard::perf_eva(
      pd, bad, binomial_metric = c("gini", "ks"), show_plot = NULL, pred_desc = TRUE
    ))$binomial_metric$dat
    c(by_scorecard$Gini, by_scorecard$KS, Hmisc::somers2(pd, bad)[["Dxy"]])"""
    assert [ours["gini"], ours["ks"], ours["gini"]] == approx(in_r(code, frame), rel=1e-9)


def test_ks_with_ties_is_scipys():
    frame = loans()
    good, bad = (part["points"] for _, part in frame.groupby("bad"))
    assert values(frame, ["ks"], **SCORECARD)["ks"] == approx(stats.ks_2samp(good, bad).statistic)


def test_ginis_interval_and_test_are_the_aucs():
    ev = rm.evaluate(loans(), truth="bad", score=["pd", "old"], measures=["auc", "gini"])
    auc, gini = (ev.metrics.query("measure == @name") for name in ("auc", "gini"))
    assert gini[["low", "high"]].to_numpy() == approx(2 * auc[["low", "high"]].to_numpy() - 1)
    auc, gini = (row for _, row in ev.comparisons.iterrows())
    assert [gini.low, gini.high, gini.p_value] == approx([2 * auc.low, 2 * auc.high, auc.p_value])


@pytest.mark.parametrize(("n", "knots"), [(1500, [0.05, 0.35, 0.65, 0.95]), (300, [0.1, 0.5, 0.9])])
def test_the_distances_from_the_curve_are_those_from_a_spline_by_rms(n, knots):
    frame = loans(n)[["bad", "old"]]
    code = """
    x <- qlogis(old)
    basis <- Hmisc::rcspline.eval(x, quantile(x, knots, type = 1), inclx = TRUE)
    gap <- abs(plogis(rms::lrm.fit(basis, bad, eps = 1e-12)$linear.predictors) - old)
    unname(c(mean(gap), quantile(gap, c(0.5, 0.9, 1), type = 1)))"""
    ours = values(frame, ["ici", "e50", "e90", "emax"], truth="bad", score="old")
    assert list(ours.values()) == approx(in_r(code, frame, knots=np.array(knots)), rel=1e-6)


def test_the_ici_is_near_the_eavg_of_val_prob_which_smooths_by_lowess():
    frame = loans(4000)[["bad", "old"]]
    (eavg,) = in_r('rms::val.prob(old, bad, pl = FALSE)[["Eavg"]]', frame)
    assert values(frame, ["ici"], truth="bad", score="old")["ici"] == approx(eavg, rel=0.1)


def test_psi_is_scorecards():
    frame = loans().query("period in ['dev', '2025']")
    frame = frame.assign(band=frame["rating"].map({"AA": 1, "A": 2, "BBB": 3, "B": 4}))
    code = """
    score <- lapply(split(band, period)[c("dev", "2025")], function(x) data.frame(score = 100 * x))
    scorecard::perf_psi(score, show_plot = FALSE, threshold_variable = 2)$psi$psi"""
    (theirs,) = in_r(code, frame[["band", "period"]])
    ours = values(frame, ["psi"], **SCORECARD, split="period", grade="rating")
    assert ours["psi"] == approx(theirs, rel=1e-9)


def test_psis_limits_are_near_those_of_scipys_noncentral_chi_squared():
    frame = loans().query("period != '2024'")
    ev = rm.evaluate(frame, truth="bad", score="pd", split="period", measures=["psi"])
    (psi,), unit = ev.metrics.itertuples(), (1 / frame["period"].value_counts()).sum()
    tails = stats.ncx2.cdf(psi.estimate / unit, 9, np.array([psi.low, psi.high]) / unit)
    assert tails == approx([0.975, 0.025], abs=0.004)


def test_the_tenths_are_those_of_the_development_rows_with_binom_tests_intervals():
    frame = loans()[["bad", "pd", "period"]]
    ev = rm.evaluate(frame, truth="bad", score="pd", split="period", bootstrap=0)
    code = """
    band <- cut(pd, c(0, quantile(pd[period == "dev"], 1:9 / 10, type = 1), 1))
    unlist(lapply(split(data.frame(bad, pd)[period == "2025", ], band[period == "2025"]), with, {
      test <- function(...) binom.test(sum(bad), length(bad), mean(pd), ...)
      p <- min(1, 2 * test("less")$p.value, 2 * test("greater")$p.value)
      c(length(bad), sum(bad), mean(pd), mean(bad), test()$conf.int, p)
    }), use.names = FALSE)"""
    table = ev.table("grades").query("split == '2025'")
    assert table.loc[:, "n":"p_value"].to_numpy().ravel() == approx(in_r(code, frame), rel=1e-9)
    events = table[["events", "n"]].to_numpy() @ [[1, -1], [0, 1]]
    expected = np.c_[table["predicted"], 1 - table["predicted"]] * table[["n"]].to_numpy()
    test = stats.chisquare(events.ravel(), expected.ravel(), ddof=9)  # 10 degrees of freedom
    assert ev.value("hosmer_lemeshow_p_value", split="2025") == approx(test.pvalue, rel=1e-9)


@weightings
def test_f2_and_jaccard_are_scikit_learns(weights):
    frame = rows()
    arguments = {"truth": "kind", "predicted": "guess", "weights": weights, "bootstrap": 0}
    ev = rm.evaluate(frame, measures=["f2", "jaccard"], **arguments)
    for average in ("macro", "weighted", "micro"):
        pair, how = (frame["kind"], frame["guess"]), {"sample_weight": frame.get(weights)}
        f2 = metrics.fbeta_score(*pair, beta=2, average=average, **how)
        assert ev.value("f2", average=average) == approx(f2)
        jaccard = metrics.jaccard_score(*pair, average=average, **how)
        assert ev.value("jaccard", average=average) == approx(jaccard)


def test_weighted_kappa_is_irrs_on_its_vision_data():
    code = """
    data(vision, package = "irr", envir = environment())
    kappas <- sapply(c("equal", "squared"), function(how) irr::kappa2(vision, how)$value)
    c(setNames(lapply(vision, as.character), c("right", "left")), list(kappas = unname(kappas)))"""
    found = _r.run(code, {})
    frame = pd.DataFrame({eye: found[eye] for eye in ("right", "left")})
    given = {"truth": "right", "predicted": "left", "levels": sorted(set(frame["right"]))}
    ours = values(frame, ["kappa_linear", "kappa_quadratic"], **given)
    assert list(ours.values()) == approx(found["kappas"], rel=1e-9)


def test_an_ordered_factors_unused_level_is_a_step_as_in_yardstick():
    scale, frame = ["c", "unused", "a", "b"], rows()[["kind", "guess", "w"]]
    code = """sapply(c("linear", "quadratic"), USE.NAMES = FALSE, function(how) {
      yardstick::kap_vec(factor(kind, scale), factor(guess, scale), how, case_weights = w)
    })"""
    theirs = in_r(code, frame, scale=np.array(scale))
    frame = frame.astype({"kind": pd.CategoricalDtype(scale, ordered=True)})
    ev = rm.evaluate(
        frame, truth="kind", predicted="guess", weights="w", check_r=True, bootstrap=50
    )
    assert [ev.value("kappa_linear"), ev.value("kappa_quadratic")] == approx(theirs, rel=1e-9)
    assert ev.parity.ok


@weightings
def test_measures_of_amounts_are_scikit_learns(weights):
    frame = claims()
    for truth, predicted, more in (
        ("rate", "expected", {"poisson_deviance": metrics.mean_poisson_deviance}),
        ("cost", "priced", {"gamma_deviance": metrics.mean_gamma_deviance}),
    ):
        peers = more | {
            "explained_variance": metrics.explained_variance_score,
            "rmsle": metrics.root_mean_squared_log_error,
        }
        pair, weight = (frame[truth], frame[predicted]), frame.get(weights)
        theirs = {name: peer(*pair, sample_weight=weight) for name, peer in peers.items()}
        ours = values(frame, peers, truth=truth, predicted=predicted, weights=weights)
        assert ours == approx(theirs, rel=1e-9)


def test_smape_is_yardsticks_as_a_fraction():
    frame = claims()[["cost", "priced", "w"]]
    (theirs,) = in_r("yardstick::smape_vec(cost, priced, case_weights = w)", frame)
    ours = values(frame, ["smape"], truth="cost", predicted="priced", weights="w")
    assert 100 * ours["smape"] == approx(theirs, rel=1e-9)


def test_exposure_as_weights_gives_total_claims_and_the_lorenz_curve():
    frame = claims()

    def above_diagonal(order):
        sums = frame.groupby(order)[["w", "claims"]].sum()[::-1].cumsum()
        return metrics.auc(*np.vstack([[0, 0], sums / sums.iloc[-1]]).T) - 0.5

    ours = values(frame, ["oe_ratio", "gini"], truth="rate", predicted="expected", weights="w")
    assert ours["oe_ratio"] == approx(frame["claims"].sum() / (frame["expected"] @ frame["w"]))
    assert ours["gini"] == approx(above_diagonal("expected") / above_diagonal("rate"))


def test_each_tenth_of_amounts_has_the_t_interval_of_its_mean():
    frame = rows().assign(amount=lambda f: f["amount"] - 20, fit=lambda f: f["fit"] - 20)
    table = rm.evaluate(frame, truth="amount", predicted="fit", bootstrap=0).table("tenths")
    parts = [part["amount"] for _, part in frame.groupby(pd.qcut(frame["fit"], 10, labels=False))]
    limits = [stats.ttest_1samp(part, 0).confidence_interval() for part in parts]
    assert table[["low", "high"]].to_numpy() == approx(np.array(limits))
    assert table["observed"].tolist() == approx([part.mean() for part in parts])


@pytest.mark.parametrize("slope", [1, 0.6])
def test_gates_on_the_icis_limits_hold_also_where_it_is_zero(slope):
    random, logits = np.random.default_rng(0), special.ndtri((np.arange(200) + 0.5) / 200) - 1
    score, risk = special.expit([logits, slope * logits])
    gap = np.abs(score - risk).mean()
    given = {"score": score, "measures": "ici", "require": [f"ici.low<={gap}", f"ici.high>={gap}"]}
    found = [rm.evaluate(truth=random.random(200) < risk, **given) for _ in range(100)]
    assert np.mean([ev.requirements["met"].all() for ev in found]) >= 0.93
