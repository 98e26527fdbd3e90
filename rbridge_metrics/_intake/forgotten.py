"""The findings on a split, id, repeat or model that the data has, but that was not passed.

Columns are known by their names and labels here, so these findings can only take a green away.
"""

import re
from collections.abc import Iterator
from typing import Any

import pandas as pd

from rbridge_metrics._data.resampling import repeats_among
from rbridge_metrics._data.splits import Stage, stage_of
from rbridge_metrics._findings import Note
from rbridge_metrics._intake.gather import Gathered
from rbridge_metrics._intake.other_columns import as_times, other_columns
from rbridge_metrics._io.frames import is_lazy
from rbridge_metrics._spec import Spec

_LIKE_A_SPLIT = re.compile(r"(data|sub)?[._ ]?(set|split)|partition|sample|cohort", re.IGNORECASE)
_LIKE_A_TRAINING_FLAG = re.compile(r"((is|in)[._ ]?)?train(ing)?", re.IGNORECASE)
_LIKE_A_TEST_FLAG = re.compile(r"(is|in)[._ ]?test|((is|in)[._ ]?)?hold[._ ]?out", re.IGNORECASE)
_CASES = "subject|patient|pat|person|participant|customer|obligor|loan|account"
_LIKE_A_SUBJECT_ID = re.compile(
    f"id|u?subjid|pid|mrn|(record|study|case)[._ ]?id|({_CASES})([._ ]?(id|no|num|number))?",
    re.IGNORECASE,
)
_LIKE_ANY_ID = re.compile(r".+([._ ](?i:id)|I[Dd])")  # which may also be that of a site or a run
_LIKE_AN_ENTRY = re.compile("(t|time[._ ]?)?(entry|start)([._ ]?(time|age))?", re.IGNORECASE)
_LIKE_A_FOLD = re.compile("resample|fold", re.IGNORECASE)
_LIKE_A_REPEAT = re.compile("rep|repeat|repetition|iteration", re.IGNORECASE)
_LIKE_A_MODEL = re.compile("model([._ ]?name)?", re.IGNORECASE)
_LIKE_TRAINING_ROWS = re.compile("in[-._ ]?sample|build", re.IGNORECASE)
_YEAR = re.compile(r"(19|20)\d\d")
_TELLING_NAMES = (
    _LIKE_A_SPLIT,
    _LIKE_A_TRAINING_FLAG,
    _LIKE_A_TEST_FLAG,
    _LIKE_A_SUBJECT_ID,
    _LIKE_ANY_ID,
    _LIKE_AN_ENTRY,
    _LIKE_A_FOLD,
    _LIKE_A_REPEAT,
    _LIKE_A_MODEL,
)
_MOST_CELLS = 500_000  # of unused columns that are all read
_SET_FLAGS = ("1", "1.0", "true", "yes")
_UNSET_FLAGS = ("0", "0.0", "false", "no")
_FEWEST_IDS = 20  # for a column such as `litter_id`; fewer are more likely those of sites
_MOST_STAGES = 20  # labels of a column that is searched for training rows

Unused = dict[Any, "pd.Series[Any]"]  # the columns that no argument names


def about_forgotten_columns(spec: Spec, gathered: Gathered) -> Iterator[Note]:
    """Yield the findings, if there is a gate. Reading a column can take longer than evaluating."""
    if not (spec.require or spec.warn) or spec.engine or is_lazy(spec.data):
        return
    keys, unused = gathered.columns.keys.keys(), _unused(spec, gathered)
    if "fold" not in keys and not _has_development_rows(spec, gathered):
        yield from _about_training_rows(gathered, unused)
    if "id" not in keys:
        yield from _about_ids(gathered, unused)
        yield from _about_repeats(gathered, unused)
    if "time" in keys:
        yield from _about_late_entry(gathered, unused)
    if not keys & {"id", "model"}:
        for name, values in _named(unused, _LIKE_A_MODEL).items():
            sizes = _sizes(values)
            if len(sizes) > 1 and sizes.nunique() == 1:  # or it may be the model of a car
                yield Note("model_not_given", column=name, count=len(sizes))


def _about_ids(gathered: Gathered, unused: Unused) -> Iterator[Note]:
    """Yield a finding on the column of ids that has the most values, if some of those repeat.

    A case may well occur once in each period, or for each model or imputed copy.
    """
    keys = gathered.columns.keys
    parts = {key: keys[key].values.array for key in ("split", "model", "imputation") if key in keys}
    of_subjects = _named(unused, _LIKE_A_SUBJECT_ID)
    repeating = {}
    for name, values in (of_subjects | _named(unused, _LIKE_ANY_ID)).items():
        sizes = _sizes(values)
        has_enough = name in of_subjects or len(sizes) >= _FEWEST_IDS
        if not (has_enough and (sizes > 1).any()) or len(values) != len(gathered.columns.truth):
            continue
        if pd.DataFrame(parts | {"id": values.array}).dropna().duplicated().any():
            repeating[name] = sizes
    if repeating:
        name = max(repeating, key=lambda name: (name in of_subjects, len(repeating[name])))
        sizes = repeating[name]
        yield Note("id_not_given", column=name, ids=len(sizes), rows=sizes.sum())


def _about_late_entry(gathered: Gathered, unused: Unused) -> Iterator[Note]:
    """Yield a finding on a column of times of entry, each of which lies within its follow-up."""
    stop = as_times(gathered.columns.keys["time"].values)
    for name, values in _named(unused, _LIKE_AN_ENTRY).items():
        start = as_times(values)
        if len(start) == len(stop) and (start > 0).any() and not (start > stop).any():
            yield Note("late_entry", column=name, rows=int((start > 0).sum()))


def _about_repeats(gathered: Gathered, unused: Unused) -> Iterator[Note]:
    """Yield a finding if a column numbers the repeats of a cross-validation."""
    of_folds = _named(unused, _LIKE_A_FOLD).values()
    labels = [label for values in of_folds for label in _sizes(values).index]
    of_repeats = _named(unused, _LIKE_A_REPEAT).values()
    has_folds = "fold" in gathered.columns.keys or bool(of_folds)
    are_numbered_apart = has_folds and any(values.nunique() > 1 for values in of_repeats)
    if are_numbered_apart or repeats_among(labels) > 1:
        yield Note("repeats_without_id")


def _has_development_rows(spec: Spec, gathered: Gathered) -> bool:
    """Return whether the split that was given already says which rows a model was built on."""
    split = gathered.columns.keys.get("split")
    if split is None:
        return False
    labels = split.factorized[1][:_MOST_STAGES]
    is_named = spec.development is not None and spec.development is not False
    return is_named or any(stage_of(str(label)) is not None for label in labels)


def _stage(label: Any) -> str | None:
    """Return `training` or `held out` if a label says so plainly."""
    if _LIKE_TRAINING_ROWS.fullmatch(str(label)):
        return "training"
    stage = stage_of(str(label))
    if stage is None or stage == Stage.UNCLEAR:
        return None
    return "training" if stage <= Stage.DEVELOPMENT else "held out"


def _about_training_rows(gathered: Gathered, unused: Unused) -> Iterator[Note]:
    groups = {column.name or key: column.values for key, column in gathered.columns if key == "by"}
    for name, values in (groups | unused).items():
        sizes = _sizes(values)
        if len(sizes) > _MOST_STAGES:
            continue
        # In a column of any other name, "train" may be a way to travel.
        is_a_split = name in groups or _LIKE_A_SPLIT.fullmatch(str(name))
        others = [label for label in sizes.index if _stage(label) != "training"]
        are_periods = bool(others) and all(_YEAR.search(str(label)) for label in others)
        if is_a_split or are_periods or "held out" in map(_stage, others):
            for label, rows in sizes.items():
                if _stage(label) == "training":
                    yield Note("split_not_given", column=name, label=label, rows=rows)
    yield from _about_flags(groups | unused)


def _about_flags(columns: Unused) -> Iterator[Note]:
    """Yield a finding on a flag such as `is_train` that is set, or `is_test` that is not."""
    kinds = {_LIKE_A_TRAINING_FLAG: _SET_FLAGS, _LIKE_A_TEST_FLAG: _UNSET_FLAGS}
    for like, of_training in kinds.items():
        for name, values in _named(columns, like).items():
            sizes = _sizes(values)
            for label, rows in sizes.items():
                if len(sizes) <= 2 and str(label).casefold() in of_training:
                    yield Note("split_not_given", column=name, label="train", rows=rows)


def _unused(spec: Spec, gathered: Gathered) -> Unused:
    """Return the columns that no argument names: all, or of large data those with telling names."""
    names = gathered.unused_names
    if len(gathered.columns.truth) * len(names) > _MOST_CELLS:
        names = list(filter(_is_telling, names))
    return other_columns(spec, names)


def _is_telling(name: Any) -> bool:
    return any(like.fullmatch(str(name)) for like in _TELLING_NAMES)


def _named(unused: Unused, like: re.Pattern[str]) -> Unused:
    return {name: values for name, values in unused.items() if like.fullmatch(str(name))}


def _sizes(values: "pd.Series[Any]") -> "pd.Series[int]":
    sizes = values.value_counts()
    return sizes[sizes > 0]  # a factor may have levels that no row has
