"""`rbridge setup-r` and `doctor`."""

import os
import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter


def setup_r(
    *,
    packages: Annotated[
        tuple[str, ...], Parameter(name="--with", negative=(), show_default=False)
    ] = (),
    r: Annotated[str | None, Parameter(name="--r")] = None,
    caret: str | None = None,
    reinstall: Annotated[bool, Parameter(negative=())] = False,
    mirror: str | None = None,
    download: Path | None = None,
) -> int:
    """Install a private R with caret, ROCR, pROC and the packages that check intervals.

    It comes from conda-forge, needs no root, and takes about 1.1 GB.

    It goes in your data folder, or in RBRIDGE_HOME if that is set.

    Packages and versions are remembered, and nothing is downloaded twice.

    Parameters
    ----------
    packages
        Another R package to install, such as MLmetrics. Repeat the flag for more.
    r
        Pin R to a version, such as 4.4 or 4.4.3. The word latest removes the pin.
    caret
        Pin caret to a version, such as 6.0-94. The word latest removes the pin.
    reinstall
        Download and install everything again, to repair a damaged installation.
    mirror
        A conda-forge mirror's URL, or a --download folder. Overrides your conda or pixi settings.
    download
        Install nothing, but save the packages in this folder, for a machine without a network.
    """
    from rbridge_metrics._r import install

    def say(message: str) -> None:
        print(message, file=sys.stderr)

    if download:
        install.download(download, packages, r=r, caret=caret, mirror=mirror, say=say)
        print(
            f"Copy {download} to the other machine, and run this command there with "
            "--mirror in place of --download."
        )
        return 0
    installation = install.install(
        packages, r=r, caret=caret, reinstall=reinstall, mirror=mirror, say=say
    )
    print(f"{installation.summary()} is ready in {installation.prefix}.")
    if os.environ.get("RBRIDGE_R", "") not in ("", "managed"):
        say("RBRIDGE_R selects another R. Unset it to use this one.")
    return 0


def doctor() -> int:
    """Check that R and PDF output work, and say how to fix what does not.

    Exits with status 3 if anything is broken.
    """
    from rbridge_metrics._report.diagnosis import diagnoses

    lines = diagnoses()
    print(*lines, sep="\n")
    return 0 if all(line.works for line in lines) else 3
