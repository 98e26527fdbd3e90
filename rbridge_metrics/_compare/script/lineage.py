"""How new values follow from earlier predictions: their rows, and what they inherit."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._compare.script import relations
from rbridge_metrics._compare.script.predictions import PredictionSet
from rbridge_metrics._compare.script.recording import ScriptRecord
from rbridge_metrics._compare.script.rows import RecordedRows, as_classes
from rbridge_metrics._core.arrays import Codes

_OF_THE_ROWS = ("row", "id", "fold", "truth", "time")


def find_parents(made: PredictionSet, record: ScriptRecord) -> None:
    """Set the parents of new values, from among `made.behind`, and what they inherit from them."""
    rows = made.rows
    aligned = {}
    for source in made.behind:
        if (positions := positions_in(rows, source)) is not None:
            aligned[source] = positions
    sources = {source: source.rows.take(positions) for source, positions in aligned.items()}
    if _are_decisions(rows, list(sources.values())):
        rows = rows.with_columns(predicted=as_classes(rows["value"]), value=None)

    made.parents = _parents_among(sources, rows)
    if made.parents:
        parent = made.parents[0]
        scored = (source for source in sources.values() if "value" in source)
        made.rows = _inheriting(rows, sources[parent], next(scored, sources[parent]))
        made.other_outcomes = [truth[aligned[parent]] for truth in parent.outcomes]
        if record.kind == "column":
            made.is_a_prediction = not _is_no_prediction(rows, sources, record)
    else:  # its rows cannot be paired with any known ones
        made.parents = _sharing_values(rows, [p for p in made.behind if p.origin != "held"])
        beside = dict(record.taken.get("near") or {})
        lacking = {name: values for name, values in beside.items() if name not in rows}
        made.rows = rows.with_columns(**lacking).tidied()
    origins = (origin for parent in made.parents for origin in parent.origins or [parent])
    made.origins = list(dict.fromkeys(origins))


def positions_in(rows: RecordedRows, parent: PredictionSet) -> Codes | None:
    """Return each row's position in the parent: by its id, its name, or else its position.

    Any two tables have the row names 1, 2, 3, so those do not show that rows are training rows.
    """
    source = parent.rows
    is_as_long = len(rows) == len(source)
    keys = ("id", "row") if is_as_long or not parent.is_training else ("id",)
    for key in keys:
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


def _are_decisions(rows: RecordedRows, sources: list[RecordedRows]) -> bool:
    """Return whether they are the zeros and ones into which some scores were cut."""
    if "value" not in rows or not set(rows.frame["value"].dropna().unique()) <= {0, 1}:
        return False
    return any(source.score_range or source.levels for source in sources)


def _parents_among(
    sources: dict[PredictionSet, RecordedRows], rows: RecordedRows
) -> list[PredictionSet]:
    """Return the one source that alone decides these values, if there is one, and else all."""
    values = relations.as_numbers(rows[rows.outputs[-1]])
    for parent, source in sources.items():
        if "value" in source and relations.direction(values, source["value"]):
            return [parent]
    return [parent for parent in sources if parent.origin != "held"] or list(sources)


def _sharing_values(rows: RecordedRows, behind: list[PredictionSet]) -> list[PredictionSet]:
    """Return the sources that have some of these very values, as after stacking, or the latest."""
    if "value" not in rows:
        return behind[:1]
    scored = [source for source in behind if "value" in source.rows]
    sharing = [source for source in scored if np.isin(rows["value"], source.rows["value"]).any()]
    return sharing or behind[:1]


def _inheriting(rows: RecordedRows, source: RecordedRows, scores: RecordedRows) -> RecordedRows:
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

    # A score that falls as its source rises is that of the other class.
    has_same_classes = bool(made.levels) and set(made.levels) == set(source.levels)
    if "value" in rows and "value" in source and has_same_classes:
        rises = not pd.Series(rows["value"]).corr(pd.Series(source["value"])) < -0.5
        others = [level for level in source.levels if level != source.event]
        return replace(made, event=source.event if rises else others[0])
    return made


def _as_outcomes(decisions: Any, truth: Any, source: RecordedRows) -> Any:
    """Return decisions with the outcome's labels.

    Of two words such as accept and reject, that of the higher scores stands for the event.
    """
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


def _have_as_many_values(rows: RecordedRows, source: RecordedRows) -> bool:
    return not source.levels or rows.frame["truth"].nunique() == source.frame["truth"].nunique()


def _is_no_prediction(
    rows: RecordedRows, sources: dict[PredictionSet, RecordedRows], record: ScriptRecord
) -> bool:
    """Return whether a column is made from predictions but is none, as residuals and ranks are."""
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
