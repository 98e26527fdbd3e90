"""The multiclass task."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from rbridge_metrics._core.estimates import ClassOrAverage
from rbridge_metrics._core.measure import Measure, declared_in
from rbridge_metrics._core.summary import Predictions
from rbridge_metrics._data.columns import Column, is_number
from rbridge_metrics._data.roles import Roles
from rbridge_metrics._errors import InputError, listed, option
from rbridge_metrics._findings import Note
from rbridge_metrics._spec import TASK_ARGUMENTS, Spec
from rbridge_metrics._tasks.base import ModelFigures, Table, TableCheck, Tabulated
from rbridge_metrics._tasks.binary.charts import CURVES
from rbridge_metrics._tasks.binary.findings import about_ranking
from rbridge_metrics._tasks.binary.tables import CURVE_POINTS, curve
from rbridge_metrics._tasks.classes import per_class, whole_table
from rbridge_metrics._tasks.classes.levels import CodedClasses
from rbridge_metrics._tasks.classes.summaries import class_weights
from rbridge_metrics._tasks.classes.task import (
    ClassCalls,
    Classification,
    highest_wins,
    scored,
    with_probabilities,
)
from rbridge_metrics._tasks.multiclass import calibration, measures
from rbridge_metrics._tasks.multiclass.measures import (
    class_steps,
    kappa_linear,
    kappa_quadratic,
    pairwise_aucs,
    rankings,
)

CLASS_CURVES = 8  # the commonest classes
_MOST_PROC_CLASSES = 20  # beyond, pROC's pairs of classes take too long


@dataclass(frozen=True)
class MulticlassCalls(ClassCalls):
    r_files = ("classes/check.R", "multiclass/check.R")

    def facts(self, from_file: bool) -> dict[str, Any]:
        return super().facts(from_file) | {"class_steps": self.model.class_steps}

    def terms(self, k: str) -> dict[str, str]:
        of_class = scored(f"probs[, {k}]", f"as.numeric(truth == classes[{k}])")
        return super().terms(k) | of_class | {"row": f"{k}, ", "rows": ", "}

    def chart_checks(self, table: Callable[[str], pd.DataFrame]) -> Iterator[TableCheck]:
        yield from super().chart_checks(table)
        for label, bands in table("class_calibration").groupby("label", sort=False):
            code = f"class_calibration({self.sample.task.levels.index(str(label)) + 1}, starts)"
            values, starts = bands[["predicted", "observed"]], {"starts": bands["start"].to_numpy()}
            yield TableCheck("class_calibration", values, code, starts, str(label))

    def package_takes(self, measure: Measure, which: ClassOrAverage) -> bool:
        is_slow = len(self.sample.task.levels) > _MOST_PROC_CLASSES
        return super().package_takes(measure, which) and not (
            is_slow and measure.summary is pairwise_aucs
        )


@dataclass(frozen=True)
class Multiclass(Classification):
    name = "multiclass"
    title = "Multiclass classification"
    measures = declared_in(whole_table, kappa_linear, kappa_quadratic, per_class, measures)
    tables: ClassVar = Classification.tables | {
        "class_calibration": "label$ start n# predicted observed low high"
    }
    charts: ClassVar = {name: replace(chart, by_class=True) for name, chart in CURVES.items()} | {
        "calibration": calibration.CHART
    }
    sections = ("confusion", "classes", "discrimination", "calibration")
    r_calls = MulticlassCalls

    @classmethod
    def with_classes(
        cls, spec: Spec, columns: Roles[Column], classes: CodedClasses, notes: list[Note]
    ) -> "tuple[Multiclass, dict[str, Predictions]]":
        others = (name for name in TASK_ARGUMENTS if name not in cls.arguments)
        refused = [option(name) for name in others if getattr(spec, name) is not None]
        refused += [] if spec.task in (None, cls.name) else [option("task", spec.task)]
        if refused:
            raise InputError(
                f"{refused[0]} is for two classes, but there are {len(classes.levels):,}: "
                f"{listed(classes.levels)}. Mend any stray label, or evaluate all classes with "
                f"{option('predicted')} or {option('probabilities')} alone."
            )
        scale = class_steps(columns.truth, classes.levels)
        steps = scale
        is_listed = spec.levels is not None and not spec.levels_are_sorted
        if scale is None and is_listed:
            steps = np.arange(float(len(classes.levels)))
        elif scale is None and all(map(is_number, classes.levels)):  # whatever a factor's order
            steps = np.argsort(np.argsort([float(level) for level in classes.levels])).astype(float)
        models = {name: with_probabilities(name, classes, notes) for name in columns.models}
        return cls(classes.levels), {
            name: replace(highest_wins(model), class_steps=steps, is_ordered=scale is not None)
            for name, model in models.items()
        }

    def shown(self, models: Mapping[str, Predictions]) -> dict[str, tuple[str, ...]]:
        headlines = ("accuracy", "kappa", "auc_hand_till", "log_loss", "balanced_accuracy", "f1")
        if any(model.is_ordered for model in models.values()):
            return self.shown({}) | {
                "headlines": ("accuracy", "kappa_quadratic", "kappa_linear", *headlines[2:])
            }
        return {
            "lead": ("accuracy",),
            "headlines": headlines,
            "folds": ("accuracy", "kappa"),
            "classes": ("sensitivity", "precision", "specificity", "npv", "f1", "auc"),
        }

    def about_figures(self, model: ModelFigures) -> Iterator[Note]:
        yield from about_ranking(model, self.measures, "auc_below_half", None)
        yield from super().about_figures(model)

    def chart_tables(self, of: Tabulated) -> Iterator[Table]:
        yield from super().chart_tables(of)
        if of.summaries.rows.model.probabilities is not None:
            commonest = np.argsort(-class_weights(of.summaries), kind="stable")[:CLASS_CURVES]
            for code in np.sort(commonest):
                yield from curve(of.summaries[rankings][code], self.levels[code], CURVE_POINTS // 2)
                yield calibration.table(of, int(code))
