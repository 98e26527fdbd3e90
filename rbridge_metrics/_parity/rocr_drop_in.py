"""Every measure of the drop-in for ROCR, beside what ROCR itself gives for the same rows."""

import warnings
from collections.abc import Iterator

import numpy as np

from rbridge_metrics import _r, rocr
from rbridge_metrics._errors import InputError, RQuirkWarning
from rbridge_metrics._parity.claims import BothAnswers
from rbridge_metrics.rocr._measures import MEASURES

# R takes a second or two over this many cutoffs, and its time grows faster than their number.
_MOST_CUTOFFS = {"ecost": 300, "chisq": 5_000, "mi": 10_000}
_MOST_CAL_ROWS = 10_000
# R's time for aucpr grows with the positives times the scores that three or more of them share.
_MOST_AUCPR_WORK = 5e8
_AUCPR_SAMPLE = 30_000
_WINDOW = 100
_BATCH = 7  # measures per call: R sorts once for all of them, and holds two vectors for each
_ROUNDING = 1e-13
_PERFORMANCE = """
pred <- ROCR::prediction(score, as.integer(event))
lapply(measures, function(measure) tryCatch({
  perf <- ROCR::performance(pred, measure, window.size = window)
  list(x = as.numeric(unlist(perf@x.values)), y = as.numeric(perf@y.values[[1]]))
}, error = function(e) list(x = numeric(), y = numeric())))
"""


def rocr_pairs(score: np.ndarray, event: np.ndarray) -> Iterator[BothAnswers]:
    """Yield each measure's x and y values in one array, the drop-in's beside R's.

    A measure that one side refuses has an empty array on that side.
    """
    finite = np.isfinite(score)
    score, event = score[finite], event[finite]
    if event.all() or not event.any():
        for name in MEASURES:
            nothing = np.empty(0)
            yield BothAnswers(_call(name, _WINDOW), nothing, nothing, "ROCR needs both classes.")
        return
    sampled = _sample_sizes(score, event)
    whole = [name for name in MEASURES if name not in sampled]
    for start in range(0, len(whole), _BATCH):
        yield from _compare(whole[start : start + _BATCH], score, event, "")
    for name, size in sampled.items():
        rows = _sample(event, size)
        note = f"On a sample of {size:,} of the {len(score):,} rows: R is too slow for all."
        yield from _compare([name], score[rows], event[rows], note)


def corners(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the same line without its repeated and collinear points."""
    if len(x) < 2:
        return x, y
    moved = np.r_[True, np.hypot(np.diff(x), np.diff(y)) > 10 * _ROUNDING]
    x, y = x[moved], y[moved]
    across, up = np.diff(x), np.diff(y)
    bend = np.abs(across[:-1] * up[1:] - across[1:] * up[:-1])
    length = np.hypot(across, up)
    bent = np.r_[True, bend > _ROUNDING * (length[:-1] + length[1:]), True]
    return x[bent], y[bent]


def _sample_sizes(score: np.ndarray, event: np.ndarray) -> dict[str, int]:
    """Return how many rows to draw, for each measure that would take R too long on all."""
    cutoffs = len(np.unique(score))
    sizes = {name: most for name, most in _MOST_CUTOFFS.items() if cutoffs > most}
    if len(score) > _MOST_CAL_ROWS and score.min() >= 0 and score.max() <= 1:
        sizes["cal"] = _MOST_CAL_ROWS
    positives = np.unique(score[event], return_counts=True)[1]
    if np.count_nonzero(positives > 2) * positives.sum() > _MOST_AUCPR_WORK:
        sizes["aucpr"] = _AUCPR_SAMPLE
    return sizes


def _sample(event: np.ndarray, size: int) -> np.ndarray:
    """Return seeded rows in their own order, with each class in proportion and at least once."""
    events = int(np.clip(round(size * event.mean()), 1, size - 1))
    choose = np.random.default_rng(0).choice
    drawn = [
        choose(np.flatnonzero(event), events, replace=False),
        choose(np.flatnonzero(~event), size - events, replace=False),
    ]
    return np.sort(np.concatenate(drawn))


def _compare(
    names: list[str], score: np.ndarray, event: np.ndarray, note: str
) -> Iterator[BothAnswers]:
    """Yield both answers for some measures, which R computes in one call."""
    window = min(_WINDOW, len(score))
    answers = _r.run(
        _PERFORMANCE, {"score": score, "event": event, "measures": names, "window": window}
    )
    pred = rocr.prediction(score, event.astype(int))
    for name, answer in zip(names, answers, strict=True):
        try:
            with warnings.catch_warnings(action="ignore", category=RQuirkWarning):
                perf = rocr.performance(pred, name, window_size=window)
        except InputError as refusal:
            ours, remark = np.empty(0), f"{refusal} {note}".strip()
        else:
            x = perf.x_values[0] if perf.x_values else np.empty(0)
            ours = _flat(name, x, perf.y_values[0])
            remark = note if ours.size else "These rows have no such point."
        theirs = _flat(name, answer["x"], answer["y"])
        yield BothAnswers(_call(name, window), ours, theirs, note=remark)


def _call(name: str, window: int) -> str:
    option = f", window.size = {window}" if name == "cal" else ""
    return f'performance(pred, "{name}"{option})'


def _flat(name: str, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return x and y in one array. Of a hull, only the corners count."""
    return np.concatenate(corners(x, y) if name in ("rch", "ecost") else (x, y))
