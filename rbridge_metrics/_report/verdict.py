"""What a report concludes: from the gates if there are any, and else from findings and figures."""

from typing import NamedTuple

from rbridge_metrics._core.estimates import distinct, where
from rbridge_metrics._report import figure_sentences, gate_sentences, told
from rbridge_metrics._report.best_model import conclusion
from rbridge_metrics._report.selection import Selection
from rbridge_metrics._sentences import say, sentences_in_order


class Verdict(NamedTuple):
    css_class: str
    words: str  # the conclusion, in bold
    grounds: list[str]
    compares: bool = False  # it has the conclusion on the models


def verdict(view: Selection) -> Verdict:
    if view.evaluation.gates:
        return _with_requirements(view)
    return _without_requirements(view)


def _with_requirements(view: Selection) -> Verdict:
    gates = view.evaluation.gates
    red = where(gates, light="red")
    amber = where(gates, light="amber")
    if red or amber:
        grounds = list(gate_sentences.about_requirements(view, red + amber))
        grounds += gate_sentences.where_all_is_met(view)
    else:
        grounds = list(gate_sentences.about_requirements(view, where(gates, light="green")))
    pending = _pending_parts(view)
    if pending:
        grounds.append(say("summary.pending", parts=pending))

    if red:
        place = gate_sentences.place_of(view, red)
        return Verdict("fail", say("summary.not_met", place=place), grounds)
    if amber:
        place = gate_sentences.place_of(view, amber)
        return Verdict("unchecked", say("summary.warnings", place=place), grounds)
    is_any_pending = bool(where(gates, light="pending"))
    return Verdict("pass", say("summary.met", is_any_pending=is_any_pending), grounds)


def _pending_parts(view: Selection) -> list[str]:
    """Return the splits and the groups that have no outcomes yet."""
    pending = where(view.setup.roster.entries, status="pending")
    splits = distinct(where(pending, group=None), "split")
    groups = distinct(where(pending, split=None), "group")
    return splits + groups


def _without_requirements(view: Selection) -> Verdict:
    """Return a verdict that is never green. It says what the figures show, the worst first."""
    setup = view.setup
    no_targets = say("summary.no_targets")
    faults = [
        finding
        for finding in told.findings(view)
        if finding.is_of_the_model and finding.is_for_page_one
    ]
    is_grave = any(not fault.is_slight for fault in faults)
    if setup.conclusion and not is_grave:
        grounds = [*conclusion(view), no_targets]
        return Verdict("plain", say("summary.which_is_best"), grounds, compares=True)

    can_conclude = len(setup.all_models) == 1 and setup.rows_are != "apparent"
    grounds = [no_targets]
    if can_conclude:
        grounds = [*figure_sentences.usefulness(view), *figure_sentences.subgroups(view), *grounds]
    if faults:
        words = sentences_in_order(faults[0].scope, faults[0].headline)
        return Verdict("unchecked" if is_grave else "plain", words, grounds)
    if setup.rows_are == "apparent":
        return Verdict("unchecked", say("summary.apparent"), grounds)
    words = figure_sentences.what_intervals_show(view) if can_conclude else ""
    return Verdict("plain", words, grounds)
