"""The sets of predictions that a script made, and where it put them.

A *root* is what a model returned. Other sets are made from roots, as by a floor or a blend. Each
set of values is one `PredictionSet`, however many variables, files and calls it was put in.
"""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from rbridge_metrics._compare.script import relations
from rbridge_metrics._compare.script.recording import ScriptRecord
from rbridge_metrics._compare.script.rows import RecordedRows

# A model `predicted` it for new rows, `held` it for its own, or `resampled` it. It is `given` if it
# is a column of the port's, and `derived` if the script made it in any other way.
PredictionOrigin = Literal["predicted", "held", "resampled", "given", "derived"]
# It was `written` to a file, `evaluated` by a call, `kept` in a variable, `paired` with its outcome
# in arithmetic, or `asked` for by `against`.
How = Literal["written", "evaluated", "kept", "paired", "asked"]


class Destination(NamedTuple):
    """Where a script put some predictions."""

    how: How
    name: str
    record: ScriptRecord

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
class PredictionSet:
    """One set of predicted values, with where it came from and where it went."""

    name: str  # of the model, or else of the variable
    record: ScriptRecord | None  # the first that has it
    rows: RecordedRows
    origin: PredictionOrigin
    destinations: list[Destination] = field(default_factory=list)
    parents: "list[PredictionSet]" = field(default_factory=list)
    behind: "list[PredictionSet]" = field(
        default_factory=list
    )  # all that its statement may have used
    origins: "list[PredictionSet]" = field(
        default_factory=list
    )  # its forebears that have no parents
    other_outcomes: list[Any] = field(default_factory=list)  # the same one, on another scale
    is_a_prediction: bool = True  # not so a residual or a rank
    is_made_of_the_port: bool = False  # as a calibration curve of the port's own column is
    ordinal: int = 0  # among those of one name and line
    pool: "PredictionSet | None" = None  # of all the folds, if this is one of them

    @property
    def line(self) -> int:
        return self.record.line if self.record else 0

    @property
    def short_label(self) -> str:
        """Its name, with what tells it from others of that name."""
        if self.origin == "given":
            return f"the port's {self.name or 'predictions'}"
        name = f"{self.name} #{self.ordinal}" if self.ordinal else self.name
        if not self.line:
            return name
        return name + {"held": ", as fitted", "resampled": ", resampled"}.get(self.origin, "")

    @property
    def label(self) -> str:
        """Its name with its line, as in `fit, resampled (line 3)`."""
        return f"{self.short_label} (line {self.line})" if self.line else self.short_label

    @property
    def roots(self) -> "list[PredictionSet]":
        """The models' own answers that it is made from, with folds as their pool."""
        return list(dict.fromkeys(root.pool or root for root in self.origins)) or [self]

    @property
    def models(self) -> set[str]:
        return {root.name for root in self.roots}

    def forebears(self) -> "set[PredictionSet]":
        """Return its parents, their parents, and so on."""
        reached, waiting = set[PredictionSet](), list(self.parents)
        while waiting:
            if (parent := waiting.pop()) not in reached:
                reached.add(parent)
                waiting += parent.parents
        return reached

    def is_cut_at(self, threshold: float) -> bool:
        """Return whether its classes are those of its own scores, or its parent's, at a cut-off."""
        for source in (self, *self.parents):
            if len(source.rows) == len(self.rows) and "value" in source.rows:
                classes = source.rows.classes(threshold)
                if classes is not None and relations.are_relabelled(
                    classes, self.rows["predicted"]
                ):
                    return True
        return False

    @property
    def is_training(self) -> bool:
        """Whether it is for the very rows that its models were fitted to."""
        return all(root.record and root.record.one("is_training") for root in self.roots)

    @property
    def outcomes(self) -> list[Any]:
        """Its outcome, on each scale that the script has it on."""
        return [self.rows["truth"], *self.other_outcomes] if self.rows.has_truth else []

    def put(self, *hows: How) -> list[Destination]:
        """Return the destinations of these kinds."""
        return [destination for destination in self.destinations if destination.how in hows]
