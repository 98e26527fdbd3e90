"""What is to be judged: each model, split and group in the rows as they were given.

The roster is made before any row is dropped, and every gate answers for each of its entries. So
no way of losing rows can take a model, a split or a group out of a gate's sight.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
from scipy import special

from rbridge_metrics._core.arrays import Codes, Flags, Floats, sum_by
from rbridge_metrics._data.coding import Coded, code_key
from rbridge_metrics._data.columns import Column
from rbridge_metrics._data.keys import MOST_TABLES, code_groups, code_splits
from rbridge_metrics._data.labels import BLANK
from rbridge_metrics._data.order import Extent, by_date
from rbridge_metrics._data.roles import MOST_MODELS, Roles
from rbridge_metrics._data.splits import (
    Place,
    SplitColumn,
    Splits,
    last_without_outcomes,
    settle,
)
from rbridge_metrics._spec import Spec

EntryStatus = Literal["evaluated", "pending", "lost"]
# Why no gate can be met: the figures may not be those of the rows that a gate is about.
Doubt = Literal[
    "models_differ", "models_unpaired", "unlabelled_rows", "selective_loss", "truth_is_a_feature"
]
# The p-value below which rows were not lost at random. It is small, so that a pipeline which loses
# a few rows by chance every night seldom fails for it.
NOT_BY_CHANCE = 0.001
OUTCOME_COLUMNS = ("truth", "time")  # these are blank in a pending period
MAY_BE_BLANK = ("by", "grade")  # a blank in these is a label of its own
# For an engine's summaries: the positions in the file of the first and last row behind each.
Positions = Callable[[], tuple[Codes, Codes]]


@dataclass(frozen=True)
class RosterEntry:
    """A split, a group, or a group within a split. None stands for all of them."""

    split: str | None
    group: str | None
    status: EntryStatus
    n: int = 0  # as given
    persons: int = 0  # subjects, or else n; counted only if none of the rows is evaluated
    has_scores: bool = True  # some row is complete but for its outcome, which the PSI does not need
    unscored: int = 0  # how many of the n are not


@dataclass(frozen=True)
class Roster:
    """The models, splits and groups that gates answer for, and any doubt about them all."""

    models: list[str] = field(default_factory=list)  # with those that lost every row
    entries: list[RosterEntry] = field(default_factory=list)
    doubt: Doubt | None = None
    rows_pending: int = 0

    @cached_property
    def _by_place(self) -> dict[Place, RosterEntry]:
        return {(entry.split, entry.group): entry for entry in self.entries}

    def entry(self, split: str | None, group: str | None = None) -> RosterEntry | None:
        return self._by_place.get((split, group))

    def is_pending(self, split: str | None, group: str | None = None) -> bool:
        entry = self.entry(split, group)
        return entry is not None and entry.status == "pending"

    def of_one_copy(self, copies: int) -> "Roster":
        """Return the roster of so many imputed copies with the counts of one."""
        entries = [
            replace(
                entry,
                n=round(entry.n / copies),
                persons=min(entry.persons, round(entry.n / copies)),
                unscored=round(entry.unscored / copies),
            )
            for entry in self.entries
        ]
        return replace(self, entries=entries, rows_pending=round(self.rows_pending / copies))

    def lacks_scores_unevenly(self, place: Place, baseline: list[str]) -> bool:
        """Return whether another share of these rows lacks a score than of the baseline's.

        That is a shift in itself, which the PSI of the remaining scores cannot show. The test is
        the z test of two proportions.
        """
        entry = self.entry(*place)
        before = [earlier for split in baseline if (earlier := self.entry(split, place[1]))]
        n_before = sum(earlier.n for earlier in before)
        if entry is None or not entry.n or not n_before:
            return False
        unscored_before = sum(earlier.unscored for earlier in before)
        share = (entry.unscored + unscored_before) / (entry.n + n_before)
        error = math.sqrt(share * (1 - share) * (1 / entry.n + 1 / n_before))
        gap = abs(entry.unscored / entry.n - unscored_before / n_before)
        return bool(gap > special.ndtri(1 - NOT_BY_CHANCE / 2) * error)


@dataclass(frozen=True)
class Listing:
    """The roster, with what else is settled on the rows as given."""

    roster: Roster
    splits: Splits
    groups: dict[str, list[str]]  # the labels of each `by` column
    pending_groups: list[str]


class GivenRows:
    """The keys of all rows, and which rows can be used."""

    def __init__(
        self,
        columns: Roles[Column],
        positions: Positions | None = None,
        merged: Floats | None = None,
    ) -> None:
        """Code the keys. An engine gives `positions`, and how many observations each row has
        `merged`.
        """
        self.columns, self._positions, self._merged = columns, positions, merged
        self.split = code_splits(columns.keys["split"]) if "split" in columns.keys else None
        self.groups = code_groups(columns)
        self.model = None
        if "model" in columns.keys:
            self.model = code_key(columns.keys["model"], MOST_MODELS)

    def __len__(self) -> int:
        return len(self.columns.truth)

    def gaps(self, *columns: Column | None) -> Flags:
        """Return which rows lack a value in any of these columns."""
        gaps = np.zeros(len(self), dtype=np.bool_)
        for column in columns:
            if column is not None and (missing := column.missing()) is not None:
                gaps |= missing
        return gaps

    @cached_property
    def has_outcome(self) -> Flags:
        return ~self.gaps(self.columns.truth)

    @cached_property
    def has_weight(self) -> Flags:
        """Which rows have neither a weight nor a count of 0."""
        has_weight = np.ones(len(self), dtype=np.bool_)
        for key in ("weights", "counts"):
            if key in self.columns.keys:
                has_weight &= _as_floats(self.columns.keys[key]) != 0
        return has_weight

    @cached_property
    def is_scored(self) -> Flags:
        """Which rows have a weight, and all that they need but perhaps the outcome."""
        optional = (*OUTCOME_COLUMNS, *MAY_BE_BLANK)
        needed = [column for argument, column in self.columns if argument not in optional]
        return self.has_weight & ~self.gaps(*needed)

    @cached_property
    def is_usable(self) -> Flags:
        return self.is_scored & self.has_outcome & ~self.gaps(self.columns.keys.get("time"))

    @cached_property
    def counts(self) -> Floats | None:
        """How often each row occurs, with 1 for a count that is missing."""
        if self._merged is not None or "counts" not in self.columns.keys:
            return self._merged
        return np.nan_to_num(_as_floats(self.columns.keys["counts"]), nan=1.0, posinf=1, neginf=1)

    def extents(self) -> Mapping[str, Extent]:
        """Return where the rows of each split begin and end."""
        assert self.split is not None
        first, last = self._positions() if self._positions else (np.arange(len(self)),) * 2
        firsts = pd.Series(first).groupby(self.split.codes).min()
        lasts = pd.Series(last).groupby(self.split.codes).max()
        labels = self.split.labels
        return {labels[code]: Extent(firsts[code], lasts[code]) for code in firsts.index}

    def pending(self, listing: Listing) -> Flags | None:
        """Return which rows are in a period whose outcomes are not in yet; None if none is."""
        if not (listing.splits.pending or listing.pending_groups):
            return None
        return self.among(listing.splits.pending, listing.pending_groups)

    def among(self, splits: list[str], groups: list[str]) -> Flags:
        """Return which rows are in any of these splits or groups."""
        is_among = np.zeros(len(self), dtype=np.bool_)
        if self.split is not None:
            is_among |= self.split.is_in(splits)
        for key in self.groups.values():
            is_among |= key.is_in(groups)
        return is_among


def take_roll(spec: Spec, rows: GivenRows) -> Listing:
    """Return what is to be judged in these rows, and what became of it."""
    splits = Splits()
    if rows.split is not None:
        column = rows.columns.keys["split"]
        labels = list(rows.split.labels)
        if column.missing() is not None:
            labels.remove(BLANK)
        with_outcomes = _labels_among(rows.split, rows.has_outcome)
        with_usable_rows = _labels_among(rows.split, rows.is_usable)
        if labels:
            given = SplitColumn(
                column=column,
                labels=labels,
                with_outcomes=with_outcomes,
                with_usable_rows=with_usable_rows,
                extents=rows.extents,
            )
            splits = settle(spec, given)
    pending_groups = list(_pending_groups(rows))
    entries = []
    rows_pending = 0
    if rows.split is not None or rows.groups:
        is_pending = rows.among(splits.pending, pending_groups)
        entries = list(_entries(rows, splits, is_pending))
        rows_pending = int(is_pending.sum() if rows.counts is None else rows.counts @ is_pending)
    models = list(rows.columns.models)
    if rows.model is not None:
        models = [name for name in rows.model.labels if name != BLANK]
    roster = Roster(models, entries, _doubt(rows), rows_pending)
    groups = {name: list(key.labels) for name, key in rows.groups.items()}
    return Listing(roster, splits, groups, pending_groups)


def _as_floats(column: Column) -> Floats:
    """Return numbers, with NaN for any other value. That is refused later, with the
    complete rows.
    """
    return np.asarray(
        pd.to_numeric(column.values, errors="coerce").to_numpy(float, na_value=np.nan)
    )


def _labels_among(key: Coded, rows: Flags) -> set[str]:
    """Return the labels that some of these rows have."""
    codes = key.codes if rows.all() else key.codes[rows]
    return {key.labels[code] for code in np.flatnonzero(np.bincount(codes))}


def _pending_groups(rows: GivenRows) -> Iterator[str]:
    """Yield the last periods without outcomes.

    Only dates make groups into periods, since regions may be numbered, and age bands ordered.
    """
    if not rows.groups or rows.has_outcome.all():
        return
    for name, key in rows.groups.items():
        with_outcomes = _labels_among(key, rows.has_outcome)
        if len(with_outcomes) < len(key.labels):
            prefix = f"{name}=" if len(rows.groups) > 1 else ""
            dates = {label: label.removeprefix(prefix) for label in key.labels}
            periods = by_date({label: date for label, date in dates.items() if date != BLANK})
            yield from last_without_outcomes(periods or [], with_outcomes)


def _entries(rows: GivenRows, splits: Splits, is_pending: Flags) -> Iterator[RosterEntry]:
    """Yield each split, and then each group: in all splits together, and in each."""
    everything = Coded(np.zeros(len(rows), dtype=np.int16), ("",))
    if rows.split is not None:
        yield from _crossed_entries(rows, rows.split, everything, splits, is_pending)
    for key in rows.groups.values():
        yield from _crossed_entries(rows, everything, key, splits, is_pending)
        if rows.split is not None and len(rows.split.labels) * len(key.labels) <= MOST_TABLES:
            yield from _crossed_entries(rows, rows.split, key, splits, is_pending)


def _crossed_entries(
    rows: GivenRows, split: Coded, group: Coded, splits: Splits, is_pending: Flags
) -> Iterator[RosterEntry]:
    """Yield the combinations that occur. The label "" stands for all rows."""
    size = len(split.labels) * len(group.labels)
    cell = split.codes.astype(np.intp) * len(group.labels) + group.codes
    given = np.bincount(cell, minlength=size)

    def has_any(flags: Flags) -> Flags:
        return (given if flags.all() else np.bincount(cell[flags], minlength=size)) > 0

    is_evaluated, has_scores = has_any(rows.is_usable), has_any(rows.is_scored)
    is_due = has_any(~is_pending)
    n = given if rows.counts is None else sum_by(cell, rows.counts, size)
    is_unscored = ~rows.is_scored
    unscored_counts = None if rows.counts is None else rows.counts[is_unscored]
    unscored = sum_by(cell[is_unscored], unscored_counts, size)
    persons = n
    if "id" in rows.columns.keys:
        unused = ~is_evaluated[cell]
        pairs = np.unique([cell[unused], rows.columns.keys["id"].factorized[0][unused]], axis=1)
        persons = np.bincount(pairs[0], minlength=size)
    for split_label in ["", *splits.labels]:
        if split_label not in split.labels:
            continue
        start = split.labels.index(split_label) * len(group.labels)
        for code, group_label in enumerate(group.labels, start=start):
            if not given[code]:
                continue
            status: EntryStatus = "evaluated"
            if not is_evaluated[code]:
                status = "lost" if is_due[code] else "pending"
            yield RosterEntry(
                split=split_label or None,
                group=group_label or None,
                status=status,
                n=int(n[code]),
                persons=0 if is_evaluated[code] else int(persons[code]),
                has_scores=bool(has_scores[code]),
                unscored=int(unscored[code]),
            )


def _doubt(rows: GivenRows) -> Doubt | None:
    """Return why the figures may not be those of the rows that were given, if there is a reason."""
    labelling = [rows.columns.keys[key] for key in ("split", "model") if key in rows.columns.keys]
    if any(column.missing() is not None for column in labelling):
        return "unlabelled_rows"
    if rows.model is not None:
        return _doubt_of_stacked_models(rows, rows.model)
    if len(rows.columns.models) < 2:
        return None
    first, *others = (rows.gaps(*model.outputs) for model in rows.columns.models.values())
    differ = any(((gaps != first) & rows.has_weight).any() for gaps in others)
    return "models_differ" if differ else None


def _doubt_of_stacked_models(rows: GivenRows, model: Coded) -> Doubt | None:
    """Return a doubt unless models in one column have the same cases, or separate ones.

    Models may be given separate cases, as those of a bank's segments are, but may not lose any.
    Only ids can tell the two apart. Without them, each model must have as many rows as the
    others.
    """
    if len(model.labels) < 2:
        return None
    has_lost_rows = not rows.is_usable.all()
    if "id" in rows.columns.keys:
        cases = rows.columns.keys["id"].factorized[0]
        return _doubt_by_id(rows, model, cases, has_lost_rows)
    keys = [key for key in (rows.split, *rows.groups.values()) if key is not None]
    repeats = np.where(rows.is_usable, 1.0 if rows.counts is None else rows.counts, 0.0)
    for key in keys or [Coded(np.zeros(len(rows), dtype=np.int16), ("",))]:
        cell = key.codes.astype(np.intp) * len(model.labels) + model.codes
        kept = sum_by(cell, repeats, len(key.labels) * len(model.labels))
        if np.ptp(kept.reshape(len(key.labels), -1), axis=1).any():
            return "models_differ" if has_lost_rows else "models_unpaired"
    (stacked,) = rows.columns.models.values()
    return "models_unpaired" if rows.gaps(*stacked.outputs).any() else None


def _doubt_by_id(rows: GivenRows, model: Coded, cases: Codes, has_lost_rows: bool) -> Doubt | None:
    """Return a doubt unless the models share all cases or none. If rows were lost, they must share
    all.
    """
    is_kept = rows.is_usable
    pairs = pd.DataFrame({"case": cases[is_kept], "model": model.codes[is_kept]})
    if has_lost_rows and rows.split is not None:
        pairs["case"] = pairs["case"] * len(rows.split.labels) + rows.split.codes[is_kept]
    repeats = pairs.value_counts(sort=False).groupby("case")
    models_of_case = repeats.size()
    is_shared_by_all = (models_of_case == len(model.labels)).all()
    if has_lost_rows:
        are_alike = is_shared_by_all and (repeats.min() == repeats.max()).all()
    else:
        are_alike = is_shared_by_all or (models_of_case == 1).all()
    return None if are_alike else "models_differ"
