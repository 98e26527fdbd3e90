"""Which split is which: the development rows, the baseline, the main split, and their order."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._data import periods
from rbridge_metrics._data.column import Column
from rbridge_metrics._data.labels import Finder, declared_order, in_order, is_number, naturally
from rbridge_metrics._data.request import Request
from rbridge_metrics._errors import InputError, listed, option, quoted, suggestion

Place = tuple[str | None, str | None]  # a split and a group

# What a label may say of its rows, in the order in which such rows are used. Beside training
# rows, `dev` is a validation set.
_TRAINING, _DEVELOPMENT, _VALIDATION, _TEST, _LATER = range(5)
_STAGES = {
    **dict.fromkeys(["train", "training", "fit", "analysis"], _TRAINING),
    **dict.fromkeys(["dev", "development", "derivation"], _DEVELOPMENT),
    **dict.fromkeys(["val", "valid", "validation", "assessment"], _VALIDATION),
    **dict.fromkeys(["test", "testing", "holdout", "heldout"], _TEST),
    **dict.fromkeys(["oot", "outoftime"], _LATER),
}
_WEEKS_IN_HALF_A_YEAR = 26
_FILLERS = ("set", "data", "dataset", "sample", "rows", "cohort", "split", "period")


@dataclass(frozen=True)
class Splits:
    """All are empty when the rows have no splits."""

    labels: list[str] = field(default_factory=list)  # in order, with those that lost every row
    development: list[str] = field(default_factory=list)  # only these are exempt from gates
    baseline: list[str] = field(default_factory=list)  # the same, or else the earliest period
    main: str | None = None  # curves, findings and `value` are about these rows
    latest: str | None = None  # of those held out; None if their order is not known
    pending: list[str] = field(default_factory=list)  # the last periods, still without outcomes

    @property
    def held_out(self) -> list[str]:
        return [label for label in self.labels if label not in self.development]

    @property
    def reference(self) -> str | None:
        """The split that the figures of the others are subtracted from."""
        return self.baseline[-1] if self.baseline else None

    def is_after_baseline(self, split: str | None) -> bool:
        return bool(self.baseline) and split is not None and split not in self.baseline


def settle(
    request: Request, column: Column, with_rows: Sequence[str], left_out: dict[Place, bool]
) -> Splits:
    """`left_out` says of each place that lost rows whether any of them had an outcome."""
    labels = in_order(dict.fromkeys([*with_rows, *(split for split, _ in left_out if split)]))
    chosen = _chosen_order(column, labels)
    development = _development(request.development, chosen or naturally(labels))
    others = [label for label in chosen or labels if label not in development]
    held_out, in_time = (others, others) if chosen else _in_order_of_use(others)
    is_dated = len(held_out) > 1 and in_time == held_out
    is_named = any(stage_of(label) in (_VALIDATION, _TEST) for label in held_out)
    if (
        request.development is None
        and len(labels) > 1
        and not (development or is_dated or is_named)
    ):
        raise InputError(
            f"{column} has the labels {listed(labels, 6)}, which say neither which rows the model "
            f"was built on nor in what order they come. Name those rows in "
            f"{option('development')}, or pass {option('development', False)} if all "
            "are held out."
        )
    without_outcomes = set(held_out) - {*with_rows, *(s for (s, _), had in left_out.items() if had)}
    periods_in_order = in_time or []
    return Splits(
        labels=chosen or [*development, *held_out],
        development=development,
        baseline=development or held_out[:is_dated],
        main=_main(request.main_split, [each for each in held_out if each in with_rows], with_rows),
        latest=held_out[-1] if held_out and (in_time is not None or len(held_out) == 1) else None,
        pending=[
            label
            for place, label in enumerate(periods_in_order)
            if without_outcomes.issuperset(periods_in_order[place:])
        ],
    )


def _chosen_order(column: Column, labels: list[str]) -> list[str] | None:
    """That of a factor, unless it is only the alphabet's, which nobody chose."""
    declared = [label for label in declared_order(column) or () if label in labels]
    is_ordered = isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered
    return declared if is_ordered or declared not in ([], labels, sorted(labels)) else None


def _development(given: Any, labels: list[str]) -> list[str]:
    if given is None:
        by_stage = (
            [e for e in labels if stage_of(e) == stage] for stage in (_TRAINING, _DEVELOPMENT)
        )
        named = next(filter(None, by_stage), [])
    else:
        is_several = isinstance(given, list | tuple | set | np.ndarray | pd.Index | pd.Series)
        wanted = [] if given is False else given if is_several else [given]
        found = {_label("development", each, labels) for each in wanted}
        named = [label for label in labels if label in found]
    return _in_order_of_use(named)[0]


def _main(given: Any, held_out: list[str], with_rows: Sequence[str]) -> str:
    if given is not None:
        return _label("main_split", given, with_rows)
    return ([label for label in held_out if stage_of(label) == _TEST] or held_out or with_rows)[-1]


def _label(argument: str, given: Any, labels: Sequence[str]) -> str:
    if (place := Finder(labels)(given)) is None:
        raise InputError(
            f"{option(argument)} names {quoted(given)}, but no such split has rows to evaluate. "
            + suggestion(given, labels)
        )
    return labels[place]


def stage_of(label: str) -> int | None:
    """Only if it says so plainly: `Train_2022` does, and `not_train` or `train+test` does not."""
    said = (w for w in periods.words(label) if w not in _FILLERS and not periods.is_of_a_date(w))
    name = "".join(said)
    return _STAGES.get(name, _STAGES.get(name.removesuffix("set").removesuffix("data")))


def _in_order_of_use(labels: list[str]) -> tuple[list[str], list[str] | None]:
    """All labels, and those of them that are periods; None if the order is only the alphabet's."""
    dated = [label for label in labels if any(map(periods.is_of_a_date, periods.words(label)))]
    in_time = _in_order_of_time(dated)
    stages = {label: stage_of(label) for label in naturally(labels) if label not in dated}
    named = sorted(stages, key=lambda label: stages[label] or _DEVELOPMENT)
    is_known = len(set(stages.values()) - {None}) == len(named) and in_time is not None
    # A test set comes before the periods of use, but nothing places it beside `Validation 2023`.
    is_mixed = named and dated and (_LATER in stages.values() or any(map(stage_of, dated)))
    return [*named, *(in_time or naturally(dated))], in_time if is_known and not is_mixed else None


def _in_order_of_time(labels: list[str]) -> list[str] | None:
    """Periods, or labels that count, as `wave2` and `2024-W09` do; but not 0 and 1."""
    said = {
        label: [
            w for w in periods.words(label) if stage_of(label) is None or periods.is_of_a_date(w)
        ]
        for label in labels
    }
    if len(labels) < 2 or (in_time := periods.in_order_of_time(said)):
        return in_time if len(labels) > 1 else labels
    if all(map(is_number, labels)):
        return None if {float(label) for label in labels} == {0, 1} else in_order(labels)
    if len(set(map(len, said.values()))) > 1:
        return None
    varying = [each for each in zip(*said.values(), strict=True) if len(set(each)) > 1]
    if not all(word.removeprefix("m").isdecimal() for each in varying for word in each):
        return None
    if len(varying) != 1 and not (varying and all(len(year) == 4 for year in varying[0])):
        return None
    if len(varying) == 1 and {"w", "wk", "week"} & {*said[labels[0]]}:
        weeks = sorted(map(int, varying[0]))
        if max(np.diff(weeks)) > _WEEKS_IN_HALF_A_YEAR:
            raise periods.AmbiguousOrder(labels, periods.NEW_YEAR)
    numbers = (
        [int(word.removeprefix("m")) for word in each] for each in zip(*varying, strict=True)
    )
    return [label for _, label in sorted(zip(numbers, labels, strict=True))]
