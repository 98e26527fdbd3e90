"""Small files that stand for huge ones are refused before they are expanded."""

import gzip
import io
import tracemalloc
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pytest

from rbridge_metrics import InputError
from tests.support.files import WANTED, saved, workbook
from tests.support.private import arrow, read_table

TEN_MEGABYTES = b"a,1\n" * 2_500_000


def assert_refused_in_little_memory(path, message):
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=message):
            read_table(path, WANTED)
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("start", [b"truth,score\n", b"X\n\0\0\0\3"], ids=["csv", "rds"])
def test_gzip(save, start):
    content = gzip.compress(start) + gzip.compress(TEN_MEGABYTES) * 400
    assert_refused_in_little_memory(save(content), "expands to more than 500 MB")


def test_workbook(save):
    content = io.BytesIO(workbook(s=[["truth", "score"], ["a", 1]]))
    with (
        zipfile.ZipFile(content, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("xl/worksheets/sheet2.xml", "w") as part,
    ):
        for _ in range(51):
            part.write(TEN_MEGABYTES)
    assert_refused_in_little_memory(save(content.getvalue()), "expands to more than 500 MB")


def test_stray_cell_in_the_far_corner_of_a_worksheet(save):
    book = openpyxl.Workbook()
    book.active.append(["truth", "score"])
    book.active["XFD1048576"] = "x"
    assert_refused_in_little_memory(save(saved(book)), "1,048,576 rows and 16,384 columns")


def test_parquet_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(arrow, "MAX_PARQUET_ROWS", 2)
    pyarrow.parquet.write_table(pa.table({"truth": [1] * 3, "score": [1] * 3}), tmp_path / "p")
    assert_refused_in_little_memory(tmp_path / "p", "has 3 rows, and the limit is 2")


def test_feather(tmp_path):
    batch = pa.record_batch({"truth": pa.repeat(0, 10**6), "score": pa.repeat(0.0, 10**6)})
    options = pa.ipc.IpcWriteOptions(compression="zstd")
    with pa.ipc.new_file(tmp_path / "f", batch.schema, options=options) as file:
        for _ in range(40):
            file.write(batch)
    with pytest.raises(InputError, match="expands to more than 500 MB"):
        read_table(tmp_path / "f", WANTED)
