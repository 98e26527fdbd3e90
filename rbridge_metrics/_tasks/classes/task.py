"""What the two classification tasks share."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from rbridge_metrics._core.arrays import Codes, Floats, ratio
from rbridge_metrics._core.figures import Figure
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._core.rows import Predictions, Rows
from rbridge_metrics._core.summary import Summaries
from rbridge_metrics._data.column import Column
from rbridge_metrics._data.request import Request
from rbridge_metrics._data.roles import Roles
from rbridge_metrics._data.sample import Dataset, Note, Sample
from rbridge_metrics._data.task import TASKS, Table, Task
from rbridge_metrics._tasks.classes import findings
from rbridge_metrics._tasks.classes.costs import cost_matrix
from rbridge_metrics._tasks.classes.levels import CodedClasses, settle_classes
from rbridge_metrics._tasks.classes.summaries import CLASSES, confusion_table, losses, row_losses

if TYPE_CHECKING:
    from rbridge_metrics._data.engines.source import Source

OPERATING_POINT = "threshold sensitivity specificity precision npv f1 called_positive lift"
_CONFUSED_PAIRS = 10


@dataclass(frozen=True)
class Classification(Task):
    arguments: ClassVar[tuple[str, ...]] = ("probabilities", "levels", "costs")
    tables: ClassVar[dict[str, str]] = {
        "confusion": "split$ truth$ predicted$ count",
        "confused_pairs": "truth$ predicted$ count share_of_class",
        "curves": f"label$ {OPERATING_POINT}",
    }

    levels: tuple[str, ...] = ()

    @classmethod
    def claims(cls, request: Request, columns: Roles[Column]) -> bool:
        return True

    @classmethod
    def parse(cls, request: Request, columns: Roles[Column], notes: list[Note]) -> Sample:
        """Which of the two it is shows only once the classes are known."""
        classes = settle_classes(request, columns)
        notes += classes.notes
        kind: Any = TASKS["multiclass" if len(classes.levels) > 2 else "binary"]
        task, models = kind.with_classes(request, columns, classes, notes)
        if request.costs is not None:
            costs = cost_matrix(request.costs, classes.levels, request.levels is not None)
            models = {name: model.with_facts(costs=costs) for name, model in models.items()}
        return Sample(task, classes.truth, models, columns.truth.places)

    @classmethod
    @abstractmethod
    def with_classes(
        cls, request: Request, columns: Roles[Column], classes: CodedClasses, notes: list[Note]
    ) -> "tuple[Classification, dict[str, Predictions]]": ...

    @classmethod
    def in_engine(cls, source: "Source") -> "tuple[Source, Callable[[Source], Dataset]]":
        from rbridge_metrics._tasks.classes import engine

        return engine.prepare(source)

    def describe(self, models: Mapping[str, Predictions]) -> dict[str, Any]:
        costs = next(iter(models.values())).facts.get("costs")
        return {
            "costs": None if costs is None else costs.tolist(),
            "classes_from": {
                name: model.facts.get("classes_from", "predicted")
                for name, model in models.items()
                if "predicted" in model
            },
        }

    def strata(self, models: list[Rows]) -> Iterator[Codes]:
        yield models[0].truth
        yield from (rows.model["predicted"] for rows in models if "predicted" in rows.model)

    def misses(self, rows: Rows) -> Floats | None:
        return None if losses.lacks(rows.model) else row_losses(rows).logarithmic

    def split_tables(self, summaries: Summaries, measures: list[Measure]) -> Iterator[Table]:
        if any(measure.summary.need is CLASSES for measure in measures):
            yield "confusion", self._cells(summaries)

    def chart_data(
        self, sample: Sample, summaries: Summaries, level: float, seed: int
    ) -> Iterator[Table]:
        if "predicted" in summaries.rows.model:
            table = summaries[confusion_table]
            errors = np.flatnonzero(table.truth != table.predicted)
            worst = errors[np.argsort(-table.weight[errors], kind="stable")[:_CONFUSED_PAIRS]]
            share = ratio(table.weight, table.counts.positives[table.truth])
            columns = self._cells(summaries) | {"share_of_class": share}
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
            message = (
                "The true class of some rows has a probability below 2.2e-16, so the log loss "
                "depends on that arbitrary limit. Use the Brier score, or unrounded probabilities."
            )
            yield "certain_and_wrong", message

    def about_figures(self, figures: list[Figure], level: float) -> Iterator[Note]:
        main = {each.measure: each for each in figures if each.is_main(self.positive_label)}
        yield from findings.about_ranking(main, self.positive_label)
        yield from findings.about_classes(main, figures, level)
