"""A confusion matrix small enough to read."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rbridge_metrics._core import digits
from rbridge_metrics._core.arrays import Floats, ratio
from rbridge_metrics._report.grid import Entry, Grid

MOST_CLASSES = 15
_ROLES = (("TP", "FP"), ("FN", "TN"))


@dataclass(frozen=True)
class Matrix:
    """Predictions in rows and the truth in columns."""

    labels: list[str]
    counts: Floats
    is_binary: bool
    classes_merged: int = 0

    @classmethod
    def of(cls, table: pd.DataFrame, positive: str | None) -> "Matrix":
        """The positive class comes first. Of many classes, those with the most errors are kept."""
        labels, counts = list(table.columns), table.to_numpy(dtype=np.float64)
        if positive is not None and labels[0] != positive:
            labels, counts = labels[::-1], counts[::-1, ::-1]
        if len(labels) <= MOST_CLASSES:
            return cls(labels, counts, positive is not None)
        errors = counts.sum(axis=0) + counts.sum(axis=1) - 2 * counts.diagonal()
        kept = np.sort(np.argsort(-errors, kind="stable")[: MOST_CLASSES - 3])
        merged = len(labels) - len(kept)
        into = np.zeros((len(kept) + 1, len(labels)))
        into[np.arange(len(kept)), kept] = 1
        into[-1] = 1 - into.sum(axis=0)
        names = [*(labels[code] for code in kept), f"{merged:,} other classes"]
        return cls(names, into @ counts @ into.T, False, merged)

    @property
    def shares(self) -> Floats:
        """Of each true class."""
        return np.nan_to_num(ratio(self.counts, self.counts.sum(axis=0)))

    @property
    def is_numbered(self) -> bool:
        """Whether the labels are too wide to head the columns."""
        return max(map(len, self.labels)) * len(self.labels) > 70

    def role(self, row: int, column: int) -> str:
        return _ROLES[row][column] if self.is_binary else ""

    def kind(self, row: int, column: int) -> str:
        if self.classes_merged and row == column == len(self.labels) - 1:
            return "mixed"
        return "right" if row == column else "wrong"

    def grid(self, model: str) -> Grid:
        """Without the shading."""
        grid = Grid(f"{model}: predicted \\ truth", *self.labels)
        for row, (label, counts) in enumerate(zip(self.labels, self.counts, strict=True)):
            grid.add(
                label, *(Entry(digits.amount(n), self.role(row, at)) for at, n in enumerate(counts))
            )
        return grid
