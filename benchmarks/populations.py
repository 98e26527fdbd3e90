"""The populations that intervals are simulated on. Each draws the arguments of `evaluate`.

There are three models: "first", its "twin", which is exactly as good, and a "worse" one.
The methods were developed on `GRID`, and are confirmed on `FRESH`.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.resources import files
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import expit, logit, ndtr, ndtri, softmax

Arguments = dict[str, Any]
SKILL = {"first": 1.0, "twin": 1.0, "worse": 0.75}
SHARED = 0.6  # of the variance of a model's noise, with the other models
ERRORS: dict[str, Callable[[Generator, int], Any]] = {
    "normal": lambda random, n: random.normal(size=n),
    "skewed": lambda random, n: random.exponential(size=n) - 1,
    "t5": lambda random, n: random.standard_t(5, n) * 0.6**0.5,
    "t3": lambda random, n: random.standard_t(3, n) / 3**0.5,
    "Laplace": lambda random, n: random.laplace(size=n) / 2**0.5,
    "gamma": lambda random, n: random.gamma(4, 0.5, n) - 2,
}
# The lead of the true class's logit that gives each accuracy.
LEAD = {(3, 0.7): 1.24, (3, 0.97): 3.03, (10, 0.7): 2.08, (10, 0.97): 3.68}


@dataclass(frozen=True)
class Setting:
    family: str
    name: str
    rows: int
    population: Callable[..., Arguments]
    parameters: Arguments = field(default_factory=dict)
    subject_rows: int = 1
    correlation: float = 0.4  # of a subject's rows
    weighted: bool = False
    effort: int = 1  # times the usual samples

    def draw(self, random: Generator, rows: int) -> Arguments:
        def noise(*columns: int) -> Any:
            own = random.normal(size=(rows, *columns))
            if self.subject_rows == 1:
                return own
            shared = random.normal(size=own.shape)[subject]
            return self.correlation**0.5 * shared + (1 - self.correlation) ** 0.5 * own

        subject = np.arange(rows) // self.subject_rows
        arguments = self.population(random, rows, noise, **self.parameters)
        if self.weighted:
            arguments["weights"] = random.lognormal(0, 0.5, rows)
        return arguments | ({"id": subject} if self.subject_rows > 1 else {})


def _signals(noise: Callable[..., Any], lead: Any, *columns: int) -> dict[str, Any]:
    shared = SHARED**0.5 * noise(*columns)
    return {
        name: skill * lead + shared + (1 - SHARED) ** 0.5 * noise(*columns)
        for name, skill in SKILL.items()
    }


def binary(
    random: Generator, n: int, noise: Any, share: float, auc: float, fixed: bool, threshold: float
) -> Arguments:
    """Normal scores in each class, turned into calibrated risks."""
    event = np.arange(n) < round(share * n) if fixed else ndtr(noise()) < share
    lead = 2**0.5 * ndtri(auc)
    risks = {
        name: expit(logit(share) + SKILL[name] * lead * (signal - SKILL[name] * lead / 2))
        for name, signal in _signals(noise, lead * event).items()
    }
    costs = {(True, False): 3, (False, True): 1}
    given = {"threshold": threshold, "prevalence": 0.1, "costs": costs, "levels": [False, True]}
    return {"truth": event, "score": risks, "positive": True, **given}


def multiclass(
    random: Generator, n: int, noise: Any, classes: int, accuracy: float, scored: bool
) -> Arguments:
    truth, lead = random.integers(classes, size=n), LEAD[classes, accuracy]
    signals = _signals(noise, lead * np.eye(classes)[truth], classes)
    given = {"truth": truth, "levels": list(range(classes))}
    if not scored:
        return given | {"predicted": {name: each.argmax(1) for name, each in signals.items()}}
    tables = {name: softmax(SKILL[name] * lead * each, axis=1) for name, each in signals.items()}
    return given | {"probabilities": tables}


def regression(random: Generator, n: int, noise: Any, errors: str) -> Arguments:
    signal = 40 + 3 * noise()
    missed = noise() if errors == "normal" else ERRORS[errors](random, n)
    models = {name: signal + 0.3 + (1.5 - 1.2 * skill) * noise() for name, skill in SKILL.items()}
    return {"truth": signal + 1.5 * missed, "predicted": models}


def survival(
    random: Generator, n: int, noise: Any, log_rate: float, spread: float, ends: tuple[float, float]
) -> Arguments:
    """Exponential times, with a horizon of 1. `ends` are the rates of censoring and competition."""
    rate = np.exp(log_rate + spread * noise())
    times = random.exponential(1 / np.array(np.broadcast_arrays(ends[0], rate, ends[1] or 1e-9)))
    # A little too high, as a model is on new rows.
    risks = {
        name: -np.expm1(-1.1 * rate * np.exp((1.5 - 1.2 * skill) * noise())).clip(-0.999)
        for name, skill in SKILL.items()
    }
    given = {"levels": [0, 1, 2][: 2 + bool(ends[1])], "positive": 1, "horizon": 1}
    given |= {"threshold": round(1 - np.exp(-np.exp(log_rate)), 1), "score": risks}
    return {"truth": times.argmin(axis=0), "time": times.min(axis=0), **given}


@cache
def _demo(name: str) -> pd.DataFrame:
    return pd.read_csv(files("rbridge_metrics") / "_demo" / f"{name}.csv")


def real(
    random: Generator, n: int, _: Any, file: str, models: list[str], **given: Any
) -> Arguments:
    """Rows drawn from a file of the demo. Twins are made by swapping its two models at random."""
    rows = _demo(file).sample(n, replace=True, random_state=random)
    first, worse = (rows[name].to_numpy() for name in models)
    swapped = random.random(n) < 0.5
    mixed, twin = np.where(swapped, [first, worse], [worse, first])
    found = {"first": first, "worse": worse, "mixed": mixed, "twin": twin}
    columns = {role: rows[given[role]].to_numpy() for role in {"truth", "time"} & given.keys()}
    return given | columns | {"predicted" if file == "cars" else "score": found}


def _followed(rows: int, log_rate: float, spread: float, *ends: float, **design: Any) -> Setting:
    name = f"{rows} rows, log rate {log_rate} ± {spread}, other rates {ends} {' '.join(design)}"
    parameters = {"log_rate": log_rate, "spread": spread, "ends": ends}
    return Setting("Survival", name, rows, survival, parameters, **design)


def _binary(family: str, rows: int, events: int, auc: float, turn: int, **design: Any) -> Setting:
    """The turn alternates the design, and a threshold of 0.3 with one at the share of events."""
    fixed, threshold = turn % 2 == 1, events / rows if turn // 2 % 2 else 0.3
    name = f"{rows} rows, {events} events{' fixed' * fixed}, AUC {auc}"
    parameters = {"share": events / rows, "auc": auc, "fixed": fixed, "threshold": threshold}
    return Setting(family, name, rows, binary, parameters, **design)


def _classes(family: str, rows: int, classes: int, accuracy: float, **design: Any) -> Setting:
    scored = classes == 3 or (rows, accuracy) == (50, 0.7)  # ten columns of them are slow
    name = f"{rows} rows, {classes} classes, accuracy {accuracy}"
    parameters = {"classes": classes, "accuracy": accuracy, "scored": scored}
    return Setting(family, name, rows, multiclass, parameters, **design)


def _amounts(family: str, rows: int, errors: str, **design: Any) -> Setting:
    name = f"{rows} rows, {errors} errors"
    return Setting(family, name, rows, regression, {"errors": errors}, effort=4, **design)


_SIZES = [(30, 5), (30, 10), (50, 5), (50, 10), (50, 20), (200, 5), (200, 10), (200, 20)]
GRID = [
    _binary("Ordinary", 200, 67, 0.8, 0),
    _binary("Ordinary", 1000, 60, 0.85, 2),
    _classes("Ordinary", 200, 3, 0.7),
    _amounts("Ordinary", 200, "normal"),
    *(
        _binary("Few events", *size, auc, turn)
        for turn, (size, auc) in enumerate(product(_SIZES, (0.7, 0.9, 0.99)))
    ),
    *(
        _classes(f"{classes} classes", rows, classes, accuracy)
        for classes, rows, accuracy in product((3, 10), (30, 50, 200), (0.7, 0.97))
        if (classes, rows, accuracy) != (3, 200, 0.7)
    ),
    *(
        _amounts("Regression", rows, errors)
        for errors, rows in product(("normal", "skewed", "t5"), (30, 50, 200))
        if (errors, rows) != ("normal", 200)
    ),
    _amounts("t3 errors", 200, "t3"),
    _followed(60, -0.6, 0.8, 0.3, 0),
    _followed(140, -0.6, 0.8, 0.3, 0),
    _followed(250, -0.8, 0.8, 1.2, 0),
    _followed(900, -2.6, 0.8, 1.0, 0),
    _followed(300, -1.9, 2.0, 1.2, 0),
    _followed(300, -1.0, 0.8, 1.2, 0.5),
    _followed(200, -0.6, 0.8, 0.3, 0, weighted=True),
    _followed(200, -0.6, 0.8, 0.3, 0, subject_rows=2),
    _binary("Weights", 50, 10, 0.9, 0, weighted=True),
    _binary("Weights", 200, 20, 0.8, 2, weighted=True),
    _classes("Weights", 50, 3, 0.97, weighted=True),
    _amounts("Weights", 50, "normal", weighted=True),
    *(
        setting
        for subjects in (10, 30)
        for family, rows in [(f"{subjects} subjects", 5 * subjects)]
        for setting in (
            _binary(family, rows, 20, 0.8, 0, subject_rows=5),
            _binary(family, rows, 20, 0.99, 2, subject_rows=5),
            _amounts(family, rows, "normal", subject_rows=5),
        )
    ),
]

# For gates alone: subjects of ten rows each, which are somewhat alike or nearly the same.
CLUSTERED = [
    replace(
        setting, subject_rows=10, correlation=correlation, name=f"{setting.name}, r {correlation}"
    )
    for subjects, correlation in product((6, 10, 20, 30, 100), (0.4, 0.9))
    for setting in (
        _binary(f"{subjects} subjects", 10 * subjects, 3 * subjects, 0.8, 0),
        _amounts(f"{subjects} subjects", 10 * subjects, "normal"),
    )
]

# For the test between groups: the rows of one group.
GROUPED = [
    _binary("Two classes", 40, 12, 0.75, 0),
    _binary("Two classes", 200, 60, 0.85, 0),
    _classes("Three classes", 60, 3, 0.7),
    _followed(100, -0.6, 0.8, 0.3, 0),
    _amounts("Regression", 30, "normal"),
    _amounts("Regression", 100, "skewed"),
]


_PIMA = {"truth": "diabetes", "positive": "Yes", "levels": ["No", "Yes"], "threshold": 0.3}
_GBSG = {"truth": "status", "time": "days", "horizon": 1461, "threshold": 0.5}
_REAL = [
    ("pima", ["glm", "knn"], _PIMA, (40, 100, 300)),
    ("cars", ["linear", "deep_tree"], {"truth": "price"}, (60, 150, 400)),
    ("gbsg", ["full", "size_nodes"], _GBSG, (80, 200, 500)),
]
FRESH = [
    *(
        Setting(f"Real: {file}", f"{rows} rows", rows, real, {"file": file, "models": two, **given})
        for file, two, given, sizes in _REAL
        for rows in sizes
    ),
    *(
        replace(each, family="Simulated")
        for each in (
            _binary("", 120, 15, 0.85, 0),
            _binary("", 500, 35, 0.75, 2),
            _binary("", 150, 60, 0.95, 0),
            _classes("", 100, 3, 0.7, weighted=True),
            _amounts("", 80, "Laplace"),
            _amounts("", 500, "gamma"),
            _followed(120, -1.2, 1.2, 0.6, 0),
            _followed(400, -1.2, 1.2, 0.6, 0.3),
        )
    ),
]
