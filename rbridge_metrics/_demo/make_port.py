"""Port the demo's caret `glm` to scikit-learn twice: with its default penalty, and without.

Run `python make_port.py` to write the files of `PORTS` beside this one. The data come from R.
"""

import math
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.linear_model import LogisticRegression

from rbridge_metrics import _r

PORTS = {
    "pima_glm_python.csv": LogisticRegression(max_iter=1000),
    "pima_mended.csv": LogisticRegression(C=math.inf, solver="newton-cholesky", tol=1e-12),
}


def predictions(model: Any) -> pd.DataFrame:
    training, test = (pd.DataFrame(rows) for rows in _r.run("list(MASS::Pima.tr, MASS::Pima.te)"))
    model.fit(training.drop(columns="type"), training["type"] == "Yes")
    p = model.predict_proba(test.drop(columns="type"))[:, 1]
    return pd.DataFrame({"id": test.index + 1, "diabetes": test["type"], "p": p})


if __name__ == "__main__":
    for name, model in PORTS.items():
        predictions(model).to_csv(Path(__file__).with_name(name), index=False)
