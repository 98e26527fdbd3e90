"""The findings on few rows, subjects or events, and on small classes and groups."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rbridge_metrics._core.arrays import Floats, sum_by
from rbridge_metrics._core.estimates import distinct, where
from rbridge_metrics._core.strength import FEW_EVENTS, FEW_ROWS
from rbridge_metrics._findings import Note
from rbridge_metrics._tasks.base import Sample, Task

FEW_IN_CLASS = 10
RARE_CLASS = 0.1


@dataclass(frozen=True)
class SubsetSize:
    """The size of the main split or of one group in it, whatever the sampling weights."""

    group: str | None
    rows: int
    subjects: int | None
    in_class: Floats  # rows, or else subjects; empty in regression
    model: str  # the first that has these rows

    @classmethod
    def of(cls, group: str | None, sample: Sample) -> "SubsetSize":
        """Count the rows and subjects of a sample."""
        classes = len(sample.task.levels)
        in_class = sum_by(sample.truth, sample.counts, classes) if classes else np.empty(0)
        if classes and sample.subject_count:  # a subject's rows tell little more than one
            pairs = np.unique(np.asarray(sample.subjects, dtype=np.int64) * classes + sample.truth)
            in_class = sum_by(pairs % classes, None, classes)
        return cls(group, sample.n, sample.subject_count, in_class, next(iter(sample.models)))

    @property
    def is_small(self) -> bool:
        units = self.subjects or self.rows
        return bool(units < FEW_ROWS or (self.in_class < FEW_IN_CLASS).any())


def about_sizes(sizes: list[SubsetSize], task: Task, by_model: bool) -> Iterator[Note]:
    """Yield the findings on few rows, subjects or events, and on small groups.

    With `by_model`, the models were not evaluated on the same rows, and each has its own findings.
    """
    for size in where(sizes, group=None):
        notes = list(_about_classes(size, task))
        if size.subjects is not None and size.subjects < FEW_ROWS:
            notes.insert(0, Note("few_subjects", subjects=size.subjects))
        if size.rows < FEW_ROWS:
            notes.insert(0, Note("few_rows", rows=size.rows))
        for note in notes:
            yield note.replacing(model=size.model) if by_model else note
    if small := distinct((size for size in sizes if size.is_small), "group"):
        unit = "subject" if any(size.subjects for size in sizes) else "row"
        # It gives only the reasons that apply.
        units = [size.subjects or size.rows for size in sizes if size.group in small]
        fewest = FEW_ROWS if min(units) < FEW_ROWS else None
        in_class = FEW_IN_CLASS if max(units) >= FEW_ROWS else None
        yield Note(
            "small_groups",
            groups=small,
            unit=unit,
            fewest=fewest,
            in_class=in_class,
            has_many_classes=len(task.levels) > 2,
        )


def _about_classes(size: SubsetSize, task: Task) -> Iterator[Note]:
    """Yield the findings on classes that are absent, small or rare."""
    counts, unit = size.in_class, "subject" if size.subjects else "row"
    observed = [(label, count) for label, count in zip(task.levels, counts, strict=True) if count]
    small = [(label, count) for label, count in observed if count < FEW_IN_CLASS]
    small.sort(key=lambda pair: pair[1])
    if len(observed) == 1:
        yield Note("single_class", label=observed[0][0])
    elif task.positive is not None and counts.min() < (FEW_ROWS if size.subjects else FEW_EVENTS):
        fewest = int(counts.min())
        is_event = counts[task.positive] == fewest
        label = task.levels[task.positive if is_event else 1 - task.positive]
        code = "small_classes" if fewest < FEW_IN_CLASS else "few_events"
        yield Note(code, count=fewest, label=label, is_event=is_event, unit=unit)
    elif small:
        yield Note("small_classes", "of_several", sizes=small, unit=unit, fewest=FEW_IN_CLASS)
    if len(counts) == 2:
        share = counts.min() / (size.subjects or counts.sum())
        if 0 < share < RARE_CLASS:
            yield Note("rare_class", share=share, label=task.levels[counts.argmin()], unit=unit)
