"""The arguments of `evaluate`, each declared and documented once.

The flags, the TOML keys and the docstrings are made from these declarations. Nothing heavy is
imported here, so that `rbridge --help` is quick.
"""
# ruff: noqa: RUF009 (each default is a `field`)

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from numbers import Real
from textwrap import fill
from typing import Any, Literal, NamedTuple, TypeVar

from rbridge_metrics._errors import InputError
from rbridge_metrics._phrases import as_typed, listed, option, true_or_false

Function = TypeVar("Function", bound=Callable[..., Any])
# The arguments of "Estimators" are Python objects, and so have no flag, TOML key or form in R.
Group = Literal["Columns and classes", "Figures", "Reading a file", "Estimators"]
# How a flag is written. `_cli/options.py` reads each form.
Form = Literal[
    "text", "number", "whole", "repeated", "one or repeated", "a,b,c", "repeated a,b,c",
    "name=text", "name=number", "model=a,b,c", "model=column", "model=number", "pair=number",
    "repeated or a,b,c", "switch or repeated", "numbers", "repeated or model=a,b,c",
]  # fmt: skip


class Argument(NamedTuple):
    meaning: str
    in_python: str = ""  # follows the meaning in a docstring
    as_flag: str = ""  # and this follows it in --help
    form: Form = "text"
    group: Group = "Columns and classes"
    choices: tuple[str, ...] = ()
    is_key: bool = False  # a column that belongs to the rows, and not to one model
    of_some_tasks: bool = False  # it is refused unless the task lists it in its `arguments`

    def default(self, value: Any = None) -> Any:
        return field(default=value, metadata={"argument": self})


@dataclass(frozen=True)
class Spec:
    """What to evaluate and how, as the user gave it. A column is a name, or else its values."""

    data: Any = None
    truth: Any = Argument("The observed values or classes.").default()
    predicted: Any = Argument(
        "The predicted values or classes.",
        in_python="For several models, pass a list of columns or a mapping from each model's name.",
        as_flag="Repeat it for several models.",
        form="repeated",
    ).default()
    score: Any = Argument(
        "A probability, or any number that rises with the positive class.",
        in_python="Several models are given as for `predicted`. With several horizons, map each "
        'model to its risk at each: `{"full": ["risk1", "risk3"]}`.',
        as_flag="Repeat it for several models. With several horizons, write MODEL=risk1,risk3.",
        form="repeated or model=a,b,c",
        of_some_tasks=True,
    ).default()
    probabilities: Any = Argument(
        "One column for each class, named after it (`setosa` or `.pred_setosa`). The predicted "
        "class is the most probable one, or the first of those that tie.",
        in_python="A `predict_proba` array needs `levels` too. For several models, pass a mapping.",
        as_flag="Write a,b,c, or NAME=a,b,c for each of several models.",
        form="model=a,b,c",
        of_some_tasks=True,
    ).default()
    positive: Any = Argument(
        "The event class. You may leave it out only if the labels are 0/1 or true/false, or if the "
        "score's column is named after a class.",
        of_some_tasks=True,
    ).default()
    levels: Any = Argument(
        "All the classes, in order. The default is the order of a factor, or else the order that "
        "R's `factor()` would give.",
        as_flag="Write a,b,c.",
        form="a,b,c",
        of_some_tasks=True,
    ).default()
    task: str | None = Argument(
        "`regression`, `binary`, `multiclass` or `survival`. It is needed only when the data "
        "leaves it unclear, as with whole numbers that could be amounts or classes."
    ).default()
    threshold: Any = Argument(
        "A row is predicted positive when its score is at least this, unless `predicted` is given "
        "too. The default is 0.5 for probabilities. Of several, the first decides the classes.",
        in_python="A mapping gives each model its own.",
        as_flag="MODEL=0.2 sets one model's.",
        form="model=number",
        of_some_tasks=True,
    ).default()
    costs: Any = Argument(
        "The cost of each kind of error.",
        in_python="Pass `{(truth, predicted): cost}`, or a frame with the truth in its index.",
        as_flag="Write TRUTH:PREDICTED=COST, such as yes:no=5,no:yes=1.",
        form="pair=number",
        group="Figures",
        of_some_tasks=True,
    ).default()
    prevalence: float | None = Argument(
        "The share of events in the population. PPV, NPV and net benefit are then also given at "
        "this prevalence, as a case-control sample needs.",
        form="number",
        group="Figures",
        of_some_tasks=True,
    ).default()
    threshold_for: Mapping[str, float] | None = Argument(
        "Find the threshold that reaches a `precision`, `recall` or `specificity`.",
        in_python='Pass `{"precision": 0.8}`.',
        as_flag="Write precision=0.8.",
        form="name=number",
        group="Figures",
        of_some_tasks=True,
    ).default()
    low_is_positive: Any = Argument(
        "A low score means the event, as with scorecard points.",
        in_python="`True` says so of every model, and a list of names of those alone.",
        as_flag="To say so of one model alone, put its name after the flag, and repeat that.",
        form="switch or repeated",
        of_some_tasks=True,
    ).default()
    grade: Any = Argument(
        "Each row's risk grade, for the calibration table and the first model's `psi`. The default "
        "is tenths of the baseline's scores. In a regression, each row's pool.",
        in_python="A mapping gives each model its own.",
        as_flag="MODEL=COLUMN sets one model's.",
        form="model=column",
        of_some_tasks=True,
    ).default()
    split: Any = Argument(
        "Each row's split, such as `train` and `test`, or its period, such as `Jan-25`.",
        is_key=True,
    ).default()
    development: Any = Argument(
        "The splits that the model was built on, which gates skip. The default is those whose "
        "label says so, as `Train_2022` does.",
        in_python="`False` says that there are none, also where there is no `split`.",
        as_flag="Repeat it for several.",
        form="repeated",
    ).default()
    split_order: Any = Argument(
        "The splits in order of time, where their labels do not show it as dates with a year do. "
        "Without an order there is no latest split, and no baseline but the development rows.",
        as_flag="Repeat it for each, the earliest first, or write a,b,c.",
        form="repeated or a,b,c",
    ).default()
    main_split: Any = Argument(
        "The split of the headline figures and single charts. The default is the one named as "
        "test rows, or else `held_out`: all held-out rows together.",
        in_python="`value` and `to_dict` mean it too, but by default the latest period.",
    ).default()
    by: Any = Argument(
        "Each row's subgroup. Several columns give the groups of each in turn.",
        form="one or repeated",
        is_key=True,
    ).default()
    fold: Any = Argument(
        "Each row's cross-validation fold. Several columns are crossed.",
        form="one or repeated",
        is_key=True,
    ).default()
    model: Any = Argument(
        "Each row's model, for data in long format. Add `id` to have the models compared.",
        is_key=True,
    ).default()
    id: Any = Argument(
        "Each row's case or subject. Rows that share an id count as one unit in the intervals.",
        is_key=True,
    ).default()
    weights: Any = Argument("Sampling weights.", is_key=True).default()
    counts: Any = Argument(
        "Frequency weights: how many times each row occurs.", is_key=True
    ).default()
    time: Any = Argument(
        "The follow-up times of a time-to-event outcome. `truth` is then the status, and `score` "
        "the predicted risk of the event by `horizon`.",
        is_key=True,
        of_some_tasks=True,
    ).default()
    horizon: Any = Argument(
        "The time at which those risks are judged, or several.",
        as_flag="Repeat it for several.",
        form="numbers",
        of_some_tasks=True,
    ).default()
    missing: str = Argument(
        "`raise`, the default, makes a missing value an error. `drop` leaves such rows out, and "
        "reports how many there were.",
        choices=("raise", "drop"),
    ).default("raise")
    truth_in: str | None = Argument(
        "Says that the data is a confusion matrix, with the truth in its `rows` or its `columns`.",
        choices=("rows", "columns"),
    ).default()
    measures: Sequence[str] | None = Argument(
        "Compute only these measures, and no curves. `all` computes the optional measures as well "
        "as the default ones.",
        as_flag="Write auc,brier. `rbridge measures` lists them.",
        form="repeated a,b,c",
        group="Figures",
    ).default()
    headline: Sequence[str] | None = Argument(
        "The measures on page one of the report. The first decides which model is best.",
        as_flag="Write gini,ks.",
        form="repeated a,b,c",
        group="Figures",
    ).default()
    require: Sequence[str] | None = Argument(
        'Gates that every model must meet in every held-out split, such as `"auc.low>=0.75"`.',
        in_python="Their outcome is in `Evaluation.requirements`.",
        as_flag="The exit status is 1 if one is not met.",
        form="repeated",
        group="Figures",
    ).default()
    warn: Sequence[str] | None = Argument(
        "Gates that show amber when they are not met, and do not fail a command.",
        form="repeated",
        group="Figures",
    ).default()
    previous: Any = Argument(
        "The JSON file of an earlier evaluation, to show and to gate the change from it.",
        in_python="An `Evaluation` will do too.",
        group="Figures",
    ).default()
    pool: Any = Argument(
        "Each row's centre or study. They are subgroups, which also get a random-effects mean.",
        group="Figures",
    ).default()
    imputation: Any = Argument(
        "Each row's imputed copy of the data. The copies are combined by Rubin's rules. mice's "
        "`.imp` needs no naming.",
        group="Figures",
        is_key=True,
    ).default()
    conf_level: float = Argument(
        "The confidence level of all intervals, which is at least 0.5.",
        as_flag="The default is 0.95.",
        form="number",
        group="Figures",
    ).default(0.95)
    intervals: Any = Argument(
        "Methods in place of the defaults. `standard` gives those for large samples at any size.",
        in_python='For single methods, pass `{"proportion": "wilson"}`.',
        as_flag="For single methods, write proportion=wilson.",
        form="name=text",
        group="Figures",
    ).default()
    bootstrap: int | None = Argument(
        "The number of bootstrap replicates, or 0 for none. The default is 2,000 to 10,000, "
        "with a limit on the work for large inputs.",
        form="whole",
        group="Figures",
    ).default()
    seed: int = Argument(
        "The seed of the bootstrap. The same seed gives the same output.",
        form="whole",
        group="Figures",
    ).default(0)
    engine: str | None = Argument(
        "`duckdb` has DuckDB summarise a file, folder or glob that is larger than memory.",
        group="Figures",
        choices=("duckdb",),
    ).default()
    sheet: str | None = Argument(
        "The worksheet of an Excel file, or the object of an .RData file, to read.",
        group="Reading a file",
    ).default()
    delimiter: str | None = Argument(
        "The delimiter of a text file, if it cannot be detected.", group="Reading a file"
    ).default()
    decimal: str | None = Argument(
        "The decimal mark of a text file, if it cannot be detected.", group="Reading a file"
    ).default()
    estimator: Any = Argument(
        "A fitted scikit-learn estimator or pipeline, or anything with its `predict` methods. For "
        "several, pass a mapping from each one's name. Its features are the columns that it was "
        "fitted to, or else those that no argument names.",
        group="Estimators",
    ).default()
    cv: Any = Argument(
        "Cross-validate copies of the estimators, all on the same folds: a number of folds, a "
        "splitter, or a list of (train, test) positions. Rows that share an `id` stay in one fold.",
        group="Estimators",
    ).default()

    # The rest are no arguments: they say what the package itself knows of the ones above.
    levels_are_sorted: bool = False  # we or an estimator listed them, so their order means nothing
    horizons: tuple[float, ...] = ()  # several, in the user's order; `horizon` is then one of them

    @classmethod
    def of(cls, parameters: Mapping[str, Any]) -> "Spec":
        """Return the Spec of a public function's parameters, which may lack some and
        have others.
        """
        return cls(**{f.name: parameters[f.name] for f in fields(cls) if f.name in parameters})

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            require_choice(name, getattr(self, name), choices, optional=name != "missing")
        if getattr(getattr(self.threshold, "index", None), "inferred_type", None) == "string":
            object.__setattr__(self, "threshold", self.threshold.to_dict())  # a Series, by model
        object.__setattr__(self, "low_is_positive", _true_or_names(self.low_is_positive))
        for name in ("development", "main_split", "split_order"):
            is_given = getattr(self, name) is not None and getattr(self, name) is not False
            if is_given and self.split is None:
                raise InputError(f"{option(name)} names a split, so pass {option('split')} too.")
        require_number("prevalence", self.prevalence, 0, 1)
        require_levels(self.levels)

    def is_low_positive(self, model: str) -> bool:
        """Return whether a low score of this model means the event."""
        return self.low_is_positive is True or model in (self.low_is_positive or ())


def as_list(given: Any) -> list[Any]:
    """Return the values of an argument that takes one or several."""
    is_several = hasattr(given, "__iter__") and not isinstance(given, str | bytes)
    return list(given) if is_several else [given]


def _true_or_names(given: Any) -> Literal[True] | tuple[str, ...] | None:
    if given is None:
        return None
    values = as_list(given)
    if all(isinstance(value, str) for value in values) and not isinstance(given, Mapping):
        return tuple(values) or None
    if len(values) == 1 and values[0] in (True, False):
        return True if values[0] else None
    raise InputError(
        f"{option('low_is_positive')} must be {true_or_false()}, or name models, not "
        f"{as_typed(given)}."
    )


ARGUMENTS: dict[str, Argument] = {
    declared.name: declared.metadata["argument"] for declared in fields(Spec) if declared.metadata
}
IN_PYTHON_ONLY = tuple(
    name for name, argument in ARGUMENTS.items() if argument.group == "Estimators"
)
KEYS = tuple(name for name, argument in ARGUMENTS.items() if argument.is_key)
TASK_ARGUMENTS = tuple(name for name, argument in ARGUMENTS.items() if argument.of_some_tasks)
_CHOICES = {name: argument.choices for name, argument in ARGUMENTS.items() if argument.choices}


def documented(in_full: bool) -> Callable[[Function], Function]:
    """Put the arguments that a docstring does not explain itself in place of its `...`.

    Unless they are given `in_full`, they are listed five to a line, and refer to `evaluate`.
    """

    def completed(function: Function) -> Function:
        text = inspect.getdoc(function) or ""
        taken = inspect.signature(function).parameters
        names = [name for name in ARGUMENTS if name in taken and f"    {name}: " not in text]
        if in_full:
            lines = [
                f"{name}: {ARGUMENTS[name].meaning} {ARGUMENTS[name].in_python}" for name in names
            ]
        else:
            batches = [names[start : start + 5] for start in range(0, len(names), 5)]
            lines = [f"{', '.join(batch)}: As for `evaluate`." for batch in batches]
        wrapped = [
            fill(line.strip(), 96, initial_indent=" " * 4, subsequent_indent=" " * 8)
            for line in lines
        ]
        function.__doc__ = text.replace("\n    ...\n", "\n" + "\n".join(wrapped) + "\n", 1)
        return function

    return completed


def require_choice(
    name: str, value: object, choices: tuple[str, ...], optional: bool = True
) -> None:
    if not (value is None and optional) and not (isinstance(value, str) and value in choices):
        raise InputError(f"{option(name)} must be one of {listed(choices)}, not {as_typed(value)}.")


def require_number(
    name: str, value: Any, above: float = -math.inf, below: float = math.inf, optional: bool = True
) -> None:
    if (value is None and optional) or (isinstance(value, Real) and above < float(value) < below):
        return
    wanted = "a finite number" if below == math.inf else f"between {above} and {below}"
    raise InputError(f"{option(name)} must be {wanted}, not {as_typed(value)}.")


def require_levels(levels: Any) -> None:
    is_sequence = hasattr(levels, "__len__") and not isinstance(levels, str | set | Mapping)
    if not (levels is None or is_sequence):
        raise InputError(f"{option('levels')} must list the classes in order.")
