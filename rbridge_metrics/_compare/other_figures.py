"""Figures that other programs print and `evaluate` does not, such as counts and val.prob's tests.

Each is a `Measure`, so that `verify` can seek it as it seeks ours. None has an interval, a check
by R or a line in the glossary.
"""

from collections.abc import Callable
from functools import cache
from operator import attrgetter
from typing import Any, NamedTuple, cast

import numpy as np
from scipy import special

from rbridge_metrics._core.arrays import dot, ratio, sum_by
from rbridge_metrics._core.counts import Counts
from rbridge_metrics._core.measure import ANY, InR, Measure
from rbridge_metrics._core.predictions import Predictions, present
from rbridge_metrics._core.ranking import Ranking
from rbridge_metrics._core.summary import ByClass, Need, Summaries, Summary, summary
from rbridge_metrics._tasks.base import Sample, Task
from rbridge_metrics._tasks.binary.auc import auc
from rbridge_metrics._tasks.binary.outputs import SCORES, BinaryPredictions, threshold_of
from rbridge_metrics._tasks.binary.probability import brier
from rbridge_metrics._tasks.binary.summaries import logits, ranking
from rbridge_metrics._tasks.classes.outputs import PROBABILITIES
from rbridge_metrics._tasks.classes.summaries import class_counts, confusion_table, losses
from rbridge_metrics._tasks.classes.whole_table import balanced_accuracy
from rbridge_metrics._tasks.survival.outputs import HORIZON, horizon_of
from rbridge_metrics.caret._statistics import symmetry_p_value

COUNT = "count"  # a family, which no convention about scores can change


def _figure(
    name: str,
    title: str,
    summary: Summary[Any],
    compute: Callable[[Any], Any],
    *,
    aliases: tuple[str, ...] = (),
    family: str = COUNT,
) -> Measure:
    """Return a measure that has only names and a formula."""
    return Measure(
        name=name,
        title=title,
        aliases=aliases,
        family=family,
        summary=summary,
        compute=compute,
        formula="",
        meaning="",
        better=None,
        range=ANY,
        r=InR(None, ""),
    )


# Counts of rows, and settings.

_ANY_OUTPUT = Need(lambda model: bool(model.arrays), "predictions")


@summary(_ANY_OUTPUT)
def _sample(summaries: Summaries) -> Sample:
    """Return the sample that the rows are of."""
    return cast(Sample, summaries.design)


@summary(_ANY_OUTPUT, averages=("macro",))
def _class_sizes(summaries: Summaries) -> ByClass[Any]:
    rows = summaries.rows
    sizes = sum_by(rows.truth, summaries[_sample].counts, len(rows.task.levels))
    return ByClass(sizes, sizes)


def _has_threshold(model: Predictions) -> bool:
    return isinstance(model, BinaryPredictions) and model.threshold is not None


@summary(Need(_has_threshold, "a {threshold}"))
def _threshold_as_given(summaries: Summaries) -> Any:
    return BinaryPredictions.of(summaries.rows.model).as_given(threshold_of(summaries.rows))


@summary(HORIZON)
def _horizon_as_given(summaries: Summaries) -> float:
    return horizon_of(summaries.rows)


row_count = _figure(
    "n",
    "Rows",
    _sample,
    lambda sample: sample.n,
    aliases=(
        "rows",
        "nrow",
        "nobs",
        "n obs",
        "n rows",
        "observations",
        "sample size",
        "total",
        "count",
        "freq",
        "support",
    ),
)
class_count = _figure("n", "Rows", _class_sizes, lambda size: size)
fold_count = _figure("folds", "Folds", _sample, lambda _: 1.0)
_events = _figure(
    "events",
    "Events",
    _sample,
    lambda sample: sample.events,
    aliases=(
        "n events",
        "nevent",
        "n cases",
        "positives",
        "n pos",
        "n positive",
        "bads",
        "defaults",
    ),
    family="per class",
)
_non_events = _figure(
    "non_events",
    "Rows without the event",
    _sample,
    lambda sample: sample.n - sample.events,
    aliases=("controls", "n controls", "negatives", "n neg", "n negative", "goods"),
    family="per class",
)
_threshold = _figure(
    "threshold", "Threshold", _threshold_as_given, float, aliases=("cutoff", "prob threshold")
)
_horizon = _figure("horizon", "Horizon", _horizon_as_given, float)


# The confusion table.


@cache
def cell_count(truth: int, predicted: int) -> Measure:
    """Return the measure that is one cell of the confusion table."""
    return _figure("count", "Count", confusion_table, lambda table: table.table()[truth, predicted])


def _of_each_class(
    name: str, title: str, compute: Callable[[Counts], Any], *aliases: str
) -> Measure:
    return _figure(name, title, class_counts, compute, aliases=aliases, family="per class")


_OF_TABLES = (
    _of_each_class("tp", "True positives", attrgetter("tp"), "True positive"),
    _of_each_class("fp", "False positives", attrgetter("fp"), "False positive"),
    _of_each_class("fn", "False negatives", attrgetter("fn"), "False negative"),
    _of_each_class("tn", "True negatives", attrgetter("tn"), "True negative"),
    _of_each_class("detection_rate", "Detection rate", lambda counts: ratio(counts.tp, counts.n)),
    _of_each_class(
        "detection_prevalence",
        "Detection prevalence",
        lambda counts: ratio(counts.called_positive, counts.n),
    ),
    _figure(
        "mcnemar_p_value",
        "p (McNemar)",
        confusion_table,
        lambda table: symmetry_p_value(table.table()),
        aliases=("McNemar", "McNemar p", "McNemar's p", "McNemar's test p-value"),
    ),
)


@summary(losses.need)
def _root_of_brier(summaries: Summaries) -> Any:
    """Return Weka's RMSE. Our Brier score of three or more classes is a sum, and Weka's a mean."""
    classes = len(summaries.rows.task.levels)
    return np.sqrt(brier(summaries[losses]) / (1 if classes == 2 else classes))


_brier_root = _figure(
    "brier_root",
    "Root of the Brier score",
    _root_of_brier,
    float,
    aliases=("rmse", "root mean squared error", "root mean square error"),
    family="probability",
)
_mean_per_class_error = _figure(
    "mean_per_class_error",
    "Mean per-class error",
    confusion_table,
    lambda table: 1 - balanced_accuracy(table),
    aliases=("balanced error rate",),
    family="classes",
)
# Each of those two, with the measure of ours from which it is made.
MADE_FROM = {_brier_root: "brier", _mean_per_class_error: "balanced_accuracy"}


# The test of two models.


@summary(SCORES)
def _delong_p_value(summaries: Summaries) -> float:
    """Return the p-value of DeLong's test of the sample's two models."""
    sample = summaries[_sample]
    one, other = (sample.summaries(name) for name in sample.models)
    difference = float(auc(one[ranking]) - auc(other[ranking]))
    return present(auc.paired).run(one, other, difference, 0.95).p_value


OF_TWO_MODELS = (
    _figure(
        "delong_p_value",
        "p (DeLong)",
        _delong_p_value,
        float,
        aliases=("DeLong p", "roc.test p", "roc.test p-value"),
    ),
    _figure("delong_z", "|z| (DeLong)", _delong_p_value, lambda p: -special.ndtri(p / 2)),
)


# rms::val.prob, as Harrell's Regression Modeling Strategies defines its statistics.


class _Deviances(NamedTuple):
    """Minus twice the log-likelihood of three sets of risks, and Spiegelhalter's statistic."""

    n: float
    null: float  # of one risk for all rows
    given: float  # of the risks as they are
    refitted: float  # of the risks after logistic recalibration
    spiegelhalter: float


@summary(PROBABILITIES, of_event=True)
def _deviances(summaries: Summaries) -> _Deviances:
    table = summaries[logits]
    n = (table.positive + table.negative).sum()
    intercept, slope = table.slope.coefficients

    def deviance(logit: Any) -> float:
        of_events = table.positive * special.log_expit(logit)
        of_others = table.negative * special.log_expit(-logit)
        return float(-2 * (of_events + of_others).sum())

    return _Deviances(
        n=n,
        null=deviance(special.logit(table.positive.sum() / n)),
        given=deviance(table.logit),
        refitted=deviance(intercept + slope * table.logit),
        spiegelhalter=_spiegelhalter_z(summaries[ranking]),
    )


def _spiegelhalter_z(ranked: Ranking) -> float:
    """Return Σ (y − p)(1 − 2p) / √(Σ (1 − 2p)² p (1 − p)) (Spiegelhalter 1986)."""
    risk = ranked.scores
    weight = ranked.positive + ranked.negative
    excess = dot(ranked.positive - weight * risk, 1 - 2 * risk)
    error = np.sqrt(dot(weight, (1 - 2 * risk) ** 2 * risk * (1 - risk)))
    return float(ratio(excess, error))


# D is the index of discrimination, U that of unreliability, and Q = D − U that of quality.
_VAL_PROB: dict[str, Callable[[_Deviances], Any]] = {
    "R2": lambda fit: np.expm1((fit.given - fit.null) / fit.n) / np.expm1(-fit.null / fit.n),
    "D": lambda fit: (fit.null - fit.given - 1) / fit.n,
    "D:Chi-sq": lambda fit: fit.null - fit.given,
    "D:p": lambda fit: special.chdtrc(1, max(fit.null - fit.given, 0)),
    "U": lambda fit: (fit.given - fit.refitted - 2) / fit.n,
    "U:Chi-sq": lambda fit: fit.given - fit.refitted,
    "U:p": lambda fit: special.chdtrc(2, fit.given - fit.refitted),
    "Q": lambda fit: (fit.null - 2 * fit.given + fit.refitted + 1) / fit.n,
    "S:z": lambda fit: fit.spiegelhalter,
    "S:p": lambda fit: 2 * special.ndtr(-abs(fit.spiegelhalter)),
}
OF_VAL_PROB = tuple(
    _figure(name, f"val.prob's {name}", _deviances, formula, family="probability")
    for name, formula in _VAL_PROB.items()
)

# Those whose names mean the same whatever the rows are.
WITH_PLAIN_NAMES = (row_count, _events, _non_events, _threshold, *_OF_TABLES, *MADE_FROM)


def other_figures(task: Task, sample: Sample) -> list[Measure]:
    """Return the figures that these rows can have, but for val.prob's."""
    figures = [row_count]
    if sample.events is not None:
        figures += [_events, _non_events, _threshold, _horizon]
    if task.levels:
        figures += [*_OF_TABLES, *MADE_FROM]
    if task.positive is not None:
        figures += OF_TWO_MODELS
    return figures
