"""Results as strict, versioned JSON."""

import json
import math
import os
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import pandas as pd

from rbridge_metrics._core.figures import Figure, Record
from rbridge_metrics._errors import InputError
from rbridge_metrics._results import integrity, migrations, tables
from rbridge_metrics._results.evaluation import Evaluation, Parts
from rbridge_metrics._results.parity import Check, Parity
from rbridge_metrics._results.reconciliation import Reconciliation
from rbridge_metrics._results.setup import Comparison, Document, Finding, Gate, Setup
from rbridge_metrics._results.typed import typed
from rbridge_metrics._results.verification import FigureVerdict, Verification

FORMAT = "rbridge_metrics.evaluation"
FORMAT_VERSION = 3
_RECONCILIATION_VERSION, _VERIFICATION_VERSION = 1, 2


def to_json(result: Evaluation | Reconciliation | Verification) -> str:
    if isinstance(result, Evaluation):
        version, content = FORMAT_VERSION, _of_evaluation(result)
    elif isinstance(result, Verification):
        version, content = _VERIFICATION_VERSION, _of_verification(result)
    else:
        version, content = _RECONCILIATION_VERSION, _of_reconciliation(result)
    header: dict[str, Any] = {"format": f"rbridge_metrics.{type(result).__name__.lower()}"}
    header |= {"format_version": version, "document": asdict(result._document)}
    return (
        json.dumps(header | content, allow_nan=False, ensure_ascii=False, separators=(",", ":"))
        + "\n"
    )


def _of_evaluation(evaluation: Evaluation) -> dict[str, Any]:
    setup, parity = evaluation._setup, evaluation.parity
    measures = {name: about._asdict() for name, about in setup.measures.items()}
    splits = {"training_split": setup.splits.reference, "test_split": setup.splits.main}
    return {
        "setup": asdict(setup) | splits | {"measures": measures, "r_script": evaluation._r_script},
        "findings": [asdict(finding) for finding in evaluation.findings],
        "metrics": _columns(tables.from_records("metrics", evaluation._figures)),
        "comparisons": _columns(tables.from_records("comparisons", evaluation._comparisons)),
        "requirements": _columns(tables.from_records("requirements", evaluation._gates)),
        "parity": parity
        and {
            "versions": parity.versions,
            "table": _columns(tables.from_records("parity", parity._checks))
            | {"reason": [check.reason for check in parity._checks]},
            "fingerprint": integrity.fingerprint(evaluation),
        },
        "tables": {name: _columns(evaluation._whole_table(name)) for name in evaluation._details},
        "tables_at": [
            {"split": split, "group": group}
            | {"tables": {k: _columns(tables.from_parts(k, v)) for k, v in details.items()}}
            for (split, group), details in evaluation._details_at.items()
        ],
    }


def _of_reconciliation(result: Reconciliation) -> dict[str, Any]:
    return {
        "ok": result.ok,
        "setup": asdict(result._setup),
        "summary": {name: _plain(value) for name, value in result.summary.items()},
        "findings": [asdict(finding) for finding in result.findings],
        **{name: _columns(getattr(result, name)) for name in ("worst", "unmatched", "metrics")},
    }


def _of_verification(result: Verification) -> dict[str, Any]:
    figures = _columns(pd.DataFrame(result._verdicts, columns=list(FigureVerdict._fields)))
    return {
        "ok": result.ok,
        "setup": asdict(result._setup),
        "notes": result.notes,
        "figures": figures,
    }


def _columns(table: pd.DataFrame) -> dict[str, list[Any]]:
    return {str(name): list(map(_plain, column.tolist())) for name, column in table.items()}


def _plain(value: Any) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    return value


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
        content = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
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
        return replace(_evaluation(migrations.migrated(content)), _inputs=(Path(path).resolve(),))
    except InputError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is damaged: {cause}. Write it again from the data.") from None


def _evaluation(content: dict[str, Any]) -> Evaluation:
    setup = typed(Setup, content["setup"], "setup")

    def rows(record: type[Record], columns: dict[str, Any], name: str) -> list[Record]:
        values = zip(*columns.values(), strict=True)
        found = (dict(zip(columns, row, strict=True)) for row in values)
        return [typed(record, row, name) for row in found]

    metrics = content["metrics"]
    about = [content["setup"]["measures"][name] for name in metrics["measure"]]
    evaluation = Evaluation(
        rows(Figure, metrics | {"about": about}, "metrics"),
        setup,
        rows(Comparison, content["comparisons"], "comparisons"),
        _details(content["tables"]),
        typed(list[Finding], content["findings"], "findings"),
        typed(str | None, content["setup"]["r_script"], "r_script"),
        {(at["split"], at["group"]): _details(at["tables"]) for at in content["tables_at"]},
        _gates=rows(Gate, content["requirements"], "requirements"),
        _document=typed(Document, content["document"], "document"),
    )
    if (stored := content["parity"]) is not None:
        versions = typed(dict[str, str], stored["versions"], "versions")
        parity = Parity(rows(Check, stored["table"], "parity"), versions, *setup.for_verdict())
        evaluation = replace(evaluation, parity=parity)
    integrity.verify(evaluation, stored and stored["fingerprint"])
    return evaluation


def _details(stored: dict[str, Any]) -> Parts:
    return {name: [_detail(name, columns)] for name, columns in stored.items()}


def _detail(name: str, columns: dict[str, Any]) -> dict[str, Any]:
    if len(set(map(len, columns.values()))) > 1:
        raise ValueError(f"the columns of {name} differ in length")
    kinds = tables.schema(name) if name in tables.details() else {}
    expected = {tables.TEXT: list[str | None], tables.NUMBER: list[float], tables.WHOLE: list[int]}
    return {
        key: typed(expected.get(kinds.get(key, ""), list[Any]), values, name)
        for key, values in columns.items()
    }
