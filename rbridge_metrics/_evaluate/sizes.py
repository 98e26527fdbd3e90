"""Cautions about too little data."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rbridge_metrics._core.arrays import Floats, sum_by
from rbridge_metrics._data.sample import Note, Sample
from rbridge_metrics._errors import counted, listed, quoted

FEW = 30  # rows, or subjects
FEW_IN_CLASS = 10
RARE_CLASS = 0.1


@dataclass(frozen=True)
class Size:
    """Of the evaluated rows or one group of them, whatever their sampling weights."""

    group: str | None
    rows: int
    subjects: int | None
    in_class: Floats  # empty in regression

    @classmethod
    def of(cls, group: str | None, sample: Sample) -> "Size":
        classes = len(sample.task.levels)
        in_class = sum_by(sample.truth, sample.counts, classes) if classes else np.empty(0)
        return cls(group, sample.n, sample.subject_count, in_class)

    @property
    def is_small(self) -> bool:
        return bool((self.subjects or self.rows) < FEW or (self.in_class < FEW_IN_CLASS).any())


def size_cautions(sizes: list[Size], levels: tuple[str, ...]) -> Iterator[Note]:
    """Models that were not evaluated on the same rows each have their own sizes."""
    for size in sizes:
        if size.group is None:
            yield from _about_all_rows(size)
            yield from _about_classes(size, np.array(levels, dtype=object))
    if small := [size.group for size in sizes if size.group is not None and size.is_small]:
        units = "subjects" if any(size.subjects for size in sizes) else "rows"
        in_class = f", or {FEW_IN_CLASS} rows in some class," if levels else ""
        yield (
            "small_groups",
            f"Groups with fewer than {FEW} {units}{in_class} have unreliable figures: "
            f"{listed(list(dict.fromkeys(small)), 4)}.",
        )


def _about_all_rows(size: Size) -> Iterator[Note]:
    if size.rows < FEW:
        yield "few_rows", f"With only {counted(size.rows, 'row')}, figures are very uncertain."
    if size.subjects is not None and size.subjects < FEW:
        subjects = counted(size.subjects, "subject")
        yield "few_subjects", f"With only {subjects}, intervals are too narrow."


def _about_classes(size: Size, labels: NDArray[np.object_]) -> Iterator[Note]:
    observed = size.in_class > 0
    if observed.sum() == 1:
        yield (
            "single_class",
            f"Only the class {listed(list(labels[observed]))} is observed, so every measure that "
            "contrasts classes is undefined.",
        )
    elif small := list(labels[observed & (size.in_class < FEW_IN_CLASS)]):
        yield (
            "small_classes",
            f"Classes with fewer than {FEW_IN_CLASS} rows have unreliable figures: "
            f"{listed(small, 4)}.",
        )
    if len(labels) == 2 and 0 < (share := size.in_class.min() / size.rows) < RARE_CLASS:
        yield (
            "rare_class",
            f"Only {100 * share:.2g}% of the rows are {quoted(labels[size.in_class.argmin()])}, "
            "so accuracy says little; read precision and sensitivity.",
        )
