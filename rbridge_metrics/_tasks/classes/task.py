"""What the two classification tasks share."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from rbridge_metrics._core.arrays import Floats, ratio
from rbridge_metrics._core.estimates import ClassOrAverage, Estimate, where
from rbridge_metrics._core.measure import DEFINITION, ClosedForm, Measure
from rbridge_metrics._core.summary import CLASSES, Predictions, Summaries, present
from rbridge_metrics._data.columns import Column, Finder, as_number
from rbridge_metrics._data.roles import ROUNDED_SUM, Roles
from rbridge_metrics._errors import InputError, option, quoted
from rbridge_metrics._findings import Note
from rbridge_metrics._spec import Spec
from rbridge_metrics._tasks.base import (
    ModelFigures,
    RCalls,
    Sample,
    Table,
    TableCheck,
    Tabulated,
    Task,
)
from rbridge_metrics._tasks.classes.levels import CodedClasses, find_class, settle_classes
from rbridge_metrics._tasks.classes.summaries import (
    class_weights,
    confusion_table,
    losses,
)

_EXACT_SUM = 1e-4

OPERATING_POINT = "threshold sensitivity specificity precision npv f1 called_positive lift"
_CONFUSED_PAIRS = 10


def cost_matrix(given: Any, levels: tuple[str, ...], levels_were_stated: bool) -> Floats:
    """With the truth in rows. A right answer costs 0 unless stated; every error must be priced."""
    matrix = np.where(np.eye(len(levels)), 0.0, np.nan)
    find = Finder(levels)
    for (truth, predicted), cost in _pairs(given, levels, levels_were_stated).items():
        row, column = (find_class("costs", label, levels, find) for label in (truth, predicted))
        matrix[row, column] = as_number(cost)
    if not np.isfinite(matrix).all():
        row, column = np.argwhere(~np.isfinite(matrix))[0]
        raise InputError(
            f"{option('costs')} has no finite cost for truth {quoted(levels[row])} predicted as "
            f"{quoted(levels[column])}. Give every kind of error a cost."
        )
    return matrix


def _pairs(given: Any, levels: tuple[str, ...], levels_were_stated: bool) -> Mapping[Any, Any]:
    if isinstance(given, pd.DataFrame):
        given = given.to_dict("index")
    if isinstance(given, Mapping):
        if all(isinstance(row, Mapping) for row in given.values()):
            return {(t, p): cost for t, row in given.items() for p, cost in row.items()}
        if all(isinstance(pair, tuple) and len(pair) == 2 for pair in given):
            return given
    elif levels_were_stated and np.array(given, dtype=object).shape == (len(levels),) * 2:
        return _pairs(pd.DataFrame(given, list(levels), list(levels)), levels, True)
    raise InputError(
        "costs must map (truth, predicted) pairs to numbers, or be a frame with the truth in its "
        "index, or a square array with the truth in rows, given with levels."
    )


def with_probabilities(name: str, classes: CodedClasses, notes: list[Note]) -> Predictions:
    """The model's predicted classes and probabilities, as far as it has them."""
    model = Predictions(classes.predicted.get(name))
    if name not in classes.probabilities:
        return model
    columns = classes.probabilities[name]
    matrix, names = _probability_matrix(name, columns, notes), (each.name for each in columns)
    return replace(model, probabilities=matrix, probability_columns=tuple(names))


def highest_wins(model: Predictions) -> Predictions:
    if model.predicted is not None or model.probabilities is None:
        return model
    predicted = model.probabilities.argmax(axis=1)
    return replace(model, predicted=predicted, classes_from="highest")


def _probability_matrix(model: str, columns: list[Column], notes: list[Note]) -> Floats:
    for column in columns:
        values = column.numbers()
        if column.span[0] < 0 or column.span[1] > 1:
            raise column.fault(
                (values < 0) | (values > 1),
                "outside 0 to 1",
                "Pass probabilities, not percentages or logits.",
            )
    matrix = np.column_stack([column.numbers() for column in columns])
    sums = matrix.sum(axis=1)
    off = np.abs(sums - 1)
    wrong = off > ROUNDED_SUM
    if wrong.any():
        raise InputError(
            f"{option('probabilities')} must sum to 1 in every row, but at "
            f"{columns[0].where(wrong)} they sum to {sums[wrong][0]:.4g} ({wrong.sum():,} such "
            "rows). Is a class's column left out? Otherwise divide each row by its sum."
        )
    if off.max() > _EXACT_SUM:
        notes.append(Note("rounded_probabilities", model=model, gap=off.max()))
    return matrix


def about_classes(
    main: dict[str, Estimate], figures: list[Estimate], level: float
) -> Iterator[Note]:
    if {"accuracy", "no_information_rate", "accuracy_p_value"} <= main.keys():
        accuracy, guessing = main["accuracy"], main["no_information_rate"].estimate
        p = main["accuracy_p_value"].estimate
        unproven = accuracy.low <= guessing if np.isnan(p) else p >= 1 - level
        if unproven or accuracy.estimate <= guessing:
            # A test that finds a rare class at the price of false alarms still has a use.
            # Predictions that ignore the truth have sensitivities that add up to 1.
            recalls = where(figures, measure="sensitivity", average=None)
            agrees = "kappa" in main and main["kappa"].low > 0
            rates = ("sensitivity", "specificity") if len(recalls) == 2 else ()
            yield Note(
                "no_better_than_guessing",
                accuracy=accuracy.estimate,
                guessing=guessing,
                p_value=None if np.isnan(p) else p,
                is_informative=agrees or np.nansum([each.low for each in recalls]) > 1,
                rates=[main[name].estimate for name in rates if "specificity" in main],
            )
    precisions = where(figures, measure="precision", average=None)
    if never := [each.label for each in precisions if np.isnan(each.estimate)]:
        has_score = len(precisions) == 2 and "auc" in main
        yield Note("class_never_predicted", labels=never, has_score=has_score)


@dataclass(frozen=True)
class Classification(Task):
    arguments: ClassVar[tuple[str, ...]] = ("probabilities", "levels", "costs")
    is_for_two: ClassVar[bool] = False
    by_engine = "counts"
    tables: ClassVar[dict[str, str]] = {
        "confusion": "split$ truth$ predicted$ count",
        "confused_pairs": "truth$ predicted$ count share_of_class",
        "curves": f"label$ {OPERATING_POINT}",
    }

    levels: tuple[str, ...] = ()

    @classmethod
    def claims(cls, spec: Spec, columns: Roles[Column]) -> bool:
        return True

    @classmethod
    def parse(cls, spec: Spec, columns: Roles[Column], notes: list[Note]) -> Sample:
        """Which of the two it is shows only once the classes are known."""
        classes = settle_classes(spec, columns)
        notes += classes.notes
        is_two = len(classes.levels) <= 2
        (kind,) = (each for each in Classification.__subclasses__() if each.is_for_two == is_two)
        task, models = kind.with_classes(spec, columns, classes, notes)
        if spec.costs is not None:
            costs = cost_matrix(spec.costs, classes.levels, spec.levels is not None)
            models = {name: replace(model, costs=costs) for name, model in models.items()}
        return Sample(task, classes.truth, models, columns.truth.row_numbers)

    @classmethod
    @abstractmethod
    def with_classes(
        cls, spec: Spec, columns: Roles[Column], classes: CodedClasses, notes: list[Note]
    ) -> "tuple[Classification, dict[str, Predictions]]": ...

    def describe(self, models: Mapping[str, Predictions]) -> dict[str, Any]:
        costs = next(iter(models.values())).costs
        return {
            "costs": None if costs is None else costs.tolist(),
            "classes_from": {
                name: model.classes_from
                for name, model in models.items()
                if model.predicted is not None
            },
        }

    def split_tables(self, of: Tabulated) -> Iterator[Table]:
        if any(measure.summary.need is CLASSES for measure in of.measures):
            yield "confusion", self._cells(of.summaries)

    def chart_tables(self, of: Tabulated) -> Iterator[Table]:
        if of.summaries.rows.model.predicted is not None:
            table = of.summaries[confusion_table]
            errors = np.flatnonzero(table.truth != table.predicted)
            worst = errors[np.argsort(-table.weight[errors], kind="stable")[:_CONFUSED_PAIRS]]
            share = ratio(table.weight, table.counts.positives[table.truth])
            columns = self._cells(of.summaries) | {"share_of_class": share}
            yield "confused_pairs", {name: values[worst] for name, values in columns.items()}

    def _cells(self, summaries: Summaries) -> dict[str, Any]:
        table, levels = summaries[confusion_table], np.array(self.levels, dtype=object)
        return {
            "truth": levels[table.truth],
            "predicted": levels[table.predicted],
            "count": table.weight,
        }

    def about_rows(self, summaries: Summaries, measures: list[Measure]) -> Iterator[Note]:
        if any(each.name == "log_loss" for each in measures) and summaries[losses].clipped:
            yield Note("certain_and_wrong")

    def about_figures(self, model: ModelFigures) -> Iterator[Note]:
        return about_classes(model.main, model.figures, model.level)


MOST_CARET_CLASSES = 150  # confusionMatrix takes a second here, and minutes at 1,000
MOST_TRIALS = 5_000_000  # binom.test, which confusionMatrix calls, takes 10 bytes a trial
# caret subtracts shares from 1, which leaves too few digits of a class that is rarer than this.
_RAREST_FOR_CARET = 2e-4
_FROM_BINOM_TEST = ("no_information_rate", "accuracy_p_value")  # caret has them for whole counts
_AT_A_CUTOFF = OPERATING_POINT.split()[1:]


@dataclass(frozen=True)
class ClassCalls(RCalls):
    """In R, `truth` and `predicted` are factors with the levels `classes`."""

    packages: ClassVar[dict[str, str]] = {
        "confusionMatrix": "caret",
        "prediction": "ROCR",
        "performance": "ROCR",
        "ci.auc": "pROC",
        "roc.test": "pROC",
        "multiclass.roc": "pROC",
        "roc": "pROC",
    }
    coded = ("truth", "predicted")

    def inputs(self) -> dict[str, Any]:
        inputs = super().inputs()
        if self._classes_from != "predicted":
            del inputs["predicted"]
        return inputs

    @property
    def _classes_from(self) -> str:
        """R derives the classes itself where it has what they came from."""
        rule = self.model.classes_from
        return "predicted" if rule == "highest" and self.model.probabilities is None else rule

    def facts(self, from_file: bool) -> dict[str, Any]:
        return {
            "classes": np.array([f"c{k + 1}" for k in range(len(self.sample.task.levels))]),
            "classes_from": self.model.classes_from if from_file else self._classes_from,
            "costs": self.model.costs,
        }

    def terms(self, k: str) -> dict[str, str]:
        return {
            "cm": f"confusionMatrix({self.carets_table})",
            "tally": f"tally({k})",
            "binom": "binom.test" if self._has_few_trials else "binom_by_tails",
        }

    @property
    def _has_few_trials(self) -> bool:
        return self.sample.n * len(self.sample.task.levels) <= MOST_TRIALS

    def source_of(self, form: ClosedForm) -> str:
        return form.source if self._has_few_trials or "{binom}" not in form.r else DEFINITION

    @property
    def _table(self) -> str:
        return "xtabs(w ~ predicted + truth)" if self.weighted else "table(predicted, truth)"

    @property
    def carets_table(self) -> str:
        if self.sample.n > MOST_TRIALS:
            return f"prop.table({self._table})"
        return self._table if self.weighted else "predicted, truth"

    def figure(self, template: str, measure: Measure, which: ClassOrAverage) -> str:
        if which.average == "micro":
            return template.format(**self.terms("") | {"tally": "pooled_tally()"})
        if which.average is None:
            about_class = which.label is not None and measure.summary.need is CLASSES
            k = str((which.label or 0) + 1) if about_class or measure.summary.averages else ""
            return template.format(**self.terms(k))
        each = f"sapply(seq_along(classes), function(k) {template.format(**self.terms('k'))})"
        if which.average == "macro":
            return f"mean({each})"
        return f"weighted.mean({each}, by_class(w, truth))"

    def influence(self, measure: Measure, which: ClassOrAverage) -> str:
        template = present(measure.delta).r
        if "{figure}" in template or not measure.summary.averages:
            return super().influence(measure, which)
        if which.label is not None:
            return template.format(**self.terms(str(which.label + 1)))
        return f"{which.average}_average(function(k) {template.format(**self.terms('k'))})"

    def package_takes(self, measure: Measure, which: ClassOrAverage) -> bool:
        if measure.summary.need is CLASSES:
            is_whole = self.sample.n <= MOST_TRIALS and self.sample.weights is None
            takes_table = is_whole or measure.name not in _FROM_BINOM_TEST
            return takes_table and self._caret_takes_classes and which.average != "micro"
        # ROCR and pROC refuse a class without rows.
        needed = self._observed if which.label is None else self._observed[which.label]
        return super().package_takes(measure, which) and self._observed.sum() > 1 and needed.all()

    @cached_property
    def _observed(self) -> Any:
        return class_weights(self.sample.summaries(self.name)) > 0

    @cached_property
    def _caret_takes_classes(self) -> bool:
        counts = self.sample.summaries(self.name)[confusion_table].counts
        shares = np.concatenate([counts.positives, counts.called_positive]) / counts.n[0]
        is_precise = bool(shares[shares > 0].min() >= _RAREST_FOR_CARET)
        return is_precise and len(self.sample.task.levels) <= MOST_CARET_CLASSES

    def split_checks(self, table: Callable[[str], pd.DataFrame]) -> Iterator[TableCheck]:
        if len(cells := table("confusion")):
            place = pd.Index(self.sample.task.levels).get_indexer
            at = np.column_stack([place(pd.Index(cells[axis])) for axis in ("predicted", "truth")])
            by_caret = self._caret_takes_classes and self.sample.n <= MOST_TRIALS
            whole = self.terms("")["cm"] + "$table" if by_caret else self._table
            code, source = f"{whole}[cells]", "caret" if by_caret else DEFINITION
            yield TableCheck("confusion", cells["count"], code, {"cells": at + 1}, source=source)

    def chart_checks(self, table: Callable[[str], pd.DataFrame]) -> Iterator[TableCheck]:
        for label, curve in table("curves").groupby("label", sort=False):
            yield self.at_cutoffs("curves", curve, str(label))

    def at_cutoffs(self, name: str, points: pd.DataFrame, label: str | None = None) -> TableCheck:
        k = "" if label is None else str(self.sample.task.levels.index(label) + 1)
        call = "figures_at(steps" if self.weighted else "at_cutoffs(prediction"
        code = (call + "({score}, {event}), cutoffs)").format(**self.terms(k))
        cutoffs = {"cutoffs": points["threshold"].to_numpy()}
        source = DEFINITION if self.weighted else "ROCR"
        return TableCheck(name, points[_AT_A_CUTOFF], code, cutoffs, label, source=source)


def scored(score: str, event: str) -> dict[str, str]:
    """The placeholders of one score."""
    # Left to itself, pROC picks the direction that makes the AUC look best.
    roc = f'roc({event}, {score}, levels = 0:1, direction = "<")'
    return {"score": score, "event": event, "roc": roc}
