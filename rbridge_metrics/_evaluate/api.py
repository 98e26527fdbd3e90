"""The public function `evaluate`: it reads the rows, evaluates them, and has R check
the figures.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Any, Literal, ParamSpec, TypeVar

from rbridge_metrics import _r
from rbridge_metrics._core.estimates import distinct, where
from rbridge_metrics._errors import InputError
from rbridge_metrics._estimators.reading import read_with_estimators
from rbridge_metrics._evaluate.assembling import evaluate_datasets
from rbridge_metrics._evaluate.previous import Earlier
from rbridge_metrics._evaluate.settings import Settings
from rbridge_metrics._intake.dataset import Dataset
from rbridge_metrics._intake.gather import is_path
from rbridge_metrics._intake.reading import read_at_each_horizon
from rbridge_metrics._parity.script import script_for
from rbridge_metrics._phrases import as_typed, true_or_false
from rbridge_metrics._progress import announce
from rbridge_metrics._results.evaluation import Evaluation, EvaluationRecord
from rbridge_metrics._results.parity import ON_A_SAMPLE
from rbridge_metrics._sentences import say, sentences_in_order
from rbridge_metrics._spec import Spec, documented

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
_FOR_SCIKIT_LEARNS_NAMES = {
    "y_true": "truth",
    "y_pred": "predicted",
    "y_score": "score",
    "pos_label": "positive",
    "labels": "levels",
    "sample_weight": "weights",
}


def with_hints(evaluate: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Decorate `evaluate`, so that a call in scikit-learn's style is told what to write."""

    @wraps(evaluate)
    def hinted(*positional: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        if len(positional) > 1:
            raise TypeError(
                "Name the arguments, as in evaluate(truth=y, predicted=y_pred): R puts the "
                "predictions first and scikit-learn the truth, and a swap would go unseen."
            )
        if foreign := [
            f"{_FOR_SCIKIT_LEARNS_NAMES[name]} for {name}"
            for name in keywords
            if name in _FOR_SCIKIT_LEARNS_NAMES
        ]:
            raise TypeError(f"evaluate takes {', '.join(foreign)}.")
        return evaluate(*positional, **keywords)

    return hinted


def checked(
    datasets: list[Dataset], evaluation: EvaluationRecord, everything: bool = False
) -> EvaluationRecord:
    """Return the evaluation with R's check of it. `everything` checks the drop-ins too.

    What an engine summed cannot go to R, so the engine also sums a sample of the rows, which can.
    """
    from rbridge_metrics._parity.checking import check  # loads the drop-ins

    parity, reduction = check(datasets, evaluation, everything), datasets[0].reduction
    unchecked = distinct(where(parity.checks, reason=ON_A_SAMPLE), "measure")
    if reduction is None or not (unchecked or everything):
        return replace(evaluation, parity=parity)

    raw = reduction.raw_sample()
    settings = Settings(only=unchecked or list(evaluation.setup.measures), bootstrap=0)
    summed = evaluate_datasets([reduction.reduced_sample()], settings)
    # Its intervals rest on the engine's blocks or bands, and not on these rows.
    summed = replace(
        summed,
        figures=[figure._replace(method=None) for figure in summed.figures],
        comparisons=[pair._replace(method=None) for pair in summed.comparisons],
    )
    on_a_sample = say("note.on_a_sample", rows=raw.rows_used)
    of_sample = [
        row._replace(note=sentences_in_order(on_a_sample, row.note), reason=ON_A_SAMPLE)
        for row in check([raw], summed, everything).checks
    ]
    return replace(evaluation, parity=replace(parity, checks=parity.checks + of_sample))


@with_hints
@documented(in_full=True)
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
    low_is_positive: bool | Sequence[str] = False,
    grade: Any = None,
    time: Any = None,
    horizon: float | Sequence[float] | None = None,
    development: Any = None,
    main_split: Any = None,
    split_order: Sequence[Any] | None = None,
    previous: str | os.PathLike[str] | Evaluation | None = None,
    pool: Any = None,
    imputation: Any = None,
    estimator: Any = None,
    cv: Any = None,
) -> Evaluation:
    """Evaluate the predictions of one or more models.

    Args:
        data: A data frame, a lazy frame or the path of a file. The other arguments then name its
            columns. Without `data`, they are lists, arrays or Series. With `estimator`, it has the
            features, and the other arguments may be either.
        ...
        check_r: Whether to have R recompute the figures. `"all"` also compares the `caret` and
            `rocr` modules with R on these rows.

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
    spec = Spec.of(locals())
    if check_r not in (True, False, "all"):
        raise InputError(f'check_r must be {true_or_false()}, or "all", not {as_typed(check_r)}.')
    if check_r:
        _r.start_early()
    datasets, evaluation = read_and_evaluate(spec)
    return Evaluation(checked(datasets, evaluation, check_r == "all") if check_r else evaluation)


def read_and_evaluate(spec: Spec) -> tuple[list[Dataset], EvaluationRecord]:
    """Return the rows at each horizon and their evaluation: all of `evaluate` but R's check."""
    settings, earlier = Settings.parse(spec), Earlier.read(spec.previous)
    announce("Reading the predictions")
    if spec.estimator is None and spec.cv is None:
        datasets = read_at_each_horizon(spec)
    else:
        datasets = [read_with_estimators(spec)]
    evaluation = evaluate_datasets(datasets, settings, earlier)

    inputs = [Path(spec.data).resolve()] if is_path(spec.data) else []
    if earlier is not None and earlier.path is not None:
        inputs.append(earlier.path)
    # A script reads the predictions from the user's data, where an estimator's are not.
    script = script_for(datasets[-1]) if spec.estimator is None else None
    return datasets, replace(evaluation, script=script, inputs=tuple(inputs))
