"""`rbridge explain`, `verify`, `reconcile` and `predict`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from rbridge_metrics._cli import options, terminal
from rbridge_metrics._cli.options import Columns, DocumentFlags, File, Reading, items
from rbridge_metrics._errors import InputError, counted, in_words, listed, option

if TYPE_CHECKING:
    from rbridge_metrics._results.reconciliation import ReconciliationRecord
    from rbridge_metrics._results.verification import VerificationRecord


_MOST_LISTED = 12


def explain(
    file: File,
    /,
    *,
    value: Annotated[str, Parameter(allow_leading_hyphen=True)],
    measure: str | None = None,
    prevalence: float | None = None,
    columns: Columns = options.NO_COLUMNS,
    reading: Reading = options.NO_READING,
) -> int:
    """Say why a number from elsewhere differs from ours. Exits with status 1 if nothing fits.

    Parameters
    ----------
    file
        A file of predictions (- for standard input), or a saved caret train object.
    value
        The number with all the digits that were printed: 0.50, 94%, 3.09e-13 or NA.
    measure
        The measure that the number is said to be. Without it, every measure is tried.
    prevalence
        Also try PPV and NPV at this prevalence.
    """
    with terminal.progress():
        from rbridge_metrics._compare.explain import explain

        arguments = options.arguments(reading, columns)
        result = explain(value, file, measure=measure, prevalence=prevalence, **arguments)
    headline, *lines = repr(result).split("\n")
    colour = {"explained": "green", "too_few_digits": "yellow", "nothing_fits": "red"}
    terminal.say(headline, f"bold {colour[result.status]}")
    for line in lines:
        terminal.say(line)
    return int(result.status == "nothing_fits")


def verify(
    expected: Path,
    file: File,
    /,
    *,
    prevalence: float | None = None,
    costs: list[str] | None = None,
    accept: list[str] | None = None,
    ignore: list[str] | None = None,
    tolerance: float = 0.0,
    output: Annotated[list[Path] | None, Parameter(name=("--output", "-o"))] = None,
    columns: Columns = options.NO_COLUMNS,
    document: DocumentFlags = options.NO_DOCUMENT,
    reading: Reading = options.NO_READING,
) -> int:
    """Compare every figure of an R script or a table with ours.

    Exits with status 1 unless all are equal. The script is run, so it must be one you trust.

    Parameters
    ----------
    expected
        An .R script that reads `data` and ends with its figures, or a CSV, Excel or JSON table.
    file
        The file of predictions.
    prevalence
        Also try PPV and NPV at this prevalence.
    costs
        Cost of each error as TRUTH:PREDICTED=COST, such as yes:no=5,no:yes=1.
    accept
        The codes of conventions that may explain a difference, as a,b. A failure names them.
    ignore
        The name of a figure to leave out, in which * stands for any text. Repeat it for several.
    tolerance
        The absolute difference that is allowed beyond the digits given.
    output
        Write a report to this .pdf, .html, .docx, .md or .json file. Repeat the flag for more.
    """
    if not output and (unused := options.given(document)):
        raise InputError(f"{option(next(iter(unused)))} is for a report. Name one with -o.")
    with terminal.progress():
        from rbridge_metrics._compare.verify import verify
        from rbridge_metrics._report.writing import check_outputs, write_report
        from rbridge_metrics._results.records import record_of

        check_outputs(output or [], [expected, Path(file)])
        figures: dict[str, Any] = {
            "costs": costs and options.costs_in(costs),
            "prevalence": prevalence,
        }
        codes = [code for text in accept or () for code in options.items(text)]
        figures |= {"accept": codes, "ignore": ignore, "tolerance": tolerance}
        result = verify(expected, file, **options.arguments(reading, columns), **figures)
        if output:
            write_report(result, output, **options.given(document))
    _show_verification(record_of(result))
    if output:
        terminal.say(f"Wrote {', '.join(map(str, output))}.")
    return int(not result.ok)


def _show_verification(result: "VerificationRecord") -> None:
    if compared := result.having("match", "explained", "unexplained"):
        rows = [[each.name, each.printed, each.shown_ours, each.outcome] for each in compared]
        terminal.table(["Figure", "Theirs", "Ours", "Status"], rows, left=(0, 3))
    reasons: dict[str, list[str]] = {}
    for each in result.having("not_compared", "explained", "unexplained"):
        lead = f"{each.outcome.capitalize()}. " if each.status == "not_compared" else ""
        reasons.setdefault(lead + each.reason, []).append(each.name)
    for reason, names in reasons.items():
        more = [f"{len(names) - _MOST_LISTED:,} more"] * (len(names) > _MOST_LISTED)
        terminal.say(f"{in_words([*names[:_MOST_LISTED], *more])}:")
        terminal.say(f"  {reason}", "dim")
    for note in result.notes:
        terminal.say(note)
    terminal.say(" ".join(result.verdict), f"bold {result.light}")


def reconcile(
    a: File,
    b: File,
    /,
    *,
    score: list[str] | None = None,
    predicted: list[str] | None = None,
    probabilities: list[str] | None = None,
    id: list[str] | None = None,
    tolerance: float = 1e-6,
    relative_tolerance: float = 0.0,
    truth: str | None = None,
    positive: str | None = None,
    levels: str | None = None,
    task: str | None = None,
    threshold: float | None = None,
    output: Annotated[list[Path] | None, Parameter(name=("--output", "-o"))] = None,
    document: DocumentFlags = options.NO_DOCUMENT,
    reading: Reading = options.NO_READING,
) -> int:
    """Compare two sets of predictions row by row. Exits with status 1 if they differ.

    If the two files name a column differently, give its flag twice: first for A, then for B.

    Parameters
    ----------
    a
        The file of reference predictions.
    b
        The file of the port's predictions.
    score
        The column of scores to compare.
    predicted
        The column of predicted values or classes to compare.
    probabilities
        The columns of class probabilities to compare, as a,b,c.
    id
        The column that pairs the rows, or several, as loan,month. The default is their position.
    tolerance
        The largest absolute difference that counts as equal.
    relative_tolerance
        A difference of up to this share of A's value also counts as equal.
    truth
        The column of observed outcomes, in either file. With it, the metrics are compared too.
    positive
        The event class.
    levels
        All the classes in order, as a,b,c.
    task
        The kind of outcome, if the data leaves it unclear.
    threshold
        The score at which a row changes class. The default is 0.5 for probabilities.
    output
        Write a report to this .pdf, .html, .docx, .md or .json file. Repeat the flag for more.
    """
    if not output and (unused := options.given(document)):
        raise InputError(f"{option(next(iter(unused)))} is for a report. Name one with -o.")
    with terminal.progress():
        from rbridge_metrics import _reconcile
        from rbridge_metrics._report.writing import check_outputs, write_report
        from rbridge_metrics._results.records import record_of

        check_outputs(output or [], [Path(a), Path(b)])
        result = _reconcile.reconcile(
            a,
            b,
            score=score,
            predicted=predicted,
            probabilities=probabilities and [items(each) for each in probabilities],
            id=id,
            tolerance=tolerance,
            relative_tolerance=relative_tolerance,
            truth=truth,
            positive=positive,
            levels=None if levels is None else items(levels),
            task=task,
            threshold=threshold,
            **options.arguments(reading),
        )
        if output:
            write_report(result, output, **options.given(document))
    _show_reconciliation(record_of(result))
    return int(not result.ok)


def _show_reconciliation(result: "ReconciliationRecord") -> None:
    from rbridge_metrics._core import digits
    from rbridge_metrics._results.records import named_rows

    def cell(value: object) -> str:
        return digits.exact(value) if isinstance(value, float) else str(value)

    if len(result.worst) and not result.ok:
        header = [str(name).replace("_", " ").capitalize() for name in result.worst]
        terminal.table(header, [list(map(cell, row)) for row in named_rows(result.worst[:10])])
    if rows := result.metrics_in_words():
        terminal.table(["Measure", "A", "B", "Difference"], rows)
    for finding in result.findings:
        terminal.say(finding.message)
    if "median_difference" in result.summary:
        terminal.say(
            f"The median difference is {digits.figure(result.summary['median_difference'])}."
        )
    terminal.say(" ".join(result.verdict), "bold green" if result.ok else "bold red")


def predict(
    model: Path,
    file: Path,
    /,
    *,
    output: Annotated[Path, Parameter(name=("--output", "-o"))],
    reading: Reading = options.NO_READING,
) -> int:
    """Have R apply a saved model to new rows.

    This runs code from the model's file, so use only files that you trust.

    Parameters
    ----------
    model
        An .rds or .RData file of an lm, glm, caret train, randomForest, ranger or fitted workflow.
    file
        The file of new rows, with the columns that the model was fitted on.
    output
        The .csv file to write, with the rows and their predictions.
    """
    with terminal.progress():
        from rbridge_metrics._predict import predict_in_r
        from rbridge_metrics._report.writing import replace_all

        output = _checked(output.expanduser(), [model.expanduser(), file.expanduser()])
        rows = predict_in_r(model, file, **options.arguments(reading))
        replace_all({output: rows.to_csv(index=False, lineterminator="\n").encode()})
    added = [name for name in rows if str(name).startswith(".pred")]
    terminal.say(f"Wrote {counted(len(rows), 'row')} to {output}, with {listed(added)}.")
    return 0


def _checked(output: Path, inputs: list[Path]) -> Path:
    from rbridge_metrics._report.writing import writing

    with writing(output):
        if output.suffix.lower() != ".csv" or (output.exists() and not output.is_file()):
            raise InputError(f"{output} must be a file ending in .csv.")
        if not output.parent.is_dir():
            raise InputError(f"The folder {output.parent} does not exist. Create it first.")
        if output.exists() and any(each.exists() and output.samefile(each) for each in inputs):
            raise InputError(
                f"{output} is an input, and is never overwritten. Choose another name."
            )
    return output
