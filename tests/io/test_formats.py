"""Workbooks, Arrow's formats and JSON Lines."""

import datetime
import decimal
import io

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest

from rbridge_metrics import InputError
from tests.support.files import WANTED, read_table, saved, values, workbook
from tests.support.private import ReadOptions

ROWS = [["truth", "score"], ["a", 0.25], ["b", 1.234]]
EXPECTED = {"truth": ["a", "b"], "score": [0.25, 1.234]}


def arrow_bytes(write, **columns):
    content = io.BytesIO()
    write(pa.table(columns), content)
    return content.getvalue()


def write_stream(table, sink):
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write(table)


each_arrow_writer = pytest.mark.parametrize(
    "write", [pyarrow.parquet.write_table, pyarrow.feather.write_feather, write_stream]
)


def test_worksheet_with_title_and_gaps_keeps_excels_row_numbers(save):
    rows = [[], [None, "Results"], [], [None, " Truth", None, "score"], [None, "a", None, 0.25]]
    table = read_table(save(workbook(s=[*rows, [], [None, "b ", None, 1.234]])), WANTED)
    assert values(table) == EXPECTED
    assert (table.frame.index.name, list(table.frame.index)) == ("row", [5, 7])
    assert (table.r_reader.sheet, table.r_reader.skip) == ("s", 3)


def test_worksheet_cell_types(save):
    rows = [
        ["code", "flag", "day", "score"],
        [1, True, datetime.datetime(2024, 3, 1), 1.234],
        ["01", False, datetime.date(2024, 3, 2), "0,5"],
        [2.5, None, None, "#N/A"],
    ]
    wanted = {"code": "either", "flag": "either", "day": "label", "score": "number"}
    assert values(read_table(save(workbook(s=rows)), wanted)) == {
        "code": ["1", "01", "2.5"],
        "flag": ["TRUE", "FALSE", None],
        "day": ["2024-03-01", "2024-03-02", None],
        "score": [1.234, 0.5, None],
    }


def test_cell_shown_as_a_percentage_is_not_divided_again(save):
    book = openpyxl.load_workbook(io.BytesIO(workbook(s=ROWS)))
    book["s"]["B2"].number_format = "0%"
    assert values(read_table(save(saved(book)), WANTED)) == EXPECTED


def test_numbers_typed_as_text_need_their_mark_settled(save):
    rows = [["other", "score"], [0.5, "42.015"]]
    with pytest.raises(InputError, match=r'row 2.*"42\.015".*decimals or thousands'):
        read_table(save(workbook(s=rows)), {"score": "number"})
    rows[1][0] = "0,5"
    assert values(read_table(save(workbook(s=rows)), {"score": "number"})) == {"score": [42015]}


def test_bad_worksheet_cell(save):
    with pytest.raises(InputError, match='row 4: column "score" has "tbc"'):
        read_table(save(workbook(s=[*ROWS, ["c", "tbc"]])), WANTED)


def test_the_only_sheet_with_the_columns_is_read(save):
    table = read_table(save(workbook(info=[["Read me"]], blank=[], test=ROWS)), WANTED)
    assert values(table) == EXPECTED
    assert table.notes == ('The sheet "test" was read.',)


def test_several_sheets_need_a_choice(save):
    path = save(workbook(train=[*ROWS, ["c", 1]], test=ROWS))
    with pytest.raises(InputError, match=r'2 sheets .*"train", "test".*sheet="train"'):
        read_table(path, WANTED)
    with pytest.raises(InputError, match=r'no sheet "tst"\. Did you mean "test"'):
        read_table(path, WANTED, ReadOptions(sheet="tst"))
    assert values(read_table(path, WANTED, ReadOptions(sheet="Test"))) == EXPECTED


def test_hidden_sheet_is_read_only_when_named(save):
    book = openpyxl.load_workbook(io.BytesIO(workbook(new=ROWS, old=[ROWS[0], ["z", 9]])))
    book["old"].sheet_state = "hidden"
    path = save(saved(book))
    assert values(read_table(path, WANTED)) == EXPECTED
    assert values(read_table(path, WANTED, ReadOptions(sheet="old")))["score"] == [9]


@each_arrow_writer
def test_arrow_types_are_kept(save, write):
    content = arrow_bytes(
        write,
        grade=pa.array(pd.Categorical(["low", None, "high"], ["low", "mid", "high"])),
        flag=[True, None, False],
        fold=[1, 2, None],
        big=[2**53 + 1, 2**53, 0],
        region=["NA", " EU ", None],
        cost=[decimal.Decimal("1.234")] * 3,
        single=pa.array([0.1, 0.5, None], pa.float32()),
    )
    roles = {"grade": "either", "flag": "either", "fold": "label", "big": "either"}
    roles |= {"region": "label", "cost": "number", "single": "number"}
    table = read_table(save(content), roles)
    assert values(table) == {
        "grade": ["low", None, "high"],
        "flag": [True, None, False],
        "fold": [1, 2, None],
        "big": [2**53 + 1, 2**53, 0],
        "region": ["NA", "EU", None],
        "cost": [1.234] * 3,
        "single": [0.1, 0.5, None],
    }
    assert list(table.frame["grade"].cat.categories) == ["low", "mid", "high"]
    assert [table.frame[name].dtype.kind for name in ("flag", "fold", "big")] == ["b", "i", "i"]


@each_arrow_writer
@pytest.mark.parametrize(
    ("score", "message"),
    [([[0.1, 0.9]], "holds lists"), (pa.array(["a"]).dictionary_encode(), "holds class labels")],
)
def test_arrow_column_that_is_not_numbers(save, write, score, message):
    with pytest.raises(InputError, match=message):
        read_table(save(arrow_bytes(write, truth=["a"], score=score)), WANTED)


def test_pandas_index_is_the_row_names(tmp_path):
    pd.DataFrame(EXPECTED, index=["p", "q"]).to_parquet(tmp_path / "p")
    assert values(read_table(tmp_path / "p", {"rownames": "label"})) == {"rownames": ["p", "q"]}


@pytest.mark.parametrize(
    "content",
    [
        workbook(s=ROWS),
        arrow_bytes(pyarrow.parquet.write_table, **EXPECTED),
        arrow_bytes(pyarrow.feather.write_feather, **EXPECTED),
    ],
    ids=["xlsx", "parquet", "feather"],
)
def test_a_file_cut_anywhere_is_refused(save, content):
    for length in range(8, len(content) - 1, 37):
        with pytest.raises(InputError, match="damaged or incomplete"):
            read_table(save(content[:length]), WANTED)


def test_json_lines(save):
    content = '{"truth": "NA", "score": 1}\n\n{"score": "0.5", "truth": null}\n{"score": 1.234}\n'
    table = read_table(save(content), WANTED)
    assert values(table) == {"truth": ["NA", None, None], "score": [1, 0.5, 1.234]}
    assert list(table.frame.index) == [1, 3, 4]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"truth": 1, "score": 1}\n{"truth": 1, "sc', "line 2: .* is not one whole JSON object"),
        ('// run 3\n{"truth": 1, "score": 1}', 'line 1: "// run 3" is not one whole'),
        ('[{"truth": 1, "score": 1}]', "Write JSON Lines"),
        ('{"truth": 1, "score": [1, 2]}', "holds lists"),
        ('{"truth": 1, "score": 0.5}\n{"truth": 1, "score": true}', 'line 2.*"TRUE"'),
    ],
)
def test_bad_json_lines(save, content, message):
    with pytest.raises(InputError, match=message):
        read_table(save(content), WANTED)
