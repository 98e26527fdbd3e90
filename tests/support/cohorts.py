"""Follow-up that the tests of the survival task share."""

import numpy as np
import pandas as pd

import rbridge_metrics as rm
from tests.support.samples import DEMO

GBSG = DEMO / "gbsg.csv"
FIVE_YEARS = {"truth": "status", "time": "days", "score": "full", "horizon": 1826}


def cohort(n=150, seed=0, whole_times=True, competing=False):
    """Whole times give heavy ties, times of 0, and events and censoring exactly at the horizon."""
    rng = np.random.default_rng(seed)
    rate = np.exp(rng.normal(-2.3, 0.8, n))
    ends = rng.exponential([np.full(n, 12.0), 1 / rate, np.full(n, 15.0 if competing else np.inf)])
    frame = pd.DataFrame({"status": ends.argmin(axis=0), "time": ends.min(axis=0)})
    frame["time"] = frame["time"].round(0 if whole_times else 6)
    frame["new"] = 1 - np.exp(-5 * rate)
    frame["old"] = (frame["new"] + rng.normal(0, 0.15, n)).round(1).clip(0.05, 0.95)
    frame["site"] = rng.choice(["north", "south"], n)
    frame["w"], frame["count"] = rng.uniform(0.3, 3, n), rng.integers(1, 4, n)
    return frame


def evaluate(frame, **more):
    usual = {"truth": "status", "time": "time", "score": "new", "horizon": 5, "bootstrap": 0}
    return rm.evaluate(frame, **usual | more)
