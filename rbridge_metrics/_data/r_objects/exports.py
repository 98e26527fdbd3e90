"""For R objects that we do not read, the line of R that exports their predictions."""

APPLIED = {
    "glm": 'cbind(test, score = predict(x, test, type = "response"))',
    "lm": "cbind(test, predicted = predict(x, test))",
    "randomForest": "cbind(test, predicted = predict(x, test))",
    "ranger": "cbind(test, predict(x, test)$predictions)",
    "workflow": "generics::augment(x, test)",
}
EXPORTS = APPLIED | {
    "model_fit": "generics::augment(x, test)",
    "workflow_set": "tune::collect_predictions(x, summarize = FALSE)",
    "resamples": "x$values",
    "confusionMatrix": "as.data.frame.matrix(x$table)",
    "table": "as.data.frame.matrix(x)",
    "roc": "data.frame(truth = x$response, score = x$predictor)",
    "prediction": "data.frame(truth = x@labels[[1]], score = x@predictions[[1]])",
    "lrm": 'cbind(test, score = predict(x, test, type = "fitted"))',
    "cph": 'cbind(test, score = predict(x, test, type = "lp"))',
    "coxph": 'cbind(test, score = predict(x, test, type = "lp", reference = "sample"))',
    "glmnet": 'cbind(test, predict(x, newx, s = lambda, type = "response"))',
    "cv.glmnet": 'cbind(test, predict(x, newx, type = "response"))',
    "Prediction": "as.data.table(x)",
    "ResampleResult": "as.data.table(x$prediction())",
}


def export_advice(classes: list[str]) -> str:
    default = "cbind(test, predicted = predict(x, test))" if classes else "data.frame(truth, x)"
    rows = next((EXPORTS[name] for name in classes if name in EXPORTS), default)
    return (
        f'Export its predictions in R: write.csv({rows}, "predictions.csv"), where x is the object'
        + (" and test your rows." if "test" in rows else ".")
    )
