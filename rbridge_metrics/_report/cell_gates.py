"""Which gates belong to which cell of page one's table, and the light that they give it."""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from rbridge_metrics._core.estimates import distinct, where
from rbridge_metrics._phrases import in_words
from rbridge_metrics._report.conditions import Condition, condition_of, extreme_values
from rbridge_metrics._report.grid import Entry
from rbridge_metrics._report.lights import in_gravest_light, in_own_light
from rbridge_metrics._report.selection import Selection
from rbridge_metrics._results.records import Gate
from rbridge_metrics._results.requirement import meets


class Judged(NamedTuple):
    gate: Gate
    condition: Condition


@dataclass(frozen=True)
class CellGates:
    view: Selection
    splits_with_change: list[str | None]  # whose change from the previous evaluation has a row

    @cached_property
    def judged(self) -> list[Judged]:
        """The gates that are about a cell of the table, and not a group, class or difference."""
        view = self.view
        judged = (
            Judged(gate, condition_of(view, gate))
            for gate in where(view.evaluation.gates, group=None)
        )
        return [
            Judged(gate, condition)
            for gate, condition in judged
            if condition.is_of_main
            or (condition.is_of_main_class and gate.split in self.splits_with_change)
        ]

    @cached_property
    def by_cell(self) -> dict[tuple[Any, ...], list[Judged]]:
        """The gates by model, split, horizon, measure, and whether they are on its change."""
        by_cell = defaultdict(list)
        for pair in self.judged:
            gate, condition = pair
            cell = (gate.model, *self.place_of(gate), condition.measure, condition.is_change)
            by_cell[cell].append(pair)
        return dict(by_cell)

    def place_of(self, gate: Gate) -> tuple[str | None, float | None]:
        return gate.split, gate.horizon if self.view.setup.horizons else None

    def lit(self, entry: Entry, own: list[Gate], apart: list[Gate]) -> Entry:
        """Return a cell in the gravest light of its own gates, and of those missed apart."""
        alone, with_all = in_gravest_light(entry, own), in_gravest_light(entry, own + apart)
        if with_all == alone:
            return in_own_light(self.view, entry, own)
        gravest = where(apart, light="red") or apart
        flag = self.view.say(self._how_apart(gravest[0]), flag=with_all.flag)
        return with_all._replace(flag=self._with_value(flag, gravest))

    def _with_value(self, flag: str, gates: list[Gate]) -> str:
        """Return a flag with the worst value that missed each bound, since no cell shows it."""
        first = condition_of(self.view, gates[0])
        values = []
        for requirement in distinct(gates, "requirement"):
            own = where(gates, requirement=requirement)
            condition = condition_of(self.view, own[0])
            if any(gate.baseline or math.isnan(gate.value) for gate in own):
                return flag
            if condition.subject == first.subject:
                lowest, highest = extreme_values(own)
                values.append(lowest if ">" in condition.operator else highest)
        return self.view.say(
            "table.judged_value",
            flag=flag,
            value=in_words(list(dict.fromkeys(values))),
            end=first.end,
        )

    def would_miss(self, model: str, measure: str, estimate: float) -> bool:
        """Return whether a figure lies outside what is required of its measure in other rows.

        Green for some other gate would then be read as meeting that requirement.
        """
        return any(
            not meets(estimate, condition.operator, condition.limit)
            for gate, condition in self.judged
            if (gate.model, condition.measure) == (model, measure)
            if condition.is_of_main and not (condition.end or condition.names_a_place)
        )

    @cached_property
    def missed_apart(self) -> list[Gate]:
        """The missed gates without a cell: those on a group, a class, a change or a difference."""
        with_a_cell = {id(pair.gate) for pair in self.judged}
        missed = where(self.view.evaluation.gates, met=False)
        return [gate for gate in missed if id(gate) not in with_a_cell]

    def _how_apart(self, gate: Gate) -> str:
        """Return the phrase that tells a gate without a cell from one on the figure itself."""
        if gate.group:
            return "table.in_a_group"
        if gate.baseline:
            return "table.against_a_model"
        condition = condition_of(self.view, gate)
        if condition.is_change:
            return "table.in_its_change"
        label, _ = condition.of_class or (None, None)
        return "table.in_a_class" if label else "table.in_another_average"
