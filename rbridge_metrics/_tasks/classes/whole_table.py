"""Measures of a whole confusion matrix, for any number of classes."""

from dataclasses import replace

import numpy as np

from rbridge_metrics._core.arrays import Floats, dot, ratio, total
from rbridge_metrics._core.closed_forms import binomial_upper_tail
from rbridge_metrics._core.counts import Confusion, Counts
from rbridge_metrics._core.measure import (
    ANY,
    SIGNED_UNIT,
    UNIT,
    ClosedForm,
    Influence,
    InR,
    Measure,
    measure,
)
from rbridge_metrics._core.predictions import present
from rbridge_metrics._core.summary import Summaries
from rbridge_metrics._sentences import say
from rbridge_metrics._tasks.classes.outputs import COSTS
from rbridge_metrics._tasks.classes.proportions import (
    Fraction,
    by_mcnemar,
    exact_binomial_in_r,
    proportion,
)
from rbridge_metrics._tasks.classes.summaries import OF_TABLE, confusion_table


@proportion(
    title="Accuracy",
    also_called=("acc",),
    family="classes",
    summary=confusion_table,
    formula="correct {rows} / all {rows}",
    meaning="The share of {rows} classified correctly. Always predicting the commonest class "
    "would score that class's share.",
    better="higher",
    paired=by_mcnemar(counts_errors=False),
    beats="classifies more rows correctly",
    r_call='{cm}$overall["Accuracy"]',
    r_parts=("sum(tp)", "n"),
)
def accuracy(confusion: Confusion) -> Fraction:
    right = total(confusion.counts.tp)
    return right, right + total(confusion.counts.fn)


@proportion(
    title="Error rate",
    also_called=(
        "ce",
        "err",
        "error",
        "mmce",
        "classification error",
        "misclassification",
        "misclassification rate",
        "misclassification error",
        "zero_one_loss",
        "1-accuracy",
    ),
    family="classes",
    summary=confusion_table,
    formula="1 − accuracy",
    meaning="The share of {rows} classified wrongly.",
    better="lower",
    paired=by_mcnemar(counts_errors=True),
    r_call='1 - {cm}$overall["Accuracy"]',
    r_parts=("sum(fn)", "n"),
)
def error_rate(confusion: Confusion) -> Fraction:
    wrong = total(confusion.counts.fn)
    return wrong, wrong + total(confusion.counts.tp)


@measure(
    title="Cost",
    family="classes",
    summary=confusion_table,
    parameter=COSTS,
    formula="Σ cost(truth, predicted) / all {rows}",
    meaning="The average cost of a {row} under the given cost matrix.",
    range=ANY,
    better="lower",
    r=InR(
        "sum(t(prop.table({cm}$table)) * costs)",
        "weighted.mean(costs[cbind(truth, predicted)], w)",
        source="caret",
    ),
    delta=OF_TABLE,
)
def cost(confusion: Confusion, costs: Floats) -> Floats:
    incurred = dot(confusion.weight, costs[confusion.truth, confusion.predicted])
    return ratio(incurred, total(confusion.weight))


def _agreement_beyond_chance(counts: Counts) -> Floats:
    """Return n² × (accuracy − chance), which is the sum over the classes of TP × TN − FP × FN."""
    return total(counts.tp * counts.tn - counts.fp * counts.fn)


@measure(
    title="Kappa",
    also_called=("kap", "cohen_kappa", "Cohen's kappa"),
    family="classes",
    summary=confusion_table,
    formula="(accuracy − chance) / (1 − chance)",
    meaning="Cohen's agreement beyond chance; 0 is chance and 1 perfect. Chance comes from the "
    "product of the margins, and is not the no-information rate.",
    range=SIGNED_UNIT,
    better="higher",
    undefined="truth and prediction are one and the same class throughout",
    r=InR(
        '{cm}$overall["Kappa"]',
        "with({tally}, 1 - n * sum(fn) / sum((tp + fn) * (fn + tn)))",
        source="caret",
    ),
    delta=OF_TABLE,
    by_chance=0.0,
)
def kappa(confusion: Confusion) -> Floats:
    # Cohen (1960). Chance is Σ observed share × predicted share, so n² × (1 − chance) is the sum
    # over the classes of the rows observed in each times the rows not predicted as it.
    counts = confusion.counts
    return ratio(_agreement_beyond_chance(counts), dot(counts.positives, counts.called_negative))


@measure(
    title="MCC",
    also_called=("matthews_corrcoef", "Matthews correlation coefficient", "phi"),
    family="classes",
    summary=confusion_table,
    formula="cov(truth, predicted) / √(var truth × var predicted), on class indicators",
    meaning="Matthews' correlation between true and predicted classes; 0 is chance.",
    range=SIGNED_UNIT,
    better="higher",
    undefined="only one class is observed, or only one is predicted",
    r=InR(
        None,
        "with({tally}, sum(tp * tn - fp * fn) / sqrt(sum((tp + fn) * (fp + tn)))"
        " / sqrt(sum((tp + fp) * (fn + tn))))",
    ),
    delta=OF_TABLE,
)
def mcc(confusion: Confusion) -> Floats:
    # Matthews (1975), as Gorodkin (2004) extends it to any number of classes.
    counts = confusion.counts
    variance_of_truth = dot(counts.positives, counts.negatives)
    variance_of_calls = dot(counts.called_positive, counts.called_negative)
    return ratio(_agreement_beyond_chance(counts), np.sqrt(variance_of_truth * variance_of_calls))


def _absent_classes(summaries: Summaries) -> str:
    """Return a note if some class has no rows."""
    absent = np.count_nonzero(summaries[confusion_table].counts.positives == 0)
    return say("note.absent_classes", count=absent) if absent else ""


@measure(
    title="Balanced accuracy",
    also_called=("bal_accuracy", "bacc"),
    family="classes",
    summary=confusion_table,
    formula="mean sensitivity of the observed classes",
    meaning="Accuracy as if every class were equally common.",
    range=UNIT,
    better="higher",
    undefined="only one class is observed",
    estimate_note=_absent_classes,
    r=InR(
        'mean({cm}$byClass[{rows}"Balanced Accuracy"])',
        "with({tally}, ifelse(sum(tp + fn > 0) > 1, mean(tp / (tp + fn), na.rm = TRUE), NA))",
        source="caret",
    ),
    delta=OF_TABLE,
    is_balanced=True,
)
def balanced_accuracy(confusion: Confusion) -> Floats:
    counts = confusion.counts
    sensitivities = ratio(counts.tp, counts.positives)  # NaN for a class that is not observed
    observed = np.count_nonzero(counts.positives, axis=-1)
    return ratio(np.nansum(sensitivities, axis=-1), np.where(observed > 1, observed, 0))


def _has_clear_majority(confusion: Confusion) -> bool:
    """Return whether the commonest class leads the next by two standard errors.

    If it does not, its count is the largest of several like ones, and so too large. With two
    classes, that costs the interval no coverage.
    """
    sizes = np.sort(confusion.counts.positives)
    return len(sizes) < 3 or bool(sizes[-1] - sizes[-2] >= 2 * np.sqrt(sizes[-2:].sum()))


_R_COMMONEST_PARTS = ("max(tp + fn)", "n")


def _for_any_commonest_class(exact: ClosedForm) -> ClosedForm:
    """Return the exact interval, with Bonferroni's correction where no class clearly leads.

    Any of the k classes may then be the commonest, so the interval has a level of 1 − alpha / k.
    """
    corrected = replace(
        exact,
        method="exact binomial, Bonferroni",
        bounds=lambda confusion, level: exact.bounds(
            confusion, 1 - (1 - level) / confusion.classes
        ),
        r=exact_binomial_in_r(*_R_COMMONEST_PARTS, level="1 - (1 - level) / length(classes)"),
        kind="",
        short_name="bonferroni",
    )
    return replace(exact, holds=_has_clear_majority, otherwise=corrected)


def _influence_on_commonest(_: Measure, summaries: Summaries) -> Influence:
    """Return the influence on one class's share, since at a tie the largest has no derivative."""
    sizes = summaries[confusion_table].counts.positives
    is_commonest = summaries.rows.truth == sizes.argmax()
    share = sizes.max() / sizes.sum()
    return Influence((is_commonest - share)[None] / sizes.sum())


_R_COMMONEST = "of_means(share, share = 1 * (as.integer(truth) == which.max(by_class(w, truth))))"


def _may_be_raised_by_chance(summaries: Summaries) -> str:
    """Return a caution if no class clearly leads, and Bonferroni's interval cannot be used."""
    if summaries.are_independent or _has_clear_majority(summaries[confusion_table]):
        return ""
    return say("caution.no_commonest_class")


@proportion(
    title="No-information rate",
    also_called=("AccuracyNull", "nir"),
    family="classes",
    summary=confusion_table,
    formula="{rows} of the commonest class / all {rows}",
    meaning="The accuracy of always guessing the commonest class.",
    better=None,
    r_call='{cm}$overall["AccuracyNull"]',
    r_parts=_R_COMMONEST_PARTS,
)
def no_information_rate(confusion: Confusion) -> Fraction:
    observed = confusion.counts.positives
    return observed.max(axis=-1), total(observed)


# Its class is picked from the data, which the methods of a plain proportion do not allow for.
no_information_rate = replace(
    no_information_rate,
    interval=_for_any_commonest_class(present(no_information_rate.interval)),
    interval_warning=_may_be_raised_by_chance,
    delta=replace(
        OF_TABLE,
        influence=_influence_on_commonest,
        r=f'modifyList({OF_TABLE.r}, {_R_COMMONEST}[c("z", "error")])',
    ),
)


@measure(
    title="p (accuracy > no-information rate)",
    also_called=("P-Value [Acc > NIR]",),
    family="classes",
    summary=confusion_table,
    formula="P(at least this many correct), binomial at the no-information rate",
    meaning="A small value says that the model beats guessing the commonest class.",
    range=UNIT,
    better=None,
    undefined="the exact test needs independent rows without sampling weights",
    is_p_value=True,
    why_no_interval="a p-value is not an estimate",
    independent_rows_only=True,
    r=InR(
        '{cm}$overall["AccuracyPValue"]',
        "with({tally}, pbinom(sum(tp) - 1, n, max(tp + fn) / n, lower.tail = FALSE))",
        source="caret",
    ),
)
def accuracy_p_value(confusion: Confusion) -> Floats:
    right, n = total(confusion.counts.tp), total(confusion.weight)
    return binomial_upper_tail(right, n, no_information_rate(confusion))
