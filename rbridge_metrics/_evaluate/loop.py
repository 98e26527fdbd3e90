"""The one loop over every split, group and fold, which computes their figures and comparisons."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean

from rbridge_metrics._core.estimates import Estimate, where
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._data.splits import HELD_OUT, Place
from rbridge_metrics._evaluate.comparisons import compare
from rbridge_metrics._evaluate.copies import Copies
from rbridge_metrics._evaluate.design import Design
from rbridge_metrics._evaluate.details import Details
from rbridge_metrics._evaluate.interval_choices import named_methods
from rbridge_metrics._evaluate.sameness import about_repeated_rows, about_some_copies
from rbridge_metrics._evaluate.settings import Settings
from rbridge_metrics._evaluate.size_findings import SubsetSize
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
    _repeats_elsewhere: list[Note] = field(default_factory=list)  # in other held-out splits

    def run(self) -> None:
        """Evaluate every subset, and then each split's stability."""
        methods = named_methods(self.settings.spec.intervals, self.dataset)
        # Folds must not cost the groups their better intervals.
        has_few_groups = self._most_parts(with_folds=False) <= MOST_PARTS
        has_few_parts = self._most_parts(with_folds=True) <= MOST_PARTS
        subsets = (subset for sample in self.dataset.samples for subset in sample.subsets())
        for number, (subset, rows) in enumerate(subsets, start=1):
            announce(f"Computing figures and intervals, table {number:,}")
            estimates = SubsetEstimates(
                subset=subset,
                sample=rows,
                measures=self._measures_in(subset),
                settings=self.settings,
                methods=methods,
                may_draw=subset.is_total
                or (has_few_groups if subset.fold is None else has_few_parts),
                horizon=self.dataset.horizon,
            )
            self._record(Copies.of(estimates, self.dataset.imputations))
        self.figures += self._stability(methods)
        if not where(self.about_design, code="rows_repeated"):
            self.about_design += self._repeats_elsewhere[:1]

    def _most_parts(self, with_folds: bool) -> int:
        """Return how many groups and folds there can be, over all splits and models."""

        def with_total(kind: str) -> int:
            keys = self.dataset.samples[0].keys_of(kind).values()
            return 1 + sum(len(key.labels) for key in keys)

        in_each_split = with_total("group") * (with_total("fold") if with_folds else 1) - 1
        return len(self.dataset.models) * with_total("split") * in_each_split

    @cached_property
    def _extras(self) -> set[str]:
        return self.settings.extras(self.dataset)

    def _measures_in(self, subset: Subset) -> dict[str, list[Measure]]:
        """Return each model's measures here.

        Those of stability come later, and those of all horizons come with the last. A part has no
        extras.
        """
        dataset = self.dataset
        left_out = set(dataset.stability_measures)
        if dataset.horizon != max(dataset.horizons, default=None):
            measures = dataset.task.measures.values()
            left_out |= {measure.name for measure in measures if measure.spans_horizons}
        if not subset.is_total:
            left_out |= self._extras
        return {
            model: [measure for measure in measures if measure.name not in left_out]
            for model, measures in self.measures.items()
        }

    def _record(self, copies: Copies) -> None:
        """Keep one subset's figures and, unless it is a fold, its tables and comparisons."""
        subset, first = copies.together.subset, copies.apart[0].sample
        self.figures += copies.figures()
        if subset != Subset() and _is_small(copies):
            self.small[subset] = None
        if subset.fold is not None:
            return

        if any(copy.intervals.sizes.has_too_few_subjects for copy in copies.apart):
            self.without_limits[subset.split, subset.group] = None
        self.details.record(copies)
        if len(first.models) > 1 and (compared := self._compared_in(subset)):
            self.comparisons += compare(copies, compared)
        if subset.split == self.dataset.splits.main:
            self.sizes.append(SubsetSize.of(subset.group, first))
        if subset == Subset(self.dataset.splits.main):
            self._record_main_split(copies.apart)
        elif (
            subset.is_total
            and subset.split in self.dataset.splits.held_out
            and self.settings.requirements
        ):
            notes = about_repeated_rows(first)
            self._repeats_elsewhere += [note.replacing(split=subset.split) for note in notes]

    def _record_main_split(self, copies: list[SubsetEstimates]) -> None:
        """Keep what the findings need of the rows, which are gone by the time they are made."""
        task, first = self.dataset.task, copies[0]
        design = Design(first.sample)
        if resampling := self.dataset.origin.resampling:
            self.rows_are = resampling.rows_are
        else:
            declared: RowKind | None = "held out" if self.settings.is_all_held_out else None
            self.rows_are = design.kind_of_rows(self.dataset.splits) or declared
        self.about_design = list(design.notes(self.rows_are))
        # This takes a pass over the rows, which a quick call for a few figures is spared.
        if self.settings.only is None or self.settings.requirements:
            repeats = list(about_repeated_rows(first.sample))
            if self.settings.requirements and not repeats:
                repeats += about_some_copies(first.sample)
            self.about_design += repeats
        self.replicates = first.intervals.resampling.most_used
        for model, measures in first.measures.items():
            if model not in first.sample.models:
                continue
            # A finding on any copy is given once, with the values of the first copy that has it.
            notes: dict[tuple[str, str], Note] = {}
            for copy in copies:
                for note in task.about_rows(copy.summaries[model], measures):
                    notes.setdefault((note.code, note.case), note)
            self.notes[model] = list(notes.values())
            facts = [task.facts(copy.summaries[model], measures) for copy in copies]
            self.facts[model] = {
                name: fmean(of_copy[name] for of_copy in facts)
                for name in facts[0]
                if all(name in of_copy for of_copy in facts)
            }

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
            in_copies: dict[Subset, list[SubsetEstimates]] = defaultdict(list)
            for subset, rows in sample.after_baseline(dataset.splits, with_groups):
                possible = {
                    name: [measure for measure in measures[name] if not measure.lacks(model)]
                    for name, model in rows.models.items()
                }
                in_copies[subset].append(
                    SubsetEstimates(
                        subset=subset,
                        sample=rows,
                        measures=possible,
                        settings=self.settings,
                        methods=methods,
                        may_draw=False,
                        horizon=dataset.horizon,
                    )
                )
            for subset, apart in in_copies.items():
                estimates = Copies(apart[0], apart, dataset.imputations)
                if _is_small(estimates) and self.dataset.scored is not None:
                    self.small[subset] = None
                # A pending period's size is that of its rows as given, with or without a score.
                entry = self.dataset.listing.roster.entry(subset.split, subset.group)
                unused = entry.unscored if entry and entry.status == "pending" else 0
                yield from (figure._replace(unused=unused) for figure in estimates.figures())


def _is_small(copies: Copies) -> bool:
    return any(copy.sample.persons < FEWEST_SHOWN for copy in copies.apart)
