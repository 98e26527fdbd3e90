"""pROC's areas, intervals, tests and coordinates."""

import math
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from rbridge_metrics import rocr
from rbridge_metrics._compare.script.packages.definition import (
    Figures,
    NotRecomputed,
    Recomputation,
    figure,
)
from rbridge_metrics._compare.script.rows import RecordedRows
from rbridge_metrics._core.arrays import Floats, ratio
from rbridge_metrics._core.closed_forms import normal_interval
from rbridge_metrics._core.predictions import present
from rbridge_metrics._tasks.binary.auc import auc, delong_error
from rbridge_metrics._tasks.binary.summaries import ranking


def rising(rows: RecordedRows, falls: bool) -> RecordedRows:
    """Return the rows with a score that rises with the event."""
    return rows.with_columns(value=-rows["value"]) if falls else rows


def _auc(
    rows: RecordedRows, falls: bool, scale: float, level: float | None = None, part: Any = None
) -> Figures:
    """Return the area, or a `part` of it, on pROC's `scale` of 1 or 100.

    With a `level`, it comes with DeLong's interval.
    """
    rows = rising(rows, falls)
    if part:
        return {"auc": scale * _partial_auc(rows, np.array(part["ends"]) / scale, *part["how"])}
    ranked = rows.variant.summaries[ranking]
    area = float(auc(ranked))
    figures = {"auc": area}
    if level:
        ends = normal_interval(area, delong_error(ranked), level)
        figures["auc / lower"], figures["auc / upper"] = np.clip(ends, 0, 1)
    return {name: scale * value for name, value in figures.items()}


def _partial_auc(rows: RecordedRows, ends: Floats, focus: str, is_corrected: bool) -> float:
    """Return the area between two specificities or sensitivities, or McClish's (1989)
    correction.
    """
    sign = 1 if focus == "specificity" else -1  # the curve of the other class, mirrored
    is_case = (rows["truth"] == rows.event) == (sign == 1)
    curve = rocr.prediction(sign * rows["value"], np.asarray(is_case, int))

    def area_up_to(rate: float) -> float:
        return float(rocr.performance(curve, "auc", fpr_stop=rate).y_values[0][0]) if rate else 0.0

    start, stop = sorted((1 - ends).tolist())
    area = area_up_to(stop) - area_up_to(start)
    if not is_corrected:
        return area
    chance = (stop**2 - start**2) / 2
    return float(1 + (area - chance) / (stop - start - chance)) / 2 if area >= chance else math.nan


def _roc_test(
    rows: RecordedRows,
    falls: bool,
    other: Any,
    is_delongs: bool,
    side: str,
    level: float = 0.95,
    **_: Any,
) -> Figures:
    """Return DeLong's paired test of the rows' score against the `other` one."""
    if not is_delongs:
        raise NotRecomputed("Of pROC's tests, only DeLong's paired one is recomputed.")
    first = rising(rows, falls).variant.summaries
    rival = rows.with_columns(value=np.array(other["value"]))
    second = rising(rival, other["falls"]).variant.summaries
    difference = float(auc(first[ranking]) - auc(second[ranking]))
    # At this level, an interval reaches one standard error to each side.
    one_error = 2 * special.ndtr(1) - 1
    error = present(auc.paired).run(first, second, difference, one_error).high - difference

    z = difference / error if difference else 0.0
    lower, upper = normal_interval(difference, error, level)
    one_sided = {"greater": special.ndtr(-z), "less": special.ndtr(z)}
    p_value = one_sided.get(side, 2 * special.ndtr(-abs(z)))
    return {"Z": z, "p-value": p_value, "lower": lower, "upper": upper}


def _coords(
    rows: RecordedRows, falls: bool, scale: float, at: Any, best: str, input: str = "t"
) -> Figures:
    """Return the counts and rates at some thresholds. pROC's own lie midway between the scores."""
    rows = rising(rows, falls)
    sign = -1 if falls else 1
    is_case = np.asarray(rows["truth"] == rows.event)
    scores = np.unique(rows["value"])
    cuts = np.concatenate([[-np.inf], (scores[1:] + scores[:-1]) / 2, [np.inf]])
    if not isinstance(at, str) and "threshold".startswith(input):
        cuts = sign * np.atleast_1d(at)
    elif at not in ("all", "best"):
        raise NotRecomputed("It is recomputed only at a threshold, at all of them, or at the best.")

    cases, controls = np.sort(rows["value"][is_case]), np.sort(rows["value"][~is_case])
    fn, tn = np.searchsorted(cases, cuts), np.searchsorted(controls, cuts)
    tp, fp = len(cases) - fn, len(controls) - tn
    sensitivity, specificity = tp / len(cases), tn / len(controls)
    shares = {
        **dict.fromkeys(("sensitivity", "recall", "tpr"), sensitivity),
        **dict.fromkeys(("specificity", "tnr"), specificity),
        **dict.fromkeys(("1-specificity", "fpr"), 1 - specificity),
        **dict.fromkeys(("ppv", "precision"), ratio(tp, tp + fp)),
        "npv": ratio(tn, tn + fn),
        "accuracy": (tp + tn) / len(rows),
        "youden": sensitivity + specificity,
        "closest.topleft": (1 - sensitivity) ** 2 + (1 - specificity) ** 2,
    }
    merit = shares["youden"] if best == "youden" else -shares["closest.topleft"]
    kept = merit == merit.max() if at == "best" else slice(None)
    counts = {"threshold": sign * cuts, "tp": tp, "fp": fp, "tn": tn, "fn": fn}
    every = counts | {name: scale * share for name, share in shares.items()}
    return {name: values[kept] for name, values in every.items()}


def _multiclass_roc(rows: RecordedRows, scale: float, falls: list[bool] | None = None) -> Figures:
    """Return Hand and Till's mean over the pairs of classes.

    For a single score, `falls` has pROC's direction for each pair.
    """
    if falls is None:
        return {"auc": scale * figure(rows.tidied(), "auc_hand_till")}
    score = rows["value"] if "value" in rows else rows["predicted"].codes.astype(float)
    areas = []
    for pair, is_falling in zip(combinations(rows["truth"].categories, 2), falls, strict=True):
        frame = pd.DataFrame({"truth": rows["truth"].set_categories(list(pair)), "value": score})
        areas.append(figure(rising(RecordedRows(frame, event=pair[1]), is_falling), "auc"))
    return {"auc": scale * np.mean(areas)}


DEFINITIONS: dict[str, Recomputation] = {
    **dict.fromkeys(("pROC::roc", "pROC::auc", "pROC::ci.auc"), _auc),
    "pROC::roc.test": _roc_test,
    "pROC::coords": _coords,
    "pROC::multiclass.roc": _multiclass_roc,
}
