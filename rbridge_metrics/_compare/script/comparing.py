"""Gives the verdict on each of the port's models, against what `delivery.py` chose for it."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from rbridge_metrics._compare.model_rows import ModelRows
from rbridge_metrics._compare.script.against import Eligible, eligible_under
from rbridge_metrics._compare.script.calls import as_far_as_it_goes
from rbridge_metrics._compare.script.coverage import Coverage
from rbridge_metrics._compare.script.cuts import scripts_own_cut
from rbridge_metrics._compare.script.delivery import Delivery, delivered
from rbridge_metrics._compare.script.describing import described, what_r_made
from rbridge_metrics._compare.script.packages.definition import NotRecomputed
from rbridge_metrics._compare.script.pairing import Pairing, pairing_of, with_ports_predictions
from rbridge_metrics._compare.script.port import Port, ports_of
from rbridge_metrics._compare.script.predictions import PredictionSet
from rbridge_metrics._compare.script.row_by_row import (
    both_sides,
    has_classes_of_its_own,
    of_classes,
    of_numbers,
    their_classes,
    with_cause,
)
from rbridge_metrics._compare.script.rows import RecordedRows
from rbridge_metrics._compare.script.trail import Trail
from rbridge_metrics._errors import InputError
from rbridge_metrics._phrases import listed, option
from rbridge_metrics._reconcile import margins
from rbridge_metrics._results.verdicts import PortVerdict
from rbridge_metrics._sentences import say
from rbridge_metrics._tasks.binary.thresholds import DEFAULT_THRESHOLD
from rbridge_metrics._tasks.classes.outputs import CLASSES
from rbridge_metrics._tasks.registry import find


@dataclass(kw_only=True)
class PortJudge:
    """Compares every model of the port as soon as it is created, and then holds the verdicts."""

    trail: Trail
    models: list[ModelRows]
    against: list[str]
    tolerance: float
    within: dict[str, float]
    is_an_estimator: bool = False  # so that a port without classes has those at the usual cut-off
    verdicts: list[PortVerdict] = field(default_factory=list)
    deliveries: list[Delivery] = field(default_factory=list)  # one for each verdict that has any
    _expected: list[PredictionSet] = field(default_factory=list)  # that the port is to cover

    def __post_init__(self) -> None:
        if self.against and len(self.models) not in (0, 1, len(self.against)):
            raise InputError(
                f"Give {option('against')} once for each of the port's models, in their order: "
                f"{listed([model.name for model in self.models])}."
            )
        for position, model in enumerate(self.models):
            eligible = self._eligible_for(position)
            if not eligible.is_exact:
                self._expected += eligible.predictions
            self.verdicts += [self._of_port(port, eligible) for port in ports_of(model)]
        if not self.is_with_itself:
            self._withdraw_those_with_itself()

    def _eligible_for(self, model: int) -> Eligible:
        """Return the sets that `against` leaves for a model.

        An only model gets all its values, such as one for the scores and one for the decisions.
        """
        if not self.against:
            return Eligible(list(self.trail.every()))
        positions = range(len(self.against)) if len(self.models) == 1 else [model]
        named = [eligible_under(self.trail, self.against[at], at + 1) for at in positions]
        predictions = [prediction for eligible in named for prediction in eligible.predictions]
        return Eligible(predictions, is_exact=all(eligible.is_exact for eligible in named))

    def _withdraw_those_with_itself(self) -> None:
        """Mark as not compared any model that was set only against its own predictions."""
        compared = [position for position, verdict in enumerate(self.verdicts) if verdict.against]
        for position, delivery in zip(compared, self.deliveries, strict=True):
            if _is_with_itself(delivery):
                verdict = self.verdicts[position]
                lacks = say("script.only_evaluated")
                self.verdicts[position] = PortVerdict(verdict.model, verdict.split, lacks=lacks)

    @property
    def ported(self) -> dict[PredictionSet, RecordedRows]:
        """R's rows with the port's predictions, for each prediction that has just its rows."""
        return {
            pairing.prediction: with_ports_predictions(pairing)
            for delivery in self.deliveries
            for pairing in (delivery.decisions, delivery.numbers)
            if pairing and pairing.has_same_rows
        }

    @property
    def is_with_itself(self) -> bool:
        """Whether the script has only the port's own predictions for these rows."""
        return bool(self.deliveries) and all(map(_is_with_itself, self.deliveries))

    @cached_property
    def _uncovered(self) -> list[PredictionSet]:
        return Coverage(self.trail, self.deliveries).uncovered()

    def lacking(self) -> list[str]:
        """Return what the script delivers, and the port should have covered."""
        return [described(other) for other in self._uncovered if other in self._expected]

    def narrowing(self) -> str | None:
        """Return how much of the script `against` has left, as in `1 of 2 models`."""
        left_out = [other for other in self._uncovered if other not in self._expected]
        if not left_out:
            return None
        models = Coverage(self.trail, self.deliveries).models
        roots = [root for other in left_out for root in other.roots if root.origin != "derived"]
        if other_models := {root.name for root in roots} - models:
            return f"{len(models):,} of {len(models) + len(other_models):,} models"
        count = len(self.deliveries)
        return f"{count:,} of {count + len(left_out):,} sets of predictions"

    def _pairings(self, port: Port) -> list[Pairing]:
        """Return the port's pairing with each set of predictions that shares rows with it."""
        pairings = []
        for prediction in self.trail.every():
            if prediction.origin == "given" and prediction.name != port.name:
                continue
            try:
                with as_far_as_it_goes():
                    pairings.append(pairing_of(port.rows, prediction, self.tolerance))
            except NotRecomputed:  # it may be what the script delivers, so this is a gap
                self.trail.recording.lost_lines.append(prediction.line)
        return [pairing for pairing in pairings if pairing is not None]

    def _of_port(self, port: Port, eligible: Eligible) -> PortVerdict:
        """Compare one model of the port in one split: its numbers, and then its classes."""
        pairings = self._pairings(port)
        delivery = delivered(pairings, port, eligible, is_one_of_several=len(self.models) > 1)
        if delivery is None:
            return PortVerdict(port.model, port.split, lacks=_no_partner(port.rows, eligible))
        self.deliveries.append(delivery)
        lead = delivery.lead
        if not lead.prediction.rows.has_truth and lead.has_same_rows:
            _take_outcome_from_port(lead)

        cut = scripts_own_cut(self.trail.recording, lead.prediction.rows, near=port.threshold)
        columns = len(lead.port.numeric_outputs)
        has_numbers = columns > 0 and columns == len(lead.prediction.rows.numeric_outputs)
        has_classes = "predicted" in lead.port
        classes = their_classes(delivery, cut) if has_classes or not has_numbers else None

        compared = []
        if has_numbers:
            numbers = of_numbers(lead, cut, self.tolerance, shows_classes=classes is None)
            compared.append(with_cause(numbers, lead, pairings, self.trail))
        if classes is not None:
            compared.append(of_classes(classes))
        lacks = "" if compared else say("script.lacks_numbers")
        if self.within and not all(record.pairs_are_equal for record in compared):
            spec = both_sides(lead, port, cut=cut, has_numbers=has_numbers, classes=classes)
            judged = margins.judged(spec, self.within)
            compared = [replace(record, margins=judged) for record in compared]
            are_on_classes = any(find(margin.measure).summary.need is CLASSES for margin in judged)
            if classes and not are_on_classes and has_classes_of_its_own(lead.port, cut):
                lacks = say("script.no_margin_on_classes")
        cuts_elsewhere = cut is not None and not np.isclose(cut, DEFAULT_THRESHOLD)
        is_cut_apart = self.is_an_estimator and has_numbers and not has_classes and cuts_elsewhere
        return PortVerdict(
            model=port.model,
            split=port.split,
            against=lead.prediction.label,
            described=described(lead.prediction),
            described_classes=classes.described if classes else "",
            has_uncompared_classes=has_numbers and has_classes and classes is None,
            compared=compared,
            problem=_problem_of(lead, port),
            lacks=lacks,
            cut_of_script=cut if is_cut_apart else None,
        )


def _problem_of(lead: Pairing, port: Port) -> str:
    """Return how the two differ in what they predict, if they do."""
    if lead.other_outcomes:
        return say("script.other_outcomes", rows=lead.other_outcomes)
    theirs, ours = lead.prediction.rows.horizon, port.rows.horizon
    if theirs and ours and not np.isclose(theirs, ours):
        return say("script.other_horizon", theirs=theirs, ours=ours)
    return ""


def _is_with_itself(delivery: Delivery) -> bool:
    return all(root.is_made_of_the_port for root in delivery.lead.prediction.roots)


def _take_outcome_from_port(lead: Pairing) -> None:
    """Give R's predictions the port's outcome, so that the script's figures can be sought.

    They are changed in place, since `FigureJudge` later reads the same trail.
    """
    prediction, port = lead.prediction, lead.port
    if len(prediction.rows) == len(port):
        observed = {name: port[name][lead.port_rows] for name in ("truth", "time") if name in port}
        rows = replace(prediction.rows, event=prediction.rows.event or port.event)
        prediction.rows = rows.with_columns(**observed).tidied()


def _no_partner(port: RecordedRows, eligible: Eligible) -> str:
    """Return why nothing could be compared with the port, and what to do."""
    origins = {prediction.origin for prediction in eligible.predictions}
    return say(
        "script.no_partner",
        rows=len(port),
        what_it_has=what_r_made(eligible.predictions),
        has_own=bool(origins - {"given", "held"}),
        has_id="id" in port,
    )
