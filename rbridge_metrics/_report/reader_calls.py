"""The R calls with which a reader can repeat a figure. `r_calls.toml` has them."""

import tomllib
from functools import cache
from importlib.resources import files

from rbridge_metrics._report.selection import Selection
from rbridge_metrics._results.parity import MATCH, Check


@cache
def _calls() -> dict[str, dict[str, str]]:
    return tomllib.loads(files("rbridge_metrics").joinpath("r_calls.toml").read_text("utf-8"))


def _kind(view: Selection) -> str | None:
    """Return the table that has this evaluation's calls, unless its rows are not plain ones."""
    setup = view.setup
    if setup.weighted or setup.imputations or setup.engine or setup.columns.get("counts"):
        return None
    has_competing = setup.about_task.get("statuses", {}).get("competing")
    return "competing" if has_competing else setup.task


def variables(view: Selection) -> str:
    """Return the sentence on what the calls take, or nothing if there are no calls."""
    return _calls()["variables"].get(_kind(view) or "", "")


def call_for(view: Selection, check: Check) -> str:
    """Return the call that gives a check's value, or nothing if no short one is known to."""
    kind = _kind(view)
    if kind is None or (check.part, check.scope, check.status) != ("estimate", "pooled", MATCH):
        return ""
    at_horizon = next((at for at in view.at_every_horizon if at.horizon == check.horizon), view)
    figure = at_horizon.figure(
        check.model or "", check.measure, split=check.split, group=check.group
    )
    # A note tells of what the plain call would get wrong, such as a risk of exactly 0.
    if figure is None or (figure.note or "") != (figure.caution or ""):
        return ""
    if (figure.label, figure.average) != (check.label, check.average):
        return ""
    if kind in ("survival", "competing") and not view.setup.all_horizons:
        return _calls()[kind].get(check.measure, "").replace(", ymax = horizon", "")
    of_classes = _calls()["classes"] if view.setup.levels else {}
    return (of_classes | _calls().get(kind, {})).get(check.measure, "")
