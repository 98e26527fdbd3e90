"""Small calls and whole jobs: what people run most."""

from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

import rbridge_metrics as rm
from benchmarks.cases import COLUMNS, RBRIDGE, Line, numeric, scored
from benchmarks.measuring import call, command, each_call
from rbridge_metrics import _r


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
    pd.DataFrame(scored(500)).to_csv(small := folder / "small.csv", index=False)
    rows = pd.DataFrame(scored(10_000)).assign(year=2020 + np.arange(10_000) // 2000)
    rows["rival"] = 0.8 * rows["score"] + 0.2 * scored(10_000, seed=1)["score"]
    rows.to_csv(periods := folder / "periods.csv", index=False)
    rscript, environment = _r.rscript()
    theirs = command([*rscript, "-e", "library(caret); library(ROCR)"], environment)
    for kind, size, *given in (
        ("PDF", "500", small),
        ("HTML", "500", small),
        ("PDF", "two models, 5 × 2,000", periods, "--score", "rival", "--split", "year"),
    ):
        ours = command([*RBRIDGE, "report", *COLUMNS, *given, "-o", folder / f"out.{kind.lower()}"])
        assert "R agrees" in ours.answer
        work = f"`rbridge report`, R-checked {kind}, {size}"
        yield Line(work, ours, "Rscript loading caret and ROCR", theirs, True)


def many_groups(_: Path) -> Iterator[Line]:
    rows = scored(20_000)
    ours, whole = (
        call(lambda b=b: rm.evaluate(**rows, by=b)) for b in (np.arange(20_000) % 200, None)
    )
    yield Line("Default `evaluate`, binary, 200 groups of 100", ours, "no groups", whole, True)


_FIT = "fit <- glm(type ~ ., binomial, MASS::Pima.tr); test <- MASS::Pima.te"
_LARGE_SCRIPTS = {
    "100,000 calls": f"""{_FIT}; p <- predict(fit, test, type = "response"); y <- test$type == "Yes"
        for (i in 1:1e5) error <- caret::RMSE(p, y)""",
    "1e6 predictions": f"""{_FIT}; test <- test[rep_len(1:332, 1e6), ]
        pROC::auc(test$type, predict(fit, test, type = "response"), direction = "<")""",
}


def recorded_scripts(folder: Path) -> Iterator[Line]:
    teams = Path(__file__).parents[1] / "tests/compare/teams"
    scripts = {name: teams / name for name in ("caret_train.R", "tidymodels.R", "base_glm.R")}
    for name, code in _LARGE_SCRIPTS.items():
        scripts[name] = folder / f"{len(scripts)}.R"
        scripts[name].write_text(code)
    rscript, environment = _r.rscript()
    for name, path in scripts.items():
        with chdir(folder):  # where its plots go
            theirs = command([*rscript, path], environment)
        ours = call(lambda path=path: rm.verify(path))._replace(peak_bytes=None)
        assert ours.answer.ok
        yield Line(f"`verify`, {name}", ours, "Rscript", theirs._replace(peak_bytes=None), True)


CASES = (small_calls, checked_report, many_groups, recorded_scripts)
