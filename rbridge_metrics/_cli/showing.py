"""An evaluation on the terminal."""

from typing import Any

import pandas as pd

from rbridge_metrics._cli import terminal
from rbridge_metrics._core import digits
from rbridge_metrics._core.figures import where
from rbridge_metrics._data.labels import is_number
from rbridge_metrics._report.parity_view import parity_lines
from rbridge_metrics._report.view import EvaluationView
from rbridge_metrics._results import overview, storage
from rbridge_metrics._results.evaluation import Evaluation
from rbridge_metrics._results.parity import NO_COUNTERPART, Parity, describe_mismatches

_MODELS_ACROSS = 3


def figures(evaluation: Evaluation) -> None:
    view = EvaluationView(evaluation)
    terminal.say(overview.headline(evaluation._figures, view.setup) + "\n", "bold")
    table = overview.overview(evaluation._figures, view.setup)
    for start in range(0, table.shape[1], _MODELS_ACROSS):
        some = table.iloc[:, start : start + _MODELS_ACROSS]
        terminal.table(
            ["Measure", *some.columns], some.itertuples(), left=range(1 + _MODELS_ACROSS)
        )
    for model in view.detailed_models:
        _classes(view, model)
        _thresholds(view, model)
    for key in ("split", "group", "fold"):
        _by(view, key)
    if forest := view.comparison_forest(view.setup.lead_measure or ""):
        rows = [
            (
                line.name,
                digits.figure(pair.difference),
                digits.span(pair.low, pair.high),
                digits.p_value(pair.p_value),
                digits.p_value(pair.p_adjusted),
                pair.method or "",
            )
            for line in forest.lines
            for pair in [line.row]
        ]
        terminal.table([forest.title, "Difference", "Interval", "p", "Adjusted", "Test"], rows)
    if evaluation.conclusion:
        terminal.say(evaluation.conclusion)


def _classes(view: EvaluationView, model: str) -> None:
    if view.setup.levels and (matrix := view.matrix(model)):
        rows = [
            [
                label,
                *(f"{digits.amount(n)} {matrix.role(i, j)}".strip() for j, n in enumerate(counts)),
            ]
            for i, (label, counts) in enumerate(zip(matrix.labels, matrix.counts, strict=True))
        ]
        terminal.table([f"{model}: predicted \\ truth", *matrix.labels], rows)
    if view.setup.positive is None and (classes := view.class_table(model)):
        rows = [
            [first.label or f"{first.average} average", *(_estimate(row) for row in cells)]
            for first, cells in classes
        ]
        terminal.table([model, *(measure.title for measure in view.class_measures)], rows)


def _thresholds(view: EvaluationView, model: str) -> None:
    rows = [
        [view.rule_title(row.rule), digits.cutoff(row.threshold)]
        + [digits.figure(value) for value in (row.sensitivity, row.specificity, row.precision)]
        for row in view.rows("thresholds", model)
    ]
    if rows:
        header = [
            f"{model}: tuned on these rows",
            "Threshold",
            "Sensitivity",
            "Specificity",
            "Precision",
        ]
        terminal.table(header, rows)


def _by(view: EvaluationView, key: str) -> None:
    places: dict[str, dict[str, Any]] = {label: {key: label} for label in view.labels(key)}
    if key == "fold" and places:
        places = {label: place | {"scope": "fold"} for label, place in places.items()}
        places |= {"mean of folds": {"scope": "fold_mean"}, "pooled": {}}
    rows = [
        [label, model, *(_estimate(view.figure(model, h.measure, **place)) for h in view.headlines)]
        for label, place in places.items()
        for model in view.detailed_models
    ]
    if rows:
        titles = [row.title for row in view.headlines]
        terminal.table([key.capitalize(), "Model", *titles], rows, left=(0, 1))


def _estimate(row: Any) -> str:
    return "" if row is None else overview.estimate(row)


def parity(evaluation: Evaluation, result: Parity) -> None:
    def line(title: Any, row: Any, checks: int) -> list[Any]:
        numbers = [digits.exact(row.python), digits.exact(row.r)]
        return [title, *numbers, f"{checks:,}", row.status, row.r_call]

    drop_ins = where(result._checks, part="drop_in")
    own = [check for check in result._checks if check.part != "drop_in"]
    lines = list(parity_lines(own, evaluation._setup))
    header, left = ["Figure", "Python", "R", "Checks", "Status", "R call"], (0, 4, 5)
    shown = slice(None if terminal.is_wide() else -1)  # folded R calls are unreadable
    rows = [line(each.title, each.example, each.checks)[shown] for each in lines]
    terminal.table(header[shown], rows, left)
    if drop_ins:
        rows = [
            [*line(row.model, row, 1), row.note or ""]
            if row.status != NO_COUNTERPART
            else [row.model, "", "", "0", row.status, row.r_call, row.note]
            for row in drop_ins
        ]
        terminal.table(["Drop-ins", *header[1:], "Note"], rows, (*left, 6))
    for each in lines:
        for reason in each.reasons:
            terminal.say(
                f"{each.title}, known difference in {each.known:,} of its checks: {reason}"
            )


def for_programs(evaluation: Evaluation, table: pd.DataFrame, format: str) -> None:
    if format == "json":
        text = storage.to_json(evaluation)
    else:
        text = table.map(_inert).to_csv(index=False, lineterminator="\n")
    terminal.write(text)


def _inert(value: Any) -> Any:
    """A spreadsheet runs text that begins like a formula, unless an apostrophe leads it."""
    is_formula = isinstance(value, str) and value.startswith(tuple("=+-@\t\r"))
    return f"'{value}" if is_formula and not is_number(value) else value


def cautions(evaluation: Evaluation) -> None:
    for finding in evaluation.findings:
        terminal.warn(finding.message, "Finding")


def verdicts(evaluation: Evaluation, aside: bool = False) -> None:
    """With `aside`, standard output is for a program, and only failures are told."""
    several = len(evaluation._setup.models) > 1
    lines = [
        (
            gate.met,
            f"{gate.requirement} is {'met' if gate.met else 'NOT met'}"
            f"{f' by {gate.model}' if several else ''} ({digits.figure(gate.value)}).",
        )
        for gate in evaluation._gates
    ]
    if (result := evaluation.parity) is not None:
        lines.append((result.ok, f"{describe_mismatches(result)}\n{result}".strip()))
    for passed, line in lines:
        if not aside:
            terminal.say(line, "bold green" if passed else "bold red")
        elif not passed:
            terminal.warn(line)
