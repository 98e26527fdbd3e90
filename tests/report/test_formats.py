"""Word and Markdown, read back by other parsers and held against the HTML."""

import io
import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markupsafe import escape
from PIL import Image

import rbridge_metrics as rm
from tests.support.private import html_blocks, to_markdown
from tests.support.reports import Report, parsed
from tests.support.samples import TASKS

FIGURE = re.compile(r"−?\d+\.\d+")
AWKWARD = ["a|b", "**x**", "<b>y</b>", "@team", "#12", "$1$", "`z`\\", "[l](u)", "\x1b[2J", "_u_"]
KINDS = [*TASKS, "reconciliation"]


def written(result, folder, **document):
    return Report(result, folder, **document).editable


def text_of(word):
    return "\n".join(paragraph.text for paragraph in word.element.xpath("//w:p"))


@pytest.fixture(scope="module")
def small():
    return rm.reconcile(list("ab"), list("ab"))


@pytest.mark.parametrize("kind", KINDS)
def test_every_section_and_every_figure_in_a_table_is_there(kind, reports):
    html, word, markdown = reports(kind).editable
    sections = [each.text.strip() for each in html("h2")]
    assert [each.text for each in word.paragraphs if each.style.name == "Heading 1"] == sections
    of_charts_alone = [each.text.strip() for each in html.select(".of-pictures > h2")]
    with_text = [section for section in sections if section not in of_charts_alone]
    assert [each.text for each in markdown("h2")] == with_text
    figures = {found for cell in html("td") for found in FIGURE.findall(cell.get_text(" "))}
    assert len(figures) > 10
    in_word = " ".join(each.text for each in word.element.xpath("//w:tc/w:p"))
    assert figures <= set(FIGURE.findall(in_word))
    assert figures <= set(FIGURE.findall(" ".join(cell.text for cell in markdown("td"))))
    assert len(markdown("table")) == len(html.select("table, .tiles"))


@pytest.mark.parametrize("kind", KINDS)
def test_word_has_each_chart_as_a_described_picture_and_repeats_header_rows(kind, reports):
    html, word, _ = reports(kind).editable
    described = word.element.xpath("//wp:docPr/@descr")
    forests = [each for each in described if each.startswith("Forest plot")]
    assert [each for each in described if each not in forests] == [i["alt"] for i in html("img")]
    assert len(forests) == len(html.select(".plot"))
    assert {part.content_type for part in word.part.package.image_parts} == {"image/png"}
    assert len(word.element.xpath("//w:tblHeader")) == len(html.select("thead tr, .tiles"))


def test_markdown_has_page_one_in_thirty_lines_and_folds_the_rest(monitoring):
    text = monitoring.text("md")
    shown, folded = text.split("<details>")
    assert len([line for line in shown.splitlines() if line]) <= 30
    assert "Requirements not met in “Dec-25”" in shown
    assert re.search(r"\| Dec-25 \|.*\(not met\)", shown)
    assert "## Methods" in folded
    assert not re.search("(?i)chart|Difference in", text.replace("without its charts", ""))


def test_a_forest_plot_in_word_has_its_whisker_where_the_page_has_it(monitoring):
    html, word, _ = monitoring.editable
    bar = re.findall(r"([\d.]+)%", html.select_one(".plot .bar")["style"])
    left, width = (float(each) / 100 for each in bar)
    ids = word.element.xpath("//wp:inline[starts-with(wp:docPr/@descr, 'Forest')]//a:blip/@r:embed")
    image = np.asarray(Image.open(io.BytesIO(word.part.related_parts[ids[1]].blob)))
    blue = np.flatnonzero((image == (0, 114, 178)).all(axis=2).any(axis=0))
    margin = 50  # pixels on either side of the scale
    ends = (blue[[0, -1]] - margin) / (image.shape[1] - 2 * margin)
    assert ends == pytest.approx([left, left + width], abs=0.01)


def test_the_options_reach_word(small, tmp_path):
    Image.new("RGB", (900, 300)).save(tmp_path / "logo.jpg")
    options = {"title": "T" * 300, "author": "Risk", "logo": tmp_path / "logo.jpg"}
    _, word, _ = written(small, tmp_path, paper="letter", notes="one\ntwo", **options)
    assert word.sections[0].page_width.inches == 8.5
    assert (word.core_properties.title, word.core_properties.author) == ("T" * 255, "Risk")
    (logo,) = word.inline_shapes
    assert logo.width / logo.height == pytest.approx(3, rel=1e-3)
    assert "one\ntwo" in text_of(word)
    assert written(small, tmp_path)[1].sections[0].page_width.mm == pytest.approx(210, abs=0.1)


def test_a_logo_that_word_cannot_show_is_not_dropped_in_silence(small, tmp_path):
    (tmp_path / "logo.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg"/>')
    with pytest.warns(UserWarning, match="lacks the picture"):
        rm.write_report(small, tmp_path / "r.docx", logo=tmp_path / "logo.svg")


def test_the_word_file_holds_no_time_of_saving(small, tmp_path, monkeypatch):
    rm.write_report(small, tmp_path / "a.docx")
    monkeypatch.setattr("time.time", lambda: 2e9)
    rm.write_report(small, tmp_path / "b.docx")
    assert (tmp_path / "a.docx").read_bytes() == (tmp_path / "b.docx").read_bytes()


OWN_SECTION = """
<h2>Ours</h2><p class="secret">Hidden</p><p class="print-only">Paper</p><!-- unsaid -->
<h3>Contents</h3><nav><a href="#x">Link</a></nav>
<ol><li>First<ul><li>Inner</li></ul></li><li>Second</li></ol><ol><li>Again</li></ol>
<table>
<thead><tr><th rowspan="2">Model</th><th colspan="2">AUC</th><th></th></tr>
<tr><th>Old</th><th>New</th><th></th></tr></thead>
<tr><th>glm</th><td class="amber" colspan="2">Same</td><td><i></i></td></tr>
</table>"""


def test_a_folder_of_templates_applies(small, tmp_path):
    (tmp_path / "own/sections").mkdir(parents=True)
    (tmp_path / "own/sections/differences.html").write_text(OWN_SECTION)
    css = "h2 { color: #500778 } .secret { display: none } .amber { background: rgb(255, 191, 0) }"
    (tmp_path / "own/extra.css").write_text(css)
    _, word, markdown = written(small, tmp_path, templates=tmp_path / "own")
    assert not re.search("Hidden|Paper|unsaid|Contents|Link", text_of(word) + markdown.text)
    assert str(word.styles["Heading 1"].font.color.rgb) == "500778"
    table = word.tables[-1]
    cells = [[cell.text for cell in row.cells] for row in table.rows]
    assert cells == [["Model", "AUC", "AUC"], ["Model", "Old", "New"], ["glm", "Same", "Same"]]
    assert table.cell(2, 1)._tc.xpath(".//w:shd/@w:fill") == ["FFBF00"]
    first, second, again = word.element.xpath("//w:numId/@w:val")
    assert first == second != again
    cells = [cell.text for cell in markdown("table")[-1](["th", "td"])]
    assert cells == ["Model", "AUC: Old", "AUC: New", "glm", "Same", ""]
    assert markdown.select_one("ol > li > ul > li").text == "Inner"


def test_users_text_stays_text(tmp_path):
    frame = pd.DataFrame({"a": AWKWARD, "b": AWKWARD[::-1]})
    title = " ".join(AWKWARD) + "\0"
    result = rm.reconcile(frame, frame, predicted=["a", "b"])
    _, word, markdown = written(result, tmp_path, title=title, author=title, notes="# a\n---\n1. b")
    shown = [label.replace("\x1b", "\\x1b") for label in AWKWARD]
    assert markdown.h1.text == word.core_properties.title == " ".join(shown) + "\\x00"
    assert set(shown) <= {cell.text for cell in markdown("td")}
    assert set(shown) <= set(text_of(word).splitlines())
    assert "# a\n---\n1. b" in markdown.text
    # GitHub makes mentions, links and formulas of any text that is not code.
    assert not [
        text for text in markdown(string=re.compile(r"[@$]|#\d")) if text.parent.name != "code"
    ]


PIECES = [*"\\`*_[]()<>|#~&!@$-+=:.1a ", "```", "&amp;", "www.", "1. ", "<i>"]
TEXTS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join).filter(str.strip)


@settings(max_examples=80)
@given(TEXTS)
@example("@a\\|b")
def test_any_text_survives_markdown_in_any_place(text):
    places = "<h2>{0}</h2><p>{0}</p><p><b>{0}</b></p><ul><li>{0}</li></ul>"
    places += "<table><tr><th>{0}</th></tr><tr><td><code>{0}</code></td></tr></table>"
    page = parsed(to_markdown(html_blocks.read(places.format(escape(text)))))
    found = [each.text for each in page(["h2", "p", "li", "th", "td"])]
    assert found == [" ".join(text.split())] * 6


def test_an_interval_stands_apart_and_words_settings_are_valid(tmp_path):
    ev = rm.evaluate(truth=[0, 1, 1, 0, 1], score=[0.2, 0.7, 0.4, 0.5, 0.9], bootstrap=20)
    rm.write_report(ev, [tmp_path / "r.md", tmp_path / "r.docx"])
    text = (tmp_path / "r.md").read_text()
    assert re.search(r"\d \(\d\.\d+ to ", text)
    assert not re.search(r"\d\(|\( ", text)
    settings = zipfile.ZipFile(tmp_path / "r.docx").read("word/settings.xml").decode()
    assert re.search(r'<w:zoom [^>]*w:percent="100"', settings)
