"""What we draw is compared with the coordinates that R hands to its graphics device."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from matplotlib import pyplot
from matplotlib.figure import Figure

from rbridge_metrics import InputError, rocr
from tests.support.live_rocr import close, dotted
from tests.support.private import _r

DRAWN = """
perf <- do.call(ROCR::performance, c(list(ROCR::prediction(scores, labels)), call))
pdf(NULL)
dev.control("enable")
drawn <- tryCatch({
  do.call(ROCR::plot, c(list(perf), options))
  lapply(recordPlot()[[1]], function(step) as.list(step[[2]]))
}, error = function(e) NULL, finally = dev.off())
of <- function(name) Filter(function(step) identical(step[[1]]$name, name), drawn)
xy <- function(step) cbind(step[[2]]$x, step[[2]]$y)
if (!is.null(drawn)) list(
  lines = lapply(Filter(function(step) step[[3]] == "l", of("C_plotXY")), xy),
  marks = lapply(of("C_text"), xy),
  titles = unlist(of("C_title")[[1]][4:5]),
  bar_ends = lapply(of("C_arrows"), function(step) cbind(step[[2]], step[[3]]))
)
"""
SCORES = [
    np.array([0.9, 0.8, 0.8, 0.6, 0.4, 0.3, 0.1]),
    np.array([0.95, 0.7, 0.5, 0.45, 0.2]),
    np.array([0.85, 0.6, 0.55, 0.3, 0.25, 0.05]),
]
LABELS = [np.array([1, 0, 1, 1, 0, 1, 0]), np.array([1, 0, 1, 0, 0]), np.array([0, 1, 1, 0, 1, 0])]
AVERAGES = ["vertical", "horizontal", "threshold"]


def draw(call=("tpr", "fpr"), scores=SCORES, labels=LABELS, **options):
    perf = rocr.performance(rocr.prediction(scores, labels), *call)
    return perf.plot(ax=Figure().subplots(), **options)


def drawn_by_r(call, scores=SCORES, labels=LABELS, **options):
    variables = {"scores": scores, "labels": labels, "call": call, "options": dotted(options)}
    return _r.run(DRAWN, variables)


@given(
    st.integers(0, 2**32),
    st.sampled_from([("tpr", "fpr"), ("prec", "rec"), ("lift", "rpp"), ("sens", "spec"), ("acc",)]),
    st.sampled_from(["none", *AVERAGES]),
)
def test_curves_titles_and_cutoff_marks(seed, call, avg):
    assume(len(call) == 2 or avg != "threshold")
    generator = np.random.default_rng(seed)
    sizes = generator.integers(2, 20, generator.integers(1, 5))
    scores = [np.r_[0.9, 0.5, 0.1, generator.random(size).round(1)] for size in sizes]
    labels = [np.r_[1, 0, 1, generator.integers(0, 2, size)] for size in sizes]
    options = {"avg": avg}
    if len(call) == 2 and avg in ("none", "threshold"):
        options["print_cutoffs_at"] = np.array([-1, 0.25, 0.5, 0.97, 3])

    ax, theirs = draw(call, scores, labels, **options), drawn_by_r(call, scores, labels, **options)

    assert [ax.get_xlabel(), ax.get_ylabel()] == list(theirs["titles"])
    for line, expected in zip(ax.lines, theirs["lines"], strict=True):
        close(line.get_xydata(), expected)
    for marks, expected in zip(ax.collections, theirs["marks"], strict=True):
        close(marks.get_offsets(), expected)


@pytest.mark.parametrize("spread", ["stddev", "stderror"])
@pytest.mark.parametrize(
    ("avg", "at"),
    [("vertical", None), ("horizontal", None), *((avg, [0.3, 0.7]) for avg in AVERAGES)],
)
def test_error_bars(avg, at, spread):
    options = {"spread_estimate": spread, "spread_scale": 2, "show_spread_at": at and np.array(at)}
    bars = draw(avg=avg, **options).collections
    ends = [np.array(each.get_segments())[:, end] for each in bars for end in (0, 1)]
    close(ends, drawn_by_r(("tpr", "fpr"), avg=avg, **options)["bar_ends"])


def test_threshold_bars_span_the_cutoffs_whatever_their_scale():
    scores = [100 * run for run in SCORES]
    bars = draw(scores=scores, avg="threshold", spread_estimate="stddev").collections[0]
    centres = np.mean(bars.get_segments(), axis=1)
    close(centres[[0, 10]], [[1, 1], [0, 0]])


def test_boxplot_medians():
    # With tied points averaged, at a false positive rate of 1/2 the runs stand at 3/4, 7/8, 7/12.
    ax = draw(avg="vertical", spread_estimate="boxplot", show_spread_at=[0.5], color="red")
    _, median = [line for line in ax.lines if line.get_color() == "red"]
    assert np.mean(median.get_xdata()) == pytest.approx(0.5)
    assert median.get_ydata() == pytest.approx([0.75, 0.75])


def test_colorize_gives_each_segment_its_cutoff():
    ax = draw(scores=SCORES[1], labels=LABELS[1], colorize=True, linewidth=4)
    (lines,) = ax.collections
    assert lines.get_array().tolist() == SCORES[1].tolist()
    close(lines.get_segments()[0], [[0, 0], [0, 0.5]])
    assert lines.get_linewidth() == [4]
    assert ax.figure.axes[1].get_ylabel() == "Cutoff"


def test_a_second_model_on_the_same_axes_has_its_own_colour_and_one_legend_entry():
    perf = rocr.performance(rocr.prediction(SCORES, LABELS), "tpr", "fpr")
    ax = rocr.plot(perf, label="first")
    assert perf.plot(ax=ax, label="second") is ax
    assert [text.get_text() for text in ax.legend().texts] == ["first", "second"]
    colours = [line.get_color() for line in ax.lines]
    assert colours == [colours[0]] * 3 + [colours[3]] * 3
    assert colours[0] != colours[3]
    pyplot.close(ax.figure)


@pytest.mark.parametrize(
    ("call", "options", "message"),
    [
        (["auc"], {}, "one number per run"),
        (["acc"], {"colorize": True}, "one measure against another"),
        (["acc"], {"avg": "threshold"}, "one measure against another"),
        (["tpr", "fpr"], {"avg": "vertical", "print_cutoffs_at": 0.5}, "no cutoffs"),
        (["tpr", "fpr"], {"avg": "verticle"}, 'Did you mean "vertical"'),
        (["tpr", "fpr"], {"spread_estimate": "stderr"}, 'Did you mean "stderror"'),
        (["odds"], {"scores": [0.9, 0.1], "labels": [1, 0]}, "nothing to draw"),
    ],
)
def test_plot_names_the_cause(call, options, message):
    with pytest.raises(InputError, match=message):
        draw(call, **options)
