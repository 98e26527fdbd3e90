"""Joins the evaluations of several horizons into one, and takes one horizon out again.

Most code is written for one horizon. A figure of all horizons together, whose own horizon is None,
goes with the last.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import compress
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from rbridge_metrics._core.estimates import Estimate
from rbridge_metrics._data.splits import Place
from rbridge_metrics._findings import Finding, Note
from rbridge_metrics._results.evaluation import EvaluationRecord, Parts
from rbridge_metrics._results.records import Comparison, Gate, Setup

Row = TypeVar("Row", Estimate, Comparison, Gate)


def joined(by_horizon: list[EvaluationRecord]) -> EvaluationRecord:
    """Return one evaluation from those of each horizon, which are in rising order."""
    last = by_horizon[-1]
    if len(by_horizon) == 1:
        return last

    details: Parts = {}
    details_at: dict[Place, Parts] = {}
    for horizon, evaluation in zip(last.setup.horizons, by_horizon, strict=True):
        _add_parts(details, evaluation.details, horizon)
        for place, tables in evaluation.details_at.items():
            _add_parts(details_at.setdefault(place, {}), tables, horizon)
    without_limits = (place for part in by_horizon for place in part.setup.without_limits)
    setup = replace(
        last.setup,
        without_limits=list(map(list, dict.fromkeys(map(tuple, without_limits)))),
        replicates=max(part.setup.replicates for part in by_horizon),
    )
    return EvaluationRecord(
        figures=[figure for part in by_horizon for figure in part.figures],
        setup=setup,
        comparisons=[pair for part in by_horizon for pair in part.comparisons],
        details=details,
        notes_or_maker=lambda _: _joined_notes(by_horizon),
        details_at=details_at,
        before=[figure for part in by_horizon for figure in part.before],
    )


def with_horizon(row: dict[str, Any], figure: Estimate, setup: Setup) -> dict[str, Any]:
    """Return a table's row about one figure. Among several horizons, it has that figure's."""
    return row | {"horizon": figure.horizon} if setup.horizons else row


def _add_parts(to: Parts, tables: Parts, horizon: float) -> None:
    for name, parts in tables.items():
        to.setdefault(name, []).extend({"horizon": horizon} | part for part in parts)


def _joined_notes(by_horizon: list[EvaluationRecord]) -> list[Note]:
    """Return each finding with its horizon, but only once and without one if all have it alike."""
    horizons = by_horizon[-1].setup.horizons
    alike: dict[Finding, list[Note]] = defaultdict(list)
    for horizon, evaluation in zip(horizons, by_horizon, strict=True):
        for finding, note in {note.finding(): note for note in evaluation.notes}.items():
            alike[finding].append(note.replacing(horizon=horizon))

    notes = []
    for same in alike.values():
        notes += [same[0].replacing(horizon=None)] if len(same) == len(horizons) else same
    return sorted(notes, key=lambda note: note.rank)


def at_each_horizon(evaluation: EvaluationRecord) -> list[EvaluationRecord]:
    """Return the evaluation at each of several horizons, or else just as it is."""
    return [at_horizon(evaluation, horizon) for horizon in evaluation.setup.horizons] or [
        evaluation
    ]


def at_horizon(evaluation: EvaluationRecord, horizon: float | None) -> EvaluationRecord:
    """Return what an evaluation has for one of its horizons."""
    setup = evaluation.setup
    if not setup.horizons:
        return evaluation
    wanted = (horizon, None) if horizon == setup.horizons[-1] else (horizon,)

    def rows_of(rows: list[Row]) -> list[Row]:
        return [row for row in rows if row.horizon in wanted]

    def tables_of(tables: Parts) -> Parts:
        own = {name: list(_parts_at(parts, wanted)) for name, parts in tables.items()}
        return {name: parts for name, parts in own.items() if parts}

    def notes(_: EvaluationRecord) -> list[Note]:
        return [note for note in evaluation.notes if note.horizon in (horizon, None)]

    return replace(
        evaluation,
        figures=rows_of(evaluation.figures),
        setup=replace(setup, about_task=setup.about_task | {"horizon": horizon}),
        comparisons=rows_of(evaluation.comparisons),
        details=tables_of(evaluation.details),
        notes_or_maker=notes,
        details_at={place: tables_of(tables) for place, tables in evaluation.details_at.items()},
        gates=rows_of(evaluation.gates),
        before=rows_of(evaluation.before),
    )


def _parts_at(
    parts: list[dict[str, Any]], wanted: tuple[float | None, ...]
) -> Iterator[dict[str, Any]]:
    """Yield a table's parts at these horizons. One that was loaded has the rows of them all."""
    for part in parts:
        if not is_list_like(part["horizon"]):
            if part["horizon"] in wanted:
                yield part
            continue
        is_wanted = pd.Series(part["horizon"], dtype=float).isin(np.array(wanted, dtype=float))
        if is_wanted.any():
            yield {heading: list(compress(values, is_wanted)) for heading, values in part.items()}
