"""A requirement in words, such as `the lower confidence limit of the AUC at least 0.7`."""

from typing import NamedTuple

import numpy as np

from rbridge_metrics._core.estimates import Estimate, distinct, where
from rbridge_metrics._phrases import mid_sentence
from rbridge_metrics._report.selection import Selection
from rbridge_metrics._results.display import gate_value
from rbridge_metrics._results.records import GATE_SYNTAX, Gate
from rbridge_metrics._results.requirement import EACH
from rbridge_metrics._sentences import say

_SIGNS = {">=": "at least", "<=": "at most", ">": "above", "<": "below"}
_ENDS = {"low": "lower", "high": "upper", "": ""}


class Condition(NamedTuple):
    measure: str
    subject: str  # what is judged, without its article
    has_article: bool  # `Harrell's C` has none
    operator: str
    limit: float
    is_of_main_class: bool  # and not of another class, or of a difference between models
    is_change: bool
    names_a_place: bool  # otherwise it holds in every held-out split
    end: str  # of a confidence interval: `lower`, `upper` or nothing
    of_class: tuple[str | None, str | None] | None  # its label or average; None for a difference
    names_its_model: bool
    is_in_each_group: bool
    is_a_count: bool

    def is_on(self, figure: Estimate) -> bool:
        """Return whether it is on this one among the figures of its measure."""
        if self.is_change or self.of_class is None:
            return False
        return (figure.label, figure.average) in (self.of_class, (None, None))

    @property
    def is_of_main(self) -> bool:
        """Whether it is on the very figure that a report's tables show."""
        return self.is_of_main_class and not self.is_change

    @property
    def the_subject(self) -> str:
        return f"the {self.subject}" if self.has_article else self.subject

    @property
    def bound(self) -> str:
        if self.is_a_count and (self.operator, self.limit) == ("<=", 0):
            return "equal to 0"
        return f"{_SIGNS[self.operator]} {self.limit_text}"

    @property
    def limit_text(self) -> str:
        return f"{self.limit:,.10g}".replace("-", "−")

    @property
    def text(self) -> str:
        return f"{self.subject} {self.bound}"


def condition_of(view: Selection, gate: Gate) -> Condition:
    """Return what a gate requires, from the text that its user wrote."""
    parts = GATE_SYNTAX.fullmatch(gate.requirement)
    assert parts is not None
    measure = gate.measure or ""
    # In a time to event, the brackets hold the horizon, which is said as a part of the place.
    label = parts["label"] if gate.horizon is None else None
    average, is_change = parts["average"], bool(parts["change"])
    end = _ENDS[(parts["end"] or "").lower()]

    example = view.examples.get(measure)
    if example and not (average or parts["label"]):
        average = example.average  # which the gate then means

    title = mid_sentence(view.title(measure))
    is_a_count = measure in view.setup.measures and view.setup.measures[measure].is_a_count
    if is_a_count:
        level = view.setup.conf_level
        has_grades = all(map(view.setup.has_grades, view.setup.models))
        title = view.say(
            "requirement.too_low",
            are_pools=view.setup.positive is None,
            has_grades=has_grades,
            level=level,
        )
    is_possessive = not average and title.split()[0].endswith("'s")
    only_model = _only_model_judged(view, gate)
    subject = say(
        "requirement.subject",
        end=end,
        level=view.setup.conf_level,
        is_possessive=is_possessive,
        average=average,
        title=title,
        label=label,
        cutoffs=view.first_of_thresholds([measure]),
        words=view.words,
        is_on_each=gate.label is not None,
        baseline=gate.baseline,
        other=only_model,
        is_change=is_change,
        changed_from=None if view.setup.previous else view.setup.splits.reference,
    )
    main_average = view.setup.main_average
    names_no_other_class = (gate.label or label) in (None, view.setup.positive)
    is_of_main_class = names_no_other_class and average in (None, main_average)
    of_class = (gate.label or label, average)
    if of_class == (None, None):
        of_class = (view.setup.positive, main_average)
    return Condition(
        of_class=None if gate.baseline else of_class,
        names_its_model=only_model is not None,
        is_a_count=is_a_count and not (is_change or gate.baseline),
        measure=measure,
        subject=subject,
        has_article=bool(end or gate.baseline) or is_change or not is_possessive,
        operator=parts["operator"],
        limit=float(parts["limit"]),
        end=end,
        is_of_main_class=is_of_main_class and not gate.baseline,
        is_change=is_change,
        names_a_place=bool(parts["place"]),
        is_in_each_group=(parts["place"] or "").rpartition("@")[2].casefold() == EACH,
    )


def _only_model_judged(view: Selection, gate: Gate) -> str | None:
    """Return the model of a gate on a difference, unless its requirement has several."""
    if gate.baseline is None:
        return None
    models = distinct(where(view.evaluation.gates, requirement=gate.requirement), "model")
    return gate.model if len(models) == 1 else None


def is_any_in_each_period(view: Selection, gates: list[Gate]) -> bool:
    """Return whether there are periods, and some gate names no place and so is on each."""
    return view.has_periods and not all(condition_of(view, gate).names_a_place for gate in gates)


def extreme_values(gates: list[Gate]) -> tuple[str, str]:
    """Return the lowest and the highest value that these gates judged."""
    defined = [gate for gate in gates if not np.isnan(gate.value)] or gates
    lowest = gate_value(min(defined, key=lambda gate: gate.value))
    highest = gate_value(max(defined, key=lambda gate: gate.value))
    return lowest, highest


def value_range(gates: list[Gate]) -> str:
    """Return the same in words that no reader takes for a confidence interval."""
    lowest, highest = extreme_values(gates)
    return lowest if lowest == highest else f"between {lowest} and {highest}"


def by_severity(gates: list[Gate]) -> dict[str, list[Gate]]:
    """Return the gates by the light that missing them gives: `red`, `amber` or `unknown`.

    A file from an older release tells that only of a requirement that was missed somewhere.
    """
    missed = {gate.requirement: gate.light for gate in where(gates, met=False)}
    batches: dict[str, list[Gate]] = {"red": [], "amber": [], "unknown": []}
    for gate in gates:
        batches[gate.if_missed or missed.get(gate.requirement) or "unknown"].append(gate)
    return {severity: batch for severity, batch in batches.items() if batch}
