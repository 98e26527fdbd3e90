"""Other programs' ways with a time to an event."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import ClassVar, Literal

import numpy as np

from rbridge_metrics._compare.convention import Change, Code, Conventions, Definition, Variant, text
from rbridge_metrics._core.arrays import Floats, ratio
from rbridge_metrics._core.estimates import ClassOrAverage, values_of
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._core.summary import Summaries
from rbridge_metrics._tasks.binary.task import Binary
from rbridge_metrics._tasks.survival.censoring import Lineup, Pairs
from rbridge_metrics._tasks.survival.measures import (
    c_index,
    c_index_cause_specific,
    c_index_uno,
    dxy,
)
from rbridge_metrics._tasks.survival.summaries import (
    CENSORED,
    EVENT,
    at_horizon,
    equal_pairs,
    follow_up,
    timeline,
)
from rbridge_metrics._tasks.survival.task import Survival

Side = Literal["left", "right"]

_VECTORS = ("truth", "time", "score", "weights")
_IN_R = (
    "survival::concordance(survival::Surv({{time}}, {{is_event}}) ~ I({{score}}), "
    "weights = {{weights}}, reverse = TRUE{})$concordance"
)
_TIMEWT = {c_index.name: "", c_index_cause_specific.name: "", c_index_uno.name: ', timewt = "n/G2"'}
_Y = "sksurv.util.Surv.from_arrays({is_event}, {time})"
_AFTER = "an event weighs 1 / G after the censoring at its own time"


class SurvivalConventions(Conventions):
    of_task = Survival
    vectors = _VECTORS
    namesakes: ClassVar = {
        "c_index": {
            "c_index_uno": "it is Uno's C",
            "c_index_cause_specific": "competing events count as censoring",
        }
    }
    named_namesakes: ClassVar = {
        "c_index": {"auc": "it is the AUC at the horizon"},
        "auc": {"c_index": "it is Harrell's C", "c_index_uno": "it is Uno's C"},
    }

    @classmethod
    def as_given(cls, variant: Variant) -> Variant:
        if variant.model.low_is_positive:
            variant = variant.with_model(
                variant.model, score=Code(*map("-{}".format, variant.variables["score"]))
            )
        return _with_statuses(variant, variant.model.statuses)

    def arguments(self, measure: Measure) -> list[str]:
        values = {"horizon": self.variant.model.horizon, "threshold": self.variant.model.threshold}
        given = [f"{name}={{{name}}}" for name, each in values.items() if each is not None]
        return ["time={time}", "score={score}", "levels={listed}", "positive={the_event}", *given]

    def library_calls(self, measure: Measure, which: ClassOrAverage | None) -> Code:
        competes = len(self.variant.model.statuses) > 2 and measure is not c_index_cause_specific
        if measure.name not in _TIMEWT or competes:
            return Code()
        until = ", ymax = {horizon}" if self.variant.model.horizon is not None else ""
        return Code(_IN_R.format(_TIMEWT[measure.name] + until))

    def changes(self) -> Iterator[Change]:
        yield from super().changes()
        yield Change(
            ("score_flipped",),
            "the score is taken to rise with survival, as in lifelines, yardstick and "
            "scikit-survival's Brier score",
            "score",
            _as_survival,
        )
        if self.variant.model.horizon is not None:
            words = "censoring is ignored, so that censored rows count as free of the event"
            yield Change(
                ("censoring_ignored",), words, "censoring", _censoring_ignored, _is_at_horizon
            )
            words = "the rows censored by the horizon are left out"
            yield Change(
                ("censored_left_out",), words, "censoring", _censored_left_out, _is_at_horizon
            )
            words = "the times are ignored, so that an event counts whenever it came"
            yield Change(("times_ignored",), words, "censoring", _times_ignored, _is_at_horizon)

    def definitions(self, measure: Measure) -> Iterator[Definition]:
        yield from super().definitions(measure)
        has_horizon = self.variant.model.horizon is not None
        if measure is dxy and self.named:
            for each in self.definitions(c_index):
                yield each.then(each.code, each.words, lambda c: 2 * c - 1)
        if measure.name == "net_benefit":
            words = "it takes the Kaplan-Meier risk of the rows called positive, as in dcurves"
            yield Definition("kaplan_meier_net_benefit", words, _benefit_by_kaplan_meier)
        if measure is c_index:
            yield Definition("tied_scores_dropped", "pairs with tied scores are left out", _untied)
            if self.variant.sample.keys_of("group"):
                words = "only pairs within a group count, as in a stratified Cox model"
                yield Definition("within_strata", words, _within_strata)
            lifelines = "lifelines.utils.concordance_index({time}, -({score})"
            yield Definition(
                "all_follow_up",
                "it takes all follow-up, as lifelines, scikit-survival and yardstick do",
                lambda variant: _value(c_index_cause_specific, _without_horizon(variant)),
                _IN_R.format(""),
                lifelines + ", {is_event})",
                holds=lambda _: has_horizon,
            )
            yield Definition(
                "every_row_an_event",
                "every row counts as an event, as in lifelines without event_observed",
                lambda variant: _value(c_index, _without_censoring(_without_horizon(variant))),
                python=lifelines + ")",
            )
        if measure in (c_index, c_index_uno) and len(self.variant.model.statuses) == 2:
            yield from _unos(has_horizon)
        if measure.name in ("auc", "brier") and len(self.variant.model.statuses) == 2:
            yield from _with_other_weights(measure.name)


def _unos(has_horizon: bool) -> Iterator[Definition]:
    call = f"sksurv.metrics.concordance_index_ipcw({_Y}, {_Y}, {{score}}"
    yield Definition(
        "uno_sksurv_all_follow_up",
        f"it is Uno's C of all follow-up, and {_AFTER}, as in scikit-survival",
        lambda variant: _sksurv_uno(_without_horizon(variant)),
        python=call + ")[0]",
    )
    if has_horizon:
        yield Definition(
            "uno_sksurv",
            f"it is Uno's C without the events at the horizon, and {_AFTER}, as in scikit-survival",
            _sksurv_uno,
            python=call + ", tau={horizon})[0]",
        )
        yield Definition(
            "uno_all_follow_up",
            "it is Uno's C of all follow-up",
            lambda variant: _value(c_index_uno, _without_horizon(variant)),
            _IN_R.format(_TIMEWT[c_index_uno.name]),
        )


def _with_other_weights(name: str) -> Iterator[Definition]:
    call = {
        "auc": f"cumulative_dynamic_auc({_Y}, {_Y}, {{score}}, {{horizon}})[0][0]",
        "brier": f"brier_score({_Y}, {_Y}, 1 - ({{score}}), {{horizon}})[1][0]",
    }[name]
    yield Definition(
        "censoring_weights_sksurv",
        f"{_AFTER}, as in scikit-survival",
        partial(_reweighted, name, "right"),
        python=f"sksurv.metrics.{call}",
    )
    if name == "brier":  # one factor on all controls leaves the AUC as it is
        yield Definition(
            "censoring_weights_tidymodels",
            "a row that outlasts the horizon weighs 1 / G before the censoring at it, as in "
            "tidymodels' weights for yardstick",
            partial(_reweighted, name, "left"),
        )


def _inverse_g(variant: Variant, times: Floats, side: Side) -> Floats:
    """Just before each time (left), or after the censoring at it (right)."""
    rows = variant.summaries[follow_up]
    steps = np.searchsorted(rows.timeline.times, times, side)
    return np.nan_to_num(ratio(1, rows.uncensored[steps]))


def _reweighted(name: str, side: Side, variant: Variant) -> float:
    """These weights no longer add up to the rows, which the Brier score is still divided by."""
    at, counts = variant.summaries[at_horizon], variant.summaries[follow_up].weights
    times = np.minimum(variant.rows.time, variant.rows.horizon)
    weights = (counts * _inverse_g(variant, times, side))[at.known]
    figure = values_of(Binary.measures[name], Summaries(at.binary.rows, weights))[0]
    return float(figure * (weights.sum() / counts.sum() if name == "brier" else 1))


def _sksurv_uno(variant: Variant) -> float:
    rows = variant.summaries.rows
    lineup = Lineup.of(timeline(rows), variant.rows.score, np.nextafter(rows.horizon, 0))
    pairs = Pairs.of(lineup, variant.summaries[follow_up].weights[lineup.rows])
    emphasis = _inverse_g(variant, variant.rows.time[lineup.rows], "right") ** 2 * lineup.is_case
    return float(replace(pairs, emphasis=emphasis).concordance)


def _untied(variant: Variant) -> float:
    """Told apart as they are lined up, rows with one score are never concordant."""
    pairs = variant.summaries[equal_pairs]
    apart = replace(pairs.lineup, starts_score=np.ones_like(pairs.lineup.starts_score))
    concordant = Pairs.of(apart, pairs.weights).concordance
    return float(ratio(concordant, 1 - 2 * (pairs.concordance - concordant)))


def _within_strata(variant: Variant) -> float:
    _, *strata = (
        rows.summaries(variant.name)[equal_pairs] for _, rows in variant.sample.parts("group")
    )
    concordant = np.nansum([each.concordance * each.compared for each in strata])
    return float(ratio(concordant, np.sum([each.compared for each in strata])))


def _benefit_by_kaplan_meier(variant: Variant) -> float:
    threshold, horizon = variant.rows.threshold, variant.rows.horizon
    called = variant.sample.take(np.flatnonzero(variant.rows.score >= threshold))
    if not len(called):
        return 0.0
    risk = called.summaries(variant.name)[follow_up].risk_by(np.array([horizon]))[0]
    return float(
        called.n / variant.sample.n * (risk - (1 - risk) * ratio(threshold, 1 - threshold))
    )


def _value(measure: Measure, variant: Variant) -> float:
    return float(variant.figures(measure)[0])


def _is_at_horizon(measure: Measure) -> bool:
    return measure.name not in (*_TIMEWT, dxy.name) and measure.family != "count"


def _with_statuses(variant: Variant, statuses: tuple[str, ...]) -> Variant:
    """Calls compare the status with its labels, which are numbers where they can be."""
    codes = [Code(each, each) if each.isdecimal() else text(each) for each in statuses]
    if [each.casefold() for each in statuses] == ["false", "true"]:
        codes = [Code("0", "0"), Code("1", "1")]

    def is_status(place: int) -> Code:
        return Code(*map("{} == {}".format, variant.variables["truth"], codes[place]))

    listed = Code("", f"[{', '.join(each.python for each in codes)}]")
    flags = {"is_event": is_status(EVENT), "is_censored": is_status(CENSORED)}
    return variant.with_model(variant.model, listed=listed, the_event=codes[EVENT], **flags)


def _without_horizon(variant: Variant) -> Variant:
    return variant.with_model(replace(variant.model, horizon=None))


def _without_censoring(variant: Variant) -> Variant:
    return variant.with_sample(truth=np.full_like(variant.sample.truth, EVENT))


def _as_survival(variant: Variant) -> Variant:
    top = int(variant.model.is_probability)
    turned = Code(*(f"({top} - ({code}))" for code in variant.variables["score"]))
    return variant.with_model(replace(variant.model, score=top - variant.rows.score), score=turned)


def _censoring_ignored(variant: Variant) -> Variant:
    beyond = 2 * variant.rows.horizon
    time, censored = variant.variables["time"], variant.variables["is_censored"]
    spelled = Code(
        *map("{}({}, {}, {})".format, ("ifelse", "np.where"), censored, [beyond] * 2, time)
    )
    times = np.where(variant.sample.truth == CENSORED, beyond, variant.rows.time)
    return variant.with_model(replace(variant.model, time=times), time=spelled)


def _times_ignored(variant: Variant) -> Variant:
    within, beyond = variant.rows.horizon / 2, 2 * variant.rows.horizon
    calls = zip(("ifelse", "np.where"), variant.variables["is_event"], strict=True)
    spelled = Code(*(f"{choose}({is_event}, {within}, {beyond})" for choose, is_event in calls))
    times = np.where(variant.sample.truth == EVENT, within, beyond)
    return variant.with_model(replace(variant.model, time=times), time=spelled)


def _censored_left_out(variant: Variant) -> Variant:
    time, censored, horizon = (
        variant.variables["time"],
        variant.variables["is_censored"],
        variant.rows.horizon,
    )
    kept = [
        f"{no}(({c}) & ({t} <= {horizon}))" for no, c, t in zip("!~", censored, time, strict=True)
    ]
    variables = {
        name: Code(*map("({})[{}]".format, variant.variables[name], kept)) for name in _VECTORS
    }
    some = replace(variant, sample=variant.sample.take(variant.summaries[at_horizon].known))
    return _with_statuses(some.with_model(some.model, **variables), variant.model.statuses)
