"""What the two classification tasks share."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from rbridge_metrics._core.arrays import Codes, Floats, ratio
from rbridge_metrics._core.estimates import Estimate, where
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._core.summary import CLASSES, Predictions, Rows, Summaries
from rbridge_metrics._data.columns import Column, Finder, as_number
from rbridge_metrics._data.roles import ROUNDED_SUM, Roles
from rbridge_metrics._errors import InputError, option, quoted
from rbridge_metrics._findings import Note
from rbridge_metrics._io.frames import is_hosted_by_r
from rbridge_metrics._spec import Spec
from rbridge_metrics._tasks.base import Sample, Table, Tabulated, Task
from rbridge_metrics._tasks.classes.levels import CodedClasses, find_class, settle_classes
from rbridge_metrics._tasks.classes.summaries import confusion_table, losses, row_losses

_EXACT_SUM = 1e-4

OPERATING_POINT = "threshold sensitivity specificity precision npv f1 called_positive lift"
_CONFUSED_PAIRS = 10


def lost_names_advice() -> str:
    return " reticulate drops a vector's names: pass as.list(x)." * is_hosted_by_r()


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
        "index, or a square array with the truth in rows, given with levels." + lost_names_advice()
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
        return Sample(task, classes.truth, models, columns.truth.places)

    @classmethod
    @abstractmethod
    def with_classes(
        cls, spec: Spec, columns: Roles[Column], classes: CodedClasses, notes: list[Note]
    ) -> "tuple[Classification, dict[str, Predictions]]": ...

    def describe(self, models: Mapping[str, Predictions], main: Summaries | None) -> dict[str, Any]:
        costs = next(iter(models.values())).costs
        return {
            "costs": None if costs is None else costs.tolist(),
            "classes_from": {
                name: model.classes_from
                for name, model in models.items()
                if model.predicted is not None
            },
        }

    def strata(self, models: list[Rows]) -> Iterator[Codes]:
        yield models[0].truth
        yield from (rows.predicted for rows in models if rows.model.predicted is not None)

    def misses(self, rows: Rows) -> Floats | None:
        return None if losses.lacks(rows.model) else row_losses(rows).logarithmic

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

    def about_figures(self, figures: list[Estimate], level: float) -> Iterator[Note]:
        main = {each.measure: each for each in figures if each.is_main(self.positive_label)}
        if "auc" in main and main["auc"].estimate < 0.5:
            yield Note("auc_below_half", auc=main["auc"], positive=self.positive_label)
        yield from about_classes(main, figures, level)
