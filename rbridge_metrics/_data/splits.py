"""Which split is which: the development rows, the baseline, the main split, and their order."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import pairwise
from typing import Any

from dateutil.parser import parserinfo

from rbridge_metrics._data.coding import declared_order, is_ordered_factor
from rbridge_metrics._data.columns import Column
from rbridge_metrics._data.labels import Finder
from rbridge_metrics._data.order import Extent, begins_midway, by_count, by_date, month_named
from rbridge_metrics._errors import InputError
from rbridge_metrics._phrases import listed, option, quoted, suggestion
from rbridge_metrics._spec import Spec, as_list

Place = tuple[str | None, str | None]  # a split and a group
HELD_OUT = "held_out"  # as a split: all held-out rows that have outcomes, together


class Stage(IntEnum):
    """What a label may say of its rows. Tables list such splits in this order."""

    TRAINING = 0
    DEVELOPMENT = 1  # training rows or, beside those, a validation set
    UNCLEAR = 2  # training rows to some, and held-out rows to others
    VALIDATION = 3
    TEST = 4
    OUT_OF_TIME = 5


_STAGES = {
    **dict.fromkeys(["train", "training"], Stage.TRAINING),
    **dict.fromkeys(["dev", "development", "derivation"], Stage.DEVELOPMENT),
    **dict.fromkeys(["fit", "analysis"], Stage.UNCLEAR),
    **dict.fromkeys(["val", "valid", "validation", "assessment"], Stage.VALIDATION),
    **dict.fromkeys(["test", "testing", "holdout", "heldout"], Stage.TEST),
    **dict.fromkeys(["oot", "outoftime"], Stage.OUT_OF_TIME),
}
_FILLERS = ("set", "data", "dataset", "sample", "rows", "cohort", "split", "period")
_MONTHS = parserinfo()
_WORD = re.compile(r"[^\W\d_](?:(?<![a-z])[A-Z]|[^\W\d_A-Z])*")  # TrainSet has two


@dataclass(frozen=True)
class Splits:
    """All are empty when the rows have no splits."""

    labels: list[str] = field(default_factory=list)  # with those that lost every row
    development: list[str] = field(default_factory=list)  # only these are exempt from gates
    baseline: list[str] = field(default_factory=list)  # the same, or else the earliest period
    reference: str | None = None  # the last of those, which the others' figures are set against
    main: str | None = None  # the report, its findings and its conclusion are about these rows
    of_values: str | None = None  # the latest period, if `value` means that and not `main`
    latest: str | None = None  # of those held out; None if their order is not known
    pending: list[str] = field(default_factory=list)  # the last periods, still without outcomes
    pooled: list[str] = field(default_factory=list)  # those in HELD_OUT, if they are several

    @property
    def default(self) -> str | None:
        """The split that `value`, `to_dict` and `table` mean unless they are told another."""
        return self.of_values or self.main

    @property
    def held_out(self) -> list[str]:
        return [label for label in self.labels if label not in self.development]

    def is_after_baseline(self, split: str | None) -> bool:
        if split is None or not self.baseline:
            return False
        parts = self.pooled if self.pooled and split == HELD_OUT else [split]
        return not any(part in self.baseline for part in parts)


@dataclass(frozen=True)
class SplitColumn:
    """What the rows, as they were given, say of their splits."""

    column: Column
    labels: list[str]  # in the order of a factor, or else sorted
    with_outcomes: Collection[str]
    with_usable_rows: Collection[str]
    extents: Callable[[], Mapping[str, Extent]]


def settle(spec: Spec, given: SplitColumn) -> Splits:
    """Return the part that each split plays."""
    development = _development(spec, given.labels)
    others = [label for label in given.labels if label not in development]
    periods = _in_order_of_time(spec, given, others)
    if spec.development is None and not development:
        _require_all_held_out(given, is_in_order=periods is not None)
    held_out = periods or []
    latest = periods[-1] if periods else None
    if periods is None:
        # Beside a test set, the dated splits still have an order among themselves.
        dated = [label for label in others if re.search(r"\d", label)]
        periods = (by_date(_dates_of(dated)) if len(dated) > 1 else None) or []
        undated = _as_in_the_file([label for label in others if label not in periods], given)
        held_out = sorted(undated, key=lambda label: stage_of(label) or Stage.UNCLEAR) + periods

    built_in_order = _in_order_of_time(spec, given, development, is_held_out=False)
    if development:
        baseline = development = built_in_order or development
        reference = built_in_order[-1] if built_in_order else None
    else:
        baseline = held_out[:1] if latest and len(held_out) > 1 else []
        reference = baseline[0] if baseline else None

    usable = [label for label in held_out if label in given.with_usable_rows]
    default = _default(spec, given, usable, is_in_order=latest is not None)
    pooled = usable if len(usable) > 1 and HELD_OUT not in given.labels else []
    # One period is too few rows to stand for the others, unless it is set apart as the test rows.
    tests = [label for label in pooled if stage_of(label) is Stage.TEST]
    is_of_all = bool(pooled) and spec.main_split is None and tests in ([], pooled)
    main = HELD_OUT if is_of_all else default
    return Splits(
        labels=[*development, *held_out],
        development=development,
        baseline=baseline,
        reference=reference,
        main=main,
        of_values=None if default == main else default,
        latest=latest,
        pending=last_without_outcomes(periods, given.with_outcomes) if len(others) > 1 else [],
        pooled=pooled,
    )


def _as_in_the_file(labels: list[str], given: SplitColumn) -> list[str]:
    """Return splits of unknown order as tables list them: as in the file, if they are in blocks."""
    if sum(stage_of(label) is None for label in labels) < 2:
        return labels
    extents = given.extents()
    by_first_row = sorted(labels, key=lambda label: extents[label].first)
    neighbours = pairwise(extents[label] for label in by_first_row)
    return by_first_row if all(one.last < other.first for one, other in neighbours) else labels


def skipped_years(splits: Splits) -> list[str]:
    """Return the years that are missing among held-out years, of which some follow each other."""
    if not all(re.fullmatch(r"(19|20)\d\d", label) for label in splits.held_out):
        return []
    years = sorted(map(int, splits.held_out))
    if not any(later - year == 1 for year, later in pairwise(years)):
        return []
    between = map(str, range(years[0], years[-1]))
    return [year for year in between if year not in splits.labels]


def held_out_before_development(splits: Splits) -> list[str]:
    """Return the held-out splits whose dates precede some of the development rows'."""
    if not (splits.development and all(re.search(r"\d", label) for label in splits.labels)):
        return []
    in_order = by_date(_dates_of(splits.labels)) or []
    last = max((in_order.index(label) for label in splits.development if in_order), default=0)
    return [label for label in in_order[:last] if label not in splits.development]


def last_without_outcomes(periods: Sequence[str], with_outcomes: Collection[str]) -> list[str]:
    """Return the periods that come after the last one that has an outcome."""
    pending: list[str] = []
    for label in reversed(periods):
        if label in with_outcomes:
            break
        pending.insert(0, label)
    return pending


def stage_of(label: str) -> Stage | None:
    """Return what a label says plainly: `Train_2022` does, and `not_train` or `train+test` not."""
    words = [word.casefold() for word in _WORD.findall(label)]
    name = "".join(word for word in words if word not in _FILLERS and not _is_of_a_date(word))
    return _STAGES.get(name.removesuffix("set").removesuffix("data"))


def _is_of_a_date(word: str) -> bool:
    return word in ("q", "h", "m") or _MONTHS.month(word) is not None


def _dates_of(labels: Sequence[str]) -> dict[str, str]:
    """Return each label without the words that name a stage, so that `OOT Jan 2025` is a date."""

    def without_stage(word: re.Match[str]) -> str:
        return "" if word[0].casefold() in _STAGES else word[0]

    return {label: _WORD.sub(without_stage, label).strip(" _-:()") for label in labels}


def _in_order_of_time(
    spec: Spec, given: SplitColumn, labels: list[str], is_held_out: bool = True
) -> list[str] | None:
    """Return the labels from the earliest to the latest, or None if their order is not known."""
    if spec.split_order is not None:
        stated = _stated_order(spec.split_order, given.labels)
        unlisted = [label for label in labels if label not in stated]
        if not unlisted:
            return [label for label in stated if label in labels]
        if is_held_out:
            raise InputError(
                f"{option('split_order')} lacks {listed(unlisted)}. List every held-out split, "
                "from the earliest to the latest."
            )
    if len(labels) < 2:
        return labels
    dated = by_date(_dates_of(labels))
    if is_ordered_factor(given.column):
        declared = [label for label in declared_order(given.column) or () if label in labels]
        is_of_a_calendar = dated is None and (
            _skips_half_a_year(declared) or begins_midway(declared, given.extents())
        )
        if dated not in (None, declared) or is_of_a_calendar:
            raise InputError(
                f"{given.column} is an ordered factor, but its levels ({listed(declared, 4)}) are "
                f"not in the order of time, or the rows have another. Pass {option('split_order')}."
            )
        return declared
    if dated is not None:
        return dated
    # A development split may be one of the count, and must not leave a gap in it.
    counted = by_count(labels, given.extents) or by_count(given.labels, given.extents)
    return counted and [label for label in counted if label in labels]


def _skips_half_a_year(levels: list[str]) -> bool:
    """Return whether they are months such as Jan, Nov, Dec, or as Apr, Feb, Jan."""
    if not all(map(month_named, levels)):
        return False
    months = [month_named(level) or 0 for level in levels]
    return any((later - earlier) % 12 > 6 for earlier, later in pairwise(months))


def _stated_order(stated: Any, labels: list[str]) -> list[str]:
    """Return the labels that are listed. A period that has no rows yet may be listed too."""
    if isinstance(stated, str | set | Mapping):
        raise InputError(f"{option('split_order')} must list the splits, the earliest first.")
    positions = [at for at in map(Finder(labels), as_list(stated)) if at is not None]
    if len(set(positions)) < len(positions):
        raise InputError(f"{option('split_order')} lists a split twice. List each once.")
    return [labels[position] for position in positions]


def _development(spec: Spec, labels: list[str]) -> list[str]:
    """Return the splits that the model was built on: as named, or as their labels say plainly."""
    if spec.development is False:
        return []
    if spec.development is not None:
        named = {_label("development", wanted, labels) for wanted in as_list(spec.development)}
        return [label for label in labels if label in named]
    training = [label for label in labels if stage_of(label) is Stage.TRAINING]
    if training or _may_be_a_dev_set(labels):
        return training
    return [label for label in labels if stage_of(label) is Stage.DEVELOPMENT]


def _may_be_a_dev_set(labels: list[str]) -> bool:
    """Return whether `dev` stands beside a test set alone, where to many it is the
    validation set.
    """
    stages = set(map(stage_of, labels))
    has_dev = any(word.casefold() == "dev" for label in labels for word in _WORD.findall(label))
    return has_dev and Stage.TEST in stages and Stage.VALIDATION not in stages


def _require_all_held_out(given: SplitColumn, is_in_order: bool) -> None:
    """Ask for the development rows, unless the labels are periods or those of held-out rows."""
    labels = given.labels
    stages = set(map(stage_of, labels))
    if not stages & {Stage.UNCLEAR, Stage.DEVELOPMENT}:
        is_named = bool(stages & {Stage.VALIDATION, Stage.TEST})
        if is_in_order or is_named or _are_periods(labels):
            return
    raise InputError(
        f"{given.column} has the labels {listed(labels, 6)}, which do not say for certain which "
        f"rows the model was built on. Name those rows in {option('development')}, or pass "
        f"{option('development', False)} if all are held out. If they are periods, list them in "
        f"{option('split_order')}."
    )


def _are_periods(labels: list[str]) -> bool:
    if sorted(labels) == ["0", "1"]:
        return False
    return all(re.search(r"\d", label) or month_named(label) for label in labels)


def _default(spec: Spec, given: SplitColumn, held_out: list[str], is_in_order: bool) -> str | None:
    """Return the default split: as named, or the test split, or the latest, or all held-out rows.

    `held_out` lists the held-out splits that have rows to evaluate.
    """
    usable = [label for label in given.labels if label in given.with_usable_rows]
    if spec.main_split is not None:
        if str(spec.main_split) == HELD_OUT and HELD_OUT not in given.labels and held_out:
            return HELD_OUT if len(held_out) > 1 else held_out[0]
        return _label("main_split", spec.main_split, usable)
    if not held_out:
        return usable[-1] if usable else None
    if HELD_OUT in held_out:
        return HELD_OUT
    candidates = [label for label in held_out if stage_of(label) is Stage.TEST] or held_out
    return candidates[-1] if is_in_order or len(candidates) == 1 else HELD_OUT


def _label(argument: str, wanted: Any, labels: Sequence[str]) -> str:
    """Return the label that an argument names."""
    position = Finder(labels)(wanted)
    if position is None:
        raise InputError(
            f"{option(argument)} names {quoted(wanted)}, but no such split has rows to evaluate. "
            + suggestion(wanted, labels)
        )
    return labels[position]
