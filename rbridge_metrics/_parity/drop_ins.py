"""`check --all`: every statistic of the drop-ins against live R, on the user's own rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._parity import all_caret, all_rocr
from rbridge_metrics._parity.asking import RowsInR
from rbridge_metrics._parity.judging import Claim, Row
from rbridge_metrics._progress import announce


def drop_in_rows(rows: RowsInR, keys: Row) -> Iterator[Row]:
    """The drop-ins take no weights, so neither side is given any."""
    sample, model = rows.sample, rows.model
    unweighted = "Without the weights." if rows.weighted else ""
    pairs: list[tuple[str, str, Any, Any, str]] = []
    if not rows.calls.caret_takes_classes:
        pairs.append(("caret", "confusionMatrix", [], [], "R is too slow for this many classes."))
    elif model.predicted is not None:
        announce("Comparing every caret statistic with R")
        pairs += [("caret", *pair, "") for pair in _caret_pairs(rows)]
    if model.score is not None and len(rows.observed) == 2:
        announce("Comparing every ROCR measure with R")
        event = sample.truth == sample.problem.positive
        pairs += [("rocr", *pair) for pair in all_rocr.pairs(model.score, event)]
    for package, call, ours, theirs, note in pairs:
        about = keys | {"measure": package, "part": "drop_in", "r_call": call}
        claim = Claim(about, ours, is_p_value="PValue" in call)
        if np.size(ours) or np.size(theirs):
            answer = np.ravel(theirs).astype(np.float64)
            yield claim.judged(call, answer, f"{note} {unweighted}".strip())
        else:
            yield claim.unasked(note)


def _caret_pairs(rows: RowsInR) -> Iterator[tuple[str, Any, Any]]:
    problem, model = rows.sample.problem, rows.model
    outcomes: list[Any] = [rows.sample.truth, model.predicted]
    positive = probabilities = None
    if problem.levels:
        names = pd.Index([f"c{code + 1}" for code in range(len(problem.levels))])
        outcomes = [pd.Categorical.from_codes(codes, names) for codes in outcomes]
        positive = None if problem.positive is None else names[problem.positive]
        if model.probabilities is not None:
            probabilities = pd.DataFrame(model.probabilities, columns=names)
        elif model.score is not None and model.score_is_probability:
            columns = {name: model.score if name == positive else 1 - model.score for name in names}
            probabilities = pd.DataFrame(columns)
    return all_caret.pairs(outcomes[0], outcomes[1], positive=positive, probabilities=probabilities)
