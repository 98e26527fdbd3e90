"""Running a script in an R of its own, and what was recorded of it.

The files in `recorder/` do the recording. `steps.R` there says what steps and their levels are.
"""

import hashlib
import re
import time
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from textwrap import shorten
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rbridge_metrics import _r
from rbridge_metrics._compare.script.rows import first
from rbridge_metrics._errors import InputError
from rbridge_metrics._phrases import counted, option
from rbridge_metrics._r.locate import selected

SUFFIXES = (".r", ".rmd", ".qmd")
PORT_STEP = 0  # stands for the port's rows, which a script may read as `data`
_RECORDER = ("watch", "steps", "values", "shown", "predictions", "calls", "document", "run")
_RUN = """
ours <- new.env(parent = .BaseNamespaceEnv)
eval(parse(text = recorder, encoding = "UTF-8"), ours)
ours$run_script(job)
"""
_MOST_WARNINGS = 5
_MOST_ANCESTORS = 400  # so that the time grows only in line with a script's length


class Level(IntEnum):
    PLAIN = 0
    FROM_A_MODEL = 1
    FROM_PREDICTIONS = 2


class Site(NamedTuple):
    """A statement in the script's text."""

    line: int
    last_line: int
    code: str  # without comments; empty if nothing was recorded of it
    words: list[str]  # its variables, columns and texts


class Step(NamedTuple):
    """One run of a statement."""

    site: Site
    level: Level
    parents: list[int]
    draws_unseeded: bool


@dataclass(frozen=True, eq=False)
class Record:
    number: int
    # One of predictions, column, call, result, numbers, text, rounding, pair, cut, folds and seed.
    kind: str
    step: int
    line: int
    taken: dict[str, Any]
    is_replaced: bool  # its variable was later given another value

    def one(self, name: str) -> Any:
        """Return one of its single values, or None."""
        return first(self.taken.get(name))

    def several(self, name: str) -> list[Any]:
        values = self.taken.get(name)
        return [] if values is None else list(values)


@dataclass(frozen=True)
class Job:
    """What is to be run, and with what."""

    text: str
    path: Path
    args: list[str]
    against: list[str]
    folder: Any
    rscript: Any
    # Of the port, if there is one.
    rows: dict[str, Any] | None = None  # which the script finds as `data`
    columns: list[str] = field(default_factory=list)  # those of its predictions
    row_counts: list[int] = field(default_factory=list)  # of its models and splits
    id: str | None = None


@dataclass(frozen=True)
class Recording:
    records: list[Record]
    steps: dict[int, Step]
    tables: list[pd.DataFrame | None]  # training rows and new rows
    files: dict[str, str]  # the SHA-256 of each that the script read
    read_the_rows: bool
    error: str | None
    refusals: list[str]  # for each text of `against`, why R could not evaluate it
    warnings: list[str]
    lost_lines: list[int]  # at which something could not be recorded
    unrun_chunks: list[str]
    versions: dict[str, str]
    generator: str
    _ancestors: dict[int, list[int]] = field(default_factory=dict)

    def of_kind(self, *kinds: str) -> list[Record]:
        return [record for record in self.records if record.kind in kinds]

    @cached_property
    def _by_step(self) -> dict[int, list[Record]]:
        by_step = defaultdict(list)
        for record in self.records:
            by_step[record.step].append(record)
        return dict(by_step)

    def ancestors(self, step: int) -> list[int]:
        """Return a step and the nearest of those that it was made from."""
        if step not in self._ancestors:
            self._ancestors[step] = self.lineage([step], _MOST_ANCESTORS)
        return self._ancestors[step]

    def lineage(self, steps: Iterable[int], most: float = np.inf) -> list[int]:
        found, waiting = dict[int, None](), deque(steps)
        while waiting and len(found) < most:
            step = waiting.popleft()
            if step not in found:
                found[step] = None
                waiting += self.steps[step].parents if step in self.steps else ()
        return list(found)

    def behind(self, record: Record, *kinds: str) -> list[Record]:
        """Return the earlier records that this one may be made from, the latest first."""
        records = (r for step in self.ancestors(record.step) for r in self._by_step.get(step, ()))
        earlier = [r for r in records if r.kind in kinds and r.number < record.number]
        return sorted(earlier, key=lambda r: -r.number)


def run_script(job: Job) -> Recording:
    folder = job.path.parent if job.folder is None else Path(job.folder).expanduser().absolute()
    if not folder.is_dir():
        raise InputError(f"{option('folder')} is {folder}, which is no folder.")
    lines = re.split(r"\r\n?|\n", job.text)
    for_r = {
        "lines": np.array(lines, object),
        "path": str(job.path),
        "is_document": job.path.suffix.lower() != ".r",
        "args": np.array(job.args, object),
        "against": np.array(job.against, object),
        "rows": job.rows,
        "columns": np.array(job.columns, object),
        "row_counts": np.array(job.row_counts, int),
        "id": job.id,
    }
    started = time.time()
    with _r.separate_worker(selected(job.rscript).in_project(folder)) as run:
        try:
            found = run(_RUN, {"recorder": _recorder(), "job": for_r})
        except _r.RError as error:
            raise InputError(f"{job.path.name} stopped: {_one_line(error).rstrip('.')}.") from None
    steps = _steps(found["steps"], found["sites"])
    replaced = set(found["replaced"].tolist())
    records = []
    for number, record in enumerate(found["records"], start=1):
        step, taken = first(record["step"]), dict(record["taken"])
        line = _line_of(first(taken.get("called")), steps[step].site, lines)
        records.append(Record(number, record["kind"][0], step, line, taken, number in replaced))
    stopped = None
    if found["error"] is not None:
        stopped = _stopped(job.path.name, found["line"][0], found["error"][0])
    return Recording(
        records=records,
        steps=steps,
        tables=[_table(table) for table in found["tables"]],
        files=dict(_hashed(found["files"], folder, job.path, started)),
        read_the_rows=first(found["read"]),
        error=stopped,
        refusals=[] if found["refusals"] is None else list(map(_one_line, found["refusals"])),
        warnings=_warnings(found["warnings"]),
        lost_lines=sorted(int(line) for line in found["lost"] if not np.isnan(line)),
        unrun_chunks=list(found["unrun"]),
        versions={package: str(version[0]) for package, version in found["versions"].items()},
        generator=", ".join(found["generator"]),
    )


def _recorder() -> str:
    here = Path(__file__).parent
    paths = [here / "recorder" / f"{name}.R" for name in _RECORDER]
    paths += sorted((here / "packages").glob("*.R"))
    return "\n".join([_r.adapters(), *(path.read_text("utf-8") for path in paths)])


def _steps(steps: dict[str, Any], sites: dict[str, Any]) -> dict[int, Step]:
    lines, last_lines = (np.nan_to_num(sites[name]).astype(int) for name in ("line", "last_line"))
    every_site = [
        Site(int(line), int(last_line), code, words.split("\n"))
        for line, last_line, code, words in zip(
            lines, last_lines, sites["code"], sites["words"], strict=True
        )
    ]
    parents = np.split(steps["parents"], np.cumsum(steps["parent_counts"]))
    return {
        at + 1: Step(every_site[site - 1], Level(level), parents[at].tolist(), steps["draws"][at])
        for at, (site, level) in enumerate(zip(steps["site"], steps["level"], strict=True))
    }


def _line_of(function: str | None, site: Site, lines: list[str]) -> int:
    """R knows the lines of a statement. Of those, a call is on the only one that names it."""
    if function is None or not 0 < site.last_line - site.line < 200:
        return site.line
    call = re.compile(rf"\b{re.escape(function.rpartition(':')[2])}(_vec)?\(")
    naming = [at for at in range(site.line, site.last_line + 1) if call.search(lines[at - 1])]
    return naming[0] if len(naming) == 1 else site.line


def _table(table: dict[str, Any] | None) -> pd.DataFrame | None:
    if table is None:
        return None
    frame = pd.DataFrame(dict(table["columns"]))
    names = table.get("row", np.arange(1, len(frame) + 1))
    return frame.set_axis(pd.Index(names, name="row")) if len(names) == len(frame) else frame


def _hashed(
    paths: Iterable[str], folder: Path, script: Path, started: float
) -> Iterator[tuple[str, str]]:
    """A file that the script wrote is no input, and what it held before cannot be hashed now."""
    for path in map(Path, paths):
        if path.is_file() and not started <= path.stat().st_mtime <= time.time():
            if path.samefile(script):
                continue
            with path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
            is_near = path.is_relative_to(folder.resolve())
            yield (path.relative_to(folder.resolve()) if is_near else path).as_posix(), digest


def _warnings(said: Any) -> list[str]:
    shown = [f"R warned at {shorten(_one_line(text), 200)}" for text in said[:_MOST_WARNINGS]]
    if len(said) > _MOST_WARNINGS:
        shown.append(f"R gave {counted(len(said) - _MOST_WARNINGS, 'more warning')}.")
    return shown


def _stopped(name: str, line: Any, message: str) -> str:
    place, said = "" if np.isnan(line) else f" at line {int(line)}", _one_line(message)
    said = re.sub(rf"^{re.escape(name)}:(\d+):\d+: (.*?) \d+: .*", r"line \1 has an \2", said)
    return f"{name} stopped{place}: {said.rstrip('.')}."


def _one_line(message: object) -> str:
    return " ".join(re.sub(r"\x1b\[[\d;]*m", "", str(message)).split())
