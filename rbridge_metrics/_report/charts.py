"""The charts of an evaluation. Each draws on the Axes that it is given and returns its legend."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rbridge_metrics._core import digits
from rbridge_metrics._report.drawing import BLACK, GUIDE, INK, PURPLE, Series, short_numbers
from rbridge_metrics._results.evaluation import Evaluation
from rbridge_metrics._results.tables import records, where

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_UNIT = (-0.02, 1.02)
_MOST_BANDS = 3


@dataclass(frozen=True)
class Drawn:
    """What a chart is of: a table's rows for some models."""

    evaluation: Evaluation
    table: pd.DataFrame

    def by_model(self) -> Iterator[tuple[Series, pd.DataFrame]]:
        models = self.evaluation._setup.models
        for name, rows in self.table.groupby("model", sort=False):
            yield Series(str(name), models.index(str(name))), rows

    def by_class(self) -> Iterator[tuple[Series, pd.DataFrame]]:
        for place, (label, rows) in enumerate(self.table.groupby("label", sort=False)):
            yield Series(str(label), place), rows

    def curves(self) -> Iterator[tuple[Series, pd.DataFrame]]:
        return self.by_model() if self.evaluation.task == "binary" else self.by_class()


def roc(ax: "Axes", of: Drawn) -> list[Series]:
    ax.plot([0, 1], [0, 1], **GUIDE)
    for series, c in of.curves():
        ax.plot([0, *(1 - c["specificity"])], [0, *c["sensitivity"]], **series.line)
    ax.set(xlabel="1 − specificity", ylabel="Sensitivity", xlim=_UNIT, ylim=_UNIT)
    return [series for series, _ in of.curves()]


def precision_recall(ax: "Axes", of: Drawn) -> list[Series]:
    for series, c in of.curves():
        precision = [c["precision"].iloc[0], *c["precision"]]
        ax.step([0, *c["sensitivity"]], precision, where="pre", **series.line)
        if of.evaluation.task == "binary":
            ax.axhline(precision[-1], **GUIDE)
            _mark_required_precision(ax, of.evaluation, series)
    ax.set(xlabel="Sensitivity (recall)", ylabel="Precision", xlim=_UNIT, ylim=_UNIT)
    return [series for series, _ in of.curves()]


def _mark_required_precision(ax: "Axes", evaluation: Evaluation, series: Series) -> None:
    required = evaluation._setup.targets.get("precision")
    if required is None:
        return
    ax.axhline(required, color=INK, linewidth=0.8)
    best = where(evaluation.table("thresholds"), model=series.name, rule=f"precision>={required:g}")
    for point in records(best.dropna(subset="threshold")):
        spot = (point.sensitivity, point.precision)
        ax.plot(*spot, "o", color=series.colour, markeredgecolor="white", markersize=6)
        if len(evaluation._setup.models) == 1:
            text = f"threshold {digits.cutoff(point.threshold)}"
            side = "right" if spot[0] > 0.6 else "left"
            ax.annotate(text, spot, (0, 6), textcoords="offset points", color=INK, ha=side)


def gains(ax: "Axes", of: Drawn) -> list[Series]:
    ax.plot([0, 1], [0, 1], **GUIDE)
    for series, c in of.curves():
        ax.plot([0, *c["called_positive"]], [0, *c["sensitivity"]], **series.line)
    ax.set(xlabel="Share of rows called positive", ylabel="Share of positives found")
    ax.set(xlim=_UNIT, ylim=_UNIT)
    return [series for series, _ in of.curves()]


def lift(ax: "Axes", of: Drawn) -> list[Series]:
    ax.axhline(1, **GUIDE)
    for series, c in of.curves():
        ax.plot(c["called_positive"], c["lift"], **series.line)
    ax.set(xlabel="Share of rows called positive", ylabel="Lift", xlim=_UNIT, ylim=(0, None))
    return [series for series, _ in of.curves()]


def calibration(ax: "Axes", of: Drawn) -> list[Series]:
    ax.plot([0, 1], [0, 1], **GUIDE)
    for series, c in of.by_model():
        ax.plot(c["probability"], c["observed"], **series.line)
        if of.table["model"].nunique() <= _MOST_BANDS:
            band = (c["probability"], c["low"], c["high"])
            ax.fill_between(*band, color=series.colour, alpha=0.15, linewidth=0)
    # Rare events would otherwise huddle in a corner.
    top = min(1.0, 1.15 * of.table[["probability", "observed"]].to_numpy().max())
    limits = (-0.02 * top, 1.02 * top)
    ax.set(xlabel="Predicted probability", ylabel="Observed proportion", xlim=limits, ylim=limits)
    return [series for series, _ in of.by_model()]


def decision_curve(ax: "Axes", of: Drawn) -> list[Series]:
    ax.axhline(0, color=INK, linewidth=0.8)
    for series, c in of.by_model():
        ax.plot(c["threshold"], c["net_benefit"], **series.line)
        ax.plot(c["threshold"], c["treat_all"], **GUIDE)
    top = max(of.table[["net_benefit", "treat_all"]].to_numpy().max(), 1e-6)
    ax.set(xlabel="Threshold probability", ylabel="Net benefit")
    ax.set(xlim=_UNIT, ylim=(-0.2 * top, 1.1 * top))
    return [series for series, _ in of.by_model()]


def score_distribution(ax: "Axes", of: Drawn) -> list[Series]:
    legend = [Series("", PURPLE), Series("", BLACK)]  # unlike the first models' colours
    for place, (series, bins) in enumerate(of.by_class()):
        series = legend[place] = replace(legend[place], name=series.name)
        edges = [*bins["start"], bins["end"].iloc[-1]]
        ax.stairs(bins["share"], edges, color=series.colour, fill=True, alpha=0.3)
        ax.stairs(bins["share"], edges, color=series.colour)
    ax.set(xlabel="Score", ylabel="Share of the class")
    return legend


def _scatter(ax: "Axes", of: Drawn, x: str, y: str) -> list[Series]:
    for series, rows in of.by_model():
        ax.plot(rows[x], rows[y], **series.dots)
    for axis, column in ((ax.xaxis, x), (ax.yaxis, y)):
        values = of.table[column]
        # Far from zero, matplotlib's own offset notation is the shorter one.
        if 1000 < values.abs().max() < 50 * (values.max() - values.min()):
            axis.set_major_formatter(short_numbers)
    return [series for series, _ in of.by_model()]


def predicted_observed(ax: "Axes", of: Drawn) -> list[Series]:
    values = of.table[["truth", "predicted"]].to_numpy()
    ends = [values.min(), values.max()]
    ax.plot(ends, ends, **GUIDE)
    ax.set(xlabel="Observed", ylabel="Predicted")
    return _scatter(ax, of, "truth", "predicted")


def residuals(ax: "Axes", of: Drawn) -> list[Series]:
    ax.axhline(0, **GUIDE)
    ax.set(xlabel="Predicted", ylabel="Predicted − observed")
    return _scatter(ax, of, "predicted", "error")


def qq(ax: "Axes", of: Drawn) -> list[Series]:
    for _, rows in of.by_model():
        quartiles = np.interp([-0.6745, 0.6745], rows["normal"], rows["error"])
        ax.axline((-0.6745, quartiles[0]), (0.6745, quartiles[1]), **GUIDE)
    ax.set(xlabel="Normal quantile", ylabel="Predicted − observed")
    return _scatter(ax, of, "normal", "error")


@dataclass(frozen=True)
class Chart:
    table: str
    draw: Callable[["Axes", Drawn], list[Series]]

    def of(self, evaluation: Evaluation, models: list[str]) -> Drawn:
        table = evaluation.table(self.table)
        return Drawn(evaluation, table[table["model"].isin(models)])


CHARTS = {
    draw.__name__: Chart(table, draw)
    for table, draws in {
        "curves": (roc, precision_recall, gains, lift),
        "calibration": (calibration,),
        "decision_curve": (decision_curve,),
        "score_distribution": (score_distribution,),
        "points": (predicted_observed, residuals),
        "qq": (qq,),
    }.items()
    for draw in draws
}
