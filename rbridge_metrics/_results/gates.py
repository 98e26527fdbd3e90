"""Judges an evaluation's gates, for every model in every place that the roster lists.

A *place* is a split, or a group within one. A gate answers for each with met, not met or pending.
It is met only by a figure that is there, and that rests on everything which the roster lists for
that place. `requirement.py` reads the gates and compares one figure with its limit, and
`gate_places.py` finds the places that each names. `gate_guards.py` knows those that prove nothing.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

from rbridge_metrics._core.digits import WORTH_SAYING
from rbridge_metrics._core.estimates import Estimate, Key, where
from rbridge_metrics._core.predictions import present
from rbridge_metrics._data.splits import HELD_OUT, Place
from rbridge_metrics._errors import InputError
from rbridge_metrics._intervals.sizes import FEWEST_IN_A_CLASS, FEWEST_UNITS
from rbridge_metrics._phrases import listed, option, quoted
from rbridge_metrics._results.changes import change
from rbridge_metrics._results.evaluation import EvaluationRecord
from rbridge_metrics._results.gate_guards import refuse_if_turned_round, unless_too_easy
from rbridge_metrics._results.gate_places import NamedPlaces
from rbridge_metrics._results.horizons import at_each_horizon
from rbridge_metrics._results.overview import safe_names
from rbridge_metrics._results.records import Gate, Setup
from rbridge_metrics._results.requirement import (
    EACH,
    FigureOrReason,
    Requirement,
    at_stated_prevalence,
    meets,
)
from rbridge_metrics._results.selecting import (
    choose,
    computed,
    horizon_meant,
    of_class,
)
from rbridge_metrics._sentences import say
from rbridge_metrics._tasks.registry import find

_NO_DIFFERENCE = (
    "A difference needs two or more models on the same rows, and a measure that is better when it "
    "is higher or lower. It is each later model minus the first."
)


def with_gates(evaluation: EvaluationRecord, requirements: list[Requirement]) -> EvaluationRecord:
    """Return the evaluation with a verdict on each requirement, beside any that it has."""
    if not requirements:
        return evaluation
    setup = evaluation.setup
    gates, by_horizon = list(evaluation.gates), at_each_horizon(evaluation)
    for requirement in requirements:
        if requirement.measure not in setup.measures:
            requirement = replace(requirement, measure=find(requirement.measure, setup.task).name)
        requirement = _with_remark(requirement, setup)
        if setup.prevalence is not None:
            requirement = at_stated_prevalence(requirement, setup.task, setup.positive)
        try:
            computed(setup, requirement.measure)
            requirement = unless_too_easy(requirement, requirements, evaluation)
            gates += _at_its_horizons(by_horizon, requirement)
        except InputError as error:
            raise InputError(
                f"{option(requirement.argument, requirement.text)} cannot be judged. {error}"
            ) from None
    # A gate that is asked twice is kept once. The key leaves out its value, as NaN equals nothing.
    distinct_gates = {gate._replace(value=0.0): gate for gate in gates}
    return replace(evaluation, gates=list(distinct_gates.values()))


def _with_remark(requirement: Requirement, setup: Setup) -> Requirement:
    """Return the requirement with a remark, if it judges less than its user may think."""
    if requirement.is_change and setup.previous and setup.previous.is_one_of_several:
        remark = say("gate.against_one_period", split=setup.previous.splits[0])
        requirement = replace(requirement, remark=remark)
    if (requirement.place or "").casefold() == EACH and not setup.groups:
        requirement = replace(requirement, remark=say("gate.no_groups"))
        if len(setup.splits.held_out) < 2:  # or it may well mean each of those
            requirement = replace(requirement, reservation="no_groups")
    return requirement


def _at_its_horizons(
    by_horizon: list[EvaluationRecord], requirement: Requirement
) -> Iterator[Gate]:
    """Yield the verdicts at the horizon that a requirement has in brackets, or else at each."""
    setup = by_horizon[-1].setup
    if not setup.all_horizons:
        yield from _for_its_classes(by_horizon[0], requirement)
        return
    if find(requirement.measure, setup.task).spans_horizons:
        if requirement.label is not None:
            raise InputError("That measure is of all the horizons together. Name none.")
        yield from _Judging(by_horizon[-1], requirement).gates()
        return

    wanted = setup.all_horizons
    if requirement.label is not None and not requirement.is_on_each:
        wanted = [present(horizon_meant(setup, requirement.label))]
    for horizon, evaluation in zip(setup.all_horizons, by_horizon, strict=True):
        if horizon in wanted:
            for gate in _Judging(evaluation, replace(requirement, label=None)).gates():
                yield gate._replace(horizon=horizon)


def _for_its_classes(evaluation: EvaluationRecord, requirement: Requirement) -> Iterator[Gate]:
    """Yield the verdicts on the class that a requirement names, which may be each."""
    levels = evaluation.setup.levels
    if not (requirement.is_on_each and levels):
        yield from _Judging(evaluation, requirement).gates()
        return
    for label in levels:
        for gate in _Judging(evaluation, replace(requirement, label=label)).gates():
            yield gate._replace(label=label)


@dataclass(frozen=True)
class _Judging:
    """One requirement, for every model in every place."""

    evaluation: EvaluationRecord
    requirement: Requirement

    @property
    def setup(self) -> Setup:
        return self.evaluation.setup

    @cached_property
    def needs_outcomes(self) -> bool:
        """Whether the measure does. The PSI, for one, needs only scores."""
        return self.requirement.measure not in self.setup.shown.get("held_out", ())

    @property
    def _is_against_baseline(self) -> bool:
        """Whether it is a change, and there is no previous evaluation to take that from."""
        return self.requirement.is_change and self.setup.previous is None

    @property
    def _rests_on_baseline(self) -> bool:
        return self._is_against_baseline or not self.needs_outcomes

    def gates(self) -> Iterator[Gate]:
        """Yield a verdict for each model in each place."""
        requirement = self.requirement
        places = NamedPlaces(
            setup=self.setup,
            named=requirement.place,
            needs_outcomes=self.needs_outcomes,
            rests_on_baseline=self._rests_on_baseline,
            lost=self._lost,
        ).places()
        baseline = self.setup.all_models[0] if requirement.is_difference else None
        # Pending is no pass, so a gate that has nothing else to show is not met.
        is_all_pending = all(self._is_pending(place) for place in places)
        for model in self._models():
            self._require_figure(model)
            if not places:
                gate = requirement.judge(model, say("gate.nothing_held_out"))
                yield gate._replace(baseline=baseline)
            for place in places:
                split, group = place
                gate = requirement.judge(model, self._figure_or_reason(model, place))
                gate = gate._replace(split=split, group=group, baseline=baseline)
                if self._is_pending(place) and not is_all_pending:
                    gate = gate._replace(met=None, light="pending")
                yield gate

    def _is_pending(self, place: Place) -> bool:
        return self.needs_outcomes and self.setup.roster.is_pending(*place)

    def _figure_or_reason(self, model: str, place: Place) -> FigureOrReason:
        """Return the figure to be judged, or the first reason why none can meet the gate."""
        setup = self.setup
        if self._is_pending(place):
            return say("gate.not_in_yet")
        if setup.roster.doubt:
            return say(f"gate.{setup.roster.doubt}")
        if (model, *place) not in self._figures:
            return self._why_absent(place)
        if self._lacks_a_part(place):
            return say("gate.lacks_a_part")
        if not self.needs_outcomes and self._lacks_scores_unevenly(place):
            return say("gate.lacks_scores")
        return self._why_untrusted(model, place) or self._figures[model, *place]

    def _why_untrusted(self, model: str, place: Place) -> str | None:
        """Return why one of the figures that a gate rests on, or its limits, can meet none."""
        setup = self.setup
        judged = [model, setup.all_models[0]] if self.requirement.is_difference else [model]
        places = [place]
        if self._is_against_baseline:
            places.append((setup.splits.reference, place[1]))
        for name, at in product(judged, places):
            if (name, *at) in self._unfit:
                return self._unfit[name, *at]
        if (mean := self._mean_of_folds_that_fails(model, place)) is not None:
            return say("gate.only_between_folds", mean=mean)
        if self.requirement.end and setup.why_too_narrow:
            return setup.why_too_narrow
        if self.requirement.end and any(list(at) in setup.without_limits for at in places):
            return say(
                "gate.too_few_subjects",
                fewest=FEWEST_UNITS,
                fewest_in_a_class=FEWEST_IN_A_CLASS,
                has_events=len(setup.levels) == 2 or "statuses" in setup.about_task,
            )
        return None

    def _mean_of_folds_that_fails(self, model: str, place: Place) -> float | None:
        """Return the folds' mean of a ranking, if it fails where the pooled figure is far better.

        Pooling also ranks one fold's rows against another's, which no single model did. A model
        that only knows its training rows' prevalence then seems to discriminate.
        """
        requirement = self.requirement
        is_plain = not (requirement.is_difference or requirement.is_change)
        if not is_plain or find(requirement.measure, self.setup.task).family != "ranking":
            return None
        pooled = self._figures[model, *place]
        assert isinstance(pooled, Estimate)
        mean = self._means_of_folds.get(Key.of(pooled)._replace(scope="fold_mean"))
        if mean is None or not pooled.estimate - mean > WORTH_SAYING:
            return None
        return None if meets(mean, requirement.operator, requirement.limit) else mean

    @cached_property
    def _means_of_folds(self) -> dict[Key, float]:
        means = where(self.evaluation.figures, measure=self.requirement.measure, scope="fold_mean")
        return {Key.of(mean): mean.estimate for mean in means}

    @cached_property
    def _unfit(self) -> dict[tuple[str | None, ...], str]:
        """Why a figure can meet no gate, by model, split and group."""
        figures = where(self.evaluation.figures, measure=self.requirement.measure, scope="pooled")
        return {
            (row.model, row.split, row.group): row.why_unfit for row in figures if row.why_unfit
        }

    def _why_absent(self, place: Place) -> str:
        """Return why a place has no figure."""
        split, group = place
        if place in self._lost:
            return say("gate.all_rows_lost")
        if (
            group is not None
            and split != HELD_OUT
            and self.setup.roster.entry(split, group) is None
        ):
            return say("gate.group_is_blank")
        if self.requirement.is_change:
            return say("gate.nothing_earlier")
        return say("gate.no_figure" if self.needs_outcomes else "gate.no_baseline")

    @cached_property
    def _lost(self) -> list[Place]:
        """The places that have rows as given, but none that this measure can use."""
        entries = self.setup.roster.entries
        if self.needs_outcomes:
            return [(entry.split, entry.group) for entry in entries if entry.status == "lost"]
        return [(entry.split, entry.group) for entry in entries if not entry.has_scores]

    def _lacks_scores_unevenly(self, place: Place) -> bool:
        """Return whether the share of rows without a score differs from the baseline's."""
        split, group = place
        splits, roster = self.setup.splits, self.setup.roster
        parts = splits.pooled if split == HELD_OUT and splits.pooled else [split]
        return any(roster.lacks_scores_unevenly((part, group), splits.baseline) for part in parts)

    def _lacks_a_part(self, place: Place) -> bool:
        """Return whether a split or group was lost whose rows would have been in this figure."""
        split, group = place
        splits = self.setup.splits
        rests_on: list[str | None] = [split]
        if split == HELD_OUT and splits.pooled:
            rests_on = [*splits.held_out]
        if self._rests_on_baseline:
            rests_on += splits.baseline
        # The other groups of a group's own column share no row with it.
        siblings = next((labels for labels in self.setup.groups.values() if group in labels), [])
        return any(
            lost_split in rests_on and (lost_group == group or lost_group not in siblings)
            for lost_split, lost_group in self._lost
        )

    def _models(self) -> list[str]:
        """Return the models that the gate is on. A difference is of each but the first."""
        every = self.setup.all_models
        models = every[1:] if self.requirement.is_difference else every
        if not models:
            raise InputError(_NO_DIFFERENCE)
        named = self.requirement.model
        if named is None:
            if self.requirement.is_difference:
                refuse_if_turned_round(self.requirement, every)
            return models
        if named not in every:  # it may be written as in the keys of `to_dict`
            by_key = {key: name for name, key in safe_names(every).items()}
            named = by_key.get(named, named)
        return [choose("model", named, models)]

    def _require_figure(self, model: str) -> None:
        """Refuse a gate on a model that lacks a figure which others have."""
        having = list(dict.fromkeys(key[0] for key in self._figures))
        if having and model not in having and not self.setup.roster.doubt:
            raise InputError(
                f"{quoted(model)} does not have this figure, as {listed(having)} has. To judge one "
                f"model, put its name first, as in "
                f"{having[0]}/{self.requirement.text.rpartition('/')[2]}."
            )

    @cached_property
    def _figures(self) -> dict[tuple[Any, ...], FigureOrReason]:
        """The figures, differences or changes that the gate is on, by model, split and group."""
        if self.requirement.is_difference:
            return self._differences()
        if self.requirement.is_change:
            return self._changes()
        return dict(self._selected(self.evaluation.figures))

    def _differences(self) -> dict[tuple[Any, ...], FigureOrReason]:
        """Return each later model's figure minus the first's."""
        setup, requirement = self.setup, self.requirement
        if requirement.label is not None or requirement.average not in (None, setup.main_average):
            raise InputError(
                "Models are compared by a measure's figure for the positive class or, with more "
                "classes, by its macro average. Name no class and no other average."
            )
        first = setup.all_models[0]
        pairs = where(self.evaluation.comparisons, measure=requirement.measure, baseline=first)
        if not (pairs or setup.roster.doubt or self._lost):
            raise InputError(_NO_DIFFERENCE)
        return {(pair.model, pair.split, pair.group): pair for pair in pairs}

    def _changes(self) -> dict[tuple[Any, ...], FigureOrReason]:
        """Return each figure minus that of the previous evaluation, or else of the baseline."""
        splits = self.setup.splits
        now = self._selected(self.evaluation.figures)
        if self._is_against_baseline:
            self._require_baseline()
            before = {
                (model, split, group): now[model, splits.reference, group]
                for model, split, group in now
                if splits.is_after_baseline(split) and (model, splits.reference, group) in now
            }
        else:
            before = self._selected(self.evaluation.before)
            if not before:
                raise InputError("The previous evaluation does not have this figure.")

        changes: dict[tuple[Any, ...], FigureOrReason] = {}
        for key, earlier in before.items():
            if earlier.why_unfit:
                changes[key] = say("gate.earlier_is_unfit", why=earlier.why_unfit)
            else:
                changes[key] = change(now[key], earlier, self.setup.conf_level)
        return changes

    def _require_baseline(self) -> None:
        """Refuse a change that has nothing earlier to be taken from."""
        splits = self.setup.splits
        if not self.needs_outcomes:
            raise InputError("That measure is itself a change from the baseline.")
        if splits.reference is None:
            raise InputError(
                f"There is nothing earlier to take a change from. Pass {option('previous')}, or "
                "splits that have development rows or a known order of time."
            )
        is_of_all = (self.requirement.place or "").split("@")[0] == HELD_OUT and splits.pooled
        if is_of_all and not splits.is_after_baseline(HELD_OUT):
            raise InputError(
                f"The held-out rows include the baseline, {quoted(splits.reference)}. Pass "
                f"{option('previous')}, or name the baseline in {option('development')}."
            )

    def _selected(self, figures: list[Estimate]) -> dict[tuple[Any, ...], Estimate]:
        """Return those of the measure and the class that the gate names."""
        requirement = self.requirement
        by_place = defaultdict(list)
        for row in where(figures, measure=requirement.measure, scope="pooled"):
            by_place[row.model, row.split, row.group].append(row)
        try:
            return {
                key: of_class(rows, self.setup, requirement.label, requirement.average)
                for key, rows in by_place.items()
            }
        except InputError as error:
            how = "A class is written as in recall[setosa], an average as in recall.macro."
            raise InputError(f"{error} {how}") from None
