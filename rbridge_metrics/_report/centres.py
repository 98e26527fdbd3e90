"""What a report shows of the mean over centres: its lines in a forest plot, and its sentence."""

from typing import Any

import numpy as np

from rbridge_metrics._core import digits
from rbridge_metrics._report.forest import Line
from rbridge_metrics._report.grid import Entry, Shown, with_interval
from rbridge_metrics._report.selection import Selection
from rbridge_metrics._results.selecting import RANDOM_EFFECTS_SCOPE
from rbridge_metrics._sentences import say

MEAN, NEW_CENTRE = "Mean of centres", "A new centre"


def _pooled(view: Selection, model: str, measure: str) -> Any:
    """Return a figure's row of the table `pooled`, if it has a mean."""
    rows = view.rows("pooled", model, measure=measure, split=view.split)
    return rows[0] if rows and not np.isnan(rows[0].estimate) else None


def lines_of_mean(view: Selection, models: list[str], measure: str) -> list[Line]:
    """Return the lines of each model's mean, and then those of the prediction intervals."""
    means, predictions = [], []
    for model in models:
        mean = view.figure(model, measure, scope=RANDOM_EFFECTS_SCOPE)
        if mean and (row := _pooled(view, model, measure)):
            series = view.series(model)
            of_new_centre = mean._replace(low=row.prediction_low, high=row.prediction_high)
            means.append(Line(MEAN, mean.estimate, mean, series, kind="mean"))
            predictions.append(Line(NEW_CENTRE, np.nan, of_new_centre, series, kind="prediction"))
    return means + predictions


def mean_cell(view: Selection, model: str, measure: str) -> Entry:
    """Return the mean with its interval. One that lacks some centres says how many it has."""
    mean, row = (
        view.figure(model, measure, scope=RANDOM_EFFECTS_SCOPE),
        _pooled(view, model, measure),
    )
    if mean is None or row is None:
        return Entry()
    entry = with_interval(mean.estimate, mean)._replace(shows=Shown("exhibit", "pooled"))
    if row.centres < len(set(view.labels("group")).intersection(view.setup.centres)):
        return entry._replace(aside=f"{entry.aside}, {row.centres} centres")
    return entry


def prediction_cell(view: Selection, model: str, measure: str) -> Entry:
    """Return the prediction interval, with the heterogeneity behind it."""
    row = _pooled(view, model, measure)
    if row is None:
        return Entry()
    return Entry(
        digits.span(row.prediction_low, row.prediction_high),
        say("table.heterogeneity", i2=row.i2, tau2=row.tau2),
        caution=row.caution,
    )


def sentence(view: Selection) -> str:
    """Return what page one says of the best model's means, at the last horizon."""
    model = view.best_model
    means: list[dict[str, Any]] = []
    two_sided = [row for row in view.group_measures if not row.info.better]
    for example in dict.fromkeys([view.group_measures[0], *two_sided[:1]]):
        mean = view.figure(model, example.measure, scope=RANDOM_EFFECTS_SCOPE)
        if mean and (row := _pooled(view, model, example.measure)):
            prediction = digits.span(row.prediction_low, row.prediction_high)
            title = view.title(example.measure)
            means.append(
                {"title": title, "figure": mean, "prediction": prediction, "caution": row.caution}
            )
    if not means:
        return ""
    return say(
        "summary.centres",
        model=view.named(model),
        horizon=view.horizon_name,
        level=view.setup.conf_level,
        means=means,
        in_doubt=[mean["title"] for mean in means if mean["caution"]],
    )
