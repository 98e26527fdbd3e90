"""Find the resampled models in an .rds or .RData file, or say what the file holds instead."""

import os
from pathlib import Path
from typing import Any

from rbridge_metrics import _r
from rbridge_metrics._errors import InputError
from rbridge_metrics._io.caret_train import caret_models
from rbridge_metrics._io.r_models import SavedModel
from rbridge_metrics._io.tidymodels import tidymodels_candidates
from rbridge_metrics._phrases import listed, option, quoted, suggestion

# By an object's class, the R code that gives its predictions as rows. We can apply these ourselves.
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

Described = dict[str, Any]  # what extract.R says of one object


def export_advice(classes: list[str]) -> str:
    """Return the line of R that would write the predictions of an object of these classes."""
    default = "cbind(test, predicted = predict(x, test))" if classes else "data.frame(truth, x)"
    rows = next((EXPORTS[name] for name in classes if name in EXPORTS), default)
    variables = "x is the object and test your rows" if "test" in rows else "x is the object"
    return f'Export its predictions in R: write.csv({rows}, "predictions.csv"), where {variables}.'


class HoldsRowsError(InputError):
    """The file has no resampled model, but it has a data frame that could be meant."""


def is_r_file(data: Any) -> bool:
    path = Path(data if isinstance(data, str | os.PathLike) else "")
    return path.suffix.lower() in (".rds", ".rdata", ".rda")


def read_models(
    path: str | os.PathLike[str], chosen: str | None = None, *, every_tuning: bool = False
) -> list[SavedModel]:
    """Return the models in a file, or in the `chosen` object of an .RData file. That needs R."""
    file = Path(path).expanduser()
    objects = _objects(file, chosen)
    members = [member for name, value in objects.items() for member in _members(name, value, file)]
    if not members:
        raise _refusal(file.name, objects)
    models: list[SavedModel] = []
    names = []
    for name, member in members:
        if member["train"]:
            models += caret_models(member["train"], name, every_tuning)
            names.append(models[-1].name)  # its tunings share one name
        else:
            candidates = tidymodels_candidates(member["tune_results"], name)
            models += candidates
            names += [candidate.name for candidate in candidates]
    if len(set(names)) < len(names):
        raise InputError(
            f"The models in {quoted(file.name)} are called {listed(names)}. "
            "Give each its own name: saveRDS(list(small = a, large = b), ...)."
        )
    return models


def _objects(file: Path, chosen: str | None) -> dict[str, Described]:
    """Return the file's objects by name. The one object of an .rds file has the empty name."""
    if not file.is_file():
        raise InputError(f"There is no file {quoted(file, longest=300)}. Check the path.")
    code = Path(__file__).with_name("extract.R").read_text(encoding="utf-8")
    try:
        contents = _r.run(code, {"path": str(file.absolute())})
    except _r.RError as error:
        raise InputError(
            f"R cannot read {quoted(file.name)}: {error}. Save it again with saveRDS() or save()."
        ) from None
    if contents["too_old"] is not None:
        raise InputError(
            f"{file.name} is not read with R {contents['too_old'][0]}, because before R 4.4 "
            "reading a file can run code in it (CVE-2024-27322). Run `rbridge setup-r` for a newer "
            "R, or export the predictions as CSV."
        )
    if not contents["workspace"][0]:
        if chosen is not None:
            raise InputError(f"{file.name} holds one object. Leave out {option('sheet')}.")
        return {"": contents["object"]}
    objects = dict(_items(contents["object"]))
    if chosen is not None and chosen not in objects:
        raise InputError(
            f"{file.name} has no object {quoted(chosen)}. {suggestion(chosen, objects)}"
        )
    return objects if chosen is None else {chosen: objects[chosen]}


def _items(value: Described) -> list[tuple[str, Described]]:
    items = value["items"] or []
    names = [""] * len(items) if value["names"] is None else value["names"]
    return [(name or "", item) for name, item in zip(names, items, strict=False)]


def _is_model(value: Described) -> bool:
    return bool(value["train"] or value["tune_results"])


def _members(name: str, value: Described, file: Path) -> list[tuple[str, Described]]:
    """Return the object if it is a model, or its items if it is a list of them."""
    if _is_model(value):
        return [(name, value)]
    are_models = [_is_model(item) for _, item in _items(value)]
    if any(are_models) and not all(are_models) and not name:
        raise InputError(
            f"Item {are_models.index(False) + 1} of the list in {quoted(file.name)} is not a caret "
            "train object or a tidymodels result. Save a list of those only."
        )
    return _items(value) if all(are_models) else []


def _classes(value: Described) -> list[str]:
    return [] if value["class"] is None else list(value["class"])


def _refusal(file: str, objects: dict[str, Described]) -> InputError:
    """Return the error for a file without resampled models, with what to do about what it has."""

    def is_rows(value: Described) -> bool:
        return "data.frame" in _classes(value) and "workflow_set" not in _classes(value)

    has_rows = any(map(is_rows, objects.values()))
    others = [value for value in objects.values() if not is_rows(value)]
    known = [value for value in others if EXPORTS.keys() & _classes(value)]
    if has_rows and not known:
        return HoldsRowsError(
            f"{file} holds a data frame, and no caret train object or tidymodels result. "
            f"To evaluate its rows, name the {option('truth')}."
        )
    if not others:
        return InputError(f"{file} is empty.")

    with_a_class = [value for value in others if _classes(value)]
    likeliest = (known or with_a_class or others)[0]
    classes = _classes(likeliest)
    held = f"class {quoted(classes[0])}" if classes else f"type {quoted(likeliest['type'][0])}"
    message = (
        f"{file} holds an object of {held}, which is not a data frame, a caret train object or a "
        f"tidymodels result. {export_advice(classes)}"
    )
    # Many models inherit from lm or glm, and predict in ways of their own.
    own_classes = classes[:1] if {"lm", "glm"} & set(classes) else classes
    if APPLIED.keys() & own_classes:
        message += " Or have R apply it to your rows, with `rbridge predict` or predict_in_r."
    return HoldsRowsError(message) if has_rows else InputError(message)
