import os

import matplotlib
import pytest
from hypothesis import HealthCheck, settings

from tests.support.private import TASKS, locate
from tests.support.toy import Bearings

matplotlib.use("Agg")

settings.register_profile(
    "quick",
    max_examples=25,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("campaign", settings.get_profile("quick"), max_examples=600)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.fixture(autouse=True)
def toy_task(request, monkeypatch):
    """The toy task exists for the tests whose `task` names it, and for no others."""
    if (
        getattr(request.node, "callspec", None)
        and request.node.callspec.params.get("task") == Bearings.name
    ):
        monkeypatch.setitem(TASKS, Bearings.name, Bearings)


@pytest.fixture(params=["as selected", "Rscript"])
def either_transport(request, monkeypatch):
    """The private R is embedded by rpy2. Named by its Rscript, it runs as one that lacks rpy2."""
    if request.param == "Rscript":
        monkeypatch.setenv("RBRIDGE_R", str(locate.selected().rscript))
