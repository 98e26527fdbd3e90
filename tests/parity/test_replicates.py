"""R repeats the bootstrap from the same draws, and the check of it can fail."""

import numpy as np
import pytest

import rbridge_metrics as rm
from rbridge_metrics.testing import assert_matches_r
from tests.support.private import Design, bootstrap, closed_forms, replicates, subset
from tests.support.samples import TASKS, rows

FRAME = rows(40).assign(subject=np.arange(40) // 3)


def mismatches(**more):
    arguments = TASKS["regression"] | {"measures": ["mae"], "bootstrap": 200, **more}
    table = rm.evaluate(FRAME, **arguments, check_r=True).parity.table
    return table.query("status == 'mismatch'")


@pytest.mark.parametrize("task", TASKS)
def test_a_plain_report_leaves_nothing_without_a_counterpart(task):
    table = assert_matches_r(FRAME, **TASKS[task], bootstrap=100).parity.table
    assert table.query("status == 'no_counterpart'")["measure"].tolist() == []
    assert "interval" in set(table.query("source == 'replicates'")["part"])


@pytest.mark.parametrize("design", [{}, {"weights": "w", "id": "subject"}])
def test_r_repeats_stand_ins(design, monkeypatch):
    monkeypatch.setattr(replicates, "STAND_IN_ROWS", 10)
    measures = ["rmse", "median_absolute_error"]
    ev = assert_matches_r(FRAME, **TASKS["regression"], **design, measures=measures)
    assert "no_counterpart" not in set(ev.parity.table["status"])


def test_r_checks_the_closed_forms_for_few_events():
    frame = rows(16)
    ev = assert_matches_r(frame, **TASKS["binary"], intervals={"proportion": "wilson"}, bootstrap=0)
    calls = " ".join(ev.parity.table.query("status == 'match'")["r_call"])
    for name in ("few_events_auc", "prop.test", "tango", "exact_mcnemar", "binom.test"):
        assert f"{name}(" in calls


def test_of_many_groups_r_repeats_a_stated_few():
    arguments = {"truth": "amount", "predicted": "fit", "measures": ["mae"], "bootstrap": 50}
    frame = rows(160).assign(site=np.arange(160) % 16)
    table = assert_matches_r(frame, **arguments, by="site").parity.table
    intervals = table.query("part == 'interval'")
    assert (intervals["source"] == "replicates").sum() == 1 + 4
    assert all("evenly spaced" in note for note in intervals.query("source.isna()")["note"])


def test_a_draw_from_the_wrong_distribution_is_a_mismatch(monkeypatch):
    draw = Design.draw
    monkeypatch.setattr(Design, "draw", lambda *given: (1 + draw(*given)) / 2)
    assert set(mismatches()["part"]) == {"interval", "p_value"}


def test_a_draw_that_forgets_the_weights_is_a_mismatch(monkeypatch):
    monkeypatch.setattr(Design, "of_rows", lambda _, drawn: drawn)
    assert mismatches().empty
    assert set(mismatches(weights="w")["part"]) == {"interval", "p_value"}


def test_a_wrong_quantile_is_a_mismatch(monkeypatch):
    def of_type_7(values, tails):
        return np.quantile(values, [tails[0], 1 - tails[0]], axis=-1)

    monkeypatch.setattr(bootstrap, "percentiles", of_type_7)
    assert list(mismatches()["part"]) == ["interval"] * 2


def test_a_wrong_level_is_a_mismatch(monkeypatch):
    tail, test = bootstrap.expanded_tail, closed_forms.student_test
    for module in (bootstrap, subset):
        monkeypatch.setattr(module, "expanded_tail", lambda _, *rest: tail(0.95, *rest))
    monkeypatch.setattr(bootstrap, "student_test", lambda *given: test(*given[:3], 0.95))
    assert mismatches().empty
    assert list(mismatches(conf_level=0.9)["part"]) == ["interval"] * 3
