"""DuckDB, Polars and Spark do the GROUP BY, and only summaries come back.

The summaries are rows with counts, which pass through the same validation and the same measures
as rows in memory do.

Class measures and losses are exact, and so is the ranking until the scores must be binned.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from rbridge_metrics._core.moments import Moments, Sums
from rbridge_metrics._core.probabilities import EPSILON, RowLosses
from rbridge_metrics._core.summary import Predictions, present
from rbridge_metrics._data.columns import Finder
from rbridge_metrics._data.roles import PYCARET_SCORE, assign_roles
from rbridge_metrics._errors import InputError, announce, option, quoted
from rbridge_metrics._findings import Note
from rbridge_metrics._intake.backends import RANDOM_KEY, LazyFrame, collect, with_random_keys
from rbridge_metrics._intake.dataset import Dataset, Reduction, assemble
from rbridge_metrics._intake.gather import ROW_NUMBERS, gather, is_path
from rbridge_metrics._intake.lazy_rows import (
    MOST_SUMMARY_ROWS,
    WEIGHT,
    Source,
    TooManySummaries,
    engine_errors,
    screened,
    task_of_rows,
    with_outcomes_filled,
)
from rbridge_metrics._spec import Spec
from rbridge_metrics._tasks.base import Sample, Task
from rbridge_metrics._tasks.binary.at_threshold import ranking
from rbridge_metrics._tasks.binary.thresholds import thresholds_of

_INSIDE = (1e-300, 1 - EPSILON)

MOST_DISTINCT_SCORES = 200_000
BINS = 1 << 16
_SCORE, _CALLED = "score (summarised)", "class (summarised)"

BLOCKS = 500
_SUMS = ("x", "y", "xx", "yy", "xy", "error", "squared", "absolute", "relative", "zeros")

SAMPLE_ROWS = 20_000


def highest(probabilities: list[nw.Expr]) -> nw.Expr:
    """The place of the largest probability; of equals, the first."""
    top, beyond = nw.max_horizontal(*probabilities), len(probabilities)
    return nw.min_horizontal(
        *(nw.when(p == top).then(place).otherwise(beyond) for place, p in enumerate(probabilities))
    )


def binary_losses(score: nw.Expr, event: nw.Expr) -> dict[str, nw.Expr]:
    """The fields of RowLosses."""
    given = nw.when(event).then(score).otherwise(1 - score)
    return _losses([1 - given], given) | {"expected": score}


def multiclass_losses(probabilities: list[nw.Expr], is_class: list[nw.Expr]) -> dict[str, nw.Expr]:
    """The fields of RowLosses."""
    pairs = [(p, hit.cast(nw.Float64)) for p, hit in zip(probabilities, is_class, strict=True)]
    given = nw.sum_horizontal(*(p * hit for p, hit in pairs))
    return _losses([p - hit for p, hit in pairs], given)


def _losses(errors: list[nw.Expr], given: nw.Expr) -> dict[str, nw.Expr]:
    return {
        "squared": nw.sum_horizontal(*(error * error for error in errors)),
        "logarithmic": 0 - given.clip(EPSILON, None).log(),
        "clipped": (given < EPSILON).cast(nw.Float64),
    }


def bin_of(score: nw.Expr, span: tuple[float, float], bins: int) -> nw.Expr:
    """Even on a scale that squeezes outliers; for probabilities, those of the logit."""
    ends = np.array(span)
    if span[0] >= 0 and span[1] <= 1:
        inner, ends = score.clip(*_INSIDE), np.clip(ends, *_INSIDE)
        score, ends = (inner / (1 - inner)).log(), np.log(ends / (1 - ends))
    size, (low, high) = (score.abs() + 1).log(), np.sign(ends) * np.log1p(np.abs(ends))
    scaled = nw.when(score < 0).then(0 - size).otherwise(size)
    return ((scaled - float(low)) * float(bins / (high - low or 1.0))).floor()


def side_of(score: nw.Expr, thresholds: list[float]) -> nw.Expr:
    """Keeps a bin from straddling a threshold, or mixing a probability of 0 or 1 with others."""
    edges = [score > 0, score >= 1, *(score >= threshold for threshold in thresholds)]
    return nw.sum_horizontal(*(edge.cast(nw.Int32) for edge in edges))


def by_counts(source: Source) -> tuple[Source, Callable[[Source], Dataset]]:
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
    source: Source, predicted: list[Any], keys: dict[str, nw.Expr], **aggregates: nw.Expr
) -> pd.DataFrame:
    if source.spec.weights is not None:
        # Rows are merged only with rows of much the same weight, which keeps intervals honest.
        keys = keys | {"band": (source.column(source.spec.weights).log(2) * 4).floor()}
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

    def settled(self, spec: Spec) -> dict[str, Any]:
        """Arguments that leave nothing for a sample, or one model alone, to settle otherwise."""
        task, models = self.dataset.task, self.dataset.columns["models"]
        settled: dict[str, Any] = {"levels": list(task.levels), "positive": task.positive_label}
        settled["levels_are_sorted"] = spec.levels is None or spec.levels_are_sorted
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
            return _marked(replace(self.dataset, samples=samples), summarised="counts")
        samples = [each for name in models for each in _Model(self, source, name).samples()]
        notes = [note for note in self.dataset.notes if note.code != "models_not_paired"]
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
        return models if self.source.spec.model else {self.name: models[self.name]}

    @property
    def _are_low_positive(self) -> list[bool]:
        return [model.low_is_positive for model in self.outlined.values()]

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
            return multiclass_losses(self.probabilities, is_class) if is_class else {}
        low, high = self.source.spans[self.score_column]
        event = self._is_class(self.task.positive or 0)
        losses = binary_losses(self.source.column(self.score_column), event)
        is_probability = low >= 0 and high <= 1 and not all(self._are_low_positive)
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
            falling = [name for name, model in self.outlined.items() if model.low_is_positive]
            arguments["low_is_positive"] = falling
            if isinstance(given := self.source.spec.threshold, Mapping):
                arguments["threshold"] = {k: v for k, v in given.items() if str(k) in self.outlined}
        else:
            arguments |= dict.fromkeys(["threshold", "threshold_for", "low_is_positive", "grade"])
        for sample in self.source.load_summaries(table, columns, **arguments).samples:
            own = table.iloc[sample.row_numbers.to_numpy() - 1]
            models = {name: self._finished(model, own) for name, model in sample.models.items()}
            finished = replace(sample, task=self.task, models=models)
            yield self.task.with_baseline(finished, self.outline.dataset.splits)

    def _finished(self, model: Predictions, table: pd.DataFrame) -> Predictions:
        if model.grades:  # alone, each model would take the grades for its own
            owners = present(next(iter(self.outlined.values())).grades).owners
            model = replace(model, grades=replace(model.grades, owners=owners))
        means = {name: (table[name] / table[WEIGHT]).to_numpy() for name in self.losses}
        model = replace(model, losses=RowLosses(**means)) if means else model
        is_probability = bool(means) and model.score is not None
        summarised: Any = "bins" if "bin" in table else "counts"
        return replace(model, summarised=summarised, is_probability=is_probability)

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
                if (table := self._by({"score": score})).score.nunique() <= MOST_DISTINCT_SCORES:
                    return table
        bins = min(BINS, MOST_SUMMARY_ROWS // len(self.outline.table) // 2)
        sign = -1 if all(self._are_low_positive) else 1
        keys = {
            "bin": bin_of(score, self.source.spans[self.score_column], bins),
            "side": side_of(sign * score, [sign * each for each in self.thresholds]),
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
        if self.probabilities and predicted is None and self.source.spec.threshold is None:
            keys = keys | {"called": highest(self.probabilities)}
        terms = {name: x * nw.col(WEIGHT) for name, x in (self.losses | (summed or {})).items()}
        sums = {name: nw.col(name).sum() for name in terms}
        return _by_labels(self.source.adding(**terms), [predicted], keys, **sums, **more)


def _notes(source: Source, samples: list[Sample]) -> Iterator[Note]:
    models = [(sample, name, model) for sample in samples for name, model in sample.models.items()]
    for sample, name, model in models:
        if model.summarised == "bins":
            margin = sample.summaries(name)[ranking].tie_margin()
            yield Note("scores_binned", model=name, engine=source.engine, margin=margin)
    if any(model.losses and model.score is None for *_, model in models):
        yield Note("summarised_by_engine")
    if len(samples) > 1:
        yield Note("models_not_paired", "in_engine")


def by_sums(source: Source) -> tuple[Source, Callable[[Source], Dataset]]:
    source = screened(source, numeric_outcomes=True)
    return replace(source, spec=replace(source.spec, task="regression")), _summarise


def _summarise(source: Source) -> Dataset:
    truth = source.plain[source.roles.truth]
    models = [source.plain[model.predicted] for model in source.roles.models.values()]
    outcomes = list(dict.fromkeys([truth, *models]))
    blocks = replace(source, frame=with_random_keys(_centred(source, outcomes)))
    aggregates = {f"centre_{name}": nw.col(f"centre_{name}").max() for name in outcomes}
    for place, name in enumerate(models):
        blocks = blocks.adding(**{f"{k}{place}": term for k, term in _terms(truth, name).items()})
        aggregates |= {f"{term}{place}": nw.col(f"{term}{place}").sum() for term in _SUMS}
        aggregates[f"largest{place}"] = nw.col(f"largest{place}").max()
    table = blocks.adding(block=nw.col(RANDOM_KEY) % BLOCKS).grouped(
        [*source.keys, "block"], **aggregates
    )
    moments = [_moments(table, place, truth, name) for place, name in enumerate(models)]
    means = {name: each.mean_predicted for name, each in zip(models, moments, strict=True)}
    dataset = source.load_summaries(table, means | {truth: moments[0].mean_truth})
    samples = [_with_moments(sample, moments, table["block"]) for sample in dataset.samples]
    has_counts = source.spec.counts is not None
    note = Note("summarised_by_engine", "as_sums", engine=source.engine, has_counts=has_counts)
    return replace(dataset, samples=samples, notes=(*dataset.notes, note))


def _centred(source: Source, outcomes: list[str]) -> LazyFrame:
    """With each column's mean in its group beside it, since raw squares lose their digits."""
    # A blank group is null, which a join would match with nothing.
    keys = {f"text_{key}": nw.col(key).cast(nw.String).fill_null("") for key in source.keys}
    by, frame = ["everything", *keys], source.frame.with_columns(everything=nw.lit(0), **keys)
    centres = {f"centre_{name}": nw.col(name).mean() for name in outcomes}
    return frame.join(frame.group_by(*by).agg(**centres), on=by, how="left")


def _terms(truth: str, predicted: str) -> dict[str, nw.Expr]:
    x, y = (nw.col(name) - nw.col(f"centre_{name}") for name in (truth, predicted))
    error, is_zero = nw.col(predicted) - nw.col(truth), nw.col(truth) == 0
    terms = {"x": x, "y": y, "xx": x * x, "yy": y * y, "xy": x * y}
    terms |= {"error": error, "squared": error * error, "absolute": error.abs()}
    terms["relative"] = nw.when(is_zero).then(0.0).otherwise((error / nw.col(truth)).abs())
    terms["zeros"] = is_zero.cast(nw.Float64)
    return {name: term * nw.col(WEIGHT) for name, term in terms.items()} | {"largest": error.abs()}


def _moments(table: pd.DataFrame, place: int, truth: str, predicted: str) -> Moments:
    sums = {name: table[f"{name}{place}"].to_numpy() for name in (*_SUMS, "largest")}
    sums["relative"] = np.where(sums.pop("zeros") > 0, np.inf, sums["relative"])
    weight, *centres = table[[WEIGHT, f"centre_{truth}", f"centre_{predicted}"]].to_numpy().T
    return Moments.from_sums(Sums(weight, *centres, **sums))


def _with_moments(sample: Sample, moments: list[Moments], block: "pd.Series[int]") -> Sample:
    rows = sample.row_numbers.to_numpy() - 1
    models = {
        name: replace(model, moments=each.take(rows), summarised="blocks")
        for (name, model), each in zip(sample.models.items(), moments, strict=True)
    }
    return replace(sample, models=models, ids=pd.Categorical(block.to_numpy()[rows]))


def _refuse_repeated_cases(spec: Spec, names: tuple[Any, ...]) -> None:
    """In memory, a column of row numbers that shows repeats is the id. An engine takes none."""
    row = next((name for name in ROW_NUMBERS if name in names), None)
    if row is None:
        return
    source = Source.open(replace(spec, id=row))
    within = ("id", "model", "split", "by")
    keys = {source.plain[name] for argument, name in source.roles if argument in within}
    times = source.frame.group_by(*keys).agg(times=nw.len())
    if collect(times.select(nw.col("times").max()))["times"].iloc[0] > 1:
        raise InputError(
            f"The column {quoted(row)} shows that cases occur several times, and an engine would "
            "count each time as a new case. Evaluate these rows in memory."
        )


def reduce(spec: Spec) -> Dataset:
    for name in ("id", "truth_in", "sheet"):
        if getattr(spec, name) is not None:
            raise InputError(
                f"{option(name)} needs the rows in memory, so an engine cannot take it. Leave it "
                "out, or pass the data without an engine."
            )
    with engine_errors():
        opened = Source.open(spec)
        announce(f"{opened.engine} is checking the rows")
        _refuse_repeated_cases(spec, opened.names)
        source, summarise = _prepared(task_of_rows(opened), opened)
        announce(f"{source.engine} is summarising {source.rows:,} rows")
        dataset = summarise(source)
        if source.lacks_outcomes and dataset.splits.baseline and dataset.stability_measures:
            filled = with_outcomes_filled(replace(opened, listing=dataset.listing))
            filled, summarise_all = _prepared(type(dataset.task), filled)
            dataset = replace(dataset, scored=summarise_all(filled))
    sample = replace(source, listing=dataset.listing).sample(SAMPLE_ROWS)
    dropped = Note("rows_dropped", "in_engine", rows=source.dropped)
    return replace(
        dataset,
        origin=source.origin,
        rows_dropped=source.dropped,
        notes=(*([dropped] if source.dropped else []), *dataset.notes),
        reduction=Reduction(
            source.engine,
            cache(lambda: _marked(sample.load_rows(), is_subsample=True)),
            lambda: summarise(sample),
            lambda: _in_memory(replace(spec, engine=None)),
        ),
    )


def _prepared(task: type[Task], source: Source) -> tuple[Source, Callable[[Source], Dataset]]:
    """The screened rows, and how to summarise them or a sample of them."""
    if task.by_engine is None:
        raise InputError(
            f"An engine cannot summarise the rows of a {task.name} task. Pass them in memory."
        )
    return {"counts": by_counts, "sums": by_sums}[task.by_engine](source)


def _marked(dataset: Dataset, **fields: Any) -> Dataset:
    samples = [
        replace(each, models={name: replace(m, **fields) for name, m in each.models.items()})
        for each in dataset.samples
    ]
    return replace(dataset, samples=samples)


def _in_memory(spec: Spec) -> Dataset | None:
    with suppress(InputError):
        if is_path(spec.data):
            return assemble(spec, gather(spec, assign_roles(spec)))
    return None
