"""Give R the draws of a bootstrap, and have it recompute the first replicates from the rows."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._data.sample import Cell, Dataset, Sample
from rbridge_metrics._intervals.added_rows import Kind
from rbridge_metrics._intervals.bootstrap import (
    Bootstrap,
    Pool,
    Wanted,
    is_resampled,
    replicates_of,
)
from rbridge_metrics._parity.asking import Step, ask
from rbridge_metrics._parity.figures import error_scale
from rbridge_metrics._parity.judging import Answer, Claim, judge
from rbridge_metrics._results.evaluation import Evaluation
from rbridge_metrics._results.parity import MATCH, REPLICATES

RECOMPUTED = 10  # replicates of each figure
MOST_REDRAWN, SPACED = 12, 4  # of more groups and folds than the first, so many are redrawn
_REPLICATED = "replicated(codes, draws, added, unit, weights, estimates)"
_AGREED = f"R recomputed {RECOMPUTED} replicates from the same draws, and took this from them all."
_DISAGREED = "A replicate, which R recomputed from the same draws."
NOT_REDRAWN = (
    f"Of more than {MOST_REDRAWN} groups and folds, R repeats the bootstrap of {SPACED}, evenly "
    "spaced."
)


@dataclass
class Redraw:
    """The bootstrap of one cell, drawn again from its seed."""

    bootstrap: Bootstrap
    level: float
    _faults: dict[Wanted, Claim | None] = field(default_factory=dict)

    def recompute(self, wanted: Iterable[Wanted]) -> None:
        """Ask for many figures at once: it takes a request for each model and kind of figure."""
        new = [each for each in dict.fromkeys(wanted) if each not in self._faults]
        self.bootstrap.of(new)
        together: dict[tuple[Kind, str], list[Wanted]] = defaultdict(list)
        for each in new:
            together[self.bootstrap.kind(each), each.model].append(each)
        for (kind, name), group in together.items():
            pool = self.bootstrap.pool(kind)
            answer, sample = self._ask(pool, name, group), self.bootstrap.sample
            claims = [self._first_replicates(each) for each in group]
            answers: list[Answer | None] = [answer] * len(group)
            if isinstance(answer, np.ndarray):
                found = zip(group, answer.reshape(-1, len(group)).T, strict=True)
                answers = [self.bootstrap.for_all_rows(pool, *each)[1:] for each in found]
            checks = judge(claims, answers, sample.task.name)
            for each, claim, check, theirs in zip(group, claims, checks, answers, strict=True):
                claim.code = "stop(recomputed)" if isinstance(theirs, str) else "recomputed"
                claim.variables = {"recomputed": theirs}
                self._faults[each] = None if check.status == MATCH else claim

    def settled(self, claim: Claim, *wanted: Wanted) -> Claim:
        """A claim about the replicates of these figures stands only if R gave the same ones."""
        self.recompute(wanted)
        for fault in filter(None, (self._faults[each] for each in wanted)):
            return replace(fault, keys=claim.keys, part=claim.part)
        return replace(claim, source=REPLICATES, note=_AGREED)

    def scale(self, figure: Wanted) -> float:
        """That of its rounding errors."""
        return self._error_scale if figure.measure.in_outcome_units else 1.0

    @cached_property
    def _error_scale(self) -> float:
        return error_scale(self.bootstrap.sample)

    def _first_replicates(self, figure: Wanted) -> Claim:
        (drawn,) = self.bootstrap.of([figure])
        values = np.r_[drawn.centre, drawn.values[:RECOMPUTED]]
        scale = self.scale(figure)
        return Claim(
            (None,) * 8, "", values, _REPLICATED, None, scale, False, REPLICATES, _DISAGREED
        )

    def _ask(self, pool: Pool, name: str, wanted: list[Wanted]) -> Answer | None:
        (rows, additions), design = pool.models[name], pool.design
        calls, codes = rows.task.r_calls(rows, name), []
        for each in wanted:
            code = each.measure.r.plain
            if pool.stand_in and each.measure.median_of:
                code = f"weighted.mean({each.measure.median_of} <= estimate, w)"
            codes.append(calls.figure(code, each.measure, self.bootstrap.slot(each)))
        draws: list[Floats] = [design.multiplicity] * 2
        added: list[Floats] = [0 * additions.expected, additions.expected]
        for batch in (each for each in pool.batches if each.start < RECOMPUTED):
            of_units, of_added = pool.draw(batch)
            draws += list(of_units[: RECOMPUTED - batch.start])
            added += list(of_added[name][: RECOMPUTED - batch.start])
        unit = np.arange(len(draws[0])) if design.unit_of_row is None else design.unit_of_row
        variables: dict[str, Any] = {
            "codes": np.array(codes, dtype=object),
            "draws": np.array(draws),
            "added": np.array(added),
            "unit": unit + 1,
            "weights": 1.0 if design.row_weights is None else design.row_weights,
            "estimates": np.array([self.bootstrap.estimate(each) for each in wanted]),
        }
        claim = Claim((), "", np.nan, _REPLICATED, variables)
        return next(ask(rows, [Step(name, claims=[claim])], self.level))


class Redraws:
    """Which cells' bootstraps R repeats: those of all totals, and of some groups and folds."""

    def __init__(self, dataset: Dataset, evaluation: Evaluation) -> None:
        self._setup = evaluation._setup
        self._replicates = replicates_of(dataset, self._setup.bootstrap)
        cells = dict.fromkeys(
            Cell(each.split, each.group, each.fold)
            for each in evaluation._figures
            if is_resampled(each.method)
        )
        parts = [cell for cell in cells if not cell.is_total]
        self._parts = parts if len(parts) <= MOST_REDRAWN else parts[:: -(-len(parts) // SPACED)]
        self._last: tuple[Sample, Redraw] | None = None

    def of(self, cell: Cell, sample: Sample) -> Redraw | None:
        """The models of a cell come in turn, and share it."""
        if not cell.is_total and cell not in self._parts:
            return None
        if self._last is None or self._last[0] is not sample:
            setup, summaries = self._setup, {name: sample.summaries(name) for name in sample.models}
            count, is_bounded = self._replicates[cell.is_total], setup.bootstrap is None
            bootstrap = Bootstrap(sample, summaries, count, setup.seed, is_bounded)
            self._last = sample, Redraw(bootstrap, setup.conf_level)
        return self._last[1]
