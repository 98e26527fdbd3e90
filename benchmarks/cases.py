"""Each case runs us beside a peer, and checks that the answers agree."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import rapidstats
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn import metrics

import rbridge_metrics as rm
from benchmarks.measuring import Measured, call, command, in_r
from rbridge_metrics import _r, rocr
from rbridge_metrics._tasks.registry import TASKS
from rbridge_metrics.rocr._measures import MEASURES

RBRIDGE = [Path(sys.executable).with_name("rbridge")]
COLUMNS = ["--truth", "truth", "--score", "score"]


class Line(NamedTuple):
    work: str
    ours: Measured
    against: str = ""
    theirs: Measured | None = None
    is_growth: bool = False  # `theirs` is our own run on fewer rows
    input_bytes: int | None = None


def scored(n: int, seed: int = 0) -> dict[str, Any]:
    random = np.random.default_rng(seed)
    score = expit(random.normal(-0.8, 1.5, n))
    return {"truth": (random.random(n) < score).astype(np.int64), "score": score}


def labelled(n: int) -> dict[str, Any]:
    random = np.random.default_rng(0)
    truth, guess = random.integers(10, size=(2, n))
    return {"truth": truth, "predicted": np.where(random.random(n) < 0.7, truth, guess)}


def numeric(n: int) -> dict[str, Any]:
    truth, noise = np.random.default_rng(0).normal(size=(2, n))
    return {"truth": truth, "predicted": truth + noise / 2}


def size(rows: dict[str, Any]) -> int:
    return sum(column.nbytes for column in rows.values())


def only(rows: dict[str, Any], names: list[str], **more: Any) -> Measured:
    return call(lambda: rm.evaluate(**rows, **{"measures": names, "bootstrap": 0, **more}))


def auc(_: Path) -> Iterator[Line]:
    peers = {"scikit-learn": metrics.roc_auc_score, "rapidstats": rapidstats.metrics.roc_auc}
    for n in (2 * 10**6, 10**7):
        rows = scored(n)
        ours = only(rows, ["auc"])
        for name, peer in peers.items():
            theirs = call(lambda peer=peer, rows=rows: peer(*rows.values()))
            assert_allclose(ours.answer.value("auc"), theirs.answer, rtol=1e-9)
            work = f"AUC with DeLong interval, {power(n)}"
            yield Line(work, ours, f"{name}, estimate alone", theirs, input_bytes=size(rows))


def rocr_measures(_: Path) -> Iterator[Line]:
    def curve(rows: dict[str, Any], *names: str) -> Any:
        return rocr.performance(rocr.prediction(rows["score"], rows["truth"]), *names).y_values[0]

    code = "do.call(ROCR::performance, c(ROCR::prediction(score, truth), names))@y.values[[1]]"
    for n, *names in ((10**6, "tpr", "fpr"), (20_000, "chisq"), (20_000, "cal"), (20_000, "mi")):
        rows = scored(n)
        ours = call(lambda rows=rows, names=names: curve(rows, *names))
        theirs = in_r(code, score=rows["score"], truth=rows["truth"] * 1.0, names=names)
        assert_allclose(ours.answer, theirs.answer, rtol=1e-9, atol=1e-12)
        yield Line(f"`rocr`: {' and '.join(names)}, {power(n)}", ours, "ROCR", theirs)
    rows = scored(10**6)
    each = {name: call(lambda name=name: len(curve(rows, name))) for name in MEASURES}
    slowest = max(each, key=lambda name: each[name].seconds)
    yield Line(f"`rocr`: the slowest of all {len(each)} ({slowest}), 1e6", each[slowest])


def classes(_: Path) -> Iterator[Line]:
    names = [
        name
        for name, each in TASKS["multiclass"].measures.items()
        if each.family in ("classes", "per class") and each.default and not each.parameter
    ]
    for n in (4 * 10**6, 10**7):
        rows = labelled(n)
        ours = only(rows, names, task="multiclass")
        theirs = call(lambda rows=rows: metrics.confusion_matrix(*rows.values()))
        assert_allclose(ours.answer.confusion().T, theirs.answer)
        work, against = f"All class measures, 10 classes, {power(n)}", "scikit-learn, matrix alone"
        yield Line(work, ours, against, theirs, False, size(rows))


def regression(_: Path) -> Iterator[Line]:
    rows = numeric(10**7)
    peers = {
        "rmse": metrics.root_mean_squared_error,
        "mae": metrics.mean_absolute_error,
        "r2": metrics.r2_score,
    }
    ours = only(rows, list(peers))
    theirs = call(lambda: [peer(*rows.values()) for peer in peers.values()])
    assert_allclose([ours.answer.value(name) for name in peers], theirs.answer, rtol=1e-9)
    yield Line(
        "RMSE, MAE and R² with intervals, 1e7",
        ours,
        "scikit-learn, estimates alone",
        theirs,
        input_bytes=size(rows),
    )


def bootstrap(_: Path) -> Iterator[Line]:
    rows = scored(10**4)
    ours = only(rows, ["auc"], bootstrap=2000, intervals={"auc": "bootstrap"})
    peer = rapidstats.Bootstrap(2000, seed=1)
    theirs = call(lambda: peer.roc_auc(*rows.values()))
    # Two runs of 2,000 replicates differ at an end by about 0.0004 here.
    assert_allclose(ours.answer.interval("auc"), theirs.answer[::2], atol=0.002)
    yield Line("Bootstrap of the AUC, 2,000 × 1e4", ours, "rapidstats", theirs)


def start_up(folder: Path) -> Iterator[Line]:
    path = folder / "small.csv"
    pd.DataFrame(scored(200)).to_csv(path, index=False)
    rscript, environment = _r.rscript()
    code = (
        "suppressMessages({library(caret); library(ROCR)}); d <- read.csv(commandArgs(TRUE)); "
        'cat(round(performance(prediction(d$score, d$truth), "auc")@y.values[[1]], 3))'
    )
    theirs = command([*rscript, "-e", code, path], environment)
    ours, against = command([*RBRIDGE, "metrics", path, *COLUMNS]), "Rscript with caret and ROCR"
    assert theirs.answer in next(row for row in ours.answer.splitlines() if row.startswith("AUC"))
    yield Line("`rbridge metrics`, 200 rows", ours, against, theirs)
    yield Line("`rbridge --help`", command([*RBRIDGE, "--help"]), against, theirs)


def report(folder: Path) -> Iterator[Line]:
    def run(n: int) -> Measured:
        pd.DataFrame(scored(n)).to_csv(path := folder / "rows.csv", index=False)
        return command([*RBRIDGE, "report", path, *COLUMNS, "--no-r", "-o", folder / "out.pdf"])

    yield Line("`rbridge report --no-r`, CSV to PDF, 1e6", run(10**6), "1e3 rows", run(1000), True)


def growth(_: Path) -> Iterator[Line]:
    cases = {
        "AUC with DeLong interval": (scored, {"measures": ["auc"], "bootstrap": 0}),
        "Default `evaluate`, binary": (scored, {}),
        "Default `evaluate`, 10 classes": (labelled, {"task": "multiclass"}),
        "Default `evaluate`, regression": (numeric, {}),
    }
    for name, (make, more) in cases.items():
        small, large = make(10**6), make(10**7)
        few, many = (call(lambda r=r, m=more: rm.evaluate(**r, **m)) for r in (small, large))
        yield Line(f"{name}, 1e7", many, "1e6 rows", few, True, size(large))


def beyond_memory(folder: Path) -> Iterator[Line]:
    path, squares = folder / "large.parquet", []
    with pq.ParquetWriter(path, pa.table(scored(1)).schema) as writer:
        for seed in range(100):
            writer.write_table(pa.table(rows := scored(10**6, seed)))
            squares.append(metrics.brier_score_loss(*rows.values()))
    outputs = ["-o", folder / "out.pdf", "-o", folder / "out.json"]
    ours = command([*RBRIDGE, "report", path, *COLUMNS, "--engine", "duckdb", *outputs])
    saved = rm.load(folder / "out.json")
    assert saved.parity.ok
    assert_allclose(saved.value("brier"), np.mean(squares), rtol=1e-9)
    yield Line("`rbridge report --engine duckdb`, Parquet to R-checked PDF, 1e8", ours)


def power(n: int) -> str:
    return f"{n:.0e}".replace("e+0", "e")


CASES = (
    auc,
    rocr_measures,
    classes,
    regression,
    bootstrap,
    start_up,
    report,
    growth,
    beyond_memory,
)
