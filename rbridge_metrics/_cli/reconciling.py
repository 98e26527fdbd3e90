"""`rbridge reconcile`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from rbridge_metrics._cli import options, terminal
from rbridge_metrics._cli.options import Document, File, Reading, Task, items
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
    document: Document = options.NO_DOCUMENT,
    reading: Reading = options.NO_READING,
) -> int:
    """Compare two sets of predictions row by row; exit 1 if they differ.

    Where the files call a column differently, give its flag twice: for A, then for B.

    Parameters
    ----------
    a
        The reference predictions.
    b
        Those of the port.
    score
        Column of scores to compare.
    predicted
        Column of predicted values or classes to compare.
    probabilities
        Columns of class probabilities to compare: a,b,c.
    id
        Column by which rows are paired, or several: loan,month. Without it, by position.
    tolerance
        The largest absolute difference that still counts as equal.
    relative_tolerance
        A difference of up to this share of A's value also counts as equal.
    truth
        Column of either file; adds the metrics side by side.
    positive
        The event class.
    levels
        All classes, in order: a,b,c.
    task
        Needed only where it cannot be told from the data.
    threshold
        Where a score changes class; 0.5 for probabilities.
    output
        A .pdf, .html, .docx, .md or .json file. Repeatable.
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
