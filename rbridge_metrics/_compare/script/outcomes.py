"""The observed outcomes that a script sets its predictions against."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._compare.script import relations
from rbridge_metrics._compare.script.predictions import Prediction
from rbridge_metrics._compare.script.rows import Rows, as_classes


def as_rows(output: Any, truth: Any) -> Rows:
    def is_amount(values: Any) -> bool:
        return isinstance(values, np.ndarray) and values.dtype.kind in "fi"

    if is_amount(output) and (len(np.unique(output)) > 2 or not len(np.unique(truth)) <= 2):
        observed = truth if is_amount(truth) else as_classes(truth)
        return Rows(pd.DataFrame({"truth": observed, "value": output.astype(float)}))
    observed = as_classes(truth)
    return Rows(pd.DataFrame({"truth": observed, "predicted": as_classes(output, observed)}))


def is_among(truth: Any, outcome: Any) -> bool:
    """Return whether it is the outcome of all the rows, or may be that of some."""
    if len(truth) == len(outcome):
        return relations.are_relabelled(truth, outcome)
    if isinstance(outcome, pd.Categorical):
        return len(pd.unique(truth)) <= len(outcome.categories)
    return isinstance(truth, np.ndarray) and bool(np.isin(truth, outcome).all())


def is_misaligned(given: Rows, source: Rows) -> bool:
    """Return whether the source's own numbers are given, with its outcomes in another order."""
    if not ("value" in given and given.has_truth and source.has_truth):
        return False
    if not source.has_values(given["value"]):
        return False
    tallies = (sorted(rows.frame["truth"].value_counts()) for rows in (given, source))
    return next(tallies) == next(tallies) and not relations.are_relabelled(
        given["truth"], source["truth"]
    )


def learn_outcome(prediction: Prediction, given: Rows) -> None:
    """Where a model's new rows lack the outcome, the script sets the predictions against it."""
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


def _is_on_another_scale(parent: Rows, child: Rows) -> bool:
    """An amount's outcome is not that of its logarithm."""
    if child.levels or "time" in child or "value" not in parent or len(parent) != len(child):
        return False
    shift = np.nanmedian(np.abs(child["value"] - parent["value"]))
    return bool(shift > np.nanstd(parent["value"]))
