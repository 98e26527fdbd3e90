"""Stata, SPSS and SAS files, whose numbers may stand for labels or for a missing value."""

import io
from typing import Any

import pandas as pd
import pyarrow as pa
import pyreadstat

from rbridge_metrics._io.content import (
    Cells,
    FileContent,
    Format,
    RReader,
    Sheet,
    damaged,
    numbered_rows,
)

_READERS: dict[Format, tuple[str, Any]] = {
    "stata": ("Stata", pyreadstat.read_dta),
    "spss": ("SPSS", pyreadstat.read_sav),
    "sas": ("SAS", pyreadstat.read_sas7bdat),
    "xport": ("SAS transport", pyreadstat.read_xport),
}


def read(content: FileContent, kind: Format) -> Sheet:
    """Return the table. The library makes the codes that a file declares as missing into NaN."""
    program, reader = _READERS[kind]
    try:
        frame, about = reader(io.BytesIO(content.data))
    except (pyreadstat.PyreadstatError, pyreadstat.ReadstatError, ValueError, OverflowError):
        raise damaged(content.name, program) from None

    def cells(at: int) -> Cells:
        values = frame.iloc[:, at]
        labels = about.variable_value_labels.get(frame.columns[at], {})
        return Cells(pa.array(_as_factor(values, labels), from_pandas=True))

    return Sheet(list(frame.columns), cells, numbered_rows(len(frame)), RReader(kind))


def _as_factor(values: "pd.Series[Any]", labels: dict[Any, str]) -> "pd.Series[Any]":
    """Return a factor if all values have labels. Amounts may have one for a few codes."""
    codes = sorted(values.dropna().unique())
    if not codes or not all(code in labels for code in codes):
        return values
    levels = list(dict.fromkeys(labels[code] for code in codes))
    return values.map(labels).astype(pd.CategoricalDtype(levels))
