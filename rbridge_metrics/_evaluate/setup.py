"""Describes what was evaluated and how, in the `Setup` that is saved with the figures."""

import hashlib

import numpy as np

from rbridge_metrics._core.estimates import where
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._evaluate.design import why_too_narrow
from rbridge_metrics._evaluate.loop import Loop
from rbridge_metrics._evaluate.settings import Settings
from rbridge_metrics._intake.dataset import Dataset
from rbridge_metrics._results.records import Setup, library_versions, time_stamp
from rbridge_metrics._tasks.base import Sample

HEADLINES = 4  # unless more are asked for
_ALWAYS_HASHED = 100_000  # rows; beyond it, hashing costs more than a few chosen measures do


def setup_of(loop: Loop) -> Setup:
    """Return the setup of a loop that has run."""
    dataset, settings = loop.dataset, loop.settings
    task, sample = dataset.task, dataset.samples[0].copies()[0]
    copies = dataset.imputations or 1
    used = {measure for of_model in loop.measures.values() for measure in of_model}
    measures = {name: measure for name, measure in task.measures.items() if measure in used}
    shown, lead = _shown_measures(loop, measures)

    of_task = task.describe(dataset.models)
    if dataset.positive_because:
        of_task["positive_because"] = dataset.positive_because
    sha256 = dataset.origin.sha256
    is_cheap_to_hash = settings.only is None or dataset.rows_used <= _ALWAYS_HASHED
    if not sha256 and is_cheap_to_hash and dataset.reduction is None:
        sha256 = _hash(dataset)

    return Setup(
        task=task.name,
        title=task.title,
        measures={name: measure.info for name, measure in measures.items()},
        shown=shown,
        sections=list(task.sections),
        models=list(dataset.models),
        rows_used=dataset.rows_used // copies,
        rows_dropped=dataset.rows_dropped // copies,
        rows_per_case=len(sample.models) if "model" in dataset.columns else 1,
        conf_level=settings.conf_level,
        seed=settings.seed,
        replicates=loop.replicates,
        bootstrap=settings.bootstrap,
        lead_measure=lead,
        created=time_stamp(),
        versions=library_versions() | dataset.origin.versions,
        levels=list(task.levels),
        positive=task.positive_label,
        splits=dataset.splits,
        roster=dataset.listing.roster,
        small=[list(subset) for subset in loop.small],
        without_limits=[list(place) for place in loop.without_limits],
        rows_are=loop.rows_are,
        is_declared_held_out=loop.settings.is_all_held_out,
        why_too_narrow=why_too_narrow([*dataset.notes, *loop.about_design]),
        weighted=sample.weights is not None,
        engine=None if dataset.reduction is None else dataset.reduction.engine,
        subjects=sample.subject_count,
        subjects_from=dataset.columns.get("id") if sample.subject_count else None,
        outcomes_vary=_outcomes_vary(sample),
        sizes_differ=loop.details.sizes_differ,
        source=dataset.origin.name,
        sha256=sha256,
        columns=dataset.columns,
        groups=dataset.listing.groups,
        horizons=list(dataset.horizons),
        imputations=dataset.imputations,
        estimators=dataset.origin.estimators,
        features=dataset.origin.features,
        resampling=dataset.origin.resampling,
        pool=next(iter(dataset.listing.groups)) if settings.has_centres else None,
        **of_task,
    )


def _shown_measures(
    loop: Loop, computed: dict[str, Measure]
) -> tuple[dict[str, list[str]], str | None]:
    """Return the computed measures for each slot of a report, and the one that leads."""
    asked = loop.settings.headline
    shown = {
        slot: [name for name in names if name in computed]
        for slot, names in loop.dataset.task.shown(loop.dataset.models).items()
    }
    in_order_of_preference = [
        computed[name] for name in (*asked, *shown.pop("lead", ()), *computed)
    ]
    comparable = [
        measure
        for measure in in_order_of_preference
        if measure.better and all(measure in of_model for of_model in loop.measures.values())
    ]
    lead = _lead(comparable, loop.settings)

    headlines = list(dict.fromkeys([*shown.get("headlines", ()), *computed]))[:HEADLINES]
    if lead and lead not in headlines:  # it takes the place of the measure that it displaced
        headlines = [lead if name == comparable[0].name else name for name in headlines]
    gates = loop.settings.requirements
    gated = [
        name
        for name, measure in computed.items()
        if where(gates, measure=name) and measure.family != "stability" and not measure.is_a_count
    ]
    return shown | {"headlines": asked or headlines, "asked": asked, "gated": gated}, lead


def _lead(comparable: list[Measure], settings: Settings) -> str | None:
    """Return the first measure, unless a gate is on one that says the same, such as the Gini."""
    if not comparable:
        return None
    first = comparable[0]
    if first.beats and not settings.headline:
        gated = {requirement.measure for requirement in settings.requirements}
        for measure in comparable:
            if measure.beats == first.beats and measure.name in gated:
                return measure.name
    return first.name


def _outcomes_vary(sample: Sample) -> bool:
    """Return whether some subject has rows with the event and rows without."""
    is_event = sample.task.is_event(sample) if sample.subject_count else None
    if is_event is None or sample.subjects is None:
        return False
    return bool(np.isin(sample.subjects[is_event], sample.subjects[~is_event]).any())


def _hash(dataset: Dataset) -> str:
    """Return the SHA-256 of the rows as coded, which is the same whatever they came in."""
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
