"""The claims on figures that are made of other figures: differences and means across parts.

R is given the figures of the parts, each of which it has checked against the rows.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from rbridge_metrics._core.estimates import Estimate, Key, where
from rbridge_metrics._core.pooling import scale_for
from rbridge_metrics._parity.claims import Claim
from rbridge_metrics._parity.estimates import why_not_asked
from rbridge_metrics._parity.intervals import claim_of_limits, error_code, range_in_r
from rbridge_metrics._results.changes import with_earlier_figures
from rbridge_metrics._results.evaluation import EvaluationRecord
from rbridge_metrics._results.selecting import (
    RANDOM_EFFECTS_SCOPE,
    centres_by_figure,
    centres_used,
    compared_across,
    groups_compared,
)
from rbridge_metrics._tasks.base import RCalls, Task

# In the order of R's values.
_OF_A_NEW_CENTRE = ("prediction_low", "prediction_high", "tau2", "i2")


def claims_across(evaluation: EvaluationRecord, task: Task) -> Iterator[Claim]:
    """Yield the claims on the tables that set splits, groups or evaluations side by side."""
    yield from _on_split_differences(evaluation)
    yield from _on_changes(evaluation)
    yield from _on_group_tests(evaluation, task)
    yield from _on_means_of_centres(evaluation, task)


def _on_split_differences(evaluation: EvaluationRecord) -> Iterator[Claim]:
    setup = evaluation.setup
    totals = where(compared_across(evaluation.figures, setup), group=None)
    for row in evaluation.details.get("split_differences", ()):
        by_split = where(totals, model=row["model"], measure=row["measure"])
        later = where(by_split, split=row["split"])[0]
        baseline = where(by_split, split=setup.splits.reference)[0]
        yield from _on_difference("split_differences", row, later, baseline)


def _on_changes(evaluation: EvaluationRecord) -> Iterator[Claim]:
    rows = evaluation.details.get("changes", ())
    for row, (now, before) in zip(rows, with_earlier_figures(evaluation), strict=True):
        yield from _on_difference("changes", row, now, before)


def _on_difference(
    table: str, row: dict[str, Any], later: Estimate, earlier: Estimate
) -> Iterator[Claim]:
    """Yield the claims on an unpaired difference with its limits, and on its p-value."""
    sizes = np.nan_to_num(np.abs([*later.with_limits, *earlier.with_limits]), posinf=0)
    claim = Claim(
        key=Key(table, later.model, later.split, label=later.measure),
        part="table",
        values=[row["difference"], row["low"], row["high"]],
        code="unpaired_difference(a, b)[1:3]",
        variables={"a": np.array(later.with_limits), "b": np.array(earlier.with_limits)},
        scale=float(sizes.max()) or 1.0,
    )
    yield claim
    yield replace(
        claim, values=row["p_value"], code="unpaired_difference(a, b)[4]", is_p_value=True
    )


def _on_group_tests(evaluation: EvaluationRecord, task: Task) -> Iterator[Claim]:
    setup = evaluation.setup
    compared = groups_compared(evaluation.figures, setup)
    for row in evaluation.details.get("group_tests", ()):
        measure = task.measures[row["measure"]]
        of_groups = compared[row["model"], row["by"], row["measure"]]
        label = f"{row['measure']} by {row['by']}"
        yield Claim(
            key=Key("group_tests", row["model"], setup.splits.main, label=label),
            part="table",
            values=row["p_value"],
            code="cochran_q(sqrt(x), ends)" if measure.is_a_square else "cochran_q(x, ends)",
            variables={
                "x": np.array([figure.with_limits for figure in of_groups]),
                "ends": np.array(measure.range),
            },
            is_p_value=True,
        )


def _on_means_of_centres(evaluation: EvaluationRecord, task: Task) -> Iterator[Claim]:
    """Yield the claims on each mean, on its interval, and on the rest of its row in `pooled`."""
    setup = evaluation.setup
    centres = centres_by_figure(evaluation.figures, setup)
    means = where(evaluation.figures, scope=RANDOM_EFFECTS_SCOPE)
    for mean, row in zip(means, evaluation.details.get("pooled", ()), strict=True):
        if mean.method is None:
            yield Claim(Key.of(mean), "estimate", mean.estimate, note="Too few centres have it.")
            continue
        used = centres_used(centres[Key.of(mean)], row["scale"])
        ends = range_in_r(*task.measures[mean.measure].range)
        # metafor is asked about what a report shows, since it takes as long as the rest together.
        is_shown = mean.split == setup.splits.main and mean.measure in setup.shown_for_parts
        by_metafor = "TRUE" if is_shown else "FALSE"
        code = f'random_effects(estimates, errors, "{row["scale"]}", {ends}, {by_metafor})'
        claim = Claim(
            key=Key.of(mean),
            part="estimate",
            values=mean.estimate,
            code=f"{code}[1]",
            variables={
                "estimates": np.array([centre.estimate for centre in used]),
                "errors": np.array([centre.std_error for centre in used]),
            },
            scale=100 * max(abs(centre.estimate) for centre in used),
            source="metafor",
        )
        yield claim
        yield replace(claim, part="interval", values=[mean.low, mean.high], code=f"{code}[2:3]")
        rest = [row[heading] for heading in _OF_A_NEW_CENTRE]
        yield replace(claim, part="table", values=rest, code=f"{code}[4:7]")


def claims_on_errors(calls: RCalls, of_centres: list[Estimate]) -> Iterator[Claim]:
    """Yield the claims on the standard errors by which a centre is weighted."""
    task = calls.sample.task
    for figure in of_centres:
        measure = task.measures[figure.measure]
        is_used = centres_used([figure], scale_for(measure.range))
        if not is_used or not figure.is_main(task.positive_label) or why_not_asked(measure, calls):
            continue
        claim = claim_of_limits(Key.of(figure), [figure.std_error], measure, calls)
        claim.part = "std_error"
        if in_r := error_code(calls, figure):
            claim.code, claim.source = in_r
        else:
            claim.note = "R cannot repeat this standard error."
        yield claim
