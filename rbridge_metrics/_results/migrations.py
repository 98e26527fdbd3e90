"""Brings a saved evaluation's JSON up to today's format, one version at a time.

Older formats said some things only in words, so here alone our own sentences are read.
"""

import re
from typing import Any

from rbridge_metrics._core.measure import DEFINITION
from rbridge_metrics._results.parity import NO_COUNTERPART, ON_A_SAMPLE, RANDOM_DRAWS
from rbridge_metrics._results.records import FEWEST_SHOWN, GATE_SYNTAX
from rbridge_metrics._sentences import say
from rbridge_metrics._tasks.registry import TASKS, find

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
# Version 3 had no fields for what these sentences say.
_BY_CHANCE_IN_3 = "Chance can explain much of it here"
_WITHHELD_IN_3 = "Figures of fewer than 5 cases are withheld."
_NOT_INSTALLED_IN_3 = re.compile(r"(\S+) is not installed, so R took our definition")


def migrated(content: dict[str, Any]) -> dict[str, Any]:
    """Return the content of a file, changed in place into today's format."""
    if content["format_version"] == 1:
        _from_version_1(content)
    if content["format_version"] <= 2:
        _from_version_2(content)
    if content["format_version"] <= 3:
        _from_version_3(content)
    return content


def _from_version_1(content: dict[str, Any]) -> None:
    """Add what the task then supplied to a report, the gates' lights, and the sources of checks."""
    setup, gates = content["setup"], content["requirements"]
    task = TASKS[setup["task"]]
    computed = set(content["metrics"]["measure"])
    setup["measures"] = {
        name: measure.info._asdict() | {"aliases": list(measure.aliases)}
        for name, measure in task.measures.items()
        if name in computed
    }
    setup["title"] = task.title
    setup["sections"] = list(task.sections)
    setup["shown"] = {
        slot: [name for name in names if name in computed]
        for slot, names in task().shown({}).items()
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
        table["reason"] = [_reason_in_1(row["note"] or "") for row in rows]


def _from_version_2(content: dict[str, Any]) -> None:
    """Add the splits. They were in no order of time, and the development rows may be a guess."""
    setup, pairs = content["setup"], content["comparisons"]
    baseline = [] if setup["training_split"] is None else [setup["training_split"]]
    was_guessed = any(finding["code"] == "development_assumed" for finding in content["findings"])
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
    """Add the roster, the measure that each gate judged, the horizon, and what only notes said."""
    setup, metrics, gates = content["setup"], content["metrics"], content["requirements"]
    setup["is_migrated"] = True
    splits = setup["splits"]
    splits["reference"] = splits["baseline"][-1] if splits["baseline"] else None
    subsets = zip(metrics["split"], metrics["group"], metrics["fold"], strict=True)
    small = dict.fromkeys(
        subset
        for subset, n in zip(subsets, metrics["n"], strict=True)
        if n < FEWEST_SHOWN and any(subset)
    )
    setup["small"] = [*map(list, small), *setup.get("few_subjects", ())]
    setup["roster"] = {"models": setup["models"], "entries": _entries_in_3(setup, metrics)}

    codes = {finding["code"] for finding in content["findings"]}
    if "repeats_without_id" in codes:
        setup["why_too_narrow"] = say("unfit.repeats_without_id")
    if "training_rows_only" in codes:
        setup["rows_are"] = "apparent"
    about_task = setup.setdefault("about_task", {})
    about_task["falling"] = setup["models"] if about_task.get("low_is_positive") else []
    written = (GATE_SYNTAX.fullmatch(text) for text in gates["requirement"])
    gates["measure"] = [parts and find(parts["measure"], setup["task"]).name for parts in written]
    _flags_from_notes_in_3(content)

    checks = [content["parity"]["table"]] if content["parity"] else []
    for table in (metrics, content["comparisons"], gates, *checks):
        table["horizon"] = [about_task.get("horizon")] * len(table["model"])


def _flags_from_notes_in_3(content: dict[str, Any]) -> None:
    metrics = content["metrics"]
    metrics["may_be_chance"] = [_BY_CHANCE_IN_3 in (note or "") for note in metrics["note"]]
    tables = [metrics, content["requirements"]]
    if content["parity"] is not None:
        checks = content["parity"]["table"]
        tables.append(checks)
        matches = (_NOT_INSTALLED_IN_3.search(note or "") for note in checks["note"])
        checks["absent_package"] = [match and match[1] for match in matches]
    for table in tables:
        if "note" in table:  # the gates of versions 1 and 2 had none
            table["is_withheld"] = [note == _WITHHELD_IN_3 for note in table["note"]]


def _entries_in_3(setup: dict[str, Any], metrics: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the roster. `left_out` had the places that lost rows; those without
    figures lost all.
    """
    shifts = setup["shown"].get("held_out", ())  # the measures that need no outcomes
    pending = setup["splits"].get("pending", ())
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
    """Return the package that computed a check."""
    if row["status"] == NO_COUNTERPART:
        return None
    if row["part"] == "train_results":
        return "caret"
    called = (_SOURCES_IN_1.get(name) for name in re.findall(r"([\w.]+)\(", row["r_call"]))
    return _DROP_INS_IN_1.get(row["measure"]) or next(filter(None, called), DEFINITION)


def _reason_in_1(note: str) -> str | None:
    """Return the code for what a check's note says."""
    return next((code for start, code in _REASONS_IN_1.items() if note.startswith(start)), None)
