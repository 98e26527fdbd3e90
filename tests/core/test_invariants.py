"""What must hold for every measure in the registry."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rbridge_metrics as rm
from tests.support.private import TASKS as DECLARED
from tests.support.samples import WITH_TOY as TASKS
from tests.support.samples import assert_same_figures, rows

each_task = pytest.mark.parametrize("task", TASKS)
any_rows = st.builds(rows, st.integers(12, 60), st.integers(0, 1000))
few = settings(max_examples=settings().max_examples // 5)


def evaluate(frame, task, **more):
    return rm.evaluate(frame, **{"bootstrap": 0, "measures": "all", **TASKS[task], **more})


@each_task
def test_the_samples_reach_every_measure(task):
    reached = set(evaluate(rows(), task, split="set").metrics["measure"])
    # The events compete, and there is one horizon.
    assert reached == DECLARED[task].measures.keys() - {"cox_slope", "integrated_brier"}


@each_task
@few
@given(frame=any_rows)
def test_row_order_is_immaterial(task, frame):
    shuffled = frame.sample(frac=1, random_state=1)
    assert_same_figures(evaluate(frame, task), evaluate(shuffled, task))


@each_task
@few
@given(frame=any_rows)
def test_counts_are_repeated_rows(task, frame):
    repeated = frame.loc[frame.index.repeat(frame["times"])]
    columns = ("estimate", "low", "high", "n")
    counted, spelled_out = evaluate(frame, task, counts="times"), evaluate(repeated, task)
    assert_same_figures(counted, spelled_out, columns)
    pd.testing.assert_frame_equal(counted.comparisons, spelled_out.comparisons)


@each_task
@pytest.mark.parametrize("n", [80, 6000])
def test_the_scale_of_weights_is_immaterial(task, n):
    frame = rows(n)
    scaled = frame.assign(w=100 * frame["w"])
    bootstrap = None if n > 5000 and task == "regression" else 50
    assert_same_figures(
        *(evaluate(f, task, weights="w", bootstrap=bootstrap) for f in (frame, scaled))
    )


@each_task
def test_the_container_is_immaterial(task, tmp_path):
    frame = rows()
    frame.to_csv(tmp_path / "rows.csv", index=False)
    containers = [
        pl.from_pandas(frame),
        pa.Table.from_pandas(frame),
        frame.to_dict("list"),
        frame.convert_dtypes(),
        frame.convert_dtypes(dtype_backend="pyarrow"),
        frame.astype({"event": "category", "kind": "category", "amount": object}),
        tmp_path / "rows.csv",
    ]
    for container in containers:
        assert_same_figures(
            evaluate(frame, task, by="region"), evaluate(container, task, by="region")
        )


def test_the_names_and_order_of_classes_are_immaterial():
    frame, names = rows(), {"a": "z", "b": "y", "c": "x"}
    renamed = frame.replace({"kind": names}).rename(columns=names)
    original = evaluate(frame, "multiclass", costs=None)
    original.metrics["label"] = original.metrics["label"].map(names)
    reversed_ = {"levels": ["x", "y", "z"], "probabilities": ["x", "y", "z"]}
    assert_same_figures(original, evaluate(renamed, "multiclass", **reversed_, costs=None))


@each_task
@few
@given(frame=any_rows)
def test_figures_lie_in_their_range_or_say_why_they_are_undefined(task, frame):
    for row in evaluate(frame, task, by="region", bootstrap=40).metrics.itertuples():
        low, high = DECLARED[task].measures[row.measure].range
        if np.isnan(row.estimate):
            assert row.note.startswith("Undefined")
            assert DECLARED[task].measures[row.measure].undefined
        elif row.method is None:
            assert "No interval" in row.note
        else:
            assert low <= row.estimate <= high
            assert low - 1e-12 <= row.low <= row.high <= high + 1e-12


@each_task
@pytest.mark.parametrize("design", [{}, {"weights": "w"}, {"counts": "times"}, {"id": "subject"}])
def test_every_estimate_has_an_interval_that_names_its_method(task, design):
    frame = rows(200).assign(subject=np.arange(200) // 2)
    for row in evaluate(frame, task, bootstrap=100, **design).metrics.itertuples():
        if not DECLARED[task].measures[row.measure].why_no_interval:
            assert row.method
            assert row.low < row.high


@each_task
def test_a_group_is_evaluated_as_if_it_stood_alone(task):
    frame = rows()
    grouped = evaluate(frame, task, by="region", bootstrap=50).metrics.query("group == 'north'")
    alone = evaluate(frame.query("region == 'north'"), task, bootstrap=50).metrics
    columns = ["estimate", "low", "high", "n"]
    np.testing.assert_allclose(grouped[columns], alone[columns], rtol=1e-12)


@each_task
def test_a_measure_alone_is_what_it_is_among_the_rest(task):
    everything = evaluate(rows(), task).metrics
    for name, expected in everything.groupby("measure"):
        alone = evaluate(rows(), task, measures=[name]).metrics
        pd.testing.assert_frame_equal(alone, expected.reset_index(drop=True))


def test_regression_keeps_its_digits_far_from_zero():
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 1000, 200_000) / 8  # exact in binary, before and after the shift
    predicted = truth + rng.integers(-20, 20, len(truth)) / 8
    measures = ["rmse", "r2", "r2_correlation", "ccc", "bias"]
    near, far = (
        rm.evaluate(
            truth=truth + shift, predicted=predicted + shift, measures=measures, bootstrap=0
        )
        for shift in (0, 1e9)
    )
    assert_same_figures(near, far, ["estimate"])
    assert near.value("r2_correlation") == pytest.approx(np.corrcoef(truth, predicted)[0, 1] ** 2)


@pytest.mark.parametrize("n", [3, 200_000])
def test_a_constant_truth_has_no_r2_even_when_its_mean_rounds(n):
    ev = rm.evaluate(truth=np.full(n, 0.1), predicted=np.linspace(0, 1, n), measures=["r2"])
    assert np.isnan(ev.value("r2"))
