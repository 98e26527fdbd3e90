"""Inputs that are hard on caret, and the comparison with live R."""

import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import strategies as st

from rbridge_metrics import InputError
from tests.support.private import _r

LABELS = [
    *["a", "B", "b", "yes", "No", "0", "1", "10", "9", "TRUE", "NA", "pos", "neg", "rel"],
    *["é", "Zoë", "e\u0301", "ß", "日本語", "😀", "_c", "x y", " ", "a\\b", '"q"', "two\nlines"],
    *["a rather long name for a class", "w" * 53, "w" * 54, "w" * 80],
]
OF_RESAMPLES = {"resamples", "diff", "modelCor", "thresholder", "calibration", "lift"}


def r(code, **variables):
    return _r.run(code, variables)


def quietly(function, *args, **kwargs):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        return function(*args, **kwargs)


def assert_close(ours, theirs, atol=1e-13):
    np.testing.assert_allclose(
        np.asarray(ours, dtype=float).ravel(),
        np.asarray(theirs, dtype=float).ravel(),
        rtol=1e-9,
        atol=atol,
    )


def both(ours, code, **variables):
    """Our answer and R's; or None, after checking that we refuse what R refuses."""
    try:
        theirs = r(code, **variables)
    except _r.RError:
        with pytest.raises(InputError):
            quietly(ours)
        return None
    return quietly(ours), theirs


def assert_same_series(ours, code, atol=1e-13, **variables):
    if answers := both(ours, f"x <- {code}; list(names(x), as.numeric(x))", **variables):
        series, (names, values) = answers
        assert list(series.index) == list(names)
        assert_close(series, values, atol)


def r_table(table):
    """Variables from which `TABLE` builds the same table in R."""
    return {"counts": table.to_numpy(), "classes": np.array(list(table.index), dtype=str)}


TABLE = "as.table(structure(counts, dimnames = list(classes, classes)))"


def factor(labels, levels=None):
    """`factor("ab.")` is a, b, NA."""
    values = [None if label == "." else label for label in labels]
    return pd.Categorical(values, categories=None if levels is None else list(levels))


def levels(fewest=2, most=6, labels=LABELS):
    sizes = st.integers(fewest, most) | st.just(fewest)
    return st.builds(lambda shuffled, size: shuffled[:size], st.permutations(labels), sizes)


@st.composite
def factors(draw, classes, rows):
    """Any of the classes may be absent, and some rows missing."""
    pool = draw(st.sampled_from([classes] * 4 + [classes[:1], classes[1:], [*classes, None]]))
    values = draw(st.lists(st.sampled_from(pool or classes), min_size=rows, max_size=rows))
    return pd.Categorical(values, categories=pd.Index(classes, dtype=str))


@st.composite
def factor_pairs(draw, classes):
    """Predictions and truth. The predictions' levels may be shuffled, fewer or foreign."""
    truth_levels, rows = draw(classes), draw(st.integers(0, 3) | st.integers(4, 40))
    others = [truth_levels[::-1], truth_levels[1:] or ["z"], [*truth_levels[1:], "z"]]
    predicted_levels = draw(st.sampled_from([truth_levels] * 7 + others))
    return draw(factors(predicted_levels, rows)), draw(factors(truth_levels, rows))


@st.composite
def tables(draw, classes):
    names = draw(classes)
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    counts = rng.integers(0, draw(st.sampled_from([2, 4, 9, 50, 3000])), (len(names),) * 2)
    counts += np.eye(len(names), dtype=int) * draw(st.sampled_from([0, 0, 5, 30, 100_000]))
    counts *= rng.random(counts.shape) < draw(st.sampled_from([1, 1, 0.6]))
    # R's binomial test allocates a number for each row counted, so totals must stay modest.
    scale = draw(st.sampled_from([1, 1, 1, 1.0, 0.5, 1 / 7, 1e5 if counts.sum() < 9 else 1]))
    return pd.DataFrame(counts * scale, index=names, columns=names)
