"""How often tests at 5% reject what is true: `python -m benchmarks.false_alarms [samples]`.

It covers the test between groups, and the paired tests of many classes of which one is tiny.
"""

import sys
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

import rbridge_metrics as rm
from benchmarks.coverage import markdown
from benchmarks.populations import GROUPED, SKILL

REPLICATES = 499  # fewer than the default, to finish sooner
COMPARED = ["kappa", "mcc", "balanced_accuracy", "f1"]


def between_groups(samples: int) -> Iterator[dict[str, Any]]:
    """Yield the tests between groups that are all drawn from one population."""
    for setting, groups, seed in product(GROUPED, (2, 3, 8), range(samples)):
        rows = setting.draw(np.random.default_rng([seed, groups]), setting.rows * groups)
        (output,) = {"score", "predicted", "probabilities"} & rows.keys()
        rows |= {output: rows[output]["first"], "by": np.arange(setting.rows * groups) % groups}
        tests = rm.evaluate(**rows, bootstrap=REPLICATES, seed=seed).table("group_tests")
        for test in tests.itertuples():
            yield {
                "settings": setting.family,
                "setting": setting.name,
                "groups": groups,
                "measure": test.measure,
                "rejected": test.p_value < 0.05,
            }


def with_a_tiny_class(samples: int) -> Iterator[dict[str, Any]]:
    """Yield the paired tests of a model against its twin, and against a worse one."""
    for classes, tiny, accuracy, seed in product((3, 6, 19), (1, 2, 5), (0.7, 0.9), range(samples)):
        random = np.random.default_rng([seed, classes, tiny])
        truth = np.repeat(np.arange(classes), [tiny] + [35] * (classes - 1))
        hardness = random.random(len(truth))
        calls = {}
        for name, skill in SKILL.items():
            luck = np.where(random.random(len(truth)) < 0.6, hardness, random.random(len(truth)))
            other_class = (truth + random.integers(1, classes, len(truth))) % classes
            calls[name] = np.where(luck > 1 - (1 - accuracy) / skill, other_class, truth)
        ev = rm.evaluate(
            truth=truth, predicted=calls, task="multiclass", measures=COMPARED, bootstrap=0
        )
        for pair in ev.comparisons.query("baseline == 'first' and p_value >= 0").itertuples():
            yield {
                "against": pair.model,
                "measure": pair.measure,
                "setting": (classes, tiny, accuracy),
                "rejected": pair.p_value < 0.05,
                "without a caution": pair.p_value < 0.05 and pd.isna(pair.caution),
            }


def summed_up(tests: Iterator[dict[str, Any]], lines: list[str], cells: list[str]) -> str:
    """Return the mean and the highest percentage of rejections over each line's cells."""
    by_cell = 100 * pd.DataFrame(tests).groupby([*lines, *cells], sort=False).mean()
    table = by_cell.groupby(lines, sort=False).agg(["mean", "max"])
    table.columns = [", ".join(heading) for heading in table.columns]
    return markdown(table)


def main(samples: int = 500) -> None:
    print(summed_up(with_a_tiny_class(samples), ["against", "measure"], ["setting"]), flush=True)
    print(summed_up(between_groups(samples), ["settings", "groups"], ["setting", "measure"]))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
