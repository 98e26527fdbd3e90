"""Cautions about too little data."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rbridge_metrics._core.arrays import Floats, sum_by
from rbridge_metrics._data.sample import Note, Sample
from rbridge_metrics._data.task import Task
from rbridge_metrics._errors import counted, in_words, listed, quoted

FEW = 30  # rows, or subjects
FEW_IN_CLASS = 10
RARE_CLASS = 0.1


@dataclass(frozen=True)
class Size:
    """Of the evaluated rows or one group of them, whatever their sampling weights."""

    group: str | None
    rows: int
    subjects: int | None
    in_class: Floats  # rows, or else subjects; empty in regression

    @classmethod
    def of(cls, group: str | None, sample: Sample) -> "Size":
        classes = len(sample.task.levels)
        in_class = sum_by(sample.truth, sample.counts, classes) if classes else np.empty(0)
        if (
            classes and (sample.subject_count or 0) >= FEW
        ):  # a subject's rows tell little more than one
            pairs = np.unique(np.asarray(sample.subjects, dtype=np.int64) * classes + sample.truth)
            in_class = sum_by(pairs % classes, None, classes)
        return cls(group, sample.n, sample.subject_count, in_class)

    @property
    def is_small(self) -> bool:
        return bool((self.subjects or self.rows) < FEW or (self.in_class < FEW_IN_CLASS).any())


def size_cautions(sizes: list[Size], task: Task) -> Iterator[Note]:
    """Models that were not evaluated on the same rows each have their own sizes."""
    levels = task.levels
    for size in sizes:
        if size.group is None:
            yield from _about_all_rows(size)
            yield from _about_classes(size, np.array(levels, dtype=object), task.positive)
    if small := [size.group for size in sizes if size.group is not None and size.is_small]:
        units = "subjects" if any(size.subjects for size in sizes) else "rows"
        in_class = f", or {FEW_IN_CLASS} in some class," if levels else ""
        yield (
            "small_groups",
            f"Groups with fewer than {FEW} {units}{in_class} have unreliable figures: "
            f"{listed(list(dict.fromkeys(small)), 4)}.",
        )


def _about_all_rows(size: Size) -> Iterator[Note]:
    if size.rows < FEW:
        yield "few_rows", f"With only {counted(size.rows, 'row')}, the figures are very uncertain."
    if size.subjects is not None and size.subjects < FEW:
        subjects = counted(size.subjects, "subject")
        yield "few_subjects", f"With only {subjects}, the figures are very uncertain."


def _about_classes(size: Size, labels: NDArray[np.object_], event: int | None) -> Iterator[Note]:
    observed, units = size.in_class > 0, "subjects" if (size.subjects or 0) >= FEW else "rows"
    if observed.sum() == 1:
        yield (
            "single_class",
            f"Only the class {listed(list(labels[observed]))} is observed, so every measure that "
            "contrasts classes is undefined.",
        )
    elif event is not None and (fewest := int(size.in_class.min())) < FEW:
        label = quoted(labels[size.in_class.argmin()])
        kind = "event" if size.in_class[event] == fewest else "non-event"
        yield (
            "small_classes" if fewest < FEW_IN_CLASS else "few_events",
            f"With only {counted(fewest, kind)} ({label}), the figures are very uncertain, however "
            "many rows there are. Judge by the intervals, and confirm on more data.",
        )
    elif len(small := np.flatnonzero(observed & (size.in_class < FEW_IN_CLASS))):
        named = [f"{quoted(labels[code])} ({size.in_class[code]:.0f})" for code in small[:4]]
        yield (
            "small_classes",
            f"Classes with fewer than {FEW_IN_CLASS} {units} have very uncertain figures: "
            f"{in_words(named + [f'{len(small) - 4:,} more'] * (len(small) > 4))}.",
        )
    if len(labels) == 2 and 0 < (share := size.in_class.min() / size.in_class.sum()) < RARE_CLASS:
        yield (
            "rare_class",
            f"Only {100 * share:.2g}% of the {units} are {quoted(labels[size.in_class.argmin()])}, "
            "so a high accuracy says little.",
        )
