"""Which split is which: the development rows, the baseline, the main split, and their order."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from dateutil.parser import parserinfo

from rbridge_metrics._data.columns import (
    Column,
    Finder,
    declared_order,
    in_order,
    is_number,
    naturally,
)
from rbridge_metrics._errors import InputError, listed, option, quoted, suggestion
from rbridge_metrics._spec import Spec

_MONTHS = parserinfo()
_TOKEN = re.compile(r"(?<![a-z])[qhm]\d\d?(?!\d)|\d[qh](?![a-z])|[^\W\d_]+|\d+")
_MONTHS_IN = {"q": 3, "h": 6, "m": 1}
_MIDNIGHT = re.compile(r"[ t]0?0:00(:00(\.0+)?)?(z|\+00:00)?$")
_YEARS = range(1900, 2100)
NEW_YEAR = "without years, they may run into a new year"
# In these layouts, `m7` stands for July, Q3 or H2.
_PLAIN = (
    *("%Y", "%Y %m", "%m %Y", "%Y%m", "%m%Y", "%Y %m %d", "%Y%m%d", "%Y %m %d %H %M %S"),
    *("%Y m%m", "m%m %Y", "%d m%m %Y", "m%m %d %Y", "%Y m%m %d", "%d m%m %y", "m%m %d %y"),
)
_SHORT_YEARS = ("m%m %y", "%y m%m")
_DAY_FIRST = (*_PLAIN, *_SHORT_YEARS, "%d %m %Y", "%d %m %y", "%m %y", "%m%y")
_MONTH_FIRST = (*_PLAIN, *_SHORT_YEARS, "%m %d %Y", "%m %d %y", "%y %m", "%y%m")
_WITHOUT_YEARS = ("m%m", "m%m %d", "%d m%m")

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


class AmbiguousOrder(InputError):
    def __init__(self, labels: Sequence[str], why: str) -> None:
        super().__init__(
            f"The order in time of {listed(labels, 4)} is unclear: {why}. Write the labels of "
            f"{option('split')} like 2025-01 or 2025-01-31, or pass them as an ordered factor."
        )


def label_words(label: str) -> list[str]:
    """In lower case, with each month, quarter or half year as the month that begins it."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label).casefold()
    return [_as_month(token) for token in _TOKEN.findall(_MIDNIGHT.sub("", spaced))]


def _as_month(token: str) -> str:
    if month := _MONTHS.month(token):
        return f"m{month}"
    if part := re.fullmatch(r"([qhm])(\d+)|(\d)([qh])", token):
        unit, number = part[1] or part[4], int(part[2] or part[3])
        return f"m{(number - 1) * _MONTHS_IN[unit] + 1}"
    return token


def is_of_a_date(word: str) -> bool:
    return word[-1].isdigit()


def in_order_of_time(labels: dict[str, list[str]]) -> list[str] | None:
    """Labels, each with its words. None unless they are distinct periods, however they are read."""
    others = {tuple(word for word in each if not is_of_a_date(word)) for each in labels.values()}
    if len(others) != 1 or len(labels) < 2:
        return None
    texts = pd.Series({k: " ".join(filter(is_of_a_date, each)) for k, each in labels.items()})
    readings = [times for each in (_DAY_FIRST, _MONTH_FIRST) if (times := _read(texts, each))]
    # `Jan 05, Jan 19, Feb 02` as months of those years would leave years out.
    is_sparse = all(max(np.diff([*times.values()])) > 366 for times in readings)
    if is_sparse and (days := _read(texts, _WITHOUT_YEARS)):
        first, *_, last = days.values()
        if max(np.diff([*days.values()])) > first + 365 - last + 3 and not readings:
            raise AmbiguousOrder(list(labels), NEW_YEAR)
        readings.append(days)
    if any(list(one) != list(other) for one, other in pairwise(readings)):
        raise AmbiguousOrder(list(labels), "either number may be the day, the month or the year")
    return list(readings[0]) if readings else None


def _read(texts: "pd.Series[str]", layouts: tuple[str, ...]) -> dict[str, float]:
    """Each label's time in days, earliest first. Empty unless the layouts tell them all apart."""
    days: dict[str, float] = {}
    for layout in layouts:
        # Without separators, a shorter number would be read as a date with one-digit parts.
        fits = (
            " " in layout or "m%" in layout or texts.str.len() == len(layout) + 2 * ("%Y" in layout)
        )
        times = pd.to_datetime(texts.where(fits | texts.isna()), format=layout, errors="coerce")
        for label, time in times[times.dt.year.isin(_YEARS)].items():
            days.setdefault(str(label), time.to_julian_date())
    is_whole = len(set(days.values())) == len(texts)
    return dict(sorted(days.items(), key=lambda item: item[1])) if is_whole else {}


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
    spec: Spec, column: Column, with_rows: Sequence[str], left_out: dict[Place, bool]
) -> Splits:
    """`left_out` says of each place that lost rows whether any of them had an outcome."""
    labels = in_order(dict.fromkeys([*with_rows, *(split for split, _ in left_out if split)]))
    chosen = _chosen_order(column, labels)
    development = _development(spec.development, chosen or naturally(labels))
    others = [label for label in chosen or labels if label not in development]
    held_out, in_time = (others, others) if chosen else _in_order_of_use(others)
    is_dated = len(held_out) > 1 and in_time == held_out
    is_named = any(stage_of(label) in (_VALIDATION, _TEST) for label in held_out)
    if spec.development is None and len(labels) > 1 and not (development or is_dated or is_named):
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
        main=_main(spec.main_split, [each for each in held_out if each in with_rows], with_rows),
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
    said = (w for w in label_words(label) if w not in _FILLERS and not is_of_a_date(w))
    name = "".join(said)
    return _STAGES.get(name, _STAGES.get(name.removesuffix("set").removesuffix("data")))


def _in_order_of_use(labels: list[str]) -> tuple[list[str], list[str] | None]:
    """All labels, and those of them that are periods; None if the order is only the alphabet's."""
    dated = [label for label in labels if any(map(is_of_a_date, label_words(label)))]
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
        label: [w for w in label_words(label) if stage_of(label) is None or is_of_a_date(w)]
        for label in labels
    }
    if len(labels) < 2 or (in_time := in_order_of_time(said)):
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
            raise AmbiguousOrder(labels, NEW_YEAR)
    numbers = (
        [int(word.removeprefix("m")) for word in each] for each in zip(*varying, strict=True)
    )
    return [label for _, label in sorted(zip(numbers, labels, strict=True))]
