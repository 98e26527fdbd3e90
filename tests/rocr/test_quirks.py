"""R's number is returned; the warning comes only where it misleads, with the right figure."""

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import quad
from sklearn.metrics import brier_score_loss, roc_auc_score

from rbridge_metrics import InputError, RQuirkWarning, rocr
from tests.support.live_rocr import TIED
from tests.support.private import _r

pytestmark = pytest.mark.filterwarnings("error::rbridge_metrics.RQuirkWarning")

FALLING = [0.9, 0.8, 0.2, 0.1]


def value(measure, scores, labels, label_ordering=None, **options):
    pred = rocr.prediction(scores, labels, label_ordering)
    (number,) = rocr.performance(pred, measure, **options).y_values[0]
    return number


def test_auc_with_ties():
    assert value("auc", *TIED) == pytest.approx(0.7007576, abs=5e-8)


def test_control_sorts_last_and_becomes_the_event():
    labels = ["case", "case", "control", "control"]
    with pytest.warns(RQuirkWarning, match=r'"control" as the event.*"case" it is 1\.0000'):
        assert value("auc", FALLING, labels) == 0
    assert value("auc", FALLING, labels, ["control", "case"]) == 1
    assert value("auc", FALLING, pd.Categorical(labels, ["control", "case"], ordered=True)) == 1
    assert value("auc", FALLING[::-1], labels) == 1


def test_an_unordered_factors_own_order_is_ignored():
    labels = pd.Categorical(["Poor", "Poor", "Well", "Well"], ["Well", "Poor"])
    with pytest.warns(RQuirkWarning, match='"Well" as the event'):
        assert value("auc", FALLING, labels) == 0


@pytest.mark.parametrize("classes", [(0, 1), (False, True), ("no", "Yes"), ("0", "1")])
def test_a_bad_model_is_no_quirk_when_the_event_is_plain(classes):
    assert value("auc", FALLING, np.repeat(classes, 2)) == 0


def test_labels_sort_as_in_a_utf8_locale():
    assert value("auc", FALLING, ["Yes", "Yes", "no", "no"]) == 1


def test_aucpr_with_ties():
    def precision(tp):
        return tp / (tp + np.interp(tp, [0, 4, 8, 11], [0, 1, 5, 12]))

    area = quad(precision, 0, 11, points=[4, 8])[0] / 11
    with pytest.warns(RQuirkWarning, match=rf'is {area:.4f}.*"pr_auc"'):
        assert value("aucpr", *TIED) == pytest.approx(0.7020412, abs=5e-8)


def test_aucpr_skips_the_dips():
    with pytest.warns(RQuirkWarning, match="aucpr"):
        assert value("aucpr", FALLING, [0, 1, 0, 1]) == 0.625


def test_aucpr_of_a_perfect_ranking_is_right():
    assert value("aucpr", FALLING, [1, 1, 0, 0]) == 1


def test_prbe_between_two_cutoffs_is_a_difference():
    # Recall goes from 4/11 to 8/11 as precision goes from 4/5 to 8/13.
    share = (4 / 5 - 4 / 11) / (4 / 11 + 4 / 5 - 8 / 13)
    with pytest.warns(RQuirkWarning, match=f"break even at {(1 + share) * 4 / 11:.4f}"):
        perf = rocr.performance(rocr.prediction(*TIED), "prbe")
    assert perf.x_values[0] == pytest.approx([0.6612245], abs=5e-8)
    assert perf.y_values[0] == pytest.approx([0], abs=1e-12)


def test_prbe_counts_cutoffs_that_find_nothing():
    with pytest.warns(RQuirkWarning, match=r"break even at 0\.5000"):
        perf = rocr.performance(rocr.prediction(FALLING, [0, 1, 1, 0]), "prbe")
    assert perf.y_values[0].tolist() == [0, 0.5]


def test_prbe_on_a_cutoff_is_right():
    assert value("prbe", FALLING, [1, 0, 1, 0]) == 0.5


def test_prbe_is_empty_when_the_top_tie_outnumbers_the_positives():
    perf = rocr.performance(rocr.prediction([1, 1, 0], [1, 0, 0]), "prbe")
    assert perf.x_values[0].size == perf.y_values[0].size == 0
    with pytest.raises(InputError, match="no point in run 2"):
        rocr.performance(rocr.prediction([[2, 1, 0], [1, 1, 0]], [[1, 0, 0]] * 2), "prbe")


def test_infinite_scores_are_dropped():
    labels = [1, 0, 1, 0, 0]
    right = roc_auc_score(labels, [5, 4, 3, 2, 1])
    with pytest.warns(RQuirkWarning, match=f"2 rows .* every row it is {right:.4f}"):
        assert value("auc", [np.inf, 0.8, 0.5, 0.2, -np.inf], labels) == 0.5


@pytest.mark.parametrize("measure", ["mxe", "rmse", "sar"])
@pytest.mark.parametrize("classes", [("no", "yes"), (False, True)])
def test_text_and_logical_labels_are_refused(measure, classes):
    with pytest.raises(InputError, match="Pass labels that are 1 for"):
        value(measure, FALLING, np.repeat(classes[::-1], 2))


def test_rmse_of_probabilities_against_labels_1_and_2():
    right = np.sqrt(brier_score_loss([1, 1, 0, 0], FALLING))
    with pytest.warns(RQuirkWarning, match=f'{right:.4f}, the square root of "brier"'):
        assert value("rmse", FALLING, [2, 2, 1, 1]) == pytest.approx(np.sqrt(4.1 / 4))
    assert value("rmse", FALLING, [1, 1, 0, 0]) == pytest.approx(right)
    assert value("rmse", [1.5, -0.5], [1, -1]) == 0.5


def test_cal_depends_on_the_order_of_tied_rows():
    scores, labels = np.full(1000, 0.5), np.repeat([0, 1], 500)
    with pytest.warns(RQuirkWarning, match=r"ties pooled it is 0\.0000"):
        assert rocr.performance(rocr.prediction(scores, labels), "cal").y_values[0][0] == 0.5
    shuffled = np.random.default_rng(0).permutation(labels)
    assert rocr.performance(rocr.prediction(scores, shuffled), "cal").y_values[0].mean() < 0.1


def test_partial_auc_is_not_rescaled():
    asah = _r.run('list(score = pROC::aSAH$s100b, poor = pROC::aSAH$outcome == "Poor")')
    area = value("auc", asah["score"], asah["poor"], fpr_stop=0.2)
    assert area == pytest.approx(0.0806, abs=5e-5)


def test_many_runs_give_one_warning_at_the_callers_line():
    pred = rocr.prediction([FALLING, TIED[0], TIED[0]], [[1, 1, 0, 0], TIED[1], TIED[1]])
    with pytest.warns(RQuirkWarning, match="for run 2; runs affected: 2") as caught:
        rocr.performance(pred, "aucpr")
    assert [warning.filename for warning in caught] == [__file__]
