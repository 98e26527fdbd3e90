"""The evaluation functions that are recorded, each with its definition in Python.

A record names the function, the arguments to take as they were passed, and R code for the rest.
That code gives the columns of `Rows`, R's own `figures` by name, and any settings. It may use the
helpers of `calls.R`, as `ours$...`. The Python function gets the rows and the settings, and gives
the figures under the same names. A figure that it does not give is listed as not judged.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from rbridge_metrics import caret, rocr
from rbridge_metrics._compare.meaning import OF_VAL_PROB
from rbridge_metrics._compare.reading import conventions_of
from rbridge_metrics._compare.script.rows import PREFIX, Rows
from rbridge_metrics._core.arrays import Floats, ratio
from rbridge_metrics._core.closed_forms import delong_variance, normal_interval
from rbridge_metrics._core.estimates import ClassOrAverage, values_of
from rbridge_metrics._evaluate.api import read_and_evaluate
from rbridge_metrics._tasks.binary.at_threshold import ranking
from rbridge_metrics._tasks.binary.ranking import auc

Figures = Mapping[str, Any]  # a number or, for a curve, an array
Definition = Callable[..., Figures]


class Recorded(NamedTuple):
    forces: list[str]
    takes: str
    compute: Definition | None


RECORDED: dict[str, Recorded] = {}


class NotJudged(Exception):
    """Why Python does not recompute a call."""


def recorded(name: str, forces: str, takes: str) -> Callable[[Definition], Definition]:
    def register(compute: Definition) -> Definition:
        RECORDED[name] = Recorded(forces.split(), takes, compute)
        return compute

    return register


def figure(rows: Rows, name: str, convention: str = "", average: str | None = None) -> float:
    """One of our measures, or another program's definition of it by the convention's code."""
    variant = rows.variant
    measure, known = variant.task.measures[name], conventions_of(variant.task)(variant, True)
    if need := measure.lacks(variant.model):
        raise NotJudged(f"It needs {need}.")
    if not convention:
        return known.own(measure, ClassOrAverage(average=average) if average else None).compute(
            variant
        )
    return next(d for d in known.definitions(measure) if d.code == convention).compute(variant)


def _output(rows: Rows) -> Any:
    return rows["predicted" if "predicted" in rows else "value"]


def _cells(table: "pd.DataFrame | pd.Series[float]") -> dict[str, float]:
    if isinstance(table, pd.Series):
        return {str(name): value for name, value in table.items()}
    rows = table.to_dict("index").items()
    return {f"{row} / {name}": value for row, cells in rows for name, value in cells.items()}


# caret

_CONFUSION = """c(ours$as_pair(%s), list(
  figures = c(as.list(value$overall), ours$cells(value$byClass)), event = value$positive,
  is_event_by_default = is.null(positive), prevalence = as.list(prevalence)
))"""


@recorded("caret::confusionMatrix.table", "data positive", _CONFUSION % "data")
@recorded(
    "caret::confusionMatrix.default", "data reference positive", _CONFUSION % "data, reference"
)
def _confusion_matrix(rows: Rows, prevalence: Any = None) -> Figures:
    shares = prevalence[0] if isinstance(prevalence, list) and prevalence else prevalence or None
    made = caret.confusionMatrix(rows["predicted"], rows["truth"], rows.event, prevalence=shares)
    return _cells(made.overall) | _cells(made.byClass)


@recorded(
    "caret::postResample", "pred obs", "c(ours$as_pair(pred, obs), list(figures = as.list(value)))"
)
def _post_resample(rows: Rows) -> Figures:
    return _cells(caret.postResample(_output(rows), rows["truth"]))


def _one_figure(name: str, rows: Rows, **given: Any) -> Figures:
    inputs = [_output(rows), rows["truth"]]
    if len(rows.levels) > 2:  # which caret takes only as a table
        inputs = [pd.crosstab(inputs[0], inputs[1], dropna=False)]
    return {name: getattr(caret, name)(*inputs, **given)}


for _name, _settings in {"RMSE": "", "MAE": "", "R2": ", formula = formula"}.items():
    _takes = f"list(figures = list({_name} = value), na_rm = na.rm{_settings})"
    recorded(f"caret::{_name}", "pred obs", f"c(ours$as_pair(pred + 0, obs), {_takes})")(
        partial(_one_figure, _name)
    )

for _name, (_class, *_others) in {
    "sensitivity": ["positive"],
    "specificity": ["negative"],
    "posPredValue": ["positive", "prevalence"],
    "negPredValue": ["negative", "prevalence"],
    "precision": ["relevant"],
    "recall": ["relevant"],
    "F_meas": ["relevant", "beta"],
}.items():
    _passed = "".join(f", {each} = {each}" for each in (_class, *_others))
    _takes = (
        f"list(figures = list({_name} = value), is_event_by_default = is.null({_class}){_passed})"
    )
    for _method, _pair in {"default": "data, reference", "table": "data"}.items():
        _forces = " ".join([_pair.replace(",", ""), _class, *_others])
        recorded(f"caret::{_name}.{_method}", _forces, f"c(ours$as_pair({_pair}), {_takes})")(
            partial(_one_figure, _name)
        )

_SUMMARIES = ("defaultSummary", "twoClassSummary", "prSummary", "mnLogLoss", "multiClassSummary")


def _summary(name: str, rows: Rows) -> dict[str, float]:
    frame = rows.frame.rename(columns={"truth": "obs", "predicted": "pred", "value": "pred"})
    frame = frame[[*{"obs", "pred"} & set(frame), *rows.probabilities]]
    frame = frame.rename(columns=lambda each: each.removeprefix(PREFIX))
    return _cells(getattr(caret, name)(frame, rows.levels or None))


for _name in _SUMMARIES:
    recorded(f"caret::{_name}", "data lev", "ours$of_summary(data, lev, value)")(
        partial(_summary, _name)
    )


@recorded("caret::train.recipe", "", "ours$of_train(value)")
@recorded("caret::train.default", "", "ours$of_train(value)")
def _train(rows: Rows, method: str, summary: str | None = None) -> Figures:
    """The figures of each resample at the best tuning, and their mean and standard deviation."""
    if not len(rows) or method in ("boot632", "optimism_boot", "boot_all"):
        raise NotJudged("It is not a mean over resamples whose predictions could be recorded.")
    if summary is None:
        raise NotJudged("The script's own summary function made it.")
    if "fold" not in rows:  # leave-one-out pools its predictions
        return _summary(summary, rows)
    folds = rows.frame.groupby("fold").indices.items()
    each = pd.DataFrame({fold: _summary(summary, rows.take(at)) for fold, at in folds}).T
    return _cells(each.mean()) | _cells(each.std().add_suffix("SD")) | _cells(each)


# ROCR


@recorded(
    "ROCR::performance",
    "prediction.obj measure x.measure",
    """ours$of_performance(prediction.obj, value, measure, c(list(x_measure = x.measure),
      stats::setNames(list(...), chartr(".", "_", names(list(...))))))""",
)
def _performance(rows: Rows, measure: str, x_measure: str | None = None, **more: Any) -> Figures:
    made = rocr.prediction(rows["value"], np.asarray(rows["truth"] == rows.event, int))
    found = rocr.performance(made, measure, x_measure or "cutoff", **more)
    return {measure: found.y_values[0]} | ({x_measure: found.x_values[0]} if x_measure else {})


# pROC


def _rising(rows: Rows, falls: bool) -> Rows:
    return rows.with_columns(value=-rows["value"]) if falls else rows


@recorded("pROC::auc.roc", "roc", "ours$of_auc(roc, value)")
@recorded("pROC::ci.auc.roc", "roc", 'ours$of_auc(roc, attr(value, "auc"), value)')
@recorded(
    "pROC::auc.default",
    "response predictor",
    """c(ours$of_auc(attr(value, "roc"), value),
      is_direction_chosen = is.null(list(...)$direction) || list(...)$direction[1] == "auto")""",
)
@recorded(
    "pROC::roc.default",
    "response predictor direction",
    """if (inherits(value, "roc")) c(ours$of_auc(value, value$auc, value$ci),
      is_direction_chosen = is.null(direction) || direction[1] == "auto")""",
)
def _auc(
    rows: Rows, falls: bool, scale: float, level: float | None = None, part: Any = None
) -> Figures:
    """`level` is that of DeLong's interval."""
    rows = _rising(rows, falls)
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


@recorded(
    "pROC::roc.test.roc",
    "roc1 roc2",
    """ours$of_roc(value$roc1, other = ours$of_roc(value$roc2)[c("value", "falls")],
      method = value$method, side = value$alternative,
      figures = c(as.list(value$statistic), list("p-value" = value$p.value)))""",
)
def _roc_test(rows: Rows, falls: bool, other: Any, method: str, side: str, **_: Any) -> Figures:
    if not (method.startswith("DeLong") and "correlated" in method):
        raise NotJudged("Of pROC's tests, only DeLong's paired one is recomputed.")
    rival = _rising(rows.with_columns(value=np.array(other["value"])), other["falls"])
    pair = [each.variant.summaries for each in (_rising(rows, falls), rival)]
    gap = float(auc(pair[0][ranking]) - auc(pair[1][ranking]))
    assert auc.paired is not None
    _, high, _ = auc.paired.run(pair[0], pair[1], gap, 2 * special.ndtr(1) - 1)  # type: ignore[assignment]
    z = gap / (high - gap) if gap else 0.0
    tails = {"greater": special.ndtr(-z), "less": special.ndtr(z)}
    return {"Z": z, "p-value": tails.get(side, 2 * special.ndtr(-abs(z)))}


@recorded(
    "pROC::coords.roc",
    "roc x input best.weights",
    """ours$of_roc(roc, at = if (is.null(x)) "all" else x, input = input[1], best = best.method[1],
      is_weighted = !is.null(best.weights), figures = if (is.data.frame(value)) as.list(value))""",
)
def _coords(
    rows: Rows, falls: bool, scale: float, at: Any, best: str, is_weighted: bool, input: str = "t"
) -> Figures:
    """pROC's thresholds lie midway between the scores."""
    rows, sign = _rising(rows, falls), -1 if falls else 1
    is_case, scores = np.asarray(rows["truth"] == rows.event), np.unique(rows["value"])
    cuts = np.concatenate([[-np.inf], (scores[1:] + scores[:-1]) / 2, [np.inf]])
    if not isinstance(at, str) and "threshold".startswith(input):
        cuts = sign * np.atleast_1d(at)
    elif at not in ("all", "best") or is_weighted:
        raise NotJudged("It is recomputed only at a threshold, at all of them, or at the best.")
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


@recorded(
    "pROC::multiclass.roc.default",
    "response predictor",
    """c(ours$as_output(predictor), list(
      truth = factor(as.character(response), value$levels), scale = if (value$percent) 100 else 1,
      figures = list(auc = as.numeric(value$auc)),
      falls = if (is.null(dim(predictor))) lapply(value$rocs, function(roc) roc$direction == ">")
    ))""",
)
def _multiclass_roc(rows: Rows, scale: float, falls: list[bool] | None = None) -> Figures:
    """Hand and Till's mean over the pairs of classes."""
    if falls is None:
        return {"auc": scale * figure(rows.tidied(), "auc_hand_till")}
    score = rows["value"] if "value" in rows else rows["predicted"].codes.astype(float)
    pairs = (
        Rows(pd.DataFrame({"truth": rows["truth"].set_categories(pair), "value": score}), pair[1])
        for pair in map(list, combinations(rows["truth"].categories, 2))
    )
    areas = [figure(_rising(*each), "auc") for each in zip(pairs, falls, strict=True)]
    return {"auc": scale * np.mean(areas)}


# rms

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


@recorded(
    "rms::val.prob",
    "p y logit",
    """if (is.numeric(value)) list(truth = factor(as.numeric(y), 0:1), event = "1",
      value = if (is.null(p)) stats::plogis(logit) else p, figures = as.list(value),
      is_binned = utils::packageVersion("rms") < "6.9")""",
)
def _val_prob(rows: Rows, is_binned: bool) -> Figures:
    """Before 6.9, rms ranks binned probabilities, and leaves out a p-value."""
    ours = {name: figure(rows, *how) for name, how in _IN_VAL_PROB.items()}
    ours |= {each.name: values_of(each, rows.variant.summaries)[0] for each in OF_VAL_PROB}
    return {k: v for k, v in ours.items() if not (is_binned and k in ("Dxy", "C (ROC)", "D:p"))}


for _name in ("validate", "calibrate"):
    RECORDED[f"rms::{_name}"] = Recorded(
        ["fit"], "list(figures = if (nrow(value) < 20) ours$cells(unclass(value)))", None
    )


# survival and riskRegression


@recorded(
    "survival::concordancefit",
    "y x strata weights ymin ymax",
    """if (ours$is_asked_for(caller)) ours$of_concordance(y, x, value, horizon = ymax,
      weights = if (length(unique(weights)) > 1) weights, rises_with_risk = reverse,
      timewt = timewt[1],
      is_plain = length(unique(strata)) < 2 && is.null(ymin) && NCOL(y) < 3)""",
)
def _concordance(rows: Rows, rises_with_risk: bool, timewt: str, is_plain: bool) -> Figures:
    if not is_plain or timewt not in ("n", "n/G2"):
        raise NotJudged("Only Harrell's and Uno's C are recomputed, without strata or late entry.")
    name = "c_index" if timewt == "n" else "c_index_uno"
    return {"concordance": figure(_rising(rows, not rises_with_risk), name)}


@recorded(
    "riskRegression::Score.list",
    "object formula data",
    """ours$of_score(value, DT, neworder, level = 1 - value$alpha,
      has_usual_errors = !conservative &&
        (value$response.type != "competing.risks" || value$cause == value$states[1]),
      is_plain = value$split.method$internal.name == "noplan" &&
        !length(all.vars(formula[[3]])))""",
)
def _score(rows: Rows, level: float, has_usual_errors: bool, is_plain: bool) -> Figures:
    """For any cause but the first, Score's standard errors change with the causes' numbering."""
    if not is_plain:
        raise NotJudged("It is resampled, or its censoring model has covariates.")
    names = {"auc": "AUC", "brier": "Brier", "scaled_brier": "IPA"}
    asked: dict[str, Any] = {"measures": list(names), "intervals": "standard", "bootstrap": 0}
    found = {}
    for each in read_and_evaluate(replace(rows.spec(), conf_level=level, **asked))[1].figures:
        name = names[each.measure]
        found[name] = each.estimate
        if has_usual_errors:
            margin = max(each.high - each.estimate, each.estimate - each.low)  # one may be cut off
            found[f"{name} / se"] = margin / special.ndtri((1 + level) / 2)
            found |= {f"{name} / lower": each.low, f"{name} / upper": each.high}
    return found
