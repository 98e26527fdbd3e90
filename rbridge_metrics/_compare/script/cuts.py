"""The thresholds at which a script cuts its scores."""

import numpy as np
from scipy import special

from rbridge_metrics._compare.script import relations
from rbridge_metrics._compare.script.recording import Recording, ScriptRecord
from rbridge_metrics._compare.script.rows import RecordedRows
from rbridge_metrics._core.arrays import Floats


def cuts_among(records: list[ScriptRecord], rows: RecordedRows) -> list[float]:
    """Return the thresholds of these records on the scale of the rows' scores.

    A record has only the range of the vector that was cut. By that it is known for the scores,
    their logits, their complements, or some of the scores.
    """
    if not records or rows.score_range is None:
        return []
    own = np.array(rows.score_range)
    cuts = []
    for record in records:
        cut, is_strict = record.taken["cut"]
        if is_strict:  # we call a score at the threshold positive
            cut = np.nextafter(cut, np.inf)
        ends = record.taken["ends"]
        if relations.are_alike(ends, own):
            cuts.append(float(cut))
        elif relations.are_alike(special.expit(ends), own):
            cuts.append(float(special.expit(cut)))
        elif relations.are_alike(1 - ends[::-1], own):
            cuts.append(float(1 - cut))
        elif own[0] <= ends[0] and ends[1] <= own[1]:
            cuts.append(float(cut))
    return list(dict.fromkeys(cuts))


def scripts_own_cut(recording: Recording, rows: RecordedRows, near: float | None) -> float | None:
    """Return the threshold at which a script cuts all these scores: its last, or the nearest."""
    latest_first = recording.of_kind("cut")[::-1]
    of_all_rows = [record for record in latest_first if _spans(record.taken["ends"], rows)]
    cuts = cuts_among(of_all_rows, rows)
    if near is not None:
        cuts.sort(key=lambda cut: abs(cut - near))
    return cuts[0] if cuts else None


def _spans(ends: Floats, rows: RecordedRows) -> bool:
    """Return whether a vector with this range can be these very scores, on some scale."""
    if rows.score_range is None:
        return False
    own = np.array(rows.score_range)
    return (
        relations.are_alike(ends, own)
        or relations.becomes(ends, own, relations.TO_PROBABILITY)
        or relations.becomes(ends[::-1], own, relations.TO_PROBABILITY)
    )
