"""Writes results as strict, versioned JSON. `loading.py` reads an evaluation back."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import pandas as pd

from rbridge_metrics._core.estimates import Estimate
from rbridge_metrics._findings import AS_SAVED, Finding
from rbridge_metrics._results.evaluation import EvaluationRecord, Parts
from rbridge_metrics._results.frames import from_parts, from_records
from rbridge_metrics._results.integrity import fingerprint
from rbridge_metrics._results.json_values import plain
from rbridge_metrics._results.reconciliation import ReconciliationRecord, margins_table
from rbridge_metrics._results.verdicts import FigureVerdict, PortVerdict
from rbridge_metrics._results.verification import VerificationRecord

AnyRecord = EvaluationRecord | ReconciliationRecord | VerificationRecord

FORMAT = "rbridge_metrics.evaluation"
FORMAT_VERSION = 4
_RECONCILIATION_VERSION = 1
_VERIFICATION_VERSION = 3


def kind_of(result: AnyRecord) -> str:
    """Return the word in the name of a result's format and of its template."""
    if isinstance(result, EvaluationRecord):
        return "evaluation"
    return "verification" if isinstance(result, VerificationRecord) else "reconciliation"


def to_json(result: AnyRecord) -> str:
    """Return a result as one line of JSON."""
    if isinstance(result, EvaluationRecord):
        version, content = FORMAT_VERSION, _of_evaluation(result)
    elif isinstance(result, VerificationRecord):
        version, content = _VERIFICATION_VERSION, _of_verification(result)
    else:
        version, content = _RECONCILIATION_VERSION, _of_reconciliation(result)
    whole = {
        "format": f"rbridge_metrics.{kind_of(result)}",
        "format_version": version,
        "document": asdict(result.document),
        **content,
    }
    return json.dumps(whole, allow_nan=False, ensure_ascii=False, separators=(",", ":")) + "\n"


def _of_evaluation(evaluation: EvaluationRecord) -> dict[str, Any]:
    setup = evaluation.setup
    parity = None
    if evaluation.parity:
        checks = evaluation.parity.checks
        parity = {
            "versions": evaluation.parity.versions,
            "table": _of_records("parity", checks, "reason", "absent_package", "is_withheld"),
            "fingerprint": fingerprint(evaluation),
        }
    return {
        "setup": {
            **asdict(setup),
            "training_split": setup.splits.reference,
            "test_split": setup.splits.default,
            "measures": {name: info._asdict() for name, info in setup.measures.items()},
            "r_script": evaluation.r_script,
        },
        "findings": _of_notes(evaluation),
        "metrics": _of_figures(evaluation.figures),
        "previous_metrics": _of_figures(evaluation.before),
        "comparisons": _of_records("comparisons", evaluation.comparisons, "was_reconciled"),
        "requirements": _of_records(
            "requirements",
            evaluation.gates,
            "is_withheld",
            "is_a_count",
            "if_missed",
            "failing_limit",
            "reservation",
            "has_margin",
        ),
        "parity": parity,
        "tables": _of_tables(evaluation.details),
        "tables_at": [
            {"split": split, "group": group, "tables": _of_tables(details)}
            for (split, group), details in evaluation.details_at.items()
        ],
    }


def _of_figures(figures: list[Estimate]) -> dict[str, list[Any]]:
    return _of_records("metrics", figures, "unused", "why_unfit", "may_be_chance", "is_withheld")


def _of_records(name: str, records: Sequence[object], *hidden: str) -> dict[str, list[Any]]:
    """Return the columns of a public table, and some fields that the table does not show."""
    columns = _columns(from_records(name, records))
    return columns | {field: [getattr(record, field) for record in records] for field in hidden}


def _of_tables(details: Parts) -> dict[str, dict[str, list[Any]]]:
    return {name: _columns(from_parts(name, parts)) for name, parts in details.items()}


def _of_notes(evaluation: EvaluationRecord) -> list[dict[str, Any]]:
    """Return each finding as it is worded now, with what a later release needs to word it anew."""
    name_models = len(evaluation.setup.all_models) > 1
    saved: dict[Finding, dict[str, Any]] = {}
    for note in evaluation.notes:
        finding = note.finding(name_models)
        if note.case == AS_SAVED:  # an older format had only its words
            saved[finding] = {
                "code": finding.code,
                "message": finding.message,
                "model": finding.model,
            }
        else:
            saved[finding] = {
                **asdict(finding),
                "case": note.case,
                "splits": note.splits,
                "groups": note.groups,
                "values": plain(note.values),
            }
    return list(saved.values())


def _of_reconciliation(result: ReconciliationRecord) -> dict[str, Any]:
    return {
        "ok": result.ok,
        "status": result.status,
        "margins": _columns(margins_table(result.margins)),
        "setup": asdict(result.setup),
        "summary": {name: plain(value) for name, value in result.summary.items()},
        "findings": [asdict(finding) for finding in result.findings],
        "worst": _columns(result.worst),
        "unmatched": _columns(result.unmatched),
        "metrics": _columns(result.metrics),
    }


def _of_verification(result: VerificationRecord) -> dict[str, Any]:
    figures = pd.DataFrame(result.verdicts, columns=list(FigureVerdict._fields), dtype=object)
    figures = figures.drop(columns=["is_by_hand", "rows", "step"])
    figures["ok"] = [result.passes(verdict) for verdict in result.verdicts]
    predictions = [summary._asdict() for summary in result.setup.predictions]
    return {
        "ok": result.ok,
        "status": result.status,
        "lacking": result.lacking,
        "narrowing": result.narrowing,
        "setup": asdict(result.setup) | {"predictions": predictions},
        "notes": result.all_notes,
        "findings": [asdict(finding) for finding in result.findings],
        "ports": [_of_port(port) for port in result.ports],
        "figures": _columns(figures),
    }


def _of_port(port: PortVerdict) -> dict[str, Any]:
    return {
        **vars(port),
        "name": port.name,
        "ok": port.ok,
        "status": port.status,
        "compared": [_of_reconciliation(compared) for compared in port.compared],
    }


def _columns(table: pd.DataFrame) -> dict[str, list[Any]]:
    """Return a table by columns, as strict JSON can hold it."""
    return {str(name): list(map(plain, column.tolist())) for name, column in table.items()}
