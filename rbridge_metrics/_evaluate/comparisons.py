"""Paired differences between models on the same rows."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from rbridge_metrics._core import figures
from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._core.measure import Measure, NoInterval
from rbridge_metrics._data.sample import Sample
from rbridge_metrics._evaluate.cell import CellFigures
from rbridge_metrics._intervals import closed_forms
from rbridge_metrics._results.setup import Comparison


def _is_compared(measure: Measure, sample: Sample) -> bool:
    return (
        len(sample.models) > 1
        and measure.better is not None
        and not isinstance(measure.interval, NoInterval)
        and figures.main_slot(measure, sample.task) is not None
    )


def needs_replicates(measure: Measure, sample: Sample) -> bool:
    return _is_compared(measure, sample) and not (measure.paired and sample.is_independent)


def compare(cell: CellFigures) -> Iterator[Comparison]:
    """Every later model minus every earlier one, Holm-adjusted within each measure."""
    for measure in cell.sample.task.measures.values() if len(cell.sample.models) > 1 else ():
        if _is_compared(measure, cell.sample):
            models = [name for name in cell.sample.models if measure in cell.measures[name]]
            pairs = [_pair(cell, measure, *pair) for pair in combinations(models, 2)]
            adjusted = closed_forms.holm(np.array([pair.p_value for pair in pairs]))
            yield from (
                p._replace(p_adjusted=float(a)) for p, a in zip(pairs, adjusted, strict=True)
            )


def _pair(cell: CellFigures, measure: Measure, baseline: str, model: str) -> Comparison:
    slot = figures.main_slot(measure, cell.sample.task)
    ours, theirs = ((name, measure.name) for name in (model, baseline))
    difference = float(cell.estimates[ours][slot] - cell.estimates[theirs][slot])
    pair = (model, baseline, measure.name, difference)
    if np.isnan(difference):
        return Comparison(*pair)
    if measure.paired and cell.sample.is_independent:
        both = cell.summaries[model], cell.summaries[baseline]
        test = measure.paired.run(*both, difference, cell.level)
        return Comparison(*pair, *test, measure.paired.method)
    if ours in cell.replicates:
        drawn = cell.replicates[ours][:, slot] - cell.replicates[theirs][:, slot]
        if found := _bootstrap(difference, drawn, cell):
            return Comparison(*pair, *found, f"paired {cell.bootstrap_method}")
    return Comparison(*pair)


def _bootstrap(
    difference: float, drawn: Floats, cell: CellFigures
) -> tuple[float, float, float] | None:
    """For a difference of means this is the paired t test, which holds with few subjects too."""
    defined, units = drawn[~np.isnan(drawn)], cell.sample.subject_count or cell.sample.n
    if len(defined) < len(drawn) / 2 or units < 2:
        return None
    error = float(defined.std(ddof=1) * np.sqrt(units / (units - 1)))
    return closed_forms.student_test(difference, error, units - 1, cell.level)
