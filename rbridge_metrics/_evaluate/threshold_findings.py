"""The findings on chosen thresholds at which a model may do no good."""

from collections.abc import Iterator
from typing import Any

from rbridge_metrics._core.estimates import distinct, where
from rbridge_metrics._findings import Note
from rbridge_metrics._results.evaluation import EvaluationRecord
from rbridge_metrics._results.frames import named_rows, rows_with

# Which rows a threshold calls positive, by its sensitivity and specificity.
_ONE_CALL: dict[tuple[float | None, float | None], str] = {(1, 0): "all", (0, 1): "none"}
_MOST_THRESHOLDS = 3


def about_thresholds(evaluation: EvaluationRecord, model: str) -> Iterator[Note]:
    """Yield a finding on each of the first chosen thresholds at which the model may do no good."""
    if "at_thresholds" not in evaluation.details:
        return
    over_none = (
        "net_benefit" if evaluation.setup.prevalence is None else "net_benefit_at_prevalence"
    )
    defaults = {over_none: "none", "net_benefit_gain": "all"}
    rows = named_rows(rows_with(evaluation.whole_table("at_thresholds"), model=model))
    notes = (
        _about_threshold(where(rows, threshold=threshold), defaults)
        for threshold in distinct(rows, "threshold")
    )
    yield from sorted(filter(None, notes), key=lambda note: note.rank)[:_MOST_THRESHOLDS]


def _about_threshold(rows: list[Any], defaults: dict[str, str]) -> Note | None:
    """Return the finding on one threshold's figures, by its least gain over a default strategy."""
    doubtful = [row for row in rows if row.measure in defaults and min(row.estimate, row.low) <= 0]
    rates = {other.measure: other.estimate for other in rows}
    calls = _ONE_CALL.get((rates.get("sensitivity"), rates.get("specificity")))
    if not doubtful:  # as of scores that are no risks, and so have no net benefit
        threshold = rows[0].threshold
        return (
            Note("worse_than_default", "in_calls", threshold=threshold, calls=calls)
            if calls
            else None
        )
    row = min(doubtful, key=lambda row: row.estimate)
    values = {"threshold": row.threshold, "default": defaults[row.measure], "gain": row.estimate}
    if row.estimate > 0:
        return Note("gain_not_established", **values, low=row.low, high=row.high)
    values["calls"] = calls
    if row.high < 0:
        return Note("worse_than_default", **values, low=row.low, high=row.high)
    is_the_default = calls == values["default"]  # then the two cannot differ
    low = None if is_the_default else row.low
    return Note("worse_than_default", "or_no_better", **values, low=low, high=row.high)
