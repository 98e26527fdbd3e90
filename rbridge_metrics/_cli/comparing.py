"""`rbridge explain`, `verify`, `reconcile` and `predict`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from rbridge_metrics._cli import forms, options, showing_comparisons, terminal
from rbridge_metrics._cli.forms import items
from rbridge_metrics._cli.options import Columns, DocumentFlags, File, Reading
from rbridge_metrics._errors import InputError
from rbridge_metrics._phrases import counted, listed, option

if TYPE_CHECKING:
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
    options.refuse_without_report(document, output)
    with terminal.progress():
        from rbridge_metrics._compare.verify import verify
        from rbridge_metrics._report.replacing import replace_all
        from rbridge_metrics._report.writing import check_outputs, write_report
        from rbridge_metrics._results.records import record_of

        inputs = [Path(path).expanduser() for path in (expected, file) if path]
        check_outputs(output or [], inputs)
        asked = {
            "predictions": save_predictions,
            "folds": save_folds,
            "training_rows": save_training_rows,
            "new_rows": save_new_rows,
            "parameters": save_parameters,
        }
        asked = {name: path for name, path in asked.items() if path}
        paths = {_csv_path(path, inputs): name for name, path in asked.items() if path}
        if len(paths) < len(asked):
            raise InputError("Save each table in a file of its own.")
        result = verify(
            expected,
            file,
            costs=forms.costs_in(costs) if costs else None,
            prevalence=prevalence,
            accept=forms.all_items(accept or []),
            ignore=ignore,
            tolerance=tolerance,
            against=against,
            rscript=rscript,
            folder=folder,
            within=_margins(within),
            args=args,
            **options.arguments(reading, columns),
        )
        tables = {}
        unsaved = []
        for path, name in paths.items():
            try:
                tables[path] = _as_csv(record_of(result), name)
            except InputError as error:  # which must not cost the user the verdict
                unsaved.append(f"{path} was not written. {error}")
        if output:
            write_report(result, output, **options.given(document))
        replace_all(tables)
    showing_comparisons.verification(record_of(result))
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
    options.refuse_without_report(document, output)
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
            probabilities=probabilities and [items(text) for text in probabilities],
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
    showing_comparisons.reconciliation(record_of(result))
    return int(not result.ok)


def _margins(flags: list[str] | None) -> dict[str, float] | None:
    if not flags:
        return None
    margins = {}
    for text in forms.all_items(flags):
        name, _, size = text.partition("=")
        try:
            margins[name.strip()] = float(size)
        except ValueError:
            raise InputError(f"Write {option('within')} like auc=0.01, not {text}.") from None
    return margins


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
        from rbridge_metrics._report.replacing import replace_all

        output = _csv_path(output, [model.expanduser(), file.expanduser()])
        rows = predict_in_r(model, file, **options.arguments(reading))
        replace_all({output: rows.to_csv(index=False, lineterminator="\n").encode()})
    added = [name for name in rows if str(name).startswith(".pred")]
    terminal.say(f"Wrote {counted(len(rows), 'row')} to {output}, with {listed(added)}.")
    return 0


def _csv_path(output: Path, inputs: list[Path]) -> Path:
    """Return the path of a table to write, and refuse it before any work if it will not do."""
    from rbridge_metrics._report.replacing import writing

    output = output.expanduser()

    with writing(output):
        if output.suffix.lower() != ".csv" or (output.exists() and not output.is_file()):
            raise InputError(f"{output} must be a file ending in .csv.")
        if not output.parent.is_dir():
            raise InputError(f"The folder {output.parent} does not exist. Create it first.")
        if output.exists() and any(
            source.exists() and output.samefile(source) for source in inputs
        ):
            raise InputError(
                f"{output} is an input, and is never overwritten. Choose another name."
            )
    return output
