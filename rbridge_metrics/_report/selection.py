"""Chooses the measures and the models that a report shows, so that it stays short."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from rbridge_metrics._core.estimates import Estimate, distinct, where
from rbridge_metrics._report.grid import Grid
from rbridge_metrics._report.naming import Naming
from rbridge_metrics._results.overview import thresholds_by_model
from rbridge_metrics._results.records import Gate

MOST_LISTED_MODELS = 12  # in a table
MOST_DETAILED_MODELS = 3  # with a table or a chart to themselves
_MOST_OF_GROUPS = 5  # measures
_MOST_GATED = 2  # measures that a table has only for their gates


@dataclass(frozen=True)
class Selection(Naming):
    is_in_full: bool = True  # with what the audience finds optional

    def wants(self, name: str) -> bool:
        """Return whether the audience wants this chart, table or measure."""
        if name in self.audience.leave_out:
            return False
        return self.is_in_full or name not in self.audience.optional

    def over_horizons(self, table: Callable[[Self], Grid]) -> Grid:
        """Return a table that is made for one horizon, with the rows of all that are shown."""
        if not self.setup.horizons:
            return table(self)
        return Grid.stacked("Horizon", {view.horizon_name: table(view) for view in self.by_horizon})

    @cached_property
    def of_all_horizons(self) -> list[Estimate]:
        """An example of each measure that is of all the horizons together."""
        return where(self.examples.values(), horizon=None) if self.setup.horizons else []

    def shown(self, topic: str) -> list[Estimate]:
        """Return an example of each measure that the task shows under a topic."""
        names = dict.fromkeys(self.setup.shown.get(topic, ()))
        if topic == "calibration" and names:  # a finding may quote another slope than the usual one
            notes = where(self.evaluation.notes, code="miscalibrated", case="in_spread")
            names |= dict.fromkeys(distinct(notes, "measure"))
        return [self.examples[name] for name in names if name in self.examples and self.wants(name)]

    @cached_property
    def headlines(self) -> list[Estimate]:
        """The measures that were asked for, or else the audience's, or else the task's."""
        asked = [name for name in self.setup.shown.get("asked", ()) if name in self.examples]
        names = asked or self._headlines_of_audience()
        if names:
            return [self.examples[name] for name in names]
        return self.shown("headlines") or list(self.examples.values())[:4]

    def _headlines_of_audience(self) -> list[str]:
        """Return the audience's headline measures, or none if this evaluation has too few."""
        names = []
        for alternatives in self.audience.headlines:
            computed = [name for name in alternatives if name in self.examples]
            names += computed[:1]
        if len(names) < 2:
            return []
        lead = self.setup.lead_measure  # what is said of models and splits rests on it
        if lead and lead not in names and (self.setup.conclusion or self.setup.splits.baseline):
            names.insert(1, lead)
        return names

    @cached_property
    def group_measures(self) -> list[Estimate]:
        """The measures shown for each group: the lead, a few others, and those with gates."""
        lead = self.examples.get(self.setup.lead_measure or "") or self.headlines[0]
        usual = self.shown("groups") or self.headlines
        if self.setup.pool is not None:  # calibration is what differs most between centres
            usual = list({row.measure: row for row in (*usual, *self.headlines)}.values())
        others = [row for row in usual if row.measure != lead.measure and not row.info.is_p_value]
        shown = [lead, *others[:3]]
        told = [note.measure for note in self.evaluation.notes if note.groups]
        of_groups = [gate for gate in self.evaluation.gates if gate.group or gate.measure in told]
        gated = self.gated_besides(shown, [*of_groups, *self.missed_and_compared])
        return shown[: _MOST_OF_GROUPS - len(gated)] + gated

    @property
    def missed_and_compared(self) -> list[Gate]:
        """The gates that are missed, on measures that are compared between splits and groups."""
        missed = where(self.evaluation.gates, met=False)
        return [gate for gate in missed if gate.measure in self.setup.shown_for_parts]

    def gated_besides(self, shown: list[Estimate], gates: list[Gate]) -> list[Estimate]:
        """Return an example of a few other measures that these gates are on, the missed first."""
        names = distinct([*where(gates, met=False), *gates], "measure")
        others = [name for name in names if name not in distinct(shown, "measure")]
        return [self.examples[name] for name in others if name in self.examples][:_MOST_GATED]

    @property
    def may_have_dropped_weightless(self) -> bool:
        """Whether rows may have been left out for a weight of 0, and not for a missing value."""
        has_weights = self.setup.weighted or bool(self.setup.columns.keys() & {"weights", "counts"})
        is_unknown = self.setup.engine is not None  # an engine counts both causes together
        return has_weights and (
            is_unknown or bool(where(self.evaluation.notes, code="zero_weights"))
        )

    def is_any_not_repeated(self, measures: list[str], of_totals: bool = False) -> bool:
        """Return whether R could not repeat some result of these measures, or of a table."""
        parity = self.evaluation.parity
        if parity is None:
            return False
        left = distinct(parity.totals_not_repeated if of_totals else parity.not_repeated, "measure")
        return any(name in measures or name not in self.setup.measures for name in left)

    def thresholds_behind(self, measures: list[str]) -> dict[str, float]:
        """Return each model's threshold. A default one counts only if a measure rests on it."""
        at_threshold = self.setup.about_task.get("at_threshold", ())
        is_used = any(name in at_threshold for name in measures)
        if self.setup.threshold_is_default and not is_used:
            return {}
        return thresholds_by_model(self.setup)

    @cached_property
    def _best_first(self) -> list[str]:
        """The models by their lead figure at the last horizon. Those without one come last."""
        if self.horizon is not None:
            return replace(self, horizon=None)._best_first
        lead = self.setup.lead_measure
        sign = -1 if lead and self.setup.measures[lead].better == "higher" else 1

        def badness(model: str) -> float:
            return float(np.nan_to_num(sign * self.estimate(model, lead or ""), nan=np.inf))

        return sorted(self.setup.models, key=badness)

    @property
    def best_model(self) -> str:
        return self._best_first[0]

    def concerned(self, most: int) -> list[str]:
        """Return the models that miss a requirement and then the best, in their given order."""
        unmet = where(self.evaluation.gates, met=False)
        failing = [model for model in distinct(unmet, "model") if model in self.setup.models]
        chosen = list(dict.fromkeys([*failing, *self._best_first]))[:most]
        return [model for model in self.setup.models if model in chosen]

    @property
    def featured_model(self) -> str:
        """The model for a table of one: the last that misses a gate, as a challenger comes last."""
        failing = distinct(where(self.evaluation.gates, met=False), "model")
        return next(
            (model for model in self.setup.models[::-1] if model in failing), self.best_model
        )

    @cached_property
    def listed_models(self) -> list[str]:
        return self.concerned(MOST_LISTED_MODELS)

    @cached_property
    def detailed_models(self) -> list[str]:
        return self.concerned(MOST_DETAILED_MODELS)
