"""Find one figure in the long table."""

from typing import Any

import pandas as pd

from rbridge_metrics._data.labels import Finder
from rbridge_metrics._errors import InputError, listed, quoted, suggestion
from rbridge_metrics._results.tables import records, where
from rbridge_metrics._tasks import find


def choices(table: pd.DataFrame, key: str) -> list[str]:
    return list(table[key].dropna().unique())


def narrow(table: pd.DataFrame, key: str, wanted: Any) -> pd.DataFrame:
    """The rows with this label. Without one, those for all rows or for the only model."""
    known = choices(table, key)
    if wanted is None:
        rest = where(table, **{key: None})
        if len(rest) or len(known) <= 1:
            return rest if len(rest) else table
        raise InputError(f"Say which {key}: {listed(known)}.")
    place = known.index(wanted) if wanted in known else Finder(known)(wanted)
    if place is None:
        advice = suggestion(wanted, known) if known else f"Leave {key} out."
        raise InputError(f"There is no {key} {quoted(wanted)} for this figure. {advice}")
    return where(table, **{key: known[place]})


def look_up(metrics: pd.DataFrame, positive: str | None, measure: str, **keys: Any) -> Any:
    """The one row that the keys select."""
    name = find(measure).name
    rows = where(metrics, measure=name)
    if rows.empty:
        computed = listed(choices(metrics, "measure"), most=50)
        raise InputError(f"{quoted(name)} was not computed for this input. There are {computed}.")
    rows = narrow(rows, "model", _model(metrics, keys.get("model")))
    scope = keys.get("scope") or ("pooled" if keys.get("fold") is None else "fold")
    rows = narrow(rows, "scope", scope)
    for key in ("split", "group", "fold"):
        rows = narrow(rows, key, keys.get(key))
    label, average = keys.get("label"), keys.get("average")
    if label is None and average is None and len(rows) > 1:
        if positive is None:
            averages = choices(rows, "average")
            raise InputError(
                f"{quoted(name)} has a figure per class. Say which label "
                f"({listed(choices(rows, 'label'))})"
                + (f" or which average ({listed(averages)})." if averages else ".")
            )
        label = positive
    for key, wanted in (("label", label), ("average", average)):
        if wanted is not None:
            rows = narrow(rows, key, wanted)
    return records(rows)[0]


def _model(metrics: pd.DataFrame, wanted: Any) -> Any:
    # Among all models, even when only one of them has the measure.
    return narrow(metrics, "model", wanted)["model"].iloc[0]
