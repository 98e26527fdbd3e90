"""The multiclass task: its measures, its tables and what a report shows of it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from rbridge_metrics._core.arrays import ratio
from rbridge_metrics._core.estimates import ClassOrAverage
from rbridge_metrics._core.measure import UNIT, Measure, declared_in
from rbridge_metrics._core.predictions import Predictions
from rbridge_metrics._core.tables import NUMBER, TEXT, WHOLE, Columns
from rbridge_metrics._data.columns import Column
from rbridge_metrics._data.roles import Roles
from rbridge_metrics._errors import InputError
from rbridge_metrics._findings import Note
from rbridge_metrics._phrases import listed, option
from rbridge_metrics._spec import TASK_ARGUMENTS, Spec
from rbridge_metrics._tasks.base import (
    HowCombined,
    ModelFigures,
    TableCheck,
    TableLookup,
    TablePart,
    TableRequest,
)
from rbridge_metrics._tasks.binary.charts import CURVES
from rbridge_metrics._tasks.binary.findings import about_ranking
from rbridge_metrics._tasks.binary.tables import CURVE_POINTS, curve
from rbridge_metrics._tasks.classes import per_class, whole_table
from rbridge_metrics._tasks.classes.levels import CodedClasses
from rbridge_metrics._tasks.classes.r_calls import ClassCalls, placeholders_of_score
from rbridge_metrics._tasks.classes.summaries import confusion_table
from rbridge_metrics._tasks.classes.task import Classification, read_model, with_likeliest_classes
from rbridge_metrics._tasks.multiclass import calibration, measures, ordinal
from rbridge_metrics._tasks.multiclass.measures import pairwise_aucs, rankings
from rbridge_metrics._tasks.multiclass.outputs import EACH_PROBABILITY, MulticlassPredictions

CLASS_CURVES = 8  # those that are recognised least often get curves
_MOST_PROC_CLASSES = 20  # beyond, pROC's pairs of classes take too long
_OF_A_BAND: Columns = {
    "start": NUMBER,
    "n": WHOLE,
    "predicted": NUMBER,
    "observed": NUMBER,
    "low": NUMBER,
    "high": NUMBER,
}


@dataclass(frozen=True)
class MulticlassCalls(ClassCalls):
    """In R, `probs` has a column for each class."""

    r_files = ("classes/check.R", "multiclass/check.R")

    def facts(self, from_file: bool) -> dict[str, Any]:
        steps = MulticlassPredictions.of(self.model).class_steps
        return super().facts(from_file) | {"class_steps": steps}

    def placeholders(self, k: str = "") -> dict[str, str]:
        return {
            **super().placeholders(k),
            **placeholders_of_score(f"probs[, {k}]", f"as.numeric(truth == classes[{k}])"),
            # caret's byClass is a matrix, with a row for each class.
            "row": f"{k}, ",
            "rows": ", ",
        }

    def chart_checks(self, table: TableLookup) -> Iterator[TableCheck]:
        yield from super().chart_checks(table)
        if len(bands := table("confidence")):
            yield TableCheck(
                "confidence",
                bands[["predicted", "observed"]],
                "confidence(listed)",
                variables={"listed": np.rint(10 * bands["start"].to_numpy())},
            )
        for label, bands in table("class_calibration").groupby("label", sort=False):
            k = self.sample.task.levels.index(str(label)) + 1
            yield TableCheck(
                "class_calibration",
                bands[["predicted", "observed"]],
                f"class_calibration({k}, starts)",
                variables={"starts": bands["start"].to_numpy()},
                label=str(label),
            )

    def package_takes(self, measure: Measure, which: ClassOrAverage) -> bool:
        if measure.summary is pairwise_aucs and len(self.sample.task.levels) > _MOST_PROC_CLASSES:
            return False
        return super().package_takes(measure, which)


@dataclass(frozen=True)
class Multiclass(Classification):
    """Three or more classes, none of which is the event."""

    name = "multiclass"
    title = "Multiclass classification"
    measures = declared_in(whole_table, ordinal, per_class, measures)
    tables: ClassVar[dict[str, Columns]] = Classification.tables | {
        "class_calibration": {"label": TEXT, **_OF_A_BAND},
        "confidence": _OF_A_BAND,
    }
    tables_by_copy: ClassVar = {
        name: HowCombined("identity", UNIT) for name in ("class_calibration", "confidence")
    }
    charts: ClassVar = {
        **{name: replace(chart, by_class=True) for name, chart in CURVES.items()},
        **calibration.CHARTS,
    }
    sections = ("confusion", "classes", "discrimination", "calibration")
    r_calls = MulticlassCalls

    @classmethod
    def with_classes(
        cls, spec: Spec, columns: Roles[Column], classes: CodedClasses, notes: list[Note]
    ) -> "tuple[Multiclass, dict[str, MulticlassPredictions]]":
        cls._refuse_what_is_for_two(spec, classes.levels)
        steps = ordinal.steps_of_factor(columns.truth, classes.levels)
        is_ordered = steps is not None
        if not is_ordered:
            steps = ordinal.equal_steps(spec, classes.levels)
        models = {}
        for name in columns.models:
            model = with_likeliest_classes(read_model(MulticlassPredictions, name, classes, notes))
            models[name] = replace(model, class_steps=steps, is_ordered=is_ordered)
        return cls(classes.levels), models

    @classmethod
    def _refuse_what_is_for_two(cls, spec: Spec, levels: tuple[str, ...]) -> None:
        """Raise InputError if an argument shows that the user expected two classes."""
        refused = [
            option(name)
            for name in TASK_ARGUMENTS
            if name not in cls.arguments and getattr(spec, name) is not None
        ]
        if spec.task not in (None, cls.name):
            refused.append(option("task", spec.task))
        if refused:
            raise InputError(
                f"{refused[0]} is for two classes, but there are {len(levels):,}: "
                f"{listed(levels)}. Mend any stray label, or evaluate all classes with "
                f"{option('predicted')} or {option('probabilities')} alone."
            )

    def shown(self, models: Mapping[str, Predictions]) -> dict[str, tuple[str, ...]]:
        is_ordered = any(MulticlassPredictions.of(model).is_ordered for model in models.values())
        kappas = ("kappa_quadratic", "kappa_linear") if is_ordered else ("kappa",)
        others = ("auc_hand_till", "log_loss", "balanced_accuracy", "f1")
        return {
            "lead": ("accuracy",),
            "headlines": ("accuracy", *kappas, *others),
            "calibration": ("ece", "log_loss", "brier"),
            "folds": ("accuracy", "kappa"),
            "classes": ("sensitivity", "precision", "specificity", "npv", "f1", "auc"),
        }

    def about_figures(self, model: ModelFigures) -> Iterator[Note]:
        yield from about_ranking(model, self.measures, "auc_below_half", None)
        yield from super().about_figures(model)

    def chart_tables(self, request: TableRequest) -> Iterator[TablePart]:
        yield from super().chart_tables(request)
        summaries = request.summaries
        if not EACH_PROBABILITY.is_met(summaries.rows.model):
            return
        yield calibration.confidence_table(request)
        counts = (request.together or summaries)[confusion_table].counts
        weakest = np.argsort(ratio(counts.tp, counts.positives), kind="stable")[:CLASS_CURVES]
        for code in np.sort(weakest):
            yield from curve(summaries[rankings][code], self.levels[code], CURVE_POINTS // 2)
            yield calibration.class_table(request, int(code))
