"""`predict_in_r`."""

import os
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from rbridge_metrics import _r
from rbridge_metrics._data import files
from rbridge_metrics._data.containers import as_pandas, as_series
from rbridge_metrics._data.r_objects.exports import export_advice
from rbridge_metrics._data.r_objects.model import probability_column
from rbridge_metrics._errors import InputError, counted, listed, quoted, suggestion
from rbridge_metrics._predict.predictors import Predictor
from rbridge_metrics._progress import announce

_SUPPORTED = "lm, glm, train, randomForest, ranger or fitted workflow"


def predict_in_r(
    model: str | os.PathLike[str],
    data: Any,
    *,
    sheet: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
) -> pd.DataFrame:
    """Have R apply a saved model to rows, and return the rows with the predictions added.

    This runs code from the model's file, in a separate R process. Use only files that you trust.

    Args:
        model: The path of an .rds or .RData file with one `lm`, `glm`, caret `train`,
            `randomForest`, `ranger` or fitted tidymodels workflow.
        data: A data frame, or the path of a file, with the columns that the model was fitted on.
            Factors get their levels from the model.
        sheet: The worksheet of an Excel file, or the object of an .RData file, to read.
        delimiter: The delimiter of a text file, if it cannot be detected.
        decimal: The decimal mark of a text file, `"."` or `","`, if it cannot be detected.

    Returns:
        `data` with a column `.pred` for numbers. For classes it gains `.pred_class` and, if the
        model gives probabilities, `.pred_<class>` for each class.

    Example:
        >>> # In R: saveRDS(lm(dist ~ speed, cars), "lm.rds")
        >>> rm.predict_in_r("lm.rds", {"speed": [10, 20]})[".pred"].round(1).tolist()
        [21.7, 61.1]
    """
    if not isinstance(model, str | os.PathLike):
        raise InputError("model must be the path of an .rds or .RData file. Pass the rows second.")
    path = Path(model).expanduser()
    if not path.is_file():
        raise InputError(f"There is no file {quoted(path, longest=300)}. Check the path.")
    options = files.ReadOptions(sheet, delimiter, decimal)
    with _r.separate_worker() as run:
        announce("Loading the model in R")
        opened = _call(run, path, "open_model(path)", path=str(path.absolute()))
        predictors = _predictors(opened, path.name)
        rows, places = _rows(data, predictors, options)
        announce("Predicting")
        predictors = [each for each in predictors if each.name in rows]
        given = {p.name: as_series(p.name, rows[p.name]).set_axis(places) for p in predictors}
        predictors = [each.settled(given[each.name]) for each in predictors]
        columns = {each.name: each.restore(given[each.name]) for each in predictors}
        about = {
            "column_kinds": [p.kind for p in predictors],
            "zones": [p.zone for p in predictors],
        }
        call = "apply_model(columns, column_kinds, zones, n)"
        found = _call(run, path, call, columns=columns, **about, n=len(rows))
    predictions = _predictions(found, rows)
    for caution in _cautions(found, opened, predictions, places):
        warnings.warn(caution, stacklevel=2)
    return rows.assign(**predictions)


def _call(run: Callable[..., Any], file: Path, call: str, /, **variables: Any) -> Any:
    code = Path(__file__).with_name("models.R").read_text(encoding="utf-8")
    try:
        return run(f"{code}\n{call}", variables)
    except _r.RError as error:
        reason = " ".join(str(error).split()).rstrip(".")
        raise InputError(f"R cannot predict with {quoted(file.name)}: {reason}.") from None


def _predictors(opened: dict[str, Any], file: str) -> list[Predictor]:
    if "columns" in opened:
        return [
            Predictor(
                name,
                each["kind"][0],
                None if each["levels"] is None else [*each["levels"]],
                "" if each["zone"] is None else each["zone"][0],
            )
            for name, each in (opened["columns"] or {}).items()
        ]
    if opened["models"] is not None and len(opened["models"]):
        raise InputError(
            f"{file} holds the models {listed(list(opened['models']))}. Save the one that you "
            f'want in R: saveRDS({opened["models"][0]}, "model.rds").'
        )
    objects = [list(classes) for classes in opened["classes"]] or [["NULL"]]
    classes = min(objects, key=lambda each: each[-1] in ("data.frame", "function", "numeric"))
    if "last_fit" in classes:
        advice = 'Save its workflow in R: saveRDS(extract_workflow(x), "model.rds").'
    elif classes[0] in ("data.frame", "tbl_df"):
        advice = "Name the model first, and the rows second."
    else:
        advice = export_advice(classes)
    raise InputError(
        f"{file} holds an object of class {quoted(classes[0])}, not an {_SUPPORTED}. {advice}"
    )


def _rows(
    data: Any, predictors: list[Predictor], options: files.ReadOptions
) -> tuple[pd.DataFrame, "pd.Index[int]"]:
    """All the columns, and each row's place as the user sees it."""
    if isinstance(data, str | os.PathLike):
        rows = _read(data, predictors, options)
        return rows.reset_index(drop=True), rows.index
    if options != files.ReadOptions():
        raise InputError("sheet, delimiter and decimal apply only when data is the path of a file.")
    rows = pd.DataFrame(dict(data)) if isinstance(data, Mapping) else as_pandas(data)
    if not isinstance(rows, pd.DataFrame) or not len(rows):
        raise InputError("data must be a data frame with at least one row, or the path of a file.")
    _require_columns(predictors, list(rows))
    return rows, pd.RangeIndex(1, len(rows) + 1, name="row")


def _read(path: Any, predictors: list[Predictor], options: files.ReadOptions) -> pd.DataFrame:
    needed: dict[str, files.Role] = {
        each.name: "label" if each.is_text else "number" if each.kind == "numeric" else "either"
        for each in predictors
    }
    if os.fspath(path) == "-":
        raise InputError("The rows to predict cannot come from standard input. Name a file.")
    names = files.read_table(path, needed, options, optional=needed).names
    _require_columns(predictors, list(names))
    wanted: dict[str, files.Role] = dict.fromkeys(names, "either")
    table = files.read_table(path, wanted | {k: needed[k] for k in names if k in needed}, options)
    for note in table.notes:
        warnings.warn(note, stacklevel=4)
    return table.frame.apply(_whole_as_integers)


def _whole_as_integers(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """So that an id or a label of 1 is not written back as 1.0."""
    is_whole = column.dtype == float and (column.dropna() % 1 == 0).all()
    return column.astype("Int64") if is_whole and column.abs().max() < 2**53 else column


def _require_columns(predictors: list[Predictor], names: list[Any]) -> None:
    needed = [each.name for each in predictors if each.kind != "optional" or each.name in names]
    if absent := [name for name in needed if name not in names]:
        hint = suggestion(absent[0], [name for name in names if name not in needed])
        raise InputError(
            f"The model needs {counted(len(absent), 'column')} that the data lacks: "
            f"{listed(absent)}. "
            + (hint if hint.startswith("Did") else "Add them under the names used in training.")
        )
    if repeated := [name for name in needed if names.count(name) > 1]:
        raise InputError(f"The data has two columns called {quoted(repeated[0])}. Keep one.")


def _predictions(found: dict[str, Any], rows: pd.DataFrame) -> dict[str, Any]:
    scored = found["probabilities"] or {}
    if "class" in scored:
        raise InputError('A class called "class" makes .pred_class ambiguous. Rename that class.')
    columns = {".pred": found["value"], ".pred_class": found["class"]}
    columns = {name: values for name, values in columns.items() if values is not None}
    columns |= {probability_column(level): values for level, values in scored.items()}
    if taken := [name for name in columns if name in rows]:
        raise InputError(f"The data already has {listed(taken)}. Rename or drop them first.")
    return columns


def _cautions(
    found: dict[str, Any],
    opened: dict[str, Any],
    predictions: dict[str, Any],
    places: "pd.Index[int]",
) -> list[str]:
    said = () if found["warnings"] is None else found["warnings"]
    cautions = [f"R warned: {' '.join(text.split())}" for text in said]
    if opened["response"] is not None and ".pred" in predictions:
        cautions.append(f".pred is on the scale of the model's outcome, {opened['response'][0]}.")
    if (lacking := pd.DataFrame(predictions).isna().any(axis=1).to_numpy()).any():
        cautions.append(
            f"R gave no prediction for {counted(int(lacking.sum()), 'row')} (first at "
            f"{places.name} {places[int(lacking.argmax())]}), as when a predictor is missing."
        )
    return cautions
