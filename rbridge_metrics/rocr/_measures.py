"""ROCR's 35 measure names, and what to tell the user when a number misleads."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._core.counts import Counts
from rbridge_metrics._core.ranking import Ranking
from rbridge_metrics._io.factors import as_factor
from rbridge_metrics._phrases import counted, quoted
from rbridge_metrics._tasks.binary.auc import auc
from rbridge_metrics._tasks.binary.precision_recall import pr_auc
from rbridge_metrics._tasks.classes.per_class import npv, precision, sensitivity, specificity
from rbridge_metrics.rocr import _formulas
from rbridge_metrics.rocr._formulas import Options, Run, root_mean_square_error, window_errors

_NOTICEABLE = 1e-3  # these measures are quoted to about three decimals
_PLAINLY_THE_EVENT = {"1", "t", "true", "y", "yes", "pos", "positive"}

Quirk = Callable[[Run, Options, Floats], str | None]


def infinite_scores(run: Run, all_scores: Floats, all_labels: pd.Series) -> str | None:
    """Return a caution if rows were left out for an infinite score."""
    dropped = len(all_scores) - len(run.score)
    if not dropped:
        return None
    labels = as_factor(all_labels)
    known = labels.isin(run.classes)
    whole = auc(Ranking.of(all_scores[known], np.asarray(labels == run.classes[1])[known]))
    return (
        f"ROCR leaves out {counted(dropped, 'row')} with an infinite prediction, so its AUC is "
        f"{auc(run.ranking):.4f}; with every row it is {whole:.4f}. Pass the predictions' ranks, "
        'here or to rbridge_metrics.evaluate, whose measure is "auc".'
    )


def event_by_spelling(runs: list[Run]) -> str | None:
    """Return a caution if the label that sorts last ranks worse than chance as the event."""
    other, event = runs[0].classes
    if event.casefold() in _PLAINLY_THE_EVENT:
        return None
    areas = [area for run in runs if np.isfinite(area := float(auc(run.ranking)))]
    if not areas or (area := float(np.mean(areas))) >= 0.5:
        return None
    return (
        f"ROCR takes {quoted(event)} as the event only because it sorts last, and the AUC is then "
        f"{area:.4f}. If the predictions are for {quoted(other)} it is {1 - area:.4f}: pass "
        f"label_ordering=[{quoted(event)}, {quoted(other)}], or take the measure "
        f'"auc" from rbridge_metrics.evaluate with positive={quoted(other)}.'
    )


def pr_area(run: Run, _: Options, values: Floats) -> str | None:
    """Return a caution if ROCR's area is not the true one."""
    right = float(pr_auc(run.ranking))
    if not abs(values[0] - right) > _NOTICEABLE:
        return None
    return (
        f'ROCR\'s "aucpr" is {values[0]:.4f}, but the area under the precision-recall curve is '
        f"{right:.4f}: ROCR starts at precision 1, skips the dips and misplaces points among ties. "
        'rbridge_metrics.evaluate gives the area as "pr_auc".'
    )


def break_even(run: Run, _: Options, values: Floats) -> str | None:
    """Return a caution if ROCR's value is not where precision and recall meet."""
    if not values.size:
        return None
    counts = run.counts
    heights = precision(counts)[1:]
    gap = sensitivity(counts)[1:] - heights
    reached = np.argmax(counts.called_positive[1:] >= counts.tp[-1])
    right = heights[reached]
    if reached and gap[reached - 1] < 0 < gap[reached]:
        around = slice(reached - 1, reached + 1)
        right = np.interp(0, gap[around], heights[around])
    worst = values[np.argmax(np.abs(values - right))]
    if abs(worst - right) <= _NOTICEABLE:
        return None
    return (
        f'ROCR\'s "prbe" holds the value {worst:z.4f}, but precision and recall break even at '
        f"{right:.4f}: between two cutoffs ROCR returns their difference, and it counts cutoffs "
        'that find no positive as 0 = 0. rbridge_metrics.evaluate gives "precision" and '
        '"sensitivity" at any threshold.'
    )


def label_values(run: Run, _: Options, values: Floats) -> str | None:
    """Return a caution if probabilities were set against labels other than 0 and 1."""
    if run.class_values == (0, 1) or not run.has_probabilities:
        return None
    right = root_mean_square_error(Run(run.score, run.event, ("0", "1")))
    return (
        f'ROCR\'s "rmse", which is also part of "sar", is {root_mean_square_error(run):.4f}, '
        f"because it takes the event as the number {run.classes[1]} and the other class as "
        f"{run.classes[0]}. Against 1 and 0 these probabilities have an error of {right:.4f}, "
        'the square root of "brier" in rbridge_metrics.evaluate.'
    )


def row_order(run: Run, options: Options, values: Floats) -> str | None:
    """Return a caution if the order of tied rows has inflated the calibration error."""
    ranking, window = run.ranking, int(options.window_size)
    rows = ranking.positive + ranking.negative
    right = window_errors(
        np.repeat(ranking.positive / rows - ranking.scores, rows.astype(int)), window
    ).mean()
    # Shuffled rows add noise too, but on average less than half of this bound.
    if values.mean() - right <= 1 / np.sqrt(window):
        return None
    return (
        f'ROCR\'s "cal" averages {values.mean():.4f}, because rows with equal predictions are '
        f"grouped by label and its window slides through them in that order. With ties pooled it "
        f'is {right:.4f}. The "calibration_intercept" and "calibration_slope" of '
        "rbridge_metrics.evaluate do not depend on the order of rows."
    )


@dataclass(frozen=True)
class RocrMeasure:
    """`compute` gives x and y. Only a measure whose x is the cutoff can be set against another."""

    title: str
    compute: Callable[[Run, Options], tuple[Floats | None, Floats]]
    by_cutoff: bool = True
    quirk: Quirk | None = None


def _of_table(title: str, formula: Callable[[Counts], Floats]) -> RocrMeasure:
    return RocrMeasure(title, lambda run, _: (run.cutoffs, formula(run.counts)))


def _curve(
    title: str, formula: Callable[[Run], _formulas.Points], quirk: Quirk | None = None
) -> RocrMeasure:
    return RocrMeasure(title, lambda run, _: formula(run), by_cutoff=False, quirk=quirk)


def _number(
    title: str, formula: Callable[[Run, Options], float], quirk: Quirk | None = None
) -> RocrMeasure:
    return RocrMeasure(
        title,
        lambda run, options: (None, np.array([formula(run, options)])),
        by_cutoff=False,
        quirk=quirk,
    )


MEASURES = {
    "acc": _of_table("Accuracy", _formulas.accuracy),
    "err": _of_table("Error Rate", _formulas.error_rate),
    "fpr": _of_table("False positive rate", _formulas.fallout),
    "fall": _of_table("Fallout", _formulas.fallout),
    "tpr": _of_table("True positive rate", sensitivity),
    "rec": _of_table("Recall", sensitivity),
    "sens": _of_table("Sensitivity", sensitivity),
    "fnr": _of_table("False negative rate", _formulas.miss),
    "miss": _of_table("Miss", _formulas.miss),
    "tnr": _of_table("True negative rate", specificity),
    "spec": _of_table("Specificity", specificity),
    "ppv": _of_table("Positive predictive value", precision),
    "prec": _of_table("Precision", precision),
    "npv": _of_table("Negative predictive value", npv),
    "pcfall": _of_table("Prediction-conditioned fallout", _formulas.false_discovery),
    "pcmiss": _of_table("Prediction-conditioned miss", _formulas.false_omission),
    "rpp": _of_table("Rate of positive predictions", _formulas.positive_calls),
    "rnp": _of_table("Rate of negative predictions", _formulas.negative_calls),
    "phi": _of_table("Phi correlation coefficient", _formulas.phi),
    "mat": _of_table("Matthews correlation coefficient", _formulas.phi),
    "mi": _of_table("Mutual information", _formulas.mutual_information),
    "chisq": _of_table("Chi-square test statistic", _formulas.chi_square),
    "odds": _of_table("Odds ratio", _formulas.odds_ratio),
    "lift": _of_table("Lift value", _formulas.lift),
    "f": RocrMeasure(
        "Precision-Recall F measure",
        lambda run, options: (run.cutoffs, _formulas.f_measure(run.counts, options.alpha)),
    ),
    "rch": _curve("ROC convex hull", _formulas.roc_hull),
    "auc": _number(
        "Area under the ROC curve", lambda run, options: _formulas.roc_area(run, options.fpr_stop)
    ),
    "aucpr": _number(
        "Area under the Precision/Recall curve", lambda run, _: _formulas.pr_area(run), pr_area
    ),
    "prbe": _curve("Precision/recall break-even point", _formulas.break_even, break_even),
    "cal": RocrMeasure(
        "Calibration error",
        lambda run, options: _formulas.calibration_error(run, int(options.window_size)),
        quirk=row_order,
    ),
    "mxe": _number("Mean cross-entropy", lambda run, _: _formulas.cross_entropy(run)),
    "rmse": _number(
        "Root-mean-square error", lambda run, _: _formulas.root_mean_square_error(run), label_values
    ),
    "sar": RocrMeasure("SAR", lambda run, _: (run.cutoffs, _formulas.sar(run)), quirk=label_values),
    "ecost": _curve("Expected cost", _formulas.cost_curve),
    "cost": RocrMeasure(
        "Explicit cost",
        lambda run, options: (
            run.cutoffs,
            _formulas.cost(run.counts, options.cost_fp, options.cost_fn),
        ),
    ),
}
