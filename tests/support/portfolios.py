"""Simulated loans and insurance claims."""

import numpy as np
import pandas as pd
from scipy.special import expit

SCORECARD = {"truth": "bad", "score": "points", "low_is_positive": True}


def loans(n=1500, seed=1):
    """`pd` is the true risk and `old` a poor one. The borrowers of 2025 are riskier."""
    rng = np.random.default_rng(seed)
    period = rng.choice(["dev", "2024", "2025"], n)
    logit = rng.normal(-2, 1.1, n) + 0.5 * (period == "2025")
    return pd.DataFrame(
        {
            "period": period,
            "bad": (rng.random(n) < expit(logit)).astype(int),
            "pd": expit(logit),
            "old": expit(1.5 * logit + rng.normal(1.2, 1, n)),
            "points": (500 - 40 * logit).round(),
            "rating": np.array(["AA", "A", "BBB", "B"])[np.digitize(logit, [-3, -2, -1])],
            "region": rng.choice(["north", "south"], n),
            "borrower": rng.integers(0, n // 2, n),
            "w": rng.uniform(0.3, 3, n),
            "times": rng.integers(1, 4, n),
        }
    )


def claims(n=400, seed=2):
    """`w` is the exposure."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"expected": rng.gamma(3, 0.2, n).round(2), "w": rng.uniform(0.1, 2, n)})
    frame["claims"] = rng.poisson(frame["expected"] * frame["w"])
    frame["rate"] = frame["claims"] / frame["w"]
    frame["priced"] = rng.gamma(5, 200, n)
    frame["cost"] = rng.gamma(4, frame["priced"] / 4)
    return frame.assign(holder=np.arange(n) // 2, times=rng.integers(1, 4, n))
