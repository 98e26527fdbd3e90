"""The check can fail."""

from dataclasses import replace

import pytest

import rbridge_metrics as rm
from rbridge_metrics._parity import quirks
from rbridge_metrics.testing import assert_matches_r
from tests.support.cohorts import FIVE_YEARS, GBSG, OVER_TIME, centres
from tests.support.private import TASKS as DECLARED
from tests.support.private import Ranking, closed_forms, find, main, paired_tests
from tests.support.samples import DEMO, TASKS, TIED, WITH_TOY, rows


def plant(monkeypatch, name, formula=None):
    for task in [task for task in DECLARED.values() if name in task.measures]:
        right = task.measures[name]
        slip = 1e-6 if right.is_a_count else 0  # a count of 0 has no millionth
        wrong = formula or (
            lambda *summary, right=right, slip=slip: right.compute(*summary) * (1 + 1e-6) + slip
        )
        monkeypatch.setitem(task.measures, name, replace(right, compute=wrong))


def mismatched(evaluation, column="measure"):
    return set(evaluation.parity.table.query("status == 'mismatch'")[column])


@pytest.mark.parametrize("task", WITH_TOY)
def test_a_millionth_too_much_in_any_measure_is_a_mismatch(task, monkeypatch):
    """Each half is planted in turn, so the other half shows that faults do not spread."""
    # The events compete, and there is one horizon.
    names = [
        name for name in DECLARED[task].measures if name not in ("cox_slope", "integrated_brier")
    ]
    for planted in filter(None, (names[::2], names[1::2])):
        with monkeypatch.context() as patch:
            for name in planted:
                plant(patch, name)
            arguments = {"measures": names, "split": "set", "bootstrap": 0, "check_r": True}
            ev = rm.evaluate(rows(90), **WITH_TOY[task], **arguments)
        assert mismatched(ev) == set(planted)
        assert not ev.parity.ok


def test_a_millionth_too_much_in_the_cox_slope_is_a_mismatch(monkeypatch):
    plant(monkeypatch, "cox_slope")
    assert mismatched(rm.evaluate(GBSG, **FIVE_YEARS, check_r=True)) == {"cox_slope", "script"}


def test_a_millionth_too_much_in_the_integrated_brier_score_is_a_mismatch(monkeypatch):
    plant(monkeypatch, "integrated_brier")
    measures = ["brier", "integrated_brier"]
    ev = rm.evaluate(centres(every=8), **OVER_TIME, measures=measures, check_r=True)
    assert mismatched(ev) == {"integrated_brier"}


@pytest.mark.parametrize(
    ("name", "impostor"),
    [
        ("r2", "r2_correlation"),
        ("kappa", "mcc"),
        ("specificity", "npv"),
        ("pr_auc", "average_precision"),
        ("brier", "log_loss"),
    ],
)
def test_a_wrong_formula_in_each_family_exits_1(name, impostor, monkeypatch, capsys, tmp_path):
    arguments = [
        str(DEMO / "pima_glm_r.csv"),
        "--truth",
        "diabetes",
        "--score",
        "p",
        "--positive",
        "Yes",
    ]
    if name == "r2":
        arguments = [str(DEMO / "cars.csv"), "--truth", "price", "--predicted", "linear"]
    arguments += ["--measures", name]
    assert main(["check", *arguments]) == 0
    plant(monkeypatch, name, find(impostor).compute)
    assert main(["check", *arguments]) == 1
    assert "mismatch" in capsys.readouterr().out
    assert main(["report", *arguments, "-o", str(tmp_path / "out.html")]) == 1
    assert "R disagrees" in (tmp_path / "out.html").read_text()


def test_a_known_difference_needs_the_drop_in_to_give_rs_number(monkeypatch):
    monkeypatch.setitem(quirks.QUIRKS, "pr_auc", quirks.Quirk("Untrue.", lambda *_: 0.5))
    assert mismatched(rm.evaluate(**TIED, bootstrap=0, check_r=True)) == {"pr_auc"}


def test_wrong_intervals_tests_and_curves_are_mismatches(monkeypatch):
    counts = Ranking.counts
    monkeypatch.setattr(closed_forms, "variance_of_mean", lambda _, n: 0.001 + 0 * n)
    monkeypatch.setattr(paired_tests, "mcnemar_p_value", lambda *_: 0.25)
    monkeypatch.setattr(Ranking, "counts", lambda *at: replace(c := counts(*at), fn=c.fn + 1))
    ev = rm.evaluate(rows(), **TASKS["binary"], bootstrap=0, check_r=True)
    assert {"auc", "accuracy", "curves"} <= mismatched(ev)
    assert {"interval", "p_value", "table"} <= mismatched(ev, "part")


def test_a_failing_assertion_is_readable(monkeypatch):
    plant(monkeypatch, "rmse", find("mae").compute)
    with pytest.raises(
        AssertionError, match=r"2 mismatches.*\nrmse \(fit, estimate\): Python 1.*\n.*postResample"
    ):
        assert_matches_r(rows(), truth="amount", predicted="fit")
