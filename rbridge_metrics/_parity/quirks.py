"""Where caret and ROCR are known to differ, and how the drop-ins reproduce their number."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics import caret, rocr
from rbridge_metrics._core.arrays import sum_by
from rbridge_metrics._core.figures import Slot
from rbridge_metrics._data.sample import Sample
from rbridge_metrics._errors import RQuirkWarning
from rbridge_metrics._tasks.classes.summaries import confusion_table


@dataclass(frozen=True)
class DropIns:
    """The drop-ins, on the rows that R was given."""

    sample: Sample
    name: str

    @cached_property
    def by_class(self) -> pd.DataFrame:
        sample = self.sample
        names = [f"c{code}" for code in range(len(sample.task.levels))]
        table = pd.DataFrame(sample.summaries(self.name)[confusion_table].table().T, names, names)
        if len(names) > 2:
            return pd.DataFrame(caret.confusionMatrix(table).byClass)
        return pd.DataFrame([caret.confusionMatrix(table, positive=k).byClass for k in names])

    def rocr_value(self, measure: str, code: int) -> float:
        model, counts = self.sample.models[self.name], self.sample.counts
        score = model["score"] if "score" in model else model["probabilities"][:, code]
        rows = np.repeat(np.arange(len(score)), 1 if counts is None else counts.astype(np.intp))
        prediction = rocr.prediction(score[rows], (self.sample.truth[rows] == code).astype(int))
        return float(rocr.performance(prediction, measure).y_values[0][0])

    def reproduce(self, measure: str, slot: Slot) -> float:
        of_class, sample = QUIRKS[measure].of_class, self.sample
        with warnings.catch_warnings(action="ignore", category=RQuirkWarning):
            if slot.average is None:
                return float(
                    of_class(self, sample.task.positive if slot.label is None else slot.label)
                )
            classes = len(sample.task.levels)
            support = sum_by(sample.truth, sample.row_weights, classes)
            weights = support if slot.average == "weighted" else np.ones(classes)
            each = [of_class(self, int(code)) for code in np.flatnonzero(weights)]
            return float(np.average(each, weights=weights[weights > 0]))


@dataclass(frozen=True)
class Quirk:
    reason: str
    of_class: Callable[[DropIns, Any], float]


QUIRKS = {
    "f1": Quirk(
        "caret derives F1 from precision and recall, so it has none without a true positive; "
        "from the counts it is 0.",
        lambda drop_ins, code: drop_ins.by_class["F1"].iloc[code],
    ),
    "npv": Quirk(
        "caret derives the NPV from sensitivity and specificity, so it has none when either is "
        "undefined.",
        lambda drop_ins, code: drop_ins.by_class["Neg Pred Value"].iloc[code],
    ),
    "balanced_accuracy": Quirk(
        "caret averages sensitivity and specificity within each class; ours is the mean "
        "sensitivity. They agree for two classes.",
        lambda drop_ins, _: drop_ins.by_class["Balanced Accuracy"].mean(skipna=False),
    ),
    "pr_auc": Quirk(
        "ROCR's aucpr keeps only the best precision at each sensitivity and joins the points by "
        "trapezoids; ours is the exact area.",
        lambda drop_ins, code: drop_ins.rocr_value("aucpr", code),
    ),
    "log_loss": Quirk(
        "ROCR does not clip probabilities, so one of 0 or 1 makes its loss infinite or undefined.",
        lambda drop_ins, code: drop_ins.rocr_value("mxe", code),
    ),
}
