"""Port the demo's caret `glm` to scikit-learn, keeping the default penalty as ports often do.

Run `python make_port.py` to write pima_glm_python.csv beside this file. The data come from R.
"""

from pathlib import Path

import pandas as pd
from sklearn.linear_model import LogisticRegression  # type: ignore[import-untyped]

from rbridge_metrics import _r


def predictions() -> pd.DataFrame:
    training, test = (pd.DataFrame(rows) for rows in _r.run("list(MASS::Pima.tr, MASS::Pima.te)"))
    model = LogisticRegression(max_iter=1000)
    model.fit(training.drop(columns="type"), training["type"] == "Yes")
    p = model.predict_proba(test.drop(columns="type"))[:, 1]
    return pd.DataFrame({"id": test.index + 1, "diabetes": test["type"], "p": p})


if __name__ == "__main__":
    predictions().to_csv(Path(__file__).with_name("pima_glm_python.csv"), index=False)
