"""Paired differences between models on the same rows, and the conclusion from them."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from rbridge_metrics._core import digits
from rbridge_metrics._core.closed_forms import holm, in_agreement
from rbridge_metrics._core.estimates import Estimate, main_position, where
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._core.strength import NEGLIGIBLE
from rbridge_metrics._data.splits import HELD_OUT
from rbridge_metrics._errors import in_words, listed, mid_sentence, quoted
from rbridge_metrics._evaluate.subset import SubsetEstimates
from rbridge_metrics._findings import in_places
from rbridge_metrics._results.records import Comparison, Setup
from rbridge_metrics._results.selecting import all_rows, main_figures
from rbridge_metrics._tasks.base import Task

_BELOW_CHANCE = "A model that ranks worse than chance is not compared: its score may be reversed."


def compare(subset: SubsetEstimates, measures: set[str]) -> Iterator[Comparison]:
    """Every later model minus every earlier one, Holm-adjusted within each measure."""
    task = subset.sample.task
    for measure in (each for name, each in task.measures.items() if name in measures):
        place = main_position(measure, task)
        if measure.better and place is not None and not measure.why_no_interval:
            models = [name for name in subset.sample.models if measure in subset.measures[name]]
            tests = [_test(subset, (b, a), measure, place) for a, b in combinations(models, 2)]
            adjusted = holm(np.array([each.p_value for each in tests])).tolist()
            yield from (
                each._replace(p_adjusted=p) for each, p in zip(tests, adjusted, strict=True)
            )


def _test(
    subset: SubsetEstimates, names: tuple[str, str], measure: Measure, place: int
) -> Comparison:
    ours, theirs = (float(subset.estimates[name][measure][place]) for name in names)
    bare = Comparison(
        *names, measure.name, ours - theirs, split=subset.subset.split, group=subset.subset.group
    )
    if np.isnan(bare.difference):
        return bare
    if any(_is_below_chance(subset, name) for name in names):
        return bare._replace(caution=_BELOW_CHANCE)
    test, method, caution = subset.intervals.paired(names, measure, place, bare.difference)
    if np.isnan(test[2]):
        return bare
    agreed = in_agreement(bare.difference, test, subset.settings.conf_level)
    low, high, p_value = agreed
    bare = bare._replace(was_reconciled=agreed is not test)
    # What casts doubt on the figure of either model casts it on their difference.
    caution = next(
        filter(None, (subset.intervals.warning(name, measure) for name in names)), caution
    )
    widest = measure.range[1] - measure.range[0]
    low, high = np.clip([low, high], -widest, widest).tolist()
    return bare._replace(low=low, high=high, p_value=p_value, method=method, caution=caution)


def _is_below_chance(subset: SubsetEstimates, model: str) -> bool:
    """Such a score may only point the wrong way, so it wins and loses nothing.

    One that knows nothing falls a little below chance half of the time, and is compared.
    """
    if subset.sample.models[model].score is None:
        return False
    for measure, estimates in subset.estimates[model].items():
        chance = measure.by_chance
        if measure.family == "ranking" and chance is not None:
            if not estimates[0] < chance:
                return False
            (interval,) = subset.intervals.of(model, {measure: estimates})[measure]
            is_near = (1 - estimates[0]) / (1 - chance) < NEGLIGIBLE
            return not (is_near and interval is not None and interval.high >= chance)
    return False


def conclude(
    comparisons: list[Comparison], figures: list[Estimate], setup: Setup, task: Task
) -> str | None:
    """By the lead measure, followed by the other headline measures that say otherwise."""
    name, chance = setup.lead_measure, 1 - setup.conf_level
    pairs = [pair for pair in where(comparisons, measure=name) if not np.isnan(pair.p_adjusted)]
    untested = any(pair.method is None and pair.caution for pair in comparisons)
    if name is None or not pairs:
        return _BELOW_CHANCE if untested else None
    if setup.rows_are == "apparent":
        return "The rows that the models were fitted to cannot show which of them is better."
    measure, rows = task.measures[name], main_figures(all_rows(figures, setup), setup)
    estimates = {row.model: row.estimate for row in where(rows, measure=name)}
    tested = {name: estimates[name] for pair in pairs for name in (pair.baseline, pair.model)}
    best = (max if measure.better == "higher" else min)(tested, key=tested.__getitem__)
    against = {_other(pair, best): pair for pair in pairs if best in pair[:2]}
    beaten = [name for name, pair in against.items() if pair.p_adjusted < chance]
    level_with = [name for name in against if name not in beaten]
    title = mid_sentence(measure.title)
    place = "" if setup.splits.main is None else f" in {quoted(setup.splits.main)}"
    if setup.splits.main == HELD_OUT and setup.splits.pooled:
        place = " in all held-out rows together"
    beats = f"{measure.beats or f'has a better {title}'} than {in_places(beaten)}"
    if len(pairs) == 1:
        evidence = f"{title} difference {_evidence(pairs[0], best, setup.conf_level)}"
        verdict = beats if beaten else f"and {listed(level_with)} are not distinguishable"
        first = f"{quoted(best)} {verdict}{place} ({evidence})."
    elif all(pair.p_adjusted >= chance for pair in pairs):
        least = digits.p_clause(min(pair.p_adjusted for pair in pairs))
        first = (
            f"The {len(tested)} models are not distinguishable by {title}{place} "
            f"(smallest adjusted {least})."
        )
    else:
        claims = [beats] if beaten else []
        claims += [f"is not distinguishable from {in_places(level_with)}"] * bool(level_with)
        first = (
            f"{quoted(best)} has the best {title}{place} ({digits.figure(tested[best])}); "
            f"it {', but '.join(claims)} "
            "(by tests adjusted for the number of pairs)."
        )
    others = [task.measures[each] for each in setup.shown["headlines"] if each != name]
    dissent = _dissent(comparisons, others, best, beaten, chance)
    caution = next((pair.caution for pair in against.values() if pair.caution), None)
    return " ".join(filter(None, [first, *dissent, caution, _BELOW_CHANCE if untested else None]))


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
