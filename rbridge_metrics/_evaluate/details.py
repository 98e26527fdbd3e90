"""Gathers the tables behind a report, such as its curves and its grades, as the loop goes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from rbridge_metrics._data.splits import Place
from rbridge_metrics._evaluate.copies import Copies
from rbridge_metrics._evaluate.settings import Settings
from rbridge_metrics._evaluate.tables_of_copies import tables_of
from rbridge_metrics._intake.dataset import Dataset
from rbridge_metrics._results.evaluation import Parts
from rbridge_metrics._tasks.base import Sample, Subset, TablePart, TableRequest

MOST_DRAWN = 12  # splits, or groups, whose charts can be asked for


@dataclass
class Details:
    """The tables so far. Each is a list of parts, which are stacked when it is asked for."""

    dataset: Dataset
    settings: Settings
    # The tables of the rows that the report leads with, and those that have a column for the split.
    main: Parts = field(default_factory=dict)
    elsewhere: dict[Place, Parts] = field(default_factory=lambda: defaultdict(dict))
    # By the first model of each sample. The table `sizes` has those of the first sample.
    _sizes: dict[str, list[dict[str, Any]]] = field(default_factory=lambda: defaultdict(list))

    @property
    def sizes_differ(self) -> bool:
        """Whether the models have rows of their own, in other numbers."""
        first, *others = self._sizes.values()
        return any(sizes != first for sizes in others)

    def add(self, name: str, parts: Iterable[dict[str, Any]], to: Parts | None = None) -> None:
        """Add parts to a table, among the main ones unless others are given."""
        tables = self.main if to is None else to
        for part in parts:
            tables.setdefault(name, []).append(part)

    def record(self, copies: Copies) -> None:
        """Add the tables of one split or group."""
        subset, sample = copies.together.subset, copies.together.sample
        size = {"split": subset.split, "group": subset.group, **_mean_size(copies)}
        self._sizes[next(iter(sample.models))].append(size)
        if self.dataset.samples[0].models.keys() == sample.models.keys():
            self.add("sizes", [size])

        is_main = subset == Subset(self.dataset.splits.main)
        has_charts = self.settings.only is None and (is_main or self._is_drawn(subset))
        for model in sample.models:
            requests = self._requests(copies, model)
            if subset.is_total:
                for name, columns in tables_of(self.dataset.task.split_tables, *requests):
                    self.add(name, [{"model": model, "split": subset.split, **columns}])
            if has_charts:
                tables = self.main if is_main else self.elsewhere[subset.split, subset.group]
                self.add("at_thresholds", copies.at_thresholds(model), tables)
                for name, columns in tables_of(
                    partial(self._chart_tables, subset, model), *requests
                ):
                    self.add(name, [{"model": model, **columns}], tables)

    def _requests(self, copies: Copies, model: str) -> tuple[TableRequest, list[TableRequest]]:
        """Return the request for one model's tables of all rows, and one for each copy's."""
        together = TableRequest(
            sample=copies.together.sample,
            summaries=copies.together.summaries[model],
            measures=copies.together.measures[model],
            level=self.settings.conf_level,
            seed=self.settings.seed,
            is_for_report=self.settings.only is None,
            copies=copies.imputations or 1,
        )
        apart = [
            together._replace(
                sample=copy.sample, summaries=copy.summaries[model], together=together.summaries
            )
            for copy in copies.apart
        ]
        return together, apart

    def _is_drawn(self, subset: Subset) -> bool:
        """Return whether it is a split, or a group within the main one, and those are not many."""
        splits = self.dataset.splits
        if subset == Subset(splits.default):
            return True
        if subset.group:
            kind, is_wanted = "group", subset.split in (splits.main, splits.default)
        else:
            kind, is_wanted = "split", subset.split is not None
        keys = self.dataset.samples[0].keys_of(kind).values()
        return is_wanted and sum(len(key.labels) for key in keys) <= MOST_DRAWN

    def _chart_tables(
        self, subset: Subset, model: str, request: TableRequest
    ) -> Iterator[TablePart]:
        """Yield the task's tables. An engine's blocks cannot be drawn, so a sample of rows is."""
        if not (self.dataset.reduction and request.sample.is_in_blocks):
            yield from request.sample.task.chart_tables(request)
            return
        for sample in self.dataset.reduction.raw_sample().samples:
            rows = dict(sample.subsets()).get(subset)
            if rows and model in rows.models:
                of_sample = request._replace(sample=rows, summaries=rows.summaries(model))
                yield from rows.task.chart_tables(of_sample)


def _mean_size(copies: Copies) -> dict[str, int | None]:
    """Return the sizes of one copy. They differ only if outcomes or groups were imputed."""
    sizes = [_size(copy.sample) for copy in copies.apart]
    return {
        name: None if count is None else copies.mean_count(size[name] or 0 for size in sizes)
        for name, count in sizes[0].items()
    }


def _size(sample: Sample) -> dict[str, int | None]:
    """Return the rows and their events and, where there are ids, the subjects and theirs."""
    is_event = sample.task.is_event(sample)
    size = {"n": sample.n, "events": None if is_event is None else sample.count(is_event)}
    if sample.ids is not None and not sample.is_in_blocks:
        size["subjects"] = sample.persons
        if is_event is not None and sample.subjects is not None:
            size["subjects_with_event"] = len(np.unique(sample.subjects[is_event]))
        else:
            size["subjects_with_event"] = size["events"]
    return size
