"""`predict_in_r`: R applies a saved model to new rows. This runs code from the model's file."""

import os
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics import _r
from rbridge_metrics._data.columns import as_number
from rbridge_metrics._data.labels import Finder, is_logical, text_of
from rbridge_metrics._errors import InputError
from rbridge_metrics._io import files
from rbridge_metrics._io.content import ReadOptions, Role
from rbridge_metrics._io.frames import as_pandas, as_series
from rbridge_metrics._io.r_models import probability_column
from rbridge_metrics._io.r_objects import export_advice
from rbridge_metrics._phrases import counted, listed, quoted, suggestion
from rbridge_metrics._progress import announce

_SUPPORTED = "lm, glm, train, randomForest, ranger or fitted workflow"


@dataclass(frozen=True)
class Predictor:
    """A column that the model needs. R gives its `kind`, and its `levels` if it has any."""

    name: str
    kind: str
    levels: list[str] | None
    zone: str = ""  # of a time; empty for the machine's

    @property
    def is_text(self) -> bool:
        return self.kind in ("character", "factor", "ordered")

    def settled(self, values: "pd.Series[Any]") -> "Predictor":
        """Where the model did not record the kind, the one that R would give these values."""
        if self.kind == "optional":
            return replace(self, kind="any").settled(values)
        if self.kind not in ("any", "codes", "codes or numeric"):
            return self
        if isinstance(values.dtype, pd.CategoricalDtype):
            kind = "factor" if self.kind == "any" else "ordered"
            return Predictor(self.name, kind, list(map(text_of, values.cat.categories)))
        if self.kind != "codes":
            if all(is_logical(text_of(value)) for value in values.dropna().unique()):
                return replace(self, kind="logical")
            if pd.api.types.is_numeric_dtype(values.infer_objects()):
                return replace(self, kind="numeric")
        if self.kind == "any":
            return replace(self, kind="character")
        raise InputError(
            f"The model did not save the levels of {quoted(self.name)}, and it depends on their "
            "order. Pass that column as a Categorical, or as a factor in an .rds file, with the "
            "levels of the training data in their order."
        )

    def restore(self, values: "pd.Series[Any]") -> Any:
        """The values as they are sent to R. Their index is the rows' places, for messages."""
        if self.levels is not None:
            factor = pd.Categorical.from_codes(
                self._codes(values, self.levels), pd.Index(self.levels), self.kind == "ordered"
            )
            return np.asarray(factor, dtype=object) if self.kind == "character" else factor
        if self.kind == "logical":
            return np.array([0, 1, np.nan])[self._codes(values, ["FALSE", "TRUE"])]
        if self.is_text or self.kind in ("Date", "POSIXct"):
            codes, distinct = pd.factorize(values)
            texts = map(text_of if self.is_text else partial(self._time, values), distinct)
            return np.array([*texts, None], dtype=object)[codes]
        return self._numbers(values)

    def _time(self, values: "pd.Series[Any]", value: Any) -> str:
        """Only with the year first, since 04/03/2024 is not the same day everywhere."""
        time = pd.to_datetime(text_of(value), format="ISO8601", errors="coerce")
        if pd.isna(time):
            raise InputError(
                f"The model takes {quoted(self.name)} as dates, but it has {quoted(value)} "
                f"({_first(values, (values == value).to_numpy(bool, na_value=False))}). Write them "
                "like 2024-03-04, or with a time like 2024-03-04T15:00:00Z."
            )
        return time.strftime("%Y-%m-%d" if self.kind == "Date" else "%Y-%m-%d %H:%M:%S.%f%z")

    def _codes(self, values: "pd.Series[Any]", levels: list[str]) -> np.ndarray:
        codes, distinct = pd.factorize(values)
        found = list(map(Finder(levels), distinct))
        if None in found:
            unseen = [place for place, code in enumerate(found) if code is None]
            raise InputError(
                f"Column {quoted(self.name)} has {listed([text_of(distinct[i]) for i in unseen])} "
                f"({_first(values, np.isin(codes, unseen))}), which the model never saw. It knows "
                f"{listed(levels)}. Recode those rows, or leave them out."
            )
        return np.asarray(np.array([*found, -1])[codes])

    def _numbers(self, values: "pd.Series[Any]") -> np.ndarray:
        if pd.api.types.is_numeric_dtype(values):
            return values.to_numpy(dtype=float, na_value=np.nan)
        numbers = np.array([as_number(value) for value in values])
        if (strays := np.isnan(numbers) & values.notna().to_numpy()).any():
            raise InputError(
                f"The model takes {quoted(self.name)} as numbers, but it has "
                f"{quoted(values[strays].iloc[0])} ({_first(values, strays)}). Correct those rows."
            )
        return numbers


def _first(values: "pd.Series[Any]", flags: np.ndarray) -> str:
    place = f"{values.index.name} {values.index[int(flags.argmax())]}"
    return f"{counted(int(flags.sum()), 'row')}, first at {place}"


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
    code = Path(__file__).with_suffix(".R").read_text(encoding="utf-8")
    try:
        return run(f"{_r.adapters()}\n{code}\n{call}", variables)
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
    data: Any, predictors: list[Predictor], options: ReadOptions
) -> tuple[pd.DataFrame, "pd.Index[int]"]:
    """All the columns, and each row's place as the user sees it."""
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
    needed: dict[str, Role] = {
        each.name: "label" if each.is_text else "number" if each.kind == "numeric" else "either"
        for each in predictors
    }
    if os.fspath(path) == "-":
        raise InputError("The rows to predict cannot come from standard input. Name a file.")
    names = files.read_table(path, needed, options, optional=needed).names
    _require_columns(predictors, list(names))
    wanted: dict[str, Role] = dict.fromkeys(names, "either")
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
