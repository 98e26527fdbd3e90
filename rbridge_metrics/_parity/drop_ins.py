"""`check --all`: every statistic of the drop-ins against live R, on the user's own rows."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics import _r, caret, rocr
from rbridge_metrics._core.estimates import Key
from rbridge_metrics._core.summary import Rows
from rbridge_metrics._errors import InputError, RQuirkWarning, announce
from rbridge_metrics._io.frames import as_character
from rbridge_metrics._parity.claims import Claim, judge
from rbridge_metrics._results.parity import Check
from rbridge_metrics._tasks.base import RCalls, Subset
from rbridge_metrics._tasks.classes.task import MOST_CARET_CLASSES
from rbridge_metrics.rocr._measures import MEASURES

CaretPair = tuple[str, np.ndarray, np.ndarray]
Answers = dict[str, Any]  # the drop-in's answer to each R call
RATES_OF = {
    "positive": ("sensitivity", "posPredValue", "precision", "recall", "F_meas"),
    "negative": ("specificity", "negPredValue"),
}
MAKE_FRAME = "data <- data.frame(c(list(obs = obs, pred = pred), columns), check.names = FALSE)"
# Named figures become a list by name, so that a wrong name cannot pass on its position.
_TO_PLAIN = """function(x) {
  by_name <- function(v) if (is.matrix(v)) as.data.frame(v, optional = TRUE) else as.list(v)
  if (inherits(x, "confusionMatrix")) {
    list(table = c(x$table), overall = by_name(x$overall), byClass = by_name(x$byClass))
  } else if (is.null(names(x))) x else by_name(x)
}"""

RocrPair = tuple[str, np.ndarray, np.ndarray, str]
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


def caret_pairs(
    truth: Any, predicted: Any, *, positive: str | None, probabilities: pd.DataFrame | None
) -> Iterator[CaretPair]:
    """Yield the R call, the drop-in's values and R's, for one statistic at a time.

    `truth` and `predicted` are two Categoricals with equal levels, or two arrays of floats.
    `probabilities` has a column for each level, named for it.
    """
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RQuirkWarning)
        if isinstance(truth, pd.Categorical):
            variables = _class_variables(truth, predicted, positive, probabilities)
            answers = _of_classes(variables)
        else:
            variables = {"obs": truth, "pred": predicted, "columns": {}}
            answers = _of_numbers(predicted, truth)
    calls = ", ".join(f"caret::{call}" for call in answers)
    in_r = _r.run(f"{MAKE_FRAME}; lapply(list({calls}), {_TO_PLAIN})", variables)
    for (call, ours), theirs in zip(answers.items(), in_r, strict=True):
        yield from _statistics(call, ours, theirs)


def _statistics(call: str, ours: Any, theirs: Any) -> Iterator[CaretPair]:
    if hasattr(ours, "byClass"):
        yield from _statistics(f"{call}$table", ours.table.to_numpy().T.ravel(), theirs["table"])
        yield from _statistics(f"{call}$overall", ours.overall, theirs["overall"])
        yield from _statistics(f"{call}$byClass", ours.byClass, theirs["byClass"])
    elif isinstance(ours, pd.Series | pd.DataFrame):
        rows = ", " if isinstance(ours, pd.DataFrame) else ""
        for name, values in theirs.items():
            yield from _statistics(f'{call}[{rows}"{name}"]', np.asarray(ours[name]), values)
    else:
        yield call, np.array(ours, dtype=float, ndmin=1), np.asarray(theirs, dtype=float)


def _of_numbers(pred: np.ndarray, obs: np.ndarray) -> Answers:
    return {
        "postResample(pred, obs)": caret.postResample(pred, obs),
        "defaultSummary(data)": caret.defaultSummary({"obs": obs, "pred": pred}),
        "RMSE(pred, obs)": caret.RMSE(pred, obs),
        "MAE(pred, obs)": caret.MAE(pred, obs),
        "R2(pred, obs)": caret.R2(pred, obs),
        'R2(pred, obs, "traditional")': caret.R2(pred, obs, "traditional"),
    }


def _class_variables(
    truth: "pd.Categorical[Any]",
    predicted: "pd.Categorical[Any]",
    positive: str | None,
    probabilities: pd.DataFrame | None,
) -> dict[str, Any]:
    """The event comes first, where the summaries expect it.

    Levels get neutral names, since caret fails on a class called "", "obs" or "pred".
    """
    levels = [as_character(level) for level in truth.categories]
    order = list(range(len(levels)))
    if len(levels) == 2 and positive == levels[1]:
        order.reverse()
    lev = [f"class{code + 1}" for code in order]

    def recoded(values: "pd.Categorical[Any]") -> "pd.Categorical[Any]":
        codes = np.array([*order, -1])[values.codes]
        return pd.Categorical.from_codes(codes, pd.Index(lev))

    columns = {}
    if probabilities is not None:
        named = probabilities.rename(columns=as_character)
        for name, code in zip(lev, order, strict=True):
            columns[name] = named[levels[code]].to_numpy(dtype=float)
    variables = {"obs": recoded(truth), "pred": recoded(predicted), "columns": columns}
    events = dict(zip(RATES_OF, lev, strict=True)) if len(lev) == 2 else {}
    return variables | {"lev": np.array(lev)} | events


def _of_classes(variables: dict[str, Any]) -> Answers:
    pred, obs, lev, columns = (variables[name] for name in ("pred", "obs", "lev", "columns"))
    data = {"obs": obs, "pred": pred}
    answers: Answers = {
        "postResample(pred, obs)": caret.postResample(pred, obs),
        "defaultSummary(data, lev)": caret.defaultSummary(data, lev),
    }
    if len(lev) < 2:
        return answers
    answers["confusionMatrix(pred, obs)"] = caret.confusionMatrix(pred, obs)
    binary = len(lev) == 2
    for event, names in RATES_OF.items() if binary else ():
        for name in names:
            rate = getattr(caret, name)(pred, obs, variables[event])
            answers[f"{name}(pred, obs, {event})"] = rate
    has_areas = bool(columns) and _installed("MLmetrics")
    summaries = {
        "twoClassSummary": columns and binary,
        "prSummary": has_areas and binary,
        "mnLogLoss": columns,
        "multiClassSummary": has_areas,
    }
    for name, applies in summaries.items():
        if applies:
            answers[f"{name}(data, lev)"] = getattr(caret, name)(data | columns, lev)
    if not has_areas:
        answers["multiClassSummary(data[1:2], lev)"] = caret.multiClassSummary(data, lev)
    return answers


def _installed(package: str) -> bool:
    return bool(_r.run("requireNamespace(package, quietly = TRUE)", {"package": package})[0])


def rocr_pairs(score: np.ndarray, event: np.ndarray) -> Iterator[RocrPair]:
    """For each measure: the R call, our x and y values in one array, R's likewise, and a note.

    A measure that one side refuses has an empty array on that side.
    """
    finite = np.isfinite(score)
    score, event = score[finite], event[finite]
    if event.all() or not event.any():
        for name in MEASURES:
            yield _call(name, _WINDOW), np.empty(0), np.empty(0), "ROCR needs both classes."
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
    """The same line without its repeated and collinear points."""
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
    cutoffs = len(np.unique(score))
    sizes = {name: most for name, most in _MOST_CUTOFFS.items() if cutoffs > most}
    if len(score) > _MOST_CAL_ROWS and score.min() >= 0 and score.max() <= 1:
        sizes["cal"] = _MOST_CAL_ROWS
    positives = np.unique(score[event], return_counts=True)[1]
    if np.count_nonzero(positives > 2) * positives.sum() > _MOST_AUCPR_WORK:
        sizes["aucpr"] = _AUCPR_SAMPLE
    return sizes


def _sample(event: np.ndarray, size: int) -> np.ndarray:
    """Seeded rows in their own order, with each class in proportion and at least once."""
    events = int(np.clip(round(size * event.mean()), 1, size - 1))
    choose = np.random.default_rng(0).choice
    drawn = [
        choose(np.flatnonzero(event), events, replace=False),
        choose(np.flatnonzero(~event), size - events, replace=False),
    ]
    return np.sort(np.concatenate(drawn))


def _compare(
    names: list[str], score: np.ndarray, event: np.ndarray, note: str
) -> Iterator[RocrPair]:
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
        yield _call(name, window), ours, _flat(name, answer["x"], answer["y"]), remark


def _call(name: str, window: int) -> str:
    option = f", window.size = {window}" if name == "cal" else ""
    return f'performance(pred, "{name}"{option})'


def _flat(name: str, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.concatenate(corners(x, y) if name in ("rch", "ecost") else (x, y))


def drop_in_checks(calls: RCalls, subset: Subset) -> Iterator[Check]:
    """The drop-ins take no weights, so neither side is given any."""
    sample, rows = calls.sample, calls.sample.rows(calls.name)
    if sample.counts is not None and calls.is_expanded:
        rows = rows.take(np.repeat(np.arange(len(sample)), sample.counts.astype(np.intp)))
    packages, pairs = calls.packages.values(), list[tuple[str, str, Any, Any, str]]()
    if len(sample.task.levels) > MOST_CARET_CLASSES:
        pairs.append(("caret", "confusionMatrix", [], [], "R is too slow for this many classes."))
    elif "caret" in packages and rows.model.predicted is not None:
        announce("Comparing every caret statistic with R")
        pairs += [("caret", *pair, "") for pair in _caret_pairs(rows)]
    if "ROCR" in packages and rows.model.score is not None and np.ptp(rows.truth):
        announce("Comparing every ROCR measure with R")
        event = rows.truth == sample.task.positive
        pairs += [("ROCR", *pair) for pair in rocr_pairs(rows.score, event)]
    for package, call, ours, theirs, note in pairs:
        key = Key(package.lower(), calls.name, *subset)
        notes = f"{note} {'Without the weights.' * calls.weighted}".strip()
        code = call if np.size(ours) or np.size(theirs) else None
        claim = Claim(key, "drop_in", np.ravel(ours), code, source=package, note=notes)
        claim.is_p_value = "PValue" in call
        (check,) = judge([claim], [np.ravel(theirs).astype(np.float64)])
        yield check._replace(r_call=call)


def _caret_pairs(rows: Rows) -> Iterator[tuple[str, Any, Any]]:
    task, model = rows.task, rows.model
    outcomes: list[Any] = [rows.truth, model.predicted]
    positive = probabilities = None
    if task.levels:
        names = pd.Index([f"c{code + 1}" for code in range(len(task.levels))])
        outcomes = [pd.Categorical.from_codes(codes, names) for codes in outcomes]
        positive = None if task.positive is None else names[task.positive]
        if model.probabilities is not None:
            probabilities = pd.DataFrame(model.probabilities, columns=names)
        elif model.is_probability:
            score = rows.score
            probabilities = pd.DataFrame({k: score if k == positive else 1 - score for k in names})
    return caret_pairs(outcomes[0], outcomes[1], positive=positive, probabilities=probabilities)
