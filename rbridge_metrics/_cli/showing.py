"""Shows an evaluation on the terminal."""

from typing import Any

from rbridge_metrics._cli import terminal
from rbridge_metrics._core.predictions import present
from rbridge_metrics._data.labels import is_number
from rbridge_metrics._report.check_tables import drop_ins
from rbridge_metrics._report.grid import Entry, Grid
from rbridge_metrics._report.view import EvaluationView
from rbridge_metrics._results import display, storage
from rbridge_metrics._results.evaluation import EvaluationRecord
from rbridge_metrics._results.frames import from_records
from rbridge_metrics._results.overview import headline
from rbridge_metrics._results.parity import describe_mismatches

_STYLES = {"pending": "bold", "green": "bold green", "amber": "bold yellow", "red": "bold red"}


def _show(*grids: Grid | None, asides: bool = True) -> None:
    """Print tables. Minor columns need a wide terminal, since folded ones are unreadable."""

    def text(entry: Entry) -> str:
        return f"{entry.text} ({entry.aside})" if entry.aside and asides else entry.text

    for grid in filter(None, grids):
        kept = {
            column: heading
            for column, heading in enumerate(grid.headings)
            if heading.forest is None and (terminal.is_wide() or not heading.is_minor)
        }
        headings = list(kept.values())
        left = [
            0,
            *(index for index, heading in enumerate(headings) if "text" in heading.css_class),
        ]
        if grid.caption:
            terminal.say(grid.caption)
        terminal.table(
            [text(Entry(heading.title, heading.aside)) for heading in headings],
            ([text(row.entries[column]) for column in kept] for row in grid.rows),
            left=left,
        )
        notes = grid.notes if asides else grid.remarks
        for note in notes:
            terminal.say(note)
        if notes:
            terminal.say()


def figures(evaluation: EvaluationRecord) -> None:
    view, is_wide = EvaluationView(evaluation), terminal.is_wide()
    terminal.say(headline(evaluation.figures, view.setup) + "\n", "bold")
    _show(*view.all_figures(view.setup.models))
    for model in view.detailed_models:
        matrix = view.matrix(model)
        if matrix:
            _show(matrix.grid(model))
        classes = view.classes(model) if view.setup.positive is None else None
        _show(classes, view.tuned_thresholds(model), asides=is_wide)
    splits = [at_horizon.splits(view.detailed_models) for at_horizon in view.by_horizon]
    _show(view.at_thresholds(), *splits, *view.groups(), asides=is_wide)
    for at_horizon in view.by_horizon:
        _show(*map(at_horizon.folds, view.detailed_models))
    _show(view.changes())
    if view.labels("fold"):
        terminal.say("caret prints the mean of folds; the other tables pool the folds' rows.\n")
    _show(*view.comparisons()[:1])
    if view.setup.conclusion:
        terminal.say(view.setup.conclusion)


def parity(evaluation: EvaluationRecord) -> None:
    view = EvaluationView(evaluation)
    _show(view.checks(), drop_ins(view))


def for_programs(evaluation: EvaluationRecord, table: str, format: str) -> None:
    """Write the whole evaluation as JSON, or one table, `metrics` or `parity`, as CSV."""
    if format == "json":
        text = storage.to_json(evaluation)
    else:
        rows = evaluation.figures if table == "metrics" else present(evaluation.parity).checks
        text = from_records(table, rows).map(_inert).to_csv(index=False, lineterminator="\n")
    terminal.write(text)


def _inert(value: Any) -> Any:
    """Return text that a spreadsheet would run as a formula with an apostrophe before it."""
    is_formula = isinstance(value, str) and value.startswith(tuple("=+-@\t\r"))
    return f"'{value}" if is_formula and not is_number(value) else value


def cautions(evaluation: EvaluationRecord, with_intervals: bool = True) -> None:
    for finding in evaluation.findings:
        if with_intervals or finding.code != "unreliable_interval":
            terminal.warn(finding.message, "Finding")


def verdicts(evaluation: EvaluationRecord, aside: bool = False) -> None:
    """Print the missed gates, a count of the rest, and R's verdict.

    With `aside`, only failures are told, on standard error.
    """
    lines = display.gates_in_brief(evaluation.gates, evaluation.setup)
    if (result := evaluation.parity) is not None:
        told = f"{describe_mismatches(result)}\n{result}".strip()
        lines.append(("green" if result.ok else "red", told))
    for light, line in lines:
        if not aside:
            terminal.say(line, _STYLES[light])
        elif light in ("red", "amber"):
            terminal.warn(line)
