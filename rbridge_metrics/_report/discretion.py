"""A result that says no more about a person than a document must.

Every document is made from what `for_pages` returns, and every attachment from `for_attachment`.
No id is left, and a split, group, fold or grade of fewer than five persons keeps only its size.
"""

import math
import re
from dataclasses import replace

from rbridge_metrics._phrases import counted
from rbridge_metrics._report import small_parts
from rbridge_metrics._results.evaluation import EvaluationRecord
from rbridge_metrics._results.reconciliation import ReconciliationRecord
from rbridge_metrics._results.records import FEWEST_SHOWN
from rbridge_metrics._results.storage import AnyRecord
from rbridge_metrics._results.verdicts import FigureVerdict, PortVerdict
from rbridge_metrics._results.verification import VerificationRecord

MOST_ROWS_LISTED = 10  # of those that differ


def for_pages(result: AnyRecord) -> AnyRecord:
    if isinstance(result, EvaluationRecord):
        return small_parts.withheld(result)
    if isinstance(result, ReconciliationRecord):
        return _without_ids(result, MOST_ROWS_LISTED)
    return _without_the_script(result)


def for_attachment(shown: AnyRecord) -> AnyRecord:
    """Return the result of `for_pages` without the values behind its charts."""
    return small_parts.without_single_rows(shown) if isinstance(shown, EvaluationRecord) else shown


def _without_ids(result: ReconciliationRecord, most_rows: int) -> ReconciliationRecord:
    """Return it with row numbers for ids, and only so many of the rows that differ."""
    notes = [
        note.replacing(values=note.values | {"ids": []}) if "ids" in note.values else note
        for note in result.notes
    ]
    return replace(
        result,
        notes=notes,
        worst=result.worst.assign(id=result.worst_rows)[:most_rows],
        unmatched=result.unmatched.assign(id=None),
        points=result.points.drop(columns="id", errors="ignore"),
        names_rows=False,
    )


def _without_the_script(result: VerificationRecord) -> VerificationRecord:
    """Return it without the script's comments, constants, printed text and warnings.

    Any of those may hold anything.
    """
    setup = result.setup
    names = {label: f"small part {number}" for number, label in enumerate(setup.small, start=1)}
    code = None if setup.script is None else " ".join(shown.code for shown in setup.statements)
    arguments = setup.arguments | ({"args": "withheld"} if "args" in setup.arguments else {})
    warned = counted(len(result.warnings), "warning")
    return replace(
        result,
        setup=replace(
            setup,
            script=None,
            splits=[names.get(label, label) for label in setup.splits],
            arguments=_without_labels(arguments) if names else arguments,
            small=[],
        ),
        ports=[_port(port, names) for port in result.ports],
        verdicts=[_figure(figure, names, code) for figure in result.verdicts],
        warnings=(f"R gave {warned}, whose text is withheld.",) if result.warnings else (),
        about_rows=tuple(small_parts.renamed_in(note, names, names) for note in result.about_rows),
    )


def _without_labels(arguments: dict[str, object]) -> dict[str, object]:
    """Return the arguments less those whose values may be the name of a small split."""
    naming = ("development", "main_split", "split_order", "ignore")
    return {name: value for name, value in arguments.items() if name not in naming}


def _port(port: PortVerdict, names: dict[str, str]) -> PortVerdict:
    """Return a port's verdict without any row, and without its points if its split is small."""
    compared = [_without_ids(_without_few(comparison), most_rows=0) for comparison in port.compared]
    if port.split not in names:
        return replace(port, compared=compared)
    compared = [replace(comparison, points=comparison.points[:0]) for comparison in compared]
    return replace(port, split=names[port.split], compared=compared)


def _without_few(result: ReconciliationRecord) -> ReconciliationRecord:
    """Return it without findings on what a few rows share, which would tell of those persons."""
    notes = [
        note
        for note in result.notes
        if note.code != "rows_share" or note.values["rows"] >= FEWEST_SHOWN
    ]
    return replace(result, notes=notes)


def _figure(figure: FigureVerdict, names: dict[str, str], code: str | None) -> FigureVerdict:
    """Keep the verdict, but not the name or the values of what may be a single person's number.

    `code` has the statements that are shown, if the figures are a script's.
    """
    small = [names[label] for label in figure.about if label in names]
    if figure.rows is not None and figure.rows < FEWEST_SHOWN:
        small.append(f"fewer than {FEWEST_SHOWN} rows")
    # One that was not reproduced may be of any rows, however few.
    if small or (figure.is_by_hand and figure.rows is None):
        return figure._replace(
            name=f"A figure of {small[0]}" if small else _name_if_in(code, figure),
            title="",
            printed="withheld",
            theirs=math.nan,
            ours=math.nan,
            port=math.nan,
            about=tuple(names.get(label, label) for label in figure.about),
            note="" if small else figure.note,
        )
    return figure._replace(name=_name_if_in(code, figure)) if figure.is_by_hand else figure


def _name_if_in(code: str | None, figure: FigureVerdict) -> str:
    """Return the parts of a figure's name that are in the statements.

    Any other part came from the data, or from a variable's value.
    """
    parts = figure.name.split(" / ")
    kept = [part for part in parts if part in (code or "") or re.fullmatch(r"\[\d+\]", part)]
    return " / ".join(kept) or figure.measure or "A number"
