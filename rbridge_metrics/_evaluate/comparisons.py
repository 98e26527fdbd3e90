"""Paired differences between models on the same rows."""

from collections.abc import Iterator
from itertools import combinations, groupby
from typing import Any

import numpy as np

from rbridge_metrics._core import figures
from rbridge_metrics._core.measure import NoInterval
from rbridge_metrics._evaluate import resampling
from rbridge_metrics._evaluate.cell import CellFigures
from rbridge_metrics._intervals import limits
from rbridge_metrics._intervals.bootstrap import Wanted
from rbridge_metrics._intervals.choosing import BOOTSTRAP, doubt
from rbridge_metrics._intervals.paired import holm
from rbridge_metrics._results.setup import Comparison

Pair = tuple[Wanted, Wanted]  # the model's figure, and the baseline's


def compare(cell: CellFigures, measures: set[str]) -> Iterator[Comparison]:
    """Every later model minus every earlier one, Holm-adjusted within each measure."""
    found = {pair: _by_closed_form(cell, pair) for pair in _pairs(cell, measures)}
    left = [pair for pair, each in found.items() if _needs_replicates(cell, each)]
    if left:
        cell.bootstrap.of(figure for pair in left for figure in pair)
        found |= {pair: _by_replicates(cell, pair, found[pair]) for pair in left}
    for _, group in groupby(found.items(), key=lambda item: item[1].measure):
        tests = [_with_cautions(cell, pair, each) for pair, each in group]
        adjusted = holm(np.array([each.p_value for each in tests])).tolist()
        yield from (each._replace(p_adjusted=p) for each, p in zip(tests, adjusted, strict=True))


def _pairs(cell: CellFigures, measures: set[str]) -> Iterator[Pair]:
    task = cell.sample.task
    for measure in (each for name, each in task.measures.items() if name in measures):
        place = figures.main_slot(measure, task)
        if measure.better and place is not None and not isinstance(measure.interval, NoInterval):
            models = [name for name in cell.sample.models if measure in cell.measures[name]]
            for baseline, model in combinations(models, 2):
                yield Wanted(model, measure, place), Wanted(baseline, measure, place)


def _by_closed_form(cell: CellFigures, pair: Pair) -> Comparison:
    """Without a method where it has none, and with a caution where that does not hold."""
    measure, names = pair[0].measure, [each.model for each in pair]
    ours, theirs = (cell.estimates[name, measure.name][pair[0].place] for name in names)
    place: dict[str, Any] = {"split": cell.cell.split, "group": cell.cell.group}
    bare = Comparison(names[0], names[1], measure.name, float(ours - theirs), **place)
    test, slot = measure.paired, figures.slots(measure, cell.sample.task)[pair[0].place]
    if not test or slot.average or not cell.sample.is_independent or np.isnan(bare.difference):
        return bare
    if cell.methods.get(measure.name) == BOOTSTRAP:
        return bare
    model, baseline = (cell.summaries[name] for name in names)
    low, high, p_value = test.run(model, baseline, bare.difference, cell.settings.conf_level)
    if np.isnan(p_value):
        return bare
    holds = test.holds is None or (test.holds(model) and test.holds(baseline))
    caution = None if holds else doubt(test.method)
    return bare._replace(low=low, high=high, p_value=p_value, method=test.method, caution=caution)


def _needs_replicates(cell: CellFigures, found: Comparison) -> bool:
    if np.isnan(found.difference) or cell.why_not_resampled:
        return False
    test = cell.sample.task.measures[found.measure].paired
    was_asked_for = test is not None and cell.methods.get(found.measure) == test.method.casefold()
    return found.method is None or (found.caution is not None and not was_asked_for)


def _by_replicates(cell: CellFigures, pair: Pair, found: Comparison) -> Comparison:
    bootstrap, figure = cell.bootstrap, pair[0]
    ours, theirs = bootstrap.of(pair)
    drawn = ours.values - theirs.values
    drawn = drawn[~np.isnan(drawn)]
    if len(drawn) < bootstrap.replicates / 2:
        return found
    sizes = bootstrap.paired_sizes(figure)
    low, high, p_value = limits.paired_test(
        found.difference, drawn, cell.settings.conf_level, sizes
    )
    if np.isnan(p_value):
        return found
    widest = figure.measure.range[1] - figure.measure.range[0]
    return found._replace(
        low=max(low, -widest),
        high=min(high, widest),
        p_value=p_value,
        method=f"paired {bootstrap.method}",
        caution=resampling.caution(bootstrap, figure, is_paired=True),
    )


def _with_cautions(cell: CellFigures, pair: Pair, found: Comparison) -> Comparison:
    """What casts doubt on the figure of either model casts it on their difference."""
    own = (cell.caution(each.model, each.measure) for each in pair if found.method)
    return found._replace(caution=next(filter(None, own), found.caution))
