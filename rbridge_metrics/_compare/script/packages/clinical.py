"""rms' `val.prob`, survival's `concordance` and riskRegression's `Score`."""

import numpy as np

from rbridge_metrics._compare.other_figures import OF_VAL_PROB
from rbridge_metrics._compare.script.packages.definition import (
    Definition,
    Figures,
    NotRecomputed,
    evaluated,
    figure,
    standard_error,
)
from rbridge_metrics._compare.script.packages.proc import rising
from rbridge_metrics._compare.script.rows import Rows
from rbridge_metrics._core.estimates import values_of

_IN_VAL_PROB = {
    "Dxy": ("gini", ""),
    "C (ROC)": ("auc", ""),
    "Brier": ("brier", ""),
    "Intercept": ("calibration_intercept", "intercept_with_slope"),
    "Slope": ("calibration_slope", ""),
    "Emax": ("emax", "lowess_curve"),
    "E90": ("e90", "lowess_curve"),
    "Eavg": ("ici", "lowess_curve"),
}
_WITHOUT_A_FIT = ("Brier", "Emax", "E90", "Eavg", "S:z", "S:p")


def _val_prob(rows: Rows, is_binned: bool) -> Figures:
    """Before 6.9, rms ranks binned probabilities, and leaves out a p-value."""
    uncertain = rows.take(np.flatnonzero((rows["value"] > 0) & (rows["value"] < 1)))
    if not np.ptp(uncertain["value"]):
        raise NotRecomputed("For one risk in all rows, val.prob has definitions of its own.")
    ours = _all_of_val_prob(uncertain)
    if len(uncertain) < len(rows.variant.sample):
        # rms leaves risks of 0 and 1 out of its logistic fits alone, and U and Q mix the two.
        of_all_rows = _all_of_val_prob(rows)
        ours |= {name: of_all_rows[name] for name in _WITHOUT_A_FIT}
        ours = {name: value for name, value in ours.items() if name[0] not in "UQ"}
    return {k: v for k, v in ours.items() if not (is_binned and k in ("Dxy", "C (ROC)", "D:p"))}


def _all_of_val_prob(rows: Rows) -> dict[str, float]:
    ours = {name: figure(rows, *how) for name, how in _IN_VAL_PROB.items()}
    return ours | {each.name: values_of(each, rows.variant.summaries)[0] for each in OF_VAL_PROB}


def _concordance(rows: Rows, rises_with_risk: bool, timewt: str) -> Figures:
    names = {"n": "c_index", "n/G2": "c_index_uno"}
    if timewt not in names:
        raise NotRecomputed("Only Harrell's and Uno's weights are recomputed.")
    rows = rising(rows, not rises_with_risk)
    found = {"concordance": figure(rows, names[timewt])}
    if "weights" not in rows:
        (estimate,) = evaluated(rows, [names[timewt]], 0.5)
        found["concordance / se"] = standard_error(estimate, 0.5)
    return found


def _score(rows: Rows, has_usual_errors: bool, level: float = 0.95) -> Figures:
    """For any cause but the first, Score's standard errors change with the causes' numbering."""
    names = {"auc": "AUC", "brier": "Brier", "scaled_brier": "IPA"}
    found = {}
    for estimate in evaluated(rows, list(names), level):
        name = names[estimate.measure]
        found[name] = estimate.estimate
        if has_usual_errors:
            found[f"{name} / se"] = standard_error(estimate, level)
            found |= {f"{name} / lower": estimate.low, f"{name} / upper": estimate.high}
    return found


DEFINITIONS: dict[str, Definition] = {
    "rms::val.prob": _val_prob,
    "survival::concordance": _concordance,
    "riskRegression::Score": _score,
}
