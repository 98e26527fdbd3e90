"""Documents carry no more about a person than they must."""

import json
import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from pypdf import PdfReader

import rbridge_metrics as rm
from tests.support.reports import pdf_of
from tests.support.samples import TASKS, WITH_TOY, rows

FRAME = rows(300).assign(patient=lambda f: "PAT" + f.index.astype(str), doctor="Dr Many")
FRAME.loc[7, ["doctor", "set"]] = "Dr Single", "test"


def everything_in(result, folder, **options):
    """By suffix, all the text of a document and of its attachments."""
    paths = [folder / f"out{suffix}" for suffix in (".pdf", ".docx", ".html", ".md", ".json")]
    rm.write_report(result, paths, **options)
    pdf, word = PdfReader(paths[0]), zipfile.ZipFile(paths[1]).read("word/document.xml").decode()
    attached = [content.decode() for (content,) in pdf.attachments.values()]
    texts = [" ".join([*(page.extract_text() for page in pdf.pages), *attached]), word]
    texts += (path.read_text() for path in paths[2:])
    return {path.suffix: text for path, text in zip(paths, texts, strict=True)}


def test_ids_and_the_smallest_groups_are_given_only_when_asked_for(tmp_path):
    FRAME.to_csv(tmp_path / "in.csv", index=False)
    arguments = {"id": "patient", "by": "doctor", "require": "mae@each<0.001", "check_r": True}
    ev = rm.evaluate(
        tmp_path / "in.csv", truth="amount", predicted="fit", bootstrap=20, **arguments
    )
    for identify in (False, True):
        for suffix, text in everything_in(ev, tmp_path, identify=identify).items():
            is_told = identify or suffix == ".json"
            assert (bool(re.search(r"PAT\d", text)), "Single" in text) == (is_told, is_told), suffix
    page = everything_in(ev, tmp_path)[".md"]
    assert f"| line {(FRAME['fit'] - FRAME['amount']).abs().argmax() + 2} |" in page
    (line,) = (line for line in page.splitlines() if line.startswith("| small group 1"))
    assert re.findall(r"\d+\.?\d*", line) == ["1", "1"]
    assert "Requirements not met" in page


@pytest.mark.parametrize("task", [*TASKS, "survival"])
def test_the_attachment_has_no_value_of_a_single_row_and_still_opens(task, tmp_path):
    more = {"by": "doctor", "split": "set", "bootstrap": 0, "check_r": True}
    ev = rm.evaluate(FRAME, **WITH_TOY[task], **more)
    attached = pdf_of(ev, tmp_path).attachments["evaluation.json"][0]
    numbers = []
    json.loads(attached, parse_float=lambda text: numbers.append(float(text)))
    assert not np.isin(FRAME[["p", "amount", "fit", "a", "b", "c"]], numbers).any()
    (tmp_path / "attached.json").write_bytes(attached)
    again = rm.load(tmp_path / "attached.json")
    assert (again.to_dict(), again.parity.ok) == (pytest.approx(ev.to_dict(), nan_ok=True), True)
    assert pd.isna(again.table("sizes", group="small group 1")["events"][0])
    rm.write_report(again, tmp_path / "again.html")


def test_a_logo_leaves_the_pdf_valid(tmp_path):
    ev = rm.evaluate(truth=[1.5, 2], predicted=[1, 2], measures=["mae"], bootstrap=0)
    for mode, name in (("CMYK", "logo.jpg"), ("RGBA", "logo.png")):
        Image.new(mode, (20, 10)).save(tmp_path / name)
        page = pdf_of(ev, tmp_path, logo=tmp_path / name).pages[0]
        (image,) = (each.indirect_reference.get_object() for each in page.images)
        assert image["/ColorSpace"] == "/DeviceRGB"
        assert image.get("/Interpolate", False) == False  # noqa: E712 (pypdf's own kind of false)


@pytest.mark.parametrize(
    ("frame", "more"),
    [
        (FRAME[:30], {"fold": "patient"}),
        (FRAME, {"fold": "doctor"}),
        (pd.concat([FRAME] * 5, ignore_index=True), {"by": "doctor", "id": "patient"}),
        (FRAME, {"by": "doctor", "require": "mae@Dr Single<9"}),
        (FRAME.assign(fit=FRAME["fit"].drop(7)), {"by": "doctor", "require": "mae@each<9"}),
    ],
)
def test_no_fold_repeat_or_gate_gives_a_name_away(frame, more, tmp_path):
    quick = {"measures": ["mae"], "bootstrap": 0, "missing": "drop"}
    ev = rm.evaluate(frame, truth="amount", predicted="fit", **quick, **more)
    texts = everything_in(ev, tmp_path)
    assert [k for k, text in texts.items() if re.search(r"PAT\d|Single", text)] == [".json"]
