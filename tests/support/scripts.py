"""Helpers for the tests that verify R scripts."""

from functools import cache

import pandas as pd

from tests.support.private import _r, verifying

# One line of R that leaves a model, its test rows, its risks `p` and their events `y`.
PIMA = "train <- MASS::Pima.tr; test <- MASS::Pima.te; y <- test$type == 'Yes'; set.seed(1)\n"
GLM = (
    "fit <- glm(type ~ glu + bmi, binomial, MASS::Pima.tr); test <- MASS::Pima.te; "
    'p <- predict(fit, test, type = "response"); y <- test$type == "Yes"'
)
LM = (
    "test <- MASS::Boston[seq(2, 506, 2), ]; "
    "fit <- lm(medv ~ lstat + rm, MASS::Boston[seq(1, 506, 2), ]); "
    "p <- predict(fit, test); y <- test$medv"
)
RIVAL = (
    "rival <- glm(type ~ age + ped, binomial, MASS::Pima.tr); "
    'q <- predict(rival, test, type = "response")'
)


@cache
def in_r(code, expression):
    """As plain R gives it, without our recorder."""
    return _r.run(f"{code}\n{expression}")


def port(code, expression="p", truth="y"):
    """The arguments for a port that gives this expression."""
    frame = pd.DataFrame({"y": in_r(code, truth), "p": in_r(code, f"as.vector({expression})")})
    is_amount = frame["y"].dtype == float
    return {"data": frame, "truth": "y", "predicted" if is_amount else "score": "p"}


def codes(result):
    return {each.code for each in result.findings}


def causes(result):
    return [each.message for each in result.findings if not each.message.startswith("Line")]


def failures(result):
    return set(result.table.name[~result.table.ok])


def remembering(monkeypatch):
    """Each script is run in R once, so that many ports can be tried against it quickly."""
    run, recordings = verifying.run_script, {}

    def run_once(job):
        key = job.text, *job.against, *job.row_counts, job.id
        if key not in recordings:
            recordings[key] = run(job)
        return recordings[key]

    monkeypatch.setattr(verifying, "run_script", run_once)
