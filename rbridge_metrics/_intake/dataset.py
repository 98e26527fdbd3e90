"""Validate and code gathered columns, and part them by model, split, group and fold."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from rbridge_metrics._core.arrays import Codes, Flags, Floats, ratio
from rbridge_metrics._core.summary import Predictions
from rbridge_metrics._data.columns import (
    Coded,
    Column,
    Finder,
    as_number,
    code_key,
    declared_order,
    is_number,
    naturally,
    text_of,
)
from rbridge_metrics._data.roles import KEY_NAMES, MOST_MODELS, Roles
from rbridge_metrics._data.splits import (
    AmbiguousOrder,
    Place,
    Splits,
    in_order_of_time,
    label_words,
    settle,
)
from rbridge_metrics._errors import InputError, counted, option, quoted
from rbridge_metrics._findings import Note
from rbridge_metrics._intake.gather import (
    Gathered,
    Origin,
    complete_rows,
    is_path,
    refuse_start_and_stop_rows,
    with_pycarets_labels,
    with_repeats_known,
)
from rbridge_metrics._spec import Spec
from rbridge_metrics._tasks.base import Sample, Task
from rbridge_metrics._tasks.registry import parse

MOST_TABLES = 10_000  # models x splits x groups x folds

_CHANCE = 0.05
_FEWEST = 5

MOST_CLASS_ROWS = 200_000  # tables times classes
MOST_OBSERVATIONS = 10**15  # doubles count exactly up to here


@dataclass(frozen=True)
class Reduction:
    """Says that an engine summarised the rows, and draws a sample of them on demand."""

    engine: str
    raw_sample: "Callable[[], Dataset]"
    reduced_sample: "Callable[[], Dataset]"  # the same rows, summarised as all rows were
    in_memory: "Callable[[], Dataset | None]"  # all rows, if they are a file that can be read so


@dataclass(frozen=True)
class Dataset:
    """All that was read: one Sample, or one per model when the models' rows cannot be paired."""

    samples: list[Sample]
    origin: Origin
    columns: dict[str, Any]  # the names of the columns, by argument
    rows_used: int
    rows_dropped: int = 0
    notes: tuple[Note, ...] = ()
    positive_because: str | None = None  # where the input's kind says it, and not the task
    splits: Splits = field(default_factory=Splits)
    left_out: tuple[Place, ...] = ()  # the splits and groups that lost rows, and perhaps all
    # The same with the rows that lack only an outcome, which have a placeholder for it.
    scored: "Dataset | None" = None
    reduction: Reduction | None = None

    @property
    def task(self) -> Task:
        return self.samples[0].task

    @property
    def models(self) -> dict[str, Predictions]:
        return {name: model for sample in self.samples for name, model in sample.models.items()}

    @cached_property
    def stability_measures(self) -> set[str]:
        """Those that set a split's scores against the baseline's, and need no outcomes."""
        return set(self.task.shown(self.models).get("held_out", ()))


def code_keys(columns: Roles[Column]) -> dict[str, Coded]:
    """The keys of a Sample. The groups of several columns are keys of their own: `sex=F`."""
    keys = {
        name: _coded(columns.keys[argument])
        for argument, name in KEY_NAMES.items()
        if argument in columns.keys
    }
    if folds := columns.several.get("fold"):
        keys["fold"] = reduce(_crossed, map(_coded, folds))
    for place, column in enumerate(columns.several.get("by", ()), start=1):
        coded = _coded(column)
        labels = tuple(f"{column.name}={label}" for label in coded.labels)
        keys[f"group_{place}"] = Coded(coded.codes, labels)
    return keys


def _coded(column: Column) -> Coded:
    coded = code_key(column, MOST_TABLES)
    if declared_order(column) or all(map(is_number, coded.labels)):
        return coded
    labels = naturally(coded.labels)
    with suppress(AmbiguousOrder):  # no figure depends on the order of groups
        said = {label: label_words(label) for label in labels if column.argument == "by"}
        labels = in_order_of_time(said) or labels
    order = {label: place for place, label in enumerate(labels)}
    return Coded(coded.recoded([order[label] for label in coded.labels]), tuple(order))


def _crossed(outer: Coded, inner: Coded) -> Coded:
    pairs, codes = np.unique(
        outer.codes.astype(np.intp) * len(inner.labels) + inner.codes, return_inverse=True
    )
    if len(pairs) > MOST_TABLES:
        raise InputError(
            f"The columns of {option('fold')} make {len(pairs):,} folds, and the limit is "
            f"{MOST_TABLES:,}. Is one of them an id?"
        )
    both = zip(*np.divmod(pairs, len(inner.labels)), strict=True)
    return Coded(codes, tuple(f"{outer.labels[i]} / {inner.labels[j]}" for i, j in both))


def in_order_of(splits: Splits, key: Coded) -> Coded:
    """A label that the splits lack has no rows left, so any code will do for it."""
    place = {label: code for code, label in enumerate(splits.labels)}
    return Coded(key.recoded([place.get(label, 0) for label in key.labels]), tuple(place))


def subsets_with_gaps(columns: Roles[Column]) -> dict[Place, bool]:
    """The splits and groups of rows with gaps, and whether any row of each has an outcome."""

    def labels(column: Column, prefix: str = "") -> list[str | None]:
        (codes, distinct), gaps = column.factorized, column.missing()
        texts = np.array([*(prefix + text_of(each) for each in distinct.tolist()), None])
        return list(texts[codes if gaps is None else np.where(gaps, -1, codes)])

    everywhere: list[str | None] = [None] * len(columns.truth)
    splits = labels(columns.keys["split"]) if "split" in columns.keys else everywhere
    by = [labels(column, f"{column.name}=") for column in columns.several.get("by", ())]
    by += [labels(columns.keys["by"])] if "by" in columns.keys else []
    gaps = columns.truth.missing()
    has_outcome = np.ones(len(splits), dtype=bool) if gaps is None else ~gaps
    found: dict[Place, bool] = {}
    for groups in (everywhere, *by):
        for split, group, has in dict.fromkeys(zip(splits, groups, has_outcome, strict=True)):
            if split is not None or "split" not in columns.keys:
                found[split, group] = found.get((split, group), False) or bool(has)
    return found


def unstack(stacked: Sample, model: Coded) -> tuple[list[Sample], list[Note]]:
    """One Sample if every model has the same rows, else one each and the reason."""
    samples = []
    for code, name in enumerate(model.labels):
        rows = stacked.take(np.flatnonzero(model.codes == code))
        if len(rows):
            samples.append(replace(rows, models={name: next(iter(rows.models.values()))}))
    if len(samples) == 1:
        return samples, []
    ids = [sample.ids for sample in samples if sample.ids is not None]
    if not ids:
        return samples, [Note("models_not_paired", "without_id")]
    first, *others = aligned = [sample.take(_canonical_order(sample)) for sample in samples]
    if not all(np.array_equal(_identity(first), _identity(other)) for other in others):
        return samples, [Note("models_not_paired")]
    for other in others:
        differs = first.truth != other.truth
        if differs.any():
            row = int(np.argmax(differs))
            case = ids[0][_canonical_order(samples[0])[row]]
            raise InputError(
                f"The id {quoted(case)} has one truth at {first.where(row)} and another at "
                f"{other.where(row)}. An id must mean the same case for every model."
            )
    return [replace(first, models={n: m for s in aligned for n, m in s.models.items()})], []


def _identity(sample: Sample) -> list[np.typing.NDArray[np.generic]]:
    amounts = [each for each in (sample.weights, sample.counts) if each is not None]
    coded = [each.codes for each in (*sample.keys.values(), sample.ids) if each is not None]
    return [*amounts, *coded]


def _canonical_order(sample: Sample) -> Codes:
    # Which of a subject's rows meets which is immaterial: subjects are resampled whole.
    return np.lexsort([sample.truth, *_identity(sample)])


def about_dropped(truth: Column, keep: Flags, kept: Sample) -> Iterator[Note]:
    """`truth` is that of all rows. Each class's share is compared, or else the mean."""
    gaps, task = truth.missing(), kept.task
    codes, distinct = truth.take(~keep if gaps is None else ~keep & ~gaps).factorized
    if len(codes) < _FEWEST or kept.counts is not None:
        return
    if task.levels:
        find = Finder(task.levels)
        left = np.array([find(value) for value in distinct.tolist()], dtype=float)[codes]
        classes = range(len(task.levels)) if task.positive is None else [task.positive]
        tests = {code: _means(left == code, kept.truth == code) for code in classes}
        code = min(tests, key=lambda each: tests[each][2])
        theirs, ours, p_value = tests[code]
        p_value *= len(tests)
        label = task.levels[code]
    else:
        left = np.array([as_number(value) for value in distinct.tolist()])[codes]
        theirs, ours, p_value = _means(left, kept.truth)
        label = None
    if p_value < _CHANCE:
        yield Note("dropped_rows_differ", label=label, dropped=theirs, kept=ours)


@np.errstate(all="ignore")
def _means(one: Floats | Flags, other: Floats | Flags) -> tuple[float, float, float]:
    """Both means, and the two-sided p-value of their difference under one variance."""
    error = np.concatenate([one, other]).std() * np.sqrt(1 / len(one) + 1 / len(other))
    score = np.nan_to_num(ratio(abs(one.mean() - other.mean()), error))
    return float(one.mean()), float(other.mean()), float(2 * special.ndtr(-score))


def assemble(spec: Spec, gathered: Gathered) -> Dataset:
    """Validate and code the gathered columns."""
    gathered = replace(gathered, columns=with_pycarets_labels(spec, gathered))
    refuse_start_and_stop_rows(spec, gathered)
    gathered = with_repeats_known(spec, gathered)
    dataset = _of_complete_rows(spec, gathered)
    truth, gaps = gathered.columns.truth, gathered.columns.truth.missing()
    if gaps is None or not (dataset.splits.baseline and dataset.stability_measures):
        return dataset
    filled = replace(truth, values=truth.values.where(~gaps, truth.values.iloc[int(gaps.argmin())]))
    columns = replace(gathered.columns, truth=filled)
    scored = _of_complete_rows(spec, replace(gathered, columns=columns, splits=dataset.splits))
    return replace(dataset, scored=scored)


def _of_complete_rows(spec: Spec, gathered: Gathered) -> Dataset:
    columns, dropped, left_out = gathered.columns, 0, gathered.left_out
    notes, truth = [*gathered.notes], columns.truth
    keep, causes = complete_rows(columns, spec.missing)
    if keep is not None:
        dropped = _observations(columns.keys.get("counts"), ~keep)
        left_out = subsets_with_gaps(columns.map(lambda _, column: column.take(~keep)))
        columns = columns.map(lambda _, column: column.take(keep))
        notes.append(Note("rows_dropped", rows=dropped, causes=causes))
    sample = replace(
        parse(spec, columns, notes),
        keys=code_keys(columns),
        ids=_ids(columns.keys.get("id")),
        weights=_amounts(columns.keys.get("weights")),
        counts=_counts(columns.keys.get("counts")),
    )
    notes += () if keep is None else about_dropped(truth, keep, sample)
    names = _column_names(columns, sample)
    model = code_key(columns.keys["model"], MOST_MODELS) if "model" in columns.keys else None
    _check_size(sample, len(sample.models) if model is None else len(model.labels))
    if sample.row_weights is not None and not sample.row_weights.all():
        rows = np.flatnonzero(sample.row_weights)
        if not len(rows):
            raise InputError(
                "Every row has a weight or count of 0, so nothing is left to evaluate."
            )
        weightless = sample.n - sample.take(rows).n
        if weightless:
            dropped += weightless
            notes.append(Note("zero_weights", rows=weightless))
        sample, model = sample.take(rows), None if model is None else model.take(rows)
    splits = Splits()
    if key := sample.keys.get("split"):
        with_rows = [key.labels[code] for code in np.flatnonzero(np.bincount(key.codes))]
        splits = gathered.splits or settle(spec, columns.keys["split"], with_rows, left_out)
        sample = replace(sample, keys=sample.keys | {"split": in_order_of(splits, key)})
        notes += _about_splits(splits, sample)
    samples, unpaired = ([sample], []) if model is None else unstack(sample, model)
    samples = [each.with_unit_weights() for each in samples]
    samples = [each.task.with_baseline(each, splits) for each in samples]
    return Dataset(
        samples,
        replace(gathered.origin, path=Path(spec.data).expanduser().absolute())
        if is_path(spec.data)
        else gathered.origin,
        names,
        sum(each.n for each in samples),
        dropped,
        (*notes, *unpaired),
        splits=splits,
        left_out=tuple(left_out),
    )


def _about_splits(splits: Splits, sample: Sample) -> Iterator[Note]:
    if splits.pending:
        yield Note("outcomes_pending", splits=splits.pending)
    if splits.baseline and not splits.development:
        yield Note("earliest_is_baseline", split=splits.reference)
    if sample.ids is not None and splits.development:
        is_development = sample.is_in(splits.development)
        ids = sample.ids.codes
        if shared := len(np.intersect1d(ids[is_development], ids[~is_development])):
            yield Note("ids_in_development", ids=shared)


def _observations(counts: Column | None, flags: Any) -> int:
    if counts is None:
        return int(flags.sum())
    return int(pd.to_numeric(counts.values[flags], errors="coerce").fillna(1).sum())


def _ids(column: Column | None) -> "pd.Categorical[Any] | None":
    if column is None:
        return None
    codes, distinct = column.factorized
    return pd.Categorical.from_codes(codes, pd.Index(np.asarray(distinct)), validate=False)


def _amounts(column: Column | None) -> Floats | None:
    if column is None:
        return None
    values = column.numbers()
    if column.span[0] < 0:
        raise column.fault(values < 0, "below zero", "Mend those rows.")
    return values


def _counts(column: Column | None) -> Floats | None:
    values = _amounts(column)
    if column is None or values is None:
        return None
    if (fractional := values != np.trunc(values)).any():
        fix = f"Counts say how often a row occurs; sampling weights go in {option('weights')}."
        raise column.fault(fractional, "with a fraction", fix)
    if values.sum() > MOST_OBSERVATIONS:
        raise InputError(f"{column} adds up to more than the limit of {MOST_OBSERVATIONS:.0e}.")
    return values


def _check_size(sample: Sample, models: int) -> None:
    sizes = {"model": models} | {
        kind: sum(len(key.labels) for key in keys.values())
        for kind in KEY_NAMES.values()
        if (keys := sample.keys_of(kind))
    }
    tables = models * math.prod(size + 1 for kind, size in sizes.items() if kind != "model")
    classes = len(sample.task.levels)
    if models > MOST_MODELS or tables > MOST_TABLES or tables * classes > MOST_CLASS_ROWS:
        parts = " × ".join(counted(size, name) for name, size in sizes.items())
        raise InputError(
            f"{parts} make {tables:,} tables, totals included"
            + (f", of {classes:,} classes each" if classes > 2 else "")
            + f". The limits are {MOST_MODELS} models, {MOST_TABLES:,} tables and "
            f"{MOST_CLASS_ROWS:,} tables × classes. Merge small groups, or evaluate in parts."
        )


def _column_names(columns: Roles[Column], sample: Sample) -> dict[str, Any]:
    """By argument; a bare array has None for a name."""
    models: dict[str, dict[str, Any]] = {}
    for name, model in columns.models.items():
        parts = {"predicted": model.predicted, "score": model.score, "grade": model.grade}
        models[name] = {key: column.name for key, column in parts.items() if column is not None}
        if model.probabilities:
            models[name]["probabilities"] = list(sample.models[name].probability_columns)
    keys: dict[str, Any] = {argument: column.name for argument, column in columns.keys.items()}
    keys |= {argument: [each.name for each in parts] for argument, parts in columns.several.items()}
    return {"truth": columns.truth.name, **keys, "models": models}
