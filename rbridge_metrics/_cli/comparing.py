"""`rbridge explain`, `verify`, `reconcile` and `predict`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from rbridge_metrics._cli import options, terminal
from rbridge_metrics._cli.options import Columns, DocumentFlags, File, Reading, items
from rbridge_metrics._errors import InputError
from rbridge_metrics._phrases import counted, listed, option

if TYPE_CHECKING:
    from rbridge_metrics._results.reconciliation import ReconciliationRecord
    from rbridge_metrics._results.verification import VerificationRecord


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
    file: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    /,
    *,
    against: list[str] | None = None,
    within: list[str] | None = None,
    args: Annotated[list[str] | None, Parameter(allow_leading_hyphen=True)] = None,
    rscript: Path | None = None,
    folder: Path | None = None,
    prevalence: float | None = None,
    costs: list[str] | None = None,
    accept: list[str] | None = None,
    ignore: list[str] | None = None,
    tolerance: float = 0.0,
    output: Annotated[list[Path] | None, Parameter(name=("--output", "-o"))] = None,
    save_predictions: Path | None = None,
    save_folds: Path | None = None,
    save_training_rows: Path | None = None,
    save_new_rows: Path | None = None,
    save_parameters: Path | None = None,
    columns: Columns = options.NO_COLUMNS,
    document: DocumentFlags = options.NO_DOCUMENT,
    reading: Reading = options.NO_READING,
) -> int:
    """Run an R script as it is, recompute its figures, and compare a port's predictions with R's.

    Exits with status 1 if they differ, or if something was not covered. This runs the script's
    code, so it must be one you trust.

    Parameters
    ----------
    expected
        An .R, .Rmd or .qmd file, or a CSV, Excel or JSON table of figures.
    file
        The file of the port's predictions. A script can be verified without one.
    against
        Which of the script's predictions the port must equal: an R variable or expression, a
        model's name, or a line. Repeat it for each of several models.
    within
        For a port that cannot be equal row by row, a measure's margin, as auc=0.01. Repeat it for
        several.
    args
        An argument for the script's commandArgs. Repeat it for each, as --args=--year --args 2024.
    rscript
        The Rscript of the R that runs the script. The default is as RBRIDGE_R says.
    folder
        The folder in which the script runs. The default is its own.
    prevalence
        Also try PPV and NPV at this prevalence.
    costs
        Cost of each error as TRUTH:PREDICTED=COST, such as yes:no=5,no:yes=1.
    accept
        The codes of conventions that may explain a difference, as a,b. A failure names them.
    ignore
        The name of a figure to leave out, in which * stands for any text. Repeat it for several.
    tolerance
        The absolute difference that is allowed because the port's predictions were rounded.
    output
        Write a report to this .pdf, .html, .docx, .md or .json file. Repeat the flag for more.
    save_predictions
        Write what R predicted, and for which rows, to this .csv file.
    save_folds
        Write the training and test rows of each of the script's folds to this .csv file.
    save_training_rows
        Write the rows that R's model was fitted to, to this .csv file.
    save_new_rows
        Write the rows that it predicted to this .csv file.
    save_parameters
        Write its coefficients, tuning values, centres and scales to this .csv file.
    """
    if not output and (unused := options.given(document)):
        raise InputError(f"{option(next(iter(unused)))} is for a report. Name one with -o.")
    with terminal.progress():
        from rbridge_metrics._compare.verify import verify
        from rbridge_metrics._report.writing import check_outputs, replace_all, write_report
        from rbridge_metrics._results.records import record_of

        inputs = [each.expanduser() for each in (expected, *([Path(file)] if file else []))]
        check_outputs(output or [], inputs)
        asked = {
            "predictions": save_predictions,
            "folds": save_folds,
            "training_rows": save_training_rows,
            "new_rows": save_new_rows,
            "parameters": save_parameters,
        }
        paths = {_checked(path.expanduser(), inputs): name for name, path in asked.items() if path}
        if len(paths) < len([*filter(None, asked.values())]):
            raise InputError("Save each table in a file of its own.")
        figures: dict[str, Any] = {
            "costs": costs and options.costs_in(costs),
            "prevalence": prevalence,
            "accept": [code for text in accept or () for code in options.items(text)],
        }
        figures |= {"ignore": ignore, "tolerance": tolerance}
        figures |= {"against": against, "rscript": rscript, "folder": folder}
        figures |= {"within": _margins(within), "args": args}
        result = verify(expected, file, **options.arguments(reading, columns), **figures)
        tables, unsaved = {}, []
        for path, name in paths.items():
            try:
                tables[path] = _as_csv(record_of(result), name)
            except InputError as error:  # which must not cost the user the verdict
                unsaved.append(f"{path} was not written. {error}")
        if output:
            write_report(result, output, **options.given(document))
        replace_all(tables)
    _show_verification(record_of(result))
    for message in unsaved:
        terminal.say(message, "yellow")
    if written := [*(output or []), *tables]:
        terminal.say(f"Wrote {', '.join(map(str, written))}.")
    return int(not result.ok)


def _as_csv(result: "VerificationRecord", name: str) -> bytes:
    tables = {
        "predictions": result.predictions,
        "folds": result.folds_table,
        "training_rows": lambda: result.rows("training").reset_index(),
        "new_rows": lambda: result.rows("new").reset_index(),
        "parameters": result.parameters_table,
    }
    table = tables[name]()
    if table.empty:
        raise InputError(f"No {name.replace('_', ' ')} were recorded.")
    return table.to_csv(index=False, lineterminator="\n").encode()


def _show_verification(result: "VerificationRecord") -> None:
    shown, hidden = result.abridged()
    if compared := [each for each in shown if each.status != "not_compared"]:
        columns = {
            "Line": [str(each.line or "") for each in compared],
            "Figure": [each.name for each in compared],
            "R" if result.setup.is_recorded else "Theirs": [each.printed for each in compared],
            "Ours": [each.shown_ours for each in compared],
            "Port": [each.shown_port for each in compared],
            "Status": [each.outcome for each in compared],
        }
        kept = {name: cells for name, cells in columns.items() if any(cells)}
        left = tuple(at for at, name in enumerate(kept) if name in ("Figure", "Status"))
        terminal.table(list(kept), list(map(list, zip(*kept.values(), strict=True))), left=left)
    for (line, call), count in hidden.items():
        terminal.say(f"Line {line}: {counted(count, 'more figure')} of {call} match.", "dim")
    for names, reason in result.by_reason("not_compared", "explained", "unexplained"):
        terminal.say(f"{names}:")
        terminal.say(f"  {reason}", "dim")
    for finding in result.findings:
        terminal.say(finding.message, "yellow")
    for port in (each for each in result.ports if each.findings):
        terminal.say(" ".join(["A is R, and B is the port.", *map(str, port.findings)]), "yellow")
    for note in result.all_notes:
        terminal.say(note)
    terminal.say(
        " ".join(result.verdict), f"bold {'yellow' if result.light == 'amber' else result.light}"
    )


def reconcile(
    a: File,
    b: File,
    /,
    *,
    score: list[str] | None = None,
    predicted: list[str] | None = None,
    probabilities: list[str] | None = None,
    id: list[str] | None = None,
    tolerance: float | None = None,
    relative_tolerance: float = 0.0,
    within: list[str] | None = None,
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
        The largest absolute difference that counts as equal. The default is 1e-6, or less for tiny
        numbers.
    relative_tolerance
        A difference of up to this share of A's value also counts as equal.
    within
        The margin of equivalence of a measure, as auc=0.01. Repeat it for several.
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
            within=_margins(within),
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


def _margins(flags: list[str] | None) -> dict[str, float] | None:
    if not flags:
        return None
    margins = {}
    for text in (item for flag in flags for item in items(flag)):
        name, _, size = text.partition("=")
        try:
            margins[name.strip()] = float(size)
        except ValueError:
            raise InputError(f"Write {option('within')} like auc=0.01, not {text}.") from None
    return margins


def _show_reconciliation(result: "ReconciliationRecord") -> None:
    from rbridge_metrics._core import digits
    from rbridge_metrics._results.frames import named_rows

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
