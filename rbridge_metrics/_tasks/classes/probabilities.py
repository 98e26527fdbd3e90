"""A model's classes and its probability for each."""

import numpy as np

from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._core.rows import Predictions
from rbridge_metrics._data.column import Column
from rbridge_metrics._data.request import ROUNDED_SUM
from rbridge_metrics._data.sample import Note
from rbridge_metrics._errors import InputError, option, quoted
from rbridge_metrics._tasks.classes.levels import CodedClasses

_EXACT_SUM = 1e-4


def given(name: str, classes: CodedClasses, notes: list[Note]) -> Predictions:
    """The model's predicted classes and probabilities, as far as it has them."""
    model = Predictions({"predicted": classes.predicted[name]} if name in classes.predicted else {})
    if name not in classes.probabilities:
        return model
    columns = classes.probabilities[name]
    model = model.with_facts(probability_columns=[column.name for column in columns])
    return model.with_outputs(probabilities=_probability_matrix(name, columns, notes))


def highest_wins(model: Predictions) -> Predictions:
    if "predicted" in model or "probabilities" not in model:
        return model
    predicted = model["probabilities"].argmax(axis=1)
    return model.with_outputs(predicted=predicted).with_facts(classes_from="highest")


def _probability_matrix(model: str, columns: list[Column], notes: list[Note]) -> Floats:
    for column in columns:
        values = column.numbers()
        if column.span[0] < 0 or column.span[1] > 1:
            raise column.fault(
                (values < 0) | (values > 1),
                "outside 0 to 1",
                "Pass probabilities, not percentages or logits.",
            )
    matrix = np.column_stack([column.numbers() for column in columns])
    sums = matrix.sum(axis=1)
    off = np.abs(sums - 1)
    wrong = off > ROUNDED_SUM
    if wrong.any():
        raise InputError(
            f"{option('probabilities')} must sum to 1 in every row, but at "
            f"{columns[0].where(wrong)} they sum to {sums[wrong][0]:.4g} ({wrong.sum():,} such "
            "rows). Is a class's column left out? Otherwise divide each row by its sum."
        )
    if off.max() > _EXACT_SUM:
        message = (
            f"The probabilities of {quoted(model)} miss a sum of 1 by up to {off.max():.2g}, as "
            "rounded ones do. They are used as given."
        )
        notes.append(("rounded_probabilities", message))
    return matrix
