"""Measures that are a share of some rows, with the interval and test that follow from that."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rbridge_metrics._core.arrays import Bounds, ratio
from rbridge_metrics._core.measure import UNIT, Analytic, InR, Measure, PairedTest
from rbridge_metrics._core.summary import Summaries
from rbridge_metrics._intervals import closed_forms


def proportion(**record: Any) -> Callable[[Callable[[Any], Bounds]], Measure]:
    """Declare a measure from its numerator and denominator, which also give its exact interval."""

    def declared(parts: Callable[[Any], Bounds]) -> Measure:
        return Measure(
            name=parts.__name__,
            compute=lambda of: ratio(*parts(of)),
            range=UNIT,
            interval=Analytic(
                "exact binomial", lambda of, level: closed_forms.exact_binomial(*parts(of), level)
            ),
            **record,
        )

    return declared


def r_proportion(call: str | None, numerator: str, denominator: str) -> InR:
    """The R side of a proportion whose parts are written in `tp`, `fp`, `fn`, `tn` and `n`."""
    return InR(
        call,
        f"with({{tally}}, {numerator} / ({denominator}))",
        f"with({{tally}}, {{binom}}({numerator}, {denominator}, conf.level = level))$conf.int",
    )


def by_mcnemar(counts_errors: bool) -> PairedTest:
    def run(
        model: Summaries, baseline: Summaries, _: float, level: float
    ) -> tuple[float, float, float]:
        truth = model.rows.truth
        ours, theirs = (
            (of.rows.model["predicted"] == truth) ^ counts_errors for of in (model, baseline)
        )
        counts = np.ones(len(truth)) if model.weights is None else model.weights
        only = float(counts[ours & ~theirs].sum()), float(counts[theirs & ~ours].sum())
        low, high = closed_forms.paired_proportions(*only, float(counts.sum()), level)
        return float(low), float(high), closed_forms.mcnemar_p_value(*only)

    hit = "!=" if counts_errors else "=="
    sides = f"predicted {hit} truth, baseline$predicted {hit} truth"
    return PairedTest("McNemar", run, f"paired_wald({sides})", f"mcnemar({sides})")
