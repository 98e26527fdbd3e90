"""What the R package runs: `python -m rbridge_metrics._for_r REQUEST REPLY`, both JSON files."""

import inspect
import json
import sys
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

import rbridge_metrics as rm
from rbridge_metrics._errors import InputError, UnavailableError
from rbridge_metrics._io.content import ReadOptions
from rbridge_metrics._io.files import read_table
from rbridge_metrics._phrases import IN_R, quoted, suggestion
from rbridge_metrics._results import storage
from rbridge_metrics._results.display import describe_gate
from rbridge_metrics._results.evaluation import EvaluationRecord
from rbridge_metrics._results.loading import from_json
from rbridge_metrics._results.reconciliation import ReconciliationRecord
from rbridge_metrics._results.records import record_of
from rbridge_metrics._results.selecting import all_rows, main_figures

_DOTS_PER_INCH = 200


def _restored(value: Any) -> Any:
    """Return an argument from R. A vector crosses as an .rds file, and the others as JSON."""
    match value:
        case {"$vector": path}:
            return read_table(path, {"x": "either"}, ReadOptions()).frame["x"]
        case {"$table": columns}:
            return pd.DataFrame(columns)
        case {"$evaluation": saved}:
            return rm.Evaluation(from_json(saved, "The evaluation"))
    return value


def _called(function: Callable[..., Any], arguments: Any, *first: Any) -> Any:
    """Call a public function with R's arguments, and refuse one that it does not take."""
    known, given = inspect.signature(function).parameters, dict(arguments or {})
    for name in given.keys() - known.keys():
        raise InputError(f"There is no argument {quoted(name)}. {suggestion(name, known)}")
    return function(*first, **{name: _restored(value) for name, value in given.items()})


def _plot(result: Any, file: str, inches: list[float], **options: Any) -> None:
    from matplotlib.figure import Figure

    if not isinstance(record_of(result), EvaluationRecord | ReconciliationRecord):
        raise InputError("A verification has no chart. Its report shows the port's predictions.")
    figure = Figure((inches[0], inches[1]), layout="constrained")
    _called(rm.plot, options | {"ax": figure.add_subplot()}, result)
    figure.savefig(file, dpi=_DOTS_PER_INCH)


def _described(result: Any) -> dict[str, Any]:
    """Return what R's object holds: the result as JSON, and the text that prints it."""
    record = record_of(result)
    reply: dict[str, Any] = {"json": storage.to_json(record), "text": repr(result)}
    if isinstance(result, rm.Evaluation):
        main = set(map(id, main_figures(all_rows(record.figures, record.setup), record.setup)))
        reply["main"] = [index for index, item in enumerate(record.figures) if id(item) in main]
        reply["text"] += "".join(f"\n{describe_gate(item, record.setup)}" for item in record.gates)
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


def _answer(request: dict[str, Any], folder: Path) -> dict[str, Any]:
    if request["task"] == "load":
        result = rm.Evaluation(from_json(request["json"], "The evaluation"))
    else:
        result = _called(getattr(rm, request["task"]), request["arguments"])
        if "action" not in request:
            return _described(_without_our_file(result, folder))
        if repr(result) != request["text"]:
            raise InputError(
                f"{request['task']}() was run again for this, and gave another result. Keep its "
                "files as they were, and give a script a set.seed()."
            )
    if request["action"] == "plot":
        _plot(result, **request["options"])
    else:
        _called(rm.write_report, request["options"], result)
    return {}


def main(request: Path, reply: Path) -> None:
    IN_R.set(True)
    with warnings.catch_warnings(record=True) as caught:
        try:
            answer = _answer(json.loads(request.read_bytes()), request.parent)
        except (InputError, UnavailableError) as error:
            kind = "input" if isinstance(error, InputError) else "unavailable"
            answer = {"error": str(error), "class": f"rbridge_{kind}_error"}
    messages = [
        str(warning.message) for warning in caught if issubclass(warning.category, UserWarning)
    ]
    reply.write_text(json.dumps(answer | {"warnings": messages}), encoding="utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
