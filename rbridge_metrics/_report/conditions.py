"""A requirement in words, such as `the lower confidence limit of the AUC at least 0.7`."""

from typing import NamedTuple

import numpy as np

from rbridge_metrics._phrases import mid_sentence
from rbridge_metrics._report.selection import Selection
from rbridge_metrics._results.display import gate_value
from rbridge_metrics._results.records import GATE_SYNTAX, Gate
from rbridge_metrics._sentences import say

_SIGNS = {">=": "at least", "<=": "at most", ">": "above", "<": "below"}


class Condition(NamedTuple):
    measure: str
    subject: str  # what is judged, without its article
    has_article: bool  # `Harrell's C` has none
    sign: str
    limit: float
    of_an_end: bool  # of a confidence interval
    is_of_main: bool  # and not of a difference, or of another class

    @property
    def the_subject(self) -> str:
        return f"the {self.subject}" if self.has_article else self.subject

    @property
    def bound(self) -> str:
        return f"{self.sign} {self.limit:,.10g}".replace("-", "−")

    @property
    def text(self) -> str:
        return f"{self.subject} {self.bound}"


def condition_of(view: Selection, gate: Gate) -> Condition:
    """Return what a gate requires, from the text that its user wrote."""
    parts = GATE_SYNTAX.fullmatch(gate.requirement)
    assert parts is not None
    measure = gate.measure or ""
    label, average = parts["label"], parts["average"]
    end = (parts["end"] or "").lower()

    title = mid_sentence(view.title(measure))
    is_possessive = not average and title.split()[0].endswith("'s")
    subject = say(
        "requirement.subject",
        end=end,
        is_possessive=is_possessive,
        average=average,
        title=title,
        label=label,
        baseline=gate.baseline,
    )
    main_average = None if view.setup.positive else "macro"
    is_of_main_class = label in (None, view.setup.positive) and average in (None, main_average)
    return Condition(
        measure=measure,
        subject=subject,
        has_article=bool(end) or not is_possessive,
        sign=_SIGNS[parts["operator"]],
        limit=float(parts["limit"]),
        of_an_end=bool(end),
        is_of_main=is_of_main_class and not gate.baseline,
    )


def value_range(gates: list[Gate]) -> str:
    """Return the lowest and the highest value that these gates judged, as in `0.61 to 0.68`."""
    defined = [gate for gate in gates if not np.isnan(gate.value)] or gates
    lowest = gate_value(min(defined, key=lambda gate: gate.value))
    highest = gate_value(max(defined, key=lambda gate: gate.value))
    return lowest if lowest == highest else f"{lowest} to {highest}"
