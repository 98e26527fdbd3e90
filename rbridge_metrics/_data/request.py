"""The arguments that say where the rows are and what they mean."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._errors import InputError, listed, option, quoted

KEYS = ("split", "by", "fold", "model", "id", "weights", "counts", "time")
KEY_NAMES: dict[str, Any] = {"split": "split", "by": "group", "fold": "fold"}  # in results
ROUNDED_SUM = 0.020001  # probabilities printed to two decimals miss 1 by about this much
MOST_THRESHOLDS = 100
# Those that only some tasks take.
TASK_ARGUMENTS: tuple[str, ...] = (
    "score",
    "probabilities",
    "positive",
    "levels",
    "threshold",
    "costs",
)
TASK_ARGUMENTS += ("prevalence", "threshold_for", "low_is_positive", "grade", "time", "horizon")


@dataclass(frozen=True)
class Request:
    """The data arguments of `evaluate`, as given."""

    data: Any = None
    truth: Any = None
    predicted: Any = None
    score: Any = None
    probabilities: Any = None
    positive: Any = None
    levels: Any = None
    task: str | None = None
    threshold: Any = None  # a number, several, or a mapping from each model to either
    costs: Any = None
    prevalence: float | None = None
    threshold_for: Any = None
    split: Any = None
    by: Any = None
    fold: Any = None
    model: Any = None
    id: Any = None
    weights: Any = None
    counts: Any = None
    missing: str = "raise"
    truth_in: str | None = None
    sheet: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    engine: str | None = None
    low_is_positive: bool | None = None
    grade: Any = None
    time: Any = None
    horizon: float | None = None
    development: Any = None  # a label, several, or False for none
    main_split: Any = None

    def __post_init__(self) -> None:
        require_choice("missing", self.missing, ("raise", "drop"), optional=False)
        require_choice("truth_in", self.truth_in, ("rows", "columns"))
        require_choice("engine", self.engine, ("duckdb",))
        if isinstance(self.threshold, pd.Series) and self.threshold.index.inferred_type == "string":
            object.__setattr__(self, "threshold", self.threshold.to_dict())  # a Series, by model
        if self.threshold is not None:
            by_model = isinstance(self.threshold, Mapping)
            for each in self.threshold.values() if by_model else [self.threshold]:
                thresholds_in(each)
        if self.low_is_positive not in (None, False, True):
            raise InputError(
                f"{option('low_is_positive')} must be true or false, not {self.low_is_positive!r}."
            )
        for name in ("development", "main_split") if self.split is None else ():
            if getattr(self, name) is not None and getattr(self, name) is not False:
                raise InputError(f"{option(name)} names a split, so pass {option('split')} too.")
        require_number("prevalence", self.prevalence, 0, 1)
        if self.levels is not None and (
            isinstance(self.levels, str | set | Mapping) or not hasattr(self.levels, "__len__")
        ):
            raise InputError(f"{option('levels')} must list the classes in order.")


def thresholds_in(given: Any) -> list[Any]:
    """One model's thresholds, of which the first decides the classes."""
    is_list = isinstance(given, list | tuple | range) or bool(getattr(given, "shape", ()))
    values = (
        list(given if isinstance(given, list | tuple) else np.asarray(given))
        if is_list
        else [given]
    )
    if not 1 <= len(values) <= MOST_THRESHOLDS:
        raise InputError(
            f"{option('threshold')} takes 1 to {MOST_THRESHOLDS} numbers, not {len(values):,}."
        )
    for value in values:
        require_number("threshold", value, -np.inf, np.inf, optional=False)
    return values


def require_choice(
    name: str, value: object, choices: tuple[str, ...], optional: bool = True
) -> None:
    if not (value is None and optional) and not (isinstance(value, str) and value in choices):
        raise InputError(f"{option(name)} must be one of {listed(choices)}, not {quoted(value)}.")


def require_number(
    name: str, value: Any, above: float, below: float, optional: bool = True
) -> None:
    if (value is None and optional) or (isinstance(value, Real) and above < float(value) < below):
        return
    wanted = "a finite number" if below == float("inf") else f"between {above} and {below}"
    raise InputError(f"{option(name)} must be {wanted}, not {value!r}.")
