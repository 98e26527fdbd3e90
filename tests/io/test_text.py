"""Delimited text as people and programs save it."""

import bz2
import gzip
import hashlib
import io
import lzma
import subprocess
import sys

import pytest

from rbridge_metrics import InputError
from tests.support.files import WANTED, read_table, spelled, through_duckdb, values
from tests.support.private import ON_COMMAND_LINE, ReadOptions

CLEAN = "truth,score\nsí,0.25\nno,0.5\n"
EXPECTED = {"truth": ["sí", "no"], "score": [0.25, 0.5]}

# The content, and the lines that its two rows are on.
FORMS = {
    "clean": (CLEAN, [2, 3]),
    "no final line end": (CLEAN.strip(), [2, 3]),
    "CRLF": (CLEAN.replace("\n", "\r\n"), [2, 3]),
    "CR": (CLEAN.replace("\n", "\r"), [2, 3]),
    "CR CR LF": (CLEAN.replace("\n", "\r\r\n"), [2, 3]),
    "BOM": (CLEAN.encode("utf-8-sig"), [2, 3]),
    "UTF-16": (CLEAN.replace(",", "\t").encode("utf-16"), [2, 3]),
    "Windows-1252": (CLEAN.encode("cp1252"), [2, 3]),
    "gzip": (gzip.compress(CLEAN.encode(), mtime=0), [2, 3]),
    "bzip2": (bz2.compress(CLEAN.encode()), [2, 3]),
    "xz": (lzma.compress(CLEAN.encode()), [2, 3]),
    "semicolons": ("truth;score\nsí;0,25\nno;0,5\n", [2, 3]),
    "bars": (CLEAN.replace(",", "|"), [2, 3]),
    "aligned": ("  truth   score\n     sí    0.25\n     no     0.5\n", [2, 3]),
    "quoted decimal commas": ('truth,score\nsí,"0,25"\nno,"0,5"\n', [2, 3]),
    "sep line": ("sep=:\ntruth:score\nsí:0.25\nno:0.5\n", [3, 4]),
    "title": ("Validation, 2024\n\n" + CLEAN, [4, 5]),
    "padded title": ("Validation,\n,\n" + CLEAN, [4, 5]),
    "title that names the columns": ("truth and score\n" + CLEAN, [3, 4]),
    "title of the columns' names alone": ("Truth score\n" + CLEAN, [3, 4]),
    "comments": ("# seed 1\ntruth,score\nsí,0.25\n# fold 2\nno,0.5\n", [3, 5]),
    "empty rows": ("truth,score\n\nsí,0.25\n,\n  \nno,0.5\n\n,\n", [3, 6]),
    "empty columns": (",truth,,score,\n,sí,,0.25,\n,no,,0.5,\n", [2, 3]),
    "delimiter ends rows": ("truth,score\nsí,0.25,\nno,0.5,\n", [2, 3]),
    "delimiter ends header": ("truth,score,\nsí,0.25\nno,0.5\n", [2, 3]),
    "spaces": (" truth , score \n sí , 0.25\n\u00a0no,0.5 \n", [2, 3]),
    "spaces around quotes": ('"truth" , "score"\n "sí" , 0.25\n"no", "0.5" \n', [2, 3]),
    "other case": (CLEAN.replace("truth,score", "Truth,SCORE"), [2, 3]),
    "row names, empty header": (",truth,score\n7,sí,0.25\n9,no,0.5\n", [2, 3]),
    "row names, no header": ("truth\tscore\n7\tsí\t0.25\n9\tno\t0.5\n", [2, 3]),
    "line break in a cell": ('note,truth,score\n"a\nb",sí,0.25\nc,no,0.5\n', [2, 4]),
    "inch mark": ('note,truth,score\n5" nail,sí,0.25\n6" nail,no,0.5\n', [2, 3]),
    "percentages": ("truth,score\nsí,25%\nno,50.0 %\n", [2, 3]),
    "total row": (CLEAN + "Total,0.75\n", [2, 3]),
    "other columns share a name": ("x,x,truth,score\n1,2,sí,0.25\n1,2,no,0.5\n", [2, 3]),
}


@pytest.mark.parametrize(("content", "lines"), FORMS.values(), ids=FORMS)
def test_each_form_reads_as_the_clean_file(save, content, lines):
    table = read_table(save(content), WANTED)
    assert values(table) == EXPECTED
    assert (table.frame.index.name, list(table.frame.index)) == ("line", lines)


ONLY_IN_MEMORY = {
    *("UTF-16", "Windows-1252", "bzip2", "xz", "aligned", "comments", "empty rows", "total row"),
    *("CR CR LF", "delimiter ends rows", "delimiter ends header", "spaces around quotes"),
}


@pytest.mark.parametrize("form", sorted(FORMS.keys() - ONLY_IN_MEMORY))
def test_duckdb_reads_most_forms(save, form):
    assert spelled(through_duckdb(save(FORMS[form][0]), WANTED)) == spelled(EXPECTED)


REFUSALS = {
    "empty": ("", "predictions.csv is empty"),
    "blank": ("\ufeff \n\n", "is empty"),
    "header alone": ("truth,score\n", "column names but no rows"),
    "misspelt": ("truth,scor\na,1\n", 'no column "score". Did you mean "scor"'),
    "all misspelt": ("Title\ntruht;scor\na;0,5\nb;0,1\n", 'Did you mean "truht"'),
    "no header": ("yes,0.5\nno,0.25\n", "add a header"),
    "duplicate name": ("truth,score,score\na,1,2\n", r'2 columns named "score".*columns 2, 3'),
    "duplicate but for case": ("truth,Score,SCORE\na,1,2\n", "2 columns named"),
    "bad cell": (CLEAN + "\nno,0.7x\n", 'line 5: column "score" has "0.7x", which is not a'),
    "classes as score": ("truth,score\na,yes\nb,no\n", "class labels.*go in predicted, not score"),
    "short row": (CLEAN + "no\nno,1\n", 'line 4: 1 cell where 2 are expected: "no"'),
    "long row": (CLEAN + "no,0,5\n", 'line 4: 3 cells where 2 are expected: "no,0,5"'),
    "cut inside quotes": (CLEAN + 'no,"0.', "line 4: a quotation mark is not closed"),
    "stray quote": ('score,truth\n1,"a\n2,b\n3,"c"\n', "line 2: a quotation mark is not closed"),
    "repeated header": (CLEAN + CLEAN, "line 4: the header appears again"),
    "bare decimal commas": ("truth,score\na,0,5\na,0,25\n", "one cell more than the header"),
    "bare decimal commas after an id": ("id,truth,score\n1,a,0,5\n2,b,0,25\n", '"0,5" is one'),
    "row names or a closing delimiter": ('"truth","score","x"\n"1","a",1,\n', "add a name for"),
    "short row that starts with #": (CLEAN + "#N/A\n", "line 4: 1 cell"),
    "two decimal marks": ("truth;score\na;0,5\nb;0.25\nc;0,1\n", 'line 3.*"0.25".*one mark'),
    "percent sign missing": ("truth,score\na,50%\nb,45\n", 'line 3.*"45" among values in %'),
    "two currencies": ("truth,score\na,$5\nb,€4\n", 'line 3.*"€4"'),
    "binary": (bytes(range(256)), "damaged, or is neither"),
    "web page": ("<!DOCTYPE html><html>Sign in</html>", "an HTML or XML page"),
    "old workbook": (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", r"old \(.xls\)"),
    "cut gzip": (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "damaged or incomplete gzip"),
}


@pytest.mark.parametrize(("content", "message"), REFUSALS.values(), ids=REFUSALS)
def test_bad_input_is_explained(save, content, message):
    with pytest.raises(InputError, match=message):
        read_table(save(content), WANTED)


def test_missing_file_suggests_its_neighbour(save):
    with pytest.raises(InputError, match=r'no file .* Did you mean "predictions\.csv"'):
        read_table(save(CLEAN).with_name("prediction.csv"), WANTED)


def test_folder(tmp_path):
    with pytest.raises(InputError, match="is a folder"):
        read_table(tmp_path, WANTED)


@pytest.mark.parametrize("name", ["p.xlsx", "p.csv.gz", "p.parquet", "p.tsv", "p"])
def test_content_outranks_the_suffix(save, name):
    assert values(read_table(save(CLEAN, name), WANTED)) == EXPECTED


def test_standard_input_is_hashed_as_it_came(monkeypatch):
    content = gzip.compress(CLEAN.encode())
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    table = read_table("-", WANTED)
    assert values(table) == EXPECTED
    assert (table.name, table.sha256) == ("standard input", hashlib.sha256(content).hexdigest())


def test_exact_name_wins_and_optional_names_may_be_absent(save):
    wanted = {"Score": "number", "fold": "label"}
    table = read_table(save("score,Score\n1,2\n"), wanted, optional=["fold"])
    assert values(table) == {"Score": [2]}


def test_a_row_of_classes_is_not_taken_for_the_header(save):
    with pytest.raises(InputError, match='no column "yes"'):
        read_table(save("obs,pred\nyes,no\nyes,no\nno,no\n"), {"yes": "label", "no": "label"})


def test_row_empty_only_in_wanted_columns_is_kept(save):
    table = read_table(save("id,truth,score\n1,a,1\n2,,\n,,\n3,NA,#N/A\n"), WANTED)
    assert values(table) == {"truth": ["a", None, None], "score": [1, None, None]}


def test_what_was_changed_is_noted(save):
    assert read_table(save(CLEAN), WANTED).notes == ()
    assert read_table(save("truth,score\na,5%\nb,6%\nTotal,11%\n"), WANTED).notes == (
        'The summary in line 4 ("Total") was left out.',
        'The percentages in "score" were divided by 100.',
    )


def test_a_class_called_average_or_total_is_not_a_summary(save):
    for labels in (["good", "average"], ["total", "partial", "total"]):
        content = "truth,score\n" + "".join(f"{label},1\n" for label in labels)
        assert values(read_table(save(content), WANTED))["truth"] == labels


def test_a_name_that_is_not_utf8_is_read_by_us_alone(save):
    table = read_table(save(CLEAN, "r\udce9.csv"), WANTED)
    assert (values(table), table.r_reader.plain) == (EXPECTED, False)


def test_stated_delimiter(save):
    path = save(CLEAN.replace(",", "~"))
    assert values(read_table(path, WANTED, ReadOptions(delimiter="~"))) == EXPECTED


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"delimiter": ";;"}, "delimiter must be one character"),
        ({"decimal": "comma"}, "decimal must be"),
        ({"decimal": ","}, 'line 2.*does not agree with decimal=","'),
        ({"sheet": "test"}, "has no sheets"),
    ],
)
def test_options_that_do_not_fit(save, options, message):
    with pytest.raises(InputError, match=message):
        read_table(save(CLEAN), WANTED, ReadOptions(**options))


def test_command_line_message_names_the_flag(save):
    token = ON_COMMAND_LINE.set(True)
    try:
        with pytest.raises(InputError, match=r"--decimal , for decimals or --decimal \. for"):
            read_table(save("truth;score\na;1,234\n"), WANTED)
    finally:
        ON_COMMAND_LINE.reset(token)


def test_csv_loads_no_other_formats_library(save):
    code = (
        "import sys; from rbridge_metrics._io.files import read_table;"
        "read_table(sys.argv[1], {'score': 'number'}); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code, save(CLEAN)], text=True).split()
    assert "pyarrow.csv" in loaded
    assert not {"rdata", "xarray", "python_calamine", "pyarrow.parquet"} & set(loaded)


def test_the_names_of_unwanted_columns_are_known(save):
    table = read_table(save(",truth, .config ,score\n1,a,m1,0.5\n"), WANTED)
    assert table.names == ("truth", ".config", "score")
