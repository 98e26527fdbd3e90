"""The R code that checks figures of classes, by caret and ROCR where they suit the rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from rbridge_metrics._core.arrays import Flags
from rbridge_metrics._core.estimates import ClassOrAverage
from rbridge_metrics._core.measure import DEFINITION, ClosedForm, Measure
from rbridge_metrics._core.predictions import present
from rbridge_metrics._tasks.base import RCalls, TableCheck, TableLookup
from rbridge_metrics._tasks.classes.outputs import CLASSES, ClassPredictions
from rbridge_metrics._tasks.classes.summaries import class_weights, confusion_table
from rbridge_metrics._tasks.classes.table_influence import FunctionOfTable
from rbridge_metrics._tasks.classes.task import AT_A_CUTOFF

MOST_CARET_CLASSES = 150  # confusionMatrix takes a second here, and minutes at 1,000
MOST_TRIALS = 5_000_000  # binom.test, which confusionMatrix calls, takes 10 bytes a trial
# caret subtracts shares from 1, which leaves too few digits of a class that is rarer than this.
_RAREST_FOR_CARET = 2e-4
_FROM_BINOM_TEST = ("no_information_rate", "accuracy_p_value")  # caret has them for whole counts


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

    @property
    def model(self) -> ClassPredictions:
        return ClassPredictions.of(super().model)

    def inputs(self) -> dict[str, Any]:
        inputs = super().inputs()
        if self._classes_from != "predicted":
            del inputs["predicted"]
        return inputs

    @property
    def _classes_from(self) -> str:
        """Where R's classes come from. It derives them itself if it has what they came from."""
        if self.model.classes_from == "highest" and self.model.probabilities is None:
            return "predicted"
        return self.model.classes_from

    def facts(self, from_file: bool) -> dict[str, Any]:
        return {
            "classes": np.array([f"c{k + 1}" for k in range(len(self.sample.task.levels))]),
            "classes_from": self.model.classes_from if from_file else self._classes_from,
            "costs": self.model.costs,
        }

    def placeholders(self, k: str = "") -> dict[str, str]:
        return {
            "cm": f"confusionMatrix({self.table_for_caret})",
            "tally": f"tally({k})",
            "binom": "binom.test" if self._has_few_trials else "binom_by_tails",
        }

    @property
    def _has_few_trials(self) -> bool:
        return self.sample.n * len(self.sample.task.levels) <= MOST_TRIALS

    def source_of(self, form: ClosedForm) -> str:
        if form.r_uses_binom_test and not self._has_few_trials:
            return DEFINITION
        return form.source

    @property
    def _table(self) -> str:
        return "xtabs(w ~ predicted + truth)" if self.weighted else "table(predicted, truth)"

    @property
    def table_for_caret(self) -> str:
        """The first arguments of `confusionMatrix`. Given shares, it runs no binomial test."""
        if self.sample.n > MOST_TRIALS:
            return f"prop.table({self._table})"
        return self._table if self.weighted else "predicted, truth"

    def figure(self, template: str, measure: Measure, which: ClassOrAverage) -> str:
        if which.average == "micro":
            return template.format(**self.placeholders() | {"tally": "pooled_tally()"})
        if which.average is not None:
            of_class = template.format(**self.placeholders("k"))
            of_classes = f"sapply(seq_along(classes), function(k) {of_class})"
            if which.average == "macro":
                return f"mean({of_classes})"
            return f"weighted.mean({of_classes}, by_class(w, truth))"
        is_of_a_class = measure.summary.need is CLASSES or bool(measure.summary.averages)
        if which.label is not None and is_of_a_class:
            return template.format(**self.placeholders(str(which.label + 1)))
        return template.format(**self.placeholders())

    def influence(self, measure: Measure, which: ClassOrAverage) -> str:
        delta = present(measure.delta)
        # A figure of the table is differentiated as a whole, whether or not it is an average.
        if isinstance(delta.basis, FunctionOfTable) or not measure.summary.averages:
            return super().influence(measure, which)
        if which.label is not None:
            return delta.r.format(**self.placeholders(str(which.label + 1)))
        return f"{which.average}_average(function(k) {delta.r.format(**self.placeholders('k'))})"

    def package_takes(self, measure: Measure, which: ClassOrAverage) -> bool:
        if measure.summary.need is CLASSES:
            has_whole_counts = self.sample.n <= MOST_TRIALS and self.sample.weights is None
            if measure.name in _FROM_BINOM_TEST and not has_whole_counts:
                return False
            return self._caret_takes_classes and which.average != "micro"
        # ROCR and pROC refuse a class without rows.
        needed = self._is_observed if which.label is None else self._is_observed[which.label]
        has_rows = self._is_observed.sum() > 1 and needed.all()
        return super().package_takes(measure, which) and bool(has_rows)

    @cached_property
    def _is_observed(self) -> Flags:
        return class_weights(self.sample.summaries(self.name)) > 0

    @cached_property
    def _caret_takes_classes(self) -> bool:
        counts = self.sample.summaries(self.name)[confusion_table].counts
        shares = np.concatenate([counts.positives, counts.called_positive]) / counts.n[0]
        is_precise = bool(shares[shares > 0].min() >= _RAREST_FOR_CARET)
        return is_precise and len(self.sample.task.levels) <= MOST_CARET_CLASSES

    def split_checks(self, table: TableLookup) -> Iterator[TableCheck]:
        cells = table("confusion")
        if not len(cells):
            return
        levels = pd.Index(self.sample.task.levels)
        rows = levels.get_indexer(pd.Index(cells["predicted"]))
        columns = levels.get_indexer(pd.Index(cells["truth"]))
        whole, source = self._table, DEFINITION
        if self._caret_takes_classes and self.sample.n <= MOST_TRIALS:
            whole, source = f"{self.placeholders()['cm']}$table", "caret"
        yield TableCheck(
            "confusion",
            cells["count"],
            f"{whole}[cells]",
            variables={"cells": np.column_stack([rows, columns]) + 1},
            source=source,
        )

    def chart_checks(self, table: TableLookup) -> Iterator[TableCheck]:
        for label, curve in table("curves").groupby("label", sort=False):
            yield self.at_cutoffs("curves", curve, str(label))

    def at_cutoffs(self, name: str, points: pd.DataFrame, label: str | None = None) -> TableCheck:
        """Return the check of a table that has the figures at some cutoffs of a class's score."""
        k = "" if label is None else str(self.sample.task.levels.index(label) + 1)
        template, source = "at_cutoffs(prediction({score}, {event}), cutoffs)", "ROCR"
        if self.weighted:
            template, source = "figures_at(steps({score}, {event}), cutoffs)", DEFINITION
        return TableCheck(
            name,
            points[list(AT_A_CUTOFF)],
            template.format(**self.placeholders(k)),
            variables={"cutoffs": points["threshold"].to_numpy()},
            label=label,
            source=source,
        )


def placeholders_of_score(score: str, event: str) -> dict[str, str]:
    """Return the placeholders of one score, from the R code of it and of its event."""
    # Left to itself, pROC picks the direction that makes the AUC look best.
    roc = f'pROC::roc({event}, {score}, levels = 0:1, direction = "<")'
    return {"score": score, "event": event, "roc": roc}
