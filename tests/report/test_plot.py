"""The report's charts as matplotlib Axes."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from scipy.integrate import trapezoid
from scipy.stats import ks_2samp
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_auc_score

import rbridge_metrics as rm
from tests.support.samples import DEMO, TASKS, TIED, rows

CHARTS = {
    "binary": "roc precision_recall gains lift calibration decision_curve score_distribution "
    "confusion comparisons groups folds",
    "multiclass": "roc precision_recall confusion groups",
    "regression": "predicted_observed residuals qq tenths comparisons folds",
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
    assert [text.get_text() for text in ax.get_legend().get_texts()] == [*names, "Chance"]


@pytest.mark.parametrize(("chart", "message"), [("rocc", 'mean "roc"'), ("qq", "does not support")])
def test_an_absent_chart_says_so(chart, message):
    with pytest.raises(rm.InputError, match=message):
        rm.plot(rm.evaluate(**TIED, bootstrap=0), chart)


def longest_line(ax):
    return max((line.get_data() for line in ax.lines), key=lambda data: len(data[0]))


def names_in(ax):
    return {text.get_text().strip() for text in ax.findobj(Text)}


LOANS = pd.read_csv(DEMO / "credit.csv").assign(bad=lambda loans: loans["status"] == "bad")
KS = ks_2samp(*(each for _, each in LOANS.query("period != 'development'").groupby("bad")["pd"]))[0]


@pytest.mark.parametrize(
    ("place", "query"),
    [
        ({"split": "period 2"}, "period == 'period 2'"),
        ({"group": "age=<25"}, "period != 'development' and index % 3 == 0"),
    ],
)
def test_a_chart_is_of_the_split_or_group_asked_for(place, query, scorecard):
    x, y = longest_line(rm.plot(scorecard.result, "roc", **place, ax=new_axes()))
    loans = LOANS.query(query)
    assert trapezoid(y, x) == pytest.approx(roc_auc_score(loans["bad"], loans["pd"]), abs=1e-3)


def test_the_trend_is_of_the_measure_asked_for(scorecard):
    ax = rm.plot(scorecard.result, "splits", measure="oe_ratio", ax=new_axes())
    totals = LOANS.groupby("period")[["bad", "pd"]].sum()
    dots = [line.get_xdata()[0] for line in ax.lines if line.get_marker() == "o"]
    assert dots == pytest.approx(list(totals["bad"] / totals["pd"]))


def test_the_calibration_curve_has_the_grades_of_its_own_split(scorecard):
    ax = rm.plot(scorecard.result, "calibration", split="period 3", ax=new_axes())
    (points,) = (line for line in ax.lines if line.get_marker() == "o")
    means = LOANS.query("period == 'period 3'").groupby("grade")[["pd", "bad"]].mean()
    assert points.get_xydata() == pytest.approx(means.to_numpy())


@pytest.mark.parametrize(
    ("chart", "names"),
    [
        ("roc", {"Chance", f"KS {KS:.3f}"}),
        ("gains", {"Chance", "Perfect model"}),
        ("precision_recall", {"Prevalence"}),
        ("calibration", {"Ideal"}),
        ("decision_curve", {"Act on all", "Act on none"}),
    ],
)
def test_reference_lines_are_named(chart, names, scorecard):
    assert names <= names_in(rm.plot(scorecard.result, chart, ax=new_axes()))


def test_the_decision_curve_is_at_the_stated_prevalence(scorecard):
    ax = rm.plot(scorecard.result, "decision_curve", ax=new_axes())
    cut, benefit = max(ax.lines, key=lambda line: line.zorder).get_data()
    assert list(benefit) == pytest.approx(list(0.05 - 0.95 * cut / (1 - cut)))


@pytest.mark.parametrize("chart", ["calibration", "decision_curve", "score_distribution"])
def test_axes_follow_small_risks(chart):
    random = np.random.default_rng(0)
    risk = random.uniform(0.01, 0.15, 2000)
    ev = rm.evaluate(truth=random.random(2000) < risk, score=risk, bootstrap=0)
    assert 0.15 < rm.plot(ev, chart, ax=new_axes()).get_xlim()[1] < 0.35


@pytest.mark.parametrize(
    ("chart", "given", "message"),
    [
        ("roc", {"measure": "auc"}, "Leave measure out"),
        ("groups", {"group": "site=0"}, "Leave group out"),
        ("roc", {"split": "period 9"}, "no split"),
        ("groups", {"measure": "jaccard"}, "was not computed"),
        ("confusion", {"group": "site=0"}, 'for the group "site=0"'),
    ],
)
def test_an_argument_that_does_not_apply_is_refused(chart, given, message, scorecard):
    with pytest.raises(rm.InputError, match=message):
        rm.plot(scorecard.result, chart, **given)


@pytest.mark.parametrize(
    ("kind", "label"),
    [("binary", "Sensitivity"), ("regression", "Observed"), ("multiclass", "Predicted")],
)
def test_the_main_chart(kind, label, reports):
    assert reports(kind).result.plot().get_ylabel() == label


def test_the_trend_is_the_main_chart_of_periods_and_a_difference_says_so(monitoring):
    ev, ax = monitoring.result, monitoring.result.plot()
    months = [each.get_text() for each in ax.get_xticklabels()]
    assert (months[0], months[-1], ax.get_ylabel()) == ("Development", "Dec-25", "Gini")
    assert list(ax.lines[0].get_ydata()) == [
        ev.value("gini", model="champion", split=m) for m in months
    ]
    assert ev.plot("comparisons", measure="auc").get_xlabel() == "Difference in AUC"


def test_each_class_has_its_calibration():
    iris = pd.read_csv(DEMO / "iris_probabilities.csv")
    ev = rm.evaluate(iris, truth="Species", probabilities=list(iris)[1:], bootstrap=0, check_r=True)
    observed, predicted = calibration_curve(iris["Species"] == "virginica", iris["virginica"])
    np.testing.assert_allclose(ev.plot("calibration").lines[-1].get_data(), [predicted, observed])
    assert list(ev.parity.table.query("measure == 'class_calibration'").status) == ["match"] * 3
