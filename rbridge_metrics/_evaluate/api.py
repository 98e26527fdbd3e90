"""`evaluate`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, replace
from functools import wraps
from inspect import signature
from pathlib import Path
from typing import Any, Literal, ParamSpec, TypeVar

from rbridge_metrics import _r
from rbridge_metrics._data.spec import Spec
from rbridge_metrics._errors import InputError, announce
from rbridge_metrics._evaluate.loop import evaluate_dataset
from rbridge_metrics._evaluate.settings import Settings
from rbridge_metrics._intake.dataset import Dataset
from rbridge_metrics._intake.gather import is_path
from rbridge_metrics._intake.reading import read
from rbridge_metrics._parity.script import script_for
from rbridge_metrics._results.evaluation import Evaluation
from rbridge_metrics._results.parity import ON_A_SAMPLE

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
_OURS = {
    "y_true": "truth",
    "y_pred": "predicted",
    "y_score": "score",
    "pos_label": "positive",
    "labels": "levels",
    "sample_weight": "weights",
}

_ABOUT_DATA = [field.name for field in fields(Spec)]


def with_hints(evaluate: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    @wraps(evaluate)
    def hinted(*positional: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        if len(positional) > 1:
            raise TypeError(
                "Name the arguments, as in evaluate(truth=y, predicted=y_pred): R puts the "
                "predictions first and scikit-learn the truth, and a swap would go unseen."
            )
        if foreign := [f"{_OURS[name]} for {name}" for name in keywords if name in _OURS]:
            raise TypeError(f"evaluate takes {', '.join(foreign)}.")
        return evaluate(*positional, **keywords)

    return hinted


def checked(dataset: Dataset, evaluation: Evaluation, everything: bool = False) -> Evaluation:
    """What an engine summed cannot go to R, so the engine sums a sample that can."""
    from rbridge_metrics._parity.checking import check  # loads the drop-ins

    parity = check(dataset, evaluation, everything)
    left = list(dict.fromkeys(c.measure for c in parity._checks if c.reason == ON_A_SAMPLE))
    if dataset.reduction is not None and (left or everything):
        raw = dataset.reduction.raw_sample()
        settings = Settings(left or list(evaluation._setup.measures), bootstrap=0)
        summed = evaluate_dataset(dataset.reduction.reduced_sample(), settings)
        sample = f"On a sample of {raw.rows_used:,} rows."
        more = [
            each._replace(note=f"{sample} {each.note or ''}".strip(), reason=ON_A_SAMPLE)
            for each in check(raw, summed, everything)._checks
        ]
        parity = replace(parity, _checks=parity._checks + more)
    return replace(evaluation, parity=parity)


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
    development: Any = None,
    main_split: Any = None,
) -> Evaluation:
    """Evaluate the predictions of one or more models.

    Args:
        data: A data frame, a lazy frame or the path of a file. The other arguments then name its
            columns. Without `data`, they are lists, arrays or Series.
        truth: The observed values or classes.
        predicted: The predicted values or classes. For several models, pass a list of columns or
            a mapping from each model's name.
        score: A probability, or any number that rises with the positive class. Several models are
            given as for `predicted`.
        probabilities: One column for each class, named after it (`setosa` or `.pred_setosa`), or
            a `predict_proba` array together with `levels`. The predicted class is the most
            probable one, or the first of those that tie. For several models, pass a mapping.
        positive: The event class. You may leave it out only if the labels are 0/1 or true/false,
            or if the score's column is named after a class.
        levels: All the classes, in order. The default is the order of a factor or Categorical, or
            else the order that R's `factor()` would give.
        task: `"regression"`, `"binary"`, `"multiclass"` or `"survival"`. It is needed only when
            the data leaves it unclear, as with whole numbers that could be amounts or classes.
        threshold: A row is predicted positive when `score >= threshold`, unless `predicted` is
            given too. The default is 0.5 for probabilities. In a list, the first threshold decides
            the classes. A mapping gives each model its own.
        threshold_for: Find the threshold that reaches a target, such as `{"precision": 0.8}`. The
            target may also be a `recall` or a `specificity`.
        low_is_positive: Whether a low score means the event, as with scorecard points.
        costs: The cost of each kind of error, as `{(truth, predicted): cost}` or as a frame with
            the truth in its index.
        prevalence: The share of events in the population. PPV, NPV and net benefit are then also
            given at this prevalence, as a case-control sample needs.
        grade: Each row's risk grade, for the calibration table and the first model's `psi`. A
            mapping gives each model its own. The default is tenths of the baseline's scores.
        time: The follow-up times of a time-to-event outcome. `truth` is then the status, and
            `score` the predicted risk of the event by `horizon`.
        horizon: The time at which those risks are judged.
        split: Each row's split, such as `train` and `test`, or its period, such as `Jan-25`.
        development: The split or splits that the model was built on, or `False` for none. Gates
            skip them. The default is those whose label says so, as `Train_2022` does.
        main_split: The split that `value`, `to_dict` and single charts mean. The default is the
            one named as test rows, or else the last held-out one.
        by: Each row's subgroup. With `data`, a list of columns gives the groups of each in turn.
        fold: Each row's cross-validation fold. With `data`, a list of columns is crossed.
        model: Each row's model, for data in long format. Add `id` to have the models compared.
        id: Each row's case or subject. Rows that share an id are resampled together.
        weights: Sampling weights.
        counts: Frequency weights: how many times each row occurs.
        missing: `"raise"` makes a missing value an error. `"drop"` leaves such rows out, and
            reports how many there were.
        measures: Compute only these measures, and no curves. `"all"` computes the optional
            measures as well as the default ones.
        headline: The measures on page one of the report. The first decides which model is best.
        require: Conditions that every model must meet in every held-out split, such as
            `"auc.low>=0.75"`. The outcome of these gates is in `Evaluation.requirements`.
        warn: Gates that show amber when they are not met, and do not fail a command.
        conf_level: The confidence level of all intervals.
        intervals: Methods to use in place of the defaults, such as `{"proportion": "wilson"}`.
        bootstrap: The number of bootstrap replicates, or 0 for none. The default is up to 2,000,
            with a limit on the work for large inputs.
        seed: The seed of the bootstrap. The same seed gives the same output.
        check_r: Whether to have R recompute the figures. `"all"` also compares the `caret` and
            `rocr` modules with R on these rows.
        truth_in: Says that `data` is a confusion matrix, with the truth in its `"rows"` or its
            `"columns"`.
        sheet: The worksheet of an Excel file, or the object of an .RData file, to read.
        delimiter: The delimiter of a text file, if it cannot be detected.
        decimal: The decimal mark of a text file, `"."` or `","`, if it cannot be detected.
        engine: `"duckdb"` has DuckDB summarise a file, folder or glob that is larger than memory.

    Returns:
        An `Evaluation`.

    Raises:
        InputError: The input cannot be evaluated. The message says why, and what to do.
        RUnavailableError: `check_r` was given, but there is no usable R.

    Example:
        >>> ev = rm.evaluate(truth=[1, 0, 1, 0], score=[0.9, 0.8, 0.4, 0.1])
        >>> ev.value("auc")
        0.75
    """
    arguments = dict(locals())
    if check_r not in (True, False, "all"):
        raise InputError(f'check_r must be True, False or "all", not {check_r!r}.')
    if check_r:
        _r.start_early()
    dataset, evaluation = read_and_evaluate(arguments)
    return checked(dataset, evaluation, check_r == "all") if check_r else evaluation


_DEFAULTS = {name: each.default for name, each in signature(evaluate).parameters.items()}


def read_and_evaluate(arguments: Mapping[str, Any]) -> tuple[Dataset, Evaluation]:
    """All of `evaluate` but the check. Arguments left out take their defaults."""
    given = _DEFAULTS | dict(arguments)
    settings = Settings.parse(given)
    given["low_is_positive"] = given["low_is_positive"] or None
    request = Spec(**{name: given[name] for name in _ABOUT_DATA})
    announce("Reading the predictions")
    dataset = read(request)
    evaluation = evaluate_dataset(dataset, settings)
    inputs = (Path(request.data).resolve(),) if is_path(request.data) else ()
    return dataset, replace(evaluation, _script=script_for(dataset), _inputs=inputs)
