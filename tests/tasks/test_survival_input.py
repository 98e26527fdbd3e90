"""What users pass, what is refused, and what they are told."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import rbridge_metrics as rm
from tests.support.cohorts import FIVE_YEARS, GBSG, cohort, evaluate
from tests.support.private import main
from tests.support.samples import assert_same_figures, codes

ROWS = cohort(300, seed=1)


def recoded(censored, event):
    return ROWS.assign(status=[event if each else censored for each in ROWS["status"]])


@pytest.mark.parametrize(
    ("censored", "event", "more"),
    [
        (False, True, {}),
        ("FALSE", "TRUE", {"positive": True}),
        (0.0, 1.0, {}),
        (0, 2, {}),
        (1, 2, {"levels": [1, 2]}),
        (1, 0, {"levels": [1, 0]}),
        ("alive", "dead", {"levels": ["alive", "dead"]}),
    ],
)
def test_any_coding_of_the_status_gives_the_same_figures(censored, event, more, tmp_path):
    recoded(censored, event).to_csv(path := tmp_path / "rows.csv", index=False)
    for data in (recoded(censored, event), path):
        assert_same_figures(evaluate(data, **more), evaluate(ROWS))


@pytest.mark.parametrize(
    ("data", "more", "message"),
    [
        (recoded(1, 2), {}, r"Surv would read 1 as censored.*levels=\[1, 2\]"),
        (recoded(1, 2), {"positive": 2}, "Surv would read 1 as censored"),
        (recoded("alive", "dead"), {}, "with the censored one first"),
        (cohort(competing=True), {}, "several kinds of event"),
        (cohort(competing=True), {"levels": [0, 1]}, "that levels does not list"),
        (ROWS, {"positive": 0}, "marks the censored rows"),
        (ROWS, {"positive": 7}, "is no status"),
        (ROWS, {"levels": [0, 0]}, "different statuses"),
        (ROWS, {"truth": "new"}, "the times go in time"),
        (ROWS.assign(time=ROWS["time"] - 1), {}, r'time "time" has \d+ values below zero'),
        (ROWS.assign(time=pd.to_timedelta(ROWS["time"], "D")), {}, "dates or durations"),
        (ROWS.assign(time=ROWS["time"].where(ROWS.index != 3)), {}, "1 missing value"),
        (ROWS, {"horizon": 1826}, "No row is followed beyond the horizon of 1,826"),
        (ROWS.assign(time=ROWS["time"].clip(upper=5)), {}, "Pass a horizon below that"),
        (ROWS, {"horizon": 0}, "above 0"),
        (ROWS, {"horizon": [1, "five"]}, "horizon must be a finite number"),
        (ROWS, {"time": None}, "needs the follow-up times"),
        (ROWS, {"score": None, "predicted": "new"}, "as a score alone"),
        (ROWS, {"horizon": None, "threshold": 0.3}, "threshold needs a horizon"),
        (ROWS, {"horizon": None, "measures": ["auc"]}, "needs a horizon"),
        (ROWS, {"score": "w", "require": ["brier<=0.2"]}, "a score from 0 to 1"),
        (ROWS, {"prevalence": 0.1}, "prevalence does not apply to a survival task"),
        (pl.from_pandas(ROWS).lazy(), {}, "in memory"),
    ],
)
def test_what_cannot_be_evaluated_is_refused_with_its_cause(data, more, message):
    with pytest.raises(rm.InputError, match=message):
        evaluate(data, **more)


def test_without_a_horizon_or_risks_the_rest_is_given_and_the_gap_is_named():
    ev = evaluate(ROWS, horizon=None)
    assert set(ev.metrics["measure"]) == {"c_index", "c_index_uno"}
    assert codes(ev) == {"no_horizon"}
    ev = evaluate(ROWS.assign(new=np.log(ROWS["new"])))
    assert set(ev.metrics["measure"]) == {"c_index", "c_index_uno", "prevalence", "auc"}
    assert codes(ev) == {"scores_not_probabilities"}
    assert ev.value("auc") == pytest.approx(evaluate(ROWS).value("auc"))


@pytest.mark.parametrize(
    ("data", "more", "expected"),
    [
        (ROWS, {}, set()),
        (ROWS.head(100), {}, {"few_events", "unreliable_interval"}),
        (ROWS, {"horizon": 18}, {"few_at_risk", "unreliable_interval", "miscalibrated"}),
        (ROWS.assign(new=1 - ROWS["new"]), {}, {"score_looks_like_survival"}),
        (
            ROWS.assign(w=np.where(ROWS["status"], 0.01, 1)),
            {"weights": "w", "measures": "c_index"},
            set(),
        ),
    ],
)
def test_findings(data, more, expected):
    assert codes(evaluate(data, **more)) == expected


def test_without_censoring_it_is_the_binary_task():
    frame = ROWS.assign(status=1, by_five=ROWS["time"] <= 5)
    ours = evaluate(frame, threshold=0.4, measures="all").metrics.set_index("measure")
    binary = rm.evaluate(
        frame, truth="by_five", score="new", threshold=0.4, measures="all", bootstrap=0
    )
    for name, row in ours.drop(
        ["c_index", "c_index_uno", "c_index_cause_specific", "dxy", "cox_slope"]
    ).iterrows():
        assert row["estimate"] == pytest.approx(binary.value(name), rel=1e-9), name
        if name in ("sensitivity", "specificity", "precision", "npv"):
            assert (row["low"], row["high"]) == pytest.approx(binary.interval(name)), name


def test_a_group_that_nobody_outlasts_has_no_figures_at_the_horizon():
    frame = ROWS.assign(site=np.where(ROWS["time"] <= 4, "late", "early"))
    late = evaluate(frame, by="site").metrics.query("group == 'late'").set_index("measure")
    at_horizon = late.drop(["c_index", "c_index_uno", "cox_slope"])
    assert at_horizon["estimate"].isna().all()
    assert at_horizon["note"].str.contains("followed beyond").all()
    assert late["estimate"].notna().sum() == 3


def test_stacked_models_are_paired_and_must_agree_on_the_times():
    wide = ROWS.reset_index()
    long = wide.melt(["index", "time", "status"], ["old", "new"], "which", "risk")
    more = {"score": "risk", "model": "which", "id": "index"}
    stacked = evaluate(long.sample(frac=1, random_state=0).sort_values("which")[::-1], **more)
    assert_same_figures(stacked, evaluate(wide, score=["old", "new"]))
    long.loc[7, "time"] += 1
    with pytest.raises(rm.InputError, match="one time for"):
        evaluate(long, **more)


def test_gates_decide_the_exit_status(capsys):
    flags = [part for name, value in FIVE_YEARS.items() for part in (f"--{name}", str(value))]
    command = ["metrics", str(GBSG), *flags, "--bootstrap", "0", "--require"]
    assert main([*command, "c_index.low>=0.6"]) == 0
    assert main([*command, "c_index.low>=0.66"]) == 1
    assert "Harrell's C" in capsys.readouterr().out


@pytest.mark.parametrize(("start", "subject"), [("from", {"id": "who"}), ("tstart", {})])
def test_start_and_stop_rows_are_refused_but_two_eyes_are_not(start, subject):
    whole = cohort(whole_times=False).rename_axis("who").reset_index()
    first = whole.assign(time=whole["time"] / 2, status=0, **{start: 0})
    with pytest.raises(rm.InputError, match=f'"{start}" holds the time.*start and stop rows'):
        evaluate(pd.concat([first, whole.assign(**{start: first["time"]})]), **subject)
    eyes = pd.concat([first, whole.assign(**{start: 0})], ignore_index=True)
    assert evaluate(eyes, **subject).value("c_index") > 0.5


def test_subjects_are_counted_and_not_their_rows():
    frame = cohort(40).rename_axis("who").reset_index()
    repeated = frame.loc[frame.index.repeat(8)]
    assert "few_events" in codes(evaluate(repeated, id="who"))
    binary = rm.evaluate(repeated, truth="status", score="new", id="who", bootstrap=0)
    assert "few_events" in codes(binary)
