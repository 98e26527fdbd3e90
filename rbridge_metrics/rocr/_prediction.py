"""ROCR's `prediction`."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._errors import InputError
from rbridge_metrics._io.drop_ins import (
    drop_in,
    is_factor,
    is_logical,
    is_numeric,
    labels,
    numbers,
    require_same_length,
    vector,
    warn,
)
from rbridge_metrics._io.factors import as_character, as_factor, collate
from rbridge_metrics._io.frames import as_pandas, is_sequence
from rbridge_metrics._io.from_rpy2 import from_r
from rbridge_metrics._phrases import counted, listed, quoted
from rbridge_metrics.rocr import _measures
from rbridge_metrics.rocr._formulas import Run

_SCORES_FIRST = "Pass scores first and labels second; code predicted classes as 0 and 1."


def read_runs(predictions: Any, truth: Any) -> tuple[list[np.ndarray], list[pd.Series]]:
    """Split both arguments into runs of equal length, with no score missing."""
    score_runs, label_runs = _split("predictions", predictions), _split("labels", truth)
    if len(score_runs) != len(label_runs):
        raise InputError(
            f"predictions has {counted(len(score_runs), 'run')} but labels has {len(label_runs)}. "
            "Each column, or each vector in a list, is a run and needs labels of its own; "
            "of class probabilities, pass the event's column alone."
        )
    scores = []
    for index, (score, label) in enumerate(zip(score_runs, label_runs, strict=True)):
        where = in_run(index, len(score_runs))
        require_same_length(where, predictions=score, labels=label)
        _refuse_missing("predictions", score.isna().to_numpy(), where)
        scores.append(numbers(score, f"predictions{where}", logical=False, fix=_SCORES_FIRST))
        _refuse_missing("labels", label.isna().to_numpy() & np.isfinite(scores[-1]), where)
    return scores, label_runs


def in_run(index: int, runs: int) -> str:
    """Return words that say which run a message is about, when there are several."""
    return f" in run {index + 1}" if runs > 1 else ""


def ordered_labels(runs: list[pd.Series], label_ordering: Any) -> list[pd.Categorical]:
    """Give all runs the same two levels: the negative class, then the event."""
    factor = _pooled(runs)
    if label_ordering is not None:
        levels = _chosen_levels(factor, label_ordering, has_text(runs))
    elif factor.ordered or not is_factor(runs[0]):
        levels = list(factor.categories)
    else:
        levels = collate(factor.categories)
    if len(levels) != 2:
        unused = len(factor.remove_unused_categories().categories) == 2
        raise InputError(
            f"labels has {counted(len(levels), 'class', 'classes')} ({listed(levels)}), but ROCR "
            "compares exactly two. "
            + (
                "Drop the unused levels with remove_unused_categories()."
                if unused
                else "Pass the scores first and then the labels, with rows of both classes."
            )
        )
    factor = factor.set_categories(levels, ordered=True)
    ends = np.cumsum([len(run) for run in runs])
    return [factor[end - len(run) : end] for run, end in zip(runs, ends, strict=True)]


def has_text(runs: list[pd.Series]) -> bool:
    """Return whether the labels are text or a factor, which R sorts by spelling."""
    return not (is_numeric(runs[0]) or is_logical(runs[0]))


def is_ordered(runs: list[pd.Series]) -> bool:
    return is_factor(runs[0]) and bool(runs[0].cat.ordered)


def _split(name: str, values: Any) -> list[pd.Series]:
    values = as_pandas(values)
    runs: list[Any]
    if isinstance(values, pd.DataFrame | Mapping):
        runs = [run for _, run in values.items()]
    elif isinstance(values, list | tuple):
        runs = list(values) if values and pd.api.types.is_list_like(values[0]) else [values]
    elif len(getattr(values, "shape", ())) == 2 and is_sequence(values):
        runs = list(np.asanyarray(values).T)
    else:
        runs = [values]
    vectors = [vector(run, name) for run in runs if pd.api.types.is_list_like(from_r(run))]
    if not runs or len(vectors) < len(runs) or not all(map(len, vectors)):
        raise InputError(
            f"{name} must be a vector with at least one value or, for several runs, "
            "a list, matrix or frame of such vectors."
        )
    return vectors


def _refuse_missing(name: str, missing: np.ndarray, where: str) -> None:
    if missing.any():
        raise InputError(
            f"{name} has {counted(int(missing.sum()), 'missing value')}{where} (first at row "
            f"{missing.argmax() + 1:,}). Leave those rows out of both predictions and labels."
        )


def _pooled(runs: list[pd.Series]) -> pd.Categorical:
    if any(map(is_factor, runs)):
        if any(run.dtype != runs[0].dtype for run in runs):
            raise InputError(
                "labels must have the same categories in every run. Give all runs one "
                "CategoricalDtype, or pass plain labels."
            )
        return as_factor(pd.concat(runs)).rename_categories(as_character)
    return as_factor(pd.concat(runs))


def _chosen_levels(factor: pd.Categorical, label_ordering: Any, text: bool) -> list[str]:
    if factor.ordered:
        raise InputError(
            "labels is an ordered Categorical, whose last level is the event. "
            "Leave label_ordering out, or pass labels.as_unordered()."
        )
    present = list(factor.remove_unused_categories().categories)
    wanted = [] if isinstance(label_ordering, set) else labels(label_ordering)
    if not text:
        # Among numbers it is the value that counts: 1, 1.0 and True are one label.
        spelling = {_value(level): level for level in present}
        wanted = [spelling.get(_value(label), label) for label in wanted]
    if sorted(wanted) != sorted(present):
        raise InputError(
            f"label_ordering must list the negative class, then the event. It is "
            f"{listed(wanted) or quoted(label_ordering)}, but the labels are {listed(present)}."
        )
    return wanted


def _value(label: str) -> float | str:
    try:
        return float({"FALSE": "0", "TRUE": "1"}.get(label, label))
    except ValueError:
        return label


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
    warn_of_first(list(map(_measures.infinite_scores, runs, scores, given)))
    if label_ordering is None and has_text(kept) and not is_ordered(kept):
        warn_of_first([_measures.event_by_spelling(runs)])
    return Prediction(runs)


def warn_of_first(cautions: list[str | None], measure: str | None = None) -> None:
    """Warn the caller of a public function of the first among the cautions about its runs."""
    affected = [(index, caution) for index, caution in enumerate(cautions) if caution]
    if affected:
        index, caution = affected[0]
        if len(cautions) > 1:
            caution += f" These figures are for run {index + 1}; runs affected: {len(affected)}."
        warn(caution, kind=measure)
