"""The sentence on whether any model is really better, from the comparisons in the main split."""

import numpy as np

from rbridge_metrics._core.estimates import Estimate, where
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._data.splits import HELD_OUT
from rbridge_metrics._phrases import mid_sentence
from rbridge_metrics._results.records import Comparison, Setup
from rbridge_metrics._results.selecting import all_rows, main_figures
from rbridge_metrics._sentences import say, sentences_in_order
from rbridge_metrics._tasks.base import Task


def conclude(
    comparisons: list[Comparison], figures: list[Estimate], setup: Setup, task: Task
) -> str | None:
    """Return what the lead measure shows, and then any other headline measure that
    says otherwise.
    """
    lead = setup.lead_measure
    pairs = [pair for pair in where(comparisons, measure=lead) if not np.isnan(pair.p_adjusted)]
    is_one_below_chance = any(pair.method is None and pair.caution for pair in comparisons)
    below_chance = say("conclusion.below_chance") if is_one_below_chance else None
    if lead is None or not pairs:
        return below_chance
    if setup.rows_are == "apparent":
        return say("conclusion.apparent")

    measure, alpha = task.measures[lead], 1 - setup.conf_level
    of_lead = where(main_figures(all_rows(figures, setup), setup), measure=lead)
    estimate_of = {figure.model: figure.estimate for figure in of_lead}
    tested = list(dict.fromkeys(model for pair in pairs for model in (pair.baseline, pair.model)))
    best = (max if measure.better == "higher" else min)(tested, key=estimate_of.__getitem__)
    with_best = {_other(pair, best): pair for pair in pairs if best in (pair.model, pair.baseline)}
    beaten = [model for model, pair in with_best.items() if pair.p_adjusted < alpha]

    is_pooled = setup.splits.main == HELD_OUT and bool(setup.splits.pooled)
    about = {
        "title": mid_sentence(measure.title),
        "place": say("conclusion.place", split=setup.splits.main, is_pooled=is_pooled),
        "best": best,
        "beats": measure.beats,
    }
    if len(pairs) == 1:
        first = _of_two(pairs[0], best, setup.conf_level, is_clear=bool(beaten), about=about)
    elif all(pair.p_adjusted >= alpha for pair in pairs):
        least = min(pair.p_adjusted for pair in pairs)
        first = say("conclusion.none_differ", models=len(tested), p_value=least, **about)
    else:
        first = say(
            "conclusion.of_several",
            estimate=estimate_of[best],
            beaten=beaten,
            level_with=[model for model in with_best if model not in beaten],
            **about,
        )

    others = [task.measures[name] for name in setup.shown["headlines"] if name != lead]
    dissent = _dissent(comparisons, others, best, beaten, alpha)
    caution = next((pair.caution for pair in with_best.values() if pair.caution), None)
    return sentences_in_order(first, dissent, caution, below_chance)


def _other(pair: Comparison, model: str) -> str:
    """Return the model of a pair that is not this one."""
    return pair.baseline if pair.model == model else pair.model


def _of_two(
    pair: Comparison, best: str, level: float, is_clear: bool, about: dict[str, str]
) -> str:
    """Return the sentence on two models, whose difference is the best one's minus the other's."""
    sign = 1 if pair.model == best else -1
    return say(
        "conclusion.of_two",
        other=_other(pair, best),
        is_clear=is_clear,
        difference=sign * pair.difference + 0.0,  # 0, and never −0
        limits=None if np.isnan(pair.low) else sorted((sign * pair.low, sign * pair.high)),
        level=level,
        p_value=pair.p_value,
        **about,
    )


def _dissent(
    comparisons: list[Comparison],
    measures: list[Measure],
    best: str,
    beaten: list[str],
    alpha: float,
) -> str | None:
    """Return where the best model is worse than one that it beat, or differs from one that it did
    not.
    """
    titles_by_pair: dict[tuple[str, str], list[str]] = {}
    for measure in measures:
        for pair in where(comparisons, measure=measure.name):
            if best not in (pair.model, pair.baseline):
                continue
            is_model_ahead = (pair.difference > 0) == (measure.better == "higher")
            winner = pair.model if is_model_ahead else pair.baseline
            loser = _other(pair, winner)
            if loser == best and winner in beaten:
                is_shown = pair.p_adjusted < alpha
            else:  # this would be a claim of its own, so it allows for the several measures
                is_shown = loser not in beaten and pair.p_adjusted < alpha / len(measures)
            if is_shown:
                titles_by_pair.setdefault((winner, loser), []).append(mid_sentence(measure.title))
    if not titles_by_pair:
        return None
    return say("conclusion.dissent", pairs=list(titles_by_pair.items()))
