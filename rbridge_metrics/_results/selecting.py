"""Selects estimates: one by its keys, the main ones, and those that are compared across rows."""

from collections import defaultdict
from typing import Any

import numpy as np

from rbridge_metrics._core.estimates import Estimate, Key, Record, distinct, where
from rbridge_metrics._core.pooling import can_be_combined
from rbridge_metrics._core.scales import ScaleName
from rbridge_metrics._data.labels import Finder, text_of
from rbridge_metrics._data.splits import HELD_OUT
from rbridge_metrics._errors import InputError
from rbridge_metrics._phrases import in_words, listed, option, quoted, suggestion
from rbridge_metrics._results.records import Setup
from rbridge_metrics._tasks.registry import find

ALL = "all"  # as a split
RANDOM_EFFECTS_SCOPE = "random_effects"


def choose(key: str, wanted: Any, known: list[str]) -> str:
    """Return the known label that is meant or, if none is wanted, the only one."""
    if wanted is None:
        if len(known) > 1:
            raise InputError(f"Say which {key}: {listed(known)}.")
        return known[0]
    position = known.index(wanted) if wanted in known else Finder(known)(wanted)
    if position is not None:
        return known[position]
    if key == "group":  # of several columns, `F` may stand for `sex=F`
        alike = [label for label in known if label.endswith(f"={text_of(wanted)}")]
        if len(alike) == 1:
            return alike[0]
    advice = suggestion(wanted, known) if known else f"Leave {key} out."
    raise InputError(f"There is no {key} {quoted(wanted)} for this figure. {advice}")


def narrow(records: list[Record], key: str, wanted: Any) -> list[Record]:
    """Return the records with this label. Without one, those for all rows or with the
    only label.
    """
    if wanted is None and (totals := where(records, **{key: None})):
        return totals
    return where(records, **{key: choose(key, wanted, distinct(records, key))})


def computed(setup: Setup, measure: str) -> str:
    """Return our name for a measure, or refuse one that the evaluation does not have."""
    if isinstance(measure, str) and measure in setup.measures:
        return measure
    name = find(measure, setup.task).name
    if name not in setup.measures:
        raise InputError(
            f"{quoted(name)} was not computed. If it suits these predictions, ask for it in "
            f"{option('measures')}. The evaluation has {listed(list(setup.titles), most=6)}."
        )
    return name


def split_meant(setup: Setup, wanted: Any) -> Any:
    """Return the label of a split: the default one for None, and None for all rows together."""
    splits = setup.splits
    if wanted is None:
        return splits.default
    if not isinstance(wanted, str) or wanted in splits.labels:
        return wanted
    if wanted == HELD_OUT and not splits.pooled and splits.labels:
        due = [label for label in splits.held_out if label not in splits.pending]
        if len(due) > 1:
            raise InputError(
                "This evaluation does not have the held-out rows together. Evaluate the "
                "predictions again, or name one split."
            )
        return due[0] if due else wanted
    return None if wanted == ALL else wanted


def horizon_meant(setup: Setup, wanted: Any) -> float | None:
    """Return the horizon that is meant. Of several, the user must name one."""
    known = setup.all_horizons
    if wanted is None and len(known) < 2:
        return next(iter(known), None)
    names = [f"{horizon:.10g}" for horizon in known]
    if wanted is None:
        raise InputError(f"Say which horizon: {', '.join(names)}.")
    position = Finder(names)(f"{wanted:.10g}" if isinstance(wanted, float) else wanted)
    if position is None:
        advice = f"The evaluation has {in_words(names)}." if known else "The evaluation has none."
        raise InputError(f"There is no horizon {quoted(wanted)}. {advice}")
    return known[position]


def look_up(
    figures: list[Estimate],
    setup: Setup,
    measure: str,
    *,
    model: str | None,
    split: Any,
    group: Any,
    fold: Any,
    scope: str | None,
    label: Any,
    average: str | None,
    horizon: Any = None,
) -> Estimate:
    """Return the one figure that the keys select, which are those of `Evaluation.value`."""
    rows = where(figures, measure=computed(setup, measure))
    model = choose("model", model, setup.all_models)
    if model not in setup.models:
        raise InputError(f"No row of {quoted(model)} could be evaluated, so it has no figures.")
    rows = narrow(rows, "model", model)
    if rows[0].horizon is None and horizon is not None:
        raise InputError(f"{quoted(measure)} is of no one horizon. Leave horizon out.")
    if rows[0].horizon is not None:
        rows = where(rows, horizon=horizon_meant(setup, horizon))
    rows = narrow(rows, "scope", scope or ("pooled" if fold is None else "fold"))
    split = split_meant(setup, split)
    if split is None and not where(rows, split=None):
        raise InputError(f"{quoted(measure)} is given for each split, and not for all together.")
    rows = narrow(rows, "split", split)
    rows = narrow(rows, "group", group)
    rows = narrow(rows, "fold", fold)
    return of_class(rows, setup, label, average)


def of_class(rows: list[Estimate], setup: Setup, label: Any, average: str | None) -> Estimate:
    """Return one of a measure's figures in one place; by default, that of the positive class."""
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
    """Return one figure for each model, subset and measure."""
    return [figure for figure in figures if figure.is_main(setup.positive)]


def all_rows(figures: list[Estimate], setup: Setup) -> list[Estimate]:
    """Return the figures of the main split as a whole, or of all rows if there is no split."""
    return where(figures, group=None, scope="pooled", split=setup.splits.main)


def title_of(row: Any) -> str:
    """Return the title of any row that names a measure and an average."""
    return find(row.measure).title + (f" ({row.average})" if row.average else "")


def compared_across(figures: list[Estimate], setup: Setup) -> list[Estimate]:
    """Return the main figures of the measures that a report shows for each split and group."""
    names = set(setup.shown_for_parts)
    return [
        row
        for row in figures
        if row.measure in names and row.scope == "pooled" and row.is_main(setup.positive)
        if not row.info.is_p_value
    ]


def groups_compared(figures: list[Estimate], setup: Setup) -> dict[tuple[str, ...], list[Estimate]]:
    """Return the groups that have an interval to be compared by, by model, column and measure.

    A group of a few persons is not among them, as no document could show what its test rests on.
    """
    column_of = {label: name for name, labels in setup.groups.items() for label in labels}
    by_key: dict[tuple[str, ...], list[Estimate]] = defaultdict(list)
    for row in where(compared_across(figures, setup), split=setup.splits.main):
        if row.group is None or setup.is_small(row.split, row.group):
            continue
        if 0 < row.high - row.low < np.inf:
            by_key[row.model, column_of[row.group], row.measure].append(row)
    return {key: rows for key, rows in by_key.items() if len(rows) > 1}


def centres_by_figure(figures: list[Estimate], setup: Setup) -> dict[Key, list[Estimate]]:
    """Return the centres' main figures, by the key of their random-effects mean."""
    centres = set(setup.centres)
    by_key: dict[Key, list[Estimate]] = defaultdict(list)
    for figure in figures:
        if figure.group in centres and figure.scope == "pooled" and figure.is_main(setup.positive):
            by_key[Key.of(figure)._replace(group=None, scope=RANDOM_EFFECTS_SCOPE)].append(figure)
    return by_key


def centres_used(of_centres: list[Estimate], scale: ScaleName) -> list[Estimate]:
    """Return those that can enter the mean: they are what their name says, and have a weight."""
    return [
        figure
        for figure in of_centres
        if not figure.why_unfit and can_be_combined(figure.estimate, figure.std_error, scale)
    ]
