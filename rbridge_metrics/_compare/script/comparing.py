"""The verdict on each of the port's models: row by row, and else within the user's margins."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rbridge_metrics._compare.model_rows import ModelRows
from rbridge_metrics._compare.script import relations
from rbridge_metrics._compare.script.calls import as_far_as_it_goes
from rbridge_metrics._compare.script.coverage import Coverage
from rbridge_metrics._compare.script.delivery import (
    Delivery,
    Scope,
    delivered,
    described,
    scope_of,
    what_r_made,
)
from rbridge_metrics._compare.script.handover import predictors_of
from rbridge_metrics._compare.script.packages.definition import NotRecomputed
from rbridge_metrics._compare.script.port import Match, Port, in_place, match_of, ports_of
from rbridge_metrics._compare.script.predictions import Prediction
from rbridge_metrics._compare.script.rows import Rows
from rbridge_metrics._compare.script.trail import Trail, cuts_among
from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._errors import InputError
from rbridge_metrics._findings import Note
from rbridge_metrics._phrases import counted, listed, option
from rbridge_metrics._reconcile import causes, margins, reconcile
from rbridge_metrics._reconcile.differences import ROUNDING
from rbridge_metrics._results.reconciliation import Margin, ReconciliationRecord
from rbridge_metrics._results.records import record_of
from rbridge_metrics._results.verdicts import PortVerdict


@dataclass
class PortJudge:
    """Making one compares every model of the port."""

    trail: Trail
    models: list[ModelRows]
    against: list[str]
    tolerance: float
    within: dict[str, float]
    verdicts: list[PortVerdict] = field(default_factory=list)
    deliveries: list[Delivery] = field(default_factory=list)
    _in_scope: list[Prediction] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.against and len(self.models) not in (0, 1, len(self.against)):
            raise InputError(
                f"Give {option('against')} once for each of the port's models, in their order: "
                f"{listed([model.name for model in self.models])}."
            )
        for at, model in enumerate(self.models):
            scope = self._scope(at)
            self._in_scope += [] if scope.is_exact else scope.predictions
            self.verdicts += [self._of_port(port, scope) for port in ports_of(model)]
        if not self.is_with_itself:
            self._uncover_those_with_itself()

    def _scope(self, model: int) -> Scope:
        """A port's only model may have one `against` for its numbers, and one for its classes."""
        if not self.against:
            return Scope(list(self.trail.every()))
        places = range(len(self.against)) if len(self.models) == 1 else [model]
        scopes = [scope_of(self.trail, self.against[at], at + 1) for at in places]
        predictions = [prediction for scope in scopes for prediction in scope.predictions]
        return Scope(predictions, is_exact=all(scope.is_exact for scope in scopes))

    def _uncover_those_with_itself(self) -> None:
        lacks = "The script only evaluates it, and has no predictions of its own for it."
        compared = [at for at, verdict in enumerate(self.verdicts) if verdict.against]
        for at, delivery in zip(compared, self.deliveries, strict=True):
            if _is_with_itself(delivery):
                verdict = self.verdicts[at]
                self.verdicts[at] = PortVerdict(verdict.model, verdict.split, lacks=lacks)

    @property
    def ported(self) -> dict[Prediction, Rows]:
        """R's rows with the port's predictions, for each prediction that has just its rows."""
        compared = [match for each in self.deliveries for match in (each.decisions, each.numbers)]
        return {m.prediction: in_place(m) for m in compared if m and m.has_same_rows}

    @property
    def is_with_itself(self) -> bool:
        """Whether the script has only the port's own predictions for these rows."""
        return bool(self.deliveries) and all(map(_is_with_itself, self.deliveries))

    @cached_property
    def _uncovered(self) -> list[Prediction]:
        return Coverage(self.trail, self.deliveries).uncovered()

    def lacking(self) -> list[str]:
        """Return what the script delivers, and the port should have covered."""
        return [described(each) for each in self._uncovered if each in self._in_scope]

    def narrowing(self) -> str | None:
        """Return how much of the script `against` has left, as in `1 of 2 models`."""
        others = [each for each in self._uncovered if each not in self._in_scope]
        if not others:
            return None
        models = Coverage(self.trail, self.deliveries).models
        roots = (root for each in others for root in each.roots if root.origin != "derived")
        if other_models := {root.name for root in roots} - models:
            return f"{len(models):,} of {len(models) + len(other_models):,} models"
        count = len(self.deliveries)
        return f"{count:,} of {count + len(others):,} sets of predictions"

    def _matches(self, port: Port, predictions: list[Prediction]) -> list[Match]:
        matches = []
        for prediction in predictions:
            if prediction.origin == "given" and prediction.name != port.name:
                continue
            try:
                with as_far_as_it_goes():
                    matches.append(match_of(port.rows, prediction, self.tolerance))
            except NotRecomputed:  # it may be what the script delivers
                self.trail.recording.lost_lines.append(prediction.line)
        return [match for match in matches if match is not None]

    def _of_port(self, port: Port, scope: Scope) -> PortVerdict:
        matches = self._matches(port, list(self.trail.every()))
        delivery = delivered(matches, port, scope, is_one_of_several=len(self.models) > 1)
        if delivery is None:
            return PortVerdict(port.model, port.split, lacks=_no_partner(port.rows, scope))
        self.deliveries.append(delivery)
        lead = delivery.lead
        if not lead.prediction.rows.has_truth and lead.has_same_rows:
            _take_outcome_from_port(lead)
        cut, outputs = self._cut_of(delivery, port), lead.port.numeric_outputs
        has_numbers = bool(outputs) and len(outputs) == len(lead.prediction.rows.numeric_outputs)
        classes = (
            _classes_of(delivery, cut) if "predicted" in lead.port or not has_numbers else None
        )
        compared = []
        if has_numbers:
            numbers = self._of_numbers(lead, cut, shows_classes=classes is None)
            compared.append(self._with_cause(numbers, lead, matches))
        if classes is not None:
            theirs, ours = {"class": classes.theirs}, {"class": classes.match.port.classes()}
            how = {"predicted": "class", "task": "multiclass"}
            compared.append(self._reconciled(classes.match, theirs, ours, **how))
        if compared and self.within and not all(each.pairs_are_equal for each in compared):
            judged = self._margins(lead, port, cut, has_numbers, classes)
            compared = [replace(each, margins=judged) for each in compared]
        return PortVerdict(
            model=port.model,
            split=port.split,
            against=lead.prediction.label,
            described=described(lead.prediction),
            described_classes=classes.described if classes else "",
            has_uncompared_classes=has_numbers and "predicted" in lead.port and classes is None,
            compared=compared,
            problem=_problem_of(lead, port),
            lacks="" if compared else "The script delivers numbers that the port does not have.",
        )

    def _cut_of(self, delivery: Delivery, port: Port) -> float | None:
        """Return the script's own cut-off: its last one, or the nearest to the port's."""
        records = self.trail.recording.of_kind("cut")[::-1]
        rows = delivery.lead.prediction.rows
        whole = [r for r in records if _spans(r.taken["ends"], rows)]
        cuts = cuts_among(whole, rows)
        if port.threshold is not None:
            threshold = -port.threshold if port.low_is_positive else port.threshold
            cuts.sort(key=lambda cut: abs(cut - threshold))
        return cuts[0] if cuts else None

    def _reconciled(self, match: Match, theirs: Any, ours: Any, **how: Any) -> ReconciliationRecord:
        a, b = pd.DataFrame(theirs), pd.DataFrame(ours)
        if match.ids is not None:
            a["id"], b["id"] = match.ids
        return record_of(reconcile(a, b, id=None if match.ids is None else "id", **how))

    def _of_numbers(
        self, lead: Match, cut: float | None, shows_classes: bool
    ) -> ReconciliationRecord:
        """`shows_classes` counts the decisions that change, where the port has none of its own."""
        r, port = lead.prediction.rows.take(lead.complete), lead.port
        names = r.numeric_outputs
        how: dict[str, Any] = {"score": "value", "threshold": cut}
        if len(names) > 1:
            how = {"probabilities": names}
        elif not port.levels and "time" not in port:
            how = {"predicted": "value", "task": "regression"}
        own_names = names if set(names) == set(port.numeric_outputs) else port.numeric_outputs
        record = self._reconciled(
            lead,
            {name: r[name] for name in names},
            {name: port[own] for name, own in zip(names, own_names, strict=True)},
            tolerance=self.tolerance or None,
            relative_tolerance=_single_precision(r.frame[names].to_numpy()),
            **how,
        )
        summary = dict(record.summary)
        decides_nothing = len(names) == 1 and cut is None and "predicted" not in r
        if decides_nothing or not shows_classes:
            summary.pop("rows_changing_class", None)
        setup = replace(record.setup, classes_must_agree=not self.tolerance)
        return replace(record, summary=summary, setup=setup)

    def _with_cause(
        self, record: ReconciliationRecord, lead: Match, matches: list[Match]
    ) -> ReconciliationRecord:
        """Add what R's other predictions and its predictors show of the difference."""
        if not record.summary["rows_differing"]:
            return record
        setup, notes = record.setup, list(record.notes)

        def sides_of(match: Match) -> causes.Sides:
            a, b = (rows.frame[rows.numeric_outputs].to_numpy(float) for rows in match.paired)
            return causes.Sides(
                a, b, np.fmax(setup.tolerance, setup.relative_tolerance * np.abs(a))
            )

        for match in matches:
            is_of_kind = match.prediction.rows.numeric_outputs == match.port.numeric_outputs
            if is_of_kind and match.has_same_rows and match.prediction.origin != "given":
                sides = sides_of(match)
                if (np.abs(sides.a - sides.b) <= sides.allowed).all():
                    note = Note("equals_other", label=match.prediction.label)
                    return replace(record, notes=[note, *notes])
        sides = sides_of(lead)
        rows = lead.paired[0]
        predictors = predictors_of(lead.prediction, rows, self.trail)
        if predictors is not None and not causes.numeric_cause(sides):
            differs = np.asarray((np.abs(sides.a - sides.b) > sides.allowed).any(axis=1))
            notes += filter(None, [causes.shared_by(differs, predictors)])
            linear = causes.linear_in(sides, predictors)
            terms = predictors_of(lead.prediction, rows, self.trail, as_terms=True)
            if linear is None and terms is not None:
                linear = causes.linear_in(sides, terms)
            notes += filter(None, [linear])
        return replace(record, notes=notes)

    def _margins(
        self,
        lead: Match,
        port: Port,
        cut: float | None,
        has_numbers: bool,
        classes: "TheirClasses | None",
    ) -> list[Margin]:
        """Both are evaluated as the port is: with its outcome, its event and its horizon."""
        theirs, ours = lead.paired
        in_r = (
            {own: theirs[name] for own, name in _column_pairs(ours, theirs)} if has_numbers else {}
        )
        if not has_numbers:
            ours = ours.with_columns(
                predicted=ours.classes(), **dict.fromkeys(ours.numeric_outputs)
            )
        if classes is not None:
            by_place = pd.Series(classes.theirs, classes.match.places).drop(-1, errors="ignore")
            in_r["predicted"] = by_place.reindex(lead.places[lead.places >= 0]).array
        else:
            ours = ours.with_columns(predicted=None)
        spec = replace(ours, horizon=port.rows.horizon).spec(cut if classes is None else None)
        spec = replace(spec, low_is_positive=port.low_is_positive and "time" in ours)
        changes: dict[str, Any] = {
            "data": spec.data.assign(**{f"R{k}": v for k, v in in_r.items()})
        }
        for argument in ("score", "predicted", "probabilities"):
            if (own := getattr(spec, argument)) is not None:
                a = f"R{own}" if isinstance(own, str) else [f"R{name}" for name in own]
                changes[argument] = {"a": a, "b": own}
        if "id" in ours and not ours.frame["id"].is_unique:
            changes["id"] = "id"
        return margins.judged(replace(spec, **changes), self.within)


class TheirClasses(NamedTuple):
    """R's classes, with which the port's own are compared."""

    match: Match
    theirs: Any
    described: str


def _classes_of(delivery: Delivery, cut: float | None) -> TheirClasses | None:
    """Return the script's own classes, or those that its scores give at its cut-off."""
    match = delivery.decisions or delivery.lead
    if not match.port.levels or match.port.classes() is None:
        return None
    r, said = match.prediction.rows.take(match.complete), described(match.prediction)
    r = r if r.levels else replace(r.with_classes(match.port.levels), event=match.port.event)
    if "predicted" in r or r.probabilities:
        return TheirClasses(match, r.classes(), said)
    if cut is None or r.classes(cut) is None:
        return None
    return TheirClasses(match, r.classes(cut), f"{said}, cut at {cut:.6g}")


def _problem_of(lead: Match, port: Port) -> str:
    """Return how the two differ in what they predict, if they do."""
    if lead.other_outcomes:
        return f"The observed outcome differs in {counted(lead.other_outcomes, 'row')}."
    theirs, ours = lead.prediction.rows.horizon, port.rows.horizon
    if theirs and ours and not np.isclose(theirs, ours):
        return f"R's risks are for a time of {theirs:g}, and the port's horizon is {ours:g}."
    return ""


def _is_with_itself(delivery: Delivery) -> bool:
    return all(root.is_made_of_the_port for root in delivery.lead.prediction.roots)


def _column_pairs(ours: Rows, theirs: Rows) -> list[tuple[str, str]]:
    names = ours.numeric_outputs
    are_named_alike = set(names) == set(theirs.numeric_outputs)
    return list(zip(names, names if are_named_alike else theirs.numeric_outputs, strict=True))


def _spans(ends: Floats, rows: Rows) -> bool:
    """Return whether a vector with this range can be these very scores, on some scale."""
    if rows.score_range is None:
        return False
    own = np.array(rows.score_range)
    return relations.are_alike(ends, own) or any(
        relations.becomes(each, own, relations.TO_PROBABILITY) for each in (ends, ends[::-1])
    )


def _single_precision(values: Floats) -> float:
    """Return the share of its size by which a number above 1 may differ, as xgboost's do.

    That is `ROUNDING`, or less where a large offset would hide all that the model predicts.
    """
    largest = float(np.abs(values).max())
    if not 1 < largest < np.inf:
        return 0.0
    return float(f"{ROUNDING * min(1.0, 10 * np.ptp(values) / largest):.1g}")


def _take_outcome_from_port(lead: Match) -> None:
    """The script's figures of these predictions can then be sought."""
    prediction, port = lead.prediction, lead.port
    if len(prediction.rows) == len(port):
        observed = {name: port[name][lead.places] for name in ("truth", "time") if name in port}
        rows = replace(prediction.rows, event=prediction.rows.event or port.event)
        prediction.rows = rows.with_columns(**observed).tidied()


def _no_partner(port: Rows, scope: Scope) -> str:
    said = f"The script has no predictions of this kind for its {counted(len(port), 'row')}. "
    said += what_r_made(scope.predictions)
    if all(each.origin in ("given", "held") for each in scope.predictions):
        return f"{said} Name them in {option('against')}, by any R variable or expression."
    if "id" in port:
        return (
            f"{said} {option('id')} must be a column beside R's predictions, or hold its row names."
        )
    return f"{said} Rows are paired by position unless {option('id')} names them."
