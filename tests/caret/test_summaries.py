import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rbridge_metrics import InputError, caret
from tests.support.live_caret import (
    LABELS,
    assert_same_series,
    factor,
    factor_pairs,
    factors,
    levels,
    quietly,
)


@st.composite
def frames(draw, classes, probabilities=True):
    """A resample as `train` passes it to a summary function, and `lev`."""
    names, rows = draw(classes), draw(st.integers(1, 3) | st.integers(4, 30) | st.integers(4, 30))
    orders = st.sampled_from([names] * 8 + [names[::-1]])
    frame = pd.DataFrame({name: draw(factors(draw(orders), rows)) for name in ("obs", "pred")})
    if probabilities:
        tied = st.sampled_from([0, 1e-20, 0.25, 0.5, 1])
        kinds = [tied, st.just(0.5), *[st.floats(0, 1, width=32)] * 3, tied | st.just(np.nan)]
        values = st.lists(draw(st.sampled_from(kinds)), min_size=rows, max_size=rows)
        for name in names:
            frame[name] = np.array(draw(values), dtype=float)
    return frame, draw(orders)


def assert_same_summary(name, frame, lev):
    columns = {
        column: values.array if values.dtype == "category" else values.to_numpy(float)
        for column, values in frame.items()
    }
    assert_same_series(
        lambda: getattr(caret, name)(frame, lev),
        f"caret::{name}(data.frame(columns, check.names = FALSE), lev)",
        columns=columns,
        lev=np.array(lev),
    )


@given(factor_pairs(levels(1, 5, ["", *LABELS])))
def test_post_resample_of_classes(pair):
    code = "caret::postResample(pred, obs)"
    assert_same_series(lambda: caret.postResample(*pair), code, pred=pair[0], obs=pair[1])


@given(frames(levels(), probabilities=False))
def test_default_summary(case):
    assert_same_summary("defaultSummary", *case)


@given(frames(levels(2, 2)))
def test_two_class_summary(case):
    assert_same_summary("twoClassSummary", *case)


@given(frames(levels(2, 2)))
def test_pr_summary_with_mlmetrics(case):
    assert_same_summary("prSummary", *case)


@given(frames(levels()))
def test_log_loss(case):
    assert_same_summary("mnLogLoss", *case)


@given(frames(levels()))
def test_multi_class_summary_with_mlmetrics(case):
    assert_same_summary("multiClassSummary", *case)


@given(frames(levels(), probabilities=False))
def test_multi_class_summary_of_classes_alone(case):
    assert_same_summary("multiClassSummary", *case)


def test_default_summary_of_numbers_and_of_text():
    assert_same_series(
        lambda: caret.defaultSummary({"obs": [1, 2, 4], "pred": [1, 3, 3]}),
        "caret::defaultSummary(data.frame(obs = c(1, 2, 4), pred = c(1, 3, 3)))",
    )
    assert_same_series(
        lambda: caret.defaultSummary({"obs": list("abb"), "pred": list("aba")}, ["b", "a"]),
        'caret::defaultSummary(data.frame(obs = c("a", "b", "b"), pred = c("a", "b", "a")),'
        ' c("b", "a"))',
    )


def test_plain_labels_take_the_order_of_lev():
    frame = pd.DataFrame({"obs": [1, 1, 0, 0], "pred": [1, 0, 0, 0], 1: [0.9, 0.4, 0.5, 0.1]})
    frame[0] = 1 - frame[1]
    assert caret.twoClassSummary(frame, [1, 0]).tolist() == [0.75, 0.5, 1]
    expected = -np.log([0.9, 0.4, 0.5, 0.9]).mean()
    assert caret.mnLogLoss(frame, [1, 0])["logLoss"] == pytest.approx(expected)


TWO = pd.DataFrame({"obs": factor("ab"), "pred": factor("ab"), "a": [0.8, 0.3], "b": [0.2, 0.7]})
THREE = pd.DataFrame({"obs": factor("abc"), "pred": factor("abc"), "a": 0.2, "b": 0.3, "c": 0.5})


@pytest.mark.parametrize(
    ("name", "frame", "lev", "message"),
    [
        ("twoClassSummary", TWO, None, "lev is missing"),
        ("twoClassSummary", TWO, ["b", "a"], "same order"),
        ("twoClassSummary", THREE, list("abc"), "two classes"),
        ("twoClassSummary", TWO.assign(a=np.inf), list("ab"), "infinite"),
        ("prSummary", THREE, list("abc"), "two classes"),
        ("prSummary", TWO.drop(columns="a"), list("ab"), 'no column "a"'),
        ("mnLogLoss", THREE, list("ab"), "lev must"),
        ("mnLogLoss", TWO.assign(a="high"), list("ab"), "must be numbers"),
        ("defaultSummary", TWO.drop(columns="obs"), None, 'no column "obs"'),
        ("defaultSummary", [1, 2], None, "data frame"),
        ("defaultSummary", {"obs": [1, 2], "pred": [1]}, None, "1 value"),
    ],
)
def test_refusals_name_the_cause(name, frame, lev, message):
    with pytest.raises(InputError, match=message):
        quietly(getattr(caret, name), frame, lev)
