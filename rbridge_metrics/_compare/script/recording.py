"""What was recorded of a script: its statements, how they depend on each other, and their values.

The files in `recorder/` do the recording, and `running.py` starts them.
"""

from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rbridge_metrics._compare.script.rows import first

PORT_STEP = 0  # stands for the port's rows, which a script may read as `data`
_MOST_ANCESTORS = 400  # so that the time grows only in line with a script's length


class Level(IntEnum):
    """How near a step is to a prediction: made from none, from a model, or from predictions."""

    PLAIN = 0
    FROM_A_MODEL = 1
    FROM_PREDICTIONS = 2


class Site(NamedTuple):
    """A statement in the script's text."""

    line: int
    last_line: int
    code: str  # without comments; empty if nothing was recorded of it
    words: list[str]  # its variables, columns and texts


class Step(NamedTuple):
    """One run of a statement."""

    site: Site
    level: Level
    parents: list[int]  # the steps that set the variables which it uses
    draws_unseeded: bool  # it drew random numbers before any `set.seed`


@dataclass(frozen=True, eq=False, kw_only=True)
class ScriptRecord:
    """One thing that the recorder saw. Its `kind` is one of these:

    predictions   what a model returned, or holds for its own rows
    column        a value for each row, in a variable, a file or an `against`
    call          the inputs and figures of an evaluation function
    result        the result of an earlier call or prediction, where it is kept or shown
    numbers       a few numbers that are kept or shown
    text          text with numbers in it
    rounding      numbers before and after they were rounded
    pair          two vectors that were compared or subtracted
    cut           a threshold with which a vector was compared
    folds         the rows of a resampling
    seed          a call of set.seed
    """

    number: int
    kind: str
    step: int
    line: int
    taken: dict[str, Any]  # R's vectors, by name
    is_replaced: bool  # its variable was later given another value

    def one(self, name: str) -> Any:
        """Return one of its single values, or None."""
        return first(self.taken.get(name))

    def several(self, name: str) -> list[Any]:
        """Return one of its vectors as a list, which is empty if it has none."""
        values = self.taken.get(name)
        return [] if values is None else list(values)


@dataclass(frozen=True)
class Recording:
    """All that was recorded of one run of a script."""

    records: list[ScriptRecord]
    steps: dict[int, Step]
    tables: list[pd.DataFrame | None]  # training rows and new rows
    files: dict[str, str]  # the SHA-256 of each that the script read
    read_the_rows: bool
    error: str | None
    refusals: list[str]  # for each text of `against`, why R could not evaluate it
    warnings: list[str]
    lost_lines: list[int]  # at which something could not be recorded
    unrun_chunks: list[str]
    versions: dict[str, str]
    generator: str
    _ancestors: dict[int, list[int]] = field(default_factory=dict)

    def of_kind(self, *kinds: str) -> list[ScriptRecord]:
        return [record for record in self.records if record.kind in kinds]

    @cached_property
    def _by_step(self) -> dict[int, list[ScriptRecord]]:
        by_step = defaultdict(list)
        for record in self.records:
            by_step[record.step].append(record)
        return dict(by_step)

    def ancestors(self, step: int) -> list[int]:
        """Return a step and the nearest of those that it was made from."""
        if step not in self._ancestors:
            self._ancestors[step] = self.lineage([step], _MOST_ANCESTORS)
        return self._ancestors[step]

    def lineage(self, steps: Iterable[int], most: float = np.inf) -> list[int]:
        """Return some steps and those that they were made from, the nearest first."""
        reached: dict[int, None] = {}
        waiting = deque(steps)
        while waiting and len(reached) < most:
            step = waiting.popleft()
            if step in reached:
                continue
            reached[step] = None
            if step in self.steps:  # PORT_STEP is not
                waiting += self.steps[step].parents
        return list(reached)

    def behind(self, record: ScriptRecord, *kinds: str) -> list[ScriptRecord]:
        """Return the earlier records that this one may be made from, the latest first."""
        earlier = [
            other
            for step in self.ancestors(record.step)
            for other in self._by_step.get(step, ())
            if other.kind in kinds and other.number < record.number
        ]
        return sorted(earlier, key=lambda other: -other.number)
