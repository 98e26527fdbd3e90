"""Counts of rows by class and score. Class measures and losses are exact, and so is the ranking
until the scores are so many that they must be binned.
"""

import operator
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from rbridge_metrics._core.losses import EPSILON, RowLosses
from rbridge_metrics._core.problem import Predictions
from rbridge_metrics._core.summaries import present
from rbridge_metrics._data.engines import source as sources
from rbridge_metrics._data.engines.backends import collect
from rbridge_metrics._data.engines.source import COUNT, WEIGHT, Source, load, too_many_summaries
from rbridge_metrics._data.labels import Finder
from rbridge_metrics._data.predictions import ROUNDED_SUM
from rbridge_metrics._data.request import Request
from rbridge_metrics._data.sample import Dataset, Note, Sample
from rbridge_metrics._errors import InputError, option, quoted

MOST_DISTINCT_SCORES = 200_000
BINS = 1 << 16
_LOSSES = ("squared", "logarithmic", "clipped")
_SCORE, _CALLED = "score (summarised)", "class (summarised)"


def _label_counts(source: Source, predicted: list[Any]) -> pd.DataFrame:
    by = [source.plain[name] for name in (*source.keys, source.layout.truth, *predicted)]
    frame = source.frame
    if source.request.weights is not None:
        # Rows are merged only with rows of much the same weight, which keeps intervals honest.
        frame = frame.with_columns(band=_band(source))
        by.append("band")
    return _required(source.grouped(frame, by))


def _band(source: Source) -> nw.Expr:
    return (source.column(source.request.weights).log(2) * 4).floor()


def _predicted_columns(source: Source) -> list[Any]:
    return [m.predicted for m in source.layout.models.values() if m.predicted is not None]


@dataclass(frozen=True)
class Outline:
    """The labels with their counts, and stand-ins for the numbers: enough to settle the task."""

    dataset: Dataset
    table: pd.DataFrame

    @classmethod
    def of(cls, request: Request, source: Source) -> "Outline":
        table = _label_counts(source, _predicted_columns(source))
        numbers: dict[str, Any] = {}
        for model in source.layout.models.values():
            if model.score is not None:
                low, high = present(source.spans)[model.score]
                numbers[source.plain[model.score]] = low if low < 0 else high
            for name in model.probabilities.values():
                numbers[source.plain[name]] = 1 / len(model.probabilities)
        return cls(load(source.as_request(request, table.assign(**numbers))), table)

    def settled(self, request: Request) -> Request:
        """The request with nothing left for a sample, or one model alone, to settle otherwise."""
        problem = self.dataset.problem
        positive = None if problem.positive is None else problem.levels[problem.positive]
        return replace(request, levels=list(problem.levels), positive=positive)

    def summarise(self, request: Request, source: Source) -> Dataset:
        if all(m.score is None and not m.probabilities for m in source.layout.models.values()):
            table = _label_counts(source, _predicted_columns(source))
            return replace(self.dataset, samples=load(source.as_request(request, table)).samples)
        samples = [
            s
            for name in source.layout.models
            for s in _Model(self, request, source, name).samples()
        ]
        notes = [note for note in self.dataset.notes if note[0] != "models_not_paired"]
        return replace(self.dataset, samples=samples, notes=(*notes, *_notes(source, samples)))


@dataclass(frozen=True)
class _Model:
    outline: Outline
    request: Request
    source: Source
    name: str

    @property
    def columns(self) -> dict[str, Any]:
        return dict(self.outline.dataset.columns["models"][self.name])

    @property
    def probabilities(self) -> list[nw.Expr]:
        return [self.source.column(name) for name in self.columns.get("probabilities", [])]

    @property
    def score_column(self) -> Any:
        positive = self.outline.dataset.problem.positive
        if "probabilities" in self.columns and positive is not None:
            return self.columns["probabilities"][positive]
        return self.columns.get("score")

    @property
    def is_probability(self) -> bool:
        if self.score_column is None:
            return bool(self.probabilities)
        low, high = present(self.source.spans)[self.score_column]
        return bool(low >= 0 and high <= 1)

    def samples(self) -> list[Sample]:
        self._check_sums()
        table, binned = self._table()
        columns: dict[str, Any] = {"predicted": None, "score": None, "probabilities": None}
        rows = table[
            [name for name in table if name in (*self.source.plain.values(), COUNT, WEIGHT)]
        ]
        if "predicted" in self.columns:
            columns["predicted"] = {self.name: self.columns["predicted"]}
        elif "called" in table:
            levels = np.array(self.outline.dataset.problem.levels, dtype=object)
            rows = rows.assign(**{_CALLED: levels[table["called"].astype(int)]})
            columns["predicted"] = {self.name: _CALLED}
        if self.score_column is None:
            columns["threshold"] = None
        else:
            rows = rows.assign(**{_SCORE: _bin_means(table) if binned else table["step"]})
            columns["score"] = {self.name: _SCORE}
        loaded = load(self.source.as_request(self.request, rows, **columns))
        problem = self.outline.dataset.problem
        return [
            replace(
                each,
                problem=problem,
                models={n: self._finished(m, each, table, binned) for n, m in each.models.items()},
            )
            for each in loaded.samples
        ]

    def _finished(
        self, model: Predictions, sample: Sample, table: pd.DataFrame, binned: bool
    ) -> Predictions:
        model = replace(
            model,
            score_is_binned=binned,
            score_is_probability=self.is_probability and model.score is not None,
        )
        if not self.is_probability:
            return model
        own = table.iloc[sample.places.to_numpy() - 1]
        return replace(
            model, losses=RowLosses(*((own[name] / own[WEIGHT]).to_numpy() for name in _LOSSES))
        )

    def _check_sums(self) -> None:
        if self.probabilities:
            off = (reduce(operator.add, self.probabilities) - 1).abs().max()
            worst = float(collect(self.source.frame.select(off=off))["off"].iloc[0])
            if worst > ROUNDED_SUM:
                raise InputError(
                    f"{option('probabilities')} must sum to 1 in every row, but miss it by up to "
                    f"{worst:.3g}. Is a class's column left out?"
                )

    def _table(self) -> tuple[pd.DataFrame, bool]:
        """The summaries, and whether the scores in them are binned."""
        source, keys, values = self.source, {}, {}
        labels = [*source.keys, source.layout.truth, *filter(None, [self.columns.get("predicted")])]
        if self.request.weights is not None:
            keys["band"] = _band(source)
        if (
            self.probabilities
            and "predicted" not in self.columns
            and self.request.threshold is None
        ):
            keys["called"] = self._highest()
        if self.is_probability:
            losses = self._losses()
            values = {
                name: loss * nw.col(WEIGHT) for name, loss in zip(_LOSSES, losses, strict=True)
            }
            if self.score_column is None:
                # Rows are merged only with rows of much the same loss, as with weights.
                keys |= {"step": (losses[0] * 20).floor(), "log_step": (losses[1] * 4).floor()}
        sums = {name: nw.col(name).sum() for name in values}

        def grouped(
            more_keys: dict[str, nw.Expr], extra: dict[str, nw.Expr], **more: nw.Expr
        ) -> pd.DataFrame | None:
            frame = source.frame.with_columns(**keys, **more_keys, **values, **extra)
            by = [*(source.plain[name] for name in labels), *keys, *more_keys]
            return source.grouped(frame, by, **sums, **more)

        if self.score_column is None:
            return _required(grouped({}, {})), False
        score = source.column(self.score_column)
        if self._distinct_at_a_glance() <= MOST_DISTINCT_SCORES:
            table = grouped({"step": score}, {})
            if table is not None and table["step"].nunique() <= MOST_DISTINCT_SCORES:
                return table, False
        bins = {"step": self._bin(score), "side": self._side(score)}
        ends = {"low": score.min(), "high": score.max(), "mass": nw.col("mass").sum()}
        return _required(grouped(bins, {"mass": score * nw.col(WEIGHT)}, **ends)), True

    def _distinct_at_a_glance(self) -> int:
        first = self.source.frame.head(2 * MOST_DISTINCT_SCORES)
        return int(
            collect(first.select(n=self.source.column(self.score_column).n_unique()))["n"].iloc[0]
        )

    def _is_class(self, code: int) -> nw.Expr:
        truth, find = (
            self.source.plain[self.source.layout.truth],
            Finder(self.outline.dataset.problem.levels),
        )
        spellings = [
            value
            for value in self.outline.table[truth].drop_duplicates().tolist()
            if find(value) == code
        ]
        return nw.col(truth).is_in(spellings) if spellings else nw.col(truth).is_null()

    def _highest(self) -> nw.Expr:
        top = nw.max_horizontal(*self.probabilities)
        last = len(self.probabilities)
        return nw.min_horizontal(
            *(nw.when(p == top).then(k).otherwise(last) for k, p in enumerate(self.probabilities))
        )

    def _losses(self) -> tuple[nw.Expr, nw.Expr, nw.Expr]:
        if self.score_column is not None:
            score = self.source.column(self.score_column)
            event = self._is_class(present(self.outline.dataset.problem.positive))
            errors, given = (
                [score - event.cast(nw.Float64)],
                nw.when(event).then(score).otherwise(1 - score),
            )
        else:
            hits = [
                (p, self._is_class(k).cast(nw.Float64)) for k, p in enumerate(self.probabilities)
            ]
            errors, given = (
                [p - hit for p, hit in hits],
                nw.sum_horizontal(*(p * hit for p, hit in hits)),
            )
        squared = nw.sum_horizontal(*(error * error for error in errors))
        return squared, 0 - given.clip(EPSILON, None).log(), (given < EPSILON).cast(nw.Float64)

    def _bin(self, score: nw.Expr) -> nw.Expr:
        """Even on a scale that stretches the ends of probabilities, or squeezes outliers."""
        span = np.array(present(self.source.spans)[self.score_column])
        if self.is_probability:
            inner, span = score.clip(1e-15, 1 - 1e-15), span.clip(1e-15, 1 - 1e-15)
            scaled, (low, high) = (inner / (1 - inner)).log(), np.log(span / (1 - span))
        else:
            size = (score.abs() + 1).log()
            scaled, (low, high) = (
                nw.when(score < 0).then(0 - size).otherwise(size),
                np.sign(span) * np.log1p(abs(span)),
            )
        bins = min(BINS, sources.MOST_SUMMARY_ROWS // len(self.outline.table) // 2)
        return ((scaled - float(low)) * float(bins / (high - low or 1.0))).floor()

    def _side(self, score: nw.Expr) -> nw.Expr:
        """No bin straddles the threshold, or mixes a probability of 0 or 1 with others."""
        threshold = self.outline.dataset.problem.threshold
        edges = [score > 0, score >= 1, *([] if threshold is None else [score >= threshold])]
        return nw.sum_horizontal(*(edge.cast(nw.Int32) for edge in edges))


def _required(table: pd.DataFrame | None) -> pd.DataFrame:
    if table is None:
        raise too_many_summaries()
    return table


def _bin_means(table: pd.DataFrame) -> "pd.Series[float]":
    bins = table.groupby(["step", "side"])
    mean = bins["mass"].transform("sum") / bins[WEIGHT].transform("sum")
    return mean.clip(bins["low"].transform("min"), bins["high"].transform("max"))


def _notes(source: Source, samples: list[Sample]) -> list[Note]:
    notes = []
    for sample in samples:
        for name, model in sample.models.items():
            if model.score_is_binned:
                margin = sample.summaries(name).ranking.tie_margin()
                message = (
                    f"The scores of {quoted(name)} were too many to count one by one, so "
                    f"{source.engine} binned them. The AUC of all rows is off by at most "
                    f"{margin:.2g}; the curves and calibration use the bins. Class measures "
                    "and losses are exact."
                )
                notes.append(("scores_binned", message))
    if any(model.losses and model.score is None for s in samples for model in s.models.values()):
        message = "Multiclass AUCs and curves are unavailable, as they need the rows in memory."
        notes.append(("summarised_by_engine", message))
    if len(samples) > 1:
        message = "The models are not tested against each other, as that needs the rows in memory."
        notes.append(("models_not_paired", message))
    return notes
