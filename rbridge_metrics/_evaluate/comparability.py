"""Whether an earlier evaluation can be set against this one, and in what else the two differ."""

from collections.abc import Iterator
from typing import NamedTuple

from rbridge_metrics._data.labels import likeness
from rbridge_metrics._data.order import by_date
from rbridge_metrics._data.splits import Splits
from rbridge_metrics._errors import InputError
from rbridge_metrics._findings import Note
from rbridge_metrics._phrases import in_words, listed, option, quoted
from rbridge_metrics._results.records import Setup


def require_comparable(ours: Setup, theirs: Setup) -> None:
    """Raise InputError unless both are of the same kind of outcome, and theirs is not the later."""
    for what, (before, now, are_alike) in _aspects(ours, theirs).items():
        if not are_alike:
            raise InputError(
                f"{option('previous')} cannot be compared with this evaluation: its {what} "
                f"{before}, and here {now}. Evaluate both in the same way."
            )
    _require_earlier(ours.splits, theirs.splits)


class _Aspect(NamedTuple):
    """One thing that must be the same in both evaluations, in words."""

    before: str
    now: str
    are_alike: bool

    @classmethod
    def of_labels(cls, before: list[str], now: list[str]) -> "_Aspect":
        are_alike = set(map(likeness, before)) == set(map(likeness, now))
        return cls(listed(before) or "none", listed(now) or "none", are_alike)

    @classmethod
    def of_values(cls, before: object, now: object) -> "_Aspect":
        return cls(str(before).lower(), str(now).lower(), before == now)


def _aspects(ours: Setup, theirs: Setup) -> dict[str, _Aspect]:
    """Return what must be the same, by the words that a message has for it."""
    both = theirs, ours
    # The other class of two may be spelled in another way, and earlier horizons may be more.
    classes = [setup.levels if ours.positive is None else [] for setup in both]
    before, now = ([f"{horizon:.15g}" for horizon in setup.all_horizons] for setup in both)
    has_our_horizons = set(ours.all_horizons) <= set(theirs.all_horizons) and bool(now) == bool(
        before
    )
    return {
        "task is": _Aspect.of_values(theirs.task, ours.task),
        "event is": _Aspect.of_labels(*map(_event, both)),
        "classes are": _Aspect.of_labels(*classes),
        "competing events are": _Aspect.of_labels(*map(_competing, both)),
        "horizon is": _Aspect(
            in_words(before) or "none", in_words(now) or "none", has_our_horizons
        ),
        "rows are": _Aspect.of_values(*map(_weighting, both)),
        "stated prevalence is": _Aspect.of_values(theirs.prevalence, ours.prevalence),
        "costs are": _Aspect.of_values(theirs.costs, ours.costs),
    }


def _weighting(setup: Setup) -> str:
    return "weighted" if setup.weighted else "unweighted"


def _event(setup: Setup) -> list[str]:
    """Return the label of the positive class or of the event, if there is one."""
    event = setup.about_task.get("statuses", {}).get("event", setup.positive)
    return [] if event is None else [event]


def _competing(setup: Setup) -> list[str]:
    return list(setup.about_task.get("statuses", {}).get("competing", ()))


def _require_earlier(ours: Splits, theirs: Splits) -> None:
    """Raise InputError if all the previous evaluation's periods are dated after all of ours."""
    if not (ours.latest and theirs.latest) or ours.latest == theirs.held_out[0]:
        return
    ends = [ours.latest, theirs.held_out[0]]
    if by_date({label: label for label in ends}) == ends:
        raise InputError(
            f"{option('previous')} is of later periods than these: it begins with "
            f"{quoted(ends[1])}, and these end with {quoted(ends[0])}. Pass the earlier result."
        )


def about_differences(ours: Setup, theirs: Setup) -> Iterator[Note]:
    """Yield the findings on what else than the model may differ between the two evaluations."""
    before, now = (setup.columns.get("truth") for setup in (theirs, ours))
    if before and now and before != now:
        yield Note("previous_differs", "in_outcome", before=before, now=now)
    gone = [
        label
        for column, labels in theirs.groups.items()
        for label in labels
        if label not in ours.groups.get(column, labels) and not theirs.is_small(None, label)
    ]
    if gone and ours.groups.keys() == theirs.groups.keys():
        yield Note("previous_differs", "in_groups", gone=gone)
    if None not in (ours.threshold, theirs.threshold) and ours.threshold != theirs.threshold:
        yield Note("previous_differs", "in_threshold", before=theirs.threshold, now=ours.threshold)
