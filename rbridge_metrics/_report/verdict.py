"""What a report concludes, in sentences: from the gates, the findings and the comparisons."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rbridge_metrics._core import digits
from rbridge_metrics._core.estimates import distinct, where
from rbridge_metrics._core.strength import rules_out_a_fault
from rbridge_metrics._phrases import capitalised, in_words, mid_sentence, quoted
from rbridge_metrics._report import told
from rbridge_metrics._report.selection import Selection
from rbridge_metrics._results.display import gate_place, gate_value
from rbridge_metrics._results.overview import thresholds_by_model
from rbridge_metrics._results.records import GATE_SYNTAX, Gate
from rbridge_metrics._results.selecting import groups_compared
from rbridge_metrics._sentences import in_places

_SIGNS = {">=": "at least", "<=": "at most", ">": "above", "<": "below"}
_OUTCOMES = {"red": "not met", "amber": "not met, as warnings", "green": "met"}
_AMONG_THE_TESTED = ", among the {groups} that are large enough to be tested"
_SLOPES = ("cox_slope", "calibration_slope")
_MOST_NAMED, _MOST_SENTENCES = 4, 4


class Verdict(NamedTuple):
    css_class: str
    words: str
    grounds: list[str]
    compares: bool = False  # it has the conclusion on the models


class Condition(NamedTuple):
    """A gate's text, in its parts."""

    measure: str
    subject: str  # `the lower limit of the AUC`
    sign: str
    limit: float
    of_an_end: bool
    is_of_main: bool  # and not of a difference, or of another class

    @property
    def bound(self) -> str:
        return f"{self.sign} {self.limit:,.10g}".replace("-", "−")

    @property
    def text(self) -> str:
        return f"{self.subject.removeprefix('the ')} {self.bound}"


def condition_of(view: Selection, gate: Gate) -> Condition:
    parts = GATE_SYNTAX.fullmatch(gate.requirement)
    assert parts is not None
    name, label, average = gate.measure or "", parts["label"], parts["average"]
    title = " ".join(filter(None, [average, mid_sentence(view.title(name))]))
    subject = title if title.split()[0].endswith("'s") else f"the {title}"  # Harrell's C
    subject += f" of {quoted(label)}" if label else ""
    subject += f" minus that of {quoted(gate.baseline)}" if gate.baseline else ""
    if end := (parts["end"] or "").lower():
        subject = f"the {'lower' if end == 'low' else 'upper'} confidence limit of {subject}"
    main_average = None if view.setup.positive else "macro"
    is_of_main = not gate.baseline and label in (None, view.setup.positive)
    is_of_main = is_of_main and average in (None, main_average)
    return Condition(
        name, subject, _SIGNS[parts["operator"]], float(parts["limit"]), bool(end), is_of_main
    )


def verdict(view: Selection) -> Verdict:
    gates = view.evaluation.gates
    if not gates:
        return _without_requirements(view)
    red, amber = (where(gates, light=light) for light in ("red", "amber"))
    alike_gates = _by_requirement(red + amber or where(gates, light="green"))
    said = [_about(view, alike) for alike in alike_gates[:_MOST_SENTENCES]]
    for light, outcome in _OUTCOMES.items():
        rest = [g for alike in alike_gates[_MOST_SENTENCES:] for g in alike if g.light == light]
        if names := list(dict.fromkeys(_in_brief(view, each) for each in rest)):
            said.append(f"Also {outcome}: {'; '.join(names)}.")
    said += _where_all_is_met(view) if red or amber else ()
    if pending := _pending(view):
        said.append(f"There are no outcomes yet for {in_places(pending)}.")
    if red:
        return Verdict("fail", f"Requirements not met{_in(view, red)}.", said)
    if amber:
        words = f"No requirement failed, but there are warnings{_in(view, amber)}."
        return Verdict("unchecked", words, said)
    if where(gates, light="pending"):
        return Verdict("pass", "Requirements met, where the outcomes are in.", said)
    return Verdict("pass", "Requirements met.", said)


def _pending(view: Selection) -> list[str]:
    entries = where(view.setup.roster.entries, status="pending")
    return distinct(where(entries, group=None), "split") + distinct(
        where(entries, split=None), "group"
    )


def _by_requirement(gates: list[Gate]) -> list[list[Gate]]:
    alike = defaultdict[object, list[Gate]](list)
    for gate in gates:
        why_unjudged = gate.note if np.isnan(gate.value) else None
        alike[gate.requirement, gate.light, why_unjudged].append(gate)
    return [some for each in alike.values() for some in _by_places(each)]


def _by_places(gates: list[Gate]) -> list[list[Gate]]:
    """Too many to be listed, they share a sentence only if their models fare alike."""
    if len(gates) <= _MOST_NAMED:
        return [gates]
    alike = defaultdict[object, list[Gate]](list)
    for model in distinct(gates, "model"):
        own = where(gates, model=model)
        alike[frozenset((each.split, each.group) for each in own)] += own
    return list(alike.values())


def _in_brief(view: Selection, gate: Gate) -> str:
    group = f" in {quoted(gate.group)}" if gate.group and not gate.met else ""
    return condition_of(view, gate).text + group


def _in(view: Selection, gates: list[Gate]) -> str:
    """` in "north" in "2024"`, or nothing for all the rows."""
    keys = ((gate_place(each._replace(split=None), view.setup), each.split) for each in gates)
    parts = ([group and quoted(group), split and view.place(split)] for group, split in keys)
    named = (" in ".join(filter(None, each)) for each in parts)
    places = list(dict.fromkeys(named))
    if "" in places:
        others = _in(view, [each for each in gates if each.split or each.group])
        return others and f" overall and{others}"
    if len(places) <= _MOST_NAMED:
        return f" in {in_words(places)}" if places else ""
    if grouped := [each for each in gates if each.group]:
        groups = dict.fromkeys(gate_place(g._replace(split=None), view.setup) for g in grouped)
        splits = _in(view, [each._replace(group=None) for each in grouped])
        cells = {(each.split, each.group) for each in grouped}
        if len(cells) < len(groups) * len(distinct(grouped, "split")):
            splits = view.words.fill(", each in at least one {split}")
        kind = view.words("subgroups" if len(groups) > 1 else "subgroup")
        said = f" for the {kind} {in_places(list(groups))}{splits}"
        return " and".join(filter(None, [_in(view, where(gates, group=None)), said]))
    every = "all " if len(places) == len(view.setup.splits.held_out) else ""
    return f" in {every}{len(places):,} {view.words('splits')}"


def _about(view: Selection, gates: list[Gate]) -> str:
    """One requirement, in the places where it has one light."""
    condition, light = condition_of(view, gates[0]), gates[0].light
    whose = f" for {models}" if (models := view.whose(distinct(gates, "model"))) else ""
    subject, place = capitalised(condition.subject), _in(view, gates)
    notes = "".join(f" {note}" for note in distinct(gates, "note")[:2])
    if light == "green":
        values_met = "" if np.isnan(gates[0].value) else f" ({value_range(gates)})"
        return f"{subject} is {condition.bound}{whose}{place}{values_met}.{notes}"
    must = f"{subject} {'must' if light == 'red' else 'should'} be {condition.bound}"
    if notes and all(np.isnan(gate.value) for gate in gates):
        return f"{must}, which is not shown{whose}{place}.{notes}"
    if len(gates) > _MOST_NAMED:
        return f"{must}, which fails{whose}{place} ({value_range(gates)}).{notes}"
    values = defaultdict[str, list[str]](list)
    for gate in gates:
        model = f" for {quoted(gate.model)}" if view.named(gate.model) else ""
        place = _in(view, [gate]) or " overall" * bool(distinct(gates, "group"))
        values[place].append(gate_value(gate) + model)
    return f"{must}, but is {'; '.join(in_words(v) + at for at, v in values.items())}.{notes}"


def value_range(gates: list[Gate]) -> str:
    defined = [gate for gate in gates if gate.value == gate.value] or gates
    ends = (end(defined, key=lambda gate: gate.value) for end in (min, max))
    return " to ".join(dict.fromkeys(map(gate_value, ends)))


def _where_all_is_met(view: Selection) -> Iterator[str]:
    gates = view.evaluation.gates
    unmet = where(gates, met=False)
    if models := [each for each in distinct(gates, "model") if not where(unmet, model=each)]:
        so_far = " so far" if where(gates, light="pending") else ""
        yield f"Every requirement on {in_places(models)} is met{so_far}."
    unsettled = [gate for gate in gates if not gate.met]  # with those that are pending
    splits = [split for split in distinct(gates, "split") if not where(unsettled, split=split)]
    if splits:
        named = (
            in_words(list(map(view.place, splits)))
            if len(splits) < 3
            else f"{len(splits):,} other {view.words('splits')}"
        )
        counts = {len(distinct(where(gates, split=each), "requirement")) for each in splits}
        are_all = counts == {len(distinct(gates, "requirement"))}
        yield f"Every requirement{'' if are_all else ' that applies there'} is met in {named}."


def _without_requirements(view: Selection) -> Verdict:
    """Never green: it says what the figures show, and leaves the rest to the reader."""
    unjudged = "No targets were set, so this report gives no pass or fail."
    faults = [f for f in told.findings(view) if f.is_of_the_model and f.is_for_page_one]
    is_grave = any(not fault.is_slight for fault in faults)
    if view.setup.conclusion and not is_grave:
        return Verdict("plain", "Which model is best?", [*conclusion(view), unjudged], True)
    can_conclude = len(view.setup.all_models) == 1 and view.setup.rows_are != "apparent"
    grounds = [*_usefulness(view), *_subgroups(view)] if can_conclude else []
    if faults:
        words = f"{faults[0].scope} {faults[0].headline}".strip()
        return Verdict("unchecked" if is_grave else "plain", words, [*grounds, unjudged])
    if view.setup.rows_are == "apparent":
        return Verdict("unchecked", "This is apparent performance, and no validation.", [unjudged])
    if not (can_conclude and (said := list(_reading(view)))):
        return Verdict("plain", "", [*grounds, unjudged])
    place = "The" if view.split is None else f"In {view.place(view.split)}, the"
    return Verdict("plain", f"{place} model {' and '.join(said)}.", [*grounds, unjudged])


def _main_place(view: Selection) -> str:
    return "" if view.split is None else f" in {view.place(view.split)}"


def _reading(view: Selection) -> Iterator[str]:
    """Yield what the intervals of an only model's headline figures show."""
    setup = view.setup
    if setup.why_too_narrow or view.task is None:
        return
    rows = (view.figure(setup.models[0], each.measure) for each in view.headlines)
    trusted = {row.measure: row for row in rows if row and not row.caution}
    chance = {name: view.task.measures[name].by_chance for name in trusted}
    if any(value is not None and trusted[name].low > value for name, value in chance.items()):
        yield "does better than chance"
    ratio, slope = trusted.get("oe_ratio"), next(filter(None, map(trusted.get, _SLOPES)), None)
    if ratio is None or slope is None or slope.unused:
        return
    if not setup.shows_spread or setup.prevalence is not None:
        return
    if all(rules_out_a_fault(row.low, row.high) for row in (ratio, slope)):
        yield "has at most slight miscalibration in the mean and the slope"
    elif all(row.low < 1 < row.high for row in (ratio, slope)):
        yield "shows no clear miscalibration overall, though the intervals leave room for it"


def _usefulness(view: Selection) -> Iterator[str]:
    model = view.setup.models[0]
    benefit, cut = view.figure(model, "net_benefit"), thresholds_by_model(view.setup).get(model)
    if not benefit or benefit.measure not in distinct(view.shown("decision"), "measure"):
        return
    for point in view.rows("decision_curve", model):
        if np.isclose(point.threshold, cut or np.nan):
            gain = 100 * (benefit.estimate - max(point.treat_all, 0))
            words, alternative = view.words, "all" if point.treat_all > 0 else "none"
            yield (
                f"At a {words('threshold')} of {view.cutoff(point.threshold, model)}"
                f"{_main_place(view)}, using it is worth {abs(gain):.1f} "
                f"{'more' if gain >= 0 else 'fewer'} true positives per 100 {words('rows')} than "
                f"{words('acting on')} {alternative} (net benefit {benefit.text} against "
                f"{digits.figure(max(point.treat_all, 0))}; the difference was not tested)."
            )


def _subgroups(view: Selection) -> Iterator[str]:
    """A difference that is clear has a finding."""
    if any(note.code.startswith("subgroup") for note in view.evaluation.notes):
        return
    shown = distinct(view.group_measures, "measure")
    tests = [row for row in view.rows("group_tests") if row.measure in shown and row.p_value >= 0]
    for column in distinct(tests, "by"):
        least = min(where(tests, by=column), key=lambda row: row.p_value)
        if least.p_value > 1 - view.setup.conf_level:
            which = "" if _are_all_tested(view, column) else view.words.fill(_AMONG_THE_TESTED)
            by = f"{quoted(column)}{_main_place(view)}{which}"
            yield f"Performance does not differ clearly by {by}."
            continue
        rows = (view.figure(least.model, least.measure, group=g) for g in view.setup.groups[column])
        defined = [row for row in rows if row and row.estimate == row.estimate]
        ends = (end(defined, key=lambda row: row.estimate) for end in (min, max))
        span = " to ".join(f"{row.text} in {quoted(row.group)}" for row in ends)
        yield (
            f"The {mid_sentence(view.title(least.measure))} may differ by {quoted(column)}"
            f"{_main_place(view)}, from {span} (unadjusted {digits.p_clause(least.p_value)})."
        )


def _are_all_tested(view: Selection, column: str) -> bool:
    compared = groups_compared(view.evaluation.figures, view.setup)
    tested = compared.get((view.setup.models[0], column, view.group_measures[0].measure), [])
    there = [group for group in view.setup.groups[column] if view.size(view.split, group).rows]
    return len(tested) == len(there)


def conclusion(view: Selection) -> Iterator[str]:
    """That of the main split and, of several, how often each model is ahead."""
    yield view.setup.conclusion or ""
    lead = view.setup.lead_measure or ""
    pairs = where(view.evaluation.comparisons, measure=lead, group=None)
    pairs = [
        pair for pair in pairs if pair.split in view.setup.splits.held_out and pair.p_value >= 0
    ]
    if len(view.setup.models) == 2 and len(pairs) > 1:
        sign = 1 if view.setup.measures[lead].better == "higher" else -1
        clear = [each for each in pairs if each.p_adjusted < 1 - view.setup.conf_level]
        winners = [each.model if sign * each.difference > 0 else each.baseline for each in clear]
        models = sorted(view.setup.models, key=lambda model: model not in winners)
        counts = [f"{quoted(model)} in {winners.count(model) or 'none'}" for model in models]
        title = mid_sentence(view.title(lead))
        tally = " and for ".join(counts)
        said = f"the {title} is clearly better for {tally}" if clear else "none sets them apart"
        yield f"Of the {len(pairs):,} {view.words('splits')}, {said}."


def clearly_best(view: Selection) -> list[str]:
    """The model that beats every other in the main split, if there is one."""
    (best,), chance = view.best(1), 1 - view.setup.conf_level
    pairs = where(view.evaluation.comparisons, measure=view.setup.lead_measure, split=view.split)
    own = [each for each in where(pairs, group=None) if best in (each.model, each.baseline)]
    if view.setup.rows_are == "apparent":
        return []
    return [best] if own and all(each.p_adjusted < chance for each in own) else []
