"""Check the paired differences between models."""

from collections.abc import Iterator

import numpy as np

from rbridge_metrics._core.figures import where
from rbridge_metrics._data.r_calls import RCalls
from rbridge_metrics._parity.intervals import DRAWS_NOTE
from rbridge_metrics._parity.judging import Claim, Keys
from rbridge_metrics._results.evaluation import Evaluation
from rbridge_metrics._results.overview import all_rows, main_figures
from rbridge_metrics._results.parity import RANDOM_DRAWS
from rbridge_metrics._results.setup import Comparison


def _keys(pair: Comparison, evaluation: Evaluation) -> Keys:
    place = (evaluation._setup.test_split, None, None, "pooled")
    return pair.model, *place, pair.measure, f"against {pair.baseline}", None


def paired_claims(calls: RCalls, evaluation: Evaluation) -> Iterator[Claim]:
    """The tests in which this model is compared with a baseline."""
    for pair in where(evaluation._comparisons, model=calls.name):
        if pair.method is None:
            continue
        keys, test = _keys(pair, evaluation), calls.sample.task.measures[pair.measure].paired
        interval = Claim(keys, "interval", [pair.low, pair.high])
        p_value = Claim(keys, "p_value", pair.p_value, is_p_value=True)
        baseline = {"baseline": list(calls.sample.models).index(pair.baseline) + 1}
        for claim in (interval, p_value):
            if test is None or test.method != pair.method:
                claim.note, claim.reason = DRAWS_NOTE, RANDOM_DRAWS
            elif calls.weighted or not pair.high > pair.low:
                claim.note = "R's test cannot take these rows."
            else:
                template = test.r_interval if claim is interval else test.r_p_value
                claim.code, claim.variables = template.format(**calls.terms("")), baseline
            yield claim


def derived_claims(evaluation: Evaluation, in_r: dict[Keys, float]) -> Iterator[Claim]:
    """Differences of R's own estimates, and the adjusted p-values."""
    setup = evaluation._setup
    main = main_figures(all_rows(evaluation._figures, setup), setup)
    estimates = {(each.model, each.measure): in_r.get(each[:8]) for each in main}
    for pair in evaluation._comparisons:
        keys = _keys(pair, evaluation)
        ours, theirs = (estimates[name, pair.measure] for name in (pair.model, pair.baseline))
        if ours is None or theirs is None:
            yield Claim(keys, "difference", pair.difference, note="R was not given these rows.")
            continue
        # Each term may be off by its own tolerance.
        scale = 1e3 * float(np.nan_to_num(np.abs([ours, theirs]), posinf=0).sum()) + 1e-3
        both = {"ours": ours, "theirs": theirs}
        yield Claim(keys, "difference", pair.difference, "ours - theirs", both, scale)
        if pair.method is not None:
            family = where(evaluation._comparisons, measure=pair.measure)
            code = f'p.adjust(p, "holm")[{[each is pair for each in family].index(True) + 1}]'
            p_values = {"p": np.array([each.p_value for each in family])}
            yield Claim(keys, "p_adjusted", pair.p_adjusted, code, p_values, is_p_value=True)
