"""Where the package's own templates are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel holds them inside the package. A clone holds them beside it.
TEMPLATES = (_PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent) / "templates"
