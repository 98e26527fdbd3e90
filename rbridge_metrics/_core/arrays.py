"""Array types and the few array idioms that the summaries share.

Every summary may carry leading axes, one entry per bootstrap replicate, so formulas reduce along
the last axis only.
"""

import os
import time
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
_FEWEST_FOR_A_LOOP = 500  # rows, from which a call for each replicate is the faster way
_FEW_CODES = 16  # up to so many, a pass over short codes for each is faster than bincount
_WORTH_THREADS = 0.008  # seconds
_JUST_UNDER_ONE = 1 - 1e-12  # so that a share which is reached exactly survives rounding


@np.errstate(all="ignore")
def ratio(numerator: ArrayLike, denominator: ArrayLike) -> Floats:
    """Divide, with NaN wherever the denominator is zero."""
    quotient = np.asarray(np.true_divide(numerator, denominator), dtype=np.float64)
    if np.count_nonzero(denominator) < np.size(denominator):
        np.copyto(quotient, np.nan, where=np.equal(denominator, 0))
    return quotient


def no_bounds() -> Bounds:
    """Return the limits of an interval that does not exist."""
    return np.asarray(np.nan), np.asarray(np.nan)


def total(values: Floats) -> Floats:
    """Sum along the last axis."""
    return np.asarray(np.add.reduce(values, axis=-1))


def mean_of_defined(values: ArrayLike) -> float:
    """Return the mean of the values that are not NaN, or NaN if all are."""
    numbers = np.asarray(values, dtype=np.float64)
    return float(ratio(np.nansum(numbers), np.isfinite(numbers).sum()))


def dot(left: Floats, right: Floats) -> Floats:
    """Return the sum of products along the last axis, without a temporary or BLAS's threads."""
    return np.asarray(np.einsum("...i,...i->...", left, right))


def sum_by(codes: Codes, weights: Floats | None, size: int) -> Floats:
    """Return the total weight of each code in `range(size)`, or without weights its count.

    Weights with a row for each replicate give a row of totals for each.
    """
    if weights is None and size < BLOCK < len(codes):
        # In blocks, since bincount would make a 64-bit copy of all the codes at once.
        counts = np.zeros(size)
        for block in blocks(len(codes), 4 * BLOCK):
            counts += _counts(codes[block], size)
        return counts
    if weights is None or weights.ndim == 1:
        return np.bincount(codes, weights, size).astype(np.float64, copy=False)
    if len(codes) > _FEWEST_FOR_A_LOOP:
        return np.stack([np.bincount(codes, replicate, size) for replicate in weights])
    # Each replicate gets a range of codes of its own, so that one call counts them all.
    cells = codes + size * np.arange(len(weights))[:, None]
    sums = np.bincount(cells.ravel(), weights.ravel(), size * len(weights))
    return sums.reshape(-1, size).astype(np.float64, copy=False)


def _counts(codes: Codes, size: int) -> Codes:
    if size <= _FEW_CODES and codes.itemsize <= 2:
        return np.array([np.count_nonzero(codes == code) for code in range(size)])
    return np.bincount(codes, None, size)


def quantile_positions(weights: Floats, shares: ArrayLike, more: Floats | None = None) -> Codes:
    """Return the first positions at which the given shares of the weight are reached.

    Of sorted values, these are the quantiles of R's `quantile(type = 1)`, with weights. Weights
    with a row for each replicate give a row of positions for each. Any `more` is added to them.
    """

    def weights_in(block: slice) -> Floats:
        return weights[..., block] if more is None else weights[..., block] + more[..., block]

    parts = blocks(weights.shape[-1])
    if weights.ndim > 1 or len(parts) < 2:
        reached = np.cumsum(weights_in(slice(None)), axis=-1)
        wanted = np.asarray(shares)[..., None] * reached[..., None, -1:] * _JUST_UNDER_ONE
        positions = (reached[..., None, :] >= wanted).argmax(axis=-1)
        return np.asarray(positions.reshape(weights.shape[:-1] + np.shape(shares)))

    # Of many weights, only the block in which a share is reached needs its running total.
    before = np.cumsum([0.0, *(weights_in(block).sum() for block in parts)])

    def position_of(share: float) -> int:
        weight = share * before[-1] * _JUST_UNDER_ONE
        number = int(np.searchsorted(before[1:], weight))
        within = before[number] + np.cumsum(weights_in(parts[number]))
        return int(parts[number].start + np.searchsorted(within[:-1], weight))

    return np.asarray(np.vectorize(position_of, otypes=[np.intp])(shares))


def starts_run(values: Floats | Codes) -> Flags:
    """Return which values differ from the one before them. The first always does."""
    is_first = np.ones(len(values), dtype=np.bool_)
    np.not_equal(values[1:], values[:-1], out=is_first[1:])
    return is_first


def blocks(length: int, size: int = BLOCK) -> list[slice]:
    """Return consecutive slices that cover `range(length)`."""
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


def over_blocks(
    work: Callable[[slice], Result], length: int, size: int = 2 * BLOCK
) -> list[Result]:
    """Return the work's result for each block of some rows, in order.

    Whole columns of temporaries would leave the cache, and the system would have to clear their
    memory first. If the first block shows that the rest will take long enough to be worth starting
    threads, each of those takes one stretch. The results are the same either way.
    """
    if length <= size:
        return [work(slice(0, length))]
    first, *rest = blocks(length, size)
    started = time.thread_time()
    results = [work(first)]
    if (time.thread_time() - started) * len(rest) < _WORTH_THREADS:
        return results + [work(part) for part in rest]
    errors: Any = np.geterr()  # a new thread would not have the caller's

    def of_stretch(stretch: slice) -> list[Result]:
        with np.errstate(**errors):
            return [work(part) for part in rest[stretch]]

    for of_thread in in_threads(of_stretch, blocks(len(rest), -(-len(rest) // THREADS))):
        results += of_thread
    return results


def edges_below(values: Floats, edges: Floats, or_equal: bool = False) -> Codes:
    """Return how many of a few edges lie below each value, as `searchsorted` does more slowly."""
    counts = np.zeros(len(values), dtype=np.int8)
    for block in blocks(len(values)):
        some = np.ascontiguousarray(values[block])
        for edge in edges:
            counts[block] += (some >= edge if or_equal else some > edge).view(np.int8)
    return counts


def trapezoid(y: Floats, x: Floats) -> Floats:
    """Return the area under straight lines through the points, along the last axis."""
    return total(np.diff(x) * (y[..., 1:] + y[..., :-1]) / 2)
