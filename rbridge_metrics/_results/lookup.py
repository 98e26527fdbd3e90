"""Find one figure among them all."""

from typing import Any

from rbridge_metrics._core.figures import Figure, Record, distinct, where
from rbridge_metrics._data.labels import Finder, text_of
from rbridge_metrics._errors import InputError, listed, quoted, suggestion
from rbridge_metrics._results.setup import Setup
from rbridge_metrics._tasks import find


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
    name = measure if isinstance(measure, str) and measure in setup.measures else find(measure).name
    if name not in setup.measures:
        there_are = listed(list(setup.measures), most=50)
        raise InputError(f"{quoted(name)} was not computed for this input. There are {there_are}.")
    return name


def look_up(figures: list[Figure], setup: Setup, measure: str, **keys: Any) -> Figure:
    """The one figure that the keys select."""
    name = computed(setup, measure)
    rows = narrow(
        where(figures, measure=name), "model", choose("model", keys["model"], setup.models)
    )
    scope = keys.get("scope") or ("pooled" if keys.get("fold") is None else "fold")
    rows = narrow(rows, "scope", scope)
    for key in ("split", "group", "fold"):
        rows = narrow(rows, key, keys.get(key))
    label, average = keys.get("label"), keys.get("average")
    if label is None and average is None and len(rows) > 1:
        if setup.positive is None:
            averages = distinct(rows, "average")
            raise InputError(
                f"{quoted(name)} has a figure per class. Say which label "
                f"({listed(distinct(rows, 'label'))})"
                + (f" or which average ({listed(averages)})." if averages else ".")
            )
        label = setup.positive
    for key, wanted in (("label", label), ("average", average)):
        if wanted is not None:
            rows = narrow(rows, key, wanted)
    return rows[0]
