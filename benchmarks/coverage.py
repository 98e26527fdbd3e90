"""How often the 95% intervals cover the truth: `python -m benchmarks.coverage [SAMPLES [CASE]]`."""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

import rbridge_metrics as rm
from rbridge_metrics._results.overview import main_figures
from rbridge_metrics._tasks import every_measure

ROWS = 200
POPULATION = 4_000_000
Rows = dict[str, Any]


def binary(random: np.random.Generator, n: int, centre: float = -0.8) -> Rows:
    """A third are events. The first model is a little too extreme, and the second noisier."""
    logit = random.normal(centre, 1.4, n)
    noisy = {"a": 1.1 * logit + random.normal(0, 0.4, n), "b": logit + random.normal(0, 1, n)}
    return {
        "truth": random.random(n) < expit(logit),
        "score": {name: expit(each) for name, each in noisy.items()},
        "threshold": 0.4,
        "prevalence": 0.1,
        "costs": {(True, False): 3, (False, True): 1},
    }


def multiclass(random: np.random.Generator, n: int) -> Rows:
    logits = random.normal([0.4, 0, -0.4], 1.5, (n, 3))
    truth = (logits + random.gumbel(size=(n, 3))).argmax(axis=1)
    noisy = {"a": logits, "b": logits + random.normal(0, 1, (n, 3))}
    tables = {name: softmax(each, axis=1) for name, each in noisy.items()}
    return {"truth": truth, "probabilities": tables, "levels": [0, 1, 2]}


def regression(random: np.random.Generator, n: int, degrees: float = 1e6) -> Rows:
    signal = random.normal(20, 3, n)
    models = {"a": signal + 0.3, "b": signal + random.normal(0, 1, n)}
    return {"truth": signal + 1.5 * random.standard_t(degrees, n), "predicted": models}


def weighted(random: np.random.Generator, n: int) -> Rows:
    return binary(random, n) | {"weights": random.uniform(0.5, 2, n)}


CASES = {
    "regression": regression,
    "binary": binary,
    "multiclass": multiclass,
    "weighted": weighted,
    "rare events": partial(binary, centre=-3.7),  # ten events in 200 rows
    "heavy tails": partial(regression, degrees=3),
}


def figures(case: str, n: int, seed: int, **settings: Any) -> pd.DataFrame:
    """The first model's main figures, and the second's differences from them."""
    ev = rm.evaluate(**CASES[case](np.random.default_rng(seed), n), seed=seed, **settings)
    main = pd.DataFrame(main_figures(ev._figures, ev._setup)).drop_duplicates("measure")
    main = main.assign(estimate=main["estimate"] / np.where(main["measure"] == "sse", n / ROWS, 1))
    differences = ev.comparisons.rename(columns={"difference": "estimate"}).query(
        "measure != 'sse'"
    )
    kinds = {"estimate": main, "difference": differences}
    columns = ["estimate", "low", "high", "method"]
    return pd.concat({kind: table.set_index("measure")[columns] for kind, table in kinds.items()})


def coverage(case: str, samples: int) -> pd.DataFrame:
    """Of the samples that have an interval. The truth is the figure of a very large sample."""
    truth = figures(case, POPULATION, samples, bootstrap=0)["estimate"]
    measures = list(truth["estimate"].index)
    with ProcessPoolExecutor() as pool:
        drawn = pool.map(
            partial(figures, case, ROWS, measures=measures), range(samples), chunksize=20
        )
        found = pd.concat(drawn).dropna()
    target = truth.reindex(found.index)
    found["covers"] = 100.0 * ((found["low"] <= target) & (target <= found["high"]))
    return found.groupby(level=[0, 1], sort=False).agg({"covers": "mean", "method": "first"})


def main(samples: str = "2000", *cases: str) -> None:
    for case in cases or CASES:
        table = coverage(case, int(samples)).round(1)
        print(f"\n{case}, {samples} samples of {ROWS} rows: per cent covered")
        print(
            table.unstack(0)
            .reindex([m.name for m in every_measure()])
            .dropna(how="all")
            .to_string(na_rep="")
        )
        sys.stdout.flush()


if __name__ == "__main__":
    main(*sys.argv[1:])
