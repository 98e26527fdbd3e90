"""The charts of scores."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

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
    key_lines,
    name_line,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes


_SHARE_OF_ROWS = "Share of {rows}, riskiest first"
_MOST_BANDS = 3  # models with a band around their curve
_MOST_GROUPED = 2  # and with grouped points


def _chance(ax: "Axes") -> None:
    ax.plot([0, 1], [0, 1], **GUIDE)
    name_line(ax, "Chance", (0.76, 0.74), 1)
    ax.set(xlim=UNIT_AXIS, ylim=UNIT_AXIS)


def _only(of: ChartData) -> Series | None:
    """The one model that is drawn, whose chart has room for marks."""
    return of.legend[0] if len(of.legend) == 1 and not of.by_class else None


def _tuned(of: ChartData, series: Series, rule: str) -> list[Any]:
    rows = of.other_table("thresholds", series.name)
    return [row for row in rows if row.rule == rule and not np.isnan(row.threshold)]


def roc(ax: "Axes", of: ChartData) -> None:
    _chance(ax)
    for series, c in of.series():
        ax.plot([0, *(1 - c["specificity"])], [0, *c["sensitivity"]], **series.line)
    if only := _only(of):
        _mark_ks(ax, of, only)
    ax.set(xlabel="1 − specificity", ylabel="Sensitivity")


def _mark_ks(ax: "Axes", of: ChartData, series: Series) -> None:
    """It is the curve's greatest height over the diagonal, which Youden's threshold reaches."""
    ks = of.estimate(series.name, "ks")
    for point in _tuned(of, series, "youden"):
        x, y = 1 - point.specificity, point.sensitivity
        if np.isclose(y - x, ks):
            ax.plot([x, x], [x, y], color=INK, linewidth=0.8)
            name_line(ax, f" KS {digits.figure(ks)}", (x, x + 0.7 * ks), ha="left", color=INK)


def precision_recall(ax: "Axes", of: ChartData) -> None:
    for series, c in of.series():
        precision = [c["precision"].iloc[0], *c["precision"]]
        ax.step([0, *c["sensitivity"]], precision, where="pre", **series.line)
        _mark_required_precision(ax, of, series)
    if not of.by_class:
        ax.axhline(prevalence := of.table["precision"].iloc[-1], **GUIDE)
        above = prevalence < 0.15
        at = (0.01, prevalence + (0.01 if above else -0.02))
        name_line(ax, "Prevalence", at, ha="left", va="bottom" if above else "top")
    if (required := of.targets.get("precision")) is not None:
        ax.axhline(required, color=INK, linewidth=0.8)
        name_line(ax, "Required", (1, required - 0.02), ha="right", color=INK)
    ax.set(xlabel="Sensitivity (recall)", ylabel=of.words("Precision"))
    ax.set(xlim=UNIT_AXIS, ylim=UNIT_AXIS)


def _mark_required_precision(ax: "Axes", of: ChartData, series: Series) -> None:
    for point in _tuned(of, series, f"precision>={of.targets.get('precision', np.nan):g}"):
        spot = (point.sensitivity, point.precision)
        ax.plot(*spot, "o", color=series.colour, markeredgecolor="white", markersize=6)
        if _only(of):
            text = f"{of.words('threshold')} {of.cutoff(point.threshold, series.name)}"
            side = "right" if spot[0] > 0.6 else "left"
            ax.annotate(text, spot, (0, 6), textcoords="offset points", color=INK, ha=side)


def _about_precision(of: ChartData) -> str:
    marked = "precision" in of.targets
    return "A dot marks the {threshold} that reaches the required {precision}." if marked else ""


def gains(ax: "Axes", of: ChartData) -> None:
    _chance(ax)
    if not of.by_class:
        prevalence = of.table["precision"].iloc[-1]
        ax.plot([0, prevalence, 1], [0, 1, 1], ":", color=GUIDE["color"], linewidth=1)
        side = {"ha": "left" if prevalence < 0.6 else "right", "va": "bottom"}
        name_line(ax, "Perfect model", (prevalence, 1.01), 0, **side)
        ax.set(ylim=(UNIT_AXIS[0], 1.08))
    for series, c in of.series():
        ax.plot([0, *c["called_positive"]], [0, *c["sensitivity"]], **series.line)
    ax.set(xlabel=of.words.fill(_SHARE_OF_ROWS), ylabel=of.words.fill("Share of {positives found}"))


def lift(ax: "Axes", of: ChartData) -> None:
    ax.axhline(1, **GUIDE)
    name_line(ax, "Chance", (0.01, 1), ha="left", va="bottom")
    for series, c in of.series():
        ax.plot(c["called_positive"], c["lift"], **series.line)
    ax.set(xlabel=of.words.fill(_SHARE_OF_ROWS), ylabel="Lift", xlim=UNIT_AXIS, ylim=(0, None))


def _grouped(of: ChartData) -> dict[Series, list[Any]]:
    drawn = of.legend if len(of.legend) <= _MOST_GROUPED else []
    tables = {series: of.other_table("grades", series.name) for series in drawn}
    found = {series: [row for row in rows if row.observed >= 0] for series, rows in tables.items()}
    return {series: bands for series, bands in found.items() if bands}


def calibration(ax: "Axes", of: ChartData) -> None:
    key_lines(ax, "lower right", {"Ideal": ax.plot([0, 1], [0, 1], **GUIDE)[0]})
    for series, c in of.series():
        ax.plot(c["probability"], c["observed"], **series.line)
        if len(of.legend) <= _MOST_BANDS:
            band = (c["probability"], c["low"], c["high"])
            ax.fill_between(*band, color=series.colour, alpha=0.12, linewidth=0)
    reach = [of.table[["probability", "observed"]].to_numpy().max()]
    for series, bands in _grouped(of).items():
        series.whiskers(ax, bands)
        reach += [max(band.predicted, band.observed) for band in bands]
    top = min(1.0, 1.15 * np.nanmax(reach))  # rare events would otherwise huddle in a corner
    limits = (-0.02 * top, 1.02 * top)
    ax.set(xlabel=of.words("Predicted probability"), ylabel=of.words("Observed proportion"))
    ax.set(xlim=limits, ylim=limits)


def _about_calibration(of: ChartData) -> str:
    band = ", with its confidence band" if len(of.legend) <= _MOST_BANDS else ""
    points = " The points are {groups of rows}, with their intervals." if _grouped(of) else ""
    reading = "Below the diagonal, the predictions overstate the risk."
    return f"The line is a smooth fit{band}.{points} {reading}"


def _is_at_prevalence(of: ChartData) -> bool:
    return bool(of.table["net_benefit_at_prevalence"].notna().any())


def decision_curve(ax: "Axes", of: ChartData) -> None:
    suffix = "_at_prevalence" if _is_at_prevalence(of) else ""
    benefit, of_all = f"net_benefit{suffix}", f"treat_all{suffix}"
    top, end = max(of.table[[benefit, of_all]].max().max(), 1e-6), of.table["threshold"].max()
    everybody = of.table.sort_values("threshold")
    (on_all,) = ax.plot(everybody["threshold"], everybody[of_all], **GUIDE)
    on_none = ax.axhline(0, color=INK, linewidth=0.8)
    keys = {of.words.fill("{Act on} all"): on_all, of.words.fill("{Act on} none"): on_none}
    for series, c in of.series():
        (line,) = ax.plot(c["threshold"], c[benefit], **series.line)
        keys = {"Use the model": line, **keys} if _only(of) else keys
        for cut in {row.threshold for row in of.other_table("at_thresholds", series.name)}:
            chosen = ax.axvline(cut, color=INK, linewidth=0.8, linestyle=":")
            keys[of.words.fill("Chosen {threshold}")] = chosen
    key_lines(ax, "upper right", keys)
    ax.set(xlabel=of.words.fill("{Threshold} probability"), ylabel="Net benefit")
    ax.set(xlim=(-0.02 * end, 1.02 * end), ylim=(-0.2 * top, 1.15 * top))


def _about_decisions(of: ChartData) -> str:
    stated = "At the stated prevalence. " if _is_at_prevalence(of) else ""
    return f"{stated}A model is useful where its curve lies above both reference lines."


def score_distribution(ax: "Axes", of: ChartData) -> list[Series]:
    legend = [Series("", PURPLE), Series("", BLACK)]  # unlike the first models' colours
    for place, (series, bins) in enumerate(of.series()):
        series = legend[place] = replace(legend[place], name=series.name)
        bins = bins.sort_values("start")
        edges = [*bins["start"], bins["end"].iloc[-1]]
        ax.stairs(bins["share"], edges, color=series.colour, fill=True, alpha=0.2)
        ax.stairs(bins["share"], edges, color=series.colour)
    ax.set(xlabel="Score", ylabel="Share of the class")
    return legend


CURVES = {
    "roc": Chart(
        "curves",
        roc,
        title="ROC curve",
        caption="The nearer to the top left, the better the scores order the {rows}.",
    ),
    "precision_recall": Chart(
        "curves", precision_recall, title="Precision-recall curve", caption=_about_precision
    ),
    "gains": Chart("curves", gains, title="CAP (gains) curve"),
    "lift": Chart("curves", lift, title="Lift: precision over prevalence"),
}
CHARTS = CURVES | {
    "calibration": Chart(
        "calibration",
        calibration,
        title="Calibration curve",
        caption=_about_calibration,
        rests_as="calibration_slope",
    ),
    "decision_curve": Chart(
        "decision_curve", decision_curve, title="Decision curve", caption=_about_decisions
    ),
    "score_distribution": Chart(
        "score_distribution",
        score_distribution,
        True,
        title="Scores by outcome",
    ),
}
