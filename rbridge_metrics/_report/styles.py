"""Works out how each element of a report looks, from the report's own CSS.

Word and Markdown then follow the same stylesheet as HTML and PDF, a user's `extra.css` included.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import cssselect2
import tinycss2
from tinycss2.color3 import RGBA, parse_color

from rbridge_metrics._report.blocks import Look

_DEFAULTS = """
html, body, header, footer, main, section, article, aside, div, p, h1, h2, h3, h4, h5, h6, ul, ol,
li, dl, dt, dd, figure, figcaption, blockquote, pre, details, summary, table, caption, tr, hr
  { display: block }
head, script, style, template, svg, [hidden] { display: none }
.page-only { display: none !important }
nav, :is(h2, h3, h4):has(+ nav) { display: none }
h1, h2, h3, h4, h5, h6, b, strong, th, dt { font-weight: bold }
i, em { font-style: italic }
pre { white-space: pre }
"""
_INHERITED = ("--", "font-weight", "font-style", "text-align", "white-space")
_SHORTHANDS = {"font": "font-size", "background": "background-color"}
_LIGHTS = (  # by the classes of a cell, or of a verdict
    ({"light", "red"}, "red"),
    ({"light", "amber"}, "amber"),
    ({"light", "green"}, "green"),
    ({"verdict", "fail"}, "red"),
    ({"verdict", "unchecked"}, "amber"),
    ({"verdict", "pass"}, "green"),
    ({"line"}, ""),  # below a verdict, which does not share its light
)
_VARIABLE = re.compile(r"var\((--[\w-]+)\)")
_INLINE = 2  # the origin of a `style` attribute, which comes after our defaults and the page's CSS


@dataclass(frozen=True)
class Style:
    """The computed style of one element: its look, and its CSS properties as text."""

    look: Look = field(default_factory=Look)
    values: dict[str, str] = field(default_factory=dict)
    root_size: float = Look.size

    def __getitem__(self, name: str) -> str:
        return self.values.get(name, "")

    @property
    def is_hidden(self) -> bool:
        return self["display"] == "none"

    @property
    def is_block(self) -> bool:
        return not self["display"].startswith("inline") and self["display"] != ""

    def border(self, side: str) -> str | None:
        """Return the colour of the border on one side, or None if none is drawn."""
        drawn = f"{self[f'border-{side}']} {self[f'border-{side}-color']}".strip()
        return colour_in(f"{drawn} {self['border-color']}") if drawn else None


class Stylesheet:
    """The rules for print, less whatever is hidden on a screen: neither's extras apply here."""

    def __init__(self, css: str) -> None:
        self._matcher = cssselect2.Matcher()
        for origin, text in enumerate((_DEFAULTS, css)):
            for rule, declarations in _rules(tinycss2.parse_stylesheet(text)):
                try:
                    selectors = cssselect2.compile_selector_list(rule.prelude)
                except cssselect2.SelectorError:
                    continue  # as a browser does
                for selector in selectors:
                    self._matcher.add_selector(selector, (origin, declarations))

    def style(self, element: Any, parent: Style) -> Style:
        """Return an element's style: what it inherits, overridden by the rules that match it."""
        values = {
            name: value for name, value in parent.values.items() if name.startswith(_INHERITED)
        }
        for declaration in self._in_cascade_order(element):
            name = _SHORTHANDS.get(declaration.lower_name, declaration.name)
            value = tinycss2.serialize(declaration.value).strip()
            values[name] = parent[name] if value == "inherit" else value
        for name, value in values.items():
            values[name] = _VARIABLE.sub(lambda match: values.get(match[1], ""), value)
        look = _look(element, values, parent)
        is_root = element.parent is None
        return Style(look, values, root_size=look.size if is_root else parent.root_size)

    def _in_cascade_order(self, element: Any) -> list[Any]:
        """Return the declarations that apply to an element, those that win last."""
        matched = [payload for *_, pseudo, payload in self._matcher.match(element) if not pseudo]
        matched.append((_INLINE, _declarations(element.etree_element.get("style", ""))))
        ranked = [
            ((declaration.important, origin), declaration)
            for origin, declarations in matched
            for declaration in declarations
        ]
        ranked.sort(key=lambda pair: pair[0])  # stable, so the matcher's order of specificity stays
        return [declaration for _, declaration in ranked]


def _rules(nodes: list[Any]) -> Iterator[tuple[Any, list[Any]]]:
    """Yield each rule with its declarations. Of a screen's rules, only those that hide count."""
    for node in nodes:
        if node.type == "qualified-rule":
            yield node, _declarations(node.content)
        elif node.type == "at-rule" and node.lower_at_keyword == "media" and node.content:
            medium = tinycss2.serialize(node.prelude).strip()
            for rule, declarations in _rules(tinycss2.parse_rule_list(node.content)):
                if medium == "print":
                    yield rule, declarations
                elif medium == "screen":
                    yield rule, [declaration for declaration in declarations if _hides(declaration)]


def _hides(declaration: Any) -> bool:
    return "".join(declaration.serialize().split()).startswith("display:none")


def _declarations(content: Any) -> list[Any]:
    return [node for node in tinycss2.parse_blocks_contents(content) if node.type == "declaration"]


def _look(element: Any, values: dict[str, str], parent: Style) -> Look:
    above, fill = parent.look, colour_in(values.get("background-color", ""))
    return Look(
        size=_size(values.get("font-size", ""), parent),
        bold=values.get("font-weight") in ("bold", "bolder", "600", "700", "800", "900"),
        italic=values.get("font-style") == "italic",
        code=above.code or element.local_name in ("code", "pre"),
        aside=above.aside or element.local_name == "small" or "interval" in element.classes,
        light=next(
            (light for classes, light in _LIGHTS if classes <= element.classes), above.light
        ),
        colour=colour_in(values.get("color", "")) or above.colour,
        fill=None if fill == "FFFFFF" else fill or above.fill,
        align=values.get("text-align", "left"),
    )


def _size(value: str, parent: Style) -> float:
    """Return a font size in points, or the parent's if the value has no length."""
    size = parent.look.size
    units = {"pt": 1, "px": 0.75, "rem": parent.root_size, "em": size, "%": size / 100}
    length = re.search(r"(\d*\.?\d+)(pt|px|rem|em|%)", value)
    return float(length[1]) * units[length[2]] if length else size


def colour_in(value: str) -> str | None:
    """Return the first colour in a CSS value, in hexadecimal, as it shows on white paper."""
    for colour in map(parse_color, tinycss2.parse_component_value_list(value)):
        if isinstance(colour, RGBA):
            shown = (1 - colour.alpha * (1 - min(max(part, 0), 1)) for part in colour[:3])
            return "".join(f"{round(255 * part):02X}" for part in shown)
    return None
