"""When a result was made, and with what."""

import os
import platform
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version

from rbridge_metrics._errors import InputError, quoted


def now() -> str:
    """The time in ISO 8601; SOURCE_DATE_EPOCH fixes it, for output that repeats byte for byte."""
    fixed = os.environ.get("SOURCE_DATE_EPOCH")
    try:
        moment = datetime.fromtimestamp(int(fixed), UTC) if fixed else datetime.now(UTC)
    except (ValueError, OverflowError, OSError):
        raise InputError(
            f"SOURCE_DATE_EPOCH must be whole seconds since 1970, not {quoted(fixed)}."
        ) from None
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


@cache
def versions() -> dict[str, str]:
    packages = {name: version(name) for name in ("NumPy", "SciPy", "pandas")}
    own = {"rbridge_metrics": version("rbridge-metrics"), "Python": platform.python_version()}
    return own | packages
