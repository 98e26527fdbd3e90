"""Reports as files: what they carry, and that writing them loses nothing."""

import io
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from PIL import Image
from pypdf import PdfReader

import rbridge_metrics as rm
from tests.support.reports import pdf_of, text_of
from tests.support.samples import TASKS, rows


@pytest.fixture(scope="module")
def small():
    return rm.evaluate(rows(30), **TASKS["regression"], measures=["mae"], bootstrap=20)


def test_the_pdf_is_pdf_a_and_carries_its_json_and_r_script(small, tmp_path):
    pdf = pdf_of(small, tmp_path)
    assert b'pdfaid:part="3"' in pdf.root_object["/Metadata"].get_data()
    (tmp_path / "attached.json").write_bytes(pdf.attachments["evaluation.json"][0])
    assert rm.load(tmp_path / "attached.json").metrics.equals(small.metrics)
    assert b'compare("mae"' in pdf.attachments["recompute.R"][0]


def test_source_date_epoch_fixes_the_bytes(monkeypatch, tmp_path):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "86400")
    for run in "ab":
        ev = rm.evaluate(rows(30), truth="amount", predicted="fit", bootstrap=20)
        rm.write_report(ev, [tmp_path / f"{run}.{kind}" for kind in ("pdf", "html", "json")])
    for kind in ("pdf", "html", "json"):
        assert (tmp_path / f"a.{kind}").read_bytes() == (tmp_path / f"b.{kind}").read_bytes()
    assert "1970-01-02" in (tmp_path / "a.html").read_text()


def test_threads_write_their_own_pdfs(small, tmp_path):
    def write(k):
        rm.write_report(small, tmp_path / f"{k}.pdf", title=f"Thread {k}")
        return text_of(PdfReader(tmp_path / f"{k}.pdf").pages[0])

    with ThreadPoolExecutor(3) as pool:
        assert all(f"Thread {k}" in text for k, text in enumerate(pool.map(write, range(3))))


def test_a_failed_write_leaves_the_earlier_reports(small, monkeypatch, tmp_path):
    paths = [tmp_path / "a.json", tmp_path / "b.html"]
    for path in paths:
        path.write_text("earlier")
    write = Path.write_bytes

    def fill_the_disk(path, content):
        if b"<html" in content:
            write(path, content[:10])
            raise OSError(28, "No space left on device")
        return write(path, content)

    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(rm.InputError, match=r"b\.html: No space left"):
        rm.write_report(small, paths)
    assert {path: path.read_text() for path in tmp_path.iterdir()} == dict.fromkeys(
        paths, "earlier"
    )


def test_the_input_is_never_overwritten(tmp_path):
    saved = shutil.copy(
        Path(__file__).with_name("stored") / "version1_binary.json", tmp_path / "saved.json"
    )
    (tmp_path / "link.json").symlink_to(saved)
    with pytest.raises(rm.InputError, match="never overwritten"):
        rm.write_report(rm.load(saved), tmp_path / "link.json")


@pytest.mark.parametrize(
    ("name", "message"),
    [("out.odt", "must be a file ending in"), ("no/out.pdf", "Create it first")],
)
def test_an_unusable_output_is_refused(small, name, message, tmp_path):
    with pytest.raises(rm.InputError, match=message):
        rm.write_report(small, tmp_path / name)


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
def test_a_replaced_report_keeps_its_mode(small, mode, tmp_path):
    earlier, link, new, plain = (tmp_path / f"{name}.json" for name in "abcd")
    earlier.touch()
    earlier.chmod(mode)
    link.symlink_to(earlier)
    plain.touch()
    rm.write_report(small, [link, new])
    assert (earlier.stat().st_mode & 0o777, link.is_symlink()) == (mode, True)
    assert (earlier.read_bytes(), new.stat().st_mode) == (new.read_bytes(), plain.stat().st_mode)


STOPPED_IN_MID_WRITE = """
import os, pathlib, sys
from pathlib import Path
from rbridge_metrics._report.writing import replace_all

write = pathlib.Path.write_bytes
def stopped(path, content):
    write(path, content[:2])
    os.kill(os.getpid(), int(sys.argv[1]))
    write(path, content)
pathlib.Path.write_bytes = stopped
replace_all({pathlib.Path(name): b"whole" for name in "ab"})
"""


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_in_mid_write_leaves_whole_files_and_no_draft(stop, tmp_path):
    program = f"import signal; signal.signal({stop:d}, signal.SIG_DFL)" + STOPPED_IN_MID_WRITE
    done = subprocess.run([sys.executable, "-c", program, str(stop.value)], cwd=tmp_path)
    assert done.returncode == -stop
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == dict.fromkeys(
        "ab", "whole"
    )


def test_a_pipe_is_not_replaced(small, tmp_path):
    os.mkfifo(tmp_path / "out.json")
    with pytest.raises(rm.InputError, match="must be a file"):
        rm.write_report(small, tmp_path / "out.json")


@pytest.mark.parametrize("path", [None, 5, [5], b"out.json", "a\0.json"], ids=repr)
def test_what_is_no_path_is_refused(small, path):
    with pytest.raises(rm.InputError, match="not a path"):
        rm.write_report(small, path)


def image(kind):
    if kind == "svg":
        return b'<svg xmlns="http://www.w3.org/2000/svg"><rect width="9" height="9"/></svg>'
    Image.linear_gradient("L").save(saved := io.BytesIO(), kind)
    return saved.getvalue()


@pytest.mark.parametrize("kind", ["png", "jpeg", "svg"])
def test_a_damaged_logo_is_an_error(small, kind, tmp_path):
    logo, whole = tmp_path / "logo", image(kind)
    logo.write_bytes(whole)
    rm.write_report(small, tmp_path / "out.json", logo=logo)
    assert f"data:image/{kind}" in (tmp_path / "out.json").read_text()
    for damaged in (
        whole[: len(whole) // 2],
        whole[:8] + b"nonsense",
        b"<?xml version='1.0'?><a/>",
    ):
        logo.write_bytes(damaged)
        with pytest.raises(rm.InputError, match="damaged"):
            rm.write_report(small, tmp_path / "out.json", logo=logo)
