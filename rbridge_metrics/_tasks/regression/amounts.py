"""Optional measures, most of them for counts, claims and costs. Exposure goes in `weights`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from rbridge_metrics._core.arrays import Floats, dot, ratio, sum_by, total
from rbridge_metrics._core.counts import SortedScores
from rbridge_metrics._core.digits import figure
from rbridge_metrics._core.influence import Term, of_means
from rbridge_metrics._core.measure import (
    ANY,
    NON_NEGATIVE,
    SIGNED_UNIT,
    UP_TO_ONE,
    InR,
    Measure,
    measure,
)
from rbridge_metrics._core.moments import Moments
from rbridge_metrics._core.summary import (
    Predictions,
    Rows,
    Summaries,
    Summary,
    once_for_rows,
    summary,
)
from rbridge_metrics._tasks.regression.measures import AMOUNTS, moments, of_terms

_OPTIONAL: dict[str, Any] = {"family": "regression", "default": False}
_NEAR = 0.01
_FROM_ZERO, _ABOVE_ZERO = "of 0 or more", "above 0"


@dataclass(frozen=True, eq=False)
class _MeanLoss(Summary[Floats]):
    """The mean of a loss that exists only for some amounts."""

    domains: tuple[str, ...] = ()  # of the observed and the predicted values

    def lacks(self, model: Predictions) -> str | None:
        if lacking := super().lacks(model):
            return lacking
        sides = zip(("observed", "predicted"), self.domains, model.lowest, strict=False)
        for side, domain, (lowest, column) in sides:
            if lowest < 0 or (lowest == 0 and domain == _ABOVE_ZERO):
                return f"{side} values {domain}, but {column} goes down to {figure(lowest)}"
        return None


def _mean_loss(loss: Callable[[Floats, Floats], Floats], *domains: str) -> Summary[Floats]:
    @once_for_rows
    def of_rows(rows: Rows) -> Floats:
        return loss(rows.truth, rows.predicted)

    def mean(of: Summaries) -> Floats:
        if of.weights is None:
            return np.asarray(of_rows(of.rows).mean())
        return ratio(dot(of.weights, of_rows(of.rows)), total(of.weights))

    return _MeanLoss(mean, AMOUNTS, domains=domains)


def _loss(
    loss: Callable[[Floats, Floats], Floats],
    in_r: str,
    domains: tuple[str, ...] = (),
    is_rooted: bool = False,
    **record: Any,
) -> Callable[[Callable[..., Floats]], Measure]:
    """`loss` is each row's, for amounts in these `domains`."""
    plain, term = (
        f"weighted.mean({in_r}, w)",
        Term(lambda rows: loss(rows.truth, rows.predicted), in_r),
    )
    return measure(
        **{"range": NON_NEGATIVE, "better": "lower", **_OPTIONAL, **record},
        summary=_mean_loss(loss, *domains),
        r=InR(None, f"sqrt({plain})" if is_rooted else plain),
        delta=of_means("sqrt(loss)", "square", loss=term)
        if is_rooted
        else of_means("loss", loss=term),
    )


@measure(
    title="Explained variance",
    summary=moments,
    formula="1 − var(predicted − observed) / var(observed)",
    meaning="Like R², but blind to a constant bias.",
    range=UP_TO_ONE,
    better="higher",
    undefined="the observed values are all equal",
    r=InR(None, "1 - spread(predicted - truth, predicted - truth) / spread(truth, truth)"),
    delta=of_terms("1 - (squared - error**2) / (xx - x**2)", "log complement"),
    **_OPTIONAL,
)
def explained_variance(m: Moments) -> Floats:
    return np.minimum(ratio(2 * m.cross_product - m.squares_predicted, m.squares_truth), 1.0)


def _squared_log_error(y: Floats, mu: Floats) -> Floats:
    """From the difference, which keeps its digits when the two are close."""
    return np.asarray(np.log1p(np.abs(y - mu) / (1 + np.minimum(y, mu))) ** 2)


@_loss(
    title="RMSLE",
    also_called="root_mean_squared_log_error",
    loss=_squared_log_error,
    in_r="log1p(abs(predicted - truth) / (1 + pmin(predicted, truth)))^2",
    is_rooted=True,
    domains=(_FROM_ZERO, _FROM_ZERO),
    formula="√ mean of (ln(1 + predicted) − ln(1 + observed))²",
    meaning="The typical error on a logarithmic scale, so it judges ratios and not differences.",
)
def rmsle(mean: Floats) -> Floats:
    return np.sqrt(mean)


def _symmetric_error(y: Floats, mu: Floats) -> Floats:
    return np.nan_to_num(ratio(2 * np.abs(mu - y), np.abs(y) + np.abs(mu)))


@_loss(
    title="SMAPE",
    loss=_symmetric_error,
    in_r="ifelse(predicted == truth, 0, "
    "2 * abs(predicted - truth) / (abs(predicted) + abs(truth)))",
    formula="mean of 2 |predicted − observed| / (|predicted| + |observed|), with 0 / 0 as 0",
    meaning="The average error relative to the mean of the two values, as a fraction: 0.1 is 10%.",
    range=(0.0, 2.0),
)
def smape(mean: Floats) -> Floats:
    return np.minimum(mean, 2.0)


def _gamma_loss(y: Floats, mu: Floats) -> Floats:
    """By its series where the two are close, since the formula then cancels to nothing."""
    gap = (y - mu) / mu
    near = -gap.clip(-_NEAR, _NEAR)
    series = sum(near**power / power for power in range(2, 9))
    return 2 * np.where(np.abs(gap) < _NEAR, series, gap - np.log(y / mu))


def _poisson_loss(y: Floats, mu: Floats) -> Floats:
    return np.where(y > 0, y * _gamma_loss(mu, np.where(y > 0, y, mu)), 2 * mu)


@_loss(
    title="Poisson deviance",
    also_called="mean_poisson_deviance",
    loss=_poisson_loss,
    in_r="ifelse(truth > 0, truth * gamma_loss(predicted, truth), 2 * predicted)",
    domains=(_FROM_ZERO, _ABOVE_ZERO),
    formula="mean of 2 (observed × ln(observed / predicted) − observed + predicted)",
    meaning="The loss of a model of counts or rates. For rates, pass the exposure as weights.",
)
def poisson_deviance(mean: Floats) -> Floats:
    return mean


@_loss(
    title="Gamma deviance",
    also_called="mean_gamma_deviance",
    loss=_gamma_loss,
    in_r="gamma_loss(truth, predicted)",
    domains=(_ABOVE_ZERO, _ABOVE_ZERO),
    formula="mean of 2 (ln(predicted / observed) + observed / predicted − 1)",
    meaning="The loss of a model of positive amounts, such as costs; it judges relative errors.",
)
def gamma_deviance(mean: Floats) -> Floats:
    return mean


@measure(
    title="O:E ratio",
    also_called="O:E, observed/expected",
    summary=moments,
    formula="Σ observed / Σ predicted",
    meaning="Actual over expected. Above 1 the predictions are too low on average.",
    range=ANY,
    better=None,
    undefined="the predictions do not add up to more than 0",
    r=InR(None, "sum(w * truth) / max(sum(w * predicted), 0)"),
    delta=of_terms("observed / expected"),
    **_OPTIONAL,
)
def oe_ratio(m: Moments) -> Floats:
    return ratio(m.mean_truth, np.maximum(m.mean_predicted, 0.0))


@once_for_rows
def _orders(rows: Rows) -> list[SortedScores]:
    return [SortedScores.of(values) for values in (rows.predicted, rows.truth)]


@summary(AMOUNTS)
def concentrations(of: Summaries) -> list[Floats]:
    """The covariances of the observed values with the ranks of the predicted, and their own."""
    offsets = of.rows.truth - np.median(of.rows.truth)  # all exactly 0 when they are all equal
    amounts = offsets if of.weights is None else of.weights * offsets

    def with_ranks(order: SortedScores) -> Floats:
        weight = sum_by(order.step, of.weights, len(order.scores))
        reached = np.cumsum(weight, axis=-1)
        ranks = (reached[..., -1:] + weight) / 2 - reached
        return dot(sum_by(order.step, amounts, len(order.scores)), ranks)

    return [with_ranks(order) for order in _orders(of.rows)]


@measure(
    title="Gini",
    also_called="Dxy, Somers' D, gain_capture, accuracy ratio, Gini coefficient, Gini index",
    summary=concentrations,
    formula="cov(observed, rank of predicted) / cov(observed, rank of observed)",
    meaning="The normalised Gini of the Lorenz curve: 1 if the predictions put the {rows} in the "
    "right order, and 0 for a random one.",
    range=SIGNED_UNIT,
    better="higher",
    undefined="the observed values are all equal",
    r=InR(None, "spread(truth, mid_ranks(predicted)) / spread(truth, mid_ranks(truth))"),
    **_OPTIONAL,
)
def gini(covariances: list[Floats]) -> Floats:
    return np.clip(ratio(*covariances), -1.0, 1.0)
