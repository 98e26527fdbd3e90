"""The drop-ins, class probabilities, estimators, whole validations and the R package."""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose
from sklearn import metrics, model_selection
from sklearn.linear_model import LogisticRegression

import rbridge_metrics as rm
from benchmarks.cases import Line, labelled, numeric, only, power, scored, size
from benchmarks.measuring import Measured, call, each_call, in_r
from benchmarks.survival import followed
from rbridge_metrics import _r, caret


def post_resample(_: Path) -> Iterator[Line]:
    peers = (metrics.root_mean_squared_error, metrics.r2_score, metrics.mean_absolute_error)
    for n, timed in ((200, each_call), (2 * 10**6, call)):
        truth, predicted = numeric(n).values()
        ours = timed(lambda y=truth, p=predicted: caret.postResample(p, y))
        theirs = timed(lambda y=truth, p=predicted: [peer(y, p) for peer in peers])
        assert_allclose(ours.answer[["RMSE", "MAE"]], theirs.answer[::2], rtol=1e-9)
        work = f"`caret.postResample`, {n if n < 1000 else power(n)}"
        yield Line(work, ours, "scikit-learn's RMSE, R² and MAE", theirs)

    rows = numeric(2 * 10**6)
    ours, theirs = only(rows, ["rmse"]), call(lambda: peers[0](*rows.values()))
    assert_allclose(ours.answer.value("rmse"), theirs.answer, rtol=1e-9)
    work, against = "RMSE with its interval, 2e6", "scikit-learn, estimate alone"
    yield Line(work, ours, against, theirs, input_bytes=size(rows))


def confusion_matrix(_: Path) -> Iterator[Line]:
    truth, predicted = labelled(10**6).values()
    sides = [pd.Categorical(side) for side in (predicted, truth)]
    ours = call(lambda: caret.confusionMatrix(*sides))
    code = "caret::confusionMatrix(predicted, truth)$overall[[1]]"
    theirs = in_r(
        code, predicted=sides[0].rename_categories(str), truth=sides[1].rename_categories(str)
    )
    assert_allclose(ours.answer.overall["Accuracy"], theirs.answer)
    yield Line("`caret.confusionMatrix`, 1e6", ours, "caret", theirs)


def class_probabilities(_: Path) -> Iterator[Line]:
    for n, classes in ((300_000, 4), (10**6, 6)):
        random = np.random.default_rng(n)
        chances = random.dirichlet(np.ones(classes), n)
        truth = (chances.cumsum(axis=1)[:, :-1] < random.random((n, 1))).sum(axis=1)

        def by_scikit_learn(y: np.ndarray = truth, p: np.ndarray = chances) -> float:
            metrics.classification_report(y, p.argmax(axis=1))
            metrics.log_loss(y, p)
            return metrics.roc_auc_score(y, p, multi_class="ovo")

        given = {"truth": truth, "probabilities": chances, "levels": range(classes)}
        ours, theirs = call(lambda given=given: rm.evaluate(**given)), call(by_scikit_learn)
        assert_allclose(ours.answer.value("auc_hand_till"), theirs.answer, rtol=1e-9)
        work = f"Default `evaluate`, probabilities of {classes} classes, {power(n)}"
        yield Line(work, ours, "scikit-learn's report, log loss and AUC", theirs)


def cross_validation(_: Path) -> Iterator[Line]:
    scoring = ["roc_auc", "accuracy", "neg_brier_score", "neg_log_loss", "f1"]
    names = ["auc", "accuracy", "brier", "log_loss", "f1"]
    for n in (500, 200_000):
        y, score = scored(n).values()
        X = np.column_stack([score, np.random.default_rng(1).normal(size=(n, 9))])
        model = LogisticRegression()
        ours = call(
            lambda X=X, y=y, m=model: rm.evaluate(X, truth=y, estimator=m, cv=5, measures=names)
        )
        theirs = call(
            lambda X=X, y=y, m=model: model_selection.cross_validate(m, X, y, scoring=scoring)
        )
        mean = ours.answer.value("auc", scope="fold_mean")
        assert_allclose(mean, theirs.answer["test_roc_auc"].mean(), rtol=1e-9)
        work = f"`estimator` with `cv=5`, five measures, {n if n < 1000 else power(n)}"
        yield Line(work, ours, "`cross_validate`, estimates alone", theirs)


def several_horizons(_: Path) -> Iterator[Line]:
    rows, times = followed(20_000), [0.5, 1.0, 1.5]
    risks = {f"at {time}": 1 - (1 - rows["score"]) ** time for time in times}
    frame = pd.DataFrame(rows | risks)
    given = {"truth": "truth", "time": "time", "score": {"m": list(risks)}, "horizon": times}
    ours = call(lambda: rm.evaluate(frame, **given, measures=["auc", "brier"]))
    code = """library(prodlim); library(survival)
        riskRegression::Score(list(1 - outer(1 - score, times, `^`)), Hist(time, truth) ~ 1,
          data.frame(time, truth), times = times, null.model = FALSE)$AUC$score$AUC"""
    theirs = in_r(
        code, **{name: 1.0 * column for name, column in rows.items()}, times=np.array(times)
    )
    assert_allclose([ours.answer.value("auc", horizon=time) for time in times], theirs.answer)
    yield Line("AUC and Brier score at three horizons, 2e4", ours, "riskRegression::Score", theirs)


def reconciling(_: Path) -> Iterator[Line]:
    a = pd.DataFrame(scored(10**6)).rename_axis("id").reset_index()
    b = a.sample(frac=1, random_state=0)
    ours = call(lambda: rm.reconcile(a, b, score="score", id="id"))

    def by_pandas() -> bool:
        both = a.merge(b, on="id", how="outer", validate="one_to_one")
        return bool(np.allclose(both["score_x"], both["score_y"]))

    theirs = call(by_pandas)
    assert ours.answer.ok == theirs.answer
    yield Line("`reconcile` by id, 1e6", ours, "pandas' `merge` and `allclose`", theirs)


_FROM_R = """
library(rbridgemetrics)
best <- function(code) min(replicate(5, system.time(eval(code, globalenv()))[["elapsed"]]))
pdf(NULL)
for (n in c(500, 1e6)) {
  set.seed(1)
  rows <- data.frame(score = runif(n))
  rows$truth <- rbinom(n, 1, rows$score)
  ours <- best(quote(ev <- evaluate(rows, truth = truth, score = score)))
  theirs <- best(quote({
    caret::confusionMatrix(factor(1 * (rows$score >= 0.5)), factor(rows$truth))
    curve <- pROC::roc(rows$truth, rows$score, levels = 0:1, direction = "<", ci = TRUE)
  }))
  stopifnot(all.equal(subset(summary(ev), measure == "auc")$estimate, c(curve$auc)))
  cat(ours, theirs, best(quote(plot(ev, "roc"))), "\\n")
}
"""


def r_package(folder: Path) -> Iterator[Line]:
    rscript, environment = _r.rscript()
    environment = environment | {"R_LIBS": str(folder), "RETICULATE_PYTHON": sys.executable}
    source = Path(__file__).parents[1] / "r"
    installing = f'install.packages("{source}", repos = NULL, quiet = TRUE)'
    (folder / "time.R").write_text(installing + _FROM_R)
    done = subprocess.run(
        [*rscript, folder / "time.R"],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        check=True,
    )
    for rows, line in zip(("500", "1e6"), done.stdout.splitlines(), strict=True):
        ours, theirs, plot = (Measured(float(seconds), None, None) for seconds in line.split())
        against = "`confusionMatrix` and `roc` alone"
        yield Line(f"Default `evaluate` from R, {rows}", ours, against, theirs)
        yield Line(f"`plot` from R, {rows}", plot)


CASES = (
    post_resample,
    confusion_matrix,
    class_probabilities,
    cross_validation,
    several_horizons,
    reconciling,
    r_package,
)
