"""`rbridge setup-r` and `doctor`."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, NamedTuple

from cyclopts import Parameter

from rbridge_metrics._errors import RUnavailableError, UnavailableError


class Diagnosis(NamedTuple):
    works: bool
    subject: str
    detail: str  # the version, or the fault and its fix


R_PACKAGES = ("caret", "e1071", "ROCR", "pROC")
OPTIONAL_PACKAGES = ("boot", "survey", "riskRegression")
LOAD_PACKAGE = """
loadNamespace(package)
utils::packageDescription(package, fields = "Version")
"""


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
    healthy = True
    for works, subject, detail in (*_try_r(), _try_pdf()):
        print(f"{'ok' if works else 'FAULT':<6} {subject:<6} {detail}")
        healthy &= works
    return 0 if healthy else 3


def _try_r() -> Iterator[Diagnosis]:
    from rbridge_metrics._r import client, locate

    try:
        r = locate.selected()
        version = client.run("as.character(getRversion())")[0]
    except RUnavailableError as error:
        yield Diagnosis(False, "R", str(error))
        return
    yield Diagnosis(True, "R", f"{version}, {'managed' if r.managed else 'your own'}, in {r.home}")
    yield Diagnosis(
        True, "rpy2", client.bridge().get("rpy2", f"is not used: R runs as {r.rscript}")
    )
    for package in (*R_PACKAGES, *OPTIONAL_PACKAGES):
        try:
            yield Diagnosis(True, package, client.run(LOAD_PACKAGE, {"package": package})[0])
        except RUnavailableError as error:
            if package in OPTIONAL_PACKAGES:
                yield Diagnosis(True, package, f"Our definitions are used instead. {error}")
            else:
                yield Diagnosis(False, package, str(error))
        except client.RError as error:
            cause = " ".join(str(error).split()).rstrip(".")
            yield Diagnosis(False, package, f"It does not load: {cause}. {r.how_to_add(package)}")


def _try_pdf() -> Diagnosis:
    from importlib.metadata import version

    from rbridge_metrics._report import pango, pdf

    try:
        pdf.to_pdf('<html lang="en"><p>0.5</p>', {}, "2000-01-01")
    except ImportError as error:
        return Diagnosis(False, "PDF", f"{error}. Run `pip install --force-reinstall weasyprint`.")
    except UnavailableError as error:
        return Diagnosis(False, "PDF", str(error))
    whose = "the system's" if pango.system_suffices() else "the private R's"
    detail = f"WeasyPrint {version('weasyprint')} rendered a page with {whose} Pango"
    return Diagnosis(True, "PDF", detail)
