"""What a report shows."""

import base64
import re

import numpy as np
import pandas as pd
import pytest

import rbridge_metrics as rm
from rbridge_metrics._report import pango
from tests.report.reading import html_of, pdf_of, sections, text_of
from tests.samples import DEMO, TASKS, WITH_TOY, rows

ALWAYS = {"summary", "figures", "glossary", "provenance"}
NASTY = ["<script>alert(1)</script>", "{{ 7*7 }}", "$x^2$", "[bold]", "=1+1", '"); quit()']


def test_page_one_answers_the_readers_questions(tmp_path):
    frame = pd.read_csv(DEMO / "pima.csv")
    frame.loc[:2, "glm"] = np.nan
    arguments = {"truth": "diabetes", "score": "glm", "positive": "Yes", "missing": "drop"}
    ev = rm.evaluate(frame, **arguments, require=["auc.low>=0.9"], check_r=True)
    pdf = pdf_of(ev, tmp_path, title="Risk model", author="Validation unit", notes="Second run.")
    first = text_of(pdf.pages[0])
    for words in (
        *("Risk model", "Validation unit", "Second run.", "R agrees", "529 used", "3 dropped"),
        *(
            "Positive class Yes",
            "Requirements not met",
            f"{ev.value('auc'):.3f}",
        ),
    ):
        assert words in first
    fonts = [
        font.get_object()["/BaseFont"] for font in pdf.pages[0]["/Resources"]["/Font"].values()
    ]
    has_arials_widths = re.search("Arial|Helvetica|Liberation", " ".join(fonts))
    assert len(pdf.pages) <= (6 if has_arials_widths else 7)  # the last resort, DejaVu, is wider
    assert f"2 of {len(pdf.pages)}" in text_of(pdf.pages[1])
    assert "Confusion matrix" in str(pdf.outline)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (TASKS["regression"] | {"split": "set"}, {"comparison", "splits", "errors"}),
        (TASKS["multiclass"], {"confusion", "classes", "discrimination"}),
        (
            {"truth": "kind", "predicted": "guess", "by": "region"},
            {"confusion", "classes", "groups"},
        ),
        (
            {"truth": "event", "score": "fit", "positive": "no"},
            {"discrimination", "thresholds", "calibration"},
        ),
        (TASKS["binary"] | {"measures": ["auc"], "fold": "fold"}, {"comparison", "folds"}),
    ],
)
def test_a_section_appears_only_when_the_input_supports_it(arguments, expected, tmp_path):
    html = html_of(rm.evaluate(rows(), **arguments, bootstrap=20), tmp_path)
    assert sections(html) == ALWAYS | expected
    assert "Not checked against R" in html.text
    assert not re.search(r"\b(nan|NaN|inf)\b|None(?! of)", html.body.text)


@pytest.mark.parametrize(
    ("truth", "task", "undefined"),
    [
        ([1], "binary", "AUC"),
        ([1, 1, 1], "binary", "AUC"),
        ([0, 1], "binary", "Calibration slope"),
        ([1], "regression", "R²"),
        ([1, 1, 1], "regression", "R²"),
        ([0, 1], "regression", "MAPE"),
    ],
)
def test_degenerate_input_still_gives_a_report(truth, task, undefined, tmp_path):
    given = {"score": [0.5] * len(truth)} if task == "binary" else {"predicted": truth}
    html = html_of(rm.evaluate(truth=truth, **given, task=task), tmp_path)
    assert f"{undefined} undefined" in " ".join(html.find(id="figures").get_text(" ").split())
    assert not re.search(r"(nan|NaN)", html.body.text)


@pytest.mark.parametrize("task", ["bearings"])
def test_a_task_from_outside_the_package_gets_a_checked_report(task, tmp_path, monkeypatch):
    rows().to_csv(tmp_path / "in.csv", index=False)
    ev = rm.evaluate(tmp_path / "in.csv", **WITH_TOY[task], by="region", check_r=True)
    assert str(ev.parity).startswith("R agrees: R read the file itself")
    assert ev.interval("mean_turn", model="fit")[1] < ev.interval("mean_turn", model="rough")[0]
    rm.write_report(ev, tmp_path / "saved.json")
    html = html_of(ev, tmp_path)
    assert sections(html) == ALWAYS | {"comparison", "groups", "parity"}
    assert "How far off course" in html.find(id="glossary").text
    monkeypatch.undo()  # a release that has neither the task nor its measure
    saved = rm.load(tmp_path / "saved.json")
    assert html_of(saved, tmp_path).text == html.text
    assert "Mean turn" in repr(saved)


def test_html_fetches_nothing_and_does_not_grow_with_the_rows(tmp_path):
    random = np.random.default_rng(0)
    score = random.random(1_000_000)
    ev = rm.evaluate(truth=random.random(len(score)) < score, score=score, bootstrap=0)
    html = html_of(ev, tmp_path)
    assert (tmp_path / "out.html").stat().st_size < 1_000_000
    links = [tag.get("src") or tag["href"] for tag in html.select("[src], [href]")]
    assert links
    assert all(link.startswith(("data:", "#")) for link in links)
    assert "url(" not in html.style.text


def test_users_text_stays_text(tmp_path):
    frame = pd.DataFrame({NASTY[0]: NASTY * 6, NASTY[1]: NASTY[:5] * 7 + NASTY[5:]})
    frame[NASTY[2]], frame["group"] = frame[NASTY[0]], np.repeat(NASTY, 6)
    ev = rm.evaluate(frame, truth=NASTY[0], predicted=NASTY[1:3], by="group", bootstrap=20)
    document = {"title": " ".join(NASTY[:2]), "author": NASTY[5], "notes": NASTY[0]}
    html = html_of(ev, tmp_path, **document)
    printed = text_of(*pdf_of(ev, tmp_path, **document).pages)
    assert html.find("script") is None
    assert html.h1.text == document["title"]
    for text in NASTY:
        assert text in html.text
        assert text in printed


def test_charts_are_vectors_without_users_text(tmp_path):
    frame = rows().rename(columns={"p": NASTY[2]})
    ev = rm.evaluate(frame, **TASKS["binary"] | {"score": [NASTY[2], "q"]}, bootstrap=0)
    html = html_of(ev, tmp_path)
    charts = [base64.b64decode(image["src"].partition(",")[2]).decode() for image in html("img")]
    assert len(charts) >= 5
    assert all("<svg" in svg and "<image" not in svg and "x^2" not in svg for svg in charts)
    assert NASTY[2] in html.select_one(".legend").text


def pages_and_clipped_text(file):
    import weasyprint

    pages, clipped = weasyprint.HTML(file).render().pages, []
    for page in pages:
        edge = page._page_box.content_box_x() + page._page_box.width + 1
        texts = [box for box in page._page_box.children[0].descendants() if hasattr(box, "text")]
        clipped += [box.text for box in texts if box.position_x + box.width > edge]
    return len(pages), clipped


def crowded(case):
    random, n = np.random.default_rng(0), 4000
    if case == "12 models, 50 groups":
        truth = random.random(n) < 0.4
        scores = {f"model_{k}": (truth * 0.02 * k + random.random(n)) / 1.3 for k in range(12)}
        return {"truth": truth, "score": scores, "by": random.integers(50, size=n)}
    if case == "long model names":
        scores = {"gradient_boosted_trees" * k: random.random(n) for k in (1, 2, 3)}
        return {"truth": random.random(n) < 0.4, "score": scores, "by": np.arange(n) % 2}
    names = np.array([f"class {k}" for k in range(int(case.split()[0]))])
    names = np.char.add("W" * 150 * ("long" in case), names)
    truth = names[np.arange(n) % len(names)]
    guess = np.where(random.random(n) < 0.7, truth, random.choice(names, n))
    return {"truth": truth, "predicted": guess}


@pytest.mark.parametrize(
    "case",
    [
        "15 classes",
        "100 classes",
        "1000 classes",
        "4 long labels",
        "long model names",
        "12 models, 50 groups",
    ],
)
def test_crowded_input_is_summarised_and_never_clipped(case, tmp_path):
    html_of(rm.evaluate(**crowded(case), bootstrap=0), tmp_path)
    pages, clipped = pango.call(pages_and_clipped_text, tmp_path / "out.html")
    assert pages <= 12
    assert clipped == []


def test_a_glyph_that_no_font_has_gives_a_warning(tmp_path):
    ev = rm.evaluate(truth=[1.5, 2], predicted=[1, 2], measures=["mae"])
    with pytest.warns(UserWarning, match=r"U\+10FFFD"):
        pdf_of(ev, tmp_path, title="\U0010fffd")


def test_logo_sign_off_and_paper(tmp_path):
    logo = tmp_path / "logo.svg"
    logo.write_text('<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>')
    ev = rm.evaluate(truth=[1.5, 2], predicted=[1, 2], measures=["mae"])
    assert html_of(ev, tmp_path, logo=logo).select_one("img.logo")["src"].startswith("data:")
    pdf = pdf_of(ev, tmp_path, logo=logo, sign_off=True, paper="letter")
    assert list(pdf.pages[0].mediabox) == [0, 0, 612, 792]
    assert "Signature" in text_of(pdf.pages[-1])


def test_templates_replace_one_file_and_keep_the_rest(tmp_path):
    ev = rm.evaluate(truth=[1.5, 2], predicted=[1, 2], measures=["mae"])
    own = tmp_path / "own"
    (own / "sections").mkdir(parents=True)
    with pytest.raises(rm.InputError, match="holds no file that replaces"):
        html_of(ev, tmp_path, templates=own)
    (own / "extra.css").write_text("h1 { color: teal }")
    (own / "sections/glossary.html").write_text("<p id=own>{{ evaluation.value('mae') }}</p>")
    html = html_of(ev, tmp_path, templates=own)
    assert (html.find(id="own").text, sections(html)) == ("0.25", ALWAYS - {"glossary"})
    assert "teal" in html.style.text
    (own / "sections/glossary.html").write_text("\n{% if %}")
    with pytest.raises(rm.InputError, match=r"glossary.html, line 2"):
        html_of(ev, tmp_path, templates=own)
