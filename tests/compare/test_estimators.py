"""`verify` with an estimator as the port."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import rbridge_metrics as rm
from tests.support.scripts import GLM, RIVAL, in_r, remembering

CARET = """
library(caret)
births <- transform(MASS::birthwt, low = factor(low, 1:0, c("low", "normal")), race = factor(race))
births$lwt[c(3, 4)] <- NA
odd <- seq(1, 189, 2)
fit <- train(low ~ lwt + race, births[odd, ], method = "glm", na.action = na.omit,
             preProcess = c("center", "scale"), trControl = trainControl("none", classProbs = TRUE))
test <- na.omit(births[-odd, ])
print(confusionMatrix(predict(fit, test), test$low))
print(pROC::auc(test$low, predict(fit, test, type = "prob")$low))
"""
LOGGED = """
train <- MASS::Boston[seq(1, 506, 2), ]; test <- MASS::Boston[seq(2, 506, 2), ]
fit <- lm(log(medv) ~ lstat + rm, train)
p <- exp(predict(fit, test))
"""


def unpenalised():
    return LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12)


@pytest.fixture
def verified(tmp_path, monkeypatch):
    remembering(monkeypatch)

    def run(code, estimator, **arguments):
        (tmp_path / "analysis.R").write_text(code)
        return rm.verify(tmp_path / "analysis.R", estimator=estimator, **arguments)

    return run


def test_an_unfitted_pipeline_is_fitted_to_the_rows_that_caret_used(verified, tmp_path):
    coding = make_column_transformer(
        (OneHotEncoder(drop="first"), ["race"]), remainder=StandardScaler()
    )
    pipeline = make_pipeline(coding, unpenalised())
    result = verified(CARET, pipeline)
    assert result.status == "agrees"
    assert not hasattr(pipeline, "classes_")
    rm.write_report(result, tmp_path / "report.md")
    text = " ".join((tmp_path / "report.md").read_text().split())
    assert "94 training rows" in text  # of 95, one of which lacks a weight
    assert "OneHotEncoder(drop='first')" in text
    assert "given lwt, race" in text

    assert verified(CARET, make_pipeline(coding, LogisticRegression())).status == "differs"
    as_numbers = make_pipeline(StandardScaler(), unpenalised())
    assert verified(CARET, as_numbers).status == "differs"


def test_a_fitted_estimator_is_not_fitted_again(verified):
    training = pd.DataFrame(in_r("", "MASS::Pima.tr"))
    X, y = training[["bmi", "glu"]], training["type"] == "Yes"
    assert verified(GLM, unpenalised().fit(X, y.astype(int))).status == "agrees"
    assert verified(GLM, unpenalised().fit(X[1:], y[1:].astype(int))).status == "differs"


def test_an_estimator_never_gets_the_outcome_or_rs_predictions(verified):
    script = GLM + '; test$p <- p; again <- predict(fit, test, type = "response")'
    for column in ("p", "type"):
        copying = LinearRegression().fit(pd.DataFrame({column: [0, 1]}), [0, 1])
        with pytest.raises(rm.InputError, match="which fit did not have"):
            verified(script, copying)


def test_a_later_step_of_the_script_is_still_to_be_ported(verified):
    script = GLM + "; p <- pmax(p, 0.1); print(mean((p - y)^2))"
    assert verified(script, unpenalised()).status == "differs"


def test_several_models_are_named_or_asked_for(verified):
    script = f"{GLM}\n{RIVAL}"
    with pytest.raises(rm.InputError, match="Name the model"):
        verified(script, unpenalised())
    assert verified(script, {"fit": unpenalised(), "rival": unpenalised()}).status == "agrees"
    assert verified(script, {"fit": unpenalised()}).status == "incomplete"
    assert "1 of 2 models" in repr(verified(script, unpenalised(), against="rival"))


def test_every_set_of_new_rows_is_compared(verified):
    script = GLM.replace("test <- MASS::Pima.te", "test <- MASS::Pima.te[1:166, ]")
    script += '\nlater <- MASS::Pima.te[167:332, ]\nq <- predict(fit, later, type = "response")'
    assert verified(script, unpenalised()).status == "agrees"
    assert verified(script + "\nq <- q * 0.9", unpenalised()).status == "differs"


def test_the_outcome_is_on_the_models_scale_unless_a_column_is_named(verified):
    whole = TransformedTargetRegressor(LinearRegression(), func=np.log, inverse_func=np.exp)
    assert verified(LOGGED, whole, truth="medv").status == "agrees"
    assert verified(LOGGED, LinearRegression(), truth="medv").status == "differs"
    on_log_scale = LOGGED.replace("exp(predict(fit, test))", "predict(fit, test)")
    assert verified(on_log_scale, LinearRegression()).status == "agrees"
    by_caret = on_log_scale.replace(
        "lm(log(medv) ~ lstat + rm, train)",
        'caret::train(log(medv) ~ lstat + rm, train, "lm")',
    )
    assert verified(by_caret, LinearRegression()).status == "agrees"


def test_what_cannot_be_done_is_said(verified):
    with pytest.raises(rm.InputError, match="leave out score"):
        verified(GLM, unpenalised(), score="p")
    with pytest.raises(rm.InputError, match="no model that predicts"):
        verified("fit <- lm(dist ~ speed, cars)", LinearRegression())
    with pytest.raises(rm.InputError, match="is for a script"):
        rm.verify({"auc": 0.8}, estimator=unpenalised())


def test_a_margin_is_on_the_users_own_event(verified):
    script = GLM + "\nprint(table(p > 0.5, y))"
    weak = LogisticRegression(C=1e-4)
    train, test = (pd.DataFrame(in_r("", f"MASS::Pima.{part}")) for part in ("tr", "te"))
    called = weak.fit(train[["glu", "bmi"]], train["type"]).predict(test[["glu", "bmi"]])
    for event in ("No", "Yes"):
        result = verified(script, weak, positive=event, within={"sensitivity": 0.5})
        assert result.margins.b[0] == pytest.approx(np.mean(called[test["type"] == event] == event))


def test_classes_that_no_margin_covers_are_not_equivalent(verified):
    script = GLM + '\ndecision <- factor(ifelse(p > 0.3, "Yes", "No"))'
    margins = {"positive": "Yes", "within": {"auc": 0.03}}
    assert verified(script, LogisticRegression(), threshold=0.3, **margins).status == "equivalent"
    assert verified(script, LogisticRegression(), threshold=0.95, **margins).status == "incomplete"
    assert "scores only" in repr(verified(script, unpenalised()))
    assert "scores only" not in repr(verified(script, unpenalised(), threshold=0.3))
