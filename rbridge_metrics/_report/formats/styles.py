"""As much of CSS as tells what an element is and how it looks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import cssselect2
import tinycss2
from tinycss2.color3 import RGBA, parse_color

from rbridge_metrics._report.formats.blocks import Look

_DEFAULTS = """
html, body, header, footer, main, section, article, aside, div, p, h1, h2, h3, h4, h5, h6, ul, ol,
li, dl, dt, dd, figure, figcaption, blockquote, pre, details, summary, table, caption, tr, hr
  { display: block }
head, script, style, template, svg, [hidden], .page-only { display: none }
nav, :is(h2, h3, h4):has(+ nav) { display: none }
h1, h2, h3, h4, h5, h6, b, strong, th, dt { font-weight: bold }
i, em { font-style: italic }
pre { white-space: pre }
"""
_INHERITED = ("--", "font-weight", "font-style", "text-align", "white-space")
_SHORTHANDS = {"font": "font-size", "background": "background-color"}


@dataclass(frozen=True)
class Style:
    look: Look = field(default_factory=Look)
    values: dict[str, str] = field(default_factory=dict)
    root_size: float = Look.size

    def __getitem__(self, name: str) -> str:
        return self.values.get(name, "")

    @property
    def is_hidden(self) -> bool:
        """What is placed by coordinates is a drawing, such as a forest plot's whiskers."""
        return self["display"] == "none" or self["position"] == "absolute"

    @property
    def is_block(self) -> bool:
        return not self["display"].startswith("inline") and self["display"] != ""

    def border(self, side: str) -> str | None:
        """Its colour."""
        drawn = f"{self[f'border-{side}']} {self[f'border-{side}-color']}".strip()
        return _colour(f"{drawn} {self['border-color']}") if drawn else None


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
        matched = [found for *_, pseudo, found in self._matcher.match(element) if not pseudo]
        matched.append((2, _declarations(element.etree_element.get("style", ""))))
        ranked = [(each.important, origin, each) for origin, some in matched for each in some]
        values = {k: v for k, v in parent.values.items() if k.startswith(_INHERITED)}
        for *_, each in sorted(ranked, key=lambda entry: entry[:2]):
            name, value = (
                _SHORTHANDS.get(each.lower_name, each.name),
                tinycss2.serialize(each.value),
            )
            values[name] = parent[name] if value.strip() == "inherit" else value.strip()
        for name, value in values.items():
            values[name] = re.sub(r"var\((--[\w-]+)\)", lambda m: values.get(m[1], ""), value)
        look = _look(element, values, parent)
        return Style(look, values, look.size if element.parent is None else parent.root_size)


def _rules(nodes: list[Any]) -> Iterator[tuple[Any, list[Any]]]:
    for node in nodes:
        if node.type == "qualified-rule":
            yield node, _declarations(node.content)
        elif node.type == "at-rule" and node.lower_at_keyword == "media" and node.content:
            medium = tinycss2.serialize(node.prelude).strip()
            for rule, declarations in _rules(tinycss2.parse_rule_list(node.content)):
                if medium == "print":
                    yield rule, declarations
                elif medium == "screen":
                    yield rule, [each for each in declarations if _hides(each)]


def _hides(declaration: Any) -> bool:
    return "".join(declaration.serialize().split()).startswith("display:none")


def _declarations(content: Any) -> list[Any]:
    return [each for each in tinycss2.parse_blocks_contents(content) if each.type == "declaration"]


def _look(element: Any, values: dict[str, str], parent: Style) -> Look:
    above, fill = parent.look, _colour(values.get("background-color", ""))
    return Look(
        size=_size(values.get("font-size", ""), parent),
        bold=values.get("font-weight") in ("bold", "bolder", "600", "700", "800", "900"),
        italic=values.get("font-style") == "italic",
        code=above.code or element.local_name in ("code", "pre"),
        aside=above.aside or element.local_name == "small" or "interval" in element.classes,
        colour=_colour(values.get("color", "")) or above.colour,
        fill=None if fill == "FFFFFF" else fill or above.fill,
        align=values.get("text-align", "left"),
    )


def _size(value: str, parent: Style) -> float:
    size = parent.look.size
    units = {"pt": 1, "px": 0.75, "rem": parent.root_size, "em": size, "%": size / 100}
    found = re.search(r"(\d*\.?\d+)(pt|px|rem|em|%)", value)
    return float(found[1]) * units[found[2]] if found else size


def _colour(value: str) -> str | None:
    """The first in a value, as it shows on white paper."""
    for colour in map(parse_color, tinycss2.parse_component_value_list(value)):
        if isinstance(colour, RGBA):
            shown = (1 - colour.alpha * (1 - min(max(part, 0), 1)) for part in colour[:3])
            return "".join(f"{round(255 * part):02X}" for part in shown)
    return None
