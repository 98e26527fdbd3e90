"""From a Dataset to an Evaluation."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from rbridge_metrics._core import digits
from rbridge_metrics._core.estimates import Estimate, Key, where
from rbridge_metrics._core.measure import Measure, to_compute
from rbridge_metrics._data.splits import HELD_OUT, Place
from rbridge_metrics._errors import announce
from rbridge_metrics._evaluate.comparisons import compare, conclude
from rbridge_metrics._evaluate.design import about_design, kind_of_rows, why_too_narrow
from rbridge_metrics._evaluate.differences import group_tests, split_differences
from rbridge_metrics._evaluate.findings import PendingFindings, Size
from rbridge_metrics._evaluate.settings import Settings, named_methods
from rbridge_metrics._evaluate.subset import SubsetEstimates
from rbridge_metrics._findings import Note
from rbridge_metrics._intake.dataset import Dataset
from rbridge_metrics._intervals.methods import MOST_PARTS
from rbridge_metrics._results.evaluation import EvaluationRecord, Parts
from rbridge_metrics._results.gates import with_gates
from rbridge_metrics._results.records import (
    FEWEST_SHOWN,
    Comparison,
    RowKind,
    Setup,
    library_versions,
    time_stamp,
)
from rbridge_metrics._tasks.base import Sample, Subset, Table, Tabulated

MOST_DRAWN = 12  # splits, or groups, whose charts can be asked for

HEADLINES = 4  # unless more are asked for
_ALWAYS_HASHED = 100_000  # rows; beyond it, hashing costs more than a few chosen measures do

_NO_INTERVAL = "No interval: folds share training rows, so they are not independent."


@dataclass
class Details:
    dataset: Dataset
    settings: Settings
    # Of the rows that the report leads with, and the tables that have a column for the place.
    main: Parts = field(default_factory=dict)
    elsewhere: dict[Place, Parts] = field(default_factory=lambda: defaultdict(dict))
    # By the first model of each sample. The table of that name has those of the first sample.
    sizes: dict[str, list[dict[str, Any]]] = field(default_factory=lambda: defaultdict(list))

    @property
    def sizes_differ(self) -> bool:
        first, *others = self.sizes.values()
        return any(sizes != first for sizes in others)

    def add(self, name: str, rows: Iterable[dict[str, Any]], to: Parts | None = None) -> None:
        for row in rows:
            (self.main if to is None else to).setdefault(name, []).append(row)

    def record(self, figures: SubsetEstimates) -> None:
        subset, sample, task = figures.subset, figures.sample, self.dataset.task
        size = {"split": subset.split, "group": subset.group, **_size(sample)}
        self.sizes[next(iter(sample.models))].append(size)
        if self.dataset.samples[0].models.keys() == sample.models.keys():
            self.add("sizes", [size])
        is_lead, settings = subset == Subset(self.dataset.splits.main), self.settings
        is_for_report = settings.only is None
        for model, summaries in figures.summaries.items():
            how = settings.conf_level, settings.seed, is_for_report
            of = Tabulated(sample, summaries, figures.measures[model], *how)
            for name, columns in task.split_tables(of) if subset.is_total else ():
                self.add(name, [{"model": model, "split": subset.split, **columns}])
            if is_for_report and (is_lead or self._is_drawn(subset)):
                to = None if is_lead else self.elsewhere[subset.split, subset.group]
                self.add("at_thresholds", figures.at_thresholds(model), to)
                for name, columns in self._chart_tables(of, subset, model):
                    self.add(name, [{"model": model, **columns}], to)

    def _is_drawn(self, subset: Subset) -> bool:
        """Each split, and each group within the leading one, unless they are many."""
        keys = self.dataset.samples[0].keys_of("group" if subset.group else "split")
        is_named = (
            subset.split == self.dataset.splits.main if subset.group else subset.split is not None
        )
        return is_named and sum(len(key.labels) for key in keys.values()) <= MOST_DRAWN

    def _chart_tables(self, of: Tabulated, subset: Subset, model: str) -> Iterator[Table]:
        if not (self.dataset.reduction and of.sample.is_in_blocks):
            yield from of.sample.task.chart_tables(of)
            return
        for sample in self.dataset.reduction.raw_sample().samples:  # blocks cannot be drawn
            if (rows := dict(sample.subsets()).get(subset)) and model in rows.models:
                drawn = of._replace(sample=rows, summaries=rows.summaries(model))
                yield from rows.task.chart_tables(drawn)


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


def _outcomes_vary(sample: Sample) -> bool:
    """Return whether some subject has rows with the event and rows without."""
    is_event = sample.task.is_event(sample) if sample.subject_count else None
    if is_event is None or sample.subjects is None:
        return False
    return bool(np.isin(sample.subjects[is_event], sample.subjects[~is_event]).any())


def describe(loop: "_Loop") -> Setup:
    dataset, settings, measures = loop.dataset, loop.settings, loop.measures
    task, sample, models = dataset.task, dataset.samples[0], dataset.models
    is_cheap = settings.only is None or dataset.rows_used <= _ALWAYS_HASHED
    can_hash = is_cheap and dataset.reduction is None
    used = {measure for each in measures.values() for measure in each}
    about = {name: measure.info for name, measure in task.measures.items() if measure in used}
    shown = {
        place: [name for name in names if name in about]
        for place, names in task.shown(models).items()
    }
    comparable = [
        task.measures[name]
        for name in (*settings.headline, *shown.pop("lead", ()), *about)
        if about[name].better and all(task.measures[name] in each for each in measures.values())
    ]
    usual = list(dict.fromkeys([*shown.get("headlines", ()), *about]))[:HEADLINES]
    lead = _lead(comparable, settings)
    if lead and lead not in usual:
        usual = [lead if name == comparable[0].name else name for name in usual]
    shown |= {"headlines": settings.headline or usual, "asked": settings.headline}
    because: dict[str, Any] = (
        {"positive_because": dataset.positive_because} if dataset.positive_because else {}
    )
    return Setup(
        task=task.name,
        title=task.title,
        measures=about,
        shown=shown,
        sections=list(task.sections),
        models=list(models),
        rows_used=dataset.rows_used,
        rows_dropped=dataset.rows_dropped,
        conf_level=settings.conf_level,
        seed=settings.seed,
        replicates=loop.replicates,
        bootstrap=settings.bootstrap,
        lead_measure=lead,
        created=time_stamp(),
        versions=dict(library_versions()),
        levels=list(task.levels),
        positive=task.positive_label,
        splits=dataset.splits,
        roster=dataset.listing.roster,
        small=[list(subset) for subset in loop.small],
        without_limits=[list(place) for place in loop.without_limits],
        rows_are=loop.rows_are,
        why_too_narrow=why_too_narrow([*dataset.notes, *loop.about_design]),
        weighted=sample.weights is not None,
        engine=None if dataset.reduction is None else dataset.reduction.engine,
        subjects=sample.subject_count,
        outcomes_vary=_outcomes_vary(sample),
        sizes_differ=loop.details.sizes_differ,
        source=dataset.origin.name,
        sha256=dataset.origin.sha256 or (_hash(dataset) if can_hash else None),
        columns=dataset.columns,
        groups=dataset.listing.groups,
        **task.describe(models) | because,
    )


def _lead(comparable: list[Measure], settings: Settings) -> str | None:
    """The first, unless a gate prefers one that says the same, as the Gini does beside the AUC."""
    gated = {each.measure for each in settings.requirements} if not settings.headline else ()
    alike = (m for m in comparable if m.beats and m.beats == comparable[0].beats)
    return next((m.name for m in (*(m for m in alike if m.name in gated), *comparable)), None)


def _hash(dataset: Dataset) -> str:
    """Of the rows as coded, so it does not depend on the container that they came in."""
    digest = hashlib.sha256(repr(dataset.task.levels).encode())
    for sample in dataset.samples:
        digest.update(repr([key.labels for key in sample.keys.values()]).encode())
        arrays = [sample.truth, sample.weights, sample.counts, sample.subjects]
        arrays += [key.codes for key in sample.keys.values()]
        for model in sample.models.values():
            arrays += [array for _, array in sorted(model.arrays.items())]
        for array in arrays:
            if array is not None:
                kind = "<f8" if array.dtype.kind == "f" else "<i4"
                digest.update(np.ascontiguousarray(array, dtype=kind).data)
    return digest.hexdigest()


def count_parts(dataset: Dataset) -> int:
    """At most so many groups and folds, of all splits and models."""
    keys = (dataset.samples[0].keys_of(kind).values() for kind in Subset._fields)
    splits, groups, folds = (1 + sum(len(key.labels) for key in each) for each in keys)
    return len(dataset.models) * splits * (groups * folds - 1)


def fold_means(figures: list[Estimate]) -> Iterator[Estimate]:
    folds = defaultdict(list)
    for each in figures:
        if each.scope == "fold" and not each.info.is_p_value:
            folds[Key.of(each)._replace(fold=None, scope="fold_mean")].append(each)
    for key, alike in folds.items():
        estimates = np.array([each.estimate for each in alike])
        defined = estimates[~np.isnan(estimates)]
        mean = float(defined.mean()) if len(defined) else np.nan
        n = sum(each.n for each in alike if not (len(defined) and np.isnan(each.estimate)))
        note = _note(defined, len(alike))
        yield Estimate(**key._asdict(), info=alike[0].info, n=n, estimate=mean, note=note)


def _note(defined: np.ndarray, folds: int) -> str:
    if not len(defined):
        return "Undefined in every fold."
    which = f"the {len(defined)} of {folds} folds that define it"
    spread = f", SD {digits.figure(defined.std(ddof=1))}" if len(defined) > 1 else ""
    return f"Mean of {which if len(defined) < folds else f'{folds} folds'}{spread}. {_NO_INTERVAL}"


def evaluate_dataset(dataset: Dataset, settings: Settings) -> EvaluationRecord:
    settings = settings.in_task(dataset.task.name)
    loop = _Loop(dataset, settings, settings.measures_by_model(dataset), Details(dataset, settings))
    loop.run()
    figures = loop.figures
    if "fold" in dataset.samples[0].keys:
        figures = [*figures, *fold_means(figures)]
    if dataset.splits.development and dataset.splits.held_out:
        figures = [each if each.split is not None else _mixed(each) for each in figures]
    setup, details = describe(loop), loop.details
    if pairs := where(loop.comparisons, split=dataset.splits.main, group=None):
        setup = replace(setup, conclusion=conclude(pairs, figures, setup, dataset.task))
    if dataset.splits.reference:
        details.add("split_differences", split_differences(figures, setup))
    if setup.groups:
        details.add("group_tests", group_tests(figures, setup, dataset.task))
    pending = PendingFindings(
        task=dataset.task,
        about_input=dataset.notes,
        about_design=loop.about_design,
        about_models=loop.notes,
        facts=loop.facts,
        sizes=loop.sizes,
        spec=settings.spec,
    )
    evaluation = EvaluationRecord(
        figures,
        setup,
        loop.comparisons,
        details.main,
        pending.notes,
        details_at=dict(details.elsewhere),
    )
    return with_gates(evaluation, settings.requirements)


def _mixed(figure: Estimate) -> Estimate:
    return figure._replace(note=f"Mixes training and test rows. {figure.note or ''}".strip())


@dataclass
class _Loop:
    dataset: Dataset
    settings: Settings
    measures: dict[str, list[Measure]]
    details: Details
    figures: list[Estimate] = field(default_factory=list)
    comparisons: list[Comparison] = field(default_factory=list)
    notes: dict[str, list[Note]] = field(default_factory=dict)  # by model
    sizes: list[Size] = field(default_factory=list)
    facts: dict[str, dict[str, float]] = field(default_factory=dict)  # by model
    small: dict[Subset, None] = field(default_factory=dict)  # those with too few persons to show
    without_limits: dict[Place, None] = field(default_factory=dict)
    rows_are: RowKind | None = None
    about_design: list[Note] = field(default_factory=list)
    replicates: int = 0

    def run(self) -> None:
        methods = named_methods(self.settings.spec.intervals, self.dataset, self._own_name)
        subsets = (each for sample in self.dataset.samples for each in sample.subsets())
        may_draw = count_parts(self.dataset) <= MOST_PARTS
        for done, (subset, rows) in enumerate(subsets, start=1):
            announce(f"Computing figures and intervals, table {done:,}")
            how = self.settings, methods, may_draw or subset.is_total
            self._record(figures := SubsetEstimates(subset, rows, self._measures_in(subset), *how))
            if self._is_lead(subset):
                self.replicates = figures.intervals.resampling.most_used
        self.figures += self._stability(methods)

    def _own_name(self, name: str) -> str:
        found = to_compute(name, self.dataset.task.measures.values())
        return found.name if found else name

    def _measures_in(self, subset: Subset) -> dict[str, list[Measure]]:
        left_out = self.dataset.stability_measures | (set() if subset.is_total else self._extras)
        return {k: [m for m in each if m.name not in left_out] for k, each in self.measures.items()}

    def _stability(self, methods: dict[str, str]) -> Iterator[Estimate]:
        """Each split's scores against the baseline's, whether or not its rows have outcomes."""
        dataset, wanted = self.dataset.scored or self.dataset, self.dataset.stability_measures
        measures = {
            name: [each for each in self.measures.get(name, ()) if each.name in wanted]
            for name in dataset.models
        }
        gates = [gate for gate in self.settings.requirements if gate.measure in wanted]
        with_groups = any(gate.place for gate in gates)
        for sample in dataset.samples if any(measures.values()) else ():
            for subset, rows in sample.after_baseline(dataset.splits, with_groups):
                own = {
                    name: [measure for measure in measures[name] if not measure.lacks(model)]
                    for name, model in rows.models.items()
                }
                if rows.persons < FEWEST_SHOWN and self.dataset.scored is not None:
                    self.small[subset] = None
                estimates = SubsetEstimates(subset, rows, own, self.settings, methods, False)
                # A pending period's size is that of its rows as given, with or without a score.
                entry = self.dataset.listing.roster.entry(subset.split, subset.group)
                unused = entry.unscored if entry and entry.status == "pending" else 0
                yield from (figure._replace(unused=unused) for figure in estimates.figures())

    def _compared_in(self, subset: Subset) -> set[str]:
        """Measures by which models are compared; in a group, only those that a gate may need."""
        splits, gates = self.dataset.splits, self.settings.requirements
        if subset.split not in (splits.main, HELD_OUT, *splits.held_out):
            return set()
        if subset.group is None:
            return self.dataset.task.measures.keys() - self._extras
        return {each.measure for each in gates if each.is_difference and each.place}

    @cached_property
    def _extras(self) -> set[str]:
        return self.settings.extras(self.dataset)

    def _is_lead(self, subset: Subset) -> bool:
        return subset == Subset(self.dataset.splits.main)

    def _record(self, figures: SubsetEstimates) -> None:
        subset, task = figures.subset, self.dataset.task
        self.figures += figures.figures()
        if subset != Subset() and figures.sample.persons < FEWEST_SHOWN:
            self.small[subset] = None
        if subset.fold is not None:
            return
        if figures.intervals.has_too_few_subjects:
            self.without_limits[subset.split, subset.group] = None
        self.details.record(figures)
        if len(figures.sample.models) > 1 and (compared := self._compared_in(subset)):
            self.comparisons += compare(figures, compared)
        if subset.split == self.dataset.splits.main:
            self.sizes.append(Size.of(subset.group, figures.sample))
        if self._is_lead(subset):
            self.rows_are = kind_of_rows(figures.sample, self.dataset.splits)
            self.about_design = list(about_design(figures.sample, self.rows_are))
            for model, summaries in figures.summaries.items():
                self.notes[model] = list(task.about_rows(summaries, figures.measures[model]))
                self.facts[model] = task.facts(summaries, figures.measures[model])
