"""caret's `calibration` and `lift`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._core.arrays import Floats, ratio
from rbridge_metrics._core.closed_forms import exact_binomial
from rbridge_metrics._errors import InputError
from rbridge_metrics._io.drop_ins import drop_in, numbers, warn
from rbridge_metrics._io.r_models import probability_column
from rbridge_metrics._io.r_objects import is_r_file
from rbridge_metrics._phrases import listed, quoted
from rbridge_metrics.caret import _inputs, _resample
from rbridge_metrics.caret._inputs import Factor
from rbridge_metrics.caret._misleading import warn_of_dropped_rows
from rbridge_metrics.caret._resample import ResampleFrame

_MOST_CUTS = 1_000_000


@dataclass(frozen=True, eq=False)
class CalibrationTable:
    """`data` has a row for each model and bin. `class_` is the event."""

    data: pd.DataFrame
    cuts: int
    class_: str
    probNames: list[str]


@dataclass(frozen=True, eq=False)
class LiftTable:
    """`data` has a row for each model and cutoff. `pct` is the percentage of events."""

    data: pd.DataFrame
    class_: str
    probNames: list[str]
    pct: float


@drop_in
def calibration(x: Any, data: Any = None, class_: Any = None, cuts: Any = 11) -> CalibrationTable:
    """Return the percentage of events, with its exact interval, in bins of predicted probability.

    Args:
        x: A formula such as `"obs ~ glm + knn"`, which names columns of `data`, or the path of a
            saved `train` object or tidymodels result.
        data: The frame or mapping that the formula refers to.
        class_: The class whose probabilities these are. The default is the first level.
        cuts: The number of bins of equal width, or the breaks between the bins.

    Returns:
        An object with `data`, `cuts`, `class_` and `probNames`. No plot is drawn.

    Example:
        >>> data = {"obs": ["a", "a", "b", "b"], "p": [0.9, 0.4, 0.3, 0.1]}
        >>> caret.calibration("obs ~ p", data, cuts=2).data["Count"].tolist()
        [1.0, 1.0]
    """
    event, models = _scores(x, data, class_)
    breaks = _cuts(cuts, extra=1)
    bins = _bin_labels(breaks)
    tables = {}
    for name, (truth, score) in models.items():
        if truth.isna().any() or not ((score >= 0) & (score <= 1)).all():
            raise InputError(
                f"{quoted(name)} needs a class and a probability from 0 to 1 in every row. "
                "Leave out the rows that lack them."
            )
        bin_of_row = np.searchsorted(breaks[1:], score)
        rows = np.bincount(bin_of_row, minlength=len(bins))
        events = np.bincount(bin_of_row, weights=truth == event, minlength=len(bins))
        low, high = exact_binomial(events, rows, 0.95)
        tables[name] = {
            "bin": pd.Categorical(bins, bins),
            "Percent": 100 * ratio(events, np.maximum(rows, 1)),
            "Lower": 100 * low,
            "Upper": 100 * high,
            "Count": events,
            "midpoint": 50 * (breaks[:-1] + breaks[1:]),
        }
    table = _stacked("calibModelVar", tables)
    if table["Lower"].isna().any():
        warn("As in caret, a bin without rows has a Percent of 0. Its Lower and Upper are NaN.")
    return CalibrationTable(table, len(bins), event, list(models))


@drop_in
def lift(
    x: Any, data: Any = None, class_: Any = None, *, cuts: Any = None, labels: Any = None
) -> LiftTable:
    """Return the events found, and the lift, among the rows at or above each cutoff.

    Args:
        x: A formula such as `"obs ~ glm + knn"`, which names columns of `data`, or the path of a
            saved `train` object or tidymodels result.
        data: The frame or mapping that the formula refers to.
        class_: The class whose probabilities these are. The default is the first level.
        cuts: The cutoffs, or how many to space evenly from 1 to 0. The default is every distinct
            score.
        labels: A mapping from each model to the name to show for it.

    Returns:
        An object with `data`, `pct`, `class_` and `probNames`. No plot is drawn.

    Example:
        >>> data = {"obs": ["a", "a", "b", "b"], "p": [0.9, 0.4, 0.3, 0.1]}
        >>> caret.lift("obs ~ p", data, cuts=3).data["CumEventPct"].tolist()
        [0.0, 50.0, 100.0]
    """
    event, models = _scores(x, data, class_)
    # caret repeats every row once for each term of the formula.
    repeats = 1 if data is None else len(models)
    if repeats > 1:
        warn(
            f"As in caret, events and n are {repeats} times the real counts, since the formula has "
            f"{repeats} models. The other columns are right."
        )
    tables, shares = {}, []
    for name, (truth, score) in models.items():
        known = truth.notna() & ~np.isnan(score)
        warn_of_dropped_rows(int((~known).sum()), len(known))
        is_event = np.asarray(truth == event)
        shares.append(np.nan if truth.isna().any() else float(is_event.mean()))
        if cuts is None:
            cutoffs = pd.unique(np.concatenate([[1], np.unique(score[known])[::-1], [0]]))
        else:
            cutoffs = _cuts(cuts, extra=0)[::-1]
        tables[name] = _gains(score[known], is_event[known], cutoffs, repeats)
    table = _stacked("liftModelVar", tables)
    if labels is not None:
        if not isinstance(labels, Mapping) or set(labels) != set(models):
            raise InputError(f"labels must map each of {listed(list(models))} to a name.")
        table["originalName"] = table["liftModelVar"].astype(str)
        table["liftModelVar"] = table["originalName"].map(labels)
    return LiftTable(table, event, list(models), 100 * shares[0])


def _gains(score: Floats, is_event: np.ndarray, cutoffs: Floats, repeats: int) -> dict[str, Any]:
    """Return the columns of caret's table, for the rows at or above each cutoff."""
    of_events = np.sort(score[is_event])
    of_others = np.sort(score[~is_event])
    tp = len(of_events) - np.searchsorted(of_events, cutoffs)
    fp = len(of_others) - np.searchsorted(of_others, cutoffs)
    sensitivity = ratio(tp, len(of_events))
    precision = ratio(tp, tp + fp)
    return {
        "cuts": cutoffs,
        "events": tp * repeats,
        "n": (tp + fp) * repeats,
        "Sn": sensitivity,
        "Sp": ratio(len(of_others) - fp, len(of_others)),
        "EventPct": 100 * np.nan_to_num(precision),
        "CumEventPct": 100 * sensitivity,
        "lift": ratio(precision, ratio(len(of_events), len(score))),
        "CumTestedPct": 100 * ratio(tp + fp, len(score)),
    }


def _scores(x: Any, data: Any, named: Any) -> tuple[str, dict[str, tuple[Factor, Floats]]]:
    """Return the event, and each model's observed classes and scores."""
    if not _resample.is_path(x) or (data is None) == (_is_formula(x)):
        raise InputError(
            'Pass a formula such as "obs ~ glm + knn" with a data frame, or else only the path of '
            "a saved model."
        )
    if data is None:
        saved = _resample.saved_models(x)
        rows = {model.name: _resample.unweighted(model) for model in saved}
        for model in saved:
            event = _inputs.one_class(
                saved[0].event if named is None else named, "class_", list(model.levels)
            )
        column = probability_column(event)
        return event, {
            name: (table["obs"].array, table[column].to_numpy()) for name, table in rows.items()
        }
    frame, (outcome, *terms) = ResampleFrame(data), _terms(x)
    truth = _inputs.factor(frame[outcome], outcome)
    levels = _inputs.levels_of(truth)
    if len(levels) < 2:
        raise InputError(f"{quoted(outcome)} must have two classes, but has {listed(levels)}.")
    event = _inputs.one_class(levels[0] if named is None else named, "class_", levels)
    models = {term: (truth, frame.probability(term)) for term in terms}
    if named is None:
        _warn_if_reversed(truth, models, event)
    return event, models


def _is_formula(x: Any) -> bool:
    return isinstance(x, str) and "~" in x and not is_r_file(x)


def _terms(formula: str) -> Iterator[str]:
    outcome, _, models = formula.partition("~")
    return (term.strip().strip("`") for term in (outcome, *models.split("+")))


def _warn_if_reversed(truth: Factor, models: dict[str, tuple[Factor, Floats]], event: str) -> None:
    for name, (_, score) in models.items():
        means = pd.Series(score).groupby(np.asarray(truth == event)).mean()
        if means.get(True, np.nan) < means.get(False, np.nan):
            warn(
                f"As in caret, the first level, {quoted(event)}, is the event, yet {quoted(name)} "
                "is lower in its rows. If it is the probability of another class, name that class "
                "with class_=."
            )


def _cuts(cuts: Any, extra: int) -> Floats:
    """Return cutoffs that rise from 0 to 1. One number asks for that many, and `extra` more."""
    given = numbers(cuts, "cuts")
    if len(given) == 1 and given[0] in range(2 - extra, _MOST_CUTS + 1):
        steps = int(given[0]) + extra - 1
        # Each function rounds its steps as R does, since a score often lies exactly on one.
        return np.arange(steps + 1) / steps if extra else np.linspace(0, 1, steps + 1)
    if len(given) < 2 or not ((given >= 0) & (given <= 1)).all():
        raise InputError(
            f"cuts must be a whole number from {2 - extra} to {_MOST_CUTS:,}, or several values "
            "from 0 to 1."
        )
    return np.union1d(given, [0, 1])


def _bin_labels(breaks: Floats) -> list[str]:
    """Return labels as R's `cut` writes them: with three digits, or as many as tell
    breaks apart.
    """
    for digits in range(3, 18):
        ends = [f"{end:.{digits}g}" for end in breaks]
        if len(set(ends)) == len(ends):
            break
    bins = [f"({low},{high}]" for low, high in pairwise(ends)]
    bins[0] = f"[{ends[0]},{ends[1]}]"
    return bins


def _stacked(key: str, tables: dict[str, dict[str, Any]]) -> pd.DataFrame:
    frames = [pd.DataFrame({key: name} | columns) for name, columns in tables.items()]
    return pd.concat(frames, ignore_index=True)
