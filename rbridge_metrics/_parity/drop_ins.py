"""`check --all`: every statistic of the drop-ins against live R, on the user's own rows."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from rbridge_metrics._core.estimates import Key
from rbridge_metrics._core.predictions import Rows
from rbridge_metrics._parity.caret_drop_in import caret_pairs
from rbridge_metrics._parity.claims import Answer, BothAnswers, Claim, judge
from rbridge_metrics._parity.rocr_drop_in import rocr_pairs
from rbridge_metrics._progress import announce
from rbridge_metrics._results.parity import Check
from rbridge_metrics._sentences import sentences_in_order
from rbridge_metrics._tasks.base import RCalls, Subset
from rbridge_metrics._tasks.binary.outputs import BinaryPredictions, has_score, score_of
from rbridge_metrics._tasks.classes.outputs import ClassPredictions
from rbridge_metrics._tasks.classes.r_calls import MOST_CARET_CLASSES


def drop_in_checks(calls: RCalls, subset: Subset) -> Iterator[Check]:
    """Yield a check of each statistic. The drop-ins take no weights, so R is given none either."""
    sample = calls.sample
    rows = sample.rows(calls.name)
    if sample.counts is not None and calls.is_expanded:
        rows = rows.take(np.repeat(np.arange(len(sample)), sample.counts.astype(np.intp)))
    packages = calls.packages.values()

    pairs: dict[str, list[BothAnswers]] = {}
    if len(sample.task.levels) > MOST_CARET_CLASSES:
        note = "R is too slow for this many classes."
        pairs["caret"] = [BothAnswers("confusionMatrix", np.empty(0), np.empty(0), note=note)]
    elif "caret" in packages and rows.model.predicted is not None:
        announce("Comparing every caret statistic with R")
        pairs["caret"] = list(_caret_pairs(rows))
    if "ROCR" in packages and has_score(rows.model) and np.ptp(rows.truth):
        announce("Comparing every ROCR measure with R")
        pairs["ROCR"] = list(rocr_pairs(score_of(rows), rows.truth == sample.task.positive))

    without_weights = "Without the weights." if calls.weighted else None
    for package, of_package in pairs.items():
        for pair in of_package:
            claim = Claim(
                key=Key(package.lower(), calls.name, *subset),
                part="drop_in",
                values=np.ravel(pair.ours),
                code=pair.call if pair.ours.size or pair.theirs.size else None,
                is_p_value=pair.is_p_value,
                source=package,
                note=sentences_in_order(pair.note, without_weights),
            )
            (check,) = judge([claim], [Answer(np.ravel(pair.theirs).astype(np.float64))])
            yield check._replace(r_call=pair.call)


def _caret_pairs(rows: Rows) -> Iterator[BothAnswers]:
    """Give the rows to `caret_pairs` as vectors of amounts, or as factors with probabilities."""
    task, model = rows.task, rows.model
    if not isinstance(model, ClassPredictions):
        return caret_pairs(rows.truth, rows.predicted, positive=None, probabilities=None)

    names = pd.Index([f"c{code + 1}" for code in range(len(task.levels))])
    positive = None if task.positive is None else names[task.positive]
    probabilities = None
    if model.probabilities is not None:
        probabilities = pd.DataFrame(model.probabilities, columns=names)
    elif isinstance(model, BinaryPredictions) and model.is_probability:
        score = score_of(rows)
        columns = {name: score if name == positive else 1 - score for name in names}
        probabilities = pd.DataFrame(columns)
    truth = pd.Categorical.from_codes(rows.truth, names)
    predicted = pd.Categorical.from_codes(rows.predicted, names)
    return caret_pairs(truth, predicted, positive=positive, probabilities=probabilities)
