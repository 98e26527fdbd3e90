"""A confusion matrix as a report shows it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rbridge_metrics._core import digits
from rbridge_metrics._core.arrays import Floats, ratio
from rbridge_metrics._report.grid import Entry, Grid

MOST_CLASSES = 15
_LETTERS_ACROSS = 84  # in the headings of a matrix that is as wide as the page
_MOST_LINES = 3  # in one of those
_ROLES = (("TP", "FP"), ("FN", "TN"))


@dataclass(frozen=True)
class Matrix:
    """Predictions in rows and the truth in columns."""

    labels: list[str]
    counts: Floats
    is_binary: bool
    classes_merged: int = 0
    codes: tuple[int, ...] = ()  # if some are merged, each class's place among them all

    @classmethod
    def of(cls, table: pd.DataFrame, positive: str | None) -> "Matrix":
        """Return the matrix with the positive class first, and with many classes merged."""
        labels = list(table.columns)
        counts = table.to_numpy(dtype=np.float64)
        if positive is not None and labels[0] != positive:
            labels = labels[::-1]
            counts = counts[::-1, ::-1]
        if len(labels) <= MOST_CLASSES:
            return cls(labels, counts, is_binary=positive is not None)

        # The classes with the most errors are kept, and all others become one.
        errors = counts.sum(axis=0) + counts.sum(axis=1) - 2 * counts.diagonal()
        most_first = np.argsort(-errors, kind="stable")
        kept = np.sort(most_first[: np.clip(np.count_nonzero(errors), 2, MOST_CLASSES - 3)])
        merged = len(labels) - len(kept)
        goes_into = np.zeros(
            (len(kept) + 1, len(labels))
        )  # 1 where an old class goes into a new one
        goes_into[np.arange(len(kept)), kept] = 1
        goes_into[-1] = 1 - goes_into.sum(axis=0)
        return cls(
            labels=[*(labels[code] for code in kept), f"{merged:,} other classes"],
            counts=goes_into @ counts @ goes_into.T,
            is_binary=False,
            classes_merged=merged,
            codes=tuple(kept.tolist()),
        )

    @property
    def shares(self) -> Floats:
        """Each cell's share of its true class."""
        return np.nan_to_num(ratio(self.counts, self.counts.sum(axis=0)))

    def headings(self, share_of_page: float = 1.0, lines: int = _MOST_LINES) -> list[str]:
        """Return what heads the columns: the labels, their beginnings, or else their numbers."""
        labels = [*self.labels[:-1], "Rest"] if self.classes_merged else self.labels
        room = int(share_of_page * _LETTERS_ACROSS / len(labels))
        words = [word for label in labels for word in label.split()]
        is_short = max(map(len, labels)) <= lines * room
        if is_short and all(len(word) <= room for word in words):
            return labels
        beginnings = [label if len(label) <= room else f"{label[: room - 1]}." for label in labels]
        if len(set(beginnings)) == len(labels):
            return beginnings
        return self.numbers

    @property
    def numbers(self) -> list[str]:
        """Each class's number, which is the same in every model's matrix."""
        if self.classes_merged:
            return [*(f"#{code + 1}" for code in self.codes), "Rest"]
        return [f"#{number}" for number in range(1, len(self.labels) + 1)]

    def is_numbered(self, row: int, headings: list[str]) -> bool:
        """Return whether a class's column has only its number, which its row must then show."""
        return (
            headings[row].startswith("#") and headings[row] == self.numbers[row] != self.labels[row]
        )

    def role(self, row: int, column: int) -> str:
        """Return TP, FP, FN or TN, or nothing if there are more than two classes."""
        return _ROLES[row][column] if self.is_binary else ""

    def kind(self, row: int, column: int) -> str:
        """Return whether a cell's predictions are `right`, `wrong` or `mixed`."""
        if self.classes_merged and row == column == len(self.labels) - 1:
            return "mixed"
        return "right" if row == column else "wrong"

    def grid(self, model: str) -> Grid:
        """Return the matrix as a plain table, without shading."""
        headings = self.headings(lines=1)
        grid = Grid(f"{model}: predicted \\ truth", *headings)
        for row, label in enumerate(self.labels):
            is_numbered = self.is_numbered(row, headings)
            cells = [
                Entry(digits.amount(count), self.role(row, column))
                for column, count in enumerate(self.counts[row])
            ]
            grid.add(f"{label} {headings[row]}" if is_numbered else label, *cells)
        return grid
