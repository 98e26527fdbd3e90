"""Compares paired predictions through `reconcile`, in which A is R and B is the port."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rbridge_metrics._compare.script.delivery import Delivery
from rbridge_metrics._compare.script.describing import described
from rbridge_metrics._compare.script.handover import predictors_of
from rbridge_metrics._compare.script.pairing import Pairing
from rbridge_metrics._compare.script.port import Port
from rbridge_metrics._compare.script.rows import RecordedRows
from rbridge_metrics._compare.script.trail import Trail
from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._findings import Note
from rbridge_metrics._reconcile import causes, reconcile
from rbridge_metrics._reconcile.differences import ROUNDING
from rbridge_metrics._results.reconciliation import ReconciliationRecord
from rbridge_metrics._results.records import record_of
from rbridge_metrics._spec import Spec
from rbridge_metrics._tasks.binary.thresholds import DEFAULT_THRESHOLD


class TheirClasses(NamedTuple):
    """R's classes, with which the port's own are compared."""

    pairing: Pairing
    theirs: Any
    described: str


def their_classes(delivery: Delivery, cut: float | None) -> TheirClasses | None:
    """Return the script's own classes, or those that its scores give at its cut-off."""
    pairing = delivery.decisions or delivery.lead
    port = pairing.port
    if not port.levels or port.classes() is None:
        return None
    r = pairing.prediction.rows.take(pairing.complete)
    if not r.levels:
        r = replace(r.with_classes(port.levels), event=port.event)
    description = described(pairing.prediction)
    if "predicted" in r or r.probabilities:
        return TheirClasses(pairing, r.classes(), description)
    if cut is None or r.classes(cut) is None:
        return None
    return TheirClasses(pairing, r.classes(cut), f"{description}, cut at {cut:.6g}")


def _reconciled(pairing: Pairing, theirs: Any, ours: Any, **arguments: Any) -> ReconciliationRecord:
    """Call `reconcile` on R's columns and the port's, by their ids if they have any."""
    a, b = pd.DataFrame(theirs), pd.DataFrame(ours)
    if pairing.ids is not None:
        a["id"], b["id"] = pairing.ids
    return record_of(reconcile(a, b, id=None if pairing.ids is None else "id", **arguments))


def of_classes(classes: TheirClasses) -> ReconciliationRecord:
    """Compare the port's classes with R's."""
    theirs = {"class": classes.theirs}
    ours = {"class": classes.pairing.port.classes()}
    return _reconciled(classes.pairing, theirs, ours, predicted="class", task="multiclass")


def of_numbers(
    lead: Pairing, cut: float | None, tolerance: float, shows_classes: bool
) -> ReconciliationRecord:
    """Compare the port's numbers with R's.

    With `shows_classes`, it counts the decisions that change, as the port has none of its own.
    """
    r, port = lead.prediction.rows.take(lead.complete), lead.port
    names = r.numeric_outputs
    arguments: dict[str, Any] = {"score": "value", "threshold": cut}
    if len(names) > 1:
        arguments = {"probabilities": names}
    elif not port.levels and "time" not in port:
        arguments = {"predicted": "value", "task": "regression"}
    record = _reconciled(
        lead,
        {name: r[name] for name in names},
        {name: port[own] for name, own in _column_pairs(r, port)},
        tolerance=tolerance or None,
        relative_tolerance=_single_precision(r.frame[names].to_numpy()),
        **arguments,
    )
    summary = dict(record.summary)
    decides_nothing = len(names) == 1 and cut is None and "predicted" not in r
    if decides_nothing or not shows_classes:
        summary.pop("rows_changing_class", None)
    setup = replace(record.setup, classes_must_agree=not tolerance)
    return replace(record, summary=summary, setup=setup)


def _column_pairs(one: RecordedRows, other: RecordedRows) -> list[tuple[str, str]]:
    """Pair their columns of numbers: by name if they have the same, and else by position."""
    names = one.numeric_outputs
    are_named_alike = set(names) == set(other.numeric_outputs)
    return list(zip(names, names if are_named_alike else other.numeric_outputs, strict=True))


def _single_precision(values: Floats) -> float:
    """Return the share of its size by which a number above 1 may differ, as xgboost's do.

    That is `ROUNDING`, or less where a large offset would hide all that the model predicts.
    """
    largest = float(np.abs(values).max())
    if not 1 < largest < np.inf:
        return 0.0
    return float(f"{ROUNDING * min(1.0, 10 * np.ptp(values) / largest):.1g}")


def with_cause(
    record: ReconciliationRecord, lead: Pairing, pairings: list[Pairing], trail: Trail
) -> ReconciliationRecord:
    """Add what R's other predictions and its predictors show of the difference."""
    if not record.summary["rows_differing"]:
        return record

    def sides_of(pairing: Pairing) -> causes.Sides:
        a, b = (rows.frame[rows.numeric_outputs].to_numpy(float) for rows in pairing.paired)
        allowed = np.fmax(record.setup.tolerance, record.setup.relative_tolerance * np.abs(a))
        return causes.Sides(a, b, allowed)

    # The port may equal another of the script's sets, as if it left out the last step.
    for pairing in pairings:
        is_of_kind = pairing.prediction.rows.numeric_outputs == pairing.port.numeric_outputs
        if is_of_kind and pairing.has_same_rows and pairing.prediction.origin != "given":
            sides = sides_of(pairing)
            if (np.abs(sides.a - sides.b) <= sides.allowed).all():
                note = Note("equals_other", label=pairing.prediction.label)
                return replace(record, notes=[note, *record.notes])
    return replace(record, notes=[*record.notes, *_by_predictors(sides_of(lead), lead, trail)])


def _by_predictors(sides: causes.Sides, lead: Pairing, trail: Trail) -> Iterator[Note]:
    """Yield what the rows that differ have in common, and any term that explains the difference."""
    rows, _ = lead.paired
    predictors = predictors_of(lead.prediction, rows, trail)
    if predictors is None or causes.numeric_cause(sides):
        return
    differs = np.asarray((np.abs(sides.a - sides.b) > sides.allowed).any(axis=1))
    if shared := causes.shared_by(differs, predictors):
        yield shared
    linear = causes.linear_in(sides, predictors)
    terms = predictors_of(lead.prediction, rows, trail, as_terms=True)
    if linear is None and terms is not None:
        linear = causes.linear_in(sides, terms)
    if linear:
        yield linear


def both_sides(
    lead: Pairing, port: Port, *, cut: float | None, has_numbers: bool, classes: TheirClasses | None
) -> Spec:
    """Return the arguments that evaluate R's predictions as model "a", and the port's as "b".

    Both are evaluated as the port is: with its outcome, its event and its horizon.
    """
    theirs, ours = lead.paired
    in_r = {}
    if has_numbers:
        in_r = {own: theirs[name] for own, name in _column_pairs(ours, theirs)}
    else:
        ours = ours.with_columns(predicted=ours.classes(), **dict.fromkeys(ours.numeric_outputs))
    if classes is None:
        ours = ours.with_columns(predicted=None)
    else:
        by_port_row = pd.Series(classes.theirs, classes.pairing.port_rows).drop(-1, errors="ignore")
        in_r["predicted"] = by_port_row.reindex(lead.port_rows[lead.port_rows >= 0]).array

    if len(ours.levels) == 2:
        ours, in_r = _of_the_ports_event(lead, port, ours, in_r, cut)
    own_cut = None if "predicted" in ours else cut
    spec = replace(ours, horizon=port.rows.horizon).spec(own_cut)
    changes: dict[str, Any] = {
        "data": spec.data.assign(**{f"R{name}": values for name, values in in_r.items()}),
        "low_is_positive": port.low_is_positive and "time" in ours,
    }
    for argument in ("score", "predicted", "probabilities"):
        if (own := getattr(spec, argument)) is not None:
            of_r = f"R{own}" if isinstance(own, str) else [f"R{name}" for name in own]
            changes[argument] = {"a": of_r, "b": own}
    if "id" in ours and not ours.frame["id"].is_unique:
        changes["id"] = "id"
    return replace(spec, **changes)


def _of_the_ports_event(
    lead: Pairing, port: Port, ours: RecordedRows, in_r: dict[str, Any], cut: float | None
) -> tuple[RecordedRows, dict[str, Any]]:
    """Return both sides with the user's positive class as their event, in place of R's.

    The sensitivity of R's event would otherwise stand for the user's specificity.
    """
    event = port.rows.event
    if port.low_is_positive:
        event = next(level for level in port.rows.levels if level != event)
    in_rs_words = lead.port["truth"][port.rows["truth"] == event]
    if not len(in_rs_words) or in_rs_words[0] == ours.event:
        return ours, in_r
    theirs = ours.with_columns(**in_r)
    if "predicted" not in ours and cut is not None:  # which is on the scale of R's scores
        ours, theirs = (side.with_columns(predicted=side.classes(cut)) for side in (ours, theirs))
    ours, theirs = ours.rising_with(in_rs_words[0]), theirs.rising_with(in_rs_words[0])
    return ours, {name: theirs[name] for name in theirs.outputs}


def has_classes_of_its_own(port: RecordedRows, cut: float | None) -> bool:
    """Return whether a port's classes are other than its numbers give at the script's cut-off."""
    by_numbers = port.with_columns(predicted=None).classes(cut)
    if "predicted" not in port or by_numbers is None:
        return False
    differs = np.asarray(by_numbers != port["predicted"])
    if "value" in port:  # a score at the very cut-off may go either way
        differs &= ~np.isclose(port["value"], DEFAULT_THRESHOLD if cut is None else cut)
    return bool(differs.any())
