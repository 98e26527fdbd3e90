"""What other tools write, and what dropped rows were like."""

import numpy as np
import pandas as pd
import pytest

import rbridge_metrics as rm
from tests.support.samples import codes

PYCARET = pd.DataFrame(
    {"y": [0, 0, 1, 1], "prediction_label": [0, 0, 1, 1], "prediction_score": [0.95, 0.9, 0.8, 0.7]}
)


def message(evaluation, code):
    (found,) = [each.message for each in evaluation.findings if each.code == code]
    return found


@pytest.mark.parametrize("named", [{}, {"predicted": "prediction_label"}])
@pytest.mark.parametrize("saved", [False, True])
def test_pycarets_score_is_that_of_the_predicted_class(named, saved, tmp_path):
    PYCARET.to_csv(tmp_path / "in.csv", index=False)
    data = tmp_path / "in.csv" if saved else PYCARET
    ev = rm.evaluate(data, truth="y", score="prediction_score", **named, bootstrap=0)
    assert ev.value("auc") == 1
    assert ev.value("brier") == pytest.approx(np.mean(np.square([0.05, 0.1, 0.2, 0.3])))
    assert "PyCaret" in message(ev, "score_converted")


def test_a_score_of_that_name_which_rises_with_the_event_is_left_alone():
    frame = PYCARET.assign(prediction_score=[0.05, 0.1, 0.8, 0.7])
    ev = rm.evaluate(frame, truth="y", score="prediction_score", bootstrap=0)
    assert (ev.value("auc"), "score_converted" in codes(ev)) == (1, False)


def test_an_engine_refuses_pycarets_score(tmp_path):
    PYCARET.to_csv(tmp_path / "in.csv", index=False)
    with pytest.raises(rm.InputError, match="predicted class"):
        rm.evaluate(tmp_path / "in.csv", truth="y", score="prediction_score", engine="duckdb")


def test_the_same_pattern_under_other_names_is_the_first_finding():
    frame = PYCARET.set_axis(["y", "label", "confidence"], axis=1)
    ev = rm.evaluate(frame, truth="y", predicted="label", score="confidence", bootstrap=0)
    assert ev.findings[0].code == "score_of_predicted_class"
    assert "1 − score" in ev.findings[0].message


def test_probability_columns_with_any_shared_prefix_are_named_for_their_classes():
    columns = {"prediction_score_10": [0.1, 0.2, 0.8], "prediction_score_1": [0.7, 0.2, 0.1]}
    frame = pd.DataFrame({"y": [1, 12, 10], **columns, "prediction_score_12": [0.2, 0.6, 0.1]})
    ev = rm.evaluate(frame, truth="y", probabilities=list(frame)[1:], bootstrap=0)
    assert ev.value("log_loss") == pytest.approx(-np.log([0.7, 0.6, 0.8]).mean())


def tuned(candidates, repeats, row=".row"):
    cases = pd.DataFrame({row: range(20), "y": [0, 1] * 10, "p": np.linspace(0.1, 0.9, 20)})
    return pd.concat(
        cases.assign(**{".config": f"Model{k}", "Resample": f"R{repeat}"})
        for k in range(candidates)
        for repeat in range(repeats)
    )


@pytest.mark.parametrize(
    ("frame", "advice"),
    [
        (tuned(3, 1), 'model=".config"'),
        (tuned(2, 1, "rowIndex").drop(columns=".config"), "bestTune"),
    ],
)
def test_the_rows_of_several_tuning_candidates_are_refused(frame, advice):
    with pytest.raises(rm.InputError, match=advice):
        rm.evaluate(frame, truth="y", score="p")


@pytest.mark.parametrize(("candidates", "more"), [(1, {}), (2, {"model": ".config"})])
def test_a_column_that_betrays_repeats_is_the_id(candidates, more):
    arguments = {"truth": "y", "score": "p", "measures": ["brier"], "bootstrap": 20, **more}
    found, expected = (
        rm.evaluate(tuned(candidates, 2), **arguments, id=each) for each in (None, ".row")
    )
    pd.testing.assert_frame_equal(found.metrics, expected.metrics)


@pytest.mark.parametrize(("events_dropped", "is_remarked"), [(10, True), (26, False)])
def test_dropped_rows_with_another_outcome_are_remarked(events_dropped, is_remarked):
    truth = np.r_[np.arange(1000) < 130, np.arange(200) < events_dropped]
    score = np.r_[np.linspace(0.9, 0.1, 1000), [np.nan] * 200]
    ev = rm.evaluate(truth=truth, score=score, missing="drop", measures=["auc"])
    assert ("dropped_rows_differ" in codes(ev)) == is_remarked
    if is_remarked:
        assert '5% of them are "True", against 13%' in message(ev, "dropped_rows_differ")


def test_dropped_rows_with_another_mean_are_remarked():
    truth = np.r_[np.linspace(0, 1, 100), np.linspace(5, 6, 10)]
    predicted = np.where(truth < 2, truth, np.nan)
    ev = rm.evaluate(truth=truth, predicted=predicted, missing="drop", measures=["mae"])
    assert "5.500, against 0.500" in message(ev, "dropped_rows_differ")
