"""Conventions that change what goes into a formula."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from rbridge_metrics._core import digits
from rbridge_metrics._errors import quoted
from rbridge_metrics._explain.view import Code, View, text
from rbridge_metrics._tasks.binary.parsing import DEFAULT_THRESHOLD
from rbridge_metrics._tasks.binary.summaries import ranking as by_score
from rbridge_metrics._tasks.binary.table import youden

CLASSES = frozenset({"classes", "per class"})
SCORES = frozenset({"ranking", "probability"})
VALUES = frozenset({"regression"})


@dataclass(frozen=True)
class Slip:
    words: str
    changes: str  # two slips that change the same thing exclude each other
    families: frozenset[str]  # of the measures that it can move
    apply: Callable[[View], View]


def slips(view: View, named: bool) -> Iterator[Slip]:
    """Those that can happen to these rows, in the order in which they are applied.

    Far-fetched ones are tried only when the measure is `named`, or they would fit too much.
    """
    if view.is_weighted:
        yield Slip("the weights are ignored", "weights", CLASSES | SCORES | VALUES, _unweighted)
    if view.task.positive is not None:
        if "score" in view.model and "predicted" in view.model:
            yield from _of_cutting(view, named)
            words = "predicted classes are passed in place of scores"
            yield Slip(words, "scores", SCORES, _classes_as_scores)
        yield from _of_direction(view)
    if "predicted" in view.model:
        yield Slip("truth and prediction are exchanged", "order", CLASSES | VALUES, _exchanged)


def _of_direction(view: View) -> Iterator[Slip]:
    other = 1 - (view.task.positive or 0)
    habit = "the last level, as in ROCR" if other else "the first level, as in caret and yardstick"
    words = f"the other class, {quoted(view.task.levels[other])}, is positive ({habit})"
    yield Slip(words, "event", frozenset({"per class"}), _other_event)
    if "score" in view.model:
        yield Slip("the score's direction is flipped", "event", SCORES, _flipped)
        yield Slip(f"{words}, with the score left as it is", "event", SCORES, _other_event)
        # Turning both over leaves every loss as it was.
        yield Slip(
            f"{words}, with its own score",
            "event",
            frozenset({"ranking"}),
            lambda view: _flipped(_other_event(view)),
        )


def _of_cutting(view: View, named: bool) -> Iterator[Slip]:
    def cut(words: str, sign: str, threshold: float) -> Slip:
        return Slip(words, "classes", CLASSES, partial(_cut, sign=sign, threshold=threshold))

    threshold, was_cut = (
        view.model.facts.get("threshold"),
        view.model.facts.get("classes_from", "predicted") == "threshold",
    )
    if threshold is not None and view.model.facts.get("classes_from", "predicted") != "predicted":
        yield cut("the score's direction is flipped", "<", threshold)
    if threshold is not None and was_cut:
        yield cut(f"a score of exactly {digits.exact(threshold)} is negative", ">", threshold)
    if "is_probability" in view.model and not (was_cut and threshold == DEFAULT_THRESHOLD):
        yield cut(f"the score is cut at {DEFAULT_THRESHOLD}", ">=", DEFAULT_THRESHOLD)
    if named and view.has_every_class:
        ranking = view.summaries[by_score]
        step = int(np.argmax(youden(ranking.counts())))
        best = float(ranking.scores[step : step + 2].mean())  # between two scores, as in pROC
        yield cut(f"the score is cut at Youden's best threshold, {digits.figure(best)}", ">=", best)


def _unweighted(view: View) -> View:
    return replace(view, weights=view.counts, is_weighted=False)


def _other_event(view: View) -> View:
    task: Any = view.task
    return replace(view, task=replace(task, positive=1 - task.positive))


def _flipped(view: View) -> View:
    score, name = view.model["score"], view.names["score"]
    turned, form = (1 - score, "1 - {}") if "is_probability" in view.model else (-score, "-{}")
    return replace(
        view,
        model=view.model.with_outputs(score=turned),
        names=view.names | {"score": Code(*map(form.format, name))},
    )


def _classes_as_scores(view: View) -> View:
    score = np.asarray(view.model["predicted"] == view.task.positive, dtype=np.float64)
    name = Code(
        view.spell("as.numeric({predicted} == {positive})", "r"),
        view.spell("({predicted} == {positive}).astype(float)", "python"),
    )
    model = view.model.with_outputs(score=score).with_facts(is_probability=True)
    return replace(view, model=model, names=view.names | {"score": name})


def _cut(view: View, sign: str, threshold: float) -> View:
    compare = {"<": np.less, ">": np.greater, ">=": np.greater_equal}[sign]
    positive, levels = (view.task.positive or 0), view.task.levels
    called = compare(view.model["score"], threshold)
    yes, no, score = text(levels[positive]), text(levels[1 - positive]), view.names["score"]
    name = Code(
        f"factor(ifelse({score.r} {sign} {threshold!r}, {yes.r}, {no.r}), levels(truth))",
        f"np.where({score.python} {sign} {threshold!r}, {yes.python}, {no.python})",
    )
    model = view.model.with_outputs(predicted=(called == positive).view(np.int8))
    return replace(view, model=model, names=view.names | {"predicted": name})


def _exchanged(view: View) -> View:
    names = {"truth": view.names["predicted"], "predicted": view.names["truth"]}
    return replace(
        view,
        truth=view.model["predicted"],
        model=view.model.with_outputs(predicted=view.truth),
        names=view.names | names,
    )
