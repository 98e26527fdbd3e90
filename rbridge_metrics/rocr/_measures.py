"""ROCR's 35 measure names, each with its axis title, its formula and its quirk."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._core.counts import Counts
from rbridge_metrics._tasks.classes.per_class import npv, precision, sensitivity, specificity
from rbridge_metrics.rocr import _by_cutoff, _by_run, _quirks
from rbridge_metrics.rocr._run import Options, Run

Quirk = Callable[[Run, Options, Floats], str | None]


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
    title: str, formula: Callable[[Run], _by_run.Points], quirk: Quirk | None = None
) -> RocrMeasure:
    return RocrMeasure(title, lambda run, _: formula(run), False, quirk)


def _number(
    title: str, formula: Callable[[Run, Options], float], quirk: Quirk | None = None
) -> RocrMeasure:
    return RocrMeasure(title, lambda run, o: (None, np.array([formula(run, o)])), False, quirk)


MEASURES = {
    "acc": _of_table("Accuracy", _by_cutoff.accuracy),
    "err": _of_table("Error Rate", _by_cutoff.error_rate),
    "fpr": _of_table("False positive rate", _by_cutoff.fallout),
    "fall": _of_table("Fallout", _by_cutoff.fallout),
    "tpr": _of_table("True positive rate", sensitivity),
    "rec": _of_table("Recall", sensitivity),
    "sens": _of_table("Sensitivity", sensitivity),
    "fnr": _of_table("False negative rate", _by_cutoff.miss),
    "miss": _of_table("Miss", _by_cutoff.miss),
    "tnr": _of_table("True negative rate", specificity),
    "spec": _of_table("Specificity", specificity),
    "ppv": _of_table("Positive predictive value", precision),
    "prec": _of_table("Precision", precision),
    "npv": _of_table("Negative predictive value", npv),
    "pcfall": _of_table("Prediction-conditioned fallout", _by_cutoff.false_discovery),
    "pcmiss": _of_table("Prediction-conditioned miss", _by_cutoff.false_omission),
    "rpp": _of_table("Rate of positive predictions", _by_cutoff.positive_calls),
    "rnp": _of_table("Rate of negative predictions", _by_cutoff.negative_calls),
    "phi": _of_table("Phi correlation coefficient", _by_cutoff.phi),
    "mat": _of_table("Matthews correlation coefficient", _by_cutoff.phi),
    "mi": _of_table("Mutual information", _by_cutoff.mutual_information),
    "chisq": _of_table("Chi-square test statistic", _by_cutoff.chi_square),
    "odds": _of_table("Odds ratio", _by_cutoff.odds_ratio),
    "lift": _of_table("Lift value", _by_cutoff.lift),
    "f": RocrMeasure(
        "Precision-Recall F measure",
        lambda run, o: (run.cutoffs, _by_cutoff.f_measure(run.counts, o.alpha)),
    ),
    "rch": _curve("ROC convex hull", _by_run.roc_hull),
    "auc": _number("Area under the ROC curve", lambda run, o: _by_run.roc_area(run, o.fpr_stop)),
    "aucpr": _number(
        "Area under the Precision/Recall curve",
        lambda run, _: _by_run.pr_area(run),
        _quirks.pr_area,
    ),
    "prbe": _curve("Precision/recall break-even point", _by_run.break_even, _quirks.break_even),
    "cal": RocrMeasure(
        "Calibration error",
        lambda run, o: _by_run.calibration_error(run, int(o.window_size)),
        quirk=_quirks.row_order,
    ),
    "mxe": _number("Mean cross-entropy", lambda run, _: _by_run.cross_entropy(run)),
    "rmse": _number(
        "Root-mean-square error",
        lambda run, _: _by_run.root_mean_square_error(run),
        _quirks.label_values,
    ),
    "sar": RocrMeasure(
        "SAR", lambda run, _: (run.cutoffs, _by_run.sar(run)), quirk=_quirks.label_values
    ),
    "ecost": _curve("Expected cost", _by_run.cost_curve),
    "cost": RocrMeasure(
        "Explicit cost",
        lambda run, o: (run.cutoffs, _by_cutoff.cost(run.counts, o.cost_fp, o.cost_fn)),
    ),
}
