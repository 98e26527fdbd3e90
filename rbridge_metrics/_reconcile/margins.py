"""Whether two sets of predictions that are not equal are equivalent, within stated margins.

Each margin is met if the whole paired interval of the difference lies inside it, as in Schuirmann's
(1987) two one-sided tests. The intervals are those of `evaluate`'s comparisons.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._core.estimates import where
from rbridge_metrics._errors import InputError
from rbridge_metrics._evaluate.api import read_and_evaluate
from rbridge_metrics._phrases import option, quoted
from rbridge_metrics._results.reconciliation import Margin
from rbridge_metrics._results.selecting import all_rows, main_figures
from rbridge_metrics._spec import Spec
from rbridge_metrics._tasks.registry import find


def checked(within: Any) -> dict[str, float]:
    """Return the user's margins, by the names of their measures."""
    if within is None:
        return {}
    margins = dict(within) if isinstance(within, Mapping) else {}
    are_sizes = all(
        isinstance(margin, Real) and 0 < float(margin) < math.inf for margin in margins.values()
    )
    if not margins or not are_sizes:
        raise InputError(
            f"{option('within')} must give each measure a margin above 0, as in "
            f"{option('within', {'auc': 0.01})}."
        )
    for name in margins:
        find(name)
    return {str(name): float(margin) for name, margin in margins.items()}


def judged(both: Spec, within: dict[str, float]) -> list[Margin]:
    """Return each margin with B minus A. `both` has their predictions as the models a and b."""
    _, evaluation = read_and_evaluate(replace(both, measures=list(within), missing="drop"))
    setup = evaluation.setup
    figures = main_figures(all_rows(evaluation.figures, setup), setup)
    margins = []
    for name, size in within.items():
        measure = find(name, setup.task)
        pairs = where(evaluation.comparisons, measure=measure.name)
        if not pairs:
            raise InputError(
                f"{option('within')} names {quoted(name)}, which has no paired comparison. Name a "
                "measure that is better when it is higher or lower, such as the AUC or the RMSE."
            )
        estimates = {row.model: row.estimate for row in where(figures, measure=measure.name)}
        low, high = pairs[0].low, pairs[0].high
        if math.isnan(low) and estimates["a"] == estimates["b"] and _rank_alike(both):
            low = high = 0.0  # the difference is 0 in any sample of these rows
        margins.append(
            Margin(
                measure=measure.name,
                title=measure.title,
                margin=size,
                a=estimates["a"],
                b=estimates["b"],
                low=low,
                high=high,
                caution=pairs[0].caution,
            )
        )
    return margins


def _rank_alike(both: Spec) -> bool:
    """Return whether the two models are scores that put the rows in the same order."""
    if not isinstance(both.score, dict):
        return False
    a, b = (both.data[score] if isinstance(score, str) else score for score in both.score.values())
    return bool(np.array_equal(pd.DataFrame(a).rank(), pd.DataFrame(b).rank()))
