"""Bring what earlier releases saved up to the current format."""

from typing import Any

from rbridge_metrics._results.parity import NO_COUNTERPART, ON_A_SAMPLE, RANDOM_DRAWS, source_of
from rbridge_metrics._tasks import TASKS

# Version 1 had no codes for these, so here alone the notes serve as keys.
_REASONS_IN_1 = {
    "A bootstrap": RANDOM_DRAWS,
    "On a sample of": ON_A_SAMPLE,
    "It needs the rows": ON_A_SAMPLE,
}
_DROP_INS_IN_1 = {"caret": "caret", "rocr": "ROCR"}


def migrated(content: dict[str, Any]) -> dict[str, Any]:
    if content["format_version"] == 1:
        _from_version_1(content)
    if content["format_version"] <= 2:
        _from_version_2(content)
    return content


def _from_version_1(content: dict[str, Any]) -> None:
    setup, gates = content["setup"], content["requirements"]
    task, computed = TASKS[setup["task"]], set(content["metrics"]["measure"])
    measures = {name: each.about for name, each in task.measures.items() if name in computed}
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
        table["source"] = [_source_in_1(row, setup["task"]) for row in rows]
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


def _source_in_1(row: dict[str, Any], task: str) -> str | None:
    if row["status"] == NO_COUNTERPART:
        return None
    if row["part"] == "train_results":
        return "caret"
    return _DROP_INS_IN_1.get(row["measure"]) or source_of(row["r_call"], task)
