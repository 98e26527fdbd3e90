"""What a script delivers beyond the predictions that the port was compared with."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rbridge_metrics._compare.script import lineage, relations
from rbridge_metrics._compare.script.delivery import Delivery
from rbridge_metrics._compare.script.predictions import Prediction
from rbridge_metrics._compare.script.rows import Rows
from rbridge_metrics._compare.script.trail import Trail


@dataclass(frozen=True)
class Coverage:
    trail: Trail
    deliveries: list[Delivery]

    @cached_property
    def covered(self) -> list[Prediction]:
        matches = (match for delivery in self.deliveries for match in delivery.covered)
        return list(dict.fromkeys(match.prediction for match in matches))

    @cached_property
    def roots(self) -> list[Prediction]:
        return list(dict.fromkeys(root for each in self.covered for root in each.roots))

    @property
    def models(self) -> set[str]:
        return {root.name for root in self.roots}

    def uncovered(self) -> list[Prediction]:
        """Return one prediction for each thing that the script delivers, and the port does not."""
        if not self.deliveries:
            return []
        roots = list(self._other_roots())
        of_the_same_rows = (each for delivery in self.deliveries for each in delivery.others)
        forms = [
            each
            for each in (*of_the_same_rows, *self._changed_for_other_rows(), *self._overridden())
            if each not in self.covered and not set(each.roots) <= set(roots)
        ]
        return list(dict.fromkeys([*roots, *forms]))

    def _other_roots(self) -> Iterator[Prediction]:
        """Yield the held-out predictions of other models, and those of other rows."""
        roots = dict[Prediction, None]()
        for prediction in self.trail.every():
            # Another model counts even if we did not see where its predictions were put.
            is_of_another_model = not prediction.models & self.models
            is_used = bool(prediction.places) or is_of_another_model
            if prediction.put("written") or (is_used and prediction.rows.has_truth):
                roots |= dict.fromkeys(prediction.roots)
        for root in roots:
            is_held_out = root.origin in ("predicted", "derived") and not root.is_training
            is_known = any(_is_part_of(root.rows, known.rows) for known in self.roots)
            if is_held_out and not is_known and not root.is_made_of_the_port:
                yield root

    def _changed_for_other_rows(self) -> Iterator[Prediction]:
        """Yield new values that are made of the covered ones, after a filter, a merge or the like.

        Their rows cannot be paired with the port's, so nothing shows that the port has them.
        """
        earlier = {one for each in self.covered for one in (each, *each.forebears())}
        for each in self.trail.every():
            is_of_rows = any(name in each.rows for name in ("row", "id", "truth"))
            is_kept = is_of_rows and any(not place.depth for place in each.put("kept"))
            if not (each.rows.numeric_outputs and (is_kept or each.put("written", "evaluated"))):
                continue
            is_related = not each.is_made_of_the_port and bool({*each.behind} & earlier)
            if is_related and each not in earlier and self._has_new_values(each):
                yield each

    def _overridden(self) -> Iterator[Prediction]:
        """Yield the grades and decisions that are written, and are not just bands of the scores."""
        for each in self.trail.every():
            if each.rows.outputs != ["predicted"] or not each.put("written"):
                continue
            for source in each.behind:
                if source in self.covered and "value" in source.rows:
                    positions = lineage.positions_in(each.rows, source)
                    if positions is not None and not relations.are_bands(
                        each.rows["predicted"], source.rows["value"][positions]
                    ):
                        yield each
                    break

    def _has_new_values(self, prediction: Prediction) -> bool:
        known = [*self.covered, *(each for each in self.trail.every() if each.is_training)]
        known = [each for each in known if each in self.covered or not each.parents]
        values = np.concatenate([each.rows[n] for each in known for n in each.rows.numeric_outputs])
        rows = prediction.rows
        gaps = rows.frame[rows.numeric_outputs].isna().any(axis=1).sum()
        if gaps > np.isnan(values).sum() and len(rows) == len(self.covered[0].rows):
            return True  # it withholds some
        return not all(relations.are_among(rows[name], values) for name in rows.numeric_outputs)


def _is_part_of(rows: Rows, whole: Rows) -> bool:
    if rows is whole:
        return True
    shared = [name for name in rows.numeric_outputs if name in whole]
    return bool(shared) and all(np.isin(rows[name], whole[name]).all() for name in shared)
