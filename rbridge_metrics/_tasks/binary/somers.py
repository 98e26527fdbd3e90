"""Somers' D, which is 2 C − 1 for any concordance C: the Gini of an AUC, or the Dxy of
Harrell's C.
"""

from dataclasses import replace
from typing import Any

from rbridge_metrics._core.arrays import Bounds
from rbridge_metrics._core.measure import (
    SIGNED_UNIT,
    ClosedForm,
    Influence,
    Measure,
    PairedTest,
    StandardError,
)
from rbridge_metrics._core.paired_tests import DifferenceTest
from rbridge_metrics._core.predictions import present
from rbridge_metrics._core.summary import Summaries
from rbridge_metrics._tasks.binary.auc import auc


def somers_d(
    concordance: Measure,
    *,
    name: str,
    title: str,
    also_called: tuple[str, ...],
    formula: str,
    meaning: str,
) -> Measure:
    """Return the optional measure 2 C − 1, whose intervals and test are those of C, stretched."""
    delta = present(concordance.delta)

    def doubled_influence(_: Measure, summaries: Summaries) -> Influence:
        influence = delta.influence(concordance, summaries)
        assert isinstance(influence, Influence)
        return influence._replace(values=2 * influence.values)

    call, plain = concordance.r.call, concordance.r.plain
    return replace(
        concordance,
        name=name,
        title=title,
        also_called=also_called,
        aliases=(),
        formula=formula,
        meaning=meaning,
        compute=lambda summary: 2 * concordance(summary) - 1,
        range=SIGNED_UNIT,
        by_chance=0.0,
        default=False,
        stretches=concordance,
        interval=_stretched_interval(present(concordance.interval)),
        error=_doubled_error(concordance.error) if concordance.error else None,
        delta=replace(delta, influence=doubled_influence, r=f"stretched({delta.r})"),
        paired=_doubled_test(concordance.paired) if concordance.paired else None,
        r=replace(
            concordance.r, call=f"2 * {call} - 1" if call else None, plain=f"2 * {plain} - 1"
        ),
    )


def _stretched_interval(form: ClosedForm) -> ClosedForm:
    """Return an interval of C, and those that it falls back on, as intervals of 2 C − 1."""

    def bounds(summary: Any, level: float) -> Bounds:
        low, high = form.bounds(summary, level)
        return 2 * low - 1, 2 * high - 1

    otherwise = _stretched_interval(form.otherwise) if form.otherwise else None
    return replace(form, bounds=bounds, r=f"2 * {form.r} - 1", otherwise=otherwise)


def _doubled_error(error: StandardError) -> StandardError:
    """Return the standard error of C as that of 2 C − 1."""
    return replace(error, of=lambda summary: 2 * error.of(summary), r=f"2 * {error.r}")


def _doubled_test(test: PairedTest) -> PairedTest:
    """Return a test of a difference in C as one of a difference in 2 C − 1."""

    def run(
        model: Summaries, baseline: Summaries, difference: float, level: float
    ) -> DifferenceTest:
        of_c = test.run(model, baseline, difference / 2, level)
        return of_c._replace(low=2 * of_c.low, high=2 * of_c.high, error=2 * of_c.error)

    return replace(
        test, run=run, r_interval=f"2 * {test.r_interval}", r_error=f"2 * {test.r_error}"
    )


gini = somers_d(
    auc,
    name="gini",
    title="Gini",
    also_called=(
        "Dxy",
        "Somers' D",
        "gain_capture",
        "accuracy ratio",
        "Gini coefficient",
        "Gini index",
    ),
    formula="2 AUC − 1",
    meaning="How well the scores rank the risks; 0 is chance and 1 perfect. It is also called the "
    "accuracy ratio or Somers' D.",
)
