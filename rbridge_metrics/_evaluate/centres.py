"""The random-effects mean of each main figure over the centres that `pool` names."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from rbridge_metrics._core.estimates import Estimate, Key, distinct
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._core.pooling import RANDOM_EFFECTS, OverCentres, by_random_effects, scale_for
from rbridge_metrics._core.predictions import present
from rbridge_metrics._errors import InputError
from rbridge_metrics._findings import Note
from rbridge_metrics._intake.dataset import Dataset
from rbridge_metrics._phrases import option
from rbridge_metrics._results.evaluation import EvaluationRecord
from rbridge_metrics._results.horizons import with_horizon
from rbridge_metrics._results.records import Setup
from rbridge_metrics._results.selecting import centres_by_figure, centres_used
from rbridge_metrics._sentences import say, sentences_in_order
from rbridge_metrics._tasks.base import Task
from rbridge_metrics._tasks.registry import find

FEWEST_CENTRES = 2
# With less, τ² is often far too low, and so is the prediction interval's coverage (Partlett and
# Riley 2017). `benchmarks/pooling.py` measures that.
LEAST_TRUSTED_I2 = 50
_UNDEFINED = OverCentres._make([np.nan] * len(OverCentres._fields))._replace(is_too_narrow=False)


class MeanOfCentres(NamedTuple):
    """One figure's mean, as a figure and as a row of the table `pooled`."""

    figure: Estimate
    row: dict[str, Any]


def require_separate_centres(dataset: Dataset) -> None:
    """Raise InputError unless there are several centres, and no subject is in two of them."""
    centres = next(iter(dataset.listing.groups.values()))
    if len(centres) < FEWEST_CENTRES:
        raise InputError(f"{option('pool')} needs at least two centres, but there is only one.")
    for sample in dataset.samples:
        for copy in sample.copies():
            if copy.subject_count is None:
                continue
            centre = next(iter(copy.keys_of("group").values()))
            pairs = np.unique([present(copy.subjects), centre.codes], axis=1)
            if pairs.shape[1] > copy.subject_count:
                raise InputError(
                    f"Some {option('id')} occurs in several centres of {option('pool')}, whose "
                    "figures must be independent to be pooled. If each centre numbers its own "
                    "subjects, give them ids that are unique in all the rows."
                )


def means_of_centres(figures: list[Estimate], setup: Setup, task: Task) -> Iterator[MeanOfCentres]:
    """Yield the mean of each main figure that has an interval, in each split."""
    for key, of_centres in centres_by_figure(figures, setup).items():
        measure = task.measures[key.measure]
        if not measure.why_no_interval:
            yield _mean(key, of_centres, measure, setup)


def _mean(key: Key, of_centres: list[Estimate], measure: Measure, setup: Setup) -> MeanOfCentres:
    """Return the mean of those centres whose figure can be used, with a note on the others."""
    scale = scale_for(measure.range)
    used = centres_used(of_centres, scale)
    mean = _UNDEFINED
    if len(used) >= FEWEST_CENTRES:
        estimates, errors = np.array([(centre.estimate, centre.std_error) for centre in used]).T
        mean = by_random_effects(estimates, errors, scale, setup.conf_level)
    limits = [mean.low, mean.high, mean.prediction_low, mean.prediction_high]
    low, high, prediction_low, prediction_high = np.clip(limits, *measure.range).tolist()

    # A centre that lost all its rows has no figure here, but is missing from the mean all the same.
    listed = [label for label in setup.centres if setup.roster.entry(key.split, label)]
    rows = sum(centre.n for centre in used)
    caution = say("caution.centres_alike") if mean.is_too_narrow else None
    of_how_many = say("note.mean_of_centres", used=len(used), centres=len(listed))
    figure = Estimate(
        **key._asdict(),
        info=measure.info,
        n=rows,
        estimate=mean.estimate,
        low=low,
        high=high,
        method=None if np.isnan(low) else RANDOM_EFFECTS,
        note=sentences_in_order(caution, of_how_many),
        caution=caution,
        unused=sum(centre.n + centre.unused for centre in of_centres) - rows,
        std_error=mean.error,
    )
    row = {
        "model": key.model,
        "measure": key.measure,
        "estimate": mean.estimate,
        "low": low,
        "high": high,
        "prediction_low": prediction_low,
        "prediction_high": prediction_high,
        "tau2": mean.tau2,
        "i2": mean.i2,
        "split": key.split,
        "centres": len(used),
        "scale": scale,
        "caution": say("caution.little_heterogeneity") if mean.i2 < LEAST_TRUSTED_I2 else None,
    }
    return MeanOfCentres(figure, with_horizon(row, figure, setup))


def about_centres(evaluation: EvaluationRecord) -> Iterator[Note]:
    """Yield a finding on each model whose shown means lack some centres."""
    setup = evaluation.setup
    listed = [label for label in setup.centres if setup.roster.entry(setup.splits.main, label)]
    # By model and by the centres that are missing, the titles of the figures that lack them.
    titles: dict[tuple[str | None, tuple[str, ...]], list[str]] = defaultdict(list)
    for key, of_centres in centres_by_figure(evaluation.figures, setup).items():
        if key.split == setup.splits.main and key.measure in setup.shown_for_parts:
            scale = scale_for(find(key.measure, setup.task).range)
            used = distinct(centres_used(of_centres, scale), "group")
            if missing := tuple(label for label in listed if label not in used):
                titles[key.model, missing].append(of_centres[0].title)
    for (model, missing), of_figures in titles.items():
        has_horizon = bool(setup.all_horizons)
        note = Note("centres_left_out", groups=missing, titles=of_figures, has_horizon=has_horizon)
        yield note.replacing(model=model)
