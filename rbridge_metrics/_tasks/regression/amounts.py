"""Optional measures, most of them for counts, claims and costs. Exposure goes in `weights`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rbridge_metrics._core.arrays import Floats, dot, ratio, sum_by, total
from rbridge_metrics._core.digits import figure
from rbridge_metrics._core.means import Term, of_means
from rbridge_metrics._core.measure import (
    ANY,
    NON_NEGATIVE,
    SIGNED_UNIT,
    UP_TO_ONE,
    InR,
    Range,
    measure,
)
from rbridge_metrics._core.moments import Moments
from rbridge_metrics._core.predictions import Predictions, Rows, once_for_rows
from rbridge_metrics._core.ranking import SortedScores
from rbridge_metrics._core.summary import Summaries, Summary, summary
from rbridge_metrics._tasks.regression.measures import of_terms
from rbridge_metrics._tasks.regression.outputs import AMOUNTS, AmountPredictions
from rbridge_metrics._tasks.regression.summaries import moments

_NEAR = 0.01  # the relative gap below which a deviance is taken from its series

# The values for which a loss exists, as a message says them.
Domain = Literal["of 0 or more", "above 0"]
_FROM_ZERO: Domain = "of 0 or more"
_ABOVE_ZERO: Domain = "above 0"


@dataclass(frozen=True, eq=False)
class _MeanLoss(Summary[Floats]):
    """The mean of a loss that exists only for some amounts."""

    domains: tuple[Domain, Domain] | None = None  # of the observed and of the predicted values

    def lacks(self, model: Predictions) -> str | None:
        if lacking := super().lacks(model):
            return lacking
        if self.domains is None:
            return None
        amounts = AmountPredictions.of(model)
        for side, domain, lowest in (
            ("observed", self.domains[0], amounts.lowest_observed),
            ("predicted", self.domains[1], amounts.lowest_predicted),
        ):
            if lowest.value < 0 or (lowest.value == 0 and domain == _ABOVE_ZERO):
                least = figure(lowest.value)
                return f"{side} values {domain}, but {lowest.column} goes down to {least}"
        return None


def _of_mean_loss(
    *,
    title: str,
    formula: str,
    meaning: str,
    loss: Callable[[Floats, Floats], Floats],
    r_loss: str,
    domains: tuple[Domain, Domain] | None = None,
    is_rooted: bool = False,
    range: Range = NON_NEGATIVE,
    also_called: tuple[str, ...] = (),
) -> measure:
    """Declare an optional measure that is the mean of a loss of each row, or the root of that.

    `loss` takes the observed and the predicted values, and `r_loss` is the same in R.
    """

    def losses(rows: Rows) -> Floats:
        return loss(rows.truth, rows.predicted)

    losses_for_all_replicates = once_for_rows(losses)

    def mean(summaries: Summaries) -> Floats:
        of_rows = losses_for_all_replicates(summaries.rows)
        if summaries.weights is None:
            return np.asarray(of_rows.mean())
        return ratio(dot(summaries.weights, of_rows), total(summaries.weights))

    term = Term(losses, r_loss)
    in_r, delta = f"weighted.mean({r_loss}, w)", of_means("loss", loss=term)
    if is_rooted:
        in_r, delta = f"sqrt({in_r})", of_means("sqrt(loss)", "square", loss=term)
    return measure(
        title=title,
        also_called=also_called,
        family="regression",
        summary=_MeanLoss(mean, AMOUNTS, domains=domains),
        formula=formula,
        meaning=meaning,
        range=range,
        better="lower",
        default=False,
        r=InR(None, in_r),
        delta=delta,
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
    delta=of_terms("(2 * (xy - x * y) - (yy - y**2)) / (xx - x**2)", "log complement"),
    family="regression",
    default=False,
)
def explained_variance(sums: Moments) -> Floats:
    # var(truth) − var(error) = 2 cov(truth, predicted) − var(predicted).
    explained = 2 * sums.cross_product - sums.squares_predicted
    return np.minimum(ratio(explained, sums.squares_truth), 1.0)


def _squared_log_error(observed: Floats, predicted: Floats) -> Floats:
    """Return (ln(1 + predicted) − ln(1 + observed))², in a form that keeps its digits near 0."""
    return np.asarray(
        np.log1p(np.abs(observed - predicted) / (1 + np.minimum(observed, predicted))) ** 2
    )


@_of_mean_loss(
    title="RMSLE",
    also_called=("root_mean_squared_log_error",),
    loss=_squared_log_error,
    r_loss="log1p(abs(predicted - truth) / (1 + pmin(predicted, truth)))^2",
    is_rooted=True,
    domains=(_FROM_ZERO, _FROM_ZERO),
    formula="√ mean of (ln(1 + predicted) − ln(1 + observed))²",
    meaning="The typical error on a logarithmic scale, so it judges ratios and not differences.",
)
def rmsle(mean: Floats) -> Floats:
    return np.sqrt(mean)


def _symmetric_error(observed: Floats, predicted: Floats) -> Floats:
    """Return the absolute error over the mean size of the two values, or 0 if both are 0."""
    return np.nan_to_num(
        ratio(2 * np.abs(predicted - observed), np.abs(observed) + np.abs(predicted))
    )


@_of_mean_loss(
    title="SMAPE",
    loss=_symmetric_error,
    r_loss="ifelse(predicted == truth, 0, "
    "2 * abs(predicted - truth) / (abs(predicted) + abs(truth)))",
    formula="mean of 2 |predicted − observed| / (|predicted| + |observed|), with 0 / 0 as 0",
    meaning="The average error relative to the mean of the two values, as a fraction: 0.1 is 10%.",
    range=(0.0, 2.0),
)
def smape(mean: Floats) -> Floats:
    return np.minimum(mean, 2.0)


def _gamma_loss(observed: Floats, predicted: Floats) -> Floats:
    """Return the unit deviance of the gamma family: 2 (g − ln(1 + g)), for the relative gap g.

    Where the two are close, that cancels to nothing, so its series 2 Σ (−g)^k / k is taken.
    """
    gap = (observed - predicted) / predicted
    small = -gap.clip(-_NEAR, _NEAR)
    series = sum(small**power / power for power in range(2, 9))
    return 2 * np.where(np.abs(gap) < _NEAR, series, gap - np.log(observed / predicted))


def _poisson_loss(observed: Floats, predicted: Floats) -> Floats:
    """Return the unit deviance of the Poisson family.

    It is the observed value times the gamma's with the two exchanged, which keeps its digits.
    """
    is_positive = observed > 0
    exchanged = _gamma_loss(predicted, np.where(is_positive, observed, predicted))
    return np.where(is_positive, observed * exchanged, 2 * predicted)


@_of_mean_loss(
    title="Poisson deviance",
    also_called=("mean_poisson_deviance",),
    loss=_poisson_loss,
    r_loss="ifelse(truth > 0, truth * gamma_loss(predicted, truth), 2 * predicted)",
    domains=(_FROM_ZERO, _ABOVE_ZERO),
    formula="mean of 2 (observed × ln(observed / predicted) − observed + predicted)",
    meaning="The size of the errors of counts or rates, where lower is better. A rate's "
    "exposure is its weight.",
)
def poisson_deviance(mean: Floats) -> Floats:
    return mean


@_of_mean_loss(
    title="Gamma deviance",
    also_called=("mean_gamma_deviance",),
    loss=_gamma_loss,
    r_loss="gamma_loss(truth, predicted)",
    domains=(_ABOVE_ZERO, _ABOVE_ZERO),
    formula="mean of 2 (ln(predicted / observed) + observed / predicted − 1)",
    meaning="The size of the relative errors of positive amounts, where lower is better.",
)
def gamma_deviance(mean: Floats) -> Floats:
    return mean


@measure(
    title="O:E ratio",
    also_called=("O:E", "observed/expected"),
    summary=moments,
    formula="Σ observed / Σ predicted",
    meaning="Actual over expected; above 1 the predictions are too low on average.",
    range=ANY,
    better=None,
    ideal=1,
    undefined="the predictions do not add up to more than 0",
    r=InR(None, "sum(w * truth) / max(sum(w * predicted), 0)"),
    delta=of_terms("observed / expected"),
    family="regression",
    default=False,
)
def oe_ratio(sums: Moments) -> Floats:
    return ratio(sums.mean_truth, np.maximum(sums.mean_predicted, 0.0))


@once_for_rows
def _orders(rows: Rows) -> list[SortedScores]:
    return [SortedScores.of(values) for values in (rows.predicted, rows.truth)]


@summary(AMOUNTS)
def concentrations(summaries: Summaries) -> list[Floats]:
    """Return the covariance of the truth with the ranks of the predictions, and with its own ranks.

    Both lack the same constant factor, since only their ratio is wanted.
    """
    truth, weights = summaries.rows.truth, summaries.weights
    offsets = truth - np.median(truth)  # all exactly 0 when they are all equal
    amounts = offsets if weights is None else weights * offsets

    def covariance_with_ranks(order: SortedScores) -> Floats:
        weight = sum_by(order.step, weights, len(order.scores))
        reached = np.cumsum(weight, axis=-1)
        centred_midranks = (reached[..., -1:] + weight) / 2 - reached
        return dot(sum_by(order.step, amounts, len(order.scores)), centred_midranks)

    return [covariance_with_ranks(order) for order in _orders(summaries.rows)]


@measure(
    title="Gini",
    also_called=(
        "Dxy",
        "Somers' D",
        "gain_capture",
        "accuracy ratio",
        "Gini coefficient",
        "Gini index",
    ),
    summary=concentrations,
    formula="cov(observed, rank of predicted) / cov(observed, rank of observed)",
    meaning="The normalised Gini of the Lorenz curve: 1 if the predictions put the {rows} in the "
    "right order, and 0 for a random one.",
    range=SIGNED_UNIT,
    better="higher",
    undefined="the observed values are all equal",
    r=InR(None, "spread(truth, mid_ranks(predicted)) / spread(truth, mid_ranks(truth))"),
    family="regression",
    default=False,
)
def gini(covariances: list[Floats]) -> Floats:
    return np.clip(ratio(*covariances), -1.0, 1.0)
