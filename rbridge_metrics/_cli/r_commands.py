"""`rbridge setup-r`, `doctor` and `demo`."""

import os
import shlex
import shutil
import sys
from collections.abc import Iterator
from contextlib import chdir
from importlib.resources import as_file, files
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from rbridge_metrics._cli import terminal
from rbridge_metrics._errors import InputError, RUnavailableError, UnavailableError

Diagnosis = tuple[bool, str, str]  # whether it works, what was tried, what was found
R_PACKAGES = ("caret", "e1071", "ROCR", "pROC")
OPTIONAL_PACKAGES = ("boot", "survey", "riskRegression")
LOAD_PACKAGE = """
loadNamespace(package)
utils::packageDescription(package, fields = "Version")
"""

# By the name of the report that each writes.
_REPORTS = {
    "iris": "report iris.csv --truth Species --predicted raw --predicted z_scored --predicted pca "
    "--title 'Three kNN models of iris species' --notes 'Data: Anderson (1935), Fisher (1936).'",
    "pima": "report pima.csv --truth diabetes --positive Yes --score glm --score knn --fold fold "
    "--by age_group --threshold-for precision=0.8 --title 'Diabetes risk in Pima women' "
    "--notes 'Held-out predictions from 5-fold cross-validation. Data: US National Institute "
    "of Diabetes and Digestive and Kidney Diseases, from the R package MASS.'",
    "cars": "report cars.csv --truth price --predicted linear --predicted deep_tree --split split "
    "--id id --title 'Resale price of cars' --notes 'Data: Kuiper (2008), from the R package "
    "caret.'",
    "credit": "report credit.csv --truth status --positive bad --score pd --split period "
    "--grade grade --headline gini,ks,oe_ratio --require 'gini>=0.5' "
    "--require 'oe_ratio<=1.25' --warn 'psi<=0.1' --audience credit "
    "--title 'A credit scorecard over three periods' --notes 'Data: credit_data from the R package "
    "modeldata, in periods constructed to show drift.'",
    "breast_cancer": "report gbsg.csv --truth status --time days --score size_nodes --score full "
    "--horizon 1826 --threshold 0.4 --by hormone_therapy --audience clinical --time-unit days "
    "--title 'Recurrence or death within five years of breast cancer surgery' "
    "--notes 'Data: German Breast Cancer Study Group, from the R package survival.'",
    "port": "verify evaluate_glm.R pima_glm_python.csv --truth diabetes --positive Yes --score p "
    "--id id --title 'A caret glm and its first scikit-learn port'",
    "verified": "verify evaluate_glm.R pima_mended.csv --truth diabetes --positive Yes --score p "
    "--id id --title 'A caret glm and its mended port'",
}
_MEANT_TO_FAIL = ("credit", "port")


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
    for works, subject, found in (*_try_r(), _try_pdf()):
        print(f"{'ok' if works else 'FAULT':<6} {subject:<6} {found}")
        healthy &= works
    return 0 if healthy else 3


def _try_r() -> Iterator[Diagnosis]:
    from rbridge_metrics._r import client, locate

    try:
        r = locate.selected()
        version = client.run("as.character(getRversion())")[0]
    except RUnavailableError as error:
        yield False, "R", str(error)
        return
    yield True, "R", f"{version}, {'managed' if r.managed else 'your own'}, in {r.home}"
    yield True, "rpy2", client.bridge().get("rpy2", f"is not used: R runs as {r.rscript}")
    for package in (*R_PACKAGES, *OPTIONAL_PACKAGES):
        try:
            yield True, package, client.run(LOAD_PACKAGE, {"package": package})[0]
        except RUnavailableError as error:
            is_spared = package in OPTIONAL_PACKAGES
            yield is_spared, package, "Our definitions are used instead. " * is_spared + str(error)
        except client.RError as error:
            cause = " ".join(str(error).split()).rstrip(".")
            yield False, package, f"It does not load: {cause}. {r.how_to_add(package)}"


def _try_pdf() -> Diagnosis:
    from importlib.metadata import version

    from rbridge_metrics._report import pdf
    from rbridge_metrics._report.pdf import system_suffices

    try:
        pdf.to_pdf('<html lang="en"><p>0.5</p>', {}, "2000-01-01")
    except ImportError as error:
        return False, "PDF", f"{error}. Run `pip install --force-reinstall weasyprint`."
    except UnavailableError as error:
        return False, "PDF", str(error)
    whose = "the system's" if system_suffices() else "the private R's"
    return True, "PDF", f"WeasyPrint {version('weasyprint')} rendered a page with {whose} Pango"


def demo(
    *, output: Annotated[Path, Parameter(name=("--output", "-o"))] = Path("demo-reports")
) -> int:
    """Write example reports from real models on public data, beside their input files.

    Parameters
    ----------
    output
        The folder to write into.
    """
    _copy_data(output)
    with chdir(output):
        statuses = [_report(*each) for each in _REPORTS.items()]
    terminal.say(
        f"The reports are in {output}. Two are meant to fail: the scorecard misses a requirement, "
        "and the first port has a penalty."
    )
    return max(statuses)


def _report(name: str, line: str) -> int:
    """0 if it ends as it is meant to."""
    status = _run(f"{line} -o {name}.pdf -o {name}.html")
    return 0 if status == (name in _MEANT_TO_FAIL) else status or 1


def _run(line: str) -> int:
    from rbridge_metrics._cli import main

    terminal.say(f"$ rbridge {line}", "dim")
    status = main(shlex.split(line))
    terminal.say()
    return status


def _copy_data(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with as_file(files("rbridge_metrics") / "_demo") as shipped:
            others = (shipped / name for name in ("evaluate_glm.R", "CREDITS.md"))
            for source in (*shipped.glob("*.csv"), *others):
                copy = folder / source.name
                if copy.exists() and copy.read_bytes() != source.read_bytes():
                    raise InputError(
                        f"{copy} is not the demo's own file. Choose another folder with -o."
                    )
                shutil.copyfile(source, copy)
    except OSError as error:
        raise InputError(f"Cannot write into {folder}: {error.strerror}.") from None
