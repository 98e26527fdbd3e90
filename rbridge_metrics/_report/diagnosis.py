"""Tries R and PDF output, for `rbridge doctor` and for the R package's `setup`."""

from collections.abc import Iterator
from typing import NamedTuple

from rbridge_metrics._errors import RUnavailableError, UnavailableError


class Diagnosis(NamedTuple):
    works: bool
    subject: str
    detail: str  # the version, or the fault and its fix

    def __str__(self) -> str:
        return f"{'ok' if self.works else 'FAULT':<6} {self.subject:<6} {self.detail}"


R_PACKAGES = ("caret", "e1071", "ROCR", "pROC")
OPTIONAL_PACKAGES = ("boot", "survey", "riskRegression")
LOAD_PACKAGE = """
loadNamespace(package)
utils::packageDescription(package, fields = "Version")
"""


def diagnoses() -> list[Diagnosis]:
    return [*_try_r(), _try_pdf()]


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
