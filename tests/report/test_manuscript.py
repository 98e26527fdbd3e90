"""What an editor asks for: numbers, captions, names, and the picture that each model needs."""

import re

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix, recall_score, roc_auc_score

import rbridge_metrics as rm
from tests.support.cohorts import assert_no_mismatch, cohort, evaluate
from tests.support.reports import Report, html_of, pdf_of, table, words_of
from tests.support.samples import DEMO, rows

PIMA = pd.read_csv(DEMO / "pima.csv")
RISKS = {"truth": "diabetes", "positive": "Yes", "bootstrap": 0}
LETTERS = [*"abcdefghijklmnopqrst"]


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    ev = rm.evaluate(
        PIMA,
        **RISKS,
        score=["glm", "knn"],
        by="age_group",
        threshold=0.2,
        require="glm/auc@35+>=0.99",
        warn="auc>=0.83",
    )
    labels = {"glm": "Published score", "diabetes": "type 2 diabetes", "35+": "Older"}
    labels |= {"age_group": "Age", "Yes": "Diabetic"}
    return Report(ev, tmp_path_factory.mktemp("paper"), ("docx", "md", "json"), labels=labels)


@pytest.fixture(scope="module")
def letters():
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 20, 1500)
    logits = rng.normal(size=(1500, 20)) + np.eye(20)[truth] * (1 + truth[:, None] / 6)
    frame = pd.DataFrame(np.exp(logits) / np.exp(logits).sum(axis=1)[:, None], columns=LETTERS)
    return frame.assign(called=frame.idxmax(axis=1), truth=np.array(LETTERS)[truth])


class TestForAManuscript:
    @pytest.mark.parametrize(("kind", "tag"), [("Table", ".numbers, .matrix"), ("Figure", "img")])
    def test_all_are_numbered_in_order_in_every_format(self, paper, kind, tag):
        html, word, _ = paper.editable
        expected = [f"{kind} {number}." for number in range(1, len(html.select(tag)) + 1)]
        assert [n.text for n in html.select(".number") if n.text.startswith(kind)] == expected
        captions = word.element.xpath("//w:p[w:pPr/w:pStyle/@w:val='Caption']")
        in_word = [re.match(rf"{kind} \d+\.", caption.text) for caption in captions]
        assert [match[0] for match in in_word if match] == expected

    def test_word_has_intervals_in_brackets_and_legends_in_their_pictures(self, paper):
        _, word, _ = paper.editable
        low, high = paper.result.interval("oe_ratio", model="glm")
        estimate = paper.result.value("oe_ratio", model="glm")
        cells = [cell.text for row in word.tables[0].rows for cell in row.cells]
        assert f"{estimate:.3f}\n({low:.3f}\xa0to\xa0{high:.3f})" in cells
        assert all("\n(" in cell for cell in cells if "(" in cell)  # so the columns line up
        assert "Ideal" in paper.html.text
        assert "Ideal" not in word.element.xml.replace("Ideally", "")

    def test_labels_rename_all_that_is_shown_and_nothing_that_is_saved(self, paper):
        paper.html.find(id="provenance").decompose()
        text = words_of(paper.html.body)
        assert not re.search(r"glm|age_group|35\+|Yes|“diabetes”", text)
        assert "for “Published score” in “Age: Older”" in text
        saved = rm.load(paper._files["json"])
        assert saved.metrics.equals(paper.result.metrics)

    def test_a_label_does_not_name_a_group_that_is_withheld(self, tmp_path):
        frame = PIMA.assign(doctor=["d7"] * 2 + ["d1"] * 530)
        ev = rm.evaluate(frame, **RISKS, score="glm", by="doctor", measures="auc")
        pdf = pdf_of(ev, tmp_path, labels={"d7": "Dr Rare", "d1": "Dr Common"})
        text = " ".join(page.extract_text() for page in pdf.pages)
        assert "Dr Common" in text
        assert "Dr Rare" not in text + pdf.attachments["evaluation.json"][0].decode()

    def test_a_label_of_nothing_is_refused(self, paper, tmp_path):
        with pytest.raises(rm.InputError, match='Did you mean "glm"'):
            rm.write_report(paper.result, tmp_path / "r.json", labels={"gml": "A"})

    def test_a_caution_is_worded_once(self, tmp_path):
        ev = rm.evaluate(rows(60), truth="amount", predicted=["fit", "rough"], by="region")
        text = words_of(html_of(ev, tmp_path, sections=["groups", "figures"]))
        cautions = set(ev.metrics["caution"].dropna())
        assert max(map(text.count, cautions)) == 1
        assert "† See the note to Table 1." in text


class TestTheVerdict:
    def test_it_is_one_sentence_and_a_line_for_each_failure(self, paper):
        verdict = paper.html.select_one(".verdict")
        assert verdict.strong.text == "Requirements not met by “Published score” in “Age: Older”."
        assert [words_of(line).split(":")[0] for line in verdict.select(".line")] == [
            "Not met",
            "Warning",
            "No requirement applies to “knn”.",
        ]

    def test_a_warning_that_is_met_is_still_told_from_a_requirement(self, tmp_path):
        ev = rm.evaluate(PIMA, **RISKS, score="glm", require="auc>=0.7", warn="auc>=0.8")
        rm.write_report(ev, tmp_path / "saved.json")
        text = words_of(html_of(rm.load(tmp_path / "saved.json"), tmp_path, sections="summary"))
        assert "was: AUC at least 0.7. No warning was raised, as this condition holds" in text

    def test_a_pull_request_has_the_failing_cell_marked(self, paper):
        page_one, _, _ = paper.text("md").partition("<details>")
        (knn,) = re.findall(r"(?m)^\| knn \| 🔶 \*\*(0\.\d+)", page_one)
        assert knn == f"{roc_auc_score(PIMA['diabetes'], PIMA['knn']):.3f}"

    def test_an_empty_cell_has_a_reason(self, tmp_path):
        ev = rm.evaluate(PIMA.assign(points=PIMA["knn"] * 50), **RISKS, score=["glm", "points"])
        page = html_of(ev, tmp_path, sections="summary")
        assert table(page, "Model")[1]["O:E ratio"] == "–"
        assert "A dash for “points” marks a measure" in words_of(page)


class TestRisks:
    def test_the_gain_over_treating_all_is_a_mean_with_its_standard_error(self):
        is_event, is_spared = PIMA["diabetes"] == "Yes", PIMA["glm"] < 0.2
        gains = is_spared * np.where(is_event, -1, 0.2 / 0.8)
        ev = rm.evaluate(
            PIMA, **RISKS, score="glm", threshold=0.2, measures="net_benefit_gain", check_r=True
        )
        assert ev.value("net_benefit_gain") == pytest.approx(gains.mean())
        assert ev.metrics["std_error"].item() == pytest.approx(gains.sem())
        assert_no_mismatch(ev)

    def test_the_verdict_gives_that_gain_with_its_interval(self, tmp_path):
        ev = rm.evaluate(PIMA, **RISKS, score="glm", threshold=0.2)
        gain = ev.table("at_thresholds").query("measure == 'net_benefit_gain'").iloc[0]
        estimate, low, high = (f"{100 * gain[key]:.1f}" for key in ("estimate", "low", "high"))
        said = f"all is {estimate} true positives per 100 rows (95% interval {low} to {high})"
        assert said in words_of(html_of(ev, tmp_path, sections="summary"))

    def test_the_decision_curve_ends_at_three_times_the_odds_of_the_threshold(self):
        ax = rm.evaluate(PIMA, **RISKS, score="glm", threshold=0.1).plot("decision_curve")
        assert ax.get_xlim()[1] == pytest.approx(1.02 * 0.25)
        plt.close(ax.figure)

    def test_the_distribution_is_of_all_rows_however_they_were_censored(self):
        frame = cohort(400)
        bins = evaluate(frame).table("risk_distribution")
        counts, _ = np.histogram(frame["new"], [*bins["start"], 1])
        assert bins["share"].to_numpy() == pytest.approx(counts / 400)

    def test_a_forest_plot_has_each_models_overall_line(self, paper):
        lines = table(paper.html.find(id="groups"), "Age")
        (first,) = [at for at, line in enumerate(lines) if line["Age"] == "All rows"]
        for line, model in zip(lines[first:], ("glm", "knn"), strict=False):
            assert line["AUC"].startswith(f"{roc_auc_score(PIMA['diabetes'], PIMA[model]):.3f}")
        assert len({mark["style"] for mark in paper.html.select("#groups .reference")}) == 2


class TestManyClasses:
    def test_a_gate_on_each_class(self, letters):
        ev = rm.evaluate(letters, truth="truth", predicted="called", require="recall[each]>=0.5")
        recalls = recall_score(letters["truth"], letters["called"], average=None)
        assert ev.requirements["label"].tolist() == LETTERS
        assert ev.requirements["value"].to_numpy() == pytest.approx(recalls)
        assert ev.requirements["met"].tolist() == list(recalls >= 0.5)

    def test_a_class_that_is_never_observed_does_not_meet_it(self):
        given = {"truth": [*"aabb"], "predicted": [*"aabb"], "levels": [*"abc"]}
        ev = rm.evaluate(**given, require="recall[each]>=0.5")
        assert ev.requirements["met"].tolist() == [True, True, False]

    def test_page_one_has_the_weakest_classes_and_the_confidence(self, letters, tmp_path):
        ev = rm.evaluate(letters, truth="truth", probabilities=LETTERS, bootstrap=0)
        html = html_of(ev, tmp_path)
        page, counts = html.find(id="page-one"), confusion_matrix(letters.truth, letters.called)
        weakest = np.argsort(counts.diagonal() / counts.sum(axis=1), kind="stable")[:5]
        shown = [(line["Class"], int(line["Rows"])) for line in table(page, "Class")]
        assert shown == [(LETTERS[code], counts[code].sum()) for code in weakest]

        confidence = letters[LETTERS].max(axis=1)
        gaps = ((letters.truth == letters.called) - confidence).groupby(np.ceil(10 * confidence))
        assert [image["alt"] for image in page("img")] == ["Confidence against accuracy"]
        assert f"(ECE), is {gaps.sum().abs().sum() / 1500:.3f}." in words_of(page)
        assert "#" not in html.select_one(".matrix").text


def test_a_regression_has_its_weighted_means_on_page_one(tmp_path):
    frame = rows()
    ev = rm.evaluate(frame, truth="amount", predicted=["fit", "rough"], weights="w", bootstrap=0)
    page = html_of(ev, tmp_path, sections="summary")
    means = np.average(frame[["amount", "fit", "rough"]], axis=0, weights=frame["w"])
    said = "value is {:.2f}, and the mean prediction is {:.2f} for “fit” and {:.2f} for “rough”."
    assert said.format(*means) in words_of(page)
    assert "Actual against expected" in [image["alt"] for image in page("img")]


def test_a_cross_validation_has_the_spread_of_its_folds(tmp_path):
    ev = rm.evaluate(PIMA, **RISKS, score="glm", fold="fold", measures="auc")
    html = html_of(ev, tmp_path, sections=["summary", "folds"])
    aucs = [roc_auc_score(fold["diabetes"], fold["glm"]) for _, fold in PIMA.groupby("fold")]
    assert f"the AUC ranges from {min(aucs):.3f} to {max(aucs):.3f}." in words_of(html)
    assert table(html.find(id="folds"), "Fold")[-2]["AUC"] == f"{np.std(aucs, ddof=1):.3f}"


class TestTheConsole:
    def test_a_result_prints_its_headlines_and_what_is_missed(self):
        gates = ["auc@each>=0.6", "brier@each<=0.3", "auc@35+>=0.99"]
        ev = rm.evaluate(PIMA, **RISKS, score=["glm", "knn"], by="age_group", require=gates)
        lines = str(ev).splitlines()
        assert len(lines) <= 15
        assert lines[2].startswith("AUC")
        assert sum("NOT met" in line for line in lines) == 2
        assert "2 of the 3 gates are met throughout" in "".join(lines)

    def test_an_unknown_measure_gets_the_nearest_names(self):
        with pytest.raises(rm.InputError, match="The nearest names are") as error:
            rm.evaluate(PIMA, **RISKS, score="glm", measures="goodness")
        assert len(str(error.value)) < 200
