"""Containers that mean the same give the same; bad input is told why."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest

from rbridge_metrics import InputError, rocr
from tests.support.live_rocr import MEASURES, quietly

SCORES, LABELS = [0.9, 0.8, 0.3, 0.1], [1, 0, 1, 0]
WORDS = ["yes", "no", "yes", "no"]


def aucs(*arguments):
    return np.concatenate(rocr.performance(rocr.prediction(*arguments), "auc").y_values).tolist()


@pytest.mark.parametrize(
    "scores",
    [
        tuple(SCORES),
        range(4, 0, -1),
        np.float32(SCORES),
        np.array(SCORES, dtype=object),
        np.array(SCORES)[:, None],
        pd.Series(SCORES, index=[3, 2, 1, 0], dtype="Float64"),
        pd.DataFrame({"score": SCORES}),
        pl.Series(SCORES),
    ],
)
@pytest.mark.parametrize(
    "labels",
    [
        LABELS,
        WORDS,
        pd.array(LABELS, dtype="boolean"),
        pd.Series(LABELS, dtype="category"),
        pl.Series(WORDS, dtype=pl.Categorical),
    ],
)
def test_one_run(scores, labels):
    assert aucs(scores, labels) == [0.75]


@pytest.mark.parametrize(
    "container",
    [dict, pd.DataFrame, pl.DataFrame, lambda runs: list(runs.values()),
     lambda runs: np.column_stack(list(runs.values()))],
)  # fmt: skip
def test_several_runs(container):
    scores = container({"a": SCORES, "b": SCORES[::-1]})
    assert aucs(scores, container({"a": WORDS, "b": WORDS})) == [0.75, 0.25]


@pytest.mark.parametrize("labels", [LABELS, np.array(LABELS, bool), np.array(LABELS, float)])
@pytest.mark.parametrize("ordering", [[1, 0], (1.0, 0.0), [True, False], ["1", "0"]])
def test_label_ordering_matches_numbers_by_value(labels, ordering):
    assert aucs(SCORES, labels, ordering) == [0.25]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0.9, None, 0.3, np.nan], LABELS), r"predictions has 2 missing values \(first at row 2"),
        ((np.ma.masked_less(SCORES, 0.2), LABELS), "predictions has 1 missing value"),
        (([SCORES] * 2, [WORDS, ["no", "no", None, "yes"]]), "labels has 1 missing value in run 2"),
        ((SCORES, LABELS[:3]), "4 values but labels has 3"),
        ((np.ones((4, 2)), LABELS), "2 runs but labels has 1"),
        ((WORDS, SCORES), "Pass scores first and labels second"),
        ((np.array(LABELS, bool), LABELS), "must be numbers"),
        ((pd.Categorical(LABELS), LABELS), "must be numbers"),
        ((LABELS, SCORES), "4 classes"),
        ((SCORES, [1, 1, 1, 1]), "1 class "),
        ((SCORES, pd.Categorical(WORDS, ["no", "yes", "maybe"])), "remove_unused_categories"),
        (([SCORES] * 2, [pd.Categorical(WORDS), WORDS]), "same categories in every run"),
        ((SCORES, WORDS, ["No", "Yes"]), 'the labels are "no", "yes"'),
        ((SCORES, WORDS, "yes"), "negative class, then the event"),
        ((SCORES, pd.Categorical(WORDS, ordered=True), ["yes", "no"]), "ordered Categorical"),
        (([np.inf, -np.inf], [1, 0]), "no finite value"),
        (([], []), "at least one value"),
        ((None, LABELS), "must be a vector"),
        ((SCORES, "labels"), "must be a vector"),
        ((np.ones((2, 2, 2)), LABELS), "must be one vector"),
    ],
)
def test_prediction_names_the_cause(arguments, message):
    with pytest.raises(InputError, match=message):
        rocr.prediction(*arguments)


@pytest.mark.parametrize(
    ("call", "options", "message"),
    [
        (["AUC"], {}, 'Did you mean "auc"'),
        (["tpr", "auc"], {}, "cannot be x_measure"),
        (["auc"], {"fpr_stop": -0.1}, "from 0 to 1"),
        (["f"], {"alpha": "half"}, "alpha must be one finite number"),
        (["cost"], {"cost_fp": np.nan}, "cost_fp must be one finite number"),
        (["cal"], {"window_size": 2.5}, "whole number"),
        (["cal"], {}, "window_size is 100 but there are only 4 rows"),
        (["auc"], {}, 'in run 2: every label is "1"'),
        (["tpr", "fpr"], {}, '"fpr" is undefined at every cutoff in run 2'),
        (["mxe"], {}, "in run 2: it needs probabilities"),
    ],
)
def test_performance_names_the_cause(call, options, message):
    pred = rocr.prediction([SCORES, [2, 3]], [LABELS, [1, 1]])
    with pytest.raises(InputError, match=message):
        rocr.performance(pred, *call, **options)


def test_performance_needs_a_prediction_and_knows_its_options():
    with pytest.raises(InputError, match="result of prediction"):
        rocr.performance(SCORES, "auc")
    with pytest.raises(TypeError, match="fprstop"):
        rocr.performance(rocr.prediction(SCORES, LABELS), "auc", fprstop=0.1)


def test_changing_an_input_or_a_result_changes_nothing_else():
    scores = np.array(SCORES)
    pred = rocr.prediction(scores, LABELS)
    for array in (scores, pred.tp[0], pred.cutoffs[0], rocr.performance(pred, "acc").x_values[0]):
        array[:] = 0
    perf = rocr.performance(pred, "tpr")
    assert perf.x_values[0].tolist() == [np.inf, *SCORES]
    assert perf.y_values[0].tolist() == [0, 0.5, 0.5, 1, 1]


@pytest.mark.parametrize("decimals", [5, 15])
def test_every_measure_copes_with_many_rows(decimals):
    generator = np.random.default_rng(0)
    scores = generator.uniform(0.01, 0.99, 300_000).round(decimals)
    pred = rocr.prediction(scores, (generator.random(len(scores)) < scores).astype(int))
    for measure in MEASURES:
        assert np.isfinite(quietly(rocr.performance, pred, measure).y_values[0]).any()


def test_computing_loads_neither_matplotlib_nor_rpy2():
    code = """
import sys
from rbridge_metrics import rocr
rocr.performance(rocr.prediction([0.1, 0.9], [0, 1]), "tpr", "fpr")
print(sorted({"matplotlib", "rpy2"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
