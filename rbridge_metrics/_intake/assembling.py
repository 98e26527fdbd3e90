"""Validates and codes the gathered columns, and makes a `Dataset` of the complete rows."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._core.arrays import Codes, Flags, Floats
from rbridge_metrics._data.coding import Coded, code_key
from rbridge_metrics._data.columns import Column
from rbridge_metrics._data.keys import MOST_TABLES, code_folds
from rbridge_metrics._data.lost_grades import places_that_lost_a_grade
from rbridge_metrics._data.roles import KEY_NAMES, MOST_MODELS, Roles
from rbridge_metrics._data.roster import NOT_BY_CHANCE, GivenRows, Listing, take_roll
from rbridge_metrics._data.splits import (
    HELD_OUT,
    Splits,
    Stage,
    held_out_before_development,
    skipped_years,
    stage_of,
)
from rbridge_metrics._errors import InputError
from rbridge_metrics._findings import Note
from rbridge_metrics._intake.copies import MOST_COPIES, require_same_subjects, with_copies_known
from rbridge_metrics._intake.dataset import Dataset
from rbridge_metrics._intake.dropped import about_dropped, about_unknown_outcomes
from rbridge_metrics._intake.forgotten import about_forgotten_columns
from rbridge_metrics._intake.gaps import complete_rows
from rbridge_metrics._intake.gather import Gathered, is_path
from rbridge_metrics._intake.other_columns import (
    refuse_start_and_stop_rows,
    with_pycarets_labels,
    with_repeats_known,
)
from rbridge_metrics._intake.stacked import unstack
from rbridge_metrics._phrases import counted, option
from rbridge_metrics._spec import Spec
from rbridge_metrics._tasks.base import Sample
from rbridge_metrics._tasks.classes.outputs import ClassPredictions
from rbridge_metrics._tasks.registry import parse

_OF_ONE_TIME = (Stage.VALIDATION, Stage.TEST)  # other held-out splits may be later periods
MOST_CLASS_ROWS = 200_000  # tables times classes
MOST_OBSERVATIONS = 10**15  # doubles count exactly up to here


def _keys(rows: GivenRows, splits: Splits) -> dict[str, Coded]:
    """Return the splits and groups of a Sample. Several columns of groups are several keys."""
    keys = {}
    if rows.split is not None:
        # Rows without a split are left out, so any code will do for them.
        code_of = {label: code for code, label in enumerate(splits.labels)}
        codes = rows.split.recoded([code_of.get(label, 0) for label in rows.split.labels])
        keys["split"] = Coded(codes, tuple(splits.labels))
    for number, key in enumerate(rows.groups.values(), start=1):
        keys["group" if "by" in rows.columns.keys else f"group_{number}"] = key
    if "imputation" in rows.columns.keys:
        keys["imputation"] = code_key(rows.columns.keys["imputation"], MOST_COPIES)
    return keys


def assemble(spec: Spec, gathered: Gathered) -> Dataset:
    """Validate and code the gathered columns."""
    return assemble_at_each_horizon(spec, gathered)[0]


def assemble_at_each_horizon(spec: Spec, gathered: Gathered) -> list[Dataset]:
    """Return the same rows as a dataset for each horizon in rising order, or else as
    the only one.
    """
    gathered = replace(gathered, columns=with_pycarets_labels(spec, gathered))
    refuse_start_and_stop_rows(spec, gathered)
    gathered = with_repeats_known(spec, with_copies_known(spec, gathered))
    gathered = replace(gathered, notes=(*gathered.notes, *about_forgotten_columns(spec, gathered)))
    rows = GivenRows(gathered.columns)
    listing = gathered.listing or take_roll(spec, rows)
    specs = [replace(spec, horizon=horizon) for horizon in sorted(spec.horizons)] or [spec]
    return [_with_scored_rows(at_horizon, gathered, rows, listing) for at_horizon in specs]


def _with_scored_rows(spec: Spec, gathered: Gathered, rows: GivenRows, listing: Listing) -> Dataset:
    """Return the dataset of the complete rows and, if the PSI needs it, that of the scored ones."""
    truth = gathered.columns.truth
    gaps = truth.missing()
    is_pending = None if gaps is None else rows.pending(listing)
    dataset = _of_complete_rows(spec, gathered, rows, listing, is_pending)
    if gaps is None or not (dataset.splits.baseline and dataset.stability_measures):
        return dataset

    # The PSI needs no outcomes, so it gets the rows again with any outcome in the gaps.
    any_outcome = truth.values.iloc[int(gaps.argmin())]
    filled = replace(truth, values=truth.values.where(~gaps, any_outcome))
    gathered = replace(gathered, columns=replace(gathered.columns, truth=filled))
    return replace(dataset, scored=_of_complete_rows(spec, gathered, rows, listing, None))


def _of_complete_rows(
    spec: Spec, gathered: Gathered, given: GivenRows, listing: Listing, is_pending: Flags | None
) -> Dataset:
    """Return the dataset of the rows that are complete, have a weight, and are not pending."""
    columns, splits = gathered.columns, listing.splits
    notes = [*gathered.notes]
    keys = _keys(given, splits)
    model = given.model
    copies = len(keys["imputation"].labels) if "imputation" in keys else 1
    keep, dropped = _rows_to_keep(spec, columns, is_pending, copies, notes)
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
    names = _column_names(columns, sample)
    _check_size(sample, len(sample.models) if model is None else len(model.labels))

    remaining = keep
    if (weighted := _rows_with_weight(sample)) is not None:
        weightless = sample.n - sample.take(weighted).n
        if weightless:
            dropped += weightless
            notes.append(Note("zero_weights", rows=math.ceil(weightless / copies)))
        remaining = _narrowed(keep, np.asarray(sample.row_weights) != 0)
        sample = sample.take(weighted)
        model = model and model.take(weighted)
    if remaining is not None:
        on_losses = list(_about_dropped_subjects(gathered.columns, remaining, sample))
        notes += on_losses
        listing = _with_doubt_of(on_losses, listing)

    samples, unpaired = ([sample], []) if model is None else unstack(sample, model)
    if copies > 1:
        for of_models in samples:
            require_same_subjects(of_models)
        listing = replace(listing, roster=listing.roster.of_one_copy(copies))
    samples = [rows.task.with_baseline(rows.with_unit_weights(), splits) for rows in samples]
    evaluated = [name for rows in samples for name in rows.models]
    notes += [*_about_roster(listing, evaluated), *_about_splits(spec, splits, sample), *unpaired]
    origin = gathered.origin
    if is_path(spec.data):
        origin = replace(origin, path=Path(spec.data).expanduser().absolute())
    return Dataset(
        samples=samples,
        origin=origin,
        columns=names,
        listing=listing,
        rows_used=sum(rows.n for rows in samples),
        rows_dropped=dropped,
        notes=tuple(notes),
        lost_a_grade=places_that_lost_a_grade(given, listing) if dropped else frozenset(),
        horizon=None if spec.horizon is None else float(spec.horizon),
        horizons=tuple(sorted(spec.horizons)),
    )


def _narrowed(keep: Flags | None, of_the_kept: Flags) -> Flags:
    """Return which of all the rows remain, if only these of the kept ones do."""
    if keep is None:
        return of_the_kept
    narrowed = keep.copy()
    narrowed[keep] = of_the_kept
    return narrowed


def _with_doubt_of(on_losses: list[Note], listing: Listing) -> Listing:
    """Return the listing, with a doubt if the dropped rows clearly had other outcomes."""
    is_selective = any(note.values["p_value"] < NOT_BY_CHANCE for note in on_losses)
    if listing.roster.doubt or not is_selective:
        return listing
    return replace(listing, roster=replace(listing.roster, doubt="selective_loss"))


def _about_dropped_subjects(columns: Roles[Column], keep: Flags, kept: Sample) -> Iterator[Note]:
    """Yield the finding on the rows that were dropped. Of imputed copies, one is tested."""
    if "imputation" not in columns.keys:
        return about_dropped(columns.truth, keep, kept)
    is_first = code_key(columns.keys["imputation"], MOST_COPIES).codes == 0
    first = kept.take(np.flatnonzero(is_first[keep]))
    return about_dropped(columns.truth.take(is_first), keep[is_first], first)


def _rows_with_weight(sample: Sample) -> Codes | None:
    """Return the positions of the rows that have a weight, or None if all have."""
    if sample.row_weights is None or sample.row_weights.all():
        return None
    rows = np.flatnonzero(sample.row_weights)
    if not len(rows):
        raise InputError("Every row has a weight or count of 0, so nothing is left to evaluate.")
    return rows


def _rows_to_keep(
    spec: Spec, columns: Roles[Column], is_pending: Flags | None, copies: int, notes: list[Note]
) -> tuple[Flags | None, int]:
    """Return which rows to keep, or None for all, and how many were dropped for missing values."""
    keep, by_column = complete_rows(columns, spec.missing, is_pending, copies)
    dropped = 0
    if keep is not None:
        is_dropped = ~keep if is_pending is None else ~keep & ~is_pending
        dropped = _observations(columns.keys.get("counts"), is_dropped)
        if copies == 1 and not columns.keys.keys() & {"counts", "model"}:  # so each row is a case
            notes += about_unknown_outcomes(columns, is_dropped, keep)
    if dropped:
        notes.append(Note("rows_dropped", rows=dropped // copies, by_column=by_column))
    if is_pending is not None:
        keep = ~is_pending if keep is None else keep & ~is_pending
        if not keep.any():
            raise InputError("No row has both an outcome and a prediction. Check the periods.")
    return keep, dropped


def _about_roster(listing: Listing, evaluated_models: list[str]) -> Iterator[Note]:
    """Yield the findings on what was lost, and on what is still to come."""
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
    """Yield the findings on what was assumed of the splits, and on subjects in two of them."""
    if splits.default == HELD_OUT and splits.pooled and spec.main_split is None:
        yield Note("order_unknown", splits=splits.pooled)
    if splits.baseline and not splits.development:
        yield Note("earliest_is_baseline", splits=splits.baseline)
    if sample.ids is not None and splits.development:
        is_development = sample.is_in(splits.development)
        ids = sample.ids.codes
        if shared := len(np.intersect1d(ids[is_development], ids[~is_development])):
            is_over_time = any(stage_of(label) not in _OF_ONE_TIME for label in splits.held_out)
            note = Note("ids_in_development", ids=shared)
            yield note.replacing(case="over_time") if is_over_time else note
    if skipped := skipped_years(splits):
        yield Note("year_missing", years=skipped)
    # Beside training rows, "development" may be a validation set.
    has_training = Stage.TRAINING in map(stage_of, splits.development)
    suspect = (Stage.TRAINING,) if has_training else (Stage.TRAINING, Stage.DEVELOPMENT)
    if named := [label for label in splits.held_out if stage_of(label) in suspect]:
        yield Note("held_out_named_training", splits=named)
    elif earlier := held_out_before_development(splits):
        yield Note("held_out_named_training", "by_date", splits=earlier)


def _observations(counts: Column | None, flags: Any) -> int:
    """Return how many observations the flagged rows stand for."""
    if counts is None:
        return int(flags.sum())
    return int(pd.to_numeric(counts.values[flags], errors="coerce").fillna(1).sum())


def _ids(column: Column | None) -> "pd.Categorical[Any] | None":
    if column is None:
        return None
    codes, distinct = column.factorized
    return pd.Categorical.from_codes(codes, pd.Index(np.asarray(distinct)), validate=False)


def _amounts(column: Column | None) -> Floats | None:
    """Return weights or counts, which may not be negative."""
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
    """Refuse more models, splits, groups and folds than a report could hold."""
    sizes = {"model": models} | {
        kind: sum(len(key.labels) for key in keys.values())
        for kind in KEY_NAMES.values()
        if (keys := sample.keys_of(kind))
    }
    tables = models * math.prod(size + 1 for kind, size in sizes.items() if kind != "model")
    classes = len(sample.task.levels)
    if models > MOST_MODELS or tables > MOST_TABLES or tables * classes > MOST_CLASS_ROWS:
        parts = " × ".join(counted(size, name) for name, size in sizes.items())
        of_classes = f", of {classes:,} classes each" if classes > 2 else ""
        raise InputError(
            f"{parts} make {tables:,} tables, totals included{of_classes}. The limits are "
            f"{MOST_MODELS} models, {MOST_TABLES:,} tables and {MOST_CLASS_ROWS:,} tables × "
            "classes. Merge small groups, or evaluate in parts."
        )


def _column_names(columns: Roles[Column], sample: Sample) -> dict[str, Any]:
    """Return the columns' names by argument. A bare array has None for a name."""
    models: dict[str, dict[str, Any]] = {}
    for name, model in columns.models.items():
        parts = {"predicted": model.predicted, "score": model.score, "grade": model.grade}
        models[name] = {key: column.name for key, column in parts.items() if column is not None}
        if model.risks:
            models[name]["risks"] = [column.name for column in model.risks]
        if model.probabilities:
            models[name]["probabilities"] = list(
                ClassPredictions.of(sample.models[name]).probability_columns
            )
    keys: dict[str, Any] = {argument: column.name for argument, column in columns.keys.items()}
    keys |= {argument: [part.name for part in parts] for argument, parts in columns.several.items()}
    return {"truth": columns.truth.name, **keys, "models": models}
