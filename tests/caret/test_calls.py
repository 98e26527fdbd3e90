"""What both drop-ins say about the way in which they were called."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.metrics import make_scorer

import rbridge_metrics as rm
from rbridge_metrics import caret, rocr
from tests.support.live_caret import r

AB = list("aab"), list("abb")


@pytest.mark.parametrize(
    ("function", "keyword", "advice"),
    [
        (caret.specificity, "positive", "takes negative=, which names the class that is not"),
        (caret.negPredValue, "positive", "takes negative="),
        (caret.sensitivity, "negative", "takes positive="),
        (caret.precision, "positive", "takes relevant="),
        (caret.confusionMatrix, "pos_label", "takes positive="),
        (caret.twoClassSummary, "positive", "takes lev="),
        (rocr.prediction, "positive", "takes label_ordering="),
        (caret.RMSE, "na.rm", "Write na_rm="),
        (caret.R2, "y_true", 'Its arguments are "pred", "obs"'),
    ],
)
def test_a_keyword_of_another_function_is_told_its_own(function, keyword, advice):
    with pytest.raises(TypeError, match=advice) as caught:
        function(*AB, **{keyword: "a"})
    assert isinstance(caught.value, rm.InputError)


@pytest.mark.parametrize(("action", "expected"), [("default", 4), ("always", 240), ("ignore", 0)])
def test_a_loop_is_warned_once_for_each_place_and_kind(action, expected):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter(action)
        pred = rocr.prediction([4, 3, 2, 1], [1, 2, 1, 2])
        for shift in range(10, 70):
            caret.postResample(np.array([1, 2, np.nan, 4]) + shift, [1, 2, 3, 4])  # two kinds
            caret.R2(np.arange(4) + shift, np.arange(4))
            rocr.performance(pred, "aucpr")
    assert len(caught) == expected
    assert all(warning.filename == __file__ for warning in caught)


def test_a_stricter_filter_is_obeyed_at_a_place_that_was_warned_before():
    def call(action):
        with warnings.catch_warnings(record=True, action=action):
            caret.R2([11, 12, 13], [1, 2, 3])

    call("default")
    with pytest.raises(rm.RQuirkWarning):
        call("error")


@pytest.mark.filterwarnings("error")
def test_scikit_learns_scorer_is_warned_of_the_order_of_arguments():
    rows, truth = np.zeros((3, 1)), np.array([0, 1, 1])
    model = DummyClassifier().fit(rows, truth)
    with pytest.warns(UserWarning, match=r"truth first.*rbridge_metrics\.scorer"):
        make_scorer(caret.sensitivity, positive=1)(model, rows, truth)
    assert make_scorer(lambda t, p: caret.sensitivity(p, t, 1))(model, rows, truth) == 1
    assert make_scorer(caret.MAE)(model, rows, truth) == pytest.approx(1 / 3)


def test_a_table_may_come_as_rs_data_frame_of_it():
    made = """f <- function(...) factor(c(...), c("z", "a"))
        t <- table(p = f("z", "z", "a"), o = f("z", "a", "a"));"""
    long = pd.DataFrame(r(made + "as.data.frame(t)"))
    printed = r(made + "capture.output(caret::confusionMatrix(t))")
    assert str(caret.confusionMatrix(long)) == "\n".join(printed)
    ev = rm.evaluate(long, truth_in="columns", positive="z", bootstrap=0)
    assert ev.value("precision") == 0.5


def test_labels_keep_their_spelling_beside_a_missing_value():
    days = np.array(["2020-01-02", "2020-01-01"], dtype="datetime64[D]")
    assert caret.sensitivity(days, days, "2020-01-01") == 1
    assert caret.sensitivity([100_000, None, 1], [100_000, 1, 1], 100_000) == 1
