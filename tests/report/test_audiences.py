"""Audiences, the choice of sections, and the Methods paragraph."""

import re
from pathlib import Path

import pandas as pd
import pytest

import rbridge_metrics as rm
from tests.support.cohorts import FIVE_YEARS, GBSG
from tests.support.private import TASKS, main, methods_texts
from tests.support.reports import html_of, layout_of, pdf_of, sections, text_of, words_of
from tests.support.samples import DEMO, rows

PIMA = {"truth": "diabetes", "positive": "Yes", "score": "glm", "bootstrap": 0}


@pytest.fixture(scope="module")
def risks():
    return rm.evaluate(DEMO / "pima.csv", **PIMA, by="age_group", threshold=0.2)


@pytest.fixture(scope="module")
def clinical(risks, tmp_path_factory):
    return html_of(risks, tmp_path_factory.mktemp("clinical"), audience="clinical")


def test_clinical_speaks_of_patients_in_tripods_order(clinical):
    order = [each["id"] for each in clinical("section")][:4]
    assert order == ["summary", "discrimination", "calibration", "thresholds"]
    assert "532 patients, with 177 events" in words_of(clinical.main)
    assert not re.search(r"\brows? (?!and)|CAP|Lift|Youden|Precision", clinical.main.text)
    assert layout_of(clinical).body <= 4


def test_credit_speaks_of_obligors_and_leaves_out_what_banks_do_not_use(monitoring, tmp_path):
    for html in (
        monitoring.html,
        html_of(monitoring.result, tmp_path, audience="credit", sections="all"),
    ):
        html.find(id="provenance").decompose()
        assert {"Period", "Obligors", "Defaults"} <= {each.text for each in html("th")}
        assert "Predicted and observed values by “rating”" in html.text
        unwanted = r"\b([Ee]vents?|[Ss]plits?|Decision curve|Net benefit|Accuracy|Kappa)\b"
        assert not re.search(unwanted, " ".join(each.text for each in html.select("p, th, h2, h4")))


def test_users_own_words_are_not_reworded(tmp_path):
    frame = rows().rename(columns={"p": "row split", "region": "subgroup"})
    given = {"truth": "event", "positive": "yes", "score": ["row split", "q"], "by": "subgroup"}
    html = html_of(rm.evaluate(frame, **given, bootstrap=0), tmp_path, audience="credit")
    assert "obligor period" not in html.text
    assert {"row split", "subgroup"} <= {each.text for each in html("th")}
    assert "“event”" in html.text


def test_rows_are_not_called_patients_when_a_patient_has_several(tmp_path):
    frame = pd.concat([pd.read_csv(DEMO / "pima.csv")] * 2)
    html = html_of(
        rm.evaluate(frame, **PIMA, id="id"), tmp_path, audience="clinical", sections="summary"
    )
    assert "532 patients, with 177 events (33%), from 1,064 rows" in words_of(html.body)


def test_a_house_adds_an_audience_and_a_section(risks, tmp_path):
    for folder in ("audiences", "sections"):
        (tmp_path / "house" / folder).mkdir(parents=True)
    (tmp_path / "house/sections/ours.html").write_text('<section id="ours"></section>')
    (file := tmp_path / "house/audiences/claims.toml").write_text(
        'headlines = [["ks", "brier"], ["auc"]]\nsections = ["summary", "ours"]\nappendix = []\n'
        'words = {row = "insured person"}'
    )
    html = html_of(risks, tmp_path, audience="claims", templates=tmp_path / "house")
    assert sections(html) == {"summary", "ours"}
    assert [each.text for each in html.select(".name")][:2] == ["Brier score", "AUC"]
    assert "532 insured persons" in html.text
    for text, message in (("section = []", 'Did you mean "sections"'), ("words = 1", "words")):
        file.write_text(text)
        with pytest.raises(rm.InputError, match=message):
            html_of(risks, tmp_path, audience="claims", templates=tmp_path / "house")


def test_a_section_that_its_user_rewrote_is_there_for_any_audience(risks, tmp_path):
    (tmp_path / "house/sections").mkdir(parents=True)
    (tmp_path / "house/sections/figures.html").write_text("{{ evaluation.value('auc') | figure }}!")
    assert (
        "0.848!" in html_of(risks, tmp_path, audience="clinical", templates=tmp_path / "house").text
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"audience": "clinic"}, 'Did you mean "clinical"'),
        ({"sections": ["sumary"]}, 'Did you mean "summary"'),
        ({"sections": ["agreement"]}, "no section"),
        ({"sections": []}, "at least one"),
    ],
)
def test_unknown_names_are_refused_before_anything_is_saved(options, message, risks, tmp_path):
    with pytest.raises(rm.InputError, match=message):
        rm.write_report(risks, tmp_path / "r.json", **options)
    with pytest.raises(rm.InputError, match="for the report of an evaluation"):
        rm.write_report(rm.reconcile(["a"], ["a"]), tmp_path / "r.json", **options)
    assert not list(tmp_path.iterdir())


def test_the_command_takes_them_and_a_saved_evaluation_keeps_them(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "r.toml").write_text('audience = "clinical"\nsections = ["summary", "methods"]')
    columns = "--truth status --time days --score full --horizon 1826 --no-r --bootstrap 0"
    assert main(f"report {GBSG} {columns} --config r.toml --time-unit d -o r.json".split()) == 0
    html = html_of(rm.load("r.json"), tmp_path)
    assert sections(html) == {"summary", "methods"}
    assert re.search(r"686 patients.*1,826 d ", html.text)
    assert main(["report", "r.json", "--sections", "glossary,figures", "-o", "r.html"]) == 0
    assert "Follow-up" not in (tmp_path / "r.html").read_text()


def test_all_has_what_is_otherwise_left_out(checked, tmp_path):
    full = html_of(checked.result, tmp_path, sections="all")
    for words in ("CAP (gains) curve", "Youden's index", "Confusion matrix at the default"):
        assert words in full.text
        assert words not in checked.html.text


def test_the_glossary_has_just_what_is_shown(clinical, risks, tmp_path):
    def entries(html):
        return [each.text for each in html.select(".glossary th")]

    elsewhere = {each.text for each in clinical.select(".numbers th, .name")}
    assert set(entries(clinical)) <= elsewhere
    assert "ICI" in entries(clinical)
    short = html_of(risks, tmp_path, sections=["summary", "glossary"])
    assert entries(short) == [each.text for each in short.select(".name")]


def test_no_word_is_broken_in_a_table(tmp_path):
    names = ["gradient_boosting", "regularised", "randomforest"]
    scores = {name: rows()["p"] ** power for power, name in enumerate(names, 1)}
    given = {"positive": "yes", "split": rows()["set"], "by": rows()["region"], "bootstrap": 0}
    ev = rm.evaluate(truth=rows()["event"], score=scores, **given)
    text = text_of(*pdf_of(ev, tmp_path).pages)
    text = text.replace("_ ", "_")  # a narrow heading may break after an underscore
    assert all(text.count(name[:6]) == text.count(name) > 5 for name in names)


class TestMethods:
    def test_they_are_those_of_what_is_shown_with_just_their_references(self, clinical):
        text, cited = words_of(clinical.find(id="methods")), clinical.select(".references li")
        for words in (
            *("DeLong's method", "restricted cubic spline, with 4 knots", "threshold of 0.2"),
            *("No patient had a missing", "Cochran's Q", f"pandas {pd.__version__}"),
        ):
            assert words in text
        assert not re.search("bootstrap|censor|Holm|recomputed|@", text)
        numbers = list(dict.fromkeys(re.findall(r"\[(\d+)\]", text)))
        assert numbers == [str(k) for k in range(1, len(cited) + 1)]
        assert cited[int(re.search(r"DeLong's method \[(\d+)", text)[1]) - 1].text.startswith(
            "DeLong"
        )

    def test_they_follow_what_was_asked_for(self, checked, tmp_path):
        ev = rm.evaluate(
            DEMO / "pima.csv", **PIMA | {"bootstrap": 99}, intervals={"auc": "bootstrap"}
        )
        text = words_of(html_of(ev, tmp_path, sections=["summary", "methods"]))
        assert re.search(r"percentile bootstrap \[\d\] for the AUC.*99 replicates", text)
        assert "DeLong" not in text
        assert re.search("Of 532 rows, 3 with a missing.*recomputed in R 4", words_of(checked.html))

    def test_those_of_a_cox_model(self, tmp_path):
        html = html_of(rm.evaluate(GBSG, **FIVE_YEARS, bootstrap=0), tmp_path, audience="clinical")
        text = words_of(html.find(id="methods"))
        assert re.search("time-dependent AUC at 1,826 days.*Kaplan-Meier risk.*jackknife", text)
        assert layout_of(html).body <= 4

    def test_every_closed_form_has_a_sentence_and_every_citation_a_reference(self):
        texts = methods_texts()
        forms = {
            f.method for t in TASKS.values() for m in t.measures.values() for f in m.closed_forms
        }
        assert forms <= texts["intervals"].keys()
        sentences = (Path(rm.__file__).parent / "sentences.toml").read_text(encoding="utf-8")
        cited = set(re.findall(r"@(\w+)", str(texts))) | set(re.findall(r"\[@(\w+)", sentences))
        assert cited == texts["references"].keys()


def test_the_methods_say_which_figure_had_which_method(tmp_path):
    rows = pd.read_csv(DEMO / "pima.csv").assign(part=["a"] * 60 + ["b"] * 236 + ["c"] * 236)
    ev = rm.evaluate(rows, **PIMA, by="part", measures=["auc"])
    assert ev.metrics.query("method != 'DeLong'")["group"].tolist() == ["a"]
    text = words_of(html_of(ev, tmp_path, sections=["groups", "methods"]))
    assert re.search(r"intervals came from DeLong's method \[\d\] for the AUC\.", text)
    assert "The interval of the AUC in “part: a” came instead from Newcombe's method" in text
