"""Check the paired differences between models."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rbridge_metrics._core.figures import main_slot
from rbridge_metrics._data.r_calls import RCalls
from rbridge_metrics._data.sample import Sample
from rbridge_metrics._intervals.bootstrap import Wanted, is_resampled
from rbridge_metrics._parity.figures import why_not_asked
from rbridge_metrics._parity.judging import Claim, Keys
from rbridge_metrics._parity.replicates import NOT_REDRAWN, Redraw
from rbridge_metrics._results.evaluation import Evaluation
from rbridge_metrics._results.overview import main_figures
from rbridge_metrics._results.parity import RANDOM_DRAWS
from rbridge_metrics._results.setup import Comparison

_TEST = "bootstrap_test(model - other, difference, range, units, means, degrees)"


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
        keys, test = pair.keys, sample.task.measures[pair.measure].paired
        claims = [Claim(keys, "p_value", pair.p_value, is_p_value=True)]
        if not np.isnan(pair.low):
            claims.insert(0, Claim(keys, "interval", [pair.low, pair.high]))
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
                yield replace(claim, code=template.format(**calls.terms("")), variables=baseline)


def _sides(pair: Comparison, sample: Sample) -> tuple[Wanted, Wanted]:
    measure = sample.task.measures[pair.measure]
    place = main_slot(measure, sample.task) or 0
    return Wanted(pair.model, measure, place), Wanted(pair.baseline, measure, place)


def _resampled(
    claim: Claim, pair: Comparison, redraw: Redraw, ours: Wanted, theirs: Wanted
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


def derived_claims(evaluation: Evaluation, in_r: dict[Keys, float]) -> Iterator[Claim]:
    """Differences of R's own estimates, and the adjusted p-values."""
    setup = evaluation._setup
    estimates: dict[Keys, float | None] = {
        each[:6]: in_r.get(each[:8]) for each in main_figures(evaluation._figures, setup)
    }
    families = defaultdict(list)
    for pair in evaluation._comparisons:
        families[pair.keys[1:6]].append(pair)
    for pair in evaluation._comparisons:
        keys = pair.keys
        ours, theirs = (estimates[name, *keys[1:6]] for name in (pair.model, pair.baseline))
        if ours is None or theirs is None:
            yield Claim(keys, "difference", pair.difference, note="R was not given these rows.")
            continue
        # Each term may be off by its own tolerance.
        scale = 1e3 * float(np.nan_to_num(np.abs([ours, theirs]), posinf=0).sum()) + 1e-3
        both = {"ours": ours, "theirs": theirs}
        yield Claim(keys, "difference", pair.difference, "ours - theirs", both, scale)
        if pair.method is not None:
            family = families[keys[1:6]]
            code = f'p.adjust(p, "holm")[{[each is pair for each in family].index(True) + 1}]'
            p_values = {"p": np.array([each.p_value for each in family])}
            yield Claim(keys, "p_adjusted", pair.p_adjusted, code, p_values, is_p_value=True)
