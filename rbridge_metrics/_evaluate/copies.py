"""The figures of one subset, which are those of its imputed copies combined.

Rows that were not imputed are their own only copy, whose figures are taken as they are.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from typing import Any

import numpy as np

from rbridge_metrics._core.estimates import (
    Estimate,
    Key,
    class_or_average_of,
    classes_and_averages,
    distinct,
    where,
)
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._core.pooling import (
    RUBIN,
    RUBIN_ON_LIMITS,
    by_rubins_rules,
    by_rubins_rules_on_limits,
    can_be_combined,
    scale_of_copies,
)
from rbridge_metrics._evaluate.subset import SubsetEstimates
from rbridge_metrics._intervals.methods import STANDARD
from rbridge_metrics._sentences import say, sentences_in_order
from rbridge_metrics._tasks.binary.thresholds import at_each_threshold

_AT_A_THRESHOLD = ("model", "measure", "estimate", "low", "high", "method", "caution")


@dataclass
class Copies:
    """One subset, in each copy that has rows of it."""

    together: SubsetEstimates  # with the rows of all copies
    apart: list[SubsetEstimates]  # with those of each one
    imputations: int | None  # how many copies the whole data has

    @classmethod
    def of(cls, together: SubsetEstimates, imputations: int | None) -> "Copies":
        """Part a subset's rows into their copies."""
        if imputations is None:
            return cls(together, [together], None)
        apart = [replace(together, sample=rows) for rows in together.sample.copies()]
        return cls(together, apart, imputations)

    @property
    def are_all_present(self) -> bool:
        """Whether every copy has such rows. If the groups were imputed, one may have none."""
        return len(self.apart) == (self.imputations or 1)

    def mean_count(self, counts: Iterable[int]) -> int:
        """Return the count of one copy, from those of the copies that have such rows."""
        return round(sum(counts) / (self.imputations or 1))

    def figures(self) -> Iterator[Estimate]:
        """Yield every figure of every model, with its interval and its notes."""
        if self.imputations is None:
            yield from self.together.figures()
            return
        by_key: dict[Key, list[Estimate]] = defaultdict(list)
        for copy in self.apart:
            for figure in copy.figures():
                by_key[Key.of(figure)].append(figure)
        yield from map(self._combined, by_key.values())

    def at_thresholds(self, model: str) -> Iterator[dict[str, Any]]:
        """Yield the rows of the table `at_thresholds`, by the same methods as the main figures."""
        sample = self.together.sample
        for cut in at_each_threshold(sample, model):
            at_this_one = replace(self.together, sample=cut.sample, measures={model: cut.measures})
            for figure in Copies.of(at_this_one, self.imputations).figures():
                if figure.is_main(sample.task.positive_label):
                    row = {column: getattr(figure, column) for column in _AT_A_THRESHOLD}
                    yield row | {"threshold": cut.as_given}

    def _combined(self, of_copies: Sequence[Estimate]) -> Estimate:
        """Return one figure of all copies. What casts doubt on any copy's casts it on this."""
        first = of_copies[0]
        undefined = [figure for figure in of_copies if np.isnan(figure.estimate)]
        figure = Estimate(
            **Key.of(first)._asdict(),
            info=first.info,
            n=self.mean_count(figure.n for figure in of_copies),
            estimate=np.nan,
            unused=self.mean_count(figure.unused for figure in of_copies),
            why_unfit=next(iter(distinct(of_copies, "why_unfit")), None),
            may_be_chance=any(figure.may_be_chance for figure in of_copies),
        )
        if len(of_copies) != self.imputations:
            return figure._replace(note=say("note.absent_from_copies"))
        if undefined:
            in_some = say("note.in_some_copies", count=len(undefined), copies=len(of_copies))
            return figure._replace(note=sentences_in_order(undefined[0].note, in_some))

        estimates = np.array([figure.estimate for figure in of_copies])
        if first.info.is_p_value:  # the median p rule (Eekhout and others 2017)
            median = float(np.median(estimates))
            return figure._replace(estimate=median, note=say("note.median_of_copies"))
        return self._by_rubins_rules(figure, of_copies)

    def _by_rubins_rules(self, figure: Estimate, of_copies: Sequence[Estimate]) -> Estimate:
        """Return the figure with its estimate and, if every copy has an interval, with one."""
        measure = self.together.sample.task.measures[figure.measure]
        level = self.together.settings.conf_level
        estimates, lows, highs = np.array([copy.with_limits for copy in of_copies]).T
        errors = np.array([copy.std_error for copy in of_copies])
        scale = scale_of_copies(estimates, measure.range)
        caution = next(iter(distinct(of_copies, "caution")), None)

        is_method_asked = self.together.methods.get(measure.name, STANDARD) != STANDARD
        has_errors = all(map(can_be_combined, estimates, errors, repeat(scale)))
        if has_errors and not is_method_asked:
            method, combined = RUBIN, by_rubins_rules(estimates, errors, scale, level)
            caution = caution or self._caution_if_few(figure, measure)
        else:
            method = RUBIN_ON_LIMITS
            combined = by_rubins_rules_on_limits(estimates, lows, highs, scale, level)

        figure = figure._replace(estimate=float(combined.estimate))
        if without_interval := where(of_copies, method=None):
            return figure._replace(note=without_interval[0].note)
        low, high = np.clip([combined.low, combined.high], *measure.range).tolist()
        remark = self.apart[0].remark(figure.model, measure)
        return figure._replace(
            low=low,
            high=high,
            method=method,
            note=sentences_in_order(caution, remark, figure.why_unfit) or None,
            caution=caution,
            std_error=float(combined.error),
            missing_information=float(combined.missing_information),
        )

    def _caution_if_few(self, figure: Estimate, measure: Measure) -> str | None:
        """Return a caution unless the sample is large enough for a standard error to serve."""
        sample = self.together.sample
        position = classes_and_averages(measure, sample.task).index(
            class_or_average_of(figure, sample.task)
        )
        for copy in self.apart:
            sizes = copy.intervals.sizes
            if not sizes.is_ordinary(figure.model, measure)[position]:
                return sizes.why_small(measure, position)
        return None
