"""Rows for the tests of verdicts, and a verdict's first line."""

import numpy as np
import pandas as pd

import rbridge_metrics as rm

AMOUNTS = {"truth": "y", "predicted": "fit", "development": False}


def amounts(n=400, shift=0.0, seed=0):
    rng = np.random.default_rng(seed)
    signal = rng.uniform(50, 150, n)
    return pd.DataFrame({"y": signal + rng.normal(0, 5, n), "fit": signal + shift})


def verdict(ev, tmp_path):
    rm.write_report(ev, tmp_path / "report.md", sections=["summary"])
    lines = (tmp_path / "report.md").read_text().splitlines()
    return next(line for line in lines if line.startswith(">"))


def years_that_drift():
    """Each year has a slope of 1, and the risks of the later ones rise as their events fall."""
    rng = np.random.default_rng(0)
    year = np.repeat([2020, 2021, 2022], 3000)
    logit = rng.normal(0, 1, 9000)
    drift = 0.8 * (year - 2021)
    event = rng.random(9000) < 1 / (1 + np.exp(drift - logit))
    return pd.DataFrame({"y": event, "p": 1 / (1 + np.exp(-drift - logit)), "year": year})
