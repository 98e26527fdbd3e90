"""caret's single rates, from two factors or from a table with the predictions in rows.

Each names one class, or for a larger table a group of classes, and sets it against the rest.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._core.arrays import Floats, ratio
from rbridge_metrics._core.counts import Counts
from rbridge_metrics._errors import InputError
from rbridge_metrics._io.drop_ins import drop_in
from rbridge_metrics._phrases import listed
from rbridge_metrics._tasks.binary.at_threshold import ppv_at_prevalence
from rbridge_metrics._tasks.classes import per_class
from rbridge_metrics.caret import _inputs, _statistics
from rbridge_metrics.caret._inputs import Factor
from rbridge_metrics.caret._misleading import warn_if_event_looks_negative, warn_if_misleading

# Given a larger table and no class, caret looks for a class with one of these names.
LOOKED_FOR = {"positive": "pos", "negative": "neg", "relevant": "rel"}


@drop_in
def sensitivity(
    data: Any, reference: Any = None, positive: Any = None, na_rm: bool = True
) -> float:
    """Return the share of truly positive rows that were predicted positive.

    The predictions come first, as in R. scikit-learn's `make_scorer` passes the truth first, and
    would get the precision. Use `rbridge_metrics.scorer` there.

    Args:
        data: The predicted classes, or a table with the predictions in its rows.
        reference: The true classes. Leave it out when `data` is a table.
        positive: The event class. The default is the first level.
        na_rm: Whether to leave out rows with a missing prediction, or else count them as wrong.

    Example:
        >>> caret.sensitivity(["a", "b", "b"], ["a", "a", "b"], positive="a")
        0.5
    """
    call = _Call.of(data, reference, positive, "positive")
    return call.rate("sensitivity", "sensitivity", partial(call.share_found, na_rm=na_rm))


@drop_in
def specificity(
    data: Any, reference: Any = None, negative: Any = None, na_rm: bool = True
) -> float:
    """Return the share of truly negative rows that were predicted negative.

    The predictions come first, as in R. scikit-learn's `make_scorer` passes the truth first, and
    would get the NPV. Use `rbridge_metrics.scorer` there.

    Args:
        data: The predicted classes, or a table with the predictions in its rows.
        reference: The true classes. Leave it out when `data` is a table.
        negative: The class that is not the event. The default is the second level.
        na_rm: Whether to leave out rows with a missing prediction, or else count them as wrong.

    Example:
        >>> caret.specificity(["a", "a", "b"], ["a", "b", "b"], negative="b")
        0.5
    """
    call = _Call.of(data, reference, negative, "negative")
    return call.rate("specificity", "specificity", partial(call.share_found, na_rm=na_rm))


@drop_in
def posPredValue(
    data: Any, reference: Any = None, positive: Any = None, prevalence: float | None = None
) -> float:
    """Return the probability that a positive prediction is right (PPV).

    The predictions come first, as in R. scikit-learn's `make_scorer` passes the truth first, and
    would get the sensitivity. Use `rbridge_metrics.scorer` there.

    Args:
        data: The predicted classes, or a table with the predictions in its rows.
        reference: The true classes. Leave it out when `data` is a table.
        positive: The event class. The default is the first level.
        prevalence: The share of events in the population. The default is the observed share.

    Example:
        >>> caret.posPredValue(["a", "a", "b"], ["a", "b", "b"], positive="a", prevalence=0.2)
        0.3333...
    """
    call = _Call.of(data, reference, positive, "positive")
    share = None if prevalence is None else _inputs.one_share(prevalence, "prevalence")
    measure = "precision" if share is None else "ppv_at_prevalence"
    return call.rate("posPredValue", measure, partial(call.predictive_value, share=share))


@drop_in
def negPredValue(
    data: Any, reference: Any = None, negative: Any = None, prevalence: float | None = None
) -> float:
    """Return the probability that a negative prediction is right (NPV).

    The predictions come first, as in R. scikit-learn's `make_scorer` passes the truth first, and
    would get the specificity. Use `rbridge_metrics.scorer` there.

    Args:
        data: The predicted classes, or a table with the predictions in its rows.
        reference: The true classes. Leave it out when `data` is a table.
        negative: The class that is not the event. The default is the second level.
        prevalence: The share of events in the population. The default is the observed share.

    Example:
        >>> caret.negPredValue(["a", "b", "b", "a"], ["a", "a", "b", "b"], negative="b")
        0.5
    """
    call = _Call.of(data, reference, negative, "negative")
    share = None if prevalence is None else 1 - _inputs.one_share(prevalence, "prevalence")
    measure = "npv" if share is None else "npv_at_prevalence"
    return call.rate("negPredValue", measure, partial(call.predictive_value, share=share))


@drop_in
def precision(data: Any, reference: Any = None, relevant: Any = None, na_rm: bool = True) -> float:
    """Return the share of rows predicted as the event that truly are events.

    The predictions come first, as in R. scikit-learn's `make_scorer` passes the truth first, and
    would get the recall. Use `rbridge_metrics.scorer` there.

    Args:
        data: The predicted classes, or a table with the predictions in its rows.
        reference: The true classes. Leave it out when `data` is a table.
        relevant: The event class. The default is the first level.
        na_rm: Has no effect, as in caret. Incomplete rows are always left out.

    Example:
        >>> caret.precision(["a", "a", "b"], ["a", "b", "b"], relevant="a")
        0.5
    """
    call = _Call.of(data, reference, relevant, "relevant")
    return call.rate("precision", "precision", partial(call.plain, per_class.precision))


@drop_in
def recall(data: Any, reference: Any = None, relevant: Any = None, na_rm: bool = True) -> float:
    """Return the share of events that were predicted as events.

    The predictions come first, as in R. scikit-learn's `make_scorer` passes the truth first, and
    would get the precision. Use `rbridge_metrics.scorer` there.

    Args:
        data: The predicted classes, or a table with the predictions in its rows.
        reference: The true classes. Leave it out when `data` is a table.
        relevant: The event class. The default is the first level.
        na_rm: Has no effect, as in caret. Incomplete rows are always left out.

    Example:
        >>> caret.recall(["a", "b", "b"], ["a", "a", "b"], relevant="a")
        0.5
    """
    call = _Call.of(data, reference, relevant, "relevant")
    return call.rate("recall", "recall", partial(call.plain, per_class.sensitivity))


@drop_in
def F_meas(
    data: Any, reference: Any = None, relevant: Any = None, beta: float = 1, na_rm: bool = True
) -> float:
    """Return the weighted harmonic mean of precision and recall.

    The predictions come first, as in R. scikit-learn's `make_scorer` passes the truth first, and
    would get the F measure for 1 / `beta`. Use `rbridge_metrics.scorer` there.

    Args:
        data: The predicted classes, or a table with the predictions in its rows.
        reference: The true classes. Leave it out when `data` is a table.
        relevant: The event class. The default is the first level.
        beta: How many times as much recall counts as precision.
        na_rm: Has no effect, as in caret. Incomplete rows are always left out.

    Example:
        >>> caret.F_meas(["a", "b", "b"], ["a", "a", "b"], relevant="a")
        0.6666...
    """
    call = _Call.of(data, reference, relevant, "relevant")
    if call.named is None and len(call.levels) > 2:
        call = replace(call, named=call.levels[:1])
    weight = _inputs.one_number(beta, "beta")

    def f_measure(classes: list[str]) -> _Rate:
        counts = call.counts(classes)
        value = float(_statistics.f_measure(counts, weight))
        if weight != 1:
            return _Rate(value, math.nan)
        return _Rate(value, float(per_class.f1(counts)), "there is no true positive")

    return call.rate("F_meas", "f1", f_measure)


@dataclass(frozen=True)
class _Rate:
    value: float  # caret's
    right: float  # what `evaluate` gives
    reason: str = ""  # why they may differ


@dataclass(frozen=True)
class _Call:
    """The arguments that all the rates share."""

    table: pd.DataFrame
    argument: str  # positive, negative or relevant
    named: list[str] | None
    factors: tuple[Factor, Factor] | None

    @classmethod
    def of(cls, data: Any, reference: Any, named: Any, argument: str) -> "_Call":
        table, named = _inputs.table_call(data, reference, named, argument)
        factors = None
        if table is None:
            factors = _inputs.factor_pair(data, reference)
            table = _inputs.cross_table(*factors, _two_levels(*factors, argument))
        if named is not None:
            named = _inputs.class_names(named, argument, list(table.index))
            if len(named) not in range(1, max(2, len(table))):
                raise InputError(f"{argument} must name some of the classes, but not all.")
        return cls(table, argument, named, factors)

    @property
    def levels(self) -> list[str]:
        return list(self.table.index)

    def rate(self, name: str, measure: str, of: Callable[[list[str]], _Rate]) -> float:
        """Return the rate of the named classes or the default ones, with a warning if
        it misleads.
        """
        first, rest = self.levels[:1], self.levels[1:]
        default, other = (rest, first) if self.argument == "negative" else (first, rest)
        if self.named is None and len(self.levels) > 2:
            label = LOOKED_FOR[self.argument]
            reason = (
                f"with three or more classes, {self.argument} defaults to a class called {label}"
            )
            rate = _Rate(value=of([label]).value, right=of(default).right, reason=reason)
            measure = f"{measure} of {listed(first)}"
        else:
            rate = of(self.named or default)
        warn_if_misleading(name, rate.value, rate.reason, right=rate.right, measure=measure)
        if self.named is None:
            warn_if_event_looks_negative(
                name, self.levels, rate.value, of_second=of(other).right, measure=measure
            )
        return rate.value

    def counts(self, classes: list[str]) -> Counts:
        """Return the table of these classes together against the rest."""
        cells = self.table.to_numpy(dtype=float)
        inside = self.table.index.isin(classes)
        return Counts(
            tp=cells[np.ix_(inside, inside)].sum(),
            fp=cells[np.ix_(inside, ~inside)].sum(),
            fn=cells[np.ix_(~inside, inside)].sum(),
            tn=cells[np.ix_(~inside, ~inside)].sum(),
        )

    def plain(self, formula: Callable[[Counts], Floats], classes: list[str]) -> _Rate:
        """Return a rate on which caret and `evaluate` agree."""
        value = float(formula(self.counts(classes)))
        return _Rate(value, value)

    def share_found(self, classes: list[str], na_rm: bool) -> _Rate:
        """Return the share of these classes' rows that were predicted as one of them."""
        counts = self.counts(classes)
        right = float(per_class.sensitivity(counts))
        if na_rm or self.factors is None:
            return _Rate(right, right)
        value = float(ratio(counts.tp, self.factors[1].isin(classes).sum()))
        return _Rate(value, right, "with na_rm=False a missing prediction counts as wrong")

    def predictive_value(self, classes: list[str], share: float | None) -> _Rate:
        """Return the share of these classes' predictions that are right, by Bayes' rule."""
        counts = self.counts(classes)
        if share is None:
            right, share = per_class.precision(counts), self._observed_share(classes)
        else:
            right = ppv_at_prevalence(counts, share)
        if self.factors and set(self.factors[0].categories) <= set(classes):
            return _Rate(math.nan, float(right), "the other class is not a level of data")
        return _Rate(
            float(ppv_at_prevalence(counts, share)),
            float(right),
            "it comes from sensitivity, specificity and a prevalence over all rows, "
            "so it needs both classes observed and no value missing",
        )

    def _observed_share(self, classes: list[str]) -> float:
        if self.factors is None:
            return float(per_class.prevalence(self.counts(classes)))
        truth = self.factors[1]
        return (
            math.nan if truth.isna().any() else float(ratio(truth.isin(classes).sum(), len(truth)))
        )


def _two_levels(predicted: Factor, truth: Factor, argument: str) -> list[str]:
    offered, observed = _inputs.levels_of(predicted), _inputs.levels_of(truth)
    levels = list(dict.fromkeys(observed + offered))
    if len(levels) != 2:
        raise InputError(
            f"data and reference must have two classes between them, but have {len(levels):,}: "
            f"{listed(levels)}. For more, pass a table or use confusionMatrix; name an absent one "
            "with pd.Categorical(x, categories=...)."
        )
    if argument == "relevant":
        _inputs.require_same_levels(data=offered, reference=observed)
    return levels
