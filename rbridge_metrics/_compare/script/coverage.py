"""Finds what a script delivers beyond the predictions that the port was compared with.

Any of that makes the verdict incomplete, unless `against` has narrowed the claim.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rbridge_metrics._compare.script import lineage, relations
from rbridge_metrics._compare.script.delivery import Delivery
from rbridge_metrics._compare.script.predictions import PredictionSet
from rbridge_metrics._compare.script.trail import Trail


@dataclass(frozen=True)
class Coverage:
    """What the port's deliveries cover of a script's predictions."""

    trail: Trail
    deliveries: list[Delivery]

    @cached_property
    def covered(self) -> list[PredictionSet]:
        pairings = (pairing for delivery in self.deliveries for pairing in delivery.covered)
        return list(dict.fromkeys(pairing.prediction for pairing in pairings))

    @cached_property
    def roots(self) -> list[PredictionSet]:
        return list(dict.fromkeys(root for prediction in self.covered for root in prediction.roots))

    @property
    def models(self) -> set[str]:
        return {root.name for root in self.roots}

    def uncovered(self) -> list[PredictionSet]:
        """Return one prediction for each thing that the script delivers, and the port does not."""
        if not self.deliveries:
            return []
        roots = list(self._other_roots())
        other_forms = [other for delivery in self.deliveries for other in delivery.others]
        other_forms += self._changed_for_other_rows()
        other_forms += self._overridden()
        # A form of an uncovered root is told by that root.
        forms = [
            form
            for form in other_forms
            if form not in self.covered and not set(form.roots) <= set(roots)
        ]
        return list(dict.fromkeys([*roots, *forms]))

    def _other_roots(self) -> Iterator[PredictionSet]:
        """Yield the held-out predictions of other models, and those of other rows."""
        roots = dict[PredictionSet, None]()
        for prediction in self.trail.every():
            # Another model counts even if we did not see where its predictions were put.
            is_of_another_model = not prediction.models & self.models
            is_used = bool(prediction.destinations) or is_of_another_model
            if prediction.put("written") or (is_used and prediction.rows.has_truth):
                roots |= dict.fromkeys(prediction.roots)
        for root in roots:
            is_held_out = root.origin in ("predicted", "derived") and not root.is_training
            is_known = any(_repeats(root, known) for known in self.roots)
            if is_held_out and not is_known and not root.is_made_of_the_port:
                yield root

    def _changed_for_other_rows(self) -> Iterator[PredictionSet]:
        """Yield new values that are made of the covered ones, after a filter, a merge or the like.

        Their rows cannot be paired with the port's, so nothing shows that the port has them.
        """
        earlier = set(self.covered).union(*(covered.forebears() for covered in self.covered))
        for prediction in self.trail.every():
            rows = prediction.rows
            is_of_rows = any(name in rows for name in ("row", "id", "truth"))
            is_kept = is_of_rows and any(not kept.depth for kept in prediction.put("kept"))
            is_delivered = is_kept or prediction.put("written", "evaluated")
            if not (rows.numeric_outputs and is_delivered) or prediction in earlier:
                continue
            is_related = not prediction.is_made_of_the_port and not earlier.isdisjoint(
                prediction.behind
            )
            if is_related and self._has_new_values(prediction):
                yield prediction

    def _overridden(self) -> Iterator[PredictionSet]:
        """Yield the grades and decisions that are written, and are not just bands of the scores."""
        for prediction in self.trail.every():
            if prediction.rows.outputs != ["predicted"] or not prediction.put("written"):
                continue
            sources = [s for s in prediction.behind if s in self.covered and "value" in s.rows]
            positions = lineage.positions_in(prediction.rows, sources[0]) if sources else None
            if positions is None:
                continue
            scores = sources[0].rows["value"][positions]
            if not relations.are_bands(prediction.rows["predicted"], scores):
                yield prediction

    def _has_new_values(self, prediction: PredictionSet) -> bool:
        """Return whether a set is more than a selection of predictions that are accounted for.

        The covered ones are. So are those for training rows, which a script may stack with them,
        and which a port need not have.
        """
        of_training = [p for p in self.trail.every() if p.is_training and not p.parents]
        columns = [
            p.rows[name] for p in (*self.covered, *of_training) for name in p.rows.numeric_outputs
        ]
        if not columns:  # only classes were compared
            return True
        known = np.concatenate(columns)
        rows = prediction.rows
        # A script may blank some predictions, as for cases out of the model's scope. The port must
        # too.
        gaps = rows.frame[rows.numeric_outputs].isna().any(axis=1).sum()
        if gaps > np.isnan(known).sum() and len(rows) == len(self.covered[0].rows):
            return True
        return not all(relations.are_among(rows[name], known) for name in rows.numeric_outputs)


def _repeats(prediction: PredictionSet, covered: PredictionSet) -> bool:
    """Return whether a set only repeats some of a covered one, as a second call of predict does.

    Values that are mostly distinct identify their rows. A tree or a kNN has so few that any other
    rows would share them, so then the rows must be the same as well.
    """
    rows, whole = prediction.rows, covered.rows
    if rows is whole:
        return True
    shared = [name for name in rows.numeric_outputs if name in whole]
    if not shared:
        return False
    if whole.frame[shared[0]].nunique() > len(whole) / 2:
        return all(np.isin(rows[name], whole[name]).all() for name in shared)
    positions = lineage.positions_in(rows, covered)
    return positions is not None and all(
        np.array_equal(rows[name], whole[name][positions], equal_nan=True) for name in shared
    )
