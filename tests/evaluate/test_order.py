"""An order of splits or of classes is used only where it is known."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import cohen_kappa_score, roc_auc_score

import rbridge_metrics as rm
from tests.support.periods import ENGINES, MONTHS, QUICK, failed, scored, through
from tests.support.private import main
from tests.support.samples import codes

LATEST = "auc@latest>=0.85"
# Each is in the order of time, and nothing in the labels says so.
UNKNOWN = [
    ["FY25 Nov", "FY25 Dec", "FY25 Jan"],
    ["KW 51", "KW 52", "KW 1"],
    ["11", "12", "1"],
    ["Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec", "Jan", "Feb", "Mar"],
    ["M-3", "M-2", "M-1"],
    ["Nov", "Dec", "Jan"],
    ["W51", "W52", "W01"],
    ["01/02/2024", "02/01/2024"],
    ["122023", "012024"],
    ["1224", "0125"],
    ["Jan 30", "Jan 31", "Feb 01"],
    ["3", "2", "1"],
    ["Q2", "Q3", "Q4", "Q1"],
    ["Nov 2024/25", "Dec 2024/25", "Jan 2024/25"],
    ["lag 2", "lag 1", "lag 0"],
    ["site 1", "site 2", "site 3"],
]
KNOWN = [
    ["Okt 2024", "Nov 2024", "Dez 2024", "Jan 2025"],
    ["März 2024", "Oktober 2024", "Januar 2025"],
    ["août 2024", "décembre 2024", "février 2025"],
    ["octubre 2024", "diciembre 2024", "enero 2025"],
    ["mei 2024", "oktober 2024", "maart 2025"],
    ["W51 2024", "W52 2024", "W1 2025"],
    ["11/30/2024 12:00:00 AM", "12/31/2024 12:00:00 AM", "1/31/2025 12:00:00 AM"],
    ["2024-12-31T00:00:00+01:00", "2025-01-31T00:00:00Z", "2025-02-28T00:00:00-05:00"],
    ["wave 1", "wave 2", "wave 3"],
    ["24/11/30", "24/12/31", "25/01/31"],
    ["30.11.24", "31.12.24", "31.01.25"],
]


def first_of(labels):
    return labels[0]


@pytest.mark.parametrize(
    "labels", [*UNKNOWN, ["51.2024", "1.2025"], ["31122024", "31012025"]], ids=first_of
)
@ENGINES
def test_a_bad_latest_period_is_red_or_else_its_order_is_asked_for(labels, engine, tmp_path):
    frame = scored(labels, broken=labels[-1:])
    with pytest.raises(rm.InputError, match="split_order"):
        through(engine, frame, tmp_path, require=LATEST)


@pytest.mark.parametrize("labels", UNKNOWN, ids=first_of)
def test_without_an_order_nothing_uses_one(labels):
    frame = scored(labels, broken=labels[-1:])
    ev = rm.evaluate(frame, **QUICK, require="auc>=0.85")
    assert failed(ev) == labels[-1:]
    assert list(ev.requirements["split"]) == labels  # as the file lists them
    assert ev.value("auc") == pytest.approx(roc_auc_score(frame["y"], frame["p"]))
    assert "psi" not in set(ev.metrics["measure"])
    assert "order_unknown" in codes(ev)


@pytest.mark.parametrize("labels", UNKNOWN, ids=first_of)
def test_split_order_or_an_ordered_factor_gives_the_order(labels):
    frame = scored(labels, broken=labels[-1:]).sample(frac=1, random_state=0)
    assert failed(rm.evaluate(frame, **QUICK, split_order=labels, require=LATEST)) == labels[-1:]
    frame["set"] = pd.Categorical(frame["set"], labels, ordered=True)
    assert failed(rm.evaluate(frame, **QUICK, require=LATEST)) == labels[-1:]


@pytest.mark.parametrize("labels", KNOWN, ids=first_of)
@pytest.mark.parametrize("development", [None, False])
def test_dates_with_a_year_and_a_plain_count_have_an_order(labels, development):
    frame = scored(labels, broken=labels[-1:]).sample(frac=1, random_state=0)
    ev = rm.evaluate(frame, **QUICK, development=development, require=LATEST)
    assert failed(ev) == labels[-1:]
    latest = frame[frame["set"] == labels[-1]]
    assert ev.value("auc") == pytest.approx(roc_auc_score(latest["y"], latest["p"]))


def test_times_with_a_zone_have_an_order():
    times = pd.date_range("2024-11-30", periods=3, freq="ME", tz="Europe/Berlin")
    frame = scored(list(times[::-1]), broken=[times[-1]])
    (split,) = failed(rm.evaluate(frame, **QUICK, require=LATEST))
    assert split.startswith("2025-01-31")


@pytest.mark.parametrize("kind", ["parquet", "ipc"])
def test_dates_beat_the_order_of_a_dictionary(kind, tmp_path):
    frame = pl.from_pandas(scored(["2025-03", "2025-02", "2025-01"], broken=["2025-03"]))
    path = tmp_path / f"rows.{'feather' if kind == 'ipc' else kind}"
    getattr(frame.cast({"set": pl.Categorical}), f"write_{kind}")(path)
    assert failed(rm.evaluate(path, **QUICK, require=LATEST)) == ["2025-03"]


def test_dates_beat_an_unordered_factor_and_are_set_against_an_ordered_one():
    frame = scored(MONTHS).astype({"set": pd.CategoricalDtype(MONTHS[::-1])})
    assert list(rm.evaluate(frame, **QUICK, require="auc>0").requirements["split"]) == MONTHS
    frame["set"] = frame["set"].cat.as_ordered()
    with pytest.raises(rm.InputError, match="not in the order of time"):
        rm.evaluate(frame, **QUICK)


@pytest.mark.parametrize("labels", [["Q4", "Q1", "Q2", "Q3"], ["lag 2", "lag 1", "lag 0"]])
def test_parts_of_a_year_and_lags_are_no_count_even_in_shuffled_rows(labels):
    with pytest.raises(rm.InputError, match="split_order"):
        rm.evaluate(scored(labels).sample(frac=1, random_state=0), **QUICK, require=LATEST)


def test_an_ordered_factor_of_months_in_the_alphabets_order_is_refused():
    frame = scored(["Jan", "Feb", "Mar", "Apr"])
    frame["set"] = pd.Categorical(frame["set"], ordered=True)
    with pytest.raises(rm.InputError, match="not in the order of time"):
        rm.evaluate(frame, **QUICK)


def test_without_a_baseline_the_worst_split_is_still_named():
    ev = rm.evaluate(scored([*"ABC"], broken=["B"]), **QUICK, development=False)
    message = next(finding.message for finding in ev.findings if finding.code == "split_differs")
    assert 'worse in "B" than in' in message
    assert "split_differs" not in codes(rm.evaluate(scored([*"ABC"]), **QUICK, development=False))


def test_scores_that_have_moved_far_are_a_finding():
    assert "scores_shifted" in codes(rm.evaluate(scored(MONTHS, broken=["Jun-25"]), **QUICK))
    assert "scores_shifted" not in codes(rm.evaluate(scored(MONTHS), **QUICK))


def test_split_order_must_list_each_held_out_split_once():
    frame = scored(["Nov", "Dec", "Jan"])
    for order, cause in [(["Nov", "Dec"], '"Jan"'), (["Nov", "Dec", "Nov", "Jan"], "twice")]:
        with pytest.raises(rm.InputError, match=cause):
            rm.evaluate(frame, **QUICK, split_order=order)


def test_the_command_takes_the_order_as_a_repeated_flag(tmp_path, capsys):
    scored(["Nov", "Dec", "Jan"], broken=["Jan"]).to_csv(tmp_path / "rows.csv", index=False)
    call = ["metrics", str(tmp_path / "rows.csv"), "--truth=y", "--score=p", "--split=set"]
    assert main([*call, f"--require={LATEST}"]) == 2
    assert "--split-order" in capsys.readouterr().err
    order = [f"--split-order={month}" for month in ("Nov", "Dec", "Jan")]
    assert main([*call, *order, f"--require={LATEST}"]) == 1


@pytest.mark.parametrize("labels", [["reference", "analysis"], ["fit", "test"], ["dev", "test"]])
def test_a_label_that_may_mean_held_out_rows_exempts_none(labels):
    with pytest.raises(rm.InputError, match="Name those rows in development"):
        rm.evaluate(scored(labels), **QUICK, require="auc>=0.85")


def test_held_out_means_all_held_out_rows_together():
    frame = scored(["train", "north", "south"], broken=["south"])
    held_out = frame[frame["set"] != "train"]
    expected = roc_auc_score(held_out["y"], held_out["p"])
    gates = [f"auc@held_out>={expected + gap}" for gap in (-0.001, 0.001)]
    ev = rm.evaluate(frame, **QUICK, require=gates, check_r=True)
    assert ev.value("auc") == ev.value("auc", split="held_out") == pytest.approx(expected)
    assert list(ev.requirements["met"]) == [True, False]
    assert ev.parity.ok


def test_the_test_split_leads_unless_held_out_is_asked_for():
    frame = scored(["train", "validation", "test"], broken=["validation"])
    test, both = frame[frame["set"] == "test"], frame[frame["set"] != "train"]
    for main_split, rows in [(None, test), ("held_out", both)]:
        ev = rm.evaluate(frame, **QUICK, main_split=main_split)
        assert ev.value("auc") == pytest.approx(roc_auc_score(rows["y"], rows["p"]))


@ENGINES
def test_words_have_no_order_until_levels_gives_one(engine, tmp_path):
    levels, random = ["low", "medium", "high", "very high"], np.random.default_rng(0)
    truth = random.integers(4, size=300)
    predicted = (truth + random.integers(-1, 2, 300)).clip(0, 3)
    frame = pd.DataFrame({"y": np.take(levels, truth), "called": np.take(levels, predicted)})
    given = {"score": None, "split": None, "predicted": "called", "measures": ["kappa_quadratic"]}
    with pytest.raises(rm.InputError, match="levels"):
        through(engine, frame, tmp_path, **given)
    ev = through(engine, frame, tmp_path, **given, levels=levels)
    expected = cohen_kappa_score(truth, predicted, weights="quadratic")
    assert ev.value("kappa_quadratic") == pytest.approx(expected)


def test_the_worst_period_is_named_even_if_it_is_the_baseline():
    ev = rm.evaluate(scored(MONTHS, broken=MONTHS[:1]), **QUICK)
    assert 'Discrimination is far worse in "Jan-25"' in " ".join(map(str, ev.findings))


@pytest.mark.parametrize(("months", "is_shuffled"), [(3, False), (3, True), (11, False)])
def test_the_calendars_order_of_months_is_not_that_of_time_across_a_new_year(months, is_shuffled):
    year = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
    frame = scored([*year[-months:], "Jan"], broken=["Jan"])
    frame["set"] = pd.Categorical(frame["set"], year, ordered=True)
    if is_shuffled:
        frame = frame.sample(frac=1, random_state=0)
    with pytest.raises(rm.InputError, match="split_order"):
        rm.evaluate(frame, **QUICK, require=LATEST)


def test_calibration_that_differs_between_held_out_splits_is_named():
    frame = scored(["test", "external"], n=4000)
    frame.loc[frame["set"] == "external", "p"] /= 2
    assert "Calibration is far worse" in " ".join(map(str, rm.evaluate(frame, **QUICK).findings))
    amounts = frame.assign(y=frame["y"] + np.where(frame["set"] == "test", 1, -1))
    ev = rm.evaluate(amounts, truth="y", predicted="p", split="set", task="regression")
    assert "Calibration is far different" in " ".join(map(str, ev.findings))
