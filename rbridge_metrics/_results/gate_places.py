"""Finds the splits and groups that a gate names after its `@`, such as `each` or `latest`."""

import re
from dataclasses import dataclass

from rbridge_metrics._data.splits import HELD_OUT, Place
from rbridge_metrics._errors import InputError
from rbridge_metrics._phrases import listed, option, quoted, suggestion
from rbridge_metrics._results.records import Setup
from rbridge_metrics._results.requirement import EACH
from rbridge_metrics._results.selecting import choose, split_meant

_LATEST = "latest"
_WITHIN_HELD_OUT = re.compile(f"{HELD_OUT}@(?P<group>.+)")


@dataclass(frozen=True, kw_only=True)
class NamedPlaces:
    """What one gate names, with what decides where it can be judged."""

    setup: Setup
    named: str | None
    needs_outcomes: bool
    rests_on_baseline: bool  # so the baseline itself is not judged
    lost: list[Place]  # those that have rows as given, but none that the gate's measure can use

    def places(self) -> list[Place]:
        """Return the places that the gate names or, if it names none, every held-out split."""
        setup, splits, named = self.setup, self.setup.splits, self.named
        judged: list[str | None] = [*splits.held_out] if splits.labels else [None]
        if self.rests_on_baseline:
            judged = [split for split in judged if split not in splits.baseline]
        wholes: list[Place] = [(split, None) for split in judged]
        if named is None:
            return wholes
        if not (splits.labels or setup.groups):
            raise InputError(
                f"There are no splits or groups. Pass {option('split')} or {option('by')}."
            )

        entries = [entry for entry in setup.roster.entries if entry.group and entry.split in judged]
        groups: list[Place] = [(entry.split, entry.group) for entry in entries]
        if named.casefold() == EACH:
            return wholes + groups
        if named.casefold() == _LATEST:
            return self._latest()
        if named == HELD_OUT and HELD_OUT not in splits.labels and splits.labels:
            return self._held_out(wholes)
        if (in_group := _WITHIN_HELD_OUT.fullmatch(named)) and splits.labels:
            return self._within(self._held_out(wholes), in_group["group"], groups)
        return self._places_called(named, groups)

    def _within(self, wholes: list[Place], named: str, groups: list[Place]) -> list[Place]:
        """Return a group within each of these splits, or every group there and the splits too."""
        if named.casefold() != EACH:
            groups = self._places_called(named, groups)
        labels = list(dict.fromkeys(group for _, group in groups if group))
        if not labels:
            raise InputError(f"There is no such group. Pass the groups as {option('by')}.")
        places: list[Place] = [(split, label) for split, _ in wholes for label in labels]
        return wholes + places if named.casefold() == EACH else places

    def _places_called(self, named: str, groups: list[Place]) -> list[Place]:
        """Return the split of this name, and the group of this name in each judged split."""
        splits = self.setup.splits
        names = [*splits.labels]
        for labels in self.setup.groups.values():
            names += labels
        try:
            name = choose("group", named, list(dict.fromkeys(names)))
        except InputError:
            advice = suggestion(named, names)
            raise InputError(f"There is no split or group {quoted(named)}. {advice}") from None
        whole: list[Place] = [(name, None)] if name in splits.labels else []
        # Where the group has no rows, they may be among those whose label is blank.
        blank = self._blank_beside(name)
        in_splits = dict.fromkeys(split for split, group in groups if group in (name, blank))
        return whole + [(split, name) for split in in_splits]

    def _blank_beside(self, group: str) -> str | None:
        """Return the label of the rows that are blank in this group's column."""
        for column, labels in self.setup.groups.items():
            if group in labels:
                return self.setup.blank_in(column)
        return None

    def _latest(self) -> list[Place]:
        """Return the latest split, or ask for the order if that is not known."""
        splits = self.setup.splits
        if not splits.labels:
            raise InputError(
                f"Only a split can be the latest. Pass the periods as {option('split')}."
            )
        if splits.latest is None and splits.held_out:
            raise InputError(
                f"The order in time of {listed(splits.held_out, 4)} is not known. List them in "
                f"{option('split_order')}, or name the one to judge."
            )
        meant = (splits.latest, self.named)  # a split may itself be called latest
        return [(split, None) for split in splits.held_out if split in meant]

    def _held_out(self, each_split: list[Place]) -> list[Place]:
        """Return the held-out rows together or, if that figure would lack some, each split."""
        splits = self.setup.splits
        if splits.pending and not self.needs_outcomes:  # the rows together would lack those
            return each_split
        lost = [split for split in splits.held_out if (split, None) in self.lost]
        if lost and not splits.pooled:  # at most one is left, which cannot stand for them all
            return [(split, None) for split in splits.held_out]
        return [(split_meant(self.setup, HELD_OUT), None)] if splits.held_out else []
