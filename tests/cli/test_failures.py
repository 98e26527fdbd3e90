"""Whatever goes wrong around a command, it says so in one line and never exits with 1."""

import json
import os
import shutil
import subprocess
import sys

import pytest

import rbridge_metrics as rm
from tests.support.private import main
from tests.support.samples import DEMO

PIMA = "--truth diabetes --score glm --positive Yes --bootstrap 0"
LATIN_1 = os.fsdecode(b"r\xe9sultats")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copy(DEMO / "pima.csv", tmp_path)
    monkeypatch.chdir(tmp_path)


def shell(line, before="", **variables):
    command = f'{before}\nexec "{sys.executable}" -m rbridge_metrics {line}'
    return subprocess.run(["sh", "-c", command], env=os.environ | variables, capture_output=True)


def assert_one_line(message, words):
    assert len(message.splitlines()) == 1
    assert message.startswith("Error: ")
    assert words in message


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("--help > /dev/full", 4, "No space left"),
        ("--version >&-", 4, "Bad file descriptor"),
        ("--version 1< pima.csv", 4, "Bad file descriptor"),
        (f"metrics - {PIMA} <&-", 2, "standard input is empty"),
    ],
)
def test_a_stream_that_does_not_work(line, status, words):
    done = shell(line)
    assert done.returncode == status
    assert_one_line(done.stderr.decode(), words)


@pytest.mark.parametrize("redirection", ["2>&-", "2> /dev/full"])
def test_the_status_stands_when_the_error_cannot_be_told(redirection):
    assert shell(f"nonsense {redirection}").returncode == 2


def test_unbuffered_output_is_not_cut_off_in_silence():
    line = f"metrics pima.csv {PIMA} --format json > out.json"
    done = shell(line, before="ulimit -f 4", PYTHONUNBUFFERED="1", PYTHONDONTWRITEBYTECODE="1")
    assert done.returncode == 4
    assert_one_line(done.stderr.decode(), "File too large")


def test_help_into_a_closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "rbridge_metrics", "--help"]
    done = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


def test_an_encoding_without_our_signs_keeps_their_meaning():
    done = shell("measures", PYTHONIOENCODING="cp1252")
    assert (done.returncode, done.stderr) == (0, b"")
    assert "sensitivity + specificity - 1" in done.stdout.decode("cp1252")
    assert b"\\u" not in done.stdout


@pytest.mark.parametrize(
    ("error", "status", "words"),
    [
        (MemoryError(), 4, "Out of memory"),
        (OSError(30, "Read-only file system", "/cache"), 4, "Read-only file system (/cache)"),
        (ImportError("libm.so: failed to map segment"), 3, "libm.so"),
        (KeyError("two\nlines"), 4, "Unexpected KeyError at test_failures.py"),
        (RuntimeError("two\nlines"), 4, "two lines"),
        (SystemExit(1), 4, "Unexpected SystemExit"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_any_exception(error, status, words, monkeypatch, capsys):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr("rbridge_metrics._reconcile.reconcile", fail)
    assert main(["reconcile", "a.csv", "b.csv"]) == status
    assert_one_line(capsys.readouterr().err, words)


@pytest.mark.parametrize(
    "line",
    [
        f"report pima.csv {PIMA} --no-r -o LONG.html",
        f"report pima.csv {PIMA} --no-r -o LONG/out.html",
        f"report pima.csv {PIMA} --no-r -o out.html --logo LONG.png",
        f"report pima.csv {PIMA} --no-r -o out.html --templates LONG",
        f"report LONG.csv {PIMA} --no-r -o earlier.html",
        "report LONG.json -o earlier.html",
        "reconcile pima.csv LONG.csv --score glm",
        "demo -o LONG",
    ],
)
def test_a_name_too_long_for_the_disk_is_bad_input(line, tmp_path, capsys):
    (tmp_path / "earlier.html").touch()
    assert main(line.replace("LONG", "x" * 300).split()) == 2
    assert_one_line(capsys.readouterr().err, "xxx")


def test_latin_1_names_and_arguments(tmp_path):
    shutil.copy("pima.csv", f"{LATIN_1}.csv")
    outputs = " ".join(f"-o {LATIN_1}.{kind}" for kind in ("html", "json", "R"))
    done = shell(f"report {LATIN_1}.csv {PIMA} --no-r --measures auc --title {LATIN_1} {outputs}")
    assert done.returncode == 0, done.stderr
    assert (
        json.loads((tmp_path / f"{LATIN_1}.json").read_bytes())["document"]["title"] == "r�sultats"
    )
    assert rm.load(f"{LATIN_1}.json").task == "binary"


@pytest.mark.parametrize(
    ("answer", "status"), [("ctypes.CDLL(None).exit(1)", 4), ("1", 1), ("0", 0)]
)
def test_only_a_command_can_exit_with_1_and_not_a_library_in_c(answer, status):
    program = f"import ctypes, rbridge_metrics._cli as c; c.main = lambda: {answer}; c.console()"
    assert subprocess.run([sys.executable, "-c", program]).returncode == status
