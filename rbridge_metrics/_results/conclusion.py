"""The sentence on whether any model is really better, from the comparisons in the main split."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rbridge_metrics._core.estimates import Estimate, distinct, where
from rbridge_metrics._core.measure import Measure
from rbridge_metrics._data.splits import HELD_OUT
from rbridge_metrics._phrases import mid_sentence
from rbridge_metrics._results.evaluation import EvaluationRecord
from rbridge_metrics._results.records import Comparison, Setup
from rbridge_metrics._results.selecting import all_rows, main_figures
from rbridge_metrics._sentences import at_horizons, say, sentences_in_order
from rbridge_metrics._tasks.base import Task
from rbridge_metrics._words import OUR_WORDS, Words


class Terms(NamedTuple):
    """How a reader speaks of the rows, the measures and the horizons."""

    words: Words
    name_of_horizons: Callable[[list[float]], str]
    headlines: tuple[str, ...] = ()  # any that the reader sees besides the task's own


_OUR_TERMS = Terms(OUR_WORDS, at_horizons)


def conclude(
    evaluation: EvaluationRecord, task: type[Task], terms: Terms = _OUR_TERMS
) -> str | None:
    """Return what the lead measure shows, and any other of page one's that says otherwise.

    A report words it again, with its own labels and terms.
    """
    figures, setup = evaluation.figures, evaluation.setup
    comparisons = where(evaluation.comparisons, split=setup.splits.main, group=None)
    lead = setup.lead_measure
    is_one_below_chance = any(pair.method is None and pair.caution for pair in comparisons)
    below_chance = say("conclusion.below_chance") if is_one_below_chance else None
    if lead is None or not _tested(comparisons, task.measures[lead]):
        return below_chance
    if setup.rows_are == "apparent":
        return say("conclusion.apparent")

    measure = task.measures[lead]
    on_page_one = [*setup.shown["headlines"], *terms.headlines, *setup.shown.get("decision", ())]
    names = dict.fromkeys([*on_page_one, *distinct(evaluation.gates, "measure")])
    others = [
        _as_named(task.measures[name], setup, terms)
        for name in names
        if name != lead and name in task.measures
    ]
    if setup.horizons and not measure.spans_horizons:
        said = _over_horizons(comparisons, figures, setup, [measure, *others], task, terms)
    else:
        said = _at_one_horizon(comparisons, figures, setup, measure, others, terms)
    spoken_of = [pair for told in (measure, *others) for pair in _tested(comparisons, told)]
    is_any_clear = any(pair.is_clear(setup.conf_level) for pair in spoken_of)
    if is_any_clear and setup.rows_are in ("cross-validated", "out-of-bag", "resampled"):
        said.append(say("conclusion.of_these_fits"))
    return sentences_in_order(*dict.fromkeys(said), below_chance)


def _as_named(measure: Measure, setup: Setup, terms: Terms) -> Measure:
    """Return a measure under the reader's title, which names any average and any threshold."""
    title = terms.words(measure.title)
    if setup.main_average and measure.summary.averages:
        title = f"{setup.main_average} {mid_sentence(title)}"
    if measure.name in setup.shown.get("decision", ()):
        title = say("conclusion.at_threshold", title=title, words=terms.words)
    return replace(measure, title=title)


class _Standing(NamedTuple):
    """Which model has the best figure of one measure, and how it fared in each test."""

    pairs: list[Comparison]  # all that were tested
    best: str
    estimate: float
    with_best: dict[str, Comparison]  # by the other model
    beaten: list[str]

    @classmethod
    def of(
        cls, pairs: list[Comparison], figures: list[Estimate], setup: Setup, measure: Measure
    ) -> "_Standing":
        """Return the standing by some tested pairs, which are all of one measure and horizon."""
        of_main = main_figures(all_rows(figures, setup), setup)
        of_measure = where(of_main, measure=measure.name, horizon=pairs[0].horizon)
        estimate_of = {figure.model: figure.estimate for figure in of_measure}
        tested = dict.fromkeys(model for pair in pairs for model in (pair.baseline, pair.model))
        best = (max if measure.better == "higher" else min)(tested, key=estimate_of.__getitem__)
        with_best = {
            _other(pair, best): pair for pair in pairs if best in (pair.model, pair.baseline)
        }
        beaten = [model for model, pair in with_best.items() if pair.is_clear(setup.conf_level)]
        return cls(pairs, best, estimate_of[best], with_best, beaten)

    @property
    def caution(self) -> str | None:
        return next(iter(distinct(self.with_best.values(), "caution")), None)


def _tested(comparisons: list[Comparison], measure: Measure) -> list[Comparison]:
    pairs = where(comparisons, measure=measure.name)
    return [pair for pair in pairs if not np.isnan(pair.p_adjusted)]


def name_of_held_out(setup: Setup, words: Words, key: str = "place.together") -> str:
    """Return the name of the held-out splits together. It says "held-out" only if one is not."""
    splits = setup.splits
    return say(
        key, words=words, has_development=bool(splits.development), has_pending=bool(splits.pending)
    )


def _place(setup: Setup, terms: Terms) -> str:
    is_pooled = setup.splits.main == HELD_OUT and bool(setup.splits.pooled)
    together = name_of_held_out(setup, terms.words) if is_pooled else None
    return say("conclusion.place", split=setup.splits.main, together=together)


def _at_one_horizon(
    comparisons: list[Comparison],
    figures: list[Estimate],
    setup: Setup,
    measure: Measure,
    others: list[Measure],
    terms: Terms,
) -> list[str | None]:
    """Return the sentence on one measure, that on any dissent by the others, and any caution."""
    standing = _Standing.of(_tested(comparisons, measure), figures, setup, measure)
    pairs, best, estimate, with_best, beaten = standing
    level = setup.conf_level
    about = {
        "title": mid_sentence(measure.title),
        "place": _place(setup, terms),
        "best": best,
        "beats": measure.beats,
    }
    if len(pairs) == 1:
        first = _of_two(pairs[0], best, level, is_clear=bool(beaten), about=about)
    elif not any(pair.is_clear(level) for pair in pairs):
        models = {model for pair in pairs for model in (pair.baseline, pair.model)}
        least = min(pair.p_adjusted for pair in pairs)
        first = say("conclusion.none_differ", models=len(models), p_value=least, **about)
    else:
        first = say(
            "conclusion.of_several",
            estimate=estimate,
            beaten=beaten,
            level_with=[model for model in with_best if model not in beaten],
            **about,
        )
    of_same_horizon = where(comparisons, horizon=pairs[0].horizon)
    return [first, standing.caution, _dissent(of_same_horizon, others, standing, setup)]


def _over_horizons(
    comparisons: list[Comparison],
    figures: list[Estimate],
    setup: Setup,
    measures: list[Measure],
    task: type[Task],
    terms: Terms,
) -> list[str | None]:
    """Return the sentences on the horizons at which a model is clearly best by the first measure,
    on any dissent by the others, and on the measures of all horizons together.
    """
    measure, *others = measures
    name_of = terms.name_of_horizons
    level, tested = setup.conf_level, _tested(comparisons, measure)
    horizons_by_winner: dict[str | None, list[float]] = {}
    leads: dict[float, Comparison] = {}  # of the best model over the next
    cautions: dict[str, list[float]] = {}
    dissent = None
    for horizon in distinct(tested, "horizon"):
        standing = _Standing.of(where(tested, horizon=horizon), figures, setup, measure)
        is_clear = len(standing.beaten) == len(setup.models) - 1
        horizons_by_winner.setdefault(standing.best if is_clear else None, []).append(horizon)
        leads[horizon] = min(standing.with_best.values(), key=lambda pair: abs(pair.difference))
        at_this_one = where(comparisons, horizon=horizon)
        dissent = dissent or _dissent(at_this_one, others, standing, setup, name_of([horizon]))
        if standing.caution:
            cautions.setdefault(standing.caution, []).append(horizon)

    undecided = horizons_by_winner.pop(None, [])
    wins = [
        {"model": winner, "horizons": name_of(horizons), "leads": [leads[at] for at in horizons]}
        for winner, horizons in horizons_by_winner.items()
    ]
    said = [
        say(
            "conclusion.over_horizons",
            title=mid_sentence(measure.title),
            place=_place(setup, terms),
            are_two=len(setup.models) == 2,
            undecided=name_of(undecided) if undecided else "",
            wins=wins,
            level=level,
        ),
        *(
            say("conclusion.caution_at", horizons=name_of(horizons), caution=caution)
            for caution, horizons in cautions.items()
        ),
        dissent,
    ]
    for of_all in task.measures.values():
        if of_all.spans_horizons and _tested(comparisons, of_all):
            said += _at_one_horizon(comparisons, figures, setup, of_all, [], terms)
    return said


def _other(pair: Comparison, model: str) -> str:
    """Return the model of a pair that is not this one."""
    return pair.baseline if pair.model == model else pair.model


def _of_two(
    pair: Comparison, best: str, level: float, is_clear: bool, about: dict[str, str]
) -> str:
    """Return the sentence on two models. It begins with a clear winner, or else as tables do."""
    first = best if is_clear else pair.model
    sign = 1 if pair.model == first else -1
    return say(
        "conclusion.of_two",
        first=first,
        other=_other(pair, first),
        is_clear=is_clear,
        difference=sign * pair.difference + 0.0,  # 0, and never −0
        limits=None if np.isnan(pair.low) else sorted((sign * pair.low, sign * pair.high)),
        level=level,
        p_value=pair.p_value,
        **about,
    )


class _Lead(NamedTuple):
    """A clear difference in one measure."""

    winner: str
    loser: str
    is_at_threshold: bool
    is_in_doubt: bool
    text: str


def _clear_leads(
    comparisons: list[Comparison], measures: list[Measure], model: str, setup: Setup
) -> Iterator[_Lead]:
    """Yield the clear differences between this model and others, either way."""
    for measure in measures:
        for pair in where(comparisons, measure=measure.name):
            if model in (pair.model, pair.baseline) and pair.is_clear(setup.conf_level):
                winner = pair.ahead(measure.better)
                yield _Lead(
                    winner=winner,
                    loser=_other(pair, winner),
                    is_at_threshold=measure.name in setup.shown.get("decision", ()),
                    is_in_doubt=bool(pair.caution),
                    text=say("conclusion.lead", title=measure.title, pair=pair),
                )


def _dissent(
    comparisons: list[Comparison],
    measures: list[Measure],
    standing: _Standing,
    setup: Setup,
    horizon: str = "",
) -> str | None:
    """Return where the best model is worse than one that it beat, or differs from one that it did
    not.
    """
    leads = list(_clear_leads(comparisons, measures, standing.best, setup))
    against = [lead for lead in leads if lead.loser not in standing.beaten]
    if not against:
        return None
    # Specificity is bought with sensitivity, so one side of that trade would mislead.
    traded_with = distinct(where(against, is_at_threshold=True), "winner")
    in_return = [
        lead
        for lead in where(leads, is_at_threshold=True)
        if lead.loser in traded_with and lead not in against
    ]
    texts_by_pair: dict[tuple[str, str], list[str]] = {}
    for lead in (*against, *in_return):
        texts_by_pair.setdefault((lead.winner, lead.loser), []).append(lead.text)
    return say(
        "conclusion.dissent",
        pairs=list(texts_by_pair.items()),
        horizon=horizon,
        is_any_in_doubt=any(lead.is_in_doubt for lead in (*against, *in_return)),
    )
