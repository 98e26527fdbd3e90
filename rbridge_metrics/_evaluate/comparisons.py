"""The paired differences between models on the same rows."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from rbridge_metrics._core.estimates import main_position
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._core.paired_tests import holm, in_agreement
from rbridge_metrics._core.strength import NEGLIGIBLE
from rbridge_metrics._evaluate.subset import SubsetEstimates
from rbridge_metrics._intervals.paired import PairedDifference
from rbridge_metrics._results.records import Comparison
from rbridge_metrics._sentences import say
from rbridge_metrics._tasks.binary.outputs import has_score


def compare(subset: SubsetEstimates, measures: set[str]) -> Iterator[Comparison]:
    """Yield every later model minus every earlier one, Holm-adjusted within each measure."""
    task = subset.sample.task
    for measure in task.measures.values():
        if measure.name not in measures or not measure.better or measure.why_no_interval:
            continue
        position = main_position(measure, task)
        if position is None:
            continue
        models = [model for model in subset.sample.models if measure in subset.measures[model]]
        pairs = [
            _compared(subset, later, earlier, measure, position)
            for earlier, later in combinations(models, 2)
        ]
        adjusted = holm(np.array([pair.p_value for pair in pairs])).tolist()
        for pair, p_adjusted in zip(pairs, adjusted, strict=True):
            yield pair._replace(p_adjusted=p_adjusted)


def _compared(
    subset: SubsetEstimates, model: str, baseline: str, measure: Measure, position: int
) -> Comparison:
    """Return one difference, with its test if it can have one."""
    of_model = float(subset.estimates[model][measure][position])
    of_baseline = float(subset.estimates[baseline][measure][position])
    difference = of_model - of_baseline
    untested = Comparison(
        model=model,
        baseline=baseline,
        measure=measure.name,
        difference=difference,
        split=subset.subset.split,
        group=subset.subset.group,
    )
    if np.isnan(difference):
        return untested
    if _is_below_chance(subset, model) or _is_below_chance(subset, baseline):
        return untested._replace(caution=say("conclusion.below_chance"))

    intervals = subset.intervals
    result = PairedDifference(
        intervals=intervals,
        model=model,
        baseline=baseline,
        measure=measure,
        position=position,
        difference=difference,
    ).tested()
    if np.isnan(result.test.p_value):
        return untested
    test = in_agreement(difference, result.test, intervals.level)
    widest = measure.range[1] - measure.range[0]
    low, high = np.clip([test.low, test.high], -widest, widest).tolist()
    # What casts doubt on the figure of either model casts it on their difference.
    warning = intervals.warning(model, measure) or intervals.warning(baseline, measure)
    return untested._replace(
        low=low,
        high=high,
        p_value=test.p_value,
        method=result.method,
        caution=warning or result.caution,
        was_reconciled=test is not result.test,
    )


def _is_below_chance(subset: SubsetEstimates, model: str) -> bool:
    """Return whether a score ranks worse than chance.

    Such a score may only point the wrong way, so it wins and loses nothing. One that knows nothing
    falls a little below chance half of the time, and is compared.
    """
    if not has_score(subset.sample.models[model]):
        return False
    for measure, estimates in subset.estimates[model].items():
        chance = measure.by_chance
        if measure.family != "ranking" or chance is None:
            continue
        if not estimates[0] < chance:
            return False
        (interval,) = subset.intervals.of(model, {measure: estimates})[measure]
        is_near_chance = (1 - estimates[0]) / (1 - chance) < NEGLIGIBLE
        may_be_at_chance = interval is not None and interval.high >= chance
        return not (is_near_chance and may_be_at_chance)
    return False
