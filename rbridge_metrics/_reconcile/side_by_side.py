"""The metrics of both sides of a reconciliation, on the rows that were paired."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._errors import InputError
from rbridge_metrics._evaluate.api import read_and_evaluate
from rbridge_metrics._findings import Note
from rbridge_metrics._phrases import option
from rbridge_metrics._reconcile.differences import spelled_alike
from rbridge_metrics._reconcile.pairing import PairedRows
from rbridge_metrics._reconcile.sides import Side, texts
from rbridge_metrics._results.reconciliation import PredictionKind
from rbridge_metrics._results.selecting import all_rows, main_figures
from rbridge_metrics._spec import Spec

# The argument of `evaluate` that takes each kind of predictions.
_ARGUMENTS = {
    "scores": "score",
    "values": "predicted",
    "classes": "predicted",
    "probabilities": "probabilities",
}


def truth_of(a: Side, b: Side, paired: PairedRows) -> Any:
    """Return the outcomes of the paired rows, from A if it has them."""
    if a.truth is not None:
        return a.truth.values.array[paired.in_a]
    if b.truth is not None:
        return b.truth.values.array[paired.in_b]
    raise InputError(f"Neither side has the column that {option('truth')} names.")


def truth_differs(a: Side, b: Side, paired: PairedRows, levels: Any) -> Iterator[Note]:
    """Yield a finding if both sides have the outcomes, and disagree on some."""
    if a.truth is None or b.truth is None:
        return
    of_a, of_b = spelled_alike(texts(a.truth)[paired.in_a], texts(b.truth)[paired.in_b], levels)
    unlike = int(np.not_equal(of_a, of_b).sum())
    if unlike:
        yield Note("truth_differs", rows=unlike)


def as_models(kind: PredictionKind, a: Side, of_a: Any, of_b: Any) -> dict[str, Any]:
    """Return the argument of `evaluate` that has these predictions as the models a and b."""
    headings = [column.name for column in a.columns]  # B's classes are in the same order

    def as_model(values: Any) -> Any:
        if len(headings) == 1 or None in headings:
            return values
        return dict(zip(headings, values.T, strict=True))

    return {_ARGUMENTS[kind]: {"a": as_model(of_a), "b": as_model(of_b)}}


def metrics_of(both: Spec) -> tuple[pd.DataFrame, str | None]:
    """Return the main figures of the models a and b, and the positive class that they are for."""
    _, evaluation = read_and_evaluate(replace(both, bootstrap=0))
    setup = evaluation.setup
    rows: dict[str, dict[str, Any]] = {}
    for figure in main_figures(all_rows(evaluation.figures, setup), setup):
        row = rows.setdefault(
            figure.measure, {"measure": figure.measure, "average": figure.average}
        )
        row[figure.model] = figure.estimate
    table = pd.DataFrame(
        list(rows.values()), columns=["measure", "average", "a", "b"], dtype=object
    )
    table = table.astype({"a": float, "b": float})
    return table.assign(difference=table["b"] - table["a"]), setup.positive


def no_metrics() -> pd.DataFrame:
    return pd.DataFrame(columns=["measure", "average", "a", "b", "difference"])
