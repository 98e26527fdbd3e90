"""The summaries of predicted classes, and of their probabilities."""

import numpy as np

from rbridge_metrics._core.arrays import Flags, Floats, blocks, sum_by, total
from rbridge_metrics._core.confusion import Confusion
from rbridge_metrics._core.counts import Counts
from rbridge_metrics._core.losses import Losses, RowLosses
from rbridge_metrics._core.rows import Rows, once_for_rows
from rbridge_metrics._core.summary import ByClass, Need, Summaries, summary

CLASSES = Need(("predicted",), "{predicted} classes or a {threshold}")
PROBABILITIES = Need(
    ("is_probability", "probabilities", "losses"), "a {score} from 0 to 1, or {probabilities}"
)


@once_for_rows
def events(rows: Rows) -> Flags:
    return np.asarray(rows.truth == rows.task.positive)


def class_weights(of: Summaries) -> Floats:
    return sum_by(of.rows.truth, of.weights, len(of.rows.task.levels))


@summary(CLASSES, by_engine="counts")
def confusion_table(of: Summaries) -> Confusion:
    rows = of.rows
    return Confusion.of(rows.truth, rows.model["predicted"], len(rows.task.levels), of.weights)


@summary(CLASSES, by_engine="counts", averages=("macro", "weighted", "micro"))
def class_counts(of: Summaries) -> ByClass[Counts]:
    counts = of[confusion_table].counts
    return ByClass(counts, counts.positives, counts.map(total))


@once_for_rows
def row_losses(rows: Rows) -> RowLosses:
    if "losses" in rows.model:
        return rows.model["losses"]  # type: ignore[no-any-return]
    if "score" in rows.model:
        return RowLosses.binary(rows.model["score"], events(rows))
    return RowLosses.multiclass(rows.model["probabilities"], rows.truth)


@summary(PROBABILITIES, by_engine="sums")
def losses(of: Summaries) -> Losses:
    rows, weights = of.rows, of.weights
    parts = blocks(len(rows.truth), 1 << 17)
    if len(parts) > 1 and (weights is None or weights.ndim == 1):  # to keep no loss for every row
        return Losses.total(
            Summaries(rows.take(part), None if weights is None else weights[part])[losses]
            for part in parts
        )
    return Losses.of(row_losses(rows), weights, events(rows) if "score" in rows.model else None)
