"""Results in a notebook. Colours are translucent or the theme's own, to suit light and dark."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import TYPE_CHECKING

from rbridge_metrics._core import digits
from rbridge_metrics._results import overview
from rbridge_metrics._results.lights import told
from rbridge_metrics._results.tables import records

if TYPE_CHECKING:
    from rbridge_metrics._results.evaluation import Evaluation
    from rbridge_metrics._results.reconciliation import Reconciliation

_COLOURS = {"green": "#009e73", "amber": "#e69f00", "red": "#d55e00"}
_MOST_LIGHTS = 12


def lit(light: str, words: str, grounds: str = "") -> str:
    colour = _COLOURS[light]
    look = f"margin:4px 0;padding:4px 10px;border-left:4px solid {colour};background:{colour}22"
    return f'<div style="{look}"><strong>{escape(words)}</strong> {escape(grounds)}</div>'


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        look = "text-align:left;padding:2px 12px 2px 6px;font-variant-numeric:tabular-nums"
        return "".join(f'<{tag} style="{look}">{escape(each)}</{tag}>' for each in cells)

    body = "".join(f"<tr>{line('td', row)}</tr>" for row in rows)
    head = f"<thead><tr>{line('th', header)}</tr></thead>"
    return f'<table style="margin:8px 0">{head}<tbody>{body}</tbody></table>' if body else ""


def listing(remarks: Iterable[object]) -> str:
    items = "".join(f"<li>{escape(str(each))}</li>" for each in remarks if each)
    return items and f"<ul>{items}</ul>"


def framed(*parts: str) -> str:
    """The classes stop a notebook from reading $...$ in a label as mathematics."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def of_evaluation(evaluation: "Evaluation") -> str:
    setup, parity = evaluation._setup, evaluation.parity
    gates = sorted(evaluation._gates, key=lambda gate: (gate.met, gate.light != "red"))
    lights = [
        lit(gate.light, f"{gate.light.capitalize()}:", told(gate, setup))
        for gate in gates[:_MOST_LIGHTS]
    ]
    if len(gates) > _MOST_LIGHTS:
        lights.append(f"<p><code>requirements</code> has all {len(gates):,}.</p>")
    if parity is not None:
        words, grounds = parity._verdict
        lights.append(lit("green" if parity.ok else "red", f"{words}.", grounds))
    headlines = setup.shown.get("headlines", ())
    ordered = sorted(evaluation._figures, key=lambda row: row.measure not in headlines)
    figures = overview.overview(ordered, setup)
    return framed(
        f"<p><strong>{escape(overview.headline(evaluation._figures, setup))}</strong></p>",
        *lights,
        listing([evaluation.conclusion, *evaluation.findings]),
        table(["Measure", *figures.columns], figures.itertuples()),
    )


def of_reconciliation(result: "Reconciliation") -> str:
    metrics = [
        [overview.title(row), *map(digits.figure, (row.a, row.b, row.difference))]
        for row in records(result.metrics)
    ]
    return framed(
        lit("green" if result.ok else "red", *result._verdict()),
        listing(result.findings),
        table(["Measure", "A", "B", "B − A"], metrics),
    )
