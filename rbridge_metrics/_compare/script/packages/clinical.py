"""rms' `val.prob`, survival's `concordance` and riskRegression's `Score`."""

import numpy as np

from rbridge_metrics._compare.other_figures import OF_VAL_PROB
from rbridge_metrics._compare.script.packages.definition import (
    Figures,
    NotRecomputed,
    Recomputation,
    evaluated,
    figure,
)
from rbridge_metrics._compare.script.packages.proc import rising
from rbridge_metrics._compare.script.rows import RecordedRows
from rbridge_metrics._core.estimates import values_of

# By val.prob's name for it: our measure, and the code of the convention that val.prob follows.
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
_OF_BOTH_FITS = ("U", "U:Chi-sq", "U:p", "Q")
_OTHER_IN_OLD_RMS = ("Dxy", "C (ROC)", "D:p")


def _val_prob(rows: RecordedRows, is_binned: bool) -> Figures:
    """Return the figures of `val.prob`. Before 6.9 it ranks binned risks, and lacks a p-value."""
    uncertain = rows.take(np.flatnonzero((rows["value"] > 0) & (rows["value"] < 1)))
    if not np.ptp(uncertain["value"]):
        raise NotRecomputed("For one risk in all rows, val.prob has definitions of its own.")
    ours = _all_of_val_prob(uncertain)
    left_out = [*_OTHER_IN_OLD_RMS] if is_binned else []
    if len(uncertain) < len(rows.variant.sample):
        # rms leaves risks of 0 and 1 out of its logistic fits alone, and U and Q mix the two.
        of_all_rows = _all_of_val_prob(rows)
        ours |= {name: of_all_rows[name] for name in _WITHOUT_A_FIT}
        left_out += _OF_BOTH_FITS
    return {name: value for name, value in ours.items() if name not in left_out}


def _all_of_val_prob(rows: RecordedRows) -> dict[str, float]:
    ours = {name: figure(rows, *how) for name, how in _IN_VAL_PROB.items()}
    return ours | {
        measure.name: values_of(measure, rows.variant.summaries)[0] for measure in OF_VAL_PROB
    }


def _concordance(rows: RecordedRows, rises_with_risk: bool, timewt: str) -> Figures:
    names = {"n": "c_index", "n/G2": "c_index_uno"}
    if timewt not in names:
        raise NotRecomputed("Only Harrell's and Uno's weights are recomputed.")
    rows = rising(rows, not rises_with_risk)
    figures = {"concordance": figure(rows, names[timewt])}
    if "weights" not in rows:
        (estimate,) = evaluated(rows, [names[timewt]], 0.5)
        figures["concordance / se"] = estimate.std_error
    return figures


def _score(rows: RecordedRows, has_usual_errors: bool, level: float = 0.95) -> Figures:
    """Return the figures of `Score`.

    For any cause but the first, its standard errors change with the numbering of the causes, and so
    are not recomputed.
    """
    names = {"auc": "AUC", "brier": "Brier", "scaled_brier": "IPA"}
    figures = {}
    for estimate in evaluated(rows, list(names), level):
        name = names[estimate.measure]
        figures[name] = estimate.estimate
        if has_usual_errors:
            figures[f"{name} / se"] = estimate.std_error
            figures |= {f"{name} / lower": estimate.low, f"{name} / upper": estimate.high}
    return figures


DEFINITIONS: dict[str, Recomputation] = {
    "rms::val.prob": _val_prob,
    "survival::concordance": _concordance,
    "riskRegression::Score": _score,
}
