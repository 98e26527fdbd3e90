"""Rows and gates that would pass by a slip of their user's get a finding, or are refused."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import rbridge_metrics as rm
from tests.support.reports import html_of, words_of
from tests.support.samples import PIMA_ROWS, RISKS, codes, messages

GATED = {"score": "glm", "require": "auc>=0.8"}


def verdict_of(ev, tmp_path):
    return html_of(ev, tmp_path).select_one(".verdict")


@pytest.mark.parametrize("is_a_file", [False, True])
def test_an_unused_column_that_marks_training_rows_leaves_no_green(is_a_file, tmp_path):
    data = PIMA_ROWS.assign(set=["train"] * 300 + ["test"] * 232)
    if is_a_file:
        data.to_csv(tmp_path / "rows.csv", index=False)
        data = tmp_path / "rows.csv"
    ev = rm.evaluate(data, **RISKS, score="glm", require="auc>=0.8")
    verdict = verdict_of(ev, tmp_path)
    assert "pass" not in verdict["class"]
    assert "The column “set” marks 300 rows as “train”" in words_of(verdict)
    assert "split_not_given" not in codes(rm.evaluate(data, **RISKS, **GATED, split="set"))
    assert "split_not_given" in codes(rm.evaluate(data, **RISKS, **GATED, development=False))


def test_held_out_rows_alone_may_keep_their_column():
    labels = pd.Categorical(["test"] * 532, categories=["train", "test"])
    ev = rm.evaluate(PIMA_ROWS.assign(split=labels), **RISKS, **GATED)
    assert "split_not_given" not in codes(ev)


def test_an_unused_id_that_repeats_leaves_no_green(tmp_path):
    once = PIMA_ROWS.assign(id=range(532))
    assert "id_not_given" not in codes(rm.evaluate(once, **RISKS, **GATED))
    rows = pd.concat([once, once[:400]], ignore_index=True)
    verdict = verdict_of(rm.evaluate(rows, **RISKS, score="glm", require="auc.low>=0.8"), tmp_path)
    assert "pass" not in verdict["class"]
    assert "only 532 different values in 932 rows" in words_of(verdict)
    assert "id_not_given" not in codes(rm.evaluate(rows, **RISKS, **GATED, id="id"))


def test_outcomes_among_the_predictions_are_told_from_lucky_rounding():
    random = np.random.default_rng(0)
    truth = random.integers(20, 90, 600).astype(float)
    predicted = truth + random.normal(0, 1, 600)

    def found(values):
        ev = rm.evaluate(truth=truth, predicted=values, task="regression", bootstrap=0)
        return messages(ev, "outcomes_as_predictions")

    assert not found(predicted)
    assert not found(predicted.round())
    (message,) = found(np.where(np.arange(600) < 150, truth, predicted))
    assert "150 of 600 rows" in message


def test_a_class_without_rows_leaves_no_green(tmp_path):
    truth = np.repeat(["a", "b", "c"], 60)
    predicted = np.where(np.arange(180) % 20 == 0, "b", truth)
    ev = rm.evaluate(truth=truth, predicted=predicted, levels=[*"abcd"], require="accuracy>=0.9")
    verdict = verdict_of(ev, tmp_path)
    assert "pass" not in verdict["class"]
    assert "No row here is of “d”" in words_of(verdict)


def test_a_pass_says_that_it_is_a_validation_only_of_new_rows(tmp_path):
    page = html_of(rm.evaluate(PIMA_ROWS, **RISKS, score="glm", require="auc>=0.8"), tmp_path)
    assert "no model was fitted" in words_of(page.select_one(".verdict.plain"))
    assert words_of(page).count("no model was fitted") == 1


AMOUNTS = {"truth": np.arange(1, 41) + 0.5, "predicted": np.arange(2, 42), "bootstrap": 0}


def test_a_percentage_is_refused_as_the_limit_of_a_fraction():
    with pytest.raises(rm.InputError, match=r"15 would mean 1,500%. For 15%, write 0.15"):
        rm.evaluate(**AMOUNTS, require="mape<=15")
    assert rm.evaluate(**AMOUNTS, require="mape<=1.5").requirements["met"].all()


def test_a_gate_that_no_poor_model_can_fail_says_so(tmp_path):
    ev = rm.evaluate(**AMOUNTS, require="rmse>=0.1")
    assert "unchecked" in verdict_of(ev, tmp_path)["class"]
    assert "but one of them could not fail a poor model" in words_of(verdict_of(ev, tmp_path))
    (note,) = ev.requirements["note"]
    assert "lower is better, so no model is too poor" in note
    both = rm.evaluate(**AMOUNTS, require=["rmse>=0.1", "rmse<=2"])
    assert both.requirements["note"].isna().all()


def test_a_floor_on_a_figure_does_not_excuse_the_wrong_sign_on_its_change():
    rows = PIMA_ROWS.assign(set=["train"] * 300 + ["test"] * 232)
    with pytest.raises(rm.InputError, match="only a better model could fail it"):
        rm.evaluate(rows, **RISKS, score="glm", split="set", require=["auc>=0.7", "auc.change<=0"])


def test_a_gate_that_only_the_favourable_end_meets_says_so(tmp_path):
    ev = rm.evaluate(PIMA_ROWS, **RISKS, score="glm", require=["auc.high>=0.87", "auc.high>=0.8"])
    assert ev.requirements["met"].all()
    assert ev.requirements["note"].notna().tolist() == [True, False]
    assert "unchecked" in verdict_of(ev, tmp_path)["class"]
    assert "The estimate, 0.848, would fail it." in ev.requirements["note"][0]


def test_a_difference_that_is_met_by_a_copy_says_so():
    rows = PIMA_ROWS.assign(copy=PIMA_ROWS["glm"])
    ev = rm.evaluate(rows, **RISKS, score=["glm", "copy"], require="auc.diff>=0")
    assert "the predictions are identical" in ev.requirements["note"][0]


def found_with_feature(column, is_sorted=False):
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"x": random.normal(size=200), "y": random.lognormal(3, 0.5, 200)})
    rows = rows.sort_values("y") if is_sorted else rows
    given = {"truth": "y", "estimator": LinearRegression(), "cv": 3, "bootstrap": 0}
    return codes(rm.evaluate(rows.assign(**column), **given))


def test_the_outcome_is_a_leak_also_when_it_is_rounded_or_logged():
    assert "truth_is_a_feature" in found_with_feature({"z": lambda rows: (3 * rows.y).round(1)})
    assert "truth_is_a_feature" in found_with_feature({"z": lambda rows: np.log(rows.y)})
    assert "truth_is_a_feature" not in found_with_feature({"day": range(200)}, is_sorted=True)


def test_a_feature_that_is_named_like_an_id_is_a_finding():
    assert "id_among_features" in found_with_feature({"mix_id": np.arange(200) // 4})
    assert "id_among_features" not in found_with_feature({"acid": np.arange(200) // 4})


@pytest.mark.parametrize(
    ("columns", "arguments", "code"),
    [
        ({"is_train": np.arange(532) < 300}, {}, "split_not_given"),
        (
            {"source": ["derivation"] * 300 + ["external"] * 232},
            {"by": "source"},
            "split_not_given",
        ),
        ({"loan_id": np.arange(532) // 2}, {}, "id_not_given"),
        (
            {"set": ["train", "test"] * 266, "who": np.arange(532) // 2},
            {"split": "set", "id": "who"},
            "ids_in_development",
        ),
        (
            {"set": ["development", "validation"] * 266},
            {"split": "set", "development": "validation"},
            "held_out_named_training",
        ),
    ],
)
def test_rows_that_the_model_may_have_seen_leave_no_green(columns, arguments, code, tmp_path):
    rows = PIMA_ROWS.assign(**columns)
    ev = rm.evaluate(rows, **RISKS, score="glm", require="auc>=0.7", **arguments)
    assert code in codes(ev)
    assert words_of(verdict_of(ev, tmp_path)).startswith("Requirements met, but on data that are")


def test_flat_probabilities_of_many_classes_are_called_too_unsure():
    random = np.random.default_rng(0)
    truth = random.integers(0, 4, 400)
    called = np.where(random.random(400) < 0.9, truth, (truth + 1) % 4)
    flat = np.where(np.eye(4)[called] == 1, 0.4, 0.2)
    ev = rm.evaluate(truth=truth, probabilities=flat, levels=[0, 1, 2, 3], bootstrap=0)
    (message,) = messages(ev, "miscalibrated")
    accuracy = (called == truth).mean()
    assert message == (
        "The model is far too unsure of its predictions (mean confidence 0.400, against an "
        f"accuracy of {accuracy:.3f})."
    )


def test_a_difference_is_refused_if_its_models_seem_to_be_the_wrong_way_round():
    given = {**RISKS, "score": {"candidate": "knn", "baseline": "glm"}}
    with pytest.raises(rm.InputError, match=r"as in baseline/auc\.diff>=0"):
        rm.evaluate(PIMA_ROWS, **given, require="auc.diff>=0")
    assert rm.evaluate(PIMA_ROWS, **given, require="baseline/auc.diff>=0").requirements["met"].all()


def test_a_difference_in_points_is_refused():
    with pytest.raises(rm.InputError, match="the difference lies between -1 and 1"):
        rm.evaluate(PIMA_ROWS, **RISKS, score=["glm", "knn"], require="auc.diff.low>=-1")


def test_a_gate_on_each_says_so_if_there_are_no_groups(tmp_path):
    rows = PIMA_ROWS.assign(year=[2024, 2025] * 266)
    ev = rm.evaluate(rows, **RISKS, score="glm", split="year", require="auc@each>=0.7")
    assert "No groups were given, so none was judged." in words_of(verdict_of(ev, tmp_path))
