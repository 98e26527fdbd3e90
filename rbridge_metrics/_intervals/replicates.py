"""What a replicate is made of: the units drawn, their weights, and the rows that it adds.

A bootstrap cannot draw a kind of row that it never saw, such as a missed event or a large error,
and a small sample often lacks one. So each replicate gains a row that was predicted well or badly.
For a proportion this gives the mid-p binomial interval. In a large sample it changes nothing.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rbridge_metrics._core.arrays import Codes, Flags, Floats, blocks, magnitude, ratio, sum_by
from rbridge_metrics._core.estimates import ClassOrAverage
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._core.summary import (
    CLASSES,
    HORIZON_AND_THRESHOLD,
    Outcomes,
    Predictions,
    present,
)
from rbridge_metrics._tasks.base import Sample

STAND_IN_ROWS = 2000
FEWEST_SUBJECTS = 200
SUBJECTS_ROWS = 50_000  # of all models together; subjects stand in until they have as many
_MOST_CELLS = 1 << 20  # of the table of all models, counting the empty ones

_WAYS = 12  # of being wrong, among which a replicate chooses
_MOST_WRONG_ROWS = 120  # unless there are more classes
# An amount is missed by this many RMSEs in this share of replicates, or by more where the largest
# error shows a long tail. These were set by simulation; docs/methods.md has the results.
_LARGE_ERROR, _LARGE_ERROR_CHANCE = 4.0, 0.12


@dataclass(frozen=True)
class Design:
    """The units that are weighted at random: rows, cells of a table, or whole subjects."""

    multiplicity: Floats  # how many observations each unit stands for
    unit_of_row: Codes | None = None
    row_weights: Floats | None = None

    def draw(self, generator: np.random.Generator, replicates: int) -> Floats:
        """An exponential weight for each observation, and so a gamma for several together."""
        shape = (replicates, len(self.multiplicity))
        if (self.multiplicity == 1).all():
            return generator.standard_exponential(shape)
        return generator.standard_gamma(self.multiplicity, shape)

    def of_rows(self, of_units: Floats) -> Floats:
        weights = of_units if self.unit_of_row is None else of_units[..., self.unit_of_row]
        return weights if self.row_weights is None else weights * self.row_weights

    @property
    def expected(self) -> Floats:
        """The mean of the replicates' weights."""
        return self.of_rows(self.multiplicity)


@dataclass(frozen=True)
class Additions:
    """Sets of rows that follow the observed ones. A replicate takes the rows of one set."""

    weights: Floats  # with a line for each set
    chances: Floats

    def draw(self, generator: np.random.Generator, replicates: int) -> Floats:
        """The weights of all added rows, of which most are 0."""
        drawn = np.zeros((replicates, *self.weights.shape))
        taken = np.searchsorted(self.chances.cumsum()[:-1], generator.random(replicates))
        sizes = generator.standard_exponential((replicates, self.weights.shape[1]))
        drawn[np.arange(replicates), taken] = sizes * self.weights[taken]
        return drawn.reshape(replicates, self.weights.size)

    @property
    def expected(self) -> Floats:
        return (self.chances[:, None] * self.weights).ravel()


class Units(NamedTuple):
    sample: Sample
    design: Design
    is_subsample: bool = False


def _affordable(sample: Sample) -> tuple[int, int]:
    """The number of units, and how many of them the default resamples."""
    if sample.subjects is None:
        return len(sample), STAND_IN_ROWS
    subjects = int(sample.subjects.max()) + 1
    within = SUBJECTS_ROWS * subjects // (len(sample) * len(sample.models))
    most = min(max(FEWEST_SUBJECTS, within), STAND_IN_ROWS)
    return subjects, subjects if sample.is_in_blocks else most


def rows_resampled(sample: Sample) -> int:
    """About how many rows the default resamples."""
    if sample.subjects is None:
        return min(sample.n, STAND_IN_ROWS)
    units, most = _affordable(sample)
    return len(sample) * min(units, most) // units


def row_units(sample: Sample, seed: int, bounded: bool) -> Units:
    """Of too many, a stratified sample stands in, and is weighted up to the full size."""
    subjects, (units, most) = sample.subjects, _affordable(sample)
    if not bounded or units <= most:
        if subjects is not None:
            return Units(sample, Design(np.ones(units), subjects, sample.row_weights))
        counts = np.ones(units) if sample.counts is None else sample.counts
        return Units(sample, Design(counts, None, sample.weights))
    generator, strata = np.random.default_rng(seed), _combined(list(_traits(sample)))
    if subjects is None:
        rows, stands_for = stratified_subsample(strata, sample.counts, most, generator)
        few = sample.take(rows)
        return Units(few, Design(stands_for, None, few.weights), True)
    # A subject belongs to the stratum of its rarest row.
    rarest = pd.Series(np.bincount(strata)[strata]).groupby(subjects).min().to_numpy()
    kinds = _combined([magnitude(rarest), magnitude(np.bincount(subjects))])
    chosen, stands_for = stratified_subsample(kinds, None, most, generator)
    rows = np.flatnonzero(np.isin(subjects, chosen))
    few, unit_of_row = sample.take(rows), np.searchsorted(chosen, subjects[rows])
    return Units(few, Design(stands_for, unit_of_row, few.row_weights), True)


def table_units(sample: Sample, seed: int, bounded: bool) -> Units:
    """Only the classes. Rows that agree in all of them are drawn as one, which is exact."""
    predicted = {name: m.predicted for name, m in sample.models.items() if m.predicted is not None}
    shape = (len(sample.task.levels),) * (1 + len(predicted))
    if not sample.is_independent or shape[0] ** len(shape) > _MOST_CELLS:
        return row_units(_of_classes(sample, predicted), seed, bounded)
    columns, size = [sample.truth, *predicted.values()], shape[0] ** len(shape)
    table = np.zeros(size)
    for rows in blocks(len(sample), 1 << 20):
        cells = np.ravel_multi_index([column[rows] for column in columns], shape)
        table += sum_by(cells, None if sample.counts is None else sample.counts[rows], size)
    filled = np.flatnonzero(table)
    truth, *calls = np.unravel_index(filled, shape)
    as_rows = Sample(
        sample.task, truth, sample.models, pd.RangeIndex(len(truth)), counts=table[filled]
    )
    return row_units(_of_classes(as_rows, dict(zip(predicted, calls, strict=True))), seed, bounded)


def _of_classes(sample: Sample, predicted: dict[str, Codes]) -> Sample:
    def classes_alone(model: Predictions, classes: Codes) -> Predictions:
        no_rows: dict[str, Any] = dict.fromkeys([*model.arrays, "losses"])
        model = replace(model, **no_rows, classes_from="predicted", is_probability=False)
        return replace(model, predicted=classes)

    models = {name: classes_alone(sample.models[name], each) for name, each in predicted.items()}
    return replace(sample, models=models)


def _traits(sample: Sample) -> Iterator[Codes]:
    """Rows are alike in their classes, in how badly they were missed, in dissent and in weight."""
    rows = [sample.rows(name) for name in sample.models]
    yield np.zeros(len(sample), dtype=np.uint8)
    yield from sample.task.strata(rows)
    found = [sample.task.misses(each) for each in rows]
    misses = [each for each in found if each is not None]
    scores = (r.model.score for r, m in zip(rows, found, strict=True) if m is None)
    outputs = [*misses, *(score for score in scores if score is not None)]
    if misses:
        worst = reduce(np.maximum, misses)
        yield magnitude(np.maximum(worst, worst.mean()))
    if len(outputs) > 1:
        # Two models that part in only a few rows are told apart by those rows alone.
        gaps = (np.abs(one - other) for one, other in combinations(outputs, 2))
        dissent = reduce(np.maximum, (gap / (gap.mean() or 1.0) for gap in gaps))
        yield magnitude(np.maximum(dissent, 4.0)) // 2
    if sample.weights is not None:
        yield magnitude(np.maximum(sample.weights, 1.0) * 1.01)  # off the edge: rounding is moot


def _combined(traits: list[Codes]) -> Codes:
    codes, size = np.zeros(len(traits[0]), dtype=np.int64), 1
    for trait in traits:
        kinds = int(trait.max()) + 1
        if size * kinds > 2**40:
            codes, size = pd.factorize(codes)[0], len(codes)
        codes *= kinds
        codes += trait
        size *= kinds
    # NumPy sorts 16-bit codes in linear time.
    return codes.astype(np.uint16) if size <= 2**16 else pd.factorize(codes)[0]


def stratified_subsample(
    strata: Codes, multiplicity: Floats | None, size: int, generator: np.random.Generator
) -> tuple[Codes, Floats]:
    """About `size` units, and how many each stands for, with every stratum's total kept exact.

    Small strata are kept whole, so rare events and extreme errors are never sampled away.
    """
    order = np.argsort(strata, kind="stable")
    reached = (
        np.arange(1.0, len(order) + 1) if multiplicity is None else multiplicity[order].cumsum()
    )
    totals = np.bincount(strata, multiplicity).astype(np.float64)
    totals = totals[totals > 0]
    fair_share = np.maximum(totals / totals.sum(), 1 / len(totals)) * size
    quota = np.minimum(totals, np.ceil(fair_share)).astype(np.intp)
    stride = np.repeat(totals / quota, quota)
    points = np.cumsum(stride) - stride * generator.uniform(0.01, 0.99, len(stride))
    chosen, repeat = np.unique(order[np.searchsorted(reached, points)], return_inverse=True)
    return chosen, np.bincount(repeat, stride).astype(np.float64)


Extended = dict[str, tuple[Sample, Additions]]  # by model: its rows, with the added ones last


class Kind(NamedTuple):
    """Figures of one kind share their replicates."""

    of_table: bool = False  # they read nothing but the true and the predicted classes
    each_class: bool = False  # a row is added to every class, rather than one in all
    across_threshold: bool = False  # an added row is right or wrong by its side of the threshold


def classes_of(sample: Sample) -> Codes | None:
    """Each row's class, or -1 where that is not known."""
    if sample.task.levels:
        return sample.truth
    return sample.task.event_classes(sample.rows(next(iter(sample.models))))


def kind_of(measure: Measure, which: ClassOrAverage, sample: Sample) -> Kind:
    levels, need = sample.task.levels, measure.summary.need
    each_class = len(levels) <= 2 or which.label is not None
    if need is CLASSES:
        return Kind(True, each_class)
    if measure.parameter is None and need is not HORIZON_AND_THRESHOLD:
        return Kind(False, each_class)
    # A model alone, with scores on both sides, does as well without draws of its own.
    cut = [sample.rows(name) for name, each in sample.models.items() if each.threshold is not None]
    is_crossed = all(each.score.min() < each.threshold <= each.score.max() for each in cut)
    return Kind(False, each_class, len(cut) > 1 or not is_crossed)


def extended(sample: Sample, design: Design, kind: Kind) -> Extended:
    if (codes := classes_of(sample)) is not None:
        return _with_classes(sample, design, kind, codes)
    nothing, found = Additions(np.zeros((1, 0)), np.ones(1)), {}
    for name, model in sample.models.items():
        has_amounts = model.predicted is not None and not sample.is_in_blocks
        if has_amounts and sample.task.misses(sample.rows(name)) is not None:
            found[name] = _with_amounts(sample, design, name)
        else:
            found[name] = (
                Sample(sample.task, sample.truth, {name: model}, sample.row_numbers),
                nothing,
            )
    return found


def _appended(sample: Sample, name: str, truth: Outcomes, model: Predictions) -> Sample:
    """`model` has the observed rows and the added ones; `truth` only the added."""
    whole = np.concatenate([sample.truth, truth.ravel()])
    return Sample(sample.task, whole, {name: model}, sample.row_numbers)


def _with_amounts(sample: Sample, design: Design, name: str) -> tuple[Sample, Additions]:
    """No row, an exact hit at either end of the range, or a larger miss than the worst."""
    truth, model = sample.truth, sample.models[name]
    errors = present(model.predicted) - truth
    worst = int(np.argmax(np.abs(errors)))
    rmse = float(np.sqrt(np.average(errors**2, weights=design.expected)))
    size = max(_LARGE_ERROR * rmse, 2 * abs(errors[worst]) - _LARGE_ERROR / 2 * rmse)
    # Values only rise, so that positive amounts stay positive.
    seen, said = truth[worst], present(model.predicted)[worst]
    added_truth = np.array([seen, truth.min(), truth.max(), seen, said + size])
    added = np.array([said, truth.min(), truth.max(), seen + size, said])
    model = model.take(np.r_[: len(truth), [worst] * len(added)])
    present(model.predicted)[len(truth) :] = added
    one_class = np.zeros(len(truth), dtype=np.intp)
    weight = _worth(sample, design, one_class, 1, errors / (rmse or 1.0))
    weights = weight * np.array([[0.0], [1], [1], [1], [1]])
    chances = np.array([0.5 - _LARGE_ERROR_CHANCE, 0.25, 0.25, *[_LARGE_ERROR_CHANCE / 2] * 2])
    return _appended(sample, name, added_truth, model), Additions(weights, chances)


def _with_classes(sample: Sample, design: Design, kind: Kind, known: Codes) -> Extended:
    """Half of the replicates gain rows that are right, and half rows that are wrong."""
    codes, classes, n = known.clip(0), len(sample.task.levels) or 2, len(sample)
    ways = min(max(_MOST_WRONG_ROWS // classes, 1), _WAYS, classes - 1 if kind.of_table else _WAYS)
    added = np.tile(np.arange(classes), (1 + ways, 1))  # the first line is that of the right rows
    chances = np.array([0.5, *[0.5 / ways] * ways])
    if not kind.each_class:
        # The rarer a class, the more an unseen row of it could matter.
        rarity = np.nan_to_num(ratio(1, np.bincount(codes, design.expected, classes)))
        chances = np.outer(chances, rarity / rarity.sum()).ravel()
    scores = {} if kind.of_table else _class_scores(sample)
    others = _rows_of_other_classes(codes, design, list(scores.values()), ways)
    found = {}
    for name, model in sample.models.items():
        if kind.of_table:
            shifts = np.r_[0, np.linspace(1, classes - 1, ways).round().astype(np.intp)]
            predicted = (added + shifts[:, None]) % classes
            misses = (present(model.predicted) != codes).astype(np.float64)
            model = replace(model, predicted=np.r_[model.predicted, predicted.ravel()])
        elif name in scores:
            misses = scores[name][np.arange(n), codes]
            model = _scored_anew(model, np.r_[:n, scores[name].argmax(axis=0), np.ravel(others)])
            if kind.across_threshold and model.threshold is not None:
                _cross_threshold(model, n, added == _positive(sample))
        elif model.losses:  # all that an engine kept, so the best and the worst are added
            misses = model.losses.squared
            ends = np.repeat([misses.argmin(), misses.argmax()], [classes, ways * classes])
            model = model.take(np.r_[:n, ends])
        else:
            continue
        truth, weights = added, _worth(sample, design, codes, classes, misses)[added]
        if not sample.task.levels:  # the outcome is then copied from a row of the class
            like = np.array([np.argmax(known == code) for code in range(classes)])[added]
            outcome = sample.models[name].take(np.r_[:n, like.ravel()])
            model = replace(outcome, score=model.score)
            truth, weights = sample.truth[like], weights * (known[like] == added)
        additions = Additions(weights.reshape(len(chances), -1), chances)
        found[name] = _appended(sample, name, truth, model), additions
    return found


def _positive(sample: Sample) -> int:
    return 1 if sample.task.positive is None else sample.task.positive


def _scored_anew(model: Predictions, rows: Codes) -> Predictions:
    """An engine's losses are for a row's own class, so they go where the scores can give them."""
    return (model if model.summarised == "bins" else replace(model, losses=None)).take(rows)


def _class_scores(sample: Sample) -> dict[str, Floats]:
    """By model, how strongly each row speaks for each class, from 0 to 1."""
    found = {}
    for name, model in sample.models.items():
        if model.score is not None:
            share = np.searchsorted(np.sort(model.score), model.score) / len(sample)
            found[name] = np.c_[1 - share, share][:, :: 1 if _positive(sample) else -1]
        elif model.probabilities is not None:
            found[name] = model.probabilities
    return found


def _rows_of_other_classes(codes: Codes, design: Design, scores: list[Floats], ways: int) -> Codes:
    """For each class, rows that do not belong to it, spread evenly over their scores.

    A wrong row takes the predictions of one of these, and of the same one in every model.
    """
    shares, expected, chosen = (np.arange(ways) + 0.5) / ways, design.expected, []
    for code, score in enumerate(np.sum(scores, axis=0).T if scores else ()):
        order = np.argsort(score, kind="stable")
        if (is_other := codes[order] != code).any():
            order = order[is_other]
        reached = expected[order].cumsum()
        chosen.append(order[np.searchsorted(reached, shares * reached[-1] * (1 - 1e-9))])
    return np.transpose(chosen)


def _cross_threshold(model: Predictions, n: int, is_event: Flags) -> None:
    """Move the added rows' scores, in place, to the side that makes them right or wrong."""
    is_called = is_event == (np.arange(len(is_event)) == 0)[:, None]
    added, threshold = present(model.score)[n:], present(model.threshold)
    below = np.minimum(added, np.nextafter(threshold, -np.inf))
    added[:] = np.where(is_called.ravel(), np.maximum(added, threshold), below)


def _worth(sample: Sample, design: Design, codes: Codes, classes: int, misses: Floats) -> Floats:
    """The weight of one more observation in each class.

    With subjects it lies between that of a row and that of a subject's rows, by how alike the
    `misses` within a subject are: their design effect, which starts from that of a whole subject.
    """
    if design.row_weights is None and design.unit_of_row is None:
        return np.ones(classes)
    expected = design.expected
    own = expected if sample.weights is None else expected * sample.weights
    sizes = np.bincount(codes, expected, classes)
    row = ratio(np.bincount(codes, own, classes), sizes)
    if design.unit_of_row is not None:
        pair = design.unit_of_row * classes + codes

        def between(values: Floats) -> Floats:
            sums = np.bincount(pair, expected * values, len(design.multiplicity) * classes)
            squares = sums.reshape(-1, classes) ** 2 / design.multiplicity[:, None]
            return np.asarray(squares.sum(axis=0))

        offsets = misses - ratio(np.bincount(codes, expected * misses, classes), sizes)[codes]
        subject = ratio(between(np.ones(len(codes))), sizes)
        within = np.bincount(codes, own * offsets**2, classes)
        row = np.clip(row * (between(offsets) + subject * row) / (within + row**2), row, subject)
    return np.where(sizes > 0, row, np.nanmean(row))
