"""The summaries of predicted classes, and how a proportion of them is declared."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from rbridge_metrics._core import closed_forms
from rbridge_metrics._core.arrays import Flags, Floats, blocks, ratio, sum_by, total
from rbridge_metrics._core.closed_forms import Discordance, Test, exact_mcnemar, mcnemar
from rbridge_metrics._core.counts import Confusion, Counts
from rbridge_metrics._core.influence import Table
from rbridge_metrics._core.measure import (
    DEFINITION,
    UNIT,
    ClosedForm,
    DeltaMethod,
    InR,
    Measure,
    PairedTest,
)
from rbridge_metrics._core.probabilities import Losses, RowLosses
from rbridge_metrics._core.summary import (
    CLASSES,
    PROBABILITIES,
    ByClass,
    Rows,
    Summaries,
    once_for_rows,
    summary,
)

Fraction = tuple[Floats, Floats]  # a numerator and a denominator


@once_for_rows
def events(rows: Rows) -> Flags:
    return np.asarray(rows.truth == rows.task.positive)


def class_weights(of: Summaries) -> Floats:
    return sum_by(of.rows.truth, of.weights, len(of.rows.task.levels))


@summary(CLASSES, by_engine="counts")
def confusion_table(of: Summaries) -> Confusion:
    rows = of.rows
    return Confusion.of(rows.truth, rows.predicted, len(rows.task.levels), of.weights)


@summary(CLASSES, by_engine="counts", averages=("macro", "weighted", "micro"))
def class_counts(of: Summaries) -> ByClass[Counts]:
    counts = of[confusion_table].counts
    return ByClass(counts, counts.positives, counts.map(total))


_MOST_LOSSES = 1 << 17
PREDICTED = Table(lambda of: of[confusion_table].table().ravel(), lambda rows: rows.predicted)
OF_TABLE = PREDICTED.delta("of_table({figure})")


@once_for_rows
def row_losses(rows: Rows) -> RowLosses:
    if rows.model.losses:
        return rows.model.losses
    if rows.model.score is not None:
        return RowLosses.binary(rows.score, events(rows))
    return RowLosses.multiclass(rows.probabilities, rows.truth)


def in_parts(rows: Rows) -> Iterator[tuple[Rows, slice]]:
    """So that no loss need be kept for every one of many rows."""
    parts = blocks(len(rows.truth), _MOST_LOSSES)
    return ((rows.take(part) if len(parts) > 1 else rows, part) for part in parts)


@summary(PROBABILITIES, by_engine="sums")
def losses(of: Summaries) -> Losses:
    rows, weights = of.rows, of.weights
    if len(rows.truth) > _MOST_LOSSES and (weights is None or weights.ndim == 1):
        return Losses.total(
            Summaries(some, None if weights is None else weights[part])[losses]
            for some, part in in_parts(rows)
        )
    return Losses.of(
        row_losses(rows), weights, events(rows) if rows.model.score is not None else None
    )


def proportion(
    *,
    r_call: str | None,
    r_parts: tuple[str, str],
    amend: Callable[[ClosedForm], ClosedForm] = replace,
    delta: DeltaMethod = OF_TABLE,
    **record: Any,
) -> Callable[[Callable[[Any], Fraction]], Measure]:
    """Declare a measure from its numerator and denominator, which also give its intervals.

    `r_parts` are the same two in R, written in `tp`, `fp`, `fn`, `tn` and `n`. `amend` changes
    the interval, as the no-information rate needs, whose class is picked from the data.
    """
    hits, trials = r_parts
    by_r = f"{hits}, {trials}, conf.level = level"

    def declared(parts: Callable[[Any], Fraction]) -> Measure:
        wilson = ClosedForm(
            "Wilson",
            lambda of, level: closed_forms.wilson(*parts(of), level),
            f"with({{tally}}, suppressWarnings(prop.test({by_r}, correct = FALSE)))$conf.int",
            kind="proportion",
        )
        exact = ClosedForm(
            "exact binomial",
            lambda of, level: closed_forms.exact_binomial(*parts(of), level),
            f"with({{tally}}, {{binom}}({by_r}))$conf.int",
            source="stats",
            otherwise=wilson,
            kind="proportion",
            short_name="exact",
        )
        return Measure(
            name=parts.__name__,
            compute=lambda of: ratio(*parts(of)),
            range=UNIT,
            interval=amend(exact),
            r=InR(
                r_call,
                f"with({{tally}}, {hits} / ({trials}))",
                source="caret" if r_call else DEFINITION,
            ),
            delta=delta,
            **record,
        )

    return declared


def _discordance(model: Summaries, baseline: Summaries, among: Flags) -> Discordance:
    """Of some rows, those that only one of the models gets right."""
    truth = model.rows.truth
    ours, theirs = (of.rows.predicted == truth for of in (model, baseline))
    kinds = among & ours & ~theirs, among & theirs & ~ours, among
    weights = model.weights
    return Discordance(
        *(float((rows if weights is None else weights[rows]).sum()) for rows in kinds)
    )


def by_mcnemar(counts_errors: bool) -> PairedTest:
    """For the share of all rows that are right, or wrong."""

    def run(model: Summaries, baseline: Summaries, _: float, level: float) -> Test:
        first, second = (baseline, model) if counts_errors else (model, baseline)
        everyone = np.ones(len(model.rows.truth), dtype=np.bool_)
        return mcnemar(_discordance(first, second, everyone), level)

    hit = "!=" if counts_errors else "=="
    sides = f"predicted {hit} truth, baseline$predicted {hit} truth"
    return PairedTest(
        "McNemar", run, f"paired_wald({sides})", f"mcnemar({sides})", (DEFINITION, "stats")
    )


def within_class(is_event: bool, counts_errors: bool = False) -> PairedTest:
    """For the share that is right, or wrong, among the events or among the other rows."""

    def run(model: Summaries, baseline: Summaries, _: float, level: float) -> Test:
        first, second = (baseline, model) if counts_errors else (model, baseline)
        return exact_mcnemar(_discordance(first, second, events(model.rows) == is_event), level)

    among, hit = f"[event == {is_event:d}]", "!=" if counts_errors else "=="
    sides = f"(predicted {hit} truth){among}, (baseline$predicted {hit} truth){among}"
    return PairedTest(
        "exact McNemar, Tango",
        run,
        f"tango({sides})",
        f"exact_mcnemar({sides})",
        (DEFINITION, "stats"),
    )
