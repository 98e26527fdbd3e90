"""A verdict above a table, for notebooks. Text keeps the page's colour, so any theme suits it."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Literal, NamedTuple

Light = Literal["green", "amber", "red", "grey"]

_COLOURS = {"green": "#2e9e6b", "amber": "#d39a1e", "red": "#e0553a", "grey": "#8a939c"}
_CELL = "text-align:left;vertical-align:top;padding:.3em .7em;border-bottom:1px solid #8884"


class Monospace(NamedTuple):
    code: str


Content = str | Monospace | Sequence[str | Monospace]  # several are lines of one cell


def _marked(light: Light) -> str:
    return f"border-left:4px solid {_COLOURS[light]}"


def _content(content: Content) -> str:
    if isinstance(content, Monospace):
        style = "background:none;color:inherit;padding:0;white-space:pre-wrap;font-size:.9em"
        return f'<code style="{style}">{escape(content.code)}</code>'
    return escape(content) if isinstance(content, str) else "<br>".join(map(_content, content))


def notebook_html(
    light: Light,
    verdict: str,
    header: Sequence[str],
    rows: Iterable[tuple[Light, Sequence[Content]]],
    notes: Iterable[str],
) -> str:
    body = "".join(
        f'<tr style="background:none;{_marked(mark)}">'
        + "".join(f'<td style="{_CELL}">{_content(cell)}</td>' for cell in cells)
        + "</tr>"
        for mark, cells in rows
    )
    head = "".join(f'<th style="{_CELL}">{escape(title)}</th>' for title in header)
    style = "border-collapse:collapse;color:inherit;margin-left:2px;table-layout:auto"
    table = f'<table style="{style}"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>'
    # The classes stop a notebook from reading $...$ in a name or a call as mathematics.
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'
        f'<p style="padding:.5em .8em;background:{_COLOURS[light]}26;{_marked(light)}">'
        f"<strong>{escape(verdict)}</strong></p>{table if body else ''}"
        + "".join(f"<p>{escape(note)}</p>" for note in notes)
        + "</div>"
    )
