"""`predict_in_r`: R applies a saved model to new rows. This runs code from the model's file."""

import os
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from rbridge_metrics import _r
from rbridge_metrics._errors import InputError
from rbridge_metrics._io import files
from rbridge_metrics._io.content import ReadOptions
from rbridge_metrics._io.frames import as_pandas, as_series
from rbridge_metrics._io.r_models import probability_column
from rbridge_metrics._io.r_objects import export_advice
from rbridge_metrics._phrases import counted, listed, nearest_choice, quoted
from rbridge_metrics._predictors import Predictor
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
    options = ReadOptions(sheet, delimiter, decimal)
    with _r.separate_worker() as run:
        announce("Loading the model in R")
        opened = _call(run, path, "open_model(path)", path=str(path.absolute()))
        predictors = _predictors(opened, path.name)
        rows, row_numbers = _rows(data, predictors, options)
        announce("Predicting")
        variables = _for_r(predictors, rows, row_numbers)
        answer = _call(run, path, "apply_model(columns, column_kinds, zones, n)", **variables)
    predictions = _predictions(answer, rows)
    for caution in _cautions(answer, opened, predictions, row_numbers):
        warnings.warn(caution, stacklevel=2)
    return rows.assign(**predictions)


def _for_r(
    predictors: list[Predictor], rows: pd.DataFrame, row_numbers: "pd.Index[int]"
) -> dict[str, Any]:
    """Return the arguments of `apply_model` in `_predict.R`."""
    settled = []
    given = {}
    for predictor in predictors:
        if predictor.name in rows:  # an optional one may be absent
            values = as_series(predictor.name, rows[predictor.name]).set_axis(row_numbers)
            given[predictor.name] = values
            settled.append(predictor.settled(values))
    return {
        "columns": {
            predictor.name: predictor.restore(given[predictor.name]) for predictor in settled
        },
        "column_kinds": [predictor.kind for predictor in settled],
        "zones": [predictor.zone for predictor in settled],
        "n": len(rows),
    }


def _call(run: Callable[..., Any], file: Path, call: str, /, **variables: Any) -> Any:
    """Return the value of a call to a function of `_predict.R`."""
    code = Path(__file__).with_suffix(".R").read_text(encoding="utf-8")
    try:
        return run(f"{_r.adapters()}\n{code}\n{call}", variables)
    except _r.RError as error:
        reason = " ".join(str(error).split()).rstrip(".")
        raise InputError(f"R cannot predict with {quoted(file.name)}: {reason}.") from None


def _predictors(opened: dict[str, Any], file: str) -> list[Predictor]:
    """Return the columns that the file's model needs, or say why the file has no one model."""
    if "columns" in opened:
        return [
            Predictor(
                name=name,
                kind=column["kind"][0],
                levels=None if column["levels"] is None else list(column["levels"]),
                zone="" if column["zone"] is None else column["zone"][0],
            )
            for name, column in (opened["columns"] or {}).items()
        ]
    if opened["models"] is not None and len(opened["models"]):
        raise InputError(
            f"{file} holds the models {listed(list(opened['models']))}. Save the one that you "
            f'want in R: saveRDS({opened["models"][0]}, "model.rds").'
        )
    objects = [list(classes) for classes in opened["classes"]] or [["NULL"]]
    # Of several objects, speak of one that may be a model.
    classes = min(objects, key=lambda names: names[-1] in ("data.frame", "function", "numeric"))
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
    data: Any, predictors: list[Predictor], options: ReadOptions
) -> tuple[pd.DataFrame, "pd.Index[int]"]:
    """Return all the columns, and each row's number as the user sees it."""
    if isinstance(data, str | os.PathLike):
        rows = _read(data, predictors, options)
        return rows.reset_index(drop=True), rows.index
    if options != ReadOptions():
        raise InputError("sheet, delimiter and decimal apply only when data is the path of a file.")
    rows = pd.DataFrame(dict(data)) if isinstance(data, Mapping) else as_pandas(data)
    if not isinstance(rows, pd.DataFrame) or not len(rows):
        raise InputError("data must be a data frame with at least one row, or the path of a file.")
    _require_columns(predictors, list(rows))
    return rows, pd.RangeIndex(1, len(rows) + 1, name="row")


def _read(path: Any, predictors: list[Predictor], options: ReadOptions) -> pd.DataFrame:
    """Return every column of a file. Its headings are read first, to learn which there are."""
    needed = {predictor.name: predictor.role for predictor in predictors}
    if os.fspath(path) == "-":
        raise InputError("The rows to predict cannot come from standard input. Name a file.")
    names = files.read_table(path, needed, options, optional=needed).names
    _require_columns(predictors, list(names))
    table = files.read_table(path, {name: needed.get(name, "either") for name in names}, options)
    for note in table.notes:
        warnings.warn(note, stacklevel=4)
    return table.frame.apply(_whole_as_integers)


def _whole_as_integers(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """Return whole numbers as integers, so that an id of 1 is not written back as 1.0."""
    is_whole = column.dtype == float and (column.dropna() % 1 == 0).all()
    return column.astype("Int64") if is_whole and column.abs().max() < 2**53 else column


def _require_columns(predictors: list[Predictor], names: list[Any]) -> None:
    needed = [
        predictor.name
        for predictor in predictors
        if predictor.kind != "optional" or predictor.name in names
    ]
    absent = [name for name in needed if name not in names]
    if absent:
        near = nearest_choice(absent[0], [str(name) for name in names if name not in needed])
        advice = (
            f"Did you mean {quoted(near)}?"
            if near
            else "Add them under the names used in training."
        )
        raise InputError(
            f"The model needs {counted(len(absent), 'column')} that the data lacks: "
            f"{listed(absent)}. {advice}"
        )
    repeated = [name for name in needed if names.count(name) > 1]
    if repeated:
        raise InputError(f"The data has two columns called {quoted(repeated[0])}. Keep one.")


def _predictions(answer: dict[str, Any], rows: pd.DataFrame) -> dict[str, Any]:
    """Return the columns to add, under the names that tidymodels gives them."""
    by_class = answer["probabilities"] or {}
    if "class" in by_class:
        raise InputError('A class called "class" makes .pred_class ambiguous. Rename that class.')
    columns = {".pred": answer["value"], ".pred_class": answer["class"]}
    columns = {name: values for name, values in columns.items() if values is not None}
    columns |= {probability_column(level): values for level, values in by_class.items()}
    if taken := [name for name in columns if name in rows]:
        raise InputError(f"The data already has {listed(taken)}. Rename or drop them first.")
    return columns


def _cautions(
    answer: dict[str, Any],
    opened: dict[str, Any],
    predictions: dict[str, Any],
    row_numbers: "pd.Index[int]",
) -> list[str]:
    r_warnings = () if answer["warnings"] is None else answer["warnings"]
    cautions = [f"R warned: {' '.join(text.split())}" for text in r_warnings]
    if opened["response"] is not None and ".pred" in predictions:
        cautions.append(f".pred is on the scale of the model's outcome, {opened['response'][0]}.")
    lacking = pd.DataFrame(predictions).isna().any(axis=1).to_numpy()
    if lacking.any():
        first = f"{row_numbers.name} {row_numbers[int(lacking.argmax())]}"
        cautions.append(
            f"R gave no prediction for {counted(int(lacking.sum()), 'row')} (first at {first}), "
            "as when a predictor is missing."
        )
    return cautions
