"""R reads the file itself, with the script that the report attaches."""

import csv
import os
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import rbridge_metrics as rm
from rbridge_metrics.testing import assert_matches_r
from tests.support.private import LazyRows, _r, files, script
from tests.support.samples import TASKS, rows

each_task = pytest.mark.parametrize("task", TASKS)
BINARY = {"truth": "event", "score": "p", "positive": "yes", "bootstrap": 0}


@pytest.fixture
def file(tmp_path):
    frame = rows().assign(name=["b", "a"] * 60)
    frame.loc[3, ["fit", "p", "a"]] = np.nan
    frame.loc[5, "w"] = 0
    frame.to_csv(tmp_path / "in.csv", index=False)
    return tmp_path / "in.csv"


def read_by_r(evaluation):
    return evaluation.parity.table.query("part == 'reading'").set_index("measure")


@each_task
def test_r_finds_the_same_rows_dropped_rows_and_values(task, file):
    design = {"split": "set", "by": ["region", "name"], "weights": "w", "counts": "times"}
    ev = assert_matches_r(file, **TASKS[task], **design, missing="drop")
    frame, found = rows(), read_by_r(ev)
    assert found.loc["rows_dropped", "r"] == frame["times"][[3, 5]].sum()
    assert {"truth", "split", "group_2", "w", "counts", "script"} <= set(found.index)
    assert f"kept the same {frame['times'].drop([3, 5]).sum()} rows" in str(ev.parity)


def test_r_reads_the_file_in_our_folder_and_not_in_its_own(file, monkeypatch):
    _r.run("1")
    monkeypatch.chdir(file.parent)
    assert "R read the file itself" in str(
        assert_matches_r(file.name, **BINARY, missing="drop").parity
    )


def test_r_reads_models_that_are_stacked(file):
    ev = assert_matches_r(file, **BINARY, model="name", fold=["fold", "region"], missing="drop")
    assert list(read_by_r(ev).loc["score", "model"]) == ["b", "a"]


@pytest.mark.parametrize(
    ("misread", "caught_by"),
    [
        (lambda frame: frame[:60], "rows_used"),
        (lambda frame: frame.assign(p=frame["p"].round(4)), "score"),
        (lambda frame: frame.assign(event=frame["event"].to_numpy()[::-1]), "truth"),
        (lambda frame: frame.assign(p=frame["p"].fillna(0.5)), "rows_dropped"),
    ],
)
def test_a_planted_misread_is_a_mismatch(misread, caught_by, file, monkeypatch):
    read = files.read_table
    monkeypatch.setattr(
        files, "read_table", lambda *a: replace(table := read(*a), frame=misread(table.frame))
    )
    ev = rm.evaluate(file, **BINARY, missing="drop", check_r=True)
    assert read_by_r(ev).loc[caught_by, "status"] == "mismatch"
    assert str(ev.parity).startswith("R disagrees: R read the file itself, and did not find")


def test_an_engine_that_loses_rows_is_a_mismatch(file, monkeypatch):
    arguments = BINARY | {"missing": "drop", "engine": "duckdb", "check_r": True}
    assert "kept the same 119 rows" in str(rm.evaluate(file, **arguments).parity)
    opened = LazyRows.open
    monkeypatch.setattr(LazyRows, "open", lambda r: replace(s := opened(r), frame=s.frame.head(60)))
    found = read_by_r(rm.evaluate(file, **arguments))
    assert list(found.loc[["rows_used", "script"], "status"]) == ["mismatch", "mismatch"]


def test_a_fault_in_the_script_is_a_mismatch(file, monkeypatch):
    lines = script._comparisons
    monkeypatch.setattr(
        script, "_comparisons", lambda *a: (line.replace("tp + fn", "tp") for line in lines(*a))
    )
    ev = rm.evaluate(file, **BINARY, missing="drop", check_r=True)
    assert read_by_r(ev).loc["script", "status"] == "mismatch"


@pytest.mark.parametrize("name", ["in.parquet", os.fsdecode(b"r\xe9sultats.csv")], ids=len)
def test_the_verdict_says_when_r_cannot_read_the_file(name, tmp_path):
    frame = rows()
    (frame.to_csv if name.endswith("csv") else frame.to_parquet)(tmp_path / name, index=False)
    ev = assert_matches_r(tmp_path / name, **BINARY)
    assert read_by_r(ev).empty
    assert "R checked the rows as we read them" in str(ev.parity)


AWKWARD = {
    "a point for missing": ("y,p\n1,0.9\n0,.\n1,0.4\n0,0.5\n", {"score": "p"}),
    "decomposed accents": ("y,p\ne\u0301,\xe9\na,a\n\xe9,a\nb,b\n", {"predicted": "p"}),
    "quoted NA": ('y,p\n"NA","NA"\nNA,"EU"\n"EU","NA"\n"US","US"\n', {"predicted": "p"}),
    "float32": (
        pd.DataFrame({"y": [1, 1, 0, 0], "p": np.float32([0.7, 0.3, 0.7, 0.1])}).to_csv(
            index=False
        ),
        {"score": "p", "threshold": 0.7},
    ),
    "PyCaret": (
        "y,prediction_label,prediction_score\n0,0,0.95\n0,1,0.6\n1,1,0.8\n1,0,0.7\n",
        {"score": "prediction_score"},
    ),
}


@pytest.mark.parametrize("case", AWKWARD)
def test_the_script_passes_on_awkward_files(case, tmp_path):
    text, arguments = AWKWARD[case]
    (tmp_path / "in.csv").write_text(text, encoding="utf-8")
    ev = assert_matches_r(tmp_path / "in.csv", truth="y", **arguments, missing="drop")
    rm.write_report(ev, tmp_path / "recompute.R")
    done = run_script(tmp_path)
    assert "R reproduces all" in done.stdout, done.stdout + done.stderr


def test_the_script_of_a_frame_reads_boolean_scores(tmp_path):
    frame = pd.DataFrame({"y": [1, 0, 1, 0], "p": [True, False, False, False]})
    frame.to_csv(tmp_path / "predictions.csv", index=False)
    rm.write_report(rm.evaluate(frame, truth="y", score="p"), tmp_path / "recompute.R")
    assert "R reproduces all" in run_script(tmp_path).stdout


def test_r_reads_its_own_files_with_the_codes_that_mean_missing(tmp_path):
    code = """spss <- c("haven_labelled_spss", "haven_labelled")
    saveRDS(list2DF(list(
      y = structure(c(1, 2.5, -9, 4, 7), na_values = -9, class = spss),
      p = c(1.5, 2, 3, 3, 6), g = as.character(c(1, 2, 1, NA, 2))
    )), path)"""
    _r.run(code, {"path": str(tmp_path / "in.rds")})
    ev = assert_matches_r(tmp_path / "in.rds", truth="y", predicted="p", by="g", missing="drop")
    assert ev.value("mae") == pytest.approx((0.5 + 0.5 + 1 + 1) / 4)
    rm.write_report(ev, tmp_path / "recompute.R")
    assert "R reproduces all" in run_script(tmp_path).stdout


def run_script(folder, *arguments):
    command, environment = _r.rscript()
    run = [*command, "recompute.R", *arguments]
    return subprocess.run(run, cwd=folder, env=environment, capture_output=True, text=True)


@each_task
def test_the_r_script_allows_for_subjects(task, tmp_path):
    rows(600).assign(subject=np.arange(600) // 2).to_csv(tmp_path / "in.csv", index=False)
    ev = rm.evaluate(tmp_path / "in.csv", **TASKS[task], id="subject", bootstrap=0)
    rm.write_report(ev, tmp_path / "recompute.R")
    done = run_script(tmp_path)
    assert "R reproduces all" in done.stdout, done.stdout + done.stderr


@each_task
def test_the_r_script_recomputes_the_figures(task, tmp_path):
    design = {"split": "set", "weights": "w", "counts": "times"}
    frame = rows()
    frame.loc[3, ["fit", "p", "a"]] = np.nan
    frame.to_csv(tmp_path / "in.csv", index=False, sep=";", decimal=",")
    ev = rm.evaluate(tmp_path / "in.csv", **TASKS[task], **design, missing="drop", bootstrap=0)
    rm.write_report(ev, tmp_path / "recompute.R")
    done = run_script(tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "R reproduces all" in done.stdout
    frame[10:].to_csv(tmp_path / "other.csv", index=False, sep=";", decimal=",")
    assert "does not reproduce" in run_script(tmp_path, "other.csv").stderr


def test_the_r_script_keeps_text_as_text(tmp_path):
    nasty = ['"); quit(status = 7); ("', "\\ {x} é", "`b`\n#"]
    frame = pd.DataFrame(
        {nasty[0]: nasty[:2] * 4, "p": nasty[:2] * 3 + nasty[1::-1], "m": nasty[1]}
    )
    frame.to_csv(tmp_path / "in.csv", index=False)
    ev = rm.evaluate(
        tmp_path / "in.csv", truth=nasty[0], predicted="p", model="m", positive=nasty[0]
    )
    rm.write_report(ev, tmp_path / "recompute.R")
    done = run_script(tmp_path)
    assert "R reproduces all" in done.stdout, done.stderr


def test_the_r_script_reads_gaps_and_labels_as_we_do(tmp_path):
    frame = rows().assign(name=["1.1", "1.10"] * 60, region=["NA", "EU", "EU"] * 40)
    frame["p"] = ["NaN", "#N/A", "NULL", *frame["p"][3:]]
    frame.to_csv(tmp_path / "in.csv", index=False, quoting=csv.QUOTE_NONNUMERIC)
    arguments = {"truth": "event", "score": "p", "positive": "yes", "model": "name", "by": "region"}
    ev = rm.evaluate(tmp_path / "in.csv", **arguments, missing="drop", bootstrap=0)
    rm.write_report(ev, tmp_path / "recompute.R")
    done = run_script(tmp_path)
    assert "R reproduces all" in done.stdout, done.stdout + done.stderr
