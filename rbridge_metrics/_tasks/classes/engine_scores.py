"""What an engine works out for each row's score or probabilities."""

import narwhals as nw
import numpy as np

from rbridge_metrics._core.losses import EPSILON

_INSIDE = (1e-300, 1 - EPSILON)


def highest(probabilities: list[nw.Expr]) -> nw.Expr:
    """The place of the largest probability; of equals, the first."""
    top, beyond = nw.max_horizontal(*probabilities), len(probabilities)
    return nw.min_horizontal(
        *(nw.when(p == top).then(place).otherwise(beyond) for place, p in enumerate(probabilities))
    )


def binary_losses(score: nw.Expr, event: nw.Expr) -> dict[str, nw.Expr]:
    """The fields of RowLosses."""
    given = nw.when(event).then(score).otherwise(1 - score)
    return _losses([1 - given], given) | {"expected": score}


def multiclass_losses(probabilities: list[nw.Expr], is_class: list[nw.Expr]) -> dict[str, nw.Expr]:
    """The fields of RowLosses."""
    pairs = [(p, hit.cast(nw.Float64)) for p, hit in zip(probabilities, is_class, strict=True)]
    given = nw.sum_horizontal(*(p * hit for p, hit in pairs))
    return _losses([p - hit for p, hit in pairs], given)


def _losses(errors: list[nw.Expr], given: nw.Expr) -> dict[str, nw.Expr]:
    return {
        "squared": nw.sum_horizontal(*(error * error for error in errors)),
        "logarithmic": 0 - given.clip(EPSILON, None).log(),
        "clipped": (given < EPSILON).cast(nw.Float64),
    }


def bin_of(score: nw.Expr, span: tuple[float, float], bins: int) -> nw.Expr:
    """Even on a scale that squeezes outliers; for probabilities, those of the logit."""
    ends = np.array(span)
    if span[0] >= 0 and span[1] <= 1:
        inner, ends = score.clip(*_INSIDE), np.clip(ends, *_INSIDE)
        score, ends = (inner / (1 - inner)).log(), np.log(ends / (1 - ends))
    size, (low, high) = (score.abs() + 1).log(), np.sign(ends) * np.log1p(np.abs(ends))
    scaled = nw.when(score < 0).then(0 - size).otherwise(size)
    return ((scaled - float(low)) * float(bins / (high - low or 1.0))).floor()


def side_of(score: nw.Expr, thresholds: list[float]) -> nw.Expr:
    """Keeps a bin from straddling a threshold, or mixing a probability of 0 or 1 with others."""
    edges = [score > 0, score >= 1, *(score >= threshold for threshold in thresholds)]
    return nw.sum_horizontal(*(edge.cast(nw.Int32) for edge in edges))
