"""`check --all`: every statistic of the drop-ins against live R, on the user's own rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._core.rows import Rows
from rbridge_metrics._data.r_calls import RCalls
from rbridge_metrics._data.sample import Cell
from rbridge_metrics._parity import all_caret, all_rocr
from rbridge_metrics._parity.judging import Claim, judge
from rbridge_metrics._progress import announce
from rbridge_metrics._results.parity import Check
from rbridge_metrics._tasks.classes.in_r import MOST_CARET_CLASSES


def drop_in_checks(calls: RCalls, cell: Cell) -> Iterator[Check]:
    """The drop-ins take no weights, so neither side is given any."""
    sample, rows = calls.sample, calls.sample.rows(calls.name)
    if sample.counts is not None and calls.is_expanded:
        rows = rows.take(np.repeat(np.arange(len(sample)), sample.counts.astype(np.intp)))
    packages, pairs = calls.packages.values(), list[tuple[str, str, Any, Any, str]]()
    if len(sample.task.levels) > MOST_CARET_CLASSES:
        pairs.append(("caret", "confusionMatrix", [], [], "R is too slow for this many classes."))
    elif "caret" in packages and "predicted" in rows.model:
        announce("Comparing every caret statistic with R")
        pairs += [("caret", *pair, "") for pair in _caret_pairs(rows)]
    if "ROCR" in packages and "score" in rows.model and np.ptp(rows.truth):
        announce("Comparing every ROCR measure with R")
        event = rows.truth == sample.task.positive
        pairs += [("ROCR", *pair) for pair in all_rocr.pairs(rows.model["score"], event)]
    for package, call, ours, theirs, note in pairs:
        keys = (calls.name, *cell, "pooled", package.lower(), None, None)
        notes = f"{note} {'Without the weights.' * calls.weighted}".strip()
        code = call if np.size(ours) or np.size(theirs) else None
        claim = Claim(keys, "drop_in", np.ravel(ours), code, source=package, note=notes)
        claim.is_p_value = "PValue" in call
        (check,) = judge([claim], [np.ravel(theirs).astype(np.float64)], sample.task.name)
        yield check._replace(r_call=call)


def _caret_pairs(rows: Rows) -> Iterator[tuple[str, Any, Any]]:
    task, model = rows.task, rows.model
    outcomes: list[Any] = [rows.truth, model["predicted"]]
    positive = probabilities = None
    if task.levels:
        names = pd.Index([f"c{code + 1}" for code in range(len(task.levels))])
        outcomes = [pd.Categorical.from_codes(codes, names) for codes in outcomes]
        positive = None if task.positive is None else names[task.positive]
        if "probabilities" in model:
            probabilities = pd.DataFrame(model["probabilities"], columns=names)
        elif "is_probability" in model:
            score = model["score"]
            probabilities = pd.DataFrame({k: score if k == positive else 1 - score for k in names})
    return all_caret.pairs(outcomes[0], outcomes[1], positive=positive, probabilities=probabilities)
