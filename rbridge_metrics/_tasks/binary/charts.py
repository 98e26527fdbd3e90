"""Draws the charts of a score from their tables, and declares them with their captions."""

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
    Guide,
    Legend,
    Series,
    draw_ideal,
    name_line,
)
from rbridge_metrics._sentences import say
from rbridge_metrics._tasks.binary.cutoffs import rule_of_target

if TYPE_CHECKING:
    from matplotlib.axes import Axes


_SHARE_OF_ROWS = "Share of {rows}, riskiest first"
_MOST_BANDS = 3  # models with a band around their curve
_WIDEST_BAND = 0.9
_BETWEEN_BARS = 4  # points
_MOST_GROUPED = 2  # and with grouped points
_FEWEST_IN_A_POINT = 5  # rows
_EVENTS_FOR_SHORT_BARS = 10  # in a band, on average
_STRIP = 0.13  # the share of a calibration chart's height that the distribution has
# A decision curve ends at this multiple of the odds of the highest threshold that was chosen, or
# else of the odds of the event.
_BEYOND_CHOSEN, _BEYOND_PREVALENCE = 3, 6


def _draw_chance(ax: "Axes") -> Guide:
    """Draw the diagonal, and make both axes run from 0 to 1."""
    chance = Guide("Chance")
    ax.plot([0, 1], [0, 1], **chance.line)
    ax.set(xlim=UNIT_AXIS, ylim=UNIT_AXIS)
    return chance


def _only_series(chart: ChartData) -> Series | None:
    """Return the line if just one model is drawn, whose chart has room for marks."""
    return chart.legend[0] if len(chart.legend) == 1 and not chart.by_class else None


def _best_points(chart: ChartData, series: Series, rule: str) -> list[Any]:
    """Return a model's row of the table `thresholds` for a rule, if it has a threshold."""
    rows = chart.other_table("thresholds", series.name)
    return [row for row in rows if row.rule == rule and not np.isnan(row.threshold)]


def roc(ax: "Axes", chart: ChartData) -> Legend:
    """Draw the ROC curves."""
    chance = _draw_chance(ax)
    for series, points in chart.series():
        ax.plot([0, *(1 - points["specificity"])], [0, *points["sensitivity"]], **series.line)
    if only := _only_series(chart):
        _mark_ks(ax, chart, only)
    ax.set(xlabel="1 − specificity", ylabel="Sensitivity")
    return chart.legend_with(chance)


def _mark_ks(ax: "Axes", chart: ChartData, series: Series) -> None:
    """Mark the KS, which is the curve's height over the diagonal at Youden's threshold."""
    ks = chart.estimate(series.name, "ks")
    for point in _best_points(chart, series, "youden"):
        x, y = 1 - point.specificity, point.sensitivity
        if np.isclose(y - x, ks):
            ax.plot([x, x], [x, y], color=INK, linewidth=0.8)
            name_line(ax, f" KS {digits.figure(ks)}", (x, x + 0.7 * ks), ha="left", color=INK)


def precision_recall(ax: "Axes", chart: ChartData) -> None:
    """Draw the precision-recall curves, with the prevalence and any precision that is required."""
    for series, points in chart.series():
        precision = [points["precision"].iloc[0], *points["precision"]]
        ax.step([0, *points["sensitivity"]], precision, where="pre", **series.line)
        _mark_required_precision(ax, chart, series)
    if not chart.by_class:
        prevalence = chart.table["precision"].iloc[-1]  # when every row is called positive
        ax.axhline(prevalence, **GUIDE)
        if prevalence < 0.15:  # there is no room below the line
            name_line(ax, "Prevalence", (0.01, prevalence + 0.01), ha="left", va="bottom")
        else:
            name_line(ax, "Prevalence", (0.01, prevalence - 0.02), ha="left", va="top")
    required = chart.targets.get("precision")
    if required is not None:
        ax.axhline(required, color=INK, linewidth=0.8)
        name_line(ax, "Required", (1, required - 0.02), ha="right", color=INK)
    ax.set(xlabel="Sensitivity (recall)", ylabel=chart.words("Precision"))
    ax.set(xlim=UNIT_AXIS, ylim=UNIT_AXIS)


def _mark_required_precision(ax: "Axes", chart: ChartData, series: Series) -> None:
    """Put a dot where a model reaches the required precision, with its threshold if
    there is room.
    """
    rule = rule_of_target("precision", chart.targets.get("precision", np.nan))
    for point in _best_points(chart, series, rule):
        spot = (point.sensitivity, point.precision)
        ax.plot(*spot, "o", color=series.colour, markeredgecolor="white", markersize=6)
        if _only_series(chart):
            text = f"{chart.words('threshold')} {chart.cutoff(point.threshold, series.name)}"
            side = "right" if spot[0] > 0.6 else "left"
            ax.annotate(text, spot, (0, 6), textcoords="offset points", color=INK, ha=side)


def _about_precision(chart: ChartData) -> str:
    return (
        say("caption.required_precision", words=chart.words) if "precision" in chart.targets else ""
    )


def gains(ax: "Axes", chart: ChartData) -> Legend:
    """Draw the share of the events that is found against the share of the rows that is called."""
    chance = _draw_chance(ax)
    if not chart.by_class:
        prevalence = chart.table["precision"].iloc[-1]
        ax.plot([0, prevalence, 1], [0, 1, 1], ":", color=GUIDE["color"], linewidth=1)
        side = {"ha": "left" if prevalence < 0.6 else "right", "va": "bottom"}
        name_line(ax, "Perfect model", (prevalence, 1.01), 0, **side)
        ax.set(ylim=(UNIT_AXIS[0], 1.08))
    for series, points in chart.series():
        ax.plot([0, *points["called_positive"]], [0, *points["sensitivity"]], **series.line)
    ax.set(
        xlabel=chart.words.fill(_SHARE_OF_ROWS),
        ylabel=chart.words.fill("Share of {positives found}"),
    )
    return chart.legend_with(chance)


def lift(ax: "Axes", chart: ChartData) -> None:
    """Draw the precision over the prevalence against the share of the rows that is called."""
    ax.axhline(1, **GUIDE)
    name_line(ax, "Chance", (0.01, 1), ha="left", va="bottom")
    for series, points in chart.series():
        ax.plot(points["called_positive"], points["lift"], **series.line)
    ax.set(xlabel=chart.words.fill(_SHARE_OF_ROWS), ylabel="Lift", xlim=UNIT_AXIS, ylim=(0, None))


def _bands_to_draw(chart: ChartData) -> dict[Series, list[Any]]:
    """Return the filled bands of each model, unless the models are too many for points."""
    if len(chart.legend) > _MOST_GROUPED:
        return {}
    drawn = {}
    for series in chart.legend:
        bands = chart.other_table("grades", series.name)
        if bands := [band for band in bands if band.observed >= 0 and band.n >= _FEWEST_IN_A_POINT]:
            drawn[series] = bands
    # With few events the bars are so long that two models' would hide the curves.
    events = [band.n * band.observed for bands in drawn.values() for band in bands]
    return {} if len(drawn) > 1 and np.mean(events) < _EVENTS_FOR_SHORT_BARS else drawn


def calibration(ax: "Axes", chart: ChartData) -> Legend:
    """Draw the calibration curves, with their bands, the grouped points and the distribution."""
    ideal = draw_ideal(ax, (0, 1))
    for series, points in chart.series():
        ax.plot(points["probability"], points["observed"], **series.line)
        if len(chart.legend) <= _MOST_BANDS:
            band = (points["probability"], points["low"], points["high"])
            # A band that has exploded would only look like a spike in the risk.
            has_a_hold = points["high"] - points["low"] < _WIDEST_BAND
            ax.fill_between(
                *band, where=has_a_hold.tolist(), color=series.colour, alpha=0.12, linewidth=0
            )
    highest = [chart.table[["probability", "observed"]].to_numpy().max()]
    limits_of_bands: list[float] = []
    for series, bands in _bands_to_draw(chart).items():
        series.whiskers(ax, bands)
        highest += [max(band.predicted, band.observed) for band in bands]
        limits_of_bands += [band.high for band in bands]
    # Rare events would huddle in a corner of the whole range.
    top = min(1.0, np.nanmax([1.15 * np.nanmax(highest), *limits_of_bands]))
    limits = (-0.02 * top, 1.02 * top)
    ax.set(xlabel=chart.words("Predicted probability"), ylabel=chart.words("Observed proportion"))
    ax.set(xlim=limits, ylim=limits)
    if distributions := _distributions(chart):
        _draw_below(ax, distributions)
    return chart.legend_with(ideal)


def _distributions(chart: ChartData) -> dict[Series, list[Any]]:
    """Return the bins of each model's risks, unless the models are too many to tell apart."""
    if len(chart.legend) > _MOST_BANDS:
        return {}
    bins = {series: chart.other_table("risk_distribution", series.name) for series in chart.legend}
    return bins if all(bins.values()) else {}


def _draw_below(ax: "Axes", distributions: dict[Series, list[Any]]) -> None:
    """Draw the distributions of the risks on one scale, in a strip that is added below 0."""
    densities = {
        series: np.array([part.share / (part.end - part.start) for part in bins])
        for series, bins in distributions.items()
    }
    tallest = max(density.max() for density in densities.values())
    for series, bins in distributions.items():
        edges = [bins[0].start, *(part.end for part in bins)]
        heights = _STRIP * np.append(densities[series], 0) / tallest
        look: dict[str, Any] = {"color": series.colour, "alpha": 0.4, "linewidth": 0}
        ax.fill_between(edges, heights, step="post", transform=ax.get_xaxis_transform(), **look)
    bottom, top = ax.get_ylim()
    ax.set(ylim=(bottom - (top - bottom) * _STRIP / (1 - _STRIP), top))
    ax.yaxis.set_major_formatter(lambda value, _: f"{value:.10g}" if value >= 0 else "")


def _about_calibration(chart: ChartData) -> str:
    drawn = _bands_to_draw(chart)
    is_any_left_out = any(
        0 < band.n < _FEWEST_IN_A_POINT
        for series in drawn
        for band in chart.other_table("grades", series.name)
    )
    return say(
        "caption.calibration",
        has_band=len(chart.legend) <= _MOST_BANDS,
        has_distribution=bool(_distributions(chart)),
        has_points=bool(drawn),
        fewest=_FEWEST_IN_A_POINT if is_any_left_out else None,
        are_graded=all(series.name in chart.graded for series in chart.legend),
        baseline=chart.baseline,
        words=chart.words,
    )


def _is_at_prevalence(chart: ChartData) -> bool:
    return bool(chart.table["net_benefit_at_prevalence"].notna().any())


def decision_curve(ax: "Axes", chart: ChartData) -> Legend:
    """Draw each model's net benefit, beside that of acting on all rows and on none."""
    benefit, of_all = "net_benefit", "treat_all"
    if _is_at_prevalence(chart):
        benefit, of_all = "net_benefit_at_prevalence", "treat_all_at_prevalence"
    by_threshold = chart.table.sort_values("threshold")
    on_all = Guide(chart.words.fill("{Act on} all"))
    on_none = Guide(chart.words.fill("{Act on} none"), INK, "solid")
    ax.axhline(0, **on_none.line)
    for series, points in chart.series():
        ax.plot(points["threshold"], points[benefit], **series.line)
    # It lies on top, or a model that calls every row positive would hide it.
    (line_of_all,) = ax.plot(by_threshold["threshold"], by_threshold[of_all], **on_all.line)
    line_of_all.set_zorder(3)

    legend: list[Series | Guide] = [*chart.legend, on_all, on_none]
    if only := _only_series(chart):
        legend[0] = replace(only, name="Use the model")
    chosen = sorted({row.threshold for rows in _at_thresholds(chart).values() for row in rows})
    if chosen:
        marked = Guide(chart.words.fill("Chosen {threshold}"), INK, "dotted")
        legend.append(marked)
        for threshold in chosen:
            ax.axvline(threshold, **marked.line)

    prevalence = _prevalence(chart)
    end = min(_last_that_matters(chosen, prevalence), by_threshold["threshold"].iloc[-1])
    top = max(chart.table[[benefit, of_all]].max().max(), *_draw_gains(ax, chart, prevalence), 1e-6)
    ax.set(xlabel=chart.words.fill("{Threshold} probability"), ylabel="Net benefit")
    at_chosen = chart.table[chart.table["threshold"] <= max(chosen, default=0)]
    bottom = min(-0.2 * top, 1.15 * at_chosen[benefit].to_numpy().min(initial=0))
    ax.set(xlim=(-0.02 * end, 1.02 * end), ylim=(bottom, 1.1 * top))
    return legend


def _prevalence(chart: ChartData) -> float:
    """Return it from the net benefit of acting on all, which is (prevalence − t) / (1 − t)."""
    first = chart.table.iloc[0]
    of_all = first["treat_all_at_prevalence" if _is_at_prevalence(chart) else "treat_all"]
    return float(of_all * (1 - first["threshold"]) + first["threshold"])


def _at_thresholds(chart: ChartData) -> dict[Series, list[Any]]:
    return {series: chart.other_table("at_thresholds", series.name) for series in chart.legend}


def _last_that_matters(chosen: list[float], prevalence: float) -> float:
    """Return the threshold at which a decision curve ends."""
    risk, multiple = prevalence, _BEYOND_PREVALENCE
    if chosen and chosen[-1] > 0:
        risk, multiple = min(chosen[-1], 1), _BEYOND_CHOSEN
    return multiple * risk / (1 - risk + multiple * risk)


def _gains_to_draw(chart: ChartData) -> list[tuple[Series, Any]]:
    """Return the gains over treating all that have intervals, unless the models are many."""
    if len(chart.legend) > _MOST_GROUPED:
        return []
    return [
        (series, row)
        for series, rows in _at_thresholds(chart).items()
        for row in rows
        if row.measure == "net_benefit_gain" and row.low < row.high
        if row.threshold < _prevalence(chart)  # beyond that, treating none is the one to beat
    ]


def _draw_gains(ax: "Axes", chart: ChartData, prevalence: float) -> list[float]:
    """Draw each gain's interval, measured from the line of treating all, and return their tops."""
    from matplotlib.transforms import offset_copy

    gains = _gains_to_draw(chart)
    models = list(dict.fromkeys(series for series, _ in gains))
    tops = []
    for series, gain in gains:
        of_all = (prevalence - gain.threshold) / (1 - gain.threshold)
        ends = [of_all + gain.low, of_all + gain.high]
        (bar,) = ax.plot([gain.threshold] * 2, ends, color=series.colour, marker="_", linewidth=1.2)
        # The models' bars stand side by side, or one would hide another.
        sideways = _BETWEEN_BARS * (models.index(series) - (len(models) - 1) / 2)
        bar.set_transform(
            offset_copy(ax.transData, ax.get_figure(root=True), sideways, units="points")
        )
        tops.append(ends[1])
    return tops


def _about_decisions(chart: ChartData) -> str:
    return say(
        "caption.decision_curve",
        is_at_prevalence=_is_at_prevalence(chart),
        has_bars=bool(_gains_to_draw(chart)),
        words=chart.words,
    )


def score_distribution(ax: "Axes", chart: ChartData) -> list[Series]:
    """Draw a histogram of the scores in each class, and return their legend."""
    legend = [Series("", PURPLE), Series("", BLACK)]  # unlike the first models' colours
    for position, (of_class, bins) in enumerate(chart.series()):
        legend[position] = replace(legend[position], name=of_class.name)
        colour = legend[position].colour
        bins = bins.sort_values("start")
        edges = [*bins["start"], bins["end"].iloc[-1]]
        ax.stairs(bins["share"], edges, color=colour, fill=True, alpha=0.2)
        ax.stairs(bins["share"], edges, color=colour)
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
        by_class=True,
        title="Scores by outcome",
    ),
}
