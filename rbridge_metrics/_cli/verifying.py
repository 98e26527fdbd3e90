"""`rbridge verify`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from rbridge_metrics._cli import options, terminal
from rbridge_metrics._cli.options import Columns, DocumentFlags, File, Reading
from rbridge_metrics._errors import InputError, in_words, option

if TYPE_CHECKING:
    from rbridge_metrics._results.verification import Verification

_MOST_LISTED = 12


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
        from rbridge_metrics._report.writing import check_outputs, write_report
        from rbridge_metrics._verify import api

        check_outputs(output or [], [expected, Path(file)])
        figures = options.Figures(costs=costs, prevalence=prevalence).arguments()
        codes = [code for text in accept or () for code in options.items(text)]
        figures |= {"accept": codes, "ignore": ignore, "tolerance": tolerance}
        result = api.verify(
            expected, file, **columns.arguments(), **figures, **options.given(reading)
        )
        if output:
            write_report(result, output, **options.given(document))
    _show(result)
    if output:
        terminal.say(f"Wrote {', '.join(map(str, output))}.")
    return int(not result.ok)


def _show(result: "Verification") -> None:
    if compared := result._having("match", "explained", "unexplained"):
        rows = [[each.name, each.printed, each.shown_ours, each.outcome] for each in compared]
        terminal.table(["Figure", "Theirs", "Ours", "Status"], rows, left=(0, 3))
    reasons: dict[str, list[str]] = {}
    for each in result._having("not_compared", "explained", "unexplained"):
        lead = f"{each.outcome.capitalize()}. " if each.status == "not_compared" else ""
        reasons.setdefault(lead + each.reason, []).append(each.name)
    for reason, names in reasons.items():
        more = [f"{len(names) - _MOST_LISTED:,} more"] * (len(names) > _MOST_LISTED)
        terminal.say(f"{in_words([*names[:_MOST_LISTED], *more])}:")
        terminal.say(f"  {reason}", "dim")
    for note in result.notes:
        terminal.say(note)
    terminal.say(" ".join(result._verdict()), f"bold {result._light}")
