"""A forest plot: estimates with their intervals, one below the other on a common scale."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from rbridge_metrics._drawing import Series, short_numbers

_LETTERS_ACROSS, _LETTERS_IF_NARROW = 28, 12  # in the labels of a scale, with their gaps


@dataclass(frozen=True)
class Line:
    name: str
    estimate: float
    row: Any  # has `low` and `high`
    series: Series
    # The overall figure and a mean are diamonds. A prediction interval is a bar with no estimate.
    kind: Literal["estimate", "overall", "mean", "prediction"] = "estimate"
    reference: float = np.nan  # its own model's, where the models have different ones


@dataclass(frozen=True)
class Forest:
    title: str
    lines: list[Line]
    reference: float  # NaN for none
    axis: str = ""  # what its scale measures, if that is not the title
    is_narrow: bool = False  # many other columns leave it little room

    @property
    def limits(self) -> tuple[float, float]:
        """The ends of the scale, with a margin beyond every finite value."""
        values = [self.reference]
        for line in self.lines:
            values += [line.estimate, line.row.low, line.row.high, line.reference]
        finite = [value for value in values if np.isfinite(value)] or [0.0]
        low, high = min(finite), max(finite)
        margin = 0.08 * (high - low)
        if not margin:  # all the values are the same
            margin = 0.1 * abs(high) or 0.1
        return low - margin, high + margin

    def at(self, value: float) -> str | None:
        """Return a value's position on the scale, as a percentage for CSS."""
        low, high = self.limits
        return f"{100 * (value - low) / (high - low):.1f}%" if np.isfinite(value) else None

    def reference_at(self, line: Line) -> str | None:
        """Return the position of the dashed line that a line is set against."""
        return self.at(line.reference) or self.at(self.reference)

    def width(self, line: Line) -> str | None:
        """Return the length of a line's interval on the scale, as a percentage for CSS."""
        return self.at(self.limits[0] + line.row.high - line.row.low)

    @property
    def ticks(self) -> list[tuple[str | None, str]]:
        """The position and the label of each tick."""
        from matplotlib.ticker import MaxNLocator

        low, high = self.limits
        values = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high)
        # Adding 0.0 turns a negative zero into a plain one.
        inside = [round(value, 12) + 0.0 for value in values if low <= value <= high]
        ticks = [(self.at(value), short_numbers(value)) for value in inside]
        letters = sum(len(label) + 1 for _, label in ticks)
        step = math.ceil(letters / (_LETTERS_IF_NARROW if self.is_narrow else _LETTERS_ACROSS)) or 1
        first = inside.index(0) % step if 0 in inside else 0
        return ticks[first::step]
