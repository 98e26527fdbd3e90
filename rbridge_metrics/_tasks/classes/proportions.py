"""Declares a measure that is a share of rows, with its binomial intervals and McNemar's tests."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rbridge_metrics._core import closed_forms
from rbridge_metrics._core.arrays import Flags, Floats, ratio
from rbridge_metrics._core.measure import (
    DEFINITION,
    UNIT,
    Better,
    ClosedForm,
    InR,
    Measure,
    PairedTest,
    StandardError,
)
from rbridge_metrics._core.paired_tests import DifferenceTest, Discordance, exact_mcnemar, mcnemar
from rbridge_metrics._core.summary import Summaries, Summary
from rbridge_metrics._tasks.classes.summaries import OF_TABLE, events

Fraction = tuple[Floats, Floats]  # a numerator and a denominator


def exact_binomial_in_r(hits: str, trials: str, level: str = "level") -> str:
    """Return the R code of the exact interval of a share that is written in the table's cells."""
    return f"with({{tally}}, {{binom}}({hits}, {trials}, conf.level = {level}))$conf.int"


def proportion(
    *,
    title: str,
    family: str,
    summary: Summary[Any],
    formula: str,
    meaning: str,
    better: Better,
    r_call: str | None,
    r_parts: tuple[str, str],
    undefined: str = "",
    aliases: tuple[str, ...] = (),
    also_called: tuple[str, ...] = (),
    beats: str = "",
    default: bool = True,
    averaged: bool = True,
    paired: PairedTest | None = None,
) -> Callable[[Callable[[Any], Fraction]], Measure]:
    """Declare a measure by a function that gives its numerator and denominator.

    `r_parts` are the same two in R, written in `tp`, `fp`, `fn`, `tn` and `n`. `r_call` is caret's
    call, if it has one. The other arguments are those of `Measure`.
    """
    hits, trials = r_parts
    by_prop_test = f"prop.test({hits}, {trials}, conf.level = level, correct = FALSE)"

    def declared(fraction: Callable[[Any], Fraction]) -> Measure:
        wilson = ClosedForm(
            "Wilson",
            bounds=lambda counts, level: closed_forms.wilson(*fraction(counts), level),
            r=f"with({{tally}}, suppressWarnings({by_prop_test}))$conf.int",
            kind="proportion",
            r_takes_counts=True,
        )
        exact = ClosedForm(
            "exact binomial",
            bounds=lambda counts, level: closed_forms.exact_binomial(*fraction(counts), level),
            r=exact_binomial_in_r(hits, trials),
            otherwise=wilson,
            kind="proportion",
            short_name="exact",
            source="stats",
            r_takes_counts=True,
            r_uses_binom_test=True,
        )
        definition = f"with({{tally}}, {hits} / ({trials}))"
        error = StandardError(
            lambda counts: closed_forms.binomial_error(*fraction(counts)),
            r=f"with({{tally}}, binomial_error({hits}, {trials}))",
            method="binomial",
        )
        return Measure(
            name=fraction.__name__,
            compute=lambda counts: ratio(*fraction(counts)),
            title=title,
            family=family,
            summary=summary,
            formula=formula,
            meaning=meaning,
            range=UNIT,
            better=better,
            undefined=undefined,
            aliases=aliases,
            also_called=also_called,
            beats=beats,
            default=default,
            averaged=averaged,
            interval=exact,
            error=error,
            paired=paired,
            delta=OF_TABLE,
            r=InR(r_call, definition, source="caret" if r_call else DEFINITION),
        )

    return declared


def _discordance(first: Summaries, second: Summaries, among: Flags) -> Discordance:
    """Count, among some rows, those that only one of two models gets right."""
    truth, weights = first.rows.truth, first.weights
    first_is_right = first.rows.predicted == truth
    second_is_right = second.rows.predicted == truth

    def count(rows: Flags) -> float:
        return float(rows.sum() if weights is None else weights[rows].sum())

    return Discordance(
        only_first=count(among & first_is_right & ~second_is_right),
        only_second=count(among & second_is_right & ~first_is_right),
        n=count(among),
    )


def by_mcnemar(counts_errors: bool) -> PairedTest:
    """Return the test of the share of all rows that are right, or that are wrong."""

    def run(model: Summaries, baseline: Summaries, _: float, level: float) -> DifferenceTest:
        # One model has more errors by just as much as the other has more hits.
        first, second = (baseline, model) if counts_errors else (model, baseline)
        every_row = np.ones(len(model.rows.truth), dtype=np.bool_)
        return mcnemar(_discordance(first, second, every_row), level)

    sign = "!=" if counts_errors else "=="
    sides = f"predicted {sign} truth, baseline$predicted {sign} truth"
    return PairedTest(
        "McNemar",
        run,
        r_interval=f"paired_wald({sides})",
        r_p_value=f"mcnemar({sides})",
        p_value_source="stats",
    )


def within_class(is_event: bool, counts_errors: bool = False) -> PairedTest:
    """Return the test of the share that is right, or wrong, among the events or the other rows."""

    def run(model: Summaries, baseline: Summaries, _: float, level: float) -> DifferenceTest:
        first, second = (baseline, model) if counts_errors else (model, baseline)
        return exact_mcnemar(_discordance(first, second, events(model.rows) == is_event), level)

    sign = "!=" if counts_errors else "=="
    among = f"[event == {is_event:d}]"
    sides = f"(predicted {sign} truth){among}, (baseline$predicted {sign} truth){among}"
    return PairedTest(
        "exact McNemar, Tango",
        run,
        r_interval=f"tango({sides})",
        r_p_value=f"exact_mcnemar({sides})",
        p_value_source="stats",
    )
