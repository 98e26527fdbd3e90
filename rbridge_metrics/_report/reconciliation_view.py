"""What the templates show of a reconciliation, and its two charts."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from rbridge_metrics._drawing import GUIDE, Series, key_lines
from rbridge_metrics._report.pictures import Picture, to_svg
from rbridge_metrics._results.frames import named_rows
from rbridge_metrics._results.reconciliation import ReconciliationRecord, ReconciliationSetup

if TYPE_CHECKING:
    from matplotlib.axes import Axes
_THRESHOLD: dict[str, Any] = GUIDE | {"linestyle": "dotted", "linewidth": 1}


def _scatter(ax: "Axes", result: ReconciliationRecord, column: str, label: str) -> None:
    """Draw a column of the sampled rows against A's predictions, and the threshold if any."""
    if len(result.points):
        ax.plot(result.points["a"], result.points[column], **Series("", 0).dots)
    if result.setup.threshold is not None:
        line = ax.axvline(result.setup.threshold, **_THRESHOLD)
        key_lines(ax, "lower left" if column == "difference" else "upper left", {"Threshold": line})
    ax.set(xlabel="A", ylabel=label)


def agreement(ax: "Axes", result: ReconciliationRecord) -> None:
    _scatter(ax, result, "b", "B")
    ends = ax.get_xlim()
    ax.plot(ends, ends, **GUIDE)


def differences(ax: "Axes", result: ReconciliationRecord) -> None:
    ax.axhline(0, **GUIDE)
    _scatter(ax, result, "difference", "B − A")


RECONCILIATION_CHARTS = {"agreement": agreement, "differences": differences}


@dataclass(frozen=True)
class ReconciliationView:
    result: ReconciliationRecord

    @property
    def setup(self) -> ReconciliationSetup:
        return self.result.setup

    @property
    def created(self) -> str:
        return self.setup.created

    @property
    def verdict(self) -> tuple[str, str]:
        return self.result.verdict

    def rows(self, table: str) -> list[Any]:
        return named_rows(getattr(self.result, table))

    def picture(self, name: str, width: float, height: float) -> Picture | None:
        if self.result.points.empty:
            return None
        draw = RECONCILIATION_CHARTS[name]
        return Picture(to_svg(lambda ax: draw(ax, self.result), width, height), legend=[])
