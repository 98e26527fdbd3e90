"""The summaries that both classification tasks have: the confusion matrix, and the losses."""

import numpy as np

from rbridge_metrics._core.arrays import Flags, Floats, over_blocks, sum_by, total
from rbridge_metrics._core.counts import Confusion, Counts
from rbridge_metrics._core.losses import Losses, RowLosses
from rbridge_metrics._core.predictions import Rows, once_for_rows
from rbridge_metrics._core.summary import ByClass, Summaries, summary
from rbridge_metrics._tasks.classes.outputs import CLASSES, PROBABILITIES, ClassPredictions
from rbridge_metrics._tasks.classes.table_influence import FunctionOfTable


@once_for_rows
def events(rows: Rows) -> Flags:
    """Return which rows are of the positive class."""
    return np.asarray(rows.truth == rows.task.positive)


def class_weights(summaries: Summaries) -> Floats:
    """Return the weight of each true class."""
    return sum_by(summaries.rows.truth, summaries.weights, len(summaries.rows.task.levels))


@summary(CLASSES, by_engine="counts")
def confusion_table(summaries: Summaries) -> Confusion:
    """Return the confusion matrix of the predicted classes."""
    rows = summaries.rows
    return Confusion.of(rows.truth, rows.predicted, len(rows.task.levels), summaries.weights)


@summary(CLASSES, by_engine="counts", averages=("macro", "weighted", "micro"))
def class_counts(summaries: Summaries) -> ByClass[Counts]:
    """Return the four cells of each class against the rest."""
    counts = summaries[confusion_table].counts
    return ByClass(counts, support=counts.positives, pooled=counts.map(total))


_OF_PREDICTED_CLASSES = FunctionOfTable(
    cells=lambda summaries: summaries[confusion_table].table().ravel(),
    calls=lambda rows: rows.predicted,
    r_draws="uniform",  # the name of a variable in R
)
# The delta method of any measure of `confusion_table` or `class_counts`. Declaring it also marks
# the measure as a function of the table, which gets Dirichlet draws in a small sample.
OF_TABLE = _OF_PREDICTED_CLASSES.delta("of_table({figure})")


@once_for_rows
def row_losses(rows: Rows) -> RowLosses:
    """Return the losses of each row's probabilities."""
    return ClassPredictions.of(rows.model).losses_in(rows)


@summary(PROBABILITIES, by_engine="sums")
def losses(summaries: Summaries) -> Losses:
    """Return the sums of the losses."""
    rows, weights = summaries.rows, summaries.weights

    def of_block(block: slice) -> Losses:
        some = rows.block(block)
        is_event = None if rows.task.positive is None else events(some)
        return Losses.of(
            row_losses(some), None if weights is None else weights[..., block], is_event
        )

    if weights is not None and weights.ndim > 1:  # all replicates share the rows' losses
        return of_block(slice(0, len(rows.truth)))
    return Losses.total(over_blocks(of_block, len(rows.truth)))
