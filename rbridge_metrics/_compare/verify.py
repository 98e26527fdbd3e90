"""`verify`, and the running of a user's R script in an R of its own."""

import math
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from importlib.resources import files
from itertools import islice
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from rbridge_metrics import _r
from rbridge_metrics._compare.expected import (
    Context,
    CountTable,
    Entries,
    ExpectedFigure,
    Opaque,
    figures_in,
    read_expected,
)
from rbridge_metrics._compare.judging import Claim, Judge
from rbridge_metrics._compare.meaning import Interpreter, NotUnderstood, class_of
from rbridge_metrics._compare.reading import Printed, parse, read_model_rows
from rbridge_metrics._core import digits
from rbridge_metrics._data.columns import Finder, text_of
from rbridge_metrics._data.roles import KEY_NAMES, assign_roles
from rbridge_metrics._errors import InputError, announce, counted, option, quoted
from rbridge_metrics._intake.gather import Frame, gather, is_path, read_options, wanted_columns
from rbridge_metrics._intake.reading import from_r_objects
from rbridge_metrics._io.content import FileContent, Role, load
from rbridge_metrics._io.files import read_table
from rbridge_metrics._io.frames import as_series
from rbridge_metrics._io.r_objects import is_r_file
from rbridge_metrics._results.records import library_versions, time_stamp
from rbridge_metrics._results.verification import (
    FigureVerdict,
    Verification,
    VerificationRecord,
    VerificationSetup,
)
from rbridge_metrics._spec import ARGUMENTS, KEYS, Spec, documented, require_number

_MOST_WARNINGS = 5
_RUN = """
ours <- new.env(parent = baseenv())
eval(parse(text = harness), ours)
ours$evaluate_script(text, name, list2DF(columns))
"""

MOST_FIGURES = 5000
_ROUNDS = re.compile(r"\b(round|signif) *[(,]")


class ScriptRun(NamedTuple):
    value: Any
    notes: list[str]
    versions: dict[str, str]
    read_the_rows: bool = False


def run_script(text: str, name: str, spec: Spec, levels: tuple[str, ...]) -> ScriptRun:
    harness = (files(__package__) / "script.R").read_text(encoding="utf-8")
    columns = _columns(spec, levels)
    with _r.separate_worker() as run:
        try:
            found = run(_RUN, {"harness": harness, "text": text, "name": name, "columns": columns})
        except _r.RError as error:
            found = {"error": [error], "line": [np.nan]}
    if "error" in found:
        line, said = found["line"][0], _one_line(found["error"][0])
        place = "" if np.isnan(line) else f" at line {line}"
        said = re.sub(rf"^{re.escape(name)}:(\d+):\d+: (.*?) \d+: .*", r"line \1 has an \2", said)
        raise InputError(f"{name} stopped{place}: {said.rstrip('.')}.")
    notes = [f"R warned at {_one_line(each)}" for each in found["warnings"][:_MOST_WARNINGS]]
    if (more := len(found["warnings"]) - _MOST_WARNINGS) > 0:
        notes.append(f"R gave {counted(more, 'more warning')}.")
    versions = {package: str(each[0]) for package, each in found["versions"].items()}
    return ScriptRun(_from_r(found["value"]), notes, versions, bool(found["read"][0]))


def _one_line(message: object) -> str:
    return " ".join(re.sub(r"\x1b\[[\d;]*m", "", str(message)).split())


def _from_r(node: dict[str, Any] | None) -> Any:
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
        return Entries(names, list(map(_from_r, node["values"])))
    cells = [["NA" if cell != cell else cell for cell in each.tolist()] for each in node["columns"]]
    return pd.DataFrame(dict(enumerate(cells)), dtype=object).set_axis(names, axis=1)


def _columns(spec: Spec, levels: tuple[str, ...]) -> dict[str, Any]:
    """All of them. Those of observed and predicted classes, if text, become factors."""
    if spec.truth is None and is_r_file(spec.data):
        saved = from_r_objects(spec)
        spec = spec if saved is None else saved.spec
    if spec.truth_in is not None or (is_path(spec.data) and str(spec.data) == "-"):
        raise InputError(
            f"A script needs the rows in a file or frame, not on standard input or with "
            f"{option('truth_in')}."
        )
    roles = assign_roles(spec)
    if spec.data is None:
        columns = list(gather(spec, roles).columns)
        named = [(role, each.name or role) for role, each in columns]
        found = {each.name or role: each.values for role, each in columns}
        if len(found) < len(columns):
            raise InputError("A script needs a name for each column. Pass the rows as a frame.")
    else:
        named, found = list(roles), _all_columns(spec, wanted_columns(spec, roles))
    outcomes = {str(name) for role, name in named if role in ("truth", "predicted")}
    return {name: _for_r(each, levels if name in outcomes else ()) for name, each in found.items()}


def _all_columns(spec: Spec, wanted: dict[str, Role]) -> "dict[str, pd.Series[Any]]":
    if not is_path(spec.data):
        frame = Frame(spec.data)
        return {str(name): as_series(str(name), frame.column("data", name)) for name in frame.names}
    options = read_options(spec)
    names = read_table(spec.data, wanted, options).names
    every: dict[str, Role] = {name: "either" for name in names if names.count(name) == 1}
    numbers = {name: role for name, role in wanted.items() if role == "number"}
    table = read_table(spec.data, every | numbers, options).frame
    return {str(name): column for name, column in table.items()}


def _for_r(column: "pd.Series[Any]", levels: tuple[str, ...]) -> Any:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.array
    if pd.api.types.is_bool_dtype(column) and not column.hasnans:
        return column.to_numpy(bool)
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(float, na_value=np.nan)
    text = column.astype(object).map(text_of, na_action="ignore")
    if not text.hasnans and {each.lower() for each in text.unique()} <= {"true", "false"}:
        return (text.str.lower() == "true").to_numpy()
    if not levels:
        return text.to_numpy(object)
    find = Finder(levels)
    codes = text.map({label: find(label) for label in text.dropna().unique()})
    return pd.Categorical.from_codes(codes.astype(float).fillna(-1).astype(int), pd.Index(levels))


@documented(in_full=False)
def verify(
    expected: Any,
    data: Any = None,
    *,
    truth: Any = None,
    predicted: Any = None,
    score: Any = None,
    probabilities: Any = None,
    positive: Any = None,
    levels: Sequence[Any] | None = None,
    task: str | None = None,
    threshold: float | None = None,
    costs: Any = None,
    prevalence: float | None = None,
    split: Any = None,
    by: Any = None,
    fold: Any = None,
    model: Any = None,
    id: Any = None,
    weights: Any = None,
    counts: Any = None,
    missing: Literal["raise", "drop"] = "raise",
    truth_in: Literal["rows", "columns"] | None = None,
    sheet: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    low_is_positive: bool = False,
    grade: Any = None,
    time: Any = None,
    horizon: float | None = None,
    development: Any = None,
    main_split: Any = None,
    accept: Sequence[str] | None = None,
    ignore: Sequence[str] | None = None,
    tolerance: float = 0.0,
) -> Verification:
    """Compare every figure of an R script, or of a table, with ours for the same predictions.

    A script is run with your permissions, in a separate R process. Use only scripts that you trust.

    Args:
        expected: The path of an .R script, which finds the rows in `data` and ends with its
            figures. Or the figures themselves, by name, as a mapping, a frame, or the path of a
            CSV file, workbook or JSON file. These are compared to the digits given, and need no R.
        data: The predictions that the figures came from, as for `evaluate`.
        accept: The codes of the conventions that may explain a difference. A failure names them.
            One that changes the rows, such as the positive class, must hold for every figure.
        ignore: The names of figures to leave out, in which `*` stands for any text.
        tolerance: The absolute difference that is allowed beyond the digits given, as for
            predictions that were rounded.
        main_split: The split of the figures that name none.
        missing: Rows with a missing value or an infinite score are always left out. Unless this is
            `"drop"`, that is reported as one of the conventions.
        ...

    Returns:
        A `Verification`.

    Raises:
        InputError: The figures or the rows cannot be read, or the script stopped with an error.
        RUnavailableError: There is no usable R, it lacks a package, or the script took too long.

    Example:
        >>> result = rm.verify({"AUC": "0.750"}, truth=[1, 0, 1, 0], score=[0.9, 0.8, 0.4, 0.1])
        >>> result.ok, result.table["status"].tolist()
        (True, ['match'])
    """
    spec = Spec.of(locals())
    accepted, ignored = _texts("accept", accept), _texts("ignore", ignore)
    named = _settings(
        spec, accept=accepted or None, ignore=ignored or None, tolerance=tolerance or None
    )
    if tolerance not in (None, 0):
        require_number("tolerance", tolerance, 0, math.inf)
    content = _load(expected)
    announce("Reading the predictions")
    # The class with which a score rises would make a reversed score look right.
    models, notes = read_model_rows(spec, may_assume=score is None and probabilities is None)
    first = models[0]
    script, run = None, ScriptRun(expected, [], {})
    if content is not None and content.name.lower().endswith(".r"):
        announce(f"Running {content.name}")
        script = content.text()[0]
        run = run_script(script, content.name, spec, first.sample.task.levels)
    elif content is not None:
        run = run._replace(value=read_expected(content))
    announce("Judging the figures")
    columns = {kind: named[argument] for argument, kind in KEY_NAMES.items() if argument in named}
    keys = [
        name for each in columns.values() for name in ([each] if isinstance(each, str) else each)
    ]
    interpreter = Interpreter(models, columns)
    classes = partial(class_of, task=first.sample.task)
    context = Context(keys, first.origin.tunings, interpreter.understands, classes)
    figures = list(islice(figures_in(run.value, context), MOST_FIGURES + 1))
    if len(figures) > MOST_FIGURES:
        raise InputError(f"There are more than {MOST_FIGURES:,} numbers. Give only the figures.")
    read = (_read(each, script, interpreter, ignored) for each in figures)
    verdicts = Judge(spec, models, accepted, tolerance or 0.0).verdicts([*filter(None, read)])
    setup = VerificationSetup(
        source=content.name if content else None,
        source_sha256=content.sha256 if content else None,
        script=script,
        data=first.origin.name,
        data_sha256=first.origin.sha256,
        rows=max(each.sample.n for each in models),
        task=first.sample.task.title,
        models=[each.name for each in models],
        positive=first.sample.task.positive_label,
        arguments=named,
        created=time_stamp(),
        versions=library_versions(),
        r_packages=run.versions,
        script_read_the_rows=run.read_the_rows,
        splits=list(first.sample.keys["split"].labels) if "split" in first.sample.keys else [],
    )
    inputs = tuple(Path(each).resolve() for each in (expected, data) if is_path(each))
    return Verification(VerificationRecord((*notes, *run.notes), verdicts, setup, inputs))


def _load(expected: Any) -> FileContent | None:
    if not isinstance(expected, str | os.PathLike):
        if expected is None or isinstance(expected, int | float):
            raise InputError('Give the figures first, by name: verify({"auc": "0.85"}, data, ...).')
        return None
    if str(expected).lower().endswith((".rmd", ".qmd")):
        raise InputError(f"Take the code out of {expected} first: knitr::purl({quoted(expected)}).")
    return load(expected)


def _settings(spec: Spec, **own: Any) -> dict[str, Any]:
    """The columns' names and the choices that were made, as text for a report. No array is one."""
    arrays = ("truth", "predicted", "score", "probabilities", "grade", *KEYS) * (spec.data is None)
    chosen = {name: getattr(spec, name) for name in ARGUMENTS if name not in arrays} | own
    defaults = vars(Spec())
    return {
        name: [str(each) for each in value] if isinstance(value, list | tuple) else str(value)
        for name, value in chosen.items()
        if value is not False and repr(value) != repr(defaults.get(name))
    }


def _texts(name: str, given: Any) -> list[str]:
    texts = [] if given is None else given if isinstance(given, list | tuple | set) else [given]
    if not all(isinstance(each, str) for each in texts):
        raise InputError(f"{option(name)} must be a list of text, not {quoted(given)}.")
    return list(dict.fromkeys(texts))


def _read(
    figure: ExpectedFigure, script: str | None, interpreter: Interpreter, ignored: list[str]
) -> Claim | FigureVerdict | None:
    """A verdict where there is nothing to compare, and None for text that is no figure."""
    value, printed = figure.value, None
    with suppress(InputError):
        printed = _printed(value, script)

    def not_compared(note: str, ok: bool = False) -> FigureVerdict:
        shown = (printed.value, printed.text) if printed else (math.nan, "")
        return FigureVerdict(figure.name, *shown, "not_compared", note=note, ok=ok)

    names = [name.casefold() for name in (figure.name, *figure.path)]
    for pattern in ignored:
        if any(fnmatchcase(name, pattern.casefold().replace("[", "[[]")) for name in names):
            return not_compared(f"It is ignored, as {quoted(pattern)} asks.", ok=True)
    if isinstance(value, Opaque):
        return not_compared(f"It is {value.what}.", ok=not value.is_figure)
    try:
        meaning = interpreter.meaning(figure)
    except NotUnderstood as why:
        is_number = printed or re.match(r"\W*\d", str(value))
        return not_compared(str(why)) if is_number else None
    try:
        return Claim(figure, _printed(value, script), meaning) if str(value).strip() else None
    except InputError as error:
        cause = str(error) if "comma" in str(error) else "Write it as a number, such as 0.85."
        if script is not None:
            return not_compared(f"It is {quoted(value)}. {cause}")
        raise InputError(f"The figure {quoted(figure.name)} is {quoted(value)}. {cause}") from None


def _printed(value: Any, script: str | None) -> Printed:
    """`<0.001` is any number from 0 up to it."""
    if isinstance(value, str) and value.strip().startswith("<"):
        bound = parse(value.strip().lstrip("<="))
        return Printed(value, bound.value / 2, bound.value, digits=0)
    return parse(value) if script is None else _from_script(value, script)


def _from_script(value: Any, script: str) -> Printed:
    """A double does not say how it was rounded. 0.5 is taken as 0.500, or 0.50 after `round`."""
    if isinstance(value, float) and math.isinf(value):  # R's x / 0, which we call undefined
        return replace(parse("NA"), text="Inf")
    printed = parse("NA" if value != value else value)
    if isinstance(value, str) or math.isnan(value):
        return printed
    if abs(value) > 1:
        printed = parse(repr(value).removesuffix(".0"))
    elif printed.unit > 10.0 ** -(decimals := 2 if _ROUNDS.search(script) else 3):
        printed = parse(f"{value:.{decimals}f}")
    return replace(printed, text=digits.exact(value)) if printed.digits > 10 else printed
