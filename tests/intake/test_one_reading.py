"""A table gives the same figures whichever way its rows come."""

import csv
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rbridge_metrics as rm
from tests.support.engines import KEYS
from tests.support.private import batches

ROWS = 60
WORDS = ["'s-Hertogenbosch", "St James'", "#3", "a,b", 'say "a"', "sí", "None", "01", "x;y", "a\\"]
NOTES = [*WORDS, "two\nlines", "", "NA", "5%", "--", "1,5"]


def generated(seed):
    """A table, and the arguments that evaluate it. Every column may have gaps."""
    random = np.random.default_rng(seed)

    def column(values, kind=None):
        gaps = random.random(ROWS) < random.choice([0, 0.05])
        cells = [None if gap else value for value, gap in zip(values, gaps, strict=True)]
        if kind in (pa.float32(), pa.float64()):
            cells[random.integers(ROWS)] = np.nan
        return pa.array(cells, kind)

    def labels(style, count, columns):
        kinds = [
            (random.permutation(WORDS).tolist(), pa.string()),
            ([2**60 + k for k in range(count)], pa.int64()),
            (list(range(count)), pa.int8()),
            ([Decimal(k) for k in range(count)], pa.decimal128(9, 2)),
        ]
        pool, kind = kinds[style % len(kinds)]
        drawn = random.integers(count, size=(columns, ROWS))
        return pool[:count], *(column([pool[k] for k in each], kind) for each in drawn)

    def numbers(style, values):
        if style % 3 == 2:
            return column([Decimal(f"{value:.3f}") for value in values], pa.decimal128(20, 3))
        return column(values.tolist(), [pa.float32(), pa.float64()][style % 3])

    task, style = seed % 3, seed // 3
    if task == 0:
        amounts = random.normal(size=(2, ROWS)) * 10.0 ** random.integers(9)
        columns = {"y": numbers(style, amounts[0]), "p": numbers(style + seed % 2, amounts[1])}
        arguments = {"predicted": "p"}
    elif task == 1:
        pool, truth = labels(style, 2, 1)
        columns = {"y": truth, "p": numbers(style, random.integers(1, 10, ROWS) / 10)}
        arguments = {"score": "p", "positive": pool[1], "threshold": 0.7}
    else:
        _, truth, predicted = labels(style, 3, 2)
        columns, arguments = {"y": truth, "p": predicted}, {"predicted": "p", "task": "multiclass"}
    columns["g"] = labels(random.integers(3), 2, 1)[1]
    table = pa.table({"note": random.choice(NOTES, ROWS), **columns})
    return table, {"truth": "y", "by": "g", "missing": "drop", "bootstrap": 0, **arguments}


def ways(table, folder, seed):
    frame = table.to_pandas(integer_object_nulls=True)
    text, parquet, parts = folder / "rows.csv", folder / "rows.parquet", folder / "parts"
    frame.to_csv(text, sep=",;\t"[seed % 4 % 3], index=seed % 2 == 0, na_rep=["", "NA"][seed % 2])
    pq.write_table(table, parquet)
    pq.write_to_dataset(table, parts, partition_cols=["g"])
    yield "pandas", frame, {}
    yield "pandas on Arrow", table.to_pandas(types_mapper=pd.ArrowDtype), {}
    yield "Arrow", table, {}
    yield "Polars", pl.from_arrow(table), {}
    yield "lazy Polars", pl.scan_parquet(parquet), {}
    yield "DuckDB relation", duckdb.read_parquet(str(parquet)), {}
    for path in (text, parquet, parts):
        options = {"decimal": "."} if path == text else {}
        yield path.name, path, options
        yield f"{path.name} in DuckDB", path, options | {"engine": "duckdb"}


def figures(data, **arguments):
    metrics = rm.evaluate(data, **arguments).metrics.query("measure != 'median_absolute_error'")
    return metrics.astype(dict.fromkeys(KEYS, str)).set_index(KEYS)[["n", "estimate"]].sort_index()


def assert_alike(found, expected, way=""):
    pd.testing.assert_frame_equal(found, expected, rtol=1e-10, atol=1e-12, obj=way)


@pytest.mark.parametrize(
    "seed", [*range(6), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(6, 24))]
)
def test_every_way_gives_the_same_figures(seed, tmp_path):
    table, arguments = generated(seed)
    rows = table.drop_columns(["note", "g"]).to_pylist()
    complete = sum(all(cell is not None and cell == cell for cell in row.values()) for row in rows)
    expected = None
    for way, data, options in ways(table, tmp_path, seed):
        found = figures(data, **arguments, **options)
        expected = found if expected is None else expected
        assert found["n"].max() == complete, way
        assert_alike(found, expected, way)


@pytest.fixture
def save(tmp_path, monkeypatch):
    """Rows as a file that reaches DuckDB in many batches."""
    monkeypatch.setattr(batches, "BATCH_BYTES", 100)

    def write(header, rows, delimiter=","):
        lines = [header, *(delimiter.join(map(str, row)) for row in rows)]
        (path := tmp_path / "rows.csv").write_text("\n".join(lines) + "\n")
        return path

    return write


def both(path, **arguments):
    arguments = {"truth": "y", "predicted": "p", "bootstrap": 0, **arguments}
    assert_alike(figures(path, engine="duckdb", **arguments), found := figures(path, **arguments))
    return found.reset_index().groupby("measure").first()


@pytest.mark.parametrize(
    "notes", [{10: "'s-Hertogenbosch", 150: "St James'"}, {k: f"#{k}" for k in range(0, 200, 3)}]
)
def test_no_quote_or_comment_character_is_guessed(save, notes):
    path = save("note,y,p", [(notes.get(k, k), k + 0.5, k) for k in range(200)])
    assert both(path)["n"].max() == 200


@pytest.mark.parametrize(("late", "options"), [("7", {"decimal": ","}), ("7,0", {})])
def test_points_group_digits_where_the_comma_marks_decimals(save, late, options):
    path = save("y;p", [("1.100", 0)] * 2100 + [(late, 0)], ";")
    mae = both(path, task="regression", **options)["estimate"]["mae"]
    assert mae == pytest.approx((1100 * 2100 + 7) / 2101)


def test_percentages_are_read_and_noted(save):
    path = save("y,p", [(f"{k}.5%", f"{k}%") for k in range(300)])
    ev = rm.evaluate(path, truth="y", predicted="p", engine="duckdb", bootstrap=0)
    assert ev.value("mae") == pytest.approx(0.005)
    assert "divided by 100" in str(ev.findings)


@pytest.mark.parametrize("label", ["a", '"a"'])
def test_a_late_quoted_na_is_a_label_and_a_bare_one_is_missing(save, label):
    path = save("y,p", [(label, label)] * 50 + [('"NA"', label), ("NA", label)])
    assert both(path, missing="drop", positive="a")["estimate"]["accuracy"] == pytest.approx(
        50 / 51
    )


def test_na_is_missing_where_all_is_quoted(tmp_path):
    frame = pd.DataFrame({"y": ["a", "b", "NA"], "p": ["a", "a", "a"]})
    frame.to_csv(path := tmp_path / "rows.csv", quoting=csv.QUOTE_ALL)
    assert both(path, missing="drop", positive="a")["n"].max() == 2


@pytest.mark.parametrize(
    ("last", "message"),
    [
        (("y", "p"), "the header appears again"),
        (("Total", 9), 'starts with "Total"'),
        (("pending", 9), 'has "pending", which is not a number'),
        (('"1,5"', 9), "Use one mark throughout"),
        ((1, "0\0\0"), "is damaged"),
        (("inf", 0), '"y" runs from 0.25 to inf'),
        ((1, 0, "NA"), "line 2102: 3 cells where 2 are expected"),
    ],
)
def test_what_comes_late_is_refused_by_name(save, last, message):
    path = save("y,p", [*((k + 0.25, k) for k in range(2100)), last])
    with pytest.raises(rm.InputError, match=message):
        rm.evaluate(path, truth="y", predicted="p", engine="duckdb")


def test_the_task_is_not_decided_by_the_first_rows(save):
    start = [(0, 0)] * 2100
    amounts = [(f"{k / 4}", f"{k / 4 + 1:.2f}") for k in range(99)] + [("1.50", "2.5")]
    assert both(save("y,p", start + amounts))["estimate"]["mae"] == pytest.approx(100 / 2200)
    with pytest.raises(rm.InputError, match="amounts or classes"):
        rm.evaluate(save("y,p", [*start, (1, 2)]), truth="y", predicted="p", engine="duckdb")


@pytest.mark.parametrize("amount", ["counts", "weights"])
def test_a_class_whose_rows_have_no_weight_is_still_a_class(save, amount):
    path = save("y,p,n", ["aa3", "ab2", "bb4", "cc0"])
    assert both(path, **{amount: "n"})["estimate"]["accuracy"] == pytest.approx(7 / 9)


def test_float32_is_what_it_prints_as():
    random = np.random.default_rng(0)
    single = (random.normal(size=3000) * 10.0 ** random.integers(-20, 30, 3000)).astype("float32")
    table = pa.table({"y": single.astype(str).astype(float), "p": single})
    for data in (table, duckdb.from_arrow(table), pl.from_arrow(table).lazy()):
        assert rm.evaluate(data, truth="y", predicted="p", bootstrap=0).value("mae") == 0


def test_the_levels_of_a_factor_in_parquet_keep_their_order(tmp_path):
    grades = pd.Categorical(["mid", "high", "low", "mid"], ["low", "mid", "high"], ordered=True)
    pd.DataFrame({"y": grades, "p": grades}).to_parquet(path := tmp_path / "rows.parquet")
    ev = rm.evaluate(path, truth="y", predicted="p", engine="duckdb", bootstrap=0)
    assert list(ev.metrics.query("measure == 'f1'")["label"].dropna()) == ["low", "mid", "high"]
