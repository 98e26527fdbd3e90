"""How often pooled intervals cover the truth: `python -m benchmarks.pooling [samples]`.

The truth of a figure is its value in a very large population without missing values.
"""

import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy import special

import rbridge_metrics as rm
from benchmarks.coverage import markdown

POPULATION = 400_000
HORIZON = 3
MEASURES = {
    "binary": ["auc", "oe_ratio", "calibration_slope", "brier"],
    "survival": ["auc", "c_index", "oe_ratio", "cox_slope", "brier"],
}
Outcome = tuple[str, str, bool, bool]  # a setting, a figure, whether it is covered, and cautioned


def patients(random: Generator, size: int, task: str, shift: float = 0, slope: float = 1) -> Any:
    """Return two predictors, and an outcome whose linear predictor is shifted and stretched."""
    x, z = random.normal(size=(2, size))
    truth = shift + slope * (0.6 * x + 0.8 * z)
    if task == "binary":
        return x, z, {"truth": random.random(size) < special.expit(truth - 1.2)}
    event, censoring = random.exponential(10 / np.exp(truth)), random.uniform(1, 10, size)
    return x, z, {"truth": event < censoring, "time": np.minimum(event, censoring)}


def risk(task: str, linear: Any) -> Any:
    if task == "binary":
        return special.expit(linear - 1.2)
    return 1 - np.exp(-HORIZON / 10 * np.exp(linear))


def evaluated(task: str, outcome: dict[str, Any], **arguments: Any) -> rm.Evaluation:
    horizon = HORIZON if task == "survival" else None
    return rm.evaluate(**outcome, horizon=horizon, measures=MEASURES[task], **arguments)


def truths(task: str, size: int, random: Generator, **centre: float) -> dict[str, float]:
    x, z, outcome = patients(random, size, task, **centre)
    ev = evaluated(task, outcome, score=risk(task, 0.6 * x + 0.8 * z), bootstrap=0)
    return {measure: ev.value(measure) for measure in MEASURES[task]}


def over_centres(
    task: str, count: int, size: int, spread: float, samples: int
) -> Iterator[Outcome]:
    """Yield whether the mean's interval covers the centres' mean, and the prediction a new one's.

    The centres are drawn from 200, whose intercepts and slopes differ by `spread`.
    """
    setting = f"{task}, {count} centres of {size}, spread {spread}"
    random = np.random.default_rng(list(setting.encode()))
    kinds = [
        {"shift": random.normal(0, spread), "slope": random.normal(1, spread / 2)}
        for _ in range(200 if spread else 1)
    ]
    rows = POPULATION // 10 if spread else POPULATION
    true = pd.DataFrame([truths(task, rows, random, **kind) for kind in kinds])
    means = true.mean()
    means["oe_ratio"] = np.exp(np.log(true["oe_ratio"]).mean())
    for name in {"auc", "c_index"}.intersection(true):
        means[name] = special.expit(special.logit(true[name]).mean())

    for _ in range(samples):
        drawn = [patients(random, size, task, **random.choice(kinds)) for _ in range(count)]
        x, z = (np.concatenate([centre[part] for centre in drawn]) for part in (0, 1))
        outcome = {key: np.concatenate([centre[2][key] for centre in drawn]) for key in drawn[0][2]}
        score, centre = risk(task, 0.6 * x + 0.8 * z), np.repeat(np.arange(count), size)
        ev = evaluated(task, outcome, score=score, pool=centre, bootstrap=0)
        cautions = ev.metrics.query("scope == 'random_effects'")["caution"].notna()
        new = true.iloc[random.integers(len(true))]
        for row, caution in zip(ev.table("pooled").itertuples(), cautions, strict=True):
            yield (
                f"Mean: {setting}",
                row.measure,
                row.low <= means[row.measure] <= row.high,
                caution,
            )
            if spread:
                covers = row.prediction_low <= new[row.measure] <= row.prediction_high
                yield f"New centre: {setting}", row.measure, covers, row.caution is not None


def imputed(random: Generator, task: str, x: Any, outcome: dict[str, Any], z: Any) -> Any:
    """Return z with its gaps drawn from their posterior, given the outcome.

    The imputation is proper: each copy fits the outcome's model to a bootstrap sample of the
    complete rows, and draws by importance sampling from z's own distribution in that sample.
    """
    from sklearn.linear_model import LogisticRegression, PoissonRegressor

    is_missing, y = np.isnan(z), outcome["truth"]
    drawn = random.choice(np.flatnonzero(~is_missing), np.count_nonzero(~is_missing))
    both = np.column_stack([x, z])[drawn]
    if task == "binary":
        fit = LogisticRegression(C=1e9).fit(both, y[drawn])
    else:
        time = outcome["time"]
        fit = PoissonRegressor(alpha=0).fit(both, (y / time)[drawn], sample_weight=time[drawn])
    of_x, of_z = np.ravel(fit.coef_)
    offers = random.normal(z[drawn].mean(), z[drawn].std(), (is_missing.sum(), 200))
    linear = fit.intercept_ + of_x * x[is_missing, None] + of_z * offers
    cumulative = (
        np.logaddexp(0, linear) if task == "binary" else time[is_missing, None] * np.exp(linear)
    )
    log_likelihood = y[is_missing, None] * linear - cumulative
    chosen = (log_likelihood + random.gumbel(size=offers.shape)).argmax(axis=1)
    filled = z.copy()
    filled[is_missing] = offers[np.arange(len(offers)), chosen]
    return filled


def over_copies(task: str, copies: int, size: int, share: float, samples: int) -> Iterator[Outcome]:
    """Yield whether Rubin's interval covers the figure, when a predictor is missing at random."""
    setting = f"{task}, {size} rows, {share:.0%} missing, {copies} copies"
    random = np.random.default_rng(list(setting.encode()))
    true = truths(task, POPULATION, random)
    for _ in range(samples):
        x, z, outcome = patients(random, size, task)
        z[random.random(size) < share] = np.nan
        filled = [imputed(random, task, x, outcome, z) for _ in range(copies)]
        score = np.concatenate([risk(task, 0.6 * x + 0.8 * of_copy) for of_copy in filled])
        stacked = {key: np.tile(values, copies) for key, values in outcome.items()}
        copy = np.repeat(np.arange(1, copies + 1), size)
        for row in evaluated(task, stacked, score=score, imputation=copy).metrics.itertuples():
            covers = row.low <= true[row.measure] <= row.high
            yield f"Imputations: {setting}", row.measure, covers, row.caution is not None


SETTINGS = [
    *(
        (over_centres, task, *shape)
        for task in MEASURES
        for shape in ((6, 300, 0.0), (6, 300, 0.3), (20, 300, 0.3))
    ),
    *(
        (over_copies, task, *shape)
        for task in MEASURES
        for shape in ((5, 300, 0.5), (20, 1000, 0.3))
    ),
]


def _run(setting: tuple[Any, ...], samples: int) -> list[Outcome]:
    simulate, *arguments = setting
    return list(simulate(*arguments, samples))


def main(samples: int = 1000) -> None:
    with ProcessPoolExecutor(2) as workers:
        results = workers.map(_run, SETTINGS, [samples] * len(SETTINGS))
        rows = [outcome for outcomes in results for outcome in outcomes]
    table = pd.DataFrame(rows, columns=["setting", "measure", "covered", "with a caution"])
    table["either"] = table["covered"] | table["with a caution"]
    by_figure = 100 * table.groupby(["setting", "measure"], sort=False).mean()
    by_setting = by_figure.groupby("setting", sort=False)
    least = by_setting.min().add_suffix(", least")
    print(markdown(by_setting.mean().join(least)))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
