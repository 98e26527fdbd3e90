"""Shows a verification or a reconciliation on the terminal."""

from typing import TYPE_CHECKING

from rbridge_metrics._cli import terminal
from rbridge_metrics._phrases import counted

if TYPE_CHECKING:
    from rbridge_metrics._results.reconciliation import ReconciliationRecord
    from rbridge_metrics._results.verification import VerificationRecord


def verification(result: "VerificationRecord") -> None:
    _figures(result)
    for names, reason in result.by_reason("not_compared", "explained", "unexplained"):
        terminal.say(f"{names}:")
        terminal.say(f"  {reason}", "dim")
    for finding in result.findings:
        terminal.say(finding.message, "yellow")
    for port in result.ports:
        if port.findings:
            findings = " ".join(map(str, port.findings))
            terminal.say(f"A is R, and B is the port. {findings}", "yellow")
    for note in result.all_notes:
        terminal.say(note)
    colour = "yellow" if result.light == "amber" else result.light
    terminal.say(" ".join(result.verdict), f"bold {colour}")


def _figures(result: "VerificationRecord") -> None:
    """Show the figures that were compared, without the columns that are empty."""
    shown, hidden = result.abridged()
    compared = [figure for figure in shown if figure.status != "not_compared"]
    if compared:
        columns = {
            "Line": [str(figure.line or "") for figure in compared],
            "Figure": [figure.name for figure in compared],
            "R" if result.setup.is_recorded else "Theirs": [figure.printed for figure in compared],
            "Ours": [figure.shown_ours for figure in compared],
            "Port": [figure.shown_port for figure in compared],
            "Status": [figure.outcome for figure in compared],
        }
        kept = {title: cells for title, cells in columns.items() if any(cells)}
        left = [index for index, title in enumerate(kept) if title in ("Figure", "Status")]
        terminal.table(list(kept), zip(*kept.values(), strict=True), left=left)
    for (line, call), count in hidden.items():
        terminal.say(f"Line {line}: {counted(count, 'more figure')} of {call} match.", "dim")


def reconciliation(result: "ReconciliationRecord") -> None:
    from rbridge_metrics._core import digits
    from rbridge_metrics._results.frames import named_rows

    def cell(value: object) -> str:
        return digits.exact(value) if isinstance(value, float) else str(value)

    if len(result.worst) and not result.ok:
        header = [str(name).replace("_", " ").capitalize() for name in result.worst]
        terminal.table(header, [list(map(cell, row)) for row in named_rows(result.worst[:10])])
    metrics = result.metrics_in_words()
    if metrics:
        terminal.table(["Measure", "A", "B", "Difference"], metrics)
    for finding in result.findings:
        terminal.say(finding.message)
    if "median_difference" in result.summary:
        median = digits.figure(result.summary["median_difference"])
        terminal.say(f"The median difference is {median}.")
    terminal.say(" ".join(result.verdict), "bold green" if result.ok else "bold red")
