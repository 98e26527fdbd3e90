"""Find the resampled models in an .rds or .RData file, or say what the file holds instead."""

import os
from pathlib import Path
from typing import Any

from rbridge_metrics import _r
from rbridge_metrics._errors import InputError
from rbridge_metrics._io.r_models import SavedModel, caret_models, tidymodels_candidates
from rbridge_metrics._phrases import listed, option, quoted, suggestion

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
    default = "cbind(test, predicted = predict(x, test))" if classes else "data.frame(truth, x)"
    rows = next((EXPORTS[name] for name in classes if name in EXPORTS), default)
    return (
        f'Export its predictions in R: write.csv({rows}, "predictions.csv"), where x is the object'
        + (" and test your rows." if "test" in rows else ".")
    )


class HoldsRowsError(InputError):
    """The file has no resampled model, but it has a data frame that could be meant."""


def is_r_file(data: Any) -> bool:
    path = Path(data if isinstance(data, str | os.PathLike) else "")
    return path.suffix.lower() in (".rds", ".rdata", ".rda")


def read_models(
    path: str | os.PathLike[str], chosen: str | None = None, *, every_tuning: bool = False
) -> list[SavedModel]:
    """The models in a file, or in the `chosen` object of an .RData file. Reading needs R."""
    file = Path(path).expanduser()
    objects = _objects(file, chosen)
    members = [each for name, found in objects.items() for each in _members(name, found, file)]
    if not members:
        raise _refusal(file.name, objects)
    models, names = [], []
    for name, found in members:
        if found["train"]:
            models += caret_models(found["train"], name, every_tuning)
            names.append(models[-1].name)
        else:
            candidates = tidymodels_candidates(found["tune_results"], name)
            models, names = models + candidates, names + [each.name for each in candidates]
    if len(set(names)) < len(names):
        raise InputError(
            f"The models in {quoted(file.name)} are called {listed(names)}. "
            "Give each its own name: saveRDS(list(small = a, large = b), ...)."
        )
    return models


def _objects(file: Path, chosen: str | None) -> dict[str, Described]:
    """By name. The one object of an .rds file has the empty name."""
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


def _items(found: Described) -> list[tuple[str, Described]]:
    items = found["items"] or []
    names = [""] * len(items) if found["names"] is None else found["names"]
    return [(name or "", item) for name, item in zip(names, items, strict=False)]


def _is_model(found: Described) -> bool:
    return bool(found["train"] or found["tune_results"])


def _members(name: str, found: Described, file: Path) -> list[tuple[str, Described]]:
    """The object if it is a model, or its items if it is a list of them."""
    if _is_model(found):
        return [(name, found)]
    are_models = [_is_model(item) for _, item in _items(found)]
    if any(are_models) and not all(are_models) and not name:
        raise InputError(
            f"Item {are_models.index(False) + 1} of the list in {quoted(file.name)} is not a caret "
            "train object or a tidymodels result. Save a list of those only."
        )
    return _items(found) if all(are_models) else []


def _classes(found: Described) -> list[str]:
    return [] if found["class"] is None else list(found["class"])


def _refusal(file: str, objects: dict[str, Described]) -> InputError:
    def is_rows(found: Described) -> bool:
        return "data.frame" in _classes(found) and "workflow_set" not in _classes(found)

    frames = [name for name, found in objects.items() if is_rows(found)]
    others = [found for found in objects.values() if not is_rows(found)]
    known = [found for found in others if EXPORTS.keys() & _classes(found)]
    if frames and not known:
        return HoldsRowsError(
            f"{file} holds a data frame, and no caret train object or tidymodels result. "
            f"To evaluate its rows, name the {option('truth')}."
        )
    if not others:
        return InputError(f"{file} is empty.")
    found = (known or sorted(others, key=lambda each: not _classes(each)))[0]
    classes = _classes(found)
    held = f"class {quoted(classes[0])}" if classes else f"type {quoted(found['type'][0])}"
    message = (
        f"{file} holds an object of {held}, which is not a data frame, a caret train object or a "
        f"tidymodels result. {export_advice(classes)}"
    )
    if APPLIED.keys() & classes[: 1 if {"lm", "glm"} & {*classes} else None]:
        message += " Or have R apply it to your rows, with `rbridge predict` or predict_in_r."
    return (HoldsRowsError if frames else InputError)(message)
