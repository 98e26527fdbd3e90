"""What the report of a time-to-event model says."""

import re

import numpy as np
import pytest
from matplotlib import pyplot

import rbridge_metrics as rm
from tests.support.cohorts import FIVE_YEARS, GBSG, cohort, evaluate
from tests.support.private import record_of


def text_of(result, path):
    rm.write_report(result, path)
    return " ".join(re.sub(r"(?s)<style.*?</style>|<[^>]+>", " ", path.read_text("utf-8")).split())


def test_the_report_gives_follow_up_and_its_assumption_also_from_json(tmp_path):
    ev = rm.evaluate(GBSG, **FIVE_YEARS, bootstrap=0)
    rm.write_report(ev, [tmp_path / name for name in ("r.json", "r.pdf", "r.docx", "r.md")])
    text = text_of(rm.load(tmp_path / "r.json"), tmp_path / "r.html")
    assert text == text_of(ev, tmp_path / "r.html")
    # From table(cut(gbsg$rfstime, c(0, 1826, Inf)), gbsg$status) and a reversed survfit.
    assert "All 686 285 280 121 1,645 2,659" in text
    for phrase in ("independent of the outcome", "Kaplan-Meier curve", "Decision curve"):
        assert phrase in text
        assert phrase in (tmp_path / "r.md").read_text("utf-8")


def test_competing_events_are_named_and_the_auc_leads(tmp_path):
    frame = cohort(competing=True)
    frame["status"] = frame["status"].map({0: "0", 1: "<b>relapse", 2: "death"})
    ev = evaluate(frame, positive="<b>relapse", score=["old", "new"])
    text = text_of(ev, tmp_path / "r.html")
    assert "&lt;b&gt;relapse" in text
    assert "Aalen-Johansen" in text
    assert record_of(ev).setup.lead_measure == "auc"


@pytest.mark.parametrize("horizon", [5, None])
def test_the_curves_show_who_is_at_risk(horizon):
    frame = cohort(200)
    ax = rm.plot(evaluate(frame, horizon=horizon), "risk_curves")
    numbers = [(each.get_position()[0], each.get_text()) for each in ax.texts[:-1]]
    for tick in ax.get_xticks():
        shown = sum(int(text) for time, text in numbers if time == tick)
        assert shown == np.count_nonzero(frame["time"] >= tick)
    pyplot.close(ax.figure)
