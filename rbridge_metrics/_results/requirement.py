"""One gate as the user wrote it, such as `auc.low>=0.75` or `boost/auc.diff@each>=-0.02`."""

import math
import operator
from dataclasses import dataclass, replace
from typing import Any

from rbridge_metrics._core.closed_forms import has_no_width
from rbridge_metrics._core.estimates import Estimate
from rbridge_metrics._core.measure import Better
from rbridge_metrics._data.labels import Finder
from rbridge_metrics._errors import InputError
from rbridge_metrics._phrases import ON_COMMAND_LINE, listed, option, quoted
from rbridge_metrics._results.records import GATE_SYNTAX, Comparison, Gate, Light, Reservation
from rbridge_metrics._sentences import say
from rbridge_metrics._spec import as_list
from rbridge_metrics._tasks.registry import TASKS, find

_OPERATORS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
EACH = "each"
_LEAST_PERCENTAGE = 2
_ROUNDING = 1e-12  # 0.7999999999999999 computed for four fifths meets >=0.8


FigureOrReason = Estimate | Comparison | str  # a figure, or the reason why none can be judged


@dataclass(frozen=True, kw_only=True)
class Requirement:
    """The parts of a gate."""

    argument: str  # require or warn
    text: str
    model: str | None
    measure: str
    label: str | None
    average: str | None
    is_difference: bool  # from the first model
    is_change: bool  # from the previous evaluation, or else from the baseline split
    end: str | None  # of the interval: "low" or "high"
    place: str | None  # what follows the @
    operator: str
    limit: float
    remark: str | None = None  # for each of its gates that has no other note
    ideal: float | None = None  # of a figure that can err either way, if only this side has a gate
    reservation: Reservation | None = None  # that holds whatever the figure

    @property
    def is_on_each(self) -> bool:
        """Whether it has `[each]`, for every class or every horizon."""
        return (self.label or "").casefold() == EACH

    def judge(self, model: str, figure: FigureOrReason) -> Gate:
        """Return the verdict on one figure. A reason in its place fails the gate."""
        values, note = ([math.nan], figure) if isinstance(figure, str) else self._values_of(figure)
        met = all(meets(value, self.operator, self.limit) for value in values)
        failing: Light = "amber" if self.argument == "warn" else "red"
        reservation = self._reservation(figure) if met else None
        if reservation == "open_side":
            note = say("gate.open_side", is_below="<" in self.operator)
        failing_limit = self._failing_limit(figure) if met and not self.end else None
        return Gate(
            requirement=self.text,
            model=model,
            value=values[0] if met else values[-1],
            met=met,
            light="green" if met else failing,
            note=note or self.remark,
            measure=self.measure,
            if_missed=failing,
            reservation=reservation,
            has_margin=not met and len(values) > 1,
            is_a_count=isinstance(figure, Estimate) and figure.info.is_a_count,
            failing_limit=failing_limit,
        )

    def _reservation(self, figure: FigureOrReason) -> Reservation | None:
        """Return why a figure that meets the gate earns no green by that, if there is a reason."""
        if self._is_off_on_the_open_side(figure):
            return "open_side"
        if not self.reservation and self.end and self._is_missed_by_the_estimate(figure):
            return "kinder_end"
        return self.reservation

    def _is_off_on_the_open_side(self, figure: FigureOrReason) -> bool:
        """Return whether it clearly errs on the side without a limit, by more than the limit."""
        if self.ideal is None or not isinstance(figure, Estimate):
            return False
        mirrored = 1 / self.limit if self.ideal else -self.limit
        if "<" in self.operator:
            return figure.estimate < mirrored and figure.high < self.ideal
        return figure.estimate > mirrored and figure.low > self.ideal

    def with_ideal(self, ideal: float | None, others: list["Requirement"]) -> "Requirement":
        """Return a gate like `bias<=10` with its ideal, if no other gate bounds it at −10 or so."""
        if ideal is None or self.is_difference or self.is_change or self.end:
            return self
        is_upper = "<" in self.operator
        has_other_side = any(
            ("<" in other.operator) != is_upper for other in self._on_the_same_figure(others)
        )
        is_a_tolerance = self.limit > ideal if is_upper else self.limit < ideal
        if has_other_side or not is_a_tolerance or (ideal and self.limit <= 0):
            return self
        return replace(self, ideal=ideal)

    def _on_the_same_figure(self, others: list["Requirement"]) -> list["Requirement"]:
        kind = (find(self.measure).name, self.is_difference, self.is_change)
        return [
            other
            for other in others
            if (find(other.measure).name, other.is_difference, other.is_change) == kind
        ]

    def _is_missed_by_the_estimate(self, figure: FigureOrReason) -> bool:
        """Return whether it is, of a measure that has a better side. An interval that is only
        to include 1 is a fair gate on a ratio.
        """
        if isinstance(figure, str) or not find(self.measure).better:
            return False
        if isinstance(figure, Estimate) and figure.may_be_chance:  # its lower limit counts as 0
            return False
        estimate = figure.estimate if isinstance(figure, Estimate) else figure.difference
        return not meets(estimate, self.operator, self.limit)

    def _failing_limit(self, figure: FigureOrReason) -> float | None:
        """Return any end of the figure's interval that would not meet the gate."""
        if isinstance(figure, str):
            return None
        limits = [limit for limit in (figure.low, figure.high) if not math.isnan(limit)]
        failing = (limit for limit in limits if not meets(limit, self.operator, self.limit))
        return next(failing, None)

    def refuse_if_always_met(self, extremes: tuple[float, float]) -> None:
        """Refuse a limit beyond all that a measure can be, as a percentage would be."""
        least, greatest = extremes
        is_beyond = self.limit > greatest if "<" in self.operator else self.limit < least
        what = "measure"
        if self.is_difference or self.is_change:
            what, least, greatest = "difference", least - greatest, greatest - least
            is_beyond = self.limit >= greatest if "<" in self.operator else self.limit <= least
        if is_beyond:
            raise InputError(
                f"No model could fail it, since the {what} lies between {least:g} and "
                f"{greatest:g}. Write a share as 0.2, and not as a percentage."
            )

    def refuse_a_percentage(self) -> None:
        """Refuse a limit on a fraction that only a percentage would have."""
        if abs(self.limit) >= _LEAST_PERCENTAGE:
            raise InputError(
                f"The measure is a fraction, so {self.limit:g} would mean {self.limit:,.0%}. For "
                f"{self.limit:g}%, write {self.limit / 100:g}."
            )

    def only_better_fails(self, better: Better, others: list["Requirement"]) -> bool:
        """Return whether no gate bounds the same figure, difference or change on its worse side."""
        if not better:
            return False
        needed = ">" if better == "higher" else "<"
        return not any(
            needed in gate.operator for gate in [self, *self._on_the_same_figure(others)]
        )

    def is_met_by_chance(self, by_chance: float | None, better: Better) -> bool:
        """Return whether it asks for less than predictions that know nothing would give."""
        if by_chance is None or self.is_difference or self.is_change or self.end:
            return False
        if better == "lower":
            return "<" in self.operator and self.limit > by_chance
        return ">" in self.operator and self.limit < by_chance

    def refuse_if_only_better_fails(self, better: Better, others: list["Requirement"]) -> None:
        """Refuse a difference or a change that may be any amount worse, as its sign is mistaken."""
        if (self.is_difference or self.is_change) and self.only_better_fails(better, others):
            needed = ">" if better == "higher" else "<"
            raise InputError(
                f"For this measure {better} is better, so only a better model could fail it. "
                f"Write it with {needed}=, or add a second gate with {needed}=."
            )

    def refuse_if_rows_choose_the_baseline(self) -> None:
        """Refuse a difference in long format that sorting the rows would turn round."""
        if self.is_difference and self.model is None:
            raise InputError(
                f"{option(self.argument, self.text)} does not say which model is to be judged, "
                f"and with {option('model')} the order of the rows would decide that. Put the "
                f"model's name first, as in new/{self.text}."
            )

    def _values_of(self, figure: Estimate | Comparison) -> tuple[list[float], str | None]:
        """Return the value that is judged, then that with any safety margin, and a note."""
        estimate = figure.estimate if isinstance(figure, Estimate) else figure.difference
        if isinstance(figure, Comparison) and figure.caution and figure.method is None:
            return [math.nan], figure.caution  # these models cannot be compared
        if isinstance(figure, Comparison) and estimate == 0 and not figure.low < figure.high:
            return [math.nan if self.end else estimate], say("gate.no_difference")
        return self._limits_of(figure, estimate) if self.end else ([estimate], None)

    def _limits_of(
        self, figure: Estimate | Comparison, estimate: float
    ) -> tuple[list[float], str | None]:
        """Return the same for a gate on a confidence limit."""
        if has_no_width(figure.low, figure.high):
            return [math.nan], say("gate.no_width")
        if self.end == "low" and isinstance(figure, Estimate) and figure.may_be_chance:
            return [0.0], say("note.may_be_chance")
        limit = figure.low if self.end == "low" else figure.high
        if math.isnan(limit) and not math.isnan(estimate):
            return [limit], say("gate.no_interval")
        if figure.caution and limit == estimate:
            return [math.nan], say("gate.no_width_on_side", caution=figure.caution)
        would_widening_help = (self.end == "low") == ("<" in self.operator)
        if not meets(limit, self.operator, self.limit):
            return [limit], None
        if would_widening_help:
            is_by_limit_only = not meets(estimate, self.operator, self.limit)
            return [limit], say("gate.kinder_end", estimate=estimate) if is_by_limit_only else None
        if not figure.caution:
            return [limit], None
        by_ratio = _twice_as_far_by_ratio(figure, estimate, limit)
        farther = estimate + 2 * (limit - estimate) if by_ratio is None else by_ratio
        return [limit, farther], say(
            "gate.stricter",
            limit=limit,
            farther=farther,
            caution=figure.caution,
            is_by_ratio=by_ratio is not None,
            is_met=meets(farther, self.operator, self.limit),
        )


def _twice_as_far_by_ratio(
    figure: Estimate | Comparison, estimate: float, limit: float
) -> float | None:
    """Return where a limit with a caution must meet its gate, if the figure has a perfect value.

    A standard error shrinks as a figure nears perfection, so a sample that flatters the model has
    too narrow an interval as well. On the worse side, the limit's shortfall from a perfect figure
    is some multiple of the estimate's, and that multiple is applied once more.
    """
    if isinstance(figure, Estimate) and figure.info.better:
        perfect = 1.0 if figure.info.better == "higher" else 0.0
        if estimate != perfect and (multiple := (limit - perfect) / (estimate - perfect)) > 1:
            return perfect + multiple * (limit - perfect)
    return None


def meets(value: float, sign: str, limit: float) -> bool:
    """Return whether `value sign limit` holds. An undefined value meets nothing."""
    is_equal = abs(value - limit) <= _ROUNDING * abs(limit)
    return bool(_OPERATORS[sign](limit if is_equal else value, limit))


def parse_requirements(argument: str, given: Any) -> list[Requirement]:
    """Read the gates in the argument `require` or `warn`."""
    if given is None:
        return []
    return [_parse(argument, str(text)) for text in as_list(given)]


def _parse(argument: str, text: str) -> Requirement:
    parts = GATE_SYNTAX.fullmatch(text)
    if parts is None:
        raise InputError(
            f"{option(argument)} cannot read {quoted(text)}. Write it like "
            '"auc>=0.8", "auc.low>=0.75", "f1.macro>0.6", "recall[setosa]>=0.9", '
            '"auc@each>=0.7", "glm/auc>=0.8", "auc.diff.low>=-0.02" or "gini.change>=-0.1"'
            + (", in quotes so that a shell leaves the > alone." if ON_COMMAND_LINE.get() else ".")
        )
    find(parts["measure"])  # refuses an unknown name; which measure it is may depend on the task
    return Requirement(
        argument=argument,
        text=text.strip(),
        model=parts["model"],
        measure=parts["measure"],
        label=parts["label"],
        average=parts["average"],
        is_difference=bool(parts["diff"]),
        is_change=bool(parts["change"]),
        end=parts["end"] and parts["end"].lower(),
        place=parts["place"],
        operator=parts["operator"],
        limit=float(parts["limit"]),
    )


def at_stated_prevalence(requirement: Requirement, task: str, positive: str | None) -> Requirement:
    """Return the requirement on the measure that its words mean where a prevalence is stated."""
    declared, name = TASKS[task], requirement.measure
    if name in declared.free_of_prevalence or name in declared.at_prevalence.values():
        return requirement
    if name in declared.of_these_rows:
        return replace(
            requirement, remark=say("gate.at_own_prevalence"), reservation="own_prevalence"
        )
    is_of_the_event = requirement.average is None and (
        requirement.label is None or Finder([positive or ""])(requirement.label) == 0
    )
    if name not in declared.at_prevalence or not is_of_the_event:
        raise InputError(
            f"{option(requirement.argument, requirement.text)} depends on the prevalence, and its "
            f"figure is known only at that of these rows. Leave out {option('prevalence')}, or set "
            f"the gate on one of {listed([*declared.at_prevalence, 'sensitivity', 'auc'])}."
        )
    return replace(requirement, measure=declared.at_prevalence[name], label=None)
