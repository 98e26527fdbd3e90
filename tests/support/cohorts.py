"""Follow-up that the tests of the survival task share."""

import numpy as np
import pandas as pd

import rbridge_metrics as rm
from tests.support.private import _r, from_json, record_of, to_json
from tests.support.samples import DEMO

GBSG = DEMO / "gbsg.csv"
FIVE_YEARS = {"truth": "status", "time": "days", "score": "full", "horizon": 1826}
HORIZONS = (1, 3, 5)
OVER_TIME = {
    "truth": "status",
    "time": "years",
    "horizon": list(HORIZONS),
    "score": {model: [f"{model}_{h}" for h in HORIZONS] for model in ("size_nodes", "full")},
}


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


def centres(copies=1, every=1):
    """The demo's patients in six centres. One copy comes without the columns that number them."""
    frame = pd.read_csv(DEMO / "centres.csv")
    frame = frame[(frame[".imp"] <= copies) & (frame[".id"] % every == 0)].reset_index(drop=True)
    return frame.drop(columns=[".imp", ".id"]) if copies == 1 else frame


def in_r(code, frame):
    """R's answer to some code, which has the frame as `d`."""
    columns = {
        name: values.to_numpy(float if values.dtype.kind in "fib" else object)
        for name, values in frame.items()
    }
    setup = "d <- as.data.frame(columns); Hist <- prodlim::Hist; Surv <- survival::Surv"
    return _r.run(f"{setup}\n{code}", {"columns": columns})


def assert_no_mismatch(ev):
    wrong = ev.parity.table.query("status == 'mismatch'")
    assert wrong.empty, wrong[["measure", "group", "part", "python", "r", "note"]].to_string()
    assert from_json(to_json(record_of(ev)), "It").parity.ok  # and every figure has its check
