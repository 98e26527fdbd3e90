"""What a report concludes, in sentences: from the gates, the findings and the comparisons."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rbridge_metrics._core import digits
from rbridge_metrics._core.estimates import distinct, where
from rbridge_metrics._errors import counted, in_words, mid_sentence, quoted
from rbridge_metrics._findings import Finding, in_places, registry
from rbridge_metrics._report.audience import QUOTED
from rbridge_metrics._report.selection import Selection
from rbridge_metrics._results.display import gate_place, gate_value
from rbridge_metrics._results.records import SYNTAX, Gate
from rbridge_metrics._results.selecting import computed, thresholds_by_model

_SIGNS = {">=": "at least", "<=": "at most", ">": "above", "<": "below"}
_OUTCOMES = {"red": "not met", "amber": "not met, as warnings", "green": "met"}
_BY_CHANCE = {"auc": 0.5, "c_index": 0.5, "gini": 0.0, "r2": 0.0, "kappa": 0.0}
_IDEALLY_ONE = ("oe_ratio", "calibration_slope", "cox_slope")
_MOST_NAMED, _MOST_SENTENCES = 4, 4
_BRACKETS = re.compile(rf'{QUOTED}| \(((?:{QUOTED}|[^()"]|\([^()]*\))*)\)')
_ADVICE = re.compile(rf'({QUOTED})|(?:^|(?<=\.) )Pass (?:{QUOTED}|[^"])*?\.(?= [A-Z]|$)')
# The footnotes of a table give these, for just the figures that it shows.
_IN_FOOTNOTES = ("unreliable_interval",)
_OF_THE_MODEL = "The model"
_OF_THE_MAIN_ROWS = (_OF_THE_MODEL, "A figure that may mislead", "The rows", "Time to event")


class Verdict(NamedTuple):
    css_class: str
    words: str
    grounds: list[str]
    compares: bool = False  # it has the conclusion on the models


class Told(NamedTuple):
    """A finding, once for all the models that have it."""

    scope: str  # its rows and its models
    text: str
    is_of_the_model: bool
    is_for_page_one: bool  # it speaks of no figure that page one lacks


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
    parts = SYNTAX.fullmatch(gate.requirement)
    assert parts is not None
    name, label, average = computed(view.setup, parts["measure"]), parts["label"], parts["average"]
    subject = f"the {f'{average} ' if average else ''}{mid_sentence(view.title(name))}"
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


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def verdict(view: Selection) -> Verdict:
    gates = view.evaluation.gates
    if not gates:
        return _without_requirements(view)
    red, amber = (where(gates, light=light) for light in ("red", "amber"))
    told = _by_requirement(red + amber or gates)
    said = [_about(view, alike) for alike in told[:_MOST_SENTENCES]]
    for light, outcome in _OUTCOMES.items():
        rest = where((gate for alike in told[_MOST_SENTENCES:] for gate in alike), light=light)
        if names := list(dict.fromkeys(_in_brief(view, each) for each in rest)):
            said.append(f"Also {outcome}: {'; '.join(names)}.")
    said += _where_all_is_met(view) if red or amber else ()
    if pending := view.setup.splits.pending:
        said.append(f"There are no outcomes yet for {in_places(pending)}.")
    if red:
        return Verdict("fail", f"Requirements not met{_in(view, red)}.", said)
    if amber:
        words = f"No requirement failed, but there are warnings{_in(view, amber)}."
        return Verdict("unchecked", words, said)
    return Verdict("pass", "Requirements met.", said)


def _by_requirement(gates: list[Gate]) -> list[list[Gate]]:
    alike = defaultdict[object, list[Gate]](list)
    for gate in gates:
        alike[gate.requirement, gate.light].append(gate)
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
    named = (" in ".join(map(quoted, filter(None, each))) for each in keys)
    places = list(dict.fromkeys(named))
    if "" in places:
        others = _in(view, [each for each in gates if each.split or each.group])
        return others and f" overall and{others}"
    if len(places) <= _MOST_NAMED:
        return f" in {in_words(places)}" if places else ""
    if parts := [each for each in gates if each.group]:
        groups = dict.fromkeys(gate_place(each._replace(split=None), view.setup) for each in parts)
        splits = _in(view, [each._replace(group=None) for each in parts])
        said = f" for the subgroup{'s' * (len(groups) > 1)} {in_places(list(groups))}{splits}"
        return " and".join(filter(None, [_in(view, where(gates, group=None)), said]))
    every = "all " if len(places) == len(view.setup.splits.held_out) else ""
    return f" in {every}{len(places):,} splits"


def _for(view: Selection, models: list[str]) -> str:
    if len(view.setup.models) == 1:
        return ""
    if len(models) == len(view.setup.models):
        return "both models" if len(models) == 2 else f"all {len(models):,} models"
    return in_places(models)


def _about(view: Selection, gates: list[Gate]) -> str:
    """One requirement, in the places where it has one light."""
    condition, light = condition_of(view, gates[0]), gates[0].light
    whose = f" for {models}" if (models := _for(view, distinct(gates, "model"))) else ""
    subject, place = capitalised(condition.subject), _in(view, gates)
    if light == "green":
        return f"{subject} is {condition.bound}{whose}{place} ({value_range(gates)})."
    must = f"{subject} {'must' if light == 'red' else 'should'} be {condition.bound}"
    notes = "".join(f" {note}" for note in distinct(gates, "note")[:2])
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
        yield f"Every requirement on {in_places(models)} is met."
    pending = view.setup.splits.pending
    splits = [s for s in distinct(gates, "split") if not where(unmet, split=s) and s not in pending]
    if splits:
        named = in_places(splits) if len(splits) < 3 else f"{len(splits):,} other splits"
        counts = {len(distinct(where(gates, split=each), "requirement")) for each in splits}
        are_all = counts == {len(distinct(gates, "requirement"))}
        yield f"Every requirement{'' if are_all else ' that applies there'} is met in {named}."


def _without_requirements(view: Selection) -> Verdict:
    """Never green: it says what the figures show, and leaves the rest to the reader."""
    unjudged = "No targets were set, so this report gives no pass or fail."
    faults = [each for each in findings(view) if each.is_of_the_model and each.is_for_page_one]
    if view.setup.conclusion and not (faults and view.has_periods):
        return Verdict("plain", "Which model is best?", [*conclusion(view), unjudged], True)
    is_one = len(view.setup.models) == 1
    grounds = [*_usefulness(view), *_subgroups(view)] if is_one else []
    if faults:
        first = re.split(r"(?<=\.) ", _apart(faults[0].text)[0].replace("\0", ""))[0]
        return Verdict("unchecked", f"{faults[0].scope} {first}".strip(), [*grounds, unjudged])
    if not (is_one and (said := list(_reading(view)))):
        return Verdict("plain", "", [*grounds, unjudged])
    place = "The" if view.split is None else f"In {quoted(view.split)}, the"
    return Verdict("plain", f"{place} model {' and '.join(said)}.", [*grounds, unjudged])


def _main_place(view: Selection) -> str:
    return "" if view.split is None else f" in {quoted(view.split)}"


def _reading(view: Selection) -> Iterator[str]:
    """What the intervals of an only model's headline figures show."""
    rows = (view.figure(view.setup.models[0], each.measure) for each in view.headlines)
    found = {row.measure: row for row in rows if row}
    if any(row.low > _BY_CHANCE.get(name, np.inf) for name, row in found.items()):
        yield "does better than chance"
    ratios = [row for name, row in found.items() if name in _IDEALLY_ONE]
    if len(ratios) > 1 and all(row.low < 1 < row.high for row in ratios):
        yield "shows no clear miscalibration overall"


def _usefulness(view: Selection) -> Iterator[str]:
    model = view.setup.models[0]
    benefit, cut = view.figure(model, "net_benefit"), thresholds_by_model(view.setup).get(model)
    if not benefit or benefit.measure not in distinct(view.shown("decision"), "measure"):
        return
    for point in view.rows("decision_curve", model):
        if np.isclose(point.threshold, cut or np.nan):
            gain = 100 * (benefit.estimate - max(point.treat_all, 0))
            yield (
                f"At a threshold of {view.cutoff(point.threshold)}{_main_place(view)}, using it "
                f"is worth {abs(gain):.1f} {'more' if gain >= 0 else 'fewer'} true positives per "
                f"100 rows than acting on {'all' if point.treat_all > 0 else 'none'} (net benefit "
                f"{benefit.text} against {digits.figure(max(point.treat_all, 0))}; the difference "
                "was not tested)."
            )


def _subgroups(view: Selection) -> Iterator[str]:
    """A difference that is clear has a finding."""
    if any(each.code.startswith("subgroup") for each in view.evaluation.findings):
        return
    shown = distinct(view.group_measures, "measure")
    tests = [row for row in view.rows("group_tests") if row.measure in shown and row.p_value >= 0]
    for column in distinct(tests, "by"):
        least = min(where(tests, by=column), key=lambda row: row.p_value)
        if least.p_value > 1 - view.setup.conf_level:
            yield f"Performance does not differ clearly by {quoted(column)}{_main_place(view)}."
            continue
        rows = (view.figure(least.model, least.measure, group=g) for g in view.setup.groups[column])
        defined = [row for row in rows if row and row.estimate == row.estimate]
        ends = (end(defined, key=lambda row: row.estimate) for end in (min, max))
        span = " to ".join(f"{row.text} in {quoted(row.group)}" for row in ends)
        yield (
            f"The {mid_sentence(view.title(least.measure))} may differ by {quoted(column)}"
            f"{_main_place(view)}, from {span} (unadjusted {digits.p_clause(least.p_value)})."
        )


def conclusion(view: Selection) -> Iterator[str]:
    """That of the main split and, of several, how often each model is ahead."""
    said = view.setup.conclusion or ""
    for caution in distinct(view.evaluation.comparisons, "caution"):
        said = said.removesuffix(f" {caution}")  # the table of differences has it
    is_placed = view.split is None or quoted(view.split) in said  # an earlier release's is not
    yield said if is_placed else f"In {quoted(view.split)}: {said}"
    lead = view.setup.lead_measure or ""
    pairs = where(view.evaluation.comparisons, measure=lead, group=None)
    if len(view.setup.models) == 2 and len(pairs) > 1:
        sign = 1 if view.setup.measures[lead].better == "higher" else -1
        clear = [each for each in pairs if each.p_adjusted < 1 - view.setup.conf_level]
        winners = [each.model if sign * each.difference > 0 else each.baseline for each in clear]
        counts = [f"{quoted(m)} in {winners.count(m) or 'none'}" for m in view.setup.models]
        counts.sort(key=lambda each: each.endswith("none"))
        title = mid_sentence(view.title(lead))
        tally = " and for ".join(counts)
        said = f"the {title} is clearly better for {tally}" if clear else "none sets them apart"
        yield f"Of the {len(pairs):,} splits, {said}."


def clearly_best(view: Selection) -> list[str]:
    """The model that beats every other in the main split, if there is one."""
    (best,), chance = view.best(1), 1 - view.setup.conf_level
    pairs = where(view.evaluation.comparisons, measure=view.setup.lead_measure, split=view.split)
    own = [each for each in where(pairs, group=None) if best in (each.model, each.baseline)]
    return [best] if own and all(each.p_adjusted < chance for each in own) else []


def findings(view: Selection) -> list[Told]:
    """In their order of importance, and without advice on our arguments."""
    alike = defaultdict[tuple[str, str], list[tuple[Finding, list[str]]]](list)
    for each in view.evaluation.findings:
        text = each.message.removeprefix(f"{quoted(each.model)}: ")
        text = _ADVICE.sub(lambda found: found[1] or "", text)
        is_in_verdict = each.code == "outcomes_pending" and view.evaluation.gates
        if text and each.code not in _IN_FOOTNOTES and not is_in_verdict:
            frame, figures = _apart(text)
            alike[each.code, frame if each.model else text].append((each, figures))
    return [_told(view, code, frame, found) for (code, frame), found in alike.items()]


def _apart(text: str) -> tuple[str, list[str]]:
    """A sentence with a NUL for each pair of brackets, and what they held."""
    held = [found[1] for found in _BRACKETS.finditer(text) if found[1] is not None]
    return _BRACKETS.sub(lambda found: found[0] if found[1] is None else "\0", text), held


def _told(view: Selection, code: str, frame: str, found: list[tuple[Finding, list[str]]]) -> Told:
    models, text = [each.model for each, _ in found if each.model], frame
    for figures in zip(*(figures for _, figures in found), strict=True):
        text = text.replace("\0", f" ({_side_by_side(figures, models)})", 1)
    about = registry().get(code, {}).get("about")
    is_unplaced = about in _OF_THE_MAIN_ROWS and not any(
        quoted(split) in text for split in view.labels("split")
    )
    place = f"in {quoted(view.split)}" if view.split and is_unplaced else ""
    whose = _for(view, list(dict.fromkeys(models))) if models else ""
    scope = " ".join(filter(None, [whose, place]))
    shown = [None, *distinct([*view.headlines, *view.shown("decision")], "measure")]
    is_for_page_one = registry().get(code, {}).get("measure") in shown
    return Told(
        capitalised(scope) + ":" * bool(scope), text, about == _OF_THE_MODEL, is_for_page_one
    )


def _side_by_side(figures: tuple[str, ...], models: list[str]) -> str:
    """The measure is named once."""
    if len(set(figures)) == 1:
        return figures[0]
    measure = re.split(r"(?<= )[−\d]", figures[0])[0]
    measure = measure if all(each.startswith(measure) for each in figures) else ""
    pairs = zip(figures[:_MOST_NAMED], models, strict=False)
    said = [f"{each.removeprefix(measure)} for {quoted(model)}" for each, model in pairs]
    more = len(figures) - len(said)
    return measure + "; ".join(said + [f"and {counted(more, 'more model')}"] * bool(more))
