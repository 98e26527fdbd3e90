"""Results as strict, versioned JSON."""

import json
import math
import os
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import pandas as pd

from rbridge_metrics._errors import InputError
from rbridge_metrics._results import tables
from rbridge_metrics._results.evaluation import Evaluation
from rbridge_metrics._results.parity import Parity
from rbridge_metrics._results.reconciliation import Reconciliation
from rbridge_metrics._results.setup import Document, Finding, Setup

FORMAT = "rbridge_metrics.evaluation"
FORMAT_VERSION = 1


def to_json(result: Evaluation | Reconciliation) -> str:
    content = (
        _of_evaluation(result) if isinstance(result, Evaluation) else _of_reconciliation(result)
    )
    header: dict[str, Any] = {"format": f"rbridge_metrics.{type(result).__name__.lower()}"}
    header |= {"format_version": FORMAT_VERSION, "document": asdict(result._document)}
    return (
        json.dumps(header | content, allow_nan=False, ensure_ascii=False, separators=(",", ":"))
        + "\n"
    )


def _of_evaluation(evaluation: Evaluation) -> dict[str, Any]:
    parity = evaluation.parity
    return {
        "setup": asdict(evaluation._setup),
        "findings": [asdict(finding) for finding in evaluation.findings],
        "metrics": _columns(evaluation.metrics),
        "comparisons": _columns(evaluation.comparisons),
        "requirements": _columns(evaluation.requirements),
        "parity": parity and {"versions": parity.versions, "table": _columns(parity.table)},
        "tables": {name: _columns(table) for name, table in evaluation._details.items()},
    }


def _of_reconciliation(result: Reconciliation) -> dict[str, Any]:
    return {
        "ok": result.ok,
        "setup": asdict(result._setup),
        "summary": {name: _plain(value) for name, value in result.summary.items()},
        "findings": [asdict(finding) for finding in result.findings],
        **{name: _columns(getattr(result, name)) for name in ("worst", "unmatched", "metrics")},
    }


def _columns(table: pd.DataFrame) -> dict[str, list[Any]]:
    return {str(name): list(map(_plain, column.tolist())) for name, column in table.items()}


def _plain(value: Any) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    return value


def load(path: str | os.PathLike[str]) -> Evaluation:
    """Read an evaluation that `write_report` saved as JSON."""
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
        return replace(_evaluation(content), _inputs=(Path(path).resolve(),))
    except InputError:
        raise
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} is damaged ({type(error).__name__}: {error}). Write it again from the data."
        ) from None


def _evaluation(content: dict[str, Any]) -> Evaluation:
    def table(name: str, columns: dict[str, Any]) -> pd.DataFrame:
        return tables.from_columns(name, {key: columns[key] for key in tables.SCHEMAS[name]})

    parity = content["parity"]
    return Evaluation(
        table("metrics", content["metrics"]),
        table("comparisons", content["comparisons"]),
        table("requirements", content["requirements"]),
        [Finding(**finding) for finding in content["findings"]],
        parity and Parity(table("parity", parity["table"]), parity["versions"]),
        Setup(**content["setup"]),
        {name: table(name, columns) for name, columns in content["tables"].items()},
        Document(**content["document"]),
    )
