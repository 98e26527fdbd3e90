"""The report's charts as matplotlib Axes."""

import pytest
from matplotlib.figure import Figure
from scipy.integrate import trapezoid

import rbridge_metrics as rm
from tests.samples import TASKS, TIED, rows

CHARTS = {
    "binary": "roc precision_recall gains lift calibration decision_curve score_distribution "
    "confusion comparisons groups folds",
    "multiclass": "roc precision_recall confusion groups",
    "regression": "predicted_observed residuals qq comparisons folds",
}


def new_axes():
    return Figure().add_subplot()


@pytest.mark.parametrize("task", CHARTS)
def test_every_chart_draws_on_the_axes_given(task):
    ev = rm.evaluate(rows(), **TASKS[task], by="region", fold="fold", bootstrap=20)
    for chart in CHARTS[task].split():
        ax = new_axes()
        model = None if chart == "comparisons" else ev.metrics["model"][0]
        assert rm.plot(ev, chart, model=model, ax=ax) is ax
        assert ax.has_data()
        assert ax.get_xlabel()


def test_the_roc_curve_encloses_the_auc():
    ax = rm.plot(rm.evaluate(**TIED, bootstrap=0), "roc", ax=new_axes())
    x, y = max((line.get_data() for line in ax.lines), key=lambda data: len(data[0]))
    assert trapezoid(y, x) == pytest.approx(0.7007576)


def test_the_required_precision_is_a_line():
    ev = rm.evaluate(**TIED, threshold_for={"precision": 0.75}, bootstrap=0)
    ax = rm.plot(ev, "precision_recall", ax=new_axes())
    assert any(list(line.get_ydata()) == [0.75, 0.75] for line in ax.lines)


def test_names_are_not_mathematics_or_hidden():
    names = ["_first", r"$\notacommand$"]
    ev = rm.evaluate(truth=TIED["truth"], score=dict.fromkeys(names, TIED["score"]), bootstrap=0)
    ax = rm.plot(ev, "roc", ax=new_axes())
    ax.figure.draw_without_rendering()
    assert [text.get_text() for text in ax.get_legend().get_texts()] == names


@pytest.mark.parametrize(("chart", "message"), [("rocc", 'mean "roc"'), ("qq", "does not support")])
def test_an_absent_chart_says_so(chart, message):
    with pytest.raises(rm.InputError, match=message):
        rm.plot(rm.evaluate(**TIED, bootstrap=0), chart)
