"""Intervals and comparisons in ordinary samples, with subjects and weights, and their cost."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013
from scipy import special, stats

import rbridge_metrics as rm
from tests.support.cohorts import FIVE_YEARS, GBSG
from tests.support.private import arrays, methods, record_of
from tests.support.samples import DEMO, TASKS, codes, rows

PIMA = {"data": DEMO / "pima_glm_r.csv", "truth": "diabetes", "score": "p", "positive": "Yes"}
CARS = {"data": DEMO / "cars.csv", "truth": "price", "predicted": ["linear", "deep_tree"]}


def width(interval):
    return interval[1] - interval[0]


def test_survival_limits_and_contrasts_are_those_that_score_and_coxph_print():
    ev = rm.evaluate(GBSG, **FIVE_YEARS | {"score": ["size_nodes", "full"]})
    assert ev.interval("auc", model="full") == approx((0.6595020224, 0.7652449172))
    assert ev.interval("brier", model="full") == approx((0.1999909365, 0.2296670913))
    assert ev.value("cox_slope", model="full") == approx(1.1180033634)
    assert ev.interval("cox_slope", model="full") == approx((0.8986967507, 1.3373099760))
    contrasts = ev.comparisons.set_index("measure")[["low", "high", "p_value"]]
    assert list(contrasts.loc["auc"]) == approx([0.01635698342, 0.0708760814, 0.001712502014])
    assert list(contrasts.loc["brier"]) == approx([-0.02188767338, -0.002605929889, 0.01278356014])


def test_the_brier_score_has_scores_limits_and_the_lowess_distances_are_val_probs():
    ev = rm.evaluate(**PIMA, measures=["brier", "ici_lowess", "e90_lowess", "emax_lowess"])
    assert ev.interval("brier") == approx((0.116624069, 0.161997119))
    assert list(ev.metrics["estimate"][1:]) == approx([0.02146051155, 0.0405685583, 0.0664806912])


def test_the_icis_interval_is_informative_but_its_bias_fails_no_gate():
    ev = rm.evaluate(**PIMA, require=["ici.low<=0.01", "ici.high<=0.1"])
    assert ev.interval("ici") == approx((0.018, 0.078), abs=0.006)  # the percentile bootstrap's
    assert ev.requirements["met"].all()
    frame = pd.read_csv(PIMA["data"]).assign(p=lambda f: special.expit(special.logit(f["p"]) + 1))
    assert not rm.evaluate(**PIMA | {"data": frame}, require="ici.low<=0.01").requirements["met"][0]


@pytest.mark.parametrize(
    ("arguments", "alike"),
    [
        (CARS, ["rmse", "mse", "sse", "r2"]),
        ({"data": rows(30), **TASKS["regression"]}, ["rmse", "mse", "sse", "r2"]),
        ({"data": rows(), **TASKS["binary"]}, ["brier", "scaled_brier"]),
        ({"data": rows(), **TASKS["binary"], "weights": "w"}, ["accuracy", "error_rate"]),
        ({"data": rows(), **TASKS["binary"]}, ["auc", "gini"]),
        ({"data": rows(), **TASKS["binary"]}, ["balanced_accuracy", "youden"]),
        ({"data": GBSG, **FIVE_YEARS, "score": ["size_nodes", "full"]}, ["brier", "scaled_brier"]),
    ],
)
def test_one_hypothesis_has_one_p_value(arguments, alike):
    p_values = rm.evaluate(**arguments, measures=alike).comparisons["p_value"]
    assert list(p_values) == approx([p_values[0]] * len(alike), rel=1e-6, abs=0)


@pytest.mark.parametrize("n", [40, 400])
def test_net_benefit_has_one_interval_in_both_tables(n):
    ev = rm.evaluate(rows(n), truth="event", score="p", positive="yes", threshold=[0.3, 0.5])
    table = ev.table("at_thresholds").query("threshold == 0.3").set_index("measure")
    for name in ("net_benefit", "sensitivity"):
        assert tuple(table.loc[name, ["low", "high"]]) == ev.interval(name)


def test_a_seed_fixes_the_output_whatever_the_threads(monkeypatch):
    def run(seed):
        return rm.evaluate(rows(100), **TASKS["regression"], weights="w", seed=seed).metrics

    first = run(1)
    assert not first["low"].equals(run(2)["low"])
    monkeypatch.setattr(arrays, "THREADS", 1)
    pd.testing.assert_frame_equal(first, run(1), check_exact=True)


def test_an_ordinary_sample_needs_no_random_numbers():
    one, other = (rm.evaluate(**PIMA, seed=seed) for seed in (1, 2))
    pd.testing.assert_frame_equal(one.metrics, other.metrics, check_exact=True)


def test_resampled_limits_hardly_depend_on_the_seed():
    arguments = {"truth": "event", "score": "p", "positive": "yes", "measures": ["brier", "kappa"]}
    found = [rm.evaluate(rows(60), **arguments, seed=seed).metrics for seed in range(5)]
    assert list(found[0]["method"]) == ["Dirichlet", "bootstrap-t"]
    limits = np.array([each[["low", "high"]] for each in found])
    assert (0.02 * np.ptp(limits[0], axis=1) > limits.std(axis=0).T).all()


def test_no_bootstrap_keeps_closed_forms_and_explains_the_rest():
    found = rm.evaluate(**PIMA, measures="all", bootstrap=0).metrics.groupby("measure").first()
    methods = found["method"][["accuracy", "auc", "kappa"]]
    assert list(methods) == ["exact binomial", "DeLong", "delta method"]
    (note,) = rm.evaluate(**CARS | {"predicted": "linear"}, measures="gini", bootstrap=0).metrics[
        "note"
    ]
    assert note == "No interval: resampling is switched off."


def test_a_mean_has_the_limits_of_normal_theory():
    error = np.random.default_rng(0).normal(0, 1, 400)
    ev = rm.evaluate(truth=np.full(400, 0.5), predicted=0.5 + error, measures=["bias"])
    assert ev.interval("bias") == approx(stats.norm.interval(0.95, error.mean(), stats.sem(error)))


def test_subjects_count_as_their_means_would():
    effect, subject = np.random.default_rng(0).normal(size=800), np.repeat(np.arange(800), 3)
    ev = rm.evaluate(truth=np.full(2400, 0.5), predicted=effect[subject], id=subject)
    assert width(ev.interval("bias")) == approx(2 * 1.959964 * stats.sem(effect))


def test_the_delta_method_agrees_with_the_bootstrap_in_a_large_sample():
    names = ["kappa", "f1", "average_precision", "scaled_brier", "calibration_slope", "oe_ratio"]
    arguments = {"truth": "event", "score": "p", "positive": "yes", "weights": "w"}
    closed, drawn = (
        rm.evaluate(rows(2000), **arguments, measures=names, intervals=dict.fromkeys(names, method))
        for method in ("delta", "bootstrap")
    )
    for name in names:
        limits = drawn.interval(name)
        assert closed.interval(name) == approx(limits, abs=0.06 * width(limits))


def test_default_work_is_bounded(monkeypatch):
    def evaluate(n, **more):
        return rm.evaluate(rows(n), truth="amount", predicted="fit", measures="gini", **more)

    assert [record_of(evaluate(n)).setup.replicates for n in (120, 2000)] == [10_000, 2000]
    monkeypatch.setattr(methods, "MOST_ROWS", 1000)
    assert "would take long" in evaluate(2000).metrics["note"][0]
    assert evaluate(2000, bootstrap=100).metrics["method"][0] == "bootstrap"


def test_a_fold_of_one_row_is_not_resampled():
    ev = rm.evaluate(
        rows(8).reset_index(), truth="amount", predicted="fit", fold="index", measures="mae"
    )
    assert ev.metrics.query("scope == 'fold'")["note"].str.startswith("No interval").all()


def test_repeats_of_a_subject_do_not_shrink_the_intervals():
    once = rows(300).assign(subject=range(300))
    thrice = pd.concat([once.assign(fold=f"Rep{k}") for k in (1, 2, 3)])
    arguments = {"truth": "event", "score": "p", "positive": "yes", "measures": ["auc", "accuracy"]}
    honest = rm.evaluate(once, **arguments)
    by_subject = rm.evaluate(thrice, id="subject", **arguments)
    naive = rm.evaluate(thrice, fold="fold", **arguments, require="auc.high<0.99")
    for name in arguments["measures"]:
        assert width(by_subject.interval(name)) == approx(width(honest.interval(name)), rel=0.1)
        assert width(naive.interval(name)) < 0.65 * width(honest.interval(name))
    assert "repeats_without_id" in codes(naive)
    assert not naive.requirements["met"].any()


def test_weights_and_counts_share_estimates_but_not_intervals():
    frame = rows().assign(times=lambda f: 10 * f["times"])
    weighted, counted = (
        rm.evaluate(frame, truth="kind", predicted="guess", **{kind: "times"})
        for kind in ("weights", "counts")
    )
    assert weighted.value("kappa") == approx(counted.value("kappa"))
    assert width(weighted.interval("kappa")) > 3 * width(counted.interval("kappa"))


@pytest.mark.parametrize("subjects", [4, 100])
def test_losses_in_a_small_sample_are_compared_by_the_paired_t_test(subjects):
    frame = rows(100).assign(id=np.arange(100) % subjects)
    ev = rm.evaluate(frame, **TASKS["regression"], id="id", measures=["mae"])
    errors = [
        (frame[m] - frame["amount"]).abs().groupby(frame["id"]).mean() for m in ("rough", "fit")
    ]
    expected, (found,) = stats.ttest_rel(*errors), ev.comparisons.itertuples()
    assert (found.model, found.baseline, found.method) == ("rough", "fit", "paired t")
    assert (found.low, found.high) == approx(tuple(expected.confidence_interval()))
    assert found.p_value == approx(expected.pvalue)


def test_brier_scores_of_a_hundred_rows_are_compared_by_the_paired_t_test():
    frame = rows(100)
    losses = [(frame[model] - (frame["event"] == "yes")) ** 2 for model in "qp"]
    ev = rm.evaluate(frame, **TASKS["binary"], measures=["brier"])
    assert ev.comparisons["p_value"][0] == approx(stats.ttest_rel(*losses).pvalue)


def test_identical_models_do_not_differ():
    ev = rm.evaluate(
        rows(), truth="event", score={"a": "p", "b": "p"}, positive="yes", bootstrap=50
    )
    assert set(ev.comparisons["p_value"]) == {1}
    assert "not distinguishable" in ev.conclusion


def test_the_conclusion_names_who_is_beaten():
    frame = rows(400).assign(twin=lambda f: f["fit"] + 1e-3 * (f["w"] - 1.6))
    ev = rm.evaluate(frame, truth="amount", predicted=["rough", "fit", "twin"], measures=["rmse"])
    assert 'has smaller errors than "rough", but is not distinguishable from' in ev.conclusion


@pytest.mark.parametrize("design", [{}, {"weights": "w"}])
def test_the_interval_of_a_sum_is_that_of_the_mean_times_the_rows(design):
    ev = rm.evaluate(rows(50), truth="amount", predicted="fit", **design)
    assert ev.interval("sse") == approx(50 * np.array(ev.interval("mse")))


def test_the_no_information_rate_of_two_equal_classes_is_still_uncertain():
    truth = np.arange(400) // 2 % 2
    ev = rm.evaluate(truth=truth, predicted=np.roll(truth, 1), id=np.arange(400) // 2, check_r=True)
    assert width(ev.interval("no_information_rate")) == approx(2 * 1.959964 * 0.5 / 199**0.5)
    assert ev.parity.ok


def test_explained_variance_has_the_same_interval_whatever_the_bias():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=2000)
    predicted = truth + rng.normal(size=2000) / 2
    plain, biased = (
        rm.evaluate(truth=truth, predicted=predicted + bias, measures="explained_variance").metrics
        for bias in (0, 1e7)
    )
    assert biased[["low", "high"]].to_numpy() == pytest.approx(
        plain[["low", "high"]].to_numpy(), rel=1e-7
    )
