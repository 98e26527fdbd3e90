"""Cautions in plain words. A code, once released, keeps its meaning."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._core.digits import figure, p_clause, span
from rbridge_metrics._data.sample import Dataset, Note
from rbridge_metrics._errors import listed, option, quoted
from rbridge_metrics._evaluate.sizes import Size, size_cautions
from rbridge_metrics._intervals.closed_forms import has_no_width
from rbridge_metrics._results.overview import all_rows, main_figures, title
from rbridge_metrics._results.setup import Finding, Setup
from rbridge_metrics._results.tables import records, where
from rbridge_metrics._tasks import REGISTRY
from rbridge_metrics._tasks.binary.probability import CLIPPED

_WORTH_SAYING = 0.05  # a gap between two figures on a scale of 0 to 1


def findings(
    dataset: Dataset, metrics: pd.DataFrame, setup: Setup, sizes: list[Size]
) -> list[Finding]:
    main = main_figures(metrics, setup)
    whole = all_rows(metrics, setup)
    found = [Finding(*note) for note in dataset.notes]
    found += _overfitting(main, setup)
    for model in setup.models:
        own = where(whole, model=model)
        rows = {row.measure: row for row in records(main_figures(own, setup))}
        cautions = [
            *_about_scores(dataset, model),
            *_about_classes(rows, own, setup),
            *_about_fit(rows),
            *_about_intervals(rows),
            *_about_folds(where(main, model=model, split=setup.test_split, group=None), setup),
        ]
        name = f"{quoted(model)}: " if len(setup.models) > 1 else ""
        found += [Finding(code, name + message, model) for code, message in cautions]
    about_rows = [*size_cautions(sizes, dataset.problem.levels), *_about_design(dataset, setup)]
    return found + [Finding(*caution) for caution in dict.fromkeys(about_rows)]


def _overfitting(main: pd.DataFrame, setup: Setup) -> Iterator[Finding]:
    if setup.lead_measure is None or setup.training_split in (None, setup.test_split):
        return
    measure = REGISTRY[setup.lead_measure]
    rows = where(main, measure=measure.name, group=None, scope="pooled")
    training, test = (
        {row.model: row for row in records(where(rows, split=split))}
        for split in (setup.training_split, setup.test_split)
    )
    sign, models = 1 if measure.better == "higher" else -1, [m for m in training if m in test]

    def beats(split: dict[str, Any], model: str, rival: str) -> bool:
        return bool(sign * (split[model].estimate - split[rival].estimate) > 0)

    def against(*pair: Any) -> str:
        return " against ".join(figure(row.estimate) for row in pair)

    for model in models:
        fitted, held_out = training[model], test[model]
        rivals = [
            each for each in models if beats(training, model, each) and beats(test, each, model)
        ]
        if rivals:
            rival = max(rivals, key=lambda each: sign * test[each].estimate)
            is_close = held_out.low <= test[rival].estimate <= held_out.high
            doubt = ", though so small a gap may be chance" if is_close else ""
            message = (
                f"{quoted(model)} beats {quoted(rival)} in training ({measure.title} "
                f"{against(fitted, training[rival])}) but loses to it on test "
                f"({against(held_out, test[rival])}), a sign of overfitting"
                f"{doubt}."
            )
            yield Finding("overfitting", message, model)
        elif sign * (fitted.estimate - held_out.estimate) > 0 and _are_far_apart(fitted, held_out):
            message = (
                f"{quoted(model)} does clearly better in training than on test ({measure.title} "
                f"{against(fitted, held_out)}): it has overfitted, or the test rows differ in kind."
            )
            yield Finding("overfitting", message, model)


def _are_far_apart(one: Any, other: Any) -> bool:
    size = max(abs(one.estimate), abs(other.estimate))
    is_clear = one.low > other.high or other.low > one.high
    return bool(is_clear and abs(one.estimate - other.estimate) > _WORTH_SAYING * size)


def _about_scores(dataset: Dataset, name: str) -> Iterator[Note]:
    model = dataset.models[name]
    if model.score is None:
        return
    if not model.score_is_probability:
        classes = f" Pass {option('threshold')} to get classes." if model.predicted is None else ""
        yield (
            "scores_not_probabilities",
            f"The scores run from {figure(model.score.min())} to {figure(model.score.max())}, so "
            "they are not probabilities: Brier score, log loss, calibration and net benefit are "
            f"skipped.{classes}",
        )
    elif all(np.isin(part, (0, 1)).all() for part in (model.score[:100], model.score)):
        yield (
            "classes_as_scores",
            "The scores are all 0 or 1, like predicted classes, so the AUC is only the balanced "
            "accuracy. Pass the model's probabilities if it has any.",
        )


def _about_classes(rows: dict[str, Any], own: pd.DataFrame, setup: Setup) -> Iterator[Note]:
    if "auc" in rows and rows["auc"].estimate < 0.5:
        doubt = f"Is {quoted(setup.positive)} the class that the score rises with?"
        yield (
            "auc_below_half",
            f"The AUC is {figure(rows['auc'].estimate)}, worse than chance. "
            + (doubt if setup.positive is not None else "Are the columns named rightly?"),
        )
    if {"accuracy", "no_information_rate", "accuracy_p_value"} <= rows.keys():
        accuracy, guessing = rows["accuracy"], rows["no_information_rate"].estimate
        p = rows["accuracy_p_value"].estimate
        unproven = accuracy.low <= guessing if np.isnan(p) else p >= 1 - setup.conf_level
        if unproven or accuracy.estimate <= guessing:
            verdict = "no better" if accuracy.estimate <= guessing else "not clearly better"
            yield (
                "no_better_than_guessing",
                f"Accuracy ({figure(accuracy.estimate)}) is {verdict} than always guessing the "
                f"commonest class ({figure(guessing)}{'' if np.isnan(p) else ', ' + p_clause(p)}).",
            )
    precision = where(own, measure="precision", average=None)
    if never := list(precision["label"][precision["estimate"].isna()]):
        yield (
            "class_never_predicted",
            f"Never predicted, so without a precision: {listed(never, 4)}.",
        )


def _about_fit(rows: dict[str, Any]) -> Iterator[Note]:
    if "r2" in rows and rows["r2"].estimate < 0:
        yield "worse_than_mean", f"R² is {figure(rows['r2'].estimate)}: the mean predicts better."
    if {"r2", "r2_correlation"} <= rows.keys():
        explained, correlation = rows["r2"].estimate, rows["r2_correlation"].estimate
        if correlation - explained > _WORTH_SAYING:
            yield (
                "r2_definitions_differ",
                f"caret's Rsquared ({figure(correlation)}) is a squared correlation, and flatters "
                f"this model: the variance explained is {figure(explained)}.",
            )
    faults = [
        f"{above if row.estimate > ideal else below} ({name} {figure(row.estimate)}, "
        f"{span(row.low, row.high)})"
        for name, ideal, above, below in (
            ("intercept", 0, "too low", "too high"),
            ("slope", 1, "too moderate", "too extreme"),
        )
        if (row := rows.get(f"calibration_{name}"))
        and (row.low > ideal or row.high < ideal)
        and abs(row.estimate - ideal) > 0.1
    ]
    if faults:
        yield "miscalibrated", f"The predicted risks are {' and '.join(faults)}."
    if "log_loss" in rows and CLIPPED in (rows["log_loss"].note or ""):
        yield (
            "certain_and_wrong",
            "Some rows gave their true class a probability of 0, so the log loss depends on "
            "where it is clipped.",
        )


def _about_folds(main: pd.DataFrame, setup: Setup) -> Iterator[Note]:
    name = "r2_correlation" if setup.task == "regression" else setup.lead_measure
    figures = {row.scope: row.estimate for row in records(where(main, measure=name, fold=None))}
    if name and len(figures) == 2 and abs(figures["fold_mean"] - figures["pooled"]) > _WORTH_SAYING:
        yield (
            "fold_mean_differs",
            f"{REGISTRY[name].title} is {figure(figures['fold_mean'])} as the mean of folds, which "
            f"caret prints, but {figure(figures['pooled'])} with the folds pooled.",
        )


def _about_intervals(rows: dict[str, Any]) -> Iterator[Note]:
    if flat := [title(row) for row in rows.values() if has_no_width(row.low, row.high)]:
        yield (
            "interval_without_width",
            f"These rows show no variation in {listed(flat, 3)}, so those intervals have no "
            "width. They are too narrow, and meet no requirement.",
        )


def _about_design(dataset: Dataset, setup: Setup) -> Iterator[Note]:
    sample = dataset.samples[0]
    folds = sample.keys["fold"].labels if "fold" in sample.keys else ()
    if sample.ids is None and any(re.search(r"rep|boot|resample", f, re.IGNORECASE) for f in folds):
        yield (
            "repeats_without_id",
            "The folds look like repeated resampling. If a case occurs in several, pass "
            f"{option('id')}: otherwise the pooled intervals are too narrow.",
        )
    if setup.training_split is not None and setup.training_split == setup.test_split:
        yield "training_rows_only", "All rows are training rows, so the figures are optimistic."
    if setup.targets:
        yield (
            "tuned_threshold",
            "The threshold that reaches the target was tuned on these rows, so it looks better "
            "than it will be.",
        )
