"""When two numbers agree, and the row of the parity table that says so."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._parity.asking import Answer, Question
from rbridge_metrics._results.parity import MATCH, MISMATCH, NO_COUNTERPART

RELATIVE = 1e-9
ABSOLUTE = 1e-12  # times a figure's natural scale, for figures that cancel to about zero
_UNDERFLOW = 1e-300

Row = dict[str, Any]


@dataclass(frozen=True)
class Claim:
    """Numbers that the report prints."""

    keys: Row
    values: ArrayLike
    scale: float = 1.0
    is_p_value: bool = False

    @property
    def ours(self) -> Floats:
        return np.asarray(self.values, dtype=np.float64).ravel()

    @np.errstate(all="ignore")
    def _excess(self, theirs: Floats) -> Floats:
        """Each difference as a multiple of its tolerance."""
        ours, floor = self.ours, ABSOLUTE * self.scale
        # R writes x / 0 as Inf where we say undefined.
        same = (ours == theirs) | (np.isnan(ours) & ~np.isfinite(theirs))
        if self.is_p_value:
            ours, theirs = (np.log(np.maximum(p, _UNDERFLOW)) for p in (ours, theirs))
            floor = RELATIVE
        excess = np.abs(ours - theirs) / (RELATIVE * np.maximum(abs(ours), abs(theirs)) + floor)
        return np.where(same, 0.0, np.nan_to_num(excess, nan=np.inf))

    def agrees_with(self, answer: Answer) -> bool:
        if isinstance(answer, str) or answer.shape != self.ours.shape:
            return False
        return bool((self._excess(answer) <= 1).all())

    def judged(self, call: str, answer: Answer, note: str | None = None) -> Row:
        """Of several numbers, the row shows the one that differs most."""
        row = self.keys | {
            "r_call": call,
            "status": MATCH if self.agrees_with(answer) else MISMATCH,
        }
        if isinstance(answer, str) or answer.shape != self.ours.shape:
            fault = answer if isinstance(answer, str) else f"it gave {len(answer):,} values"
            return row | {"python": next(iter(self.ours), None), "note": f"R failed: {fault}"}
        worst = int(np.argmax(self._excess(answer)))
        ours, theirs = float(self.ours[worst]), float(answer[worst])
        several = f"The furthest apart of {len(answer):,} values." if len(answer) > 1 else None
        notes = " ".join(filter(None, [note, several])) or None
        difference = 0.0 if ours == theirs else ours - theirs
        return row | {"python": ours, "r": theirs, "difference": difference, "note": notes}

    def unasked(self, reason: str) -> Row:
        only = self.ours[0] if len(self.ours) == 1 else None
        return self.keys | {"python": only, "status": NO_COUNTERPART, "note": reason}


Check = tuple[Claim, Question]
