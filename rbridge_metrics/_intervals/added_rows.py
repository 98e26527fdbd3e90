"""The rows that a replicate adds to the observed ones.

A bootstrap cannot draw a kind of row that it never saw, such as a missed event or a large error,
and a small sample often lacks one. So each replicate gains a row that was predicted well or badly.
For a proportion this gives the mid-p binomial interval. In a large sample it changes nothing.
"""

from typing import NamedTuple

import numpy as np

from rbridge_metrics._core.arrays import Codes, Flags, Floats, ratio
from rbridge_metrics._core.figures import Slot
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._core.rows import Outcomes, Predictions
from rbridge_metrics._data.sample import Sample
from rbridge_metrics._intervals.draws import Additions, Design

_WAYS = 12  # of being wrong, among which a replicate chooses
_MOST_WRONG_ROWS = 120  # unless there are more classes
# An amount is missed by this many RMSEs in this share of replicates, or by more where the largest
# error shows a long tail. These were set by simulation; docs/methods.md has the results.
_LARGE_ERROR, _LARGE_ERROR_CHANCE = 4.0, 0.12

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


def kind_of(measure: Measure, slot: Slot, sample: Sample) -> Kind:
    levels, needs = sample.task.levels, measure.summary.need.names
    each_class = len(levels) <= 2 or slot.label is not None
    if levels and needs == ("predicted",):
        return Kind(True, each_class)
    if measure.parameter is None and "threshold" not in needs:
        return Kind(False, each_class)
    # A model alone, with scores on both sides, does as well without draws of its own.
    cut = [each for each in sample.models.values() if "score" in each and "threshold" in each]
    is_crossed = all(each["score"].min() < each["threshold"] <= each["score"].max() for each in cut)
    return Kind(False, each_class, len(cut) > 1 or not is_crossed)


def extended(sample: Sample, design: Design, kind: Kind) -> Extended:
    if (codes := classes_of(sample)) is not None:
        return _with_classes(sample, design, kind, codes)
    nothing, found = Additions(np.zeros((1, 0)), np.ones(1)), {}
    for name, model in sample.models.items():
        has_amounts = "predicted" in model and not sample.is_in_blocks
        if has_amounts and sample.task.misses(sample.rows(name)) is not None:
            found[name] = _with_amounts(sample, design, name)
        else:
            found[name] = Sample(sample.task, sample.truth, {name: model}, sample.places), nothing
    return found


def _appended(sample: Sample, name: str, truth: Outcomes, model: Predictions) -> Sample:
    """`model` has the observed rows and the added ones; `truth` only the added."""
    whole = np.concatenate([sample.truth, truth.ravel()])
    return Sample(sample.task, whole, {name: model}, sample.places)


def _with_amounts(sample: Sample, design: Design, name: str) -> tuple[Sample, Additions]:
    """No row, an exact hit at either end of the range, or a larger miss than the worst."""
    truth, model = sample.truth, sample.models[name]
    errors = model["predicted"] - truth
    worst = int(np.argmax(np.abs(errors)))
    rmse = float(np.sqrt(np.average(errors**2, weights=design.expected)))
    size = max(_LARGE_ERROR * rmse, 2 * abs(errors[worst]) - _LARGE_ERROR / 2 * rmse)
    # Values only rise, so that positive amounts stay positive.
    seen, said = truth[worst], model["predicted"][worst]
    added_truth = np.array([seen, truth.min(), truth.max(), seen, said + size])
    added = np.array([said, truth.min(), truth.max(), seen + size, said])
    model = model.take(np.r_[: len(truth), [worst] * len(added)])
    model["predicted"][len(truth) :] = added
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
            misses = (model["predicted"] != codes).astype(np.float64)
            model = model.with_outputs(predicted=np.r_[model["predicted"], predicted.ravel()])
        elif name in scores:
            misses = scores[name][np.arange(n), codes]
            model = _scored_anew(model, np.r_[:n, scores[name].argmax(axis=0), np.ravel(others)])
            if kind.across_threshold and "threshold" in model:
                _cross_threshold(model, n, added == _positive(sample))
        elif "losses" in model:  # all that an engine kept, so the best and the worst are added
            misses = model["losses"].squared
            ends = np.repeat([misses.argmin(), misses.argmax()], [classes, ways * classes])
            model = model.take(np.r_[:n, ends])
        else:
            continue
        truth, weights = added, _worth(sample, design, codes, classes, misses)[added]
        if not sample.task.levels:  # the outcome is then copied from a row of the class
            like = np.array([np.argmax(known == code) for code in range(classes)])[added]
            outcome = sample.models[name].take(np.r_[:n, like.ravel()])
            model = outcome.with_outputs(score=model["score"])
            truth, weights = sample.truth[like], weights * (known[like] == added)
        additions = Additions(weights.reshape(len(chances), -1), chances)
        found[name] = _appended(sample, name, truth, model), additions
    return found


def _positive(sample: Sample) -> int:
    return 1 if sample.task.positive is None else sample.task.positive


def _scored_anew(model: Predictions, rows: Codes) -> Predictions:
    """An engine's losses are for a row's own class, so they go where the scores can give them."""
    kept = {name: each for name, each in model.outputs.items() if name != "losses"}
    return (model if "binned" in model else Predictions(kept, model.facts)).take(rows)


def _class_scores(sample: Sample) -> dict[str, Floats]:
    """By model, how strongly each row speaks for each class, from 0 to 1."""
    found = {}
    for name, model in sample.models.items():
        if "score" in model:
            share = np.searchsorted(np.sort(model["score"]), model["score"]) / len(sample)
            found[name] = np.c_[1 - share, share][:, :: 1 if _positive(sample) else -1]
        elif "probabilities" in model:
            found[name] = model["probabilities"]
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
    added, threshold = model["score"][n:], model["threshold"]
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
