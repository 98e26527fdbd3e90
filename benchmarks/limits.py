"""How often a gate on a limit is wrongly met: `python -m benchmarks.limits [samples]`.

Each gate asks that the limit on the worse side be as good as the population's own figure. A 95%
interval with equal tails would meet it in 2.5% of samples.
"""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

import rbridge_metrics as rm
from benchmarks.coverage import markdown
from benchmarks.populations import CLUSTERED, GRID, Setting

POPULATION = 400_000
REPLICATES = 499  # fewer than the default, to finish sooner
HIGHER = {
    "binary": ["auc", "ks", "average_precision", "accuracy", "sensitivity", "f1", "net_benefit"],
    "multiclass": ["accuracy", "kappa"],
    "regression": ["r2"],
    "survival": ["c_index", "auc"],
}
LOWER = {
    "binary": ["brier"],
    "multiclass": [],
    "regression": ["rmse", "mae"],
    "survival": ["brier"],
}


def of_first_model(arguments: dict[str, Any]) -> dict[str, Any]:
    (output,) = {"score", "predicted", "probabilities"} & arguments.keys()
    # With a stated prevalence, a gate would be on another figure.
    return arguments | {output: arguments[output]["first"], "prevalence": None}


def gates_at_the_truth(setting: Setting) -> dict[str, str]:
    """Return the gate of each measure."""
    higher, lower = (names[setting.population.__name__] for names in (HIGHER, LOWER))
    rows = of_first_model(setting.draw(np.random.default_rng(0), POPULATION))
    truth = rm.evaluate(
        **rows | {"weights": None, "id": None}, measures=higher + lower, bootstrap=0
    )
    gates = {name: f"{name}.low>={truth.value(name):.8f}" for name in higher}
    return gates | {name: f"{name}.high<={truth.value(name):.8f}" for name in lower}


def outcomes(setting: Setting, samples: int) -> Iterator[tuple[str, str, str, bool]]:
    gates = gates_at_the_truth(setting)
    asked = {"measures": list(gates), "require": list(gates.values()), "bootstrap": REPLICATES}
    for seed in range(samples):
        rows = setting.draw(np.random.default_rng([seed, *setting.name.encode()]), setting.rows)
        judged = rm.evaluate(**of_first_model(rows), **asked, seed=seed).requirements
        for measure, is_met in zip(judged["measure"], judged["met"], strict=True):
            yield setting.family, setting.name, measure, is_met


def main(samples: int = 2000) -> None:
    keys = ["settings", "setting", "measure"]
    rows = (row for setting in (*GRID, *CLUSTERED) for row in outcomes(setting, samples))
    wrongly_met = 100 * pd.DataFrame(rows, columns=[*keys, "met"]).groupby(keys, sort=False).mean()
    by_family = wrongly_met["met"].groupby("settings", sort=False)
    print(markdown(by_family.agg(["mean", "max"])))
    print(markdown(wrongly_met.nlargest(20, "met")))
    print(f"{(wrongly_met['met'] > 3).sum()} of {len(wrongly_met)} are above 3%.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
