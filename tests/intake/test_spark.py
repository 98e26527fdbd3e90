"""A real Spark cluster, with two executors on loopback, against the in-memory result."""

import os
import sys

import pytest

import rbridge_metrics as rm
from tests.support.engines import CASES, FRAME, assert_agrees, side_by_side
from tests.support.private import engine_counts, engines
from tests.support.samples import codes

pytestmark = pytest.mark.spark


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    import pyspark

    folder = tmp_path_factory.mktemp("spark")
    os.environ.update(
        SPARK_HOME=pyspark.__path__[0],
        SPARK_LOCAL_IP="127.0.0.1",
        SPARK_LOCAL_HOSTNAME="localhost",
        SPARK_WORKER_DIR=str(folder / "work"),
        PYSPARK_PYTHON=sys.executable,
    )
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.cores.max": "2",
    }
    builder = pyspark.sql.SparkSession.builder.master("local-cluster[2,1,1024]")
    with builder.config(map=settings).getOrCreate() as spark:
        for part in range(2):
            FRAME[part::2].to_parquet(folder / f"part{part}.parquet", index=False)
        yield spark.read.parquet(str(folder / "part*.parquet"))


def test_there_are_two_executors(rows):
    assert rows.count() == len(FRAME)
    tracker = rows.sparkSession.sparkContext._jsc.sc().statusTracker()
    assert len(tracker.getExecutorInfos()) == 2 + 1  # and the driver


@pytest.mark.parametrize("case", CASES)
def test_figures_are_exact(rows, case):
    assert_agrees(rows, case, by="region", fold="fold", weights="w")


def test_binned_scores(rows, monkeypatch):
    monkeypatch.setattr(engine_counts, "MOST_DISTINCT_SCORES", 100)
    both, found = side_by_side(rows, "margin")
    assert "scores_binned" in codes(found)
    assert list(both["estimate_engine"]) == pytest.approx(list(both["estimate"]), abs=1e-3)


def test_r_checks_a_sample(rows, monkeypatch):
    monkeypatch.setattr(engines, "SAMPLE_ROWS", 200)
    assert rm.evaluate(rows, **CASES["regression"], bootstrap=20, check_r=True).parity.ok
