"""The claims on figures, tests and tables of imputed copies.

R computes each copy's figure and standard error from the rows, and combines them itself: with mice
where that is installed, and otherwise by the definition in `pooling.R`.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import cast

import numpy as np
import pandas as pd

from rbridge_metrics._core.estimates import (
    Estimate,
    Key,
    class_or_average_of,
    classes_and_averages,
    main_position,
)
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._core.pooling import RUBIN, scale_for
from rbridge_metrics._core.tables import WHOLE
from rbridge_metrics._intervals.paired import z_test_of
from rbridge_metrics._parity.claims import Claim
from rbridge_metrics._parity.estimates import estimate_claims, why_not_asked
from rbridge_metrics._parity.intervals import claim_of_limits, error_code, range_in_r
from rbridge_metrics._parity.quirks import QUIRKS
from rbridge_metrics._r.wire import literal
from rbridge_metrics._results.records import Comparison
from rbridge_metrics._tasks.base import RCalls, TableCheck, Task

_ON_LIMITS = "R was not asked to repeat each copy's own interval."
_NO_ERROR = "R cannot repeat the copies' standard errors."


def mean_code(code: str, measure: Measure) -> str:
    """Return the R code of a figure of all copies, from that of one copy's."""
    if measure.is_p_value:
        return f"median(over_copies({code}))"
    return f'mean_of_copies(over_copies({code}), "{scale_for(measure.range)}")'


def rubin_code(calls: RCalls, figure: Estimate) -> str | None:
    """Return the R code of Rubin's rules for a figure, if R can give each copy's standard error."""
    task = calls.sample.task
    measure, error = task.measures[figure.measure], error_code(calls, figure)
    if figure.method != RUBIN or error is None:
        return None
    definition = calls.figure(measure.r.plain, measure, class_or_average_of(figure, task))
    return (
        f"rubin_of_copies(over_copies({definition}), over_copies({error[0]}), "
        f'"{scale_for(measure.range)}", {range_in_r(*measure.range)})'
    )


def claims_on_figures(calls: RCalls, figures: list[Estimate], by_packages: bool) -> Iterator[Claim]:
    """Yield the claims on estimates and their intervals. `calls` are those of one copy."""
    for figure in figures:
        measure = calls.sample.task.measures[figure.measure]
        # A package's known difference from our definition cannot be told from a mean of copies.
        by_package = by_packages and measure.name not in QUIRKS
        (claim,) = estimate_claims(calls, [figure], by_package)
        yield replace(claim, code=claim.code and mean_code(claim.code, measure))
        if claim.code is None or figure.method is None:
            continue

        limits = claim_of_limits(Key.of(figure), [figure.low, figure.high], measure, calls)
        rubin = rubin_code(calls, figure)
        if rubin is None:
            yield replace(limits, note=_NO_ERROR if figure.method == RUBIN else _ON_LIMITS)
            continue
        yield replace(limits, code=f"{rubin}$conf.int", source="mice")
        if not np.isnan(figure.std_error):
            yield replace(
                limits,
                part="std_error",
                values=[figure.std_error, figure.missing_information],
                code=f"{rubin}$uncertainty",
                source="mice",
            )


def claims_on_tests(calls: RCalls, pairs: Iterable[Comparison]) -> Iterator[Claim]:
    """Yield the claims on this model's differences from others, with their limits and p-values."""
    task = calls.sample.task
    for pair in pairs:
        measure = task.measures[pair.measure]
        if why_not_asked(measure, calls):
            continue
        which = classes_and_averages(measure, task)[main_position(measure, task) or 0]
        definition = calls.figure(measure.r.plain, measure, which)
        differences = f"over_copies(minus_baseline({definition}, baseline), baseline)"
        limits = claim_of_limits(pair.key, [pair.low, pair.high], measure, calls)
        limits.variables = {"baseline": list(calls.sample.models).index(pair.baseline) + 1}
        yield replace(
            limits, part="difference", values=pair.difference, code=f"mean({differences})"
        )
        if pair.method is None:
            continue

        p_value = replace(limits, part="p_value", values=pair.p_value, is_p_value=True)
        own = z_test_of(measure, calls.sample)
        if pair.method != RUBIN or (own and calls.weighted):
            note = _NO_ERROR if pair.method == RUBIN else _ON_LIMITS
            yield from (replace(claim, note=note) for claim in (limits, p_value))
            continue
        if own:
            error = own.r_error.format(**calls.placeholders())
        else:
            error = f"paired({calls.influence(measure, which)}, baseline, Inf)$stderr"
        widest = np.ptp(measure.range)
        rubin = (
            f'rubin({differences}, over_copies({error}, baseline), "identity", '
            f"{range_in_r(-widest, widest)})"
        )
        yield replace(limits, code=f"{rubin}$conf.int", source="mice")
        yield replace(p_value, code=f"{rubin}$p.value", source="mice")


def table_of_copies(check: TableCheck, task: Task) -> TableCheck:
    """Return the check of a table for all copies, from that for one."""
    how = task.tables_by_copy.get(check.table)
    if how is None:  # it is made of all their rows together
        return check
    headings = list(cast(pd.DataFrame, check.values).columns)
    whole = [heading for heading in headings if task.tables[check.table][heading] == WHOLE]
    code = (
        f"combined_table(over_copies({check.code}), {literal(headings)}, {literal(whole)}, "
        f'"{how.scale}", {range_in_r(*how.range)})'
    )
    return replace(check, code=code)
