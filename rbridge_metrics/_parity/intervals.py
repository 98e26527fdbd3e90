"""Check intervals and paired tests. Of a resampled one, R is given only the random numbers."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np
from scipy import special

from rbridge_metrics._core.estimates import (
    Estimate,
    Key,
    classes_and_averages,
    main_position,
    where,
)
from rbridge_metrics._core.influence import Means, Table
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._core.summary import present
from rbridge_metrics._intervals.methods import (
    DELTA,
    DIRICHLET,
    PAIRED_PERCENTILE,
    PAIRED_T,
    PAIRED_Z,
    PERCENTILE,
    RESAMPLED,
    STUDENTISED,
)
from rbridge_metrics._intervals.resampling import Resampling
from rbridge_metrics._parity.claims import Claim, class_or_average_of
from rbridge_metrics._parity.estimates import error_scale, why_not_asked
from rbridge_metrics._results.evaluation import EvaluationRecord
from rbridge_metrics._results.parity import RANDOM_DRAWS
from rbridge_metrics._results.records import Comparison
from rbridge_metrics._results.selecting import main_figures
from rbridge_metrics._tasks.base import RCalls

MOST_DRAWS = 5_000_000  # rows times replicates; R's qgamma takes as long for a fifth as many cells
_TOO_SLOW = "R would take too long to repeat these draws."
_OF_ROWS = "R's method needs the rows, and there are too many."
# In closed forms that can take counts as weights.
_TAKE_WEIGHTS = ("{tally}", "steps(", "logistic(", "simulated_curves(", "sum(w", "psi_")


def _ends(low: float, high: float) -> str:
    return f"c({low:g}, {high:g})".replace("inf", "Inf")


def interval_code(calls: RCalls, figure: Estimate, draws: str = "") -> tuple[str, str]:
    """The R code of a figure's interval, and its source. Without `draws`, R makes its own."""
    measure = calls.sample.task.measures[figure.measure]
    which = class_or_average_of(figure, calls.sample)
    ends = _ends(*measure.range) + (draws and f", {draws}")
    if figure.method == PERCENTILE:
        return f"percentile({calls.figure(measure.r.plain, measure, which)}, {ends})", "boot"
    if figure.method not in (DELTA, STUDENTISED, DIRICHLET):
        (form,) = where(measure.closed_forms, method=figure.method)
        return calls.figure(form.r, measure, which), calls.source_of(form)
    delta, code = present(measure.delta), calls.influence(measure, which)
    if figure.method == DIRICHLET:
        return f"dirichlet({code}, {ends})", "boot"
    function, source = ("wald", delta.source) if figure.method == DELTA else ("bootstrap_t", "boot")
    return f'{function}({code}, "{delta.scale}", {ends})', source


@dataclass
class IntervalClaims:
    """About one model in one subset. Those in `resampled` need the random numbers in `draws`."""

    calls: RCalls
    resampling: Resampling | None  # None where R is spared the draws
    closed: list[Claim] = field(default_factory=list)
    resampled: list[Claim] = field(default_factory=list)
    draws: dict[str, Any] = field(default_factory=dict)

    def add_intervals(self, figures: list[Estimate]) -> None:
        calls = self.calls
        for figure in figures:
            measure = calls.sample.task.measures[figure.measure]
            if figure.method is None or why_not_asked(measure, calls):
                continue
            claim = self._of_limits(Key.of(figure), figure, measure)
            if figure.method in RESAMPLED:
                if draws := self._draws_for(claim, measure, figure.method):
                    claim.code, claim.source = interval_code(calls, figure, draws)
                continue
            claim.code, claim.source = interval_code(calls, figure)
            for form in where(measure.closed_forms, method=figure.method):
                takes_weights = form.is_for_any_design or any(w in form.r for w in _TAKE_WEIGHTS)
                if calls.weighted and not takes_weights:
                    claim.code, claim.note = None, _OF_ROWS
            self.closed.append(claim)

    def add_tests(self, pairs: Iterable[Comparison]) -> None:
        """Those in which this model is compared with a baseline."""
        calls = self.calls
        for pair in (each for each in pairs if each.method):
            measure = calls.sample.task.measures[pair.measure]
            baseline = {"baseline": list(calls.sample.models).index(pair.baseline) + 1}
            test = Claim(pair.key, "p_value", pair.p_value, variables=baseline, is_p_value=True)
            limits = replace(self._of_limits(pair.key, pair, measure), variables=baseline)
            for claim in [test] if np.isnan(pair.low) else [limits, test]:
                if excuse := why_not_asked(measure, calls):
                    self.closed.append(replace(claim, note=excuse[0], reason=excuse[1]))
                else:
                    self._add_test(claim, pair, measure)

    def _add_test(self, claim: Claim, pair: Comparison, measure: Measure) -> None:
        calls, task = self.calls, self.calls.sample.task
        which = classes_and_averages(measure, task)[main_position(measure, task) or 0]
        ends = _ends(-np.ptp(measure.range), np.ptp(measure.range))
        if pair.method == PAIRED_PERCENTILE:
            draws = self._draws_for(claim, measure, PERCENTILE)
            if draws is None:
                return
            figure = calls.figure(measure.r.plain, measure, which)
            test, claim.source = f"paired_percentile({figure}, baseline, {draws})", "boot"
            limits, p_value = f"{test}$conf.int", f"{test}$p.value"
        elif pair.method in (PAIRED_Z, PAIRED_T):
            self.closed.append(claim)
            units = "w" if isinstance(present(measure.delta).basis, Means) else "rarest_class()"
            degrees = "Inf" if pair.method == PAIRED_Z else f"effective_size({units}) - 1"
            test = f"paired({calls.influence(measure, which)}, baseline, {degrees}, {ends})"
            if base := measure.tested_as:
                other = f"paired({calls.influence(base, which)}, baseline, {degrees})"
                test = other if claim.is_p_value else f"scaled_test({test}, {other}, {ends})"
            claim.source = present((base or measure).delta).source
            limits, p_value = f"{test}$conf.int", f"{test}$p.value"
        else:
            self.closed.append(claim)
            if calls.weighted or np.isnan(pair.low):
                claim.note = "R's test cannot take these rows."
                return
            closed = present(measure.paired)
            limits = closed.r_interval.format(**calls.terms(""))
            p_value = closed.r_p_value.format(**calls.terms(""))
            claim.source = closed.sources[claim.is_p_value]
        claim.code = p_value if claim.is_p_value else limits
        if pair.was_reconciled:
            part = "p.value" if claim.is_p_value else "conf.int"
            claim.code = f"in_agreement({pair.difference!r}, {limits}, {p_value}, {ends})${part}"

    def _of_limits(self, key: Key, row: Estimate | Comparison, measure: Measure) -> Claim:
        """A limit is a difference, whose digits can cancel, so its rounding errors are larger."""
        scale = 100 * (error_scale(self.calls.sample) if measure.in_outcome_units else 1.0)
        return Claim(key, "interval", [row.low, row.high], scale=scale)

    def _draws_for(self, claim: Claim, measure: Measure, method: str) -> str | None:
        """File the claim, and name the variable with its random numbers if R is to have them."""
        self.resampled.append(claim)
        draws, of = self.resampling, self.calls.sample.summaries(self.calls.name)
        most = measure.r.most_replicates if method == PERCENTILE else np.inf
        if draws and method == DIRICHLET:
            delta = present(measure.delta)
            name = "uniform_of_calls" if "acted_on" in delta.r else "uniform"
            if name not in self.draws:
                gammas, shapes, _ = draws.gamma_draws(cast(Table, delta.basis), of)
                if gammas.size <= MOST_DRAWS / 5:
                    self.draws[name] = np.nan_to_num(special.gammainc(shapes, gammas)).T
            if name in self.draws:
                return name
        elif draws and draws.replicates <= min(MOST_DRAWS / len(of.rows.truth), most):
            if "drawn" not in self.draws:
                self.draws["drawn"] = np.vstack([*map(draws.drawn, draws.batches)]).T
            return "drawn"
        claim.note, claim.reason = _TOO_SLOW, RANDOM_DRAWS
        return None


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
