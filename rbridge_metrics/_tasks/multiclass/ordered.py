"""Agreement on ordered classes, where a near miss is less wrong than a far one."""

from typing import Any

import numpy as np

from rbridge_metrics._core.arrays import Floats, dot, ratio, total
from rbridge_metrics._core.confusion import Confusion
from rbridge_metrics._core.measure import SIGNED_UNIT, InR, measure
from rbridge_metrics._core.summary import Summaries
from rbridge_metrics._data import labels
from rbridge_metrics._data.column import Column
from rbridge_metrics._errors import listed, option
from rbridge_metrics._tasks.classes import whole_table
from rbridge_metrics._tasks.classes.summaries import confusion_table


def scale(truth: Column, levels: tuple[str, ...]) -> dict[str, Any]:
    """The facts of each class's step on the scale. An ordered factor's unused levels are steps."""
    declared = labels.declared_order(truth) if getattr(truth.dtype, "ordered", False) else None
    steps = [step for step, text in enumerate(declared or ()) if text in levels]
    if declared and [declared[step] for step in steps] == list(levels):
        return {"class_steps": np.array(steps, dtype=np.float64), "is_ordered": True}
    return {"class_steps": np.arange(len(levels), dtype=np.float64)}


def _order_taken(of: Summaries) -> str:
    if "is_ordered" in of.rows.model:
        return ""
    return (
        f"Takes {listed(of.rows.task.levels)} as equal steps, in that order. If that is not the "
        f"whole scale, list it in {option('levels')}."
    )


def _weighted_kappa(confusion: Confusion, steps: Floats, power: int) -> Floats:
    distance, c = np.abs(steps[:, None] - steps) ** power, confusion.counts
    observed = dot(confusion.weight, distance[confusion.truth, confusion.predicted])
    by_chance = dot(c.positives @ distance, c.called_positive)
    return np.maximum(1 - ratio(observed * total(confusion.weight), by_chance), -1.0)


_WEIGHTED: dict[str, Any] = {
    "family": "classes",
    "summary": confusion_table,
    "parameter": "class_steps",
    "range": SIGNED_UNIT,
    "better": "higher",
    "undefined": whole_table.kappa.undefined,
    "default": False,
    "caveat": _order_taken,
}


@measure(
    title="Linear kappa",
    formula="1 − mean |steps between truth and prediction| / the same by chance",
    meaning="Cohen's weighted kappa for ordered classes: a miss by two steps counts twice.",
    r=InR(None, "weighted_kappa(1)"),
    **_WEIGHTED,
)
def kappa_linear(confusion: Confusion, steps: Floats) -> Floats:
    return _weighted_kappa(confusion, steps, 1)


@measure(
    title="Quadratic kappa",
    formula="1 − mean (steps between truth and prediction)² / the same by chance",
    meaning="Cohen's weighted kappa for ordered classes: a miss by two steps counts four times.",
    r=InR(None, "weighted_kappa(2)"),
    **_WEIGHTED,
)
def kappa_quadratic(confusion: Confusion, steps: Floats) -> Floats:
    return _weighted_kappa(confusion, steps, 2)
