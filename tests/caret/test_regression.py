import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from rbridge_metrics import InputError, caret
from tests.support.live_caret import assert_close, assert_same_series, both, factor, quietly


@st.composite
def number_pairs(draw, extremes=(1e-200, 1e-100, 1e100, 1e200)):
    rows = draw(st.integers(0, 3) | st.integers(4, 30))
    scale = draw(st.sampled_from([1, 1, 1, 0.1, *extremes]))
    offset = draw(st.sampled_from([0, 0, 0, 1e9]))
    ordinary = st.integers(-1000, 1000).map(lambda number: number / 8)
    kinds = [
        *[ordinary] * 4,
        st.sampled_from([0.0, 1.0]),
        st.just(0.1),
        ordinary | st.just(np.nan),
        ordinary | st.sampled_from([np.nan, np.inf, -np.inf]),
    ]
    vectors = st.sampled_from(kinds).flatmap(lambda k: st.lists(k, min_size=rows, max_size=rows))
    return tuple((np.array(draw(vectors), dtype=float) + offset) * scale for _ in range(2))


@given(number_pairs())
def test_post_resample(pair):
    pred, obs = pair
    if answers := both(
        lambda: caret.postResample(pred, obs),
        "as.list(caret::postResample(pred, obs))",
        pred=pred,
        obs=obs,
    ):
        ours, theirs = answers
        assert list(ours.index) == list(theirs)
        for name, value in theirs.items():
            assert_close(ours[name], value, atol=1e-13 if name == "Rsquared" else 0)


@pytest.mark.parametrize("name", ["RMSE", "MAE"])
@given(number_pairs(), st.booleans())
def test_errors(name, pair, na_rm):
    ours = lambda: getattr(caret, name)(*pair, na_rm)  # noqa: E731
    assert_close(*both(ours, f"caret::{name}(p, o, rm)", p=pair[0], o=pair[1], rm=na_rm), atol=0)


# Where squares leave the range of a double, R2 is known to differ: see docs/caret.md.
@pytest.mark.parametrize("formula", ["corr", "traditional"])
@given(number_pairs(extremes=(1e-100, 1e100)), st.booleans())
@example((np.array([0, np.nan, 0]), np.array([0, 0, 0.125])), True)
def test_r2(formula, pair, na_rm):
    if answers := both(
        lambda: caret.R2(*pair, formula, na_rm),
        "caret::R2(pred, obs, formula, rm)",
        pred=pair[0],
        obs=pair[1],
        formula=formula,
        rm=na_rm,
    ):
        assert_close(*answers)


@pytest.mark.parametrize(
    "pred",
    [
        [1, None, 3, 5],
        (1, pd.NA, 3.0, 5),
        pd.Series([1, None, 3, 5], dtype="Int64", index=[3, 2, 1, 0]),
        np.array([[1], [np.nan], [3], [5]], dtype=np.float32),
        pd.DataFrame({"fit": [1, None, 3, 5]}),
    ],
)
def test_any_container_is_read_by_position(pred):
    code = "caret::postResample(c(1, NA, 3, 5), 1:4)"
    assert_same_series(lambda: caret.postResample(pred, range(1, 5)), code)


def test_small_integers_do_not_wrap_around():
    assert caret.MAE(np.array([0], dtype=np.uint8), np.array([200], dtype=np.uint8)) == 200


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: caret.postResample([1, 2], [1, 2, 3, 4]), "pred has 2 values but obs has 4"),
        (lambda: caret.RMSE(2.5, [1, 2, 3, 4]), "pred has 1 value but obs has 4"),
        (lambda: caret.MAE(["1", "2"], [1, 2]), "pred must be numbers"),
        (lambda: caret.postResample(factor([0, 1]), [0, 1]), "holds a factor"),
        (lambda: caret.RMSE(np.eye(2), [1, 2]), "one vector"),
        (lambda: caret.R2([1, 2], [1, 2], "adjusted"), "traditional"),
    ],
)
def test_refusals_name_the_cause(call, message):
    with pytest.raises(InputError, match=message):
        quietly(call)
