"""Documents carry no more about a person than they must."""

import hashlib
import json
import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from pypdf import PdfReader

import rbridge_metrics as rm
from tests.support.periods import scored
from tests.support.private import _r
from tests.support.reports import html_of, pdf_of, words_of
from tests.support.samples import TASKS, WITH_TOY, rows
from tests.support.scripts import GLM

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
@pytest.mark.slow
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


@pytest.mark.parametrize("argument", ["split", "grade"])
@pytest.mark.slow
def test_a_split_or_a_grade_of_one_person_is_withheld_as_a_group_is(argument, tmp_path):
    frame = FRAME.assign(part=np.where(FRAME.index == 7, "Dr Single", FRAME["region"]))
    frame.loc[7, "p"] = 0.01371
    given = {"truth": "event", "score": "p", "positive": "yes", argument: "part", "bootstrap": 0}
    given |= {"development": False} if argument == "split" else {}
    ev = rm.evaluate(frame, **given, require="brier<0.3", check_r=True)
    for suffix, text in everything_in(ev, tmp_path, sections="all").items():
        assert ("Single" in text) == (suffix == ".json"), suffix
        assert suffix == ".json" or not re.search(r"0\.0137|0\.014\b|\b1\.4%", text), suffix
    assert "Single" in everything_in(ev, tmp_path, sections="all", identify=True)[".md"]


def test_a_reconciliation_gives_row_numbers_for_ids(tmp_path):
    ours = FRAME[["patient", "event", "p"]]
    theirs = ours[5:].assign(p=ours["p"][5:] ** 1.1)
    result = rm.reconcile(ours, theirs, id="patient", truth="event", score="p", positive="yes")
    for identify in (False, True):
        for suffix, text in everything_in(result, tmp_path, identify=identify).items():
            assert bool(re.search(r"PAT\d", text)) == (identify or suffix == ".json"), suffix
    attached = json.loads(next(iter(pdf_of(result, tmp_path).attachments.values()))[0])
    assert len(attached["worst"]["id"]) <= 10


def test_a_verification_shows_the_hash_and_the_statements_that_matter(tmp_path):
    code = f"""password <- "hunter2"  # ask Jane Roe
        {GLM}
        brier <- mean((p - y)^2)  # as Jane Roe wanted it
        print(brier)"""
    (tmp_path / "a.R").write_text(code)
    port = pd.DataFrame(_r.run(f"{GLM}; list(y = y, p = p, id = seq_along(p))"))
    port["id"] = port["id"].mask(port.index > 328, port["id"] + 987000)
    result = rm.verify(tmp_path / "a.R", port, truth="y", score="p", id="id")
    assert "98733" in str(result)
    for suffix, text in everything_in(result, tmp_path).items():
        told = re.findall("hunter2|Jane Roe|98733", text)
        assert bool(told) == (suffix == ".json"), (suffix, told)
    page = words_of(html_of(result, tmp_path).body)
    assert hashlib.sha256(code.encode()).hexdigest() in page
    assert "brier <- mean((p - y)^2)" in page
    assert "hunter2" in everything_in(result, tmp_path, identify=True)[".pdf"]


def test_what_a_script_prints_gives_away_no_id_secret_or_small_group(tmp_path):
    code = """test <- MASS::Pima.te
        rownames(test) <- sprintf("PAT%04d", 1:332)
        test$site <- rep(c("Smalltown", "Bigtown"), c(3, 329))
        p <- predict(glm(type ~ glu + bmi, binomial, MASS::Pima.tr), test, type = "response")
        y <- test$type == "Yes"
        token <- "hunter2"
        cat("With", token, "AUC:", pROC::auc(y, p, quiet = TRUE), "\\n")
        cat("Worst patient", names(which.max(abs(p - y))), "error", max(abs(p - y)), "\\n")
        accuracy <- tapply((p > 0.5) == y, test$site, mean)
        warning("hunter3"); brier <- mean((p - y)^2)"""
    (tmp_path / "a.R").write_text(code)
    for suffix, text in everything_in(rm.verify(tmp_path / "a.R"), tmp_path).items():
        told = set(re.findall("hunter|PAT0|Smalltown", text))
        assert len(told) == (3 if suffix == ".json" else 0), (suffix, told)


def test_a_figure_that_is_withheld_is_not_called_undefined(tmp_path):
    frame = pd.DataFrame({"y": [0, 1] * 20 + [1, 1, 0], "set": ["train"] * 40 + ["test"] * 3})
    ev = rm.evaluate(frame.assign(p=np.linspace(0.1, 0.9, 43)), truth="y", score="p", split="set")
    classes = html_of(ev, tmp_path, sections="all").find(id="classes").text
    assert "withheld" in classes
    assert "undefined" not in classes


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


def test_nothing_about_a_withheld_figure_depends_on_the_outcomes(tmp_path):
    def attached(outcomes):
        few = pd.DataFrame({"y": outcomes, "p": 0.5, "sex": "X"})
        frame = pd.concat([scored(["test"]), few])
        ev = rm.evaluate(frame, truth="y", score="p", by="sex", bootstrap=0)
        (content,) = pdf_of(ev, tmp_path).attachments["evaluation.json"]
        figures = pd.DataFrame(json.loads(content)["metrics"])
        return figures[figures["group"] == "small group 1"]

    assert len(attached([0, 0])) > 0
    pd.testing.assert_frame_equal(attached([0, 0]), attached([0, 1]))


def test_a_small_grade_is_not_listed_by_its_risk(tmp_path):
    frame = scored(["test"]).sort_values("p").assign(grade=["A"] * 199 + ["B"] * 2 + ["C"] * 199)
    ev = rm.evaluate(frame, truth="y", score="p", grade="grade", bootstrap=0)
    (content,) = pdf_of(ev, tmp_path).attachments["evaluation.json"]
    assert json.loads(content)["tables"]["grades"]["grade"] == ["A", "C", "small grade 1"]


def test_a_small_grade_of_certain_risks_is_not_told_of_and_its_attachment_opens(tmp_path):
    few = pd.DataFrame({"y": [1, 1, 1, 0], "p": 1.0, "grade": "D"})
    frame = pd.concat([scored(["test"]).assign(grade="A"), few])
    ev = rm.evaluate(frame, truth="y", score="p", grade="grade", bootstrap=0)
    assert "1 of 4 rows" in " ".join(map(str, ev.findings))
    assert not any("1 of 4" in text for text in [*everything_in(ev, tmp_path).values()][:-1])
    (content,) = pdf_of(ev, tmp_path).attachments["evaluation.json"]
    (tmp_path / "attached.json").write_bytes(content)
    assert "withheld" in words_of(html_of(rm.load(tmp_path / "attached.json"), tmp_path))


def test_a_small_groups_confidence_limit_is_not_attached_with_its_gate(tmp_path):
    few = pd.DataFrame({"y": [1, 1, 0, 0], "p": [0.9, 0.8, 0.2, 0.1], "sex": "X"})
    frame = pd.concat([scored(["test"]), few])
    arguments = {"by": "sex", "threshold": 0.5, "require": "accuracy@each>=0.5"}
    ev = rm.evaluate(frame, truth="y", score="p", **arguments)
    (content,) = pdf_of(ev, tmp_path).attachments["evaluation.json"]
    gates = pd.DataFrame(json.loads(content)["requirements"])
    small = gates[gates["group"] == "small group 1"]
    assert len(small) == 1
    assert small.select_dtypes(float).isna().all(axis=None)
