"""Write a table in any dialect, read it back, and get the same cells on the same lines."""

import contextlib
import csv
import gzip
import io
import json

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rbridge_metrics import InputError
from tests.support.files import WANTED, values, workbook
from tests.support.private import read_table

ROLES = {"truth": "label", "score": "number"}
# These letters spell no word for a missing value or a total.
labels = st.text("abéZ€01 ,;|\t\"'#=%.-\\", min_size=1, max_size=6).map(str.strip).filter(bool)
scores = st.floats(allow_nan=False)
# The first row is whole, and shows the decimal mark.
tables = st.lists(st.tuples(st.none() | labels, st.none() | scores), max_size=8).map(
    lambda rows: [("a", 0.5), *(row for row in rows if row != (None, None))]
)
dialects = st.fixed_dictionaries(
    {
        "delimiter": st.sampled_from(",;\t| "),
        "decimal": st.sampled_from(".,"),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "line_end": st.sampled_from(["\n", "\r\n", "\r"]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
        "missing": st.sampled_from(["", "NA", "#N/A"]),
        "above": st.sampled_from([[], [[]], [["Model 3, final"], []], [["Run", "7"]]]),
        "row_names": st.sampled_from([None, "empty header", "no header"]),
        "case": st.sampled_from([str.lower, str.upper, str.title]),
        "padding": st.sampled_from(["", " "]),
        "empty_rows": st.booleans(),
        "gzip": st.booleans(),
    }
)
more_examples = settings(max_examples=12 * settings().max_examples)


def as_columns(rows):
    return {"truth": [label for label, _ in rows], "score": [score for _, score in rows]}


def written(rows, dialect):
    """The file's bytes, and the line of each row."""
    header = [dialect["case"](name) for name in ROLES]
    records = [*dialect["above"], [""] * (dialect["row_names"] == "empty header") + header]
    lines = []
    for number, (label, score) in enumerate(rows):
        numeral = None if score is None else repr(score).replace(".", dialect["decimal"])
        cells = [dialect["missing"] if cell is None else cell for cell in (label, numeral)]
        cells = [dialect["padding"] + cell + dialect["padding"] for cell in cells]
        records.append([f"r{number}"] * bool(dialect["row_names"]) + cells)
        lines.append(len(records))
        records += [[]] * dialect["empty_rows"]
    text = io.StringIO()
    form = {"delimiter": dialect["delimiter"], "quoting": dialect["quoting"]}
    csv.writer(text, lineterminator=dialect["line_end"], **form).writerows(records)
    content = text.getvalue().encode(dialect["encoding"])
    return gzip.compress(content) if dialect["gzip"] else content, lines


@more_examples
@given(tables, dialects)
def test_delimited_text(save, rows, dialect):
    if dialect["delimiter"] == " ":
        # Between spaces an empty cell cannot be seen, and a bare tab parts cells too.
        dialect = dialect | {"missing": "NA"}
        rows = [(label and label.replace("\t", " "), score) for label, score in rows]
    content, lines = written(rows, dialect)
    table = read_table(save(content), ROLES)
    assert values(table) == as_columns(rows)
    assert list(table.frame.index) == lines


@pytest.mark.parametrize("form", ["parquet", "feather", "jsonl", "xlsx"])
@given(tables)
def test_typed_formats(save, form, rows):
    if form == "xlsx":  # openpyxl writes 16 digits, and takes a leading = for a formula
        rows = [
            (
                label and label.replace("=", "x"),
                score and float(f"{max(-1e300, min(score, 1e300)):.15g}"),
            )
            for label, score in rows
        ]
        content = workbook(s=[list(ROLES), *rows])
    elif form == "jsonl":
        content = "\n".join(json.dumps(dict(zip(ROLES, row, strict=True))) for row in rows)
    else:
        buffer = io.BytesIO()
        getattr(pd.DataFrame(as_columns(rows)), f"to_{form}")(buffer)
        content = buffer.getvalue()
    assert values(read_table(save(content), ROLES)) == as_columns(rows)


CLEAN_STARTS = {
    "": "truth,score\na,0.25\nb,0.5\n",
    "truth,score\n": "truth,score\na,0.25\nb,0.5\n",
    "truth score\n": "truth score\na 0.25\nb 0.5\n",
    '"truth";"score"\n': '"truth";"score"\n"a";0,25\n"b";0,5\n',
    '{"truth":': '{"truth":"a","score":0.25}\n{"truth":"b","score":0.5}\n',
}


@more_examples
@given(
    st.sampled_from(list(CLEAN_STARTS)),
    st.text('a01,;. "\\\n\t%$()-eNA#{}:', max_size=30),
)
def test_any_text_gives_a_table_or_an_input_error(save, start, rest):
    """After a clean header and rows, what is read must begin with those rows."""
    clean = CLEAN_STARTS[start]
    assert read_table(save(clean), WANTED).frame["score"].tolist() == [0.25, 0.5]
    with contextlib.suppress(InputError):
        assert read_table(save(start + rest), WANTED).frame["score"].dtype == "float64"
    with contextlib.suppress(InputError):
        assert read_table(save(clean + rest), WANTED).frame["score"].tolist()[:2] == [0.25, 0.5]


@more_examples
@given(st.text('a01,;. "\\\t%$()-eNA#{}:', max_size=30), st.sampled_from(",;\t"))
def test_any_text_in_a_quoted_cell_of_another_column_changes_nothing(save, note, delimiter):
    rows = [["truth", "score", "note"], ["a", 0.25, note], ["b", 0.5, "plain"]]
    csv.writer(text := io.StringIO(), delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC).writerows(
        rows
    )
    assert read_table(save(text.getvalue()), WANTED).frame["score"].tolist() == [0.25, 0.5]
