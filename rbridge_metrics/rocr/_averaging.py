"""The curves of several runs, and their mean at equal x, equal y or equal cutoff."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Curve:
    """Points of a curve. `threshold` is NaN for a measure that has no cutoffs of its own."""

    x: np.ndarray
    y: np.ndarray
    threshold: np.ndarray

    def along(self, avg: str) -> np.ndarray:
        """Return the coordinate that this kind of averaging holds fixed."""
        return {"vertical": self.x, "horizontal": self.y, "threshold": self.threshold}[avg]

    def at(self, avg: str, positions: np.ndarray) -> np.ndarray:
        """Return the rows x and y, interpolated linearly at `positions` and level
        beyond the ends.
        """
        return np.array(
            [np.interp(positions, *merge_ties(self.along(avg), v)) for v in (self.x, self.y)]
        )


def merge_ties(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct x in rising order, and the mean of y at each."""
    distinct, which, repeats = np.unique(x, return_inverse=True, return_counts=True)
    return distinct, np.bincount(which, weights=y) / repeats


def drawable(x: np.ndarray, y: np.ndarray, cutoffs: np.ndarray | None) -> Curve:
    """Keep the finite points, with the infinite cutoff one mean step above the highest score."""
    if cutoffs is None:
        cutoffs = np.full(len(x), np.nan)
    else:
        finite = cutoffs[np.isfinite(cutoffs)]
        step = np.ptp(finite) / (len(finite) - 1) if len(finite) > 1 else 1
        cutoffs = np.where(np.isfinite(cutoffs), cutoffs, finite.max() + step)
    shown = np.isfinite(x) & np.isfinite(y)
    return Curve(x[shown], y[shown], cutoffs[shown])


def grid(curves: list[Curve], avg: str, points: int) -> np.ndarray:
    """Return evenly spaced positions over the range that the runs cover together."""
    covered = np.concatenate([curve.along(avg) for curve in curves])
    return np.linspace(covered.min(), covered.max(), points)


def sampled(curves: list[Curve], avg: str, positions: np.ndarray) -> np.ndarray:
    """Return every run at the same positions, with the shape (run, x or y, position)."""
    points = np.array([curve.at(avg, positions) for curve in curves])
    if avg != "threshold":
        points[:, 0 if avg == "vertical" else 1] = positions
    return points


def average(curves: list[Curve], avg: str) -> Curve:
    """Return the mean curve, with as many points as the longest run."""
    positions = grid(curves, avg, max(len(curve.x) for curve in curves))
    if avg == "threshold":
        positions = positions[::-1]
    x, y = sampled(curves, avg, positions).mean(axis=0)
    return Curve(x, y, positions if avg == "threshold" else np.full(len(x), np.nan))
