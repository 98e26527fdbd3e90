"""An engine's summary of a classification: distinct rows with their counts.

These pass through the same validation and the same measures as rows in memory do. Class measures
and losses are exact, and so is the ranking until the scores are so many that they must be binned.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from rbridge_metrics._core.losses import EPSILON, RowLosses
from rbridge_metrics._core.predictions import Predictions, present
from rbridge_metrics._data.labels import Finder
from rbridge_metrics._data.roles import PYCARET_SCORE
from rbridge_metrics._errors import InputError
from rbridge_metrics._findings import Note
from rbridge_metrics._intake.backends import collect
from rbridge_metrics._intake.dataset import Dataset
from rbridge_metrics._intake.lazy_rows import MOST_SUMMARY_ROWS, WEIGHT, LazyRows, TooManySummaries
from rbridge_metrics._intake.screening import screened
from rbridge_metrics._phrases import quoted
from rbridge_metrics._spec import Spec
from rbridge_metrics._tasks.base import Sample, Task
from rbridge_metrics._tasks.binary.outputs import BinaryPredictions, has_score
from rbridge_metrics._tasks.binary.summaries import ranking
from rbridge_metrics._tasks.binary.thresholds import thresholds_of
from rbridge_metrics._tasks.classes.outputs import ClassPredictions

_INSIDE = (1e-300, 1 - EPSILON)  # the probabilities that have a finite logit


MOST_DISTINCT_SCORES = 200_000
BINS = 1 << 16
# The names of columns that stand for the user's in a summary.
_SCORE = "score (summarised)"
_CALLED = "class (summarised)"
_LOSS_BANDS = {"squared": 0.05, "logarithmic": 0.25}  # their widths


def highest(probabilities: list[nw.Expr]) -> nw.Expr:
    """Return the position of the largest probability; of equals, the first."""
    top = nw.max_horizontal(*probabilities)
    beyond = len(probabilities)
    positions_of_top = [
        nw.when(probability == top).then(position).otherwise(beyond)
        for position, probability in enumerate(probabilities)
    ]
    return nw.min_horizontal(*positions_of_top)


def binary_losses(score: nw.Expr, event: nw.Expr) -> dict[str, nw.Expr]:
    """Return the fields of `RowLosses`, as an engine's expressions."""
    chance_of_truth = nw.when(event).then(score).otherwise(1 - score)
    return _losses([1 - chance_of_truth], chance_of_truth) | {"expected": score}


def multiclass_losses(probabilities: list[nw.Expr], is_class: list[nw.Expr]) -> dict[str, nw.Expr]:
    """Return the fields of `RowLosses`, as an engine's expressions."""
    pairs = [(p, hit.cast(nw.Float64)) for p, hit in zip(probabilities, is_class, strict=True)]
    chance_of_truth = nw.sum_horizontal(*(p * hit for p, hit in pairs))
    return _losses([p - hit for p, hit in pairs], chance_of_truth)


def _losses(errors: list[nw.Expr], chance_of_truth: nw.Expr) -> dict[str, nw.Expr]:
    return {
        "squared": nw.sum_horizontal(*(error * error for error in errors)),
        "logarithmic": 0 - chance_of_truth.clip(EPSILON, None).log(),
        "clipped": (chance_of_truth < EPSILON).cast(nw.Float64),
    }


def bin_of(score: nw.Expr, span: tuple[float, float], bins: int) -> nw.Expr:
    """Return each score's bin. The bins are even in sign(x) log(1 + |x|), which draws outliers in.

    x is the score or, for a probability, its logit.
    """
    ends = np.array(span)
    if span[0] >= 0 and span[1] <= 1:
        inner = score.clip(*_INSIDE)
        score = (inner / (1 - inner)).log()
        ends = np.clip(ends, *_INSIDE)
        ends = np.log(ends / (1 - ends))
    size = (score.abs() + 1).log()
    scaled = nw.when(score < 0).then(0 - size).otherwise(size)
    low, high = np.sign(ends) * np.log1p(np.abs(ends))
    return ((scaled - float(low)) * float(bins / (high - low or 1.0))).floor()


def side_of(score: nw.Expr, thresholds: list[float]) -> nw.Expr:
    """Return a key that keeps a bin from straddling a threshold, or mixing 0 or 1 with others."""
    edges = [score > 0, score >= 1, *(score >= threshold for threshold in thresholds)]
    return nw.sum_horizontal(*(edge.cast(nw.Int32) for edge in edges))


def by_counts(source: LazyRows) -> tuple[LazyRows, Callable[[LazyRows], Dataset]]:
    """Return the screened rows, and the function that summarises them."""
    if any(model.score == PYCARET_SCORE for model in source.roles.models.values()):
        raise InputError(
            f"PyCaret's {quoted(PYCARET_SCORE)} is the probability of the predicted class, which "
            "an engine does not convert. Pass the rows in memory, or the positive class's column."
        )
    source = screened(source, numeric_outcomes=False)
    outline = Outline.of(source)
    spec = replace(source.spec, **outline.settled(source.spec))
    return replace(source, spec=spec), outline.summarise


def _by_labels(
    source: LazyRows, predicted: list[Any], keys: dict[str, nw.Expr], **aggregates: nw.Expr
) -> pd.DataFrame:
    """Return the rows grouped by their split and groups, their classes, and `keys`."""
    if source.spec.weights is not None:
        # Rows are merged only with rows of much the same weight, which keeps intervals honest.
        keys = keys | {"band": (source.column(source.spec.weights).log(2) * 4).floor()}
    labels = [source.plain[name] for name in (source.roles.truth, *predicted) if name is not None]
    return source.adding(**keys).grouped([*source.keys, *labels, *keys], **aggregates)


def _label_counts(source: LazyRows) -> pd.DataFrame:
    return _by_labels(source, [model.predicted for model in source.roles.models.values()], {})


@dataclass(frozen=True)
class Outline:
    """The labels with their counts, and stand-ins for the numbers: enough to settle the task."""

    dataset: Dataset
    table: pd.DataFrame

    @classmethod
    def of(cls, source: LazyRows) -> "Outline":
        """Count the labels, and give each column of numbers a value that is typical of its kind."""
        table = _label_counts(source)
        stand_ins: dict[str, float] = {}
        for model in source.roles.models.values():
            if model.score is not None:
                low, high = source.spans[model.score]
                stand_ins[source.plain[model.score]] = low if low < 0 else high
            for name in model.probabilities.values():
                stand_ins[source.plain[name]] = 1 / len(model.probabilities)
        return cls(source.load_summaries(table, stand_ins), table)

    def settled(self, spec: Spec) -> dict[str, Any]:
        """Return arguments that leave nothing for a sample, or one model alone, to settle
        otherwise.
        """
        task = self.dataset.task
        settled: dict[str, Any] = {
            "levels": list(task.levels),
            "positive": task.positive_label,
            "levels_are_sorted": spec.levels is None or spec.levels_are_sorted,
        }
        probabilities = {
            name: dict(zip(task.levels, columns["probabilities"], strict=True))
            for name, columns in self.dataset.columns["models"].items()
            if "probabilities" in columns
        }
        if probabilities:
            settled["probabilities"] = probabilities
        return settled

    def summarise(self, source: LazyRows) -> Dataset:
        """Return the summaries of some rows: all of them, or a sample."""
        models = source.roles.models
        if all(model.score is None and not model.probabilities for model in models.values()):
            samples = source.load_summaries(_label_counts(source)).samples
            return with_model_fields(replace(self.dataset, samples=samples), summarised="counts")
        samples = [sample for name in models for sample in _OneModel(self, source, name).samples()]
        notes = [note for note in self.dataset.notes if note.code != "models_not_paired"]
        return replace(self.dataset, samples=samples, notes=(*notes, *_notes(source, samples)))


@dataclass(frozen=True)
class _OneModel:
    """Scored models are summarised one at a time: together their scores would seldom repeat."""

    outline: Outline
    source: LazyRows
    name: str

    @property
    def task(self) -> Task:
        return self.outline.dataset.task

    @property
    def outlined(self) -> dict[str, Predictions]:
        """This model or, in a long layout, all those stacked in its column."""
        models = self.outline.dataset.models
        return models if self.source.spec.model else {self.name: models[self.name]}

    @property
    def _falling(self) -> list[str]:
        """The models of `outlined` whose scores fall with the event."""
        return [
            name
            for name, model in self.outlined.items()
            if isinstance(model, BinaryPredictions) and model.low_is_positive
        ]

    @property
    def _all_fall(self) -> bool:
        return len(self._falling) == len(self.outlined)

    @property
    def thresholds(self) -> list[float]:
        models = [model for model in self.outlined.values() if isinstance(model, BinaryPredictions)]
        return sorted({threshold for model in models for threshold in thresholds_of(model)})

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
        """The expressions for each row's losses, if the model gives probabilities."""
        if self.score_column is None:
            is_class = [self._is_class(code) for code in range(len(self.probabilities))]
            return multiclass_losses(self.probabilities, is_class) if is_class else {}
        low, high = self.source.spans[self.score_column]
        event = self._is_class(self.task.positive or 0)
        losses = binary_losses(self.source.column(self.score_column), event)
        is_probability = low >= 0 and high <= 1 and not self._all_fall
        return losses if is_probability else {}

    def _is_class(self, code: int) -> nw.Expr:
        """Return whether the truth is a class, however the rows spell it."""
        truth, find = self.source.plain[self.source.roles.truth], Finder(self.task.levels)
        seen = self.outline.table[truth].drop_duplicates().tolist()
        spellings = [label for label in seen if find(label) == code]
        return nw.col(truth).is_in(spellings) if spellings else nw.col(truth).is_null()

    def samples(self) -> Iterator[Sample]:
        """Summarise the rows, and read the summary as if it were the user's rows with counts."""
        table = self._table()
        columns: dict[str, Any] = {}
        arguments: dict[str, Any] = {"predicted": None, "score": None, "probabilities": None}
        if "called" in table:
            levels = np.array(self.task.levels, dtype=object)
            columns[_CALLED] = levels[table["called"].astype(int)]
        if "called" in table or "predicted" in self.columns:
            arguments["predicted"] = {self.name: self.columns.get("predicted", _CALLED)}
        if "score" in table:
            columns[_SCORE] = table["score"]
            arguments |= self._score_arguments()
        else:
            arguments |= dict.fromkeys(["threshold", "threshold_for", "low_is_positive", "grade"])

        for sample in self.source.load_summaries(table, columns, **arguments).samples:
            own_rows = table.iloc[sample.row_numbers.to_numpy() - 1]
            models = {
                name: self._finished(model, own_rows) for name, model in sample.models.items()
            }
            finished = replace(sample, task=self.task, models=models)
            yield self.task.with_baseline(finished, self.outline.dataset.splits)

    def _score_arguments(self) -> dict[str, Any]:
        """Return the user's arguments about scores, as far as they are about this model."""
        arguments = {
            "score": {self.name: _SCORE},
            "grade": self.columns.get("grade"),
            "low_is_positive": self._falling,
        }
        thresholds = self.source.spec.threshold
        if isinstance(thresholds, Mapping):
            own = {name: value for name, value in thresholds.items() if str(name) in self.outlined}
            arguments["threshold"] = own
        return arguments

    def _finished(self, model: Predictions, table: pd.DataFrame) -> Predictions:
        """Return a model with the engine's exact losses, and marked as a summary."""
        model = replace(model, summarised="bins" if "bin" in table else "counts")
        if self.losses:
            means = {name: (table[name] / table[WEIGHT]).to_numpy() for name in self.losses}
            model = replace(ClassPredictions.of(model), losses=RowLosses(**means))
        if not isinstance(model, BinaryPredictions):
            return model
        if model.grades:  # alone, each model would take the grades for its own
            among_all = BinaryPredictions.of(next(iter(self.outlined.values())))
            grades = replace(model.grades, owners=present(among_all.grades).owners)
            model = replace(model, grades=grades)
        return replace(model, is_probability=bool(self.losses) and model.score is not None)

    def _table(self) -> pd.DataFrame:
        """Return the summary: a row for each distinct score, or else for each band of losses."""
        if self.score_column is not None:
            return self._by_score(self.source.column(self.score_column))
        # Rows are merged only with rows of much the same loss, as with weights.
        bands = {
            f"{name}_band": (self.losses[name] / width).floor()
            for name, width in _LOSS_BANDS.items()
            if name in self.losses
        }
        return self._by(bands)

    def _by_score(self, score: nw.Expr) -> pd.DataFrame:
        """Return the rows grouped by their exact scores or, if those are too many, by bins."""
        in_first_rows = self.source.frame.head(2 * MOST_DISTINCT_SCORES).select(score.n_unique())
        if collect(in_first_rows).to_numpy().item() <= MOST_DISTINCT_SCORES:
            with suppress(TooManySummaries):
                table = self._by({"score": score})
                if table["score"].nunique() <= MOST_DISTINCT_SCORES:
                    return table
        return self._by_bins(score)

    def _by_bins(self, score: nw.Expr) -> pd.DataFrame:
        """Return the rows grouped by bins, with each bin's mean as the score of all its rows."""
        bins = min(BINS, MOST_SUMMARY_ROWS // len(self.outline.table) // 2)
        sign = -1 if self._all_fall else 1
        keys = {
            "bin": bin_of(score, self.source.spans[self.score_column], bins),
            "side": side_of(sign * score, [sign * threshold for threshold in self.thresholds]),
        }
        table = self._by(keys, {"mass": score}, low=score.min(), high=score.max())
        by_bin = table.groupby(list(keys))
        mean = by_bin["mass"].transform("sum") / by_bin[WEIGHT].transform("sum")
        # Rounding could carry a mean out of its bin, and across a threshold.
        low, high = by_bin["low"].transform("min"), by_bin["high"].transform("max")
        return table.assign(score=mean.clip(low, high))

    def _by(
        self, keys: dict[str, nw.Expr], summed: dict[str, nw.Expr] | None = None, **more: nw.Expr
    ) -> pd.DataFrame:
        """Return the rows grouped by the labels and `keys`, with weighted sums of losses and
        `summed`.
        """
        predicted = self.columns.get("predicted")
        if self.probabilities and predicted is None and self.source.spec.threshold is None:
            keys = keys | {"called": highest(self.probabilities)}
        terms = {
            name: term * nw.col(WEIGHT) for name, term in (self.losses | (summed or {})).items()
        }
        sums = {name: nw.col(name).sum() for name in terms}
        return _by_labels(self.source.adding(**terms), [predicted], keys, **sums, **more)


def _notes(source: LazyRows, samples: list[Sample]) -> Iterator[Note]:
    """Yield the findings on what the summaries cannot give."""
    lacks_ranking = False
    for sample in samples:
        for name, model in sample.models.items():
            if model.summarised == "bins":
                margin = sample.summaries(name)[ranking].tie_margin()
                yield Note("scores_binned", model=name, engine=source.engine, margin=margin)
            if ClassPredictions.of(model).losses and not has_score(model):
                lacks_ranking = True
    if lacks_ranking:
        yield Note("summarised_by_engine")
    if len(samples) > 1:
        yield Note("models_not_paired", "in_engine")


def with_model_fields(dataset: Dataset, **fields: Any) -> Dataset:
    """Return the dataset with these fields set in every model."""
    samples = []
    for sample in dataset.samples:
        models = {name: replace(model, **fields) for name, model in sample.models.items()}
        samples.append(replace(sample, models=models))
    return replace(dataset, samples=samples)
