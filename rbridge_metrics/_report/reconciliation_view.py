"""What a reconciliation's templates show."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from rbridge_metrics._drawing import GUIDE, Series, key_lines
from rbridge_metrics._report.pictures import Picture, to_svg
from rbridge_metrics._results.reconciliation import Reconciliation, ReconciliationSetup
from rbridge_metrics._results.tables import records

if TYPE_CHECKING:
    from matplotlib.axes import Axes


_THRESHOLD: dict[str, Any] = GUIDE | {"linestyle": "dotted", "linewidth": 1}


def _scatter(ax: "Axes", result: Reconciliation, column: str, label: str) -> None:
    if len(points := result._points):
        ax.plot(points["a"], points[column], **Series("", 0).dots)
    if result._setup.threshold is not None:
        key_lines(
            ax,
            "lower left" if column == "difference" else "upper left",
            {"Threshold": ax.axvline(result._setup.threshold, **_THRESHOLD)},
        )
    ax.set(xlabel="A", ylabel=label)


def agreement(ax: "Axes", result: Reconciliation) -> None:
    _scatter(ax, result, "b", "B")
    ax.plot(ends := ax.get_xlim(), ends, **GUIDE)


def differences(ax: "Axes", result: Reconciliation) -> None:
    ax.axhline(0, **GUIDE)
    _scatter(ax, result, "difference", "B − A")


RECONCILIATION_CHARTS = {draw.__name__: draw for draw in (agreement, differences)}


@dataclass(frozen=True)
class ReconciliationView:
    result: Reconciliation

    @property
    def setup(self) -> ReconciliationSetup:
        return self.result._setup

    @property
    def created(self) -> str:
        return self.setup.created

    @property
    def verdict(self) -> tuple[str, str]:
        return self.result._verdict()

    def rows(self, table: str) -> list[Any]:
        return records(getattr(self.result, table))

    def picture(self, name: str, width: float, height: float) -> Picture | None:
        if self.result._points.empty:
            return None
        return Picture(
            to_svg(lambda ax: RECONCILIATION_CHARTS[name](ax, self.result), width, height), []
        )
