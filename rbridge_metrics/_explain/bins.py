"""Any measure of a score, computed after the scores are put in ten bins."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import numpy as np

from rbridge_metrics._core.arrays import Floats, ratio, sum_by
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._core.rows import Predictions
from rbridge_metrics._explain.definition import Definition
from rbridge_metrics._explain.seen import SeenRows
from rbridge_metrics._tasks.bands.means import TENTHS
from rbridge_metrics._tasks.binary.calibration import band_counts
from rbridge_metrics._tasks.binary.grades import Shares
from rbridge_metrics._tasks.binary.scorecard import band_shift

Rule = Callable[[Floats], Floats]  # from scores to the inner edges

_RULES: list[tuple[str, str, Rule, str]] = [  # each with its code, its words and its Python
    ("deciles", "at their deciles", lambda x: np.quantile(x, TENTHS), "np.quantile(x, %s)"),
    ("equal_bins", "in ten equal steps from 0 to 1", lambda _: TENTHS, "%s"),
    (
        "equal_bins_of_range",
        "in ten equal steps over their range",
        lambda x: x.min() + np.ptp(x) * TENTHS,
        "x.min() + np.ptp(x) * (%s)",
    ),
]
_MEANS = "(lambda x: (lambda k: np.bincount(k, x)[k] / np.bincount(k)[k])(%s))({score})"


def definitions(ours: Definition, measure: Measure) -> Iterator[Definition]:
    """Each score becomes the mean of its bin. The PSI takes its bins from the baseline."""
    makes_own_bands = measure.summary in (band_shift, band_counts)  # which no call can set
    for (code, words, rule, edges), is_lower in product(_RULES, (True, False)):
        side, within = ("left", "below") if is_lower else ("right", "above")
        bins = f"np.searchsorted({edges % 'np.arange(1, 10) / 10'}, x, {side!r})"
        call = ours.by_evaluate.replace(", weights={weights}", "").replace("{score}", _MEANS % bins)
        binned = f"the scores are binned {words}, with an edge in the bin {within} it"
        yield Definition(
            "_".join(filter(None, [code, ours.code])),
            ", and ".join(filter(None, [binned, ours.words])),
            partial(_on_bins, ours, rule, is_lower, measure.summary is band_shift),
            python="" if makes_own_bands else call,
            is_far_fetched=True,
            holds=lambda seen: seen.sample.counts is None and seen.has_every_class,
        )


def _on_bins(
    ours: Definition, rule: Rule, is_lower: bool, against_baseline: bool, seen: SeenRows
) -> float:
    model, score = seen.model, seen.model["score"]
    reference = model["baseline_scores"] if against_baseline else score
    edges = np.unique(rule(reference))
    edges = edges if is_lower else np.nextafter(edges, -np.inf)
    size, codes = len(edges) + 1, np.searchsorted(edges, score)
    before = Shares(sum_by(np.searchsorted(edges, reference), None, size), len(reference))
    if not against_baseline:
        means = ratio(sum_by(codes, score, size), sum_by(codes, None, size))
        model = model.with_outputs(score=means[codes])
    outputs = {name: each for name, each in model.outputs.items() if name != "grade"}
    facts = {**model.facts, "grades": None, "edges": edges, "baseline": before}
    return ours.compute(seen.with_model(Predictions(outputs, facts)))
