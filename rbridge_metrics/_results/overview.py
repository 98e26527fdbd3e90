"""An evaluation in brief: its first line, its table of main figures, and its flat dictionary."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import product

import pandas as pd

from rbridge_metrics._core import digits
from rbridge_metrics._core.estimates import Estimate, distinct, where
from rbridge_metrics._data.splits import HELD_OUT
from rbridge_metrics._results.records import Setup
from rbridge_metrics._results.selecting import all_rows, main_figures
from rbridge_metrics._sentences import say

_MOST_DOWN, _MOST_ACROSS = 9, 3  # in the table that a result prints
_MOST_HORIZONS = 3
_LONGEST = 80  # of a name; a key has two, and MLflow allows it 250 characters


def cutoff_text(value: float, setup: Setup, model: str) -> str:
    """Return a model's threshold as text, rounded so that it calls the same rows."""
    return digits.cutoff(value, model in setup.low_is_positive)


def thresholds_by_model(setup: Setup) -> dict[str, float]:
    """Return the threshold that turned each model's scores into classes."""
    chosen = setup.about_task.get("thresholds", {})
    thresholds = {}
    for model in setup.models:
        first = next(iter(chosen.get(model, ())), setup.threshold)
        is_cut = setup.classes_from.get(model) == "threshold" or not setup.levels
        if is_cut and first is not None:
            thresholds[model] = first
    return thresholds


def overview(figures: list[Estimate], setup: Setup) -> pd.DataFrame:
    """Return the headline figures with their intervals. Of many models, each has a row."""
    main = main_figures(all_rows(figures, setup), setup)
    names = _headline_measures(distinct(main, "measure"), setup)
    horizons = [None, *setup.all_horizons[-_MOST_HORIZONS:]]
    table: dict[str, dict[str, str]] = defaultdict(dict)
    for name, horizon in product(names, horizons):
        for row in where(main, measure=name, horizon=horizon):
            interval = digits.span(row.low, row.high)
            text = f"{row.text} ({interval})" if interval else row.text
            table[title_with_horizon(row, setup)][row.model] = text
    frame = pd.DataFrame.from_dict(table, orient="index", columns=setup.models).fillna("")
    if len(setup.models) > _MOST_ACROSS:
        return frame.iloc[:_MOST_ACROSS].T.iloc[:_MOST_DOWN]
    return frame.iloc[:_MOST_DOWN]


def _headline_measures(computed: list[str], setup: Setup) -> list[str]:
    """Return the headlines and a decision's figures. If few were computed, it is all of them."""
    shown = setup.shown
    wanted = [
        *(shown.get("asked") or shown.get("headlines", ())[:4]),
        *shown.get("decision", ())[:2],
    ]
    names = [name for name in dict.fromkeys(wanted) if name in computed]
    if len(computed) <= _MOST_DOWN or not names:
        names += computed
    return list(dict.fromkeys(names))


def title_with_horizon(figure: Estimate, setup: Setup) -> str:
    """Return a figure's title, with its horizon if that is one of several."""
    if setup.horizons and figure.horizon is not None:
        return f"{figure.title} at {figure.horizon:.10g}"
    return figure.title


def headline(figures: list[Estimate], setup: Setup) -> str:
    """Return what was evaluated, in one line."""
    thresholds = thresholds_by_model(setup).items()
    return say(
        "evaluation.headline",
        task=setup.task,
        rows=setup.rows_used,
        held_out=setup.resampling and setup.resampling.rows_held_out,
        split=setup.splits.main,
        rows_of_split=min((row.n + row.unused for row in all_rows(figures, setup)), default=0),
        is_pooled=setup.splits.main == HELD_OUT and bool(setup.splits.pooled),
        positive=setup.positive,
        thresholds=list(dict.fromkeys(cutoff_text(cut, setup, model) for model, cut in thresholds)),
        is_default=setup.threshold_is_default,
        level=setup.conf_level,
        imputations=setup.imputations,
    )


def flattened(figures: list[Estimate], setup: Setup) -> dict[str, float]:
    """Return the default split's figures under the keys of `Evaluation.to_dict`."""
    models = safe_names(setup.all_models)
    classes = safe_names(setup.levels)
    flat = {}
    for row in where(figures, group=None, scope="pooled", split=setup.splits.default):
        key = f"{models[row.model]}/{row.measure}" if len(models) > 1 else row.measure
        if row.average:
            key += f".{row.average}"
        elif row.label is not None and row.label != setup.positive:
            key += f".class_{classes[row.label]}"
        if setup.horizons and row.horizon is not None:
            key += f".horizon_{row.horizon:.10g}".replace("+", "")
        flat[key] = row.estimate
        if not math.isnan(row.low):
            flat[f"{key}.low"] = row.low
            flat[f"{key}.high"] = row.high
    return flat


def safe_names(names: Iterable[str]) -> dict[str, str]:
    """Return each name in letters, digits, `_` and `-`, numbered where two would be alike."""
    safe: dict[str, str] = {}
    taken = set()
    for name in names:
        text = stem = re.sub(r"[^\w-]", "_", name)[:_LONGEST]
        count = 1
        while text in taken:
            count += 1
            text = f"{stem}_{count}"
        taken.add(text)
        safe[name] = text
    return safe
