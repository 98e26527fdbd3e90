"""Figures that scripts and tables give, and that are no measures of ours: counts and tests."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from operator import attrgetter
from typing import Any, NamedTuple, cast

import numpy as np
from scipy import special

from rbridge_metrics._core.arrays import dot, ratio, sum_by
from rbridge_metrics._core.confusion import Confusion
from rbridge_metrics._core.counts import Counts
from rbridge_metrics._core.measure import InR, Measure
from rbridge_metrics._core.summary import ByClass, Need, Summaries, Summary, summary
from rbridge_metrics._data.labels import Finder, is_logical
from rbridge_metrics._data.sample import Sample
from rbridge_metrics._data.task import Task
from rbridge_metrics._tasks.binary.parsing import as_given
from rbridge_metrics._tasks.binary.ranking import auc
from rbridge_metrics._tasks.binary.summaries import SCORES, logits, ranking
from rbridge_metrics._tasks.classes.summaries import PROBABILITIES, class_counts, confusion_table
from rbridge_metrics.caret._statistics import symmetry_p_value

COUNT = "count"  # a family, which no convention about scores can move


def _figure(
    title: str, names: str, of: Summary[Any], compute: Callable[[Any], Any], family: str = COUNT
) -> Measure:
    name, *aliases = names.split(", ")
    unused: dict[str, Any] = {"formula": "", "meaning": "", "better": None, "r": InR(None, "")}
    unused["range"] = -np.inf, np.inf
    record: dict[str, Any] = {"title": title, "family": family, "aliases": tuple(aliases)}
    return Measure(name=name, compute=compute, summary=of, **record, **unused)


def _sample(of: Summaries) -> Sample:
    return cast(Sample, of.design)


_ROWS = Summary(lambda of: of, Need(("predicted", "score", "probabilities"), "predictions"))
rows = _figure(
    "Rows",
    "n, rows, nrow, nobs, n obs, n rows, observations, sample size, total, count, freq, support",
    _ROWS,
    lambda of: _sample(of).n,
)
rows_of_class = _figure(
    "Rows",
    "n",
    Summary(lambda of: _by_class(of), _ROWS.need, averages=("macro",)),
    lambda size: size,
)
folds = _figure("Folds", "folds", _ROWS, lambda _: 1.0)
_events = _figure(
    "Events",
    "events, n events, nevent, n cases, positives, n pos, n positive, bads, defaults",
    _ROWS,
    lambda of: _sample(of).task.events(_sample(of)),
    family="per class",
)
_non_events = _figure(
    "Rows without the event",
    "non_events, controls, n controls, negatives, n neg, n negative, goods",
    _ROWS,
    lambda of: rows(of) - _events(of),
    family="per class",
)
_threshold = _figure(
    "Threshold",
    "threshold, cutoff, prob threshold",
    Summary(lambda of: of.rows.model, Need(("threshold",), "a {threshold}")),
    lambda model: as_given(model["threshold"], model),
)
_horizon = _figure(
    "Horizon",
    "horizon",
    Summary(lambda of: of.rows.model["horizon"], Need(("horizon",), "a {horizon}")),
    float,
)


def _by_class(of: Summaries) -> ByClass[Any]:
    sizes = sum_by(of.rows.truth, _sample(of).counts, len(of.rows.task.levels))
    return ByClass(sizes, sizes)


@cache
def cell(truth: int, predicted: int) -> Measure:
    """Of the confusion table."""

    def count(table: Confusion) -> Any:
        return table.table()[truth, predicted]

    return _figure("Count", "count", confusion_table, count)


def _of_classes() -> Iterator[Measure]:
    def per_class(title: str, names: str, compute: Callable[[Counts], Any]) -> Measure:
        return _figure(title, names, class_counts, compute, family="per class")

    kinds = {"t": "True", "f": "False", "p": "positive", "n": "negative"}
    for name in ("tp", "fp", "fn", "tn"):
        words = f"{kinds[name[0]]} {kinds[name[1]]}"
        yield per_class(f"{words}s", f"{name}, {words}", attrgetter(name))
    yield per_class("Detection rate", "detection_rate", lambda c: ratio(c.tp, c.n))
    yield per_class(
        "Detection prevalence", "detection_prevalence", lambda c: ratio(c.called_positive, c.n)
    )
    yield _figure(
        "p (McNemar)",
        "mcnemar_p_value, McNemar, McNemar p, McNemar's p, McNemar's test p-value",
        confusion_table,
        lambda table: symmetry_p_value(table.table()),
    )


def _delong_p_value(of: Summaries) -> float:
    sample = _sample(of)
    one, other = map(sample.summaries, sample.models)
    assert auc.paired is not None
    return auc.paired.run(one, other, float(auc(one[ranking]) - auc(other[ranking])), 0.95)[2]


_PAIR = Summary(_delong_p_value, SCORES)
OF_TWO_MODELS = (
    _figure("p (DeLong)", "delong_p_value, DeLong p, roc.test p, roc.test p-value", _PAIR, float),
    _figure("|z| (DeLong)", "delong_z", _PAIR, lambda p: -special.ndtri(p / 2)),
)


class _Likelihoods(NamedTuple):
    """Deviances of one risk for all rows, of the risks as given, and of the risks refitted."""

    n: float
    null: float
    given: float
    refitted: float
    spiegelhalter: float


@summary(PROBABILITIES, of_event=True)
def _likelihoods(of: Summaries) -> _Likelihoods:
    at, ranked = of[logits], of[ranking]
    n, (intercept, slope) = (at.positive + at.negative).sum(), at.slope.coefficients

    def deviance(logit: Any) -> float:
        terms = at.positive * special.log_expit(logit) + at.negative * special.log_expit(-logit)
        return float(-2 * terms.sum())

    risk, weight = ranked.scores, ranked.positive + ranked.negative
    excess = dot(ranked.positive - weight * risk, 1 - 2 * risk)
    error = np.sqrt(dot(weight, (1 - 2 * risk) ** 2 * risk * (1 - risk)))
    fits = special.logit(at.positive.sum() / n), at.logit, intercept + slope * at.logit
    null, given, refitted = map(deviance, fits)
    return _Likelihoods(n, null, given, refitted, float(ratio(excess, error)))


def _of_val_prob() -> Iterator[Measure]:
    """As Harrell's Regression Modeling Strategies defines them."""
    statistic = partial(_figure, of=_likelihoods, family="probability")
    formulas: dict[str, Callable[[_Likelihoods], Any]] = {
        "R2": lambda d: np.expm1((d.given - d.null) / d.n) / np.expm1(-d.null / d.n),
        "D": lambda d: (d.null - d.given - 1) / d.n,
        "D:Chi-sq": lambda d: d.null - d.given,
        "D:p": lambda d: special.chdtrc(1, max(d.null - d.given, 0)),
        "U": lambda d: (d.given - d.refitted - 2) / d.n,
        "U:Chi-sq": lambda d: d.given - d.refitted,
        "U:p": lambda d: special.chdtrc(2, d.given - d.refitted),
        "Q": lambda d: (d.null - 2 * d.given + d.refitted + 1) / d.n,
        "S:z": lambda d: d.spiegelhalter,
        "S:p": lambda d: 2 * special.ndtr(-abs(d.spiegelhalter)),
    }
    return (statistic(f"val.prob's {k}", k, compute=each) for k, each in formulas.items())


OF_VAL_PROB = tuple(_of_val_prob())
_OF_CLASSES = tuple(_of_classes())


def of_task(task: Task, sample: Sample) -> list[Measure]:
    with_events = [_events, _non_events, _threshold, _horizon] * (task.events(sample) is not None)
    return [
        *(rows, *with_events),
        *(_OF_CLASSES if task.levels else ()),
        *(OF_TWO_MODELS if task.positive is not None else ()),
    ]


def class_of(label: str, task: Task) -> int | None:
    """Of a row or column of a table. TRUE is the event, as in `table(risk > 0.5, truth)`."""
    place = Finder(task.levels)(label)
    if place is None and task.positive is not None and is_logical(label):
        return task.positive if label.casefold() == "true" else 1 - task.positive
    return place
