"""The same rows in caret or ROCR, in scikit-learn and in `evaluate`."""

import numpy as np
import pytest
from sklearn import metrics

import rbridge_metrics as rm
from rbridge_metrics import caret, rocr

pytestmark = pytest.mark.filterwarnings("ignore")


def test_predictions_that_are_all_too_high():
    truth, predicted = [1, 2, 3, 4], [11, 12, 13, 14]
    ev = rm.evaluate(truth=truth, predicted=predicted, task="regression")

    assert caret.postResample(predicted, truth)["Rsquared"] == ev.value("r2_correlation") == 1
    assert metrics.r2_score(truth, predicted) == ev.value("r2") == -79


def test_the_default_event():
    truth, predicted = [0, 0, 0, 1, 1, 1, 1, 1], [0, 0, 1, 1, 1, 0, 0, 1]
    ev = rm.evaluate(truth=truth, predicted=predicted)

    assert caret.confusionMatrix(predicted, truth).byClass["Sensitivity"] == 2 / 3  # of class 0
    assert metrics.recall_score(truth, predicted) == ev.value("recall") == 0.6


def test_a_class_that_is_never_predicted():
    truth, predicted = list("aaabbc"), list("aabbaa")
    ev = rm.evaluate(truth=truth, predicted=predicted)
    by_class = caret.confusionMatrix(predicted, truth).byClass

    assert np.isnan(by_class["F1"]["Class: c"])
    assert ev.value("f1", label="c") == 0
    assert metrics.precision_score(truth, predicted, average=None)[2] == 0
    assert np.isnan(ev.value("precision", label="c"))

    assert round(by_class["Balanced Accuracy"].mean(), 4) == 0.5417
    assert round(metrics.balanced_accuracy_score(truth, predicted), 4) == 0.3889
    assert round(ev.value("balanced_accuracy"), 4) == 0.3889


def test_the_precision_recall_area_of_tied_scores():
    score = [0.9] * 5 + [0.6] * 8 + [0.3] * 10
    truth = [1] * 4 + [0] + [1] * 4 + [0] * 4 + [1] * 3 + [0] * 7
    ev = rm.evaluate(truth=truth, score=score)

    assert (
        round(rocr.performance(rocr.prediction(score, truth), "aucpr").y_values[0][0], 4) == 0.7020
    )
    assert round(ev.value("pr_auc"), 4) == 0.6835  # interpolated as Davis and Goadrich do
    assert round(metrics.average_precision_score(truth, score), 4) == 0.6451
    assert round(ev.value("average_precision"), 4) == 0.6451


def test_folds_on_different_scales():
    truth, score = [0, 0, 1, 1] * 2, [0.1, 0.2, 0.3, 0.4, 0.6, 0.7, 0.8, 0.9]
    ev = rm.evaluate(truth=truth, score=score, fold=[1] * 4 + [2] * 4)

    assert ev.value("auc", scope="fold_mean") == 1
    assert ev.value("auc") == 0.75
