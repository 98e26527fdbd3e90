"""Whatever `prediction` is given, as one vector of scores and one ordered factor per run."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._data.collation import collate
from rbridge_metrics._data.containers import as_pandas, is_sequence
from rbridge_metrics._data.drop_in_vectors import (
    is_factor,
    is_logical,
    is_numeric,
    labels,
    numbers,
    require_same_length,
    vector,
)
from rbridge_metrics._data.r_vectors import as_character, as_factor, from_r
from rbridge_metrics._errors import InputError, counted, listed, quoted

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
    """Words that say which run a message is about, when there are several."""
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
    """Whether the labels are text or a factor, which R sorts by spelling."""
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
