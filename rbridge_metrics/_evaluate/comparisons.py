"""Paired differences between models on the same rows, and the conclusion from them."""

from collections.abc import Iterator
from itertools import combinations, groupby
from typing import Any

import numpy as np

from rbridge_metrics._core import digits
from rbridge_metrics._core.closed_forms import holm
from rbridge_metrics._core.estimates import Estimate, classes_and_averages, main_position, where
from rbridge_metrics._core.measure import Measure, NoInterval
from rbridge_metrics._errors import in_words, listed, mid_sentence, quoted
from rbridge_metrics._evaluate.settings import BOOTSTRAP
from rbridge_metrics._evaluate.subset import SubsetEstimates, doubt, replicates_warning
from rbridge_metrics._intervals.bootstrap import EstimateKey, paired_test
from rbridge_metrics._results.records import Comparison, Setup
from rbridge_metrics._results.selecting import all_rows, main_figures
from rbridge_metrics._tasks.base import Task

Pair = tuple[EstimateKey, EstimateKey]  # the model's figure, and the baseline's

_NAMED = 4  # models in a sentence


def compare(subset: SubsetEstimates, measures: set[str]) -> Iterator[Comparison]:
    """Every later model minus every earlier one, Holm-adjusted within each measure."""
    found = {pair: _by_closed_form(subset, pair) for pair in _pairs(subset, measures)}
    left = [pair for pair, each in found.items() if _needs_replicates(subset, each)]
    if left:
        subset.bootstrap.of(figure for pair in left for figure in pair)
        found |= {pair: _by_replicates(subset, pair, found[pair]) for pair in left}
    for _, group in groupby(found.items(), key=lambda item: item[1].measure):
        tests = [_with_cautions(subset, pair, each) for pair, each in group]
        adjusted = holm(np.array([each.p_value for each in tests])).tolist()
        yield from (each._replace(p_adjusted=p) for each, p in zip(tests, adjusted, strict=True))


def _pairs(subset: SubsetEstimates, measures: set[str]) -> Iterator[Pair]:
    task = subset.sample.task
    for measure in (each for name, each in task.measures.items() if name in measures):
        place = main_position(measure, task)
        if measure.better and place is not None and not isinstance(measure.interval, NoInterval):
            models = [name for name in subset.sample.models if measure in subset.measures[name]]
            for baseline, model in combinations(models, 2):
                yield EstimateKey(model, measure, place), EstimateKey(baseline, measure, place)


def _by_closed_form(subset: SubsetEstimates, pair: Pair) -> Comparison:
    """Without a method where it has none, and with a caution where that does not hold."""
    measure, names = pair[0].measure, [each.model for each in pair]
    ours, theirs = (subset.estimates[name, measure.name][pair[0].place] for name in names)
    place: dict[str, Any] = {"split": subset.subset.split, "group": subset.subset.group}
    bare = Comparison(names[0], names[1], measure.name, float(ours - theirs), **place)
    test, which = (measure.paired, classes_and_averages(measure, subset.sample.task)[pair[0].place])
    if not test or which.average or not subset.sample.is_independent or np.isnan(bare.difference):
        return bare
    if subset.methods.get(measure.name) == BOOTSTRAP:
        return bare
    model, baseline = (subset.summaries[name] for name in names)
    low, high, p_value = test.run(model, baseline, bare.difference, subset.settings.conf_level)
    if np.isnan(p_value):
        return bare
    holds = test.holds is None or (test.holds(model) and test.holds(baseline))
    caution = None if holds else doubt(test.method)
    return bare._replace(low=low, high=high, p_value=p_value, method=test.method, caution=caution)


def _needs_replicates(subset: SubsetEstimates, found: Comparison) -> bool:
    if np.isnan(found.difference) or subset.why_not_resampled:
        return False
    test = subset.sample.task.measures[found.measure].paired
    was_asked_for = test is not None and subset.methods.get(found.measure) == test.method.casefold()
    return found.method is None or (found.caution is not None and not was_asked_for)


def _by_replicates(subset: SubsetEstimates, pair: Pair, found: Comparison) -> Comparison:
    bootstrap, figure = subset.bootstrap, pair[0]
    ours, theirs = bootstrap.of(pair)
    drawn = ours.values - theirs.values
    drawn = drawn[~np.isnan(drawn)]
    if len(drawn) < bootstrap.replicates / 2:
        return found
    sizes = bootstrap.paired_sizes(figure)
    low, high, p_value = paired_test(found.difference, drawn, subset.settings.conf_level, sizes)
    if np.isnan(p_value):
        return found
    widest = figure.measure.range[1] - figure.measure.range[0]
    return found._replace(
        low=max(low, -widest),
        high=min(high, widest),
        p_value=p_value,
        method=f"paired {bootstrap.method}",
        caution=replicates_warning(bootstrap, figure, is_paired=True),
    )


def _with_cautions(subset: SubsetEstimates, pair: Pair, found: Comparison) -> Comparison:
    """What casts doubt on the figure of either model casts it on their difference."""
    own = (subset.caution(each.model, each.measure) for each in pair if found.method)
    return found._replace(caution=next(filter(None, own), found.caution))


def conclude(
    comparisons: list[Comparison], figures: list[Estimate], setup: Setup, task: Task
) -> str | None:
    """By the lead measure, followed by the other headline measures that say otherwise."""
    name, chance = setup.lead_measure, 1 - setup.conf_level
    pairs = [pair for pair in where(comparisons, measure=name) if not np.isnan(pair.p_adjusted)]
    if name is None or not pairs:
        return None
    measure, rows = task.measures[name], main_figures(all_rows(figures, setup), setup)
    estimates = {row.model: row.estimate for row in where(rows, measure=name)}
    tested = {name: estimates[name] for pair in pairs for name in (pair.baseline, pair.model)}
    best = (max if measure.better == "higher" else min)(tested, key=tested.__getitem__)
    against = {_other(pair, best): pair for pair in pairs if best in pair[:2]}
    beaten = [name for name, pair in against.items() if pair.p_adjusted < chance]
    level_with = [name for name in against if name not in beaten]
    title = mid_sentence(measure.title)
    beats = f"{measure.beats or f'has a better {title}'} than {listed(beaten, _NAMED)}"
    if len(pairs) == 1:
        evidence = f"{title} difference {_evidence(pairs[0], best, setup.conf_level)}"
        verdict = beats if beaten else f"and {listed(level_with)} are not distinguishable"
        first = f"{quoted(best)} {verdict} ({evidence})."
    elif all(pair.p_adjusted >= chance for pair in pairs):
        least = digits.p_clause(min(pair.p_adjusted for pair in pairs))
        first = (
            f"The {len(tested)} models are not distinguishable by {title} on these rows "
            f"(smallest adjusted {least})."
        )
    else:
        claims = [beats] if beaten else []
        claims += [f"is not distinguishable from {listed(level_with, _NAMED)}"] * bool(level_with)
        first = (
            f"{quoted(best)} has the best {title}; it {', but '.join(claims)} "
            "(Holm-adjusted tests)."
        )
    others = [task.measures[each] for each in setup.shown["headlines"] if each != name]
    dissent = _dissent(comparisons, others, best, beaten, chance)
    caution = next((pair.caution for pair in against.values() if pair.caution), None)
    return " ".join(filter(None, [first, *dissent, caution]))


def _other(pair: Comparison, model: str) -> str:
    return pair.baseline if pair.model == model else pair.model


def _evidence(pair: Comparison, best: str, level: float) -> str:
    sign = 1 if pair.model == best else -1
    parts = [digits.figure(sign * pair.difference + 0.0), digits.p_clause(pair.p_value)]
    if not np.isnan(pair.low):
        ends = sorted((sign * pair.low, sign * pair.high))
        parts.insert(1, f"{digits.percent(level)} interval {digits.span(*ends)}")
    return ", ".join(parts)


def _dissent(
    comparisons: list[Comparison],
    measures: list[Measure],
    best: str,
    beaten: list[str],
    chance: float,
) -> Iterator[str]:
    """Where the best model is worse than one that it beat, or differs from one that it did not."""
    found: dict[tuple[str, str], list[str]] = {}
    for measure in measures:
        for pair in (each for each in where(comparisons, measure=measure.name) if best in each[:2]):
            is_ahead = (pair.difference > 0) == (measure.better == "higher")
            winner, loser = pair[:2] if is_ahead else pair[1::-1]
            if loser == best and winner in beaten:
                is_shown = pair.p_adjusted < chance
            else:  # this would be a claim of its own, so it allows for the several measures
                is_shown = loser not in beaten and pair.p_adjusted < chance / len(measures)
            if is_shown:
                found.setdefault((winner, loser), []).append(mid_sentence(measure.title))
    claims = [
        f"{quoted(winner)} has a significantly better {in_words(titles)} than {quoted(loser)}"
        for (winner, loser), titles in found.items()
    ]
    if claims:
        more = f"; and {len(claims) - 2} more such pairs differ" * (len(claims) > 2)
        yield f"But {'; '.join(claims[:2])}{more}. Choose by what the model is for."
