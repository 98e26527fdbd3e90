"""Optional measures of one class against the rest."""

from rbridge_metrics._core.arrays import Bounds, Floats, ratio
from rbridge_metrics._core.counts import Counts
from rbridge_metrics._core.measure import UNIT, InR, measure
from rbridge_metrics._tasks.classes import per_class
from rbridge_metrics._tasks.classes.proportions import proportion
from rbridge_metrics._tasks.classes.summaries import class_counts


@measure(
    title="F2",
    family="per class",
    summary=class_counts,
    formula="5 TP / (5 TP + 4 FN + FP)",
    meaning="Like F1, but a missed row of the class counts four times as much as a false call.",
    range=UNIT,
    better="higher",
    undefined=per_class.f1.undefined,
    default=False,
    r=InR(None, "with({tally}, 5 * tp / (5 * tp + 4 * fn + fp))"),
)
def f2(c: Counts) -> Floats:
    return ratio(5 * c.tp, 5 * c.tp + 4 * c.fn + c.fp)


@measure(
    title="Jaccard index",
    family="per class",
    summary=class_counts,
    formula="TP / (TP + FP + FN)",
    meaning="Of the rows observed or predicted as the class, the share that are both.",
    range=UNIT,
    better="higher",
    undefined=per_class.f1.undefined,
    default=False,
    r=InR(None, "with({tally}, tp / (tp + fp + fn))"),
)
def jaccard(c: Counts) -> Floats:
    return ratio(c.tp, c.positives + c.fp)


@proportion(
    title="False positive rate",
    family="per class",
    summary=class_counts,
    formula="FP / (TN + FP)",
    meaning="The share of the other rows that are wrongly called the class: 1 − specificity.",
    better="lower",
    undefined=per_class.specificity.undefined,
    default=False,
    r_call=None,
    r_parts=("fp", "tn + fp"),
)
def fpr(c: Counts) -> Bounds:
    return c.fp, c.negatives


@proportion(
    title="False negative rate",
    family="per class",
    summary=class_counts,
    formula="FN / (TP + FN)",
    meaning="The share of a class's rows that are missed: 1 − sensitivity.",
    better="lower",
    undefined=per_class.sensitivity.undefined,
    default=False,
    r_call=None,
    r_parts=("fn", "tp + fn"),
)
def fnr(c: Counts) -> Bounds:
    return c.fn, c.positives
