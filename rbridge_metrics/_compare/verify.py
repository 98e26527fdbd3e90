"""`verify`."""

import math
import os
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, Literal

from rbridge_metrics._compare.expected import (
    Context,
    ExpectedFigure,
    Opaque,
    figures_in,
    read_expected,
)
from rbridge_metrics._compare.judging import Claim, Judge
from rbridge_metrics._compare.meaning import Interpreter, NotUnderstood, class_of
from rbridge_metrics._compare.reading import ModelRows, Printed, from_script, parse, read_model_rows
from rbridge_metrics._compare.script import audit
from rbridge_metrics._compare.script.by_hand import ByHand
from rbridge_metrics._compare.script.data import columns_for_r
from rbridge_metrics._compare.script.port import compare_port
from rbridge_metrics._compare.script.predictions import Trail
from rbridge_metrics._compare.script.recording import SUFFIXES, run_script
from rbridge_metrics._data.roles import KEY_NAMES
from rbridge_metrics._errors import InputError, announce, counted, in_words, option, quoted
from rbridge_metrics._intake.gather import is_path
from rbridge_metrics._io.content import FileContent, load
from rbridge_metrics._results.records import FEWEST_SHOWN, library_versions, time_stamp
from rbridge_metrics._results.verification import (
    FigureVerdict,
    PortVerdict,
    Verification,
    VerificationRecord,
    VerificationSetup,
)
from rbridge_metrics._spec import ARGUMENTS, KEYS, Spec, documented, require_number

MOST_FIGURES = 5000
_MOST_LINES = 10  # that a message lists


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
    low_is_positive: bool | Sequence[str] = False,
    grade: Any = None,
    time: Any = None,
    horizon: float | None = None,
    development: Any = None,
    main_split: Any = None,
    accept: Sequence[str] | None = None,
    ignore: Sequence[str] | None = None,
    tolerance: float = 0.0,
    against: str | int | Sequence[str | int] | None = None,
    rscript: str | os.PathLike[str] | None = None,
    folder: str | os.PathLike[str] | None = None,
    split_order: Sequence[Any] | None = None,
) -> Verification:
    """Run an R script as it is, recompute its figures, and compare a port's predictions with R's.

    The script is run with your permissions, in a separate R process, and may write files as it
    always does. Use only scripts that you trust.

    Args:
        expected: The path of an .R, .Rmd or .qmd file. Or the figures themselves, by name, as a
            mapping, a frame, or the path of a CSV file, workbook or JSON file. These are compared
            to the digits given, and need no R.
        data: The port's predictions, as for `evaluate`. A script can be verified without them.
        against: Which of the script's predictions the port must equal, by the model's name in R
            or by the line, with one for each of the port's models. It is needed only if several
            models predicted the same rows.
        rscript: The Rscript of the R that runs the script. The default is as `RBRIDGE_R` says.
        folder: The folder in which the script runs. The default is its own.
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
    chosen = [str(each) for each in (against if isinstance(against, list | tuple) else [against])]
    chosen *= against is not None
    own = {"accept": accepted, "ignore": ignored, "tolerance": tolerance, "against": chosen}
    named = _settings(spec, **{name: each or None for name, each in own.items()})
    if tolerance not in (None, 0):
        require_number("tolerance", tolerance, 0, math.inf)
    content = _load(expected)
    is_script = content is not None and content.name.lower().endswith(SUFFIXES)
    has_port = not is_script or data is not None or bool(_settings(spec)) or truth is not None
    for name, given in {"against": against, "rscript": rscript, "folder": folder}.items():
        if given is not None and not (is_script and (has_port or name != "against")):
            raise InputError(f"{option(name)} is for a script{' and its port' * is_script}.")
    models, notes = list[ModelRows](), list[str]()
    if has_port:
        announce("Reading the predictions")
        # The class with which a score rises would make a reversed score look right.
        models, notes = read_model_rows(spec, may_assume=score is None and probabilities is None)
    job = _Job(spec, models, named, accepted, ignored, tolerance or 0.0, chosen)
    inputs = tuple(Path(each).expanduser().resolve() for each in (expected, data) if is_path(each))
    record = VerificationRecord(
        notes=tuple(notes),
        verdicts=[],
        setup=job.setup(content),
        inputs=inputs,
        ports=job.lost_parts(),
        about_rows=models[0].notes if models else (),
    )
    if content is not None and is_script:
        path = Path(expected).expanduser().absolute()
        return Verification(job.of_script(record, content.text()[0], path, folder, rscript))
    figures = expected if content is None else read_expected(content)
    return Verification(replace(record, verdicts=job.by_name(figures, None)))


@dataclass(frozen=True)
class _Job:
    spec: Spec
    models: list[ModelRows]  # of the port, if there is one
    named: dict[str, Any]
    accepted: list[str]
    ignored: list[str]
    tolerance: float
    against: list[str]

    def setup(self, content: FileContent | None) -> VerificationSetup:
        source, sha256 = (content.name, content.sha256) if content else (None, None)
        setup = VerificationSetup(source, sha256, self.named, time_stamp(), library_versions())
        if not self.models:
            return setup
        origin, sample = self.models[0].origin, self.models[0].sample
        return replace(
            setup,
            data=origin.name,
            data_sha256=origin.sha256,
            rows=max(each.sample.n for each in self.models),
            task=sample.task.title,
            models=[each.name for each in self.models],
            positive=sample.task.positive_label,
            splits=list(sample.keys["split"].labels) if "split" in sample.keys else [],
            small=self._small_parts(),
        )

    def _small_parts(self) -> list[str]:
        samples = {id(model.sample): model.sample for model in self.models}.values()
        parts = [part for s in samples for kind in ("split", "group") for part in s.parts(kind)]
        small = [label for label, rows in parts if label and rows.persons < FEWEST_SHOWN]
        unused = [e for e in self.models[0].roster.entries if e.status != "evaluated"]
        small += [e.group or e.split or "" for e in unused if e.persons < FEWEST_SHOWN]
        return list(dict.fromkeys(small))

    def lost_parts(self) -> list[PortVerdict]:
        """Return a failure for each model or split of the port that has no row to compare."""
        if not self.models:
            return []
        roster, there = self.models[0].roster, [model.name for model in self.models]
        problem = "Each of its rows has a missing value or no weight."
        lost = [PortVerdict(name, problem=problem) for name in roster.models if name not in there]
        for entry in roster.entries:
            if entry.split and not entry.group and not entry.has_scores:
                lost.append(PortVerdict("", entry.split, problem=problem))
        return lost

    def of_script(
        self, record: VerificationRecord, script: str, path: Path, folder: Any, rscript: Any
    ) -> VerificationRecord:
        announce(f"Running {path.name}")
        rows = columns_for_r(self.spec, self.models[0].sample.task.levels) if self.models else None
        recording = run_script(script, path, folder, rscript, rows, self.spec.id)
        trail = Trail(recording)
        if recording.error:
            error = recording.error
            if not self.models and "'closure'" in error and re.search(r"\bdata[$[]", script):
                error += " A script finds `data` only if a file of predictions is given."
            raise InputError(_stopped(error, trail, self._recorded(trail, script, {})))
        # A script that takes the port's own rows has no predictions of its own to compare.
        has_own = any(not each.is_held_by_model for each in trail.predictions)
        is_by_name = bool(self.models) and (recording.read_the_rows or not has_own)
        ports: list[PortVerdict] = []
        if is_by_name:
            verdicts = self.by_name(recording.value, script)
        else:
            announce("Recomputing the figures")
            ports, ported = compare_port(self.models, trail, self.against, self.tolerance)
            verdicts = self._recorded(trail, script, ported)
        used = {label for each in verdicts for label in each.about} | {p.against for p in ports}
        predictions = [p for p in trail.predictions if not p.is_held_by_model or p.label in used]
        findings = [each.finding() for each in audit.pitfalls(trail, verdicts)]
        folds, of_folds = audit.resampling(trail, ports)
        lines = [each.line for each in verdicts if each.line and each.measure]
        lines += [each.line for each in verdicts if each.line and not each.is_by_hand]
        lines += [prediction.line for prediction in predictions]
        if is_by_name:
            lines += [statement.line for statement in recording.statements.values()][-1:]
        setup = replace(
            record.setup,
            script=script,
            statements=recording.statements_at(lines, with_last=is_by_name),
            r_packages=recording.versions,
            script_read_the_rows=recording.read_the_rows,
            is_recorded=not is_by_name,
            seeds=audit.seeds(trail),
            generator=recording.generator,
            predictions=[audit.summary_of(each) for each in predictions],
            unrecorded=0 if is_by_name else sum(recording.unrecorded.values()),
        )
        return replace(
            record,
            notes=(*record.notes, *audit.gaps(recording), *of_folds),
            warnings=tuple(recording.notes),
            verdicts=verdicts,
            setup=setup,
            ports=[*record.ports, *ports],
            findings=findings,
            predictions=partial(audit.predictions_table, predictions),
            folds=folds,
        )

    def _recorded(self, trail: Trail, script: str, ported: Any) -> list[FigureVerdict]:
        of_calls = [
            (call.record.statement, each)
            for call in trail.calls
            for each in audit.of_call(call, ported, self.tolerance)
        ]
        finder = ByHand(trail, of_calls, ported, self.accepted, self.tolerance)
        by_hand = [verdict._replace(is_by_hand=True) for verdict in finder.verdicts(script)]
        verdicts = sorted(
            [*audit.summed_up([each for _, each in of_calls]), *by_hand], key=lambda v: v.line or 0
        )
        return [
            self._if_ignored(each, [*each.name.split(" / "), f"line {each.line}"]) or each
            for each in verdicts
        ]

    def _if_ignored(self, figure: FigureVerdict, parts: Sequence[str]) -> FigureVerdict | None:
        names = [name.casefold() for name in (figure.name, *parts)]
        for pattern in self.ignored:
            if any(fnmatchcase(name, pattern.casefold().replace("[", "[[]")) for name in names):
                note = f"It is ignored, as {quoted(pattern)} asks."
                ignored = FigureVerdict(*figure[:3], "not_compared", note=note, ok=True)
                return ignored._replace(
                    line=figure.line, call=figure.call, is_by_hand=figure.is_by_hand
                )
        return None

    def by_name(self, value: Any, script: str | None) -> list[FigureVerdict]:
        """Each figure is compared with ours of that name, for the port's predictions."""
        announce("Judging the figures")
        judge = Judge.of(self.spec, self.tolerance, self.models).accepting(self.accepted)
        judge.require_known_codes()
        first, named = self.models[0], self.named
        columns = {
            kind: named[argument] for argument, kind in KEY_NAMES.items() if argument in named
        }
        keys = [k for each in columns.values() for k in ([each] if isinstance(each, str) else each)]
        interpreter = Interpreter(self.models, columns)
        classes = partial(class_of, task=first.sample.task)
        context = Context(keys, first.origin.tunings, interpreter.understands, classes)
        figures = list(islice(figures_in(value, context), MOST_FIGURES + 1))
        if len(figures) > MOST_FIGURES:
            raise InputError(
                f"There are more than {MOST_FIGURES:,} numbers. Give only the figures."
            )
        return judge.verdicts(
            [*filter(None, (self._read(f, script, interpreter) for f in figures))]
        )

    def _read(
        self, figure: ExpectedFigure, script: str | None, interpreter: Interpreter
    ) -> Claim | FigureVerdict | None:
        """A verdict where there is nothing to compare, and None for text that is no figure."""
        value, printed = figure.value, None
        with suppress(InputError):
            printed = _printed(value, script)
        shown = (printed.value, printed.text) if printed else (math.nan, "")
        not_compared = FigureVerdict(figure.name, *shown, "not_compared")
        if ignored := self._if_ignored(not_compared, figure.path):
            return ignored
        if isinstance(value, Opaque):
            return not_compared._replace(note=f"It is {value.what}.", ok=not value.is_figure)
        try:
            meaning = interpreter.meaning(figure)
        except NotUnderstood as why:
            is_number = printed or re.match(r"\W*\d", str(value))
            return not_compared._replace(note=str(why)) if is_number else None
        try:
            return Claim(figure, _printed(value, script), meaning) if str(value).strip() else None
        except InputError as error:
            cause = str(error) if "comma" in str(error) else "Write it as a number, such as 0.85."
            if script is not None:
                return not_compared._replace(note=f"It is {quoted(value)}. {cause}")
            raise InputError(
                f"The figure {quoted(figure.name)} is {quoted(value)}. {cause}"
            ) from None


def _stopped(error: str, trail: Trail, verdicts: list[FigureVerdict]) -> str:
    """With what was recorded before it."""
    made = [each.label for each in trail.predictions if not each.is_held_by_model]
    calls = Counter(
        (each.line, each.call, each.ok) for each in verdicts if each.status != "not_compared"
    )
    said = [
        f"line {line}, {call}: {counted(count, 'figure')} {'like' if ok else 'unlike'} ours"
        for (line, call, ok), count in islice(calls.items(), _MOST_LINES)
    ]
    if made:
        error += f" Before that it made the predictions of {in_words(made[:_MOST_LINES])}."
    return error + f" It had computed these: {'; '.join(said)}." * bool(said)


def _load(expected: Any) -> FileContent | None:
    if not isinstance(expected, str | os.PathLike):
        if expected is None or isinstance(expected, int | float):
            raise InputError('Give the figures first, by name: verify({"auc": "0.85"}, data, ...).')
        return None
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


def _printed(value: Any, script: str | None) -> Printed:
    """`<0.001` is any number from 0 up to it."""
    if isinstance(value, str) and value.strip().startswith("<"):
        bound = parse(value.strip().lstrip("<="))
        return Printed(value, bound.value / 2, bound.value, digits=0)
    return parse(value) if script is None else from_script(value, script)
