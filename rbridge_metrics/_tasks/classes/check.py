"""Classes in R: `truth` and `predicted` are factors with the levels `classes`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from rbridge_metrics._core.estimates import ClassOrAverage
from rbridge_metrics._core.measure import DEFINITION, ClosedForm, Measure
from rbridge_metrics._core.summary import CLASSES
from rbridge_metrics._tasks.base import RCalls, TableCheck
from rbridge_metrics._tasks.classes.summaries import class_weights, confusion_table
from rbridge_metrics._tasks.classes.task import OPERATING_POINT

MOST_CARET_CLASSES = 150  # confusionMatrix takes a second here, and minutes at 1,000
MOST_TRIALS = 5_000_000  # binom.test, which confusionMatrix calls, takes 10 bytes a trial
# caret subtracts shares from 1, which leaves too few digits of a class that is rarer than this.
_RAREST_FOR_CARET = 2e-4
_FROM_BINOM_TEST = ("no_information_rate", "accuracy_p_value")  # caret has them for whole counts
_AT_A_CUTOFF = OPERATING_POINT.split()[1:]


@dataclass(frozen=True)
class ClassCalls(RCalls):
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

    def figure(self, template: str, measure: Measure, slot: ClassOrAverage) -> str:
        if slot.average == "micro":
            return template.format(**self.terms("") | {"tally": "pooled_tally()"})
        if slot.average is None:
            about_class = slot.label is not None and measure.summary.need is CLASSES
            k = str((slot.label or 0) + 1) if about_class or measure.summary.averages else ""
            return template.format(**self.terms(k))
        each = f"sapply(seq_along(classes), function(k) {template.format(**self.terms('k'))})"
        if slot.average == "macro":
            return f"mean({each})"
        return f"weighted.mean({each}, by_class(w, truth))"

    def package_takes(self, measure: Measure, slot: ClassOrAverage) -> bool:
        if measure.summary.need is CLASSES:
            is_whole = self.sample.n <= MOST_TRIALS and self.sample.weights is None
            takes_table = is_whole or measure.name not in _FROM_BINOM_TEST
            return takes_table and self._caret_takes_classes and slot.average != "micro"
        # ROCR and pROC refuse a class without rows.
        needed = self._observed if slot.label is None else self._observed[slot.label]
        return super().package_takes(measure, slot) and self._observed.sum() > 1 and needed.all()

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
