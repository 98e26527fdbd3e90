"""Other programs' conventions for a time to an event."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import ClassVar, Literal

import numpy as np

from rbridge_metrics._compare.binary import with_sign_of_score
from rbridge_metrics._compare.convention import Change, Conventions, Definition
from rbridge_metrics._compare.variant import Code, Variant, label_literal
from rbridge_metrics._core.arrays import Floats, ratio
from rbridge_metrics._core.estimates import ClassOrAverage, values_of
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._core.summary import Summaries
from rbridge_metrics._tasks.binary.outputs import score_of, threshold_of
from rbridge_metrics._tasks.binary.task import Binary
from rbridge_metrics._tasks.survival.censoring import follow_up, timeline_of
from rbridge_metrics._tasks.survival.concordance import (
    c_index,
    c_index_cause_specific,
    c_index_uno,
    dxy,
    equal_pairs,
)
from rbridge_metrics._tasks.survival.horizon import at_horizon
from rbridge_metrics._tasks.survival.outputs import (
    CENSORED,
    EVENT,
    SurvivalPredictions,
    horizon_of,
    time_of,
)
from rbridge_metrics._tasks.survival.pairs import ComparablePairs, ScoreOrder
from rbridge_metrics._tasks.survival.task import Survival

Side = Literal["left", "right"]  # of a time: just before it, or after the censoring at it
_VECTORS = ("truth", "time", "score", "weights")
_CONCORDANCES = (c_index, c_index_cause_specific, c_index_uno)
_OUTCOME = "sksurv.util.Surv.from_arrays({is_event}, {time})"
_AFTER = "an event weighs 1 / G after the censoring at its own time"


def _concordance_call(is_uno: bool = False, has_horizon: bool = False) -> str:
    """Return the template of a call of `survival::concordance`."""
    arguments = [
        "survival::Surv({time}, {is_event}) ~ I({score})",
        "weights = {weights}",
        "reverse = TRUE",
    ]
    if is_uno:
        arguments.append('timewt = "n/G2"')
    if has_horizon:
        arguments.append("ymax = {horizon}")
    return f"survival::concordance({', '.join(arguments)})$concordance"


def _model(variant: Variant) -> SurvivalPredictions:
    return SurvivalPredictions.of(variant.model)


class SurvivalConventions(Conventions):
    """The conventions for a time to an event, most of which are about censoring."""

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
        return _with_code_for_statuses(with_sign_of_score(variant))

    @property
    def has_horizon(self) -> bool:
        return _model(self.variant).horizon is not None

    @property
    def has_competing_status(self) -> bool:
        return len(_model(self.variant).statuses) > 2

    def arguments(self, measure: Measure) -> list[str]:
        arguments = ["time={time}", "score={score}", "levels={listed}", "positive={the_event}"]
        if self.has_horizon:
            arguments.append("horizon={horizon}")
        if _model(self.variant).threshold is not None:
            arguments.append("threshold={threshold}")
        return arguments

    def library_calls(self, measure: Measure, which: ClassOrAverage | None) -> Code:
        if measure not in _CONCORDANCES:
            return Code()
        if self.has_competing_status and measure is not c_index_cause_specific:
            return Code()  # R's function would count competing events as censoring
        return Code(_concordance_call(is_uno=measure is c_index_uno, has_horizon=self.has_horizon))

    def changes(self) -> Iterator[Change]:
        yield from super().changes()
        yield Change(
            codes=("score_flipped",),
            words="the score is taken to rise with survival, as in lifelines, yardstick and "
            "scikit-survival's Brier score",
            alters="score",
            apply=_as_survival,
        )
        if not self.has_horizon:
            return
        of_censoring = partial(Change, alters="censoring", affects=_is_at_horizon)
        yield of_censoring(
            codes=("censoring_ignored",),
            words="censoring is ignored, so that censored rows count as free of the event",
            apply=_censoring_ignored,
        )
        yield of_censoring(
            codes=("censored_left_out",),
            words="the rows censored by the horizon are left out",
            apply=_censored_left_out,
        )
        yield of_censoring(
            codes=("times_ignored",),
            words="the times are ignored, so that an event counts whenever it came",
            apply=_times_ignored,
        )

    def definitions(self, measure: Measure) -> Iterator[Definition]:
        yield from super().definitions(measure)
        if measure is dxy and self.is_named:
            for of_c in self.definitions(c_index):
                yield of_c.then(of_c.code, of_c.words, lambda concordance: 2 * concordance - 1)
        if measure.name == "net_benefit":
            words = "it takes the Kaplan-Meier risk of the rows called positive, as in dcurves"
            yield Definition("kaplan_meier_net_benefit", words, _benefit_by_kaplan_meier)
        if measure is c_index:
            yield from self._other_harrells()
        if self.has_competing_status:
            return
        if measure in (c_index, c_index_uno):
            yield from self._other_unos()
        if measure.name in ("auc", "brier"):
            yield from _with_other_weights(measure.name)

    def _other_harrells(self) -> Iterator[Definition]:
        """Yield the other definitions of Harrell's C."""
        yield Definition("tied_scores_dropped", "pairs with tied scores are left out", _untied)
        if self.variant.sample.keys_of("group"):
            words = "only pairs within a group count, as in a stratified Cox model"
            yield Definition("within_strata", words, _within_strata)
        yield Definition(
            "all_follow_up",
            "it takes all follow-up, as lifelines, scikit-survival and yardstick do",
            lambda variant: _value(c_index_cause_specific, _without_horizon(variant)),
            r=_concordance_call(),
            python="lifelines.utils.concordance_index({time}, -({score}), {is_event})",
            holds=lambda _: self.has_horizon,
        )
        yield Definition(
            "every_row_an_event",
            "every row counts as an event, as in lifelines without event_observed",
            lambda variant: _value(c_index, _without_censoring(_without_horizon(variant))),
            python="lifelines.utils.concordance_index({time}, -({score}))",
        )

    def _other_unos(self) -> Iterator[Definition]:
        """Yield the other definitions of Uno's C."""
        function = "sksurv.metrics.concordance_index_ipcw"
        yield Definition(
            "uno_sksurv_all_follow_up",
            f"it is Uno's C of all follow-up, and {_AFTER}, as in scikit-survival",
            lambda variant: _sksurv_uno(_without_horizon(variant)),
            python=f"{function}({_OUTCOME}, {_OUTCOME}, {{score}})[0]",
        )
        if not self.has_horizon:
            return
        yield Definition(
            "uno_sksurv",
            f"it is Uno's C without the events at the horizon, and {_AFTER}, as in scikit-survival",
            _sksurv_uno,
            python=f"{function}({_OUTCOME}, {_OUTCOME}, {{score}}, tau={{horizon}})[0]",
        )
        yield Definition(
            "uno_all_follow_up",
            "it is Uno's C of all follow-up",
            lambda variant: _value(c_index_uno, _without_horizon(variant)),
            r=_concordance_call(is_uno=True),
        )


def _with_other_weights(name: str) -> Iterator[Definition]:
    """Yield the AUC or the Brier score with G taken on the other side of a tied time."""
    calls = {
        "auc": f"cumulative_dynamic_auc({_OUTCOME}, {_OUTCOME}, {{score}}, {{horizon}})[0][0]",
        "brier": f"brier_score({_OUTCOME}, {_OUTCOME}, 1 - ({{score}}), {{horizon}})[1][0]",
    }
    yield Definition(
        "censoring_weights_sksurv",
        f"{_AFTER}, as in scikit-survival",
        partial(_reweighted, name, "right"),
        python=f"sksurv.metrics.{calls[name]}",
    )
    if name == "brier":  # one factor on all controls leaves the AUC as it is
        yield Definition(
            "censoring_weights_tidymodels",
            "a row that outlasts the horizon weighs 1 / G before the censoring at it, as in "
            "tidymodels' weights for yardstick",
            partial(_reweighted, name, "left"),
        )


def _inverse_g(variant: Variant, times: Floats, side: Side) -> Floats:
    """Return 1 / G on one side of each time, or 0 where nobody is left."""
    followed = variant.summaries[follow_up]
    steps = np.searchsorted(followed.timeline.times, times, side)
    return np.nan_to_num(ratio(1, followed.uncensored[steps]))


def _reweighted(name: str, side: Side, variant: Variant) -> float:
    """Return a figure at the horizon, with G taken on one side of every row's time."""
    at = variant.summaries[at_horizon]
    counts = variant.summaries[follow_up].weights
    times = np.minimum(time_of(variant.rows), horizon_of(variant.rows))
    weights = (counts * _inverse_g(variant, times, side))[at.known]
    figure = values_of(Binary.measures[name], Summaries(at.binary.rows, weights))[0]
    if name == "brier":
        # These weights no longer add up to the rows, which the programs still divide by.
        figure *= weights.sum() / counts.sum()
    return float(figure)


def _sksurv_uno(variant: Variant) -> float:
    """Return Uno's C of the events before the horizon, with G taken after each event's time."""
    rows = variant.rows
    order = ScoreOrder.of(timeline_of(rows), score_of(rows), np.nextafter(horizon_of(rows), 0))
    pairs = ComparablePairs.of(order, variant.summaries[follow_up].weights[order.rows])
    as_case = _inverse_g(variant, time_of(rows)[order.rows], "right") ** 2 * order.is_case
    return float(replace(pairs, as_case=as_case).concordance)


def _untied(variant: Variant) -> float:
    """Return the concordant share of the comparable pairs whose scores differ."""
    pairs = variant.summaries[equal_pairs]
    # If every row counts as starting a score, the tied pairs are all in the discordant order.
    without_ties = replace(pairs.order, starts_score=np.ones_like(pairs.order.starts_score))
    concordant = ComparablePairs.of(without_ties, pairs.weights).concordance
    tied = 2 * (pairs.concordance - concordant)  # the usual C counts them half
    return float(ratio(concordant, 1 - tied))


def _within_strata(variant: Variant) -> float:
    """Return the concordant share of the pairs whose rows are in one group."""
    strata = [
        sample.summaries(variant.name)[equal_pairs]
        for group, sample in variant.sample.parts("group")
        if group is not None
    ]
    concordant = np.nansum([pairs.concordance * pairs.comparable for pairs in strata])
    return float(ratio(concordant, np.sum([pairs.comparable for pairs in strata])))


def _benefit_by_kaplan_meier(variant: Variant) -> float:
    """Return the net benefit as Vickers and others (2008) define it for censored rows."""
    threshold, horizon = threshold_of(variant.rows), horizon_of(variant.rows)
    called = variant.sample.take(np.flatnonzero(score_of(variant.rows) >= threshold))
    if not len(called):
        return 0.0
    risk = called.summaries(variant.name)[follow_up].risk_by(np.array([horizon]))[0]
    odds = ratio(threshold, 1 - threshold)
    return float(called.n / variant.sample.n * (risk - (1 - risk) * odds))


def _value(measure: Measure, variant: Variant) -> float:
    return float(variant.figures(measure)[0])


def _is_at_horizon(measure: Measure) -> bool:
    return measure not in (*_CONCORDANCES, dxy) and measure.family != "count"


def _with_code_for_statuses(variant: Variant) -> Variant:
    """Return the rows with code that compares the status with its labels."""
    statuses = _model(variant).statuses
    if [status.casefold() for status in statuses] == ["false", "true"]:
        statuses = ("0", "1")
    labels = [
        Code(status, status) if status.isdecimal() else label_literal(status) for status in statuses
    ]
    truth = variant.variables["truth"]

    def is_status(label: Code) -> Code:
        return Code(f"{truth.r} == {label.r}", f"{truth.python} == {label.python}")

    return variant.with_model(
        variant.model,
        listed=Code(python=f"[{', '.join(label.python for label in labels)}]"),
        the_event=labels[EVENT],
        is_event=is_status(labels[EVENT]),
        is_censored=is_status(labels[CENSORED]),
    )


def _without_horizon(variant: Variant) -> Variant:
    return variant.with_model(replace(_model(variant), horizon=None))


def _without_censoring(variant: Variant) -> Variant:
    return variant.with_sample(truth=np.full_like(variant.sample.truth, EVENT))


def _as_survival(variant: Variant) -> Variant:
    """Return the rows with 1 − the risk, or minus any other score."""
    model = _model(variant)
    top = 1 if model.is_probability else 0
    code = variant.variables["score"].inside(f"({top} - ({{}}))")
    return variant.with_model(replace(model, score=top - score_of(variant.rows)), score=code)


def _censoring_ignored(variant: Variant) -> Variant:
    """Return the rows with every censored one followed beyond the horizon."""
    beyond = 2 * horizon_of(variant.rows)
    time, is_censored = variant.variables["time"], variant.variables["is_censored"]
    code = Code(
        r=f"ifelse({is_censored.r}, {beyond}, {time.r})",
        python=f"np.where({is_censored.python}, {beyond}, {time.python})",
    )
    times = np.where(variant.sample.truth == CENSORED, beyond, time_of(variant.rows))
    return variant.with_model(replace(_model(variant), time=times), time=code)


def _times_ignored(variant: Variant) -> Variant:
    """Return the rows with every event before the horizon, and every other row beyond it."""
    horizon = horizon_of(variant.rows)
    within, beyond = horizon / 2, 2 * horizon
    is_event = variant.variables["is_event"]
    code = Code(
        r=f"ifelse({is_event.r}, {within}, {beyond})",
        python=f"np.where({is_event.python}, {within}, {beyond})",
    )
    times = np.where(variant.sample.truth == EVENT, within, beyond)
    return variant.with_model(replace(_model(variant), time=times), time=code)


def _censored_left_out(variant: Variant) -> Variant:
    """Return only the rows whose outcome at the horizon is known."""
    horizon = horizon_of(variant.rows)
    time, is_censored = variant.variables["time"], variant.variables["is_censored"]
    is_kept = Code(
        r=f"!(({is_censored.r}) & ({time.r} <= {horizon}))",
        python=f"~(({is_censored.python}) & ({time.python} <= {horizon}))",
    )
    variables = {}
    for name in _VECTORS:
        vector = variant.variables[name]
        variables[name] = Code(f"({vector.r})[{is_kept.r}]", f"({vector.python})[{is_kept.python}]")
    known = replace(variant, sample=variant.sample.take(variant.summaries[at_horizon].known))
    return _with_code_for_statuses(known.with_model(known.model, **variables))
