"""What every engine must agree with the in-memory result on."""

import numpy as np
import pytest

import rbridge_metrics as rm
from tests.support.samples import TASKS, rows

FRAME = rows(600).rename(columns={"a": ".pred_a", "b": ".pred_b", "c": ".pred_c"})
FRAME["amount"] += 1e6
FRAME[["fit", "rough"]] += 1e6
FRAME["margin"] = np.log(FRAME["p"]) * 40
FRAME["no"], FRAME["yes"] = 1 - FRAME["p"], FRAME["p"]
CASES = {
    "regression": TASKS["regression"],
    "binary": TASKS["binary"],
    "margin": {"truth": "event", "score": "margin", "positive": "yes", "threshold": -30},
    "two columns": {"truth": "event", "probabilities": ["no", "yes"], "positive": "no"},
    "classes": {"truth": "kind", "predicted": ["guess", "kind"]},
    "probabilities": {"truth": "kind", "probabilities": [".pred_a", ".pred_b", ".pred_c"]},
}
KEYS = ["model", "split", "group", "fold", "scope", "measure", "label", "average"]
NEED_ROWS = {
    "regression": {"median_absolute_error"},
    "probabilities": {"auc", "average_precision", "pr_auc", "auc_hand_till", "ece"},
}


def side_by_side(data, case, engine=None, frame=FRAME, **design):
    arguments = {"bootstrap": 0, **CASES[case], **design}
    expected, found = rm.evaluate(frame, **arguments), rm.evaluate(data, engine=engine, **arguments)
    both = expected.metrics.merge(found.metrics, on=KEYS, how="outer", suffixes=("", "_engine"))
    absent = both["n_engine"].isna()
    assert set(both["measure"][absent]) == NEED_ROWS.get(case, set())
    assert (both["n"] == both["n_engine"])[~absent].all()
    return both[~absent], found


def assert_agrees(data, case, **design):
    both, found = side_by_side(data, case, **design)
    assert list(both["estimate_engine"]) == pytest.approx(
        list(both["estimate"]), rel=1e-9, nan_ok=True
    )
    # An engine sums losses over blocks of rows, and rows of unlike weight over a few kinds.
    is_summed = both["method"].isin(["delta method", "simulated curves"])
    is_summed &= case in NEED_ROWS or "weights" in design
    exact, summed = both[~is_summed], both[is_summed]
    np.testing.assert_allclose(exact["low_engine"], exact["low"], rtol=1e-9, atol=1e-12)
    beyond = summed.eval("(low - low_engine) / (high - low)")
    is_wider = "counts" in design  # since a row's repeats stay in one block
    assert beyond.between(-0.1, 0.4 if is_wider else 0.1).all()
    return found
