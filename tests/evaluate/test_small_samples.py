"""Intervals, tests and conclusions where the rows or the events are few."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013
from scipy import optimize, special, stats

import rbridge_metrics as rm
from tests.support.samples import DEMO, codes, rows


def table(tn, fp, fn, tp, **more):
    return rm.evaluate(truth=[0, 0, 1, 1], predicted=[0, 1, 0, 1], counts=[tn, fp, fn, tp], **more)


def figure(ev, name):
    return ev.metrics.query("measure == @name").iloc[0]


def compared(ev, name):
    return ev.comparisons.query("measure == @name").iloc[0]


def found_by(first, second):
    """Of 15 cases, with 20 controls that both models leave alone."""
    calls = {k: [1] * n + [0] * (35 - n) for k, n in {"a": first, "b": second}.items()}
    return rm.evaluate(truth=[1] * 15 + [0] * 20, predicted=calls, bootstrap=0)


def binormal(events, others, auc):
    """Evenly spread scores, whose AUC is close to the one given."""
    quantiles = [special.ndtri((np.arange(n) + 0.5) / n) for n in (events, others)]
    score = np.r_[quantiles[0] + 2**0.5 * special.ndtri(auc), quantiles[1]]
    return {"truth": np.arange(len(score)) < events, "score": score, "measures": ["auc"]}


def test_sensitivities_are_compared_by_the_exact_test_within_the_cases():
    pair = compared(found_by(10, 14), "sensitivity")
    assert (pair.p_value, pair.method) == (approx(2 * 0.5**4), "exact McNemar, Tango")


def test_without_a_discordant_row_a_difference_is_still_uncertain():
    ev = found_by(10, 10)
    for name, n in {"sensitivity": 15, "specificity": 20}.items():
        limit = 1.959964**2 / (n + 1.959964**2)
        assert list(compared(ev, name)[["low", "high", "p_value"]]) == approx([-limit, limit, 1])


def test_tangos_limits_are_where_the_score_test_just_rejects():
    """The constrained estimate is found numerically here, rather than from its formula."""
    truth, gained, lost, n = [1] * 40 + [0], 9, 3, 40
    calls = {"a": [0] * 9 + [1] * 31 + [0], "b": [1] * 37 + [0] * 4}
    pair = compared(rm.evaluate(truth=truth, predicted=calls, bootstrap=0), "sensitivity")
    for limit in (pair.low, pair.high):
        share = optimize.brentq(
            lambda q, d=limit: gained / (q + d) + lost / q - 2 * 28 / (1 - 2 * q - d),
            max(0, -limit) + 1e-9,
            (1 - limit) / 2 - 1e-9,
        )
        score = (gained - lost - n * limit) / np.sqrt(n * (2 * share + limit * (1 - limit)))
        assert abs(score) == approx(1.959964)


def test_a_perfect_sensitivity_in_15_cases_is_not_taken_for_granted():
    ev = table(85, 15, 0, 15, require="youden.low>=0.75")
    assert 0.63 < ev.interval("youden")[0] < 0.69
    assert not ev.requirements["met"].any()
    assert ev.interval("lr_negative") == approx((0, 0.152 / 0.85), abs=0.01)  # Jeffreys' limit


def test_dirichlet_draws_give_a_proportion_jeffreys_interval():
    ev = table(5000, 5000, 2, 10, intervals={"recall": "dirichlet"}, bootstrap=50_000)
    assert ev.interval("sensitivity") == approx(stats.beta.interval(0.95, 10.5, 2.5), abs=0.005)


def test_the_bootstrap_t_of_a_normal_mean_is_near_students_interval():
    error = special.ndtri((np.arange(25) + 0.5) / 25)
    ev = rm.evaluate(truth=np.full(25, 0.5), predicted=0.5 + error, measures=["bias"])
    assert figure(ev, "bias").method == "bootstrap-t"
    assert ev.interval("bias") == approx(stats.t.interval(0.95, 24, 0, stats.sem(error)), rel=0.04)


@pytest.mark.parametrize(("events", "is_ordinary"), [(49, False), (50, True)])
def test_standard_methods_begin_at_fifty_in_each_class_unless_asked_for(events, is_ordinary):
    given = binormal(events, 100, 0.75) | {"measures": ["brier", "kappa"]}
    given["score"] = special.expit(given["score"] - 0.5)
    default, standard = (rm.evaluate(**given, intervals=each) for each in (None, "standard"))
    assert set(standard.metrics["method"]) == {"delta method"}
    assert list(standard.metrics["caution"].isna()) == [is_ordinary] * 2
    assert list(default.metrics["method"] == "delta method") == [is_ordinary] * 2
    assert default.metrics["caution"].isna().all()


def test_one_event_gives_the_exact_interval_of_observed_to_expected():
    ev = rm.evaluate(truth=[1] + [0] * 275, score=[0.012] * 276, require="oe_ratio.high<=1.2")
    assert ev.interval("oe_ratio") == approx((0.008, 1.668), abs=5e-4)
    assert not ev.requirements["met"].any()
    assert ev.interval("net_benefit")[1] > 0  # though no row reaches the threshold


def test_balanced_classes_have_like_limits_for_both_accuracies():
    truth = np.repeat([0, 1, 2], 10)
    ev = rm.evaluate(truth=truth, predicted=np.r_[1, truth[1:]], task="multiclass")
    assert ev.interval("balanced_accuracy") == approx(ev.interval("accuracy"), abs=0.025)


@pytest.mark.parametrize(
    ("events", "auc", "method"),
    [(41, 0.6, "DeLong"), (41, 0.8, "DeLong"), (41, 0.97, "Newcombe"), (10, 0.7, "Newcombe")],
)
def test_delong_is_kept_where_it_holds(events, auc, method):
    assert figure(rm.evaluate(**binormal(events, 72, auc)), "auc").method.startswith(method)


@pytest.mark.parametrize("design", [{}, {"weights": [1, 2] * 15}, {"id": np.arange(30) // 2}])
def test_a_perfect_model_has_no_interval_without_width(design):
    truth = np.arange(30) % 3 == 0
    ev = rm.evaluate(truth=truth, score={"a": 0.1 + 0.8 * truth, "b": 0.2 + 0.7 * truth}, **design)
    for found in (ev.metrics, ev.comparisons):
        assert (found.dropna(subset="low").eval("high - low") > 1e-3).all()
    assert not ev.interval("auc", model="a")[0] >= 0.97


def test_errors_that_are_all_zero_give_no_interval():
    amounts = np.linspace(1, 2, 30)
    found = figure(rm.evaluate(truth=amounts, predicted=amounts), "rmse")
    assert np.isnan(found.low)
    assert "no variation" in found.note


def test_a_named_method_is_used_and_named():
    ev = table(40, 10, 5, 15, intervals={"proportion": "Wilson", "specificity": "exact"})
    expected = stats.binomtest(15, 20).proportion_ci(method="wilson")
    assert ev.interval("sensitivity") == approx(tuple(expected))
    methods = [figure(ev, name).method for name in ("accuracy", "specificity")]
    assert methods == ["Wilson", "exact binomial"]


def test_a_named_method_that_does_not_hold_has_a_caution():
    ev = rm.evaluate(**binormal(8, 50, 0.9), intervals={"auc": "delong"})
    found = figure(ev, "auc")
    assert found.method == "DeLong"
    assert found.caution in found.note


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"intervals": "wilson"}, "or map a measure to a method"),
        ({"intervals": {"proportions": "wilson"}}, '"proportion"'),
        ({"intervals": {"accuracy": "wald"}}, '"wilson"'),
        ({"intervals": {"kappa": "wilson"}}, '"bootstrap"'),
        ({"intervals": {"accuracy": "wilson"}, "weights": [1, 2, 1, 2]}, "independent rows"),
    ],
)
def test_a_wrong_choice_of_method_is_refused(arguments, message):
    with pytest.raises(rm.InputError, match=message):
        table(40, 10, 5, 15, **arguments)


def test_a_gate_shows_a_cautioned_limit_and_judges_it_twice_as_far_on_the_log_scale():
    truth, errors = np.linspace(50, 60, 200), special.ndtri(np.linspace(0.01, 0.99, 200))
    given = {"truth": truth, "predicted": truth + np.r_[12, errors[1:]]}
    found = figure(rm.evaluate(**given), "rmse")
    limits = [share * found.high**2 / found.estimate for share in (0.999, 1.001)]
    ev = rm.evaluate(**given, require=[f"rmse.high<{each}" for each in (*limits, 1e6)])
    assert list(ev.requirements["met"]) == [False, True, True]
    with_margin = found.high**2 / found.estimate
    assert list(ev.requirements["value"]) == pytest.approx([with_margin, found.high, found.high])
    assert f"widened from {found.high:.3f} to" in ev.requirements["note"][0]
    assert "unreliable_interval" in codes(ev)
    assert figure(ev, "mae").caution is None


def test_a_handful_of_subjects_gives_a_caution():
    ev = rm.evaluate(rows().assign(id=np.arange(120) % 4), truth="amount", predicted="fit", id="id")
    assert "The sample is small" in figure(ev, "mae").caution


def test_the_conclusion_names_the_respect_and_what_disagrees():
    frame = rows(600)
    logit = special.logit(frame["p"])
    noisy = special.expit(0.7 * (logit + np.random.default_rng(1).normal(0, 1, 600)))
    scores = {"old": noisy, "shifted": special.expit(logit + 2)}
    ev = rm.evaluate(truth=frame["event"], score=scores, positive="yes")
    said = ev.conclusion
    assert said.startswith('"shifted" discriminates better than "old" (AUC difference')
    assert 'But "old" has a better' in said
    gap = ev.value("scaled_brier", model="old") - ev.value("scaled_brier", model="shifted")
    assert f'Brier score (by {gap:.3f}) than "shifted"' in said


def test_the_conclusion_is_one_sentence_when_nothing_disagrees():
    ev = rm.evaluate(DEMO / "cars.csv", truth="price", predicted=["linear", "deep_tree"])
    assert "But" not in ev.conclusion


def test_the_commonest_of_like_classes_is_not_overrated():
    """The exact lower limit of 19 in 100 is 0.118, though all ten classes may have 0.1."""
    truth = np.repeat(np.arange(10), [19, 14, 10, 9, 8, 8, 8, 8, 8, 8])
    ev = rm.evaluate(truth=truth, predicted=truth, task="multiclass", bootstrap=0, check_r=True)
    assert ev.interval("no_information_rate")[0] == approx(stats.beta.ppf(0.0025, 19, 82))
    assert ev.parity.ok


def test_a_thousand_in_ten_billion_has_poissons_limits():
    limits = table(1, 1, 10**10 - 1000, 1000, measures="sensitivity", bootstrap=0)
    expected = stats.gamma.ppf([0.025, 0.975], [1000, 1001]) / 1e10
    assert limits.interval("sensitivity") == approx(expected, rel=1e-6)


def test_many_events_get_no_binomial_interval_of_observed_to_expected():
    ev = rm.evaluate(rows(400), truth="event", score="p", positive="yes", bootstrap=0)
    assert figure(ev, "oe_ratio").method == "delta method"


@pytest.mark.parametrize(
    ("n", "errors", "method", "is_cautioned"),
    [
        (99, stats.norm, "bootstrap-t", True),
        (100, stats.norm, "bootstrap-t", False),
        (200, stats.norm, "delta method", False),
        (200, stats.gamma(9, -3, 1 / 3), "bootstrap-t", True),
        (300, stats.gamma(9, -3, 1 / 3), "bootstrap-t", False),
        (2000, stats.gamma(9, -3, 1 / 3), "delta method", False),
    ],
)
def test_squared_errors_need_more_rows_unless_they_look_normal(n, errors, method, is_cautioned):
    missed = errors.ppf((np.arange(n) + 0.5) / n).clip(-3.5, 3.5)
    found = figure(rm.evaluate(truth=np.full(n, 0.5), predicted=0.5 + missed), "rmse")
    assert (found.method, found.caution is not None) == (method, is_cautioned)


def test_probabilities_that_are_seldom_wrong_or_ever_certain_give_a_caution():
    def cautioned(truth, score):
        found = rm.evaluate(truth=truth, score=score, measures=["brier", "log_loss"]).metrics
        return set(found.dropna(subset="caution")["measure"])

    truth, score = np.arange(200) % 2, np.linspace(0.3, 0.7, 200)
    assert cautioned(truth, score) == set()
    assert cautioned(truth, np.r_[0, score[1:]]) == {"log_loss"}
    assert cautioned(truth, 0.9 * truth + 0.1 * score) == {"brier", "log_loss"}


def test_a_concordance_of_two_events_is_in_doubt_and_noise_seldom_meets_its_gate():
    rng = np.random.default_rng(0)
    time, status = np.arange(1, 22), np.isin(np.arange(21), [2, 7])
    met = 0
    for _ in range(100):
        ev = rm.evaluate(
            truth=status,
            time=time,
            score=rng.random(21),
            measures="c_index",
            require="c_index.low>=0.6",
        )
        met += ev.requirements["met"].all()
    assert "There are few events" in figure(ev, "c_index").caution
    assert met <= 3


def test_the_f1_of_one_of_many_classes_has_jeffreys_prior_against_the_rest():
    truth = np.repeat(np.arange(19), [8] + [40] * 18)
    ev = rm.evaluate(truth=truth, predicted=truth, task="multiclass", measures="f1", check_r=True)
    # F1 = 2 J / (1 + J), and J is Beta(8 + ½, ½ + ½), whose quantile is a power.
    jaccard = 0.025 ** (1 / 8.5)
    assert ev.interval("f1", label=0)[0] == pytest.approx(2 * jaccard / (1 + jaccard), abs=0.02)
    assert ev.parity.ok
    assert "could not repeat" not in str(ev.parity)


def test_naming_the_folds_leaves_the_intervals_of_the_groups_alone():
    data = rows(150).assign(part=np.arange(150) % 5, tenth=np.arange(150) // 15)
    given = {"truth": "amount", "predicted": "fit", "by": "part", "measures": ["rmse"]}
    alone, with_folds = rm.evaluate(data, **given), rm.evaluate(data, **given, fold="tenth")
    assert with_folds.interval("rmse", group="0") == alone.interval("rmse", group="0")


def subjects_of_many_rows(seed, subjects=30):
    """Each subject has 40 rows, whose sensitivity is 0.7 whoever the subject is."""
    rng = np.random.default_rng(seed)
    truth = rng.random(40 * subjects) < 0.4
    called = rng.random(len(truth)) < np.where(truth, 0.7, 0.2)
    return {"truth": truth, "predicted": called, "id": np.repeat(np.arange(subjects), 40)}


def test_rows_of_a_subject_count_for_as_much_as_they_tell():
    given = subjects_of_many_rows(0)
    truth, called, subject = given.values()
    events = np.bincount(subject, truth)
    found = np.bincount(subject, truth & called)
    share = found.sum() / events.sum()
    error = np.sqrt(np.sum((found - share * events) ** 2) * 30 / 29) / events.sum()
    t = stats.t.ppf(0.975, events.sum() ** 2 / np.sum(events**2) - 1)
    margin = t * error / share / (1 - share)
    expected = special.expit(special.logit(share) + np.array([-margin, margin]))
    assert rm.evaluate(**given).interval("sensitivity") == approx(tuple(expected))


def test_errors_of_a_few_subjects_count_as_those_subjects():
    given = subjects_of_many_rows(0)
    given["predicted"] = np.where(given["id"] < 3, ~given["truth"], given["truth"])
    low, _ = rm.evaluate(**given).interval("accuracy")
    assert low < stats.beta.ppf(0.1, 27.5, 3.5)


def test_one_tiny_class_among_many_does_not_hide_a_difference_in_kappa():
    truth = np.repeat(np.arange(10), [2] + [30] * 9)
    worse = np.where(np.arange(len(truth)) % 4 == 3, (truth + 1) % 10, truth)
    better = np.where(np.arange(len(truth)) % 12 == 3, (truth + 1) % 10, truth)
    ev = rm.evaluate(truth=truth, predicted={"a": worse, "b": better}, task="multiclass")
    pair = compared(ev, "kappa")
    assert pair.p_value < 1e-6  # 45 rows favour one model and none the other
    assert pd.isna(pair.caution)


@pytest.mark.parametrize("tiny", [1, 2])
def test_the_rows_of_a_tiny_class_cannot_make_a_difference_in_a_macro_average_clear(tiny):
    truth = np.repeat(np.arange(7), [tiny, 3, 7, 10, 11, 26, 37])
    better = np.where(np.arange(len(truth)) == 90, 0, truth)
    worse = np.where(truth == 0, 1, truth)
    ev = rm.evaluate(truth=truth, predicted={"a": worse, "b": better}, task="multiclass")
    assert compared(ev, "balanced_accuracy").p_value > 0.01  # no more than two rows favour "b"


def test_a_finding_on_calibration_names_a_model_that_is_as_far_off_but_less_certain():
    rng = np.random.default_rng(1)
    truth = rng.normal(10, 1, 200)
    noise = rng.normal(size=200)
    models = {"steady": truth - 1.5 + 0.1 * noise, "wild": truth - 2 + 30 * (noise - noise.mean())}
    ev = rm.evaluate(truth=truth, predicted=models)
    (finding,) = [finding for finding in ev.findings if finding.code == "miscalibrated"]
    assert finding.model == "steady"
    assert 'for "wild" is at least as far off' in finding.message


def test_a_class_that_is_never_predicted_does_not_widen_the_accuracy_of_subjects():
    rng = np.random.default_rng(0)
    truth = rng.choice(3, 1500, p=[0.6, 0.3, 0.1])
    called = np.where(rng.random(1500) < 0.6, truth, rng.integers(3, size=1500)).clip(max=1)
    given = {"truth": truth, "predicted": called, "task": "multiclass", "measures": "accuracy"}
    by_subject = rm.evaluate(**given, id=np.arange(1500) // 25, check_r=True)
    assert by_subject.parity.ok
    independent = np.ptp(rm.evaluate(**given).interval("accuracy"))
    assert np.ptp(by_subject.interval("accuracy")) == approx(independent, rel=0.25)
