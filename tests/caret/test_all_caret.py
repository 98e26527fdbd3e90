import numpy as np
import pandas as pd
import pytest

from rbridge_metrics import caret
from tests.support.live_caret import OF_RESAMPLES, assert_close
from tests.support.private import caret_pairs

CLASS_FUNCTIONS = set(caret.__all__) - {"RMSE", "MAE", "R2"} - OF_RESAMPLES


def compared(*vectors, positive=None, probabilities=None):
    found = list(caret_pairs(*vectors, positive=positive, probabilities=probabilities))
    for _, ours, theirs, *_ in found:
        assert ours.shape == theirs.shape
        assert_close(ours, theirs)
    return {call: theirs for call, _, theirs, *_ in found}


def functions(calls):
    return {call.partition("(")[0] for call in calls}


def classified(levels):
    rng = np.random.default_rng(1)
    shares = rng.dirichlet(np.ones(len(levels)), 200)
    codes = rng.multinomial(1, shares).argmax(axis=1), shares.argmax(axis=1)
    truth, predicted = (pd.Categorical.from_codes(each, levels) for each in codes)
    return truth, predicted, pd.DataFrame(shares, columns=levels)


def test_numbers():
    calls = compared(np.array([1.0, 2, 3, 4]), np.array([11.0, 12, 13, 14]))
    assert functions(calls) == {"postResample", "defaultSummary", "RMSE", "MAE", "R2"}
    assert calls['R2(pred, obs, "traditional")'] == pytest.approx(-79)


def test_two_classes_reach_every_function_with_mlmetrics():
    truth, predicted, shares = classified(["no", "yes"])
    calls = compared(truth, predicted, positive="yes", probabilities=shares)
    assert functions(calls) == CLASS_FUNCTIONS


@pytest.mark.parametrize("positive", ["", "obs"])
def test_the_positive_class_is_the_event_whatever_its_name(positive):
    truth, predicted, shares = classified(["", "obs"])
    calls = compared(truth, predicted, positive=positive, probabilities=shares)
    found = (predicted[truth == positive] == positive).mean()
    assert calls['confusionMatrix(pred, obs)$byClass["Sensitivity"]'] == pytest.approx(found)
    assert calls['twoClassSummary(data, lev)["Sens"]'] == pytest.approx(found)
    assert calls['twoClassSummary(data, lev)["ROC"]'] > 0.7


@pytest.mark.parametrize("with_probabilities", [False, True])
def test_many_classes_give_a_vector_for_each_statistic(with_probabilities):
    truth, predicted, shares = classified(list("abcd"))
    calls = compared(truth, predicted, probabilities=shares if with_probabilities else None)
    assert [len(values) for call, values in calls.items() if "$byClass" in call] == [4] * 11
    assert ("mnLogLoss" in functions(calls)) == with_probabilities
