"""The integrated Brier score, which is the mean of the Brier score over several horizons."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._core.estimates import values_of
from rbridge_metrics._core.measure import DeltaMethod, Influence, InR, Measure, measure
from rbridge_metrics._core.predictions import present
from rbridge_metrics._core.summary import Summaries, summary
from rbridge_metrics._tasks.survival.at_horizon import brier
from rbridge_metrics._tasks.survival.horizon import thin_follow_up
from rbridge_metrics._tasks.survival.outputs import RISKS_OVER_TIME, SurvivalPredictions


class BrierOverTime(NamedTuple):
    """The rows at each horizon, with that horizon's share of the integral."""

    at_horizons: list[Summaries]
    shares: Floats


@summary(RISKS_OVER_TIME)
def _at_each_horizon(summaries: Summaries) -> BrierOverTime:
    """Return the rows at each horizon, in rising order.

    By the trapezoid rule, a horizon stands for half of the time to each of its neighbours.
    """
    rows = summaries.rows
    model = SurvivalPredictions.of(rows.model)
    at_horizons = []
    for position in np.argsort(model.horizons):
        risk = np.ascontiguousarray(present(model.risks)[:, position])
        at_this_one = replace(model, score=risk, horizon=model.horizons[position])
        at_horizons.append(Summaries(replace(rows, model=at_this_one), summaries.weights))
    gaps = np.diff(np.sort(model.horizons))
    spans = (np.append(gaps, 0) + np.append(0, gaps)) / 2
    return BrierOverTime(at_horizons, spans / gaps.sum())


def _influence(_: Measure, summaries: Summaries) -> Influence:
    """Return each row's influence, which is the same mean of its influences at the horizons."""
    over_time, delta = summaries[_at_each_horizon], present(brier.delta)
    influences = [delta.influence(brier, at).of_rows() for at in over_time.at_horizons]
    return Influence(np.tensordot(over_time.shares, influences, axes=1))


@measure(
    title="Integrated Brier score",
    aliases=("ibs",),
    family="probability",
    summary=_at_each_horizon,
    formula="the area under the Brier scores from the first horizon to the last, by the trapezoid "
    "rule, over the time between those two",
    meaning="The mean squared error of the {predicted risks} over time. Lower is better.",
    range=brier.range,
    better="lower",
    undefined=brier.undefined,
    spans_horizons=True,
    interval_warning=thin_follow_up,
    delta=DeltaMethod(_influence, r="integrated_brier()"),
    r=InR(
        'over_time(either(score_of("Brier"), censored_brier()$estimate))',
        "integrated_brier()$estimate",
        source="riskRegression",
        most_replicates=brier.r.most_replicates,
    ),
)
def integrated_brier(over_time: BrierOverTime) -> Floats:
    scores = np.concatenate([values_of(brier, at) for at in over_time.at_horizons], axis=-1)
    return np.asarray(scores @ over_time.shares)
