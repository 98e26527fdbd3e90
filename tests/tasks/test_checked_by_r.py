"""R recomputes the tables by band and by threshold, whatever the design, and can disagree."""

import numpy as np
import pandas as pd
import pytest

import rbridge_metrics as rm
from tests.support.portfolios import SCORECARD, claims, loans
from tests.support.private import bands

RISKS = {"truth": "bad", "score": "pd", "threshold": [0.1, 0.3], "prevalence": 0.05}


def checked(data, **arguments):
    return rm.evaluate(data, **{"measures": "all", "bootstrap": 0, "check_r": True, **arguments})


def having(status, evaluation):
    return set(evaluation.parity.table.query("status == @status")["measure"])


@pytest.mark.parametrize(
    "design",
    [{}, {"weights": "w", "grade": "rating"}, {"id": "borrower", "counts": "times"}],
    ids=str,
)
def test_r_agrees_on_risks(design):
    ev = checked(loans(500), **RISKS, split="period", **design)
    assert not having("mismatch", ev)
    assert {"grades", "at_thresholds", "decision_curve", "psi", "ici"} <= having("match", ev)


def test_r_agrees_on_the_resampled_intervals():
    names = ["psi", "ks", "ici", "e50", "e90", "emax", "net_benefit_at_prevalence", "f2"]
    ev = checked(loans(400), **RISKS, split="period", weights="w", measures=names, bootstrap=30)
    assert not having("mismatch", ev)
    assert ev.metrics[["low", "high"]].notna().all(axis=None)


@pytest.mark.parametrize("design", [{}, {"weights": "w"}, {"id": "holder", "counts": "times"}])
def test_r_agrees_on_amounts(design):
    ev = checked(claims(), truth="rate", predicted="expected", **design)
    assert not having("mismatch", ev)
    assert {"tenths", "gini", "poisson_deviance"} <= having("match", ev)


def test_r_agrees_on_the_resampled_intervals_of_counts():
    names = ["poisson_deviance", "rmsle", "smape", "gini", "oe_ratio", "explained_variance"]
    ev = checked(
        claims(), truth="rate", predicted="expected", weights="w", measures=names, bootstrap=30
    )
    assert ev.parity.ok
    assert ev.metrics[["low", "high"]].notna().all(axis=None)


def test_the_deviances_of_nearly_perfect_predictions_keep_their_digits():
    frame = claims().eval("priced = cost * (1 + 2**-30)")
    ev = checked(
        frame, truth="cost", predicted="priced", measures=["gamma_deviance", "poisson_deviance"]
    )
    assert ev.parity.ok
    assert ev.value("gamma_deviance") * 2**60 == pytest.approx(1)
    assert ev.value("poisson_deviance") * 2**60 == pytest.approx(frame["cost"].mean())


@pytest.mark.parametrize("grade", [None, "rating"])
def test_r_reads_a_scorecard_from_its_file(grade, tmp_path):
    loans(500).to_csv(path := tmp_path / "loans.csv", index=False)
    more = {"threshold": [560, 600], "threshold_for": {"recall": 0.8}, "grade": grade}
    ev = checked(path, **SCORECARD, split="period", **more)
    assert not having("mismatch", ev)
    assert {"script", "psi", "thresholds", "score_distribution"} <= having("match", ev)


def test_r_reads_stacked_models_with_their_own_thresholds_and_tenths(tmp_path):
    frame = loans(400).melt(["bad", "period"], ["pd", "old"], "name", "risk")
    frame.to_csv(path := tmp_path / "long.csv", index=False)
    cuts = {"pd": 0.1, "old": [0.3, 0.2]}
    ev = checked(path, truth="bad", score="risk", model="name", split="period", threshold=cuts)
    assert not having("mismatch", ev)
    assert {"script", "psi", "at_thresholds"} <= having("match", ev)


@pytest.mark.parametrize(
    "score", [[0.3] * 8, [0, 0, 1, 1, 0, 1, 1, 0], [0, 0, 0.5, 0.2, 0.2, 1, 1, 0.5]], ids=str
)
@pytest.mark.parametrize("truth", [[0, 0, 1, 0, 1, 1, 1, 0], [0] * 8], ids=str)
def test_r_agrees_on_degenerate_rows(truth, score):
    frame = pd.DataFrame({"bad": truth, "pd": score, "period": ["train"] * 5 + ["test"] * 3})
    assert not having("mismatch", checked(frame, **RISKS, split="period"))


def test_r_notices_wrong_tenths(monkeypatch):
    monkeypatch.setattr(bands, "TENTHS", np.arange(1, 10) / 10.5)
    wrong = having("mismatch", checked(loans(500), **RISKS, split="period"))
    assert wrong == {"grades", "psi", "hosmer_lemeshow_p_value"}
    assert having("mismatch", checked(claims(), truth="cost", predicted="priced")) == {"tenths"}
