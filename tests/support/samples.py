"""Predictions that several tests share."""

from importlib.resources import files

import numpy as np
import pandas as pd

from tests.support import toy

DEMO = files("rbridge_metrics") / "_demo"
PIMA_ROWS = pd.read_csv(DEMO / "pima.csv")
RISKS = {"truth": "diabetes", "positive": "Yes", "bootstrap": 0}  # the outcome of those rows

# 5 rows scored 0.9 (4 positive), 8 scored 0.6 (4 positive), 10 scored 0.3 (3 positive).
TIED = {
    "truth": [1] * 4 + [0] + [1] * 4 + [0] * 4 + [1] * 3 + [0] * 7,
    "score": [0.9] * 5 + [0.6] * 8 + [0.3] * 10,
}


def rows(n=120, seed=0):
    """A frame with a truth and two models for each task, and every kind of key."""
    rng = np.random.default_rng(seed)
    logit = rng.normal(-0.5, 1.5, n)
    frame = pd.DataFrame({"p": 1 / (1 + np.exp(-logit))})
    frame["q"] = (1 / (1 + np.exp(-logit - rng.normal(0, 1, n)))).round(1).clip(0.05, 0.95)
    frame["event"] = np.where(rng.random(n) < frame["p"], "yes", "no")
    frame["amount"] = rng.normal(20, 4, n)
    frame["fit"] = frame["amount"] + rng.normal(0.3, 1.5, n)
    frame["rough"] = frame["amount"] + rng.normal(0, 3, n)
    shares = rng.dirichlet([0.7, 0.7, 0.7], n)
    frame[["a", "b", "c"]] = shares
    kinds = np.array(["a", "b", "c"])
    frame["kind"] = kinds[(rng.random((n, 1)) > shares.cumsum(axis=1)[:, :2]).sum(axis=1)]
    frame["guess"] = np.where(rng.random(n) < 0.6, frame["kind"], rng.choice(kinds, n))
    frame["region"] = rng.choice(["north", "south"], n)
    frame["fold"] = [f"Fold{row % 3 + 1}" for row in range(n)]
    frame["set"] = rng.choice(["train", "test"], n)
    frame["w"] = rng.uniform(0.2, 3, n)
    frame["times"] = rng.integers(1, 4, n)
    ends = rng.exponential([np.full(n, 30.0), -6 / np.log1p(-frame["p"]), np.full(n, 60.0)])
    frame["status"], frame["months"] = ends.argmin(axis=0), ends.min(axis=0).round()
    frame.loc[0, "months"] = 12  # so that a horizon of 6 suits the smallest sample too
    return frame


TASKS = {
    "regression": {"truth": "amount", "predicted": ["fit", "rough"]},
    "binary": {
        "truth": "event",
        "score": ["p", "q"],
        "positive": "yes",
        "prevalence": 0.1,
        "costs": {("yes", "no"): 5, ("no", "yes"): 1},
    },
    "multiclass": {"truth": "kind", "probabilities": ["a", "b", "c"]},
}
_COSTS = {(truth, called): 1.5 for truth in "abc" for called in "abc" if truth != called}
# With all that each task's measures need, and a task that the package does not have.
WITH_TOY = TASKS | {
    "bearings": toy.ARGUMENTS,
    "regression": TASKS["regression"] | {"grade": "kind"},
    "survival": {
        **{"truth": "status", "time": "months", "score": ["p", "q"], "horizon": 6},
        **{"levels": [0, 1, 2], "positive": 1, "threshold": 0.4},
    },
    "multiclass": TASKS["multiclass"] | {"costs": _COSTS, "levels": [*"abc"]},
}


def codes(evaluation):
    return {finding.code for finding in evaluation.findings}


def assert_same_figures(left, right, columns=("estimate", "low", "high"), rtol=1e-9):
    keys = ["model", "split", "group", "fold", "scope", "measure", "label", "average"]
    tables = [
        each.metrics.fillna(dict.fromkeys(keys, "")).set_index(keys).sort_index()[list(columns)]
        for each in (left, right)
    ]
    pd.testing.assert_frame_equal(*tables, rtol=rtol, atol=1e-12, check_index_type=False)


def months(n=1500):
    """Loans of a development sample and of twelve months. In the last, the scores rank poorly."""
    random = np.random.default_rng(3)
    labels = ["Development", *pd.date_range("2025-01", periods=12, freq="MS").strftime("%b-%y")]
    month, (x, z) = np.repeat(labels, n), random.normal(size=(2, 13 * n))
    logit = -2.5 + 1.3 * x + 0.5 * z
    true = np.where(month == labels[-1], -2 + 0.5 * x + 0.2 * z, logit)
    frame = pd.DataFrame({"month": month, "bad": random.logistic(size=len(x)) < true})
    frame["champion"], frame["boosting"] = 1 / (1 + np.exp([2.4 - 1.27 * x, -logit]))
    return frame.assign(
        rating=pd.cut(frame["champion"], [0, 0.02, 0.05, 0.15, 1], labels=[*"ABCD"])
    )


def quarters(models="a", n=1000):
    rng = np.random.default_rng(0)
    risk = rng.beta(2, 20, 4 * n)
    rows = pd.DataFrame({"bad": (rng.random(4 * n) < risk).astype(int)})
    rows["period"] = np.repeat([f"2025Q{number}" for number in range(1, 5)], n)
    return rows.assign(**{model: risk ** rng.uniform(0.9, 1.2) for model in models})


def messages(ev, code):
    return [finding.message for finding in ev.findings if finding.code == code]
