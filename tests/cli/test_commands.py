"""The `rbridge` command: its output, its streams and its exit status."""

import io
import json
import os
import pty
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress

import pandas as pd
import pytest

import rbridge_metrics as rm
from tests.support.private import main
from tests.support.samples import DEMO

PIMA = "pima.csv --truth diabetes --score glm --positive Yes --bootstrap 0"
COMMAND = [sys.executable, "-m", "rbridge_metrics"]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    shutil.copytree(DEMO, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)

    def run(line):
        return main(shlex.split(line)), *capsys.readouterr()

    return run


def without_r(line, folder):
    environment = os.environ | {"RBRIDGE_R": "managed", "RBRIDGE_HOME": str(folder / "empty")}
    return subprocess.run(
        [*COMMAND, *line.split()], env=environment, capture_output=True, text=True
    )


def test_csv_is_the_metrics_table(run):
    status, out, _ = run(f"metrics {PIMA} --by age_group --format csv")
    expected = rm.evaluate(
        "pima.csv", truth="diabetes", score="glm", positive="Yes", by="age_group", bootstrap=0
    ).metrics
    printed = pd.read_csv(io.StringIO(out), converters={"estimate": lambda x: float(x or "nan")})
    assert (status, list(printed)) == (0, list(expected))
    assert printed["estimate"].equals(expected["estimate"])


def test_the_table_labels_its_axes_and_cells(run):
    flags = "--score knn --fold fold --costs Yes:No=5,No:Yes=1 --threshold-for precision=0.8"
    status, out, _ = run(f"metrics {PIMA} {flags}")
    assert status == 0
    for words in ('positive class "Yes"', "predicted \\ truth", "TP", "DeLong", "mean of folds"):
        assert words in out


def test_json_on_standard_output_is_a_saved_evaluation(run, tmp_path):
    line = "iris_probabilities.csv --truth Species --probabilities setosa,versicolor,virginica"
    (tmp_path / "saved.json").write_text(run(f"metrics {line} --format json")[1])
    assert "auc_hand_till" in set(rm.load("saved.json").metrics["measure"])


def test_standard_input(run, tmp_path):
    command = [*COMMAND, "metrics", "-", *PIMA.split()[1:], "--format", "csv"]
    done = subprocess.run(command, input=(tmp_path / "pima.csv").read_bytes(), capture_output=True)
    assert done.stdout.decode() == run(f"metrics {PIMA} --format csv")[1]
    assert b"\x1b" not in done.stderr


def test_a_confusion_table_from_a_paper(run, tmp_path):
    (tmp_path / "table.csv").write_text(",well,ill\nwell,99900,78\nill,9,13\n")
    line = "metrics table.csv --positive ill --measures precision --bootstrap 0 --truth-in"
    assert "0.143" in run(f"{line} rows")[1]
    assert "0.591" in run(f"{line} columns")[1]


@pytest.mark.parametrize(("gate", "status"), [("auc>=0.8", 0), ("auc.low>=0.85", 1)])
def test_a_requirement_sets_the_status(run, gate, status):
    assert run(f"metrics {PIMA} --require '{gate}'")[0] == status
    assert run(f"report {PIMA} --no-r --measures auc -o saved.json")[0] == 0
    assert run(f"report saved.json --require '{gate}' -o out.html")[0] == status


def test_check_prints_rs_verdict(run):
    status, out, _ = run(f"check {PIMA}")
    assert status == 0
    assert 'performance(prediction(score, event), "auc")' in out
    assert out.splitlines()[-1].startswith("R agrees")


def test_without_r_report_says_so_and_check_exits_3(run, tmp_path):
    report = without_r(f"report {PIMA} --measures auc -o out.html", tmp_path)
    assert report.returncode == 0
    assert "rbridge setup-r" in report.stderr
    assert "Not checked against R" in (tmp_path / "out.html").read_text()
    assert without_r(f"check {PIMA}", tmp_path).returncode == 3


def test_a_saved_evaluation_renders_without_data_or_r(run, tmp_path):
    assert run(f"report {PIMA} --measures auc -o saved.json --title Kept")[0] == 0
    (tmp_path / "pima.csv").unlink()
    assert without_r("report saved.json -o out.html", tmp_path).returncode == 0
    assert all(words in (tmp_path / "out.html").read_text() for words in ("R agrees", "Kept"))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("metrics nowhere.csv --truth a --predicted b", "nowhere.csv"),
        ("metrics pima.csv --truth diabetis --score glm", 'Did you mean "diabetes"'),
        ("metrics pima.csv --truth diabetes --score glm", "--positive Yes"),
        ("metrics pima.csv --truth diabetes --predicted glm", "Pass it as --score"),
        ("metrics pima.csv --truth diabetes", "nothing to evaluate"),
        ("metrics pima.csv --truth id --predicted fold --by glm --fold id", "shares no label"),
        (f"metrics {PIMA} --conf-level 95", "--conf-level must be between 0 and 1"),
        (f"metrics {PIMA} --costs 5", "yes:no=5"),
        (f"metrics {PIMA} --require auc", "in quotes"),
        (f"metrics {PIMA} --measures auk", 'Did you mean "auc"'),
        (f"metrics {PIMA} --nonsense", "rbridge metrics --help"),
        ("metrics pima.csv --truth diabetes --score glm knn", "for several models, repeat it"),
        ("metrics pima.csv --truth diabetes --score glm,knn", "repeat the flag for each"),
        (f"metrics {PIMA} --measures f11", 'Did you mean "f1"'),
        ("check saved.json", "A saved evaluation is opened by `rbridge report`"),
        (f"report {PIMA} -o out.txt", ".pdf"),
        (f"report {PIMA} --no-r -o out.html --logo pima.csv", "--logo must be a PNG"),
        ("report CREDITS.md -o out.html", "--truth"),
        ("reconcile pima.csv iris.csv --score glm", "iris.csv"),
    ],
)
def test_bad_input_exits_2_with_the_fix(run, line, message, tmp_path):
    status, out, err = run(line)
    assert (status, out) == (2, "")
    assert message in err
    assert not list(tmp_path.glob("out.*"))


def test_users_text_is_inert_on_a_terminal_and_in_a_spreadsheet(run, tmp_path):
    labels = ["[bold]x[/bold]", "=1+1", "\x1b[2Jz", "-1"]
    pd.DataFrame({"t": labels * 2, "p": labels * 2}).to_csv(tmp_path / "in.csv", index=False)
    line = "metrics in.csv --truth t --predicted p --bootstrap 0"
    _, out, err = run(line)
    assert "[bold]x[/bold]" in out
    assert "\x1b" not in out + err
    printed = pd.read_csv(io.StringIO(run(f"{line} --format csv")[1]), dtype=str)
    assert {"'=1+1", "-1"} <= set(printed["label"])
    assert "=1+1" in json.loads(run(f"{line} --format json")[1])["setup"]["levels"]


def test_progress_shows_on_a_terminal(run):
    ours, theirs = pty.openpty()
    command, environment = [*COMMAND, "metrics", *PIMA.split()], os.environ | {"TERM": "xterm"}
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=theirs, env=environment):
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # how a terminal says that it has closed
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    assert b"Computing figures" in shown


def test_reconcile_exits_1_beyond_the_tolerance(run):
    line = "reconcile pima_glm_r.csv pima_glm_python.csv --score p --id id"
    status, out, _ = run(f"{line} --truth diabetes --positive Yes -o out.html")
    assert status == 1
    assert "332 of 332 rows differ" in out
    assert run(f"{line} --tolerance 0.2")[0] == 0


def test_a_closed_pipe_is_not_a_failed_check(run):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*COMMAND, "measures"], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


def test_the_gates_that_are_missed_are_printed_and_the_rest_counted(run):
    status, out, _ = run(
        f"metrics {PIMA} --by age_group --require auc@each>=0.6 --require auc@35+>=0.99"
    )
    assert status == 1
    assert out.splitlines()[-1] == "1 of the 2 gates is met throughout."
    assert (out.count("is NOT met"), out.count("is met")) == (1, 1)


def test_labels_may_hold_an_equals_sign_on_either_side(run, tmp_path):
    labels = "--labels 'age_group=35+=Age >= 35' --labels 'glm=Risk = a + bx'"
    run(f"report {PIMA} --by age_group --no-r {labels} -o r.json")
    saved = json.loads((tmp_path / "r.json").read_text())["document"]["labels"]
    assert saved == {"age_group=35+": "Age >= 35", "glm": "Risk = a + bx"}


def test_the_only_model_may_be_named_before_its_probabilities(run):
    line = "iris_probabilities.csv --truth Species --probabilities lda=setosa,versicolor,virginica"
    figures = pd.read_csv(io.StringIO(run(f"metrics {line} --format csv --bootstrap 0")[1]))
    assert set(figures["model"]) == {"lda"}


def test_a_gate_in_a_flag_does_not_take_away_those_of_the_file(run, tmp_path):
    (tmp_path / "gates.toml").write_text('require = ["auc>=0.99"]')
    status, out, _ = run(f"metrics {PIMA} --config {tmp_path / 'gates.toml'} --require auc>=0.6")
    assert status == 1
    assert "auc>=0.99 is NOT met" in out
