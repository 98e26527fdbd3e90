"""The record of a reconciliation or a verification as JSON, which R keeps within its result.

Their public JSON is a summary, from which no report can be made. This has every field, each tagged
with its type. Unlike a pickle, it can make nothing but the records that are listed here.
"""

import json
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._errors import InputError
from rbridge_metrics._findings import Note
from rbridge_metrics._results import reconciliation, records, verdicts, verification

_RECORDS: dict[str, Any] = {
    kind.__name__: kind
    for kind in (
        records.Document,
        reconciliation.Margin,
        reconciliation.ReconciliationRecord,
        reconciliation.ReconciliationSetup,
        verdicts.FigureVerdict,
        verdicts.PortVerdict,
        verification.PortEstimator,
        verification.PredictionSummary,
        verification.ShownStatement,
        verification.VerificationRecord,
        verification.VerificationSetup,
    )
}


def to_text(record: object) -> str:
    return json.dumps(_tagged(record), separators=(",", ":"))


def from_text(text: str) -> Any:
    """Return the record again, unless another release has changed what it is made of."""
    try:
        return json.loads(text, object_hook=_untagged)
    except (LookupError, TypeError, ValueError):
        raise InputError("This result was made by another release. Make it again.") from None


def _tagged(value: Any) -> Any:
    """Return a value in which each JSON object has one key, which says what it stands for."""
    if isinstance(value, pd.DataFrame):
        columns = [[name, str(column.dtype), column.tolist()] for name, column in value.items()]
        return {"frame": _tagged(columns)}
    if (parts := _fields_of(value)) is not None:
        return {"record": [type(value).__name__, _tagged(parts)]}
    if isinstance(value, dict):
        return {"dict": [_tagged([key, item]) for key, item in value.items()]}
    if isinstance(value, tuple):
        return {"tuple": _tagged(list(value))}
    if isinstance(value, list):
        return [_tagged(item) for item in value]
    if isinstance(value, np.ndarray):
        return {"array": _tagged(value.tolist())}
    if isinstance(value, Path):
        return {"path": str(value)}
    if value is pd.NA:
        return None
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, str | int | float | None) else str(value)


def _fields_of(value: Any) -> dict[str, Any] | None:
    """Return the fields of one of our records. Those that are functions keep their defaults."""
    if isinstance(value, Note):
        return vars(value)
    if is_dataclass(value):
        parts = {field.name: getattr(value, field.name) for field in fields(value)}
        return {name: part for name, part in parts.items() if not callable(part)}
    return value._asdict() if hasattr(value, "_asdict") else None


def _untagged(tagged: dict[str, Any]) -> Any:
    ((tag, content),) = tagged.items()
    if tag == "frame":
        return pd.DataFrame({name: pd.Series(cells, dtype=kind) for name, kind, cells in content})
    if tag == "record":
        return _record(*content)
    makers: dict[str, Any] = {"dict": dict, "tuple": tuple, "array": np.array, "path": Path}
    return makers[tag](content)


def _record(name: str, parts: dict[str, Any]) -> Any:
    if name == Note.__name__:
        return Note(parts["code"]).replacing(**parts)
    return _RECORDS[name](**parts)
