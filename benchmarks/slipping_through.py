"""How often `verify` passes a figure that is 1% off: `python -m benchmarks.slipping_through`."""

import sys
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

import rbridge_metrics as rm

DIGITS = (2, 3, 4, 7)
SIZES = (100, 400, 2000)
OF_CLASSES = ["accuracy", "kappa", "sensitivity", "specificity", "precision", "f1", "mcc"]
OF_SCORES = ["auc", "pr_auc", "brier", "log_loss"]


def tasks(random: np.random.Generator, n: int) -> Iterator[tuple[dict[str, Any], list[str]]]:
    logit = random.normal(-0.7, 1.5, n)
    event, score = random.random(n) < expit(logit), expit(logit + random.normal(0, 0.5, n))
    yield {"truth": event, "score": score}, OF_CLASSES + OF_SCORES
    shares = softmax(random.normal([0.7, 0, -0.5], 1.5, (n, 3)), axis=1)
    kind = (random.random((n, 1)) > shares.cumsum(axis=1)[:, :2]).sum(axis=1)
    yield {"truth": kind, "probabilities": shares, "levels": [0, 1, 2]}, OF_CLASSES + OF_SCORES
    fit = random.normal(20, 4, n)
    amounts = {"truth": fit + random.normal(0.5, 2, n), "predicted": fit}
    yield amounts, ["rmse", "mae", "r2", "mape"]


def trials(seed: int, n: int, with_parts: bool) -> Iterator[pd.DataFrame]:
    random = np.random.default_rng([seed, n])
    parts = {"fold": np.arange(n) % 5, "by": random.choice(["north", "south", "east"], n)}
    for rows, measures in tasks(random, n):
        right = rm.evaluate(**rows, measures=measures, bootstrap=0).to_dict()
        right |= {name: right[f"{name}.macro"] for name in measures if name not in right}
        figures = pd.DataFrame(
            product(measures, DIGITS, (0.99, 1.01)), columns=["name", "digits", "by"]
        )
        values = [(right[each.name], each.digits, each.by) for each in figures.itertuples()]
        figures["value"] = [f"{value * by:#.{digits}g}" for value, digits, by in values]
        result = rm.verify(figures[["name", "value"]], **rows, **(parts if with_parts else {}))
        yield figures.assign(status=result.table["status"], with_parts=with_parts)


def main(seeds: int = 5) -> None:
    settings = product(range(seeds), SIZES, (False, True))
    found = pd.concat(
        (each for setting in settings for each in trials(*setting)), ignore_index=True
    )
    counts = pd.crosstab([found["with_parts"], found["digits"]], found["status"])
    shares = 100 * counts.div(counts.sum(axis=1), axis=0)
    print(shares.round(1).assign(figures=counts.sum(axis=1)).to_string())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
