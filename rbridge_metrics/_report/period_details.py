"""The detail that a period gets when it misses a requirement."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from rbridge_metrics._core.estimates import where
from rbridge_metrics._report.band_tables import grades
from rbridge_metrics._report.drawings import Drawing, drawing_of
from rbridge_metrics._report.gate_sentences import about_failures
from rbridge_metrics._report.grid import Grid
from rbridge_metrics._report.selection import Selection
from rbridge_metrics._results.records import Gate

_MOST_PERIODS = 3
_MOST_CHARTS = 2


class PeriodDetail(NamedTuple):
    """What fails in one period, with the charts and the bands of the models that fail there."""

    split: str
    sentences: list[str]
    drawings: list[Drawing]
    tables: list[Grid]


class FailingPeriods(NamedTuple):
    details: list[PeriodDetail]
    left_out: list[str]  # further periods, for which there is no room


def failing_periods(view: Selection) -> FailingPeriods:
    """Return the detail of those periods that fail, apart from the one that the report is about.

    Of many, those with the most requirements not met come first, and then the latest.
    """
    unmet = where(view.evaluation.gates, met=False)
    failing = [
        split
        for split in reversed(view.setup.splits.held_out)
        if split != view.split and where(unmet, split=split) and not view.setup.is_small(split)
        if where(view.main, split=split)
    ]
    failing.sort(key=lambda split: -len(where(unmet, split=split, light="red")))
    in_order = [split for split in view.setup.splits.held_out if split in failing]
    chosen = failing[:_MOST_PERIODS]
    return FailingPeriods(
        details=[
            _detail(view, split, where(unmet, split=split)) for split in in_order if split in chosen
        ],
        left_out=[split for split in in_order if split not in chosen],
    )


def _detail(view: Selection, split: str, unmet: list[Gate]) -> PeriodDetail:
    horizon = unmet[0].horizon if view.setup.horizons else None
    within = replace(view.within(split), horizon=horizon)
    models = [model for model in view.detailed_models if where(unmet, model=model)]
    drawings = list(islice(_drawings(within, models), _MOST_CHARTS))
    tables = [grades(within, model, even_of_tenths=not drawings) for model in models]
    return PeriodDetail(
        split=split,
        sentences=[line.text for line in about_failures(view, unmet)],
        drawings=drawings,
        tables=tables,
    )


def _drawings(view: Selection, models: list[str]) -> Iterator[Drawing]:
    """Yield the audience's first charts, if the evaluation has kept this period's."""
    if (view.split, None) not in view.results.details_at:
        return
    for name in dict.fromkeys([*view.audience.charts, *view.charts]):
        if name in view.charts and view.wants(name):
            batches = [[model] for model in models] if view.charts[name].is_of_one else [models]
            yield from filter(None, (drawing_of(view, name, batch) for batch in batches))
