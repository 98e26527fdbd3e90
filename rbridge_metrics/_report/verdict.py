"""What a report concludes: from the gates if there are any, and else from findings and figures."""

from collections.abc import Iterator
from typing import NamedTuple

from rbridge_metrics._core.estimates import distinct, where
from rbridge_metrics._report import figure_sentences, told
from rbridge_metrics._report.best_model import conclusion
from rbridge_metrics._report.conditions import by_severity, condition_of, is_any_in_each_period
from rbridge_metrics._report.facts import may_be_fitted
from rbridge_metrics._report.gate_sentences import VerdictLine, about_failures, in_brief, place_of
from rbridge_metrics._report.selection import Selection
from rbridge_metrics._results.records import Gate
from rbridge_metrics._sentences import say, sentences_in_order

_LONGEST_PLACE = 50  # characters in the first sentence; the lines below it have every place


class Verdict(NamedTuple):
    css_class: str
    words: str  # the conclusion, which is one sentence
    lines: list[VerdictLine]
    compares: bool = False  # it has the conclusion on the models
    tells: told.Told | None = None  # the finding that it gives in full
    is_conditional: bool = False  # it holds only if no model was fitted to the rows


def verdict(view: Selection, findings: list[told.Told]) -> Verdict:
    if view.evaluation.gates:
        return _with_requirements(view, findings)
    return _without_requirements(view, findings)


def _with_requirements(view: Selection, findings: list[told.Told]) -> Verdict:
    gates = view.evaluation.gates
    red, amber = where(gates, light="red"), where(gates, light="amber")
    is_any_pending = bool(where(gates, light="pending"))
    pending = _pending_parts(view)
    last = [VerdictLine(say("summary.pending", parts=pending))] if pending else []
    required = [gate for gate in gates if gate.if_missed != "amber"]
    passing = [model for model in _judged_by_all(required) if model not in distinct(red, "model")]

    # A model that is said to pass keeps its findings, even beside one that fails.
    cleared = passing if red else view.setup.all_models
    judged = [model for model in cleared if where(gates, model=model)]
    worst = _worst_of(_concerning(judged, findings))
    doubts = _doubts(_concerning(cleared, findings))
    noted = [say("summary.also_found", finding=worst)] if worst else []
    caveats = [] if red or amber else _caveats(view)
    remarks = [*doubts, *unjudged(view), *caveats, *noted, *_by_estimate_only(view, cleared)]
    last = [*map(VerdictLine, remarks), *last]
    if not (red or amber):
        lines = [*map(VerdictLine, _what_was_met(view)), *last]
        return _about_a_pass(view, worst, doubts)._replace(lines=lines, tells=worst)

    gravest = red or amber
    models = distinct(gravest, "model")
    # Several models in several places would read as if each failed in all of them.
    places = {(gate.split, gate.group, gate.horizon) for gate in gravest}
    is_plain = len(models) == 1 or len(places) == 1
    # "In the periods combined" would read as "in every period".
    is_plain = is_plain and not any(view.is_all_held_out(gate.split) for gate in gravest)
    place = place_of(view, gravest)
    words = say(
        "summary.not_met" if red else "summary.warnings",
        models=view.whose(models),
        are_all=len(models) == len(view.setup.all_models),
        place=place if is_plain and len(place) <= _LONGEST_PLACE else "",
        passing=passing,
        is_only_one=len(gravest) == 1,
        has_warnings=any(gate.model in passing for gate in amber),
        has_reservations=bool(doubts or (worst and (worst.is_serious or worst.is_beyond_gates))),
        count=len(distinct(required, "requirement")),
        is_any_pending=is_any_pending,
    )
    left_out = [] if red else map(VerdictLine, _rows_left_out(view))
    lines = [*about_failures(view, gates), *left_out, *last]
    return Verdict("fail" if red else "unchecked", words, lines, tells=worst)


def unjudged(view: Selection) -> list[str]:
    """Return the sentence on the models that no requirement judges, if there are any.

    One that only serves as the baseline of a difference needs none.
    """
    gates = view.evaluation.gates
    required = [gate for gate in gates if gate.if_missed != "amber"] or gates
    mere_baselines = set(distinct(gates, "baseline")).difference(distinct(gates, "model"))
    named = {*distinct(required, "model"), *mere_baselines}
    others = [model for model in view.setup.all_models if model not in named]
    return [say("summary.unjudged", models=others)] if others else []


def _concerning(models: list[str], findings: list[told.Told]) -> list[told.Told]:
    """Return the findings that concern any of these models, as those on the rows do."""
    if not models:
        return []
    return [
        finding for finding in findings if not finding.models or set(finding.models) & set(models)
    ]


def _about_a_pass(view: Selection, worst: told.Told | None, doubts: list[str]) -> Verdict:
    """Return the colour and the sentence where nothing is missed. Only a plain pass is green."""
    gates = view.evaluation.gates
    met = where(gates, light="green")
    development = view.setup.splits.development
    has_requirements = list(by_severity(gates)) != ["amber"]
    reservations = {
        "is_apparent": bool(met) and all(gate.split in development for gate in met),
        "is_in_doubt": bool(doubts),
        "of_gates": distinct(gates, "reservation") if has_requirements else [],
        "has_a_serious_fault": worst is not None and worst.is_serious,
        "has_a_fault_apart": has_requirements and worst is not None and worst.is_beyond_gates,
    }
    has_reservations = any(reservations.values())
    is_conditional = has_requirements and may_be_fitted(view) and not has_reservations
    is_partial = has_requirements and bool(where(view.evaluation.notes, code="only_some_measures"))
    words = view.say(
        "summary.met",
        is_partial=is_partial,
        has_requirements=has_requirements,
        is_any_pending=bool(where(gates, light="pending")),
        is_conditional=is_conditional,
        kept=view.setup.rows_kept,
        total=view.setup.rows_kept + view.setup.rows_dropped,
        **reservations,
    )
    if has_reservations:
        return Verdict("unchecked", words, [])
    is_green = has_requirements and not (is_conditional or is_partial)
    return Verdict("pass" if is_green else "plain", words, [], is_conditional=is_conditional)


def _doubts(findings: list[told.Told]) -> list[str]:
    """Return what puts all the figures in doubt, in a sentence each."""
    return distinct(where(findings, qualifies=True), "headline")


def _judged_by_all(gates: list[Gate]) -> list[str]:
    """Return the models that every requirement applies to."""
    count = len(distinct(gates, "requirement"))
    return [
        model
        for model in distinct(gates, "model")
        if len(distinct(where(gates, model=model), "requirement")) == count
    ]


def _worst_of(findings: list[told.Told]) -> told.Told | None:
    """Return the worst finding unless it is a minor one, since no gate need be on its subject."""
    major = where(findings, is_major=True, is_for_page_one=True, qualifies=False)
    worst = where(major, is_serious=True) or where(major, is_beyond_gates=True) or major
    return next(iter(worst), None)


def _what_was_met(view: Selection) -> Iterator[str]:
    """Yield the grounds of a verdict that no requirement was missed."""
    gates = view.evaluation.gates
    for severity, own in by_severity(gates).items():
        yield say(
            "requirement.no_warning" if severity == "amber" else "requirement.met",
            names=in_brief(view, own),
            count=len(distinct(own, "requirement")),
            are_in_each=is_any_in_each_period(view, own),
            has_development=bool(view.setup.splits.development),
            words=view.words,
        )
    is_on_a_limit = any(condition_of(view, gate).end for gate in gates)
    if is_on_a_limit and not (view.setup.columns.get("id") or view.setup.subjects):
        yield view.say("requirement.rows_as_cases")


def _caveats(view: Selection) -> list[str]:
    """Return the first notes on gates that are met."""
    met = where(view.evaluation.gates, light="green")
    return [
        say("requirement.noted", names=in_brief(view, where(met, note=note)), note=note)
        for note in distinct(met, "note")[:2]
    ]


def _rows_left_out(view: Selection) -> Iterator[str]:
    setup = view.setup
    if dropped := setup.rows_dropped:
        total = setup.rows_kept + dropped
        has_weights = view.may_have_dropped_weightless
        yield say("requirement.without_some", dropped=dropped, total=total, has_weights=has_weights)


def _by_estimate_only(view: Selection, models: list[str]) -> Iterator[str]:
    """Yield the requirements that an estimate meets, and a part of its interval does not."""
    gates = where(view.evaluation.gates, if_missed="red")
    narrow = [gate for gate in gates if gate.failing_limit is not None]
    if required := [gate for gate in narrow if gate.model in models]:
        names = in_brief(view, required, in_detail=True)
        yield say(
            "requirement.by_estimate_only", names=names, has_others=len(required) < len(narrow)
        )


def _pending_parts(view: Selection) -> list[str]:
    """Return the splits and the groups that have no outcomes yet."""
    pending = where(view.setup.roster.entries, status="pending")
    splits = distinct(where(pending, group=None), "split")
    groups = distinct(where(pending, split=None), "group")
    return splits + groups


def _without_requirements(view: Selection, findings: list[told.Told]) -> Verdict:
    """Return a verdict that is never green. It says what the figures show, the worst first."""
    setup = view.setup
    no_targets = say("summary.no_targets")
    faults = where(findings, is_of_the_model=True, is_for_page_one=True)
    faults.sort(key=lambda fault: (fault.is_slight, fault.is_of_groups))
    is_grave = any(not fault.is_slight for fault in faults)
    doubts = _doubts(findings)
    plain = "unchecked" if doubts else "plain"
    # Tests between groups are exploratory, and so give way to the comparison of the models.
    are_minor = (fault.is_slight or fault.may_be_slight or fault.is_of_groups for fault in faults)
    if setup.conclusion and all(are_minor):
        lines = list(map(VerdictLine, [*conclusion(view), *doubts, no_targets]))
        return Verdict(plain, say("summary.which_is_best"), lines, compares=True)

    can_conclude = len(setup.all_models) == 1 and setup.rows_are != "apparent"
    grounds = [no_targets]
    if can_conclude:
        grounds = [*figure_sentences.usefulness(view), *figure_sentences.subgroups(view), *grounds]
    lines = list(map(VerdictLine, [*doubts, *grounds]))
    if faults:
        worst = faults[0]
        headline = worst.headline
        if worst.may_be_slight:
            headline = say("summary.perhaps_slightly", statement=headline.removesuffix("."))
        words = sentences_in_order(worst.scope, headline)
        # The fault may be the better model's, so the comparison must stand beside it.
        compared = list(map(VerdictLine, conclusion(view))) if setup.conclusion else []
        css_class = "unchecked" if is_grave else plain
        return Verdict(css_class, words, [*compared, *lines], compares=bool(compared))
    if setup.rows_are == "apparent":
        return Verdict("unchecked", say("summary.apparent"), lines)
    words = figure_sentences.what_intervals_show(view) if can_conclude else ""
    if not words:
        return Verdict(plain, no_targets, lines[:-1])
    return Verdict(plain, words, lines)
