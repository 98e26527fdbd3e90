"""The charts of scores."""

from dataclasses import replace
from typing import TYPE_CHECKING

from rbridge_metrics._core import digits
from rbridge_metrics._drawing import (
    BLACK,
    GUIDE,
    INK,
    PURPLE,
    UNIT_AXIS,
    Chart,
    ChartData,
    Series,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_BANDS = 3


def roc(ax: "Axes", of: ChartData) -> None:
    ax.plot([0, 1], [0, 1], **GUIDE)
    for series, c in of.series():
        ax.plot([0, *(1 - c["specificity"])], [0, *c["sensitivity"]], **series.line)
    ax.set(xlabel="1 − specificity", ylabel="Sensitivity", xlim=UNIT_AXIS, ylim=UNIT_AXIS)


def precision_recall(ax: "Axes", of: ChartData) -> None:
    for series, c in of.series():
        precision = [c["precision"].iloc[0], *c["precision"]]
        ax.step([0, *c["sensitivity"]], precision, where="pre", **series.line)
        if not of.by_class:
            ax.axhline(precision[-1], **GUIDE)
            _mark_required_precision(ax, of, series)
    ax.set(xlabel="Sensitivity (recall)", ylabel="Precision", xlim=UNIT_AXIS, ylim=UNIT_AXIS)


def _mark_required_precision(ax: "Axes", of: ChartData, series: Series) -> None:
    required = of.targets.get("precision")
    if required is None:
        return
    ax.axhline(required, color=INK, linewidth=0.8)
    best = of.other_table("thresholds").dropna(subset="threshold")
    best = best[(best["model"] == series.name) & (best["rule"] == f"precision>={required:g}")]
    for point in best.to_dict("records"):
        spot = (point["sensitivity"], point["precision"])
        ax.plot(*spot, "o", color=series.colour, markeredgecolor="white", markersize=6)
        if len(of.models) == 1:
            text = f"threshold {digits.cutoff(point['threshold'])}"
            side = "right" if spot[0] > 0.6 else "left"
            ax.annotate(text, spot, (0, 6), textcoords="offset points", color=INK, ha=side)


def gains(ax: "Axes", of: ChartData) -> None:
    ax.plot([0, 1], [0, 1], **GUIDE)
    for series, c in of.series():
        ax.plot([0, *c["called_positive"]], [0, *c["sensitivity"]], **series.line)
    ax.set(xlabel="Share of rows called positive", ylabel="Share of positives found")
    ax.set(xlim=UNIT_AXIS, ylim=UNIT_AXIS)


def lift(ax: "Axes", of: ChartData) -> None:
    ax.axhline(1, **GUIDE)
    for series, c in of.series():
        ax.plot(c["called_positive"], c["lift"], **series.line)
    ax.set(xlabel="Share of rows called positive", ylabel="Lift", xlim=UNIT_AXIS, ylim=(0, None))


def calibration(ax: "Axes", of: ChartData) -> None:
    ax.plot([0, 1], [0, 1], **GUIDE)
    for series, c in of.series():
        ax.plot(c["probability"], c["observed"], **series.line)
        if of.table["model"].nunique() <= _MOST_BANDS:
            band = (c["probability"], c["low"], c["high"])
            ax.fill_between(*band, color=series.colour, alpha=0.15, linewidth=0)
    # Rare events would otherwise huddle in a corner.
    top = min(1.0, 1.15 * of.table[["probability", "observed"]].to_numpy().max())
    limits = (-0.02 * top, 1.02 * top)
    ax.set(xlabel="Predicted probability", ylabel="Observed proportion", xlim=limits, ylim=limits)


def decision_curve(ax: "Axes", of: ChartData) -> None:
    ax.axhline(0, color=INK, linewidth=0.8)
    for series, c in of.series():
        ax.plot(c["threshold"], c["net_benefit"], **series.line)
        ax.plot(c["threshold"], c["treat_all"], **GUIDE)
    top = max(of.table[["net_benefit", "treat_all"]].to_numpy().max(), 1e-6)
    ax.set(xlabel="Threshold probability", ylabel="Net benefit")
    ax.set(xlim=UNIT_AXIS, ylim=(-0.2 * top, 1.1 * top))


def score_distribution(ax: "Axes", of: ChartData) -> list[Series]:
    legend = [Series("", PURPLE), Series("", BLACK)]  # unlike the first models' colours
    for place, (series, bins) in enumerate(of.series()):
        series = legend[place] = replace(legend[place], name=series.name)
        edges = [*bins["start"], bins["end"].iloc[-1]]
        ax.stairs(bins["share"], edges, color=series.colour, fill=True, alpha=0.3)
        ax.stairs(bins["share"], edges, color=series.colour)
    ax.set(xlabel="Score", ylabel="Share of the class")
    return legend


CURVES = {draw.__name__: Chart("curves", draw) for draw in (roc, precision_recall, gains, lift)}
CHARTS = CURVES | {
    "calibration": Chart("calibration", calibration),
    "decision_curve": Chart("decision_curve", decision_curve),
    "score_distribution": Chart("score_distribution", score_distribution, by_class=True),
}
