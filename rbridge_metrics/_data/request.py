"""The arguments that say where the rows are and what they mean."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

from rbridge_metrics._errors import InputError, listed, option, quoted

KEYS = ("split", "by", "fold", "model", "id", "weights", "counts", "time", "grade")
KEY_NAMES: dict[str, Any] = {"split": "split", "by": "group", "fold": "fold"}  # in results
ROUNDED_SUM = 0.020001  # probabilities printed to two decimals miss 1 by about this much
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
    threshold: float | None = None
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

    def __post_init__(self) -> None:
        require_choice("missing", self.missing, ("raise", "drop"), optional=False)
        require_choice("truth_in", self.truth_in, ("rows", "columns"))
        require_choice("engine", self.engine, ("duckdb",))
        require_number("threshold", self.threshold, -float("inf"), float("inf"))
        require_number("prevalence", self.prevalence, 0, 1)
        if self.levels is not None and (
            isinstance(self.levels, str | set | Mapping) or not hasattr(self.levels, "__len__")
        ):
            raise InputError(f"{option('levels')} must list the classes in order.")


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
