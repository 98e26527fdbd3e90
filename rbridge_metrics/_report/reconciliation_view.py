"""What the templates show of a reconciliation, and its two charts."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from rbridge_metrics._drawing import GUIDE, Guide, Legend, Series
from rbridge_metrics._report.pictures import Picture, picture_of
from rbridge_metrics._results.frames import named_rows
from rbridge_metrics._results.reconciliation import ReconciliationRecord, ReconciliationSetup

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_THRESHOLD = Guide("Threshold", dash="dotted")


def _scatter(ax: "Axes", result: ReconciliationRecord, column: str, label: str) -> Legend:
    """Draw a column of the sampled rows against A's predictions, and the threshold if any."""
    if len(result.points):
        ax.plot(result.points["a"], result.points[column], **Series("", 0).dots)
    ax.set(xlabel="A", ylabel=label)
    if result.setup.threshold is None:
        return []
    ax.axvline(result.setup.threshold, **_THRESHOLD.line)
    return [_THRESHOLD]


def agreement(ax: "Axes", result: ReconciliationRecord) -> Legend:
    legend = _scatter(ax, result, "b", "B")
    ends = ax.get_xlim()
    ax.plot(ends, ends, **GUIDE)
    return legend


def differences(ax: "Axes", result: ReconciliationRecord) -> Legend:
    ax.axhline(0, **GUIDE)
    return _scatter(ax, result, "difference", "B − A")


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
        return picture_of(lambda ax: draw(ax, self.result), width, height)
