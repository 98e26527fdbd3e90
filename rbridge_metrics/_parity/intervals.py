"""The claims on intervals and paired tests. Of a resampled one, R is given only the
random numbers.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, cast

import numpy as np
from scipy import special

from rbridge_metrics._core.estimates import (
    ClassOrAverage,
    Estimate,
    Key,
    class_or_average_of,
    classes_and_averages,
    main_position,
    where,
)
from rbridge_metrics._core.means import FunctionOfMeans
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._core.pooling import scale_for
from rbridge_metrics._core.predictions import present
from rbridge_metrics._intervals.methods import (
    DELTA,
    DELTA_WITH_T,
    DIRICHLET,
    PERCENTILE,
    RESAMPLED,
    STUDENTISED,
    own_error_of,
)
from rbridge_metrics._intervals.paired import PAIRED_PERCENTILE, PAIRED_T, PAIRED_Z
from rbridge_metrics._intervals.resampling import Resampling, prior_rows
from rbridge_metrics._intervals.sizes import delta_method_of
from rbridge_metrics._parity.claims import Claim
from rbridge_metrics._parity.estimates import error_scale, why_not_asked
from rbridge_metrics._results.evaluation import EvaluationRecord
from rbridge_metrics._results.parity import RANDOM_DRAWS
from rbridge_metrics._results.records import Comparison
from rbridge_metrics._results.selecting import main_figures
from rbridge_metrics._tasks.base import RCalls
from rbridge_metrics._tasks.classes.table_influence import FunctionOfTable

MOST_DRAWS = 5_000_000  # rows times replicates; R's qgamma takes as long for a fifth as many cells
_MOST_CLASSES = 20  # of a bootstrap, which takes R a second for each figure of each class
_TOO_SLOW = "R would take too long to repeat these draws."
_NEEDS_THE_ROWS = "R's method needs the rows, and there are too many."


def range_in_r(least: float, greatest: float) -> str:
    return f"c({least:g}, {greatest:g})".replace("inf", "Inf")


def _degrees(calls: RCalls, measure: Measure) -> str:
    """Return the R code of the degrees of freedom of a measure's t tests and t intervals."""
    if isinstance(present(measure.delta).basis, FunctionOfMeans):
        return "effective_size(w) - 1"
    if len(calls.sample.task.levels) > 2 and not measure.weighs_classes_alike:
        return "size_outside_commonest() - 1"
    return "effective_size(rarest_class()) - 1"


def interval_code(calls: RCalls, figure: Estimate, draws: str = "") -> tuple[str, str]:
    """Return the R code of a figure's interval, and the package that it rests on.

    `draws` is the R variable that has our random numbers. Without it, R makes its own.
    """
    measure = calls.sample.task.measures[figure.measure]
    which = class_or_average_of(figure, calls.sample.task)
    if figure.method not in (DELTA, DELTA_WITH_T, *RESAMPLED):
        (form,) = where(measure.closed_forms, method=figure.method)
        return calls.figure(form.r, measure, which), calls.source_of(form)

    last_arguments = range_in_r(*measure.range)
    if draws:
        last_arguments += f", {draws}"
    if figure.method == PERCENTILE:
        definition = calls.figure(measure.r.plain, measure, which)
        return f"percentile({definition}, {last_arguments})", "boot"
    delta, with_influence = present(measure.delta), calls.influence(measure, which)
    if figure.method == DIRICHLET:
        prior = "" if which.label is None else ", prior_rows = length(classes)"
        return f"dirichlet({with_influence}, {last_arguments}{prior})", "boot"
    if figure.method == STUDENTISED:
        return f'bootstrap_t({with_influence}, "{delta.scale}", {last_arguments})', "boot"
    if figure.method == DELTA_WITH_T:
        last_arguments += f", {_degrees(calls, measure)}"
        scale = scale_for(measure.range)
        return f'wald({with_influence}, "{scale}", {last_arguments})', delta.source
    return f'wald({with_influence}, "{delta.scale}", {last_arguments})', delta.source


def error_code(calls: RCalls, figure: Estimate) -> tuple[str, str] | None:
    """Return the R code of a figure's standard error and its package, if R has such code."""
    task = calls.sample.task
    measure, which = task.measures[figure.measure], class_or_average_of(figure, task)
    own = own_error_of(measure, calls.sample)
    if own and which.average is None:
        needs_the_rows = calls.weighted and not own.is_for_any_design
        return None if needs_the_rows else (calls.figure(own.r, measure, which), own.source)
    if delta := delta_method_of(measure, calls.sample.summaries(calls.name)):
        return f"error_of({calls.influence(measure, which)})", delta.source
    return None


def claim_of_limits(key: Key, values: list[float], measure: Measure, calls: RCalls) -> Claim:
    """Return the claim on limits or errors. They are differences, whose rounding is coarser."""
    scale = 100 * (error_scale(calls.sample) if measure.in_outcome_units else 1.0)
    return Claim(key, "interval", values, scale=scale)


class _TestInR(NamedTuple):
    """The R code of a paired test, and the package behind the part that is claimed."""

    limits: str
    p_value: str
    source: str

    @classmethod
    def of(cls, call: str, source: str) -> "_TestInR":
        """Return the parts of a call whose result is like that of R's own tests."""
        return cls(f"{call}$conf.int", f"{call}$p.value", source)


@dataclass
class IntervalClaims:
    """Gathers the claims about one model in one subset."""

    calls: RCalls
    resampling: Resampling | None  # None where R is spared the draws
    closed: list[Claim] = field(default_factory=list)
    resampled: list[Claim] = field(default_factory=list)  # these need the `draws`
    draws: dict[str, Any] = field(default_factory=dict)  # random numbers, by their name in R

    def add_intervals(self, figures: list[Estimate]) -> None:
        """Add a claim on the limits of each figure that has some."""
        calls = self.calls
        for figure in figures:
            measure = calls.sample.task.measures[figure.measure]
            if figure.method is None or why_not_asked(measure, calls):
                continue
            claim = claim_of_limits(Key.of(figure), [figure.low, figure.high], measure, calls)
            if figure.method in RESAMPLED:
                if draws := self._add_resampled(claim, measure, figure.method, figure.label):
                    claim.code, claim.source = interval_code(calls, figure, draws)
                continue
            claim.code, claim.source = interval_code(calls, figure)
            forms = where(measure.closed_forms, method=figure.method)
            if calls.weighted and not all(form.r_takes_counts for form in forms):
                claim.code, claim.note = None, _NEEDS_THE_ROWS
            self.closed.append(claim)

    def add_tests(self, pairs: Iterable[Comparison]) -> None:
        """Add the claims on each test of this model against a baseline: its limits and
        its p-value.
        """
        calls = self.calls
        for pair in pairs:
            if not pair.method:
                continue
            measure = calls.sample.task.measures[pair.measure]
            claims = [Claim(pair.key, "p_value", pair.p_value, is_p_value=True)]
            if not np.isnan(pair.low):
                claims.insert(0, claim_of_limits(pair.key, [pair.low, pair.high], measure, calls))
            for claim in claims:
                claim.variables = {"baseline": list(calls.sample.models).index(pair.baseline) + 1}
                if excuse := why_not_asked(measure, calls):
                    self.closed.append(replace(claim, note=excuse.note, reason=excuse.reason))
                else:
                    self._add_test(claim, pair, measure)

    def _add_test(self, claim: Claim, pair: Comparison, measure: Measure) -> None:
        """Add one claim on a test, with the R code of its method."""
        task = self.calls.sample.task
        which = classes_and_averages(measure, task)[main_position(measure, task) or 0]
        widest = np.ptp(measure.range)
        extremes = range_in_r(-widest, widest)

        if pair.method == PAIRED_PERCENTILE:
            draws = self._add_resampled(claim, measure, PERCENTILE)
            if draws is None:
                return
            definition = self.calls.figure(measure.r.plain, measure, which)
            test = _TestInR.of(f"paired_percentile({definition}, baseline, {draws})", "boot")
        elif pair.method in (PAIRED_Z, PAIRED_T):
            self.closed.append(claim)
            test = self._by_delta(claim, pair, measure, which, extremes)
        else:
            self.closed.append(claim)
            if self.calls.weighted or np.isnan(pair.low):
                claim.note = "R's test cannot take these rows."
                return
            own, placeholders = present(measure.paired), self.calls.placeholders()
            test = _TestInR(
                limits=own.r_interval.format(**placeholders),
                p_value=own.r_p_value.format(**placeholders),
                source=own.p_value_source if claim.is_p_value else own.interval_source,
            )

        if pair.was_reconciled:
            call = f"in_agreement({pair.difference!r}, {test.limits}, {test.p_value}, {extremes})"
            test = _TestInR.of(call, test.source)
        claim.code = test.p_value if claim.is_p_value else test.limits
        claim.source = test.source

    def _by_delta(
        self, claim: Claim, pair: Comparison, measure: Measure, which: ClassOrAverage, extremes: str
    ) -> _TestInR:
        """Return the R code of a paired z or t test, as `PairedDifference` makes it."""
        degrees = _degrees(self.calls, measure) if pair.method == PAIRED_T else "Inf"
        call = f"paired({self.calls.influence(measure, which)}, baseline, {degrees}, {extremes})"
        if base := measure.tested_as:
            of_base = f"paired({self.calls.influence(base, which)}, baseline, {degrees})"
            call = of_base if claim.is_p_value else f"scaled_test({call}, {of_base}, {extremes})"
        return _TestInR.of(call, present((base or measure).delta).source)

    def _add_resampled(
        self, claim: Claim, measure: Measure, method: str, label: str | None = None
    ) -> str | None:
        """Add a claim, and return the R variable with its random numbers if R is to have them."""
        self.resampled.append(claim)
        name = None
        if self.resampling and method == DIRICHLET:
            table = cast(FunctionOfTable, present(measure.delta).basis)
            worth = prior_rows(len(self.calls.sample.task.levels), label is not None)
            name = self._dirichlet_draws(self.resampling, table, worth)
        elif self.resampling:
            most = measure.r.most_replicates if method == PERCENTILE else np.inf
            name = self._bootstrap_draws(self.resampling, most)
        if name is None:
            claim.note, claim.reason = _TOO_SLOW, RANDOM_DRAWS
        return name

    def _dirichlet_draws(
        self, resampling: Resampling, table: FunctionOfTable, worth: int
    ) -> str | None:
        """Give R our draws as uniform numbers, so that it must work out the shapes for itself."""
        name = f"{table.r_draws}_{worth}"
        if name not in self.draws:
            summaries = self.calls.sample.summaries(self.calls.name)
            gammas = resampling.gamma_draws(table, summaries, worth)
            if gammas.values.size > MOST_DRAWS / 5:
                return None
            uniform = special.gammainc(gammas.shapes, gammas.values)
            self.draws[name] = np.nan_to_num(uniform).T
        return name

    def _bootstrap_draws(self, resampling: Resampling, most_replicates: float) -> str | None:
        """Give R how often each replicate drew each row or subject."""
        sample = self.calls.sample
        if resampling.replicates > min(MOST_DRAWS / len(sample), most_replicates):
            return None
        if len(sample.task.levels) > _MOST_CLASSES:
            return None
        if "drawn" not in self.draws:
            self.draws["drawn"] = np.vstack([*map(resampling.drawn, resampling.batches)]).T
        return "drawn"


def scale_of_difference(one: float, other: float) -> float:
    """Return the scale of a claim on a difference, as each figure may be off by its tolerance."""
    return 1e3 * float(np.nan_to_num(np.abs([one, other]), posinf=0).sum()) + 1e-3


def derived_claims(evaluation: EvaluationRecord, in_r: dict[Key, float]) -> Iterator[Claim]:
    """Yield the claims on differences, by R's own estimates, and on the adjusted p-values."""
    setup = evaluation.setup
    estimates_in_r = {
        (figure.model, figure.measure, figure.split, figure.group): in_r.get(Key.of(figure))
        for figure in where(main_figures(evaluation.figures, setup), scope="pooled")
    }
    families = defaultdict(list)  # the tests that are adjusted together
    for pair in evaluation.comparisons:
        families[pair.measure, pair.split, pair.group].append(pair)

    for pair in evaluation.comparisons:
        which = pair.measure, pair.split, pair.group
        of_model = estimates_in_r[pair.model, *which]
        of_baseline = estimates_in_r[pair.baseline, *which]
        if of_model is None or of_baseline is None:
            yield Claim(pair.key, "difference", pair.difference, note="R was not given these rows.")
            continue
        if not setup.imputations:  # that of copies is their mean, which `copies.py` claims
            yield Claim(
                key=pair.key,
                part="difference",
                values=pair.difference,
                code="ours - theirs",
                variables={"ours": of_model, "theirs": of_baseline},
                scale=scale_of_difference(of_model, of_baseline),
            )
        if pair.method is not None:
            family = families[which]
            number = next(number for number, member in enumerate(family, start=1) if member is pair)
            yield Claim(
                key=pair.key,
                part="p_adjusted",
                values=pair.p_adjusted,
                code=f'p.adjust(p, "holm")[{number}]',
                variables={"p": np.array([member.p_value for member in family])},
                is_p_value=True,
                source="stats",
            )
