"""Optional measures of one class against the rest, which ignore the true negatives."""

from rbridge_metrics._core.arrays import Floats, ratio
from rbridge_metrics._core.counts import Counts
from rbridge_metrics._core.measure import UNIT, InR, measure
from rbridge_metrics._tasks.classes import per_class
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
