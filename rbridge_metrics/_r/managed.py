"""The private R that `rbridge setup-r` installs from conda-forge.

An installation is never changed in place. Each is built in a folder of its own and takes over when
`installed.json` is replaced, so an interrupted set-up leaves the previous R working.
"""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from platformdirs.unix import Unix

ESSENTIALS = ("python", "rpy2", "r-base", "r-caret", "r-e1071", "r-proc", "r-rocr")
UNPINNED = "*"


@dataclass(frozen=True)
class Installation:
    prefix: Path
    requested: dict[str, str]  # conda package -> the version the user pinned, or UNPINNED

    def summary(self) -> str:
        """Such as `R 4.5.3 with caret 6.0-94 (pinned)`."""
        return f"R {self._version('r-base')} with caret {self._version('r-caret')}"

    def _version(self, package: str) -> str:
        record = next((self.prefix / "conda-meta").glob(f"{package}-[0-9]*.json"))
        version = record.name.split("-")[-2].replace("_", "-")
        return version if self.requested[package] == UNPINNED else f"{version} (pinned)"


def home() -> Path:
    if chosen := os.environ.get("RBRIDGE_HOME"):
        return Path(chosen).expanduser().absolute()
    # The Unix folder on macOS too: R cannot run from "Application Support", with its space.
    return Unix("rbridge").user_data_path


def installed() -> Installation | None:
    """The finished installation, if there is one."""
    try:
        record = json.loads((home() / "installed.json").read_text(encoding="utf-8"))
        installation = Installation(home() / record["folder"], record["requested"])
    except (OSError, ValueError, KeyError):
        return None
    return installation if (installation.prefix / "conda-meta").is_dir() else None


def adopt(installation: Installation) -> None:
    """Make this the installation in use, in one step."""
    record = {"folder": installation.prefix.name, "requested": installation.requested}
    draft = home() / "installed.json.new"
    draft.write_text(json.dumps(record, indent=2), encoding="utf-8")
    draft.replace(home() / "installed.json")
