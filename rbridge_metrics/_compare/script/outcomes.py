"""The observed outcomes that a script sets its predictions against."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._compare.script import relations
from rbridge_metrics._compare.script.predictions import PredictionSet
from rbridge_metrics._compare.script.rows import RecordedRows, as_classes


def as_rows(output: Any, truth: Any) -> RecordedRows:
    """Return two vectors as predictions and outcomes. Two values against two are both classes."""

    def is_numeric(values: Any) -> bool:
        return isinstance(values, np.ndarray) and values.dtype.kind in "fi"

    if is_numeric(output) and (len(np.unique(output)) > 2 or len(np.unique(truth)) > 2):
        observed = truth if is_numeric(truth) else as_classes(truth)
        return RecordedRows(pd.DataFrame({"truth": observed, "value": output.astype(float)}))
    observed = as_classes(truth)
    return RecordedRows(
        pd.DataFrame({"truth": observed, "predicted": as_classes(output, observed)})
    )


def is_among(truth: Any, outcome: Any) -> bool:
    """Return whether it is the outcome of all the rows, or may be that of some."""
    if len(truth) == len(outcome):
        return relations.are_relabelled(truth, outcome)
    if isinstance(outcome, pd.Categorical):
        return len(pd.unique(truth)) <= len(outcome.categories)
    return isinstance(truth, np.ndarray) and bool(np.isin(truth, outcome).all())


def is_misaligned(given: RecordedRows, source: RecordedRows) -> bool:
    """Return whether the source's own numbers are given, with its outcomes in another order."""
    if not ("value" in given and given.has_truth and source.has_truth):
        return False
    if not source.has_values(given["value"]):
        return False
    of_given, of_source = (sorted(rows.frame["truth"].value_counts()) for rows in (given, source))
    return of_given == of_source and not relations.are_relabelled(given["truth"], source["truth"])


def learn_outcome(prediction: PredictionSet, given: RecordedRows) -> None:
    """Give predictions, and their parents, the outcome that the script sets them against.

    A model's new rows may lack it, or have it on another scale.
    """
    rows = prediction.rows
    if len(given) != len(rows) or not given.has_truth:
        return
    if rows.has_truth:
        if rows.levels or given.levels or "time" in rows:
            return
        if relations.are_relabelled(given["truth"], rows["truth"]):
            prediction.other_outcomes.append(given["truth"])
        elif prediction.parents and not np.isin(given["truth"], rows["truth"]).all():
            # They predict another amount than their model did, as a rate times an exposure does.
            prediction.other_outcomes.append(rows["truth"])
            prediction.rows = rows.with_columns(truth=given["truth"])
        return
    observed = {name: given[name] for name in ("truth", "time") if name in given}
    if rows.levels:
        observed["truth"] = as_classes(given["truth"], pd.Categorical([], rows.levels))
    prediction.rows = replace(rows, horizon=rows.horizon or given.horizon)
    prediction.rows = prediction.rows.with_columns(**observed).tidied()
    for parent in prediction.parents:
        if not parent.rows.has_truth and not _is_on_another_scale(parent.rows, prediction.rows):
            learn_outcome(parent, given)


def _is_on_another_scale(parent: RecordedRows, child: RecordedRows) -> bool:
    """Return whether the child's amounts are far from the parent's, as after undoing
    a logarithm.
    """
    if child.levels or "time" in child or "value" not in parent or len(parent) != len(child):
        return False
    shift = np.nanmedian(np.abs(child["value"] - parent["value"]))
    return bool(shift > np.nanstd(parent["value"]))
