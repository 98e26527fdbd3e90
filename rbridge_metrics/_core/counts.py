"""The four cells of a two-by-two table."""

from collections.abc import Callable
from dataclasses import dataclass

from rbridge_metrics._core.arrays import Floats


@dataclass(frozen=True)
class Counts:
    """True and false positives and negatives, as arrays along classes, cutoffs or replicates."""

    tp: Floats
    fp: Floats
    fn: Floats
    tn: Floats

    @property
    def positives(self) -> Floats:
        return self.tp + self.fn

    @property
    def negatives(self) -> Floats:
        return self.fp + self.tn

    @property
    def called_positive(self) -> Floats:
        return self.tp + self.fp

    @property
    def called_negative(self) -> Floats:
        return self.fn + self.tn

    @property
    def n(self) -> Floats:
        return self.positives + self.negatives

    def map(self, change: Callable[[Floats], Floats]) -> "Counts":
        """Apply one change, such as an index or a sum, to all four cells."""
        return Counts(change(self.tp), change(self.fp), change(self.fn), change(self.tn))
