"""What kind of rows the main split has, and so what its figures can show."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from rbridge_metrics._data.splits import Splits
from rbridge_metrics._findings import Note
from rbridge_metrics._results.records import RowKind
from rbridge_metrics._sentences import say
from rbridge_metrics._tasks.base import Sample

# Without ids only the labels can tell of repeats, as those of caret and tidymodels do.
_OF_REPEATS = re.compile(r"rep|boot|resample", re.IGNORECASE)
_OF_A_BOOTSTRAP = re.compile(r"boot", re.IGNORECASE)
_OF_ANY_RESAMPLE = re.compile(r"resample", re.IGNORECASE)
_NUMBERED = re.compile(r"\D*(?P<number>\d{1,3})")
_OF_UNKNOWN_REPEATS = ("repeats_without_id", "may_be_copies", "rows_repeated")
# A bootstrap sample leaves out 1/e of the cases, and four-fold cross-validation a quarter.
_LEAST_OUT_OF_BAG = 0.3


@dataclass(frozen=True)
class Design:
    """The rows of the main split, as their folds and ids describe them."""

    sample: Sample

    def kind_of_rows(self, splits: Splits) -> RowKind | None:
        """Return how the rows relate to the model's fitting, or None if nothing says."""
        if len(self._folds) > 1:
            return self._kind_of_resampling()
        if splits.main is None:
            return None
        return "apparent" if splits.main in splits.development else "held out"

    def notes(self, kind: RowKind | None) -> Iterator[Note]:
        """Yield the findings on what rows of this kind cannot show."""
        if not self._has_ids and any(map(_OF_REPEATS.search, self._folds)):
            yield Note("repeats_without_id")
        if self._parts_subjects:
            yield Note("subjects_span_folds")
        if (skipped := _missing_folds(self._folds)) or len(self._folds) == 1:
            yield Note("fold_missing", numbers=list(map(str, skipped)))
        if kind == "apparent":
            yield Note("training_rows_only")
        if kind in ("out-of-bag", "resampled"):
            yield Note("out_of_bag", is_certain=kind == "out-of-bag")

    @property
    def _has_ids(self) -> bool:
        return self.sample.ids is not None and not self.sample.is_in_blocks

    @cached_property
    def _folds(self) -> list[str]:
        """The labels of the folds that have rows."""
        if "fold" not in self.sample.keys:
            return []
        key = self.sample.keys["fold"]
        return [key.labels[code] for code in np.flatnonzero(np.bincount(key.codes))]

    def _kind_of_resampling(self) -> RowKind:
        """Return whether the folds are a cross-validation's or a bootstrap's, if that can be told.

        Cross-validation holds each case out equally often, or else equally many cases each time.
        """
        sample = self.sample
        if all(map(_OF_A_BOOTSTRAP.search, self._folds)):
            return "out-of-bag"
        if not self._has_ids:
            are_unnamed = all(map(_OF_ANY_RESAMPLE.search, self._folds))
            return "resampled" if are_unnamed else "cross-validated"
        if sample.subjects is None or self._parts_subjects:
            return "cross-validated"
        subjects, fold_codes = np.unique([sample.subjects, sample.keys["fold"].codes], axis=1)
        times_held_out = np.bincount(subjects)
        sizes = np.unique(fold_codes, return_counts=True)[1]
        is_uneven = np.ptp(times_held_out) > 0 and np.ptp(sizes) > 1
        if is_uneven and sizes.mean() / sample.units > _LEAST_OUT_OF_BAG:
            return "out-of-bag"
        return "cross-validated"

    @cached_property
    def _parts_subjects(self) -> bool:
        """Whether some subject has other rows in one fold than in another.

        Resampling that holds a subject out again holds out the same rows, with the same outcomes.
        """
        sample = self.sample
        if sample.subjects is None or sample.is_in_blocks or "fold" not in sample.keys:
            return False
        keys = [sample.subjects, sample.keys["fold"].codes]
        in_each_fold = pd.Series(sample.truth).groupby(keys).agg(["size", "min", "max"])
        return len(in_each_fold.droplevel(1).reset_index().drop_duplicates()) > sample.units


def _missing_folds(folds: list[str]) -> list[int]:
    """Return the numbers that are skipped by folds which are counted from 0 or 1."""
    matches = [match for fold in folds if (match := _NUMBERED.fullmatch(fold))]
    numbers = {int(match["number"]) for match in matches}
    are_counted = len(matches) == len(folds) == len(numbers) > 1 and min(numbers) <= 1
    skipped = sorted(set(range(1, max(numbers))) - numbers) if are_counted else []
    return skipped if len(skipped) < len(numbers) else []


def why_too_narrow(notes: Iterable[Note]) -> str | None:
    """Return why no limit of an interval can be trusted to meet a gate, if there is a reason."""
    has_unknown_repeats = any(note.code in _OF_UNKNOWN_REPEATS for note in notes)
    return say("unfit.repeats_without_id") if has_unknown_repeats else None
