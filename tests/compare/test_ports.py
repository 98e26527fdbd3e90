"""Pairing a port with the predictions that a script made."""

import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from pypdf import PdfReader
from scipy import special

import rbridge_metrics as rm
from tests.support.private import _r, main
from tests.support.samples import DEMO
from tests.support.scripts import GLM, codes, remembering

pytestmark = pytest.mark.usefixtures("one_r")

SCRIPT = f"""{GLM}
called <- factor(ifelse(p > 0.3, "Yes", "No"))
caret::confusionMatrix(called, test$type, positive = "Yes")
brier <- mean((p - y)^2)
"""
TWO_MODELS = f"""{SCRIPT}
rival <- glm(type ~ age, binomial, MASS::Pima.tr)
pROC::auc(y, predict(rival, test), direction = "<")
"""
COLUMNS = {"truth": "type", "score": "p", "positive": "Yes", "id": "id"}


@pytest.fixture(scope="module")
def port():
    found = _r.run(f"""{GLM}
        rival <- glm(type ~ age, binomial, MASS::Pima.tr)
        list(type = test$type, p = p, q = predict(rival, test, type = "response"))""")
    return pd.DataFrame(found).assign(id=np.arange(1, 333))


@pytest.fixture(autouse=True)
def once(monkeypatch):
    remembering(monkeypatch)


def test_the_same_predictions_agree_however_they_are_laid_out(verify, port):
    called = np.where(port.p > 0.3, "Yes", "No")
    for rows, changes in (
        (port.iloc[::-1], {}),
        (port, {"id": None}),
        (port.assign(p=1 - port.p), {"positive": "No"}),
        (port.assign(type=port.type == "Yes"), {"positive": None}),
        (port.assign(p=port.p.round(4)), {"tolerance": 1e-4}),
        (port, {"threshold": 0.3}),
        (port.assign(called=called), {"predicted": "called"}),
        (port.assign(called=called), {"predicted": "called", "score": None}),
        (port.assign(No=1 - port.p, Yes=port.p), {"score": None, "probabilities": ["No", "Yes"]}),
    ):
        result = verify(SCRIPT, COLUMNS | changes | {"data": rows})
        assert result.ok, (changes, result)
        assert result.table.port.notna().all() or changes == {"predicted": "called", "score": None}


def test_a_port_that_differs_is_told_why(verify, port):
    shrunk = special.expit(0.9 * special.logit(port.p))
    flipped = port.type.mask(port.id == 9, np.where(port.type == "Yes", "No", "Yes"))
    for rows, changes, cause, said in (
        (port.assign(p=shrunk), {}, {"shrunk"}, "332 of 332 rows differ"),
        (port.assign(p=1 - port.p), {}, {"complement"}, "332 of 332 rows differ"),
        (port.assign(p=port.p.round(3)), {}, {"rounded"}, "rows differ"),
        (port[port.id != 7], {}, {"missing_ids"}, "1 id could not be paired"),
        (port.iloc[[*range(332), 4]], {}, {"duplicated_ids"}, "1 id could not be paired"),
        (port.assign(p=port.p.mask(port.id == 7)), {}, {"missing_ids"}, "could not be paired"),
        (port.assign(type=flipped), {}, set(), "outcome differs in 1 row"),
        (port, {"threshold": 0.5}, set(), "rows differ"),
        (port.iloc[1:], {"id": None}, set(), "paired by position unless id"),
        (port.assign(id=port.id + 1000), {}, set(), "hold its row names"),
    ):
        result = verify(SCRIPT, COLUMNS | changes | {"data": rows})
        assert (result.ok, said in str(result), codes(result) >= cause) == (False, True, True), (
            result
        )


def test_the_ports_figures_are_computed_from_its_predictions(verify, port):
    table = verify(SCRIPT, COLUMNS | {"data": port.assign(p=port.q)}).table.set_index("name")
    is_event = port.type == "Yes"
    assert table.port["Accuracy"] == pytest.approx(((port.q > 0.3) == is_event).mean())
    assert table.port["brier"] == pytest.approx(((port.q - is_event) ** 2).mean())
    assert table.ours["brier"] == pytest.approx(((port.p - is_event) ** 2).mean())
    assert not table.ok["brier"]


def test_it_asks_which_model_is_meant_rather_than_take_the_one_that_fits(verify, port):
    given = COLUMNS | {"data": port}
    with pytest.raises(rm.InputError, match=r"fit \(line 1\).*rival \(line 7\)"):
        verify(TWO_MODELS, given | {"score": {"p": "p"}})
    assert verify(TWO_MODELS, given | {"score": {"fit": "p"}}).status == "incomplete"
    assert [verify(TWO_MODELS, given | {"against": x}).ok for x in ("fit", 1, "rival")] == [1, 1, 0]
    assert "1 figure was recomputed from R's predictions alone" in str(
        verify(TWO_MODELS, given | {"against": "fit"})
    )
    assert verify(TWO_MODELS, given | {"score": {"fit": "p", "rival": "q"}}).ok
    assert verify(TWO_MODELS, given | {"score": ["q", "p"], "against": ["rival", "fit"]}).ok
    with pytest.raises(rm.InputError, match="neither the name nor the line"):
        verify(TWO_MODELS, given | {"against": "forest"})
    with pytest.raises(rm.InputError, match="once for each"):
        verify(TWO_MODELS, given | {"score": ["p", "q"], "against": "fit"})


def test_a_script_with_a_data_of_its_own_is_not_taken_to_use_the_ports(verify, port):
    code = f"data(iris); data <- MASS::Pima.te; nrow(data)\n{SCRIPT}"
    assert not verify(code, COLUMNS | {"data": port.assign(p=port.q)}).ok
    assert verify(code, COLUMNS | {"data": port}).ok


def test_predictions_alone_can_prove_a_port(verify, port):
    assert verify(GLM, COLUMNS | {"data": port}).ok
    assert not verify(GLM, COLUMNS | {"data": port.assign(p=port.q)}).ok


def test_the_report_is_the_evidence(verify, port, tmp_path):
    code = f"set.seed(7) # <b>\n{SCRIPT}mean(p)\nlift <- c(accuracy = 2 * p[[1]])\n"
    rows = port.assign(p=special.expit(0.9 * special.logit(port.p)), id=port.id)
    result = verify(code, COLUMNS | {"data": rows, "ignore": ["lift*"]})
    paths = [tmp_path / f"r.{each}" for each in ("html", "pdf", "json", "md", "docx")]
    rm.write_report(result, paths, identify=True)
    page = BeautifulSoup((tmp_path / "r.html").read_text(), "html.parser")
    text = " ".join(page.get_text(" ").split())
    for said in (
        "The port differs",
        "set.seed(7) at line 1",
        "logits",
        "# <b>",
        "mean(p)",
        "lift*",
    ):
        assert said in text
    assert page.select("#figures .first strong")[-1].text == "Line 6, by hand"
    assert PdfReader(tmp_path / "r.pdf").attachments["verified.R"] == [code.encode()]
    saved = json.loads((tmp_path / "r.json").read_text())
    assert (saved["ok"], saved["ports"][0]["against"]) == (False, "fit (line 2)")


def test_the_command_saves_rs_predictions_and_folds(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cv.R").write_text(
        "library(caret); set.seed(1); "
        'train(mpg ~ wt, mtcars, "lm", trControl = trainControl("cv", 4))'
    )
    assert main(["verify", "cv.R", "--save-predictions", "p.csv", "--save-folds", "f.csv"]) == 0
    assert pd.read_csv("f.csv").groupby("part").size().to_dict() == {"test": 32, "train": 96}
    columns = ["--truth", "truth", "--predicted", "predicted", "--id", "row"]
    assert main(["verify", "cv.R", "p.csv", *columns]) == 0
    assert "The port agrees with the script." in capsys.readouterr().out
    assert main(["verify", "cv.R", "p.csv", *columns, "--save-predictions", "p.csv"]) == 2
    (tmp_path / "plain.R").write_text(SCRIPT)
    assert main(["verify", "plain.R", "--save-folds", "none.csv"]) == 0
    assert not (tmp_path / "none.csv").exists()


def test_the_walkthrough_tells_the_migration(tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "docs/walkthrough.md").read_text()
    shutil.copytree(DEMO, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    statuses = []
    for example in re.findall(r"```shell-session\n(.*?)```", page, re.DOTALL):
        command, *shown = example.replace("\\\n", "").splitlines()
        statuses.append(main(shlex.split(command.removeprefix("$ rbridge"))))
        printed = " ".join(capsys.readouterr().out.split())
        assert [line for line in shown if " ".join(line.split()) not in printed] == []
    assert statuses == [0, 1, 0]
