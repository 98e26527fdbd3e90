"""Estimates with intervals on one scale, laid out as percentages for HTML to draw."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rbridge_metrics._drawing import Series, short_numbers


@dataclass(frozen=True)
class Line:
    name: str
    estimate: float
    row: Any  # has `low` and `high`
    series: Series


@dataclass(frozen=True)
class Forest:
    title: str
    lines: list[Line]
    reference: float  # NaN for none

    @property
    def limits(self) -> tuple[float, float]:
        values = [v for line in self.lines for v in (line.estimate, line.row.low, line.row.high)]
        finite = [value for value in (*values, self.reference) if np.isfinite(value)] or [0.0]
        low, high = min(finite), max(finite)
        margin = 0.08 * (high - low) or 0.1 * abs(high) or 0.1
        return low - margin, high + margin

    def at(self, value: float) -> str | None:
        low, high = self.limits
        return f"{100 * (value - low) / (high - low):.1f}%" if np.isfinite(value) else None

    def width(self, line: Line) -> str | None:
        return self.at(self.limits[0] + line.row.high - line.row.low)

    @property
    def ticks(self) -> list[tuple[str | None, str]]:
        from matplotlib.ticker import MaxNLocator

        low, high = self.limits
        values = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high)
        return [(self.at(v), short_numbers(round(v, 12) + 0.0)) for v in values if low <= v <= high]
