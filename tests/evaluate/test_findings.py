"""Findings that a user must not miss or misread."""

import numpy as np
import pandas as pd

import rbridge_metrics as rm
from tests.support.samples import PIMA_ROWS, RISKS, messages


def test_a_model_that_does_harm_at_its_threshold_is_said_to():
    rows = PIMA_ROWS.assign(
        wrong=np.sqrt(PIMA_ROWS["glm"].sample(frac=1, random_state=0).to_numpy())
    )
    ev = rm.evaluate(rows, **RISKS, score=["glm", "wrong"], threshold=0.6)
    is_case, is_treated = rows["diabetes"] == "Yes", rows["wrong"] >= 0.6
    benefit = (is_treated * (is_case - ~is_case * 0.6 / 0.4)).mean()
    (said,) = messages(ev, "worse_than_default")
    assert said.startswith('"wrong": At a threshold of 0.6, using the model does more harm')
    assert f"none (net benefit lower by {-benefit:.3f}," in said


def test_larger_errors_in_a_group_are_not_called_worse_service():
    rng = np.random.default_rng(0)
    scale = np.repeat([1, 10], 300)
    truth = scale * rng.normal(10, 2, 600)
    rows = pd.DataFrame({"y": truth, "p": truth + scale * rng.normal(size=600), "size": scale})
    (said,) = messages(
        rm.evaluate(rows, truth="y", predicted="p", by="size"), "subgroup_served_worse"
    )
    assert 'larger in "10" than in "1"' in said
    assert said.endswith("the outcome has another size or spread there.")


def test_a_threshold_below_every_risk_is_said_to_tell_nothing():
    ev = rm.evaluate(PIMA_ROWS, **RISKS, score="glm", threshold=1e-4)
    assert (
        "the classification is the same for every row" in messages(ev, "class_never_predicted")[0]
    )


def test_other_rows_of_the_same_file_are_not_called_the_same(tmp_path):
    halves = np.repeat(["train", "test"], 266)
    PIMA_ROWS.assign(one=halves, other=halves[::-1]).to_csv(tmp_path / "rows.csv")
    given = {"data": tmp_path / "rows.csv", **RISKS, "score": "glm"}
    ev = rm.evaluate(**given, split="one", previous=rm.evaluate(**given, split="other"))
    assert not messages(ev, "previous_differs")
