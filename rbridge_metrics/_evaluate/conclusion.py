"""Whether one model is really better, in a sentence."""

import numpy as np

from rbridge_metrics._core import digits
from rbridge_metrics._core.figures import Figure, where
from rbridge_metrics._errors import listed, quoted
from rbridge_metrics._results.overview import all_rows, main_figures
from rbridge_metrics._results.setup import Comparison, Setup


def conclude(comparisons: list[Comparison], figures: list[Figure], setup: Setup) -> str | None:
    """Whether the best-looking model is really better, in a sentence."""
    name, level = setup.lead_measure, setup.conf_level
    pairs = [pair for pair in where(comparisons, measure=name) if not np.isnan(pair.p_adjusted)]
    if name is None or not pairs:
        return None
    measure, rows = setup.measures[name], main_figures(all_rows(figures, setup), setup)
    estimates = {row.model: row.estimate for row in where(rows, measure=name)}
    tested = {name: estimates[name] for pair in pairs for name in (pair.baseline, pair.model)}
    best = (max if measure.better == "higher" else min)(tested, key=tested.__getitem__)
    against = {
        (pair.baseline if pair.model == best else pair.model): pair
        for pair in pairs
        if best in (pair.model, pair.baseline)
    }
    beaten = [name for name, pair in against.items() if pair.p_adjusted < 1 - level]
    level_with = [name for name in against if name not in beaten]
    title = measure.title if measure.title.isupper() else measure.title.lower()
    if len(pairs) == 1:
        (pair,) = pairs
        sign = 1 if pair.model == best else -1
        ends = sorted((sign * pair.low, sign * pair.high))
        evidence = (
            f"{title} difference {digits.figure(sign * pair.difference + 0.0)}, "
            f"{digits.percent(level)} interval {digits.span(*ends)}, "
            f"{digits.p_clause(pair.p_value)}"
        )
        if beaten:
            return f"{quoted(best)} is better than {listed(beaten)} ({evidence})."
        return f"{quoted(best)} and {listed(level_with)} are not distinguishable ({evidence})."
    if all(pair.p_adjusted >= 1 - level for pair in pairs):
        least = digits.p_clause(min(pair.p_adjusted for pair in pairs))
        return (
            f"The {len(tested)} models are not distinguishable by {title} on these rows "
            f"(smallest adjusted {least})."
        )
    claims = [f"is better than {listed(beaten, 4)}"] if beaten else []
    claims += [f"is not distinguishable from {listed(level_with, 4)}"] if level_with else []
    return f"{quoted(best)} has the best {title}; it {', but '.join(claims)} (Holm-adjusted tests)."
