"""Single- and half-precision numbers as the doubles that they print as.

A float32 0.7 is 0.699999988 when it is merely cast, and falls below a threshold of 0.7 that it
meets in NumPy and in the CSV file saved from it.
"""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rbridge_metrics._core.arrays import Floats, blocks

_MOST_DECIMALS = 22  # higher powers of ten are not exact as doubles
_UP = np.array([float(10 ** max(k, 0)) for k in range(-_MOST_DECIMALS, _MOST_DECIMALS + 1)])
_DOWN = _UP[::-1].copy()


def float_bytes(dtype: Any) -> int:
    """The width of a NumPy or pandas floating-point type, and 0 for any other."""
    return int(getattr(dtype, "subtype", dtype).itemsize) if dtype.kind == "f" else 0


def widened(values: NDArray[np.floating[Any]]) -> Floats:
    """The double nearest to each value's shortest decimal."""
    if values.itemsize == 2:
        distinct, places = np.unique(values, return_inverse=True)
        return distinct.astype(str).astype(np.float64)[places]
    wide = np.empty(len(values))
    with np.errstate(all="ignore"):
        for rows in blocks(len(values), 1 << 13):
            wide[rows] = _by_rounding(values[rows].astype(np.float32, copy=False))
    return wide


def as_threshold(threshold: Any) -> float:
    """A threshold that is one of the float32 scores, as from roc_curve, is met by that score.

    It may come as a double, which its long tail of digits gives away.
    """
    number = float(threshold)
    if isinstance(threshold, np.float16 | np.float32):
        return min(number, float(str(threshold)))
    with np.errstate(over="ignore"):
        single = np.float32(number)
    is_cast = float(single) == number and float(f"{number:.12g}") != number
    return min(number, float(str(single))) if is_cast else number


def _by_rounding(single: NDArray[np.float32]) -> Floats:
    """Try 6 to 9 digits, which is several times as fast as printing and parsing."""
    exact = single.astype(np.float64)
    decimals = 5 - np.floor(np.log10(np.abs(exact)))
    in_reach = np.abs(decimals) <= _MOST_DECIMALS - 3
    places = np.where(in_reach, decimals, 0).astype(np.intp) + _MOST_DECIMALS
    wide = exact
    for more in (3, 2, 1, 0):
        up, down = _UP[more:].take(places), _DOWN[more:].take(places)
        rounded = np.rint(exact * up / down) * down / up
        wide = np.where(rounded.astype(np.float32) == single, rounded, wide)
    if (rest := ~in_reach & np.isfinite(decimals)).any():
        wide[rest] = pa.array(single[rest]).cast(pa.string()).cast(pa.float64())
    return wide
