"""pROC's areas, intervals, tests and coordinates."""

import math
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from rbridge_metrics import rocr
from rbridge_metrics._compare.script.packages.definition import (
    Definition,
    Figures,
    NotRecomputed,
    figure,
)
from rbridge_metrics._compare.script.rows import Rows
from rbridge_metrics._core.arrays import Floats, ratio
from rbridge_metrics._core.closed_forms import normal_interval
from rbridge_metrics._tasks.binary.auc import auc, delong_variance
from rbridge_metrics._tasks.binary.summaries import ranking


def rising(rows: Rows, falls: bool) -> Rows:
    return rows.with_columns(value=-rows["value"]) if falls else rows


def _auc(
    rows: Rows, falls: bool, scale: float, level: float | None = None, part: Any = None
) -> Figures:
    """`level` is that of DeLong's interval."""
    rows = rising(rows, falls)
    if part:
        return {"auc": scale * _partial_auc(rows, np.array(part["ends"]) / scale, *part["how"])}
    ranked = rows.variant.summaries[ranking]
    area = float(auc(ranked))
    found = {"auc": area}
    if level:
        ends = normal_interval(area, np.sqrt(delong_variance(ranked, area)), level)
        found |= dict(zip(("auc / lower", "auc / upper"), np.clip(ends, 0, 1), strict=True))
    return {name: scale * each for name, each in found.items()}


def _partial_auc(rows: Rows, ends: Floats, focus: str, is_corrected: bool) -> float:
    sign = 1 if focus == "specificity" else -1  # the curve of the other class, mirrored
    is_case = (rows["truth"] == rows.event) == (sign == 1)
    curve = rocr.prediction(sign * rows["value"], np.asarray(is_case, int))
    start, stop = sorted((1 - ends).tolist())
    before, area = (
        float(rocr.performance(curve, "auc", fpr_stop=x).y_values[0][0]) if x else 0.0
        for x in (start, stop)
    )
    area, chance = area - before, (stop**2 - start**2) / 2
    if not is_corrected:
        return area
    return float(1 + (area - chance) / (stop - start - chance)) / 2 if area >= chance else math.nan


def _roc_test(
    rows: Rows, falls: bool, other: Any, is_delongs: bool, side: str, level: float = 0.95, **_: Any
) -> Figures:
    if not is_delongs:
        raise NotRecomputed("Of pROC's tests, only DeLong's paired one is recomputed.")
    rival = rising(rows.with_columns(value=np.array(other["value"])), other["falls"])
    pair = [each.variant.summaries for each in (rising(rows, falls), rival)]
    gap = float(auc(pair[0][ranking]) - auc(pair[1][ranking]))
    assert auc.paired is not None
    _, high, _ = auc.paired.run(pair[0], pair[1], gap, 2 * special.ndtr(1) - 1)  # type: ignore[assignment]
    z = gap / (high - gap) if gap else 0.0
    lower, upper = normal_interval(gap, high - gap, level)
    tails = {"greater": special.ndtr(-z), "less": special.ndtr(z)}
    p_value = tails.get(side, 2 * special.ndtr(-abs(z)))
    return {"Z": z, "p-value": p_value, "lower": lower, "upper": upper}


def _coords(rows: Rows, falls: bool, scale: float, at: Any, best: str, input: str = "t") -> Figures:
    """pROC's thresholds lie midway between the scores."""
    rows, sign = rising(rows, falls), -1 if falls else 1
    is_case, scores = np.asarray(rows["truth"] == rows.event), np.unique(rows["value"])
    cuts = np.concatenate([[-np.inf], (scores[1:] + scores[:-1]) / 2, [np.inf]])
    if not isinstance(at, str) and "threshold".startswith(input):
        cuts = sign * np.atleast_1d(at)
    elif at not in ("all", "best"):
        raise NotRecomputed("It is recomputed only at a threshold, at all of them, or at the best.")
    cases, controls = (np.sort(rows["value"][each]) for each in (is_case, ~is_case))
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


def _multiclass_roc(rows: Rows, scale: float, falls: list[bool] | None = None) -> Figures:
    """Hand and Till's mean over the pairs of classes."""
    if falls is None:
        return {"auc": scale * figure(rows.tidied(), "auc_hand_till")}
    score = rows["value"] if "value" in rows else rows["predicted"].codes.astype(float)
    pairs = (
        Rows(pd.DataFrame({"truth": rows["truth"].set_categories(pair), "value": score}), pair[1])
        for pair in map(list, combinations(rows["truth"].categories, 2))
    )
    areas = [figure(rising(*each), "auc") for each in zip(pairs, falls, strict=True)]
    return {"auc": scale * np.mean(areas)}


DEFINITIONS: dict[str, Definition] = {
    **dict.fromkeys(("pROC::roc", "pROC::auc", "pROC::ci.auc"), _auc),
    "pROC::roc.test": _roc_test,
    "pROC::coords": _coords,
    "pROC::multiclass.roc": _multiclass_roc,
}
