"""Results as strict, versioned JSON, which is checked and brought up to date when it is read."""

import hashlib
import json
import math
import os
import re
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np
import pandas as pd

from rbridge_metrics._core.estimates import Estimate, Key, Record
from rbridge_metrics._core.measure import DEFINITION
from rbridge_metrics._errors import InputError
from rbridge_metrics._findings import AS_SAVED, Finding, Note
from rbridge_metrics._results import gates
from rbridge_metrics._results.evaluation import Evaluation, EvaluationRecord, Parts
from rbridge_metrics._results.parity import (
    MATCH,
    NO_COUNTERPART,
    ON_A_SAMPLE,
    RANDOM_DRAWS,
    Check,
    ParityRecord,
)
from rbridge_metrics._results.reconciliation import ReconciliationRecord, margins_table
from rbridge_metrics._results.records import (
    FEWEST_SHOWN,
    NUMBER,
    REPEATS_WITHOUT_ID,
    SYNTAX,
    TEXT,
    WHOLE,
    WITHHELD,
    Comparison,
    Document,
    Gate,
    Setup,
    column_types,
    detail_tables,
    from_parts,
    from_records,
)
from rbridge_metrics._results.verification import FigureVerdict, VerificationRecord
from rbridge_metrics._tasks.registry import TASKS, find

_NOT_FINITE = {None: math.nan, "Infinity": math.inf, "-Infinity": -math.inf}

# Version 1 had no codes for these, so here alone the notes serve as keys.
_REASONS_IN_1 = {
    "A bootstrap": RANDOM_DRAWS,
    "On a sample of": ON_A_SAMPLE,
    "It needs the rows": ON_A_SAMPLE,
}
_SOURCES_IN_1 = {  # by the first function of its R code that has one
    **dict.fromkeys(("confusionMatrix", "postResample", "R2"), "caret"),
    **dict.fromkeys(("prediction", "performance"), "ROCR"),
    **dict.fromkeys(("ci.auc", "roc.test", "multiclass.roc", "roc"), "pROC"),
    **dict.fromkeys(("binom.test", "mcnemar", "mcnemar.test", "median", "p.adjust"), "stats"),
    "step_area": DEFINITION,
}
_DROP_INS_IN_1 = {"caret": "caret", "rocr": "ROCR"}

_FIELDS = {  # of a figure or comparison, by the part of a check that is about them
    "estimate": ("estimate",),
    "interval": ("low", "high"),
    **{name: (name,) for name in ("difference", "p_value", "p_adjusted")},
}

# R checks none of these, and the fingerprints of versions 2 and 3 were made without them.
_COUNTS_OF_PERSONS = ["persons", "subjects", "subjects_with_event"]

AnyRecord = EvaluationRecord | ReconciliationRecord | VerificationRecord

FORMAT = "rbridge_metrics.evaluation"
FORMAT_VERSION = 4
_RECONCILIATION_VERSION, _VERIFICATION_VERSION = 1, 3


_fields = cache(get_type_hints)


def typed(kind: Any, value: Any, place: str) -> Any:
    """A record takes the keys that it knows, and its defaults for those that are absent."""
    origin, inner = get_origin(kind), get_args(kind)
    if kind is Any or (type(value) is kind) or (origin is Literal and value in inner):
        return value
    if origin in (Union, UnionType):
        return None if value is None else typed(inner[0], value, place)
    if kind is float and (
        type(value) is int or value is None or value in ("Infinity", "-Infinity")
    ):
        return float(_NOT_FINITE.get(value, value))
    if origin in (list, tuple) and isinstance(value, list):
        return origin(typed(inner[0], item, place) for item in value)
    if origin is dict and isinstance(value, dict):
        return {key: typed(inner[1], item, place) for key, item in value.items()}
    if origin is None and isinstance(value, dict) and (fields := _fields(kind)):
        known = (key for key in fields if key in value)
        return kind(**{key: typed(fields[key], value[key], f"{place}.{key}") for key in known})
    raise TypeError(f"{place} cannot be {value!r:.40}")


def migrated(content: dict[str, Any]) -> dict[str, Any]:
    if content["format_version"] == 1:
        _from_version_1(content)
    if content["format_version"] <= 2:
        _from_version_2(content)
    if content["format_version"] <= 3:
        _from_version_3(content)
    return content


def _from_version_1(content: dict[str, Any]) -> None:
    setup, gates = content["setup"], content["requirements"]
    task, computed = TASKS[setup["task"]], set(content["metrics"]["measure"])
    measures = {name: each.info for name, each in task.measures.items() if name in computed}
    setup["measures"] = {
        name: about._asdict() | {"aliases": list(about.aliases)} for name, about in measures.items()
    }
    setup["title"], setup["sections"] = task.title, list(task.sections)
    setup["shown"] = {
        place: [name for name in names if name in computed]
        for place, names in task().shown({}).items()
    }
    groups = dict.fromkeys(filter(None, content["metrics"]["group"]))
    setup["groups"] = {setup["columns"].get("by") or "group": list(groups)} if groups else {}
    content["tables_at"] = []
    gates["light"] = ["green" if met else "red" for met in gates["met"]]
    gates["split"] = [setup["test_split"]] * len(gates["met"])
    if content["parity"] is not None:
        content["parity"]["fingerprint"] = None
        table = content["parity"]["table"]
        rows = [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]
        table["source"] = [_source_in_1(row) for row in rows]
        table["reason"] = [
            next((code for start, code in _REASONS_IN_1.items() if note.startswith(start)), None)
            for note in (row["note"] or "" for row in rows)
        ]


def _from_version_2(content: dict[str, Any]) -> None:
    """Its splits were in no order of time, and it may have guessed the development rows."""
    setup, pairs = content["setup"], content["comparisons"]
    baseline = [] if setup["training_split"] is None else [setup["training_split"]]
    was_guessed = any(each["code"] == "development_assumed" for each in content["findings"])
    setup["splits"] = {
        "labels": list(dict.fromkeys([*baseline, *filter(None, content["metrics"]["split"])])),
        "development": [] if was_guessed else baseline,
        "baseline": baseline,
        "main": setup["test_split"],
    }
    pairs["split"] = [setup["test_split"]] * len(pairs["model"])
    if "grade" in setup["columns"]:
        for model in setup["columns"]["models"].values():
            model["grade"] = setup["columns"]["grade"]


def _from_version_3(content: dict[str, Any]) -> None:
    """It had no roster, and did not say which measure a gate had judged."""
    setup, metrics, gates = content["setup"], content["metrics"], content["requirements"]
    splits, codes = setup["splits"], {finding["code"] for finding in content["findings"]}
    splits["reference"] = splits["baseline"][-1] if splits["baseline"] else None
    subsets = list(zip(metrics["split"], metrics["group"], metrics["fold"], strict=True))
    small = [s for s, n in zip(subsets, metrics["n"], strict=True) if n < FEWEST_SHOWN and any(s)]
    setup["small"] = [*map(list, dict.fromkeys(small)), *setup.get("few_subjects", ())]
    setup["roster"] = {"models": setup["models"], "entries": _entries_in_3(setup, metrics)}
    if "repeats_without_id" in codes:
        setup["why_too_narrow"] = REPEATS_WITHOUT_ID
    if "training_rows_only" in codes:
        setup["rows_are"] = "apparent"
    about_task = setup.setdefault("about_task", {})
    about_task["falling"] = setup["models"] if about_task.get("low_is_positive") else []
    written = (SYNTAX.fullmatch(text) for text in gates["requirement"])
    gates["measure"] = [parts and find(parts["measure"], setup["task"]).name for parts in written]


def _entries_in_3(setup: dict[str, Any], metrics: dict[str, Any]) -> list[dict[str, Any]]:
    """`left_out` listed the places that lost rows. Those without figures had lost them all."""
    shifts, pending = setup["shown"].get("held_out", ()), setup["splits"].get("pending", ())
    rows = list(zip(metrics["split"], metrics["group"], metrics["measure"], strict=True))
    scored = dict.fromkeys((split, group) for split, group, _ in rows)
    evaluated = {(split, group) for split, group, measure in rows if measure not in shifts}
    places = [*scored, *map(tuple, setup.get("left_out", ()))]
    places += [(None, group) for _, group in places]
    entries = []
    for split, group in dict.fromkeys(place for place in places if any(place)):
        status = "pending" if split in pending else "lost"
        entries.append(
            {
                "split": split,
                "group": group,
                "status": "evaluated" if (split, group) in evaluated else status,
                "persons": 0 if group else FEWEST_SHOWN,  # it did not count them
                "has_scores": (split, group) in scored,
            }
        )
    return entries


def _source_in_1(row: dict[str, Any]) -> str | None:
    if row["status"] == NO_COUNTERPART:
        return None
    if row["part"] == "train_results":
        return "caret"
    called = (_SOURCES_IN_1.get(name) for name in re.findall(r"([\w.]+)\(", row["r_call"]))
    return _DROP_INS_IN_1.get(row["measure"]) or next(filter(None, called), DEFINITION)


def fingerprint(evaluation: EvaluationRecord) -> str:
    """Of all the numbers, since the parity table shows only one of each interval or curve.

    In single precision, so that a program that writes the JSON again with 15 digits keeps it.
    """
    columns = [
        [(each.estimate, each.low, each.high) for each in evaluation.figures],
        [(c.difference, c.low, c.high, c.p_value, c.p_adjusted) for c in evaluation.comparisons],
        *(
            evaluation.whole_table(name)
            .drop(columns=_COUNTS_OF_PERSONS, errors="ignore")
            .select_dtypes("number")
            for name in sorted(evaluation.details)
        ),
    ]
    with np.errstate(over="ignore"):
        numbers = np.concatenate([np.ravel(np.asarray(each, dtype="<f4")) for each in columns])
    return hashlib.sha256((np.nan_to_num(numbers, nan=-1e-30) + 0).astype("<f4").data).hexdigest()


def verify(evaluation: EvaluationRecord, stored_fingerprint: str | None) -> None:
    """Raises ValueError."""
    _verify_gates(evaluation)
    if evaluation.parity is None:
        return
    printed: dict[Key, object] = {Key.of(each): each for each in evaluation.figures}
    printed |= {pair.key: pair for pair in evaluation.comparisons}
    unchecked = set(printed)
    for check in evaluation.parity.checks:
        is_of_sample = check.reason == ON_A_SAMPLE and check.status != NO_COUNTERPART
        if check.part in _FIELDS and not is_of_sample:
            unchecked.discard(Key.of(check))
            _verify_check(check, printed.get(Key.of(check)))
    if unchecked or stored_fingerprint not in (None, fingerprint(evaluation)):
        raise ValueError("its figures are not those that R checked")


def _verify_check(check: Check, printed: object) -> None:
    if check.status == NO_COUNTERPART and math.isnan(check.python):
        return
    values = [getattr(printed, name, math.inf) for name in _FIELDS[check.part]]
    is_as_judged = check.status != MATCH or _same(check.python - check.difference, check.r)
    if not (any(_same(value, check.python) for value in values) and is_as_judged):
        raise ValueError(f"its {check.measure} ({check.place}) is not the one that R checked")


def _verify_gates(evaluation: EvaluationRecord) -> None:
    for gate in evaluation.gates:
        parts = SYNTAX.fullmatch(gate.requirement)
        met = parts and gates.meets(gate.value, parts["operator"], float(parts["limit"]))
        # A note may give a reason to fail beside the value, but only withholding hides a pass.
        follows = bool(met) == bool(gate.met) or (gate.note == WITHHELD if gate.met else gate.note)
        if not follows or bool(gate.met) != (gate.light == "green"):
            raise ValueError(f"its verdict on {gate.requirement} does not follow from the figure")


def _same(one: float, other: float) -> bool:
    neither_finite = not math.isfinite(one) and not math.isfinite(other)
    return neither_finite or math.isclose(one, other, rel_tol=1e-12, abs_tol=1e-15)


def kind_of(result: AnyRecord) -> str:
    """As in the name of its format and of its template."""
    return type(result).__name__.removesuffix("Record").lower()


def to_json(result: AnyRecord) -> str:
    if isinstance(result, EvaluationRecord):
        version, content = FORMAT_VERSION, _of_evaluation(result)
    elif isinstance(result, VerificationRecord):
        version, content = _VERIFICATION_VERSION, _of_verification(result)
    else:
        version, content = _RECONCILIATION_VERSION, _of_reconciliation(result)
    header: dict[str, Any] = {"format": f"rbridge_metrics.{kind_of(result)}"}
    header |= {"format_version": version, "document": asdict(result.document)}
    return (
        json.dumps(header | content, allow_nan=False, ensure_ascii=False, separators=(",", ":"))
        + "\n"
    )


def _of_evaluation(evaluation: EvaluationRecord) -> dict[str, Any]:
    setup, parity = evaluation.setup, evaluation.parity
    measures = {name: about._asdict() for name, about in setup.measures.items()}
    splits = {"training_split": setup.splits.reference, "test_split": setup.splits.main}
    return {
        "setup": asdict(setup) | splits | {"measures": measures, "r_script": evaluation.r_script},
        "findings": _of_notes(evaluation),
        "metrics": _columns(from_records("metrics", evaluation.figures))
        | {"unused": [figure.unused for figure in evaluation.figures]}
        | {"why_unfit": [figure.why_unfit for figure in evaluation.figures]},
        "comparisons": _columns(from_records("comparisons", evaluation.comparisons))
        | {"was_reconciled": [pair.was_reconciled for pair in evaluation.comparisons]},
        "requirements": _columns(from_records("requirements", evaluation.gates)),
        "parity": parity
        and {
            "versions": parity.versions,
            "table": _columns(from_records("parity", parity.checks))
            | {"reason": [check.reason for check in parity.checks]},
            "fingerprint": fingerprint(evaluation),
        },
        "tables": {name: _columns(evaluation.whole_table(name)) for name in evaluation.details},
        "tables_at": [
            {"split": split, "group": group}
            | {"tables": {k: _columns(from_parts(k, v)) for k, v in details.items()}}
            for (split, group), details in evaluation.details_at.items()
        ],
    }


def _of_notes(evaluation: EvaluationRecord) -> list[dict[str, Any]]:
    """Each is saved as it is worded now, and with what a later release needs to word it anew."""
    name_models, saved = len(evaluation.setup.all_models) > 1, {}
    for note in evaluation.notes:
        parts = {"case": note.case, "splits": note.splits, "groups": note.groups}
        finding = note.finding(name_models)
        saved[finding] = asdict(finding) | parts | {"values": _plain(note.values)}
        if note.case == AS_SAVED:
            saved[finding] = {key: getattr(finding, key) for key in ("code", "message", "model")}
    return list(saved.values())


def _note(stored: dict[str, Any]) -> Note:
    finding = typed(Finding, stored, "findings")
    if "case" not in stored:  # up to version 3, a finding was finished text
        return Note(finding.code, AS_SAVED).replacing(model=finding.model, saved=finding)
    return Note(finding.code, typed(str, stored["case"], "findings")).replacing(
        splits=typed(list[str], stored["splits"], "findings"),
        groups=typed(list[str], stored["groups"], "findings"),
        values=typed(dict[str, Any], stored["values"], "findings"),
        model=finding.model,
        split=finding.split,
        saved=finding,
    )


def _of_reconciliation(result: ReconciliationRecord) -> dict[str, Any]:
    return {
        "ok": result.ok,
        "status": result.status,
        "margins": _columns(margins_table(result.margins)),
        "setup": asdict(result.setup),
        "summary": {name: _plain(value) for name, value in result.summary.items()},
        "findings": [asdict(finding) for finding in result.findings],
        **{name: _columns(getattr(result, name)) for name in ("worst", "unmatched", "metrics")},
    }


def _of_verification(result: VerificationRecord) -> dict[str, Any]:
    figures = pd.DataFrame(result.verdicts, columns=list(FigureVerdict._fields), dtype=object)
    predictions = [each._asdict() for each in result.setup.predictions]
    figures = figures.drop(columns=["is_by_hand", "rows", "step"])
    figures["ok"] = list(map(result.passes, result.verdicts))
    return {
        "ok": result.ok,
        "status": result.status,
        "lacking": result.lacking,
        "narrowing": result.narrowing,
        "setup": asdict(result.setup) | {"predictions": predictions},
        "notes": result.all_notes,
        "findings": [asdict(finding) for finding in result.findings],
        "ports": [
            vars(port)
            | {
                "name": port.name,
                "ok": port.ok,
                "status": port.status,
                "compared": list(map(_of_reconciliation, port.compared)),
            }
            for port in result.ports
        ],
        "figures": _columns(figures),
    }


def _columns(table: pd.DataFrame) -> dict[str, list[Any]]:
    return {str(name): list(map(_plain, column.tolist())) for name, column in table.items()}


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    if value is pd.NA:
        return None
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
        return Evaluation(replace(_evaluation(migrated(content)), inputs=(Path(path).resolve(),)))
    except InputError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is damaged: {cause}. Write it again from the data.") from None


def _evaluation(content: dict[str, Any]) -> EvaluationRecord:
    setup = typed(Setup, content["setup"], "setup")

    def rows(record: type[Record], columns: dict[str, Any], name: str) -> list[Record]:
        values = zip(*columns.values(), strict=True)
        found = (dict(zip(columns, row, strict=True)) for row in values)
        return [typed(record, row, name) for row in found]

    metrics = content["metrics"]
    about = [content["setup"]["measures"][name] for name in metrics["measure"]]
    evaluation = EvaluationRecord(
        rows(Estimate, metrics | {"info": about}, "metrics"),
        setup,
        rows(Comparison, content["comparisons"], "comparisons"),
        _details(content["tables"]),
        list(map(_note, content["findings"])),
        typed(str | None, content["setup"]["r_script"], "r_script"),
        {(at["split"], at["group"]): _details(at["tables"]) for at in content["tables_at"]},
        gates=rows(Gate, content["requirements"], "requirements"),
        document=typed(Document, content["document"], "document"),
    )
    if (stored := content["parity"]) is not None:
        versions = typed(dict[str, str], stored["versions"], "versions")
        parity = ParityRecord(
            rows(Check, stored["table"], "parity"), versions, *setup.for_verdict()
        )
        evaluation = replace(evaluation, parity=parity)
    verify(evaluation, stored and stored["fingerprint"])
    return evaluation


def _details(stored: dict[str, Any]) -> Parts:
    return {name: [_detail(name, columns)] for name, columns in stored.items()}


def _detail(name: str, columns: dict[str, Any]) -> dict[str, Any]:
    if len(set(map(len, columns.values()))) > 1:
        raise ValueError(f"the columns of {name} differ in length")
    kinds = column_types(name) if name in detail_tables() else {}
    expected = {TEXT: list[str | None], NUMBER: list[float], WHOLE: list[int | None]}
    # In a column that has withheld cells, the other whole numbers are written like 1.0.
    kinds = {
        key: NUMBER if kind == WHOLE and None in columns.get(key, ()) else kind
        for key, kind in kinds.items()
    }
    return {
        key: typed(expected.get(kinds.get(key, ""), list[Any]), values, name)
        for key, values in columns.items()
    }
