"""Bands in R."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rbridge_metrics._data.r_calls import RCalls


@dataclass(frozen=True)
class BandCalls(RCalls):
    @cached_property
    def design(self) -> dict[str, Any]:
        """The variable that says how often each of R's rows occurs, and whose it is."""
        sample, counts = self.sample, self.sample.counts
        design: dict[str, Any] = {"independent": sample.is_independent, "times": 1.0}
        if counts is not None and not self.is_expanded:
            design["times"] = counts
        if sample.subjects is not None:
            repeats = counts.astype(np.intp) if counts is not None and self.is_expanded else 1
            design["subject"] = np.repeat(sample.subjects, repeats)
        return {"design": design}
