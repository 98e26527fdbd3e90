"""Findings as a report tells them: once for all the models that have one, and without advice."""

from collections import defaultdict
from typing import Any, NamedTuple

from rbridge_metrics._core.estimates import distinct, where
from rbridge_metrics._findings import AS_SAVED, USUAL, Note, Wording
from rbridge_metrics._phrases import capitalised, counted, quoted
from rbridge_metrics._report.conditions import condition_of
from rbridge_metrics._report.figure_sentences import SLOPES
from rbridge_metrics._report.selection import Selection
from rbridge_metrics._results.display import group_name, group_value
from rbridge_metrics._sentences import say

_MOST_NAMED = 4
_LONGEST_BEFORE_ITS_MODEL = 45  # characters of evidence
_OF_THE_CURVE = ("ici", "e90")
_OF_THE_MODEL = "The model"


class Told(NamedTuple):
    place: str  # its models and its rows
    models: list[str]  # none if it is about the rows
    text: str
    headline: str  # its first sentence, without the figures
    is_of_the_model: bool
    is_for_page_one: bool  # it speaks of no figure that page one lacks
    is_slight: bool
    may_be_slight: bool
    is_major: bool  # enough for a verdict that passes to tell it
    is_serious: bool  # a fault of the model for which no pass is green
    is_beyond_gates: bool  # an established fault of the model, in an aspect that no gate is on
    is_of_groups: bool
    qualifies: bool  # a verdict that requirements are met

    @property
    def scope(self) -> str:
        """The place as it stands before the text."""
        return f"{capitalised(self.place)}:" if self.place else ""


_Kind = tuple[str, str | None, Wording]  # a finding's code, its split, and its text but for figures
_Worded = tuple[Note, Wording]


def findings(view: Selection) -> list[Told]:
    """Return the findings in their order of importance."""
    alike = defaultdict[_Kind, dict[float | None, list[_Worded]]](lambda: defaultdict(list))
    said_elsewhere = _said_elsewhere(view)
    for note in view.evaluation.notes:
        if note.code in said_elsewhere:
            continue
        splits = list(map(view.split_label, note.splits))
        wording = note.replacing(groups=_group_names(view, note), splits=splits).worded(view.words)
        # Models share a finding if only their figures differ.
        shared = wording._replace(evidence="") if note.model else wording
        alike[note.code, note.split, shared][note.horizon].append((note, wording))

    told = []
    for by_horizon in alike.values():
        # So do horizons, if the same models have it at each. The figures are those of the last.
        horizons_by_models = defaultdict[frozenset[str | None], list[Any]](list)
        for horizon, of_models in by_horizon.items():
            horizons_by_models[frozenset(note.model for note, _ in of_models)].append(horizon)
        for horizons in horizons_by_models.values():
            several = sorted(filter(None, horizons))
            told.append(_told(view, by_horizon[max(several, default=None)], several))
    return told


def _said_elsewhere(view: Selection) -> set[str]:
    """Return the codes of the findings that another part of page one gives."""
    codes = {"unreliable_interval"}  # a table's footnotes, for just the figures that it shows
    if view.setup.imputations:
        codes.add("imputed_copies")
    if view.evaluation.gates:
        codes.add("outcomes_pending")
    elif len(view.setup.all_models) == 1:
        codes.add("gain_not_established")  # the verdict has the gain with its interval
    return codes


def _group_names(view: Selection, note: Note) -> list[str]:
    """Return a note's groups, each with its column unless the note itself names that."""
    if column := note.values.get("by"):
        return [group_value(group, column, view.setup) for group in note.groups]
    return [group_name(group, view.setup) for group in note.groups]


def _told(view: Selection, of_models: list[_Worded], horizons: list[float]) -> Told:
    """Return one finding for all the models that have it, with the figures of each."""
    note, wording = of_models[0]
    by_model = {its_note.model: its.evidence for its_note, its in of_models}
    evidence = {model: by_model[model] for model in view.setup.all_models if model in by_model}
    if len(set(evidence.values())) > 1:
        wording = wording._replace(evidence=_side_by_side(evidence))

    if len(horizons) > 1 and wording.evidence:
        wording = wording._replace(of=f"at {view.duration(horizons[-1])}, {wording.of}".strip())

    names_its_model = note.case == AS_SAVED  # a message that was saved as text does
    # Page one says once that the findings are of all held-out rows together.
    is_placed = note.declared.get("placed") or view.is_all_held_out(note.split)
    needs_its_split = note.split is not None and not is_placed
    is_of_the_model = note.declared.get("about") == _OF_THE_MODEL
    is_of_all_models = len(evidence) == len(view.setup.all_models)
    is_of_the_rows = is_of_all_models and not (is_of_the_model or wording.evidence)
    needs_its_models = bool(evidence) and not (names_its_model or is_of_the_rows)
    place = say(
        "place.finding",
        models=view.whose(list(evidence)) if needs_its_models else "",
        split=view.split_name(note.split) if needs_its_split else None,
        horizons=view.duration(*horizons) if horizons else None,
    )
    on_page_one = distinct(
        [*view.headlines, *view.shown("decision"), *view.evaluation.gates], "measure"
    )
    measure = (
        note.measure if note.declared.get("needs_its_figure") else note.declared.get("measure")
    )
    may_be_harmless = note.case in ("in_errors", "in_r2")  # only the outcome's spread may differ
    is_only_scale = may_be_harmless and bool(note.groups) and not note.values.get("lower_r2")
    is_a_fault = is_of_the_model and not may_be_harmless
    of_case = note.declared if note.case == USUAL else note.declared.get(note.case, {})
    return Told(
        place=place,
        models=list(evidence),
        text=wording.text,
        headline=wording.headline,
        is_of_the_model=is_of_the_model,
        is_for_page_one=(measure is None or measure in on_page_one) and not is_only_scale,
        is_slight=note.values.get("strength") == "slight",
        may_be_slight=note.values.get("strength") == "uncertain",
        is_major=note.ranks_with("uncertain"),
        is_serious=is_a_fault and note.ranks_with("great"),
        is_beyond_gates=is_a_fault and note.ranks_with("plain") and not _is_gated(view, note),
        is_of_groups=bool(note.groups),
        qualifies=bool(of_case.get("qualifies")),
    )


def _is_gated(view: Selection, note: Note) -> bool:
    """Return whether a gate says how much is tolerable of what the note is about."""
    measures = view.task.measures if view.task else {}
    aspects = {name: measure.aspect for name, measure in measures.items()}
    aspects |= {name: "Spread" for name in SLOPES if name in aspects}  # no O:E ratio covers that
    aspects |= {name: "Shape" for name in _OF_THE_CURVE if name in aspects}  # and no slope that
    gated = set()
    for name in aspects.keys() & distinct(view.evaluation.gates, "measure"):
        if measures[name].is_a_count and note.code != "grade_too_low":  # it sees only that fault
            continue
        own = where(view.evaluation.gates, measure=name)
        sides = {condition_of(view, gate).operator[0] for gate in own}
        # An O:E ratio or a bias can err either way, so one bound leaves the other open.
        if measures[name].better or aspects[name] == "Stability" or len(sides) == 2:
            gated.add(aspects[name])
    return aspects.get(note.measure or "", note.declared.get("aspect")) in gated


def _side_by_side(evidence: dict[str, str]) -> str:
    """Return the figures of the first few models, each with its model's name."""
    is_long = max(map(len, evidence.values())) > _LONGEST_BEFORE_ITS_MODEL
    said = [
        f"for {quoted(model)}, {figures}" if is_long else f"{figures} for {quoted(model)}"
        for model, figures in evidence.items()
    ]
    if len(said) > _MOST_NAMED:
        said[_MOST_NAMED:] = [f"and {counted(len(said) - _MOST_NAMED, 'more model')}"]
    return "; ".join(said)
