"""caret's `confusionMatrix`."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from rbridge_metrics._core.arrays import Floats, ratio
from rbridge_metrics._core.closed_forms import exact_binomial
from rbridge_metrics._core.counts import Confusion, Counts
from rbridge_metrics._core.paired_tests import mcnemar_p_value
from rbridge_metrics._errors import InputError
from rbridge_metrics._io.drop_ins import drop_in, labels, warn
from rbridge_metrics._phrases import counted, listed, quoted, suggestion
from rbridge_metrics._tasks.binary.at_threshold import at_prevalence
from rbridge_metrics._tasks.classes import per_class
from rbridge_metrics._tasks.classes import whole_table as classes
from rbridge_metrics.caret import _inputs
from rbridge_metrics.caret._inputs import (
    Factor,
    warn_if_event_looks_negative,
    warn_of_dropped_rows,
)
from rbridge_metrics.caret._printing import HIDDEN_IN_MODE, print_out

WHOLE = 1e-7  # how near an integer R's binomial test wants a count to be


def confusion_of(table: pd.DataFrame) -> Confusion:
    return Confusion.from_table(table.to_numpy().T)


def class_counts(table: pd.DataFrame) -> Counts:
    """Each class against the rest. Two classes need no subtraction, which blurs fractions."""
    c = confusion_of(table).counts
    return Counts(c.tp, c.fp, c.fn, c.tp[::-1]) if len(table) == 2 else c


def overall_statistics(table: pd.DataFrame) -> "pd.Series[float]":
    confusion, counts = confusion_of(table), table.to_numpy(dtype=float)
    right, n = np.trace(counts), counts.sum()
    binomial = np.full(4, math.nan)
    if round(n) > 0 and abs(right - round(right)) <= WHOLE and abs(n - round(n)) <= WHOLE:
        binomial[:2] = exact_binomial(round(right), round(n), 0.95)
        binomial[2:] = classes.no_information_rate(confusion), classes.accuracy_p_value(confusion)
    figures = {
        "Accuracy": classes.accuracy(confusion),
        "Kappa": kappa(confusion),
        "AccuracyLower": binomial[0],
        "AccuracyUpper": binomial[1],
        "AccuracyNull": binomial[2],
        "AccuracyPValue": binomial[3],
        "McnemarPValue": symmetry_p_value(counts),
    }
    return pd.Series({name: float(value) for name, value in figures.items()})


def kappa(confusion: Confusion) -> float:
    """Cohen's kappa from shares, as the textbook has it.

    The core's form is more exact, but a kappa of 1/32 prints as 0.0312 or 0.0313 by its last bit.
    """
    c, n = confusion.counts, confusion.weight.sum()
    chance = math.fsum(ratio(c.positives, n) * ratio(c.called_positive, n))
    return float(ratio(classes.accuracy(confusion) - chance, 1 - chance))


def symmetry_p_value(counts: Floats) -> float:
    """McNemar's test, or Bowker's for more classes. Two classes never confused leave it 0/0."""
    pairs = np.triu_indices(len(counts), 1)
    above, below = counts[pairs], counts.T[pairs]
    if not (above + below).all():
        return math.nan
    if len(counts) == 2:
        return mcnemar_p_value(above[0], below[0])
    return float(special.chdtrc(len(above), ((above - below) ** 2 / (above + below)).sum()))


def by_class(c: Counts, prevalence: Floats | None) -> pd.DataFrame:
    """A row for each class against the rest."""
    n = math.fsum(cell[0] for cell in (c.tp, c.fp, c.fn, c.tn))  # R's sum rounds only once
    if prevalence is None:
        prevalence = ratio(c.positives, n)
    sensitivity, specificity = per_class.sensitivity(c), per_class.specificity(c)
    # By Bayes' rule even at the observed prevalence, so undefined unless both sides were seen.
    expected = at_prevalence(c, prevalence)
    return pd.DataFrame(
        {
            "Sensitivity": sensitivity,
            "Specificity": specificity,
            "Pos Pred Value": per_class.precision(expected),
            "Neg Pred Value": per_class.npv(expected),
            "Precision": per_class.precision(c),
            "Recall": sensitivity,
            "F1": f_measure(c, beta=1),
            "Prevalence": prevalence,
            "Detection Rate": ratio(c.tp, n),
            "Detection Prevalence": ratio(c.called_positive, n),
            "Balanced Accuracy": (sensitivity + specificity) / 2,
        }
    )


def f_measure(c: Counts, beta: float) -> Floats:
    """From precision and recall rather than from counts, so undefined without a true positive."""
    precision, recall = per_class.precision(c), per_class.sensitivity(c)
    return ratio((1 + beta**2) * precision * recall, beta**2 * precision + recall)


@dataclass(frozen=True, eq=False, repr=False)
class ConfusionMatrix:
    """A table with the predictions in rows, and its statistics. It prints as it does in R."""

    positive: str | None
    table: pd.DataFrame
    overall: "pd.Series[float]"
    byClass: "pd.Series[float] | pd.DataFrame"
    mode: str

    def __repr__(self) -> str:
        return print_out(self.table, self.overall, self.byClass, self.positive, self.mode)


@drop_in
def confusionMatrix(
    data: Any,
    reference: Any = None,
    positive: Any = None,
    dnn: Any = ("Prediction", "Reference"),
    prevalence: Any = None,
    mode: str = "sens_spec",
) -> ConfusionMatrix:
    """Tabulate predicted against true classes, with caret's statistics.

    Args:
        data: The predicted classes, or a table with the predictions in its rows.
        reference: The true classes. Leave it out when `data` is a table.
        positive: The event class, when there are two. The default is the first level.
        dnn: The titles of the table's rows and of its columns.
        prevalence: The share of events in the population, for the predictive values. With more
            than two classes, a mapping from each class to its share.
        mode: Which statistics are printed: `"sens_spec"`, `"prec_recall"` or `"everything"`.

    Returns:
        An object that prints as it does in R, with `table`, `overall`, `byClass`, `positive` and
        `mode`.

    Example:
        >>> cm = caret.confusionMatrix(["a", "b", "b"], ["a", "a", "b"], positive="a")
        >>> print(cm.byClass["Sensitivity"])
        0.5
    """
    if mode not in HIDDEN_IN_MODE:
        raise InputError(f"There is no mode {quoted(mode)}. {suggestion(mode, HIDDEN_IN_MODE)}")
    table, positive = _inputs.table_call(data, reference, positive, "positive")
    if table is None:
        table = _tabulate(*_inputs.factor_pair(data, reference), dnn)
    levels = _usable_levels(list(table.index))
    stated = None if prevalence is None else _prevalences(prevalence, levels)
    counts = class_counts(table)
    figures = by_class(counts, stated)
    if stated is not None and mode != "sens_spec":
        warn(
            "As in caret, Precision and F1 ignore prevalence. Pos Pred Value is the precision at "
            "that prevalence; rbridge_metrics.evaluate gives it as ppv_at_prevalence."
        )
    overall = overall_statistics(table)
    if len(levels) > 2:
        _warn_of_undefined_f1(levels, counts)
        figures.index = pd.Index([f"Class: {level}" for level in levels])
        label = None if positive is None else _inputs.one_class(positive, "positive", levels)
        return ConfusionMatrix(label, table, overall, figures, mode)
    if positive is None:
        positive = levels[0]
        first, second = figures["Sensitivity"]
        warn_if_event_looks_negative(
            "Sensitivity", levels, first, of_second=second, measure="sensitivity"
        )
    label = _inputs.one_class(positive, "positive", levels)
    event = levels.index(label)
    _warn_of_undefined_f1([label], counts.map(lambda cell: cell[[event]]))
    return ConfusionMatrix(label, table, overall, figures.iloc[event].rename(None), mode)


def _tabulate(predicted: Factor, truth: Factor, dnn: Any) -> pd.DataFrame:
    titles = [None, None] if dnn is None else labels(dnn)
    if len(titles) != 2:
        raise InputError('dnn must be two names, such as ("Prediction", "Reference").')
    levels, offered = _inputs.levels_of(truth), _inputs.levels_of(predicted)
    known = set(levels)
    used = (
        offered if len(offered) > len(levels) else predicted.remove_unused_categories().categories
    )
    if foreign := [level for level in used if level not in known]:
        raise InputError(
            f"data has the class {listed(foreign)}, which is not among those of reference: "
            f"{listed(levels)}. Give both the same levels with pd.Categorical(x, categories=...), "
            "or, if data holds scores, cut them at a threshold first."
        )
    if known.isdisjoint(offered):
        raise InputError(f"data has none of the classes of reference: {listed(levels)}.")
    if offered != levels:
        warn(
            "The levels of data are not those of reference in the same order. "
            f"The table follows reference: {listed(levels)}.",
            UserWarning,
        )
    table = _inputs.cross_table(predicted, truth, levels, (titles[0], titles[1]))
    warn_of_dropped_rows(len(truth) - int(table.to_numpy().sum()), len(truth))
    return table


def _usable_levels(levels: list[str]) -> list[str]:
    if len(levels) < 2:
        raise InputError(
            f"A confusion matrix needs at least two classes, but there is only {listed(levels)}. "
            "Name the absent one with pd.Categorical(x, categories=...)."
        )
    if "" in levels:
        raise InputError(
            'One class is the empty text "", which caret cannot look up. '
            "Rename it or, if it stands for a missing value, replace it with None."
        )
    return levels


def _prevalences(prevalence: Any, levels: list[str]) -> np.ndarray:
    """One for each class. Of two classes only the positive one is reported, so both get it."""
    if isinstance(prevalence, Mapping):
        prevalence = pd.Series(prevalence)
    if len(levels) == 2:
        return np.full(2, _inputs.one_share(prevalence, "prevalence"))
    names = labels(prevalence.index) if isinstance(prevalence, pd.Series) else []
    if sorted(names) != sorted(levels):
        raise InputError(
            f"With {counted(len(levels), 'class', 'classes')}, prevalence must map each class "
            f"to its share: {listed(levels)}."
        )
    shares = dict(zip(names, prevalence, strict=True))
    return np.array([_inputs.one_share(shares[level], "prevalence") for level in levels])


def _warn_of_undefined_f1(levels: list[str], counts: Counts) -> None:
    if missed := [levels[i] for i in np.flatnonzero(per_class.f1(counts) == 0)]:
        warn(
            f"F1 is undefined for {listed(missed)}, as in caret: there is no true positive. "
            "rbridge_metrics.evaluate gives 0 as f1."
        )
