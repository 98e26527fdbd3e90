"""Validate and code gathered columns, and part them by model, split, group and fold."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from rbridge_metrics._core.arrays import Codes, Flags, Floats, ratio
from rbridge_metrics._core.predictions import Predictions
from rbridge_metrics._data.columns import Coded, Column, Finder, as_number
from rbridge_metrics._data.keys import MOST_TABLES, code_folds
from rbridge_metrics._data.roles import KEY_NAMES, MOST_MODELS, Roles
from rbridge_metrics._data.roster import NOT_BY_CHANCE, GivenRows, Listing, take_roll
from rbridge_metrics._data.splits import HELD_OUT, Splits
from rbridge_metrics._errors import InputError
from rbridge_metrics._findings import Note
from rbridge_metrics._intake.gather import (
    Gathered,
    Origin,
    complete_rows,
    is_path,
    refuse_start_and_stop_rows,
    with_copies_known,
    with_pycarets_labels,
    with_repeats_known,
)
from rbridge_metrics._phrases import counted, option, quoted
from rbridge_metrics._spec import Spec
from rbridge_metrics._tasks.base import Sample, Task
from rbridge_metrics._tasks.classes.outputs import ClassPredictions
from rbridge_metrics._tasks.registry import parse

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
    listing: Listing
    rows_used: int
    rows_dropped: int = 0
    notes: tuple[Note, ...] = ()
    positive_because: str | None = None  # where the input's kind says it, and not the task
    # The same with the rows that lack only an outcome, which have a placeholder for it.
    scored: "Dataset | None" = None
    reduction: Reduction | None = None

    @property
    def task(self) -> Task:
        return self.samples[0].task

    @property
    def splits(self) -> Splits:
        return self.listing.splits

    @property
    def models(self) -> dict[str, Predictions]:
        return {name: model for sample in self.samples for name, model in sample.models.items()}

    @cached_property
    def stability_measures(self) -> set[str]:
        """Those that set a split's scores against the baseline's, and need no outcomes."""
        return set(self.task.shown(self.models).get("held_out", ()))

    def with_held_out(self) -> "Dataset":
        """Return the dataset with all its held-out rows together as one more split."""
        roster = self.listing.roster
        pooled = [
            entry.split
            for entry in roster.entries
            if entry.group is None and entry.status == "evaluated"
            if entry.split is not None and entry.split in self.splits.held_out
        ]
        if len(pooled) < 2 or HELD_OUT in self.splits.labels:
            return self
        return replace(
            self,
            samples=[replace(sample, pooled=tuple(pooled)) for sample in self.samples],
            listing=replace(self.listing, splits=replace(self.splits, pooled=pooled)),
            scored=self.scored and self.scored.with_held_out(),
        )


def _keys(rows: GivenRows, splits: Splits) -> dict[str, Coded]:
    """Return the splits and groups of a Sample. Several columns of groups are several keys."""
    keys = {}
    if rows.split is not None:
        # Rows without a split are left out, so any code will do for them.
        code_of = {label: code for code, label in enumerate(splits.labels)}
        codes = rows.split.recoded([code_of.get(label, 0) for label in rows.split.labels])
        keys["split"] = Coded(codes, tuple(splits.labels))
    for place, key in enumerate(rows.groups.values(), start=1):
        keys["group" if "by" in rows.columns.keys else f"group_{place}"] = key
    return keys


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
        yield Note("dropped_rows_differ", label=label, dropped=theirs, kept=ours, p_value=p_value)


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
    gathered = with_repeats_known(spec, with_copies_known(spec, gathered))
    rows = GivenRows(gathered.columns)
    listing = gathered.listing or take_roll(spec, rows)
    truth, gaps = gathered.columns.truth, gathered.columns.truth.missing()
    is_pending = None if gaps is None else rows.pending(listing)
    dataset = _of_complete_rows(spec, gathered, rows, listing, is_pending)
    if gaps is None or not (dataset.splits.baseline and dataset.stability_measures):
        return dataset
    filled = replace(truth, values=truth.values.where(~gaps, truth.values.iloc[int(gaps.argmin())]))
    gathered = replace(gathered, columns=replace(gathered.columns, truth=filled))
    return replace(dataset, scored=_of_complete_rows(spec, gathered, rows, listing, None))


def _of_complete_rows(
    spec: Spec, gathered: Gathered, given: GivenRows, listing: Listing, is_pending: Flags | None
) -> Dataset:
    columns, splits = gathered.columns, listing.splits
    notes, truth = [*gathered.notes], columns.truth
    keys, model = _keys(given, splits), given.model
    keep, dropped = _rows_to_keep(spec, columns, is_pending, notes)
    if keep is not None:
        columns = columns.map(lambda _, column: column.take(keep))
        keys = {name: key.take(keep) for name, key in keys.items()}
        model = model and model.take(keep)
    if folds := code_folds(columns):
        keys["fold"] = folds
    sample = replace(
        parse(spec, columns, notes),
        keys=keys,
        ids=_ids(columns.keys.get("id")),
        weights=_amounts(columns.keys.get("weights")),
        counts=_counts(columns.keys.get("counts")),
        pooled=tuple(splits.pooled),
    )
    for note in () if keep is None else about_dropped(truth, keep, sample):
        notes.append(note)
        if note.values["p_value"] < NOT_BY_CHANCE and not listing.roster.doubt:
            listing = replace(listing, roster=replace(listing.roster, doubt="selective_loss"))
    names = _column_names(columns, sample)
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
    samples, unpaired = ([sample], []) if model is None else unstack(sample, model)
    samples = [each.with_unit_weights() for each in samples]
    samples = [each.task.with_baseline(each, splits) for each in samples]
    evaluated = [name for each in samples for name in each.models]
    notes += [*_about_roster(listing, evaluated), *_about_splits(spec, splits, sample), *unpaired]
    origin = gathered.origin
    if is_path(spec.data):
        origin = replace(origin, path=Path(spec.data).expanduser().absolute())
    return Dataset(
        samples=samples,
        origin=origin,
        columns=names,
        listing=listing,
        rows_used=sum(each.n for each in samples),
        rows_dropped=dropped,
        notes=tuple(notes),
    )


def _rows_to_keep(
    spec: Spec, columns: Roles[Column], is_pending: Flags | None, notes: list[Note]
) -> tuple[Flags | None, int]:
    """Return them, or None for all, and how many observations were dropped for missing values."""
    keep, causes = complete_rows(columns, spec.missing, is_pending)
    dropped = 0
    if keep is not None:
        is_dropped = ~keep if is_pending is None else ~keep & ~is_pending
        dropped = _observations(columns.keys.get("counts"), is_dropped)
    if dropped:
        notes.append(Note("rows_dropped", rows=dropped, causes=causes))
    if is_pending is not None:
        keep = ~is_pending if keep is None else keep & ~is_pending
        if not keep.any():
            raise InputError("No row has both an outcome and a prediction. Check the periods.")
    return keep, dropped


def _about_roster(listing: Listing, evaluated_models: list[str]) -> Iterator[Note]:
    roster = listing.roster
    if roster.doubt == "models_differ":
        lost = [name for name in roster.models if name not in evaluated_models]
        yield Note("models_lack_different_rows", lost=lost)
    elif roster.doubt == "models_unpaired":
        yield Note("models_lack_different_rows", "perhaps")
    elif roster.doubt == "unlabelled_rows":
        yield Note("unlabelled_rows")
    lost_entries = [entry for entry in roster.entries if entry.status == "lost"]
    splits = [entry.split for entry in lost_entries if entry.split and not entry.group]
    groups = [entry.group for entry in lost_entries if entry.group and not entry.split]
    if splits or groups:
        yield Note("all_rows_lost", splits=splits, groups=groups)
    if listing.splits.pending or listing.pending_groups:
        yield Note("outcomes_pending", splits=listing.splits.pending, groups=listing.pending_groups)
    for entry in roster.entries:
        if entry.status == "pending" and entry.split and not entry.group and entry.unscored:
            yield Note("rows_dropped", "while_pending", splits=[entry.split], rows=entry.unscored)


def _about_splits(spec: Spec, splits: Splits, sample: Sample) -> Iterator[Note]:
    if splits.pooled and splits.latest is None and spec.main_split is None:
        yield Note("order_unknown", splits=splits.pooled)
    if splits.baseline and not splits.development:
        yield Note("earliest_is_baseline", splits=splits.baseline)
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
            models[name]["probabilities"] = list(
                ClassPredictions.of(sample.models[name]).probability_columns
            )
    keys: dict[str, Any] = {argument: column.name for argument, column in columns.keys.items()}
    keys |= {argument: [each.name for each in parts] for argument, parts in columns.several.items()}
    return {"truth": columns.truth.name, **keys, "models": models}
