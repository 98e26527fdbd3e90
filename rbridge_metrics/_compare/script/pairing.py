"""Pairs the port's rows with those of a set of R's predictions, by their ids or else
their order.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rbridge_metrics._compare.script import relations
from rbridge_metrics._compare.script.predictions import PredictionSet
from rbridge_metrics._compare.script.rows import PREFIX, RecordedRows
from rbridge_metrics._core.arrays import Codes
from rbridge_metrics._data.labels import Finder
from rbridge_metrics._reconcile.differences import ROUNDING


@dataclass(frozen=True, eq=False, kw_only=True)
class Pairing:
    """How the port's rows lie in one set of R's predictions."""

    prediction: PredictionSet
    port: RecordedRows  # with R's names for the classes
    complete: Codes  # R's rows that have a prediction
    port_rows: Codes  # the port's row for each of those, or -1
    ids: tuple[Any, Any] | None  # R's and the port's, if the rows are paired by them
    other_outcomes: int  # the pairs whose observed outcomes differ

    @property
    def has_same_rows(self) -> bool:
        return len(self.port_rows) == len(self.port) and bool((self.port_rows >= 0).all())

    @property
    def has_other_rows(self) -> bool:
        """Whether the outcomes differ as often as those of unrelated rows would, or nearly.

        Two unrelated rows have the same outcome with a chance of Σ share², over the outcomes.
        """
        if not self.other_outcomes:
            return False
        theirs, ours = self.paired
        outcomes = ours["time" if "time" in ours else "truth"]
        shares = pd.Series(outcomes).value_counts(normalize=True)
        by_chance = len(theirs) * (1 - float((shares**2).sum()))
        return self.other_outcomes > by_chance / 2

    @property
    def paired(self) -> tuple[RecordedRows, RecordedRows]:
        """R's rows and the port's, side by side."""
        is_paired = self.port_rows >= 0
        theirs = self.prediction.rows.take(self.complete[is_paired])
        return theirs, self.port.take(self.port_rows[is_paired])

    def shared_with(self, other: "Pairing") -> tuple[RecordedRows, RecordedRows]:
        """Return the rows of both predictions that are paired with the same rows of the port."""
        shared, here, there = np.intersect1d(self.port_rows, other.port_rows, return_indices=True)
        own = self.prediction.rows.take(self.complete[here[shared >= 0]])
        return own, other.prediction.rows.take(other.complete[there[shared >= 0]])


def pairing_of(port: RecordedRows, prediction: PredictionSet, tolerance: float) -> Pairing | None:
    """Return None unless they predict the same kind of thing, and have rows in common."""
    r = prediction.rows
    if not _are_of_one_kind(r, port):
        return None
    needed = [*r.outputs, "truth"] if r.has_truth else r.outputs
    complete = np.flatnonzero(r.frame[needed].notna().all(axis=1))

    key = next((name for name in ("id", "row") if name in r), None)
    ids = None
    if "id" in port and key:
        ids = _numbered(r.keys(key)[complete], port.keys("id"))
        port_rows = _first_positions(*ids)
    elif len(port) == len(complete):
        port_rows = np.arange(len(port))
    else:
        return None
    is_paired = port_rows >= 0
    if not is_paired.any():
        return None

    renamed = _with_labels_of(r.take(complete[is_paired]), port, port_rows[is_paired])
    if renamed is None:
        return None
    pairing = Pairing(
        prediction=prediction,
        port=renamed,
        complete=complete,
        port_rows=port_rows,
        ids=ids,
        other_outcomes=0,
    )
    return replace(pairing, other_outcomes=_fewest_other_outcomes(pairing, tolerance))


def _first_positions(in_r: "pd.Index[str]", in_port: "pd.Index[str]") -> Codes:
    """Return the first of the port's rows that has each of R's ids, or -1."""
    is_first = ~in_port.duplicated()
    among_first = in_port[is_first].get_indexer(in_r)
    return np.where(among_first < 0, -1, np.append(np.flatnonzero(is_first), -1)[among_first])


def _fewest_other_outcomes(pairing: Pairing, tolerance: float) -> int:
    """Return in how many pairs the outcome differs, on the scale on which it differs least."""
    prediction = pairing.prediction
    theirs, ours = pairing.paired
    outcomes = prediction.outcomes[:1] if theirs.levels else prediction.outcomes
    if not outcomes:
        return 0
    # An amount that was rescaled, or multiplied by another, has left its model's outcome behind.
    is_a_new_amount = bool(prediction.parents) and not theirs.levels and "time" not in theirs
    if is_a_new_amount and np.isin(np.unique(ours["truth"]), theirs["truth"]).mean() < 0.5:
        return 0
    rows_in_r = pairing.complete[pairing.port_rows >= 0]
    return min(
        _other_outcomes(theirs.with_columns(truth=outcome[rows_in_r]), ours, tolerance)
        for outcome in outcomes
    )


def _are_of_one_kind(r: RecordedRows, port: RecordedRows) -> bool:
    """Return whether both predict classes, or both amounts, or both a time to an event."""
    if r.has_truth and (bool(r.levels), "time" in r) != (bool(port.levels), "time" in port):
        return False
    if r.numeric_outputs:
        return bool(port.levels) or not r.probabilities
    if not port.levels:
        return False
    # Bands and grades have labels of their own, which no row has as its outcome.
    known = r["truth"].dropna() if r.has_truth else port["truth"]
    own_labels = set(r["predicted"].dropna()) - {*known, *port.levels}
    return len(own_labels) <= (1 if r.has_truth else len(port.levels))


def _numbered(in_r: "pd.Index[str]", in_port: "pd.Index[str]") -> tuple[Any, Any]:
    """Return both sides' ids. If R held a row out several times, its repeats are numbered."""
    if in_r.is_unique:
        return in_r, in_port
    sides = (pd.Series(keys) for keys in (in_r, in_port))
    one, other = (keys + " #" + (keys.groupby(keys).cumcount() + 1).astype(str) for keys in sides)
    return pd.Index(one), pd.Index(other)


def _with_labels_of(r: RecordedRows, port: RecordedRows, port_rows: Codes) -> RecordedRows | None:
    """Return the port with R's labels for the classes, or None if they cannot be matched.

    Classes that are spelled otherwise, such as 1 for Yes, are told by their rows.
    """
    if not (r.levels and port.levels):
        return port
    find = Finder(r.levels)
    labels = {own: r.levels[code] for own in port.levels if (code := find(own)) is not None}
    if len(labels) < len(port.levels) and r.has_truth:
        table = pd.crosstab(port["truth"][port_rows], r["truth"])
        labels = {str(own): str(counts.idxmax()) for own, counts in table.iterrows()} | labels
    if len(set(labels.values())) < len(port.levels):
        return None

    classes = {
        name: port[name].rename_categories(labels).set_categories(r.levels)
        for name in ("truth", "predicted")
        if name in port
    }
    columns = {PREFIX + own: PREFIX + in_r for own, in_r in labels.items()}
    frame = port.frame.assign(**classes).rename(columns=columns)
    rows = RecordedRows(frame, labels.get(port.event or ""))
    # The probability of one class is that of the other. Any other score is taken as it is.
    are_risks = all(
        "value" in side and relations.is_probability(side["value"]) for side in (r, rows)
    )
    return rows.rising_with(r.event) if r.event and rows.event and are_risks else rows


def _other_outcomes(r: RecordedRows, port: RecordedRows, tolerance: float) -> int:
    """Return in how many of these paired rows the observed outcomes differ."""
    if r.levels:
        return int((r["truth"].codes != port["truth"].codes).sum())
    name = "time" if "time" in r else "truth"
    unlike = ~np.isclose(r[name], port[name], rtol=ROUNDING, atol=tolerance)
    if "time" in r:
        unlike |= (r["truth"] > 0) != (port["truth"] > 0)
    return int(unlike.sum())


def with_ports_predictions(pairing: Pairing) -> RecordedRows:
    """Return R's rows with the port's predictions, and its classes if R's follow from scores."""
    r, port = pairing.prediction.rows, pairing.port
    port_rows = np.full(len(r), -1)
    port_rows[pairing.complete] = pairing.port_rows
    columns = {
        name: port.frame[name].reindex(port_rows).array if name in port else None
        for name in r.outputs
    }
    ported = r.with_columns(**columns)
    if "predicted" not in r or "predicted" in port:
        return ported
    usual = r.with_columns(predicted=None).classes() if r.numeric_outputs else r["predicted"]
    if usual is None or not usual.equals(r["predicted"]):
        return ported
    return ported.with_columns(predicted=pd.Series(port.classes()).reindex(port_rows).array)
