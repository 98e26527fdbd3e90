"""The one loop over every split, group and fold, which computes their figures and comparisons."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from rbridge_metrics._core.estimates import Estimate
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._data.splits import HELD_OUT, Place
from rbridge_metrics._evaluate.comparisons import compare
from rbridge_metrics._evaluate.design import about_design, kind_of_rows
from rbridge_metrics._evaluate.details import Details
from rbridge_metrics._evaluate.findings import SubsetSize
from rbridge_metrics._evaluate.interval_choices import named_methods
from rbridge_metrics._evaluate.settings import Settings
from rbridge_metrics._evaluate.subset import SubsetEstimates
from rbridge_metrics._findings import Note
from rbridge_metrics._intake.dataset import Dataset
from rbridge_metrics._intervals.methods import MOST_PARTS
from rbridge_metrics._progress import announce
from rbridge_metrics._results.records import FEWEST_SHOWN, Comparison, RowKind
from rbridge_metrics._tasks.base import Subset


@dataclass
class Loop:
    """What the loop is given, and then what it gathers as it runs."""

    dataset: Dataset
    settings: Settings
    measures: dict[str, list[Measure]]  # by model
    details: Details

    figures: list[Estimate] = field(default_factory=list)
    comparisons: list[Comparison] = field(default_factory=list)
    # These two are sets that keep their order.
    small: dict[Subset, None] = field(default_factory=dict)  # with too few persons to show
    without_limits: dict[Place, None] = field(default_factory=dict)  # with too few subjects

    # Of the main split.
    sizes: list[SubsetSize] = field(default_factory=list)
    notes: dict[str, list[Note]] = field(default_factory=dict)  # by model
    facts: dict[str, dict[str, float]] = field(default_factory=dict)  # by model
    rows_are: RowKind | None = None
    about_design: list[Note] = field(default_factory=list)
    replicates: int = 0

    def run(self) -> None:
        """Evaluate every subset, and then each split's stability."""
        methods = named_methods(self.settings.spec.intervals, self.dataset)
        has_few_parts = self._most_parts() <= MOST_PARTS
        subsets = (subset for sample in self.dataset.samples for subset in sample.subsets())
        for number, (subset, rows) in enumerate(subsets, start=1):
            announce(f"Computing figures and intervals, table {number:,}")
            estimates = SubsetEstimates(
                subset=subset,
                sample=rows,
                measures=self._measures_in(subset),
                settings=self.settings,
                methods=methods,
                may_draw=has_few_parts or subset.is_total,
            )
            self._record(estimates)
        self.figures += self._stability(methods)

    def _most_parts(self) -> int:
        """Return how many groups and folds there can be, over all splits and models."""

        def with_total(kind: str) -> int:
            keys = self.dataset.samples[0].keys_of(kind).values()
            return 1 + sum(len(key.labels) for key in keys)

        in_each_split = with_total("group") * with_total("fold") - 1
        return len(self.dataset.models) * with_total("split") * in_each_split

    @cached_property
    def _extras(self) -> set[str]:
        return self.settings.extras(self.dataset)

    def _measures_in(self, subset: Subset) -> dict[str, list[Measure]]:
        """Return each model's measures here. Those of stability come later, and a part has no
        extras.
        """
        left_out = set(self.dataset.stability_measures)
        if not subset.is_total:
            left_out |= self._extras
        return {
            model: [measure for measure in measures if measure.name not in left_out]
            for model, measures in self.measures.items()
        }

    def _record(self, estimates: SubsetEstimates) -> None:
        """Keep one subset's figures and, unless it is a fold, its tables and comparisons."""
        subset, sample = estimates.subset, estimates.sample
        self.figures += estimates.figures()
        if subset != Subset() and sample.persons < FEWEST_SHOWN:
            self.small[subset] = None
        if subset.fold is not None:
            return
        if estimates.intervals.sizes.has_too_few_subjects:
            self.without_limits[subset.split, subset.group] = None
        self.details.record(estimates)
        if len(sample.models) > 1 and (compared := self._compared_in(subset)):
            self.comparisons += compare(estimates, compared)
        if subset.split == self.dataset.splits.main:
            self.sizes.append(SubsetSize.of(subset.group, sample))
        if subset == Subset(self.dataset.splits.main):
            self._record_main_split(estimates)

    def _record_main_split(self, estimates: SubsetEstimates) -> None:
        """Keep what the findings need of the rows, which are gone by the time that
        they are made.
        """
        task = self.dataset.task
        self.rows_are = kind_of_rows(estimates.sample, self.dataset.splits)
        self.about_design = list(about_design(estimates.sample, self.rows_are))
        for model, summaries in estimates.summaries.items():
            self.notes[model] = list(task.about_rows(summaries, estimates.measures[model]))
            self.facts[model] = task.facts(summaries, estimates.measures[model])
        self.replicates = estimates.intervals.resampling.most_used

    def _compared_in(self, subset: Subset) -> set[str]:
        """Return the measures by which models are compared. A group has only those of its gates."""
        splits = self.dataset.splits
        if subset.split not in (splits.main, HELD_OUT, *splits.held_out):
            return set()
        if subset.group is None:
            return self.dataset.task.measures.keys() - self._extras
        return {
            gate.measure for gate in self.settings.requirements if gate.is_difference and gate.place
        }

    def _stability(self, methods: dict[str, str]) -> Iterator[Estimate]:
        """Yield each split's scores against the baseline's, whether or not its rows
        have outcomes.
        """
        dataset, wanted = self.dataset.scored or self.dataset, self.dataset.stability_measures
        measures = {
            model: [measure for measure in self.measures.get(model, ()) if measure.name in wanted]
            for model in dataset.models
        }
        if not any(measures.values()):
            return
        with_groups = any(
            gate.place for gate in self.settings.requirements if gate.measure in wanted
        )
        for sample in dataset.samples:
            for subset, rows in sample.after_baseline(dataset.splits, with_groups):
                if rows.persons < FEWEST_SHOWN and self.dataset.scored is not None:
                    self.small[subset] = None
                possible = {
                    name: [measure for measure in measures[name] if not measure.lacks(model)]
                    for name, model in rows.models.items()
                }
                estimates = SubsetEstimates(
                    subset=subset,
                    sample=rows,
                    measures=possible,
                    settings=self.settings,
                    methods=methods,
                    may_draw=False,
                )
                # A pending period's size is that of its rows as given, with or without a score.
                entry = self.dataset.listing.roster.entry(subset.split, subset.group)
                unused = entry.unscored if entry and entry.status == "pending" else 0
                yield from (figure._replace(unused=unused) for figure in estimates.figures())
