"""The sets of predictions that a script made, and where it put them.

A *root* is what a model returned. Other sets are made from roots, as by a floor or a blend. Each
set of values is one `Prediction`, however many variables, files and calls it was put in.
"""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from rbridge_metrics._compare.script import relations
from rbridge_metrics._compare.script.recording import Record
from rbridge_metrics._compare.script.rows import Rows

# `held` is what a model holds for its own rows, and `given` a column of the port's.
Origin = Literal["predicted", "held", "resampled", "given", "derived"]
How = Literal["written", "evaluated", "kept", "paired", "asked"]


class Place(NamedTuple):
    """Where a script put some predictions. `paired` is in arithmetic with their outcome."""

    how: How
    name: str
    record: Record

    @property
    def depth(self) -> int:
        """How many functions deep its variable is."""
        return int(self.record.one("depth") or 0)

    @property
    def may_hold_classes(self) -> bool:
        """Whether it got the model's classes, and not just its probabilities."""
        is_of_numbers = "value" in self.record.taken or "probabilities" in self.record.taken
        return "predicted" in self.record.taken or not is_of_numbers


@dataclass(eq=False)
class Prediction:
    name: str  # of the model, or else of the variable
    record: Record | None  # the first that has it
    rows: Rows
    origin: Origin
    places: list[Place] = field(default_factory=list)
    parents: "list[Prediction]" = field(default_factory=list)
    behind: "list[Prediction]" = field(default_factory=list)  # all that its statement may have used
    origins: "list[Prediction]" = field(default_factory=list)  # its forebears that have no parents
    other_outcomes: list[Any] = field(default_factory=list)  # the same one, on another scale
    is_a_prediction: bool = True  # not so a residual or a rank
    is_made_of_the_port: bool = False  # as a calibration curve of the port's own column is
    ordinal: int = 0  # among those of one name and line
    pool: "Prediction | None" = None  # of all the folds, if this is one of them

    @property
    def line(self) -> int:
        return self.record.line if self.record else 0

    @property
    def label(self) -> str:
        if self.origin == "given":
            return f"the port's {self.name or 'predictions'}"
        how = {"held": ", as fitted", "resampled": ", resampled"}.get(self.origin, "")
        name = f"{self.name} #{self.ordinal}" if self.ordinal else self.name
        return f"{name}{how} (line {self.line})" if self.line else name

    @property
    def roots(self) -> "list[Prediction]":
        return list(dict.fromkeys(root.pool or root for root in self.origins)) or [self]

    @property
    def models(self) -> set[str]:
        return {root.name for root in self.roots}

    def forebears(self) -> "set[Prediction]":
        found, waiting = set[Prediction](), list(self.parents)
        while waiting:
            if (parent := waiting.pop()) not in found:
                found.add(parent)
                waiting += parent.parents
        return found

    def is_cut_at(self, threshold: float) -> bool:
        """Return whether its classes are those of its own scores, or its parent's, at a cut-off."""
        scored = [p.rows for p in (self, *self.parents) if len(p.rows) == len(self.rows)]
        classes = (rows.classes(threshold) for rows in scored if "value" in rows)
        own = self.rows["predicted"]
        return any(c is not None and relations.are_relabelled(c, own) for c in classes)

    @property
    def is_training(self) -> bool:
        return all(root.record and root.record.one("is_training") for root in self.roots)

    @property
    def outcomes(self) -> list[Any]:
        return [self.rows["truth"], *self.other_outcomes] if self.rows.has_truth else []

    def put(self, *hows: How) -> list[Place]:
        return [place for place in self.places if place.how in hows]
