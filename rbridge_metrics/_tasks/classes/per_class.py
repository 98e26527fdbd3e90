"""Measures of one class against the rest, from its true and false positives and negatives.

Each gives a figure for every class, and their averages.
"""

from rbridge_metrics._core.arrays import Floats, ratio
from rbridge_metrics._core.counts import Counts
from rbridge_metrics._core.measure import UNIT, InR, measure
from rbridge_metrics._tasks.classes.proportions import Fraction, proportion, within_class
from rbridge_metrics._tasks.classes.summaries import OF_TABLE, class_counts


def by_class(statistic: str, confusion_matrix: str = "{cm}") -> str:
    """Return the R code that takes one class's statistic from caret's `confusionMatrix`."""
    return f'{confusion_matrix}$byClass[{{row}}"{statistic}"]'


@proportion(
    title="Sensitivity",
    also_called=("sens", "tpr", "rec", "true positive rate"),
    aliases=("recall",),
    family="per class",
    summary=class_counts,
    formula="TP / (TP + FN)",
    meaning="Recall, or the share of the {positive rows} that are called positive.",
    better="higher",
    undefined="the class is never observed",
    paired=within_class(is_event=True),
    r_call=by_class("Sensitivity"),
    r_parts=("tp", "tp + fn"),
)
def sensitivity(counts: Counts) -> Fraction:
    return counts.tp, counts.positives


@proportion(
    title="Specificity",
    also_called=("spec", "tnr", "true negative rate"),
    family="per class",
    summary=class_counts,
    formula="TN / (TN + FP)",
    meaning="The share of the {negative rows} that are called negative.",
    better="higher",
    undefined="no other class is observed",
    paired=within_class(is_event=False),
    r_call=by_class("Specificity"),
    r_parts=("tn", "tn + fp"),
)
def specificity(counts: Counts) -> Fraction:
    return counts.tn, counts.negatives


@proportion(
    title="Precision",
    also_called=("Pos Pred Value", "positive predictive value", "prec"),
    aliases=("ppv",),
    family="per class",
    summary=class_counts,
    formula="TP / (TP + FP)",
    meaning="The share of positive calls that are right.",
    better="higher",
    undefined="the class is never predicted",
    r_call=by_class("Precision"),
    r_parts=("tp", "tp + fp"),
)
def precision(counts: Counts) -> Fraction:
    return counts.tp, counts.called_positive


@proportion(
    title="NPV",
    also_called=("Neg Pred Value", "negative predictive value"),
    family="per class",
    summary=class_counts,
    formula="TN / (TN + FN)",
    meaning="The negative predictive value: the share of negative calls that are right.",
    better="higher",
    undefined="there is no negative call",
    r_call=by_class("Neg Pred Value"),
    r_parts=("tn", "tn + fn"),
)
def npv(counts: Counts) -> Fraction:
    return counts.tn, counts.called_negative


@measure(
    title="F1",
    also_called=("f_meas", "F measure", "F score", "fbeta"),
    family="per class",
    summary=class_counts,
    formula="2 TP / (2 TP + FP + FN)",
    meaning="The harmonic mean of precision and sensitivity.",
    range=UNIT,
    better="higher",
    undefined="the class is neither observed nor predicted",
    r=InR(by_class("F1"), "with({tally}, 2 * tp / (2 * tp + fp + fn))", source="caret"),
    delta=OF_TABLE,
)
def f1(counts: Counts) -> Floats:
    return ratio(2 * counts.tp, counts.positives + counts.called_positive)


@proportion(
    title="Prevalence",
    family="per class",
    summary=class_counts,
    formula="(TP + FN) / all {rows}",
    meaning="The share of {rows} that truly belong to the class.",
    better=None,
    averaged=False,
    r_call=by_class("Prevalence"),
    r_parts=("(tp + fn)", "n"),
)
def prevalence(counts: Counts) -> Fraction:
    return counts.positives, counts.n


@measure(
    title="F2",
    family="per class",
    summary=class_counts,
    formula="5 TP / (5 TP + 4 FN + FP)",
    meaning="Like F1, but a missed {row} of the class counts four times as much as a false call.",
    range=UNIT,
    better="higher",
    undefined=f1.undefined,
    default=False,
    r=InR(None, "with({tally}, 5 * tp / (5 * tp + 4 * fn + fp))"),
    delta=OF_TABLE,
)
def f2(counts: Counts) -> Floats:
    return ratio(5 * counts.tp, 5 * counts.tp + 4 * counts.fn + counts.fp)


@measure(
    title="Jaccard index",
    family="per class",
    summary=class_counts,
    formula="TP / (TP + FP + FN)",
    meaning="Of the {rows} observed or predicted as the class, the share that are both.",
    range=UNIT,
    better="higher",
    undefined=f1.undefined,
    default=False,
    r=InR(None, "with({tally}, tp / (tp + fp + fn))"),
    delta=OF_TABLE,
    tested_as=f1,
)
def jaccard(counts: Counts) -> Floats:
    return ratio(counts.tp, counts.positives + counts.fp)


@proportion(
    title="False positive rate",
    also_called=("fall_out", "1-specificity"),
    family="per class",
    summary=class_counts,
    formula="FP / (TN + FP)",
    meaning="The share of the other {rows} that are wrongly called the class: 1 − specificity.",
    better="lower",
    undefined=specificity.undefined,
    default=False,
    r_call=None,
    r_parts=("fp", "tn + fp"),
    paired=within_class(is_event=False, counts_errors=True),
)
def fpr(counts: Counts) -> Fraction:
    return counts.fp, counts.negatives


@proportion(
    title="False negative rate",
    also_called=("miss_rate", "1-sensitivity", "1-recall"),
    family="per class",
    summary=class_counts,
    formula="FN / (TP + FN)",
    meaning="The share of a class's {rows} that are missed: 1 − sensitivity.",
    better="lower",
    undefined=sensitivity.undefined,
    default=False,
    r_call=None,
    r_parts=("fn", "tp + fn"),
    paired=within_class(is_event=True, counts_errors=True),
)
def fnr(counts: Counts) -> Fraction:
    return counts.fn, counts.positives
