"""What acting on a score gives: at the chosen thresholds, and across all of them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from rbridge_metrics._core.arrays import Codes, Floats, ratio, sum_by
from rbridge_metrics._core.counts import Counts
from rbridge_metrics._core.measure import UP_TO_ONE, InR, measure
from rbridge_metrics._core.ranking import Ranking
from rbridge_metrics._core.rows import Predictions
from rbridge_metrics._core.summary import Summaries, summary
from rbridge_metrics._data.sample import Sample
from rbridge_metrics._intervals.closed_forms import exact_binomial
from rbridge_metrics._tasks.bands.means import Bands, share_method
from rbridge_metrics._tasks.binary import curves, probability, table
from rbridge_metrics._tasks.binary.parsing import as_given
from rbridge_metrics._tasks.binary.summaries import events, ranking
from rbridge_metrics._tasks.classes.summaries import PROBABILITIES

_TN, _FP, _FN, _TP = _EVERY_ROW = range(4)
_SHARES = {  # the cell that counts, and the cells that it is a share of
    "sensitivity": (_TP, (_TP, _FN)),
    "specificity": (_TN, (_TN, _FP)),
    "precision": (_TP, (_TP, _FP)),
    "npv": (_TN, (_TN, _FN)),
}
_MOST_ROWS_BELOW = 0.99  # of all rows and of the events, below the end of the decision curve


class Decision(NamedTuple):
    counts: Counts
    threshold: float


@summary(PROBABILITIES, by_engine="counts", of_event=True)
def decision(of: Summaries) -> Decision:
    threshold = of.rows.model["threshold"]
    counts = of[ranking].counts_at(np.array([threshold]))
    return Decision(counts.map(lambda cell: cell[..., 0]), threshold)


@measure(
    title="Net benefit at stated prevalence",
    family="probability",
    summary=decision,
    parameter="prevalence",
    formula="sens × prev − (1 − spec) × (1 − prev) × t / (1 − t), at threshold t",
    meaning="The net benefit where the event has the stated prevalence, as when cases and "
    "controls were sampled apart.",
    range=UP_TO_ONE,
    better="higher",
    undefined="the threshold is 1, or only one class is observed",
    r=InR(None, "benefit_at_prevalence(threshold)"),
)
def net_benefit_at_prevalence(at: Decision, stated: float) -> Floats:
    return probability.benefit(table.at_prevalence(at.counts, stated), at.threshold)


def decision_curve(ranked: Ranking, model: Predictions) -> dict[str, Any]:
    """Over the range of the risks, and of any thresholds that were chosen."""
    rising = np.stack([ranked.positive + ranked.negative, ranked.positive])[:, ::-1]
    risks = ranked.scores[::-1][curves.places_reached(rising, [_MOST_ROWS_BELOW])]
    chosen = [each * 1.01 for each in model.facts.get("thresholds") or ()]
    grid = curves.steps_up_to(max([risks.max(), *chosen]), 100)[1:-1]
    treated = {"net_benefit": grid, "treat_all": np.array([-np.inf])}
    columns = {"threshold": grid}
    for name, cutoffs in treated.items():
        counts = ranked.counts_at(cutoffs)
        columns[name] = probability.benefit(counts, grid)
        if "prevalence" in model:
            counts = table.at_prevalence(counts, model["prevalence"])
            columns[f"{name}_at_prevalence"] = probability.benefit(counts, grid)
    return columns


class _Limits(NamedTuple):
    estimate: float
    low: float
    high: float


def at_thresholds(sample: Sample, summaries: Summaries, level: float) -> Iterator[dict[str, Any]]:
    model = summaries.rows.model
    for threshold in model["thresholds"]:
        cells = 2 * events(summaries.rows).view(np.int8) + (model["score"] >= threshold)
        for name, limits, method in _figures(sample, model, cells, threshold, level):
            place = {"threshold": as_given(threshold, model), "measure": [name]}
            yield place | limits._asdict() | {"method": method}


def _figures(
    sample: Sample, model: Predictions, cells: Codes, threshold: float, level: float
) -> Iterator[tuple[str, _Limits, str]]:
    weight, method = sum_by(cells, sample.row_weights, 4), share_method(sample)

    def share(cell: int, among: Any) -> _Limits:
        trials = weight[list(among)].sum()
        estimate = float(ratio(weight[cell], trials))
        if not sample.is_independent:
            inside = Bands(sample, np.isin(cells, among).astype(np.intp), 2)
            trials = inside.trials(cells == cell, level)[1]
        if np.isnan(estimate * trials):
            return _Limits(estimate, np.nan, np.nan)
        return _Limits(estimate, *map(float, exact_binomial(estimate * trials, trials, level)))

    yield from ((name, share(*parts), method) for name, parts in _SHARES.items())
    if "is_probability" not in model or not 0 <= threshold < 1:
        return
    odds, method = threshold / (1 - threshold), f"MOVER, from {method}"
    gain, loss = share(_TP, _EVERY_ROW), share(_FP, _EVERY_ROW)
    both = gain.estimate * loss.estimate
    opposed = np.sqrt(both / (1 - gain.estimate) / (1 - loss.estimate)) if both else 0.0
    yield "net_benefit", _difference(gain, 1.0, loss, odds, -opposed), method
    if "prevalence" in model:
        stated = model["prevalence"]
        gain, loss = share(_TP, (_TP, _FN)), share(_FP, (_FP, _TN))
        limits = _difference(gain, stated, loss, odds * (1 - stated), 0.0)
        yield net_benefit_at_prevalence.name, limits, method


def _difference(gain: _Limits, worth: float, loss: _Limits, cost: float, r: float) -> _Limits:
    """worth × gain − cost × loss, with limits recovered from theirs (Zou and Donner)."""

    def reach(gained: float, lost: float) -> float:
        a, b = worth * abs(gained - gain.estimate), cost * abs(lost - loss.estimate)
        return float(np.sqrt(a * a + b * b - 2 * r * a * b))

    net = worth * gain.estimate - cost * loss.estimate
    return _Limits(net, net - reach(gain.low, loss.high), net + reach(gain.high, loss.low))
