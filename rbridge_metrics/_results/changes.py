"""Sets figures against earlier ones: those of a previous evaluation, or of the baseline split.

The two sets of rows are taken as independent, so the test is unpaired. If they are in fact the same
rows, the interval is wider than it need be.
"""

from collections.abc import Iterator

import numpy as np

from rbridge_metrics._core.estimates import Estimate, Key, where
from rbridge_metrics._core.unpaired_tests import unpaired_difference
from rbridge_metrics._results.evaluation import EvaluationRecord
from rbridge_metrics._results.records import Comparison
from rbridge_metrics._results.selecting import main_figures

UNPAIRED = "MOVER"  # as results name the method


def change(now: Estimate, before: Estimate, level: float) -> Comparison:
    """Return a figure minus an earlier one. What casts doubt on either casts it on the change."""
    difference, low, high, p_value = unpaired_difference(now.with_limits, before.with_limits, level)
    has_limits = not np.isnan(low + high)
    return Comparison(
        model=now.model,
        baseline=now.model,
        measure=now.measure,
        difference=difference,
        low=low,
        high=high,
        p_value=p_value,
        method=UNPAIRED if has_limits else None,
        caution=(now.caution or before.caution) if has_limits else None,
        split=now.split,
        group=now.group,
        horizon=now.horizon,
    )


def with_earlier_figures(evaluation: EvaluationRecord) -> Iterator[tuple[Estimate, Estimate]]:
    """Yield each whole split's main figures that the previous evaluation has too, with those."""
    before = {Key.of(figure): figure for figure in evaluation.before}
    totals = where(evaluation.figures, group=None, scope="pooled")
    for now in main_figures(totals, evaluation.setup):
        if earlier := before.get(Key.of(now)):
            yield now, earlier
