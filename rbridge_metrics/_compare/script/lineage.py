"""How new values follow from earlier predictions: their rows, and what they inherit."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._compare.script import relations
from rbridge_metrics._compare.script.predictions import Prediction
from rbridge_metrics._compare.script.recording import Record
from rbridge_metrics._compare.script.rows import Rows, as_classes
from rbridge_metrics._core.arrays import Codes

_OF_THE_ROWS = ("row", "id", "fold", "truth", "time")


def positions_in(rows: Rows, parent: Prediction) -> Codes | None:
    """Return each row's position in the parent: by its id, its name, or else its position.

    Any two tables have the row names 1, 2, 3, so those do not show that rows are training rows.
    """
    source, is_as_long = parent.rows, len(rows) == len(parent.rows)
    for key in ("id", "row") if is_as_long or not parent.is_training else ("id",):
        if key in rows and key in source and source.frame[key].is_unique:
            positions = source.keys(key).get_indexer(rows.keys(key))
            if (positions >= 0).all() and (key == "id" or rows.frame[key].is_unique):
                return positions
    return np.arange(len(rows)) if is_as_long else None


def are_the_classes(values: Any, classes: Any) -> bool:
    """Return whether they are those two classes, under other labels or as whole numbers."""
    distinct = relations.as_numbers(pd.unique(values))
    are_codes = len(distinct) <= 2 and np.array_equal(distinct, distinct.round(), equal_nan=True)
    return are_codes and relations.are_relabelled(values, classes)


def are_decisions(rows: Rows, sources: list[Rows]) -> bool:
    """Return whether they are the zeros and ones into which some scores were cut."""
    if "value" not in rows or not set(rows.frame["value"].dropna().unique()) <= {0, 1}:
        return False
    return any(source.score_range or source.levels for source in sources)


def parents_among(sources: dict[Prediction, Rows], rows: Rows) -> list[Prediction]:
    """Return the one that alone decides these values, if there is one, and else all of them."""
    values = relations.as_numbers(rows[rows.outputs[-1]])
    for parent, source in sources.items():
        if "value" in source and relations.direction(values, source["value"]):
            return [parent]
    return [parent for parent in sources if parent.origin != "held"] or list(sources)


def sharing_values(rows: Rows, behind: list[Prediction]) -> list[Prediction]:
    """Return those that have some of these very values, as when they are stacked, or the latest."""
    if "value" not in rows:
        return behind[:1]
    scored = (each for each in behind if "value" in each.rows)
    return [p for p in scored if np.isin(rows["value"], p.rows["value"]).any()] or behind[:1]


def inheriting(rows: Rows, source: Rows, scores: Rows) -> Rows:
    """Return the rows with what their source knows of them. `scores` tell what decisions mean."""
    columns = {name: source[name] for name in _OF_THE_ROWS if name in source and name not in rows}
    has_own_truth = "truth" in rows and "time" not in source
    if has_own_truth and source.has_truth and not relations.follows(rows["truth"], source["truth"]):
        columns = {}  # its rows are in another order, as after a merge
    if source.has_truth and not (has_own_truth and _have_as_many_values(rows, source)):
        columns |= {name: source[name] for name in ("truth", "time") if name in source}
    made = replace(rows.with_columns(**columns), horizon=rows.horizon or source.horizon)
    if "predicted" in made and "value" not in made and made.has_truth and "time" not in made:
        made = made.with_columns(predicted=_as_outcomes(made["predicted"], made["truth"], scores))
    made = made.tidied()
    if "value" in rows and "value" in source and set(made.levels) == set(source.levels) != set():
        rises = not pd.Series(rows["value"]).corr(pd.Series(source["value"])) < -0.5
        others = [level for level in source.levels if level != source.event]
        return replace(made, event=source.event if rises else others[0])
    return made


def _as_outcomes(decisions: Any, truth: Any, source: Rows) -> Any:
    """Of two words such as accept and reject, that of the higher scores is the event."""
    classes = as_classes(decisions, truth)
    labels = list(classes.categories)
    if len(labels) != 2 or source.event is None or "value" not in source:
        return classes
    if set(labels) & set(source.levels):
        return classes
    first, second = (np.nanmean(source["value"][classes.codes == code]) for code in (0, 1))
    other = next(level for level in source.levels if level != source.event)
    outcomes = (source.event, other) if first > second else (other, source.event)
    return classes.rename_categories(dict(zip(labels, outcomes, strict=True)))


def _have_as_many_values(rows: Rows, source: Rows) -> bool:
    return not source.levels or rows.frame["truth"].nunique() == source.frame["truth"].nunique()


def is_no_prediction(rows: Rows, sources: dict[Prediction, Rows], record: Record) -> bool:
    if rows.probabilities:
        return False
    values = rows[rows.outputs[0]]
    for source in sources.values():
        if relations.is_an_error_of(values, source):
            return True
        may_be_a_tally = "value" in rows and "value" in source and record.one("how") == "kept"
        if may_be_a_tally and relations.is_a_tally(values, source["value"]):
            return True
    return False
