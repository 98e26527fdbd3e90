"""Figures against independent implementations."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx  # noqa: PT013
from scipy import stats
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

import rbridge_metrics as rm
from tests.support.private import _r, binomial_upper_tail, median_rank
from tests.support.samples import rows

weightings = pytest.mark.parametrize("weights", [None, "w"])


def assert_figures(ev, expected, rel=1e-9, **keys):
    assert {name: ev.value(name, **keys) for name in expected} == approx(expected, rel=rel)


@weightings
def test_regression_against_scikit_learn(weights):
    frame = rows()
    ev = rm.evaluate(frame, truth="amount", predicted="fit", weights=weights, bootstrap=0)
    peers = {
        "mse": metrics.mean_squared_error,
        "rmse": metrics.root_mean_squared_error,
        "mae": metrics.mean_absolute_error,
        "r2": metrics.r2_score,
        "mape": metrics.mean_absolute_percentage_error,
        "median_absolute_error": metrics.median_absolute_error,
    }
    pair, weight = (frame["amount"], frame["fit"]), frame.get(weights)
    assert_figures(ev, {name: peer(*pair, sample_weight=weight) for name, peer in peers.items()})
    assert ev.value("max_error") == metrics.max_error(*pair)


@weightings
@pytest.mark.parametrize("score", ["p", "q"])
def test_scores_against_scikit_learn(weights, score):
    frame = rows()
    ev = rm.evaluate(
        frame, truth="event", score=score, positive="yes", weights=weights, bootstrap=0
    )
    peers = {
        "auc": metrics.roc_auc_score,
        "average_precision": metrics.average_precision_score,
        "brier": metrics.brier_score_loss,
        "log_loss": metrics.log_loss,
        "scaled_brier": metrics.d2_brier_score,
    }
    event, weight = frame["event"] == "yes", frame.get(weights)
    assert_figures(
        ev, {n: peer(event, frame[score], sample_weight=weight) for n, peer in peers.items()}
    )
    ratios = metrics.class_likelihood_ratios(event, frame[score] >= 0.5, sample_weight=weight)
    assert (ev.value("lr_positive"), ev.value("lr_negative")) == approx(ratios)


@weightings
def test_classes_against_scikit_learn(weights):
    frame = rows()
    ev = rm.evaluate(frame, truth="kind", predicted="guess", weights=weights, bootstrap=0)
    pair, weight = (frame["kind"], frame["guess"]), frame.get(weights)
    peers = {
        "accuracy": metrics.accuracy_score,
        "kappa": metrics.cohen_kappa_score,
        "mcc": metrics.matthews_corrcoef,
        "balanced_accuracy": metrics.balanced_accuracy_score,
    }
    assert_figures(ev, {name: peer(*pair, sample_weight=weight) for name, peer in peers.items()})
    for average in ("macro", "weighted", "micro"):
        found = metrics.precision_recall_fscore_support(
            *pair, average=average, sample_weight=weight
        )
        assert_figures(
            ev, dict(zip(("precision", "recall", "f1"), found, strict=False)), average=average
        )


def test_class_probabilities_against_scikit_learn():
    frame = rows()
    truth, table = frame["kind"], frame[["a", "b", "c"]].to_numpy()
    ev = rm.evaluate(truth=truth, probabilities=table, levels=["a", "b", "c"], bootstrap=0)
    expected = {
        "auc_hand_till": metrics.roc_auc_score(truth, table, multi_class="ovo"),
        "log_loss": metrics.log_loss(truth, table),
        "brier": metrics.brier_score_loss(truth, table),
    }
    assert_figures(ev, expected)
    for average in ("macro", "weighted"):
        peer = metrics.roc_auc_score(truth, table, multi_class="ovr", average=average)
        assert ev.value("auc", average=average) == approx(peer)


@given(
    st.lists(
        st.tuples(
            st.booleans(), st.floats(-1e100, 1e100) | st.sampled_from([0.0, -0.0, -1.0, 5e-324])
        ),
        min_size=2,
        max_size=30,
    )
)
def test_auc_is_the_share_of_ordered_pairs_for_any_doubles(pairs):
    event, score = (
        np.array(column) for column in zip(*pairs, (True, 1.0), (False, 1.0), strict=True)
    )
    expected = np.mean((np.sign(score[event, None] - score[~event]) + 1) / 2)
    assert rm.evaluate(truth=event, score=score, measures=["auc"]).value("auc") == approx(expected)


@pytest.mark.parametrize("decimals", [2, 15])
def test_auc_of_enough_rows_to_be_sorted_in_threads(decimals):
    rng = np.random.default_rng(1)
    event = rng.random(700_000) < 0.3
    score = (rng.normal(size=len(event)) + event).round(decimals)
    ev = rm.evaluate(truth=event, score=score, measures=["auc"])
    assert ev.value("auc") == approx(metrics.roc_auc_score(event, score), rel=1e-12)


@pytest.mark.parametrize("n", [5, 6, 7, 30, 201, 5000])
@pytest.mark.parametrize("level", [0.8, 0.95, 0.999])
def test_the_medians_interval_is_scipys(n, level):
    low = stats.quantile_test(np.arange(1.0, n + 1)).confidence_interval(level).low
    assert median_rank(n, level) == np.nan_to_num(low)


def test_against_yardstick_precrec_and_rms():
    frame = rows(300)
    event = (frame["event"] == "yes").to_numpy()
    variables = {name: frame[name].to_numpy() for name in ("amount", "fit", "p", "q")}
    in_r = _r.run(
        """
        calibration <- rms::val.prob(p, event, pl = FALSE)
        curves <- precrec::evalmod(scores = p, labels = event, x_bins = 100000)
        list(
          ccc = yardstick::ccc_vec(amount, fit, bias = TRUE),
          bias = -yardstick::msd_vec(amount, fit),
          youden = yardstick::j_index_vec(factor(event, 1:0), factor(+(p >= 0.5), 1:0)),
          calibration_slope = calibration[["Slope"]],
          pr_auc = precrec::auc(curves)$aucs[2]
        )
        """,
        variables | {"event": event.astype(float)},
    )
    expected = {name: value[0] for name, value in in_r.items()}
    regression = rm.evaluate(frame, truth="amount", predicted="fit", bootstrap=0)
    assert_figures(regression, {name: expected[name] for name in ("ccc", "bias")})
    binary = rm.evaluate(truth=event, score=frame["p"], bootstrap=0)
    assert_figures(binary, {"youden": expected["youden"]})
    # Both iterate or integrate numerically, to about this precision.
    assert_figures(binary, {n: expected[n] for n in ("calibration_slope", "pr_auc")}, rel=1e-5)


def test_enough_rows_to_be_summed_in_blocks():
    frame = rows(300_000)
    arguments = {"weights": "w", "bootstrap": 0}
    event, w = frame["event"] == "yes", frame["w"]
    ev = rm.evaluate(frame, truth="event", score="p", positive="yes", **arguments)
    logit = np.log(frame[["p"]] / (1 - frame[["p"]]))
    fit = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12).fit(logit, event, w)
    assert ev.value("log_loss") == approx(metrics.log_loss(event, frame["p"], sample_weight=w))
    assert ev.value("oe_ratio") == approx(w @ event / (w @ frame["p"]))
    assert ev.value("calibration_slope") == approx(fit.coef_.item())
    ev = rm.evaluate(frame, truth="amount", predicted="fit", **arguments)
    assert ev.value("r2") == approx(
        metrics.r2_score(frame["amount"], frame["fit"], sample_weight=w)
    )


def test_a_tiny_binomial_tail_is_rs():
    hits, n = np.meshgrid(np.arange(1900.0, 2000), np.arange(2000.0, 2040))
    cases = {"hits": hits.ravel(), "n": n.ravel(), "p": np.linspace(0.6, 0.72, hits.size)}
    theirs = _r.run("pbinom(hits - 1, n, p, lower.tail = FALSE)", cases)
    ours = binomial_upper_tail(*cases.values())
    np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=1e-300)
