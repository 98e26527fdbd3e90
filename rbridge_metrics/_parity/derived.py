"""Check what is derived from several figures: comparisons and means of folds."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._core.summaries import present
from rbridge_metrics._data.sample import Origin
from rbridge_metrics._parity.asking import Question, RowsInR
from rbridge_metrics._parity.calls import roc
from rbridge_metrics._parity.figures import BY_DEFINITION, estimate_claim, keys_of
from rbridge_metrics._parity.judging import Check, Claim, Row
from rbridge_metrics._results.evaluation import Evaluation
from rbridge_metrics._results.parity import RANDOM_DRAWS
from rbridge_metrics._results.tables import records, where

_SAME_FIGURE = ("model", "split", "group", "measure", "label", "average")
_CARET_RESULTS = {
    "Accuracy": "accuracy",
    "Kappa": "kappa",
    "ROC": "auc",
    "Sens": "sensitivity",
    "Spec": "specificity",
    "RMSE": "rmse",
    "Rsquared": "r2_correlation",
    "MAE": "mae",
}


def comparison_checks(
    rows: RowsInR, evaluation: Evaluation, keys: Row, judged: list[Row]
) -> Iterator[Check | Row]:
    """Of the pairs in which this model is compared with a baseline."""
    is_binary = evaluation.task == "binary"
    main = [(None, None), (evaluation.positive, None) if is_binary else (None, "macro")]
    in_r = {
        (row["model"], row["measure"]): row[BY_DEFINITION]
        for row in judged
        if BY_DEFINITION in row and (row["label"], row["average"]) in main
    }
    everyone = evaluation.comparisons
    for place, pair in zip(everyone.index, records(everyone), strict=True):
        if pair.model != rows.name:
            continue
        about = keys | {"measure": pair.measure, "label": f"against {pair.baseline}"}
        both = {"ours": in_r[pair.model, pair.measure], "theirs": in_r[pair.baseline, pair.measure]}
        # Each term may be off by its own tolerance.
        scale = 1e3 * float(np.nan_to_num(np.abs(list(both.values())), posinf=0).sum()) + 1e-3
        difference = Claim(about | {"part": "difference"}, pair.difference, scale)
        yield difference, Question("ours - theirs", both)
        if pair.method is None:
            continue
        yield from _test_checks(rows, pair, about)
        family = where(everyone, measure=pair.measure)["p_value"]
        code = f'p.adjust(p, "holm")[{list(family.index).index(place) + 1}]'
        adjusted = Claim(about | {"part": "p_adjusted"}, pair.p_adjusted, is_p_value=True)
        yield adjusted, Question(code, {"p": family.to_numpy()})


def _test_checks(rows: RowsInR, pair: Any, about: Row) -> Iterator[Check | Row]:
    interval = Claim(about | {"part": "interval"}, [pair.low, pair.high])
    p_value = Claim(about | {"part": "p_value"}, pair.p_value, is_p_value=True)
    baseline = rows.sample.models[pair.baseline]
    if pair.method.startswith("paired bootstrap"):
        yield from (c.unasked(RANDOM_DRAWS) for c in (interval, p_value))
    elif rows.weighted or not pair.high > pair.low:
        yield from (c.unasked("R's test cannot take these rows.") for c in (interval, p_value))
    elif pair.method == "DeLong":
        test = f"roc.test({roc('event', 'score')}, {roc('event', 'baseline')}, conf.level = level)"
        variables: dict[str, Any] = {"baseline": baseline.score}
        yield interval, Question(f"{test}$conf.int", variables)
        yield p_value, Question(f"{test}$p.value", variables)
    else:
        hit = "==" if pair.measure == "accuracy" else "!="
        ours, theirs = f"predicted {hit} truth", f"classes[baseline] {hit} truth"
        variables = {"baseline": present(baseline.predicted).astype(np.int32) + 1}
        yield interval, Question(f"paired_wald({ours}, {theirs})", variables)
        right = present(rows.model.predicted) == rows.sample.truth
        if np.array_equal(right, baseline.predicted == rows.sample.truth):
            yield p_value.unasked("R has no p-value for models that are right on the same rows.")
        else:
            table = ", ".join(f"factor({side}, c(TRUE, FALSE))" for side in (ours, theirs))
            yield p_value, Question(f"mcnemar.test({table})$p.value", variables)


def fold_mean_checks(
    metrics: pd.DataFrame, judged: list[Row], scale: float
) -> Iterator[Check | Row]:
    in_r = defaultdict(list)
    for row in judged:
        if row["scope"] == "fold" and BY_DEFINITION in row:
            in_r[tuple(row[key] for key in _SAME_FIGURE)].append(row[BY_DEFINITION])
    for figure in records(where(metrics, scope="fold_mean")):
        folds = np.array(in_r[tuple(getattr(figure, key) for key in _SAME_FIGURE)])
        claim = estimate_claim(figure, scale)
        if claim.scale and len(defined := folds[np.isfinite(folds)]):
            claim = replace(claim, scale=max(claim.scale, float(np.abs(defined).max())))
        question = Question("mean(folds[is.finite(folds)])", {"folds": folds})
        yield (claim, question) if len(folds) else claim.unasked("R was not asked about its folds.")


def caret_results(evaluation: Evaluation, origin: Origin) -> Iterator[Row]:
    """What `train` itself printed, against our mean of folds."""
    setup, metrics = evaluation._setup, evaluation.metrics
    scope = "fold_mean" if (metrics["scope"] == "fold_mean").any() else "pooled"
    for model, printed in (origin.caret_results or {}).items():
        cut_anew = setup.classes_from.get(model) == "threshold"
        for column in [name for name in _CARET_RESULTS if name in printed and not cut_anew]:
            figures = where(metrics, model=model, scope=scope, measure=_CARET_RESULTS[column])
            if column in ("Sens", "Spec"):
                figures = where(figures, label=setup.levels[0])
            for figure in records(figures)[:1]:
                claim = replace(estimate_claim(figure, 1.0), keys=keys_of(figure, "train_results"))
                answer = np.array([printed[column]], dtype=float)
                if model in origin.own_summaries and not claim.agrees_with(answer):
                    yield claim.unasked(f"The model's own summaryFunction gave {answer[0]:.7g}.")
                else:
                    yield claim.judged(f"fit$results${column}", answer)
