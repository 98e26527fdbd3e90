"""Classes that have an order, and Cohen's (1968) weighted kappa."""

import numpy as np

from rbridge_metrics._core.arrays import Floats, dot, ratio, total
from rbridge_metrics._core.counts import Confusion
from rbridge_metrics._core.measure import SIGNED_UNIT, InR, measure
from rbridge_metrics._core.summary import Summaries
from rbridge_metrics._data.coding import declared_order
from rbridge_metrics._data.columns import Column
from rbridge_metrics._data.labels import is_number
from rbridge_metrics._sentences import say
from rbridge_metrics._spec import Spec
from rbridge_metrics._tasks.classes import whole_table
from rbridge_metrics._tasks.classes.summaries import OF_TABLE, confusion_table
from rbridge_metrics._tasks.multiclass.outputs import CLASS_STEPS, MulticlassPredictions

_R_KAPPA = (
    "with(c({tally}, list(d = abs(outer(class_steps, class_steps, `-`))^%d)), 1 - n^2 * "
    "weighted.mean(d[cbind(truth, predicted)], w) / sum((tp + fn) * d %%*%% (tp + fp)))"
)


def steps_of_factor(truth: Column, levels: tuple[str, ...]) -> Floats | None:
    """Return each class's step on the scale of an ordered factor, whose unused levels count too."""
    if not getattr(truth.dtype, "ordered", False):
        return None
    declared = declared_order(truth) or []
    steps = [step for step, label in enumerate(declared) if label in levels]
    if [declared[step] for step in steps] != list(levels):
        return None
    return np.array(steps, dtype=np.float64)


def equal_steps(spec: Spec, levels: tuple[str, ...]) -> Floats | None:
    """Return the steps of classes that the user listed, or that are numbers. Words
    have no order.
    """
    if spec.levels is not None and not spec.levels_are_sorted:
        return np.arange(float(len(levels)))
    if all(map(is_number, levels)):
        ranks = np.argsort(np.argsort([float(level) for level in levels]))
        return ranks.astype(float)
    return None


def _order_taken(summaries: Summaries) -> str:
    """Return a note on the order that was taken, unless an ordered factor gave it."""
    if MulticlassPredictions.of(summaries.rows.model).is_ordered:
        return ""
    return say("note.equal_steps", levels=summaries.rows.task.levels)


def _weighted_kappa(confusion: Confusion, steps: Floats, power: int) -> Floats:
    """Return 1 − the mean distance of a prediction from the truth, over that by chance."""
    distance = np.abs(steps[:, None] - steps) ** power
    counts = confusion.counts
    observed = dot(confusion.weight, distance[confusion.truth, confusion.predicted])  # n × the mean
    by_chance = dot(counts.positives @ distance, counts.called_positive)  # n² × the mean
    return np.maximum(1 - ratio(observed * total(confusion.weight), by_chance), -1.0)


@measure(
    title="Linear kappa",
    also_called=("linear weighted kappa", "weighted kappa"),
    family="classes",
    summary=confusion_table,
    parameter=CLASS_STEPS,
    formula="1 − mean |steps between truth and prediction| / the same by chance",
    meaning="Cohen's weighted kappa for ordered classes: a miss by two steps counts twice.",
    range=SIGNED_UNIT,
    better="higher",
    undefined=whole_table.kappa.undefined,
    default=False,
    estimate_note=_order_taken,
    r=InR(None, _R_KAPPA % 1),
    delta=OF_TABLE,
)
def kappa_linear(confusion: Confusion, steps: Floats) -> Floats:
    return _weighted_kappa(confusion, steps, power=1)


@measure(
    title="Quadratic kappa",
    also_called=("quadratic weighted kappa", "qwk", "weighted kappa"),
    family="classes",
    summary=confusion_table,
    parameter=CLASS_STEPS,
    formula="1 − mean (steps between truth and prediction)² / the same by chance",
    meaning="Cohen's weighted kappa for ordered classes: a miss by two steps counts four times.",
    range=SIGNED_UNIT,
    better="higher",
    undefined=whole_table.kappa.undefined,
    default=False,
    estimate_note=_order_taken,
    r=InR(None, _R_KAPPA % 2),
    delta=OF_TABLE,
)
def kappa_quadratic(confusion: Confusion, steps: Floats) -> Floats:
    return _weighted_kappa(confusion, steps, power=2)
