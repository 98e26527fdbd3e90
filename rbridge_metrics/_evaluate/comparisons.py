"""The paired differences between models on the same rows."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from rbridge_metrics._core.estimates import distinct, main_position, where
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._core.paired_tests import DifferenceTest, holm, in_agreement, student_test
from rbridge_metrics._core.pooling import (
    RUBIN,
    RUBIN_ON_LIMITS,
    by_rubins_rules,
    by_rubins_rules_on_limits,
)
from rbridge_metrics._core.strength import NEGLIGIBLE
from rbridge_metrics._core.unpaired_tests import unpaired_difference
from rbridge_metrics._evaluate.copies import Copies
from rbridge_metrics._evaluate.subset import SubsetEstimates
from rbridge_metrics._intervals.methods import STANDARD
from rbridge_metrics._intervals.paired import PairedDifference
from rbridge_metrics._results.records import Comparison
from rbridge_metrics._sentences import say
from rbridge_metrics._tasks.binary.outputs import has_score


class _Pair(NamedTuple):
    """Two models, and the figure by which they are compared."""

    model: str
    baseline: str
    measure: Measure
    position: int  # among the measure's figures

    def difference_in(self, subset: SubsetEstimates) -> PairedDifference:
        """Return the model's figure minus the baseline's, ready to be tested."""
        of_model = float(subset.estimates[self.model][self.measure][self.position])
        of_baseline = float(subset.estimates[self.baseline][self.measure][self.position])
        return PairedDifference(
            intervals=subset.intervals, difference=of_model - of_baseline, **self._asdict()
        )


def compare(copies: Copies, measures: set[str]) -> Iterator[Comparison]:
    """Yield every later model minus every earlier one, Holm-adjusted within each measure."""
    subset = copies.together
    task = subset.sample.task
    for measure in task.measures.values():
        if measure.name not in measures or not measure.better or measure.why_no_interval:
            continue
        position = main_position(measure, task)
        if position is None:
            continue
        models = [model for model in subset.sample.models if measure in subset.measures[model]]
        pairs = [
            _of_all_copies(copies, _Pair(later, earlier, measure, position))
            for earlier, later in combinations(models, 2)
        ]
        adjusted = holm(np.array([pair.p_value for pair in pairs])).tolist()
        for pair, p_adjusted in zip(pairs, adjusted, strict=True):
            yield pair._replace(p_adjusted=p_adjusted)


def _of_all_copies(copies: Copies, pair: _Pair) -> Comparison:
    """Return one difference. That of imputed copies is combined by Rubin's rules, as it is."""
    of_copies = [_compared(copy, pair) for copy in copies.apart]
    if copies.imputations is None:
        return of_copies[0]
    differences = np.array([comparison.difference for comparison in of_copies])
    mean = float(differences.mean()) if copies.are_all_present else np.nan
    untested = _untested(copies.together, pair, mean)
    if without_test := where(of_copies, method=None):
        return untested._replace(caution=next(iter(distinct(without_test, "caution")), None))

    level = copies.together.settings.conf_level
    errors = np.array([pair.difference_in(copy).error() for copy in copies.apart])
    is_method_asked = copies.together.methods.get(pair.measure.name, STANDARD) != STANDARD
    if errors.mean() > 0 and not is_method_asked:
        method, combined = RUBIN, by_rubins_rules(differences, errors, "identity", level)
        test = student_test(mean, float(combined.error), float(combined.degrees), level)
    else:
        lows, highs = np.array([(comparison.low, comparison.high) for comparison in of_copies]).T
        method = RUBIN_ON_LIMITS
        combined = by_rubins_rules_on_limits(differences, lows, highs, "identity", level)
        limits = (mean, float(combined.low), float(combined.high))
        test = DifferenceTest(*unpaired_difference(limits, (0.0, 0.0, 0.0), level)[1:])
    if np.isnan(test.p_value):
        return untested
    low, high = _within_range(test, pair.measure)
    return untested._replace(
        low=low,
        high=high,
        p_value=test.p_value,
        method=method,
        caution=next(iter(distinct(of_copies, "caution")), None),
        missing_information=float(combined.missing_information),
    )


def _untested(subset: SubsetEstimates, pair: _Pair, difference: float) -> Comparison:
    return Comparison(
        model=pair.model,
        baseline=pair.baseline,
        measure=pair.measure.name,
        difference=difference,
        split=subset.subset.split,
        group=subset.subset.group,
        horizon=subset.horizon_of(pair.measure),
    )


def _within_range(test: DifferenceTest, measure: Measure) -> list[float]:
    """Return a test's limits, cut off where no two figures could be so far apart."""
    widest = measure.range[1] - measure.range[0]
    return [min(max(limit, -widest), widest) for limit in map(float, (test.low, test.high))]


def _compared(subset: SubsetEstimates, pair: _Pair) -> Comparison:
    """Return one difference in one copy of the rows, with its test if it can have one."""
    model, baseline, measure, _ = pair
    paired = pair.difference_in(subset)
    untested = _untested(subset, pair, paired.difference)
    if np.isnan(paired.difference):
        return untested
    if _is_below_chance(subset, model) or _is_below_chance(subset, baseline):
        return untested._replace(caution=say("conclusion.below_chance"))

    intervals, result = subset.intervals, paired.tested()
    if np.isnan(result.test.p_value):
        return untested

    test = in_agreement(paired.difference, result.test, intervals.level)
    low, high = _within_range(test, measure)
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
