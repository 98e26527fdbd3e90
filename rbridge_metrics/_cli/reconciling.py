"""`rbridge reconcile`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from rbridge_metrics._cli import options, terminal
from rbridge_metrics._cli.options import DocumentFlags, File, Reading, Task, items
from rbridge_metrics._errors import InputError, option

if TYPE_CHECKING:
    from rbridge_metrics._results.reconciliation import Reconciliation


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
    task: Task | None = None,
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
        from rbridge_metrics._reconcile import api
        from rbridge_metrics._report.writing import check_outputs, write_report

        check_outputs(output or [], [Path(a), Path(b)])
        result = api.reconcile(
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
            **options.given(reading),
        )
        if output:
            write_report(result, output, **options.given(document))
    _show(result)
    return int(not result.ok)


def _show(result: "Reconciliation") -> None:
    from rbridge_metrics._core import digits
    from rbridge_metrics._results import overview
    from rbridge_metrics._results.tables import records

    def cell(value: object) -> str:
        return digits.exact(value) if isinstance(value, float) else str(value)

    if len(result.worst) and not result.ok:
        header = [str(name).replace("_", " ").capitalize() for name in result.worst]
        terminal.table(header, [list(map(cell, row)) for row in records(result.worst[:10])])
    if len(result.metrics):
        rows = [
            [overview.title(row), *map(digits.figure, (row.a, row.b, row.difference))]
            for row in records(result.metrics)
        ]
        terminal.table(["Measure", "A", "B", "Difference"], rows)
    for finding in result.findings:
        terminal.say(finding.message)
    if "median_difference" in result.summary:
        terminal.say(
            f"The median difference is {digits.figure(result.summary['median_difference'])}."
        )
    terminal.say(" ".join(result._verdict()), "bold green" if result.ok else "bold red")
