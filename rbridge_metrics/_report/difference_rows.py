"""The rows that page one's table has for differences between models, where those have gates."""

from dataclasses import dataclass
from functools import cached_property

from rbridge_metrics._core.estimates import distinct, where
from rbridge_metrics._report.grid import DASH, Entry, with_interval
from rbridge_metrics._report.lights import in_own_light, with_any_margin
from rbridge_metrics._report.selection import Selection
from rbridge_metrics._results.records import Gate
from rbridge_metrics._sentences import say


def has_a_row(gate: Gate) -> bool:
    """Return whether a gate is on a difference over all groups, and so belongs to such a row."""
    return bool(gate.baseline) and gate.group is None


@dataclass(frozen=True)
class JudgedDifferences:
    """The differences from the first model in one split, with their gates."""

    view: Selection
    split: str | None

    @cached_property
    def _gates(self) -> list[Gate]:
        return list(filter(has_a_row, where(self.view.results.gates, split=self.split)))

    @property
    def baseline(self) -> str:
        return self.view.setup.all_models[0]

    def models_judged_by(self, measures: list[str]) -> list[str]:
        return distinct((gate for gate in self._gates if gate.measure in measures), "model")

    def cell(self, model: str, measure: str) -> Entry:
        """Return a model's figure minus the baseline's, in the light of any gates on that."""
        keys = {"model": model, "baseline": self.baseline, "measure": measure}
        pairs = where(self.view.results.comparisons, split=self.split, group=None, **keys)
        entry = Entry(DASH, reason=say("table.not_compared"))
        if pairs:
            entry = with_interval(pairs[0].difference, pairs[0], kind="test")
        gates = where(self._gates, **keys)
        for gate in gates:
            entry = with_any_margin(self.view, entry, gate)
        return in_own_light(self.view, entry, gates)
