"""The cases of the survival task, as in `cases`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.testing import assert_allclose

import rbridge_metrics as rm
from benchmarks.cases import Line, only, power, size
from benchmarks.measuring import call, in_r

_CONCORDANCE = (
    "with(survival::concordance(survival::Surv(time, truth) ~ score, reverse = TRUE), "
    "concordance + c(0, qnorm(0.975) * sqrt(var)))"
)
_SCORE = (
    "riskRegression::Score(list(first, second), Hist(time, truth) ~ 1, data.frame(time, truth), "
    'times = 1, summary = "ipa")$AUC$contrasts[, c(lower, upper)]'
)


def followed(n: int) -> dict[str, Any]:
    """Hardly any time is tied, which is the slowest case."""
    random = np.random.default_rng(0)
    rate = np.exp(random.normal(size=n))
    ends = random.exponential([np.ones(n), 1 / rate])
    return {"truth": ends.argmin(axis=0), "time": ends.min(axis=0), "score": -np.expm1(-rate)}


def concordance(_: Path) -> Iterator[Line]:
    from lifelines.utils import concordance_index  # only `make bench` installs it

    for n in (200_000, 10**6):
        rows, work = followed(n), f"Harrell's C with its interval, {power(n)}"
        ours = only(rows, ["c_index"], intervals={"c_index": "wald"})
        found = ours.answer.value("c_index"), ours.answer.interval("c_index")[1]
        theirs = in_r(_CONCORDANCE, **{name: 1.0 * values for name, values in rows.items()})
        assert_allclose(found, theirs.answer, rtol=1e-9)
        yield Line(work, ours, "survival::concordance", theirs, input_bytes=size(rows))
        theirs = call(lambda r=rows: concordance_index(r["time"], -r["score"], r["truth"]))
        assert_allclose(found[0], theirs.answer, rtol=1e-6)  # it keeps near ties apart
        yield Line(work, ours, "lifelines, estimate alone", theirs, input_bytes=size(rows))


def two_survival_models(_: Path) -> Iterator[Line]:
    rows = followed(2000)
    models = {"first": rows["score"], "second": (rows["score"] + np.roll(rows["score"], 1)) / 2}
    theirs = in_r(
        f"library(prodlim); library(survival); {_SCORE}",
        time=rows["time"],
        truth=1.0 * rows["truth"],
        **models,
    )
    for work, names in (("default call", None), ("AUC, Brier and IPA", ["auc", "brier", "ipa"])):
        ours = call(lambda n=names: rm.evaluate(**rows | {"score": models}, horizon=1, measures=n))
        found = ours.answer.comparisons.query("measure == 'auc'")[["low", "high"]]
        assert_allclose(found.iloc[0], theirs.answer, rtol=1e-9)
        yield Line(f"Two survival models, {work}, 2,000", ours, "riskRegression::Score", theirs)


def survival_growth(_: Path) -> Iterator[Line]:
    small, large = followed(10**6), followed(10**7)
    few, many = (call(lambda r=r: rm.evaluate(**r, horizon=1)) for r in (small, large))
    yield Line("Default `evaluate`, time to event, 1e7", many, "1e6 rows", few, True, size(large))


CASES = (two_survival_models, concordance, survival_growth)
