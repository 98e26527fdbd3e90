"""How often 95% intervals of the survival task hold the truth, in simulation.

Prints the table of docs/survival.md:
`python -m benchmarks.survival_coverage [SAMPLES [MEASURE ...]]`.
"""

import sys
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import optimize

import rbridge_metrics as rm
from rbridge_metrics._tasks.registry import TASKS

POPULATION = 1_000_000
REPLICATES = 400  # fewer than the default, to finish in minutes
MEASURES = list(TASKS["survival"].measures)


class Setting(NamedTuple):
    """Exponential times, with a horizon of 1."""

    rows: int
    log_rate: float
    spread: float  # of the log of the rate
    censored: float  # the share of the rows that are censored before the horizon
    threshold: float
    competing_rate: float = 1e-9


SETTINGS = (
    Setting(140, -0.6, 0.8, 0.2, 0.4),
    Setting(250, -0.8, 0.8, 0.6, 0.3),
    Setting(900, -2.6, 0.8, 0.6, 0.1),
    Setting(300, -1.9, 2.0, 0.6, 0.2),
    Setting(300, -1.0, 0.8, 0.5, 0.3, 0.5),
)


def draw(setting: Setting, n: int, censoring_rate: float, seed: int) -> dict[str, Any]:
    random = np.random.default_rng(seed)
    rate = np.exp(random.normal(setting.log_rate, setting.spread, n))
    rates = np.array(np.broadcast_arrays(censoring_rate, rate, setting.competing_rate))
    ends = random.exponential(1 / rates)
    # A little too extreme and too high, as a model is on new rows.
    risk = -np.expm1(-1.1 * rate * np.exp(random.normal(0, 0.3, n)))
    return {"truth": ends.argmin(axis=0), "time": ends.min(axis=0), "score": risk.clip(0, 0.999)}


def figures(setting: Setting, rows: dict[str, Any], names: list[str], bootstrap: int) -> Any:
    more = {"levels": [0, 1, 2], "positive": 1, "horizon": 1, "threshold": setting.threshold}
    ev = rm.evaluate(**rows, **more, measures=names, bootstrap=bootstrap)
    return ev.metrics.set_index("measure")


def censoring_rate(setting: Setting) -> float:
    def excess(rate: float) -> float:
        rows = draw(setting, 50_000, rate, 0)
        return np.mean((rows["truth"] == 0) & (rows["time"] <= 1)) - setting.censored

    return optimize.brentq(excess, 0.01, 10, xtol=1e-3)


def coverage(setting: Setting, samples: int, wanted: list[str]) -> pd.Series:
    """The truth is that of a population without censoring, but Harrell's C depends on it."""
    rate = censoring_rate(setting)
    truth = figures(setting, draw(setting, POPULATION, 1e-9, 0), MEASURES, 0)["estimate"].copy()
    truth.update(figures(setting, draw(setting, POPULATION, rate, 0), ["c_index"], 0)["estimate"])
    covered, sizes = [], []
    for seed in range(1, samples + 1):
        rows = draw(setting, setting.rows, rate, seed)
        found = figures(setting, rows, wanted, REPLICATES).loc[wanted]
        covered.append(truth[wanted].between(found["low"], found["high"]))
        beyond = rows["time"] > 1
        sizes.append([np.sum(~beyond & (rows["truth"] == 1)), beyond.sum()])
    events, at_risk = np.mean(sizes, axis=0)
    about = {
        "rows": setting.rows,
        "events": round(events),
        "censored": f"{setting.censored:.0%}",
        "at risk": round(at_risk),
        "true AUC": f"{truth['auc']:.2f}",
    }
    shares = (f"{100 * share:.1f}" for share in np.mean(covered, axis=0))
    return pd.Series(about | {f"`{name}`": x for name, x in zip(wanted, shares, strict=True)})


def main(samples: str = "300", *names: str) -> None:
    wanted = list(names) or MEASURES
    table = pd.concat([coverage(setting, int(samples), wanted) for setting in SETTINGS], axis=1)
    for place, (name, row) in enumerate(table.iterrows()):
        print(f"| {name} | {' | '.join(map(str, row))} |")
        if not place:
            print("|---|" + "--:|" * len(row))


if __name__ == "__main__":
    main(*sys.argv[1:])
