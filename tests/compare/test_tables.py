"""Tables of expected figures. Theirs come from scikit-learn, or from R's printed output."""

import hashlib
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from docx import Document
from pypdf import PdfReader
from sklearn import metrics

import rbridge_metrics as rm
from tests.support.private import _r, main
from tests.support.samples import DEMO

PIMA = pd.read_csv(DEMO / "pima.csv")
GLM = {"truth": "diabetes", "score": "glm", "positive": "Yes"}
FLAGS = [str(DEMO / "pima.csv"), "--truth", "diabetes", "--score", "glm", "--positive", "Yes"]
EVENT, CALLED = PIMA.diabetes == "Yes", PIMA.glm >= 0.5
AUC, KNN_AUC = (metrics.roc_auc_score(EVENT, PIMA[model]) for model in ("glm", "knn"))
NPV = metrics.precision_score(~EVENT, ~CALLED)


def statuses(expected, rows=PIMA, **more):
    return list(rm.verify(expected, rows, **GLM | more).table.status)


@pytest.fixture(autouse=True)
def no_r(monkeypatch):
    monkeypatch.setattr(_r, "separate_worker", None)


def test_the_table():
    result = rm.verify({"AUC": "0.8476", "Sensitivity": 0.8845, "n": 532}, PIMA, **GLM)
    table = result.table
    assert list(table) == [
        "name",
        "theirs",
        "measure",
        "ours",
        "status",
        "conventions",
        "ok",
        "accept",
        "reason",
        "line",
        "call",
        "port",
    ]
    assert list(table.status) == ["match", "explained", "match"]
    assert list(table.theirs) == [0.8476, 0.8845, 532]
    assert list(table.ours[:2]) == pytest.approx([AUC, metrics.recall_score(EVENT, CALLED)])
    assert table.conventions[1][0].startswith('the other class, "No"')
    assert (result.ok, list(table.ok)) == (False, [True, False, True])


@pytest.mark.parametrize(
    ("name", "value", "status"),
    [
        ("auc", "0.85", "match"),
        ("auc", "0.850", "unexplained"),
        ("auc", "84.8%", "match"),
        ("AUC (%)", 84.8, "match"),
        ("auc", AUC * (1 + 1e-6), "unexplained"),
        ("auc", "0.8", "not_compared"),
        ("auc", 1, "not_compared"),
        ("auc", "0.6", "unexplained"),
        ("auc", np.nan, "unexplained"),
        ("test_roc_auc", AUC, "match"),
        ("classif.auc", AUC, "match"),
        ("final AUC of the model", 0.9123, "unexplained"),
        ("sensitivity", "0.88", "unexplained"),
        ("accuracy", AUC, "unexplained"),
        ("specificity", NPV, "explained"),  # truth and prediction are exchanged
        ("sensitivity", NPV, "explained"),
        ("f1", NPV, "unexplained"),
        ("auc", "0.8141", "unexplained"),
        ("auc.low", "0.8141", "match"),
        ("auc.high", "0.8141", "unexplained"),
        ("accuracy lower", "0.7469", "explained"),
        ("kappa lower", "0.4", "not_compared"),
        ("auc_sd", 0.02, "not_compared"),
        ("1-specificity", 0.1155, "match"),
        ("sensitivity at 90% specificity", 0.55, "not_compared"),
        ("sensitivity at 0.3", metrics.recall_score(EVENT, PIMA.glm >= 0.3), "explained"),
        ("sensitivity at 0.3", metrics.recall_score(EVENT, PIMA.glm >= 0.4), "unexplained"),
        ("mae", 0.38, "not_compared"),
        ("cost", 0.38, "not_compared"),
        ("accuracy_p_value", "<0.001", "match"),
        ("neg_log_loss", -metrics.log_loss(EVENT, PIMA.glm), "explained"),
    ],
)
def test_one_figure(name, value, status):
    assert statuses({name: value}) == [status]


def test_a_misnamed_figure_is_told_for_what_it_is():
    assert "but it fits AUC" in str(rm.verify({"accuracy": AUC}, PIMA, **GLM))


def test_a_name_binds_the_model_and_the_rows():
    both = {"score": ["glm", "knn"], "by": "age_group", "fold": "fold"}
    old = PIMA[PIMA.age_group == "35+"]
    of_old = metrics.roc_auc_score(old.diabetes, old.glm)
    right = {"knn": {"auc": KNN_AUC}, "auc_glm": AUC, "glm auc 35+": of_old}
    assert statuses(right, **both) == ["match"] * 3
    wrong = {"glm": {"auc": KNN_AUC}, "21-24": {"glm auc": of_old}, "Fold1": {"glm auc": AUC}}
    assert statuses(wrong, **both) == ["unexplained"] * 3


def test_groups_called_low_and_high_are_not_ends_of_intervals():
    rows = PIMA.assign(risk=np.where(PIMA.knn > 0.3, "high", "low"))
    each = {k: metrics.roc_auc_score(part.diabetes, part.glm) for k, part in rows.groupby("risk")}
    assert statuses({"auc": each}, rows, by="risk") == ["match"] * 2


def test_scikit_learns_report():
    report = metrics.classification_report(EVENT * 1, CALLED * 1, output_dict=True)
    for expected in (report, pd.DataFrame(report).drop(columns="accuracy").T):
        table = rm.verify(expected, truth=EVENT * 1, predicted=CALLED * 1).table
        assert set(table.status) == {"match"}


def test_numbers_of_rows_and_models_are_not_classes(tmp_path):
    recall = metrics.recall_score(EVENT, CALLED)
    pd.DataFrame({"recall": [recall]}).to_csv(tmp_path / "expected.csv")
    for expected in (tmp_path / "expected.csv", {"model 0": {"recall": recall}}):
        table = rm.verify(expected, truth=EVENT * 1, predicted=CALLED * 1).table
        assert list(table.status) == ["match"]


def test_dropped_rows_are_a_convention_unless_asked_for():
    rows = PIMA.assign(glm=PIMA.glm.mask(PIMA.id <= 3))
    expected = {"auc": metrics.roc_auc_score(EVENT[3:], PIMA.glm[3:])}
    assert statuses(expected, rows) + statuses(expected, rows, missing="drop") == [
        "explained",
        "match",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "measure,value\nAUC,0.8476\nBrier score,0.1470\n",
        "AUC,0.8476\nBrier score,0.1470\n",
        "AUC,Brier\n0.8476,0.1470\n",
        '"","x"\n"auc",0.8476\n"brier",0.1470\n',
        "\ufeffKennzahl;Wert\r\nAUC;0,8476\r\nBrier;0,1470\r\n",
        "Metric\tSAS\tComment\nC statistic\t84.76%\tsee page 4\nBrier\t0.1470\t\n",
        ",metric,value\n0,auc,0.8476\n1,brier,0.1470\n",
        '{"auc": 0.8476, "test": {"brier": 0.1470}}',
        '[{"name": "auc", "value": 0.8476}, {"name": "brier", "value": 0.1470}]',
    ],
)
def test_files_keep_their_trailing_zeros(tmp_path, text):
    path = tmp_path / ("expected.json" if text[0] in "[{" else "expected.csv")
    path.write_bytes(text.encode())
    assert statuses(path) == ["match", "unexplained"]


def test_frames_and_workbooks(tmp_path):
    columns = {"metric": ["auc", "brier"], "estimate": [0.8476, 0.1571], "lower": [0.8141, None]}
    pd.DataFrame(columns).to_excel(tmp_path / "expected.xlsx", index=False)
    for expected in (pd.DataFrame(columns), pl.DataFrame(columns), tmp_path / "expected.xlsx"):
        assert statuses(expected) == ["match", "match", "unexplained"]
    assert statuses(pd.Series({"auc": 0.8476})) == ["match"]
    assert statuses({"AUC": "0.848 (0.814 to 0.891)"}) == ["match", "match", "unexplained"]


@pytest.mark.parametrize(
    ("expected", "message"),
    [
        ({"auc": "0.8a5"}, 'The figure "auc" is "0.8a5"'),
        (pd.DataFrame({"name": ["auc", "f1"], "value": ["O.85", "0.6375"]}), 'is "O.85"'),
        (0.85, "Give the figures first"),
        ("absent.R", "There is no file"),
        ({f"x{k}": k for k in range(5001)}, "more than 5,000"),
    ],
)
def test_bad_figures_are_refused(expected, message):
    with pytest.raises(rm.InputError, match=message):
        statuses(expected)


def test_the_command_and_its_reports(tmp_path, capsys):
    table = tmp_path / "expected.csv"
    table.write_text("name,value\nauc,0.8476\nkappa,0.4941\nsens,0.8845\n<b>auc,532\n")
    outputs = [tmp_path / f"out.{suffix}" for suffix in ("pdf", "html", "md", "docx", "json")]
    assert main(["verify", str(table), *FLAGS, *(f"--output={path}" for path in outputs)]) == 1
    verdict = "1 figure is unexplained."
    pdf, html, markdown, word, stored = outputs
    digest = hashlib.sha256(table.read_bytes()).hexdigest()
    assert verdict in capsys.readouterr().out
    assert verdict in PdfReader(pdf).pages[0].extract_text()
    assert verdict in "".join(each.text for each in Document(word).paragraphs)
    assert digest in markdown.read_text()
    assert "&lt;b&gt;auc" in html.read_text()
    content = json.loads(stored.read_text())
    assert (content["ok"], content["setup"]["source_sha256"]) == (False, digest)
    assert content["figures"]["status"] == ["match", "unexplained", "explained", "not_compared"]
    assert main(["verify", str(table), *FLAGS, "-o", str(table)]) == 2
    table.write_text("name,value\nauc,0.8476\n")
    assert main(["verify", str(table), *FLAGS]) == 0


def test_a_notebook_shows_names_as_text():
    html = rm.verify({"<b>auc": {"auc": 0.8476}}, PIMA, **GLM)._repr_html_()
    assert "&lt;b&gt;auc" in html
    assert "The figures match." in html
