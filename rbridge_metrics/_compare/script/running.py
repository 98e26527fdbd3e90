"""Runs a script in an R of its own, under the recorder, and reads what comes back."""

import hashlib
import re
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from textwrap import shorten
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics import _r
from rbridge_metrics._compare.script.recording import Level, Recording, ScriptRecord, Site, Step
from rbridge_metrics._compare.script.rows import first
from rbridge_metrics._errors import InputError
from rbridge_metrics._phrases import counted, option
from rbridge_metrics._r.locate import selected

SUFFIXES = (".r", ".rmd", ".qmd")


_RECORDER = ("watch", "steps", "values", "shown", "predictions", "calls", "document", "run")
_RUN = """
ours <- new.env(parent = .BaseNamespaceEnv)
eval(parse(text = recorder, encoding = "UTF-8"), ours)
ours$run_script(job)
"""
_MOST_WARNINGS = 5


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
    has_estimator: bool = False  # which is to get the rows of R's model


def run_script(job: Job) -> Recording:
    """Run a script, and return its recording. An error of its own is part of that."""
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
        "has_estimator": job.has_estimator,
    }
    started = time.time()
    with _r.separate_worker(selected(job.rscript).in_project(folder)) as run:
        try:
            answer = run(_RUN, {"recorder": _recorder(), "job": for_r})
        except _r.RError as error:
            raise InputError(f"{job.path.name} stopped: {_one_line(error).rstrip('.')}.") from None
    steps = _steps(answer["steps"], answer["sites"])
    stopped = None
    if answer["error"] is not None:
        stopped = _stopped(job.path.name, answer["line"][0], answer["error"][0])
    return Recording(
        records=list(_records(answer, steps, lines)),
        steps=steps,
        tables=[_table(table) for table in answer["tables"]],
        files=dict(_hashed(answer["files"], folder, job.path, started)),
        read_the_rows=first(answer["read"]),
        error=stopped,
        refusals=[] if answer["refusals"] is None else list(map(_one_line, answer["refusals"])),
        warnings=_warnings(answer["warnings"]),
        lost_lines=sorted(int(line) for line in answer["lost"] if not np.isnan(line)),
        unrun_chunks=list(answer["unrun"]),
        versions={package: str(version[0]) for package, version in answer["versions"].items()},
        generator=", ".join(answer["generator"]),
    )


def _records(
    answer: dict[str, Any], steps: dict[int, Step], lines: list[str]
) -> Iterator[ScriptRecord]:
    replaced = set(answer["replaced"].tolist())
    for number, record in enumerate(answer["records"], start=1):
        step = first(record["step"])
        taken = dict(record["taken"])
        yield ScriptRecord(
            number=number,
            kind=record["kind"][0],
            step=step,
            line=_line_of(first(taken.get("called")), steps[step].site, lines),
            taken=taken,
            is_replaced=number in replaced,
        )


def _recorder() -> str:
    """Return all of the recorder's R code."""
    here = Path(__file__).parent
    paths = [here / "recorder" / f"{name}.R" for name in _RECORDER]
    paths += sorted((here / "packages").glob("*.R"))
    return "\n".join([_r.adapters(), *(path.read_text("utf-8") for path in paths)])


def _steps(steps: dict[str, Any], sites: dict[str, Any]) -> dict[int, Step]:
    """Return the steps by their numbers, from R's columns of steps and of sites."""
    lines = np.nan_to_num(sites["line"]).astype(int)
    last_lines = np.nan_to_num(sites["last_line"]).astype(int)
    every_site = [
        Site(line=int(line), last_line=int(last_line), code=code, words=words.split("\n"))
        for line, last_line, code, words in zip(
            lines, last_lines, sites["code"], sites["words"], strict=True
        )
    ]
    parents = np.split(steps["parents"], np.cumsum(steps["parent_counts"]))
    return {  # R counts steps and sites from 1
        position + 1: Step(
            site=every_site[site - 1],
            level=Level(steps["level"][position]),
            parents=parents[position].tolist(),
            draws_unseeded=steps["draws"][position],
        )
        for position, site in enumerate(steps["site"])
    }


def _line_of(function: str | None, site: Site, lines: list[str]) -> int:
    """Return the line of a call. R knows only the lines of its statement, so it is the only one of
    those that names the function, or else the first.
    """
    if function is None or not 0 < site.last_line - site.line < 200:
        return site.line
    call = re.compile(rf"\b{re.escape(function.rpartition(':')[2])}(_vec)?\(")
    naming = [at for at in range(site.line, site.last_line + 1) if call.search(lines[at - 1])]
    return naming[0] if len(naming) == 1 else site.line


def _table(table: dict[str, Any] | None) -> pd.DataFrame | None:
    """Return one of R's data frames, with its row names as the index."""
    if table is None:
        return None
    frame = pd.DataFrame(dict(table["columns"]))
    names = table.get("row", np.arange(1, len(frame) + 1))
    return frame.set_axis(pd.Index(names, name="row")) if len(names) == len(frame) else frame


def _hashed(
    paths: Iterable[str], folder: Path, script: Path, started: float
) -> Iterator[tuple[str, str]]:
    """Yield each file that the script read, with its SHA-256.

    A file that the script wrote is no input, and what it held before cannot be hashed now.
    """
    for path in map(Path, paths):
        if path.is_file() and not started <= path.stat().st_mtime <= time.time():
            if path.samefile(script):
                continue
            with path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
            is_near = path.is_relative_to(folder.resolve())
            yield (path.relative_to(folder.resolve()) if is_near else path).as_posix(), digest


def _warnings(warnings: Any) -> list[str]:
    shown = [f"R warned at {shorten(_one_line(text), 200)}" for text in warnings[:_MOST_WARNINGS]]
    if len(warnings) > _MOST_WARNINGS:
        shown.append(f"R gave {counted(len(warnings) - _MOST_WARNINGS, 'more warning')}.")
    return shown


def _stopped(name: str, line: Any, message: str) -> str:
    """Return R's error as one sentence. Of a syntax error, it leaves out the code that R quotes."""
    where = "" if np.isnan(line) else f" at line {int(line)}"
    syntax_error = rf"^{re.escape(name)}:(\d+):\d+: (.*?) \d+: .*"
    cause = re.sub(syntax_error, r"line \1 has an \2", _one_line(message))
    return f"{name} stopped{where}: {cause.rstrip('.')}."


def _one_line(message: object) -> str:
    """Return a message of R's on one line, and without its colours."""
    return " ".join(re.sub(r"\x1b\[[\d;]*m", "", str(message)).split())
