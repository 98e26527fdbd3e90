"""The same call made to the drop-in and to live ROCR, and the inputs to try."""

import warnings

import numpy as np
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from rbridge_metrics import InputError, RQuirkWarning, rocr
from tests.support.private import _r, corners

MEASURES = (  # noqa: SIM905
    "acc err fpr fall tpr rec sens fnr miss tnr spec ppv prec npv pcfall pcmiss rpp rnp phi mat mi "
    "chisq odds lift f rch auc aucpr prbe cal mxe rmse sar ecost cost"
).split()

# Heavy ties: 5, 8 and 10 rows at three scores.
TIED = np.repeat([0.9, 0.6, 0.3], [5, 8, 10]), np.repeat([1, 0, 1, 0, 1, 0], [4, 1, 4, 4, 3, 7])

_PERFORMANCE = """
pred <- ROCR::prediction(scores, labels)
lapply(calls, function(call) tryCatch({
  perf <- do.call(ROCR::performance, c(list(pred), call, options))
  plain <- function(runs) lapply(runs, as.numeric)
  list(names = c(perf@x.name, perf@y.name, perf@alpha.name),
       x = plain(perf@x.values), y = plain(perf@y.values), alpha = plain(perf@alpha.values))
}, error = function(e) NULL))
"""


def dotted(options):
    return {name.replace("_", "."): value for name, value in options.items()}


def close(ours, theirs, what=""):
    assert np.shape(ours) == np.shape(theirs), what
    assert_allclose(ours, theirs, rtol=1e-10, atol=1e-12, err_msg=str(what))


def quietly(function, *arguments, **options):
    """The result without quirk warnings, or None if the input is refused."""
    with warnings.catch_warnings(action="ignore", category=RQuirkWarning):
        try:
            return function(*arguments, **options)
        except InputError:
            return None


def assert_as_in_r(scores, labels, calls, **options):
    """Each call, a measure or a pair of them, gives R's result or fails where R fails."""
    variables = {"scores": scores, "labels": labels, "calls": calls, "options": dotted(options)}
    pred = quietly(rocr.prediction, scores, labels)
    for call, theirs in zip(calls, _r.run(_PERFORMANCE, variables), strict=True):
        ours = quietly(rocr.performance, pred, *call, **options)
        assert (ours is None) == (theirs is None), call
        if ours is None:
            continue
        assert [ours.x_name, ours.y_name, ours.alpha_name] == list(theirs["names"])
        if call[0] in ("rch", "ecost"):
            lines = list(map(corners, theirs["x"], theirs["y"]))
            theirs["x"], theirs["y"] = zip(*lines, strict=True)
        if call[0] == "prbe" and not theirs["x"]:  # with no such point, R's x has no runs at all
            theirs["x"] = theirs["y"]
        for which in ("x", "y", "alpha"):
            for run, expected in zip(getattr(ours, f"{which}_values"), theirs[which], strict=True):
                close(run, expected, (call, which))


SCORE_KINDS = [
    st.floats(0, 1),
    st.integers(0, 100).map(lambda percent: percent / 100),
    st.sampled_from([0.0, 0.25, 0.5, 1.0]),
    st.just(0.5),
    st.integers(-3, 3).map(float),
    st.integers(0, 8).map(lambda steps: 0.5 + steps * 7e-5),
    st.integers(0, 8).map(lambda steps: 1e9 + steps),
    st.sampled_from([-1e150, -1.0, -0.0, 0.0, 5e-324, 1e-300, 1 - 2**-53, 1.0, 1e150]),
]


@st.composite
def runs(draw, most_runs=3, kinds=SCORE_KINDS, most_rows=40):
    """Lists of scores and 0/1 labels. Both classes occur, though not always in every run."""
    row = st.tuples(draw(st.sampled_from(kinds)), st.integers(0, 1))
    sizes = draw(st.lists(st.integers(1, most_rows), min_size=1, max_size=most_runs))
    drawn = [draw(st.lists(row, min_size=size, max_size=size)) for size in sizes]
    seen = {label for run in drawn for _, label in run}
    if len(seen) == 1:
        drawn[0].append((draw(row)[0], 1 - seen.pop()))
    scores = [np.array([score for score, _ in run]) for run in drawn]
    return scores, [np.array([label for _, label in run]) for run in drawn]


@st.composite
def tied_run(draw):
    """Up to twelve scores, each shared by a few rows of either class."""
    cells = st.tuples(st.integers(0, 7), st.integers(0, 7))
    sizes = np.array(draw(st.lists(cells, min_size=1, max_size=12).filter(_has_both_classes)))
    step = draw(st.sampled_from([0.08, 1e-3, 2.1e-4, 1e-5]))
    scores = np.repeat(step * np.arange(len(sizes)), sizes.sum(axis=1))
    return scores, np.repeat(np.tile([0, 1], len(sizes)), sizes.ravel())


def _has_both_classes(cells):
    return np.sum(cells, axis=0).all()
