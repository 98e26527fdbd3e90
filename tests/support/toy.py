"""A task that the package knows nothing of: compass bearings, where 359° is near 1°."""

import sys
from typing import ClassVar

import numpy as np

from tests.support.private import (
    InR,
    Need,
    Predictions,
    RCalls,
    Sample,
    Task,
    declared_in,
    dot,
    measure,
    ratio,
    summary,
    total,
)


@summary(Need(lambda model: model.predicted is not None, "{predicted} bearings"))
def turns(of):
    """The total turn from truth to prediction, and the total weight."""
    sizes = np.abs((of.rows.predicted - of.rows.truth + 180) % 360 - 180)
    weights = np.ones(len(sizes)) if of.weights is None else of.weights
    return dot(weights, sizes), total(weights)


@measure(
    title="Mean turn",
    family="bearings",
    summary=turns,
    formula="mean of the smaller angle between truth and prediction",
    meaning="How far off course the model is, in degrees.",
    range=(0.0, 180.0),
    better="lower",
    r=InR(None, "weighted.mean(turn(truth, predicted), w)"),
)
def mean_turn(sums):
    return ratio(*sums)


class BearingCalls(RCalls):
    @classmethod
    def source(cls):
        return "turn <- function(from, to) pmin((to - from) %% 360, (from - to) %% 360)"


class Bearings(Task):
    name = "bearings"
    title = "Compass bearings"
    measures: ClassVar = declared_in(sys.modules[__name__])
    r_calls = BearingCalls

    @classmethod
    def parse(cls, spec, columns, notes):
        models = {
            name: Predictions(predicted=model.predicted.numbers())
            for name, model in columns.models.items()
        }
        return Sample(cls(), columns.truth.numbers(), models, columns.truth.row_numbers)


ARGUMENTS = {"truth": "amount", "predicted": ["fit", "rough"], "task": "bearings"}
