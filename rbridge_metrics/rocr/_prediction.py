"""ROCR's `prediction`."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._data.drop_in_calls import drop_in, warn
from rbridge_metrics._errors import InputError
from rbridge_metrics.rocr import _quirks
from rbridge_metrics.rocr._input import has_text, in_run, is_ordered, ordered_labels, read_runs
from rbridge_metrics.rocr._run import Run


class Prediction:
    """The result of `prediction`. Its attributes are R's slots: lists with an entry for each run.

    They are `predictions`, `labels`, `cutoffs`, `tp`, `fp`, `tn`, `fn`, `n_pos`, `n_neg`,
    `n_pos_pred` and `n_neg_pred`. A row is predicted positive when its score is at or above the
    cutoff, and the first cutoff is infinite.
    """

    def __init__(self, runs: list[Run]) -> None:
        self._runs = runs

    # Arrays are handed out as copies, so that changing one cannot change a later measure.
    @cached_property
    def predictions(self) -> list[Floats]:
        return [run.score.copy() for run in self._runs]

    @cached_property
    def labels(self) -> list[pd.Categorical]:
        levels = pd.CategoricalDtype(list(self._runs[0].classes), ordered=True)
        return [
            pd.Categorical.from_codes(run.event.astype(int), dtype=levels) for run in self._runs
        ]

    @cached_property
    def cutoffs(self) -> list[Floats]:
        return [run.cutoffs.copy() for run in self._runs]

    @cached_property
    def tp(self) -> list[Floats]:
        return [run.counts.tp.copy() for run in self._runs]

    @cached_property
    def fp(self) -> list[Floats]:
        return [run.counts.fp.copy() for run in self._runs]

    @cached_property
    def tn(self) -> list[Floats]:
        return [run.counts.tn.copy() for run in self._runs]

    @cached_property
    def fn(self) -> list[Floats]:
        return [run.counts.fn.copy() for run in self._runs]

    @cached_property
    def n_pos(self) -> list[int]:
        return [int(run.ranking.positives) for run in self._runs]

    @cached_property
    def n_neg(self) -> list[int]:
        return [int(run.ranking.negatives) for run in self._runs]

    @cached_property
    def n_pos_pred(self) -> list[Floats]:
        return [run.counts.called_positive for run in self._runs]

    @cached_property
    def n_neg_pred(self) -> list[Floats]:
        return [run.counts.called_negative for run in self._runs]

    def __repr__(self) -> str:
        sizes = [len(run.score) for run in self._runs]
        if len(sizes) == 1:
            return f"A prediction instance\n  with {sizes[0]} data points"
        lengths = "equal" if len(set(sizes)) == 1 else "different"
        return (
            f"A prediction instance\n  with {len(sizes)} cross validation runs ({lengths} lengths)"
        )


@drop_in
def prediction(predictions: Any, labels: Any, label_ordering: Any = None) -> Prediction:
    """Pair scores with their true classes, for `performance`.

    Args:
        predictions: The scores. For several runs, such as the folds of a cross-validation, pass a
            list or dict of vectors, or a matrix or frame with one run in each column.
        labels: The true classes, in the same shape. As in R, the event is the label that sorts
            last, or the last level of an ordered Categorical.
        label_ordering: The negative class and then the event, to override that choice.

    Example:
        >>> pred = rocr.prediction([0.9, 0.8, 0.4, 0.1], [1, 0, 1, 0])
        >>> pred.tp[0].tolist()
        [0.0, 1.0, 1.0, 2.0, 2.0]
    """
    scores, given = read_runs(predictions, labels)
    finite = [np.isfinite(score) for score in scores]
    for index, keep in enumerate(finite):
        if not keep.any():
            raise InputError(
                f"predictions has no finite value{in_run(index, len(scores))}, and ROCR leaves "
                "infinite ones out. Pass their ranks instead."
            )
    kept = [run if keep.all() else run[keep] for run, keep in zip(given, finite, strict=True)]
    runs = [
        Run(score[keep], factor.codes == 1, (factor.categories[0], factor.categories[1]))
        for score, keep, factor in zip(
            scores, finite, ordered_labels(kept, label_ordering), strict=True
        )
    ]
    cautions = [_quirks.infinite_scores(*each) for each in zip(runs, scores, given, strict=True)]
    warn_of_first(cautions)
    if label_ordering is None and has_text(kept) and not is_ordered(kept):
        warn_of_first([_quirks.event_by_spelling(runs)])
    return Prediction(runs)


def warn_of_first(cautions: list[str | None], measure: str | None = None) -> None:
    """Of the cautions about each run, give the first to the caller of a public function."""
    found = [(index, caution) for index, caution in enumerate(cautions) if caution]
    if found:
        index, caution = found[0]
        if len(cautions) > 1:
            caution += f" These figures are for run {index + 1}; runs affected: {len(found)}."
        warn(caution, kind=measure)
