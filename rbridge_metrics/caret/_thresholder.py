"""caret's `thresholder`."""

from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._core.confusion import Confusion
from rbridge_metrics._core.counts import Counts
from rbridge_metrics._data.drop_in_calls import drop_in, warn
from rbridge_metrics._data.drop_in_vectors import labels, numbers
from rbridge_metrics._data.r_objects.model import probability_column
from rbridge_metrics._errors import InputError, listed
from rbridge_metrics._tasks.classes.whole_table import accuracy
from rbridge_metrics.caret import _held_out, _inputs, _statistics
from rbridge_metrics.caret._differences import chosen
from rbridge_metrics.caret._resample import ResampleFrame


@drop_in
def thresholder(
    x: Any, threshold: Any, final: bool = True, statistics: Any = "all"
) -> pd.DataFrame:
    """The statistics of a two-class model at each threshold, averaged over the resamples.

    Args:
        x: The path of a saved `train` object or tidymodels result, or a frame like `fit$pred`
            with `obs`, `Resample`, and the first class's probability in a column named after it.
        threshold: One or more thresholds. A row is predicted as the first class when its
            probability is above the threshold.
        final: Whether to use only the best tuning of a saved `train`, or else every tuning whose
            predictions it kept.
        statistics: The names of the statistics to return, or `"all"`.

    Example:
        >>> data = {"obs": ["a", "a", "b"], "a": [0.9, 0.4, 0.2], "Resample": ["1", "1", "1"]}
        >>> caret.thresholder(data, [0.3, 0.5], statistics="Sensitivity")["Sensitivity"].tolist()
        [1.0, 0.5]
    """
    cutoffs = np.unique(numbers(threshold, "threshold"))
    if not len(cutoffs) or not ((cutoffs >= 0) & (cutoffs <= 1)).all():
        raise InputError("threshold must be one or more numbers from 0 to 1.")
    if not _held_out.is_path(x):
        return _means(ResampleFrame(x), cutoffs, statistics)
    models = _held_out.saved_models(x, every_tuning=not final)
    several = len({model.name for model in models}) > 1
    tables = []
    for model in models:
        rows, first = _held_out.unweighted(model), model.levels[0]
        frame = {"obs": rows["obs"], "Resample": rows["fold"]}
        score = rows[probability_column(first)].to_numpy()
        table = _means(ResampleFrame(frame), cutoffs, statistics, score)
        keys = ({"model": model.name} if several else {}) | model.tuning
        tables.append(pd.concat([pd.DataFrame(keys, table.index), table], axis=1))
    return pd.concat(tables, ignore_index=True)


def _means(
    frame: ResampleFrame, cutoffs: Floats, statistics: Any, score: Floats | None = None
) -> pd.DataFrame:
    truth = _inputs.factor(frame["obs"], "obs")
    levels = _inputs.levels_of(truth)
    if len(levels) != 2:
        raise InputError(f"thresholder is for two classes, not {len(levels):,}: {listed(levels)}.")
    score = frame.probability(levels[0]) if score is None else score
    known = truth.notna() & ~np.isnan(score)
    figures = pd.concat(
        _at_cutoffs(score[at][known[at]], truth.codes[at][known[at]] == 0, cutoffs)
        for at in _held_out.folds(frame).values()
    )
    if labels(statistics) != ["all"]:
        figures = figures[chosen(statistics, "statistics", list(figures.columns))]
    if gaps := list(figures.columns[figures.isna().any()]):
        warn(
            f"At some thresholds, {listed(gaps)} had no value in some resamples. As in caret, "
            "each mean is over the other resamples."
        )
    return figures.groupby(level=0).mean().reset_index(names="prob_threshold")


def _at_cutoffs(score: Floats, is_event: np.ndarray, cutoffs: Floats) -> pd.DataFrame:
    sides = np.sort(score[is_event]), np.sort(score[~is_event])
    fn, tn = (np.searchsorted(side, cutoffs, "right").astype(float) for side in sides)
    c = Counts(len(sides[0]) - fn, len(sides[1]) - tn, fn, tn)
    table = _statistics.by_class(c, None).set_axis(cutoffs)
    cells = np.stack([c.tp, c.fn, c.fp, c.tn], axis=-1).reshape(-1, 2, 2)
    confusions = [Confusion.from_table(each) for each in cells]
    return table.assign(
        Accuracy=[float(accuracy(each)) for each in confusions],
        Kappa=[_statistics.kappa(each) for each in confusions],
        J=table["Sensitivity"] + table["Specificity"] - 1,
        Dist=np.hypot(1 - table["Sensitivity"], 1 - table["Specificity"]),
    )
