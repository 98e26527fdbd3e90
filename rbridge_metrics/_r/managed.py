"""The private R that `rbridge setup-r` installs from conda-forge.

An installation is never changed in place. Each is built in a folder of its own and takes over when
`installed.json` is replaced, so an interrupted set-up leaves the previous R working.
"""

import json
import os
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Installation:
    prefix: Path
    requested: dict[str, str]  # conda package -> the version the user pinned, or "*"


def home() -> Path:
    from platformdirs import user_data_path

    chosen = os.environ.get("RBRIDGE_HOME")
    return Path(chosen).expanduser().absolute() if chosen else user_data_path("rbridge", False)


def installed() -> Installation | None:
    """The finished installation, if there is one."""
    try:
        record = json.loads((home() / "installed.json").read_text(encoding="utf-8"))
        installation = Installation(home() / record["folder"], record["requested"])
    except (OSError, ValueError, KeyError):
        return None
    return installation if installation.prefix.is_dir() else None
