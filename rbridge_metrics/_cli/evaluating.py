"""`rbridge report`, `metrics`, `check` and `measures`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from rbridge_metrics._cli import options, terminal
from rbridge_metrics._cli.options import (
    Columns,
    DocumentFlags,
    Figures,
    File,
    Outputs,
    ReaderFlags,
    Reading,
)
from rbridge_metrics._errors import InputError, RFailedError, RUnavailableError
from rbridge_metrics._phrases import option
from rbridge_metrics._spec import Spec

if TYPE_CHECKING:
    from rbridge_metrics._intake.dataset import Dataset
    from rbridge_metrics._results.evaluation import EvaluationRecord


Format = Literal["table", "csv", "json", "markdown"]


def report(
    file: File,
    /,
    *,
    output: Outputs,
    no_r: Annotated[bool, Parameter(show_default=False)] = False,
    columns: Columns = options.NO_COLUMNS,
    figures: Figures = options.NO_FIGURES,
    document: DocumentFlags = options.NO_DOCUMENT,
    readers: ReaderFlags = options.NO_READERS,
    reading: Reading = options.NO_READING,
) -> int:
    """Evaluate predictions, have R check the figures, and write a report.

    Parameters
    ----------
    file
        Predictions (- for standard input), a saved caret or tidymodels result, or a saved .json.
    output
        A .pdf, .html, .docx, .md, .json or .R file to write. Repeat the flag for more.
    no_r
        Do not check against R.
    """
    arguments = options.arguments(reading, columns, figures)
    is_saved = file.lower().endswith(".json") and "truth" not in arguments
    if not (no_r or is_saved):
        _start_r(arguments)
    with terminal.progress():
        from rbridge_metrics._cli import showing
        from rbridge_metrics._evaluate.api import read_and_evaluate
        from rbridge_metrics._report.relabelling import labels_in
        from rbridge_metrics._report.rendering import prepare
        from rbridge_metrics._report.writing import check_outputs, write_report
        from rbridge_metrics._results.evaluation import Evaluation

        check_outputs(output, [Path(file)])
        if is_saved:
            evaluation = _saved(file, arguments)
        else:
            datasets, evaluation = read_and_evaluate(Spec(file, **arguments))
            if not no_r:
                prepare([path.suffix.lower() for path in output])
                evaluation = _checked_if_r_is_there(datasets, evaluation)
        for_readers = readers.arguments
        if readers.labels:
            for_readers["labels"] = labels_in(readers.labels, evaluation.setup)
        write_report(Evaluation(evaluation), output, **options.given(document), **for_readers)
    showing.cautions(evaluation, with_intervals=False)  # the report marks those that it shows
    showing.verdicts(evaluation)
    terminal.say(f"Wrote {', '.join(map(str, output))}.")
    return exit_status(evaluation)


def metrics(
    file: File,
    /,
    *,
    format: Format = "table",
    columns: Columns = options.NO_COLUMNS,
    figures: Figures = options.NO_FIGURES,
    reading: Reading = options.NO_READING,
) -> int:
    """Print the figures, without R.

    Parameters
    ----------
    file
        A file of predictions, or - for standard input.
    format
        table has the main figures, csv all of them, json the evaluation, and markdown the report.
    """
    with terminal.progress():
        from rbridge_metrics._cli import showing
        from rbridge_metrics._evaluate.api import read_and_evaluate

        _, evaluation = read_and_evaluate(
            Spec(file, **options.arguments(reading, columns, figures))
        )
    if format == "table":
        showing.figures(evaluation)
    elif format == "markdown":
        _write_markdown(evaluation)
    else:
        showing.for_programs(evaluation, "metrics", format)
    showing.cautions(evaluation)
    showing.verdicts(evaluation, aside=format != "table")
    return exit_status(evaluation)


def check(
    file: File,
    /,
    *,
    all: Annotated[bool, Parameter(show_default=False)] = False,
    format: Format = "table",
    columns: Columns = options.NO_COLUMNS,
    figures: Figures = options.NO_FIGURES,
    reading: Reading = options.NO_READING,
) -> int:
    """Have R recompute the figures, and print both values and whether they agree.

    Parameters
    ----------
    file
        A file of predictions, or - for standard input.
    all
        Also compare every statistic of the caret and ROCR drop-ins with R on these rows.
    format
        table has a line per measure, csv every check, json the evaluation, and markdown the report.
    """
    arguments = options.arguments(reading, columns, figures)
    _start_r(arguments)
    with terminal.progress():
        from rbridge_metrics._cli import showing
        from rbridge_metrics._evaluate.api import checked, read_and_evaluate

        evaluation = checked(*read_and_evaluate(Spec(file, **arguments)), everything=all)
    if format == "table":
        showing.parity(evaluation)
    elif format == "markdown":
        _write_markdown(evaluation)
    else:
        showing.for_programs(evaluation, "parity", format)
    showing.cautions(evaluation)
    showing.verdicts(evaluation, aside=format != "table")
    return exit_status(evaluation)


def measures() -> int:
    """List the measures, with their formulas."""
    from rbridge_metrics._tasks.registry import every_measure

    rows = [
        (", ".join((measure.name, *measure.aliases)), measure.family, measure.info.formula)
        for measure in every_measure()
    ]
    terminal.table(("Name", "Family", "Formula"), rows, left=(0, 1, 2))
    return 0


def exit_status(evaluation: "EvaluationRecord") -> int:
    r_disagrees = evaluation.parity is not None and not evaluation.parity.ok
    return int(r_disagrees or any(gate.light == "red" for gate in evaluation.gates))


def _write_markdown(evaluation: "EvaluationRecord") -> None:
    from rbridge_metrics._report.rendering import Rendering

    terminal.write(Rendering(evaluation).markdown)


def _start_r(arguments: dict[str, Any]) -> None:
    """Have R load its packages on one core while Python reads and computes on another."""
    from rbridge_metrics import _r

    is_scored = "score" in arguments or "probabilities" in arguments
    if "time" in arguments:
        _r.start_early(["survival", "riskRegression"])
    else:
        _r.start_early(["caret", "ROCR", "pROC"] if is_scored else ["caret"])


def _checked_if_r_is_there(
    datasets: "list[Dataset]", evaluation: "EvaluationRecord"
) -> "EvaluationRecord":
    from rbridge_metrics._evaluate.api import checked

    try:
        return checked(datasets, evaluation)
    except RFailedError:
        raise
    except RUnavailableError as error:
        terminal.warn(f"The report is not checked against R. {error}")
        return evaluation


def _saved(file: str, arguments: dict[str, Any]) -> "EvaluationRecord":
    """Return a saved evaluation, judged by any further requirements."""
    from rbridge_metrics._results import gates, loading, records
    from rbridge_metrics._results.requirement import parse_requirements

    required = []
    for name in ("require", "warn"):
        required += parse_requirements(name, arguments.pop(name, None))
    if arguments:
        raise InputError(
            f"{option(next(iter(arguments)))} cannot change a saved evaluation. Leave it out, or "
            f"start from the predictions and name {option('truth')}."
        )
    return gates.with_gates(records.record_of(loading.load(file)), required)
