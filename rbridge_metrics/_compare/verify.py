"""`verify`: reads its arguments and the port, and hands them to one of two verifications.

A script goes to `script/verifying.py`, and figures by name to `by_name.py`.
"""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any, Literal

from rbridge_metrics._compare.by_name import verdicts_by_name
from rbridge_metrics._compare.expected_file import read_expected
from rbridge_metrics._compare.judging import NamedFigureJudge
from rbridge_metrics._compare.model_rows import ModelRows, read_model_rows
from rbridge_metrics._compare.script.data import job_for
from rbridge_metrics._compare.script.porting import ported
from rbridge_metrics._compare.script.running import SUFFIXES, Job
from rbridge_metrics._compare.script.verifying import judged, trail_of
from rbridge_metrics._errors import InputError
from rbridge_metrics._estimators.estimator import Estimator, library_versions_of, named_estimators
from rbridge_metrics._intake.gather import is_path
from rbridge_metrics._io.content import FileContent, load
from rbridge_metrics._phrases import as_typed, option, quoted
from rbridge_metrics._progress import announce
from rbridge_metrics._reconcile import margins
from rbridge_metrics._results.records import FEWEST_SHOWN, library_versions, time_stamp
from rbridge_metrics._results.verdicts import FigureVerdict, PortVerdict
from rbridge_metrics._results.verification import (
    PortEstimator,
    Verification,
    VerificationRecord,
    VerificationSetup,
)
from rbridge_metrics._spec import ARGUMENTS, KEYS, Spec, as_list, documented, require_number

_WITH_AN_ESTIMATOR = ("estimator", "truth", "positive", "threshold", "task")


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
    within: Mapping[str, float] | None = None,
    args: Sequence[str] | None = None,
    estimator: Any = None,
) -> Verification:
    """Run an R script as it is, recompute its figures, and compare a port's predictions with R's.

    The script is run with your permissions, in a separate R process, and may write files as it
    always does. Use only scripts that you trust.

    Args:
        expected: The path of an .R, .Rmd or .qmd file. Or the figures themselves, by name, as a
            mapping, a frame, or the path of a CSV file, workbook or JSON file. These are compared
            to the digits given, and need no R.
        data: The port's predictions, as for `evaluate`. A script can be verified without them.
        estimator: The port itself, in place of `data`: a scikit-learn estimator or pipeline, or a
            mapping of them. It predicts the new rows of R's model, from R's predictors. If it is
            not fitted, a copy is first fitted to R's training rows.
        against: Which of the script's predictions the port must equal: an R variable or expression
            as the script leaves it, a model's name, or a line. Give one for each of the port's
            models. It is needed if the script has several that differ, or none from a model.
        within: For a port that cannot be equal row by row, the margin of each measure, as in
            `{"auc": 0.01}`. It is equivalent if the whole paired interval of each difference lies
            inside its margin.
        args: The script's arguments, which it finds in `commandArgs`.
        rscript: The Rscript of the R that runs the script. The default is as `RBRIDGE_R` says.
        folder: The folder in which the script runs. The default is its own.
        accept: For figures by name, the codes of the conventions that may explain a difference. A
            failure names them. One that changes the rows must hold for every figure.
        ignore: The names of figures to leave out, in which `*` stands for any text.
        tolerance: The absolute difference that is allowed because the port's predictions were
            rounded. It never applies between a script's figures and ours.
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
    accepted = _texts("accept", accept)
    ignored = _texts("ignore", ignore)
    chosen = [] if against is None else [str(name) for name in as_list(against)]
    margin_by_measure = margins.checked(within)
    script_arguments = _texts("args", args, are_distinct=False)
    settings = _settings(
        spec,
        accept=accepted or None,
        ignore=ignored or None,
        tolerance=tolerance or None,
        against=chosen or None,
        within=[f"{name}={size:g}" for name, size in margin_by_measure.items()] or None,
        args=script_arguments or None,
    )
    if tolerance not in (None, 0):
        require_number("tolerance", tolerance, 0, math.inf)
    tolerance = tolerance or 0.0
    ignoring = partial(_unless_ignored, patterns=ignored)

    content = _load(expected)
    is_script = content is not None and content.name.lower().endswith(SUFFIXES)
    has_port = not is_script or data is not None or bool(_settings(spec)) or truth is not None
    if not is_script:
        _refuse_without_script(
            against=against,
            rscript=rscript,
            folder=folder,
            args=args,
            within=within,
            estimator=estimator,
        )
    estimators = _estimators(spec)
    if within is not None and not (has_port or estimators):
        raise InputError(f"{option('within')} is for a script and its port.")

    models: list[ModelRows] = []
    notes: list[str] = []
    if has_port and not estimators:
        announce("Reading the predictions")
        # To assume the class with which a score rises would make a reversed score look right.
        models, notes = read_model_rows(spec, may_assume=score is None and probabilities is None)

    if content is None or not is_script:
        record = _record(content, models, settings, notes, [expected, data])
        figures = expected if content is None else read_expected(content)
        judge = NamedFigureJudge(spec=spec, models=models, accepted=accepted, tolerance=tolerance)
        verdicts = verdicts_by_name(figures, judge, settings, ignoring)
        return Verification(replace(record, verdicts=verdicts))

    job = Job(
        text=content.text()[0],
        path=Path(expected).expanduser().absolute(),
        args=script_arguments,
        against=chosen,
        folder=folder,
        rscript=rscript,
        has_estimator=bool(estimators),
    )
    job = job_for(job, spec, models)
    trail = trail_of(job, models)
    applied: list[PortEstimator] = []
    if estimators:
        announce("Applying the estimator")
        needs_event = threshold is not None or within is not None
        models, applied = ported(trail, estimators, spec, chosen, needs_event)
    record = _record(content, models, settings, notes, [expected, data])
    if estimators:
        setup = replace(
            record.setup,
            estimators=applied,
            versions=record.setup.versions | library_versions_of(estimators),
            positive=None if positive is None else record.setup.positive,
        )
        record = replace(record, setup=setup)
    record = judged(record, job, trail, models, tolerance, margin_by_measure)
    return Verification(replace(record, verdicts=list(map(ignoring, record.verdicts))))


def _estimators(spec: Spec) -> list[Estimator]:
    """Return the estimators, if any, and refuse the arguments that describe rows of one's own."""
    if spec.estimator is None:
        return []
    given = [name for name in ARGUMENTS if not _is_default(name, getattr(spec, name))]
    refused = [name for name in given if name not in _WITH_AN_ESTIMATOR]
    if spec.data is not None or refused:
        name = refused[0] if refused else "data"
        raise InputError(f"An estimator is applied to the script's own rows, so leave out {name}.")
    if not isinstance(spec.truth, str | None):
        raise InputError("With an estimator, truth is the name of a column of the script's rows.")
    return named_estimators(spec.estimator)


def _record(
    content: FileContent | None,
    models: list[ModelRows],
    settings: dict[str, Any],
    notes: list[str],
    inputs: list[Any],
) -> VerificationRecord:
    """Return the record as it is before any figure is judged."""
    return VerificationRecord(
        notes=tuple(notes),
        verdicts=[],
        setup=_setup(content, models, settings),
        inputs=tuple(Path(path).expanduser().resolve() for path in inputs if is_path(path)),
        ports=_lost_parts(models),
        about_rows=models[0].notes if models else (),
    )


def _refuse_without_script(**arguments: Any) -> None:
    """Raise an error for any of these arguments that was given."""
    for name, given in arguments.items():
        if given is not None:
            raise InputError(f"{option(name)} is for a script.")


def _setup(
    content: FileContent | None, models: list[ModelRows], settings: dict[str, Any]
) -> VerificationSetup:
    """Return what a report says of the inputs."""
    setup = VerificationSetup(
        source=content.name if content else None,
        source_sha256=content.sha256 if content else None,
        arguments=settings,
        created=time_stamp(),
        versions=library_versions(),
    )
    if not models:
        return setup
    origin, sample = models[0].origin, models[0].sample
    return replace(
        setup,
        data=origin.name,
        data_sha256=origin.sha256,
        rows=max(model.sample.n for model in models),
        task=sample.task.title,
        models=[model.name for model in models],
        positive=sample.task.positive_label,
        splits=list(sample.keys["split"].labels) if "split" in sample.keys else [],
        small=_small_parts(models),
    )


def _small_parts(models: list[ModelRows]) -> list[str]:
    """Return the splits and groups that have too few people for a document to show."""
    samples = {id(model.sample): model.sample for model in models}.values()
    small = [
        label
        for sample in samples
        for kind in ("split", "group")
        for label, part in sample.parts(kind)
        if label and part.persons < FEWEST_SHOWN
    ]
    for entry in models[0].roster.entries:
        if entry.status != "evaluated" and entry.persons < FEWEST_SHOWN:
            small.append(entry.group or entry.split or "")
    return list(dict.fromkeys(small))


def _lost_parts(models: list[ModelRows]) -> list[PortVerdict]:
    """Return a verdict for each model or split of the port that has no row to compare."""
    if not models:
        return []
    roster, with_rows = models[0].roster, [model.name for model in models]
    why = "Each of its rows has a missing value or no weight."
    lost = [PortVerdict(name, lacks=why) for name in roster.models if name not in with_rows]
    for entry in roster.entries:
        if entry.split and not entry.group and not entry.has_scores:
            lost.append(PortVerdict("", entry.split, lacks=why))
    return lost


def _unless_ignored(figure: FigureVerdict, patterns: list[str]) -> FigureVerdict:
    """Return the verdict, or one that passes unjudged if its name or line fits a pattern."""
    names = [figure.name, *figure.name.split(" / "), f"line {figure.line}"]
    for pattern in patterns:
        escaped = pattern.casefold().replace("[", "[[]")
        if any(fnmatchcase(name.casefold(), escaped) for name in names):
            return FigureVerdict(
                name=figure.name,
                theirs=figure.theirs,
                printed=figure.printed,
                status="not_compared",
                note=f"It fits {quoted(pattern)}.",
                ok=True,
                line=figure.line,
                call=figure.call,
                is_by_hand=figure.is_by_hand,
                is_ignored=True,
            )
    return figure


def _load(expected: Any) -> FileContent | None:
    """Return the file that `expected` names, or None if it is the figures themselves."""
    if not isinstance(expected, str | os.PathLike):
        if expected is None or isinstance(expected, int | float):
            example = as_typed({"auc": "0.85"})
            raise InputError(f"Give the figures first, by name: verify({example}, data, ...).")
        return None
    return load(expected)


def _settings(spec: Spec, **own: Any) -> dict[str, Any]:
    """Return the columns' names and the choices that were made, as text for a report."""
    chosen = {name: getattr(spec, name) for name in ARGUMENTS if name != "estimator"} | own
    if spec.data is None and spec.estimator is None:  # these are then arrays, and no names
        arrays = ("truth", "predicted", "score", "probabilities", "grade", *KEYS)
        chosen = {name: value for name, value in chosen.items() if name not in arrays}
    return {
        name: [str(item) for item in value] if isinstance(value, list | tuple) else str(value)
        for name, value in chosen.items()
        if not _is_default(name, value)
    }


def _is_default(name: str, value: Any) -> bool:
    return value is False or repr(value) == repr(getattr(Spec, name, None))


def _texts(name: str, given: Any, are_distinct: bool = True) -> list[str]:
    """Return an argument that is some text, or a list of it, as a list."""
    if given is None:
        return []
    texts = list(given) if isinstance(given, list | tuple | set) else [given]
    if not all(isinstance(text, str) for text in texts):
        raise InputError(f"{option(name)} must be a list of text, not {as_typed(given)}.")
    return list(dict.fromkeys(texts)) if are_distinct else texts
