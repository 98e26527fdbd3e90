"""Helpers for the tests that verify R scripts."""

from tests.support.private import verifying

# One line of R that leaves a model, its test rows, its risks `p` and their events `y`.
GLM = (
    "fit <- glm(type ~ glu + bmi, binomial, MASS::Pima.tr); test <- MASS::Pima.te; "
    'p <- predict(fit, test, type = "response"); y <- test$type == "Yes"'
)


def codes(result):
    return {each.code for each in result.findings}


def failures(result):
    return set(result.table.name[~result.table.ok])


def remembering(monkeypatch):
    """Each script is run in R once, so that many ports can be tried against it quickly."""
    run, recordings = verifying.run_script, {}

    def run_once(text, *arguments):
        if text not in recordings:
            recordings[text] = run(text, *arguments)
        return recordings[text]

    monkeypatch.setattr(verifying, "run_script", run_once)
