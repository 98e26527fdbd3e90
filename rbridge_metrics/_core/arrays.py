"""Array types and the few array idioms that the summaries share.

Every summary may carry leading axes, one entry per bootstrap replicate, so formulas reduce along
the last axis only.
"""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Codes = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
Bounds = tuple[Floats, Floats]

Item = TypeVar("Item")
Result = TypeVar("Result")

BLOCK = 1 << 15  # temporaries of this many doubles stay in the processor's cache
THREADS = min(4, os.cpu_count() or 1)


@np.errstate(all="ignore")
def ratio(numerator: ArrayLike, denominator: ArrayLike) -> Floats:
    """Divide, with NaN wherever the denominator is zero."""
    quotient = np.asarray(np.true_divide(numerator, denominator), dtype=np.float64)
    if np.count_nonzero(denominator) < np.size(denominator):
        np.copyto(quotient, np.nan, where=np.equal(denominator, 0))
    return quotient


def total(values: Floats) -> Floats:
    """Sum along the last axis."""
    return np.asarray(np.add.reduce(values, axis=-1))


def mean_of_defined(values: ArrayLike) -> float:
    """NaN when none is."""
    numbers = np.asarray(values, dtype=np.float64)
    return float(ratio(np.nansum(numbers), np.isfinite(numbers).sum()))


def dot(left: Floats, right: Floats) -> Floats:
    """Sum of products along the last axis, without a temporary or a BLAS thread pool."""
    return np.asarray(np.einsum("...i,...i->...", left, right))


def sum_by(codes: Codes, weights: Floats | None, size: int) -> Floats:
    """Total weight of each code in `range(size)`; without weights, the count."""
    if weights is None and size < BLOCK < len(codes):  # bincount would widen all codes at once
        return sum((sum_by(codes[part], None, size) for part in blocks(len(codes))), np.zeros(size))
    if weights is None or weights.ndim == 1:
        return np.bincount(codes, weights, size).astype(np.float64, copy=False)
    if len(codes) > 500:  # the loop then costs less than numbering every cell
        return np.stack([np.bincount(codes, replicate, size) for replicate in weights])
    cells = codes + size * np.arange(len(weights))[:, None]
    sums = np.bincount(cells.ravel(), weights.ravel(), size * len(weights))
    return sums.reshape(-1, size).astype(np.float64, copy=False)


def quantile_places(weights: Floats, shares: ArrayLike) -> Codes:
    """The first places at which the given shares of the weight are reached."""
    reached = np.cumsum(weights)
    return np.asarray(np.searchsorted(reached, np.asarray(shares) * reached[-1] * (1 - 1e-12)))


def blocks(length: int, size: int = BLOCK) -> list[slice]:
    """Slices that cover `range(length)`."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def in_threads(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Map in order over threads, for NumPy work that releases the interpreter lock."""
    items = list(items)
    if len(items) < 2:
        return [work(item) for item in items]
    pool = ThreadPoolExecutor(THREADS)
    try:
        return list(pool.map(work, items))
    finally:
        pool.shutdown(cancel_futures=True)  # Ctrl-C must not wait for the queue


def trapezoid(y: Floats, x: Floats) -> Floats:
    """The area under straight lines through the points, along the last axis."""
    return total(np.diff(x) * (y[..., 1:] + y[..., :-1]) / 2)
