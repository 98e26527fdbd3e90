"""What the binary and the multiclass task share: reading classes, and the confusion matrix."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, TypeVar

import numpy as np

from rbridge_metrics._core.arrays import Floats, ratio
from rbridge_metrics._core.counts import Confusion
from rbridge_metrics._core.estimates import where
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._core.predictions import Predictions
from rbridge_metrics._core.summary import Summaries
from rbridge_metrics._core.tables import NUMBER, TEXT, Columns
from rbridge_metrics._data.columns import Column
from rbridge_metrics._data.roles import ROUNDED_SUM, Roles
from rbridge_metrics._errors import InputError
from rbridge_metrics._findings import Note
from rbridge_metrics._phrases import option
from rbridge_metrics._spec import Spec
from rbridge_metrics._tasks.base import ModelFigures, Sample, TablePart, TableRequest, Task
from rbridge_metrics._tasks.classes.costs import cost_matrix
from rbridge_metrics._tasks.classes.levels import CodedClasses, settle_classes
from rbridge_metrics._tasks.classes.outputs import CLASSES, ClassPredictions
from rbridge_metrics._tasks.classes.summaries import confusion_table, losses

Model = TypeVar("Model", bound=ClassPredictions)

_EXACT_SUM = 1e-4  # probabilities whose sum is further from 1 were rounded
_CONFUSED_PAIRS = 10
_HIGH_OF_TEN_MISSES = 0.31  # the upper limit of a sensitivity of 0 in ten rows

AT_A_CUTOFF: Columns = {
    "sensitivity": NUMBER,
    "specificity": NUMBER,
    "precision": NUMBER,
    "npv": NUMBER,
    "f1": NUMBER,
    "called_positive": NUMBER,
    "lift": NUMBER,
}
OPERATING_POINT: Columns = {"threshold": NUMBER, **AT_A_CUTOFF}


@dataclass(frozen=True)
class Classification(Task):
    """A task whose outcome is one of some classes."""

    arguments: ClassVar[tuple[str, ...]] = ("probabilities", "levels", "costs")
    is_for_two: ClassVar[bool] = False
    by_engine = "counts"
    tables: ClassVar[dict[str, Columns]] = {
        "confusion": {"split": TEXT, "truth": TEXT, "predicted": TEXT, "count": NUMBER},
        "confused_pairs": {
            "truth": TEXT,
            "predicted": TEXT,
            "count": NUMBER,
            "share_of_class": NUMBER,
        },
        "curves": {"label": TEXT, **OPERATING_POINT},
    }

    counts_in_tables: ClassVar = {"confusion": "count", "confused_pairs": "count"}

    levels: tuple[str, ...] = ()

    @classmethod
    def claims(cls, spec: Spec, columns: Roles[Column]) -> bool:
        return True

    @classmethod
    def parse(cls, spec: Spec, columns: Roles[Column], notes: list[Note]) -> Sample:
        """Return a sample of the binary or the multiclass task, as the number of classes says."""
        classes = settle_classes(spec, columns)
        notes += classes.notes
        has_two = len(classes.levels) <= 2
        (kind,) = (kind for kind in Classification.__subclasses__() if kind.is_for_two == has_two)
        task, models = kind.with_classes(spec, columns, classes, notes)
        if spec.costs is not None:
            costs = cost_matrix(spec.costs, classes.levels, spec.levels is not None)
            models = {name: replace(model, costs=costs) for name, model in models.items()}
        return Sample(task, classes.truth, dict(models), columns.truth.row_numbers)

    @classmethod
    @abstractmethod
    def with_classes(
        cls, spec: Spec, columns: Roles[Column], classes: CodedClasses, notes: list[Note]
    ) -> "tuple[Classification, Mapping[str, ClassPredictions]]":
        """Return the task of these classes, and each model's predictions."""

    def describe(self, models: Mapping[str, Predictions]) -> dict[str, Any]:
        classifiers = {name: ClassPredictions.of(model) for name, model in models.items()}
        costs = next(iter(classifiers.values())).costs
        return {
            "costs": None if costs is None else costs.tolist(),
            "classes_from": {
                name: model.classes_from
                for name, model in classifiers.items()
                if model.predicted is not None
            },
        }

    def split_tables(self, request: TableRequest) -> Iterator[TablePart]:
        if any(measure.summary.need is CLASSES for measure in request.measures):
            yield "confusion", self._cells(request.summaries[confusion_table])

    def chart_tables(self, request: TableRequest) -> Iterator[TablePart]:
        if request.summaries.rows.model.predicted is None:
            return
        confusion = request.summaries[confusion_table]
        errors = np.flatnonzero(confusion.truth != confusion.predicted)
        commonest = errors[np.argsort(-confusion.weight[errors], kind="stable")[:_CONFUSED_PAIRS]]
        shares = ratio(confusion.weight, confusion.counts.positives[confusion.truth])
        columns = self._cells(confusion) | {"share_of_class": shares}
        yield "confused_pairs", {name: values[commonest] for name, values in columns.items()}

    def _cells(self, confusion: Confusion) -> dict[str, Any]:
        """Return the columns of a table that lists the filled cells."""
        levels = np.array(self.levels, dtype=object)
        return {
            "truth": levels[confusion.truth],
            "predicted": levels[confusion.predicted],
            "count": confusion.weight,
        }

    def about_rows(self, summaries: Summaries, measures: list[Measure]) -> Iterator[Note]:
        if any(measure.name == "log_loss" for measure in measures) and summaries[losses].clipped:
            yield Note("certain_and_wrong", rows=round(float(summaries[losses].clipped)) or 1)

    def about_figures(self, model: ModelFigures) -> Iterator[Note]:
        yield from _about_guessing(model)
        precisions = where(model.figures, measure="precision", average=None)
        never_predicted = [figure.label for figure in precisions if np.isnan(figure.estimate)]
        if never_predicted:
            is_of_two = len(precisions) == 2
            yield Note(
                "class_never_predicted",
                labels=never_predicted,
                is_of_two=is_of_two,
                has_score=is_of_two and "auc" in model.main,
            )
        sensitivities = where(model.figures, measure="sensitivity", average=None)
        absent = [figure.label for figure in sensitivities if np.isnan(figure.estimate)]
        if absent and len(sensitivities) - len(absent) > 1:  # one class has a finding of its own
            yield Note("class_never_observed", labels=absent)
        recalls = where(sensitivities, estimate=0)
        never_found = [
            figure.label
            for figure in recalls
            if figure.high < _HIGH_OF_TEN_MISSES and figure.label not in never_predicted
        ]
        if never_found and len(precisions) > 2:
            yield Note("class_never_found", labels=never_found)


def _about_guessing(model: ModelFigures) -> Iterator[Note]:
    """Yield a finding if the accuracy is not shown to beat always guessing the commonest class."""
    main = model.main
    if not {"accuracy", "no_information_rate", "accuracy_p_value"} <= main.keys():
        return
    accuracy = main["accuracy"]
    guessing = main["no_information_rate"].estimate
    p_value = main["accuracy_p_value"].estimate
    # With weights or subjects there is no exact test, so the interval decides.
    is_unproven = accuracy.low <= guessing if np.isnan(p_value) else p_value >= 1 - model.level
    if not (is_unproven or accuracy.estimate <= guessing):
        return

    # A test that finds a rare class at the price of false alarms still has a use. Predictions
    # that ignore the truth have a kappa of 0, and sensitivities that add up to 1.
    sensitivities = where(model.figures, measure="sensitivity", average=None)
    agrees = "kappa" in main and main["kappa"].low > 0
    is_informative = agrees or np.nansum([figure.low for figure in sensitivities]) > 1
    rates = []
    if len(sensitivities) == 2 and "specificity" in main:
        rates = [main["sensitivity"].estimate, main["specificity"].estimate]
    yield Note(
        "no_better_than_guessing",
        accuracy=accuracy.estimate,
        guessing=guessing,
        p_value=None if np.isnan(p_value) else p_value,
        is_informative=is_informative,
        rates=rates,
    )


def read_model(kind: type[Model], name: str, classes: CodedClasses, notes: list[Note]) -> Model:
    """Return a model's predicted classes and probabilities, as far as it has them."""
    predicted = classes.predicted.get(name)
    if name not in classes.probabilities:
        return kind(predicted=predicted)
    columns = classes.probabilities[name]
    return kind(
        predicted=predicted,
        probabilities=_probability_matrix(name, columns, notes),
        probability_columns=tuple(column.name for column in columns),
    )


def with_likeliest_classes(model: Model) -> Model:
    """Return the model with the class of the highest probability, unless it has classes."""
    if model.predicted is not None or model.probabilities is None:
        return model
    return replace(model, predicted=model.probabilities.argmax(axis=1), classes_from="highest")


def _probability_matrix(model: str, columns: list[Column], notes: list[Note]) -> Floats:
    """Return the columns side by side, once they are known to be probabilities that sum to 1."""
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
    gaps = np.abs(sums - 1)
    is_wrong = gaps > ROUNDED_SUM
    if is_wrong.any():
        raise InputError(
            f"{option('probabilities')} must sum to 1 in every row, but at "
            f"{columns[0].where(is_wrong)} they sum to {sums[is_wrong][0]:.4g} ({is_wrong.sum():,} "
            "such rows). Is a class's column left out? Otherwise divide each row by its sum."
        )
    if gaps.max() > _EXACT_SUM:
        notes.append(Note("rounded_probabilities", model=model, gap=gaps.max()))
    return matrix
