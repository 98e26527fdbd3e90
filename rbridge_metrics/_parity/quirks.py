"""Where caret or ROCR define a figure otherwise than we do, and how such a difference
is excused.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics import caret, rocr
from rbridge_metrics._core.arrays import sum_by
from rbridge_metrics._core.estimates import ClassOrAverage, Key, class_or_average_of
from rbridge_metrics._errors import RQuirkWarning
from rbridge_metrics._parity.claims import agree
from rbridge_metrics._results.parity import KNOWN_DIFFERENCE, MATCH, MISMATCH, Check
from rbridge_metrics._tasks.base import Sample
from rbridge_metrics._tasks.binary.outputs import has_score, score_of
from rbridge_metrics._tasks.classes.outputs import probabilities_of
from rbridge_metrics._tasks.classes.summaries import confusion_table


@dataclass(frozen=True)
class DropIns:
    """Our `caret` and `rocr` modules, on the rows of one model that R was given."""

    sample: Sample
    name: str

    @cached_property
    def by_class(self) -> pd.DataFrame:
        """The table `byClass` of `confusionMatrix`, with a row for each class."""
        names = [f"c{code}" for code in range(len(self.sample.task.levels))]
        counts = self.sample.summaries(self.name)[confusion_table].table()
        table = pd.DataFrame(counts.T, index=names, columns=names)
        if len(names) > 2:
            return pd.DataFrame(caret.confusionMatrix(table).byClass)
        return pd.DataFrame([caret.confusionMatrix(table, positive=name).byClass for name in names])

    def rocr_value(self, measure: str, code: int) -> float:
        """Return one of ROCR's measures, of one class against the rest."""
        rows, counts = self.sample.rows(self.name), self.sample.counts
        score = score_of(rows) if has_score(rows.model) else probabilities_of(rows)[:, code]
        repeated = np.repeat(np.arange(len(score)), 1 if counts is None else counts.astype(np.intp))
        prediction = rocr.prediction(score[repeated], (rows.truth[repeated] == code).astype(int))
        return float(rocr.performance(prediction, measure).y_values[0][0])

    def reproduce(self, measure: str, which: ClassOrAverage) -> float:
        """Return a figure as R's package defines it."""
        of_class, sample = QUIRKS[measure].of_class, self.sample
        with warnings.catch_warnings(action="ignore", category=RQuirkWarning):
            if which.average is None:
                code = sample.task.positive if which.label is None else which.label
                return float(of_class(self, code))
            classes = len(sample.task.levels)
            support = sum_by(sample.truth, sample.row_weights, classes)
            weights = support if which.average == "weighted" else np.ones(classes)
            figures = [of_class(self, int(code)) for code in np.flatnonzero(weights)]
            return float(np.average(figures, weights=weights[weights > 0]))


@dataclass(frozen=True)
class Quirk:
    """Why a package's figure may differ from ours, and how the drop-ins give it for one class."""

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


def excused(check: Check, by_definition: Check, drop_ins: DropIns) -> Check:
    """Return a mismatch as a known difference, if both sides of it are accounted for.

    R must reproduce our figure by our definition, and we must reproduce R's by the package's.
    Anything less could hide a fault of ours.
    """
    r_failed = check.note is not None
    if check.status != MISMATCH or by_definition.status != MATCH or r_failed:
        return check
    which = class_or_average_of(Key.of(check), drop_ins.sample.task)
    as_in_package = drop_ins.reproduce(check.measure, which)
    if not agree(as_in_package, check.r):
        return check
    return check._replace(status=KNOWN_DIFFERENCE, note=QUIRKS[check.measure].reason)
