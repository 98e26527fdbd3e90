"""Every statistic of the drop-in for caret, beside what caret itself gives for the same rows."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics import _r, caret
from rbridge_metrics._errors import RQuirkWarning
from rbridge_metrics._io.factors import as_character
from rbridge_metrics._parity.claims import BothAnswers

Answers = dict[str, Any]  # the drop-in's answer to each R call
_RATES_OF = {
    "positive": ("sensitivity", "posPredValue", "precision", "recall", "F_meas"),
    "negative": ("specificity", "negPredValue"),
}
_MAKE_FRAME = "data <- data.frame(c(list(obs = obs, pred = pred), columns), check.names = FALSE)"
# Named figures become a list by name, so that a wrong name cannot pass on its position.
_TO_PLAIN = """function(x) {
  by_name <- function(v) if (is.matrix(v)) as.data.frame(v, optional = TRUE) else as.list(v)
  if (inherits(x, "confusionMatrix")) {
    list(table = c(x$table), overall = by_name(x$overall), byClass = by_name(x$byClass))
  } else if (is.null(names(x))) x else by_name(x)
}"""


def caret_pairs(
    truth: Any, predicted: Any, *, positive: str | None, probabilities: pd.DataFrame | None
) -> Iterator[BothAnswers]:
    """Yield the drop-in's values and R's, for one statistic at a time.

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
    in_r = _r.run(f"{_MAKE_FRAME}; lapply(list({calls}), {_TO_PLAIN})", variables)
    for (call, ours), theirs in zip(answers.items(), in_r, strict=True):
        yield from _statistics(call, ours, theirs)


def _statistics(call: str, ours: Any, theirs: Any, name: str = "") -> Iterator[BothAnswers]:
    """Take a result apart into its statistics. `name` is caret's for the one in hand."""
    if hasattr(ours, "byClass"):
        yield from _statistics(f"{call}$table", ours.table.to_numpy().T.ravel(), theirs["table"])
        yield from _statistics(f"{call}$overall", ours.overall, theirs["overall"])
        yield from _statistics(f"{call}$byClass", ours.byClass, theirs["byClass"])
    elif isinstance(ours, pd.Series | pd.DataFrame):
        all_rows = ", " if isinstance(ours, pd.DataFrame) else ""
        for key, values in theirs.items():
            yield from _statistics(f'{call}[{all_rows}"{key}"]', np.asarray(ours[key]), values, key)
    else:
        yield BothAnswers(
            call=call,
            ours=np.array(ours, dtype=float, ndmin=1),
            theirs=np.asarray(theirs, dtype=float),
            is_p_value=name in ("AccuracyPValue", "McnemarPValue"),
        )


def _of_numbers(pred: np.ndarray, obs: np.ndarray) -> Answers:
    """Return the drop-in's answer to each call for a regression."""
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
    """Return R's variables for classes. The event comes first, where caret's summaries expect it.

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
    events = dict(zip(_RATES_OF, lev, strict=True)) if len(lev) == 2 else {}
    return variables | {"lev": np.array(lev)} | events


def _of_classes(variables: dict[str, Any]) -> Answers:
    """Return the drop-in's answer to each call that applies to these classes."""
    pred, obs, lev, columns = (variables[name] for name in ("pred", "obs", "lev", "columns"))
    data = {"obs": obs, "pred": pred}
    answers: Answers = {
        "postResample(pred, obs)": caret.postResample(pred, obs),
        "defaultSummary(data, lev)": caret.defaultSummary(data, lev),
    }
    if len(lev) < 2:
        return answers
    answers["confusionMatrix(pred, obs)"] = caret.confusionMatrix(pred, obs)
    is_binary = len(lev) == 2
    if is_binary:
        for event, names in _RATES_OF.items():
            for name in names:
                rate = getattr(caret, name)(pred, obs, variables[event])
                answers[f"{name}(pred, obs, {event})"] = rate

    has_probabilities = bool(columns)
    has_areas = has_probabilities and _installed("MLmetrics")
    applies = {
        "twoClassSummary": has_probabilities and is_binary,
        "prSummary": has_areas and is_binary,
        "mnLogLoss": has_probabilities,
        "multiClassSummary": has_areas,
    }
    for name in applies:
        if applies[name]:
            answers[f"{name}(data, lev)"] = getattr(caret, name)(data | columns, lev)
    if not has_areas:
        answers["multiClassSummary(data[1:2], lev)"] = caret.multiClassSummary(data, lev)
    return answers


def _installed(package: str) -> bool:
    return bool(_r.run("requireNamespace(package, quietly = TRUE)", {"package": package})[0])
