"""Check the estimates and intervals of one model in one cell."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rbridge_metrics._core.figures import Slot
from rbridge_metrics._core.measure import NON_NEGATIVE, Analytic, Measure
from rbridge_metrics._parity.asking import Answer, Question, RowsInR
from rbridge_metrics._parity.judging import Check, Claim, Row
from rbridge_metrics._parity.quirks import QUIRKS, DropIns
from rbridge_metrics._results.parity import KNOWN_DIFFERENCE, RANDOM_DRAWS
from rbridge_metrics._results.tables import KEYS
from rbridge_metrics._tasks import REGISTRY

_MOST_ROWS = {"pr_auc": 50_000}  # where R's own function takes too long beyond
_MOST_CLASSES = {"auc_hand_till": 20}
_FROM_BINOM_TEST = ("no_information_rate", "accuracy_p_value")  # caret has them for whole counts

BY_DEFINITION = "by_definition"  # R's value under our definition, kept for means and differences


def keys_of(figure: Any, part: str) -> Row:
    return {key: getattr(figure, key) for key in KEYS} | {"part": part}


def estimate_claim(figure: Any, error_scale: float) -> Claim:
    measure = REGISTRY[figure.measure]
    scale = 1.0
    if measure.family == "regression" and measure.range[1] == np.inf:
        scale = 0.0 if measure.range == NON_NEGATIVE else error_scale
    return Claim(keys_of(figure, "estimate"), figure.estimate, scale, measure.is_p_value)


def check_estimates(rows: RowsInR, figures: list[Any], error_scale: float) -> list[Row]:
    """First by R's own function; where that differs, also by the definition in base R."""
    place = {label: code for code, label in enumerate(rows.sample.problem.levels)}
    asked = [
        (
            estimate_claim(each, error_scale),
            REGISTRY[each.measure],
            Slot(place.get(each.label), each.average),
        )
        for each in figures
    ]
    calls = [rows.calls.figure(_template(rows, m, slot), m, slot) for _, m, slot in asked]
    answers = rows.ask([Question(call) for call in calls])
    judged = [claim.judged(calls[at], answers[at]) for at, (claim, _, _) in enumerate(asked)]
    for row in judged:
        row[BY_DEFINITION] = row.get("r", np.nan)
    doubtful = [
        at
        for at, (claim, measure, _) in enumerate(asked)
        if measure.name in QUIRKS and not claim.agrees_with(answers[at])
    ]
    plain = [rows.calls.figure(asked[at][1].r.plain, *asked[at][1:]) for at in doubtful]
    drop_ins = DropIns(rows)
    for at, definition in zip(doubtful, rows.ask([Question(code) for code in plain]), strict=True):
        judged[at] |= _excuse(*asked[at], answers[at], definition, drop_ins)
    return judged


def _excuse(
    claim: Claim,
    measure: Measure,
    slot: Slot,
    answer: Answer,
    definition: Answer,
    drop_ins: DropIns,
) -> Row:
    """A known difference needs both sides accounted for, or it could hide a fault of ours."""
    if isinstance(answer, str) or isinstance(definition, str) or not claim.agrees_with(definition):
        return {}
    if not Claim({}, drop_ins.reproduce(measure.name, slot)).agrees_with(answer):
        return {}
    reason = QUIRKS[measure.name].reason
    return {"status": KNOWN_DIFFERENCE, "note": reason, BY_DEFINITION: float(definition[0])}


def _template(rows: RowsInR, measure: Measure, slot: Slot) -> str:
    call = measure.r.call
    if call is None or slot.average == "micro":
        return measure.r.plain
    if "{cm" in call:
        is_whole = rows.calls.caret_takes_counts and rows.sample.weights is None
        takes_table = is_whole or measure.name not in _FROM_BINOM_TEST
        return call if takes_table and rows.calls.caret_takes_classes else measure.r.plain
    return call if not rows.weighted and _packages_take(rows, measure, slot) else measure.r.plain


def _packages_take(rows: RowsInR, measure: Measure, slot: Slot) -> bool:
    problem = rows.sample.problem
    if problem.task == "regression":
        return True
    if len(rows.sample) > _MOST_ROWS.get(measure.name, np.inf):
        return False
    if len(problem.levels) > _MOST_CLASSES.get(measure.name, np.inf):
        return False
    if measure.family == "probability" and problem.task == "multiclass":
        return False
    # ROCR and pROC refuse a class without rows.
    needed = range(len(problem.levels)) if slot.label is None else [slot.label]
    return len(rows.observed) > 1 and rows.observed.issuperset(needed)


def interval_checks(rows: RowsInR, figures: list[Any]) -> Iterator[Check | Row]:
    place = {label: code for code, label in enumerate(rows.sample.problem.levels)}
    for figure in figures:
        measure = REGISTRY[figure.measure]
        if figure.method is None:
            continue
        claim = Claim(keys_of(figure, "interval"), [figure.low, figure.high])
        closed = isinstance(measure.interval, Analytic) and figure.method == measure.interval.method
        if not closed or measure.r.interval is None:
            yield claim.unasked(RANDOM_DRAWS)
        elif rows.weighted and "{tally}" not in measure.r.interval:
            yield claim.unasked("R's interval needs the rows, and there are too many.")
        else:
            slot = Slot(place.get(figure.label))
            yield claim, Question(rows.calls.figure(measure.r.interval, measure, slot))
