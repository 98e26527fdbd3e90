import io

import openpyxl
import pandas as pd

from rbridge_metrics import InputError
from tests.support.private import (
    LazyRows,
    Spec,
    collect_arrow,
    content,
    engine_errors,
    files,
    text_of,
)

WANTED = {"truth": "either", "score": "number"}


def read_table(path, wanted, options=None, **more):
    """Our reader's table. DuckDB must find the same cells or refuse, and refuse where we do."""
    options = options or content.ReadOptions()
    try:
        comparable = wanted and not more and options.sheet is None
        found = through_duckdb(path, wanted, options) if comparable else None
    except InputError:
        found = None
    try:
        table = files.read_table(path, wanted, options, **more)
    except InputError:
        assert found is None, "DuckDB accepts what we refuse"
        raise
    assert found is None or spelled(found) == spelled(values(table))
    return table


def through_duckdb(path, wanted, options=None):
    def having(role):
        return {name: name for name in wanted if wanted[name] == role}

    first, options = next(iter(wanted)), options or content.ReadOptions()
    request = Spec(
        path,
        truth=first,  # a column takes the last of its roles
        predicted=having("either") or {first: first},
        score=having("number") or None,
        **dict(zip(("split", "by", "fold", "model"), having("label"), strict=False)),
        delimiter=options.delimiter,
        decimal=options.decimal,
        engine="duckdb",
    )
    with engine_errors():
        source = LazyRows.open(request)
        table = collect_arrow(source.frame)
    return {name: table[source.plain[name]].to_pylist() for name in wanted}


def spelled(columns):
    return {
        name: [None if pd.isna(cell) or cell == "" else text_of(cell) for cell in cells]
        for name, cells in columns.items()
    }


def values(table):
    """Each column as a list, with None for a missing value."""
    return {
        name: [None if pd.isna(value) else value for value in column]
        for name, column in table.frame.items()
    }


def workbook(**sheets):
    """The bytes of a workbook with these rows on each sheet."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return saved(book)


def saved(book):
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()
