"""Selecting estimates: one by its keys, the main ones, and those compared across rows."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._core import digits
from rbridge_metrics._core.estimates import Estimate, Record, distinct, where
from rbridge_metrics._data.columns import Finder, text_of
from rbridge_metrics._data.splits import HELD_OUT
from rbridge_metrics._errors import InputError, listed, option, quoted, suggestion
from rbridge_metrics._results.records import Setup
from rbridge_metrics._tasks.registry import find

ALL = "all"  # as a split

_LONGEST = 80  # of a name; a key has two, and MLflow allows it 250 characters


def choose(key: str, wanted: Any, known: list[str]) -> str:
    """The known label that is meant. Without one, the only one."""
    if wanted is None:
        if len(known) > 1:
            raise InputError(f"Say which {key}: {listed(known)}.")
        return known[0]
    place = known.index(wanted) if wanted in known else Finder(known)(wanted)
    if place is None and key == "group":  # of several columns, `F` may stand for `sex=F`
        alike = [at for at, label in enumerate(known) if label.endswith(f"={text_of(wanted)}")]
        place = alike[0] if len(alike) == 1 else None
    if place is None:
        advice = suggestion(wanted, known) if known else f"Leave {key} out."
        raise InputError(f"There is no {key} {quoted(wanted)} for this figure. {advice}")
    return known[place]


def narrow(records: list[Record], key: str, wanted: Any) -> list[Record]:
    """The records with this label. Without one, those for all rows or with the only label."""
    if wanted is None and (totals := where(records, **{key: None})):
        return totals
    return where(records, **{key: choose(key, wanted, distinct(records, key))})


def computed(setup: Setup, measure: str) -> str:
    """The name of a measure that the evaluation has."""
    name = (
        measure
        if isinstance(measure, str) and measure in setup.measures
        else find(measure, setup.task).name
    )
    if name not in setup.measures:
        there_are = listed(list(setup.measures), most=50)
        raise InputError(f"{quoted(name)} was not computed for this input. There are {there_are}.")
    return name


def split_meant(setup: Setup, wanted: Any) -> Any:
    """By default the main one. All rows together are in no split."""
    splits = setup.splits
    if wanted is None:
        return splits.main
    if not isinstance(wanted, str) or wanted in splits.labels:
        return wanted
    if wanted == HELD_OUT and not splits.pooled and splits.labels:
        due = [label for label in splits.held_out if label not in splits.pending]
        if len(due) > 1:
            raise InputError(
                f"The held-out rows were not evaluated together. Pass "
                f"{option('main_split', HELD_OUT)} to evaluate, or a gate on {HELD_OUT}."
            )
        return due[0] if due else wanted
    return None if wanted == ALL else wanted


def look_up(figures: list[Estimate], setup: Setup, measure: str, **keys: Any) -> Estimate:
    """The one figure that the keys select."""
    rows = where(figures, measure=computed(setup, measure))
    model = choose("model", keys["model"], setup.all_models)
    if model not in setup.models:
        raise InputError(f"No row of {quoted(model)} could be evaluated, so it has no figures.")
    rows = narrow(rows, "model", model)
    rows = narrow(rows, "scope", keys["scope"] or ("pooled" if keys["fold"] is None else "fold"))
    split = split_meant(setup, keys["split"])
    if split is None and not where(rows, split=None):
        raise InputError(f"{quoted(measure)} is given for each split, and not for all together.")
    rows = narrow(
        narrow(narrow(rows, "split", split), "group", keys["group"]), "fold", keys["fold"]
    )
    return of_class(rows, setup, keys["label"], keys["average"])


def of_class(rows: list[Estimate], setup: Setup, label: Any, average: str | None) -> Estimate:
    """Among the figures of one measure in one place; by default, that of the positive class."""
    if label is None and average is None and len(rows) > 1:
        if setup.positive is None:
            averages = distinct(rows, "average")
            raise InputError(
                f"{quoted(rows[0].measure)} has a figure per class. Say which label "
                f"({listed(distinct(rows, 'label'))})"
                + (f" or which average ({listed(averages)})." if averages else ".")
            )
        label = setup.positive
    for key, wanted in (("label", label), ("average", average)):
        if wanted is not None:
            rows = narrow(rows, key, wanted)
    return rows[0]


def main_figures(figures: list[Estimate], setup: Setup) -> list[Estimate]:
    """One for each model, subset and measure."""
    return [figure for figure in figures if figure.is_main(setup.positive)]


def all_rows(figures: list[Estimate], setup: Setup) -> list[Estimate]:
    """The figures of the test split as a whole, or of all rows when there is no split."""
    return where(figures, group=None, scope="pooled", split=setup.splits.main)


def title_of(row: Any) -> str:
    """Of any row that names a measure and an average."""
    return find(row.measure).title + (f" ({row.average})" if row.average else "")


def cutoff_text(value: float, setup: Setup, model: str) -> str:
    return digits.cutoff(value, model in setup.low_is_positive)


def thresholds_by_model(setup: Setup) -> dict[str, float]:
    """By model, the threshold that turned its scores into classes."""
    chosen, found = setup.about_task.get("thresholds", {}), {}
    for model in setup.models:
        first = next(iter(chosen.get(model, ())), setup.threshold)
        is_cut = setup.classes_from.get(model) == "threshold" or not setup.levels
        if is_cut and first is not None:
            found[model] = first
    return found


def overview(figures: list[Estimate], setup: Setup) -> pd.DataFrame:
    """Measures in rows and models in columns, each estimate with its interval."""
    table: dict[str, dict[str, str]] = {}
    for row in main_figures(all_rows(figures, setup), setup):
        interval = digits.span(row.low, row.high)
        table.setdefault(row.title, {})[row.model] = row.text + (
            f" ({interval})" if interval else ""
        )
    return pd.DataFrame.from_dict(table, orient="index", columns=setup.models).fillna("")


def headline(figures: list[Estimate], setup: Setup) -> str:
    """What was evaluated, in one line."""
    parts = [f"{setup.task.capitalize()}, {setup.rows_used:,} rows"]
    if setup.splits.main is not None:
        n = min((row.n + row.unused for row in all_rows(figures, setup)), default=0)
        is_pooled = setup.splits.main == HELD_OUT and setup.splits.pooled
        which = "that were held out" if is_pooled else f'marked "{setup.splits.main}"'
        parts.append(f"figures for the {n:,} {which}")
    if setup.positive is not None:
        parts.append(f'positive class "{setup.positive}"')
    thresholds = thresholds_by_model(setup).items()
    if cuts := dict.fromkeys(cutoff_text(cut, setup, model) for model, cut in thresholds):
        parts.append("default " * setup.threshold_is_default + f"threshold {' / '.join(cuts)}")
    return ", ".join([*parts, f"{digits.percent(setup.conf_level)} intervals"])


def compared_across(figures: list[Estimate], setup: Setup) -> list[Estimate]:
    """The main figures of the measures that a report shows for each split and group."""
    names = {setup.lead_measure, *setup.shown["headlines"], *setup.shown.get("groups", ())}
    return [
        row
        for row in figures
        if row.measure in names and row.scope == "pooled" and row.is_main(setup.positive)
        if not row.info.is_p_value
    ]


def groups_compared(figures: list[Estimate], setup: Setup) -> dict[tuple[str, ...], list[Estimate]]:
    """By model, column and measure: the groups that have an interval to be compared by."""
    column = {label: name for name, labels in setup.groups.items() for label in labels}
    found: dict[tuple[str, ...], list[Estimate]] = defaultdict(list)
    for row in where(compared_across(figures, setup), split=setup.splits.main):
        if row.group is not None and 0 < row.high - row.low < np.inf and not row.caution:
            found[row.model, column[row.group], row.measure].append(row)
    return {key: rows for key, rows in found.items() if len(rows) > 1}


def flattened(figures: list[Estimate], setup: Setup) -> dict[str, float]:
    models, classes, flat = safe_names(setup.all_models), safe_names(setup.levels), {}
    for row in all_rows(figures, setup):
        key = f"{models[row.model]}/{row.measure}" if len(models) > 1 else row.measure
        if row.average or row.label not in (None, setup.positive):
            key += f".{row.average}" if row.label is None else f".class_{classes[row.label]}"
        flat[key] = row.estimate
        if not math.isnan(row.low):
            flat |= {f"{key}.low": row.low, f"{key}.high": row.high}
    return flat


def safe_names(names: Iterable[str]) -> dict[str, str]:
    """Letters, digits, `_` and `-`, with a number where two names would be alike."""
    safe: dict[str, str] = {}
    taken = set()
    for name in names:
        text = stem = re.sub(r"[^\w-]", "_", name)[:_LONGEST]
        count = 1
        while text in taken:
            text = f"{stem}_{(count := count + 1)}"
        taken.add(text)
        safe[name] = text
    return safe
