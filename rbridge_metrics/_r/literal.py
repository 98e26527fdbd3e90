"""Values as R source code."""

import re
from typing import Any


def literal(value: Any) -> str:
    """An R literal in ASCII, so that users' text stays text in every locale."""
    if value is None:
        return "NULL"
    if isinstance(value, str):
        safe = re.sub(r"[^ !#-\[\]-~]", lambda found: f"\\U{{{ord(found[0]) or 0xFFFD:x}}}", value)
        return f'"{safe}"'
    if isinstance(value, list | tuple):
        return f"c({', '.join(map(literal, value))})"
    number = repr(value if isinstance(value, int) else float(value))
    return number.replace("nan", "NA").replace("inf", "Inf")
