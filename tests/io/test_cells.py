"""What a column's cells become in each role."""

import math

import pytest

from rbridge_metrics import InputError
from tests.support.files import read_table, values
from tests.support.private import ReadOptions


@pytest.fixture
def read(save):
    def column(cells, role, delimiter=";", other="k", decimal=None):
        quoted = [f'"{cell}"' if delimiter in cell else cell for cell in cells]
        rows = [f"other{delimiter}x", *(f"{other}{delimiter}{cell}" for cell in quoted)]
        table = read_table(save("\n".join(rows)), {"x": role}, ReadOptions(decimal=decimal))
        return values(table)["x"]

    return column


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1e-04", "+2", ".5", "5.", "-1E+3"], [1e-4, 2, 0.5, 5, -1000]),
        (["1,5e-04", "2"], [1.5e-4, 2]),
        (["Inf", "-inf", "NaN", "NA", "#DIV/0!", ".", "None"], [math.inf, -math.inf] + [None] * 5),
        (["1,234.5", "1,234"], [1234.5, 1234]),
        (["1.234,5", "1.234"], [1234.5, 1234]),
        (["1,234,567", "1,234"], [1234567, 1234]),
        (["0,123", "1,234"], [0.123, 1.234]),
        (["1 234,5", "1\u202f234", "1'234"], [1234.5, 1234, 1234]),
        (["12,34,567.5"], [1234567.5]),
        (["−1.5", "(2.5)", "$1,000.25", "-$3"], [-1.5, -2.5, 1000.25, -3]),
        (["1.000,25 €"], [1000.25]),
        (["0.7%", "14.3%", "0"], [0.007, 0.143, 0]),
        (["0.1000000000000000055511151231257827", "5e-324"], [0.1, 5e-324]),
        (["9007199254740993.0000000001"], [9007199254740994.0]),
    ],
)
def test_numbers(read, cells, expected):
    assert read(cells, "number") == expected


@pytest.mark.parametrize("cell", ["1,23,4", "1.2.3", "1 2", "<0.01", "1_000", "0x10", "-", "1/2"])
def test_near_numbers_are_not_guessed(read, cell):
    with pytest.raises(InputError, match=f'line 3: column "x" has "{cell}", which is not a number'):
        read(["1", cell], "number")


@pytest.mark.parametrize("role", ["number", "either"])
@pytest.mark.parametrize(
    ("cell", "delimiter"), [("1,234", ";"), ("1.234", ";"), ("1,234", ","), ("1.234", "\t")]
)
def test_three_digits_after_a_mark_need_settling(read, cell, delimiter, role):
    with pytest.raises(InputError, match=f'line 3: column "x" has "{cell}".*decimal="{cell[1]}"'):
        read(["7", cell], role, delimiter)
    assert read([cell], role, delimiter, decimal=cell[1]) == [1.234]
    assert read([cell], role, delimiter, decimal=".,".replace(cell[1], "")) == [1234]


def test_the_rest_of_the_file_settles_the_mark(read):
    assert read(["1.234"], "number", ",") == [1.234]
    assert read(["1.234"], "number", other="0,5") == [1234]
    assert read(["1.234"], "number", other="0.5") == [1.234]
    assert read(["1,234"], "number", ",", other="0.5") == [1234]
    assert read(["1,234"] * 2000 + ["1,5"], "number")[0] == 1.234


def test_signs_that_disagree_settle_nothing(read):
    with pytest.raises(InputError, match="decimals or thousands"):
        read(["1.234"], "number", ",", other='"1,2"')


def test_labels_stay_as_written(read):
    labels = ["None", "01", "1", "1.0", "TRUE", "null", "a  b", "=1+1", "e\u0301", "-", "."]
    assert read([*labels, "", "NA", "#N/A"], "label") == [*labels, None, None, None]


def test_quoted_na_is_a_label_unless_everything_is_quoted(save):
    def read(content):
        return values(read_table(save(content), {"x": "label"}))["x"]

    assert read('"x","y"\n"NA",1\nNA,2\n"a,NA,b",3\n') == ["NA", None, "a,NA,b"]
    assert read('"x","y"\n"NA","1"\n"EU","2"\n') == [None, "EU"]


@pytest.mark.parametrize(
    "cells",
    [
        ["01", "02"],
        ["01", "1"],
        ["1", "1.0", "2"],
        ["1.1", "1.10"],
        ["9007199254740993", "1"],
        ["1", "2", "None"],
        ["1", "2", "3"] * 9 + ["4+"],
        ["TRUE", "FALSE"],
        [*map(str, range(1, 23)), "X", "Y"] * 5,
    ],
)
def test_either_keeps_labels(read, cells):
    assert read(cells, "either") == cells


def test_either_gives_numbers(read):
    assert read(["0", "1", "NA"], "either") == [0, 1, None]
    assert read(["1.5", "1.50", "2.25", "3.5", "None"], "either") == [1.5, 1.5, 2.25, 3.5, None]


@pytest.mark.parametrize("cells", [["1.5", "2.5", "3.25", "9"], [str(7 * n) for n in range(30)]])
def test_either_refuses_a_stray_among_measurements(read, cells):
    with pytest.raises(InputError, match='line 4: column "x" has "pending"'):
        read([*cells[:2], "pending", *cells[2:]], "either")
