"""Rows in splits, of which some are as good as noise, and the gates that they fail."""

import numpy as np
import pandas as pd
import pytest
from scipy import special

import rbridge_metrics as rm

MONTHS = ["Jan-25", "Feb-25", "Mar-25", "Apr-25", "May-25", "Jun-25"]
QUICK = {"truth": "y", "score": "p", "split": "set", "bootstrap": 0}
ENGINES = pytest.mark.parametrize("engine", [None, "duckdb"])


def scored(labels, broken=(), n=400):
    """The same good rows in each split, but in the `broken` ones higher scores that are noise."""
    random = np.random.default_rng(0)
    p = special.expit(random.normal(-0.5, 2.5, n))
    good = pd.DataFrame({"y": (random.random(n) < p) * 1.0, "p": p, "sex": ["F", "M"] * (n // 2)})
    bad = good.assign(p=random.permutation(p) ** 0.4)
    parts = [(bad if label in broken else good).assign(set=label) for label in labels]
    return pd.concat(parts, ignore_index=True)


def through(engine, frame, tmp_path, **arguments):
    frame.to_csv(tmp_path / "rows.csv", index=False)
    return rm.evaluate(tmp_path / "rows.csv", **QUICK | arguments, engine=engine)


def failed(ev, *keys):
    rows = ev.requirements.query("not met")[list(keys or ["split"])]
    return list(rows.iloc[:, 0] if len(keys) < 2 else rows.itertuples(index=False, name=None))


def psi_by_tenths(before, now):
    edges = np.quantile(before, np.arange(1, 10) / 10, method="inverted_cdf")
    a, b = (np.bincount(np.searchsorted(edges, x), minlength=10).clip(0.5) for x in (before, now))
    a, b = a / a.sum(), b / b.sum()
    return ((a - b) * np.log(a / b)).sum()
