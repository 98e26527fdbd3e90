"""The bootstrap, comparisons, subjects and the bound on default work."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013
from scipy import stats

import rbridge_metrics as rm
from tests.support.private import arrays, bootstrap, record_of
from tests.support.samples import TASKS, codes, rows


def width(interval):
    return interval[1] - interval[0]


def test_a_seed_fixes_the_output_whatever_the_threads(monkeypatch):
    def run(seed):
        return rm.evaluate(rows(400), **TASKS["regression"], seed=seed).metrics

    first = run(1)
    assert not first["low"].equals(run(2)["low"])
    monkeypatch.setattr(arrays, "THREADS", 1)
    pd.testing.assert_frame_equal(first, run(1), check_exact=True)


def test_no_bootstrap_keeps_closed_forms_and_explains_the_rest():
    metrics = rm.evaluate(rows(), truth="event", score="p", positive="yes", bootstrap=0).metrics
    by_name = metrics.drop_duplicates("measure").set_index("measure")
    assert list(by_name["method"][["accuracy", "auc", "calibration_slope"]]) == [
        "exact binomial",
        "DeLong",
        "Wald",
    ]
    assert by_name["note"]["kappa"] == "No interval: resampling is switched off."


@pytest.mark.parametrize("n", [400, 60_000])
def test_the_bootstrap_of_a_mean_has_the_normal_theory_width(n):
    rng = np.random.default_rng(0)
    error = rng.lognormal(0, 1, n) if n > 5000 else rng.normal(0, 1, n)
    ev = rm.evaluate(truth=np.full(n, 0.5), predicted=0.5 + error, measures=["bias"])
    assert width(ev.interval("bias")) == approx(2 * 1.96 * stats.sem(error), rel=0.08)
    assert np.mean(ev.interval("bias")) == approx(error.mean(), abs=0.3 * stats.sem(error))


def test_stand_ins_keep_rare_events():
    rng = np.random.default_rng(0)
    event = np.arange(100_000) < 40
    arguments = {"truth": event, "score": np.clip(rng.normal(0.2 + 0.3 * event, 0.1), 0.001, 0.999)}
    arguments["measures"] = ["f1", "average_precision"]
    bounded, full = rm.evaluate(**arguments), rm.evaluate(**arguments, bootstrap=400)
    for name in arguments["measures"]:
        assert bounded.interval(name) == approx(
            full.interval(name), abs=0.15 * width(full.interval(name))
        )


def test_stand_ins_for_subjects_keep_the_width():
    rng = np.random.default_rng(0)
    subject = np.repeat(np.arange(8000), 3)
    effect = rng.normal(size=8000)
    ev = rm.evaluate(
        truth=np.full(24_000, 0.5), predicted=effect[subject], id=subject, measures=["bias"]
    )
    assert width(ev.interval("bias")) == approx(2 * 1.96 * stats.sem(effect), rel=0.1)


def test_default_work_is_bounded(monkeypatch):
    def evaluate(n):
        return rm.evaluate(rows(n), truth="amount", predicted="fit", measures=["mae"])

    assert [record_of(evaluate(n)).setup.replicates for n in (120, 20_000)] == [2000, 1000]
    monkeypatch.setattr(bootstrap, "MOST_WORK", 1000)
    assert "would take too long" in evaluate(20_000).metrics["note"][0]


def test_a_single_event_is_in_every_replicate():
    ev = rm.evaluate(truth=[1] + [0] * 49, score=np.linspace(0.9, 0.1, 50), measures=["pr_auc"])
    assert ev.metrics["note"].isna().all()
    assert ev.interval("pr_auc")[0] < 0.5


def test_a_fold_of_one_row_is_not_resampled():
    ev = rm.evaluate(
        rows(8).reset_index(), truth="amount", predicted="fit", fold="index", measures="mae"
    )
    notes = ev.metrics.query("scope == 'fold'")["note"]
    assert set(notes) == {"No interval: a single row cannot be resampled."}


def test_repeats_of_a_subject_do_not_shrink_the_intervals():
    once = rows(300).assign(subject=range(300))
    thrice = pd.concat([once.assign(fold=f"Rep{k}") for k in (1, 2, 3)])
    arguments = {"truth": "event", "score": "p", "positive": "yes", "measures": ["auc", "accuracy"]}
    honest = rm.evaluate(once, **arguments)
    by_subject, naive = (
        rm.evaluate(thrice, id="subject", **arguments),
        rm.evaluate(
            thrice, fold="fold", **arguments, require=f"{arguments['measures'][0]}.high<1e9"
        ),
    )
    for name in arguments["measures"]:
        assert width(by_subject.interval(name)) == approx(width(honest.interval(name)), rel=0.1)
        assert width(naive.interval(name)) < 0.65 * width(honest.interval(name))
    assert set(by_subject.metrics["method"]) == {"Bayesian bootstrap by subject"}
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


def test_the_paired_bootstrap_agrees_with_a_paired_t_test():
    frame = rows(400)
    (found,) = rm.evaluate(frame, **TASKS["regression"], measures=["mae"]).comparisons.itertuples()
    errors = [(frame[model] - frame["amount"]).abs() for model in ("rough", "fit")]
    expected = stats.ttest_rel(*errors).confidence_interval()
    assert (found.model, found.baseline, found.method) == (
        "rough",
        "fit",
        "paired Bayesian bootstrap",
    )
    assert (found.low, found.high) == approx(tuple(expected), abs=0.05 * width(expected))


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


@pytest.mark.parametrize("seed", range(4))
def test_stand_ins_keep_the_few_rows_in_which_models_part(seed):
    random = np.random.default_rng(0)
    truth, noise = random.normal(size=(2, 50_000))
    patched = np.r_[random.normal(size=20), noise[20:]]
    models = {"a": truth + noise, "b": truth + patched}
    ev = rm.evaluate(truth=truth, predicted=models, measures=["mse"], seed=seed)
    expected = stats.ttest_rel(patched**2, noise**2).confidence_interval()
    # Twenty squares are skewed, so one side may reach further than the t test's.
    low, high = ev.comparisons.loc[0, ["low", "high"]] - ev.comparisons.loc[0, "difference"]
    assert 2 * min(-low, high) == approx(width(expected), rel=0.1)
    assert 2 * max(-low, high) < 1.4 * width(expected)


@pytest.mark.parametrize("seed", range(3))
def test_stand_ins_give_the_medians_width(seed):
    truth, noise = np.random.default_rng(0).normal(size=(2, 200_000))
    arguments = {"truth": truth, "predicted": truth + noise, "measures": ["median_absolute_error"]}
    exact = rm.evaluate(**arguments).interval("median_absolute_error")
    resampled = rm.evaluate(**arguments, weights=np.ones(len(truth)), seed=seed)
    assert resampled.interval("median_absolute_error") == approx(exact, abs=0.1 * width(exact))


def test_few_subjects_are_compared_as_a_t_test_of_their_means_would():
    frame = rows(120).assign(id=np.arange(120) % 4)
    ev = rm.evaluate(frame, **TASKS["regression"], id="id", measures=["mae"])
    errors = [
        (frame[m] - frame["amount"]).abs().groupby(frame["id"]).mean() for m in ("rough", "fit")
    ]
    expected = stats.ttest_rel(*errors).confidence_interval()
    low, high = ev.comparisons.loc[0, ["low", "high"]] - ev.comparisons.loc[0, "difference"]
    assert 2 * min(-low, high) == approx(width(expected), rel=0.1)
    assert 2 * max(-low, high) < 1.2 * width(expected)


@pytest.mark.parametrize("design", [{}, {"weights": "w"}])
def test_the_interval_of_a_sum_is_that_of_the_mean_times_the_rows(design):
    ev = rm.evaluate(rows(50), truth="amount", predicted="fit", **design)
    assert ev.interval("sse") == approx(50 * np.array(ev.interval("mse")))
