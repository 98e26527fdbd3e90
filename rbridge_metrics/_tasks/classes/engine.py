"""Counts of rows by class and score.

Class measures and losses are exact, and so is the ranking until the scores must be binned.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from rbridge_metrics._core.losses import RowLosses
from rbridge_metrics._core.rows import Predictions
from rbridge_metrics._data.engines.backends import collect
from rbridge_metrics._data.engines.screening import screened
from rbridge_metrics._data.engines.source import MOST_SUMMARY_ROWS, WEIGHT, Source, TooManySummaries
from rbridge_metrics._data.habits import PYCARET_SCORE
from rbridge_metrics._data.labels import Finder
from rbridge_metrics._data.sample import Dataset, Note, Sample
from rbridge_metrics._data.task import Task
from rbridge_metrics._errors import InputError, quoted
from rbridge_metrics._tasks.binary.parsing import thresholds_of
from rbridge_metrics._tasks.binary.summaries import ranking
from rbridge_metrics._tasks.classes import engine_scores as scores

MOST_DISTINCT_SCORES = 200_000
BINS = 1 << 16
_SCORE, _CALLED = "score (summarised)", "class (summarised)"


def prepare(source: Source) -> tuple[Source, Callable[[Source], Dataset]]:
    if any(model.score == PYCARET_SCORE for model in source.roles.models.values()):
        raise InputError(
            f"PyCaret's {quoted(PYCARET_SCORE)} is the probability of the predicted class, which "
            "an engine does not convert. Pass the rows in memory, or the positive class's column."
        )
    source = screened(source, numeric_outcomes=False)
    outline = Outline.of(source)
    return replace(source, request=replace(source.request, **outline.settled())), outline.summarise


def _by_labels(
    source: Source, predicted: list[Any], keys: dict[str, nw.Expr], **aggregates: nw.Expr
) -> pd.DataFrame:
    if source.request.weights is not None:
        # Rows are merged only with rows of much the same weight, which keeps intervals honest.
        keys = keys | {"band": (source.column(source.request.weights).log(2) * 4).floor()}
    labels = [source.plain[name] for name in (source.roles.truth, *predicted) if name is not None]
    return source.adding(**keys).grouped([*source.keys, *labels, *keys], **aggregates)


def _label_counts(source: Source) -> pd.DataFrame:
    return _by_labels(source, [model.predicted for model in source.roles.models.values()], {})


@dataclass(frozen=True)
class Outline:
    """The labels with their counts, and stand-ins for the numbers: enough to settle the task."""

    dataset: Dataset
    table: pd.DataFrame

    @classmethod
    def of(cls, source: Source) -> "Outline":
        table, numbers = _label_counts(source), dict[str, float]()
        for model in source.roles.models.values():
            if model.score is not None:
                low, high = source.spans[model.score]
                numbers[source.plain[model.score]] = low if low < 0 else high
            for name in model.probabilities.values():
                numbers[source.plain[name]] = 1 / len(model.probabilities)
        return cls(source.load_summaries(table, numbers), table)

    def settled(self) -> dict[str, Any]:
        """Arguments that leave nothing for a sample, or one model alone, to settle otherwise."""
        task, models = self.dataset.task, self.dataset.columns["models"]
        settled: dict[str, Any] = {"levels": list(task.levels), "positive": task.positive_label}
        tables = {
            name: each["probabilities"] for name, each in models.items() if "probabilities" in each
        }
        by_class = {
            name: dict(zip(task.levels, each, strict=True)) for name, each in tables.items()
        }
        return settled | ({"probabilities": by_class} if by_class else {})

    def summarise(self, source: Source) -> Dataset:
        models = source.roles.models
        if all(model.score is None and not model.probabilities for model in models.values()):
            samples = source.load_summaries(_label_counts(source)).samples
            return replace(self.dataset, samples=samples)
        samples = [each for name in models for each in _Model(self, source, name).samples()]
        notes = [note for note in self.dataset.notes if note[0] != "models_not_paired"]
        return replace(self.dataset, samples=samples, notes=(*notes, *_notes(source, samples)))


@dataclass(frozen=True)
class _Model:
    """Scored models are summarised one at a time: together their scores would seldom repeat."""

    outline: Outline
    source: Source
    name: str

    @property
    def task(self) -> Task:
        return self.outline.dataset.task

    @property
    def outlined(self) -> dict[str, Predictions]:
        """This model or, in a long layout, all those stacked in its column."""
        models = self.outline.dataset.models
        return models if self.source.request.model else {self.name: models[self.name]}

    @property
    def thresholds(self) -> list[float]:
        return sorted({each for model in self.outlined.values() for each in thresholds_of(model)})

    @property
    def columns(self) -> dict[str, Any]:
        return dict(self.outline.dataset.columns["models"][self.name])

    @property
    def probabilities(self) -> list[nw.Expr]:
        return [self.source.column(name) for name in self.columns.get("probabilities", [])]

    @property
    def score_column(self) -> Any:
        if self.probabilities and self.task.positive is not None:
            return self.columns["probabilities"][self.task.positive]
        return self.columns.get("score")

    @cached_property
    def losses(self) -> dict[str, nw.Expr]:
        """Empty unless the model gives probabilities."""
        if self.score_column is None:
            is_class = [self._is_class(code) for code in range(len(self.probabilities))]
            return scores.multiclass_losses(self.probabilities, is_class) if is_class else {}
        low, high = self.source.spans[self.score_column]
        event = self._is_class(self.task.positive or 0)
        losses = scores.binary_losses(self.source.column(self.score_column), event)
        is_probability = low >= 0 and high <= 1 and not self.source.request.low_is_positive
        return losses if is_probability else {}

    def _is_class(self, code: int) -> nw.Expr:
        truth, find = self.source.plain[self.source.roles.truth], Finder(self.task.levels)
        seen = self.outline.table[truth].drop_duplicates().tolist()
        spellings = [label for label in seen if find(label) == code]
        return nw.col(truth).is_in(spellings) if spellings else nw.col(truth).is_null()

    def samples(self) -> Iterator[Sample]:
        table = self._table()
        columns: dict[str, Any] = {}
        arguments: dict[str, Any] = {"predicted": None, "score": None, "probabilities": None}
        if "called" in table:
            levels = np.array(self.task.levels, dtype=object)
            columns[_CALLED] = levels[table["called"].astype(int)]
        if "called" in table or "predicted" in self.columns:
            arguments["predicted"] = {self.name: self.columns.get("predicted", _CALLED)}
        if "score" in table:
            columns[_SCORE], arguments["score"] = table["score"], {self.name: _SCORE}
            arguments["grade"] = self.columns.get("grade")
            if isinstance(given := self.source.request.threshold, Mapping):
                arguments["threshold"] = {k: v for k, v in given.items() if str(k) in self.outlined}
        else:
            arguments |= dict.fromkeys(["threshold", "threshold_for", "low_is_positive", "grade"])
        for sample in self.source.load_summaries(table, columns, **arguments).samples:
            own = table.iloc[sample.places.to_numpy() - 1]
            models = {name: self._finished(model, own) for name, model in sample.models.items()}
            finished = replace(sample, task=self.task, models=models)
            yield self.task.with_baseline(finished, self.outline.dataset.splits)

    def _finished(self, model: Predictions, table: pd.DataFrame) -> Predictions:
        if "grades" in model:  # alone, each model would take the grades for its own
            owners = next(iter(self.outlined.values()))["grades"].owners
            model = model.with_facts(grades=replace(model["grades"], owners=owners))
        means = {name: (table[name] / table[WEIGHT]).to_numpy() for name in self.losses}
        model = model.with_outputs(losses=RowLosses(**means)) if means else model
        is_probability = bool(means) and "score" in model
        return model.with_facts(binned="bin" in table, is_probability=is_probability)

    def _table(self) -> pd.DataFrame:
        if self.score_column is not None:
            return self._by_score(self.source.column(self.score_column))
        # Rows are merged only with rows of much the same loss, as with weights.
        widths = {"squared": 0.05, "logarithmic": 0.25} if self.losses else {}
        return self._by({f"{k}_band": (self.losses[k] / w).floor() for k, w in widths.items()})

    def _by_score(self, score: nw.Expr) -> pd.DataFrame:
        first = self.source.frame.head(2 * MOST_DISTINCT_SCORES).select(score.n_unique())
        if collect(first).to_numpy().item() <= MOST_DISTINCT_SCORES:
            with suppress(TooManySummaries):
                if (table := self._by({"score": score}))["score"].nunique() <= MOST_DISTINCT_SCORES:
                    return table
        bins = min(BINS, MOST_SUMMARY_ROWS // len(self.outline.table) // 2)
        sign = -1 if self.source.request.low_is_positive else 1
        keys = {
            "bin": scores.bin_of(score, self.source.spans[self.score_column], bins),
            "side": scores.side_of(sign * score, [sign * each for each in self.thresholds]),
        }
        table = self._by(keys, {"mass": score}, low=score.min(), high=score.max())
        each = table.groupby(list(keys))
        mean = each["mass"].transform("sum") / each[WEIGHT].transform("sum")
        ends = each["low"].transform("min"), each["high"].transform("max")
        return table.assign(score=mean.clip(*ends))

    def _by(
        self, keys: dict[str, nw.Expr], summed: dict[str, nw.Expr] | None = None, **more: nw.Expr
    ) -> pd.DataFrame:
        """Grouped by the labels and `keys`, with weighted sums of the losses and of `summed`."""
        predicted = self.columns.get("predicted")
        if self.probabilities and predicted is None and self.source.request.threshold is None:
            keys = keys | {"called": scores.highest(self.probabilities)}
        terms = {name: x * nw.col(WEIGHT) for name, x in (self.losses | (summed or {})).items()}
        sums = {name: nw.col(name).sum() for name in terms}
        return _by_labels(self.source.adding(**terms), [predicted], keys, **sums, **more)


def _notes(source: Source, samples: list[Sample]) -> Iterator[Note]:
    models = [(sample, name, model) for sample in samples for name, model in sample.models.items()]
    for sample, name, model in models:
        if "binned" in model:
            message = (
                f"The scores of {quoted(name)} were too many to count one by one, so "
                f"{source.engine} binned them. The AUC of all rows is off by at most "
                f"{sample.summaries(name)[ranking].tie_margin():.2g}; the curves and calibration "
                "use the bins. Class measures and losses are exact."
            )
            yield "scores_binned", message
    if any("losses" in model and "score" not in model for *_, model in models):
        message = "Multiclass AUCs and curves are unavailable, as they need the rows in memory."
        yield "summarised_by_engine", message
    if len(samples) > 1:
        message = "The models are not tested against each other, as that needs the rows in memory."
        yield "models_not_paired", message
