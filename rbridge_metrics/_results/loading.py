"""`load`: reads a saved evaluation, and checks it."""

import json
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from rbridge_metrics._core.estimates import Estimate, Record
from rbridge_metrics._core.tables import NUMBER, TEXT, WHOLE, ColumnType
from rbridge_metrics._errors import InputError
from rbridge_metrics._findings import AS_SAVED, Finding, Note
from rbridge_metrics._results.evaluation import Evaluation, EvaluationRecord, Parts
from rbridge_metrics._results.frames import detail_tables
from rbridge_metrics._results.integrity import require_integrity
from rbridge_metrics._results.json_values import typed
from rbridge_metrics._results.migrations import migrated
from rbridge_metrics._results.parity import Check, ParityRecord
from rbridge_metrics._results.records import Comparison, Document, Gate, Setup
from rbridge_metrics._results.storage import FORMAT, FORMAT_VERSION


def _note(stored: dict[str, Any]) -> Note:
    """Return a saved finding."""
    finding = typed(Finding, stored, "findings")
    if "case" not in stored:  # up to version 3, a finding was finished text
        return Note(finding.code, AS_SAVED).replacing(model=finding.model, saved=finding)
    return Note(finding.code, typed(str, stored["case"], "findings")).replacing(
        splits=typed(list[str], stored["splits"], "findings"),
        groups=typed(list[str], stored["groups"], "findings"),
        values=typed(dict[str, Any], stored["values"], "findings"),
        model=finding.model,
        split=finding.split,
        horizon=finding.horizon,
        saved=finding,
    )


def load(path: str | os.PathLike[str]) -> Evaluation:
    """Read an evaluation that `write_report` saved as JSON. It needs neither the data nor R.

    Args:
        path: The .json file.

    Example:
        >>> ev = rm.evaluate(truth=[1, 0, 1, 0], score=[0.9, 0.8, 0.4, 0.1], bootstrap=0)
        >>> rm.write_report(ev, "saved.json")
        >>> rm.load("saved.json").value("auc")
        0.75
    """
    try:
        saved = Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    return Evaluation(replace(from_json(saved, str(path)), inputs=(Path(path).resolve(),)))


def from_json(saved: bytes | str, path: str) -> EvaluationRecord:
    """Return the evaluation in some JSON. `path` is what a message calls that."""
    try:
        content = json.loads(saved)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is not a saved evaluation: it is not one whole JSON document ({error}). "
            "For predictions in JSON Lines, name the columns to evaluate."
        ) from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError(f"{path} is not an evaluation saved by rbridge_metrics.")
    try:
        if content["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{path} has format version {content['format_version']}, but this release reads "
                f"up to version {FORMAT_VERSION}. Upgrade rbridge_metrics to open it."
            )
        return _evaluation(migrated(content))
    except InputError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is damaged: {cause}. Write it again from the data.") from None


def _evaluation(content: dict[str, Any]) -> EvaluationRecord:
    """Return the record in a file of today's format, after checking its integrity."""
    setup = typed(Setup, content["setup"], "setup")

    def figures_in(metrics: dict[str, Any]) -> list[Estimate]:
        infos = [content["setup"]["measures"][name] for name in metrics["measure"]]
        return _records(Estimate, metrics | {"info": infos}, "metrics")

    evaluation = EvaluationRecord(
        figures=figures_in(content["metrics"]),
        before=figures_in(content["previous_metrics"]) if setup.previous else [],
        setup=setup,
        comparisons=_records(Comparison, content["comparisons"], "comparisons"),
        details=_details(content["tables"]),
        notes_or_maker=[_note(finding) for finding in content["findings"]],
        script=typed(str | None, content["setup"]["r_script"], "r_script"),
        details_at={
            (at["split"], at["group"]): _details(at["tables"]) for at in content["tables_at"]
        },
        gates=_records(Gate, content["requirements"], "requirements"),
        document=typed(Document, content["document"], "document"),
    )
    stored_fingerprint = None
    if (stored := content["parity"]) is not None:
        parity = ParityRecord(
            versions=typed(dict[str, str], stored["versions"], "versions"),
            checks=_records(Check, stored["table"], "parity"),
            titles=setup.titles,
            engine=setup.engine,
        )
        evaluation = replace(evaluation, parity=parity)
        stored_fingerprint = stored["fingerprint"]
    require_integrity(evaluation, stored_fingerprint)
    return evaluation


def _records(kind: type[Record], columns: dict[str, Any], name: str) -> list[Record]:
    """Return a record for each row of a table that is stored by columns."""
    rows = zip(*columns.values(), strict=True)
    return [typed(kind, dict(zip(columns, row, strict=True)), name) for row in rows]


def _details(stored: dict[str, Any]) -> Parts:
    return {name: [_detail(name, columns)] for name, columns in stored.items()}


def _detail(name: str, columns: dict[str, Any]) -> dict[str, Any]:
    """Return the columns of a table, each of the type that is declared for it."""
    if len(set(map(len, columns.values()))) > 1:
        raise ValueError(f"the columns of {name} differ in length")
    declared = detail_tables().get(name, {}) | {"horizon": NUMBER}
    list_types: dict[ColumnType | None, Any] = {
        TEXT: list[str | None],
        NUMBER: list[float],
        WHOLE: list[int | None],
    }
    checked = {}
    for column, values in columns.items():
        kind = declared.get(column)
        if kind == WHOLE and None in values:  # beside withheld cells, 1 is written as 1.0
            kind = NUMBER
        checked[column] = typed(list_types.get(kind, list[Any]), values, name)
    return checked
