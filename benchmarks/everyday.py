"""Small calls and whole jobs: what people run most."""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from numpy.testing import assert_allclose
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

import rbridge_metrics as rm
from benchmarks.cases import COLUMNS, RBRIDGE, Line, numeric, scored
from benchmarks.measuring import Measured, command, each_call
from rbridge_metrics import _r

ROOT = Path(__file__).parents[1]
EARLIER = "3c90b20"  # the release that the whole jobs are set against
_JOB = """
import time, numpy as np, psutil, rbridge_metrics as rm
from scipy.special import expit
random = np.random.default_rng(0)
score = expit(random.normal(-0.8, 1.5, {n}))
rows = dict(truth=random.random({n}) < score, score=score)
rm.evaluate(truth=[0, 1], score=[0.2, 0.7])  # imports are not timed
start = time.process_time()
ev = rm.evaluate(**rows, {arguments})
ev.metrics, ev.findings
assert ev.parity is None or ev.parity.ok
in_r = sum(sum(each.cpu_times()[:2]) for each in psutil.Process().children(recursive=True))
print(time.process_time() - start + in_r, ev.value("auc"))
"""


def small_calls(_: Path) -> Iterator[Line]:
    for name, rows, peer in (
        ("auc", scored(200), metrics.roc_auc_score),
        ("rmse", numeric(200), metrics.root_mean_squared_error),
    ):
        ours = each_call(
            lambda n=name, r=rows: rm.evaluate(**r, measures=[n], bootstrap=0).value(n)
        )
        theirs = each_call(lambda rows=rows, peer=peer: peer(*rows.values()))
        assert_allclose(ours.answer, theirs.answer, rtol=1e-12)
        yield Line(f'`evaluate(...).value("{name}")`, 200', ours, "scikit-learn", theirs)
    y, x = scored(200).values()
    given = LogisticRegression().fit(x[:, None], y), x[:, None], y
    ours, theirs = (
        each_call(lambda scorer=scorer: scorer(*given))
        for scorer in (rm.scorer("auc"), metrics.get_scorer("roc_auc"))
    )
    assert_allclose(ours.answer, theirs.answer, rtol=1e-12)
    yield Line('`scorer("auc")`, 200', ours, "scikit-learn's scorer", theirs)


def checked_report(folder: Path) -> Iterator[Line]:
    pd.DataFrame(scored(500)).to_csv(path := folder / "rows.csv", index=False)
    rscript, environment = _r.rscript()
    theirs = command([*rscript, "-e", "library(caret); library(ROCR)"], environment)
    for kind in ("pdf", "html"):
        ours = command([*RBRIDGE, "report", path, *COLUMNS, "-o", folder / f"out.{kind}"])
        assert "R agrees" in ours.answer
        work = f"`rbridge report`, R-checked {kind.upper()}, 500"
        yield Line(work, ours, "Rscript loading caret and ROCR", theirs, True)


def whole_jobs(folder: Path) -> Iterator[Line]:
    """In CPU seconds, R's included, each in a new process."""
    archive = subprocess.run(["git", "archive", EARLIER], cwd=ROOT, capture_output=True, check=True)
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)

    def run(source: Path, n: int, arguments: str) -> Measured:
        line = [sys.executable, "-c", _JOB.format(n=n, arguments=arguments)]
        environment = os.environ | {"PYTHONPATH": str(source)}
        printed = subprocess.check_output(line, cwd=source, env=environment, text=True)
        seconds, answer = map(float, printed.split())
        return Measured(seconds, None, answer)

    groups, folds = "by=np.arange(10**4) % 200", "fold=np.arange(1000)"
    for work, n, arguments in (
        ("Default `evaluate`, binary, 1e4", 10**4, ""),
        ("200 groups, 1e4", 10**4, groups),
        ("200 groups with R, 1e4", 10**4, f"{groups}, check_r=True"),
        ("1,000 leave-one-out folds", 1000, folds),
        ("1,000 leave-one-out folds with R", 1000, f"{folds}, check_r=True"),
    ):
        ours, theirs = (run(source, n, arguments) for source in (ROOT, folder))
        assert_allclose(ours.answer, theirs.answer, rtol=1e-12)
        yield Line(work, ours, f"release {EARLIER}", theirs)


CASES = (small_calls, checked_report, whole_jobs)
