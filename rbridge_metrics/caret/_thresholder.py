"""caret's `thresholder`."""

from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._core.counts import Confusion, Counts
from rbridge_metrics._errors import InputError
from rbridge_metrics._io.drop_ins import drop_in, labels, numbers, warn
from rbridge_metrics._io.r_models import probability_column
from rbridge_metrics._phrases import listed
from rbridge_metrics._tasks.classes.whole_table import accuracy
from rbridge_metrics.caret import _inputs, _resample, _statistics
from rbridge_metrics.caret._paired_tests import chosen
from rbridge_metrics.caret._resample import ResampleFrame


@drop_in
def thresholder(
    x: Any, threshold: Any, final: bool = True, statistics: Any = "all"
) -> pd.DataFrame:
    """Return the statistics of a two-class model at each threshold, averaged over the resamples.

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
    if not _resample.is_path(x):
        return _means(ResampleFrame(x), cutoffs, statistics)
    models = _resample.saved_models(x, every_tuning=not final)
    several = len({model.name for model in models}) > 1
    tables = []
    for model in models:
        rows, first = _resample.unweighted(model), model.levels[0]
        frame = {"obs": rows["obs"], "Resample": rows["fold"]}
        score = rows[probability_column(first)].to_numpy()
        table = _means(ResampleFrame(frame), cutoffs, statistics, score)
        keys = ({"model": model.name} if several else {}) | model.tuning
        tables.append(pd.concat([pd.DataFrame(keys, table.index), table], axis=1))
    return pd.concat(tables, ignore_index=True)


def _means(
    frame: ResampleFrame, cutoffs: Floats, statistics: Any, score: Floats | None = None
) -> pd.DataFrame:
    """Return the mean over the resamples of each statistic at each cutoff."""
    truth = _inputs.factor(frame["obs"], "obs")
    levels = _inputs.levels_of(truth)
    if len(levels) != 2:
        raise InputError(f"thresholder is for two classes, not {len(levels):,}: {listed(levels)}.")
    score = frame.probability(levels[0]) if score is None else score
    known = truth.notna() & ~np.isnan(score)
    figures = pd.concat(
        _at_cutoffs(score[rows][known[rows]], truth.codes[rows][known[rows]] == 0, cutoffs)
        for rows in _resample.folds(frame).values()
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
    """Return one resample's statistics, with a row for each cutoff. An event lies above it."""
    of_events = np.sort(score[is_event])
    of_others = np.sort(score[~is_event])
    fn = np.searchsorted(of_events, cutoffs, "right").astype(float)
    tn = np.searchsorted(of_others, cutoffs, "right").astype(float)
    counts = Counts(tp=len(of_events) - fn, fp=len(of_others) - tn, fn=fn, tn=tn)
    table = _statistics.by_class(counts, None).set_axis(cutoffs)
    cells = np.stack([counts.tp, counts.fn, counts.fp, counts.tn], axis=-1).reshape(-1, 2, 2)
    confusions = [Confusion.from_table(at_cutoff) for at_cutoff in cells]
    return table.assign(
        Accuracy=[float(accuracy(confusion)) for confusion in confusions],
        Kappa=[_statistics.kappa(confusion) for confusion in confusions],
        J=table["Sensitivity"] + table["Specificity"] - 1,
        Dist=np.hypot(1 - table["Sensitivity"], 1 - table["Specificity"]),
    )
