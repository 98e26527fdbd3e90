"""caret's `confusionMatrix`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._core.counts import Counts
from rbridge_metrics._errors import InputError
from rbridge_metrics._io.drop_ins import drop_in, labels, warn
from rbridge_metrics._phrases import counted, listed, quoted, suggestion
from rbridge_metrics._tasks.classes import per_class
from rbridge_metrics.caret import _inputs
from rbridge_metrics.caret._inputs import Factor
from rbridge_metrics.caret._misleading import warn_if_event_looks_negative, warn_of_dropped_rows
from rbridge_metrics.caret._printing import HIDDEN_IN_MODE, print_out
from rbridge_metrics.caret._statistics import by_class, class_counts, overall_statistics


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
        return ConfusionMatrix(
            positive=label, table=table, overall=overall, byClass=figures, mode=mode
        )
    if positive is None:
        positive = levels[0]
        first, second = figures["Sensitivity"]
        warn_if_event_looks_negative(
            "Sensitivity", levels, first, of_second=second, measure="sensitivity"
        )
    label = _inputs.one_class(positive, "positive", levels)
    event = levels.index(label)
    _warn_of_undefined_f1([label], counts.map(lambda cell: cell[[event]]))
    return ConfusionMatrix(
        positive=label,
        table=table,
        overall=overall,
        byClass=figures.iloc[event].rename(None),
        mode=mode,
    )


def _tabulate(predicted: Factor, truth: Factor, dnn: Any) -> pd.DataFrame:
    """Return the table of two factors, in the order of the reference's levels."""
    titles = [None, None] if dnn is None else labels(dnn)
    if len(titles) != 2:
        raise InputError('dnn must be two names, such as ("Prediction", "Reference").')
    levels = _inputs.levels_of(truth)
    offered = _inputs.levels_of(predicted)
    known = set(levels)
    # caret lets an unused foreign level pass, unless it gives data more levels than reference.
    used = offered
    if len(offered) <= len(levels) and not known.issuperset(offered):
        used = list(predicted.remove_unused_categories().categories)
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
    """Return a prevalence for each class. Of two only the event is reported, so both get it."""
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
    if missed := [levels[code] for code in np.flatnonzero(per_class.f1(counts) == 0)]:
        warn(
            f"F1 is undefined for {listed(missed)}, as in caret: there is no true positive. "
            "rbridge_metrics.evaluate gives 0 as f1."
        )
