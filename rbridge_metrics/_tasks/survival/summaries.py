"""The summaries of follow-up: its pairs of rows, and its two classes at the horizon."""

from dataclasses import dataclass, replace

import numpy as np

from rbridge_metrics._core.arrays import Codes, Floats, ratio
from rbridge_metrics._core.rows import Predictions, Rows, once_for_rows
from rbridge_metrics._core.summary import Need, Summaries, summary
from rbridge_metrics._data.sample import Sample
from rbridge_metrics._tasks.binary.task import Binary
from rbridge_metrics._tasks.survival.censoring import FollowUp, Timeline
from rbridge_metrics._tasks.survival.pairs import Lineup, Pairs, without_near_ties

CENSORED, EVENT = 0, 1  # the truth's first codes; any others are competing events
BY_THE_HORIZON = Binary(("no event", "event"), 1)

TIMES = Need(("time",), "a {time}")
HORIZON = Need(("horizon",), "a {horizon}")


@once_for_rows
def timeline(rows: Rows) -> Timeline:
    return Timeline.of(rows.model["time"], rows.truth == EVENT, rows.truth == CENSORED)


def horizon_of(rows: Rows) -> float:
    return float(rows.model.facts.get("horizon") or np.inf)


@summary(TIMES)
def follow_up(of: Summaries) -> FollowUp:
    weights = np.broadcast_to(1.0, len(of.rows.truth)) if of.weights is None else of.weights
    return FollowUp(timeline(of.rows), weights)


@once_for_rows
def _one_cause(rows: Rows) -> Timeline:
    """As `Surv(time, status == event)` has it, where a competing event censors."""
    line = without_near_ties(timeline(rows))
    return replace(line, is_censored=~line.is_event)


@once_for_rows
def _lineup(rows: Rows) -> Lineup:
    return Lineup.of(_one_cause(rows), rows.model["score"], horizon_of(rows))


@summary(TIMES)
def equal_pairs(of: Summaries) -> Pairs:
    lineup, weights = _lineup(of.rows), of[follow_up].weights
    return Pairs.of(lineup, weights if of.weights is None else weights[..., lineup.rows])


@summary(TIMES)
def inflated_pairs(of: Summaries) -> Pairs:
    """A pair is seen only if both its rows escape censoring, so it stands for 1 / G² of them."""
    line, pairs = _one_cause(of.rows), of[equal_pairs]
    uncensored = FollowUp(line, of[follow_up].weights).uncensored
    inflation = np.nan_to_num(ratio(1, uncensored**2))[..., line.step[pairs.lineup.rows]]
    return replace(pairs, emphasis=inflation * pairs.emphasis)


@dataclass(frozen=True)
class AtHorizon:
    """`binary` summarises the `known` rows, weighted to stand for the censored ones too."""

    rows: Rows
    follow_up: FollowUp
    known: Codes
    binary: Summaries


@once_for_rows
def _known(rows: Rows) -> tuple[Codes, Rows]:
    line, horizon = timeline(rows), horizon_of(rows)
    # If none is known, one row without weight makes every figure undefined.
    known = np.flatnonzero(line.is_known(horizon)).astype(np.int32)
    known = known if len(known) else np.zeros(1, dtype=np.int32)
    facts = {**rows.model.facts, "thresholds": None}  # they have a table of their own here
    model = Predictions({"score": rows.model["score"][known]}, facts)
    if "threshold" in model:
        model = model.with_outputs(predicted=(model["score"] >= model["threshold"]).view(np.int8))
    return known, Rows(BY_THE_HORIZON, line.is_case(horizon)[known].view(np.int8), model)


@summary(HORIZON)
def at_horizon(of: Summaries) -> AtHorizon:
    known, rows = _known(of.rows)
    weights: Floats = of[follow_up].weights * of[follow_up].inflation(horizon_of(of.rows))
    return AtHorizon(of.rows, of[follow_up], known, Summaries(rows, weights[..., known]))


def as_binary(sample: Sample, of: Summaries) -> Sample:
    """The known rows as a binary task would have them, with the inflation as sampling weights."""
    known, rows = _known(of.rows)
    some = replace(sample, models={}).take(known)
    inflation = of[follow_up].inflation(horizon_of(of.rows))[known]
    weights = inflation if some.weights is None else inflation * some.weights
    models = dict.fromkeys(sample.models, rows.model)
    return replace(some, task=BY_THE_HORIZON, truth=rows.truth, models=models, weights=weights)
