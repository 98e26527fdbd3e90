"""Check intervals and paired tests. R is given the draws of a bootstrap, and repeats some."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from rbridge_metrics._core.arrays import Floats
from rbridge_metrics._core.estimates import (
    Estimate,
    Key,
    classes_and_averages,
    main_position,
    where,
)
from rbridge_metrics._intake.dataset import Dataset
from rbridge_metrics._intervals.bootstrap import (
    Bootstrap,
    EstimateKey,
    Pool,
    is_resampled,
    replicates_of,
)
from rbridge_metrics._intervals.replicates import Kind
from rbridge_metrics._parity.claims import Answer, Claim, Step, ask, class_or_average_of, judge
from rbridge_metrics._parity.estimates import error_scale, why_not_asked
from rbridge_metrics._results.evaluation import EvaluationRecord
from rbridge_metrics._results.parity import MATCH, RANDOM_DRAWS, REPLICATES
from rbridge_metrics._results.records import Comparison
from rbridge_metrics._results.selecting import main_figures
from rbridge_metrics._tasks.base import RCalls, Sample, Subset

RECOMPUTED = 10  # replicates of each figure
MOST_REDRAWN, SPACED = 12, 4  # of more groups and folds than the first, so many are redrawn
_REPLICATED = "replicated(codes, draws, added, unit, weights, estimates)"
_AGREED = f"R recomputed {RECOMPUTED} replicates from the same draws, and took this from them all."
_DISAGREED = "A replicate, which R recomputed from the same draws."
NOT_REDRAWN = (
    f"Of more than {MOST_REDRAWN} groups and folds, R repeats the bootstrap of {SPACED}, evenly "
    "spaced."
)

_TAKE_WEIGHTS = (
    "{tally}",
    "steps(",
    "logistic(",
    "curve_gaps(",
    "sum(w",
    "psi_",
)  # R code that reads `w`
_LIMITS = "bootstrap_limits(replicates, estimate, centre, range, units, means)"

_TEST = "bootstrap_test(model - other, difference, range, units, means, degrees)"


@dataclass
class Redraw:
    """The bootstrap of one subset, drawn again from its seed."""

    bootstrap: Bootstrap
    level: float
    _faults: dict[EstimateKey, Claim | None] = field(default_factory=dict)

    def recompute(self, wanted: Iterable[EstimateKey]) -> None:
        """Ask for many figures at once: it takes a request for each model and kind of figure."""
        new = [each for each in dict.fromkeys(wanted) if each not in self._faults]
        self.bootstrap.of(new)
        together: dict[tuple[Kind, str], list[EstimateKey]] = defaultdict(list)
        for each in new:
            together[self.bootstrap.kind(each), each.model].append(each)
        for (kind, name), group in together.items():
            pool = self.bootstrap.pool(kind)
            answer = self._ask(pool, name, group)
            claims = [self._first_replicates(each) for each in group]
            answers: list[Answer | None] = [answer] * len(group)
            if isinstance(answer, np.ndarray):
                found = zip(group, answer.reshape(-1, len(group)).T, strict=True)
                answers = [self.bootstrap.for_all_rows(pool, *each)[1:] for each in found]
            checks = judge(claims, answers)
            for each, claim, check, theirs in zip(group, claims, checks, answers, strict=True):
                claim.code = "stop(recomputed)" if isinstance(theirs, str) else "recomputed"
                claim.variables = {"recomputed": theirs}
                self._faults[each] = None if check.status == MATCH else claim

    def settled(self, claim: Claim, *wanted: EstimateKey) -> Claim:
        """A claim about the replicates of these figures stands only if R gave the same ones."""
        self.recompute(wanted)
        for fault in filter(None, (self._faults[each] for each in wanted)):
            return replace(fault, key=claim.key, part=claim.part)
        return replace(claim, source=REPLICATES, note=_AGREED)

    def scale(self, figure: EstimateKey) -> float:
        """That of its rounding errors."""
        return self._error_scale if figure.measure.in_outcome_units else 1.0

    @cached_property
    def _error_scale(self) -> float:
        return error_scale(self.bootstrap.sample)

    def _first_replicates(self, figure: EstimateKey) -> Claim:
        (drawn,) = self.bootstrap.of([figure])
        values = np.r_[drawn.centre, drawn.values[:RECOMPUTED]]
        scale = self.scale(figure)
        return Claim(Key(""), "", values, _REPLICATED, None, scale, False, REPLICATES, _DISAGREED)

    def _ask(self, pool: Pool, name: str, wanted: list[EstimateKey]) -> Answer | None:
        (rows, additions), design = pool.models[name], pool.design
        calls, codes = rows.task.r_calls(rows, name), []
        for each in wanted:
            code = each.measure.r.plain
            if pool.is_subsample and each.measure.median_of:
                code = f"weighted.mean({each.measure.median_of} <= estimate, w)"
            codes.append(calls.figure(code, each.measure, self.bootstrap.which(each)))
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
        claim = Claim(Key(""), "", np.nan, _REPLICATED, variables)
        return next(ask(rows, [Step(name, claims=[claim])], self.level))


class Redraws:
    """Which subsets' bootstraps R repeats: those of all totals, and of some groups and folds."""

    def __init__(self, dataset: Dataset, evaluation: EvaluationRecord) -> None:
        self._setup = evaluation.setup
        self._replicates = replicates_of(dataset, self._setup.bootstrap)
        subsets = dict.fromkeys(
            Subset.of(each) for each in evaluation.figures if is_resampled(each.method)
        )
        parts = [subset for subset in subsets if not subset.is_total]
        self._parts = parts if len(parts) <= MOST_REDRAWN else parts[:: -(-len(parts) // SPACED)]
        self._last: tuple[Sample, Redraw] | None = None

    def of(self, subset: Subset, sample: Sample) -> Redraw | None:
        """The models of a subset come in turn, and share it."""
        if not subset.is_total and subset not in self._parts:
            return None
        if self._last is None or self._last[0] is not sample:
            setup, summaries = self._setup, {name: sample.summaries(name) for name in sample.models}
            count, is_bounded = self._replicates[subset.is_total], setup.bootstrap is None
            bootstrap = Bootstrap(sample, summaries, count, setup.seed, is_bounded)
            self._last = sample, Redraw(bootstrap, setup.conf_level)
        return self._last[1]


def interval_claims(
    calls: RCalls, figures: list[Estimate], redraw: Redraw | None
) -> Iterator[Claim]:
    task, resampled = calls.sample.task, {}
    for figure in figures:
        measure = task.measures[figure.measure]
        if figure.method is None or why_not_asked(measure, calls):
            continue
        claim = Claim(Key.of(figure), "interval", [figure.low, figure.high])
        which = class_or_average_of(figure, calls.sample)
        if not is_resampled(figure.method):
            (form,) = where(measure.closed_forms, method=figure.method)
            if calls.weighted and not any(each in form.r for each in _TAKE_WEIGHTS):
                claim.note = "R's interval needs the rows, and there are too many."
            else:
                claim.code = calls.figure(form.r, measure, which)
                claim.source = calls.source_of(form)
        elif redraw is None:
            claim.note, claim.reason = NOT_REDRAWN, RANDOM_DRAWS
        else:
            wanted = EstimateKey(
                calls.name, measure, classes_and_averages(measure, task).index(which)
            )
            resampled[wanted] = claim, figure.estimate
            continue
        yield claim
    if redraw is not None:
        redraw.recompute(resampled)
        yield from (_limits(redraw, wanted, *each) for wanted, each in resampled.items())


def _limits(redraw: Redraw, figure: EstimateKey, claim: Claim, estimate: float) -> Claim:
    bootstrap = redraw.bootstrap
    (drawn,) = bootstrap.of([figure])
    claim.code = f"c(range[1], {_LIMITS}[2])" if figure.measure.is_inflated else _LIMITS
    claim.scale = redraw.scale(figure)
    claim.variables = {
        "replicates": drawn.values,
        "estimate": estimate,
        "centre": drawn.centre,
        "range": np.array(figure.measure.range),
        "units": bootstrap.interval_units,
        "means": bootstrap.means(figure),
    }
    return redraw.settled(claim, figure)


def paired_claims(calls: RCalls, pairs: list[Comparison], redraw: Redraw | None) -> Iterator[Claim]:
    """The tests in which this model is compared with a baseline."""
    sample, pairs = calls.sample, [each for each in pairs if each.method]
    sides = {
        pair: _sides(pair, sample)
        for pair in pairs
        if is_resampled(pair.method)
        and not why_not_asked(sample.task.measures[pair.measure], calls)
    }
    if redraw is not None:
        redraw.recompute(figure for both in sides.values() for figure in both)
    for pair in pairs:
        key, test = pair.key, sample.task.measures[pair.measure].paired
        claims = [Claim(key, "p_value", pair.p_value, is_p_value=True)]
        if not np.isnan(pair.low):
            claims.insert(0, Claim(key, "interval", [pair.low, pair.high]))
        for claim in claims:
            if redraw is not None and pair in sides:
                yield _resampled(claim, pair, redraw, *sides[pair])
            elif pair in sides:
                yield replace(claim, note=NOT_REDRAWN, reason=RANDOM_DRAWS)
            elif test is None or test.method != pair.method or calls.weighted or len(claims) < 2:
                yield replace(claim, note="R's test cannot take these rows.")
            else:
                template = test.r_p_value if claim.is_p_value else test.r_interval
                baseline = {"baseline": list(sample.models).index(pair.baseline) + 1}
                code, source = template.format(**calls.terms("")), test.sources[claim.is_p_value]
                yield replace(claim, code=code, variables=baseline, source=source)


def _sides(pair: Comparison, sample: Sample) -> tuple[EstimateKey, EstimateKey]:
    measure = sample.task.measures[pair.measure]
    place = main_position(measure, sample.task) or 0
    return EstimateKey(pair.model, measure, place), EstimateKey(pair.baseline, measure, place)


def _resampled(
    claim: Claim, pair: Comparison, redraw: Redraw, ours: EstimateKey, theirs: EstimateKey
) -> Claim:
    bootstrap = redraw.bootstrap
    one, other = bootstrap.of([ours, theirs])
    claim.code = _TEST + ("$p.value" if claim.is_p_value else "$conf.int")
    claim.scale = redraw.scale(ours)
    claim.variables = {
        "model": one.values,
        "other": other.values,
        "difference": pair.difference,
        "range": np.array(ours.measure.range),
        **bootstrap.paired_sizes(ours)._asdict(),
    }
    return redraw.settled(claim, ours, theirs)


def derived_claims(evaluation: EvaluationRecord, in_r: dict[Key, float]) -> Iterator[Claim]:
    """Differences of R's own estimates, and the adjusted p-values."""
    setup = evaluation.setup
    estimates = {
        (each.model, each.measure, each.split, each.group): in_r.get(Key.of(each))
        for each in where(main_figures(evaluation.figures, setup), scope="pooled")
    }
    families = defaultdict(list)
    for pair in evaluation.comparisons:
        families[pair.measure, pair.split, pair.group].append(pair)
    for pair in evaluation.comparisons:
        key, which = pair.key, (pair.measure, pair.split, pair.group)
        ours, theirs = (estimates[name, *which] for name in (pair.model, pair.baseline))
        if ours is None or theirs is None:
            yield Claim(key, "difference", pair.difference, note="R was not given these rows.")
            continue
        # Each term may be off by its own tolerance.
        scale = 1e3 * float(np.nan_to_num(np.abs([ours, theirs]), posinf=0).sum()) + 1e-3
        both = {"ours": ours, "theirs": theirs}
        yield Claim(key, "difference", pair.difference, "ours - theirs", both, scale)
        if pair.method is not None:
            family = families[which]
            code = f'p.adjust(p, "holm")[{[each is pair for each in family].index(True) + 1}]'
            p_values = {"p": np.array([each.p_value for each in family])}
            yield Claim(
                key, "p_adjusted", pair.p_adjusted, code, p_values, is_p_value=True, source="stats"
            )
