"""What a report shows."""

import base64
import re

import numpy as np
import pandas as pd
import pytest

import rbridge_metrics as rm
from tests.support.reports import Report, html_of, layout_of, pdf_of, sections, text_of
from tests.support.samples import TASKS, WITH_TOY, rows

ALWAYS = {"summary", "methods", "figures", "glossary", "provenance"}
NASTY = ["<script>alert(1)</script>", "{{ 7*7 }}", "$x^2$", "[bold]", "=1+1", '"); quit()']


EXPECTED = {
    "regression": {"comparison", "splits", "errors"},
    "binary": {"comparison", "discrimination", "thresholds", "calibration"},
    "multiclass": {"calibration", "classes", "discrimination"},
}


def assert_sections(html, expected):
    assert sections(html) == ALWAYS | expected
    assert "Not checked against R" in html.text
    assert not re.search(r"\b(nan|NaN|inf)\b|None(?! of)", html.body.text)


@pytest.mark.parametrize("kind", EXPECTED)
def test_each_task_has_its_sections_and_draws_no_chart_twice(kind, reports):
    html = reports(kind).html
    assert_sections(html, EXPECTED[kind])
    charts = [image["src"] for image in html("img")]
    assert len(set(charts)) == len(charts) > len(html.select("#summary img")) > 0


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (
            {"truth": "kind", "predicted": "guess", "by": "region"},
            {"classes", "groups"},
        ),
        (
            {"truth": "event", "score": "fit", "positive": "no"},
            {"discrimination"},
        ),
        (TASKS["binary"] | {"measures": ["auc"], "fold": "fold"}, {"comparison", "folds"}),
    ],
)
def test_a_section_appears_only_when_the_input_supports_it(arguments, expected, tmp_path):
    assert_sections(html_of(rm.evaluate(rows(), **arguments, bootstrap=20), tmp_path), expected)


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
    score = random.random(200_000)
    ev = rm.evaluate(truth=random.random(len(score)) < score, score=score, bootstrap=0)
    html = html_of(ev, tmp_path)
    assert (tmp_path / "out.html").stat().st_size < 300_000
    links = [tag.get("src") or tag["href"] for tag in html.select("[src], [href]")]
    assert links
    assert all(link.startswith(("data:", "#")) for link in links)
    assert "url(" not in html.style.text


def test_users_text_stays_text(tmp_path):
    frame = pd.DataFrame({NASTY[0]: NASTY * 6, NASTY[1]: NASTY[:5] * 7 + NASTY[5:]})
    frame[NASTY[2]], frame["group"] = frame[NASTY[0]], np.repeat(NASTY, 6)
    ev = rm.evaluate(frame, truth=NASTY[0], predicted=NASTY[1:3], by="group", bootstrap=20)
    document = {"title": " ".join(NASTY[:2]), "author": NASTY[5], "notes": NASTY[0]}
    report = Report(ev, tmp_path, ["pdf"], **document)
    html, printed = report.html, text_of(*report.pdf.pages)
    assert html.find("script") is None
    assert html.h1.text == document["title"]
    for text in NASTY:
        assert text in html.text
        assert text in printed


def test_charts_are_vectors_without_users_text(reports):
    html = reports("binary").html
    charts = [base64.b64decode(image["src"].partition(",")[2]).decode() for image in html("img")]
    assert len(charts) >= 4
    assert all("<svg" in svg and "<image" not in svg and "x^2" not in svg for svg in charts)
    assert "$x^2$" in html.select_one(".legend").text


def crowded(case):
    random, n = np.random.default_rng(0), 2000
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
        pytest.param("long model names", marks=pytest.mark.slow),
        pytest.param("12 models, 50 groups", marks=pytest.mark.slow),
    ],
)
def test_crowded_input_is_summarised_and_never_clipped(case, tmp_path):
    html = html_of(rm.evaluate(**crowded(case), bootstrap=0), tmp_path)
    html.find(id="glossary").decompose()  # it is slow to lay out
    layout = layout_of(html)
    # Where page one is full of text, its charts go to a page of their own.
    assert layout.body <= {"12 models, 50 groups": 7, "long model names": 5}.get(case, 4)
    assert layout.clipped == []
    assert layout.last_page_of_summary == 1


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
