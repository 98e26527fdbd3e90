"""`evaluate`."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from inspect import signature
from pathlib import Path
from typing import Any, Literal

from rbridge_metrics import _r
from rbridge_metrics._data.dataset import read
from rbridge_metrics._data.gather import is_path
from rbridge_metrics._data.request import Request
from rbridge_metrics._data.sample import Dataset
from rbridge_metrics._errors import InputError
from rbridge_metrics._evaluate.checked import checked
from rbridge_metrics._evaluate.hints import with_hints
from rbridge_metrics._evaluate.loop import evaluate_dataset
from rbridge_metrics._evaluate.settings import Settings
from rbridge_metrics._parity.script import script_for
from rbridge_metrics._progress import announce
from rbridge_metrics._results.evaluation import Evaluation


@with_hints
def evaluate(
    data: Any = None,
    *,
    truth: Any = None,
    predicted: Any = None,
    score: Any = None,
    probabilities: Any = None,
    positive: Any = None,
    levels: Sequence[Any] | None = None,
    task: str | None = None,
    threshold: float | Sequence[float] | Mapping[str, Any] | None = None,
    costs: Any = None,
    prevalence: float | None = None,
    threshold_for: Mapping[str, float] | None = None,
    split: Any = None,
    by: Any = None,
    fold: Any = None,
    model: Any = None,
    id: Any = None,
    weights: Any = None,
    counts: Any = None,
    missing: Literal["raise", "drop"] = "raise",
    measures: Sequence[str] | None = None,
    require: Sequence[str] | None = None,
    conf_level: float = 0.95,
    bootstrap: int | None = None,
    seed: int = 0,
    check_r: bool | Literal["all"] = False,
    truth_in: Literal["rows", "columns"] | None = None,
    sheet: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    engine: Literal["duckdb"] | None = None,
    headline: Sequence[str] | None = None,
    warn: Sequence[str] | None = None,
    intervals: Mapping[str, str] | None = None,
    low_is_positive: bool = False,
    grade: Any = None,
    time: Any = None,
    horizon: float | None = None,
) -> Evaluation:
    """Evaluate one or more models' predictions.

    Args:
        data: A frame or a file's path, whose columns the other arguments name. Without it they
            are arrays.
        truth: Observed values or classes.
        predicted: Predicted values or classes. A list of columns, or a mapping from name, is
            several models.
        score: A number that rises with the positive class; several as for `predicted`.
        probabilities: One column per class, named for it, or an array with `levels`. A mapping
            from name to such is several models.
        positive: The event class. Optional only for 0/1 or true/false labels, or a score column
            named for a class.
        levels: All classes, in order.
        task: Needed only where it cannot be told from the data.
        threshold: Rows with `score >= threshold` are positive; 0.5 for probabilities. Of a list,
            the first decides the classes. A mapping gives each model its own.
        costs: The cost of each `(truth, predicted)` pair.
        prevalence: Also give PPV, NPV and net benefit at this prevalence.
        threshold_for: Find the best threshold that reaches, say, `{"precision": 0.8}`.
        low_is_positive: The score falls with the event, as scorecard points do.
        grade: The bands of the calibration table and of `psi`; by default, tenths of the score.
        time: Follow-up times. `truth` is then the status, and `score` the risk by `horizon`.
        horizon: The time at which the risks are judged.
        split: Marks training and test rows.
        by: Subgroups.
        fold: Resamples.
        model: The model's name, in a long layout.
        id: The case or subject. Rows that share one are resampled together.
        weights: Sampling weights.
        counts: How often each row occurs.
        missing: Whether a row with a missing value is an error or is dropped and counted.
        measures: Compute only these, and no curves. `"all"` adds the optional measures.
        headline: The measures on page one. The first decides which model is best.
        warn: Gates that show amber and do not fail.
        intervals: A method in place of the default, as in `{"proportion": "wilson"}`.
        require: Gates such as `"auc.low>=0.75"`, judged in `Evaluation.requirements`.
        conf_level: Of every interval.
        bootstrap: Replicates over all rows; 0 for none. The default is up to 2,000, with its work
            bounded on large inputs.
        seed: Same seed, same output.
        check_r: Have R recompute the figures. `"all"` also compares the caret and ROCR drop-ins
            with R on these rows.
        truth_in: Says that `data` is a confusion matrix, and where its truth is.
        sheet: The sheet of a workbook, or the data frame of an .RData file.
        delimiter: Of a text file, where it cannot be told.
        decimal: The decimal mark of a text file, where it cannot be told.
        engine: Have DuckDB summarise a file or glob that is larger than memory.

    Raises:
        InputError: The input cannot be evaluated; the message says why and what to do.
        RUnavailableError: `check_r` was asked for and there is no usable R.
    """
    arguments = dict(locals())
    if check_r not in (True, False, "all"):
        raise InputError(f'check_r must be True, False or "all", not {check_r!r}.')
    if check_r:
        _r.start_early()
    dataset, evaluation = read_and_evaluate(arguments)
    return checked(dataset, evaluation, check_r == "all") if check_r else evaluation


_DEFAULTS = {name: each.default for name, each in signature(evaluate).parameters.items()}
_ABOUT_DATA = [field.name for field in fields(Request)]


def read_and_evaluate(arguments: Mapping[str, Any]) -> tuple[Dataset, Evaluation]:
    """All of `evaluate` but the check. Arguments left out take their defaults."""
    given = _DEFAULTS | dict(arguments)
    settings = Settings.parse(given)
    given["low_is_positive"] = given["low_is_positive"] or None
    request = Request(**{name: given[name] for name in _ABOUT_DATA})
    announce("Reading the predictions")
    dataset = read(request)
    evaluation = evaluate_dataset(dataset, settings)
    inputs = (Path(request.data).resolve(),) if is_path(request.data) else ()
    return dataset, replace(evaluation, _script=script_for(dataset), _inputs=inputs)
