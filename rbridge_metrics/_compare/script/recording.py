"""Running a script in an R of its own, and what was recorded of it."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from textwrap import shorten
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rbridge_metrics import _r
from rbridge_metrics._compare.expected import CountTable, Entries, Opaque
from rbridge_metrics._compare.script import yardstick  # noqa: F401 (it adds its records)
from rbridge_metrics._compare.script.calls import RECORDED
from rbridge_metrics._compare.script.rows import first
from rbridge_metrics._errors import InputError, counted, option
from rbridge_metrics._r.locate import selected
from rbridge_metrics._r.wire import literal
from rbridge_metrics._results.verification import ShownStatement

SUFFIXES = (".r", ".rmd", ".qmd")
_HARNESS = ("watch.R", "figures.R", "predictions.R", "calls.R", "run.R")
_RUN = """
ours <- new.env(parent = .BaseNamespaceEnv)
eval(parse(text = harness, encoding = "UTF-8"), ours)
ours$run_script(lines, path, calls, rows, id, tolerant)
"""
_MOST_WARNINGS = 5
_OF_NO_FIGURE = ("cut", "pair", "base::table", "base::set.seed", "rsample::as.data.frame.rsplit")
_FENCE = re.compile(r"[\s>]*```+\s*(?:\{\s*(?P<engine>\w+)(?P<options>.*)\})?\s*")
_OPTION = r"(?:\b{0}\s*=|^#\|\s*{0}\s*[:=](?:\s*!expr)?)\s*((?:\([^)]*\)|[^,\n])+)"
_PARAMETERS = 'params <- lapply(knitr::knit_params(readLines(%s)), `[[`, "value")'


class Record(NamedTuple):
    kind: str  # call, predictions, fit, named, shown, cut, pair, folds or seed
    name: str  # of the function or the variable
    line: int
    statement: int  # the number of the script's top-level statement
    taken: Any

    @property
    def function(self) -> str:
        """As the script's authors know it: without the suffix of a method."""
        name = re.sub(r"(\.(default|table|recipe|list)|_vec|(?<=concordance)fit)$", "", self.name)
        name = name.replace("estimate_tune_results", "collect_metrics")
        return name if name.endswith("multiclass.roc") else name.removesuffix(".roc")


class Statement(NamedTuple):
    line: int
    draws: bool  # random numbers
    changes: list[str]  # the variables that it sets
    sources: frozenset[int]  # itself, and the statements that made the variables that it uses


@dataclass(frozen=True)
class Recording:
    records: list[Record]
    statements: dict[int, Statement]
    unrecorded: dict[tuple[int, int, str], int]  # calls, by statement, line and name
    value: Any  # of the last statement, if the script was offered rows
    read_the_rows: bool
    error: str | None
    notes: list[str]
    versions: dict[str, str]
    generator: str
    source: dict[int, list[ShownStatement]]  # each statement, with those within its braces

    def of_kind(self, *kinds: str) -> list[Record]:
        return [each for each in self.records if each.kind in kinds]

    def statements_at(self, lines: Iterable[int], with_last: bool) -> list[ShownStatement]:
        """Return the innermost statements on these lines, but none that only shares a line."""
        active = {record.statement for record in self.records}
        if with_last:
            active.add(len(self.source))
        source = [each for number in sorted(active) for each in self.source.get(number, ())]
        chosen = set()
        for line in set(lines):
            around = [each for each in source if each.line <= line <= each.last_line]
            shortest = min((each.last_line - each.line for each in around), default=0)
            chosen |= {each for each in around if each.last_line - each.line == shortest}
        return [statement for statement in source if statement in chosen]

    def variable(self, statement: int) -> str | None:
        """The one that a statement sets, if it sets just one."""
        known = self.statements.get(statement)
        return known.changes[0] if known and len(known.changes) == 1 else None

    def sources(self, statement: int) -> frozenset[int]:
        """Of a statement that did not end, any earlier one may be."""
        known = self.statements.get(statement)
        return known.sources if known else frozenset(range(statement + 1))


def run_script(
    text: str, path: Path, folder: Any, rscript: Any, rows: dict[str, Any] | None, id: Any
) -> Recording:
    """`rows` become the script's `data`, and `id` names the column that identifies a row."""
    folder = path.parent if folder is None else Path(folder).expanduser().absolute()
    if not folder.is_dir():
        raise InputError(f"{option('folder')} is {folder}, which is no folder.")
    lines, tolerant = re.split(r"\r\n?|\n", text), list[int]()
    if path.suffix.lower() != ".r":
        lines, tolerant = _chunks(lines, path)
    variables = {
        "harness": "\n".join(files(__package__).joinpath(f).read_text("utf-8") for f in _HARNESS),
        "lines": np.array(lines, object),
        "path": str(path),
        "calls": [r._asdict() | {"name": k, "compute": None} for k, r in RECORDED.items()],
        "rows": rows,
        "id": id if isinstance(id, str) else None,
        "tolerant": np.array(tolerant, int),
    }
    with _r.separate_worker(selected(rscript).in_project(folder)) as run:
        try:
            found = run(_RUN, variables)
        except _r.RError as error:
            raise InputError(f"{path.name} stopped: {_one_line(error).rstrip('.')}.") from None
    notes = [
        f"R warned at {shorten(_one_line(each), 200)}"
        for each in found["warnings"][:_MOST_WARNINGS]
    ]
    if (more := len(found["warnings"]) - _MOST_WARNINGS) > 0:
        notes.append(f"R gave {counted(more, 'more warning')}.")
    skipped = Counter[tuple[int, int, str]]()
    for key, count in dict(found["skipped"]).items():
        statement, line, name = key.split(" ", 2)
        if count[0] and name not in _OF_NO_FIGURE:
            skipped[int(statement), int(line), name] = int(count[0])
    return Recording(
        [_record(each, lines) for each in found["records"]],
        _statements(found["statements"] or []),
        skipped,
        from_r(found["value"]),
        first(found["read"]),
        None
        if found["error"] is None
        else _stopped(path.name, found["line"][0], found["error"][0]),
        notes,
        {package: str(each[0]) for package, each in found["versions"].items()},
        ", ".join(found["generator"]),
        {
            number: [_shown(statement) for statement in statements or []]
            for number, statements in enumerate(found["source"] or [], start=1)
        },
    )


def _shown(statement: dict[str, Any]) -> ShownStatement:
    first_line, last_line = map(int, statement["lines"])
    return ShownStatement(first_line, last_line, statement["code"][0])


def _chunks(lines: list[str], path: Path) -> tuple[list[str], list[int]]:
    """The R code of a document, each line in its place, and the lines that may raise errors."""
    code, tolerant = [""] * len(lines), list[int]()
    fences = [(at, found) for at, line in enumerate(lines) if (found := _FENCE.fullmatch(line))]
    for (start, fence), (end, _) in zip(fences, [*fences[1:], (len(lines), None)], strict=False):
        if (fence["engine"] or "").lower() != "r":
            continue
        body = lines[start + 1 : end]
        options = "\n".join([fence["options"], *(each for each in body if each.startswith("#|"))])
        runs, goes_on = (re.search(_OPTION.format(k), options, re.M) for k in ("eval", "error"))
        condition = runs[1].strip() if runs else "true"
        if condition.lower() in ("false", "f"):
            continue
        code[start + 1 : end] = body
        if condition.lower() not in ("true", "t"):
            code[start], code[min(end, len(code) - 1)] = f"if ({condition}) {{", "}"
        if goes_on and goes_on[1].strip().lower() in ("true", "t"):
            tolerant += range(start + 1, end + 1)
    if lines[0].strip() == "---" and any(each.startswith("params:") for each in lines):
        code[0] = _PARAMETERS % literal(str(path))
    return code, tolerant


def _stopped(name: str, line: Any, message: str) -> str:
    place, said = "" if np.isnan(line) else f" at line {line}", _one_line(message)
    said = re.sub(rf"^{re.escape(name)}:(\d+):\d+: (.*?) \d+: .*", r"line \1 has an \2", said)
    return f"{name} stopped{place}: {said.rstrip('.')}."


def _one_line(message: object) -> str:
    return " ".join(re.sub(r"\x1b\[[\d;]*m", "", str(message)).split())


def _record(found: dict[str, Any], lines: list[str]) -> Record:
    """R knows the lines of a statement. Of those, the call is on the only one that names it."""
    start, end = found["lines"].tolist()
    record = Record(
        found["kind"][0], found["name"][0], start, found["statement"][0], found["taken"]
    )
    call = re.compile(rf"\b{re.escape(record.function.rpartition(':')[2])}(_vec)?\(")
    naming = [at for at in range(start, min(end, start + 200) + 1) if call.search(lines[at - 1])]
    return record._replace(line=naming[0]) if len(naming) == 1 else record


def _statements(found: list[dict[str, Any] | None]) -> dict[int, Statement]:
    statements, made_by = {}, dict[str, frozenset[int]]()
    for number, each in enumerate(found, start=1):
        if each:
            changes = [] if each["changes"] is None else list(each["changes"])
            sources = frozenset({number}).union(*(made_by.get(k, ()) for k in each["uses"]))
            statements[number] = Statement(
                first(each["line"]), first(each["draws"]), changes, sources
            )
            made_by |= dict.fromkeys(changes, sources)
    return statements


def from_r(node: dict[str, Any] | None) -> Any:
    """What `plain` in figures.R made of a value."""
    if node is None:
        return None
    if "opaque" in node:
        return Opaque(node["opaque"][0], bool(node["is_figure"][0]))
    if "counts" in node:
        rows, columns, sides = (node[part].tolist() for part in ("rows", "columns", "sides"))
        return CountTable(
            rows, columns, node["counts"].reshape(len(rows), -1).tolist(), tuple(sides)
        )
    if "vector" in node:
        values = node["vector"].tolist()
        return values[0] if len(values) == 1 else values
    names = [name[0] or "" for name in node["names"]]
    if "values" in node:
        return Entries(names, list(map(from_r, node["values"])))
    cells = [["NA" if cell != cell else cell for cell in each.tolist()] for each in node["columns"]]
    return pd.DataFrame(dict(enumerate(cells)), dtype=object).set_axis(names, axis=1)
