"""Answers one request of the R package. Both are JSON files, in a folder that R has made."""

import inspect
import json
import os
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

import rbridge_metrics as rm
from rbridge_metrics._errors import InputError, MissingColumnError, UnavailableError
from rbridge_metrics._for_r import state
from rbridge_metrics._for_r.charts import chart_of
from rbridge_metrics._io.content import ReadOptions
from rbridge_metrics._io.files import read_table
from rbridge_metrics._phrases import quoted, suggestion
from rbridge_metrics._report.diagnosis import diagnoses
from rbridge_metrics._results import storage
from rbridge_metrics._results.evaluation import EvaluationRecord
from rbridge_metrics._results.loading import from_json
from rbridge_metrics._results.reconciliation import Reconciliation, ReconciliationRecord
from rbridge_metrics._results.records import record_of
from rbridge_metrics._results.selecting import all_rows, main_figures
from rbridge_metrics._results.verification import Verification, VerificationRecord
from rbridge_metrics._spec import IN_PYTHON_ONLY

NOT_IN_R = (*IN_PYTHON_ONLY, "ax", "result")
_FOR_RS_NAMES = {"cause": "positive", "times": "horizon", "na.rm": "missing", "formula": "truth"}
# The classes of the condition that R raises for each of our errors, the narrowest first.
_CONDITIONS = {
    MissingColumnError: ["rbridge_column_error", "rbridge_input_error"],
    InputError: ["rbridge_input_error"],
    UnavailableError: ["rbridge_unavailable_error"],
}


def reply_in(folder: Path) -> None:
    """Answer the request in a folder, with any error and any warnings."""
    request = json.loads((folder / "request.json").read_bytes())
    with warnings.catch_warnings(record=True) as caught:
        try:
            with _as_in_r(request):
                reply = _answer(request, folder)
        except Exception as error:
            reply = _condition(error)
    reply["warnings"] = [
        str(warning.message) for warning in caught if issubclass(warning.category, UserWarning)
    ]
    (folder / "reply.json").write_text(json.dumps(reply), encoding="utf-8")


@contextmanager
def _as_in_r(request: dict[str, Any]) -> Iterator[None]:
    """Work in R's folder, and with the variables that it has set since it started us."""
    for name, value in dict(request["variables"]).items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
    with chdir(request["folder"]):
        yield


def _condition(error: Exception) -> dict[str, Any]:
    for kind, classes in _CONDITIONS.items():
        if isinstance(error, kind):
            return {"error": str(error), "class": classes}
    message = f"This is a fault of rbridgemetrics, and not of your input: {error!r}"
    return {"error": message, "class": ["rbridge_internal_error"], "trace": traceback.format_exc()}


def _answer(request: dict[str, Any], folder: Path) -> dict[str, Any]:
    task, arguments = request["task"], dict(request["arguments"])
    match task:
        case "evaluate" | "reconcile" | "verify":
            function = getattr(rm, task)
            result = function(**_restored(arguments, function))
            return _described(_without_our_file(result, folder))
        case "plot":
            result = _result(dict(request["held"]))
            if isinstance(result, Verification):
                raise InputError("A verification has no chart. Its report shows the predictions.")
            return chart_of(result, **_restored(arguments, chart_of, rm.plot))
        case "write_report":
            rm.write_report(_result(dict(request["held"])), **_restored(arguments, rm.write_report))
            return {}
    return {"diagnoses": [line._asdict() | {"text": str(line)} for line in diagnoses()]}


def _restored(arguments: dict[str, Any], *functions: Callable[..., Any]) -> dict[str, Any]:
    """Return R's arguments as Python's, and refuse one that none of these functions takes."""
    known = [
        name
        for function in functions
        for name, parameter in inspect.signature(function).parameters.items()
        if name not in NOT_IN_R and parameter.kind != parameter.VAR_KEYWORD
    ]
    for name in arguments.keys() - set(known):
        meant = _FOR_RS_NAMES.get(name, name)
        advice = suggestion(meant, dict.fromkeys(known), most=len(known))
        raise InputError(f"There is no argument {quoted(name)}. {advice}")
    return {name: _value(given) for name, given in arguments.items()}


def _value(given: Any) -> Any:
    """Return an argument from R. A vector crosses as an .rds file, and the others as JSON."""
    match given:
        case {"$vector": path}:
            return read_table(path, {"x": "either"}, ReadOptions()).frame["x"]
        case {"$table": columns}:
            return pd.DataFrame(columns)
        case {"$evaluation": saved}:
            return _result({"json": saved})
    return given


def _result(held: dict[str, str]) -> Any:
    """Return the result that one of R's objects holds."""
    if "json" in held:
        return rm.Evaluation(from_json(held["json"], "The evaluation"))
    record = state.from_text(held.get("state", ""))
    face = Reconciliation if isinstance(record, ReconciliationRecord) else Verification
    return face(record)


def _described(result: Any) -> dict[str, Any]:
    """Return what R's object holds: the result as JSON, and the text that prints it."""
    record = record_of(result)
    reply: dict[str, Any] = {"json": storage.to_json(record), "text": repr(result)}
    if isinstance(record, VerificationRecord):
        record = replace(record, folds=[])  # no report shows them
    if not isinstance(record, EvaluationRecord):
        return reply | {"state": state.to_text(record)}
    main = set(map(id, main_figures(all_rows(record.figures, record.setup), record.setup)))
    reply["main"] = [index for index, item in enumerate(record.figures) if id(item) in main]
    reply["ok"] = record.parity and record.parity.ok
    return reply


def _without_our_file(result: Any, folder: Path) -> Any:
    """Return the result without a script or a hash of the rows' file, which will be gone."""
    record = record_of(result)
    if not isinstance(record, EvaluationRecord):
        return result
    if not any(folder.resolve() in path.parents for path in record.inputs):
        return result
    setup = replace(record.setup, source=f"{record.inputs[0].stem}, in an R session", sha256=None)
    return rm.Evaluation(replace(record, setup=setup, script=None))
