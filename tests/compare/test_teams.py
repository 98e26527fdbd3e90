"""Scripts in the styles that teams write, unchanged, against ports that Python fits itself."""

import shutil
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import cross_val_predict

import rbridge_metrics as rm
from tests.support.private import _r
from tests.support.scripts import codes, failures, remembering

TEAMS = Path(__file__).with_name("teams")
RISKS, PRICES = ["glu", "bmi", "ped", "age"], ["lstat", "rm", "crim"]
DIABETES = {"truth": "type", "score": "p", "positive": "Yes", "id": "id"}
HOMES = {"truth": "medv", "predicted": "p", "id": "id"}


@cache
def dataset(name):
    """With R's row numbers as its index."""
    rows = pd.DataFrame(_r.run(f"as.list({name})"))
    return rows.set_axis(rows.index + 1).rename_axis("id")


def split(name, result):
    """The rows on which R tested its last model, and the others."""
    rows, found = dataset(name), result.predictions
    tested = found.row[found.model == found.model.iloc[-1]].astype(int)
    return rows.drop(tested), rows.loc[tested]


def logistic(train, test):
    model = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12)
    p = model.fit(train[RISKS], train.type == "Yes").predict_proba(test[RISKS])[:, 1]
    return test.assign(p=p).reset_index(), DIABETES


def on_a_split(result):
    return logistic(*split("MASS::Pima.te", result))


def on_the_second_cohort(_):
    return logistic(dataset("MASS::Pima.tr"), dataset("MASS::Pima.te"))


def with_zeros_and_ones(result):
    rows, arguments = on_the_second_cohort(result)
    return rows.assign(type=1 * (rows.type == "Yes")), arguments | {"positive": None, "id": None}


def linear(result, scale=lambda x: x, back=lambda x: x):
    train, test = split("MASS::Boston", result)
    p = LinearRegression().fit(train[PRICES], scale(train.medv)).predict(test[PRICES])
    return test.assign(p=back(p)).reset_index().sample(frac=1, random_state=0), HOMES


def every_third(_):
    rows = dataset("MASS::Boston")
    train, test = rows[rows.index % 3 != 0], rows[rows.index % 3 == 0]
    p = LinearRegression().fit(train[PRICES], train.medv).predict(test[PRICES])
    return test.assign(p=p).reset_index(), HOMES


def in_rs_folds(result):
    rows = dataset("MASS::Boston")
    p = cross_val_predict(LinearRegression(), rows[PRICES], rows.medv, cv=result.folds)
    return rows.assign(p=p).reset_index(), HOMES


def discriminant(result):
    train, test = split("iris", result)
    x, by = train.iloc[:, :2], train.groupby("Species", observed=True)
    centred = x - by[list(x)].transform("mean")
    pooled = centred.T @ centred / (len(x) - 3)
    densities = {
        name: len(rows) * stats.multivariate_normal(rows[list(x)].mean(), pooled).pdf(test[list(x)])
        for name, rows in by
    }
    shares = {name: each / sum(densities.values()) for name, each in densities.items()}
    arguments = {"truth": "Species", "probabilities": list(shares), "id": "id"}
    return test.assign(**shares).reset_index(), arguments


def cox(_):
    rows = dataset("survival::gbsg")
    train, test = rows[rows.pid % 2 == 0], rows[rows.pid % 2 == 1]
    x, new = (each[["age", "nodes", "size"]].to_numpy() / 10 for each in (train, test))
    died, time = train.status.to_numpy() == 1, train.rfstime.to_numpy()
    at_risk = time[None, :] >= time[died, None]

    def slope(b):
        return (x[died] - special.softmax(np.where(at_risk, x @ b, -np.inf), axis=1) @ x).sum(0)

    b = optimize.root(slope, np.zeros(3), tol=1e-13).x
    hazard = (1 / (at_risk @ np.exp(x @ b)))[time[died] <= 1500].sum()
    arguments = {"truth": "status", "time": "rfstime", "score": "p", "horizon": 1500, "id": "pid"}
    return test.assign(p=-np.expm1(-hazard * np.exp(new @ b))), arguments


class Team(NamedTuple):
    script: str
    port: object
    matches: str  # the names of some figures that must be found
    right: str  # what the planted error replaces
    wrong: str
    caught: set  # the figures that then fail, or the code of the finding
    against: str | None = None
    is_slow: bool = False
    ignore: tuple = ()


EVERY = [
    Team(
        "base_glm.R",
        on_a_split,
        "accuracy; f1; cm / Yes / No",
        'cm["No", "No"] / sum(cm[, "No"])',
        'cm["No", "No"] / sum(cm["No", ])',
        {"specificity"},
    ),
    Team(
        "caret_train.R",
        on_a_split,
        "ROC; Fold5 / Sens; Kappa; logLoss",
        "confusionMatrix(classes, testing$type)",
        "confusionMatrix(testing$type, classes)",
        {"arguments_swapped"},
    ),
    Team(
        "proc_functions.R",
        on_the_second_cohort,
        "auc / upper; threshold; Z; results / full / brier",
        "sens = best$sensitivity",
        "sens = best$specificity",
        {"results / simple / sens", "results / full / sens"},
        against="models$full",
    ),
    Team(
        "rocr_scorecard.R",
        with_zeros_and_ones,
        "AUROC; Gini; KS",
        "2 * AUROC - 1",
        "AUROC - 0.5",
        {"Gini"},
    ),
    Team(
        "lm_at_the_console.R",
        lambda result: linear(result, np.log, np.exp),
        "mean(abs(yhat - y)); test.mse",
        "test.mse = mean((yhat - y)^2)",
        "test.mse = mean(yhat - y)^2",
        {"test.mse"},
    ),
    Team(
        "folds_by_hand.R",
        in_rs_folds,
        "R2; rmse / [5]; Mean RMSE",
        "mean(rmse),",
        "sum(rmse),",
        {"Mean RMSE"},
    ),
    Team(
        "tidymodels.R",
        on_a_split,
        "roc_auc / std_err; pr_auc; f_meas",
        '.pred_class, event_level = "second")',
        ".pred_class)",
        {"first_level_event"},
        is_slow=True,
    ),
    Team(
        "dplyr_groups.R",
        linear,
        "by_river / inland / rmse; r_squared",
        "mae = mean(abs(medv - .fitted))",
        "mae = abs(mean(medv - .fitted))",
        {"by_river / inland / mae", "by_river / riverside / mae"},
    ),
    Team(
        "lda_species.R",
        discriminant,
        "auc; macro_f1; recall / setosa",
        "recall <- diag(confusion) / rowSums(confusion)",
        "recall <- diag(confusion) / sum(confusion)",
        {"recall / setosa", "recall / versicolor", "recall / virginica", "macro_f1"},
    ),
    Team(
        "rms_validation.R",
        with_zeros_and_ones,
        "S:p; Emax; C (ROC); oe_ratio",
        "sum(y) / sum(p)",
        "sum(p) / sum(y)",
        {"oe_ratio"},
        ignore=("line 5",),  # validate() does not return its predictions
        is_slow=True,
    ),
    Team(
        "cox_external.R",
        cox,
        "concordance; cox at 1500 / AUC / lower; cox at 1500 / IPA",
        "c_index <- harrell$concordance",
        "c_index <- 1 - harrell$concordance",
        {"c_index"},
        is_slow=True,
    ),
    Team(
        "notebook.Rmd",
        on_the_second_cohort,
        "Accuracy; Specificity",
        'cm$byClass[["Specificity"]]',
        'cm$byClass[["Neg Pred Value"]]',
        {"summary_table / Specificity"},
    ),
    Team(
        "prices.qmd",
        every_third,
        "rsq; MAE; bias",
        "MAE = mean(abs(",
        "MAE = median(abs(",
        {"MAE"},
    ),
    Team(
        "nightly_job.R",
        on_the_second_cohort,
        "[nightly] recall",
        "log_loss(event, risk)",
        "log_loss(!event, risk)",
        {"[nightly] log loss"},
    ),
]
every_team = pytest.mark.parametrize(
    "team", [pytest.param(t, id=t.script, marks=[pytest.mark.slow] * t.is_slow) for t in EVERY]
)


def with_one_wrong_row(rows, arguments):
    first, *others = arguments.get("probabilities", ["p"])
    rows, nudge = rows.copy(), np.where(np.arange(len(rows)) == 5, 1e-4, 0)
    rows[first] += nudge
    for name in others[-1:]:
        rows[name] -= nudge
    return rows


@every_team
@pytest.mark.slow
def test_a_script_and_its_port_verify_and_a_wrong_port_does_not(team, monkeypatch):
    alone = rm.verify(script := TEAMS / team.script, ignore=team.ignore)
    assert (alone.ok, codes(alone)) == (True, set()), alone
    assert set(team.matches.split("; ")) <= set(alone.table.name[alone.table.status == "match"])

    remembering(monkeypatch)
    rows, arguments = team.port(alone)
    arguments = arguments | {"against": team.against}
    ported = rm.verify(script, rows, **arguments)
    assert ported.ok, ported
    assert str(ported).startswith("The port agrees with the script")
    assert ported.table.port.notna().any()

    for wrong in (with_one_wrong_row(rows, arguments), rows.iloc[1:]):
        result = rm.verify(script, wrong, **arguments)
        assert not result.ok
        assert str(result).startswith(("The port differs", "Incomplete: the port"))


@every_team
@pytest.mark.usefixtures("one_r")
@pytest.mark.slow
def test_an_error_in_the_script_is_caught(team, tmp_path):
    shutil.copytree(TEAMS, tmp_path, dirs_exist_ok=True)
    code = (script := tmp_path / team.script).read_text()
    assert code.count(team.right) == 1
    script.write_text(code.replace(team.right, team.wrong))
    result = rm.verify(script, ignore=team.ignore)
    assert (failures(result) or codes(result)) == team.caught, result
