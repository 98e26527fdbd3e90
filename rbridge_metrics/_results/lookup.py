"""Find one figure among them all."""

from typing import Any

from rbridge_metrics._core.figures import Figure, Record, distinct, where
from rbridge_metrics._data.labels import Finder, text_of
from rbridge_metrics._errors import InputError, listed, quoted, suggestion
from rbridge_metrics._results.setup import Setup
from rbridge_metrics._tasks import find

ALL = "all"  # as a split


def choose(key: str, wanted: Any, known: list[str]) -> str:
    """The known label that is meant. Without one, the only one."""
    if wanted is None:
        if len(known) > 1:
            raise InputError(f"Say which {key}: {listed(known)}.")
        return known[0]
    place = known.index(wanted) if wanted in known else Finder(known)(wanted)
    if place is None and key == "group":  # of several columns, `F` may stand for `sex=F`
        alike = [at for at, label in enumerate(known) if label.endswith(f"={text_of(wanted)}")]
        place = alike[0] if len(alike) == 1 else None
    if place is None:
        advice = suggestion(wanted, known) if known else f"Leave {key} out."
        raise InputError(f"There is no {key} {quoted(wanted)} for this figure. {advice}")
    return known[place]


def narrow(records: list[Record], key: str, wanted: Any) -> list[Record]:
    """The records with this label. Without one, those for all rows or with the only label."""
    if wanted is None and (totals := where(records, **{key: None})):
        return totals
    return where(records, **{key: choose(key, wanted, distinct(records, key))})


def computed(setup: Setup, measure: str) -> str:
    """The name of a measure that the evaluation has."""
    name = (
        measure
        if isinstance(measure, str) and measure in setup.measures
        else find(measure, setup.task).name
    )
    if name not in setup.measures:
        there_are = listed(list(setup.measures), most=50)
        raise InputError(f"{quoted(name)} was not computed for this input. There are {there_are}.")
    return name


def split_meant(setup: Setup, wanted: Any) -> Any:
    """By default the main one. All rows together are in no split."""
    is_all = isinstance(wanted, str) and wanted == ALL and ALL not in setup.splits.labels
    return None if is_all else setup.splits.main if wanted is None else wanted


def look_up(figures: list[Figure], setup: Setup, measure: str, **keys: Any) -> Figure:
    """The one figure that the keys select."""
    rows = where(figures, measure=computed(setup, measure))
    rows = narrow(rows, "model", choose("model", keys["model"], setup.models))
    rows = narrow(rows, "scope", keys["scope"] or ("pooled" if keys["fold"] is None else "fold"))
    split = split_meant(setup, keys["split"])
    if split is None and not where(rows, split=None):
        raise InputError(f"{quoted(measure)} is given for each split, and not for all together.")
    rows = narrow(
        narrow(narrow(rows, "split", split), "group", keys["group"]), "fold", keys["fold"]
    )
    return of_class(rows, setup, keys["label"], keys["average"])


def of_class(rows: list[Figure], setup: Setup, label: Any, average: str | None) -> Figure:
    """Among the figures of one measure in one place; by default, that of the positive class."""
    if label is None and average is None and len(rows) > 1:
        if setup.positive is None:
            averages = distinct(rows, "average")
            raise InputError(
                f"{quoted(rows[0].measure)} has a figure per class. Say which label "
                f"({listed(distinct(rows, 'label'))})"
                + (f" or which average ({listed(averages)})." if averages else ".")
            )
        label = setup.positive
    for key, wanted in (("label", label), ("average", average)):
        if wanted is not None:
            rows = narrow(rows, key, wanted)
    return rows[0]
