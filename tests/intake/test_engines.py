"""DuckDB and Polars against the in-memory result."""

from dataclasses import replace

import duckdb
import numpy as np
import polars as pl
import pytest

import rbridge_metrics as rm
from tests.support.engines import CASES, FRAME, assert_agrees, side_by_side
from tests.support.private import (
    AMOUNTS,
    TASKS,
    _terms,
    engine_counts,
    engine_sums,
    engines,
    find,
    main,
    record_of,
    summary,
)
from tests.support.samples import WITH_TOY, codes, rows

each_engine = pytest.mark.parametrize(
    "lazy", [duckdb.from_df, lambda frame: pl.from_pandas(frame).lazy()], ids=["duckdb", "polars"]
)


@each_engine
@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize(
    "design",
    [{}, {"by": "region", "fold": "fold", "weights": "w"}, {"split": "set", "counts": "times"}],
    ids="-".join,
)
def test_figures_are_exact(lazy, case, design):
    assert_agrees(lazy(FRAME), case, **design)


@each_engine
@pytest.mark.parametrize("case", ["binary", "margin"])
def test_binned_scores_stay_within_the_stated_bound(lazy, case, monkeypatch):
    monkeypatch.setattr(engine_counts, "MOST_DISTINCT_SCORES", 100)
    monkeypatch.setattr(engine_counts, "BINS", 30)
    both, found = side_by_side(lazy(FRAME), case, by="region")
    binned = both["note_engine"].str.contains("binned", na=False)
    assert "scores_binned" in codes(found)
    np.testing.assert_allclose(
        both["estimate_engine"][~binned], both["estimate"][~binned], rtol=1e-9
    )
    aucs = both[binned].query("measure == 'auc'")
    bounds = aucs["note_engine"].str.extract(r"at most (.*)\.$")[0].astype(float)
    assert len(aucs) == 3
    assert (aucs["estimate_engine"] - aucs["estimate"]).abs().between(1e-9, bounds).all()


@each_engine
@pytest.mark.parametrize(
    ("case", "measure"),
    [("regression", "mae"), ("probabilities", "log_loss"), ("classes", "kappa")],
)
def test_intervals_are_as_wide_as_from_the_rows(lazy, case, measure):
    arguments = CASES[case] | {"measures": [measure], "weights": "w"}
    widths = [
        (metrics["high"] - metrics["low"])[0]
        for metrics in (rm.evaluate(data, **arguments).metrics for data in (FRAME, lazy(FRAME)))
    ]
    assert widths[1] == pytest.approx(widths[0], rel=0.15)


@each_engine
@pytest.mark.parametrize("case", ["regression", "binary", "probabilities"])
def test_r_checks_what_it_can_and_the_report_says_how(lazy, case, monkeypatch, tmp_path):
    monkeypatch.setattr(engines, "SAMPLE_ROWS", 200)
    ev = rm.evaluate(lazy(FRAME), **CASES[case], bootstrap=20, check_r=True)
    assert ev.parity.ok
    sampled = ev.parity.table[ev.parity.table["note"].str.startswith("On a sample of", na=False)]
    assert ("rmse" if case == "regression" else "brier") in set(sampled["measure"])
    rm.write_report(ev, tmp_path / "out.html")
    assert "checked on a sample" in (tmp_path / "out.html").read_text()


def test_r_notices_a_wrong_sum_in_the_engine(monkeypatch):
    terms = _terms
    monkeypatch.setattr(
        engine_sums, "_terms", lambda *n: terms(*n) | {"absolute": terms(*n)["squared"]}
    )
    ev = rm.evaluate(duckdb.from_df(FRAME), **CASES["regression"], bootstrap=0, check_r=True)
    assert "mae" in set(ev.parity.table.query("status == 'mismatch'")["measure"])


@each_engine
def test_a_summary_that_does_not_declare_itself_for_engines_is_refused(lazy, monkeypatch):
    """On the engine's means of blocks, this would be a wrong number marked as exact."""
    cubes = summary(AMOUNTS)(lambda of: np.abs(of.rows.predicted - of.rows.truth) ** 3)
    new = replace(find("mae"), name="cubed", summary=cubes, compute=np.mean)
    monkeypatch.setitem(TASKS["regression"].measures, "cubed", new)
    arguments = CASES["regression"] | {"bootstrap": 0}
    assert "cubed" in set(rm.evaluate(FRAME, **arguments).metrics["measure"])
    assert "cubed" not in set(rm.evaluate(lazy(FRAME), **arguments).metrics["measure"])
    with pytest.raises(rm.InputError, match='"cubed" needs the rows themselves, in memory'):
        rm.evaluate(lazy(FRAME), **arguments, measures=["cubed"])


@each_engine
@pytest.mark.parametrize("task", ["bearings"])
def test_a_task_that_does_not_declare_itself_for_engines_is_refused(lazy, task):
    with pytest.raises(rm.InputError, match="cannot summarise the rows of a bearings task"):
        rm.evaluate(lazy(FRAME), **WITH_TOY[task])


@each_engine
def test_missing_values(lazy):
    gaps = FRAME.assign(
        p=FRAME["p"].mask(FRAME.index < 7), event=FRAME["event"].mask(FRAME.index == 9)
    )
    with pytest.raises(rm.InputError, match='"event" has 1 missing value'):
        rm.evaluate(lazy(gaps), **CASES["binary"])
    assert (
        record_of(
            assert_agrees(lazy(gaps), "binary", frame=gaps, missing="drop")
        ).setup.rows_dropped
        == 8
    )


@each_engine
@pytest.mark.parametrize(
    ("frame", "arguments", "message"),
    [
        (FRAME, {"truth": "evnt"}, 'Did you mean "event"'),
        (FRAME, {"id": "region"}, "needs the rows in memory"),
        (FRAME, {"score": "guess"}, "could not read the rows"),
        (FRAME.assign(p=np.inf), {}, "must lie between"),
        (FRAME.assign(p=np.nan), {}, '"p" has 600 missing values'),
        (FRAME[:0], {}, "no rows"),
    ],
)
def test_bad_input(lazy, frame, arguments, message):
    with pytest.raises(rm.InputError, match=message):
        rm.evaluate(lazy(frame), **CASES["binary"] | arguments)


@pytest.mark.parametrize("case", ["regression", "binary", "classes"])
@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_duckdb_reads_a_glob(case, kind, tmp_path):
    for part, some in enumerate((FRAME[:250], FRAME.iloc[250:, ::-1])):
        getattr(some, f"to_{kind}")(tmp_path / f"part{part}.{kind}", index=False)
    assert_agrees(str(tmp_path / f"part*.{kind}"), case, engine="duckdb", by="region")


def test_the_command_line_takes_an_engine(tmp_path, capsys):
    FRAME.to_parquet(tmp_path / "rows.parquet")
    command = ["metrics", str(tmp_path / "rows.parquet"), "--truth", "kind", "--predicted", "guess"]
    assert main([*command, "--engine", "duckdb"]) == 0
    assert f"{(FRAME['kind'] == FRAME['guess']).mean():.3f}" in capsys.readouterr().out


@each_engine
def test_bins_tell_tiny_probabilities_apart(lazy, monkeypatch):
    monkeypatch.setattr(engine_counts, "MOST_DISTINCT_SCORES", 100)
    frame = FRAME.assign(p=FRAME["p"] ** 100)
    both, _ = side_by_side(lazy(frame), "binary", frame=frame)
    aucs = both.query("measure == 'auc'")
    np.testing.assert_allclose(aucs["estimate_engine"], aucs["estimate"], atol=1e-4)


@each_engine
def test_amounts_that_begin_like_classes(lazy):
    frame = rows(2600)[["amount", "fit", "rough"]]
    frame[:2500] = 0.0
    assert assert_agrees(lazy(frame), "regression", frame=frame).task == "regression"
