"""Folders of Parquet files, in memory and through DuckDB."""

import pandas as pd
import pytest

import rbridge_metrics as rm

pytestmark = pytest.mark.parametrize("engine", [None, "duckdb"])
ROWS = pd.DataFrame(
    {
        "y": [1.5, 2.5, 3.5, 4.5, 5.5, 6.5],
        "p": [2.5, 3.5, 5.5, 6.5, 8.5, 9.5],
        "site": ["a/b", "a/b", "St James'", "St James'", "01", "01"],
    }
)


def errors(path, engine, **arguments):
    ev = rm.evaluate(path, truth="y", predicted="p", bootstrap=0, engine=engine, **arguments)
    mae = ev.metrics.query("measure == 'mae'")
    return dict(zip(mae["group"].fillna("all"), mae["estimate"], strict=True))


def test_partitions_are_columns_and_the_records_of_spark_are_passed_over(tmp_path, engine):
    ROWS.to_parquet(tmp_path, partition_cols=["site"])
    (tmp_path / "_SUCCESS").touch()
    (tmp_path / "site=01" / ".part-0.crc").write_bytes(b"crc")
    (tmp_path / "_temporary").mkdir()
    ROWS.to_parquet(tmp_path / "_temporary" / "part.parquet")
    expected = {"all": 2, "a/b": 1, "St James'": 2, "01": 3}
    for path in (tmp_path, tmp_path / "site=01" / ".."):
        assert errors(path, engine, by="site") == pytest.approx(expected)


def test_a_partition_without_a_value_is_a_group_of_its_own(tmp_path, engine):
    ROWS.replace("01", None).to_parquet(tmp_path, partition_cols=["site"])
    expected = {"all": 2, "a/b": 1, "St James'": 2, "(blank)": 3}
    assert errors(tmp_path, engine, by="site") == pytest.approx(expected)


@pytest.mark.parametrize("folder", ["p=0.5", "site=a"])
@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_the_name_of_a_folder_never_replaces_a_column(tmp_path, engine, folder, kind):
    (tmp_path / folder).mkdir()
    getattr(ROWS, f"to_{kind}")(path := tmp_path / folder / f"rows.{kind}")
    for data in [path, tmp_path] if kind == "parquet" else [path]:
        expected = {"all": 2, "a/b": 1, "St James'": 2, "01": 3}
        assert errors(data, engine, by="site") == pytest.approx(expected)


def test_files_may_order_their_columns_differently(tmp_path, engine):
    ROWS[:2].to_parquet(tmp_path / "0.parquet")
    ROWS.iloc[2:, ::-1].to_parquet(tmp_path / "1.parquet")
    assert errors(tmp_path, engine) == pytest.approx({"all": 2})


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda at: (at / "notes.txt").write_text("x"), '"notes.txt" in it is not Parquet'),
        (lambda at: (at / "_delta_log").mkdir(), "is a Delta table"),
        (lambda at: (at / "1.parquet").write_bytes(b"PAR1\0"), "1.parquet is a damaged"),
        (lambda at: ROWS.astype(str).to_parquet(at / "1.parquet"), "disagree on the type"),
        (lambda at: ROWS[["y"]].to_parquet(at / "1.parquet"), '"p" has 6 missing'),
    ],
)
def test_a_folder_that_is_not_one_table_is_refused(tmp_path, engine, spoil, message):
    ROWS.to_parquet(tmp_path / "0.parquet")
    spoil(tmp_path)
    with pytest.raises(rm.InputError, match=message):
        errors(tmp_path, engine)
